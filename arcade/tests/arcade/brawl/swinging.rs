use super::*;

#[test]
fn a_swing_strikes_only_those_in_front_and_in_reach() {
    let mut test = arena();
    let ann = enter(&mut test, "Ann", 0.0, 0.0);
    let spots = [(2.0, 0.0), (1.2, 1.2), (2.6, 0.0), (-1.5, 0.0), (0.0, 1.5)];
    let others = spots.map(|(x, y)| enter(&mut test, "Other", x, y));
    swing(&mut test, ann, 1);
    assert_eq!(others.map(|other| fighter(&test, other).health), [75, 75, 100, 100, 100]);
    assert_eq!(fighter(&test, ann).health, 100);
}

#[test]
fn a_swing_lasts_a_second_and_cannot_be_restarted() {
    let mut test = arena();
    let (ann, bob) = (enter(&mut test, "Ann", 0.0, 0.0), enter(&mut test, "Bob", 2.0, 0.0));
    test[ann].send(Order::Swing).unwrap();
    test.run_until(|test| fighter(test, ann).pose.state == Pose::Attack);
    let began = fighter(&test, ann).pose;
    for _ in 0..8 {
        test[ann].send(Order::Swing).unwrap();
        test.run_ticks(3);
    }
    assert_eq!((fighter(&test, ann).pose, fighter(&test, bob).health), (began, 75));

    test.run_until(|test| fighter(test, ann).pose.state == Pose::Idle);
    assert_eq!(fighter(&test, ann).pose.since.since(began.since), 30);
}

#[test]
fn a_swing_does_not_pass_through_a_wall() {
    let mut test = arena();
    let (ann, bob) = (enter(&mut test, "Ann", 7.1, 6.0), enter(&mut test, "Bob", 8.9, 6.0));
    swing(&mut test, ann, 1);
    assert_eq!(fighter(&test, bob).health, 100);
}

#[test]
fn a_swing_strikes_a_runner_who_was_in_reach_on_the_attackers_screen() {
    let mut test = arena_on(laggy());
    let (ann, bob) = (enter(&mut test, "Ann", 0.0, 0.0), enter(&mut test, "Bob", 0.5, 0.0));
    let runner = id_of(&test, bob);
    walk_to(&mut test, bob, 12.0, 0.0);
    test.run_until(|test| test[ann].get(runner).unwrap().at.x > 2.2);
    assert!(fighter(&test, bob).at.x > Rules::default().reach);
    swing(&mut test, ann, 1);
    assert_eq!(fighter(&test, bob).health, 75);
}

#[test]
fn a_swing_at_a_body_does_not_hurt_the_fighter_who_has_just_risen_elsewhere() {
    let mut test = arena();
    let (ann, bob) = (enter(&mut test, "Ann", 12.0, 0.0), enter(&mut test, "Bob", 14.0, 0.0));
    swing(&mut test, ann, 4);
    test.set_link(ann, laggy());
    test.run(seconds(2.0));
    test[bob].send(Order::Respawn).unwrap();
    swing(&mut test, ann, 1);
    assert_eq!(fighter(&test, bob).health, 100);
}

#[test]
fn a_late_joiner_sees_a_swing_at_the_same_point_as_everyone_else() {
    let mut test = arena();
    let ann = enter(&mut test, "Ann", 0.0, 0.0);
    test[ann].send(Order::Swing).unwrap();
    test.run_ticks(5);
    let late = test.join(Entry::named("Late"));
    test.run_ticks(5);
    let seen = test[late].get(id_of(&test, ann)).unwrap().pose;
    assert_eq!((seen.state, seen), (Pose::Attack, fighter(&test, ann).pose));
}
