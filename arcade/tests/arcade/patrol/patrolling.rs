use super::*;

fn goal(test: &Test, area: u8) -> Vec2 {
    let Action::WalkTo { point } = guard(test, area).action else { panic!("guard {area} is not patrolling") };
    point
}

#[test]
fn every_area_but_the_centre_has_one_guard_who_stays_in_it_and_keeps_walking() {
    let mut test = Test::new();
    let ann = enter(&mut test);
    assert_eq!(test[ann].count::<Guard>(), 8);
    let mut walked = [0.0; 10];
    for _ in 0..600 {
        let before: Vec<Guard> = test.room().all::<Guard>().cloned().collect();
        test.run_ticks(1);
        for Guard { area, at, .. } in before {
            assert!((at - centre_of(area)).abs().max_element() <= 4.5);
            walked[usize::from(area)] += at.distance(guard(&test, area).at);
        }
    }
    // Twenty seconds at 2 units a second, less a part of a step at each turn.
    assert!([1, 2, 3, 4, 6, 7, 8, 9].iter().all(|&area| (38.0..40.01).contains(&walked[area])), "{walked:?}");
}

#[test]
fn a_guard_heads_for_the_top_left_bottom_and_right_sector_in_turn() {
    let mut test = Test::new();
    enter(&mut test);
    for outwards in [Vec2::NEG_Y, Vec2::NEG_X, Vec2::Y, Vec2::X].repeat(4) {
        let point = goal(&test, 1);
        let offset = point - centre_of(1);
        assert!(offset.dot(outwards) >= offset.perp_dot(outwards).abs() && offset.abs().max_element() <= 4.5);
        test.run_until(|test| goal(test, 1) != point);
    }
}

#[test]
fn a_guard_that_meets_an_obstacle_takes_the_next_point() {
    let mut test = Test::new();
    enter(&mut test);
    // There is a crate at (12, -2).
    let (id, behind_the_crate) = (guard_id(&test, EAST_AREA), Vec2::new(14.0, -2.0));
    place_guard(&mut test, EAST_AREA, 10.0, -2.0);
    test.edit(|_, room| room[id].action = Action::WalkTo { point: behind_the_crate });
    test.run_until(|test| goal(test, EAST_AREA) != behind_the_crate);
    assert!(guard(&test, EAST_AREA).at.abs_diff_eq(Vec2::new(11.1, -2.0), 0.01));
}
