//! The server as its users meet it: real processes, real sockets, a real Redis and a real nginx.

mod access;
mod admin;
mod balancer;
mod bans;
mod boards;
mod bots;
mod cluster;
mod command_line;
mod datagrams;
mod durability;
mod effects;
mod failover;
mod guests;
mod handle;
mod http;
mod increments;
mod journey;
mod key_sets;
mod lasting;
mod linking;
#[cfg(unix)]
mod logging;
mod matchmaking;
mod new_builds;
mod overload;
mod panics;
mod parties;
mod partitions;
mod persistent;
mod profiles;
mod recordings;
mod rig;
mod room_list;
mod rooms;
mod routes;
#[cfg(unix)]
mod site;
mod sockets;
mod stores;
mod test_kit;
mod users;
mod websocket;
mod wide;
