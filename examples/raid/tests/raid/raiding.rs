use ItemKind::*;
use raid::games::raid::{Action, Breed, Controls, Monster, Prop};
use raid::hero::Report;

use super::*;

fn packed(pack: &[ItemKind]) -> Hero {
    Hero { pack: pack.iter().copied().map(item).collect(), stash: vec![item(Crown)], ..Hero::default() }
}

fn alone_with(pack: &[ItemKind]) -> (TestServer, TestPlayer<Raid>) {
    let mut test = server();
    let ann = visit(&mut test, "ann", packed(pack));
    let ann = set_out(&mut test, ann);
    (test, ann)
}

fn raider(test: &TestServer, player: TestPlayer<Raid>) -> Raider {
    test[player].latest(test[player].avatar_id().unwrap()).unwrap()
}

fn open_chest(test: &mut TestServer, player: TestPlayer<Raid>) -> Vec<Item> {
    move_to(test, player, b'C');
    test.run_until(|test| raider(test, player).bag.len() == 2);
    raider(test, player).bag
}

#[test]
fn a_party_raids_together_and_comes_home_as_a_party_with_its_loot() {
    let mut test = server();
    let [ann, bob] = ["ann", "bob"].map(|user| visit(&mut test, user, packed(&[Bow])));
    team_up(&mut test, ann, bob);
    let (ann, bob) = (set_out(&mut test, ann), test.follow::<Raid>(bob));
    assert_eq!(test[ann].room_id(), test[bob].room_id());
    assert_eq!((raider(&test, bob).wields, stored(&test, "bob").pack), (Some(Bow), vec![]));

    let found = open_chest(&mut test, ann);
    test.run(seconds(1.0));
    assert_eq!(raider(&test, ann).bag, found, "the rest is Bob's share");
    move_to(&mut test, ann, b'X');
    move_to(&mut test, bob, b'X');
    let (ann, _) = (test.follow::<Town>(ann), test.follow::<Town>(bob));
    test.settle();
    let hero = stored(&test, "ann");
    assert_eq!((kinds(&hero.pack), &hero.stash[1..]), (vec![Bow], &found[..]));
    assert_eq!(party_of(&test, ann).1.members.len(), 2);
}

#[test]
fn no_client_can_make_a_raid_or_walk_into_one() {
    let (mut test, ann) = alone_with(&[]);
    let running = test[ann].room_id().unwrap().to_owned();
    for room in ["mine", &running] {
        assert!(test.try_join::<Raid>("eve", Join::new("raid").room(room)).is_err());
    }
    assert_eq!(test.rooms::<Raid>().count(), 1);
}

#[test]
fn a_hero_who_never_reaches_the_raid_keeps_their_pack() {
    let mut test = server();
    let ann = visit(&mut test, "ann", packed(&[Staff]));
    test.ask(ann, Order::SetOut { dungeon: Dungeon::Crypt }).unwrap();
    test.run_until(|test| stored(test, "ann").pack.is_empty());
    test.run_until(|test| kinds(&stored(test, "ann").pack) == [Staff]);
}

#[test]
fn a_raider_who_falls_loses_their_kit_to_the_dungeon_and_keeps_their_stash() {
    let (mut test, ann) = alone_with(&[Staff]);
    move_to(&mut test, ann, b'B');
    test.follow::<Town>(ann);
    test.run_until(|test| causes(test) == [Cause::LeftBehind]);
    let hero = stored(&test, "ann");
    assert_eq!((hero.report, hero.pack, kinds(&hero.stash)), (Some(Report::Fell), vec![], vec![Crown]));
}

#[test]
fn a_potion_heals_and_is_not_wasted_on_the_unhurt() {
    let (mut test, ann) = alone_with(&[Potion]);
    for (health, healed, potions) in [(100, 100, 1), (20, 70, 0), (20, 20, 0)] {
        edit(&mut test, ann, |room, raider| room[raider].health = health);
        test[ann].send(Action::Drink).unwrap();
        test.settle();
        assert_eq!((raider(&test, ann).health, raider(&test, ann).kit.len()), (healed, potions));
    }
    assert_eq!(causes(&test), [Cause::Drunk]);
}

#[test]
fn a_shot_keg_kills_the_slimes_beside_it_even_after_a_deploy() {
    let (mut test, ann) = alone_with(&[]);
    test.restart();
    test.settle();
    let slimes = |test: &TestServer| test[ann].all::<Monster>().filter(|it| it.breed == Breed::Slime).count();
    let (before, props) = (slimes(&test), test[ann].count::<Prop>());
    // From the west corridor, out of their sight.
    edit(&mut test, ann, |room, raider| room[raider].at = Vec2::new(17.5, 25.5));
    test[ann].send_input(Controls { heading: Vec2::ZERO, aim: std::f32::consts::PI, shoot: true }).unwrap();
    test.run(seconds(1.5));
    assert_eq!(test[ann].count::<Prop>(), props - 1);
    assert!(slimes(&test) < before);
}

#[test]
fn a_raider_pushes_a_crate_and_a_wall_stops_them_both() {
    let (mut test, ann) = alone_with(&[]);
    let start = Vec2::new(25.5, 26.5);
    let (id, _) = test[ann].each::<Prop>().find(|(_, prop)| prop.body.at.distance(start) < 0.1).unwrap();
    edit(&mut test, ann, |room, raider| room[raider].at = start - Vec2::Y);
    test[ann].set_input(Controls { heading: Vec2::Y, ..Controls::default() }).unwrap();
    test.run(seconds(2.0));
    let (at, maps) = (test[ann].latest(id).unwrap().body.at, Maps::load());
    assert!(at.distance(start) > 0.8 && !maps.dungeon(Dungeon::Crypt).is_solid(at), "the crate is at {at}");
    assert!((raider(&test, ann).at.y - 27.65).abs() < 0.01);
}

#[test]
fn whenever_the_server_crashes_on_the_way_home_the_haul_arrives_once() {
    for moment in (2400..2900).step_by(100) {
        let (mut test, ann) = alone_with(&[Bow]);
        test.set_store_delay(millis(40));
        let found = open_chest(&mut test, ann);
        move_to(&mut test, ann, b'X');
        test.run(seconds(1.6));
        test.crash_in(millis(moment - 1600));
        test.try_follow::<Town>(ann).ok();
        test.run_until(|test| stored(test, "ann").raids > 0 && test.rooms::<Raid>().count() == 0);
        let hero = stored(&test, "ann");
        assert_eq!(
            (hero.raids, kinds(&hero.pack), &hero.stash[1..]),
            (1, vec![Bow], &found[..]),
            "at {moment} ms"
        );
    }
}
