//! How a test client's messages travel.

use std::time::Duration;

use tickwire_room::Rng;

use crate::transport::Faults;

/// How a client's messages travel. The default is instant.
///
/// A link with any fault carries datagrams, through the same repair as a real connection, with a WebSocket to fall back on.
///
/// ```
/// use tickwire::testkit::{Link, millis};
///
/// let poor_wifi = Link::new(millis(100), millis(20)).loss(0.02).bursts(3.0).duplication(0.01).reordering(0.05);
/// let udp_blocked = poor_wifi.loss(1.0);
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Link {
    /// The mean time to the server and back. A message takes half of it.
    pub round_trip: Duration,
    /// How widely a message's time varies: by up to half of this either way.
    pub jitter: Duration,
    faults: Faults,
}

impl Link {
    /// Each message takes half the round trip, give or take half the jitter, and none overtakes another.
    pub fn new(round_trip: Duration, jitter: Duration) -> Self {
        Self { round_trip, jitter, faults: Faults::default() }
    }

    /// Loses this share of datagrams each way. At 1 none gets through, and play carries on over the WebSocket.
    #[must_use]
    #[track_caller]
    pub fn loss(self, share: f64) -> Self {
        Self { faults: Faults { loss: checked(share), ..self.faults }, ..self }
    }

    /// Has losses come in runs of this mean length. Their share stays the same.
    #[must_use]
    #[track_caller]
    pub fn bursts(self, length: f64) -> Self {
        assert!((1.0..=1e6).contains(&length), "a burst is of 1 datagram or more, not {length}");
        Self { faults: Faults { burst: length, ..self.faults }, ..self }
    }

    /// Delivers this share of datagrams twice.
    #[must_use]
    #[track_caller]
    pub fn duplication(self, share: f64) -> Self {
        Self { faults: Faults { duplication: checked(share), ..self.faults }, ..self }
    }

    /// Holds this share of datagrams back by up to 100 ms, so that later ones overtake them.
    #[must_use]
    #[track_caller]
    pub fn reordering(self, share: f64) -> Self {
        Self { faults: Faults { reordering: checked(share), ..self.faults }, ..self }
    }

    pub(super) fn faults(&self) -> Option<Faults> {
        (self.faults != Faults::default()).then_some(self.faults)
    }

    /// The time that one message takes.
    pub(super) fn trip(&self, rng: &mut Rng) -> Duration {
        (self.round_trip / 2 + self.jitter.mul_f64(rng.range(0.0..1.0))).saturating_sub(self.jitter / 2)
    }

    /// The longest that a message and its answer take. With faults, that is until the WebSocket has taken over.
    pub(super) fn longest_round_trip(&self) -> Duration {
        let plain = self.round_trip + self.jitter;
        if self.faults().is_some() { plain * 5 + Duration::from_secs(1) } else { plain }
    }
}

#[track_caller]
fn checked(share: f64) -> f64 {
    assert!((0.0..=1.0).contains(&share), "a share is from 0 to 1, as in 0.02 for 2%, not {share}");
    share
}
