//! The room list that updates live.

use tickwire::client::{Join, RoomList};
use tickwire_protocol::Control;

use crate::rig::*;

fn watch(node: &Node, join: Join) -> RoomList {
    RoomList::open(&format!("ws://{}/ws", node.address), join)
}

/// Waits until the list has just these rooms, each with its number of players.
#[track_caller]
fn shows(list: &mut RoomList, players: &mut [Player], expected: &[(&str, u32)]) {
    eventually(|| {
        players.iter_mut().for_each(Player::poll);
        list.poll().unwrap();
        list.rooms().iter().map(|room| (room.id.as_str(), room.players)).eq(expected.iter().copied())
    });
}

#[test]
fn a_list_follows_the_rooms_of_any_node_that_match_its_whole_filter() {
    let redis = Redis::start();
    let (here, there) = (redis.node(), redis.node());
    let duel = |map: &str| Join::new("tally").filter("mode", "duel").filter("map", map);
    let (mut all, mut keeps) = (watch(&here, Join::new("tally")), watch(&here, duel("keep")));
    eventually(|| keeps.poll().unwrap());
    assert_eq!(keeps.rooms(), []);

    let joins =
        [duel("keep").room("a"), duel("keep").room("a"), duel("moor").room("b"), duel("keep").private()];
    let mut players = joins.map(|join| Player::open(there.address, join));
    shows(&mut all, &mut players, &[("a", 2), ("b", 1)]);
    shows(&mut keeps, &mut players, &[("a", 2)]);
    assert_eq!(keeps.rooms()[0].metadata["map"], "keep");

    players[..2].iter_mut().for_each(|player| player.leave());
    shows(&mut keeps, &mut players, &[]);
    shows(&mut watch(&here, Join::new("tally")), &mut players, &[("b", 1)]);
}

#[test]
fn a_stopping_node_lets_its_watchers_go_and_they_come_back() {
    let mut node = Node::start(&[]);
    let mut list = watch(&node, Join::new("tally"));
    let mut socket = Socket::open(node.address).hello(json!({ "watch_rooms": true }));
    assert_eq!(socket.answer(), Control::Rooms { json: "[]".into() });
    eventually(|| list.poll().unwrap());
    node.signal("TERM");
    assert_eq!(socket.closed().code, CloseCode::Moving);
    assert!(node.wait().success());
    node.revive();
    shows(&mut list, &mut [join(node.address, "later")], &[("later", 1)]);
}

#[test]
fn a_watcher_counts_against_the_limit_on_connections_and_a_bad_one_is_told_why() {
    let node = Node::start(&["--max-connections", "1"]);
    let mut watcher = Socket::open(node.address).hello(json!({ "watch_rooms": true }));
    watcher.answer();
    assert_eq!(Socket::open(node.address).hello(json!({})).closed().code, CloseCode::Unavailable);
    drop(watcher);
    let mut list = watch(&node, Join::new("chess").patience(PATIENCE));
    eventually(|| list.poll().is_err());
    assert_eq!(list.poll().unwrap_err().code, CloseCode::NotFound);
}
