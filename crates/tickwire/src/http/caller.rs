//! Who has made a request to one of a game's routes.

use std::net::IpAddr;
use std::ops::Deref;
use std::sync::Arc;

use axum::extract::{FromRequestParts, OptionalFromRequestParts};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tickwire_protocol::CloseCode;
use tickwire_room::Identity;

use super::proxies::Source;
use crate::error::failure;
use crate::join::Auth;

/// An extractor for [routes](crate::Server::routes): the [`Identity`] that the request's `Authorization: Bearer` token would
/// have as a player. The token is a JWT, one that the authentication hook takes, a guest's token or the admin token.
///
/// Without a good token the request gets 401, and a banned user's gets 403. An `Option<Caller>` is `None` for a request
/// with no `Authorization`, and still refuses a bad token.
#[derive(Debug, Clone)]
pub struct Caller {
    identity: Identity,
    address: IpAddr,
}

impl Caller {
    /// Behind a `--trusted-proxy`, the address that it reports.
    pub fn address(&self) -> IpAddr {
        self.address
    }
}

impl Deref for Caller {
    type Target = Identity;

    fn deref(&self) -> &Identity {
        &self.identity
    }
}

fn unauthorized(reason: &str) -> Response {
    ([(header::WWW_AUTHENTICATE, "Bearer")], failure(StatusCode::UNAUTHORIZED, reason)).into_response()
}

fn bearer_token(parts: &Parts) -> Option<&str> {
    let value = str::from_utf8(parts.headers.get(header::AUTHORIZATION)?.as_bytes()).ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Response> {
        let (Some(auth), Some(&Source { address, .. })) =
            (parts.extensions.get::<Arc<Auth>>(), parts.extensions.get())
        else {
            let fault = "a `Caller` can be asked for only in a router that is given to `Server::routes`";
            return Err(failure(StatusCode::INTERNAL_SERVER_ERROR, fault));
        };
        let Some(token) = bearer_token(parts) else {
            return Err(unauthorized("this needs the header `Authorization: Bearer TOKEN`"));
        };
        match auth.identify_bearer(token, address).await {
            Ok(identity) => Ok(Self { identity, address }),
            Err(close) => Err(match close.code {
                CloseCode::Unauthorized => unauthorized(&close.reason),
                code if code.is_temporary() => failure(StatusCode::SERVICE_UNAVAILABLE, &close.reason),
                _ => failure(StatusCode::FORBIDDEN, &close.reason),
            }),
        }
    }
}

impl<S: Sync> OptionalFromRequestParts<S> for Caller {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Option<Self>, Response> {
        if !parts.headers.contains_key(header::AUTHORIZATION) {
            return Ok(None);
        }
        <Self as FromRequestParts<S>>::from_request_parts(parts, state).await.map(Some)
    }
}
