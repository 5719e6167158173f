//! The two games, which send players to each other.

pub mod raid;
pub mod town;

use tickwire::prelude::*;

use crate::hero::Report;
use crate::items::Item;

/// The way back from a raid.
#[derive(Data, Clone, Debug, Default)]
pub struct Home {
    /// The town's room.
    pub town: String,
    /// The party's number there, by which its members find each other again.
    pub party: u32,
}

/// What a hero carries into a raid.
#[derive(Data, Debug, Default)]
pub struct Kit {
    pub items: Vec<Item>,
    pub home: Home,
}

/// What a hero carries back.
#[derive(Data, Debug)]
pub struct Haul {
    /// What is left of their kit.
    pub kept: Vec<Item>,
    pub found: Vec<Item>,
    pub report: Report,
    pub party: u32,
}

/// The answer to a request. An error is shown to the player.
type Outcome = Result<(), &'static str>;
