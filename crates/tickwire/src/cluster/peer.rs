//! Requests from one node to another, on the same port as players use.
//!
//! The caller sends a byte that begins neither HTTP nor TLS, and then speaks TLS. In that it sends a request, and the
//! callee sends one answer. Each is a 32-bit length and JSON. Builds differ during a deploy, so whatever a node does
//! not understand it answers as unsupported, and no request needs more than one node.

use std::io;

use std::time::Duration;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use subtle::ConstantTimeEq;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::{client, server};

use super::departures::Departure;
use super::encryption::{self, NodeKey};
use crate::lasting::{Order, Outcome};
use crate::random::{hex, random};
use crate::store::{NodeRecord, RoomKey, json};

pub(crate) const MARK: u8 = 1;
const VERSION: u32 = 1;
const MAX_REQUEST: u32 = 1 << 20;
const MAX_ANSWER: u32 = 64 << 20;
pub(crate) const DEADLINE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Envelope<R> {
    version: u32,
    secret: String,
    request: R,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Request {
    /// After `Ready` the connection is a relay link.
    Relay,
    /// Load a room that the caller has handed over, ahead of its players.
    Adopt(RoomKey),
    /// To a missing node: `Ready` if it runs the room, or has yet to store its end.
    Holds(RoomKey),
    /// To a missing node: the rooms that the caller has taken from it, with their new epochs. The caller's record is
    /// there if it can reach the store.
    Reconcile { caller: Option<Box<NodeRecord>>, taken: Vec<(RoomKey, u64)> },
    /// A question or an order from the dashboard.
    Admin { query: Value },
    /// For a room that the callee runs.
    Order { room: RoomKey, order: Order },
    /// Something that every node is to do with the rooms that it runs.
    Broadcast { instruction: Value },
    /// The caller has finished draining.
    Goodbye { departure: Departure },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Answer {
    Ready,
    /// The room is not on this node.
    Elsewhere,
    Denied,
    Admin {
        outcome: Value,
    },
    Order {
        outcome: Outcome,
    },
    Broadcast {
        outcome: Value,
    },
    #[serde(other)]
    Unsupported,
}

/// Returns the stream too, for a request that goes on to use it.
pub(crate) async fn ask(
    node: &NodeRecord,
    request: Request,
) -> io::Result<(Answer, client::TlsStream<TcpStream>)> {
    let exchange = async {
        let mut stream = TcpStream::connect(&node.address).await?;
        stream.set_nodelay(true)?;
        stream.write_u8(MARK).await?;
        let mut stream = encryption::connect(stream, &node.key).await?;
        write(&mut stream, &Envelope { version: VERSION, secret: node.secret.clone(), request }).await?;
        let answer: Answer = serde_json::from_slice(&read(&mut stream, MAX_ANSWER).await?)?;
        io::Result::Ok((answer, stream))
    };
    timeout(DEADLINE, exchange).await?
}

/// What a node proves itself with to its callers, and demands of them.
pub(crate) struct Credentials {
    key: NodeKey,
    secret: String,
}

impl Credentials {
    /// Puts in `own` what a caller needs.
    pub(super) fn generate(own: &mut NodeRecord) -> Self {
        let (key, secret) = (NodeKey::generate(), hex(&random::<32>()));
        (own.key, own.secret) = (key.public().to_owned(), secret.clone());
        Self { key, secret }
    }

    /// The other end of [`ask`]. Gives the request, or else the refusal, and where to [`write`] the answer.
    pub async fn receive(
        &self,
        mut stream: TcpStream,
    ) -> io::Result<(Result<Request, Answer>, server::TlsStream<TcpStream>)> {
        let receive = async {
            stream.read_u8().await?;
            let mut stream = self.key.accept(stream).await?;
            Ok((understand(&read(&mut stream, MAX_REQUEST).await?, &self.secret), stream))
        };
        timeout(DEADLINE, receive).await?
    }
}

/// Any stranger can call, so nothing is built from a request until its secret has been checked.
fn understand(body: &[u8], secret: &str) -> Result<Request, Answer> {
    let outside: Envelope<IgnoredAny> = serde_json::from_slice(body).map_err(|_| Answer::Denied)?;
    if !bool::from(outside.secret.as_bytes().ct_eq(secret.as_bytes())) {
        return Err(Answer::Denied);
    }
    let envelope =
        serde_json::from_slice::<Envelope<Request>>(body).ok().filter(|_| outside.version == VERSION);
    envelope.map(|envelope| envelope.request).ok_or(Answer::Unsupported)
}

pub(crate) async fn write(
    stream: &mut (impl AsyncWrite + Unpin),
    message: &impl Serialize,
) -> io::Result<()> {
    let body = json(message);
    stream.write_all(&[&(body.len() as u32).to_be_bytes(), body.as_bytes()].concat()).await?;
    stream.flush().await
}

async fn read(stream: &mut (impl AsyncRead + Unpin), limit: u32) -> io::Result<Vec<u8>> {
    let length = stream.read_u32().await?;
    if length > limit {
        return Err(io::Error::other("a node's message is too long"));
    }
    let mut body = Vec::new();
    stream.take(length.into()).read_to_end(&mut body).await?;
    Ok(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_needs_the_secret_and_answers_a_later_builds_request_as_unsupported() {
        let ask = |version, secret: &str, request: &serde_json::Value| {
            understand(json(&Envelope { version, secret: secret.into(), request }).as_bytes(), "secret")
        };
        let adopt = serde_json::json!({ "type": "adopt", "game": "tally", "id": "a", "added_later": true });
        assert!(matches!(ask(1, "secret", &adopt), Ok(Request::Adopt(_))));
        assert!(matches!(ask(1, "", &adopt), Err(Answer::Denied)));
        assert!(matches!(ask(2, "secret", &adopt), Err(Answer::Unsupported)));
        assert!(matches!(
            ask(1, "secret", &serde_json::json!({ "type": "dance" })),
            Err(Answer::Unsupported)
        ));
    }

    #[test]
    fn a_request_without_the_secret_is_denied_and_takes_no_memory() {
        let request = vec![serde_json::json!({ "a": 0 }); 100_000];
        let body = json(&Envelope { version: VERSION, secret: "guess".into(), request });
        let deny = || assert!(matches!(understand(body.as_bytes(), "secret"), Err(Answer::Denied)));
        assert!(allocation_counter::measure(deny).bytes_max < 1024);
    }
}
