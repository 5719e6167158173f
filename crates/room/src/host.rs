//! What drives a room. The server and the test kit use this and nothing else.

pub use crate::checkpoint::{Checkpoint, LoadError, Restore, refusal_of_token};
pub use crate::effects::{Effect, Mark, Work, WorkOutput};
pub use crate::machine::{
    Arrival, Blueprint, EntityReport, Listing, Machine, PlayerReport, Recovery, Setup, Status,
};
pub use crate::replication::FieldTraffic;
pub use crate::seat::{ConnectionId, Outbox};
pub use crate::stats::Stats;
