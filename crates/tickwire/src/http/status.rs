//! What anyone may ask of a node: the probes, and the lists of games and rooms.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cluster::Members;
use crate::join::describe_rooms;
use crate::lifecycle::{Lifecycle, Phase};
use crate::runtime::Rooms;
use crate::store::{ListingPage, Store};

const MAX_LISTED: usize = 1000;
/// Players choose rooms' metadata, and an answer is held until it has been read.
const MAX_LISTED_BYTES: usize = 256 << 10;
const STUCK_AFTER: Duration = Duration::from_secs(4);

struct Status {
    store: Arc<dyn Store>,
    rooms: Arc<Rooms>,
    members: Arc<Members>,
    lifecycle: Arc<Lifecycle>,
    /// One visitor's question is at the store at a time, so that a crowd of them cannot hold up claims.
    listing_turn: Arc<tokio::sync::Mutex<()>>,
}

pub(crate) fn routes(
    store: Arc<dyn Store>,
    rooms: Arc<Rooms>,
    members: Arc<Members>,
    lifecycle: Arc<Lifecycle>,
) -> Router {
    Router::new()
        .route("/healthz", get(health))
        .route("/readyz", get(readiness))
        .route("/api/games", get(games))
        .route("/api/rooms", get(self::rooms))
        .with_state(Arc::new(Status { store, rooms, members, lifecycle, listing_turn: Arc::default() }))
}

/// Game code that never returns takes a worker's other rooms with it, and only a restart frees them.
async fn health(State(status): State<Arc<Status>>) -> (StatusCode, &'static str) {
    if status.lifecycle.has_lost_a_task() {
        return (StatusCode::SERVICE_UNAVAILABLE, "one of the server's own tasks has died\n");
    }
    match tokio::time::timeout(STUCK_AFTER, status.rooms.workers().answer()).await {
        Ok(()) => (StatusCode::OK, "ok\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "a worker is stuck in a room's code\n"),
    }
}

/// A store that is down for every node fails neither probe, since players must still be able to resume.
async fn readiness(State(status): State<Arc<Status>>) -> (StatusCode, &'static str) {
    match status.lifecycle.phase() {
        Phase::Serving if status.members.is_cut_off() => {
            (StatusCode::SERVICE_UNAVAILABLE, "cut off from the store\n")
        }
        Phase::Serving => (StatusCode::OK, "ready\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "draining\n"),
    }
}

/// These answers are public and use no cookies, so any page may read them.
pub(super) fn public(status: StatusCode, body: Value) -> Response {
    let headers = [(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"), (header::CACHE_CONTROL, "no-store")];
    (status, headers, Json(body)).into_response()
}

async fn games(State(status): State<Arc<Status>>) -> Response {
    let siblings = status.members.siblings();
    let games = status.rooms.games().iter().map(|(name, game)| {
        let elsewhere = siblings.iter().filter_map(|sibling| sibling.games.get(name).copied());
        let everywhere = elsewhere.chain([game.totals().population]);
        let (players, rooms) =
            everywhere.fold((0, 0), |sum, here| (sum.0 + here.players, sum.1 + here.rooms));
        json!({ "name": name, "players": players, "rooms": rooms })
    });
    public(StatusCode::OK, games.collect())
}

#[derive(Deserialize)]
struct RoomsQuery {
    game: String,
    #[serde(default)]
    offset: u32,
}

async fn listings(status: Arc<Status>, game: String, offset: usize) -> Option<ListingPage> {
    let turn = status.listing_turn.clone().lock_owned().await;
    if !status.members.store_is_reachable() {
        return None;
    }
    // A task of its own, so that a visitor who hangs up does not end the turn early.
    let asking = tokio::spawn(async move {
        let _turn = turn;
        status.store.listings(&game, &[], offset, MAX_LISTED).await
    });
    asking.await.ok()?.ok()
}

async fn rooms(
    State(status): State<Arc<Status>>,

    query: Result<Query<RoomsQuery>, QueryRejection>,
) -> Response {
    let refuse = |code, fault: &str| {
        public(
            code,
            json!({ "error": format!("{fault}; the games here are: {}", status.rooms.game_names()) }),
        )
    };
    let Ok(Query(RoomsQuery { game, offset })) = query else {
        let usage = "ask for /api/rooms?game=NAME, and add &offset=N to skip a whole number of rooms";
        return refuse(StatusCode::BAD_REQUEST, usage);
    };
    if !status.rooms.games().contains_key(&game) {
        return refuse(StatusCode::NOT_FOUND, "there is no such game");
    }
    let Some(page) = listings(status.clone(), game.clone(), offset as usize).await else {
        return public(
            StatusCode::SERVICE_UNAVAILABLE,
            json!({ "error": "the server cannot reach its store" }),
        );
    };
    public(StatusCode::OK, describe_rooms(&game, page.rooms, MAX_LISTED_BYTES))
}
