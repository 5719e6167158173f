//! Play over WebTransport, with the real client and real UDP.

mod route;

use std::net::UdpSocket;

use tally::first::{Counter, Tally};
use tickwire::client::internals::ClientInternals;
use tickwire::client::{Connection, Join, WebSocket};
use tickwire::{Options, Server};

use self::route::{Route, udp_socket};
use crate::admin::api;
use crate::rig::*;

/// Keeps adding until the player is on this transport, and then waits to see every addition.
#[track_caller]
fn play_until_on(transport: &str, player: &mut Player) {
    let mut sum = player.sum();
    eventually(|| {
        player.order(Order::Add { amount: 1 });
        sum += 1;
        player.transport() == transport
    });
    until([player], |[player]| player.sum() >= sum && player.unapplied_commands() == 0);
    assert_eq!(player.sum(), sum);
}

#[track_caller]
fn receive_hoard(player: &mut Player, bytes: u32) {
    player.order(Order::Hoard { bytes });
    until([player], |[player]| player.avatar::<Counter>().unwrap().hoard.len() == bytes as usize);
}

#[test]
fn commands_are_applied_once_while_udp_is_blocked_at_the_start_opened_cut_and_mended() {
    let node = Node::start(&[]);
    let route = Route::to(node.address);
    route.block_udp(true);
    let mut ann = join(route.address, "a");
    for is_blocked in [true, false, true, false] {
        route.block_udp(is_blocked);
        play_until_on(if is_blocked { "websocket" } else { "datagram" }, &mut ann);
    }
    receive_hoard(&mut ann, 1_000_000);
    assert_eq!(ann.welcomes, [false]);
}

#[test]
fn a_player_who_changes_network_plays_on_without_a_resume() {
    let node = Node::start(&["--admin-token", "t"]);
    let route = Route::to(node.address);
    let mut ann = join(route.address, "a");
    play_until_on("datagram", &mut ann);
    until([&mut ann], |_| {
        api(&node, "t", "room?game=tally&id=a", None).1["players"][0]["transport"] == "datagram"
    });
    route.change_network();
    ann.add(1);
    receive_hoard(&mut ann, 100_000);
    assert_eq!(ann.welcomes, [false]);
}

#[test]
fn under_simulated_faults_nothing_is_lost_and_the_dashboard_shows_each_players_transport_and_loss() {
    let faults = "--admin-token t --lag 40ms --loss 10% --loss-burst 2 --duplication 10% --reordering 10%";
    let node = Node::start(&faults.split(' ').collect::<Vec<_>>());
    let mut ann = join(node.address, "a");
    let url = format!("ws://{}/ws", node.address);
    let mut bo = Player::over(Connection::over(WebSocket::default(), &url, Join::new("tally").room("a")));
    play_until_on("datagram", &mut ann);
    let mut sum = ann.sum();
    eventually(|| {
        ann.order(Order::Add { amount: 1 });
        bo.poll();
        sum += 1;
        let players = &api(&node, "t", "room?game=tally&id=a", None).1["players"];
        assert_eq!((&players[1]["transport"], &players[1]["loss"]), (&json!("websocket"), &Value::Null));
        players[0]["loss"].as_f64() > Some(0.02) && ann.loss() > Some(0.02)
    });
    until([&mut ann, &mut bo], |[ann, bo]| ann.sum() == sum && bo.sum() == sum);
    assert!(ann.round_trip().is_none_or(|trip| trip.as_millis() >= 35), "{:?}", ann.round_trip());
}

#[test]
fn the_reason_for_a_close_reaches_a_player_whose_datagrams_have_just_been_cut() {
    let node = Node::start(&["--admin-token", "t"]);
    let route = Route::to(node.address);
    let mut ann = join(route.address, "a");
    play_until_on("datagram", &mut ann);
    route.block_udp(true);
    api(&node, "t", "kick", Some(json!({ "game": "tally", "id": "a", "player": 1 })));
    until([&mut ann], |[ann]| ann.closed.is_some());
    assert_eq!((ann.closed.as_ref().unwrap().code, ann.welcomes.len()), (CloseCode::Kicked, 1));
}

#[test]
fn replayed_and_damaged_packets_cost_only_themselves_and_an_unproven_address_gets_less_than_it_sent() {
    let node = Node::start(&[]);
    let route = Route::to(node.address);
    let mut ann = join(route.address, "a");
    play_until_on("datagram", &mut ann);
    let (stranger, mut sent, sum) = (udp_socket("127.0.0.1:0").unwrap(), 0, ann.sum());
    for (index, packet) in route.sent_up().into_iter().take(40).enumerate() {
        let mut flipped = packet.clone();
        flipped[index % packet.len()] ^= 0x10;
        for bytes in [&packet[..], &packet[..packet.len() / 2], &flipped, &packet.repeat(8), &[]] {
            sent += stranger.send_to(bytes, node.address).unwrap().min(packet.len());
        }
        ann.poll();
    }
    ann.add(1);
    let answered: usize = std::iter::from_fn(|| stranger.recv(&mut [0; 2048]).ok()).sum();
    assert!((1..sent / 4).contains(&answered), "{answered} bytes for {sent}");
    assert_eq!(ann.sum(), sum + 1);
    play_until_on("datagram", &mut ann);
    assert_eq!(ann.welcomes, [false]);
}

#[test]
fn a_server_whose_udp_port_is_taken_says_so_once_and_serves_websocket_until_it_is_free() {
    let port = reserve_port();
    let taken = UdpSocket::bind(("127.0.0.1", port)).unwrap();
    let node = Node::run(&mut tally(&[]), port);
    for room in ["a", "b"] {
        play_until_on("websocket", &mut join(node.address, room));
    }
    drop(taken);
    node.says("is now free");
    play_until_on("datagram", &mut join(node.address, "c"));
    assert_eq!(node.output().matches("cannot use UDP").count(), 1);
}

#[test]
fn behind_a_proxy_that_carries_only_tcp_datagrams_go_where_the_options_say() {
    let port = reserve_port();
    let public = format!("--udp-public=127.0.0.1:{port}");
    for option in [public, format!("--udp-listen=127.0.0.1:{}", reserve_port())] {
        let node = Node::run(&mut tally(&[&option]), port);
        play_until_on("datagram", &mut join(Link::to(node.address).address, "a"));
    }
}

#[test]
fn relayed_and_redirected_players_use_datagrams_before_and_after_a_deploy() {
    for start in [Redis::node, Redis::public_node] {
        let redis = Redis::start();
        let mut owner = start(&redis);
        let _founder = join(owner.address, "a");
        let other = start(&redis);
        let mut ann = join(other.address, "a");
        play_until_on("datagram", &mut ann);
        let sum = ann.sum();
        owner.signal("TERM");
        until([&mut ann], |[ann]| ann.has_resumed() && ann.sum() == sum);
        play_until_on("datagram", &mut ann);
        owner.kill();
    }
}

#[test]
fn a_player_who_hosts_serves_datagrams_and_gives_the_port_back() {
    let mut options = Options::ephemeral();
    options.listen.set_port(reserve_port());
    let server = Server::new().game::<Tally>("tally").start(options.clone()).unwrap();
    play_until_on("datagram", &mut join(server.address(), "a"));
    server.stop().unwrap();
    eventually(|| UdpSocket::bind(options.listen).is_ok());
}

#[test]
fn bots_use_the_transport_that_they_are_told_to_and_report_it() {
    // Bots send random commands, and one of Tally's makes it panic. Camp takes none.
    let node = Node::run(tally(&[]).env("TALLY_BUILD", "lobby"), reserve_port());
    for transport in ["websocket", "datagram"] {
        let line = format!("bots --url ws://{}/ws --game camp --count 2 --seconds 0.3 --json", node.address);
        let output =
            tally(&line.split(' ').collect::<Vec<_>>()).args(["--transport", transport]).output().unwrap();
        let report: Value =
            serde_json::from_str(String::from_utf8(output.stdout).unwrap().lines().last().unwrap()).unwrap();
        assert!(report["transports"][transport].as_u64() >= Some(1), "{report}");
        assert!(
            report["frozen_percent"].as_f64().is_some_and(|frozen| (0.0..=100.0).contains(&frozen)),
            "{report}"
        );
    }
}
