use tickwire_arcade::level::free_share;

use super::*;

#[test]
fn the_map_is_nine_areas_of_ten_by_ten_with_a_doorway_in_the_middle_of_each_inner_wall() {
    let is_open = |from: Vec2, to: Vec2| free_share(KEEP.taller_than(1.0), from, to) == 1.0;
    for (area, index) in KEEP.objects.iter().zip(0u8..) {
        let centre = Vec2::new(f32::from(index % 3), f32::from(index / 3)) * 10.0 - 10.0;
        assert_eq!((centre_of(index + 1), area.footprint.size), (centre, Vec2::splat(10.0)));
        for way in [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y] {
            let (wall, aside) = (centre + way * 5.0, way.perp() * 3.0);
            assert_eq!(is_open(centre, wall + way), wall.abs().max_element() < 15.0);
            assert!(
                [wall + aside, wall - aside].iter().all(|&spot| !is_open(spot - way * 0.5, spot + way * 0.5))
            );
        }
    }
    assert_eq!(KEEP.objects.len(), 9);
}

#[test]
fn four_thieves_start_safe_in_the_centre_in_different_outfits_and_a_fifth_is_refused() {
    let mut test = Test::new();
    let players = [(); 4].map(|()| enter(&mut test));
    test.run(seconds(20.0));
    assert!(test.room().all::<Thief>().all(|thief| thief.ground().length() < 2.0 && !thief.out));
    assert_eq!(players.map(|player| thief(&test, player).outfit), [0, 1, 2, 3]);
    assert!(test.try_join(Join::new("").options(&chat::Join::named("Late"))).is_err());
}

#[test]
fn a_thief_walks_no_faster_on_the_diagonal_and_a_wall_stops_it() {
    let mut test = Test::new();
    let ann = enter(&mut test);
    place(&mut test, ann, -3.0, -3.0);
    steer(&mut test, ann, Vec2::ONE, false);
    test.run(seconds(1.0));
    assert!((thief(&test, ann).ground().distance(Vec2::splat(-3.0)) - 5.0).abs() < 0.35);

    place(&mut test, ann, 0.0, 3.0);
    steer(&mut test, ann, Vec2::X, false);
    test.run(seconds(2.0));
    assert!((thief(&test, ann).at.x - 4.35).abs() < 0.01);
}

#[test]
fn a_jump_rises_and_lands_and_cannot_be_repeated_in_the_air() {
    let (mut thief, rules) = (Thief::default(), Rules::default());
    let heights = [(); 21].map(|()| {
        sneak(&mut thief, &Sneak { heading: Vec2::ZERO, jump: true }, &rules, 1.0 / 30.0);
        thief.at.y
    });
    assert!((1.0..1.3).contains(&heights.into_iter().fold(0.0, f32::max)));
    assert!(heights.contains(&0.0));
}

#[test]
fn a_jump_clears_a_crate_but_never_a_wall() {
    let run = |from: Vec3, jump: bool| {
        let mut thief = Thief::default();
        thief.at = from;
        for _ in 0..45 {
            sneak(&mut thief, &Sneak { heading: Vec2::NEG_X, jump }, &Rules::default(), 1.0 / 30.0);
        }
        thief.at.x
    };
    // There is a crate at (8, -8.2), and a wall at x = 5.
    assert!((run(Vec3::new(10.0, 0.0, -8.2), false) - 8.9).abs() < 0.01);
    assert!((run(Vec3::new(10.0, 0.0, -8.2), true) - 5.65).abs() < 0.01);
    assert!((run(Vec3::new(7.5, 0.75, -8.2), true) - 5.65).abs() < 0.01);
}

#[test]
fn a_lagging_player_jumps_at_once_and_is_never_corrected() {
    let mut test = TestRoom::builder(Patrol::default).link(Link::new(millis(150), millis(30))).build();
    let ann = enter(&mut test);
    test[ann].predict::<Thief>(|thief, input, world| sneak(thief, input, &Rules::default(), world.delta()));
    steer(&mut test, ann, Vec2::new(0.5, 0.5), true);
    test.run_ticks(2);
    assert!(test[ann].avatar::<Thief>().unwrap().at.y > 0.0 && thief(&test, ann).at.y == 0.0);
    test.run(seconds(5.0));
    assert_eq!(test[ann].stats().corrections, 0);
}

#[test]
fn the_recorded_steps_are_what_the_server_does() {
    #[derive(Data)]
    struct Context {
        speed: f32,
        turn_rate: f32,
        jump_speed: f32,
        gravity: f32,
    }
    let (rules, mut vectors, mut thief) = (Rules::default(), StepVectors::new(), Thief::default());
    let Rules { speed, turn_rate, jump_speed, gravity, .. } = rules;
    let context = Context { speed, turn_rate, jump_speed, gravity };
    thief.at = Vec3::new(9.3, 0.0, -8.2);
    // Into a crate, onto it, off it into the wall, along the wall, and then out of play.
    let (west, south_west) = (Vec2::NEG_X, Vec2::new(-1.0, 1.0));
    let legs = [
        (west, false, 4),
        (west * 0.3, true, 1),
        (west * 0.3, false, 20),
        (west, true, 16),
        (south_west, false, 24),
    ];
    for (index, (heading, jump, ticks)) in legs.into_iter().chain([(Vec2::X, true, 2)]).enumerate() {
        thief.out = index == legs.len();
        for _ in 0..ticks {
            vectors.record_in(&context, &mut thief, &Sneak { heading, jump }, |thief, input| {
                sneak(thief, input, &rules, 1.0 / 30.0);
            });
        }
    }
    vectors.check("tests/steps/patrol.json");
}
