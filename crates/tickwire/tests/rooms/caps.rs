//! A cap on a view gives a player the nearest entities and no others.

use std::collections::BTreeSet;

use crate::sandbox::*;

fn looking(cap: u32) -> (Test, PlayerId) {
    let mut test = gridded();
    let [ann] = test.players();
    test.edit(|_, room| room.set_view(ann, View::at(Vec2::ZERO, Vec2::splat(40.0)).at_most(cap)));
    (test, ann)
}

fn held(test: &mut Test, player: PlayerId) -> BTreeSet<Id<Unit>> {
    test.settle();
    test[player].each::<Unit>().map(|(id, _)| id).collect()
}

#[test]
fn the_nearest_are_sent_however_the_crowd_is_spread() {
    let mut rng = Rng::new(1);
    for (reach, cap) in [(0.5, 10), (4.0, 100), (19.0, 37), (19.0, 299)] {
        let (mut test, ann) = looking(cap);
        let mut units = Vec::from_iter((0..300).map(|_| {
            let at = rng.point(Vec2::splat(-reach), Vec2::splat(reach));
            (at.length(), test.spawn(Unit { at, ..Unit::default() }))
        }));
        units.sort_by(|a, b| a.0.total_cmp(&b.0));
        assert_eq!(held(&mut test, ann), units.iter().take(cap as usize).map(|&(_, id)| id).collect());
    }
}

#[test]
fn a_crowd_on_one_point_is_capped_and_does_not_take_turns() {
    let (mut test, ann) = looking(5);
    (0..100).for_each(|_| _ = test.spawn(unit_at(0.0, 0.0)));
    assert_eq!(held(&mut test, ann).len(), 5);
    test.story(ann);
    test.run_ticks(10);
    assert_eq!(test.story(ann), [""; 0]);
}

#[test]
fn one_that_is_held_gives_way_only_to_one_that_is_clearly_nearer() {
    let (mut test, ann) = looking(1);
    let [first, second] = [10.0, 11.0].map(|x| test.spawn(unit_at(x, 0.0)));
    assert_eq!(held(&mut test, ann), [first].into());
    test.change(second, |unit| unit.at.x = 9.0);
    assert_eq!(held(&mut test, ann), [first].into());
    test.change(second, |unit| unit.at.x = 8.0);
    assert_eq!(held(&mut test, ann), [second].into());
}

#[test]
fn own_entities_those_seen_anywhere_and_hidden_ones_take_no_place() {
    let (mut test, ann) = looking(2);
    let [own, always, hidden, refused, revealed, near, _far] =
        [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 9.0].map(|x| test.spawn(unit_at(x, 0.0)));
    test.edit(|game, room| {
        room.entity(own).owned_by(ann);
        room.entity(always).visible_to(Visibility::Always);
        room.entity(hidden).visible_to(Visibility::Nobody);
        for unit in [refused, revealed] {
            room.entity(unit).visible_to(Visibility::Ruled);
        }
        game.revealed.insert(ann, [revealed.entity()].into());
    });
    assert_eq!(held(&mut test, ann), [own, always, revealed, near].into());
}

#[test]
fn what_stays_in_sight_is_no_event_as_a_crowd_comes_and_goes() {
    let (mut test, ann) = looking(4);
    (0..4).for_each(|_| _ = test.spawn(unit_at(1.0, 0.0)));
    test.settle();
    test.story(ann);
    let crowd = Vec::from_iter((0..20).map(|_| test.spawn(unit_at(15.0, 0.0))));
    test.settle();
    test.edit(|_, room| crowd.into_iter().for_each(|unit| _ = room.despawn(unit)));
    test.settle();
    assert_eq!(test.story(ann), [""; 0]);
}

#[test]
fn calls_on_an_entity_reach_only_those_who_hold_it_even_across_a_restart() {
    let (mut test, ann) = looking(1);
    let units = [1.0, 9.0].map(|x| test.spawn(unit_at(x, 0.0)));
    test.settle();
    test.edit(|_, room| {
        for unit in units {
            room.call_on(unit, Audience::Observers, News::About(unit));
            room.despawn(unit);
        }
    });
    test.restart();
    test.settle();
    let calls = test[ann].events().into_iter().filter_map(|event| match event {
        Event::Call { call, .. } => Some(call),
        _ => None,
    });
    assert_eq!(Vec::from_iter(calls), [News::About(units[0])]);
}
