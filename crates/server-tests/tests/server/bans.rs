//! Bans, on two nodes and across restarts.

use std::net::SocketAddr;
use std::time::Duration;

use tally::first::Tally;
use tickwire::axum::{Router, routing};
use tickwire::{Caller, Options, Server};
use tickwire_protocol::Control;

use crate::rig::*;

fn server() -> Server {
    Server::new()
        .game::<Tally>("tally")
        .routes(Router::new().route("/me", routing::get(async |_: Caller| "")))
}

fn log_in(address: SocketAddr, user: &str, room: &str) -> Socket {
    Socket::open(address).hello(json!({ "room": room, "auth": jwt(user) }))
}

#[test]
fn a_ban_ends_seats_resumes_joins_and_requests_on_every_node_until_it_is_lifted() {
    on_each_store(|store| {
        let nodes = embed_pair(store, server);
        let mut sockets = ["a", "b"].map(|room| log_in(nodes[0].address(), "ann", room));
        let seats = sockets.each_mut().map(Socket::welcome);
        let mut bo =
            Player::open(nodes[0].address(), tickwire::client::Join::new("tally").room("a").auth(jwt("bo")));
        let mut queued =
            Socket::open(nodes[0].address()).hello(json!({ "queue": { "size": 2 }, "auth": jwt("ann") }));
        assert_eq!(queued.control(), Control::Waiting { players: 1 });

        finish(nodes[1].ban("ann", "cheating", None)).unwrap();
        let banned = tickwire::Close::new(CloseCode::Banned, "cheating");
        assert_eq!(sockets.map(Socket::closed), [banned.clone(), banned.clone()]);
        for node in &nodes {
            assert_eq!(Socket::open(node.address()).resume(&seats[0]).closed(), banned);
            assert_eq!(log_in(node.address(), "ann", "new").closed(), banned);
            assert_eq!(bearing(node.address(), "GET /me", &jwt("ann"), "").0, 403);
        }
        assert_eq!(finish(nodes[0].send_to_room::<Tally>("new", String::new())), Ok(false));
        Socket::open(nodes[0].address()).hello(json!({ "queue": { "size": 2 } })).welcome();
        assert_eq!(queued.closed(), banned);
        bo.add(1);

        assert_eq!([(); 2].map(|()| finish(nodes[0].unban("ann"))), [Ok(true), Ok(false)]);
        log_in(nodes[1].address(), "ann", "a").welcome();
    });
}

#[test]
fn a_ban_outlasts_a_restart_and_ends_a_seat_in_a_room_that_was_stored() {
    let data = tempfile::TempDir::new().unwrap();
    let start = || server().start(Options { data: data.path().into(), ..signing_in() }).unwrap();
    let node = start();
    let [ann, bo] = ["ann", "bo"].map(|user| log_in(node.address(), user, "a").welcome());
    drop(node);
    finish(start().ban("ann", "spam", Some(Duration::from_secs(3600)))).unwrap();

    let node = start();
    let close = Socket::open(node.address()).resume(&ann).closed();
    assert!(close.code == CloseCode::Banned && close.reason.starts_with("spam (until 2"), "{close}");
    assert_eq!(Socket::open(node.address()).resume(&bo).welcome().player, bo.player);
    assert_eq!(log_in(node.address(), "ann", "b").closed(), close);
}

#[test]
fn a_ban_for_a_time_ends_by_itself() {
    let node = server().start(signing_in()).unwrap();
    finish(node.ban("ann", "", Some(Duration::MAX))).unwrap();
    assert_eq!(log_in(node.address(), "ann", "a").closed().reason, "you are banned");
    finish(node.ban("ann", "", Some(Duration::from_millis(200)))).unwrap();
    eventually(|| matches!(log_in(node.address(), "ann", "a").answer(), Control::Welcome(_)));
    assert_eq!(admin(node.address(), "bans", None).1, json!({ "count": 0, "bans": [] }));
}

#[test]
fn a_node_that_cannot_be_told_learns_of_a_ban_from_the_store_and_holds_it_while_the_store_is_down() {
    let mut redis = Redis::start();
    let unreachable = format!("127.0.0.1:{}", reserve_port());
    let deaf = redis.node_with(reserve_port(), &["--jwt-secret", "secret", "--advertise", &unreachable]);
    let mut ann = log_in(deaf.address, "ann", "a");
    ann.welcome();
    let other = embed(&redis, server());
    let body = json!({ "user": "ann", "reason": "spam", "seconds": 3600 });
    assert_eq!(admin(other.address(), "ban", Some(body)).0, 200);
    assert_eq!(ann.closed().code, CloseCode::Banned);
    drop(other);
    redis.process.kill();
    deaf.says("running matches go on");
    assert_eq!(log_in(deaf.address, "ann", "a").closed().code, CloseCode::Banned);
}
