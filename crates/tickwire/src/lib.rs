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

#![warn(missing_docs)]
// These macros block on a full pipe and panic on a closed one; `output` does neither.
#![deny(clippy::print_stdout, clippy::print_stderr)]

// The derives name this crate, here as in a game.
extern crate self as tickwire;

pub mod protocol;

// WebAssembly has all but the server, so that a game's own crate can give a page its steps or be a client.
cfg_if::cfg_if! {
    if #[cfg(not(target_family = "wasm"))] {
        mod accounts;
        mod boards;
        pub mod bots;
        mod cluster;
        mod codegen;
        mod effects;
        mod error;
        mod http;
        mod join;
        mod lasting;
        mod lifecycle;
        mod limits;
        mod matchmaking;
        mod new_build;
        mod options;
        mod output;
        mod random;
        mod recordings;
        mod runtime;
        mod server;
        mod store;
        pub mod testkit;
        mod transport;

        pub use accounts::Linked;
        /// For [`Server::routes`], in the version that the server is built with.
        pub use axum;
        /// For the options of a [`Server::task`]: `use tickwire::clap;` and derive `clap::Args`.
        pub use clap;
        pub use cluster::UserSeat;
        pub use error::{HandleError, ServerError};
        pub use http::{Caller, Site};
        pub use join::Login;
        pub use lasting::made_rooms::MadeRoom;
        pub use options::Options;
        pub use server::{Attempt, EffectHandler, Handle, Running, Server, TaskResult};
    }
}

/// The Rust client.
pub use tickwire_client as client;
#[doc(hidden)]
pub use tickwire_protocol as __protocol;
pub use tickwire_protocol::{
    Animator, Close, CloseCode, EntityId, Has, Id, Kind, PlayerId, Quat, Tick, Transform2, Transform3,
    Trigger, Vec2, Vec3, game, step,
};
pub use tickwire_room::boards::{Board, Period, Query as BoardQuery, Rank, Rule as BoardRule};
pub use tickwire_room::{
    Applicant, AttachError, Audience, Backfill, Destination, EnqueueError, EntityMut, Grouping, Identity,
    Limits, Loaded, Match, Matched, Notice, Party, Rng, Sample, Shape, Ticket, Timer, To, View, Visibility,
    Waiting, What, Write,
};

// The examples for these are here because they run on the test kit, which their own crates lie below.

/// Commands, calls and the game's own struct are `Data`.
///
/// ```
/// # use tickwire::{prelude::*, testkit::*};
/// #[derive(Data)]
/// enum Move {
///     Bid(#[net(min = 1, max = 7)] u8),
///     Say(#[net(limit = 200)] String),
/// }
///
/// #[derive(Data, Default)]
/// struct Auction;
///
/// #[game]
/// impl Game for Auction {
///     type Command = Move;
/// }
///
/// let mut test = TestRoom::<Auction>::new();
/// let ann = test.join(());
/// assert!(test[ann].send(Move::Bid(7)).is_ok());
/// assert!(test[ann].send(Move::Bid(8)).is_err());
/// ```
///
/// An `angle` covers the whole turn, so one with bounds needs a `step` instead:
///
/// ```compile_fail
/// #[derive(tickwire::Data)]
/// struct Pitch(#[net(angle, min = -1.5, max = 1.5)] f32);
/// ```
#[doc(inline)]
pub use tickwire_protocol::Data;

/// An entity's fields say how they are sent, and to whom.
///
/// ```
/// # use tickwire::prelude::*;
/// # use tickwire::testkit::*;
/// #[derive(Replicate)]
/// struct Spy {
///     #[net(position, step = 0.5)]
///     at: Vec2,
///     #[net(owner_only)]
///     mission: String,
/// }
/// # #[derive(Data, Default)]
/// # struct Town;
/// # #[game]
/// # impl Game for Town {
/// #     type Kinds = (Spy,);
/// # }
///
/// let mut test = TestRoom::<Town>::new();
/// let (ann, bob) = (test.join(()), test.join(()));
/// let spy = Spy { at: Vec2::new(1.4, 0.0), mission: "the bank".into() };
/// let spy = test.edit(|_, room| room.spawn(spy).owned_by(ann).id());
/// test.settle();
/// assert_eq!(test[bob].get(spy).unwrap().at.x, 1.5);
/// assert_eq!(test[bob].get(spy).unwrap().mission, "");
/// assert_eq!(test[ann].get(spy).unwrap().mission, "the bank");
/// ```
#[doc(inline)]
pub use tickwire_protocol::Replicate;

/// A game is a struct with hooks.
///
/// ```
/// # use tickwire::prelude::*;
/// # use tickwire::testkit::*;
/// #[derive(Data, Default)]
/// struct Auction {
///     best: u32,
/// }
///
/// #[game]
/// impl Game for Auction {
///     type Command = u32;
///     type Call = u32;
///
///     fn command(&mut self, room: &mut Room<Self>, _bidder: PlayerId, bid: u32) {
///         if bid > self.best {
///             self.best = bid;
///             room.call(To::All, bid);
///         }
///     }
/// }
///
/// let mut test = TestRoom::<Auction>::new();
/// let (ann, bob) = (test.join(()), test.join(()));
/// for bid in [5, 3, 8] {
///     test[ann].send(bid).unwrap();
/// }
/// test.settle();
/// assert_eq!(test.calls(bob), [5, 8]);
/// ```
#[doc(inline)]
pub use tickwire_room::Game;

/// A game acts on its match through the room.
///
/// ```
/// # use tickwire::prelude::*;
/// # use tickwire::testkit::*;
/// #[derive(Replicate)]
/// struct Bomb {
///     #[net(position)]
///     at: Vec2,
/// }
///
/// #[derive(Data, Default)]
/// struct Minefield;
///
/// #[game]
/// impl Game for Minefield {
///     type Kinds = (Bomb,);
///     type Event = Id<Bomb>;
///
///     fn create(&mut self, room: &mut Room<Self>) {
///         let bomb = room.spawn(Bomb { at: Vec2::ZERO }).id();
///         room.after(Duration::from_secs(3), bomb);
///     }
///
///     fn event(&mut self, room: &mut Room<Self>, bomb: Id<Bomb>) {
///         room.despawn(bomb);
///     }
/// }
///
/// let mut test = TestRoom::<Minefield>::new();
/// let ann = test.join(());
/// assert_eq!(test[ann].count::<Bomb>(), 1);
/// test.run(seconds(4.0));
/// assert_eq!(test[ann].count::<Bomb>(), 0);
/// ```
#[doc(inline)]
pub use tickwire_room::Room;

/// What [`Game::settings`] returns.
///
/// ```
/// # use tickwire::{prelude::*, testkit::*};
/// #[derive(Data, Default)]
/// struct Solitaire;
///
/// #[game]
/// impl Game for Solitaire {
///     fn settings() -> Settings {
///         Settings { capacity: 1, tick: Settings::hertz(10), ..Settings::default() }
///     }
/// }
///
/// let mut test = TestRoom::<Solitaire>::new();
/// test.join(());
/// assert_eq!(test.try_join(Join::new("solitaire")).unwrap_err().code, CloseCode::RoomFull);
/// ```
#[doc(inline)]
pub use tickwire_room::Settings;

/// Everything that a game needs.
pub mod prelude {
    pub use std::process::ExitCode;
    pub use std::time::Duration;

    pub use crate::{
        Animator, Applicant, Audience, CloseCode, Data, Destination, EntityId, Game, Grouping, Id, Identity,
        Limits, Loaded, Match, Matched, Notice, PlayerId, Quat, Replicate, Rng, Room, Settings, Shape, Tick,
        Ticket, Timer, To, Transform2, Transform3, Trigger, Vec2, Vec3, View, Visibility, Waiting, What,
        Write, game, step,
    };
    #[cfg(not(target_family = "wasm"))]
    pub use crate::{Login, Server, Site};
}
