//! What nodes know of each other and say to each other, and which of them runs a room. A lone node is a cluster of one.

mod broadcast;
mod departures;
mod encryption;
mod members;
mod missing;
mod orders;
pub(crate) mod peer;
mod placement;
mod relay_links;
mod start;
mod topics;
mod transfers;
mod venues;

pub(crate) use self::broadcast::Broadcast;
pub use self::broadcast::UserSeat;
pub(crate) use self::members::Members;
pub(crate) use self::orders::{Orders, in_time};
pub(crate) use self::placement::{Place, Placement, Wanted};
pub(crate) use self::relay_links::RelayLinks;
pub(crate) use self::topics::{listen, publish};
pub(crate) use self::transfers::finish_transfers;
