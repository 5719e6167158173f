use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Why a server could not start or did not stop cleanly, in one line that names the cure.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct ServerError(pub(crate) String);

impl From<std::io::Error> for ServerError {
    fn from(error: std::io::Error) -> Self {
        Self(format!("cannot start the server's threads: {error}"))
    }
}

/// Why a call on a [`Handle`](crate::Handle) failed. Returned from a route, it is status 503 or 400.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum HandleError {
    /// The store or another node did not answer, or the server has stopped. The call may or may not have had its effect.
    #[error("{0}")]
    Unavailable(String),
    /// The call had no effect, and would fail again.
    #[error("{0}")]
    Invalid(String),
}

impl IntoResponse for HandleError {
    fn into_response(self) -> Response {
        match self {
            Self::Unavailable(cause) => {
                // The cause may name the store or a node, which a caller has no need to know.
                tracing::warn!("a request failed: {cause}");
                failure(StatusCode::SERVICE_UNAVAILABLE, "the server cannot do that just now; try again")
            }
            Self::Invalid(cause) => failure(StatusCode::BAD_REQUEST, &cause),
        }
    }
}

/// The form of every failed HTTP request.
pub(crate) fn failure(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({ "error": message }))).into_response()
}
