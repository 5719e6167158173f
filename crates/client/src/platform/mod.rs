//! The transports that Rust has, its HTTP requests, and the runtime that they share.

mod channel;
mod fetch;
mod runtime;
mod websocket;

pub use self::channel::Channel;
pub use self::fetch::Fetch;
pub(crate) use self::runtime::runtime;
pub use self::websocket::WebSocket;
