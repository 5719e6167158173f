//! What a queue's log holds about one place in it.

use serde::{Deserialize, Serialize};
use tickwire_room::host::{Need, QueueTicket, Settlement};

use super::Metadata;
use crate::store::RoomKey;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Wish {
    /// A client that has no room yet. Its words are not to be trusted, so it meets only its like, by the built-in rule.
    Group { size: u32, rating: f64, filter: Metadata },
    /// A party's or a backfill's, for the game's matchmaker.
    Ticket {
        room: String,
        id: String,
        #[serde(with = "NeedFields")]
        need: Need,
        wanted: String,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Need")]
enum NeedFields {
    Room { users: Vec<String> },
    Players { seats: u32, team: Option<u8> },
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct QueueEntry {
    pub wish: Wish,
    /// Of two waiting entries that share one of these, only the newer stays.
    pub holders: Vec<String>,
    /// The node that vouches for it.
    pub node: String,
    /// By the store's clock, in milliseconds.
    pub since: u64,
}

impl QueueEntry {
    /// `user` is who the client is, if they may have only one place.
    pub fn of_client(size: u32, rating: f64, filter: Metadata, user: Option<&str>) -> Self {
        Self::new(Wish::Group { size, rating, filter }, user.map(user_holder).into_iter().collect())
    }

    pub fn of_ticket(room: &RoomKey, ticket: &QueueTicket) -> Self {
        let QueueTicket { id, need, wanted, holders, .. } = ticket.clone();
        // A room that has changed nodes offers its tickets again, perhaps before the old node's entries have gone.
        let own = format!("ticket {id} {room}");
        let holders = holders.iter().map(|user| user_holder(user)).chain([own]).collect();
        Self::new(Wish::Ticket { room: room.id.clone(), id, need, wanted }, holders)
    }

    fn new(wish: Wish, holders: Vec<String>) -> Self {
        Self { wish, holders, node: String::new(), since: 0 }
    }
}

fn user_holder(user: &str) -> String {
    format!("user {user}")
}

/// How an entry's wait has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum QueueOutcome {
    Matched {
        room: String,
        team: Option<u8>,
    },
    /// One of its users has queued again.
    Replaced,
    Refused,
}

impl From<QueueOutcome> for Settlement {
    fn from(outcome: QueueOutcome) -> Self {
        match outcome {
            QueueOutcome::Matched { room, team } => Self::Matched { room, team },
            QueueOutcome::Replaced | QueueOutcome::Refused => Self::Dropped,
        }
    }
}
