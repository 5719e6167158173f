//! A panic in a hook is a crash of that room.

use tally::first::Counter;
use tickwire::client::Join;

use crate::rig::*;

#[test]
fn a_room_plays_on_from_its_checkpoint_without_the_player_who_made_it_panic() {
    Ledger::on_all_stores(&["--workers", "1"], |node, ledger| {
        let [mut ann, mut bo, mut neighbour] = ["a", "a", "b"].map(|room| join(node.address, room));
        let (before, culprit) = (bo.seat().unwrap().resume.timeline, ann.seat().unwrap().resume.token);
        bo.add(7);
        bo.checkpoint();
        ann.order(Order::Panic);
        until([&mut ann, &mut bo], |[ann, bo]| ann.closed.is_some() && bo.has_resumed());
        assert_eq!((ann.closed.unwrap().code, bo.sum()), (CloseCode::RoomFailed, 7));
        assert_ne!(bo.seat().unwrap().resume.timeline, before);
        ledger.gets("left 1");
        let again = Socket::open(node.address).hello(json!({ "room": "a", "resume": { "token": culprit } }));
        assert_eq!(again.closed().code, CloseCode::RoomFailed);
        bo.add(1);
        neighbour.add(1);
        assert_eq!(neighbour.welcomes, [false]);
    });
}

#[test]
fn a_panic_never_takes_a_room_back_to_before_work_that_has_started() {
    Ledger::on_all_stores(&[], |node, ledger| {
        let [mut ann, mut bo] = ["a"; 2].map(|room| join(node.address, room));
        bo.add(7);
        bo.checkpoint();
        bo.order(Order::Bank { milliseconds: 0 });
        ledger.gets("banked 7");
        ann.order(Order::Panic);
        until([&mut ann, &mut bo], |[_, bo]| bo.has_resumed());
        assert_eq!(bo.sum(), 0);
    });
}

#[test]
fn a_room_that_keeps_panicking_is_closed_from_its_checkpoint_with_its_hooks() {
    Ledger::on_all_stores(&[], |node, ledger| {
        let [mut ann, mut bo] = ["a"; 2].map(|room| join(node.address, room));
        ann.order(Order::Doom);
        until([&mut ann, &mut bo], |_| ledger.lines().contains(&"closed".to_owned()));
        assert_eq!(ledger.lines(), ["closed", "left 1", "left 2"]);
        assert!(node.output().contains("the room keeps failing"));
    });
}

#[test]
fn a_player_whose_leaving_panics_is_removed_without_the_hook() {
    let node = Node::start(&[]);
    let [mut ann, mut bo] = [(); 2]
        .map(|()| Player::open(node.address, Join::new("tally").room("a").filter("leave panics for", "1")));
    bo.checkpoint();
    ann.leave();
    until([&mut ann, &mut bo], |[_, bo]| bo.has_resumed() && node.rooms()[0]["players"] == 1);
    bo.add(1);
}

#[test]
fn a_persistent_room_that_keeps_panicking_is_put_away_and_not_lost() {
    let node = Node::run(tally(&[]).env("TALLY_PERSISTENT", "1"), reserve_port());
    let mut ann = join(node.address, "a");
    ann.add(7);
    ann.checkpoint();
    while !node.output().contains("the room keeps failing") {
        let mut vandal = join(node.address, "a");
        vandal.order(Order::Panic);
        until([&mut vandal, &mut ann], |[vandal, _]| vandal.closed.is_some());
    }
    until([&mut ann], |[ann]| ann.closed.is_some());
    let bo = join(node.address, "a");
    assert!(bo.sum() == 7 && bo.count::<Counter>() >= 2);
}

#[test]
fn a_hook_that_panics_while_a_room_is_being_ended_costs_only_itself() {
    let ledger = Ledger::new();
    let node = Node::run(&mut ledger.tally(&[]), reserve_port());
    let join = Join::new("tally").room("a").filter("leave panics for", "2").filter("close panics", "");
    let mut players = [(); 3].map(|()| Player::open(node.address, join.clone()));
    players[0].order(Order::Doom);
    until_all(&mut players, |_| ledger.lines().len() == 2);
    assert_eq!(ledger.lines(), ["left 1", "left 3"]);
}

#[test]
fn work_that_is_waiting_for_the_store_survives_a_panic_and_is_not_interrupted() {
    let ledger = Ledger::new();
    let node = Node::run(&mut ledger.tally(&[]), reserve_port());
    let [mut ann, mut bo] = ["a"; 2].map(|room| join(node.address, room));
    bo.add(7);
    bo.checkpoint();
    let lock = node.database();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    bo.order(Order::Bank { milliseconds: 0 });
    until([&mut bo], |[bo]| bo.sum() == 0);
    bo.add(1);
    until([&mut bo], |_| node.output().contains("cannot write to"));
    ann.order(Order::Panic);
    until([&mut ann, &mut bo], |[_, bo]| bo.has_resumed());
    assert_eq!(ledger.lines(), [""; 0]);
    drop(lock);
    until([&mut bo], |[bo]| bo.heard.contains(&"banked 7".to_owned()));
    assert!(bo.sum() <= 1 && !bo.heard.contains(&"interrupted".to_owned()));
}
