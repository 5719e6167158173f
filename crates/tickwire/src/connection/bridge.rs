//! Carries messages between two connections, late if asked. This is all of `--lag`, so a server
//! without it pays nothing.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use tickwire_protocol::{Close, Control};
use tokio::time::{Instant, sleep_until};

use super::{CHANNEL_CAPACITY, Connection, Ended};

/// What to add to a round trip: half of it in each direction.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Lag {
    pub delay: Duration,
    pub jitter: Duration,
}

impl Lag {
    /// Returns a connection that behaves as `player` would from further away.
    pub fn apply(self, player: Connection) -> Connection {
        if self == Self::default() {
            return player;
        }
        let (delayed, sender, receiver) = Connection::channel();
        tokio::spawn(bridge(player, Connection::over(sender, receiver), self, std::future::pending()));
        delayed
    }

    fn arrival(self) -> Instant {
        let trip = (self.delay + self.jitter.mul_f64(2.0 * fastrand::f64())).saturating_sub(self.jitter);
        Instant::now() + trip / 2
    }
}

/// Messages on their way, in order: as with TCP, a late one holds up those behind it.
#[derive(Default)]
struct Line(VecDeque<(Instant, Result<Vec<u8>, Ended>)>);

impl Line {
    fn has_room(&self) -> bool {
        self.0.len() < CHANNEL_CAPACITY && self.0.back().is_none_or(|(_, last)| last.is_ok())
    }

    async fn arrive(&mut self) -> Option<Result<Vec<u8>, Ended>> {
        let due = self.0.front()?.0;
        if due > Instant::now() {
            sleep_until(due).await;
        }
        self.0.pop_front().map(|(_, message)| message)
    }
}

/// Runs until either side ends, or until `stop` gives a reason to close the player with.
pub(crate) async fn bridge(
    mut player: Connection,
    mut server: Connection,
    lag: Lag,
    stop: impl Future<Output = Close>,
) {
    let (mut up, mut down) = (Line::default(), Line::default());
    let mut stop = pin!(stop);
    let ended = loop {
        tokio::select! {
            message = player.recv(), if up.has_room() => up.0.push_back((lag.arrival(), message)),
            message = server.recv(), if down.has_room() => down.0.push_back((lag.arrival(), message)),
            Some(message) = up.arrive() => match message {
                // If the server has closed, its reason is on its way down.
                Ok(message) => drop(server.send(&message)),
                Err(ended) => break ended,
            },
            Some(message) = down.arrive() => {
                let Ok(message) = message else { break Ended::Gone };
                if let Ok(Some(Control::Close(close))) = Control::decode(&message) {
                    break Ended::Fault(close);
                }
                if player.send(&message).is_err() {
                    break Ended::Gone;
                }
            }
            close = &mut stop => break Ended::Fault(close),
        }
    };
    player.end(&ended);
}
