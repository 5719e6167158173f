//! The transports that Rust has, its HTTP requests, and the runtime that they share.

mod channel;
#[cfg(feature = "datagrams")]
mod datagrams;
mod fetch;
mod runtime;
#[cfg(feature = "datagrams")]
mod udp;
mod websocket;

pub use self::channel::Channel;
#[cfg(feature = "datagrams")]
pub use self::datagrams::{DatagramLayer, Datagrams};
pub use self::fetch::Fetch;
pub use self::runtime::runtime;
pub use self::websocket::WebSocket;

/// The best that this build has.
#[cfg(feature = "datagrams")]
pub(crate) type Preferred = Datagrams;
#[cfg(not(feature = "datagrams"))]
pub(crate) type Preferred = WebSocket;
