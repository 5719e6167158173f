//! Datagrams beside a player's WebSocket: WebTransport on one UDP socket for the whole node.
//!
//! A tick encrypts and sends each frame itself, as it does over TCP. One thread reads the socket, runs QUIC's timers and wakes a
//! connection's owner when there is a message for it. So a connection can follow its room to any worker, though QUIC cannot leave
//! its socket.

mod certificates;
mod connection;
mod endpoint;
mod handshakes;
mod offers;
mod player;
mod server;
mod socket;

pub(crate) use self::connection::{DatagramConnection, Gauge};
pub(crate) use self::server::DatagramServer;
