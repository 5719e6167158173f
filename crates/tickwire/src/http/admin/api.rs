//! The dashboard's HTTP API. Any node answers for the whole cluster, by putting each [`Query`] to the others.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use percent_encoding::percent_decode;
use serde::Deserialize;

use serde_json::{Value, json};

use super::Inspector;
use super::exchange::Given;
use super::query::{Query, QueryResult};
use crate::error::failure;
use crate::http::proxies::Source;
use crate::join::AdminToken;
use crate::store::NodeRecord;

type Shared = State<Arc<Inspector>>;

pub(super) fn routes(inspector: Arc<Inspector>) -> Router {
    Router::new()
        .route("/nodes", get(async |state, Given(search)| survey(state, Query::Node(search)).await))
        .route("/players", get(async |state, Given(search)| survey(state, Query::Players(search)).await))
        .route("/room", get(async |state, Given(look)| about_room(state, Query::Room(look)).await))
        .route("/kick", post(async |state, Given(kick)| about_room(state, Query::Kick(kick)).await))
        .route("/close", post(async |state, Given(close)| about_room(state, Query::Close(close)).await))
        .route("/drain", post(drain))
        .with_state(inspector)
}

pub(super) async fn guard(
    State(token): State<Arc<AdminToken>>,
    Extension(Source { address, .. }): Extension<Source>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let mut allowed = false;
    if let Some(given) =
        headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "))
    {
        token.hold(address).await;
        // A browser cannot put every character in a header, so the page percent-encodes it.
        let decoded = percent_decode(given).decode_utf8_lossy();
        // A token that is pasted often has space around it.
        allowed = token.is(given) | token.is(decoded.as_bytes()) | token.is(decoded.trim().as_bytes());
        if !allowed {
            token.count_wrong_guess(address);
        }
    }
    let mut response = if allowed {
        next.run(request).await
    } else {
        let refusal = failure(StatusCode::UNAUTHORIZED, "This needs the admin token.");
        ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
    };
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

/// Answers with what the first node that has the room, or is the node, makes of the query.
async fn first_answer(
    inspector: &Arc<Inspector>,
    whom: Vec<Arc<NodeRecord>>,
    query: Query,
    absent: &str,
) -> Response {
    let (mut asks, mut silent) = (inspector.ask_each(whom, &query), None);
    while let Some(Ok((whom, outcome))) = asks.join_next().await {
        match outcome {
            Some(QueryResult::Done(report)) => return Json(report).into_response(),
            Some(QueryResult::NoPlayer) => {
                return failure(StatusCode::NOT_FOUND, "That player is not in the room.");
            }
            Some(QueryResult::OtherPlayer) => {
                return failure(
                    StatusCode::CONFLICT,
                    "That player has gone, and another has their number. Nobody was kicked.",
                );
            }
            Some(QueryResult::OtherRoom) => {
                return failure(StatusCode::CONFLICT, "The room has started again since. It was not closed.");
            }
            Some(QueryResult::NoRoom) => {}
            None => silent = Some(whom),
        }
    }
    match silent {
        Some(whom) => {
            failure(StatusCode::BAD_GATEWAY, &format!("The node at {} did not answer.", whom.address))
        }
        None => failure(StatusCode::NOT_FOUND, absent),
    }
}

async fn about_room(State(inspector): Shared, query: Query) -> Response {
    first_answer(&inspector, inspector.everyone(), query, "That room is not running.").await
}

/// Lists every node with its answer, which is null if it gave none.
async fn survey(State(inspector): Shared, query: Query) -> Json<Value> {
    let mut answers = inspector.ask_each(inspector.everyone(), &query).join_all().await;
    answers.sort_by(|(a, _), (b, _)| (&a.address, &a.id).cmp(&(&b.address, &b.id)));
    let describe = |(whom, outcome): (Arc<NodeRecord>, _)| {
        json!({
            "id": whom.id,
            "address": whom.address,
            "public_url": whom.public_url,
            "here": inspector.is_own(&whom),
            "draining": whom.draining,
            "report": if let Some(QueryResult::Done(report)) = outcome { report } else { Value::Null },
        })
    };
    Json(answers.into_iter().map(describe).collect())
}

#[derive(Deserialize)]
struct DrainNode {
    node: String,
}

async fn drain(State(inspector): Shared, Given(DrainNode { node: id }): Given<DrainNode>) -> Response {
    let whom = inspector.everyone().into_iter().filter(|record| record.id == id).collect();
    first_answer(&inspector, whom, Query::Drain, "There is no such node.").await
}
