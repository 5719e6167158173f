//! What a player has sent and the game has not yet seen.

use std::collections::{BTreeMap, VecDeque};

use smallvec::SmallVec;
use tickwire_protocol::packet::{Claim, MAX_BYTES, Stamp, WINDOW_BYTES, WINDOW_COMMANDS};
use tickwire_protocol::{EntityId, Tick};

use crate::buffers::kept_per_seat;

/// Inputs that may wait without being hurried. They absorb jitter, so that others see one step a tick.
const INPUT_CUSHION: usize = 2;

/// A command item as it came.
pub(crate) type Command = SmallVec<[u8; 64]>;

pub(crate) struct Input {
    pub stamp: Stamp,
    pub number: u64,
    pub value: SmallVec<[u8; 16]>,
}

pub(crate) struct OwnerWrite {
    pub scene: u64,
    pub claim: Claim,
    pub value: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Inbox {
    /// Command items as they came, and the length of each.
    commands: VecDeque<u8>,
    lengths: VecDeque<u32>,
    inputs: VecDeque<Input>,
    /// Each input spends one tick of room time, and this is the last one spent. So no rate of sending moves a player faster.
    spent: Tick,
    /// Commands wait until room time reaches this many ticks.
    held_until: f64,
    /// The newest for each entity.
    writes: BTreeMap<EntityId, OwnerWrite>,
    /// A scene that the client says it has loaded.
    ready: Option<u64>,
}

impl Inbox {
    pub fn new(now: Tick) -> Self {
        Self { spent: now, ..Self::default() }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.lengths.is_empty() && self.inputs.is_empty() && self.writes.is_empty() && self.ready.is_none()
    }

    /// Empties the inbox for a new connection, which sends its commands again.
    pub fn clear(&mut self) {
        *self = Self { held_until: self.held_until, ..Self::new(self.spent) };
    }

    /// Queues a command, unless the client has overrun its window.
    #[inline]
    pub fn push_command(&mut self, item: &[u8]) -> bool {
        let fits = self.lengths.len() < WINDOW_COMMANDS
            && self.commands.len() + item.len() <= WINDOW_BYTES + MAX_BYTES;
        if fits {
            self.commands.extend(item);
            self.lengths.push_back(item.len() as u32);
        }
        fits
    }

    /// The next command, if one is due.
    #[inline]
    pub fn pop_command(&mut self, now: Tick) -> Option<Command> {
        let length = self.lengths.pop_front_if(|_| self.held_until as u64 <= now.0)?;
        let command = self.commands.drain(..length as usize).collect();
        if self.lengths.is_empty() {
            self.commands.shrink_to(kept_per_seat::<u8>());
        }
        Some(command)
    }

    pub fn push_write(&mut self, write: OwnerWrite) {
        self.writes.insert(write.claim.entity, write);
    }

    #[inline]
    pub fn pop_write(&mut self) -> Option<OwnerWrite> {
        self.writes.pop_first().map(|(_, write)| write)
    }

    pub fn push_ready(&mut self, scene: u64) {
        self.ready = Some(scene);
    }

    #[inline]
    pub fn pop_ready(&mut self) -> Option<u64> {
        self.ready.take()
    }

    /// Puts off the next command. Parts of a tick add up.
    pub fn hold_commands(&mut self, now: Tick, ticks: f64) {
        self.held_until = self.held_until.max(now.0 as f64) + ticks;
    }

    /// The inputs that the player may make up for, and the ticks for which their commands are put off.
    pub fn pace(&self, now: Tick, catch_up: u32) -> (u64, Option<f64>) {
        let held_for = Some(self.held_until - now.0 as f64).filter(|&ticks| ticks > 0.0);
        (now.since(self.spent).min(u64::from(catch_up) + 1), held_for)
    }

    pub fn restore_pace(&mut self, now: Tick, credit: u64, held_for: Option<f64>) {
        (self.spent, self.held_until) = (now - credit, held_for.map_or(0.0, |ticks| now.0 as f64 + ticks));
    }

    /// The ticks that the player has not spent an input on, as of `now`.
    fn credit(&mut self, now: Tick, catch_up: u32) -> usize {
        self.spent = self.spent.max(now - (u64::from(catch_up) + 1));
        now.since(self.spent) as usize
    }

    /// Queues an input for the tick `next`. Returns whether that pushed out a stale one: an input that could never be made
    /// up for would only delay all those behind it.
    pub fn push_input(&mut self, input: Input, next: Tick, catch_up: u32) -> bool {
        self.inputs.push_back(input);
        let stale = self.inputs.len() > self.credit(next, catch_up) + INPUT_CUSHION + 1;
        stale && self.inputs.pop_front().is_some()
    }

    /// The next input for this tick, given how many it has had.
    pub fn pop_input(&mut self, now: Tick, catch_up: u32, applied: usize) -> Option<Input> {
        let wanted = applied == 0 || (applied == 1 && self.inputs.len() >= INPUT_CUSHION);
        if self.inputs.is_empty() || !wanted || self.credit(now, catch_up) == 0 {
            return None;
        }
        self.spent = self.spent + 1;
        self.inputs.pop_front()
    }
}
