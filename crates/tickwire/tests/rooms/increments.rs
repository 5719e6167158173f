//! A large room is stored as a whole checkpoint and what has changed since.

use std::sync::LazyLock;

use tickwire_room::host::{Blueprint, refusal_of_token};

use crate::convergence::{meddle, seeds};
use crate::sandbox::*;

/// The whole checkpoint that a loader makes of stored bytes.
fn assembled(stored: &[u8]) -> Option<Vec<u8>> {
    static LOADER: LazyLock<Blueprint> = LazyLock::new(|| Blueprint::new("test", Sandbox::default));
    LOADER.claim(stored).ok()
}

/// A room of units that no client is sent.
fn world_of(units: u32) -> (Test, Vec<Id<Unit>>) {
    let mut test = TestRoom::builder(Sandbox::default).settings(|it| it.persistent = true).build();
    let spawn = |room: &mut Room<Sandbox>, health| {
        room.spawn(Unit { health, ..Unit::default() }).visible_to(Visibility::Nobody).id()
    };
    let ids = test.edit(|_, room| (0..units).map(|health| spawn(room, health)).collect());
    (test, ids)
}

fn increment_size(test: &mut Test) -> usize {
    let checkpoint = test.checkpoint();
    assert!(checkpoint.is_increment());
    checkpoint.to_vec().len() - checkpoint.whole.len()
}

#[test]
fn a_whole_checkpoint_and_its_increment_are_exactly_what_a_whole_one_would_be() {
    let (mut increments, mut wholes) = (0, 0);
    for seed in seeds(8) {
        let mut rng = Rng::new(seed);
        let mut test = TestRoom::builder(Sandbox::default)
            .seed(seed)
            .settings(|settings| settings.grid = Some(10.0))
            .build();
        let players = test.players::<3>();
        test.edit(|game, _| game.log.push("large enough for increments".repeat(1000)));
        for step in 0..250 {
            test.edit(|game, room| {
                (0..rng.range(0..8)).for_each(|_| meddle(game, room, &mut rng));
                room.all_mut::<Drone>().take(rng.range(0..2)).for_each(|drone| drone.place.at.y += 0.5);
                room.after(millis(rng.range(0..3000)), format!("timer {step}"));
            });
            let client = &mut test[players[step % 3]];
            if let Some(&drone) = rng.pick(&client.owned::<Drone>()) {
                client.write(drone, |drone| drone.place.at.x += rng.range(-1.0..1.0f32)).ok();
            }
            // With no tick, the checkpoint finds this tick's dead, and owners who have yet to be corrected.
            test.run_ticks(rng.range(0..3));
            if rng.chance(0.7) {
                let checkpoint = test.checkpoint();
                assert!(assembled(&checkpoint.to_vec()) == Some(test.save()), "seed {seed}, step {step}");
                *if checkpoint.is_increment() { &mut increments } else { &mut wholes } += 1;
            }
        }
    }
    assert!(increments > 5 * wholes && wholes > 16, "{increments} increments on {wholes} whole ones");
}

#[test]
fn an_increment_follows_the_change_and_not_the_world() {
    let sizes = [500, 20_000].map(|count| {
        let (mut test, units) = world_of(count);
        test.edit(|_, room| units[400..].iter().step_by(2).for_each(|&unit| _ = room.despawn(unit)));
        test.run_ticks(1);
        test.checkpoint();
        test.edit(|_, room| {
            // A borrow that changes nothing.
            room.all_mut::<Unit>().for_each(|unit| unit.radius = 0.0);
            units[..200].iter().step_by(20).for_each(|&unit| room[unit].health += 1);
            room.despawn(units[300]);
            room.spawn(named("new"));
        });
        test.run_ticks(1);
        increment_size(&mut test)
    });
    assert!(sizes[0] < 400 && sizes[1] < sizes[0] + 40, "{sizes:?}");
}

#[test]
fn a_few_changes_to_a_large_value_of_the_games_own_make_a_small_increment() {
    let (mut test, mut rng) = (sandbox(), Rng::new(1));
    test.edit(|game, _| game.counts = (0..50_000).map(|_| rng.range(0..1000)).collect());
    test.checkpoint();
    test.edit(|game, _| (0..10).for_each(|_| game.counts[rng.range(0..50_000usize)] = u32::MAX));
    assert!(increment_size(&mut test) < 300);
}

#[test]
fn a_small_room_is_always_written_whole_and_a_large_one_when_much_has_changed() {
    let mut small = world_of(10).0;
    assert!((0..3).all(|_| small.checkpoint().increment.is_none()));
    let (mut large, _) = world_of(1000);
    let first = large.checkpoint().whole;
    assert!((0..100).all(|_| increment_size(&mut large) < 50));
    large.edit(|_, room| room.all_mut::<Unit>().for_each(|unit| unit.diary = "a long day".repeat(5)));
    let [grown, renewed] = [(); 2].map(|()| large.checkpoint());
    assert!(grown.whole == first && renewed.whole != first && !renewed.is_increment());
    assert!(increment_size(&mut large) < 50);
}

#[test]
fn a_crash_comes_back_to_the_increment_with_its_seats() {
    let (mut test, units) = world_of(1000);
    test.checkpoint();
    let [ann] = test.players();
    test.change(units[7], |unit| unit.health = 777);
    let stored = test.checkpoint();
    let token = test[ann].seat().unwrap().resume.token;
    assert!(refusal_of_token(&stored.whole, &token).is_some());
    assert!(refusal_of_token(&stored.to_vec(), &token).is_none());
    test.change(units[7], |unit| unit.health = 0);
    test.crash(&stored.to_vec());
    assert_eq!(test.room()[units[7]].health, 777);
}

#[test]
fn an_increment_that_is_damaged_or_follows_another_checkpoint_is_refused() {
    let [stored, other] = [1, 2].map(|health| {
        let (mut test, units) = world_of(500);
        test.change(units[0], |unit| unit.health = health);
        test.checkpoint();
        test.change(units[9], |unit| unit.health = 0);
        test.checkpoint()
    });
    assert_eq!(stored.whole.len(), other.whole.len());
    assert!(assembled(&Checkpoint { whole: other.whole, ..stored.clone() }.to_vec()).is_none());
    let bytes = stored.to_vec();
    assert!(assembled(&bytes).is_some());
    for at in stored.whole.len() - 1..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1;
        assert!(assembled(&flipped).is_none(), "byte {at} flipped");
        assert!(at == stored.whole.len() || assembled(&bytes[..at]).is_none(), "cut at {at}");
    }
}
