//! Matchmaking without I/O or clocks: the tickets that a room holds, and a round over the tickets of all rooms.
//!
//! The host carries tickets from their rooms to a round, and its results back.

mod grouping;
mod matchmaker;
mod packing;
mod tickets;
mod waiting;

pub use self::grouping::{Entrant, Grouping, groups};
pub use self::matchmaker::{Candidate, Decision, Matchmaker, ReadWanted};
pub(crate) use self::tickets::Tickets;
pub use self::tickets::{Need, QueueTicket, Settlement};
pub use self::waiting::{Backfill, Match, Party, Waiting};
