//! Runs a game's matchmaker for a host, which does not know the game's types, and checks its answers.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::Contract;
use tickwire_protocol::json::{from_stored, to_stored};

use super::tickets::Need;
use super::waiting::{Backfill, Match, Party, Target, Waiting};
use crate::definition::Definition;

/// A ticket's `wanted`, read once for all the rounds that it waits through.
pub struct ReadWanted(Box<dyn Any + Send>);

/// A ticket in a round.
pub struct Candidate<'a> {
    /// The id of the room that holds it.
    pub room: &'a str,
    pub need: &'a Need,
    pub wanted: &'a ReadWanted,
    pub waited: Duration,
}

/// A checked answer of a matchmaker. Each number is a candidate's index, and each party comes with its team.
#[derive(Debug, PartialEq)]
pub enum Decision {
    /// `params` is stored JSON.
    NewRoom {
        params: String,
        parties: Vec<(usize, Option<u8>)>,
    },
    Backfill {
        backfill: usize,
        parties: Vec<(usize, Option<u8>)>,
    },
    Refusal {
        parties: Vec<(usize, Option<u8>)>,
    },
}

impl Decision {
    pub fn parties(&self) -> &[(usize, Option<u8>)] {
        let (Self::NewRoom { parties, .. } | Self::Backfill { parties, .. } | Self::Refusal { parties }) =
            self;
        parties
    }
}

type Decide = dyn Fn(&Definition, &[Candidate<'_>]) -> Vec<Decision> + Send + Sync;

/// A game's `matchmake` hook, with its types erased.
#[derive(Clone)]
pub struct Matchmaker {
    definition: Arc<Definition>,
    read: fn(&str) -> Result<ReadWanted, String>,
    decide: Arc<Decide>,
}

impl Matchmaker {
    pub(crate) fn new<G: Contract>(
        definition: Arc<Definition>,
        hook: fn(&Waiting<'_, G>) -> Vec<Match<G>>,
    ) -> Self {
        let read = |json: &str| {
            from_stored::<G::Wanted>(json)
                .map(|it| ReadWanted(Box::new(it)))
                .map_err(|error| error.to_string())
        };
        let decide = move |definition: &Definition, candidates: &[Candidate<'_>]| {
            hook(&waiting(definition, candidates)).into_iter().map(decision).collect()
        };
        Self { definition, read, decide: Arc::new(decide) }
    }

    /// Reads a ticket's `wanted`, which another build may have written.
    pub fn read(&self, wanted: &str) -> Result<ReadWanted, String> {
        contain(|| (self.read)(wanted))?
    }

    /// Runs the hook over candidates, oldest first. If it panics or any answer is invalid, none counts, and the error says why.
    pub fn round(&self, candidates: &[Candidate<'_>]) -> Result<Vec<Decision>, String> {
        let decisions = contain(|| (self.decide)(&self.definition, candidates))?;
        check(&decisions, candidates, self.definition.settings.capacity).map(|()| decisions)
    }
}

fn contain<T>(run: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!("it panicked with {:?}", text.unwrap_or_default())
    })
}

fn waiting<'a, G: Contract>(definition: &'a Definition, candidates: &[Candidate<'a>]) -> Waiting<'a, G> {
    let mut waiting =
        Waiting { parties: Vec::with_capacity(candidates.len()), backfills: Vec::new(), definition };
    for (index, &Candidate { room, need, wanted, waited }) in candidates.iter().enumerate() {
        let Some(wanted) = wanted.0.downcast_ref() else { continue };
        match *need {
            Need::Room { ref users } => waiting.parties.push(Party { users, wanted, waited, index }),
            Need::Players { seats, team } => {
                waiting.backfills.push(Backfill { room, seats, team, wanted, waited, index });
            }
        }
    }
    waiting
}

fn decision<G: Contract>(Match { target, parties }: Match<G>) -> Decision {
    match target {
        Target::NewRoom(params) => Decision::NewRoom { params: to_stored(&params), parties },
        Target::Backfill { index, .. } => Decision::Backfill { backfill: index, parties },
        Target::Refusal => Decision::Refusal { parties },
    }
}

fn check(decisions: &[Decision], candidates: &[Candidate<'_>], capacity: u32) -> Result<(), String> {
    const STALE: &str = "an answer is from another round; keep no `Match` between rounds";
    let mut unused: Vec<Option<&Need>> = candidates.iter().map(|candidate| Some(candidate.need)).collect();
    let mut take = |index: usize, what: &str| {
        let twice = || format!("a {what} is in its answers twice; use each at most once a round");
        unused.get_mut(index).ok_or(STALE)?.take().ok_or_else(twice)
    };
    for decision in decisions {
        let mut players = 0;
        for &(party, _) in decision.parties() {
            let Need::Room { users } = take(party, "party")? else { return Err(STALE.into()) };
            players += users.len();
        }
        let seats = match *decision {
            Decision::NewRoom { .. } => capacity,
            Decision::Backfill { backfill, .. } => match take(backfill, "backfill")? {
                Need::Players { seats, .. } => *seats,
                Need::Room { .. } => return Err(STALE.into()),
            },
            Decision::Refusal { .. } => continue,
        };
        if !(1..=seats as usize).contains(&players) {
            return Err(format!("a match has {players} players, and must have from 1 to its {seats} seats"));
        }
    }
    Ok(())
}
