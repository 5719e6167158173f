//! A room is data.

use serde_json::Value;
use tickwire_protocol::{Reader, Type, json};

use crate::convergence::{meddle, seeds};
use crate::sandbox::*;

/// The length of a checkpoint's magic, version and checksum.
pub const PREAMBLE: usize = 9;

pub fn seal(saved: &mut [u8]) {
    let checksum = crc32fast::hash(&saved[PREAMBLE..]);
    saved[PREAMBLE - 4..PREAMBLE].copy_from_slice(&checksum.to_le_bytes());
}

/// Changes a checkpoint's value through its JSON form.
fn rewrite(saved: &[u8], change: impl FnOnce(&mut Value)) -> Vec<u8> {
    let reader = &mut Reader::new(&saved[PREAMBLE..]);
    reader.str().unwrap();
    let [_, _, ty] = [(); 3].map(|()| Type::read(reader).unwrap());
    let mut rewritten = saved[..saved.len() - reader.rest().len()].to_vec();
    let mut room = json::read(&ty, reader).unwrap();
    change(&mut room);
    json::write(&ty, &room, &mut rewritten).unwrap();
    seal(&mut rewritten);
    rewritten
}

/// Meddles for some ticks, by the room's own generator.
pub fn play(test: &mut Test, ticks: u32) {
    for tick in 0..ticks {
        test.edit(|game, room| {
            let mut rng = Rng::new(room.rng().range(0..u64::MAX));
            (0..5).for_each(|_| meddle(game, room, &mut rng));
            room.after(millis(rng.range(0..3000)), format!("timer {tick}"));
            room.zone::<Unit>("centre", Shape::circle(Vec2::ZERO, 25.0));
            room.subscribe("centre");
            let centre = rng.point(Vec2::splat(-50.0), Vec2::splat(50.0));
            game.log.push(format!("{:?}", room.near::<Unit>(centre, 30.0)));
        });
        test.run_ticks(1);
    }
}

#[test]
fn a_loaded_room_plays_on_exactly_as_the_saved_one_does() {
    for seed in seeds(6) {
        let build = |seed| {
            TestRoom::builder(Sandbox::default)
                .seed(seed)
                .settings(|settings| settings.grid = Some(10.0))
                .build()
        };
        let (mut original, mut copy) = (build(seed), build(seed + 1));
        original.players::<3>().into_iter().for_each(|player| original.cut_for(player, seconds(99.0)));
        play(&mut original, 100);
        copy.load(&original.save()).unwrap();
        [&mut original, &mut copy].into_iter().for_each(|test| play(test, 100));
        assert_eq!(copy.game().log, original.game().log, "seed {seed}");
        assert!(copy.save() == original.save(), "seed {seed}");
    }
}

#[test]
fn one_seed_gives_one_run_down_to_the_bytes() {
    let run = |seed| {
        let mut test =
            builder().seed(seed).link(far()).settings(|settings| settings.grid = Some(10.0)).build();
        let [ann, _] = test.players();
        play(&mut test, 40);
        test.received(ann).to_vec()
    };
    assert!(run(1) == run(1) && run(1) != run(2));
}

#[test]
fn a_move_is_invisible_to_the_game_and_keeps_the_clients_world() {
    let mut test = builder().link(far()).build();
    test.spawn(Unit { velocity: Vec2::X, ..Unit::default() });
    let [ann] = test.players();
    test.restart();
    test.settle();
    assert_eq!(test.story(ann), ["reconnecting", "resumed", "complete"]);
    assert_eq!(test.game().log, ["join 1"]);
}

#[test]
fn the_last_call_on_an_entity_that_dies_in_the_first_tick_after_a_move_arrives() {
    let mut test = sandbox();
    let (bomb, [ann]) = (test.spawn(named("bomb")), test.players());
    test.restart();
    test.edit(|_, room| {
        room.call_on(bomb, Audience::Observers, News::About(bomb));
        room.despawn(bomb);
    });
    test.settle();
    assert_eq!(test.calls(ann), [News::About(bomb)]);
}

#[test]
fn a_last_call_reaches_only_its_observers_whichever_side_of_a_move_the_entity_dies() {
    for visibility in [Visibility::Everyone, Visibility::Ruled] {
        for dies_first in [true, false] {
            let mut test = gridded();
            let [ann, bob] = test.players();
            let bomb = test.edit(|game, room| {
                let bomb = room.spawn(named("bomb")).visible_to(visibility).id();
                game.revealed.entry(ann).or_default().insert(bomb.into());
                bomb
            });
            test.look_at(ann, 0.0, 0.0);
            test.look_at(bob, if visibility == Visibility::Ruled { 0.0 } else { 500.0 }, 0.0);
            test.settle();
            if !dies_first {
                test.restart();
            }
            test.edit(|_, room| {
                room.call_on(bomb, Audience::Observers, News::About(bomb));
                room.call_on(bomb, Audience::Owner, News::Count(1));
                room.despawn(bomb);
            });
            if dies_first {
                test.restart();
            }
            test.settle();
            let calls = [test.calls(ann), test.calls(bob)];
            assert_eq!(calls, [vec![News::About(bomb)], vec![]], "{visibility:?} {dies_first}");
        }
    }
}

#[test]
fn an_owner_is_corrected_when_the_game_moves_its_entity_in_the_first_tick_after_a_move() {
    let mut test = sandbox();
    let [ann] = test.players();
    let drone = test.edit(|_, room| room.spawn(Drone::default()).owned_by(ann).id());
    test.settle();
    test[ann].write(drone, |drone| drone.place.at.x = 0.5).unwrap();
    test.settle();
    test.restart();
    test.edit(|_, room| room[drone].place.at.x = 1.0);
    test.settle();
    assert_eq!([test[ann].get(drone).unwrap().place.at.x, test.room()[drone].place.at.x], [1.0; 2]);
}

#[test]
fn a_crash_resets_clients_fails_their_requests_and_seats_newcomers_again() {
    let mut test = sandbox();
    let [ann] = test.players();
    let checkpoint = test.save();
    let ([bob], _) = (test.players(), test.spawn(named("never happened")));
    test[ann].send(Order::Count(1)).unwrap();
    test[ann].request(Question::Ponder).unwrap();
    test.settle();
    test[ann].events();
    test.crash(&checkpoint);
    test.settle();
    let mut story = test.story(ann);
    let dropped = story.remove(1);
    assert!(dropped.starts_with("dropped") && dropped.contains("its outcome is unknown"), "{dropped}");
    assert_eq!(
        story,
        ["reconnecting", "reply Err(OutcomeUnknown)", "outofview", "resumed", "scene", "complete"]
    );
    assert_eq!([test.ask(ann, Question::Double(2)), test.ask(bob, Question::Double(3))], [Ok(4), Ok(6)]);
    assert_eq!(
        (&test.game().log[..], test.game().counts.len()),
        (&["join 1", "join 2"].map(String::from)[..], 0)
    );
}

#[test]
fn a_damaged_checkpoint_is_refused_and_the_room_runs_on() {
    let mut test = sandbox();
    let ([ann], saved) = (test.players(), test.save());
    let mut flipped = saved.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for damaged in [&[][..], &saved[..saved.len() / 2], &flipped] {
        assert_eq!(test.load(damaged).unwrap_err().to_string(), "it is not a checkpoint, or it is damaged");
    }
    assert_eq!(test.ask(ann, Question::Double(1)), Ok(2));
}

#[test]
fn a_room_years_old_moves_as_smoothly_as_a_new_one() {
    let mut young = sandbox();
    let idle = young.spawn(Unit::default());
    let mut test = builder().link(far()).build();
    test.load(&rewrite(&young.save(), |room| room["room"]["now"] = ((1u64 << 32) - 60).into())).unwrap();
    let [ann] = test.players();
    test.run(seconds(1.0));
    test.change(idle, |unit| unit.velocity = Vec2::X);
    test.run(seconds(0.5));
    for _ in 0..120 {
        let at = test[ann].get(idle).unwrap().at;
        test[ann].send(Order::Shoot { target: idle, at }).unwrap();
        test.run_frame();
        assert!((0.44..0.56).contains(&(test[ann].get(idle).unwrap().at.x - at.x)));
    }
    assert!(test[ann].tick() > Tick(1 << 32) && test.game().misses.iter().all(|&miss| miss < 0.05));
}

#[test]
fn changes_that_nobody_watches_leave_nothing_behind() {
    let mut test =
        TestRoom::builder(Sandbox::default).settings(|settings| settings.persistent = true).build();
    let unit = test.spawn(Unit { items: vec![0; 100], ..Unit::default() });
    let mut churn = |ticks| {
        for tick in 0..ticks {
            test.change(unit, |unit| {
                unit.items.remove(0);
                unit.items.push(tick % 100);
            });
            test.edit(|_, room| room.call(To::All, News::Count(1)));
            test.run_ticks(1);
        }
    };
    churn(100);
    assert_eq!(allocation_counter::measure(|| churn(2000)).bytes_current, 0);
}
