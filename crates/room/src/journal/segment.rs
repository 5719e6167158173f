//! What a room hands its host to be written down.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tickwire_protocol::{Data, Tick};

use super::Origin;
use crate::definition::Definition;
use crate::stored_room::Checkpoint;

/// Takes what rooms record. It is called from their ticks, and so must never wait.
pub trait Recorder: Send + Sync {
    /// Whether every room is recorded, and not only those that ask.
    fn records_all(&self) -> bool;
    /// Bits that nobody can guess, for a recording's name.
    fn unique_bits(&self) -> u64;
    /// Adds to the recording that the segment names.
    fn append(&self, segment: Segment);
    /// Takes the last moments of a room that has panicked, which are a recording of their own.
    fn keep_tail(&self, tail: Vec<Segment>);
}

/// Short enough to be part of a room's id.
pub(crate) fn recording_name(game: &str, bits: u64) -> String {
    format!("{game:.32}-{bits:016x}")
}

/// A room from when it is made or loaded until it stops or goes back.
pub(crate) struct Run {
    pub definition: Arc<Definition>,
    pub room: String,
    /// The bits of its recording's name.
    pub recording: u64,
    /// The room's epoch, and how many runs came before this one in that epoch.
    pub order: (u64, u64),
    pub origin: Origin,
    pub is_stopped: AtomicBool,
}

/// Where a segment lies in its run.
#[derive(Data, Clone, Copy, Default)]
pub(crate) struct Span {
    pub number: u64,
    pub from: Tick,
    pub to: Tick,
    /// The game lets anyone watch the recording up to this tick.
    pub shared: Option<Tick>,
    pub is_last: bool,
}

/// A room between two steps. It still has its secrets.
#[derive(Clone)]
pub(crate) struct State {
    pub checkpoint: Checkpoint,
    /// By stamp.
    pub profiles: Vec<(String, Arc<str>)>,
}

impl State {
    pub fn size(&self) -> usize {
        self.checkpoint.whole.len() + self.checkpoint.increment.as_ref().map_or(0, |bytes| bytes.len())
    }
}

/// The steps between two checkpoints of a run.
#[derive(Clone)]
pub struct Segment {
    pub(crate) run: Arc<Run>,
    pub(crate) span: Span,
    /// From before its first step.
    pub(crate) state: Option<State>,
    pub(crate) steps: Vec<u8>,
    /// It is the first of its run that the recorder is given.
    pub(crate) opens_recording: bool,
}

impl Segment {
    /// That of its recording.
    pub fn name(&self) -> String {
        recording_name(self.game(), self.run.recording)
    }

    pub fn game(&self) -> &str {
        &self.run.definition.name
    }

    pub fn room(&self) -> &str {
        &self.run.room
    }

    /// About how much memory it holds.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.steps.len() + self.state.as_ref().map_or(0, State::size)
    }

    /// Has the room record no more until it is next loaded. Returns whether it was still recording.
    pub fn stop_recording(&self) -> bool {
        !self.run.is_stopped.swap(true, Ordering::Relaxed)
    }

    pub fn is_stopped(&self) -> bool {
        self.run.is_stopped.load(Ordering::Relaxed)
    }

    /// Whether a replay can begin with it.
    pub(super) fn is_a_start(&self) -> bool {
        self.state.is_some() || self.span.number == 0
    }
}
