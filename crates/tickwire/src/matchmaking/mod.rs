//! Chooses a room for a player who names none, and for the parties that rooms have queued.
//!
//! What the nodes must agree on is in shared logs, two for each game: a node reads one, decides, and writes to it, or starts
//! again if another node got there first.

mod entry;
mod plan;
mod queue;
mod queue_state;
mod queue_sync;
mod rounds;
mod seats;
pub(crate) mod worlds;

use std::collections::BTreeMap;

pub(crate) use self::entry::{QueueEntry, QueueOutcome};
pub(crate) use self::plan::{Plan, Preparation};
pub(crate) use self::queue::{Progress, Queue, QueuePlace};
pub(crate) use self::queue_state::{Changes, QueueState};
pub(crate) use self::queue_sync::{QueueSync, Venues};
pub(crate) use self::rounds::{ROUND_PAUSE, Rounds};
pub(crate) use self::seats::{RoomChoice, SeatRequest, Seating};

use crate::random::random_id;
use crate::store::Term;

type Metadata = BTreeMap<String, String>;

pub(crate) fn matches(filter: &Metadata, metadata: &Metadata) -> bool {
    filter.iter().all(|(key, value)| metadata.get(key) == Some(value))
}

pub(crate) fn terms_of_pairs(metadata: &Metadata) -> Vec<Term> {
    metadata.iter().map(|pair| Term::of(&pair)).collect()
}

/// What the rooms that this filter would make have in common.
fn term_of_origin(filter: &Metadata) -> Term {
    Term::of(&worlds::stem(filter))
}

/// What a room is indexed under: each pair of its metadata, and the filter that would have made it.
pub(crate) fn terms_of_room(id: &str, metadata: &Metadata) -> Vec<Term> {
    let origin = match worlds::stem_of(id) {
        Some(stem) => Some(Term::of(&stem)),
        None => (metadata.len() > 1).then(|| term_of_origin(metadata)),
    };
    terms_of_pairs(metadata).into_iter().chain(origin).collect()
}
