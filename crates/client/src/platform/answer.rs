//! What a server's answer to an HTTP request means.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::FetchError;

pub(super) const DEADLINE: Duration = Duration::from_secs(10);
pub(super) const MAX_BYTES: usize = 1 << 20;

pub(super) type Failure = Box<dyn Error + Send + Sync>;

pub(super) fn late() -> Failure {
    format!("no answer came in {DEADLINE:?}").into()
}

/// Reads the status and the body that came from the server at `url`.
pub(super) fn read<T: DeserializeOwned>(
    url: &str,
    answer: Result<(u16, Bytes), Failure>,
) -> Result<T, FetchError> {
    answer
        .and_then(|(status, body)| verdict(status, &body))
        .unwrap_or_else(|error| Err(FetchError::Unreachable(format!("cannot reach {url}: {error}"))))
}

/// The outer error is for an answer that is not a Tickwire server's verdict on the question.
fn verdict<T: DeserializeOwned>(status: u16, body: &[u8]) -> Result<Result<T, FetchError>, Failure> {
    #[derive(Deserialize)]
    struct Refusal {
        error: String,
    }
    match (status, serde_json::from_slice(body)) {
        (200..300, _) => Ok(Ok(serde_json::from_slice(body)?)),
        (400..500, Ok(Refusal { error })) => Ok(Err(FetchError::Refused(error))),
        _ => Err(format!("it answers {status}").into()),
    }
}
