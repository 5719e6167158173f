//! Who is sent a rider.

use std::collections::BTreeSet;

use tickwire::client::internals::WorldInternals;

use super::*;

fn held(test: &Test, player: PlayerId) -> BTreeSet<EntityId> {
    test[player].latest_entities().map(|entity| entity.id()).filter(|&id| id != EntityId::ROOM).collect()
}

fn bay(send_every: u32, seed: u64) -> Test {
    let builder = TestRoom::builder(|| Sea { is_calm: true, ..Sea::default() });
    let builder =
        builder.settings(|settings| (settings.grid, settings.send_every) = (Some(10.0), send_every));
    builder.seed(seed).check_every_tick().build()
}

#[test]
fn a_rider_is_seen_with_its_parent_wherever_it_is_itself() {
    let mut test = bay(1, 1);
    let [ann, bob] = [(); 2].map(|()| test.join(()));
    let (ship, sailor, sword) = test.edit(|_, room| {
        let crew = crew(room, Vec2::ZERO);
        room[crew.1].at.x = 100.0;
        room.set_view(ann, View::around(crew.0, Vec2::splat(10.0)));
        room.set_view(bob, View::around(crew.1, Vec2::splat(10.0)));
        crew
    });
    test.assert_converged();
    let all = BTreeSet::from([ship.entity(), sailor.entity(), sword.entity()]);
    assert_eq!((held(&test, ann), held(&test, bob)), (all.clone(), BTreeSet::new()));
    assert_eq!(test.room().view(bob).unwrap().centre(), Vec2::new(100.0, 1.0));

    test.edit(|_, room| _ = room.entity(sailor).avatar_of(bob));
    test.assert_converged();
    assert_eq!(held(&test, bob), all);
}

#[test]
fn a_cap_counts_parents_and_brings_their_riders() {
    let mut test = bay(1, 1);
    let ann = test.join(());
    let crews = test.edit(|_, room| {
        room.set_view(ann, View::at(Vec2::ZERO, Vec2::splat(60.0)).at_most(3));
        Vec::from_iter((0..10).map(|x| crew(room, Vec2::X * x as f32)))
    });
    test.assert_converged();
    let nearest =
        crews[..3].iter().flat_map(|(ship, sailor, sword)| [ship.entity(), sailor.entity(), sword.entity()]);
    assert_eq!(held(&test, ann), nearest.collect());
}

#[test]
fn a_rider_tells_nothing_of_a_hidden_parent() {
    let overheard = |hiding_place: f32| {
        let mut test = bay(1, 1);
        let ann = test.join(());
        let (sailor, ship) = test.edit(|_, room| {
            room.set_view(ann, View::at(Vec2::ZERO, Vec2::splat(60.0)));
            let ship = room.spawn(Ship { place: Transform2 { at: Vec2::X * hiding_place, angle: 1.0 } });
            let ship = ship.visible_to(Visibility::Ruled).id();
            (room.spawn(Sailor::default()).id(), ship)
        });
        test.run_ticks(5);
        assert!(test[ann].exists(sailor));
        test.edit(|game, room| {
            room.attach(sailor, ship).unwrap();
            game.is_calm = false;
        });
        test.run_ticks(60);
        assert!(held(&test, ann).is_empty());
        test.received(ann).to_vec()
    };
    assert!(overheard(3.0) == overheard(-17.0));
}

#[test]
fn what_a_player_owns_does_not_show_them_a_far_ship_through_anything_that_is_hidden_from_them() {
    for hides_the_sword in [true, false] {
        let mut test = bay(1, 1);
        let ann = test.join(());
        let ship = test.edit(|_, room| {
            room.set_view(ann, View::at(Vec2::ZERO, Vec2::splat(20.0)));
            let (ship, sailor, sword) = crew(room, Vec2::splat(500.0));
            room.entity(sword).avatar_of(ann);
            if hides_the_sword {
                room.entity(sword).visible_to(Visibility::Nobody);
            } else {
                room.entity(sailor).visible_to(Visibility::Nobody);
            }
            ship
        });
        test.assert_converged();
        assert!(!held(&test, ann).contains(&ship.entity()));
    }
}

#[test]
fn only_an_avatar_shows_its_owner_a_far_parent() {
    let mut test = bay(1, 1);
    let ann = test.join(());
    let sword = test.edit(|_, room| {
        room.set_view(ann, View::at(Vec2::ZERO, Vec2::splat(20.0)));
        let (.., sword) = crew(room, Vec2::splat(500.0));
        room.entity(sword).owned_by(ann).id()
    });
    test.assert_converged();
    assert_eq!(held(&test, ann), [sword.entity()].into());
    test.edit(|_, room| _ = room.entity(sword).avatar_of(ann));
    test.assert_converged();
    assert_eq!(held(&test, ann).len(), 3);
}

/// Makes one random change to who rides on what, or to who may see what.
fn stir(game: &mut Sea, room: &mut Room<Sea>, players: [PlayerId; 3], rng: &mut Rng) {
    use Visibility::*;
    let place = |rng: &mut Rng| Vec2::new(rng.range(-40..40) as f32, rng.range(-40..40) as f32);
    while room.count::<Drone>() < 24 {
        room.spawn(Drone { at: place(rng), on: None, charge: rng.range(0..100) });
    }
    let drones = room.ids::<Drone>();
    let [one, other] = [(); 2].map(|()| drones[rng.range(0..drones.len())]);
    let player = players[rng.range(0..3usize)];
    match rng.range(0..16) {
        0..=3 => _ = room.attach(one, other),
        4 => room.detach(one),
        5 => room[one].on = Some(other.into()),
        6 => room[one].at = place(rng),
        7 => _ = room.despawn(one),
        8 => _ = room.spawn(sword_on(one)),
        9 => drop(
            room.entity(one)
                .visible_to([Everyone, Always, Team, Owner, Ruled, Ruled, Nobody][rng.range(0..7usize)]),
        ),
        10 => {
            let is_avatar = one.entity().index() % 2 == 0;
            _ = if is_avatar { room.entity(one).avatar_of(player) } else { room.entity(one).owned_by(player) }
        }
        11 => _ = room.entity(one).unowned().on_team(rng.range(0..2)).visible_to(Everyone),
        12 => room.set_team(player, [None, Some(0), Some(1)][rng.range(0..3usize)]),
        13 => game.revealed = drones.iter().map(|id| (players[rng.range(0..3usize)], id.entity())).collect(),
        14 => room.set_view(player, View::at(place(rng), Vec2::splat(40.0))),
        _ => room.set_view(player, View::around(one, Vec2::splat(60.0)).at_most(rng.range(1..6))),
    }
}

#[test]
fn through_random_changes_a_rider_is_held_exactly_when_its_parent_is_and_it_allows() {
    let mut counts = [0; 2];
    for seed in 0..3 {
        let (mut test, mut rng) = (bay(1 + seed as u32 % 3, seed), Rng::new(seed));
        let players = [(); 3].map(|()| test.join(()));
        for round in 0..40 {
            for _ in 0..4 {
                test.edit(|game, room| {
                    (0..rng.range(1..4)).for_each(|_| stir(game, room, players, &mut rng))
                });
                test.run_ticks(1);
            }
            if round % 10 == 9 {
                test.restart();
            }
            test.assert_converged();
            let room = test.room();
            let drones = room.each::<Drone>().map(|(id, drone)| (id.entity(), drone.on));
            let parents: Vec<_> =
                drones.chain(room.each::<Sword>().map(|(id, it)| (id.entity(), it.held_by))).collect();
            let parent_of = |id: &EntityId| parents.iter().find(|(rider, _)| rider == id)?.1;
            for (player, held) in players.map(|player| (player, held(&test, player))) {
                let is_own = |id| room.owner(id) == Some(player);
                let allows = |id| match room.visibility(id).unwrap() {
                    Visibility::Nobody => false,
                    _ if is_own(id) => true,
                    Visibility::Everyone | Visibility::Always => true,
                    Visibility::Team => room.team(player).is_some() && room.team(player) == room.team_of(id),
                    Visibility::Ruled => test.game().revealed.contains(&(player, id)),
                    Visibility::Owner => false,
                };
                for (rider, parent) in parents.iter().filter_map(|&(rider, parent)| Some((rider, parent?))) {
                    let is_due = allows(rider) && (is_own(rider) || held.contains(&parent));
                    assert_eq!(
                        held.contains(&rider),
                        is_due,
                        "seed {seed}, round {round}: {rider:?} on {parent:?}"
                    );
                    counts[usize::from(is_due)] += 1;
                    let chain = || std::iter::successors(Some(rider), parent_of);
                    let is_avatar = is_own(rider) && rider.index() % 2 == 0;
                    assert!(
                        !is_avatar || !chain().all(allows) || chain().all(|id| held.contains(&id)),
                        "seed {seed}, round {round}: {rider:?}"
                    );
                    assert!(
                        chain().all(|id| allows(id) || !held.contains(&id)),
                        "seed {seed}, round {round}"
                    );
                }
            }
        }
    }
    assert!(counts.iter().all(|&count| count > 500), "{counts:?}");
}
