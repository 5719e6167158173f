//! What a real room sent.

use std::collections::{BTreeMap, BTreeSet};

use super::check_frames;
use crate::convergence::meddle;
use crate::sandbox::*;

#[derive(Data, Default)]
pub enum Shade {
    #[default]
    Light,
    Dark,
}

#[derive(Data, Default)]
pub enum Effect {
    #[default]
    None,
    Boost(u8),
    Pull {
        towards: Vec2,
        by: Option<EntityId>,
    },
}

#[derive(Data, Default)]
pub struct Nested {
    pub label: String,
    #[net(step = 0.25)]
    pub weight: f32,
    pub pair: (i8, f32),
}

#[derive(Replicate, Default)]
struct Exhibit {
    nothing: (),
    flag: bool,
    unsigned: u32,
    signed: i32,
    wide: u64,
    wide_signed: i64,
    float: f32,
    double: f64,
    #[net(step = 0.01)]
    fixed: f32,
    #[net(angle = 8)]
    angle: f32,
    rotation: Quat,
    text: String,
    entity: EntityId,
    player: PlayerId,
    maybe: Option<Vec3>,
    list: Vec<String>,
    turns: Vec<Transform3>,
    set: BTreeSet<i16>,
    map: BTreeMap<String, Nested>,
    by_id: BTreeMap<u64, Shade>,
    nested: Nested,
    shade: Shade,
    effect: Effect,
}

#[derive(Replicate, Default)]
struct Dot {
    #[net(step = 0.5)]
    x: f32,
}

#[derive(Replicate, Default)]
struct Spinner {
    place: Transform3,
    flat: Transform2,
    float: f32,
}

#[derive(Data, Default)]
struct Museum;

#[game]
impl Game for Museum {
    type Kinds = (Exhibit, Dot, Spinner);
}

/// Makes a change and runs a tick.
fn then<G: Game>(test: &mut TestRoom<G>, change: impl FnOnce(&mut Room<G>)) {
    test.edit(|_, room| change(room));
    test.run_ticks(1);
}

fn finish<G: Game>(mut test: TestRoom<G>, player: PlayerId, name: &str, description: &str) {
    test.assert_converged();
    let steps = check_frames(name, description, test.received(player));
    assert!(steps.iter().all(|step| step.get("error").is_none()));
}

fn museum() -> (TestRoom<Museum>, PlayerId) {
    let mut test = TestRoom::builder(|| Museum).check_every_tick().build();
    let player = test.join(());
    (test, player)
}

fn fill(exhibit: &mut Exhibit) {
    let nested = || Nested { label: "ß".into(), weight: -2.25, pair: (-128, 1.5) };
    *exhibit = Exhibit {
        nothing: (),
        flag: true,
        unsigned: u32::MAX,
        signed: i32::MIN,
        wide: u64::MAX,
        wide_signed: i64::MIN,
        float: -0.1,
        double: 1e-300,
        fixed: -123.45,
        angle: 3.0,
        rotation: Quat::from_xyzw(0.6, 0.0, -0.8, 0.0),
        text: "\u{feff}héllo, 世界 🎮\0".into(),
        entity: EntityId::new(5, 70_000),
        player: PlayerId(300),
        maybe: Some(Vec3::new(1.0, -2.5, 1e20)),
        list: vec!["a".into(), String::new(), "c".into()],
        turns: vec![Transform3 { at: Vec3::X, rotation: Quat::from_xyzw(0.0, 1.0, 0.0, 0.0) }],
        set: [-300, 0, 7].into(),
        map: [("__proto__".into(), nested()), ("b".into(), Nested::default())].into(),
        by_id: [(1 << 60, Shade::Dark)].into(),
        nested: nested(),
        shade: Shade::Dark,
        effect: Effect::Pull { towards: Vec2::new(0.5, 2.0), by: Some(EntityId::ROOM) },
    };
}

#[test]
fn every_type() {
    let (mut test, player) = museum();
    let id = test.edit(|_, room| room.spawn(Exhibit::default()).id());
    test.run_ticks(1);
    then(&mut test, |room| fill(&mut room[id]));
    then(&mut test, |room| {
        let copy = room.spawn(Exhibit::default()).id();
        fill(&mut room[copy]);
        room[id].effect = Effect::Boost(200);
    });
    then(&mut test, |room| room[id] = Exhibit::default());
    finish(test, player, "types", "Every type, blank and full, in states and in patches.");
}

#[test]
fn collections() {
    let (mut test, player) = museum();
    let id = test.edit(|_, room| room.spawn(Exhibit::default()).id());
    let edits: [fn(&mut Exhibit); 8] = [
        |_| {},
        |it| (it.list, it.set) = (('a'..='j').map(String::from).collect(), [1, 5, 9].into()),
        |it| {
            it.list.remove(0);
            it.set.insert(-3);
        },
        |it| {
            it.list.insert(2, "new".into());
            it.list[7] = "set".into();
            it.set = [-3, 2, 9].into();
        },
        |it| {
            it.list.reverse();
            it.map.insert("z".into(), Nested::default());
        },
        |it| it.map.extend(["a", "z"].map(|key| (key.into(), Nested { weight: 1.0, ..Nested::default() }))),
        |it| {
            it.map.remove("z");
            it.by_id.insert(u64::MAX, Shade::Light);
        },
        |it| (it.list, it.set, it.map, it.by_id) = Default::default(),
    ];
    edits.into_iter().for_each(|edit| then(&mut test, |room| edit(&mut room[id])));
    finish(test, player, "collections", "Edits to lists, sets and maps.");
}

#[test]
fn motion() {
    let (mut test, player) = museum();
    let dots = test.edit(|_, room| [(); 5].map(|()| room.spawn(Dot::default()).id()));
    test.run_ticks(1);
    let moves: [[f32; 5]; 12] = [
        [1.0; 5],
        [1.0; 5],
        [1.0, 0.0, 0.0, 0.0, 0.0],
        [0.0, 0.0, 0.0, 0.0, -3.0],
        [0.0, 2.0, 0.0, 2.5, 0.0],
        [0.0; 5],
        [0.0; 5],
        [0.5, 2.0, -900.0, 0.0, 1e9],
        [0.5, 2.0, 800.0, 0.0, -2e9],
        [0.5, 2.0, -700.0, 0.0, 2e9],
        [0.5, 2.5, 600.0, 0.0, -1e9],
        [0.5, 3.0, 1.0, 0.0, 0.5],
    ];
    for steps in moves {
        then(&mut test, |room| dots.into_iter().zip(steps).for_each(|(dot, step)| room[dot].x += step));
    }
    finish(test, player, "motion", "Some slots or none moving, rests, and residuals that wrap at 32 bits.");
}

#[test]
fn full_pages() {
    let (mut test, player) = museum();
    then(&mut test, |room| (0..70u8).for_each(|x| _ = room.spawn(Dot { x: x.into() })));
    then(&mut test, |room| room.all_mut::<Dot>().for_each(|dot| dot.x += 1.0));
    then(&mut test, |room| room.ids::<Dot>().into_iter().skip(3).for_each(|dot| _ = room.despawn(dot)));
    finish(test, player, "pages", "More entities than a page holds, and a page in which every slot moves.");
}

#[test]
fn lanes() {
    let (mut test, player) = museum();
    let id = test.edit(|_, room| room.spawn(Spinner::default()).id());
    for turn in (0..14u8).map(f32::from) {
        // Rational points on the circle, as sines differ in their last bit between platforms.
        let (t, at) = (turn * 0.3 - 2.0, Vec3::new(turn * turn, -turn, 0.25));
        let rotation = Quat::from_xyzw(0.0, 2.0 * t / (1.0 + t * t), 0.0, (1.0 - t * t) / (1.0 + t * t));
        let flat = Transform2 { at: at.truncate(), angle: turn * 0.9 };
        then(&mut test, |room| room[id] = Spinner { place: Transform3 { at, rotation }, flat, float: t });
    }
    finish(
        test,
        player,
        "lanes",
        "Fixed, float, angle and rotation lanes; an angle wraps and a float changes sign.",
    );
}

#[test]
fn parts() {
    let mut test = gridded();
    let [ann, bob] = test.players();
    test.look_at(ann, 0.0, 0.0);
    let unit = test.spawn(Unit {
        plan: "flank".into(),
        secret: "gold".into(),
        velocity: Vec2::X,
        ..Unit::default()
    });
    test.run_ticks(1);
    then(&mut test, |room| _ = room.entity(unit).avatar_of(ann).placed_as("gate"));
    then(&mut test, |room| (room[unit].health, room[unit].aim.x) = (9, 4.0));
    then(&mut test, |room| [ann, bob].into_iter().for_each(|player| room.set_team(player, Some(1))));
    then(&mut test, |room| _ = room.entity(unit).owned_by(bob).teleported());
    then(&mut test, |room| {
        room[unit].flinch.fire();
        room[unit].pose.play(Pose::Run, Tick(7));
    });
    then(&mut test, |room| room.set_team(ann, None));
    then(&mut test, |room| _ = room.despawn(unit));
    then(&mut test, |room| {
        _ = room.spawn(Runner { at: Vec2::splat(0.123), ..Runner::default() }).avatar_of(ann)
    });
    for _ in 0..3 {
        test[ann].send_input(Stick { push: Vec2::X }).unwrap();
        test.run_ticks(1);
    }
    finish(
        test,
        ann,
        "parts",
        "Team and owner parts gained and lost, headers, a part in two slots, and inputs.",
    );
}

#[test]
fn interest() {
    let mut test = gridded();
    let [ann] = test.players();
    test.look_at(ann, 0.0, 0.0);
    let walker = test.spawn(Unit { velocity: Vec2::X * 9.0, ..unit_at(-50.0, 0.0) });
    test.spawn(unit_at(200.0, 0.0));
    test.run_ticks(12);
    test.change(walker, |unit| unit.velocity = Vec2::ZERO);
    for x in [200.0, 60.0, 0.0] {
        test.look_at(ann, x, 0.0);
        test.run_ticks(1);
    }
    finish(test, ann, "interest", "An entity crosses the view cell by cell, and then the view moves.");
}

#[test]
fn messages() {
    let mut test = sandbox();
    let [ann] = test.players();
    test[ann].send(Order::Count(7)).unwrap();
    test[ann].request(Question::Double(21)).unwrap();
    test[ann].request(Question::Forbidden).unwrap();
    test.run_ticks(1);
    then(&mut test, |room| {
        let bullet = room.spawn(named("bullet")).id();
        room.call_on(bullet, Audience::Observers, News::About(bullet));
        room.despawn(bullet);
        room.state_mut().round = 2;
    });
    test.run(seconds(1.0));
    then(&mut test, |room| room.kick(ann, "goodbye"));
    finish(
        test,
        ann,
        "messages",
        "Calls, replies, acknowledgements, an entity that lives for one tick, and a close.",
    );
}

#[test]
fn recovery() {
    let mut test = sandbox();
    let [ann] = test.players();
    let (stays, goes) = (test.spawn(named("stays")), test.spawn(named("goes")));
    then(&mut test, |room| _ = room.entity(stays).carried_over());
    let checkpoint = test.save();
    test.cut(ann);
    then(&mut test, |room| {
        room[stays].health = 5;
        room.despawn(goes);
    });
    test.settle();
    test.stall(ann, seconds(3.0));
    test.run(seconds(2.9));
    test.change(stays, |unit| unit.at.x = 8.0);
    test.settle();
    then(&mut test, |room| {
        room.change_scene("cave");
        room.spawn(named("bat"));
    });
    test.settle();
    test.restart();
    test.settle();
    test.crash(&checkpoint);
    finish(test, ann, "recovery", "A resume, a stall, a change of scene, a move and a crash.");
}

#[test]
fn random() {
    let (mut test, mut rng) = (gridded(), Rng::new(3));
    let [ann, _] = test.players();
    test.look_at(ann, 0.0, 0.0);
    for _ in 0..50 {
        test.edit(|game, room| (0..3).for_each(|_| meddle(game, room, &mut rng)));
        test.run_ticks(1);
    }
    finish(test, ann, "random", "Fifty ticks of random changes.");
}
