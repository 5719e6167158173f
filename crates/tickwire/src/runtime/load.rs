//! How busy a worker is, and so whether it can take another room.

use std::time::Duration;

use super::Counters;

/// A worker is overloaded when it is at work for more than this share of the time, and more than that share of its ticks
/// are late. Either alone can be: one long tick fills a period, and a busy machine wakes an idle worker late.
const BUSY: f64 = 0.9;
const LATE: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Headroom {
    None,
    /// So many rooms have just started that there is no telling until they have been measured.
    Unknown,
    Enough,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    /// Rooms and shards.
    pub holders: usize,
    /// The share of a core that ticks took in the last survey.
    pub ticks: f64,
    /// What the rooms that have started since are expected to take.
    pub expected: f64,
    pub is_overloaded: bool,
}

impl Load {
    /// From all that a worker's rooms did in `elapsed`, of which the worker spent `idle` waiting.
    pub fn measure(&mut self, rooms: &Counters, idle: Duration, elapsed: Duration) {
        let is_busy = 1.0 - idle.div_duration_f64(elapsed) > BUSY;
        let is_late = (rooms.late_ticks + rooms.skipped_ticks) as f64 > rooms.ticks as f64 * LATE;
        (self.ticks, self.expected) = (rooms.tick_time.div_duration_f64(elapsed), 0.0);
        self.is_overloaded = is_busy && is_late;
    }

    pub fn remove_holder(&mut self) {
        self.holders -= 1;
        if self.holders == 0 {
            *self = Self::default();
        }
    }

    pub fn headroom(&self) -> Headroom {
        if self.is_overloaded {
            Headroom::None
        } else if self.expected > 0.0 && self.ticks + self.expected > 1.0 {
            Headroom::Unknown
        } else {
            Headroom::Enough
        }
    }
}
