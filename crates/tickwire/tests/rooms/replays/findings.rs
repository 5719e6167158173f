//! What a replay says of a game that is not deterministic, and of one that panics.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::UNIX_EPOCH;

use super::*;

/// What a replay says of a room with one unit, which `script` changes.
fn verdict_on(script: fn(&mut Sandbox, &mut Room<Sandbox>), meanwhile: impl FnOnce()) -> (Verdict, Id<Unit>) {
    let mut test = scripted(script).build();
    let unit = test.spawn(Unit::default());
    start_script(&mut test);
    test.players::<1>();
    test.run(seconds(5.0));
    meanwhile();
    (scripted(script).verify(test.recording()).unwrap(), unit)
}

#[test]
fn a_game_that_reads_the_wall_clock_is_caught_with_the_tick_the_entity_and_the_field() {
    let script = |_: &mut Sandbox, room: &mut Room<Sandbox>| {
        let is_time = room.now() >= Tick(40);
        for unit in room.all_mut::<Unit>() {
            unit.health += 1;
            unit.diary = if is_time { format!("{:?}", UNIX_EPOCH.elapsed()) } else { String::new() };
        }
    };
    let (verdict, unit) = verdict_on(script, || {});
    let (tick, how) = verdict.difference.clone().unwrap();
    // One tick's digest in 4,096 is the same by chance.
    assert!(!verdict.is_exact() && (Tick(40)..Tick(43)).contains(&tick), "{verdict}");
    assert!(how.contains(&format!("`diary` of the Unit {} is", unit.entity().0)), "{how}");
    assert!(how.contains("not deterministic") && !how.contains("health"), "{how}");
}

#[test]
fn a_difference_that_every_replay_shares_is_found_in_the_next_recorded_state() {
    static DAY: AtomicU32 = AtomicU32::new(1);
    let script = |_: &mut Sandbox, room: &mut Room<Sandbox>| {
        if room.now() == Tick(40) {
            room.all_mut::<Unit>().for_each(|unit| unit.health = DAY.load(Ordering::Relaxed));
        }
    };
    let (verdict, unit) = verdict_on(script, || DAY.store(2, Ordering::Relaxed));
    let (tick, how) = verdict.difference.unwrap();
    assert_eq!(tick, Tick(40));
    assert!(
        how.contains(&format!("`health` of the Unit {} is 2 here, and 1 recorded", unit.entity().0)),
        "{how}"
    );
}

fn buggy(game: &mut Sandbox, _: &mut Room<Sandbox>) {
    assert!(!game.counts.contains(&13), "unlucky");
}

fn mended(_: &mut Sandbox, _: &mut Room<Sandbox>) {}

/// The tail of a room that panicked after half a minute, and the tick in which it did.
fn tail_of_a_panic() -> (Vec<u8>, Tick) {
    let mut test = scripted(buggy).link(far()).allow_failure().build();
    start_script(&mut test);
    let [ann, _] = test.players();
    test.run(seconds(30.0));
    test[ann].send(Order::Count(13)).unwrap();
    test.run_until(|test| test.status() == RoomStatus::Failed);
    (test.panic_recording().unwrap(), test.room().now())
}

#[test]
fn the_last_seconds_before_a_panic_repeat_it() {
    let (tail, tick) = tail_of_a_panic();
    let verdict = scripted(buggy).verify(tail.clone()).unwrap();
    assert!(verdict.is_exact() && (42..100).contains(&verdict.ticks), "{verdict}");
    assert_eq!(verdict.panics, [(tick, "unlucky".to_owned())]);
    let verdict = scripted(mended).verify(tail).unwrap();
    assert_eq!(verdict.difference, Some((tick, "The game did not panic, as it had.".to_owned())));
}

#[test]
#[should_panic(expected = "game code panicked at tick")]
fn a_test_that_replays_a_panic_fails() {
    scripted(buggy).replay(tail_of_a_panic().0).unwrap().run_to_end();
}

#[test]
fn a_test_runs_to_a_tick_looks_and_goes_on_with_the_mended_code() {
    let (tail, tick) = tail_of_a_panic();
    let mut replay = scripted(mended).replay(tail).unwrap();
    replay.run_to(tick - 1);
    assert_eq!(replay.game().counts, [0; 0]);
    replay.run_to_end();
    let mut test = replay.into_room();
    test[PlayerId(2)].send(Order::Count(14)).unwrap();
    test.assert_converged();
    assert_eq!(test.game().counts, [13, 14]);
    assert_eq!(test.game().log, ["join 1", "join 2"]);
}
