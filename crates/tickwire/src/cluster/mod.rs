//! What nodes know of each other and say to each other. A lone node is a cluster of one.

mod members;
pub(crate) mod peer;
pub(crate) mod relay;
mod topics;

pub(crate) use self::members::{Members, heartbeat, keep_beating};
pub(crate) use self::relay::Trunks;
pub(crate) use self::topics::{Announcements, announce, listen, publish};
