//! Gathers what the client has to say into packets.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use tickwire_protocol::Tick;
use tickwire_protocol::packet::{Acknowledgement, Claim, Item, MAX_BYTES, Stamp};

use crate::commands::Commands;

const PING_EVERY: Duration = Duration::from_secs(1);
/// A ping with no answer for this long is given up.
const PING_PATIENCE: Duration = Duration::from_secs(5);
/// How many inputs are remembered for replay. It is four seconds at 60 Hz, by when the server has stopped sending state.
const MAX_INPUTS: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Outgoing {
    pub commands: Commands,
    pub inputs: Inputs,
    /// The newest unsent write for each entity, with its scene.
    pub writes: Vec<(Claim, u64, Vec<u8>)>,
    /// Writes go once a tick, however often they are made.
    pub writes_due: bool,
    pub ready: Option<u64>,
    pub must_acknowledge: bool,
    pub acknowledged: Tick,
    pub round_trip: Option<Duration>,
    ping: u32,
    pinged: Option<Duration>,
    next_ping: Duration,
    pub packet: Vec<u8>,
}

impl Outgoing {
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

    /// Fills `packet`, and returns whether it is worth sending.
    pub fn write(&mut self, acknowledgement: Acknowledgement, now: Duration) -> bool {
        let packet = &mut self.packet;
        packet.clear();
        acknowledgement.write(packet);
        let empty = packet.len();
        if let Some(scene) = self.ready.take() {
            Item::Ready { scene }.write(packet);
        }
        self.inputs.write(packet);
        if self.writes_due && !self.writes.is_empty() {
            self.writes.retain(|(claim, scene, value)| {
                !fits(Item::Write { scene: *scene, claim: *claim, value }, packet)
            });
            self.writes_due = !self.writes.is_empty();
        }
        self.commands.write(packet);
        if !mem::take(&mut self.must_acknowledge) && packet.len() == empty {
            return false;
        }
        // A ping rides on other traffic.
        if now >= self.next_ping && fits(Item::Ping { id: self.ping.wrapping_add(1) }, packet) {
            (self.ping, self.pinged, self.next_ping) =
                (self.ping.wrapping_add(1), Some(now), now + PING_PATIENCE);
        }
        self.acknowledged = acknowledgement.tick;
        true
    }
}

/// Adds the item, unless the packet would be too long.
fn fits(item: Item<'_>, packet: &mut Vec<u8>) -> bool {
    let start = packet.len();
    item.write(packet);
    let fits = packet.len() <= MAX_BYTES;
    if !fits {
        packet.truncate(start);
    }
    fits
}

/// The inputs that the server has not confirmed, encoded by its schema.
#[derive(Debug, Default)]
pub(crate) struct Inputs {
    /// The one that is sent each tick.
    pub held: Option<Vec<u8>>,
    /// The last is numbered `last`.
    unconfirmed: VecDeque<(Stamp, Vec<u8>)>,
    last: u64,
    unsent: usize,
    spare: Vec<Vec<u8>>,
}

impl Inputs {
    pub fn push(&mut self, stamp: Stamp, value: &[u8]) {
        self.keep_last(MAX_INPUTS - 1);
        let mut bytes = self.spare.pop().unwrap_or_default();
        value.clone_into(&mut bytes);
        self.unconfirmed.push_back((stamp, bytes));
        self.last = self.last.wrapping_add(1);
        self.unsent += 1;
    }

    fn keep_last(&mut self, count: usize) {
        let excess = self.unconfirmed.len().saturating_sub(count);
        self.spare.extend(self.unconfirmed.drain(..excess).map(|(_, bytes)| bytes));
        self.unsent = self.unsent.min(count);
    }

    pub fn confirm(&mut self, number: u64) {
        self.keep_last(self.last.saturating_sub(number).min(MAX_INPUTS as u64) as usize);
    }

    /// Drops the inputs, which the server will never apply.
    pub fn abandon(&mut self) {
        self.keep_last(0);
    }

    pub fn restart(&mut self, last: u64) {
        self.abandon();
        self.last = last;
    }

    pub fn unconfirmed(&self) -> impl Iterator<Item = &[u8]> {
        self.unconfirmed.iter().map(|(_, bytes)| &bytes[..])
    }

    fn write(&mut self, packet: &mut Vec<u8>) {
        while self.unsent > 0 {
            let (stamp, value) = &self.unconfirmed[self.unconfirmed.len() - self.unsent];
            let number = self.last.wrapping_sub(self.unsent as u64 - 1);
            if !fits(Item::Input { stamp: *stamp, number, value }, packet) {
                break;
            }
            self.unsent -= 1;
        }
    }
}
