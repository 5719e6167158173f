//! Work that changes the world outside a room, and the hooks that must run whatever happens to the server.

use std::time::Duration;

use crate::rig::*;

#[test]
fn a_crash_never_takes_a_room_back_to_before_work_that_has_started() {
    Ledger::on_all_stores(&[], |node, ledger| {
        let mut ann = join(node.address, "a");
        ann.add(7);
        ann.checkpoint();
        ann.order(Order::Bank { milliseconds: 0 });
        ledger.gets("banked 7");
        node.kill();
        node.revive();
        until([&mut ann], |[ann]| ann.has_resumed());
        assert_eq!(ann.sum(), 0);
    });
}

#[test]
fn while_the_store_is_down_work_waits_and_play_and_fetches_do_not() {
    let (redis, ledger) = (Redis::with_short_leases(), Ledger::new());
    let node = redis.run(&mut ledger.tally(&[]), reserve_port());
    let mut ann = join(node.address, "a");
    ann.add(7);
    redis.process.signal("STOP");
    ann.order(Order::Bank { milliseconds: 0 });
    ann.order(Order::LookUp { text: "found".into() });
    until([&mut ann], |[ann]| ann.heard == ["found"] && node.output().contains("running matches go on"));
    ann.add(1);
    assert_eq!(ledger.lines(), [""; 0]);
    redis.process.signal("CONT");
    until([&mut ann], |[ann]| ann.heard == ["found", "banked 7"]);
    assert_eq!(ledger.lines(), ["banked 7"]);
}

#[test]
fn a_stopping_server_waits_for_the_work_of_a_room_that_has_closed() {
    Ledger::on_all_stores(&[], |node, ledger| {
        let mut ann = join(node.address, "a");
        ann.leave();
        until([&mut ann], |_| node.rooms().is_empty() && ledger.lines().len() == 1);
        node.stop();
        assert_eq!(ledger.lines(), ["closed", "left 1"]);
    });
}

#[test]
fn a_stopping_server_waits_for_work_up_to_its_timeout_and_logs_what_it_gave_up() {
    Ledger::on_all_stores(&["--drain-timeout", "4s"], |node, ledger| {
        let (mut ann, mut bo) = (join(node.address, "slow"), join(node.address, "stuck"));
        ann.order(Order::Bank { milliseconds: 1500 });
        bo.order(Order::Ponder { text: "for ever".into() });
        [ann, bo].iter_mut().for_each(|player| player.add(1));
        node.stop();
        assert_eq!(ledger.lines(), ["banked 0"]);
        let output = node.output();
        let given_up: Vec<_> =
            output.lines().filter(|line| line.contains("gave up waiting for work")).collect();
        assert!(matches!(given_up[..], [line] if line.contains("stuck")), "{given_up:?}");
    });
}

#[test]
fn an_empty_room_stays_for_the_result_of_its_work_and_is_ended_properly_after_a_crash() {
    Ledger::on_all_stores(&[], |node, ledger| {
        let mut ann = join(node.address, "a");
        ann.order(Order::Ponder { text: "for ever".into() });
        ann.leave();
        until([&mut ann], |_| ledger.lines() == ["left 1"]);
        // Twice the game's `empty_timeout`.
        std::thread::sleep(Duration::from_secs(2));
        assert_eq!(ledger.lines(), ["left 1"]);
        node.kill();
        node.revive();
        ledger.gets("closed");
        assert_eq!(ledger.lines(), ["closed", "left 1", "was interrupted"]);
    });
}

#[test]
fn a_stored_room_that_nobody_comes_back_to_is_closed_with_its_hooks() {
    Ledger::on_all_stores(&["--room-expiry", "1s"], |node, ledger| {
        let seats = [(); 2].map(|()| Socket::open(node.address).hello(json!({ "room": "a" })).welcome());
        node.restart();
        ledger.gets("closed");
        assert_eq!(ledger.lines(), ["closed", "left 1", "left 2"]);
        assert_eq!(Socket::open(node.address).resume(&seats[0]).closed().code, CloseCode::SeatGone);
    });
}

#[test]
fn a_false_token_does_not_load_a_stored_room() {
    Ledger::on_all_stores(&[], |node, _| {
        let seat = Socket::open(node.address).hello(json!({ "room": "a" })).welcome();
        node.restart();
        for token in ["nonsense", "1.0123456789abcdef0123456789abcdef", &seat.token.replacen('1', "2", 1)] {
            let answer =
                Socket::open(node.address).hello(json!({ "room": "a", "resume": { "token": token } }));
            assert_eq!(answer.closed().code, CloseCode::SeatGone);
        }
        assert!(node.population() == (0, 0) && !node.output().contains("loaded a room"));
        assert_eq!(Socket::open(node.address).resume(&seat).welcome().timeline, seat.timeline);
    });
}
