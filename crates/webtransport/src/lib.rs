//! The WebTransport session that carries Tickwire's datagrams, for the server and the Rust client. It does no I/O.
//!
//! QUIC is `quinn-proto`'s and the HTTP/3 handshake is `web-transport-proto`'s. A session has datagrams and no streams.

mod certificate;
mod config;
mod congestion;
mod session;

pub use quinn_proto as quic;

pub use self::certificate::Certificate;
pub use self::config::{connect, server_config, server_endpoint};
pub use self::session::{Session, SessionEvent};
