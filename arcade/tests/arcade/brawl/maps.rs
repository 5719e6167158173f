use super::*;

fn wound(test: &mut Test, player: PlayerId, health: u8) {
    test.edit(|_, room| room.avatar_mut::<Fighter>(player).unwrap().health = health);
}

#[test]
fn a_door_is_open_while_anyone_is_near_it() {
    let mut test = arena();
    let (ann, bob) = (enter(&mut test, "Ann", 0.0, 0.0), enter(&mut test, "Bob", 0.0, 0.0));
    let is_open = |test: &Test| test[ann].get(test[ann].placed::<Door>("south-door").unwrap()).unwrap().open;
    assert!(!is_open(&test));
    place(&mut test, ann, 0.0, 6.0);
    place(&mut test, bob, 0.0, 10.0);
    place(&mut test, ann, 0.0, 0.0);
    assert!(is_open(&test));

    test[bob].leave();
    test.settle();
    assert!(!is_open(&test));
}

#[test]
fn a_pickup_heals_the_wounded_once_and_comes_back() {
    let mut test = arena();
    let ann = enter(&mut test, "Ann", 0.0, 13.0);
    let pickup = test[ann].placed::<Pickup>("south-health").unwrap();
    assert!(test.room()[pickup].ready);

    wound(&mut test, ann, 25);
    test.run(seconds(14.0));
    assert_eq!((fighter(&test, ann).health, test[ann].get(pickup).unwrap().ready), (75, false));
    test.run(seconds(2.0));
    assert_eq!(fighter(&test, ann).health, 100);
}

#[test]
fn the_tenth_kill_ends_the_round_and_everyone_starts_afresh_on_the_other_map() {
    let mut test = arena_on(laggy());
    let (ann, bob) = (enter(&mut test, "Ann", 12.0, 0.0), enter(&mut test, "Bob", 14.0, 0.0));
    let winner = id_of(&test, ann);
    test.edit(|_, room| room.state_mut().scores.get_mut(&winner).unwrap().kills = 9);
    swing(&mut test, ann, 4);
    assert!(test[bob].state().intermission);

    test.run(seconds(6.0));
    for player in [ann, bob] {
        let (client, me) = (&test[player], test[player].avatar::<Fighter>().unwrap());
        assert_eq!((client.scene(), me.health, client.count::<Grave>()), ("frost", 100, 0));
        assert!(me.at.abs().max_element() <= 6.0 && client.state().scores[&winner].kills == 0);
        assert!(
            client.placed::<Door>("west-door").is_some() && client.placed::<Door>("south-door").is_none()
        );
    }
    test.assert_converged();
}

#[test]
fn rounds_also_end_on_time_and_the_maps_take_turns() {
    let mut test = arena();
    let ann = enter(&mut test, "Ann", 0.0, 0.0);
    for scene in ["ruins", "frost", "ruins"] {
        assert_eq!(test[ann].scene(), scene);
        test.edit(|_, room| room.state_mut().ends_at = room.now() + 30);
        test.run(seconds(7.0));
    }
}

#[test]
fn more_than_half_the_players_can_vote_the_round_over_and_then_nobody_is_hurt() {
    let mut test = arena();
    let (ann, bob) = (enter(&mut test, "Ann", 0.0, 0.0), enter(&mut test, "Bob", 2.0, 0.0));
    for (voter, ends) in [(ann, false), (ann, false), (bob, true)] {
        test[voter].send(Order::VoteMap).unwrap();
        test.settle();
        assert_eq!(test.room().state().intermission, ends);
    }
    swing(&mut test, ann, 1);
    assert_eq!(fighter(&test, bob).health, 100);
}

#[test]
fn a_map_change_takes_a_nocked_arrow_and_leaves_the_archer_free() {
    let mut test = arena();
    let ann = enter(&mut test, "Ann", 0.0, 0.0);
    test[ann].send(Order::Draw).unwrap();
    test[ann].send(Order::VoteMap).unwrap();
    test.run(seconds(6.0));
    assert_eq!((test.room().count::<Arrow>(), fighter(&test, ann).pose.state), (0, Pose::Idle));
}
