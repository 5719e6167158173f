//! The dashboard's API for users, whether or not they are playing.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::exchange::{Answer, Given};
use super::query::SearchText;
use crate::accounts::{Bans, UserData, Users};
use crate::cluster::UserSeat;

/// The newest are listed; a search finds the others.
const MAX_BANS: usize = 200;

pub(super) fn routes(users: Arc<Users>, bans: Arc<Bans>) -> Router {
    let of_users = Router::new()
        .route("/users", get(search))
        .route("/user", get(describe))
        .route("/delete-user", post(delete));
    let of_bans =
        Router::new().route("/bans", get(list_bans)).route("/ban", post(ban)).route("/unban", post(unban));
    of_users.with_state(users).merge(of_bans.with_state(bans))
}

#[derive(Deserialize)]
struct Named {
    user: String,
}

async fn search(
    State(users): State<Arc<Users>>,
    Given(SearchText { search }): Given<SearchText>,
) -> Answer<Vec<String>> {
    Ok(Json(users.search(search.trim()).await?))
}

#[derive(Serialize)]
struct UserReport {
    #[serde(flatten)]
    data: UserData,
    /// `None` if a node did not answer.
    seats: Option<Vec<UserSeat>>,
}

async fn describe(
    State(users): State<Arc<Users>>,
    Given(Named { user }): Given<Named>,
) -> Answer<UserReport> {
    let (data, seats) = tokio::join!(users.export(&user), users.locate(&user));
    Ok(Json(UserReport { data: data?, seats: seats.ok() }))
}

async fn list_bans(State(bans): State<Arc<Bans>>) -> Json<Value> {
    let mut bans = bans.all();
    let count = bans.len();
    bans.sort_by_key(|(_, ban)| Reverse(ban.since()));
    let listed = bans.iter().take(MAX_BANS).map(|(user, ban)| json!({ "user": user, "ban": ban }));
    Json(json!({ "count": count, "bans": listed.collect::<Value>() }))
}

#[derive(Deserialize)]
struct BanUser {
    user: String,
    #[serde(default)]
    reason: String,
    seconds: Option<u64>,
}

async fn ban(
    State(bans): State<Arc<Bans>>,
    Given(BanUser { user, reason, seconds }): Given<BanUser>,
) -> Answer<Value> {
    bans.ban(&user, reason, seconds.map(Duration::from_secs)).await?;
    Ok(Json(json!({})))
}

async fn unban(State(bans): State<Arc<Bans>>, Given(Named { user }): Given<Named>) -> Answer<Value> {
    Ok(Json(json!({ "was_banned": bans.unban(&user).await? })))
}

async fn delete(State(users): State<Arc<Users>>, Given(Named { user }): Given<Named>) -> Answer<Value> {
    users.delete(&user).await?;
    Ok(Json(json!({})))
}
