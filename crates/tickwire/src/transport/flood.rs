//! Counts what one client sends, whether or not a room ever sees it.

use std::time::{Duration, Instant};

/// For a WebSocket's frames, with pings and fragments, and for a session's datagrams. A game sends a few dozen.
pub(super) const MAX_PER_SECOND: usize = 10_000;

pub(super) struct FloodMeter {
    per_second: usize,
    second_ends: Instant,
    this_second: usize,
}

impl FloodMeter {
    pub fn new(per_second: usize) -> Self {
        Self { per_second, second_ends: Instant::now(), this_second: 0 }
    }

    /// Counts `more`, and returns whether the client is still within the limit.
    #[inline]
    pub fn allows(&mut self, more: usize, now: Instant) -> bool {
        if now >= self.second_ends {
            (self.second_ends, self.this_second) = (now + Duration::from_secs(1), 0);
        }
        self.this_second += more;
        self.this_second <= self.per_second
    }
}
