//! Transports, HTTP requests and time from the page, through the TypeScript client's module `tickwire/sockets`.

mod fetch;
mod page;
mod socket;
mod time;

pub use self::fetch::Fetch;
#[cfg(feature = "datagrams")]
pub use self::socket::Datagrams;
pub use self::socket::WebSocket;
pub(crate) use self::time::{Handle, Instant, runtime};
