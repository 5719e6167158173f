use super::*;

/// A thief has just stepped into the east area, whose guard is at the far side.
fn intrusion() -> (Test, PlayerId) {
    let mut test = Test::new();
    let ann = enter(&mut test);
    place_guard(&mut test, EAST_AREA, 14.0, 0.0);
    place(&mut test, ann, 5.5, 0.0);
    (test, ann)
}

#[test]
fn only_the_guard_of_the_area_gives_chase_and_it_runs_at_four() {
    let (mut test, ann) = intrusion();
    let from = guard(&test, EAST_AREA).at;
    test.run_ticks(30);
    assert!((from.distance(guard(&test, EAST_AREA).at) - 4.0).abs() < 0.01);
    let chasers = test[ann].all::<Guard>().filter(|guard| guard.quarry.is_some());
    assert_eq!(
        chasers.map(|guard| (guard.area, guard.pose.state)).collect::<Vec<_>>(),
        [(EAST_AREA, Pose::Run)]
    );
}

#[test]
fn a_guard_knows_of_thieves_only_through_its_areas_events() {
    let mut test = Test::new();
    let (ann, id) = (enter(&mut test), guard_id(&test, EAST_AREA));
    test.edit(|_, room| _ = room.entity(id).unsubscribe("area-6"));
    place(&mut test, ann, 10.0, 0.0);
    test.run(seconds(5.0));
    assert!(guard(&test, EAST_AREA).quarry.is_none() && !thief(&test, ann).out);
}

#[test]
fn shaking_a_guard_off_scores_one_point_and_it_goes_back_to_patrolling() {
    let (mut test, ann) = intrusion();
    assert_eq!(thief(&test, ann).score, 0);
    place(&mut test, ann, 4.0, 0.0);
    test.run(seconds(1.0));
    assert_eq!((test[ann].avatar::<Thief>().unwrap().score, test[ann].state().best), (1, 1));
    assert!(matches!(&test.ranks(BOARD.top(10))[..], [best] if best.name == "Ann" && best.score == 1));
    assert!(matches!(guard(&test, EAST_AREA), Guard { action: Action::WalkTo { .. }, quarry: None, .. }));
}

#[test]
fn stepping_to_and_fro_through_a_doorway_scores_once_for_each_guard() {
    let mut test = Test::new();
    let ann = enter(&mut test);
    for _ in 0..10 {
        for z in [-4.95, -5.05] {
            place_guard(&mut test, EAST_AREA, 10.0, 4.0);
            place_guard(&mut test, 3, 10.0, -14.0);
            place(&mut test, ann, 10.0, z);
            test.run(seconds(0.7));
        }
    }
    assert_eq!((thief(&test, ann).score, thief(&test, ann).out), (2, false));
}

#[test]
fn the_guards_are_worth_a_point_again_once_all_have_been_shaken_off() {
    let mut test = Test::new();
    let ann = enter(&mut test);
    for area in [1, 2, 3, 4, 6, 7, 8, 1, 9, 9, 1] {
        let centre = centre_of(area);
        place_guard(&mut test, area, centre.x, centre.y + 4.0);
        place(&mut test, ann, centre.x, centre.y);
        place(&mut test, ann, 0.0, 0.0);
    }
    assert_eq!((thief(&test, ann).score, Vec::from_iter(thief(&test, ann).lap.clone())), (9, vec![1]));
}

#[test]
fn running_from_one_guard_into_the_next_area_scores_and_wakes_its_guard() {
    let (mut test, ann) = intrusion();
    place_guard(&mut test, 3, 10.0, -14.0);
    place(&mut test, ann, 10.0, -5.5);
    assert_eq!(thief(&test, ann).score, 1);
    assert!(guard(&test, 3).quarry.is_some() && guard(&test, EAST_AREA).quarry.is_none());
}

#[test]
fn a_guard_chases_the_nearest_thief_and_only_its_quarry_can_shake_it_off() {
    let (mut test, ann) = intrusion();
    let [bob, cyd] = [(); 2].map(|()| test.join(chat::Join::named("Other")));
    place_guard(&mut test, EAST_AREA, 14.0, 0.0);
    place(&mut test, bob, 5.1, 0.0);
    place(&mut test, ann, 5.7, -4.0);
    place(&mut test, cyd, 5.7, 4.0);
    assert_eq!(guard(&test, EAST_AREA).quarry, test.room().avatar_id(bob));

    place(&mut test, cyd, 0.0, 0.0);
    place(&mut test, bob, 4.9, 0.0);
    assert_eq!([bob, cyd].map(|player| thief(&test, player).score), [1, 0]);
    assert_eq!(guard(&test, EAST_AREA).quarry, test.room().avatar_id(ann));
}

#[test]
fn a_guard_whose_quarry_leaves_the_game_goes_back_to_patrolling() {
    let (mut test, ann) = intrusion();
    let bob = enter(&mut test);
    test[ann].leave();
    test.settle();
    assert!(matches!(guard(&test, EAST_AREA).action, Action::WalkTo { .. }));
    assert_eq!((test[bob].state().best, test[bob].state().over), (0, false));
}

#[test]
fn there_is_no_safe_spot_in_a_guarded_area() {
    let (mut test, mut rng) = (Test::new(), Rng::new(1));
    let ann = enter(&mut test);
    let anywhere = [1, 2, 3, 4, 6, 7, 8, 9].repeat(3).into_iter().map(|area| {
        let spot = centre_of(area) + rng.point(Vec2::splat(-4.3), Vec2::splat(4.3));
        KEEP.settle(spot, 0.0)
    });
    // Behind a crate, on its far edge, in a doorway's jamb, behind a pillar and in a corner.
    let hiding = [(12.9, -2.0), (12.75, -2.0), (5.05, 1.1), (2.2, -12.35), (14.35, 14.35)].map(Vec2::from);
    for spot in anywhere.chain(hiding) {
        place(&mut test, ann, spot.x, spot.y);
        test.run(seconds(3.0));
        assert!(thief(&test, ann).out, "nobody caught the thief at {spot}");
        test[ann].send(Restart {}).unwrap();
        test.run_ticks(3);
    }
}
