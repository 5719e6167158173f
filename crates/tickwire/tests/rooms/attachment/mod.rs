//! Entities that ride on others.
//!
//! `cargo test -p tickwire --test rooms attachment -- --nocapture` prints the figures in `docs/attachment.md`.

mod drawing;
mod server;
mod sight;

use tickwire::prelude::*;
use tickwire::testkit::{Link, TestRoom, millis, seconds};

/// In units a second.
const SAILING: f32 = 10.0;
const WALKING: f32 = 3.0;

#[derive(Replicate, Default)]
struct Ship {
    #[net(position, predicted)]
    place: Transform2,
}

#[derive(Replicate, Default)]
struct Sailor {
    #[net(position, predicted, rewind, step = 0.001)]
    at: Vec2,
    #[net(parent)]
    on: Option<EntityId>,
}

#[derive(Replicate, Default)]
struct Sword {
    #[net(position, rewind)]
    place: Transform2,
    #[net(parent, despawn_with_parent)]
    held_by: Option<EntityId>,
}

#[derive(Replicate, Default)]
struct Drone {
    #[net(position, owner_writes, step = 0.001)]
    at: Vec2,
    #[net(parent)]
    on: Option<EntityId>,
    #[net(team_only)]
    charge: u32,
}

#[derive(Replicate, Default)]
struct Mine {
    #[net(position, server_only)]
    at: Vec2,
}

#[derive(Data, Default)]
struct Stick {
    push: Vec2,
}

/// Where a player drew a sword.
#[derive(Data)]
struct Shot {
    target: Id<Sword>,
    at: Vec2,
}

/// It goes round a circle of radius 20.
fn sail(ship: &mut Ship, delta: f32) {
    ship.place.at += Vec2::from_angle(ship.place.angle) * SAILING * delta;
    ship.place.angle += 0.5 * delta;
}

fn walk(sailor: &mut Sailor, stick: &Stick, delta: f32) {
    sailor.at += stick.push * WALKING * delta;
}

#[derive(Data, Default)]
struct Sea {
    is_calm: bool,
    /// How far each shot was from where the server took its target to have been.
    misses: Vec<f32>,
    /// Who the rule shows what.
    revealed: Vec<(PlayerId, EntityId)>,
}

#[game]
impl Game for Sea {
    type Kinds = (Ship, Sailor, Sword, Drone, Mine);
    type Input = Stick;
    type Command = Shot;

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, stick: Stick) {
        let delta = room.delta();
        room.owned::<Sailor>(player).into_iter().for_each(|id| walk(&mut room[id], &stick, delta));
        room.owned::<Ship>(player).into_iter().for_each(|id| sail(&mut room[id], delta));
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, shot: Shot) {
        self.misses.push(room.position_seen_by(player, shot.target).unwrap().distance(shot.at));
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        let delta = room.delta();
        for ship in room.ids::<Ship>() {
            if !self.is_calm && room.owner(ship).is_none() {
                sail(&mut room[ship], delta);
            }
        }
    }

    fn sees(&self, _: &Room<Self>, viewer: PlayerId, entity: EntityId) -> bool {
        self.revealed.contains(&(viewer, entity))
    }
}

type Test = TestRoom<Sea>;

fn sword_on(parent: impl Into<EntityId>) -> Sword {
    Sword { place: Transform2 { at: Vec2::X, angle: 0.0 }, held_by: Some(parent.into()) }
}

/// A ship with a sailor on it, who holds a sword.
type Crew = (Id<Ship>, Id<Sailor>, Id<Sword>);

fn crew(room: &mut Room<Sea>, at: Vec2) -> Crew {
    let ship = room.spawn(Ship { place: Transform2 { at, angle: 0.0 } }).id();
    let sailor = room.spawn(Sailor { at: Vec2::new(2.0, 1.0), on: Some(ship.into()) }).id();
    (ship, sailor, room.spawn(sword_on(sailor)).id())
}

/// A point on a ship's deck, in the world.
fn on_deck(ship: &Ship, at: Vec2) -> Vec2 {
    ship.place.at + Vec2::from_angle(ship.place.angle).rotate(at)
}

#[track_caller]
fn assert_near(found: Vec2, wanted: Vec2) {
    assert!(found.distance(wanted) < 0.01, "{found} is not at {wanted}");
}
