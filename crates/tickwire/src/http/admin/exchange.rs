//! What the API's handlers are given, and how they refuse.

use std::error::Error;

use axum::Json;
use axum::extract::{self, FromRequest, Request};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;

use crate::error::{HandleError, failure};
use crate::store::StoreError;

pub(super) type Answer<T> = Result<Json<T>, Refusal>;

pub(super) struct Refusal(StatusCode, String);

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(status, message.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        failure(self.0, &self.1)
    }
}

/// An admin is told the cause, which a route's caller is not.
impl From<HandleError> for Refusal {
    fn from(error: HandleError) -> Self {
        match error {
            HandleError::Unavailable(cause) => {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, format!("Try again: {cause}."))
            }
            HandleError::Invalid(cause) => {
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, format!("Nothing was done: {cause}."))
            }
        }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        HandleError::from(error).into()
    }
}

/// A GET's query or a POST's body. A bad one is answered in JSON, like any other failure.
pub(super) struct Given<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Given<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        let refuse = |status, part: &str, rejection: &dyn Error| {
            let cause = rejection.source().unwrap_or(rejection);
            Refusal::new(status, format!("The {part} is not valid: {cause}."))
        };
        if request.method() == Method::POST {
            let body = Json::from_request(request, state).await;
            body.map(|Json(body)| Self(body)).map_err(|bad| refuse(bad.status(), "body", &bad))
        } else {
            let query = extract::Query::try_from_uri(request.uri());
            query.map(|query| Self(query.0)).map_err(|bad| refuse(bad.status(), "query", &bad))
        }
    }
}
