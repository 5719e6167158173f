//! Everything that crosses the wire. A facing is in radians: 0 is along z, and it turns towards x.

use std::collections::{BTreeMap, BTreeSet};

use tickwire::prelude::*;

use super::Rules;
use super::tactics::Mind;
use crate::presence::Shelter;

/// A player keeps one fighter through deaths and rounds.
#[derive(Replicate, Clone, Default)]
pub struct Fighter {
    #[net(position, rewind, predicted, step = 0.01)]
    pub at: Vec2,
    #[net(predicted, angle)]
    pub facing: f32,
    /// Where it is walking to.
    #[net(snap, step = 0.01)]
    pub goal: Vec2,
    pub name: String,
    pub health: u8,
    pub pose: Animator<Pose>,
    pub hurt: Trigger,

    #[net(server_only)]
    pub(super) driver: Driver,
    #[net(server_only)]
    pub(super) hands: Hands,
    /// It can swing or draw from this tick on.
    #[net(server_only)]
    pub(super) ready_at: Tick,
    #[net(server_only)]
    pub(super) running_until: Tick,
    /// Only its latest death is marked, so a long fight does not fill the ground with cubes.
    #[net(server_only)]
    pub(super) grave: Id<Grave>,
    #[net(server_only)]
    pub(super) shelter: Shelter,
}

impl Fighter {
    pub fn is_alive(&self) -> bool {
        self.health > 0
    }

    pub(super) fn is_bot(&self) -> bool {
        matches!(self.driver, Driver::Bot { .. })
    }
}

#[derive(Data, Clone, Copy, Debug, Default, PartialEq)]
pub enum Pose {
    #[default]
    Idle,
    Run,
    Attack,
    Draw,
    Dead,
}

/// What moves a fighter.
#[derive(Data, Clone, Copy, Default)]
pub(super) enum Driver {
    #[default]
    Inputs,
    Bot {
        mind: Mind,
    },
    /// A classic client, which walks on while it is dead and so has its own idea of where it is.
    Claims {
        believed: Vec2,
        may_hit: bool,
    },
}

#[derive(Data, Clone, Copy, Default, PartialEq)]
pub(super) enum Hands {
    #[default]
    Sword,
    /// Asked for the bow, and gets it as soon as it is ready.
    Reaching,
    Bow {
        arrow: Id<Arrow>,
    },
}

/// Its archer owns it while it is on the string, and the server once it flies.
#[derive(Replicate, Clone, Default)]
pub struct Arrow {
    #[net(position, step = 0.01)]
    pub at: Vec2,
    #[net(owner_writes, angle)]
    pub aim: f32,
    #[net(owner_writes, step = 0.01, min = 0, max = 1)]
    pub draw: f32,
    pub archer: Id<Fighter>,
    #[net(in_step)]
    pub flying: bool,
    #[net(server_only)]
    pub(super) nocked_at: Tick,
    #[net(server_only)]
    pub(super) flown: f32,
}

/// The cube that marks where a fighter fell.
#[derive(Replicate, Clone)]
pub struct Grave {
    #[net(position, step = 0.01)]
    pub at: Vec2,
}

/// While shut, it stops sight, swings and arrows. It opens before a fighter reaches it, so it never stops one.
#[derive(Replicate, Clone)]
pub struct Door {
    #[net(position)]
    pub at: Vec2,
    pub size: Vec2,
    pub open: bool,
}

#[derive(Replicate, Clone)]
pub struct Pickup {
    #[net(position)]
    pub at: Vec2,
    #[net(in_step)]
    pub ready: bool,
}

#[derive(Replicate, Clone, Default)]
pub struct Arena {
    #[net(snap)]
    pub rules: Rules,
    /// Counts from 1.
    pub round: u32,
    /// Between rounds nobody is hurt, and the scores stand.
    pub intermission: bool,
    /// When the round or the intermission ends.
    pub ends_at: Tick,
    /// When the round began.
    #[net(server_only)]
    pub began_at: Tick,
    pub scores: BTreeMap<Id<Fighter>, Score>,
    /// The players who want the next map.
    pub votes: BTreeSet<PlayerId>,
    /// How many votes end the round: more than half of the players who are not away.
    pub votes_needed: u32,
    /// The last round that was played to its end.
    pub replay: Option<RoundReplay>,
}

/// Where a round can be watched again.
#[derive(Data, Clone, Debug, Default, PartialEq)]
pub struct RoundReplay {
    pub recording: String,
    pub from: Tick,
}

#[derive(Data, Clone, Debug, Default, PartialEq)]
pub struct Score {
    pub name: String,
    pub kills: u32,
    pub deaths: u32,
    /// How many of those were against bots, and go when the bots do.
    #[net(server_only)]
    pub sparring_kills: u32,
    #[net(server_only)]
    pub sparring_deaths: u32,
}

#[derive(Data, Clone, Default)]
pub struct Entry {
    #[net(limit = 256)]
    pub name: String,
    /// As in [`Join`](crate::chat::Join).
    #[net(limit = 64)]
    pub browser: Option<String>,
    /// Joins as a classic client, which plays by [`Claim`]s. Only the room named `classic` admits one.
    pub classic: Option<Start>,
}

impl Entry {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

#[derive(Data, Clone, Copy, Debug)]
pub struct Start {
    pub at: Vec2,
    pub facing: f32,
}

/// One tick of walking.
#[derive(Data, Clone, Copy, Debug, Default)]
pub struct Stride {
    /// Where to walk to; nowhere to stand still.
    #[net(step = 0.01, min = -1000, max = 1000)]
    pub goal: Option<Vec2>,
    /// A facing to hold, in place of the way ahead.
    #[net(angle)]
    pub look: Option<f32>,
}

#[derive(Data, Clone, Copy, Debug)]
pub enum Order {
    Swing,
    /// Asks for an arrow to aim, draw and [`Loose`].
    Draw,
    Respawn,
    VoteMap,
    Classic {
        claim: Claim,
    },
}

/// What a classic client says has happened.
#[derive(Data, Clone, Copy, Debug)]
pub enum Claim {
    Move { to: Vec2 },
    Attack { facing: Option<f32> },
    Hit { victim: Id<Fighter> },
}

/// Shoots the arrow that it is sent to.
#[derive(Data, Clone, Copy, Debug)]
pub struct Loose {
    #[net(angle)]
    pub aim: f32,
}

#[derive(Data, Clone, Debug, PartialEq)]
pub enum News {
    /// To everyone. It carries the names because the fog may hide the fighters.
    Killed { killer: Id<Fighter>, victim: Id<Fighter>, killer_name: String, victim_name: String },
    /// On an arrow, to those who see it hit an obstacle.
    Splintered { at: Vec2 },
}
