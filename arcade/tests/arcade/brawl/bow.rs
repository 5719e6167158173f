use super::*;

fn nock(test: &mut Test, archer: PlayerId) -> Id<Arrow> {
    test[archer].send(Order::Draw).unwrap();
    test.run_until(|test| !test[archer].owned::<Arrow>().is_empty());
    test[archer].owned::<Arrow>()[0]
}

/// Nocks an arrow, draws it fully and aims it east.
fn draw(test: &mut Test, archer: PlayerId) -> Id<Arrow> {
    let arrow = nock(test, archer);
    test.run(seconds(1.0));
    test[archer].write(arrow, |arrow| (arrow.aim, arrow.draw) = (EAST, 1.0)).unwrap();
    test.settle();
    arrow
}

fn shoot(test: &mut Test, archer: PlayerId) {
    let arrow = draw(test, archer);
    test[archer].send_to(arrow, Loose { aim: EAST }).unwrap();
    test.run(seconds(1.5));
}

#[test]
fn others_watch_an_arrow_being_aimed_and_drawn() {
    let mut test = arena_on(laggy());
    let (ann, bob) = (enter(&mut test, "Ann", 0.0, 0.0), enter(&mut test, "Bob", 0.0, 4.0));
    let arrow = nock(&mut test, ann);
    test.run(seconds(0.5));
    test[ann].write(arrow, |arrow| (arrow.aim, arrow.draw) = (-2.0, 0.5)).unwrap();
    test.settle();
    let seen = test[bob].get(arrow).unwrap();
    assert!((seen.aim + 2.0).abs() < 0.01 && (seen.draw - 0.5).abs() < 0.01);
    assert_eq!(test[bob].owner(arrow), Some(ann));
    assert_eq!(test[bob].get(seen.archer).unwrap().pose.state, Pose::Draw);
}

#[test]
fn on_release_the_server_takes_the_arrow_back_and_it_hits_the_first_in_its_way() {
    let mut test = arena_on(laggy());
    let [ann, bob, cyd] = [-5.0, 6.0, 6.5].map(|x| enter(&mut test, "Archer", x, 0.0));
    let arrow = draw(&mut test, ann);
    test[ann].send_to(arrow, Loose { aim: EAST }).unwrap();
    test.run_until(|test| test.room()[arrow].flying);
    assert_eq!(test.room().owner(arrow), None);

    // Ann has not heard yet, and tries to steer it.
    test[ann].write(arrow, |arrow| arrow.aim = 0.0).unwrap();
    test.run(seconds(1.0));
    assert_eq!([ann, bob, cyd].map(|player| fighter(&test, player).health), [100, 75, 100]);
    assert!(!test.room().exists(arrow));
}

#[test]
fn a_bow_drawn_faster_than_it_can_be_is_corrected() {
    let mut test = arena();
    let ann = enter(&mut test, "Ann", 0.0, 0.0);
    let arrow = nock(&mut test, ann);
    test[ann].write(arrow, |arrow| arrow.draw = 1.0).unwrap();
    test.settle();
    assert!((0.01..0.3).contains(&test.room()[arrow].draw));
    assert!(test[ann].get(arrow).unwrap().draw < 0.3);
}

#[test]
fn an_arrow_that_is_barely_drawn_falls_from_the_string() {
    let mut test = arena();
    let (ann, bob) = (enter(&mut test, "Ann", 0.0, 0.0), enter(&mut test, "Bob", 2.0, 0.0));
    let arrow = nock(&mut test, ann);
    test[ann].send_to(arrow, Loose { aim: EAST }).unwrap();
    test.run(seconds(1.0));
    assert_eq!((fighter(&test, bob).health, test.room().count::<Arrow>()), (100, 0));
}

#[test]
fn a_wall_stops_an_arrow() {
    let mut test = arena();
    let (ann, bob) = (enter(&mut test, "Ann", 3.0, 6.0), enter(&mut test, "Bob", 9.0, 6.0));
    shoot(&mut test, ann);
    assert_eq!(fighter(&test, bob).health, 100);
    assert!(matches!(test.calls(ann)[..], [News::Splintered { at }] if (at.x - 7.6).abs() < 0.01));
}

#[test]
fn an_arrow_falls_short_of_a_fighter_beyond_its_range() {
    let mut test = arena();
    let (ann, bob) = (enter(&mut test, "Ann", -10.0, 0.0), enter(&mut test, "Bob", 10.0, 0.0));
    shoot(&mut test, ann);
    assert_eq!((fighter(&test, bob).health, test.room().count::<Arrow>()), (100, 0));
}

#[test]
fn an_archer_walks_slowly_holds_one_arrow_and_cannot_swing() {
    let mut test = arena();
    let (ann, bob) = (enter(&mut test, "Ann", 0.0, 0.0), enter(&mut test, "Bob", 2.0, 0.0));
    draw(&mut test, ann);
    test[ann].send(Order::Draw).unwrap();
    walk_to(&mut test, ann, -10.0, 0.0);
    swing(&mut test, ann, 1);
    assert!((-2.6..-2.0).contains(&fighter(&test, ann).at.x));
    assert_eq!((fighter(&test, bob).health, test.room().count::<Arrow>()), (100, 1));
}

#[test]
fn an_archer_who_dies_or_leaves_drops_the_arrow() {
    let mut test = arena();
    let [ann, bob, cyd] = [0.0, 2.0, 5.0].map(|x| enter(&mut test, "Archer", x, 0.0));
    nock(&mut test, bob);
    nock(&mut test, cyd);
    test[cyd].leave();
    swing(&mut test, ann, 4);
    assert_eq!(test.room().count::<Arrow>(), 0);
}
