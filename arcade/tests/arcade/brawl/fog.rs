use super::*;

fn sees(test: &Test, viewer: PlayerId, other: PlayerId) -> bool {
    test[viewer].exists(id_of(test, other))
}

#[test]
fn a_fighter_is_sent_only_while_within_sight() {
    let mut test = arena();
    let (ann, bob) = (enter(&mut test, "Ann", -7.0, 0.0), enter(&mut test, "Bob", 6.9, 0.0));
    assert!(sees(&test, ann, bob));
    place(&mut test, bob, 7.1, 0.0);
    assert!(!sees(&test, ann, bob) && !sees(&test, bob, ann) && sees(&test, bob, bob));
    test.assert_converged();
}

#[test]
fn a_wall_hides_a_fighter_and_their_arrow() {
    let mut test = arena();
    let (ann, bob) = (enter(&mut test, "Ann", 5.0, 6.0), enter(&mut test, "Bob", 10.0, 6.0));
    test[bob].send(Order::Draw).unwrap();
    test.settle();
    assert!(!sees(&test, ann, bob));
    assert_eq!((test[ann].count::<Arrow>(), test[bob].count::<Arrow>()), (0, 1));
}

#[test]
fn a_shut_door_hides_what_an_open_one_shows() {
    let mut test = arena();
    let (ann, bob) = (enter(&mut test, "Ann", 0.0, 3.0), enter(&mut test, "Bob", 0.0, 12.0));
    assert!(!sees(&test, ann, bob));
    place(&mut test, ann, 0.0, 6.0);
    assert!(sees(&test, ann, bob));
}

#[test]
fn nobody_may_spectate_to_look_through_the_fog() {
    assert!(arena().try_join(Join::new("").options(&Entry::named("Spy")).spectate()).is_err());
}
