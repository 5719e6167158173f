//! What drives a room. The server and the test kit use this and nothing else.

pub use crate::checkpoint::{LoadError, Restore, header_of, refusal_of_token};
pub use crate::definition::{AppState, StoredTypes};
pub use crate::host_tasks::{HostTask, Mark, Work, WorkOutput};
pub use crate::journal::{Recorder, Segment};
pub use crate::lasting::{
    Commit, Lease, Leases, Output, Parting, ProfileChange, Reservation, RoomOrder, UNWRITTEN,
};
pub use crate::machine::{
    Admission, Blueprint, EntityReport, Inspection, Listing, Machine, Newcomer, OpenSeat, PlayerReport,
    Recovery, Setup, Status, Viewer, Viewing, bad_reservation,
};
pub use crate::matchmaking::{
    Candidate, Decision, Entrant, Matchmaker, Need, QueueTicket, ReadWanted, Settlement, groups,
};
pub use crate::rate::{Rate, RateCounter};
pub use crate::recording::{
    Finding, Flaw, Progress, Recording, RecordingError, Replay, Summary, Verdict, verify, write_segment,
};
pub use crate::replication::FieldTraffic;
pub use crate::seat::{ConnectionId, Outbox, reservation_of_token};
pub use crate::stats::Stats;
pub use crate::stored_room::Checkpoint;
pub use crate::stored_values::read_profile;
