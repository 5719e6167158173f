//! Keeps pieces until they are acknowledged, and chooses those that each bundle carries.

use std::collections::VecDeque;

use super::ACKNOWLEDGE_WITHIN;
use super::bundle::{BundleWriter, MAX_PIECE, Piece, Receipt, WINDOW};

/// A copy waits this long for a later message to ride with, which is a little over a tick at 30 Hz.
const COPY_WAIT: f64 = 45.0;
/// A copy that left sooner than this would share its original's fate.
const COPY_SPACING: f64 = 8.0;
/// While an acknowledgement is overdue, this many bytes of the oldest pieces ride with every message, so that the first
/// datagram after a burst of losses makes up for all of them.
const CATCH_UP_BYTES: usize = 2048;
/// A piece that waits this long to leave, or a round trip this much above the least, shows that the link is full.
const FULL_WAIT: f64 = 25.0;
const FULL_DELAY: f64 = 150.0;
/// For how long after that it gets no copies.
const FULL_FOR: f64 = 1000.0;
/// How far the least round trip rises with each sample, so that it follows a change of network.
const LEAST_DRIFT: f64 = 0.25;
const FIRST_ROUND_TRIP: f64 = 200.0;
const LONGEST_ROUND_TRIP: f64 = 2000.0;
/// Past this, the stream carries what is kept, and it is then kept no longer.
const MAX_KEPT_BYTES: usize = 256 << 10;
/// What a piece costs beside its bytes.
const PIECE_COST: usize = 64;

#[derive(Debug)]
struct Kept {
    bytes: Vec<u8>,
    is_continued: bool,
    sends: u32,
    /// When it was first sent; until then, when it was queued.
    since: f64,
    last_sent: f64,
    /// The peer has it, beyond a gap.
    is_held: bool,
}

impl Kept {
    fn write(&mut self, number: u64, bundle: &mut BundleWriter<'_>, now: f64) -> bool {
        let fits = bundle.add(Piece { number, is_continued: self.is_continued, bytes: &self.bytes });
        if fits {
            self.since = if self.sends == 0 { now } else { self.since };
            (self.sends, self.last_sent) = (self.sends.saturating_add(1), now);
        }
        fits
    }
}

#[derive(Debug)]
pub(super) struct Sender {
    kept: VecDeque<Kept>,
    kept_bytes: usize,
    /// The number of the first in `kept`. It is past `acknowledged` only if pieces were left to the stream.
    first: u64,
    acknowledged: u64,
    /// The stream has had no piece from this one on.
    unstreamed: u64,
    /// Since when the peer has owed an acknowledgement of the oldest piece. A path that falls ever further behind still
    /// acknowledges, so the time of the last acknowledgement would not do.
    waiting_since: f64,
    copies: u8,
    full_until: f64,
    round_trip: f64,
    deviation: f64,
    least_round_trip: f64,
}

impl Default for Sender {
    fn default() -> Self {
        Self {
            kept: VecDeque::new(),
            kept_bytes: 0,
            first: 0,
            acknowledged: 0,
            unstreamed: 0,
            waiting_since: 0.0,
            copies: 0,
            full_until: 0.0,
            round_trip: FIRST_ROUND_TRIP,
            deviation: 0.0,
            least_round_trip: f64::INFINITY,
        }
    }
}

impl Sender {
    /// The number that the next piece will have.
    pub fn end(&self) -> u64 {
        self.first + self.kept.len() as u64
    }

    pub fn push(&mut self, message: &[u8], now: f64) {
        if self.kept.is_empty() {
            self.waiting_since = now;
        }
        let mut chunks = message.chunks(MAX_PIECE).peekable();
        while let Some(chunk) = chunks.next() {
            self.kept_bytes += chunk.len() + PIECE_COST;
            let (bytes, is_continued) = (chunk.to_vec(), chunks.peek().is_some());
            self.kept.push_back(Kept {
                bytes,
                is_continued,
                sends: 0,
                since: now,
                last_sent: now,
                is_held: false,
            });
        }
    }

    pub fn is_overfull(&self) -> bool {
        self.kept_bytes > MAX_KEPT_BYTES
    }

    /// `None` if nothing is owed.
    pub fn waiting_since(&self) -> Option<f64> {
        (!self.kept.is_empty()).then_some(self.waiting_since)
    }

    pub fn restart_wait(&mut self, now: f64) {
        self.waiting_since = now;
    }

    /// How long an acknowledgement may take.
    pub fn patience(&self) -> f64 {
        self.round_trip + 2.0 * self.deviation + ACKNOWLEDGE_WITHIN + 10.0
    }

    fn pop(&mut self) -> Option<Kept> {
        let piece = self.kept.pop_front()?;
        self.first += 1;
        self.kept_bytes -= piece.bytes.len() + PIECE_COST;
        Some(piece)
    }

    /// The receipt counts no more pieces than [`Self::end`].
    pub fn acknowledge(&mut self, receipt: &Receipt, now: f64) {
        self.copies = receipt.copies;
        self.acknowledged = self.acknowledged.max(receipt.received);
        // The newest piece that is news has most likely come at its first try.
        let mut newest_sent = None;
        while self.first < self.acknowledged
            && let Some(piece) = self.pop()
        {
            newest_sent = (!piece.is_held).then_some(piece.since);
            let next = self.kept.front().filter(|next| next.sends > 0);
            let owed = next.map_or(now, |next| now.min(next.since + self.least_round_trip));
            self.waiting_since = self.waiting_since.max(owed);
        }
        for bit in 0..u128::BITS - receipt.held.leading_zeros() {
            let index = (receipt.received + 1 + u64::from(bit)).checked_sub(self.first);
            if let Some(piece) = index.and_then(|index| self.kept.get_mut(index as usize))
                && receipt.held >> bit & 1 == 1
                && !piece.is_held
            {
                (piece.is_held, newest_sent) = (true, Some(piece.since));
            }
        }
        if let Some(sent) = newest_sent {
            self.measure((now - sent).min(LONGEST_ROUND_TRIP), now);
        }
    }

    fn measure(&mut self, sample: f64, now: f64) {
        if self.least_round_trip.is_infinite() {
            self.round_trip = sample;
        }
        self.deviation += ((sample - self.round_trip).abs() - self.deviation) / 4.0;
        self.round_trip += (sample - self.round_trip) / 8.0;
        self.least_round_trip = sample.min(self.least_round_trip + LEAST_DRIFT);
        if sample.min(self.round_trip) > self.least_round_trip + FULL_DELAY {
            self.full_until = now + FULL_FOR;
        }
    }

    /// How many of `kept` may travel in datagrams.
    fn window(&self) -> usize {
        (self.acknowledged + WINDOW).saturating_sub(self.first) as usize
    }

    /// When a piece next needs a datagram, if no later message gives it a ride.
    pub fn due(&self) -> f64 {
        let patience = self.patience();
        let due = |piece: &Kept| match piece.sends {
            0 => piece.since,
            sends if sends <= self.copies.into() && piece.last_sent >= self.full_until => {
                piece.last_sent + COPY_WAIT
            }
            _ => piece.last_sent + patience,
        };
        let missing = self.kept.iter().take(self.window()).filter(|piece| !piece.is_held);
        missing.map(due).fold(f64::INFINITY, f64::min)
    }

    /// Adds what is due and what may ride with it, oldest first, until the datagram is full.
    pub fn fill_datagram(&mut self, bundle: &mut BundleWriter<'_>, now: f64) {
        let (patience, window) = (self.patience(), self.window());
        let has_waited = |piece: &Kept| piece.sends == 0 && now > piece.since + FULL_WAIT;
        if self.kept.iter().take(window).any(has_waited) {
            self.full_until = now + FULL_FOR;
        }
        let is_overdue = self.kept.front().is_some_and(|piece| now >= piece.since + patience);
        let mut older_bytes = 0;
        for (number, piece) in (self.first..).zip(&mut self.kept).take(window) {
            if piece.is_held {
                continue;
            }
            let wants_copy = piece.sends <= self.copies.into() || is_overdue && older_bytes < CATCH_UP_BYTES;
            let rides = wants_copy && now >= self.full_until && now >= piece.last_sent + COPY_SPACING;
            older_bytes += piece.bytes.len();
            if (piece.sends == 0 || now >= piece.last_sent + patience || rides)
                && !piece.write(number, bundle, now)
            {
                break;
            }
        }
    }

    pub fn has_unstreamed(&self) -> bool {
        self.unstreamed.max(self.first) < self.end()
    }

    /// Adds the pieces that the stream has not had, until the bundle is full.
    pub fn fill_stream(&mut self, bundle: &mut BundleWriter<'_>, now: f64) {
        self.unstreamed = self.unstreamed.max(self.first);
        while let Some(piece) = self.kept.get_mut((self.unstreamed - self.first) as usize)
            && piece.write(self.unstreamed, bundle, now)
        {
            self.unstreamed += 1;
        }
        while self.is_overfull() && self.first < self.unstreamed {
            self.pop();
        }
    }
}
