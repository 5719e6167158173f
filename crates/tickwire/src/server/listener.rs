//! Accepts sockets and gives each to HTTP, TLS or another node's request.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper::upgrade::Upgraded;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::{Node, Options, Phase, ServerError, entrance, origin};
use crate::cluster::peer;
use crate::connection::{Pipe, WebSocket};

/// For each of a socket's first byte, its TLS handshake and a request's head.
const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(10);
/// Sockets that are not yet, or will never be, a player's. Past this they wait in the kernel's queue.
const MAX_HTTP_CONNECTIONS: usize = 10_000;
const MAX_HTTP_LIFETIME: Duration = Duration::from_secs(600);
const MAX_REQUEST_HEAD: usize = 64 << 10;
/// Room for all the players of a node that has just died.
const BACKLOG: u32 = 8192;

pub(super) struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    pub address: SocketAddr,
}

impl Listener {
    pub fn bind(options: &Options) -> Result<Self, ServerError> {
        let tls = super::tls::acceptor(options)?;
        let address = options.listen;
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Unix this lets a restart bind at once; on Windows it would let two servers share a port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            let socket = socket.listen(BACKLOG)?;
            Ok(Self { address: socket.local_addr()?, socket, tls })
        };
        bind().map_err(|error: io::Error| {
            ServerError(match error.kind() {
                ErrorKind::AddrInUse => {
                    format!("{address} is in use; stop what is using it, or choose another with --listen")
                }
                _ => format!("cannot listen on {address}: {error}; choose another address with --listen"),
            })
        })
    }

    pub async fn run(self, node: Arc<Node>, router: Router) {
        // A leaving node that cannot send players on refuses them, so that a load balancer, or the
        // client itself, tries another node at once.
        let closing = async {
            node.reach(Phase::Leaving).await;
            if entrance::public_sibling(&node).is_some() {
                node.reach(Phase::Stopped).await;
            }
        };
        let serve = |stream, peer| serve(node.clone(), router.clone(), self.tls.clone(), stream, peer);
        tokio::select! {
            () = accept(&self.socket, MAX_HTTP_CONNECTIONS, MAX_HTTP_LIFETIME, serve) => {}
            () = closing => {}
        }
    }
}

/// Serves up to `limit` sockets at a time, each for up to `lifetime`.
async fn accept<F: Future<Output = io::Result<()>> + Send + 'static>(
    socket: &TcpListener,
    limit: usize,
    lifetime: Duration,
    serve: impl Fn(TcpStream, SocketAddr) -> F,
) {
    let slots = Arc::new(Semaphore::new(limit));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        match socket.accept().await {
            Ok((stream, peer)) => {
                let serving = serve(stream, peer);
                tokio::spawn(async move {
                    if let Ok(Err(error)) = timeout(lifetime, serving).await {
                        tracing::debug!(%peer, "a connection failed: {error}");
                    }
                    drop(slot);
                });
            }
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::error!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

async fn serve(
    node: Arc<Node>,
    router: Router,
    tls: Option<TlsAcceptor>,
    stream: TcpStream,
    peer: SocketAddr,
) -> io::Result<()> {
    let address = Some(peer.ip()).filter(|&ip| !origin::is_trusted(&node.options.trusted_proxy, ip));
    let Some(_permit) = node.door.admit_http(address) else {
        return Err(io::Error::other("its address is at its limit of HTTP connections"));
    };
    stream.set_nodelay(true)?;
    if node.options.redis.is_some() {
        let mut first = [!peer::MARK];
        timeout(HANDSHAKE_DEADLINE, stream.peek(&mut first)).await??;
        if first == [peer::MARK] {
            return Box::pin(peer::serve(node, stream)).await;
        }
    }
    match tls {
        Some(tls) => {
            let secure = async {
                serve_http(router, timeout(HANDSHAKE_DEADLINE, tls.accept(stream)).await??, peer).await
            };
            Box::pin(secure).await
        }
        None => serve_http(router, stream, peer).await,
    }
}

async fn serve_http(
    router: Router,
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: SocketAddr,
) -> io::Result<()> {
    let routes = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(peer);
        routes.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HANDSHAKE_DEADLINE).max_buf_size(MAX_REQUEST_HEAD);
    http.serve_connection(TokioIo::new(stream), service).with_upgrades().await.map_err(io::Error::other)
}

/// Takes the socket back from the HTTP server, with whatever it had read ahead.
pub(super) fn reclaim(node: &Node, upgraded: Upgraded) -> Option<WebSocket> {
    let (pipe, leftover) = match upgraded.downcast::<TokioIo<TcpStream>>() {
        Ok(parts) => (Pipe::new(parts.io.into_inner(), None, &node.backlogs), parts.read_buf),
        Err(upgraded) => {
            let parts = upgraded.downcast::<TokioIo<TlsStream<TcpStream>>>().ok()?;
            let (stream, tls) = parts.io.into_inner().into_inner();
            (Pipe::new(stream, Some(tls), &node.backlogs), parts.read_buf)
        }
    };
    Some(WebSocket::new(pipe, leftover.to_vec()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn past_the_limit_a_socket_waits_until_another_has_had_its_time() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let _clients =
            [(); 5].map(|()| std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap());
        // Each socket that is being served holds one count of this.
        let serving = Arc::new(());
        let (report, mut reports) = tokio::sync::mpsc::unbounded_channel();
        let never_finish = move |_, _| {
            let held = serving.clone();
            report.send(Arc::strong_count(&held) - 1).unwrap();
            async move {
                let _held = held;
                std::future::pending().await
            }
        };
        tokio::spawn(async move { accept(&listener, 2, Duration::from_millis(10), never_finish).await });
        for _ in 0..5 {
            assert!(timeout(Duration::from_secs(60), reports.recv()).await.unwrap().unwrap() <= 2);
        }
    }
}
