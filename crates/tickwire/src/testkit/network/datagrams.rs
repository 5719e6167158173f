//! The two ends of a test connection's repair layer, and what is in flight between them.

use std::collections::BTreeMap;
use std::time::Duration;

use tickwire_protocol::repair::Repair;
use tickwire_room::Rng;

use super::link::Link;

struct Flight {
    to: usize,
    is_datagram: bool,
    bytes: Vec<u8>,
}

/// Ends are numbered 0 and 1.
#[derive(Default)]
pub(super) struct Datagrams {
    ends: [Repair; 2],
    /// By time of arrival, and then of sending.
    flights: BTreeMap<(Duration, u64), Flight>,
    sent: u64,
    was_lost: [bool; 2],
    /// When the last message on each end's WebSocket arrives.
    stream_until: [Duration; 2],
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

impl Datagrams {
    pub fn new(now: Duration) -> Self {
        let mut this = Self::default();
        this.ends.iter_mut().for_each(|end| end.set_session(true, milliseconds(now)));
        this
    }

    pub fn send(&mut self, from: usize, message: &[u8], now: Duration) {
        self.ends[from].send(message, milliseconds(now));
    }

    /// When [`Self::run`] next has something to do. Nothing arrives before `stalled_until`.
    pub fn due(&self, stalled_until: Duration) -> Duration {
        let deadline = self.ends[0].deadline().min(self.ends[1].deadline());
        let deadline = Duration::from_millis(deadline.ceil() as u64);
        self.flights.keys().next().map_or(deadline, |&(arrival, _)| deadline.min(arrival.max(stalled_until)))
    }

    /// Returns the messages that have come through, each with the end that sent it.
    pub fn run(
        &mut self,
        link: Link,
        is_stalled: bool,
        now: Duration,
        rng: &mut Rng,
    ) -> Vec<(usize, Vec<u8>)> {
        let (mut messages, clock) = (Vec::new(), milliseconds(now));
        while let Some(flight) =
            self.flights.first_entry().filter(|first| first.key().0 <= now && !is_stalled)
        {
            let Flight { to, is_datagram, bytes } = flight.remove();
            let end = &mut self.ends[to];
            if is_datagram {
                end.receive_datagram(&bytes, clock);
            } else {
                end.receive_stream(&bytes, clock).expect("an end reads what the other writes");
            }
            while let Ok(Some(message)) = end.next_message(usize::MAX) {
                messages.push((1 - to, message));
            }
        }
        for from in 0..2 {
            while let Some(bytes) = self.ends[from].poll_stream(clock) {
                self.stream_until[from] = self.stream_until[from].max(now + link.trip(rng));
                self.launch(self.stream_until[from], Flight { to: 1 - from, is_datagram: false, bytes });
            }
            let mut bytes = Vec::new();
            while self.ends[from].poll_datagram(clock, &mut bytes) {
                for delay in link.faults().unwrap_or_default().delays(&mut self.was_lost[from], rng) {
                    let flight = Flight { to: 1 - from, is_datagram: true, bytes: bytes.clone() };
                    self.launch(now + link.trip(rng) + delay, flight);
                }
                bytes.clear();
            }
        }
        messages
    }

    fn launch(&mut self, arrival: Duration, flight: Flight) {
        self.sent += 1;
        self.flights.insert((arrival, self.sent), flight);
    }
}
