//! Transports and HTTP requests on the system's sockets, and the runtime that they share.

mod channel;
#[cfg(feature = "datagrams")]
mod datagrams;
mod fetch;
mod runtime;
#[cfg(feature = "datagrams")]
mod udp;
mod websocket;

pub(crate) use tokio::runtime::Handle;
pub(crate) use tokio::time::Instant;

pub use self::channel::Channel;
#[cfg(feature = "datagrams")]
pub use self::datagrams::{DatagramLayer, Datagrams};
pub use self::fetch::Fetch;
pub use self::runtime::runtime;
pub use self::websocket::WebSocket;
