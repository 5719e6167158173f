use super::*;

/// Ann has just killed Bob, and Cyd is far off in the fog.
fn after_a_kill() -> (Test, [PlayerId; 3]) {
    let mut test = arena();
    let players = [("Ann", 0.0, 0.0), ("Bob", 2.0, 0.0), ("Cyd", 17.0, 17.0)]
        .map(|(name, x, y)| enter(&mut test, name, x, y));
    for health in [75, 50, 25, 0] {
        swing(&mut test, players[0], 1);
        assert_eq!(fighter(&test, players[1]).health, health);
    }
    (test, players)
}

#[test]
fn four_hits_kill_and_everyone_is_told_by_whom() {
    let (mut test, players @ [ann, bob, _]) = after_a_kill();
    let (killer, victim) = (id_of(&test, ann), id_of(&test, bob));
    let news = News::Killed { killer, victim, killer_name: "Ann".into(), victim_name: "Bob".into() };
    for player in players {
        assert_eq!(test.calls(player), std::slice::from_ref(&news));
    }
    assert_eq!(test[ann].get(victim).unwrap().pose.state, Pose::Dead);
}

#[test]
fn a_cube_marks_the_spot_for_a_while() {
    let (mut test, [ann, ..]) = after_a_kill();
    assert_eq!(test[ann].all::<Grave>().map(|grave| grave.at).collect::<Vec<_>>(), [Vec2::new(2.0, 0.0)]);
    test.run(seconds(30.0));
    assert_eq!(test[ann].count::<Grave>(), 0);
}

#[test]
fn only_a_fighters_latest_death_is_marked() {
    let (mut test, [ann, bob, _]) = after_a_kill();
    test[bob].send(Order::Respawn).unwrap();
    test.settle();
    place(&mut test, bob, 1.0, 0.0);
    swing(&mut test, ann, 4);
    assert_eq!(test[ann].all::<Grave>().map(|grave| grave.at).collect::<Vec<_>>(), [Vec2::X]);
}

#[test]
fn the_scoreboard_counts_a_kill_once_and_drops_those_who_leave() {
    let (mut test, [ann, _, cyd]) = after_a_kill();
    swing(&mut test, ann, 1);
    test[cyd].leave();
    test.settle();
    let scores = test[ann].state().scores.into_values().map(|score| (score.name, score.kills, score.deaths));
    assert_eq!(scores.collect::<Vec<_>>(), [("Ann".into(), 1, 0), ("Bob".into(), 0, 1)]);
}

#[test]
fn the_dead_neither_walk_nor_fight() {
    let (mut test, [_, bob, cyd]) = after_a_kill();
    place(&mut test, cyd, 3.0, 0.0);
    walk_to(&mut test, bob, 5.0, 5.0);
    test[bob].send(Order::Draw).unwrap();
    swing(&mut test, bob, 1);
    assert_eq!(fighter(&test, bob).at, Vec2::new(2.0, 0.0));
    assert_eq!((fighter(&test, cyd).health, test.room().count::<Arrow>()), (100, 0));
}

#[test]
fn only_the_dead_may_respawn() {
    let (mut test, [_, bob, cyd]) = after_a_kill();
    test[bob].send(Order::Respawn).unwrap();
    test[cyd].send(Order::Respawn).unwrap();
    test.settle();
    assert_eq!((fighter(&test, bob).health, fighter(&test, bob).pose.state), (100, Pose::Idle));
    assert_eq!(fighter(&test, cyd).at, Vec2::splat(17.0));
}
