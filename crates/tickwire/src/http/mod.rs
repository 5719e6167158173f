//! HTTP on one socket, and the paths that it leads to.

pub(crate) mod admin;
pub(crate) mod boards;
mod caller;
mod game_routes;
mod progress;
mod proxies;
mod site;
pub(crate) mod status;
mod upgrade;

use std::io;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderMap, Uri};
use axum::routing::get;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Notify;

pub use self::caller::Caller;
pub(crate) use self::game_routes::{GameRoutes, OpenRequests};
use self::progress::WatchedBody;
use self::proxies::Proxies;
pub use self::site::Site;
pub(crate) use self::upgrade::Upgrades;
use crate::error::ServerError;
use crate::limits::PendingSocket;
use crate::options::Options;

/// For a new socket's TLS handshake and the head of its first request.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// From a request, or a piece of its answer, to the next of either. A balancer answers 502 if the socket that it reuses has just
/// been closed, so this outlasts their idle times: 60 s on AWS, and 600 s on Google Cloud.
const REQUEST_TIME: Duration = Duration::from_secs(620);
const MAX_REQUEST_HEAD: usize = 64 << 10;

pub(crate) struct Http {
    router: Router,
    proxies: Proxies,
}

impl Http {
    /// A path that is neither `/ws` nor among the routes is the site's.
    pub fn new(
        routes: Router,
        game_routes: GameRoutes,
        upgrades: Upgrades,
        site: Option<Site>,
        options: &Options,
    ) -> Result<Self, ServerError> {
        let site = Arc::new(site.unwrap_or(Site::embedded(&[])));
        let pages = get(async move |uri: Uri, headers: HeaderMap| site.respond(&uri, headers).await);
        let upgrades = Arc::new(upgrades);
        let own =
            routes.route("/ws", get(upgrade::upgrade).with_state(upgrades.clone())).fallback_service(pages);
        Ok(Self { router: game_routes.add_to(own, &upgrades)?, proxies: Proxies::new(options) })
    }

    /// Some balancers open sockets before they have a request to send.
    pub fn time_for_first_request(&self, peer: IpAddr) -> Duration {
        if self.proxies.trusts(peer) { REQUEST_TIME } else { HANDSHAKE_TIME }
    }

    pub async fn serve(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: IpAddr,
        pending: &PendingSocket,
    ) -> io::Result<()> {
        let routes = TowerToHyperService::new(self.router.clone());
        let progress = Arc::new(Notify::new());
        let service = service_fn(|mut request: hyper::Request<_>| {
            pending.renew(REQUEST_TIME);
            let source = self.proxies.source(request.headers(), peer);
            request.extensions_mut().insert(source);
            let (answer, progress) = (routes.call(request), progress.clone());
            async move { answer.await.map(|answer| answer.map(|body| WatchedBody::new(body, progress))) }
        });
        let mut http = http1::Builder::new();
        http.header_read_timeout(None).max_buf_size(MAX_REQUEST_HEAD);
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service).with_upgrades());
        loop {
            tokio::select! {
                ended = &mut connection => return ended.map_err(io::Error::other),
                () = progress.notified() => pending.renew(REQUEST_TIME),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;
    use crate::limits::{ConnectionLimits, PendingSockets};

    const LENGTH: usize = 8 << 20;

    /// How many bytes a visitor gets who waits so long before each mebibyte.
    async fn download(pause: Duration) -> usize {
        let (options, peer) = (Options::ephemeral(), Ipv4Addr::LOCALHOST.into());
        let router = Router::new().route("/", get(async || vec![0_u8; LENGTH]));
        let http = Http { router, proxies: Proxies::new(&options) };
        let sockets = Arc::new(PendingSockets::new(ConnectionLimits::new(&options), Vec::new()));
        let (place, (mut visitor, stream)) = (sockets.admit(peer, HANDSHAKE_TIME).unwrap(), duplex(64 << 10));
        let visit = async {
            visitor.write_all(b"GET / HTTP/1.0\r\n\r\n").await.unwrap();
            let mut answer = Vec::new();
            while (&mut visitor).take(1 << 20).read_to_end(&mut answer).await.unwrap() > 0 {
                tokio::time::sleep(pause).await;
            }
            answer.len()
        };
        tokio::join!(place.hold(http.serve(stream, peer, &place)), visit).1
    }

    #[tokio::test(start_paused = true)]
    async fn a_download_may_take_any_time_as_long_as_it_does_not_stall() {
        assert!(download(REQUEST_TIME / 2).await > LENGTH);
        assert!(download(REQUEST_TIME * 2).await < LENGTH);
    }
}
