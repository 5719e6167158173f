//! One of the server's games, and the sums over its rooms on this node.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tickwire_room::host::Blueprint;

use super::Counters;
use crate::matchmaking::Queue;
use crate::store::Population;

pub(crate) struct HostedGame {
    blueprint: Blueprint,
    queue: Arc<Queue>,
    totals: Mutex<GameTotals>,
}

#[derive(Clone, Default)]
pub(crate) struct GameTotals {
    pub population: Population,
    /// Of all of its rooms, past and present, as of at most a second ago.
    pub counters: Counters,
    /// The share of a core that one of its rooms lately took.
    pub room_cost: f64,
}

impl HostedGame {
    pub(super) fn new(blueprint: Blueprint) -> Self {
        Self { blueprint, queue: Arc::default(), totals: Mutex::default() }
    }

    pub fn blueprint(&self) -> &Blueprint {
        &self.blueprint
    }

    pub fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    pub fn is_persistent(&self) -> bool {
        self.blueprint.settings().persistent
    }

    pub fn totals(&self) -> MutexGuard<'_, GameTotals> {
        self.totals.lock()
    }
}
