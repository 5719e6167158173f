use tickwire_arcade::level::{BODY, ahead};

use super::*;

#[test]
fn thirty_two_fighters_start_within_six_of_the_centre_and_the_next_is_refused() {
    let mut test = arena();
    for _ in 0..32 {
        test.join(Entry::named("Ann"));
    }
    assert!(test.room().all::<Fighter>().all(|fighter| fighter.at.abs().max_element() <= 6.0));
    assert!(test.room().all::<Fighter>().any(|fighter| fighter.at.abs().max_element() > 5.0));
    assert!(test.try_join(Join::new("").options(&Entry::named("Late"))).is_err());
}

#[test]
fn no_map_has_a_block_where_fighters_start() {
    for block in ["ruins", "frost", "classic"].into_iter().flat_map(|scene| map(scene).taller_than(0.0)) {
        assert!((block.at.abs() - block.size / 2.0).max_element() >= 6.0 + BODY, "{}", block.at);
    }
}

#[test]
fn a_fighter_turns_walks_to_its_goal_and_stops_there() {
    let mut test = arena();
    let ann = enter(&mut test, "Ann", 0.0, 4.0);
    walk_to(&mut test, ann, 0.0, -5.0);
    test.run(seconds(1.0));
    assert!((fighter(&test, ann).at.y - (4.0 - 4.5)).abs() < 0.35);
    assert_eq!(fighter(&test, ann).pose.state, Pose::Run);

    test.run(seconds(2.0));
    assert!(fighter(&test, ann).at.abs_diff_eq(Vec2::new(0.0, -5.0), 0.02));
    assert!(ahead(fighter(&test, ann).facing).abs_diff_eq(Vec2::NEG_Y, 0.01));
    assert_eq!(fighter(&test, ann).pose.state, Pose::Idle);
}

#[test]
fn a_wall_stops_a_fighter() {
    let mut test = arena();
    let ann = enter(&mut test, "Ann", 4.0, 5.0);
    walk_to(&mut test, ann, 4.0, 12.0);
    test.run(seconds(3.0));
    assert!(fighter(&test, ann).at.abs_diff_eq(Vec2::new(4.0, 7.6 - BODY), 0.01));
}

#[test]
fn a_lagging_player_moves_at_once_and_is_never_corrected_even_along_a_wall() {
    let mut test = arena_on(laggy());
    let ann = enter(&mut test, "Ann", 4.0, 5.0);
    test[ann].predict::<Fighter>(|fighter, stride, world| {
        walk(fighter, stride, &Rules::default(), map(world.scene()), world.delta());
    });
    walk_to(&mut test, ann, -1.0, 14.0);
    test.run_ticks(2);
    assert!(test[ann].avatar::<Fighter>().unwrap().at.y > 5.0);
    assert_eq!(fighter(&test, ann).at.y, 5.0);

    test.run(seconds(5.0));
    assert!(fighter(&test, ann).at.abs_diff_eq(Vec2::new(-1.0, 14.0), 0.02));
    assert_eq!(test[ann].stats().corrections, 0);
}

#[test]
fn the_recorded_steps_are_what_the_server_does() {
    #[derive(Data)]
    struct Context {
        scene: String,
        speed: f32,
        wary_speed: f32,
        turn_rate: f32,
    }
    let (rules, mut rng, mut vectors) = (Rules::default(), Rng::new(1), StepVectors::new());
    let Rules { speed, wary_speed, turn_rate, .. } = rules;
    for scene in ["ruins", "frost"] {
        let (level, context) = (map(scene), Context { scene: scene.into(), speed, wary_speed, turn_rate });
        // Each starts against a block or the map's edge, where the two steps are likeliest to differ.
        let corners = level.taller_than(0.0).map(|block| block.at + block.size / 2.0);
        for corner in corners.chain([Vec2::splat(level.half), Vec2::splat(-level.half)]) {
            let mut fighter = Fighter::default();
            fighter.at = level.settle(corner + Vec2::new(0.1, rng.range(-0.3..0.3)), 0.0);
            (fighter.facing, fighter.health) = (rng.range(-3.1..3.1), u8::from(rng.chance(0.95)));
            let reach = *rng.pick(&[0.01, 0.1, 5.0, 5.0]).unwrap();
            let goal = rng.chance(0.9).then(|| fighter.at + rng.direction() * reach);
            let stride = Stride { goal, look: rng.chance(0.3).then(|| rng.range(-3.1..3.1)) };
            vectors.record_in(&context, &mut fighter, &stride, |fighter, stride| {
                walk(fighter, stride, &rules, level, 1.0 / 30.0);
            });
        }
    }
    vectors.check("tests/steps/brawl.json");
}
