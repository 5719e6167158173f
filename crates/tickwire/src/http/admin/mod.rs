//! Seeing inside a running server: the dashboard at `/admin`, and Prometheus's `/metrics`.
//!
//! The page is plain files that hold no data. All that it shows and does goes through `/admin/api`, behind the token.

mod api;
mod effects;
mod exchange;
mod inspector;
mod metrics;
mod query;
pub(crate) mod recordings;
mod search;
mod users;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Router, middleware};

pub(crate) use self::inspector::Inspector;
use crate::accounts::{Bans, Users};
use crate::effects::EffectReport;
use crate::join::AdminToken;

/// Nothing but the page's own files may load or run, and no other site may frame it.
const POLICY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! page {
    ($($file:literal)*) => { &[$(($file, include_str!(concat!("page/", $file)))),*] };
}

const PAGE: &[(&str, &str)] = page!(
    "index.html" "admin.css" "icon.svg" "api.js" "bans.js" "cluster.js" "dialog.js" "dom.js" "effects.js" "entities.js"
    "finder.js" "format.js" "inspector.js" "main.js" "map.js" "nodes.js" "overview.js" "players.js" "plot.js" "rates.js"
    "recordings.js" "room.js" "table.js" "traffic.js" "user.js"
);

pub(crate) fn routes(
    inspector: Arc<Inspector>,
    users: Arc<Users>,
    bans: Arc<Bans>,
    report: Arc<EffectReport>,
    recordings: Router,
    token: Arc<AdminToken>,
) -> Router {
    let api = api::routes(inspector.clone())
        .merge(users::routes(users, bans))
        .merge(effects::routes(report))
        .merge(recordings);
    // Each file has a route of its own, so that a game's route cannot hide one unnoticed.
    let page = PAGE.iter().fold(Router::new(), |page, &(name, _)| {
        page.route(&format!("/admin/{name}"), get(async move || file(name)))
    });
    page.route(
        "/metrics",
        get(|State(inspector): State<Arc<Inspector>>| async move { inspector.metrics().into_response() }),
    )
    .route("/admin", get(async || file("index.html")))
    .route("/admin/", get(async || Redirect::temporary("../admin")))
    .with_state(inspector)
    .nest("/admin/api", api.layer(middleware::from_fn_with_state(token, api::guard)))
}

fn file(name: &str) -> Response {
    let Some((_, text)) = PAGE.iter().find(|(file, _)| *file == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let content_type = format!("{}; charset=utf-8", mime_guess::from_path(name).first_or_text_plain());
    let headers = [
        (header::CONTENT_TYPE, content_type.as_str()),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, *text).into_response()
}
