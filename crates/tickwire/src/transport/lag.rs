//! The bad link that `--lag`, `--loss` and their kin put between the server and every player.

use std::time::Duration;

use super::Faults;
use crate::options::Options;

/// TCP notices a loss about two ticks after it, and then takes a round trip to repair it.
const TCP_NOTICES_AFTER: Duration = Duration::from_millis(66);

/// What to add to a round trip: half of it in each direction.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Lag {
    delay: Duration,
    jitter: Duration,
    pub faults: Faults,
}

impl Lag {
    pub fn of(options: &Options) -> Self {
        let Options { lag, jitter, loss, loss_burst, duplication, reordering, .. } = *options;
        let burst = if loss > 0.0 { loss_burst.into() } else { 0.0 };
        Self { delay: lag, jitter, faults: Faults { loss, burst, duplication, reordering } }
    }

    /// One way.
    pub fn trip(self) -> Duration {
        (self.delay + self.jitter.mul_f64(2.0 * fastrand::f64())).saturating_sub(self.jitter) / 2
    }

    /// As [`Self::trip`], on a WebSocket, where a message that is lost comes late.
    pub fn stream_trip(self) -> Duration {
        let is_lost = fastrand::f64() < self.faults.loss;
        self.trip() + if is_lost { self.delay + TCP_NOTICES_AFTER } else { Duration::ZERO }
    }
}
