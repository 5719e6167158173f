//! Authoritative real-time multiplayer servers, whose matches outlive deploys and crashes.
//!
//! A game is plain structs and a few hooks. Tickwire sends each player what they may see, seats them in rooms,
//! and checkpoints every room.
//!
//! ```no_run
//! use tickwire::prelude::*;
//!
//! #[derive(Replicate)]
//! struct Ball {
//!     #[net(position, step = 0.5)]
//!     at: Vec2,
//! }
//!
//! #[derive(Data, Default)]
//! struct Balls;
//!
//! #[game]
//! impl Game for Balls {
//!     type Kinds = (Ball,);
//!
//!     fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _options: ()) {
//!         room.spawn(Ball { at: Vec2::ZERO }).avatar_of(player);
//!     }
//!
//!     fn tick(&mut self, room: &mut Room<Self>) {
//!         for ball in room.all_mut::<Ball>() {
//!             ball.at.x += 1.0;
//!         }
//!     }
//! }
//!
//! fn main() -> ExitCode {
//!     Server::new().game::<Balls>("balls").run()
//! }
//! ```
//!
//! Start from [`Game`], [`Room`] and [`Server`].

// The derives name this crate, here as in a game.
extern crate self as tickwire;

mod admin;
pub mod bots;
mod cli;
mod cluster;
mod codegen;
mod connection;
mod matchmaking;
mod rooms;
mod server;
mod store;
pub mod testkit;
mod worker;

/// For the options of a [`Server::task`]: `use tickwire::clap;` and derive `clap::Args`.
pub use clap;
pub use server::{Handle, Login, Options, Running, Server, ServerError, Site, TaskResult};
/// The Rust client.
pub use tickwire_client as client;
/// The wire protocol's types, for tools and clients. A game needs none of them.
pub use tickwire_protocol as protocol;
#[doc(hidden)]
pub use tickwire_protocol as __protocol;
pub use tickwire_protocol::{
    Animator, Close, CloseCode, Data, EntityId, Has, Id, Kind, PlayerId, Quat, Replicate, Tick, Transform2,
    Transform3, Trigger, Vec2, Vec3, game,
};
pub use tickwire_room::{
    Audience, EntityMut, Game, Identity, Limits, Notice, Rng, Room, Sample, Settings, Shape, Ticket, Timer,
    To, View, Visibility, What, Write,
};

/// Everything that a game needs.
pub mod prelude {
    pub use std::process::ExitCode;
    pub use std::time::Duration;

    pub use crate::{
        Animator, Audience, Data, EntityId, Game, Id, Identity, Limits, Login, Notice, PlayerId, Quat,
        Replicate, Rng, Room, Server, Settings, Shape, Site, Tick, Ticket, Timer, To, Transform2, Transform3,
        Trigger, Vec2, Vec3, View, Visibility, What, Write, game,
    };
}
