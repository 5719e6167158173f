//! `POST /webhooks/gift`, by which a payment service grants an item.

use std::sync::Arc;

use ring::{digest, hmac};
use tickwire::Handle;
use tickwire::axum::body::Bytes;
use tickwire::axum::extract::State;
use tickwire::axum::http::{HeaderMap, StatusCode};
use tickwire::axum::{Router, routing};

use crate::hero::Hero;
use crate::items::{Item, ItemKind};

const SHORTEST_SECRET: usize = 32;

/// What the sender signs with.
pub struct WebhookSecret(hmac::Key);

impl WebhookSecret {
    pub fn new(text: &str) -> Result<Self, String> {
        if text.len() < SHORTEST_SECRET {
            return Err(format!(
                "needs {SHORTEST_SECRET} characters or more. Make one with `openssl rand -hex 32`."
            ));
        }
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, text.as_bytes())))
    }

    /// `X-Signature` is the body's HMAC-SHA256, in hexadecimal.
    fn has_signed(&self, headers: &HeaderMap, body: &[u8]) -> bool {
        let signature = headers.get("x-signature").and_then(|header| hex::decode(header).ok());
        signature.is_some_and(|signature| hmac::verify(&self.0, body, &signature).is_ok())
    }
}

#[derive(serde::Deserialize)]
struct Gift {
    /// The sender's name for this purchase. It is the same in every retry.
    order: String,
    user: String,
    item: ItemKind,
}

type Refusal = (StatusCode, String);

pub(crate) fn routes(secret: WebhookSecret) -> Router<Handle> {
    let secret = Arc::new(secret);
    let receive = async move |State(handle): State<Handle>, headers: HeaderMap, body: Bytes| {
        if !secret.has_signed(&headers, &body) {
            return Err((StatusCode::UNAUTHORIZED, "X-Signature is not this body's HMAC-SHA256".to_owned()));
        }
        let gift =
            serde_json::from_slice(&body).map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
        grant(&handle, gift).await
    };
    Router::new().route("/webhooks/gift", routing::post(receive))
}

/// Answers with the item's id, which follows from the order, so a retry gets the same answer.
async fn grant(handle: &Handle, Gift { order, user, item: kind }: Gift) -> Result<String, Refusal> {
    let try_again = |error: tickwire::HandleError| (StatusCode::SERVICE_UNAVAILABLE, error.to_string());
    if handle.profile::<Hero>(&user).await.map_err(try_again)?.is_none() {
        return Err((StatusCode::NOT_FOUND, "that user has no hero".to_owned()));
    }
    let id =
        hex::encode(&digest::digest(&digest::SHA256, format!("{user}\n{order}").as_bytes()).as_ref()[..8]);
    let item = Item { id: id.clone(), kind };
    handle
        .edit_profile::<Hero>(&user, &order, move |hero| hero.stash.push(item.clone()))
        .await
        .map_err(try_again)?;
    Ok(id)
}
