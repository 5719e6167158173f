//! Prediction, interpolation and lag compensation, at a round trip of 150 ms with 30 ms of jitter.
//!
//! `cargo test -p tickwire --test rooms netcode -- --nocapture` prints the figures in `docs/netcode.md`.

use std::f32::consts::PI;

use crate::sandbox::*;

const FRAME: f32 = 1.0 / 60.0;

const SEND_RATES: [u32; 2] = [1, 3];

fn distant(seed: u64) -> (Test, PlayerId) {
    distant_at(1, seed)
}

fn distant_at(send_every: u32, seed: u64) -> (Test, PlayerId) {
    let builder = TestRoom::builder(Sandbox::default).settings(|settings| settings.send_every = send_every);
    let mut test = builder.seed(seed).link(far()).build();
    let [ann] = test.players();
    (test, ann)
}

/// The player's view is over its cap, from a crowd that stands further off than anything in these tests goes.
fn crowded_at(send_every: u32, seed: u64) -> (Test, PlayerId) {
    let builder = TestRoom::builder(Sandbox::default)
        .settings(|settings| (settings.send_every, settings.grid) = (send_every, Some(2000.0)));
    let mut test = builder.seed(seed).link(far()).build();
    let [ann] = test.players();
    test.edit(|_, room| room.set_view(ann, View::at(Vec2::ZERO, Vec2::splat(8000.0)).at_most(3)));
    (0..8).for_each(|_| _ = test.spawn(unit_at(-3500.0, 0.0)));
    (test, ann)
}

fn predicting(seed: u64) -> (Test, PlayerId, Id<Runner>) {
    predicting_at(1, seed)
}

fn predicting_at(send_every: u32, seed: u64) -> (Test, PlayerId, Id<Runner>) {
    let (mut test, ann) = distant_at(send_every, seed);
    test[ann].predict::<Runner>(|runner, stick, world| run(runner, stick, world.delta()));
    let runner = test.edit(|_, room| room.spawn(Runner::default()).avatar_of(ann).id());
    test.settle();
    (test, ann, runner)
}

/// Runs frames, and returns how far along x the entity was drawn to move in each.
fn strides(test: &mut Test, frames: usize, x: impl Fn(&Test) -> f32) -> Vec<f32> {
    let stride = |_| {
        let before = x(test);
        test.run_frame();
        x(test) - before
    };
    (0..frames).map(stride).collect()
}

#[test]
fn ones_own_movement_shows_on_the_next_frame() {
    for (send_every, wait) in SEND_RATES.into_iter().flat_map(|rate| [(rate, 0), (rate, 1)]) {
        let (mut test, ann, runner) = predicting_at(send_every, 1);
        (0..wait).for_each(|_| test.run_frame());
        test[ann].set_input(Stick { push: Vec2::X }).unwrap();
        let strides = strides(&mut test, 120, |test| test[ann].get(runner).unwrap().at.x);
        assert!(
            strides.iter().all(|stride| (0.9..1.3).contains(&(stride / (RUN_SPEED * FRAME)))),
            "{strides:?}"
        );
    }
}

#[test]
fn with_no_interference_there_are_no_corrections() {
    let mut inputs = 0;
    for (send_every, seed) in (0..10).map(|seed| (1, seed)).chain([(2, 0), (3, 1), (6, 2)]) {
        let ((mut test, ann, runner), mut rng) = (predicting_at(send_every, seed), Rng::new(seed));
        for _ in 0..100 {
            test[ann].set_input(Stick { push: rng.direction() * rng.range(0.0..1.0f32) }).unwrap();
            (0..rng.range(1..30)).for_each(|_| test.run_frame());
        }
        test[ann].clear_input();
        test.run(seconds(2.0));
        assert_eq!((test[ann].stats().corrections, test.stats().dropped_stale_inputs), (0, 0));
        assert_eq!(test[ann].get(runner).as_ref(), test.room().get(runner));
        inputs += test.stats().inputs;
    }
    println!("no corrections in {inputs} inputs");
}

#[test]
fn a_correction_is_smoothed_and_ends_at_the_servers_value() {
    let (mut test, ann, runner) = predicting(1);
    test[ann].set_input(Stick::default()).unwrap();
    test.edit(|_, room| room[runner].at.x = 1.0);
    let strides = strides(&mut test, 120, |test| test[ann].get(runner).unwrap().at.x);
    assert!(strides.iter().all(|stride| (0.0..0.2).contains(stride)), "{strides:?}");
    assert_eq!((test[ann].get(runner).unwrap().at.x, test[ann].stats().corrections), (1.0, 1));
}

#[test]
fn a_predicted_entity_that_changes_owner_does_not_jump_back() {
    let (mut test, ann, runner) = predicting(1);
    test[ann].set_input(Stick { push: Vec2::X }).unwrap();
    test.run(seconds(1.0));
    let lead = test[ann].get(runner).unwrap().at.x - test[ann].latest(runner).unwrap().at.x;
    test.edit(|_, room| room.entity(runner).unowned().id());
    let strides = strides(&mut test, 120, |test| test[ann].get(runner).unwrap().at.x);
    assert!(strides.iter().all(|&stride| stride > -lead / 4.0), "{lead} ahead, and then {strides:?}");
    assert!(test[ann].get(runner).unwrap().at.distance(test[ann].latest(runner).unwrap().at) < 1e-3);
}

#[test]
fn a_teleport_is_a_jump_for_its_owner_and_for_everyone_else() {
    let (mut test, ann, runner) = predicting(1);
    let [bob] = test.players();
    for (x, player) in [(100.0, ann), (200.0, bob)] {
        test.edit(|_, room| {
            room[runner].at.x = x;
            room.entity(runner).teleported();
        });
        let strides = strides(&mut test, 30, |test| test[player].get(runner).unwrap().at.x);
        assert_eq!(strides.into_iter().filter(|&stride| stride != 0.0).collect::<Vec<_>>(), [100.0]);
    }
}

#[test]
fn a_predicted_angle_turns_the_short_way() {
    let (mut test, ann, runner) = predicting(1);
    test[ann].set_input(Stick { push: Vec2::new(-1.0, 0.1) }).unwrap();
    test.run(seconds(1.0));
    test[ann].set_input(Stick { push: Vec2::new(-1.0, -0.1) }).unwrap();
    for _ in 0..30 {
        test.run_frame();
        assert!(test[ann].get(runner).unwrap().facing.cos() < -0.99);
    }
}

#[test]
fn prediction_comes_right_after_a_stall_a_drop_and_a_crash() {
    let (mut test, ann, runner) = predicting(1);
    let checkpoint = test.save();
    let faults: [&dyn Fn(&mut Test); 3] =
        [&|test| test.stall(ann, seconds(3.0)), &|test| test.cut_for(ann, seconds(1.0)), &|test| {
            test.crash(&checkpoint)
        }];
    test[ann].set_input(Stick { push: Vec2::X }).unwrap();
    for fault in faults {
        fault(&mut test);
        test.run(seconds(6.0));
        let corrections = test[ann].stats().corrections;
        test.run(seconds(2.0));
        let lead = (test[ann].get(runner).unwrap().at.x - test.room()[runner].at.x) / RUN_SPEED;
        assert!((0.0..0.25).contains(&lead), "the picture leads the server by {lead} s");
        assert_eq!(test[ann].stats().corrections, corrections);
    }
}

#[test]
fn sending_inputs_faster_moves_a_player_no_faster() {
    let (mut test, ann, runner) = predicting(1);
    for _ in 0..300 {
        (0..10).for_each(|_| test[ann].send_input(Stick { push: Vec2::X }).unwrap());
        test.run_ticks(1);
    }
    let allowed = 300 + Limits::default().input_catch_up;
    assert!((290..=allowed).contains(&test.room()[runner].steps));
}

#[test]
fn others_are_drawn_at_an_even_pace_through_jitter() {
    let (mut test, ann) = distant(1);
    let unit = test.spawn(Unit { velocity: Vec2::X, ..Unit::default() });
    test.run(seconds(2.0));
    let strides = strides(&mut test, 3600, |test| test[ann].get(unit).unwrap().at.x);
    assert!(strides.iter().all(|stride| (0.44..0.56).contains(stride)));
    let (delay, round_trip) = (test[ann].interpolation_delay(), test[ann].round_trip().unwrap());
    println!("interpolation delay {delay:.0?}, measured round trip {round_trip:.0?}");
    assert!(delay < millis(80) && round_trip.abs_diff(millis(150)) < millis(20));
}

#[test]
fn at_a_lower_send_rate_others_are_drawn_at_as_even_a_pace_and_a_frame_late() {
    for (mut test, ann) in [distant_at(3, 1), crowded_at(3, 1)] {
        let unit = test.spawn(Unit { velocity: Vec2::X, ..Unit::default() });
        test.run(seconds(2.0));
        let strides = strides(&mut test, 3600, |test| test[ann].get(unit).unwrap().at.x);
        assert!(strides.iter().all(|stride| (0.44..0.56).contains(stride)));
        assert!((millis(100)..millis(150)).contains(&test[ann].interpolation_delay()));
    }
}

#[test]
fn the_interpolation_delay_follows_the_jitter_up_and_down() {
    let (mut test, ann) = distant(1);
    test.spawn(Unit { velocity: Vec2::X, ..Unit::default() });
    let delays = [0, 100, 0].map(|jitter| {
        test.set_link(ann, Link::new(millis(150), millis(jitter)));
        test.run(seconds(5.0));
        test[ann].interpolation_delay().as_millis()
    });
    assert!(delays[0] < 45 && delays[1] > 80 && delays[2] < 45, "{delays:?}");
}

#[test]
fn motion_is_carried_on_briefly_when_frames_are_late_and_not_when_it_has_stopped() {
    let (mut test, ann) = distant(1);
    let unit = test.spawn(Unit { velocity: Vec2::X, ..Unit::default() });
    test.run(seconds(2.0));
    test.stall(ann, seconds(1.0));
    test.run(seconds(0.9));
    let overshoot = test[ann].get(unit).unwrap().at.x - test[ann].latest(unit).unwrap().at.x;
    assert!((overshoot - 3.0).abs() < 0.01, "a tenth of a second is three ticks, not {overshoot}");
    test.run(seconds(2.0));
    test.change(unit, |unit| unit.velocity = Vec2::ZERO);
    for _ in 0..60 {
        test.run_frame();
        assert!(test[ann].get(unit).unwrap().at.x <= test.room()[unit].at.x);
    }
}

#[test]
fn angles_and_rotations_are_drawn_the_short_way_round_and_snap_fields_are_not_blended() {
    let (mut test, ann) = distant(1);
    let turn = Quat::from_rotation_y(1.0);
    let unit = test.spawn(Unit { facing: PI - 0.2, ..Unit::default() });
    let drone = test.edit(|_, room| room.spawn(Drone::default()).id());
    test.settle();
    test.edit(|_, room| {
        (room[unit].facing, room[unit].gauge, room[drone].place.rotation) = (0.2 - PI, 8.0, -turn)
    });
    let mut between = 0;
    for _ in 0..30 {
        test.run_frame();
        let (unit, rotation) = (test[ann].get(unit).unwrap(), test[ann].get(drone).unwrap().place.rotation);
        assert!(unit.facing.cos() < -0.97 && [0.0, 8.0].contains(&unit.gauge));
        assert!(
            rotation.is_normalized()
                && rotation.angle_between(turn) + rotation.angle_between(Quat::IDENTITY) < 1.01
        );
        between += u32::from(unit.facing.cos() < -0.985);
    }
    assert!(between > 0);
}

#[test]
fn an_animation_changes_in_step_with_the_motion_that_is_drawn() {
    let (mut test, ann) = distant(1);
    let unit = test.spawn(Unit { velocity: Vec2::X, ..Unit::default() });
    test[ann].watch::<Unit>("flinch");
    test.run(seconds(1.0));
    test[ann].events();
    let (x, now) = (test.room()[unit].at.x + 1.0, test.room().now() + 1);
    test.change(unit, |unit| {
        unit.pose.play(Pose::Run, now);
        unit.flinch.fire();
    });
    let mut flinches = 0;
    for _ in 0..30 {
        test.run_frame();
        flinches += test[ann].events().len();
        let drawn = test[ann].get(unit).unwrap();
        assert_eq!([drawn.pose.state == Pose::Run, flinches == 1], [drawn.at.x >= x; 2]);
    }
    let [late] = test.players();
    assert_eq!(
        (flinches, test[late].get(unit).unwrap().pose),
        (1, Animator { state: Pose::Run, since: now })
    );
}

#[test]
fn shots_aimed_at_a_moving_target_as_it_was_drawn_hit() {
    SEND_RATES.into_iter().for_each(|rate| shoot_at_a_moving_target(|seed| distant_at(rate, seed)));
    shoot_at_a_moving_target(|seed| crowded_at(1, seed));
}

fn shoot_at_a_moving_target(set_up: impl Fn(u64) -> (Test, PlayerId)) {
    // The target is half a unit wide and crosses twenty times that in a second, turning sharply five times a second.
    const RADIUS: f32 = 0.25;
    let mut misses = Vec::new();
    for seed in 0..5 {
        let ((mut test, ann), mut rng) = (set_up(seed), Rng::new(seed));
        let target = test.spawn(Unit::default());
        test.settle();
        for frame in 0..1200 {
            if frame % 12 == 0 {
                test.change(target, |unit| unit.velocity = rng.direction() / 3.0);
            }
            test.run_frame();
            let at = test[ann].get(target).unwrap().at;
            test[ann].send(Order::Shoot { target, at }).unwrap();
        }
        test.settle();
        misses.extend_from_slice(&test.game().misses);
    }
    let hits = misses.iter().filter(|&&miss| miss <= RADIUS).count();
    println!(
        "{hits} of {} shots hit; the worst was {:.3} off",
        misses.len(),
        misses.iter().copied().fold(0.0, f32::max)
    );
    assert!(misses.len() == 6000 && hits >= 5940);
}

#[test]
fn lag_compensation_looks_back_no_further_than_its_bound() {
    let (mut test, ann) = distant(1);
    let target = test.spawn(Unit { velocity: Vec2::X, ..Unit::default() });
    test.set_link(ann, Link::new(seconds(1.0), Duration::ZERO));
    test.run(seconds(5.0));
    let at = test[ann].get(target).unwrap().at;
    test[ann].send(Order::Shoot { target, at }).unwrap();
    test.settle();
    assert!((15.0..19.0).contains(&test.game().misses[0]), "half of a second's motion is not made up for");
}

#[test]
fn a_hidden_tab_keeps_its_seat_and_comes_back_without_a_rush() {
    let (mut test, ann, runner) = predicting(1);
    let unit = test.spawn(Unit { velocity: Vec2::X, ..Unit::default() });
    test[ann].set_input(Stick { push: Vec2::X }).unwrap();
    test.freeze(ann, seconds(120.0));
    test.run(seconds(120.0));
    test.run_ticks(1);
    assert!((0.0..6.0).contains(&(test.room()[unit].at.x - test[ann].get(unit).unwrap().at.x)));
    assert!(test[ann].get(runner).unwrap().steps <= 5);
    assert_eq!(
        (test.stats().stalls, test.stats().resumes, &test.game().log[..]),
        (0, 0, &["join 1".to_owned()][..])
    );
}

#[test]
fn step_vectors_record_each_step_and_notice_a_stale_file() {
    let (mut vectors, mut runner) = (StepVectors::new(), Runner::default());
    vectors.record_in(&"flat".to_owned(), &mut runner, &Stick { push: Vec2::X }, |runner, stick| {
        run(runner, stick, 1.0)
    });
    let steps: serde_json::Value = serde_json::from_str(&vectors.to_json()).unwrap();
    assert_eq!(
        [&steps[0]["before"]["steps"], &steps[0]["after"]["steps"], &steps[0]["input"]["push"]["x"]]
            .map(|n| n.as_f64()),
        [Some(0.0), Some(1.0), Some(1.0)]
    );
    assert_eq!(
        (steps[0]["after"]["at"]["x"].as_f64().map(|x| x as f32), &steps[0]["context"]),
        (Some(RUN_SPEED), &"flat".into())
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    let accepted = [1e-7, 1e-3].map(|error| {
        let mut steps = steps.clone();
        steps[0]["after"]["at"]["y"] = error.into();
        std::fs::write(&file, format!("\u{feff}{steps:#}")).unwrap();
        std::panic::catch_unwind(|| vectors.check(&file)).is_ok()
    });
    assert_eq!(accepted, [true, std::env::var_os("TICKWIRE_BLESS").is_some()]);
}

#[test]
fn a_player_is_resuming_while_their_connection_is_silent_and_never_for_being_idle() {
    for tick in [millis(10), millis(400), seconds(1.0)] {
        let mut test = builder().settings(|settings| settings.tick = tick).link(far()).build();
        let [ann] = test.players();
        test.freeze(ann, seconds(6.0));
        for _ in 0..test.room().ticks(seconds(12.0)) {
            test.run_ticks(1);
            assert!(!test.room().is_resuming(ann), "{tick:?}");
        }
        test.stall(ann, seconds(4.9));
        test.run(seconds(4.0));
        assert!(test.room().is_resuming(ann) && test.room().is_connected(ann), "{tick:?}");
        test.run_until(|test| !test.room().is_resuming(ann));
    }
}
