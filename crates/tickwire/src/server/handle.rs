use std::net::SocketAddr;
use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tickwire_client::{self as client, Channel, Join};
use tickwire_protocol::Contract;
use tickwire_room::host::AppState;
use tokio::sync::mpsc;
use tokio::task::JoinError;

use crate::accounts::{Bans, Linker, Users};
use crate::cluster::{Broadcast, Orders};
use crate::error::{HandleError, ServerError};
use crate::join::{ClientInfo, Joins, socket_url};
use crate::lifecycle::{Lifecycle, Phase};
use crate::options::Options;
use crate::store::Store;
use crate::transport::Connection;

/// The parts of a node that a [`Handle`] reaches.
pub(super) struct Services {
    pub joins: Arc<Joins>,
    pub store: Arc<dyn Store>,
    pub orders: Arc<Orders>,
    pub broadcast: Arc<Broadcast>,
    pub users: Arc<Users>,
    pub bans: Arc<Bans>,
    pub linker: Arc<Linker>,
}

/// A way to reach a running server, and through it the whole cluster, from the same process. It does not keep the server
/// running. Its `async` methods can be awaited on any runtime, and once begun run to their end even if they are dropped.
#[derive(Clone)]
pub struct Handle {
    services: Weak<Services>,
    app: AppState,
    lifecycle: Arc<Lifecycle>,
    runtime: tokio::runtime::Handle,
    admin_token: String,
    address: SocketAddr,
    secure: bool,
}

impl Handle {
    pub(super) fn new(
        services: &Arc<Services>,
        app: AppState,
        lifecycle: Arc<Lifecycle>,
        address: SocketAddr,
        options: &Options,
    ) -> Self {
        let (admin_token, secure) =
            (options.admin_token.clone().unwrap_or_default(), options.tls_cert.is_some());
        let (services, runtime) = (Arc::downgrade(services), tokio::runtime::Handle::current());
        Self { services, app, lifecycle, runtime, admin_token, address, secure }
    }

    pub(super) fn runtime(&self) -> &tokio::runtime::Handle {
        &self.runtime
    }

    /// Runs a call on the server's runtime.
    pub(super) async fn run<T, F>(&self, call: impl FnOnce(Arc<Services>) -> F) -> Result<T, HandleError>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, HandleError>> + Send + 'static,
    {
        let stopped = || HandleError::Unavailable("the server has stopped".into());
        let services = self.services.upgrade().ok_or_else(stopped)?;
        match self.runtime.spawn(call(services)).await.map_err(JoinError::try_into_panic) {
            Ok(outcome) => outcome,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(_)) => Err(stopped()),
        }
    }

    /// What was given to [`Server::app`](super::Server::app).
    ///
    /// # Panics
    /// If no `T` was.
    #[track_caller]
    pub fn app<T: Send + Sync + 'static>(&self) -> Arc<T> {
        self.app.get()
    }

    /// Where this machine reaches the server, with the real port if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Such as `http://127.0.0.1:3000`.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.secure { "https" } else { "http" }, self.address)
    }

    /// The dashboard's link, with the admin token in its fragment. It is as secret as the token.
    pub fn admin_url(&self) -> String {
        format!("{}/admin#token={}", self.url(), utf8_percent_encode(&self.admin_token, NON_ALPHANUMERIC))
    }

    /// Such as `ws://127.0.0.1:3000/ws`.
    pub fn socket_url(&self) -> String {
        socket_url(&self.url())
    }

    /// Opens a connection without a socket, which a room cannot tell from one with. Each item is one
    /// message of the wire protocol, beginning with the hello. Dropping the sender hangs up.
    pub fn channel(&self) -> (mpsc::Sender<Vec<u8>>, mpsc::Receiver<Vec<u8>>) {
        let (connection, sender, receiver) = Connection::channel();
        if let Some(services) = self.services.upgrade() {
            self.runtime.spawn(services.joins.clone().accept(connection, ClientInfo::default()));
        }
        (sender, receiver)
    }

    /// Starts to join one of this server's rooms from inside the process, as the host's own player or a gateway does.
    pub fn join<G: Contract>(&self, join: Join) -> client::Connection<G> {
        let handle = self.clone();
        client::Connection::over(Channel::new(move || handle.channel()), Channel::URL, join)
    }

    /// Has the server store or hand over its rooms and stop, without waiting for that.
    pub fn drain(&self) {
        self.lifecycle.drain();
    }

    /// Waits until the server has begun to stop.
    pub async fn draining(&self) {
        self.lifecycle.reach(Phase::Unready).await;
    }
}

type ServerThread = JoinHandle<Result<(), ServerError>>;

/// A server that has started. Dropping this stops it.
#[must_use = "the server stops when this is dropped"]
pub struct Running {
    handle: Handle,
    thread: Option<ServerThread>,
}

impl Running {
    pub(super) fn new(handle: Handle, thread: ServerThread) -> Self {
        Self { handle, thread: Some(thread) }
    }

    /// A handle on this server, which can be cloned and sent to other threads.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Stores or hands over the rooms, and blocks until the server has stopped.
    pub fn stop(self) -> Result<(), ServerError> {
        self.drain();
        self.wait()
    }

    /// Blocks until something else stops the server.
    pub fn wait(mut self) -> Result<(), ServerError> {
        self.thread.take().map_or(Ok(()), join)
    }
}

pub(super) fn join(thread: ServerThread) -> Result<(), ServerError> {
    thread.join().unwrap_or_else(|_| Err(ServerError("the server panicked".into())))
}

impl Deref for Running {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.drain();
        if let Some(Err(error)) = self.thread.take().map(join) {
            tracing::error!("{error}");
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::super::Server;
    use super::*;

    #[tokio::test]
    async fn a_vital_task_that_dies_fails_the_probe_and_stops_the_server_with_its_name() {
        let options = Options { drain_delay: std::time::Duration::from_secs(3), ..Options::ephemeral() };
        let server = Server::new().start(options).unwrap();
        server.lifecycle.spawn_vital("does nothing", async { panic!("as the test asked") });
        server.draining().await;
        let (mut probe, mut answer) =
            (tokio::net::TcpStream::connect(server.address()).await.unwrap(), String::new());
        probe.write_all(b"GET /healthz HTTP/1.0\r\n\r\n").await.unwrap();
        probe.read_to_string(&mut answer).await.unwrap();
        assert!(answer.contains(" 503 "), "{answer}");
        assert_eq!(server.wait().unwrap_err().to_string(), "the task that does nothing panicked");
    }
}
