//! All that crosses the wire in a raid.

use tickwire::prelude::*;

use crate::games::Home;
use crate::items::{Item, ItemKind};
use crate::maps::Dungeon;

pub const FULL_HEALTH: u16 = 100;
/// How many finds a raider can carry, beside their kit.
pub const BAG_SIZE: usize = 8;

/// All that the physics needs to carry on from a checkpoint. The rules push a thing by changing its `velocity`.
#[derive(Data, Clone, Copy, Default)]
pub struct Body {
    #[net(step = 0.01)]
    pub at: Vec2,
    #[net(angle = 8)]
    pub angle: f32,
    #[net(server_only)]
    pub velocity: Vec2,
    #[net(server_only)]
    pub spin: f32,
}

impl Body {
    pub fn resting(at: Vec2) -> Self {
        Self { at, ..Self::default() }
    }
}

#[derive(Replicate, Default)]
pub struct Raider {
    #[net(position, predicted, step = 0.01)]
    pub at: Vec2,
    #[net(predicted, angle = 8)]
    pub aim: f32,
    pub name: String,
    pub health: u16,
    /// The best weapon that they carry.
    pub wields: Option<ItemKind>,
    /// How far they are with leaving by a waystone, from 0 to 1.
    #[net(step = 0.01)]
    pub escape: f32,
    /// What they brought.
    #[net(owner_only)]
    pub kit: Vec<Item>,
    /// What they have picked up.
    #[net(owner_only)]
    pub bag: Vec<Item>,
    #[net(server_only)]
    pub(super) home: Home,
    #[net(server_only)]
    pub(super) reloaded_at: Tick,
}

impl Raider {
    pub fn is_alive(&self) -> bool {
        self.health > 0
    }

    pub(super) fn wield_best(&mut self) {
        let kinds = self.kit.iter().chain(&self.bag).map(|item| item.kind);
        self.wields = kinds.filter(|kind| kind.weapon().is_some()).max_by_key(|kind| kind.worth());
    }
}

#[derive(Replicate)]
pub struct Monster {
    pub body: Body,
    pub breed: Breed,
    /// As a share of its full health.
    #[net(step = 0.01, snap)]
    pub health: f32,
    /// Where it last saw or heard a raider.
    #[net(server_only)]
    pub(super) goal: Option<Vec2>,
    #[net(server_only)]
    pub(super) bites_at: Tick,
}

#[derive(Data, Clone, Copy, Debug, PartialEq)]
pub enum Breed {
    Slime,
    Skeleton,
    Golem,
}

/// A crate, or a keg of powder.
#[derive(Replicate)]
pub struct Prop {
    pub body: Body,
    pub explosive: bool,
    pub lit: bool,
}

#[derive(Replicate)]
pub struct Chest {
    #[net(step = 0.5, snap)]
    pub at: Vec2,
    pub open: bool,
}

/// An item on the floor.
#[derive(Replicate)]
pub struct Loot {
    pub body: Body,
    pub item: Item,
    /// Nobody else can take it, while that raider can.
    pub share_of: Option<Id<Raider>>,
    /// It cannot be picked up before this.
    #[net(server_only)]
    pub(super) settles_at: Tick,
}

#[derive(Replicate)]
pub struct Bolt {
    #[net(position, step = 0.01)]
    pub at: Vec2,
    #[net(angle = 8, snap)]
    pub angle: f32,
    #[net(server_only)]
    pub(super) from: Vec2,
    #[net(server_only)]
    pub(super) damage: u16,
}

#[derive(Replicate, Default)]
pub struct Delve {
    pub dungeon: Dungeon,
    pub collapses_at: Tick,
}

#[derive(Data, Default)]
pub struct Controls {
    #[net(step = 0.01, min = -1, max = 1)]
    pub heading: Vec2,
    #[net(angle)]
    pub aim: f32,
    pub shoot: bool,
}

#[derive(Data)]
pub enum Action {
    Drink,
    Drop { item: String },
}

/// Something brief for the page to show.
#[derive(Data, Debug, PartialEq)]
pub enum Sight {
    Blast { at: Vec2 },
    Found { kind: ItemKind },
}
