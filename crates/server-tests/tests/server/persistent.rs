//! Rooms that are kept for ever: how they are found again, and their bounds.

use tickwire::client::Join;
use tickwire_protocol::Control;

use crate::rig::*;

fn node(arguments: &[&str]) -> Node {
    Node::run(tally(arguments).env("TALLY_PERSISTENT", "1"), reserve_port())
}

/// Runs `check` on a lone node, and on one that has a sibling.
fn on_all_stores(arguments: &[&str], check: impl Fn(&mut Node)) {
    check(&mut node(arguments));
    let redis = Redis::start();
    let arguments = [arguments, &["--redis", &redis.url, "--lease", "60s"]].concat();
    let (_sibling, mut node) = (node(&arguments), node(&arguments));
    redis.skip_healing();
    check(&mut node);
}

fn close(node: &Node, room: &str) {
    let body = json!({ "game": "tally", "id": room });
    eventually(|| crate::admin::api(node, "T", "close", Some(body.clone())).0 == 200);
}

#[test]
fn players_who_name_no_room_come_back_to_the_stored_worlds() {
    on_all_stores(&[], |node| {
        let visit = |node: &Node| {
            let hard = Join::new("tally").filter("mode", "hard");
            let joins = [(); 5].map(|()| Join::new("tally")).into_iter().chain([hard]);
            let play = |join| {
                let mut player = Player::open(node.address, join);
                player.add(1);
                player
            };
            let mut players: Vec<_> = joins.map(play).collect();
            let sums = [3, 4, 5].map(|last_in| players[last_in].sum());
            players.iter_mut().for_each(|player| player.leave());
            eventually(|| {
                players.iter_mut().for_each(Player::poll);
                node.population() == (0, 0)
            });
            sums
        };
        assert_eq!(visit(node), [4, 1, 1]);
        node.restart();
        // Until its promises lapse, the matchmaker takes these rooms to be on their way, in no set order.
        std::thread::sleep(std::time::Duration::from_secs(2));
        assert_eq!(visit(node), [8, 2, 2]);
    });
}

#[test]
fn a_stranger_who_names_a_world_cannot_spoil_it_for_those_who_are_matched() {
    let node = node(&[]);
    let ask = |hello| Socket::open(node.address).hello(hello);
    let refusal = ask(json!({ "room": "~world-1", "filter": { "mode": "hard" } })).closed();
    assert_eq!(refusal.code, CloseCode::SeatGone);
    ask(json!({ "room": "~world-1", "private": true })).welcome();
    eventually(|| node.rooms().len() == 1);
    assert_eq!(ask(json!({})).welcome().room, "~world-1");
}

#[test]
fn at_its_limit_a_game_gets_no_new_room_and_keeps_those_that_it_has() {
    on_all_stores(&["--max-persistent-rooms", "2", "--admin-token", "T"], |node| {
        let ask = |node: &Node, hello| Socket::open(node.address).hello(hello);
        let is_full = |node: &Node| {
            for hello in
                [json!({ "room": "c" }), json!({ "private": true }), json!({ "filter": { "new": "" } })]
            {
                assert!(ask(node, hello).closed().reason.contains("limit of 2 persistent rooms"));
            }
        };
        let mut players = ["a", "b"].map(|room| join(node.address, room));
        is_full(node);
        for player in &mut players {
            player.add(7);
            player.leave();
        }
        until(players.each_mut(), |_| node.rooms().is_empty());
        node.restart();
        is_full(node);
        let ann = join(node.address, "a");
        assert_eq!(ann.sum(), 7);

        close(node, "a");
        eventually(|| matches!(ask(node, json!({ "room": "c" })).answer(), Control::Welcome(_)));
    });
}

#[test]
fn an_address_at_its_limit_of_new_rooms_can_still_open_old_ones() {
    on_all_stores(&["--max-connections-per-address", "2", "--trusted-proxy", "127.0.0.1"], |node| {
        // Asks again while the address's last connections are still being closed.
        let answer = |address: &str, room: &str| loop {
            let socket = Socket::request(node.address, "/ws", &format!("X-Forwarded-For: {address}\r\n"));
            match socket.unwrap().hello(json!({ "room": room })).answer() {
                Control::Welcome(_) => return "welcome".to_owned(),
                Control::Close(close) if !close.reason.contains("2 connections") => return close.reason,
                _ => std::thread::sleep(std::time::Duration::from_millis(100)),
            }
        };
        let mut ann = join(node.address, "old");
        ann.add(7);
        ann.leave();
        until([&mut ann], |_| node.rooms().is_empty());

        assert_eq!(["a", "b"].map(|room| answer("203.0.113.7", room)), ["welcome"; 2]);
        assert_eq!(answer("203.0.113.7", "c"), "your address is at its limit of 2 new rooms an hour");
        assert_eq!([answer("203.0.113.7", "old"), answer("203.0.113.8", "c")], ["welcome"; 2]);
    });
}

#[test]
fn matchmaking_passes_over_worlds_that_cannot_be_loaded() {
    let mut node = node(&[]);
    node.stop();
    for number in 1..=9 {
        let insert = "INSERT INTO rooms VALUES ('tally', ?, 1, TRUE, NULL, X'00')";
        node.database().execute(insert, [format!("~world-{number}")]).unwrap();
    }
    node.revive();
    let ask = |hello| Socket::open(node.address).hello(hello);
    assert_eq!([(); 2].map(|()| ask(json!({})).welcome().room), ["~world-10"; 2]);
    assert_eq!(ask(json!({ "room": "~world-1" })).closed().code, CloseCode::RoomFailed);
}

#[test]
fn a_world_that_cannot_be_loaded_is_tried_once_for_a_join_in_a_cluster() {
    let redis = Redis::start();
    let nodes = [(); 2].map(|()| redis.run(tally(&[]).env("TALLY_PERSISTENT", "1"), reserve_port()));
    let _busier = join(nodes[0].address, "a");
    nodes[0].says("found a sibling");
    redis.ask::<()>(&["HSET", "tickwire:room:tally/~world-1", "checkpoint", "damaged"]);
    let answer = Socket::open(nodes[0].address).hello(json!({ "room": "~world-1" })).closed();
    assert_eq!(answer.code, CloseCode::RoomFailed);
    let tries = || {
        nodes.iter().map(|node| node.output().matches("cannot load the checkpoint").count()).sum::<usize>()
    };
    eventually(|| tries() > 0);
    assert_eq!(tries(), 1);
}

#[test]
fn a_world_that_empties_while_it_cannot_be_stored_stays_open() {
    let node = node(&[]);
    let mut ann = Player::open(node.address, Join::new("tally"));
    ann.add(7);
    let lock = node.database();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    until([&mut ann], |_| node.output().contains("cannot write to"));
    ann.leave();
    until([&mut ann], |_| node.population().0 == 0);
    // Twice the game's `empty_timeout`.
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(Player::open(node.address, Join::new("tally")).sum(), 7);
}
