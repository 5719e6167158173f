//! Carries messages between two connections: for a relay, or late for `--lag`.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use tickwire_protocol::{Close, Control};
use tokio::time::{Instant, Sleep, sleep_until};

use super::{CHANNEL_CAPACITY, Connection, Ended, Gauge, Lag, Route};

impl Lag {
    /// Returns a connection that behaves as `player` would from further away.
    pub fn apply(self, player: Connection) -> Connection {
        if self == Self::default() {
            return player;
        }
        let (delayed, sender, receiver) = Connection::channel_from(player.route());
        tokio::spawn(bridge(
            player,
            Connection::over(sender, receiver, Route::Local),
            self,
            std::future::pending(),
        ));
        delayed
    }
}

/// Messages on their way, in order: as with TCP, a late one holds up those behind it.
struct Transit {
    lag: Lag,
    /// Set if the player may use datagrams, which meet the lag at the UDP socket and not here.
    gauge: Option<Gauge>,
    messages: VecDeque<(Instant, Result<Vec<u8>, Ended>)>,
    alarm: Option<Pin<Box<Sleep>>>,
}

impl Transit {
    fn new(lag: Lag, player: &Connection) -> Self {
        let gauge = if let Route::Both(gauge) = player.route() { Some(gauge) } else { None };
        Self { lag, gauge, messages: VecDeque::new(), alarm: None }
    }

    fn has_room(&self) -> bool {
        self.messages.len() < CHANNEL_CAPACITY && self.messages.back().is_none_or(|(_, last)| last.is_ok())
    }

    /// The next of `from`'s messages to have arrived.
    fn poll(&mut self, from: &mut Connection, context: &mut Context<'_>) -> Poll<Result<Vec<u8>, Ended>> {
        if self.lag == Lag::default() {
            return from.poll_recv(context);
        }
        while self.has_room()
            && let Poll::Ready(message) = from.poll_recv(context)
        {
            let is_late_already = self.gauge.as_ref().and_then(Gauge::loss).is_some();
            let lag = if is_late_already { Lag::default() } else { self.lag };
            self.messages.push_back((Instant::now() + lag.stream_trip(), message));
        }
        if let Some(&(due, _)) = self.messages.front().filter(|(due, _)| *due > Instant::now()) {
            ready!(self.alarm.insert(Box::pin(sleep_until(due))).as_mut().poll(context));
        }
        self.messages.pop_front().map_or(Poll::Pending, |(_, message)| Poll::Ready(message))
    }
}

/// Runs until either side ends, or until `stop` gives a reason to close the player with.
pub(crate) async fn bridge(
    mut player: Connection,
    mut server: Connection,
    lag: Lag,
    stop: impl Future<Output = Close>,
) {
    let (mut up, mut down, mut stop) = (Transit::new(lag, &player), Transit::new(lag, &player), pin!(stop));
    let carry = |context: &mut Context<'_>| {
        while let Poll::Ready(message) = down.poll(&mut server, context) {
            let Ok(message) = message else { return Poll::Ready(Ended::Gone) };
            let sent = match Control::decode(&message) {
                Ok(Some(Control::Close(close))) => Err(Ended::Fault(close)),
                Ok(Some(Control::Waiting { players })) => player.say_waiting(players).inspect_err(Ended::log),
                _ => player.send(&message).map_err(|_| Ended::Gone),
            };
            if let Err(ended) = sent {
                return Poll::Ready(ended);
            }
        }
        // This comes second, as it also sends what the player's socket would not take.
        while let Poll::Ready(message) = up.poll(&mut player, context) {
            match message {
                // If the server has closed, its reason is on its way down.
                Ok(message) => drop(server.send(&message)),
                Err(ended) => {
                    ended.log();
                    return Poll::Ready(ended);
                }
            }
        }
        stop.as_mut().poll(context).map(Ended::Fault)
    };
    let ended = poll_fn(carry).await;
    player.end(&ended);
}
