//! Two connections that are one user, and one that is nobody any more.

use std::thread;

use tally::first::Counter;
use tickwire::client::Join;
use tickwire_protocol::Control;

use crate::rig::*;

const SIGNED_IN: [&str; 4] = ["--jwt-secret", "secret", "--admin-token", "T"];

#[test]
fn a_newer_login_takes_over_the_seat_and_its_entities_even_in_a_full_room() {
    let mut node = Node::start(&SIGNED_IN);
    let log_in = |node: &Node, user| Player::open(node.address, Join::new("tally").room("a").auth(jwt(user)));
    let [mut older, _bo, _cy, _di] = ["ann", "bo", "cy", "di"].map(|user| log_in(&node, user));
    older.add(7);
    let (player, old_token) = (older.player(), older.seat().unwrap().resume.token);
    let mut newer = log_in(&node, "ann");
    until([&mut older], |[older]| older.closed.is_some());
    assert_eq!((older.closed.unwrap().code, newer.player()), (CloseCode::Replaced, player));
    newer.add(1);
    assert_eq!((newer.avatar::<Counter>().unwrap().total, newer.count::<Counter>()), (8, 4));

    drop((newer, _bo, _cy, _di));
    node.restart();
    let resume = json!({ "room": "a", "resume": { "token": old_token } });
    assert_eq!(Socket::open(node.address).hello(resume).closed().code, CloseCode::Replaced);
    assert_eq!(log_in(&node, "ann").avatar::<Counter>().unwrap().total, 8);
}

#[test]
fn holders_of_the_admin_token_are_separate_players() {
    let node = Node::start(&SIGNED_IN);
    let [first, second] =
        [(); 2].map(|()| Player::open(node.address, Join::new("tally").room("a").auth("T")));
    assert_ne!(first.player(), second.player());
}

#[test]
fn a_user_who_queues_twice_is_not_matched_with_themself_on_one_node_or_two() {
    let redis = Redis::start();
    let nodes = [(); 2].map(|()| redis.node_with(reserve_port(), &SIGNED_IN));
    let queue = |node: usize, user| {
        Socket::open(nodes[node].address).hello(json!({ "queue": { "size": 2 }, "auth": jwt(user) }))
    };
    for second_node in [0, 1] {
        let mut older = queue(0, "ann");
        assert_eq!(older.control(), Control::Waiting { players: 1 });
        let mut newer = queue(second_node, "ann");
        assert_eq!(older.closed().code, CloseCode::Replaced);
        assert_eq!(queue(0, "bo").welcome().room, newer.welcome().room);
    }
}

#[test]
fn a_waiter_who_has_gone_silent_is_dropped_and_one_who_answers_is_kept() {
    // With a lag, the queue's connection is not the player's socket, as with a relay.
    let checks = [&[][..], &["--lag", "10ms"]].map(|arguments: &'static [&str]| {
        thread::spawn(move || {
            let node = Node::start(arguments);
            let queue = |mode| json!({ "queue": { "size": 2 }, "filter": { "mode": mode } });
            let [_silent, mut live] = ["x", "y"].map(|mode| Socket::open(node.address).hello(queue(mode)));
            let live = thread::spawn(move || live.welcome().room);
            node.says("nothing was heard from the client");
            let mut next = Socket::open(node.address).hello(queue("x"));
            assert_eq!(next.control(), Control::Waiting { players: 1 });
            assert_eq!(Socket::open(node.address).hello(queue("y")).welcome().room, live.join().unwrap());
        })
    });
    checks.into_iter().for_each(|check| check.join().unwrap());
}
