//! Tickwire's Rust client: one player's view of a room, with interpolation, prediction and resume.
//!
//! [`Client`] does no I/O. [`Connection`] drives one over a [`Transport`], from a game loop or from async code.
//! In a browser it is driven from a game loop, over the page's sockets.

#![warn(missing_docs)]

mod attachment;
mod clock;
mod commands;
mod connect;
mod delayed;
mod entity;
mod error;
mod events;
mod frame;
mod game;
mod history;
mod inputs;
mod interpolation;
mod join;
mod layout;
mod leaderboard;
mod matching;
mod owner_fade;
mod packet;
mod pages;
mod part;
mod platform;
mod prediction;
mod retry;
mod room;
mod room_core;
mod room_list;
mod scenes;
mod session;
mod spawns;
mod transport;
mod value;
mod world;
mod writes;

pub use connect::Connection;
pub use entity::Entity;
pub use error::{FetchError, RequestError, SendError};
pub use events::{Change, Event, Removal, RequestId};
pub use game::Untyped;
pub use join::{Join, Seat};
pub use leaderboard::{BoardEntry, BoardQuery, Leaderboard};
#[cfg(not(target_family = "wasm"))]
pub use platform::Channel;
#[cfg(feature = "datagrams")]
pub use platform::Datagrams;
pub use platform::{Fetch, WebSocket};
pub use room::Client;
pub use room_core::Stats;
pub use room_list::{RoomList, RoomListing};
pub use session::Status;
pub use tickwire_protocol::{Close, CloseCode, Transfer};
pub use transport::Transport;
pub use value::Value;
pub use world::World;

/// For Tickwire's own test kit, tests, benchmarks and native library. Any release may change it.
#[doc(hidden)]
pub mod internals {
    pub use crate::frame::FrameNotes;
    #[cfg(all(feature = "datagrams", not(target_family = "wasm")))]
    pub use crate::platform::{DatagramLayer, runtime};
    pub use crate::room::ClientInternals;
    pub use crate::room_core::Action;
    pub use crate::value::ValueInternals;
    pub use crate::world::WorldInternals;
}
