//! Gets JSON over HTTP from beside a server's WebSocket.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::{Request, Uri, header};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;
use tokio_rustls::TlsConnector;

use super::runtime::runtime;
use super::websocket::TLS;
use crate::error::FetchError;
use crate::platform::answer::{self, DEADLINE, Failure, MAX_BYTES};

/// An answer on its way. Await it on any executor, or call [`take`](Self::take) from a game loop.
#[must_use]
pub struct Fetch<T>(Option<JoinHandle<Result<T, FetchError>>>);

impl<T: DeserializeOwned + Send + 'static> Fetch<T> {
    /// `path` takes the place of the last segment of `socket_url`.
    pub(crate) fn start(socket_url: &str, path: &str) -> Self {
        let (url, path) = (socket_url.to_owned(), path.to_owned());
        Self(Some(runtime().spawn(async move {
            let answer = tokio::time::timeout(DEADLINE, get(&url, &path)).await;
            answer::read(&url, answer.unwrap_or_else(|_| Err(answer::late())))
        })))
    }
}

impl<T> Fetch<T> {
    /// Gives the answer once, when it has come. It never blocks.
    pub fn take(&mut self) -> Option<Result<T, FetchError>> {
        match Pin::new(self).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(answer) => Some(answer),
            Poll::Pending => None,
        }
    }
}

impl<T> Future for Fetch<T> {
    type Output = Result<T, FetchError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(task) = &mut self.0 else { return Poll::Pending };
        let answer = std::task::ready!(Pin::new(task).poll(context));
        self.0 = None;
        Poll::Ready(answer.unwrap_or_else(|error| Err(FetchError::Unreachable(error.to_string()))))
    }
}

async fn get(socket_url: &str, path: &str) -> Result<(u16, Bytes), Failure> {
    let url: Uri = socket_url.parse()?;
    let authority = url.authority().ok_or("the URL has no host")?;
    let (host, is_secure) =
        (authority.host().trim_matches(['[', ']']), matches!(url.scheme_str(), Some("wss" | "https")));
    let folder = url.path().rsplit_once('/').map_or("", |(folder, _)| folder);
    let request = Request::get(format!("{folder}/{path}"))
        .header(header::HOST, authority.as_str())
        .body(Empty::new())?;
    let stream =
        TcpStream::connect((host, url.port_u16().unwrap_or(if is_secure { 443 } else { 80 }))).await?;
    if is_secure {
        exchange(TlsConnector::from(TLS.clone()).connect(host.to_owned().try_into()?, stream).await?, request)
            .await
    } else {
        exchange(stream, request).await
    }
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    request: Request<Empty<Bytes>>,
) -> Result<(u16, Bytes), Failure> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    // It ends when the sender and the answer have been dropped.
    tokio::spawn(connection);
    let (head, body) = sender.send_request(request).await?.into_parts();
    Ok((head.status.as_u16(), Limited::new(body, MAX_BYTES).collect().await?.to_bytes()))
}
