//! What is asked of a room from outside it, on any node.

use serde::{Deserialize, Serialize};

use crate::store::Op;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Order {
    /// Only be running.
    Start,
    /// Only answer once all that has happened so far is stored.
    Store,
    /// Run the `event` hook with this stored JSON.
    Event { json: String },
    /// Keep seats for users who were found for the room's backfill `ticket`.
    Backfill { ticket: String, users: Vec<String> },
    /// End the seat that holds this lease, if there is one.
    Release { stamp: String },
    /// With `when_stored`, the answer waits until no crash can take it back.
    ReadProfile { stamp: String, when_stored: bool },
    /// Change a profile that is still as it was read at `epoch`, in one transaction with `once`.
    EditProfile { stamp: String, epoch: u64, from: String, to: String, once: Op },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Outcome {
    Done,
    /// There is no such room, or it has stored a checkpoint that lacks the lease and will never use it.
    Gone,
    Profile {
        json: String,
        epoch: u64,
    },
    /// The profile, or the backfill, has changed since it was read.
    Stale,
    /// The edit had been made already.
    Repeated,
    Refused {
        reason: String,
    },
    /// The room could not be reached, or went back to a checkpoint. The order may have been carried out.
    #[serde(other)]
    Unavailable,
}
