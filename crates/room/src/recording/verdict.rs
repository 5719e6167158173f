//! Whether a recording repeats exactly, and if not, where it first does not.

use std::fmt;
use std::sync::Arc;

use tickwire_protocol::Tick;

use super::difference::{FieldDifference, differences};
use super::file::{Flaw, Recording, RecordingError};
use super::replay::{Finding, Progress, Replay};
use crate::machine::Blueprint;

/// How many of the fields that differ are named.
const NAMED_FIELDS: usize = 5;

/// What came of playing a whole recording. Its text says so in a few lines.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// Those that were played.
    pub ticks: u64,
    /// How often the room was loaded again, after a move or a rollback.
    pub reloads: u64,
    /// The recorded panics that happened again, with their messages.
    pub panics: Vec<(Tick, String)>,
    /// The first tick in which the replay was found to differ, and how.
    pub difference: Option<(Tick, String)>,
    /// What is wrong with the recording itself. The replay went around these.
    pub flaws: Vec<Flaw>,
}

impl Verdict {
    /// Whether the recording is undamaged and all this build's, and repeated exactly for as far as it goes.
    pub fn is_exact(&self) -> bool {
        self.difference.is_none()
            && !self.flaws.iter().any(|flaw| flaw.is_damage() || matches!(flaw, Flaw::OtherBuild(_)))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for flaw in &self.flaws {
            writeln!(f, "Note: {flaw}.")?;
        }
        for (Tick(tick), message) in &self.panics {
            writeln!(f, "The game panicked at tick {tick}, as it did when it was recorded: {message:?}")?;
        }
        let (ticks, runs) = (self.ticks, self.reloads + 1);
        let played = format!("{ticks} ticks in {runs} run{}", if runs == 1 { "" } else { "s" });
        match &self.difference {
            Some((Tick(tick), how)) => {
                write!(f, "The replay differs from the recording at tick {tick}. {how}")
            }
            None if self.is_exact() => write!(f, "The replay matches the recording: {played}."),
            None if self.flaws.iter().any(|flaw| flaw.is_damage()) => {
                write!(f, "The recording is damaged. The rest of it matches: {played}.")
            }
            None => write!(f, "This build's part of the recording matches: {played}."),
        }
    }
}

/// Plays a recording to its end or its first difference.
pub fn verify(blueprint: &Blueprint, recording: Recording) -> Result<Verdict, RecordingError> {
    let recording = &Arc::new(recording.for_build(blueprint, true));
    let mut replay = Replay::open(blueprint, recording.clone(), true)?;
    let mut verdict = Verdict { flaws: recording.flaws().to_vec(), ..Verdict::default() };
    loop {
        let (tick, findings) = (replay.machine().now(), replay.findings());
        for finding in &findings {
            let how = match finding {
                Finding::Panic { message, was_recorded: true } => {
                    verdict.panics.push((tick, message.clone()));
                    continue;
                }
                Finding::Panic { message, .. } => format!("The game panicked, as it had not: {message:?}"),
                Finding::NoPanic => "The game did not panic, as it had.".to_owned(),
                Finding::OtherState(fields) => {
                    format!(
                        "It may have begun earlier, outside the entities.{}",
                        list(fields, ["here", "recorded"])
                    )
                }
                Finding::OtherDigest => explain(blueprint, recording, &mut replay, &findings)?,
            };
            let is_inexact = blueprint.has_unsaved_fields() && recording.runs[replay.run()].starts_midway();
            let hint = if is_inexact { UNSAVED_HINT } else { "" };
            verdict.difference = Some((tick, how + hint));
            return Ok(verdict);
        }
        match replay.advance_unseen()? {
            Progress::Ticked => verdict.ticks += 1,
            Progress::Reloaded => verdict.reloads += 1,
            Progress::Ended => return Ok(verdict),
        }
    }
}

const UNSAVED_HINT: &str = "\nThis recording starts in the middle of a run, so the game's `unsaved` fields were rebuilt \
    by `loaded`, and may not be as they were.";

/// A digest tells only that a tick differs. What reads a clock or the like differs between two replays too, and so shows in
/// that very tick. Anything else shows in the next recorded state, among its consequences.
fn explain(
    blueprint: &Blueprint,
    recording: &Arc<Recording>,
    replay: &mut Replay,
    findings: &[Finding],
) -> Result<String, RecordingError> {
    let (run, tick, first) = (replay.run(), replay.machine().now(), replay.recorded_value());
    let mut again = Replay::open(blueprint, recording.clone(), false)?;
    again.start(run, 0)?;
    while again.machine().now() + 1 < tick && again.advance_unseen()? == Progress::Ticked {}
    let before = again.recorded_value();
    again.advance_unseen()?;
    let second = again.recorded_value();
    let between = |one: &Option<Vec<u8>>, other: &Option<Vec<u8>>| {
        let both = one.as_ref().zip(other.as_ref());
        both.and_then(|(one, other)| differences(blueprint.saved_type(), one, other)).unwrap_or_default()
    };
    let (unsteady, changed) = (between(&first, &second), between(&before, &second));
    if !unsteady.is_empty() {
        return Ok(format!(
            "The game is not deterministic.{}",
            list(&unsteady, ["in one replay", "in another"])
        ));
    }
    let mut findings = findings.to_vec();
    loop {
        let state = |finding| if let Finding::OtherState(fields) = finding { Some(fields) } else { None };
        if let Some(mut fields) = findings.into_iter().find_map(state) {
            fields.sort_by_cached_key(|field| !changed.iter().any(|change| change.place == field.place));
            let tick = replay.machine().now().0;
            return Ok(format!(
                "By the state recorded at tick {tick}:{}",
                list(&fields, ["here", "recorded"])
            ));
        }
        if !replay.has_more_of_run() || replay.advance_unseen()? != Progress::Ticked {
            return Ok(format!(
                "No later state shows where. That tick changed:{}",
                list(&changed, ["before", "after"])
            ));
        }
        findings = replay.findings();
    }
}

fn list(fields: &[FieldDifference], [first, second]: [&str; 2]) -> String {
    let line = |FieldDifference { place, values: [one, other] }: &FieldDifference| {
        format!("\n  {place} is {one} {first}, and {other} {second}")
    };
    let more = fields.len().checked_sub(NAMED_FIELDS + 1).map(|more| format!("\n  and {} more", more + 1));
    fields.iter().take(NAMED_FIELDS).map(line).chain(more).collect()
}
