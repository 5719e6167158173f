//! The steps that have lately been applied to a room, from which it can be played again.
//!
//! Steps gather in a segment, which starts at one of the checkpoints that the host takes anyway. So keeping the last two
//! segments costs a few bytes for each input, and no work on the state. A room that is recorded also gives each segment to
//! the host's [`Recorder`].

mod segment;
mod step;

use std::sync::Arc;

use tickwire_protocol::{Data, Form, Tick};

pub use self::segment::{Recorder, Segment};
pub(crate) use self::segment::{Run, Span, State, recording_name};
pub(crate) use self::step::{Joiner, Origin, Step};
use crate::buffers::kept_shared;

/// A little less than the time between routine checkpoints, so that each of those starts a segment.
const SEGMENT_SECONDS: f64 = 1.4;
/// A segment that reaches this size ends without waiting for a checkpoint.
const SEGMENT_BYTES: usize = 4 << 20;
/// A recording has the room's state no more often than this, and spends no more than so many bytes a second on it.
const STATE_SECONDS: f64 = 10.0;
const STATE_BYTES_PER_SECOND: f64 = 1000.0;

#[derive(Default)]
pub(crate) struct Journal {
    /// Those of the open segment. They and the time are all that a tick writes to.
    steps: Vec<u8>,
    now: Tick,
    /// `None` if the host has no recorder.
    tail: Option<Box<Tail>>,
    is_recorded: bool,
    /// Whether the open segment has more than the passing of time.
    is_eventful: bool,
    /// The room is itself being played from a recording.
    pub is_replay: bool,
    /// The game's own struct is too large to be in each tick's digest.
    pub digest_omits_game: bool,
}

struct Tail {
    recorder: Arc<dyn Recorder>,
    open: Segment,
    previous: Option<Segment>,
    /// The tick of the last state that the recorder was given, or of the first segment. `None` until it has had one.
    state_recorded: Option<Tick>,
    ends_early: bool,
}

impl Journal {
    pub fn start(recorder: Arc<dyn Recorder>, run: Run, now: Tick, state: Option<State>) -> Self {
        let span = Span { from: now, ..Span::default() };
        let open = Segment { run: Arc::new(run), span, state, steps: Vec::new(), opens_recording: false };
        let is_recorded = recorder.records_all();
        let tail = Tail { recorder, open, previous: None, state_recorded: None, ends_early: false };
        Self {
            steps: Vec::new(),
            now,
            tail: Some(Box::new(tail)),
            is_recorded,
            is_eventful: true,
            is_replay: false,
            digest_omits_game: false,
        }
    }

    /// The recorder, and the number of this run in its epoch.
    pub fn recorder(&self) -> Option<(Arc<dyn Recorder>, u64)> {
        self.tail.as_ref().map(|tail| (tail.recorder.clone(), tail.open.run.order.1))
    }

    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.is_recorded
    }

    /// Records the room from the start of its tail.
    pub fn record(&mut self) {
        self.is_recorded = self.tail.is_some();
    }

    /// Lets anyone watch what has been recorded so far.
    pub fn share(&mut self) {
        if let Some(tail) = &mut self.tail {
            tail.open.span.shared = Some(self.now);
        }
        self.end_segment_early();
    }

    /// Has the next checkpoint end the segment, however short, if the room is recorded.
    pub fn end_segment_early(&mut self) {
        if let Some(tail) = &mut self.tail {
            tail.ends_early = self.is_recorded;
        }
    }

    /// Notes a step, before it is applied.
    #[inline]
    pub fn note(&mut self, step: impl FnOnce() -> Step) {
        if self.tail.is_some() {
            let step = step();
            self.is_eventful |=
                !matches!(step, Step::Begin | Step::Simulate | Step::Send { .. } | Step::Pass { .. });
            step.encode(Form::Saved, &mut self.steps);
        }
    }

    /// As `note`, for a step that takes the clock to `now`.
    #[inline]
    pub fn note_time(&mut self, step: Step, now: Tick) {
        if self.steps.len() >= SEGMENT_BYTES {
            self.start_segment(None, false);
        }
        self.now = now;
        self.note(|| step);
    }

    /// Whether a checkpoint taken now should start a segment.
    pub fn wants_state(&self) -> bool {
        self.tail.as_ref().is_some_and(|tail| {
            tail.ends_early || tail.seconds(tail.open.span.from, self.now) >= SEGMENT_SECONDS
        })
    }

    /// A room that `can_sleep`, and has, keeps only the checkpoint that its host holds too.
    pub fn start_segment(&mut self, state: Option<State>, can_sleep: bool) {
        let Some(tail) = &mut self.tail else { return };
        let span = Span { number: tail.open.span.number + 1, from: self.now, ..Span::default() };
        let open =
            Segment { run: tail.open.run.clone(), span, state, steps: Vec::new(), opens_recording: false };
        let mut ended = std::mem::replace(&mut tail.open, open);
        (ended.span.to, ended.steps, tail.ends_early) = (self.now, std::mem::take(&mut self.steps), false);
        if self.is_recorded {
            tail.record(&ended);
        }
        if std::mem::take(&mut self.is_eventful) || !can_sleep {
            self.steps = tail.previous.replace(ended).map(|oldest| oldest.steps).unwrap_or_default();
            self.steps.clear();
            self.steps.shrink_to(kept_shared::<u8>());
        } else {
            tail.previous = None;
        }
    }

    /// The end that a recording would have if the room stopped now.
    pub fn open_segment(&self) -> Option<Segment> {
        let tail = self.tail.as_ref().filter(|_| self.is_recorded)?;
        Some(Segment { opens_recording: true, ..tail.last(self.steps.clone(), self.now) })
    }

    /// Hands over the tail of a room whose last step has panicked.
    #[cold]
    pub fn note_panic(&mut self) {
        self.note(|| Step::Panicked);
        let Some(tail) = &self.tail else { return };
        let segments = tail.previous.iter().cloned().chain([tail.last(self.steps.clone(), self.now)]);
        let unshared = |segment: Segment| Segment { span: Span { shared: None, ..segment.span }, ..segment };
        tail.recorder.keep_tail(segments.skip_while(|segment| !segment.is_a_start()).map(unshared).collect());
    }
}

impl Tail {
    fn seconds(&self, from: Tick, to: Tick) -> f64 {
        self.open.run.definition.settings.tick.as_secs_f64() * to.since(from) as f64
    }

    /// The open segment, as the end of its run.
    fn last(&self, steps: Vec<u8>, now: Tick) -> Segment {
        Segment { span: Span { to: now, is_last: true, ..self.open.span }, steps, ..self.open.clone() }
    }

    fn record(&mut self, segment: &Segment) {
        if self.state_recorded.is_none()
            && let Some(previous) = self.previous.clone()
        {
            self.append(previous);
        }
        self.append(segment.clone());
    }

    fn append(&mut self, mut segment: Segment) {
        let (Span { from, is_last, .. }, header) =
            (segment.span, segment.run.definition.checkpoint_header.len());
        let is_due = |state: &State, last: Tick| {
            let wait =
                (state.size().saturating_sub(header) as f64 / STATE_BYTES_PER_SECOND).max(STATE_SECONDS);
            is_last || self.seconds(last, from) >= wait
        };
        match (self.state_recorded, &segment.state) {
            _ if segment.is_stopped() => return,
            (None, _) if !segment.is_a_start() => return,
            (None, _) => (self.state_recorded, segment.opens_recording) = (Some(from), true),
            (Some(last), Some(state)) if is_due(state, last) => self.state_recorded = Some(from),
            (Some(_), _) => segment.state = None,
        }
        self.recorder.append(segment);
    }
}

/// However a run ends, its recording gets the last of it.
impl Drop for Journal {
    fn drop(&mut self) {
        if let Some(tail) = self.tail.as_mut().filter(|_| self.is_recorded) {
            tail.record(&tail.last(std::mem::take(&mut self.steps), self.now));
        }
    }
}
