//! Transports, HTTP requests and time: the system's, or in WebAssembly the page's.

mod answer;
#[cfg(target_family = "wasm")]
mod browser;
#[cfg(not(target_family = "wasm"))]
mod native;

#[cfg(target_family = "wasm")]
pub use self::browser::*;
#[cfg(not(target_family = "wasm"))]
pub use self::native::*;

/// The best that this build has.
#[cfg(feature = "datagrams")]
pub(crate) type Preferred = Datagrams;
#[cfg(not(feature = "datagrams"))]
pub(crate) type Preferred = WebSocket;
