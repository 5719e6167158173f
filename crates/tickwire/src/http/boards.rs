//! The leaderboards that anyone may read. An answer has names and scores, and no user's id.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use axum::Router;
use axum::extract::rejection::QueryRejection;
use axum::extract::{self, Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::get;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tickwire_room::boards::{Board, Query, Rank};

use super::status::public;
use crate::boards::{self, Edition, period_name, rule_name};
use crate::store::ScoreStore;

const MAX_COUNT: usize = 100;
/// A store walks past all that are skipped.
const MAX_OFFSET: u32 = 10_000;
const MAX_AGO: u32 = 1000;
const MAX_USER_BYTES: usize = 1024;
const FRESH_FOR: Duration = Duration::from_secs(2);
const MAX_CACHED: usize = 256;
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Parameters {
    count: Option<usize>,
    offset: Option<u32>,
    around: Option<String>,
    ago: Option<u32>,
}

impl Parameters {
    /// `None` if they are out of bounds.
    fn query(self, board: Board) -> Option<Query> {
        let (count, offset, ago) =
            (self.count.unwrap_or(10), self.offset.unwrap_or(0), self.ago.unwrap_or(0));
        let query = match self.around {
            Some(user) if offset > 0 || user.len() > MAX_USER_BYTES => return None,
            Some(user) => board.around(user, count),
            None => board.top(count).skip(offset),
        };
        ((1..=MAX_COUNT).contains(&count) && offset <= MAX_OFFSET && ago <= MAX_AGO).then(|| query.ago(ago))
    }
}

struct Answer {
    asked: Instant,
    body: Value,
}

struct PublicBoards {
    boards: BTreeMap<&'static str, Board>,
    store: Arc<dyn ScoreStore>,
    cache: Mutex<HashMap<Query, Answer>>,
    /// One visitor's question is at the store at a time, so that a crowd of them cannot hold up rooms.
    turn: Arc<tokio::sync::Mutex<()>>,
}

pub(crate) fn routes(boards: BTreeMap<&'static str, Board>, store: Arc<dyn ScoreStore>) -> Router {
    let state = PublicBoards { boards, store, cache: Mutex::default(), turn: Arc::default() };
    Router::new().route("/api/boards/{name}", get(read)).with_state(Arc::new(state))
}

async fn read(
    State(state): State<Arc<PublicBoards>>,
    Path(name): Path<String>,
    parameters: Result<extract::Query<Parameters>, QueryRejection>,
) -> Response {
    let refuse = |code, error: &str| public(code, json!({ "error": error }));
    let Some(&board) = state.boards.get(name.as_str()) else {
        let names = Vec::from_iter(state.boards.keys());
        let error = format!("there is no such board; those that `Server::board` has listed are {names:?}");
        return refuse(StatusCode::NOT_FOUND, &error);
    };
    let Some(query) = parameters.ok().and_then(|parameters| parameters.0.query(board)) else {
        let usage = format!(
            "ask with any of count=1..{MAX_COUNT}, ago=0..{MAX_AGO}, and either offset=0..{MAX_OFFSET} or around=USER"
        );
        return refuse(StatusCode::BAD_REQUEST, &usage);
    };
    match tokio::time::timeout(PATIENCE, state.answer(query)).await {
        Ok(Some(body)) => public(StatusCode::OK, body),
        _ => refuse(StatusCode::SERVICE_UNAVAILABLE, "the server cannot reach its store"),
    }
}

impl PublicBoards {
    async fn answer(self: Arc<Self>, query: Query) -> Option<Value> {
        if let Some(body) = self.cached(&query) {
            return Some(body);
        }
        let turn = self.turn.clone().lock_owned().await;
        if let Some(body) = self.cached(&query) {
            return Some(body);
        }
        // A task of its own, so that a visitor who hangs up does not end the turn early.
        let asking = tokio::spawn(async move {
            let (_turn, asked, now) = (turn, Instant::now(), SystemTime::now());
            let body = describe(&query, now, boards::ranks(&*self.store, &query, now).await.ok()?);
            let mut cache = self.cache.lock();
            cache.retain(|_, answer| answer.asked.elapsed() < FRESH_FOR);
            if cache.len() < MAX_CACHED {
                cache.insert(query, Answer { asked, body: body.clone() });
            }
            Some(body)
        });
        asking.await.ok()?
    }

    fn cached(&self, query: &Query) -> Option<Value> {
        let cache = self.cache.lock();
        cache.get(query).filter(|answer| answer.asked.elapsed() < FRESH_FOR).map(|answer| answer.body.clone())
    }
}

fn describe(query: &Query, now: SystemTime, ranks: Vec<Rank>) -> Value {
    let Query { board, around, ago, .. } = query;
    let entries = ranks.into_iter().map(|Rank { rank, user, name, score }| {
        json!({ "rank": rank, "name": name, "score": score, "you": around.as_ref() == Some(&user) })
    });
    let seconds = Edition::of(*board, now, *ago).and_then(|edition| edition.seconds());
    let (starts, ends) = seconds.map(|seconds| (seconds.start, seconds.end)).unzip();
    json!({
        "board": board.name(), "rule": rule_name(board.rule()), "period": period_name(board.period()),
        "starts": starts, "ends": ends, "entries": Value::from_iter(entries),
    })
}
