//! One connection to a seat: what it has been sent, how far behind it is, and its next frame.

use std::time::Duration;

use tickwire_protocol::frame::Spawn;
use tickwire_protocol::{Close, Put, Record, Tick};

use super::record::SeatRecord;
use crate::calls::CallLog;
use crate::definition::{FrameIntervals, Intervals};
use crate::interest::Observer;
use crate::rate::{Rate, RateCounter};
use crate::replication::{Frame, Overhead};

/// Bytes of snapshots that may be unacknowledged. A link of 1 Mbit/s carries them in about a second, well inside the time
/// after which a client counts as stalled.
const PAGING_BYTES: u32 = 128 * 1024;
const MIN_PAGING_BYTES: u32 = 4 * 1024;

/// Commands are acknowledged in batches of this many, or of this many bytes, or else with the heartbeat.
const REPORT_COMMANDS: u64 = 16;
const REPORT_BYTES: usize = 16 * 1024;

/// A burst of calls this large is acknowledged at once, so that the next finds room in the log.
const PROMPT_CALL_BYTES: usize = 2048;
/// How many seconds of unspent messages a client may save up. What a stall held back arrives all at once, and a client gives
/// up a connection that has stalled for five.
const SAVED_SECONDS: u64 = 5;

/// Names a connection. The host chooses it, and never uses one twice.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub u64);

/// Where a room's messages go.
pub trait Outbox {
    fn send(&mut self, to: ConnectionId, message: &[u8]);

    /// Sends the reason, and then closes the transport. The room has already forgotten the connection.
    fn close(&mut self, to: ConnectionId, close: &Close);
}

/// What every frame of one tick shares.
pub(crate) struct FrameContext<'a> {
    /// The frame's number. A connection counts all but its timeouts in frames.
    pub tick: Tick,
    pub clock: Duration,
    pub scene: u64,
    pub scene_name: &'a str,
    pub intervals: &'a FrameIntervals,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    /// Told of a scene, and not yet ready.
    #[default]
    Loading,
    /// Reset for falling behind. It starts again once it acknowledges this tick.
    Stalled(Tick),
    /// Getting its first pages.
    Paging,
    Live,
}

#[derive(Default)]
pub(crate) struct SeatConnection {
    id: ConnectionId,
    /// It watches a replay, and so is not told of the player's inputs and commands.
    is_viewer: bool,
    phase: Phase,
    scene: u64,
    sent: Tick,
    acknowledged: Tick,
    /// By the clock for timeouts, as is the count of messages.
    heard: Tick,
    /// Whether the last frame had motion, and so must be followed by one.
    moving: bool,
    paging_limit: u32,
    /// Snapshot bytes that may be unacknowledged, and the last tick that had any.
    paged: u32,
    paged_at: Tick,
    reported_commands: u64,
    unreported_bytes: usize,
    reported_input: u64,
    /// They go with the next receipt for an input.
    spawns: Vec<Spawn>,
    ping: Option<(u32, Duration)>,
    messages: RateCounter,
}

impl SeatConnection {
    pub fn new(id: ConnectionId, now: Tick, elapsed: Tick, scene: u64, commands_applied: u64) -> Self {
        Self {
            id,
            scene,
            sent: now,
            acknowledged: now,
            heard: elapsed,
            paging_limit: PAGING_BYTES,
            reported_commands: commands_applied,
            messages: RateCounter::starting_at(elapsed.0),
            ..Self::default()
        }
    }

    pub fn is_loading(&self) -> bool {
        self.phase == Phase::Loading
    }

    pub fn is_live(&self) -> bool {
        self.phase == Phase::Live
    }

    /// The scene that the client was last told of.
    pub fn scene(&self) -> u64 {
        self.scene
    }

    /// The ticks since the client's last packet.
    #[inline]
    pub fn silence(&self, elapsed: Tick) -> u64 {
        elapsed.since(self.heard)
    }

    #[inline]
    pub fn acknowledge(&mut self, tick: Tick, elapsed: Tick) {
        self.acknowledged = self.acknowledged.max(tick.min(self.sent));
        self.heard = elapsed;
    }

    /// Counts messages. Returns whether they are within `per_second`, with what earlier seconds left unspent.
    #[inline]
    pub fn spend(&mut self, messages: u32, per_second: u32, intervals: &Intervals) -> bool {
        let rate =
            Rate { per_second: per_second.into(), saved_seconds: SAVED_SECONDS, second: intervals.second };
        self.messages.spend(messages.into(), self.heard.0, rate)
    }

    /// Takes the client's word that it has loaded `scene`. Returns whether that is the one that it was waiting for.
    pub fn make_ready(&mut self, scene: u64) -> bool {
        let awaited = self.phase == Phase::Loading && scene == self.scene;
        if awaited {
            self.phase = Phase::Paging;
        }
        awaited
    }

    pub fn mark_as_viewer(&mut self) {
        self.is_viewer = true;
    }

    #[inline]
    pub fn id(&self) -> ConnectionId {
        self.id
    }

    pub fn note_ping(&mut self, id: u32, clock: Duration) {
        self.ping = Some((id, clock));
    }

    /// A client that has had the receipt for that input has already given up its prediction.
    pub fn note_spawn(&mut self, spawn: Spawn) {
        if self.is_live() && spawn.input > self.reported_input && !self.is_viewer {
            self.spawns.push(spawn);
        }
    }

    #[inline]
    pub fn note_applied(&mut self, bytes: usize) {
        self.unreported_bytes += bytes;
    }

    #[inline]
    pub fn has_frame_for(&self, tick: Tick) -> bool {
        self.sent == tick
    }

    /// The last frame that it was sent, if it needs no other until something happens. A pong can wait for the heartbeat.
    pub fn settled_since(&self, record: &SeatRecord, intervals: &FrameIntervals) -> Option<Tick> {
        let is_answered =
            self.reported_commands == record.commands_applied && self.reported_input == record.last_input;
        (self.is_live() && !self.moving && is_answered && !self.is_behind(intervals)).then_some(self.sent)
    }

    /// Kernel buffers hide a stall, so it is told from acknowledgements.
    #[inline]
    fn is_behind(&self, intervals: &FrameIntervals) -> bool {
        self.sent.since(self.acknowledged) > intervals.stall
    }

    /// Whether it is half way to a stall.
    pub fn is_falling_behind(&self, intervals: &FrameIntervals) -> bool {
        self.sent.since(self.acknowledged) > intervals.stall / 2
    }

    /// Tells the client of a new scene, after the calls that were made in the old one.
    #[inline]
    pub fn write_scene(&mut self, context: &FrameContext<'_>, calls: &mut CallLog, frame: &mut Frame<'_>) {
        if self.scene == context.scene {
            return;
        }
        if self.is_live() {
            frame.write(Overhead::Calls, |out| calls.write(self.scene, out));
        }
        frame.drop_pages();
        self.spawns.clear();
        frame.control(Record::Scene, context.scene);
        frame.write(Overhead::Control, |out| out.put_str(context.scene_name));
        (self.scene, self.phase) = (context.scene, Phase::Loading);
    }

    /// Resets a client that has fallen behind, and restarts one that has caught up. Returns whether it was reset.
    #[inline]
    pub fn check_stall(&mut self, context: &FrameContext<'_>, frame: &mut Frame<'_>) -> bool {
        let behind = self.is_behind(context.intervals);
        match self.phase {
            Phase::Stalled(since) if self.acknowledged >= since && !behind => self.phase = Phase::Paging,
            Phase::Paging | Phase::Live if behind => {
                frame.drop_pages();
                self.spawns.clear();
                frame.control(Record::Reset, 0);
                frame.control(Record::Prompt, 0);
                // If it was the snapshots that choked the link, the next try must be gentler.
                self.paging_limit = (self.paging_limit / 2).max(MIN_PAGING_BYTES);
                self.phase = Phase::Stalled(context.tick);
                return true;
            }
            _ => {}
        }
        false
    }

    /// Sends as many of the pages that the client lacks as its link can carry.
    #[inline]
    pub fn write_pages(&mut self, context: &FrameContext<'_>, observer: Observer<'_>, frame: &mut Frame<'_>) {
        if !matches!(self.phase, Phase::Paging | Phase::Live) || frame.is_synced() {
            return;
        }
        if self.acknowledged >= self.paged_at {
            // A link that carried all it was allowed, and quickly, can carry twice as much without stalling.
            let quickly = context.tick.since(self.paged_at) <= context.intervals.stall / 4;
            if self.paged >= self.paging_limit && quickly {
                self.paging_limit = (self.paging_limit * 2).min(PAGING_BYTES);
            }
            self.paged = 0;
        }
        let budget = self.paging_limit.saturating_sub(self.paged) as usize;
        let spent = frame.sync(observer, budget);
        if spent > 0 {
            (self.paged, self.paged_at) = (self.paged.saturating_add(spent as u32), context.tick);
            if spent >= budget {
                frame.control(Record::Prompt, 0);
            }
        }
        if self.phase == Phase::Paging && frame.is_synced() {
            frame.control(Record::Complete, 0);
            (self.phase, self.reported_input) = (Phase::Live, 0);
        }
    }

    /// A call waits for every page in view, so that it never runs before the state that it speaks of.
    #[inline]
    pub fn write_calls(&self, calls: &mut CallLog, frame: &mut Frame<'_>) {
        if self.is_live() && frame.is_synced() {
            let bytes = frame.write(Overhead::Calls, |out| calls.write(self.scene, out));
            if bytes >= PROMPT_CALL_BYTES {
                frame.control(Record::Prompt, 0);
            }
        }
    }

    /// Answers the client's inputs, commands and ping.
    #[inline]
    pub fn write_receipts(&mut self, context: &FrameContext<'_>, record: &SeatRecord, frame: &mut Frame<'_>) {
        if self.is_live() && self.reported_input != record.last_input && !self.is_viewer {
            frame.control(Record::Input, record.last_input);
            self.reported_input = record.last_input;
            for spawn in std::mem::take(&mut self.spawns) {
                frame.write(Overhead::Control, |out| spawn.write(out));
            }
        }
        let unreported = if self.is_viewer { 0 } else { record.commands_applied - self.reported_commands };
        let batch_is_full = unreported >= REPORT_COMMANDS || self.unreported_bytes >= REPORT_BYTES;
        if batch_is_full || (unreported > 0 && context.tick.0.is_multiple_of(context.intervals.heartbeat)) {
            frame.control(Record::Applied, record.commands_applied);
            (self.reported_commands, self.unreported_bytes) = (record.commands_applied, 0);
        }
        if let Some((id, received)) = self.ping.take() {
            frame.control(Record::Pong, id.into());
            let held = context.clock.saturating_sub(received).as_millis() as u64;
            frame.write(Overhead::Control, |out| out.put_uint(held));
        }
    }

    /// Appends the frame to `out`, unless it says nothing and no heartbeat is due. Returns whether it did.
    #[inline]
    pub fn finish_frame(&mut self, context: &FrameContext<'_>, frame: Frame<'_>, out: &mut Vec<u8>) -> bool {
        let (gap, intervals) = (context.tick.since(self.sent), context.intervals);
        let longest_gap = if self.is_behind(intervals) { intervals.stall } else { intervals.heartbeat };
        let was_moving = std::mem::replace(&mut self.moving, frame.has_motion());
        let is_due = self.moving || was_moving || frame.has_records() || gap >= longest_gap;
        if is_due {
            // The time that the room slept is not the client's delay.
            if gap > longest_gap && longest_gap == intervals.heartbeat {
                self.acknowledged = self.acknowledged + (gap - longest_gap);
            }
            self.sent = context.tick;
            frame.finish(gap, out);
        }
        is_due
    }
}
