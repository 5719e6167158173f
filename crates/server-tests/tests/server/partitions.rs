//! Nodes that lose touch with the store and not with each other, and what passes between nodes.

use std::time::Duration;

use tally::first::Counter;

use crate::rig::*;

#[test]
fn a_node_that_is_cut_off_from_the_store_keeps_its_rooms() {
    on_each_store_with_short_leases(|store| {
        let (cut_off, link) = store.node_over_link();
        let mut players = [(); 2].map(|()| join(cut_off.address, "a"));
        let other = store.node();
        link.cut();
        other.says("a sibling has gone");
        players[0].add(7);

        // One node saw it go, and another has only just started.
        let late = store.node();
        let mut newcomers = [&other, &late].map(|node| join(node.address, "a"));
        assert_eq!(newcomers.each_ref().map(|player| player.sum()), [7, 7]);
        link.mend();
        cut_off.says("the store is back");
        newcomers[0].add(1);
        until_all(&mut players, |player| player.sum() == 8 && player.count::<Counter>() == 4);
        assert!(store.is_on("a", &cut_off) && players.iter().all(|player| player.welcomes == [false]));
    });
}

#[test]
fn a_node_that_was_replaced_stops_the_room_though_it_cannot_reach_the_store() {
    on_each_store_with_short_leases(|store| {
        let (replaced, link) = store.node_over_link();
        let mut ann = join(replaced.address, "a");
        ann.add(7);
        ann.checkpoint();
        let other = store.node();
        link.cut();
        replaced.signal("STOP");
        let mut bo = join(other.address, "a");
        bo.add(100);

        replaced.signal("CONT");
        replaced.says("another node has taken this room over");
        until([&mut ann, &mut bo], |[ann, _]| ann.has_resumed() && ann.sum() == 107);
        assert!(store.is_on("a", &other));
    });
}

#[test]
fn a_queued_player_whose_node_is_cut_off_is_matched_through_another() {
    on_each_store_with_short_leases(|store| {
        let ((cut_off, link), other) = (store.node_over_link(), store.node());
        cut_off.says("found a sibling");
        let queue = |node: &Node| Socket::open(node.address).hello(json!({ "queue": { "size": 2 } }));
        let mut ann = queue(&cut_off);
        ann.control();
        link.cut();
        let ann = std::thread::spawn(move || ann.welcome().room);
        other.says("a sibling has gone");
        // Her first ticket goes when her node has not vouched for it in 2 s.
        std::thread::sleep(Duration::from_secs(1));
        assert_eq!(queue(&other).welcome().room, ann.join().unwrap());
    });
}

#[test]
fn nothing_crosses_between_nodes_in_the_clear() {
    let (redis, port) = (Redis::start(), reserve_port());
    let link = Link::to(([127, 0, 0, 1], port).into());
    let owner = redis.node_with(port, &["--advertise", &link.address.to_string()]);
    let _founder = join(owner.address, "secret-room");
    let relay = redis.node();
    let mut ann = join(relay.address, "secret-room");
    ann.order(Order::Hoard { bytes: 10_000 });
    until([&mut ann], |[ann]| ann.all::<Counter>().any(|counter| counter.hoard.len() == 10_000));

    let (carried, token) = (link.carried(), ann.seat().unwrap().resume.token);
    let secret = redis.owner("secret-room").unwrap()["secret"].as_str().unwrap().to_owned();
    assert!(carried.len() > 10_000);
    for text in [&token, &secret, "secret-room", "xxxxxxxxxxxxxxxx"] {
        assert!(!String::from_utf8_lossy(&carried).contains(text), "{text}");
    }
}
