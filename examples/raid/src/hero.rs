//! The profile: all that a player keeps.

use tickwire::prelude::*;

use crate::items::{Item, ItemKind};

/// A hero with this many items cannot buy, take more in a trade, or set out. Loot and gifts always fit.
pub const STASH_SIZE: usize = 40;
pub const PACK_SIZE: usize = 4;
pub const FULL: &str = "Your stash is full. Sell something first.";

#[derive(Data, Clone, Debug)]
pub struct Hero {
    pub name: String,
    pub gold: u32,
    /// These stay in town, and are safe.
    pub stash: Vec<Item>,
    /// These go on the next raid, and are lost with the raider.
    pub pack: Vec<Item>,
    pub raids: u32,
    pub trades: u32,
    /// How the last raid went, until the player has seen it.
    pub report: Option<Report>,
}

#[derive(Data, Clone, Debug, PartialEq)]
pub enum Report {
    Escaped { found: Vec<ItemKind>, worth: u32 },
    Fell,
}

impl Default for Hero {
    fn default() -> Self {
        Self {
            name: "Stranger".into(),
            gold: 100,
            stash: Vec::new(),
            pack: Vec::new(),
            raids: 0,
            trades: 0,
            report: None,
        }
    }
}

impl Hero {
    pub fn free_slots(&self) -> usize {
        STASH_SIZE.saturating_sub(self.stash.len() + self.pack.len())
    }
}
