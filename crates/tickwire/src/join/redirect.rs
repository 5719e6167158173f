//! Sends a player to a node that has an address of its own.

use ring::hmac;
use tickwire_protocol::Hello;

use super::{PendingJoin, Via};
use crate::random::hex;
use crate::store::{NodeRecord, json};

/// Vouches to the node with this secret that a sibling accepted `origin`. It rides on a redirect, and
/// grants nothing that the page did not have.
pub(crate) fn origin_pass(secret: &str, origin: &str) -> String {
    sign(secret, origin)
}

/// Vouches that a sibling's `admit` hook let this user in before their room was chosen. The redirected hello names that room,
/// so the hook would not be asked the same question again.
pub(super) fn admission_pass(secret: &str, hello: &Hello, user: &str) -> String {
    // No origin holds a line break, so neither pass can stand for the other.
    sign(secret, &format!("\n{}", json(&(&hello.game, &hello.room, &hello.filter, hello.spectate, user))))
}

fn sign(secret: &str, text: &str) -> String {
    hex(&hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), text.as_bytes()).as_ref()[..16])
}

pub(super) fn redirect_url(target: &NodeRecord, join: &PendingJoin) -> String {
    let via = match join.via {
        Via::Name => None,
        Via::Match => Some("via=match".to_owned()),
        Via::Queue => Some("via=queue".to_owned()),
    };
    let pass = join.origin.as_ref().map(|origin| format!("pass={}", origin_pass(&target.secret, origin)));
    let admitted = (join.via != Via::Name || join.fresh)
        .then(|| format!("admitted={}", admission_pass(&target.secret, &join.hello, &join.identity.user)));
    let query: Vec<String> = via.into_iter().chain(pass).chain(admitted).collect();
    let url = socket_url(target.public_url.as_deref().unwrap_or_default());
    if query.is_empty() { url } else { format!("{url}?{}", query.join("&")) }
}

pub(crate) fn socket_url(base: &str) -> String {
    let base = base.trim_end_matches('/');
    let base = base.strip_suffix("/ws").unwrap_or(base);
    base.strip_prefix("http").map_or_else(|| format!("{base}/ws"), |rest| format!("ws{rest}/ws"))
}
