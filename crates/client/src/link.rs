//! When to connect, where to, and when to give up.

use std::hash::BuildHasher;
use std::mem;
use std::time::Duration;

use rustc_hash::FxBuildHasher;

/// Frames come twice a second, so a connection this quiet is dead.
const SILENCE: Duration = Duration::from_secs(5);
/// Before a welcome the server may be authenticating, or holding the client in a queue, which speaks every 10 s.
const SILENCE_BEFORE_WELCOME: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Waiting to connect at this time.
    Pausing(Duration),
    /// Connecting, with the hello still to send.
    Dialled,
    Greeted,
    Seated,
    Ended,
}

#[derive(Debug)]
pub(crate) struct Link {
    pub phase: Phase,
    urls: Vec<String>,
    current: usize,
    /// A URL and a room, for one try only.
    redirect: Option<(String, String)>,
    /// The transport has a connection that must be closed.
    hang_up: bool,
    heard: Duration,
    /// The failures since the client was last in a room, and when they began.
    failures: u32,
    lost_at: Option<Duration>,
    patience: Duration,
}

impl Link {
    pub fn new(urls: Vec<String>, patience: Duration) -> Self {
        Self {
            phase: Phase::Pausing(Duration::ZERO),
            urls,
            current: 0,
            redirect: None,
            hang_up: false,
            heard: Duration::ZERO,
            failures: 0,
            lost_at: None,
            patience,
        }
    }

    pub fn url(&self) -> &str {
        self.redirect.as_ref().map_or(&self.urls[self.current], |(url, _)| url)
    }

    /// The room that this connection was redirected to.
    pub fn redirected_to(&self) -> Option<&str> {
        self.redirect.as_ref().map(|(_, room)| room.as_str())
    }

    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Dialled | Phase::Greeted | Phase::Seated)
    }

    pub fn take_hang_up(&mut self) -> bool {
        mem::take(&mut self.hang_up)
    }

    /// Whether it is time to connect.
    pub fn dial(&mut self, now: Duration) -> bool {
        let due = matches!(self.phase, Phase::Pausing(until) if until <= now);
        if due {
            (self.phase, self.heard) = (Phase::Dialled, now);
        }
        due
    }

    pub fn hear(&mut self, now: Duration) {
        self.heard = now;
    }

    /// When the link next needs attention, if no message comes first.
    pub fn deadline(&self) -> Option<Duration> {
        match self.phase {
            Phase::Pausing(until) => Some(until),
            Phase::Dialled | Phase::Greeted => Some(self.heard + SILENCE_BEFORE_WELCOME),
            Phase::Seated => Some(self.heard + SILENCE),
            Phase::Ended => None,
        }
    }

    /// The server has seated or queued the client.
    pub fn succeed(&mut self) {
        (self.failures, self.lost_at) = (0, None);
    }

    /// Whether each URL has failed in turn.
    pub fn has_tried_all(&self) -> bool {
        self.failures as usize >= self.urls.len()
    }

    fn leave_for(&mut self, phase: Phase) {
        self.hang_up |= self.is_open();
        self.phase = phase;
    }

    pub fn end(&mut self) {
        self.leave_for(Phase::Ended);
    }

    pub fn follow(&mut self, url: String, room: String, now: Duration) {
        self.redirect = Some((url, room));
        self.leave_for(Phase::Pausing(now));
    }

    /// Plans the next try, and returns `false` if it is time to give up. `salt` spreads out clients that fail together.
    pub fn retry(&mut self, now: Duration, at_once: bool, salt: &str) -> bool {
        if self.redirect.take().is_none() && self.phase != Phase::Seated {
            self.current = (self.current + 1) % self.urls.len();
        }
        let longest = FIRST_PAUSE
            .saturating_mul(1 << (self.failures / self.urls.len() as u32).min(8))
            .min(LONGEST_PAUSE);
        let random = FxBuildHasher.hash_one((salt, now)) % 1024;
        let pause = longest.mul_f64(0.5 + random as f64 / 2048.0);
        let untried = (1..self.urls.len()).contains(&(self.failures as usize));
        self.leave_for(Phase::Pausing(if untried || (at_once && self.failures == 0) {
            now
        } else {
            now + pause
        }));
        self.failures += 1;
        now.saturating_sub(*self.lost_at.get_or_insert(now)) < self.patience
    }
}
