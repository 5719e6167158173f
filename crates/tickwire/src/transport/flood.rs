//! Counts what one client sends, whether or not a room ever sees it.

use std::time::Instant;

use tickwire_room::host::{Rate, RateCounter};

/// For a WebSocket's frames, with pings and fragments, and for a session's datagrams. A game sends a few dozen.
pub(super) const MAX_PER_SECOND: usize = 10_000;

pub(super) struct FloodMeter {
    rate: Rate,
    started: Instant,
    counter: RateCounter,
}

impl FloodMeter {
    pub fn new(per_second: usize) -> Self {
        let rate = Rate { per_second: per_second as u64, saved_seconds: 0, second: 1 };
        Self { rate, started: Instant::now(), counter: RateCounter::default() }
    }

    /// Counts `more`, and returns whether the client is still within the limit.
    #[inline]
    pub fn allows(&mut self, more: usize, now: Instant) -> bool {
        self.counter.spend(more as u64, (now - self.started).as_secs(), self.rate)
    }
}
