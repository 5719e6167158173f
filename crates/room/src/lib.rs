//! Tickwire's room: entities, ownership, scenes, interest, replication, seats and timers.
//!
//! A room is a state machine. Time and messages go in through [`host::Machine`] and frames come out; it knows nothing of
//! sockets, clocks or threads. Games depend on the `tickwire` crate, which re-exports what they need from here.

// The derives reach the protocol crate through this name.
extern crate tickwire_protocol as tickwire;

mod api;
pub mod boards;
mod buffers;
mod calls;
mod checkpoint;
mod definition;
mod delta;
mod dyn_game;
pub mod host;
mod host_tasks;
mod interest;
mod journal;
mod lasting;
mod loaded;
mod machine;
mod matchmaking;
mod owner_writes;
mod rate;
mod recording;
mod replication;
mod rewind;
mod rng;
mod room_core;
mod seat;
mod stats;
mod stored_room;
mod stored_values;
mod topics;
mod world;

pub use api::{Applicant, Destination, EnqueueError, EntityMut, Game, Matched, Room, Timer, Write};
pub use calls::{Audience, Ticket, To};
pub use definition::{Limits, Settings};
pub use interest::View;
pub use loaded::Loaded;
pub use matchmaking::{Backfill, Grouping, Match, Party, Waiting};
pub use rng::{Rng, Sample};
pub use seat::Identity;
pub use topics::{Notice, Shape, What};
pub use world::Visibility;
pub use world::attachment::AttachError;
