//! Plays a recording, a tick at a time.

use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::{Close, Data, PlayerId, Reader, Type, TypeSpec};

use super::chunk::Content;
use super::difference::{FieldDifference, differences};
use super::file::{RecordedRun, Recording, RecordingError};
use crate::calls::Blob;
use crate::checkpoint::{self, LoadError};
use crate::journal::{Origin, Step};
use crate::machine::{
    Blueprint, Machine, NoConnections, OpenSeat, Played, ReplayedRoom, Status, Viewer, Viewing,
};
use crate::seat::Outbox;

/// What [`Replay::advance`] did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Ticked,
    /// The room was loaded again, after a move or a rollback. It has no viewer.
    Reloaded,
    Ended,
}

/// Something to be said about the tick that has just been played.
#[derive(Debug, Clone, PartialEq)]
pub enum Finding {
    /// What changed in it is not what did when it was recorded.
    OtherDigest,
    /// The room is not as the recording has it. Each has the replay's value, and then the recorded one.
    OtherState(Vec<FieldDifference>),
    Panic {
        message: String,
        was_recorded: bool,
    },
    /// The recorded room panicked here, and this one has not.
    NoPanic,
}

/// A place in a recording, and the room as it was there.
pub struct Replay {
    blueprint: Blueprint,
    recording: Arc<Recording>,
    step_type: Type,
    compares: bool,
    findings: Vec<Finding>,
    cursor: Cursor,
}

struct Cursor {
    room: ReplayedRoom,
    run: usize,
    segment: usize,
    steps: Blob,
    /// How many bytes of them have been read.
    read: usize,
    /// The step that starts the next tick. `None` once the run is over.
    next: Option<Step>,
    /// The steps that the tick under way still needs.
    unfinished: u8,
    /// A room that was just read counts every entity as changed, until its first frame.
    is_fresh: bool,
}

impl Replay {
    /// Starts at the recording's beginning. With `compares`, the room is held to each recorded digest and state.
    pub fn open(
        blueprint: &Blueprint,
        recording: Arc<Recording>,
        compares: bool,
    ) -> Result<Self, RecordingError> {
        if let Some(what) = recording.runs.iter().find_map(|run| run.differs_from(blueprint, compares)) {
            return Err(RecordingError::OtherBuild(what));
        }
        blueprint.introduce_recorded(&recording.runs[0].heading.neighbours);
        let (cursor, step_type) = (Cursor::at(blueprint, &recording, 0, 0)?, Step::ty(TypeSpec::SAVED));
        let mut replay = Self {
            blueprint: blueprint.clone(),
            recording,
            step_type,
            compares,
            findings: Vec::new(),
            cursor,
        };
        replay.play_until_tick(Duration::ZERO, &mut NoConnections)?;
        Ok(replay)
    }

    pub fn machine(&self) -> &Machine {
        self.cursor.room.machine()
    }

    pub fn position(&self) -> u64 {
        self.recording.runs[self.cursor.run].position_of(self.machine().now())
    }

    pub fn tick_length(&self) -> Duration {
        self.blueprint.settings().tick
    }

    pub(super) fn run(&self) -> usize {
        self.cursor.run
    }

    pub(super) fn recorded_value(&self) -> Option<Vec<u8>> {
        self.cursor.room.recorded_value()
    }

    pub(super) fn has_more_of_run(&self) -> bool {
        self.cursor.next.is_some()
    }

    /// Takes those since the last call.
    pub fn findings(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.findings)
    }

    /// Plays a tick, and what was applied between it and the next. `clock` serves only to answer a viewer's pings.
    pub fn advance(&mut self, clock: Duration, out: &mut dyn Outbox) -> Result<Progress, RecordingError> {
        let Cursor { run, segment, .. } = self.cursor;
        let step = match self.cursor.next.take() {
            None if run + 1 == self.recording.runs.len() => return Ok(Progress::Ended),
            None => return self.start(run + 1, 0).map(|()| Progress::Reloaded),
            Some(_) if self.machine().now() >= self.recording.runs[run].segments[segment].span.to => {
                return Err(RecordingError::Damaged);
            }
            Some(Step::Pass { ticks: ticks @ 2.. }) => {
                self.cursor.next = Some(Step::Pass { ticks: ticks - 1 });
                return self.play(Step::Pass { ticks: 1 }, clock, out).map(|()| Progress::Ticked);
            }
            Some(step) => step,
        };
        self.play(step, clock, out)?;
        self.play_until_tick(clock, out).map(|()| Progress::Ticked)
    }

    /// As [`advance`](Self::advance), for a replay that nobody watches.
    pub fn advance_unseen(&mut self) -> Result<Progress, RecordingError> {
        self.advance(Duration::ZERO, &mut NoConnections)
    }

    /// Goes as near to a position, and not past it, as it can without playing. Any viewer must be shown a seat again.
    pub fn approach(&mut self, position: u64) -> Result<(), RecordingError> {
        let index = self.recording.runs.iter().rposition(|run| run.position <= position).unwrap_or(0);
        let run = &self.recording.runs[index];
        let is_usable = |segment: &usize| {
            let segment = &run.segments[*segment];
            segment.has_state && run.position_of(segment.span.from) <= position
        };
        let nearest =
            (1..run.segments.len()).rfind(is_usable).filter(|_| !self.blueprint.has_unsaved_fields());
        let start = (index, nearest.unwrap_or(0));
        self.cursor.room.hide();
        if self.cursor.run != index || self.cursor.segment < start.1 || self.position() > position {
            self.start(index, start.1)?;
        }
        Ok(())
    }

    pub(super) fn start(&mut self, run: usize, segment: usize) -> Result<(), RecordingError> {
        self.cursor = Cursor::at(&self.blueprint, &self.recording, run, segment)?;
        self.play_until_tick(Duration::ZERO, &mut NoConnections)
    }

    fn play_until_tick(&mut self, clock: Duration, out: &mut dyn Outbox) -> Result<(), RecordingError> {
        while self.machine().status() != Status::Failed
            && let Some(step) = self.read_step()?
        {
            if matches!(step, Step::Begin | Step::Pass { .. }) {
                self.cursor.next = Some(step);
                break;
            }
            self.play(step, clock, out)?;
        }
        Ok(())
    }

    fn play(&mut self, mut step: Step, clock: Duration, out: &mut dyn Outbox) -> Result<(), RecordingError> {
        let cursor = &mut self.cursor;
        match &mut step {
            Step::Begin => cursor.unfinished = 2,
            Step::Simulate => cursor.unfinished = 1,
            Step::Send { digest } => {
                if cursor.is_fresh || !self.compares {
                    *digest = 0;
                }
                cursor.unfinished = 0;
                cursor.is_fresh &= !cursor
                    .room
                    .machine()
                    .now()
                    .0
                    .is_multiple_of(self.blueprint.settings().send_every.into());
            }
            // The game has been mended, so the tick that was cut off runs to its end.
            Step::Panicked => {
                self.findings.push(Finding::NoPanic);
                let rest = [Step::Simulate, Step::Send { digest: 0 }]
                    .into_iter()
                    .skip(2 - usize::from(cursor.unfinished));
                return rest
                    .chain([Step::FollowUps, Step::Sweep])
                    .try_for_each(|step| self.play(step, clock, out));
            }
            _ => {}
        }
        match cursor.room.play(step, clock, out) {
            Played::AsRecorded | Played::Overflowed => {}
            Played::OtherDigest => self.findings.push(Finding::OtherDigest),
            Played::Panicked(message) => {
                let was_recorded = self.ends_in_panic_now()?;
                self.findings.push(Finding::Panic { message, was_recorded });
            }
        }
        Ok(())
    }

    /// Whether the recorded room panicked in the same step. The step may have noted others before it did.
    fn ends_in_panic_now(&mut self) -> Result<bool, RecordingError> {
        loop {
            match self.read_step()? {
                Some(Step::Panicked) => return Ok(true),
                Some(Step::End { .. } | Step::FollowUps | Step::Contact { .. }) => {}
                _ => return Ok(false),
            }
        }
    }

    /// The run's next step, if it has one.
    fn read_step(&mut self) -> Result<Option<Step>, RecordingError> {
        let cursor = &mut self.cursor;
        while cursor.read == cursor.steps.len() {
            if cursor.segment + 1 == self.recording.runs[cursor.run].segments.len() {
                return Ok(None);
            }
            let Content { state, steps } = self.recording.content(cursor.run, cursor.segment + 1)?;
            (cursor.segment, cursor.steps, cursor.read) = (cursor.segment + 1, steps, 0);
            if let Some((recorded, _)) = state.filter(|_| self.compares)
                && let Some(own) = cursor.room.recorded_value()
            {
                let found = differences(self.blueprint.saved_type(), &own, &recorded)
                    .ok_or(RecordingError::Damaged)?;
                self.findings.extend((!found.is_empty()).then_some(Finding::OtherState(found)));
            }
        }
        let reader = &mut Reader::new(&cursor.steps[cursor.read..]);
        let step = Step::decode(&self.step_type, reader).map_err(|_| RecordingError::Damaged)?;
        cursor.read = cursor.steps.len() - reader.rest().len();
        Ok(Some(step))
    }

    /// Welcomes a viewer, who from now on is sent what this player was. Returns whether the player has a seat.
    pub fn show(&mut self, player: PlayerId, viewer: &Viewer<'_>, out: &mut dyn Outbox) -> bool {
        self.machine().status() == Status::Running && self.cursor.room.show(player, viewer, out)
    }

    pub fn viewing(&self) -> Viewing {
        self.cursor.room.viewing()
    }

    /// Takes a viewer's packet, which changes nothing in the room. An error ends the viewing.
    pub fn hear_viewer(&mut self, packet: &[u8], clock: Duration) -> Result<(), Close> {
        self.cursor.room.hear_viewer(packet, clock)
    }

    /// The room, to be driven by a host from here on, and the seats of those who were connected.
    pub fn into_live(self) -> (Machine, Vec<OpenSeat>) {
        self.cursor.room.into_live()
    }
}

impl Cursor {
    fn at(
        blueprint: &Blueprint,
        recording: &Recording,
        run: usize,
        segment: usize,
    ) -> Result<Self, RecordingError> {
        let RecordedRun { heading, epoch, segments, .. } = &recording.runs[run];
        let (Content { state, steps }, span) = (recording.content(run, segment)?, segments[segment].span);
        let room = match (&state, &heading.origin) {
            (Some((value, profiles)), origin) => {
                let why =
                    if let (Origin::Loaded(why), 0) = (origin, span.number) { Some(*why) } else { None };
                let saved = checkpoint::assemble(&heading.checkpoint_header, value);
                let mut room = ReplayedRoom::new(blueprint.read_recorded(&saved, *epoch, why)?);
                if why.is_none() && !matches!(room.rebuild(profiles.clone()), Played::AsRecorded) {
                    return Err(LoadError::Panicked.into());
                }
                room
            }
            (None, origin) => blueprint
                .make_recorded(&heading.room, (*epoch, heading.recording), origin)
                .map(ReplayedRoom::new)
                .ok_or(RecordingError::Damaged)?,
        };
        if room.machine().now() != span.from {
            return Err(RecordingError::Damaged);
        }
        Ok(Self { room, run, segment, steps, read: 0, next: None, unfinished: 0, is_fresh: state.is_some() })
    }
}
