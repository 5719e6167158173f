//! Predicted spawns, at a round trip of 150 ms with 30 ms of jitter and 2% loss.
//!
//! `cargo test -p tickwire --test rooms spawns -- --nocapture` prints the figures in `docs/predicted-spawns.md`.

use std::collections::BTreeMap;

use tickwire::client::{Event, Removal};
use tickwire::prelude::*;
use tickwire::testkit::{Link, TestRoom, millis, seconds};
use tickwire_protocol::{Put, Record};

/// How far a bullet goes in a tick, and in a drawn frame.
const STRIDE: f32 = 1.0;
const DRAWN_STRIDE: f32 = STRIDE / 2.0;
const RANGE: f32 = 30.0;

#[derive(Replicate, Default)]
struct Gun {
    #[net(predicted, owner_only)]
    cooldown: u32,
    #[net(predicted, owner_only)]
    fired: u32,
}

/// Each flies along x, at a y of its own.
#[derive(Replicate, Default)]
struct Bullet {
    #[net(position, predicted, step = 0.01)]
    at: Vec2,
}

#[derive(Data, Default)]
struct Controls {
    pellets: u8,
}

fn shoot(gun: &mut Gun, controls: &Controls) -> Vec<Bullet> {
    gun.cooldown = gun.cooldown.saturating_sub(1);
    if gun.cooldown > 0 || controls.pellets == 0 {
        return Vec::new();
    }
    gun.cooldown = 4;
    let pellet = |_| {
        gun.fired += 1;
        Bullet { at: Vec2::new(0.0, gun.fired as f32) }
    };
    (0..controls.pellets).map(pellet).collect()
}

#[derive(Data, Default)]
struct Range {
    /// Bullets at these heights are not spawned, are hidden, or hit something at once.
    jammed: Vec<u32>,
    hidden: Vec<u32>,
    stopped: Vec<u32>,
}

#[game]
impl Game for Range {
    type Kinds = (Gun, Bullet);
    type Input = Controls;

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, (): ()) {
        room.spawn(Gun::default()).avatar_of(player);
    }

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, controls: Controls) {
        for bullet in room.avatar_mut(player).map(|gun| shoot(gun, &controls)).unwrap_or_default() {
            let height = bullet.at.y as u32;
            if self.jammed.contains(&height) {
                continue;
            }
            let bullet = room.spawn(bullet).predicted_by(player).id();
            if self.hidden.contains(&height) {
                room.entity(bullet).visible_to(Visibility::Nobody);
            }
            if self.stopped.contains(&height) {
                room.despawn(bullet);
            }
        }
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        for bullet in room.ids::<Bullet>() {
            room[bullet].at.x += STRIDE;
            if room[bullet].at.x > RANGE {
                room.despawn(bullet);
            }
        }
    }
}

type Test = TestRoom<Range>;

fn poor() -> Link {
    Link::new(millis(150), millis(30)).loss(0.02)
}

fn range(send_every: u32, seed: u64, link: Link) -> (Test, PlayerId) {
    let builder = TestRoom::builder(Range::default).settings(|settings| settings.send_every = send_every);
    let mut test = builder.seed(seed).link(link).build();
    let ann = test.join(());
    test[ann].predict::<Gun>(|gun, controls, world| {
        shoot(gun, controls).into_iter().for_each(|bullet| world.spawn(bullet));
    });
    test[ann].predict::<Bullet>(|bullet, _, _| bullet.at.x += STRIDE);
    test[ann].set_input(Controls::default()).unwrap();
    test.run(seconds(1.0));
    test[ann].events();
    (test, ann)
}

/// Where each bullet was drawn on each frame, by its height.
#[derive(Default)]
struct Film(BTreeMap<u32, Vec<f32>>);

impl Film {
    fn run(&mut self, test: &mut Test, player: PlayerId, frames: u32) {
        for _ in 0..frames {
            test.run_frame();
            let drawn: BTreeMap<_, _> =
                test[player].all::<Bullet>().map(|it| (it.at.y.round() as u32, it.at.x)).collect();
            assert_eq!(drawn.len(), test[player].count::<Bullet>(), "a bullet is drawn twice");
            drawn.into_iter().for_each(|(height, x)| self.0.entry(height).or_default().push(x));
        }
    }

    /// Holds the trigger for one drawn frame, which is less than a tick.
    fn tap(&mut self, test: &mut Test, player: PlayerId, pellets: u8) {
        test[player].set_input(Controls { pellets }).unwrap();
        self.run(test, player, 1);
        test[player].set_input(Controls::default()).unwrap();
    }

    /// How far the worst frame's motion was from an even pace, as a share of it.
    fn unevenness(&self) -> f32 {
        let strides = self.0.values().flat_map(|places| places.windows(2).map(|pair| pair[1] - pair[0]));
        strides.map(|stride| (stride / DRAWN_STRIDE - 1.0).abs()).fold(0.0, f32::max)
    }
}

/// How many bullets were added, confirmed, destroyed and rejected.
fn tally(test: &mut Test, player: PlayerId) -> [usize; 4] {
    let mut tally = [0; 4];
    while let Some(event) = test[player].poll_event() {
        let (count, id) = match event {
            Event::Added(id) => (0, id),
            Event::Confirmed { predicted, entity } => {
                assert_eq!(test[player].entity(predicted).map(|it| it.id()), Some(entity));
                (1, entity)
            }
            Event::Removed { entity, reason: Removal::Destroyed } => (2, entity),
            Event::Removed { entity, reason: Removal::Rejected } => (3, entity),
            _ => continue,
        };
        tally[count] += usize::from(test[player].entity(id).unwrap().kind() == "Bullet");
    }
    tally
}

#[test]
fn ones_own_shot_shows_on_the_next_frame_and_is_never_drawn_twice() {
    const SHOTS: usize = 100;
    let links = [(1, poor()), (2, poor()), (3, poor()), (6, poor())];
    for (seed, (send_every, link)) in (0..).zip(links) {
        let ((mut test, ann), mut rng) = (range(send_every, seed, link), Rng::new(seed));
        let mut film = Film::default();
        for shot in 1..=SHOTS as u32 {
            film.tap(&mut test, ann, 1);
            assert!(film.0.get(&shot).is_some_and(|places| places[0] <= 1.5 * STRIDE), "shot {shot} is late");
            film.run(&mut test, ann, rng.range(10..20));
        }
        film.run(&mut test, ann, 120);
        let (corrections, unevenness) = (test[ann].stats().corrections, film.unevenness());
        println!(
            "send_every {send_every}: {SHOTS} shots, {corrections} corrections, pace within {unevenness:.3}"
        );
        assert_eq!((tally(&mut test, ann), corrections), ([SHOTS, SHOTS, SHOTS, 0], 0));
        assert!(unevenness < 0.05);
    }
}

#[test]
fn a_held_trigger_spawns_each_pellet_once_at_any_distance() {
    for link in [Link::default(), poor(), Link::new(millis(600), millis(30))] {
        let ((mut test, ann), mut film) = (range(1, 1, link), Film::default());
        test[ann].set_input(Controls { pellets: 3 }).unwrap();
        film.run(&mut test, ann, 200);
        test[ann].set_input(Controls::default()).unwrap();
        film.run(&mut test, ann, 150);
        let fired = test.room().avatar::<Gun>(ann).unwrap().fired as usize;
        assert!(fired >= 75 && film.unevenness() < 0.4, "{fired} at a pace within {}", film.unevenness());
        assert_eq!(tally(&mut test, ann), [fired, fired, fired, 0]);
    }
}

#[test]
fn a_spawn_keeps_the_values_that_it_had_when_its_input_was_sent() {
    let (mut test, ann) = range(1, 1, poor());
    test[ann].predict::<Gun>(|gun, controls, world| {
        let muzzle = Vec2::Y * world.render_tick() as f32;
        shoot(gun, controls).into_iter().for_each(|bullet| world.spawn(Bullet { at: bullet.at + muzzle }));
    });
    Film::default().tap(&mut test, ann, 1);
    test.run_ticks(1);
    let height = |test: &Test| test[ann].latest(test[ann].ids::<Bullet>()[0]).unwrap().at.y;
    let sent = height(&test);
    test.run_ticks(3);
    assert!(sent > 20.0 && height(&test) == sent);
}

#[test]
fn others_see_a_predicted_spawn_as_any_other_entity() {
    let ((mut test, ann), mut film) = (range(1, 1, poor()), Film::default());
    let bob = test.join(());
    Film::default().tap(&mut test, ann, 1);
    film.run(&mut test, bob, 120);
    assert_eq!(tally(&mut test, bob), [1, 0, 1, 0]);
    assert!(film.0[&1][0] < 2.0 * STRIDE && film.0[&1].is_sorted());
}

#[test]
fn a_shot_that_the_server_does_not_make_goes_away() {
    let ((mut test, ann), mut film) = (range(1, 1, poor()), Film::default());
    test.edit(|game, _| game.jammed = vec![1]);
    for _ in 0..2 {
        film.tap(&mut test, ann, 1);
        film.run(&mut test, ann, 90);
    }
    assert_eq!(tally(&mut test, ann), [2, 1, 1, 1]);
    assert!((8..20).contains(&film.0[&1].len()), "it is drawn for about a round trip");
}

#[test]
fn a_shot_that_a_correction_rules_out_goes_before_its_input_is_answered() {
    let ((mut test, ann), mut film) = (range(1, 1, Link::new(millis(600), millis(0))), Film::default());
    test.edit(|_, room| room.avatar_mut::<Gun>(ann).unwrap().cooldown = 100);
    film.tap(&mut test, ann, 1);
    film.run(&mut test, ann, 90);
    assert_eq!(tally(&mut test, ann), [1, 0, 0, 1]);
    assert!(film.0[&1].len() < 24);
}

#[test]
fn a_pellet_that_ends_at_once_is_not_mistaken_for_the_next() {
    let ((mut test, ann), mut film) = (range(3, 1, poor()), Film::default());
    test.edit(|game, _| game.stopped = vec![1]);
    film.tap(&mut test, ann, 3);
    film.run(&mut test, ann, 120);
    assert_eq!((tally(&mut test, ann), test[ann].stats().corrections), ([3, 2, 2, 1], 0));
}

#[test]
fn a_hidden_spawn_tells_its_predictor_no_more_than_none_at_all() {
    let overheard = |rig: fn(&mut Range)| {
        let (mut test, ann) = range(1, 1, Link::default());
        test.edit(|game, _| rig(game));
        Film::default().tap(&mut test, ann, 1);
        test.run(seconds(0.5));
        test.received(ann).to_vec()
    };
    let hidden = overheard(|game| game.hidden = vec![1]);
    assert!(hidden == overheard(|game| game.jammed = vec![1]) && hidden != overheard(|_| {}));
}

#[test]
fn a_client_cannot_make_the_server_spawn_by_predicting_it() {
    let (mut test, ann) = range(1, 1, poor());
    test[ann].predict::<Gun>(|_, _, world| world.spawn(Bullet::default()));
    test[ann].spawn(Bullet::default());
    for _ in 0..120 {
        test.run_frame();
        assert!(test.room().count::<Bullet>() == 0 && (1..15).contains(&test[ann].count::<Bullet>()));
    }
    let claimed = test[ann].ids::<Bullet>()[0];
    assert!(test[ann].send_to(claimed, ()).is_err());

    // The server's own record, sent back, is no item that a packet can hold.
    let mut packet = vec![0, 0];
    Record::Spawn.write(4, &mut packet);
    [1, 0, 5, 0].into_iter().for_each(|number| packet.put_uint(number));
    test.send_raw(ann, &packet);
    test.run_until(|test| test.room().players().is_empty());
    assert_eq!(test.room().count::<Bullet>(), 0);
}

#[test]
fn no_shot_is_drawn_twice_or_left_behind_by_a_move_a_crash_a_cut_or_a_new_scene() {
    let faults: [fn(&mut Test, PlayerId); 5] = [
        |test, _| test.restart(),
        |test, _| test.crash(&test.save()),
        |test, ann| test.cut(ann),
        |test, ann| test.stall(ann, seconds(3.0)),
        |test, _| test.edit(|_, room| room.change_scene("next")),
    ];
    for (fault, frames) in faults.into_iter().flat_map(|fault| [(fault, 1), (fault, 8), (fault, 20)]) {
        let ((mut test, ann), mut film) = (range(1, 1, poor()), Film::default());
        film.tap(&mut test, ann, 2);
        film.run(&mut test, ann, frames);
        fault(&mut test, ann);
        film.run(&mut test, ann, 400);
        let events = test[ann].events();
        let added = events.iter().filter(|event| matches!(event, Event::Added(_))).count();
        let removed = events.iter().filter(|event| matches!(event, Event::Removed { .. })).count();
        assert_eq!((test[ann].count::<Bullet>(), added + 1), (0, removed + test[ann].count::<Gun>()));
    }
}
