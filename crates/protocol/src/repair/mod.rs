//! One reliable, ordered stream of messages over two paths: datagrams while they work, and a WebSocket otherwise.
//!
//! Messages are cut into numbered pieces, so a switch is only a choice of path for the next piece. As loss is seen, a datagram
//! also carries the pieces before its own, and one loss then costs one tick. Both ends are the same. There is no I/O here, and
//! times are milliseconds on any clock that never goes back.

mod bundle;
mod loss;
mod offer;
mod receiver;
mod sender;

use std::collections::VecDeque;
use std::mem;

use self::bundle::{Bundle, BundleWriter, Receipt};
use self::loss::LossMeter;
pub use self::offer::Offer;
use self::receiver::Receiver;
use self::sender::Sender;
use crate::DecodeError;

/// The least that any browser allows.
pub const MAX_DATAGRAM: usize = 1024;
const MAX_STREAM_BUNDLE: usize = 32 << 10;

/// A little over a tick at 30 Hz, so that an acknowledgement mostly rides with a message.
const ACKNOWLEDGE_WITHIN: f64 = 40.0;
/// A large message is acknowledged as it comes, which keeps the window moving.
const ACKNOWLEDGE_EVERY: u32 = 32;
/// With no acknowledgement for this long, or for three times the patience, datagrams are taken to be blocked.
const GIVE_UP_AFTER: f64 = 500.0;
/// However slow the peer has been, the stream takes over well before a client takes silence for a lost connection.
const GIVE_UP_BY: f64 = 1500.0;
/// How often datagrams are tried while the stream is in use.
const PROBE_EVERY: f64 = 200.0;
/// An end says that it hears datagrams for this long after one. That has lapsed by the time its peer gives up.
const HEARS_FOR: f64 = 450.0;
/// A path that passes probes and fails messages is left alone for this much longer each time, up to the most.
const REST_STEP: f64 = 1000.0;
const LONGEST_REST: f64 = 10_000.0;
/// A failure this long after the last one counts as the first.
const FORGIVE_AFTER: f64 = 30_000.0;
/// Proxies close a WebSocket that is idle for 30 s or more.
const KEEP_STREAM_ALIVE: f64 = 15_000.0;

/// What the peer did that ends the connection.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RepairError {
    #[error("{0}")]
    Malformed(String),
    #[error("a message is too long")]
    TooBig,
}

impl From<DecodeError> for RepairError {
    fn from(error: DecodeError) -> Self {
        Self::Malformed(error.to_string())
    }
}

/// One end. After any call that takes `&mut self`, and at its [`deadline`](Self::deadline), the owner sends what
/// [`poll_stream`](Self::poll_stream) and [`poll_datagram`](Self::poll_datagram) give.
#[derive(Debug, Default)]
pub struct Repair {
    sender: Sender,
    receiver: Receiver,
    meter: LossMeter,
    /// For the stream as they are: messages from before numbering, and the empty one that starts it.
    plain: VecDeque<Vec<u8>>,
    is_numbering: bool,
    peer_is_numbering: bool,
    has_session: bool,
    uses_datagrams: bool,
    serial: u8,
    /// In 256ths, of what this end sends.
    reported_loss: u8,
    heard: Option<f64>,
    acknowledge_at: Option<f64>,
    unacknowledged: u32,
    probe_at: f64,
    keep_alive_at: f64,
    failed_at: Option<f64>,
    rest: f64,
}

impl Repair {
    /// Says whether there is a session that takes datagrams.
    pub fn set_session(&mut self, is_open: bool, now: f64) {
        (self.has_session, self.probe_at) = (is_open, now);
        self.uses_datagrams &= is_open;
        if is_open {
            self.start_numbering(now);
        }
    }

    fn start_numbering(&mut self, now: f64) {
        if !mem::replace(&mut self.is_numbering, true) {
            self.plain.push_back(Vec::new());
            self.keep_alive_at = now + KEEP_STREAM_ALIVE;
        }
    }

    /// Whether messages now leave in datagrams.
    pub fn uses_datagrams(&self) -> bool {
        self.uses_datagrams
    }

    /// The recent share of datagrams that were lost, in the worse direction.
    pub fn loss(&self) -> f64 {
        f64::from(self.meter.loss().max(self.reported_loss)) / 256.0
    }

    /// The message is not empty.
    pub fn send(&mut self, message: &[u8], now: f64) {
        if self.is_numbering {
            self.sender.push(message, now)
        } else {
            self.plain.push_back(message.to_vec())
        }
    }

    /// Takes a message from the stream, and returns `true` if it is the reader's as it stands. Otherwise the reader takes
    /// [`next_message`](Self::next_message) until there is none.
    pub fn receive_stream(&mut self, bytes: &[u8], now: f64) -> Result<bool, RepairError> {
        if self.peer_is_numbering {
            let bundle = self.read(bytes)?;
            bundle.pieces.clone().try_for_each(|piece| self.receiver.insert_from_stream(piece))?;
            self.note(bundle, now);
        } else if bytes.is_empty() {
            self.peer_is_numbering = true;
            self.start_numbering(now);
        } else {
            return Ok(true);
        }
        Ok(false)
    }

    /// A datagram that is malformed is ignored, and so is one that overtakes the last plain message.
    pub fn receive_datagram(&mut self, bytes: &[u8], now: f64) {
        let Some(bundle) = self.read(bytes).ok().filter(|_| bytes.len() <= MAX_DATAGRAM) else { return };
        self.meter.count(bundle.serial);
        if !self.peer_is_numbering {
            return;
        }
        if !self.hears(now) {
            self.acknowledge_at = Some(now);
        }
        self.heard = Some(now);
        bundle.pieces.clone().for_each(|piece| self.receiver.insert_from_datagram(piece));
        self.note(bundle, now);
    }

    fn read<'a>(&self, bytes: &'a [u8]) -> Result<Bundle<'a>, RepairError> {
        let bundle = Bundle::read(bytes)?;
        if bundle.receipt.received > self.sender.end() {
            return Err(RepairError::Malformed("a piece was acknowledged before it was sent".into()));
        }
        Ok(bundle)
    }

    fn note(&mut self, Bundle { receipt, pieces, .. }: Bundle<'_>, now: f64) {
        self.sender.acknowledge(&receipt, now);
        self.reported_loss = receipt.loss;
        if let count @ 1.. = pieces.count() as u32 {
            self.unacknowledged = self.unacknowledged.saturating_add(count);
            let wait = if self.unacknowledged < ACKNOWLEDGE_EVERY { ACKNOWLEDGE_WITHIN } else { 0.0 };
            self.acknowledge_at = Some(self.acknowledge_at.unwrap_or(f64::INFINITY).min(now + wait));
        }
        let has_rested = self.failed_at.is_none_or(|failed| now >= failed + self.rest);
        if receipt.hears && self.has_session && !self.uses_datagrams && has_rested {
            self.uses_datagrams = true;
            self.sender.restart_wait(now);
        }
    }

    fn hears(&self, now: f64) -> bool {
        self.heard.is_some_and(|heard| now < heard + HEARS_FOR)
    }

    /// Whether [`next_message`](Self::next_message) has pieces to look at.
    pub fn has_unread(&self) -> bool {
        self.receiver.has_unread()
    }

    /// The next message, which may have `limit` bytes.
    pub fn next_message(&mut self, limit: usize) -> Result<Option<Vec<u8>>, RepairError> {
        self.receiver.next_message(limit)
    }

    fn give_up_at(&self) -> f64 {
        let since = self.sender.waiting_since().unwrap_or(f64::INFINITY);
        since + (3.0 * self.sender.patience()).clamp(GIVE_UP_AFTER, GIVE_UP_BY)
    }

    fn choose_path(&mut self, now: f64) {
        if self.uses_datagrams && now >= self.give_up_at() {
            let is_repeated = self.failed_at.replace(now).is_some_and(|last| now < last + FORGIVE_AFTER);
            self.rest = if is_repeated { LONGEST_REST.min(self.rest + REST_STEP) } else { 0.0 };
            self.uses_datagrams = false;
        }
        self.uses_datagrams &= !self.sender.is_overfull();
    }

    fn receipt(&self, now: f64) -> Receipt {
        Receipt {
            copies: self.meter.copies(),
            hears: self.hears(now),
            loss: self.meter.loss(),
            received: self.receiver.received(),
            held: self.receiver.held(),
        }
    }

    /// When the stream next has something to carry, if nothing happens first. It may be in the past, or infinite.
    pub fn stream_deadline(&self) -> f64 {
        if !self.plain.is_empty() {
            0.0
        } else if !self.is_numbering {
            f64::INFINITY
        } else if self.uses_datagrams && !self.sender.is_overfull() {
            self.keep_alive_at.min(self.give_up_at())
        } else if self.sender.has_unstreamed() {
            0.0
        } else {
            self.keep_alive_at.min(self.acknowledge_at.unwrap_or(f64::INFINITY))
        }
    }

    /// As [`stream_deadline`](Self::stream_deadline), for datagrams.
    pub fn datagram_deadline(&self) -> f64 {
        match (self.has_session, self.uses_datagrams) {
            (false, _) => f64::INFINITY,
            (true, false) => self.probe_at,
            (true, true) => self.sender.due().min(self.acknowledge_at.unwrap_or(f64::INFINITY)),
        }
    }

    /// The earlier of the two.
    pub fn deadline(&self) -> f64 {
        self.stream_deadline().min(self.datagram_deadline())
    }

    /// The next message for the stream.
    pub fn poll_stream(&mut self, now: f64) -> Option<Vec<u8>> {
        self.choose_path(now);
        if now < self.stream_deadline() {
            return None;
        }
        self.plain.pop_front().or_else(|| {
            let mut out = Vec::new();
            let mut bundle = BundleWriter::new(&mut out, MAX_STREAM_BUNDLE, 0, self.receipt(now));
            if !self.uses_datagrams {
                self.sender.fill_stream(&mut bundle, now);
                (self.acknowledge_at, self.unacknowledged) = (None, 0);
            }
            self.keep_alive_at = now + KEEP_STREAM_ALIVE;
            Some(out)
        })
    }

    /// Appends the next datagram to `out`, if there is one. An owner whose link is full does not ask until it has room, and is
    /// then given fewer and fuller datagrams, without copies.
    pub fn poll_datagram(&mut self, now: f64, out: &mut Vec<u8>) -> bool {
        self.choose_path(now);
        if now < self.datagram_deadline() {
            return false;
        }
        let mut bundle = BundleWriter::new(out, MAX_DATAGRAM, self.serial, self.receipt(now));
        self.serial = self.serial.wrapping_add(1);
        if self.uses_datagrams {
            self.sender.fill_datagram(&mut bundle, now);
            (self.acknowledge_at, self.unacknowledged) = (None, 0);
        } else {
            self.probe_at = now + PROBE_EVERY;
        }
        true
    }
}
