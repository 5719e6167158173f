//! One room ([`TestRoom`]) or a whole server ([`TestServer`]), and its clients, in one thread and on a virtual clock.
//!
//! ```
//! use tickwire::prelude::*;
//! use tickwire::testkit::*;
//!
//! #[derive(Replicate)]
//! struct Door {
//!     open: bool,
//! }
//!
//! #[derive(Data, Default)]
//! struct House;
//!
//! #[game]
//! impl Game for House {
//!     type Kinds = (Door,);
//!     type Command = bool;
//!
//!     fn create(&mut self, room: &mut Room<Self>) {
//!         room.spawn(Door { open: false });
//!     }
//!
//!     fn command(&mut self, room: &mut Room<Self>, _: PlayerId, open: bool) {
//!         room.all_mut::<Door>().for_each(|door| door.open = open);
//!     }
//! }
//!
//! let mut test = TestRoom::builder(|| House).link(Link::new(millis(150), millis(30))).build();
//! let (ann, bob) = (test.join(()), test.join(()));
//! test[ann].send(true).unwrap();
//! test.cut(ann);
//! test.settle();
//! assert!(test[bob].all::<Door>().all(|door| door.open));
//! ```

mod admission;
mod builder;
mod client;
mod comparison;
mod network;
mod node;
mod queues;
mod recorder;
mod records;
mod running_room;
mod scores;
mod simulation;
mod store;
mod test_replay;
mod test_room;
mod test_server;
mod vectors;

use std::time::Duration;

pub use tickwire_client::{Change, Client, Event, Join, Removal, RequestError, SendError, Status};
pub use tickwire_protocol::{Close, CloseCode};
pub use tickwire_room::host::{
    Checkpoint, FieldTraffic, Flaw, LoadError, RecordingError, Stats as RoomStats, Status as RoomStatus,
    Verdict,
};

pub use self::builder::Builder;
pub use self::network::Link;
pub use self::test_replay::TestReplay;
pub use self::test_room::TestRoom;
pub use self::test_server::{TestPlayer, TestServer};
pub use self::vectors::{StepVectors, check_file};

fn calls_among<G: tickwire_protocol::Contract>(events: Vec<Event<G>>) -> Vec<G::Call> {
    events
        .into_iter()
        .filter_map(|event| if let Event::Call { call, .. } = event { Some(call) } else { None })
        .collect()
}

/// Short for [`Duration::from_secs_f64`], which panics on a number that is negative, too large or not finite.
pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

/// Short for [`Duration::from_millis`].
pub fn millis(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}
