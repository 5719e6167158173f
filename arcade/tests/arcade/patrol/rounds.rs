use super::*;

fn get_caught(test: &mut Test, player: PlayerId) {
    place(test, player, 10.0, 0.0);
    test.run_until(|test| thief(test, player).out);
    test.run_ticks(1);
}

#[test]
fn a_guard_that_touches_a_thief_attacks_and_the_thief_is_out_for_no_point() {
    let mut test = Test::new();
    let (ann, bob) = (enter(&mut test), enter(&mut test));
    get_caught(&mut test, ann);
    assert_eq!(guard(&test, EAST_AREA).pose.state, Pose::Attack);

    steer(&mut test, ann, Vec2::NEG_X, true);
    test.run(seconds(2.0));
    let seen = test[bob].get(test.room().avatar_id::<Thief>(ann).unwrap()).unwrap();
    assert_eq!((seen.at, seen.pose.state, seen.score), (Vec3::new(10.0, 0.0, 0.0), Pose::Dead, 0));
    assert_eq!(guard(&test, EAST_AREA).pose.state, Pose::Walk);
}

#[test]
fn the_round_ends_when_all_are_out_and_cannot_be_restarted_before() {
    let mut test = Test::new();
    let (ann, bob) = (enter(&mut test), enter(&mut test));
    get_caught(&mut test, ann);
    test[ann].send(Restart {}).unwrap();
    test.settle();
    assert!(thief(&test, ann).out && !test[ann].state().over);

    get_caught(&mut test, bob);
    test.settle();
    assert!(test[ann].state().over && test[bob].state().over);
}

#[test]
fn the_round_ends_when_the_last_thief_in_play_leaves_and_a_newcomer_starts_the_next() {
    let mut test = Test::new();
    let (ann, bob) = (enter(&mut test), enter(&mut test));
    get_caught(&mut test, ann);
    test[bob].leave();
    test.settle();
    assert!(test[ann].state().over);

    enter(&mut test);
    assert!(!test.room().state().over && !thief(&test, ann).out);
}

#[test]
fn a_restart_resets_everything_and_reuses_the_guards() {
    let mut test = Test::new();
    let (ann, bob) = (enter(&mut test), enter(&mut test));
    let (guards, start) = (test.room().ids::<Guard>(), thief(&test, ann).at);
    place(&mut test, ann, -14.0, -14.0);
    get_caught(&mut test, ann);
    get_caught(&mut test, bob);
    assert_eq!(thief(&test, ann).score, 1);

    test[bob].send(Restart {}).unwrap();
    test.run_until(|test| !thief(test, ann).out);
    assert!(test.room().all::<Guard>().all(|guard| guard.at.distance(centre_of(guard.area)) < 0.1));
    test.settle();
    assert_eq!((thief(&test, ann).at, thief(&test, ann).score, test[ann].state().over), (start, 0, false));
    assert_eq!((test.room().ids::<Guard>(), test[ann].state().best), (guards, 1));
}

#[test]
fn a_chase_carries_on_across_a_restart_of_the_server() {
    let mut test = Test::new();
    let ann = enter(&mut test);
    place_guard(&mut test, EAST_AREA, 14.0, 0.0);
    place(&mut test, ann, 5.5, 0.0);
    test.restart();
    place(&mut test, ann, 0.0, 0.0);
    assert_eq!(thief(&test, ann).score, 1);
}

#[test]
fn client_bots_score_get_caught_and_restart() {
    let mut test = Test::new();
    test.add_bot::<Prowler>();
    test.add_bot::<Prowler>();
    test.run_until(|test| test.room().state().best > 0);
    test.run_until(|test| test.room().state().over);
    test.run_until(|test| !test.room().state().over);
}
