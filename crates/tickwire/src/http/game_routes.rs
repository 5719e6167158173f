//! A game's own HTTP routes: where they may be, and what one request may cost.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use tokio::sync::RwLock;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::Upgrades;
use super::proxies::Source;
use crate::error::{ServerError, failure};
use crate::join::Auth;

/// From a request's head to its answer's, so it covers a body that comes slowly.
const DEADLINE: Duration = Duration::from_secs(30);
/// A stranger can hold this much for each socket. A webhook's body is a few kilobytes.
const MAX_BODY: usize = 256 << 10;

/// The requests that a game's routes are answering.
#[derive(Clone, Default)]
pub(crate) struct OpenRequests(Arc<RwLock<()>>);

impl OpenRequests {
    /// Refuses new ones while it waits for those that have begun.
    pub async fn finish(&self) {
        drop(self.0.write().await);
    }
}

/// A game's routers, each with its state.
pub(crate) struct GameRoutes {
    routers: Vec<Router>,
    auth: Arc<Auth>,
    open: OpenRequests,
}

impl GameRoutes {
    pub fn new(routers: Vec<Router>, auth: Arc<Auth>, open: OpenRequests) -> Self {
        Self { routers, auth, open }
    }

    pub(super) fn add_to(self, own: Router, upgrades: &Arc<Upgrades>) -> Result<Router, ServerError> {
        self.routers.into_iter().try_fold(own, |all, router| {
            let router = router
                .layer(DefaultBodyLimit::max(MAX_BODY))
                .layer(Extension(self.auth.clone()))
                .layer(middleware::from_fn_with_state(self.open.clone(), contain))
                .layer(middleware::from_fn_with_state(upgrades.clone(), allow_origin));
            // A router does not list its paths, and tells of a clash only by a panic.
            catch_unwind(AssertUnwindSafe(|| all.merge(router))).map_err(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let clash = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                ServerError(format!(
                    "a route given to `Server::routes` clashes with another, or with one of the server's own \
                     ({clash}); give it another path, and leave the fallback to the site"
                ))
            })
        })
    }
}

async fn contain(State(open): State<OpenRequests>, request: Request, next: Next) -> Response {
    let Ok(_open) = open.0.try_read() else {
        return failure(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping; try again");
    };
    let path = request.uri().path().to_owned();
    // A task of its own contains a panic. The set ends it if the caller hangs up.
    let mut task = JoinSet::new();
    task.spawn(next.run(request));
    match timeout(DEADLINE, task.join_next()).await {
        Ok(Some(Ok(response))) => response,
        Ok(_) => {
            tracing::error!(?path, "a route panicked");
            failure(StatusCode::INTERNAL_SERVER_ERROR, "the request hit an error on the server")
        }
        Err(_) => {
            tracing::warn!(?path, "a request took more than {DEADLINE:?}");
            failure(StatusCode::GATEWAY_TIMEOUT, &format!("the request took more than {DEADLINE:?}"))
        }
    }
}

/// A page that may open `/ws` may call the routes too. No cookies are allowed along.
async fn allow_origin(
    State(upgrades): State<Arc<Upgrades>>,
    Extension(source): Extension<Source>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let is_allowed =
        |page: &HeaderValue| page.to_str().is_ok_and(|page| upgrades.allows(page, headers, source, ""));
    let page = headers.get(header::ORIGIN).cloned().filter(is_allowed);
    let method = headers.get(header::ACCESS_CONTROL_REQUEST_METHOD).cloned();
    let preflight = method.filter(|_| page.is_some() && request.method() == Method::OPTIONS);
    let mut response = match preflight {
        Some(method) => {
            let names = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
            let names = names.map(|names| [(header::ACCESS_CONTROL_ALLOW_HEADERS, names)]);
            (StatusCode::NO_CONTENT, [(header::ACCESS_CONTROL_ALLOW_METHODS, method)], names, ())
                .into_response()
        }
        None => next.run(request).await,
    };
    response.headers_mut().append(header::VARY, HeaderValue::from_static("origin"));
    if let Some(page) = page {
        response.headers_mut().entry(header::ACCESS_CONTROL_ALLOW_ORIGIN).or_insert(page);
    }
    response
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use axum::routing::get;
    use hyper::service::Service;
    use hyper_util::service::TowerToHyperService;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_route_that_hangs_is_answered_at_its_time_limit() {
        let hang = Router::new().route("/", get(std::future::pending::<()>));
        let router = hang.layer(middleware::from_fn_with_state(OpenRequests::default(), contain));
        let response = TowerToHyperService::new(router).call(Request::new(Body::empty())).await.unwrap();
        assert_eq!(response.status(), StatusCode::GATEWAY_TIMEOUT);
    }
}
