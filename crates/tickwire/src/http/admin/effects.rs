//! The dashboard's API for effects.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::exchange::{Answer, Given, Refusal};
use crate::effects::{EffectReport, FailingEffect, Retry};

type Shared = State<Arc<EffectReport>>;

pub(super) fn routes(report: Arc<EffectReport>) -> Router {
    Router::new().route("/effects", get(list)).route("/retry", post(retry)).with_state(report)
}

#[derive(Serialize)]
struct EffectType {
    name: String,
    handled: bool,
    pending: u64,
    failing: u64,
    failures: Vec<FailingEffect>,
}

async fn list(State(report): Shared) -> Answer<Vec<EffectType>> {
    report.count().await?;
    let mut types = Vec::new();
    for (name, tally) in report.tallies() {
        let failures = if tally.failing > 0 { report.failing(&name).await? } else { Vec::new() };
        types.push(EffectType {
            name,
            handled: tally.handled,
            pending: tally.pending,
            failing: tally.failing,
            failures,
        });
    }
    Ok(Json(types))
}

#[derive(Deserialize)]
struct RetryEffect {
    name: String,
    key: String,
}

async fn retry(State(report): Shared, Given(RetryEffect { name, key }): Given<RetryEffect>) -> Answer<Value> {
    match report.retry(&name, &key).await? {
        Retry::Due => Ok(Json(json!({}))),
        Retry::Running => Err(Refusal::new(StatusCode::CONFLICT, "It is being tried now.")),
        Retry::NotFailing => {
            Err(Refusal::new(StatusCode::NOT_FOUND, "No such effect is failing. It may have succeeded."))
        }
    }
}
