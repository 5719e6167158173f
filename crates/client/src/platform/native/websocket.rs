use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{Connector, MaybeTlsStream, WebSocketStream, connect_async_tls_with_config};

use crate::transport::Transport;

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// The library clears its whole read buffer for each read, and most frames are a few hundred bytes.
const READ_BUFFER: usize = 4096;

/// A client's first group is the one used, and the provider's own first, P-384, is by far the slowest.
#[allow(deprecated, reason = "the other provider needs cmake to build")]
pub(super) fn cryptography() -> Arc<CryptoProvider> {
    let mut provider = rustls::crypto::ring::default_provider();
    provider.kx_groups.sort_by_key(|group| group.name() != rustls::NamedGroup::X25519);
    Arc::new(provider)
}

/// Trusts the system's roots, or those in `SSL_CERT_FILE`.
pub(super) static TLS: LazyLock<Arc<ClientConfig>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let versions = ClientConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions");
    Arc::new(versions.with_root_certificates(roots).with_no_client_auth())
});

/// Connects to `ws://` and `wss://` URLs.
#[derive(Default)]
pub struct WebSocket {
    state: State,
    /// It stays short, as the session ends a connection that has been silent for a few seconds.
    unsent: VecDeque<Bytes>,
    unflushed: bool,
    tls: Option<Arc<ClientConfig>>,
}

#[derive(Default)]
enum State {
    #[default]
    Idle,
    Opening(Pin<Box<dyn Future<Output = Result<Socket, Error>> + Send>>),
    Open(Box<Socket>),
}

impl WebSocket {
    /// With TLS settings of your own, such as a private root.
    pub fn with_tls(config: Arc<ClientConfig>) -> Self {
        Self { tls: Some(config), ..Self::default() }
    }

    /// The server's address, once the connection is open.
    #[cfg(feature = "datagrams")]
    pub(super) fn peer(&self) -> Option<std::net::SocketAddr> {
        let State::Open(socket) = &self.state else { return None };
        socket.get_ref().get_ref().peer_addr().ok()
    }
}

impl Transport for WebSocket {
    fn connect(&mut self, url: &str) {
        self.disconnect();
        let (request, tls) = (url.into_client_request(), self.tls.clone());
        self.state = State::Opening(Box::pin(async move {
            let request = request?;
            let secure = request.uri().scheme_str() == Some("wss");
            let connector = secure.then(|| Connector::Rustls(tls.unwrap_or_else(|| TLS.clone())));
            let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER);
            Ok(connect_async_tls_with_config(request, Some(config), true, connector).await?.0)
        }));
    }

    fn send(&mut self, message: &[u8]) {
        self.unsent.push_back(Bytes::copy_from_slice(message));
    }

    fn disconnect(&mut self) {
        self.state = State::Idle;
        self.unsent.clear();
    }

    fn is_opening(&self) -> bool {
        matches!(self.state, State::Opening(_))
    }

    fn poll_message(&mut self, context: &mut Context<'_>) -> Poll<Result<Bytes, String>> {
        if let State::Opening(opening) = &mut self.state {
            let socket = ready!(opening.as_mut().poll(context)).map_err(|error| error.to_string())?;
            self.state = State::Open(Box::new(socket));
        }
        let State::Open(socket) = &mut self.state else { return Poll::Pending };
        // A failed write is left for the read to find, which may first bring the server's reason for closing.
        while !self.unsent.is_empty() && socket.poll_ready_unpin(context).is_ready() {
            let sent =
                self.unsent.pop_front().map(|message| socket.start_send_unpin(Message::Binary(message)));
            self.unflushed |= matches!(sent, Some(Ok(())));
        }
        self.unflushed = self.unflushed && socket.poll_flush_unpin(context).is_pending();
        loop {
            return Poll::Ready(match ready!(socket.poll_next_unpin(context)) {
                Some(Ok(Message::Binary(message))) => Ok(message),
                Some(Ok(Message::Close(_))) | None => Err("the connection was closed".to_owned()),
                Some(Ok(_)) => continue,
                Some(Err(error)) => Err(error.to_string()),
            });
        }
    }
}
