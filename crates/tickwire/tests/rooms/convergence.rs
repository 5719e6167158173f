//! Whatever happens, each client holds exactly what the server says that it may see, and is sent nothing else.

use std::collections::BTreeSet;

use crate::sandbox::*;
use crate::secrecy::Auditor;

const VISIBILITIES: [Visibility; 8] = {
    use Visibility::*;
    [Everyone, Everyone, Everyone, Always, Team, Owner, Ruled, Nobody]
};

fn somewhere(rng: &mut Rng) -> Vec2 {
    rng.point(Vec2::splat(-50.0), Vec2::splat(50.0))
}

fn write_field(unit: &mut Unit, rng: &mut Rng, now: Tick) {
    let (number, text) = (rng.range(0..6u8), format!("text {}", rng.range(0..6)));
    match rng.range(0..16) {
        0 => unit.health = rng.range(0..1000),
        1 => unit.name = text,
        2 => unit.plan = text,
        3 => unit.secret = text,
        4 => unit.items.insert(rng.range(0..unit.items.len() + 1), number.into()),
        5 => unit.items.retain(|&item| item != u16::from(number)),
        6 if unit.tags.insert(number) => {}
        6 => _ = unit.tags.remove(&number),
        7 => _ = unit.stock.insert(text, rng.range(-9..9)),
        8 => _ = unit.stock.remove(&text),
        9 => unit.pose.restart(Pose::Run, now),
        10 => unit.aim = somewhere(rng),
        11 => (unit.facing, unit.gauge) = (rng.range(-9.0..9.0), rng.range(-1e6..1e6)),
        12 => unit.radius = [0.0, 1.0, 8.0, 60.0][rng.range(0..4usize)],
        13 => unit.at = somewhere(rng),
        14 => unit.velocity = Vec2::ZERO,
        _ => unit.velocity = (somewhere(rng) - unit.at) / 20.0,
    }
}

/// One random thing that a game could do.
pub fn meddle(game: &mut Sandbox, room: &mut Room<Sandbox>, rng: &mut Rng) {
    let gridded = room.id() != "gridless";
    let unit = rng.pick(&room.ids::<Unit>()).copied();
    let player = rng.pick(&[room.players(), room.spectators()].concat()).copied();
    let team = rng.range(0..2u8);
    let visibility = VISIBILITIES[rng.range(0..VISIBILITIES.len())];
    match (rng.range(0..40), unit, player) {
        (0..4, ..) => _ = room.spawn(Unit { at: somewhere(rng), ..Unit::default() }).visible_to(visibility),
        (4, _, Some(player)) => _ = room.spawn(Runner::default()).avatar_of(player),
        (5, _, Some(player)) => _ = room.spawn(Drone::default()).owned_by(player).visible_to(visibility),
        (6..8, Some(unit), _) => _ = room.despawn(unit),
        (8..11, Some(unit), Some(player)) => _ = room.entity(unit).owned_by(player),
        (11, Some(unit), _) => _ = room.entity(unit).unowned(),
        (12, Some(unit), _) => _ = room.entity(unit).stays().carried_over(),
        (13, Some(unit), _) => _ = room.entity(unit).on_team(team).teleported(),
        (14..16, Some(unit), _) => _ = room.entity(unit).visible_to(visibility),
        (16..19, Some(unit), Some(player)) => {
            let revealed = game.revealed.entry(player).or_default();
            if !revealed.remove(&unit.entity()) {
                revealed.insert(unit.into());
            }
        }
        (19, _, Some(player)) => room.set_team(player, rng.chance(0.8).then_some(team)),
        (20, _, Some(player)) if gridded => {
            room.set_view(player, View::at(somewhere(rng), Vec2::splat(rng.range(5.0..90.0))))
        }
        (21, Some(unit), Some(player)) if gridded => {
            room.set_view(player, View::around(unit, Vec2::splat(40.0)))
        }
        (22, _, Some(player)) => *room.state_mut().scores.entry(player).or_default() += 1,
        (23, Some(unit), _) => room.call_on(unit, Audience::Observers, News::About(unit)),
        (24, ..) if rng.chance(0.15) => room.change_scene(format!("map {team}")),
        (25, ..) if rng.chance(0.1) => {
            let at = somewhere(rng);
            (0..70).for_each(|_| _ = room.spawn(Unit { at, ..Unit::default() }));
        }
        (26, ..) if room.count::<Unit>() > 60 => {
            room.ids::<Unit>()
                .into_iter()
                .filter(|_| rng.chance(0.8))
                .for_each(|unit| _ = room.despawn(unit));
        }
        (_, Some(unit), _) => {
            let now = room.now();
            write_field(&mut room[unit], rng, now);
        }
        _ => {}
    }
}

/// Going from one to another switches between datagrams and the WebSocket.
fn any_link(rng: &mut Rng) -> Link {
    let link = if rng.chance(0.5) { far() } else { Link::default() };
    match rng.range(0..6) {
        0 | 1 => link,
        2 => link.loss(1.0),
        _ => link.loss(rng.range(0.0..0.3)).bursts(rng.range(1.0..6.0)).duplication(0.1).reordering(0.2),
    }
}

/// One random thing that could happen to a client or to the server.
pub fn disturb(test: &mut Test, rng: &mut Rng, checkpoint: &mut Vec<u8>, auditor: &mut Auditor) {
    let present = |client: &&Client<Sandbox>| *client.status() == Status::Connected;
    let players: Vec<_> = test.clients().filter(present).filter_map(|client| client.player()).collect();
    let (player, time) = (rng.pick(&players).copied(), millis(rng.range(0..3000)));
    match (rng.range(0..150), player) {
        (0..6, _) if test.clients().filter(present).count() < 4 => {
            let join = Join::new("");
            let join = if rng.chance(0.2) { join.spectate() } else { join };
            let player = test.try_join(if rng.chance(0.3) { join.manual_ready() } else { join }).unwrap();
            test.set_link(player, any_link(rng));
        }
        (6, Some(player)) => test[player].leave(),
        (7..9, Some(player)) => test.stall(player, time),
        (9, Some(player)) => test.cut_for(player, time / 4),
        (10, Some(player)) => test.reload(player),
        (11, Some(player)) => test.freeze(player, time),
        (12, _) => *checkpoint = test.save(),
        (13, _) if rng.chance(0.5) => {
            test.restart();
            auditor.forget_from(test.room().now());
        }
        (14, _) if rng.chance(0.3) => {
            test.crash(checkpoint);
            auditor.forget_from(test.room().now());
        }
        (15..40, Some(player)) => _ = test[player].ready(),
        (40..50, Some(player)) => _ = test[player].set_input(Stick { push: rng.direction() }),
        (50..70, Some(player)) => {
            if let Some(&drone) = rng.pick(&test[player].owned::<Drone>()) {
                test[player].write(drone, |drone| drone.place.at.x += rng.range(-1.0..1.0f32)).ok();
            }
        }
        (70..80, Some(player)) => {
            if let Some(&unit) = rng.pick(&test[player].owned::<Unit>()) {
                test[player].send_to(unit, rng.range(0..9)).ok();
            }
        }
        (80..86, Some(player)) => test.set_link(player, any_link(rng)),
        _ => {}
    }
}

/// Follows a client's events, which alone must be enough to know what it holds.
#[derive(Default)]
struct Follower {
    held: BTreeSet<EntityId>,
}

impl Follower {
    fn follow(&mut self, client: &mut Client<Sandbox>) {
        while let Some(event) = client.poll_event() {
            match event {
                Event::Added(entity) => assert!(self.held.insert(entity), "{entity:?} was added twice"),
                Event::Removed { entity, .. } => {
                    assert!(self.held.remove(&entity), "{entity:?} was never added")
                }
                _ => {}
            }
        }
        let held = client.entities().map(|entity| entity.id()).filter(|&id| id != EntityId::ROOM);
        assert_eq!(self.held, held.collect());
    }
}

/// Changes every part of some units, so that whatever else happens to them happens in a tick in which they changed.
fn stir(room: &mut Room<Sandbox>, rng: &mut Rng) {
    for unit in room.all_mut::<Unit>().take(24) {
        unit.at = if rng.chance(0.1) { somewhere(rng) } else { unit.at + rng.direction() };
        (unit.aim, unit.health, unit.secret) =
            (somewhere(rng), unit.health + 1, rng.range(0..99u8).to_string());
    }
}

/// Makes the changes of sight that `meddle` seldom does, since they need a unit that is ruled or a player with a team.
fn hide_and_seek(game: &mut Sandbox, room: &mut Room<Sandbox>, rng: &mut Rng) {
    let (unit, player) = (rng.pick(&room.ids::<Unit>()).copied(), rng.pick(&room.players()).copied());
    let Some((unit, player)) = unit.zip(player) else { return };
    match rng.range(0..8) {
        0 => _ = room.entity(unit).visible_to(Visibility::Ruled),
        1 => _ = room.entity(unit).on_team(rng.range(0..2)),
        2 => room.set_team(player, Some(rng.range(0..2))),
        3 | 4 => {
            let revealed = room.ids::<Unit>().into_iter().filter(|_| rng.chance(0.7)).map(Id::entity);
            game.revealed.insert(player, revealed.collect());
        }
        _ => {}
    }
}

/// Caps views so low that they keep going between crowded and not.
pub fn cap_views(room: &mut Room<Sandbox>, rng: &mut Rng) {
    for player in room.players() {
        if rng.chance(0.1) {
            let view = room.view(player).unwrap_or(View::at(Vec2::ZERO, Vec2::splat(80.0)));
            room.set_view(player, view.at_most([0, 1, 3, 8, 20, 70][rng.range(0..6usize)]));
        }
    }
}

fn play(seed: u64, send_every: u32, is_capped: bool) {
    let (mut rng, grid) = (Rng::new(seed), (is_capped || !seed.is_multiple_of(4)).then_some(10.0));
    let mut test = builder()
        .id(grid.map_or("gridless", |_| "gridded"))
        .seed(seed)
        .settings(|settings| {
            (settings.grid, settings.persistent, settings.send_every) = (grid, true, send_every)
        })
        .build();
    test.players::<2>();
    let (mut checkpoint, mut auditor) = (test.save(), Auditor::new(grid).at_send_rate(send_every));
    for _ in 0..300 {
        test.edit(|game, room| {
            if !seed.is_multiple_of(3) {
                stir(room, &mut rng);
                hide_and_seek(game, room, &mut rng);
            }
            if is_capped {
                cap_views(room, &mut rng);
            }
            for _ in 0..rng.range(0..6) {
                auditor.note(game, room);
                meddle(game, room, &mut rng);
            }
        });
        disturb(&mut test, &mut rng, &mut checkpoint, &mut auditor);
        auditor.run_tick(&mut test);
    }
    assert!(auditor.judged() > 100, "only {} mentions of a part were judged", auditor.judged());
    test.assert_converged();
}

/// `TICKWIRE_SEEDS=100..5000` tries more.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let given = std::env::var("TICKWIRE_SEEDS").ok();
    let range = given.as_ref().and_then(|range| range.split_once(".."));
    range.map_or(0..count, |(from, to)| from.parse().unwrap()..to.parse().unwrap())
}

#[test]
fn clients_hold_what_they_may_see_through_any_run_of_changes_and_faults() {
    for seed in seeds(12) {
        println!("seed {seed}");
        play(seed, 1, false);
    }
}

#[test]
fn clients_hold_what_they_may_see_at_any_send_rate() {
    for seed in seeds(6) {
        println!("seed {seed}");
        play(seed, 2 + seed as u32 % 4, false);
    }
}

#[test]
fn clients_hold_what_they_may_see_with_capped_views() {
    for seed in seeds(6) {
        println!("seed {seed}");
        play(seed, 1 + seed as u32 % 2 * 2, true);
    }
}

#[test]
fn events_alone_tell_a_client_what_it_holds() {
    for seed in seeds(3) {
        println!("seed {seed}");
        let (mut test, mut rng) = (gridded(), Rng::new(seed));
        let ([ann, _], mut follower) = (test.players(), Follower::default());
        for _ in 0..200 {
            test.edit(|game, room| (0..4).for_each(|_| meddle(game, room, &mut rng)));
            match rng.range(0..100) {
                0 => test.cut(ann),
                1 => test.stall(ann, seconds(2.5)),
                _ => test.run_ticks(1),
            }
            follower.follow(&mut test[ann]);
        }
    }
}
