//! What a room needs to play on after a panic.

use std::collections::VecDeque;

use std::time::{Duration, Instant};

use tickwire_room::host::{Blueprint, Checkpoint, Machine, Recovery};

use crate::store::{Increment, Saved};

/// A room is given up at the panic that follows this many within the window.
const MAX_PANICS: usize = 3;
const WINDOW: Duration = Duration::from_secs(60);

pub(super) struct Fallback {
    /// The newest, stored or not. So it holds all work that has started, and needs no store to come back from.
    checkpoint: Checkpoint,
    /// How many whole checkpoints it has been given, through all of the room's panics.
    wholes: u64,
    panics: VecDeque<Instant>,
}

impl Fallback {
    pub fn new(saved: Vec<u8>) -> Self {
        let checkpoint = Checkpoint { whole: saved.into(), increment: None };
        Self { checkpoint, wholes: 0, panics: VecDeque::new() }
    }

    /// Keeps a new checkpoint, and gives it in the form that a store takes.
    pub fn update(&mut self, checkpoint: Checkpoint) -> Saved {
        self.wholes += u64::from(!checkpoint.is_increment());
        self.checkpoint = checkpoint.clone();
        let increment = checkpoint.increment.map(|bytes| Increment { base: self.wholes, bytes });
        Saved { increment, ..Saved::whole(checkpoint.whole) }
    }

    pub fn has_given_up(&self) -> bool {
        self.panics.len() > MAX_PANICS
    }

    /// The room as it goes on, or as it has ended. `None` if the checkpoint cannot be loaded.
    pub fn recover(&mut self, blueprint: &Blueprint, failed: &mut Machine, now: Instant) -> Option<Machine> {
        self.panics.retain(|&panic| now - panic < WINDOW);
        self.panics.extend(failed.has_panicked().then_some(now));
        let recovery = if self.has_given_up() { Recovery::End } else { Recovery::PlayOn };
        blueprint.recover(failed, &self.checkpoint.to_vec(), recovery)
    }
}
