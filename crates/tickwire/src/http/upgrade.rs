//! `/ws`: which pages may connect, and taking the socket over from HTTP.

use std::sync::{Arc, OnceLock};

use axum::Extension;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use subtle::ConstantTimeEq;
use tokio::net::TcpStream;
use tokio_rustls::server::TlsStream;
use tungstenite::handshake::derive_accept_key;

use super::HANDSHAKE_TIME;
use super::proxies::{Source, values};
use crate::cluster::Members;
use crate::join::{ClientInfo, Joins, Via, origin_pass};
use crate::limits::PendingSockets;
use crate::options::origin_pattern::{self, host, is_local};
use crate::transport::{Backlogs, Connection, DatagramConnection, DatagramServer, Pipe, WebSocket};

pub(crate) struct Upgrades {
    allowed_origins: Vec<String>,
    members: Arc<Members>,
    pending: Arc<PendingSockets>,
    joins: Arc<Joins>,
    backlogs: Arc<Backlogs>,
    datagrams: Arc<OnceLock<Arc<DatagramServer>>>,
}

impl Upgrades {
    pub fn new(
        allowed_origins: Vec<String>,
        members: Arc<Members>,
        pending: Arc<PendingSockets>,
        joins: Arc<Joins>,
        datagrams: Arc<OnceLock<Arc<DatagramServer>>>,
    ) -> Self {
        Self { allowed_origins, members, pending, joins, backlogs: Arc::default(), datagrams }
    }

    pub(super) fn allows(&self, origin: &str, headers: &HeaderMap, source: Source, pass: &str) -> bool {
        if self.allowed_origins.iter().any(|allowed| origin_pattern::matches(allowed, origin)) {
            return true;
        }
        // Sandboxed frames and local files say `null`.
        let Some(page) = host(origin).filter(|_| origin.contains("://")) else { return false };
        let (own, is_page) = (self.members.own(), |url: &str| host(url).as_ref() == Some(&page));
        let forwarded = values(headers, "x-forwarded-host").filter(|_| source.is_proxied);
        is_local(origin)
            || values(headers, header::HOST.as_str()).chain(forwarded).any(is_page)
            || own.public_url.as_deref().is_some_and(is_page)
            || self
                .members
                .siblings()
                .iter()
                .any(|sibling| sibling.public_url.as_deref().is_some_and(is_page))
            || pass.as_bytes().ct_eq(origin_pass(&own.secret, origin).as_bytes()).into()
    }

    /// Takes the socket back from the HTTP server, with whatever it had read ahead.
    fn reclaim(&self, upgraded: Upgraded) -> Option<WebSocket> {
        let (pipe, leftover) = match upgraded.downcast::<TokioIo<TcpStream>>() {
            Ok(parts) => (Pipe::new(parts.io.into_inner(), None, &self.backlogs), parts.read_buf),
            Err(upgraded) => {
                let parts = upgraded.downcast::<TokioIo<TlsStream<TcpStream>>>().ok()?;
                let (stream, tls) = parts.io.into_inner().into_inner();
                (Pipe::new(stream, Some(tls), &self.backlogs), parts.read_buf)
            }
        };
        Some(WebSocket::new(pipe, leftover.to_vec()))
    }
}

/// What a redirect adds to the URL, and a client that can take datagrams.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Referral {
    via: Via,
    pass: String,
    admitted: String,
    datagrams: String,
}

pub(super) async fn upgrade(
    State(upgrades): State<Arc<Upgrades>>,
    Extension(source): Extension<Source>,
    referral: Result<Query<Referral>, QueryRejection>,
    mut request: Request,
) -> Response {
    let Ok(Query(referral)) = referral else {
        let advice =
            "`via` and `pass` belong to redirects; leave them out, or use the redirect's URL as given\n";
        return (StatusCode::BAD_REQUEST, advice).into_response();
    };
    let headers = request.headers();
    let has = |name, token: &str| values(headers, name).any(|value| value.eq_ignore_ascii_case(token));
    let is_upgrade =
        has("connection", "upgrade") && has("upgrade", "websocket") && has("sec-websocket-version", "13");
    let Some(key) = headers.get(header::SEC_WEBSOCKET_KEY).filter(|_| is_upgrade) else {
        let advice = "this path takes WebSockets; a proxy must pass on the Upgrade and Connection headers\n";
        let headers = [(header::UPGRADE, "websocket"), (header::SEC_WEBSOCKET_VERSION, "13")];
        return (StatusCode::UPGRADE_REQUIRED, headers, advice).into_response();
    };
    let page =
        headers.get(header::ORIGIN).map(|origin| String::from_utf8_lossy(origin.as_bytes()).into_owned());
    if let Some(page) = page.as_ref().filter(|page| !upgrades.allows(page, headers, source, &referral.pass)) {
        tracing::warn!(origin = ?page, "refused a page from another site; if it is yours, add it to --allow-origin");
        return (StatusCode::FORBIDDEN, "this server does not accept pages from that origin\n")
            .into_response();
    }

    let accept = derive_accept_key(key.as_bytes());

    let asked_for = values(headers, header::HOST.as_str()).next().unwrap_or_default().to_owned();
    let upgraded = hyper::upgrade::on(&mut request);
    tokio::spawn(async move {
        if let Some(socket) = upgraded.await.ok().and_then(|upgraded| upgrades.reclaim(upgraded))
            && let Some(pending) = upgrades.pending.admit(source.address, HANDSHAKE_TIME)
        {
            let connection = match upgrades.datagrams.get().filter(|_| referral.datagrams == "1") {
                Some(server) => Connection::with_datagrams(
                    DatagramConnection::new(server.clone(), socket, page.clone(), &asked_for),
                    pending,
                ),
                None => Connection::socket(socket, Some(pending)),
            };
            let client = ClientInfo {
                address: Some(source.address),
                origin: page,
                via: referral.via,
                admitted: referral.admitted,
            };
            upgrades.joins.clone().accept(connection, client).await;
        }
    });
    let headers = [(header::CONNECTION, "upgrade"), (header::UPGRADE, "websocket")];
    (StatusCode::SWITCHING_PROTOCOLS, headers, [(header::SEC_WEBSOCKET_ACCEPT, accept)]).into_response()
}
