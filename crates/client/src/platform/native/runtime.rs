use std::sync::LazyLock;
use std::thread;

use tokio::runtime::{Builder, Handle};

/// Watches sockets and timers for connections made outside async code. Their bytes are read on the caller's own thread.
static REACTOR: LazyLock<Handle> = LazyLock::new(|| {
    let runtime =
        Builder::new_current_thread().enable_all().build().expect("the system has no room for a poller");
    let handle = runtime.handle().clone();
    thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    handle
});

/// The caller's runtime, or else one that the client starts for itself.
pub fn runtime() -> Handle {
    Handle::try_current().unwrap_or_else(|_| REACTOR.clone())
}
