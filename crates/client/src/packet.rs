//! Gathers what the client has to say into packets.

use std::mem;
use std::time::Duration;

use tickwire_protocol::packet::{Acknowledgement, Item, MAX_BYTES};
use tickwire_protocol::{Hello, Tick};

/// The server needs an acknowledgement this often, in seconds, to know that the client keeps up.
const ACKNOWLEDGE_EVERY: f64 = 0.25;

const PING_EVERY: Duration = Duration::from_secs(1);
/// A ping with no answer for this long is given up.
const PING_PATIENCE: Duration = Duration::from_secs(5);
#[derive(Debug, Default)]
pub(crate) struct Packets {
    must_acknowledge: bool,
    acknowledged: Tick,
    round_trip: Option<Duration>,
    ping: u32,
    pinged: Option<Duration>,
    next_ping: Duration,
    packet: Vec<u8>,
}

impl Packets {
    /// Starts a new connection.
    pub fn restart(&mut self, tick: Tick) {
        (self.acknowledged, self.pinged, self.next_ping) = (tick, None, Duration::ZERO);
    }

    /// Returns the round trip that the answer measures.
    pub fn pong(&mut self, id: u64, held: u64, now: Duration) -> Option<Duration> {
        let sent = self.pinged.take_if(|_| id == u64::from(self.ping))?;
        let sample = now.saturating_sub(sent).saturating_sub(Duration::from_millis(held));
        self.round_trip = Some(self.round_trip.map_or(sample, |mean| (mean * 3 + sample) / 4));
        self.next_ping = sent + PING_EVERY;
        Some(sample)
    }

    pub fn round_trip(&self) -> Option<Duration> {
        self.round_trip
    }

    /// Notes a frame, which is acknowledged if it asks to be or the last acknowledgement is old.
    pub fn note_frame(&mut self, tick: Tick, seconds_per_frame: f64, prompt: bool) {
        self.must_acknowledge |=
            prompt || tick.since(self.acknowledged) as f64 * seconds_per_frame >= ACKNOWLEDGE_EVERY;
    }

    pub fn write_hello(&mut self, hello: &Hello) -> &[u8] {
        self.packet = serde_json::to_vec(hello).expect("a hello has only string keys");
        &self.packet
    }

    /// A packet with the items that `add_items` appends, if it is worth sending.
    pub fn write(
        &mut self,
        acknowledgement: Acknowledgement,
        now: Duration,
        add_items: impl FnOnce(&mut Vec<u8>),
    ) -> Option<&[u8]> {
        let packet = &mut self.packet;
        packet.clear();
        acknowledgement.write(packet);
        let empty = packet.len();
        add_items(packet);
        if !mem::take(&mut self.must_acknowledge) && packet.len() == empty {
            return None;
        }
        // A ping rides on other traffic.
        if now >= self.next_ping && fits(Item::Ping { id: self.ping.wrapping_add(1) }, packet) {
            (self.ping, self.pinged, self.next_ping) =
                (self.ping.wrapping_add(1), Some(now), now + PING_PATIENCE);
        }
        self.acknowledged = acknowledgement.tick;
        Some(packet)
    }
}

/// Adds the item, unless the packet would be too long.
pub(crate) fn fits(item: Item<'_>, packet: &mut Vec<u8>) -> bool {
    let start = packet.len();
    item.write(packet);
    let fits = packet.len() <= MAX_BYTES;
    if !fits {
        packet.truncate(start);
    }
    fits
}
