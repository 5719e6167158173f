//! A game like `crowd`, in which one feature at a time is put to heavy use.

use std::collections::{BTreeMap, VecDeque};

use tickwire::prelude::*;

use crate::field::VIEW;

#[derive(Data, Clone, Copy, PartialEq)]
pub enum Feature {
    None,
    Rules,
    PrivateFields,
    OneSpot,
    /// `OneSpot`, with each view capped at 100.
    Capped,
    Inputs,
    Rewind,
    Transforms,
    /// Each of these has a count: for each tick, or of entries or entities.
    Churn(u32),
    Calls(u32),
    List(u32),
    Map(u32),
    Scenery(u32),
}

#[derive(Replicate)]
pub struct Mover {
    #[net(position, step = 0.01)]
    at: Vec2,
    #[net(server_only)]
    velocity: Vec2,
}

#[derive(Replicate)]
pub struct Secret {
    #[net(position, step = 0.01)]
    at: Vec2,
    #[net(owner_only)]
    ammo: u32,
    #[net(team_only, step = 0.01)]
    aim: Vec2,
}

#[derive(Replicate)]
pub struct Target {
    #[net(position, rewind, step = 0.01)]
    at: Vec2,
}

#[derive(Replicate)]
pub struct Flyer {
    #[net(position)]
    body: Transform3,
}

#[derive(Replicate, Default)]
pub struct Ledger {
    list: Vec<u32>,
    map: BTreeMap<u32, String>,
}

#[derive(Data, Clone)]
pub struct Yard {
    feature: Feature,
    players: u32,
    /// Where each player is and is going.
    paths: Vec<(EntityId, Vec2, Vec2)>,
    sparks: VecDeque<Id<Mover>>,
    hits: u32,
}

impl Yard {
    pub fn new(feature: Feature, players: u32) -> Self {
        Self { feature, players, paths: Vec::new(), sparks: VecDeque::new(), hits: 0 }
    }

    fn somewhere(&self, rng: &mut Rng) -> Vec2 {
        let side = if matches!(self.feature, Feature::OneSpot | Feature::Capped) {
            10.0
        } else {
            10.0 * (self.players as f32).sqrt()
        };
        rng.point(Vec2::ZERO, Vec2::splat(side))
    }

    fn spawn_mover(&self, room: &mut Room<Self>) -> Id<Mover> {
        let mover = Mover { at: self.somewhere(room.rng()), velocity: Vec2::ZERO };
        room.spawn(mover).id()
    }
}

#[game]
impl Game for Yard {
    type Kinds = (Mover, Secret, Target, Flyer);
    type State = Ledger;
    type Input = Vec2;
    type Call = String;

    fn settings() -> Settings {
        Settings { grid: Some(VIEW.x / 5.0), capacity: u32::MAX, ..Settings::default() }
    }

    fn create(&mut self, room: &mut Room<Self>) {
        match self.feature {
            Feature::List(entries) => room.state_mut().list = (0..entries).collect(),
            Feature::Map(entries) => {
                room.state_mut().map = (0..entries).map(|key| (key, format!("item {key}"))).collect()
            }
            Feature::Scenery(entities) => (0..entities).for_each(|_| _ = self.spawn_mover(room)),
            _ => {}
        }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, (): ()) {
        let (at, velocity) = (self.somewhere(room.rng()), room.rng().direction() * 5.0 * room.delta());
        let id: EntityId = match self.feature {
            Feature::PrivateFields => room.spawn(Secret { at, ammo: 0, aim: at }).id().into(),
            Feature::Rewind => room.spawn(Target { at }).id().into(),
            Feature::Transforms => room.spawn(Flyer { body: Transform3::default() }).id().into(),
            _ => room.spawn(Mover { at, velocity }).id().into(),
        };
        let visibility =
            if self.feature == Feature::Rules { Visibility::Ruled } else { Visibility::Everyone };
        room.entity(id.of::<Mover>()).avatar_of(player).visible_to(visibility);
        room.set_team(player, (self.feature == Feature::PrivateFields).then_some(player.0 as u8 % 2));
        let view = View::around(id, VIEW);
        room.set_view(player, if self.feature == Feature::Capped { view.at_most(100) } else { view });
        self.paths.push((id, at, velocity));
    }

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, input: Vec2) {
        if let Some(mover) = room.avatar_mut::<Mover>(player) {
            mover.velocity = input;
        }
        // A shot on every input, tested against all that is near as the shooter saw it.
        let Some(from) = room.avatar::<Target>(player).map(|shooter| shooter.at) else { return };
        for target in room.near::<Target>(from, 15.0) {
            self.hits += u32::from(
                room.position_seen_by(player, target).is_some_and(|at| at.distance(from + input) < 1.0),
            );
        }
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        for (id, at, velocity) in &mut self.paths {
            *velocity = Vec2::from_angle(room.rng().range(-0.1..0.1)).rotate(*velocity);
            *at += *velocity;
            match self.feature {
                Feature::PrivateFields => {
                    room[id.of()] = Secret { at: *at, ammo: room.now().0 as u32, aim: *at + *velocity }
                }
                Feature::Rewind => room[id.of::<Target>()].at = *at,
                Feature::Transforms => {
                    let rotation =
                        Quat::from_rotation_y(velocity.to_angle()) * Quat::from_rotation_x(velocity.x);
                    room[id.of::<Flyer>()].body =
                        Transform3 { at: Vec3::new(at.x, at.x.sin(), at.y), rotation };
                }
                _ => room[id.of::<Mover>()].at = *at,
            }
        }
        let pick = room.rng().range(0..u32::MAX);
        match self.feature {
            Feature::Churn(count) => {
                for _ in 0..count {
                    self.sparks.push_back(self.spawn_mover(room));
                }
                let expired = self.sparks.len().saturating_sub(count as usize * 15);
                self.sparks.drain(..expired).for_each(|spark| _ = room.despawn(spark));
            }
            Feature::Calls(count) => {
                (0..count).for_each(|_| room.call(To::All, "a message of thirty-two bytes...".to_owned()))
            }
            Feature::List(entries) => room.state_mut().list[(pick % entries) as usize] += 1,
            Feature::Map(entries) => drop(room.state_mut().map.insert(pick % entries, pick.to_string())),
            _ => {}
        }
    }

    fn sees(&self, room: &Room<Self>, viewer: PlayerId, entity: EntityId) -> bool {
        room.avatar::<Mover>(viewer)
            .zip(room.get(entity.of::<Mover>()))
            .is_some_and(|(a, b)| a.at.distance(b.at) < 40.0)
    }
}
