//! The rooms that run on this node, and the threads that run them, one for each core.
//!
//! A room and its sockets are on one worker, so a tick needs no lock, task or channel. Only a large room puts sockets on others,
//! in shards. Everything else reaches a room as a closure sent to its worker.

mod announcements;
mod ban_list;
mod connections;
mod counters;
mod event_loop;
mod hosted_game;
mod hosted_room;
mod load;
mod pacing;
mod recovery;
mod room_handle;
mod rooms;
mod schedule;
mod seat_charges;
mod shard;
mod sockets;
mod tickets;
mod ticking;
mod workers;
mod write_behind;

pub(crate) use self::announcements::Announcements;
pub(crate) use self::ban_list::{Ban, BanList};
pub(crate) use self::counters::Counters;
pub(crate) use self::hosted_game::HostedGame;
pub(crate) use self::hosted_room::{HostedRoom, Start};
pub(crate) use self::load::Headroom;
pub(crate) use self::room_handle::RoomHandle;
pub(crate) use self::rooms::Rooms;
