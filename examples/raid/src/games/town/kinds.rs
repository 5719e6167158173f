//! All that crosses the wire in town.

use std::collections::{BTreeMap, BTreeSet};

use tickwire::prelude::*;

use crate::items::{Item, ItemKind};
use crate::maps::Dungeon;

#[derive(Replicate)]
pub struct Visitor {
    #[net(position, predicted, step = 0.01)]
    pub at: Vec2,
    pub name: String,
}

/// Everyone is in one party, if only by themselves.
#[derive(Replicate, Default)]
pub struct Party {
    #[net(server_only)]
    pub number: u32,
    /// The first leads.
    pub members: Vec<PlayerId>,
    pub invited: BTreeSet<PlayerId>,
    /// Where the party waits to be matched to.
    pub bound_for: Option<Dungeon>,
}

/// Only its two sides see it. Nothing changes hands until both have agreed.
#[derive(Replicate)]
pub struct Trade {
    /// The first asked.
    pub sides: [Side; 2],
    /// Whether the second has asked back.
    pub open: bool,
    /// Counts changes to the offers, so that nobody agrees to one that they have not seen.
    pub revision: u32,
}

#[derive(Data)]
pub struct Side {
    pub player: PlayerId,
    /// These only show the offer. The items themselves stay in the stash.
    pub items: Vec<Item>,
    pub gold: u32,
    pub agreed: bool,
}

impl Trade {
    pub fn side_of(&self, player: PlayerId) -> Option<usize> {
        self.sides.iter().position(|side| side.player == player)
    }
}

#[derive(Replicate, Default)]
pub struct Market {
    /// What the shop asks.
    pub prices: BTreeMap<ItemKind, u32>,
    /// What it pays.
    pub worth: BTreeMap<ItemKind, u32>,
}

#[derive(Data, Default)]
pub struct Visit {
    /// If it is blank, the hero keeps the name that they have.
    #[net(limit = 64)]
    pub name: String,
}

#[derive(Data, Default)]
pub struct Stroll {
    #[net(step = 0.01, min = -1, max = 1)]
    pub heading: Vec2,
}

/// An item is named by its id.
#[derive(Data, Debug)]
pub enum Order {
    Buy {
        kind: ItemKind,
    },
    Sell {
        item: String,
    },
    Pack {
        item: String,
    },
    Unpack {
        item: String,
    },
    /// Asks for a trade, or takes up the other's asking.
    Trade {
        with: PlayerId,
    },
    Offer {
        items: BTreeSet<String>,
        gold: u32,
    },
    Agree {
        revision: u32,
    },
    CancelTrade,
    Invite {
        guest: PlayerId,
    },
    Answer {
        party: Id<Party>,
        accept: bool,
    },
    LeaveParty,
    SetOut {
        dungeon: Dungeon,
    },
    StayHome,
    DismissReport,
}
