//! Worlds that are not all `Data`: app state, unsaved fields, fields saved through serde, and the `loaded` hook.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tickwire::prelude::*;
use tickwire::testkit::TestRoom;
use tickwire_room::host::{AppState, Blueprint, Recovery, Restore};

struct Assets {
    walls: u32,
}

#[derive(Replicate)]
struct Rat {
    #[net(owner_writes)]
    x: u8,
    #[net(unsaved, default = vec![9])]
    path: Vec<u8>,
}

#[derive(Data, Default)]
struct Maze {
    #[net(unsaved)]
    assets: Option<Arc<Assets>>,
    #[net(unsaved)]
    heard: Vec<Loaded>,
    loads: u32,
    is_cursed: bool,
}

#[game]
impl Game for Maze {
    type Kinds = (Rat,);

    fn create(&mut self, room: &mut Room<Self>) {
        self.assets = Some(room.app());
    }

    fn loaded(&mut self, room: &mut Room<Self>, why: Loaded) {
        assert!(!self.is_cursed, "cursed");
        self.assets = Some(room.app());
        self.heard.push(why);
        self.loads += 1;
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, (): ()) {
        room.spawn(Rat { x: 0, path: vec![1, 2] }).avatar_of(player);
    }

    fn close(&mut self, _: &mut Room<Self>) {
        assert!(self.assets.is_some(), "a hook ran before `loaded`");
        self.loads += 10;
    }
}

fn maze() -> TestRoom<Maze> {
    TestRoom::builder(Maze::default).app(Assets { walls: 4 }).build()
}

/// Moved, rolled back, panicked and upgraded, for the one load that the room remembers.
fn why(game: &Maze) -> [bool; 4] {
    let [why] = game.heard[..] else { panic!("{:?}", game.heard) };
    [why.moved(), why.rolled_back(), why.panicked(), why.upgraded()]
}

#[test]
fn the_loaded_hook_runs_once_after_each_load_and_says_why() {
    let mut test = maze();
    assert!(test.game().heard.is_empty());

    test.restart();
    assert_eq!(why(test.game()), [true, false, false, false]);
    assert_eq!(test.game().assets.as_ref().unwrap().walls, 4);

    test.join(());
    test.crash(&test.save());
    assert_eq!(why(test.game()), [false, true, false, false]);
    assert_eq!(test.game().loads, 2);
}

#[test]
fn after_a_panic_the_loaded_hook_runs_before_any_other() {
    let (test, blueprint) = (maze(), Blueprint::new("test", Maze::default));
    let mut app = AppState::default();
    app.add(Assets { walls: 4 });
    blueprint.set_app(&app);
    let mut failed = blueprint.load(&test.save(), Restore { epoch: 2, crashed: false }).unwrap();
    for (recovery, loads) in [(Recovery::PlayOn, 1), (Recovery::End, 11)] {
        let recovered = blueprint.recover(&mut failed, &test.save(), recovery).unwrap();
        let (game, _) = recovered.game::<Maze>().unwrap();
        assert_eq!((why(game), game.loads), ([false, true, true, false], loads));
    }
}

#[test]
fn a_new_build_is_told_that_it_is_upgraded_and_keeps_the_app() {
    #[derive(Data, Default)]
    struct Before {
        loads: u32,
        heard: u8,
    }
    #[game]
    impl Game for Before {}

    let before = TestRoom::builder(Before::default).app(Assets { walls: 7 }).build();
    let after = before.upgrade(Maze::default).unwrap();
    assert_eq!(why(after.game()), [true, false, false, true]);
    assert_eq!(after.room().app::<Assets>().walls, 7);
}

#[test]
fn a_panic_in_the_loaded_hook_refuses_the_checkpoint() {
    let mut test = maze();
    test.edit(|game, _| game.is_cursed = true);
    assert_eq!(test.load(&test.save()).unwrap_err().to_string(), "game code panicked while it was loading");
}

#[test]
#[should_panic = "the app has no `u8`; give one to `Server::app`"]
fn app_state_that_was_never_given_is_named() {
    maze().room().app::<u8>();
}

#[test]
fn an_entitys_unsaved_field_outlasts_its_owners_writes_but_not_a_load() {
    let mut test = maze();
    let ann = test.join(());
    let rat = test.room().ids::<Rat>()[0];
    test[ann].write(rat, |rat| rat.x = 5).unwrap();
    test.settle();
    let state = |test: &TestRoom<Maze>| test.room().get(rat).map(|rat| (rat.x, rat.path.clone()));
    assert_eq!(state(&test), Some((5, vec![1, 2])));
    assert_eq!(test[ann].get(rat).unwrap().path, [9]);
    test.restart();
    assert_eq!(state(&test), Some((5, vec![9])));
}

/// Defines a game whose `world` is saved through serde.
macro_rules! physics {
    ($game:ident, $world:ty) => {
        #[derive(Data, Default)]
        struct $game {
            #[net(serde)]
            world: $world,
            steps: u8,
        }

        #[game]
        impl Game for $game {}
    };
}

#[derive(Serialize, Deserialize, Debug, Clone)]
struct Body {
    translation: [f32; 2],
    inverse_mass: f64,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    parent: Option<u32>,
    #[serde(skip_deserializing)]
    written_but_never_read: u8,
}

#[derive(Serialize, Deserialize)]
struct Massless {
    translation: [f32; 2],
}

#[derive(Serialize, Deserialize)]
struct Renamed {
    #[serde(alias = "translation")]
    at: [f32; 2],
    inverse_mass: f64,
    parent: Option<u32>,
    written_but_never_read: u8,
}

physics!(RenamedPile, HashMap<(u32, u32), Renamed>);
physics!(Pile, HashMap<(u32, u32), Body>);
physics!(LighterPile, HashMap<(u32, u32), Massless>);
physics!(Heap, Vec<String>);

fn pile(bodies: u32) -> TestRoom<Pile> {
    let mut rng = fastrand::Rng::with_seed(1);
    let body = |index: u32| Body {
        translation: [f32::from_bits(rng.u32(..)), -0.0],
        inverse_mass: [f64::INFINITY, 0.1][index as usize % 2],
        parent: index.checked_sub(1),
        written_but_never_read: 0,
    };
    let world = (0..bodies).map(|index| (index, 0)).zip((0..bodies).map(body)).collect();
    let mut test = TestRoom::<Pile>::new();
    test.edit(|game, _| *game = Pile { world, steps: 3 });
    test
}

#[test]
fn a_serde_field_comes_back_exactly_and_its_names_cost_little() {
    let mut test = pile(1000);
    let before = test.game().world.clone();
    assert!(test.save().len() - pile(0).save().len() < 30 * 1000);
    test.restart();
    assert_eq!((test.game().world.len(), test.game().steps), (1000, 3));
    let bits = |body: &Body| (body.translation.map(f32::to_bits), body.inverse_mass, body.parent);
    assert!(before.iter().all(|(key, body)| bits(body) == bits(&test.game().world[key])));
}

#[test]
fn a_serde_alias_is_a_rename() {
    let test = pile(2).upgrade(RenamedPile::default).unwrap();
    assert!(test.game().world[&(1, 0)].at[1].is_sign_negative());
}

#[test]
fn a_serde_field_whose_type_has_changed_is_refused_by_name() {
    #[derive(Data, Default)]
    struct Plain {
        world: Vec2,
        steps: u8,
    }
    #[game]
    impl Game for Plain {}

    let refusals = [
        (pile(2).upgrade(Heap::default).err(), "serde cannot read it as a `alloc::vec::Vec"),
        (pile(2).upgrade(LighterPile::default).err(), "no place for the stored `inverse_mass`"),
        (pile(2).upgrade(Plain::default).err(), "found a value saved through serde"),
        (TestRoom::<Plain>::new().upgrade(Pile::default).err(), "has a value saved through serde"),
    ];
    for (refusal, cause) in refusals {
        let refusal = refusal.unwrap().to_string();
        assert!(
            ["game.world: ", cause, "#[net(migrate)]"].iter().all(|part| refusal.contains(part)),
            "{refusal}"
        );
    }
}
