//! What takes the place of tokio's clock and runtime.

use std::time::Duration;

use super::page::milliseconds;

#[derive(Clone, Copy)]
pub(crate) struct Instant(f64);

impl Instant {
    pub fn now() -> Self {
        Self(milliseconds())
    }

    pub fn elapsed(self) -> Duration {
        Duration::try_from_secs_f64((milliseconds() - self.0) / 1000.0).unwrap_or_default()
    }
}

/// The page's event loop runs the sockets, so there is nothing to enter.
#[derive(Clone)]
pub(crate) struct Handle;

impl Handle {
    pub fn enter(&self) -> &Self {
        self
    }
}

pub(crate) fn runtime() -> Handle {
    Handle
}
