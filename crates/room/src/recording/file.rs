//! Reads a recording's chunks, and puts them in order.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::ops::Range;

use tickwire_protocol::Tick;

use super::chunk::{self, Content, Heading, Label, NoChunk, PREFIX};
use crate::checkpoint::LoadError;
use crate::journal::{Origin, Span};
use crate::machine::Blueprint;

/// No room's segment is longer, in ticks.
const LONGEST_SEGMENT: u64 = 1 << 22;

/// Why a recording cannot be played, or played further.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RecordingError {
    /// The bytes do not start as a recording does.
    #[error("it is not a recording")]
    NotOne,
    /// It is cut short before anything that can be played.
    #[error("it is cut short before anything that can be played")]
    Empty,
    /// It is too damaged to play.
    #[error("it is damaged")]
    Damaged,
    /// It has this format version, which this build does not read.
    #[error("it has format version {0}, so it is from another build; replay it with that build")]
    Version(u8),
    /// It holds the recordings of more than one room.
    #[error("it holds the recordings of several rooms")]
    SeveralRooms,
    /// It is from a build that differs from this one in what the text names.
    #[error("it is from another build, whose {0} differ from this one's; replay it with that build")]
    OtherBuild(&'static str),
    /// The room that it starts from cannot be loaded.
    #[error("its room cannot be loaded: {0}")]
    Unloadable(#[from] LoadError),
}

/// Something wrong with a recording, around which the rest can be played.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    /// A run stops at this tick, and the room did not.
    CutShort(Tick),
    /// The file ends in the middle of a chunk, which starts at this byte.
    Torn(usize),
    /// The first byte that belongs to no sound chunk.
    Damaged(usize),
    /// The segment that followed this tick is missing, and a later one is not.
    Gap(Tick),
    /// This many runs are from a build with other types, and are left out.
    OtherBuild(usize),
}

impl Flaw {
    /// Whether it is more than an early end, which a crash or a full disk leaves.
    pub fn is_damage(self) -> bool {
        matches!(self, Self::Damaged(_) | Self::Gap(_))
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CutShort(Tick(tick)) => write!(
                f,
                "the recording is cut short after tick {tick}: it is still being written, its server stopped \
                 without warning, or the file is truncated"
            ),
            Self::Torn(byte) => write!(f, "the file is truncated, in a chunk that starts at byte {byte}"),
            Self::Damaged(byte) => write!(f, "the file is damaged at byte {byte}"),
            Self::Gap(Tick(tick)) => {
                write!(f, "the recording is damaged: what followed tick {tick} is missing")
            }
            Self::OtherBuild(runs) => {
                write!(
                    f,
                    "{runs} of its runs are from another build, with other types; replay those with that build"
                )
            }
        }
    }
}

/// Whose recording a file is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Summary {
    pub game: String,
    pub room: String,
}

impl Summary {
    /// Reads no more than the first chunk.
    pub fn read(mut file: impl Read) -> Option<Self> {
        let mut bytes = vec![0; PREFIX];
        file.read_exact(&mut bytes).ok()?;
        file.take(chunk::read_prefix(&bytes).ok()?.0 as u64).read_to_end(&mut bytes).ok()?;
        let Heading { game, room, .. } = chunk::unpack(chunk::split(chunk::read(&bytes).ok()?)?.1)?;
        Some(Self { game, room })
    }
}

pub(super) struct RecordedSegment {
    pub span: Span,
    pub has_state: bool,
    compressed: Range<usize>,
}

/// Segments that follow each other, from one that a replay can start with.
pub(super) struct RecordedRun {
    pub heading: Heading,
    pub epoch: u64,
    pub segments: Vec<RecordedSegment>,
    /// That of its first tick.
    pub position: u64,
}

impl RecordedRun {
    pub fn ticks(&self) -> Range<Tick> {
        self.segments[0].span.from..self.segments[self.segments.len() - 1].span.to
    }

    /// Whether it starts from a room that was running, whose unsaved fields are not known.
    pub fn starts_midway(&self) -> bool {
        self.segments[0].span.number > 0 || matches!(self.heading.origin, Origin::Edited)
    }

    /// What keeps a build from playing it, or with `compares`, from holding it to its states.
    pub fn differs_from(&self, blueprint: &Blueprint, compares: bool) -> Option<&'static str> {
        if self.heading.step_types != blueprint.step_types() {
            return Some("tick length or types of messages");
        }
        (compares && *self.heading.checkpoint_header != *blueprint.checkpoint_header())
            .then_some("saved types")
    }

    pub fn position_of(&self, tick: Tick) -> u64 {
        self.position + tick.since(self.ticks().start)
    }
}

/// One room's runs. A rollback makes ticks repeat, so a place in a recording is a *position*: the ticks played before it.
pub struct Recording {
    bytes: Vec<u8>,
    /// There is at least one.
    pub(super) runs: Vec<RecordedRun>,
    flaws: Vec<Flaw>,
}

/// A file's sound chunks, by run.
#[derive(Default)]
struct Chunks {
    headings: BTreeMap<(u64, u64), Heading>,
    segments: BTreeMap<(u64, u64), BTreeMap<u64, RecordedSegment>>,
    flaw: Option<Flaw>,
}

impl Chunks {
    fn scan(bytes: &[u8]) -> Result<Self, RecordingError> {
        let (mut chunks, mut at) = (Self::default(), 0);
        while at < bytes.len() {
            let flaw = match chunk::read(&bytes[at..]) {
                Ok(body) => {
                    let (start, end) = (at, at + PREFIX + body.len());
                    // Something follows the torn chunk, so that is not just where the file ends.
                    if let Some(Flaw::Torn(byte)) = chunks.flaw {
                        chunks.flaw = Some(Flaw::Damaged(byte));
                    }
                    if chunks.add(body, end).is_none() {
                        chunks.flaw.get_or_insert(Flaw::Damaged(start));
                    }
                    at = end;
                    continue;
                }
                Err(NoChunk::Version(version)) => return Err(RecordingError::Version(version)),
                Err(NoChunk::Short) => Flaw::Torn(at),
                Err(NoChunk::Damaged) => Flaw::Damaged(at),
            };
            chunks.flaw.get_or_insert(flaw);
            at += 1;
        }
        Ok(chunks)
    }

    /// `end` is where the body ends in the file.
    fn add(&mut self, body: &[u8], end: usize) -> Option<()> {
        let (Label { run, segment }, compressed) = chunk::split(body)?;
        let Some((span, has_state)) = segment else {
            self.headings.insert(run, chunk::unpack(compressed)?);
            return Some(());
        };
        span.to
            .0
            .checked_sub(span.from.0)
            .filter(|&ticks| ticks <= LONGEST_SEGMENT && span.to.0 < 1 << 53)?;
        let segment = RecordedSegment { span, has_state, compressed: end - compressed.len()..end };
        self.segments.entry(run).or_default().insert(span.number, segment);
        Some(())
    }
}

impl Recording {
    pub fn read(bytes: Vec<u8>) -> Result<Self, RecordingError> {
        let Chunks { headings, mut segments, flaw } = Chunks::scan(&bytes)?;
        let (mut runs, mut flaws) = (Vec::<RecordedRun>::new(), Vec::from_iter(flaw));
        let is_bare = headings.is_empty() && segments.is_empty();
        for (key, heading) in headings {
            let mut last: Option<Span> = None;
            for segment in segments.remove(&key).unwrap_or_default().into_values() {
                let (span, is_made) = (segment.span, matches!(heading.origin, Origin::Made { .. }));
                let follows = last.is_some_and(|last| last.number == span.number - 1 && last.to == span.from);
                if let (true, Some(run)) = (follows, runs.last_mut()) {
                    run.segments.push(segment);
                } else if segment.has_state || (is_made && span.number == 0) {
                    flaws.extend(last.map(|last| Flaw::Gap(last.to)));
                    runs.push(RecordedRun {
                        heading: heading.clone(),
                        epoch: key.0,
                        segments: vec![segment],
                        position: 0,
                    });
                } else {
                    flaws.extend(last.take().map(|last| Flaw::Gap(last.to)));
                    continue;
                }
                last = Some(span);
            }
            flaws.extend(last.filter(|last| !last.is_last).map(|last| Flaw::CutShort(last.to)));
        }
        let Some(first) = runs.first().map(|run| &run.heading) else {
            return Err(match flaw {
                Some(Flaw::Damaged(0)) if is_bare && !bytes.starts_with(&chunk::MAGIC) => {
                    RecordingError::NotOne
                }
                Some(Flaw::Damaged(_)) => RecordingError::Damaged,
                _ => RecordingError::Empty,
            });
        };
        if runs.iter().any(|run| (&run.heading.game, run.heading.recording) != (&first.game, first.recording))
        {
            return Err(RecordingError::SeveralRooms);
        }
        Ok(Self { bytes, runs, flaws }.with_positions())
    }

    fn with_positions(mut self) -> Self {
        self.runs.iter_mut().fold(0, |position, run| {
            run.position = position;
            run.position_of(run.ticks().end)
        });
        self
    }

    /// Leaves out the runs that this build cannot play, unless that is all of them. `compares` is as for a replay.
    pub fn for_build(mut self, blueprint: &Blueprint, compares: bool) -> Self {
        let is_own = |run: &RecordedRun| run.differs_from(blueprint, compares).is_none();
        let others = self.runs.iter().filter(|run| !is_own(run)).count();
        if (1..self.runs.len()).contains(&others) {
            self.runs.retain(is_own);
            self.flaws.push(Flaw::OtherBuild(others));
        }
        self.with_positions()
    }

    pub fn game(&self) -> &str {
        &self.runs[0].heading.game
    }

    pub fn room(&self) -> &str {
        &self.runs[0].heading.room
    }

    pub fn flaws(&self) -> &[Flaw] {
        &self.flaws
    }

    /// Whether any of it was recorded by a program other than this one.
    pub fn is_of_other_build(&self, build: u64) -> bool {
        self.runs.iter().any(|run| build != 0 && ![0, build].contains(&run.heading.build))
    }

    /// The position of its end.
    pub fn length(&self) -> u64 {
        self.runs.last().map_or(0, |run| run.position_of(run.ticks().end))
    }

    /// What the game lets anyone watch, if anything, and the position of its last tick. A run that was rolled back may have gone
    /// past that tick, and is cut before it.
    pub fn into_shared(mut self) -> Option<(Self, u64)> {
        let shared = |run: &RecordedRun| {
            run.segments.iter().filter_map(|it| Some(it.span.shared?.min(it.span.to))).max()
        };
        let (index, tick) =
            self.runs.iter().enumerate().rev().find_map(|(index, run)| Some((index, shared(run)?)))?;
        self.runs.truncate(index + 1);
        self.runs[..index].iter_mut().for_each(|run| run.segments.retain(|it| it.span.to <= tick));
        self.runs.retain(|run| !run.segments.is_empty());
        let recording = self.with_positions();
        let end = recording.runs.last()?.position_of(tick);
        Some((recording, end))
    }

    /// Where the room first reached a tick, or passed it.
    pub fn position_of(&self, tick: Tick) -> Option<u64> {
        self.runs.iter().find(|run| tick <= run.ticks().end).map(|run| run.position_of(tick))
    }

    pub(super) fn content(&self, run: usize, segment: usize) -> Result<Content, RecordingError> {
        chunk::unpack(&self.bytes[self.runs[run].segments[segment].compressed.clone()])
            .ok_or(RecordingError::Damaged)
    }
}
