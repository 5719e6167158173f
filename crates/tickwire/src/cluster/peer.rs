//! Requests from one node to another, on the same port as players use.
//!
//! The caller sends a zero byte, which begins neither HTTP nor TLS, and a request; the callee sends
//! one answer. Each is a 32-bit length and JSON. Builds differ during a deploy, so whatever a node does
//! not understand it answers as unsupported, and no request needs more than one node.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::relay;
use crate::admin;
use crate::rooms::{self, Wanted};
use crate::server::Node;
use crate::store::{NodeRecord, RoomKey, json};

pub(crate) const MARK: u8 = 0;
const VERSION: u32 = 1;
const MAX_REQUEST: u32 = 1 << 20;
const MAX_ANSWER: u32 = 64 << 20;
pub(super) const DEADLINE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Envelope<R> {
    version: u32,
    secret: String,
    request: R,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Request {
    /// After `Ready` the stream carries relayed players.
    Trunk,
    /// Load a room that the caller has handed over, ahead of its players.
    Adopt(RoomKey),
    /// A question or an order from the dashboard.
    Admin(admin::Query),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Answer {
    Ready,
    /// The room is not on this node.
    Elsewhere,
    Denied,
    Admin {
        outcome: admin::Outcome,
    },
    #[serde(other)]
    Unsupported,
}

/// Returns the stream too, for a request that goes on to use it.
pub(crate) async fn ask(node: &NodeRecord, request: Request) -> io::Result<(Answer, TcpStream)> {
    let exchange = async {
        let mut stream = TcpStream::connect(&node.address).await?;
        stream.set_nodelay(true)?;
        write(&mut stream, &[MARK], &Envelope { version: VERSION, secret: node.secret.clone(), request })
            .await?;
        let answer: Answer = serde_json::from_slice(&read(&mut stream, MAX_ANSWER).await?)?;
        io::Result::Ok((answer, stream))
    };
    timeout(DEADLINE, exchange).await?
}

pub(crate) async fn serve(node: Arc<Node>, mut stream: TcpStream) -> io::Result<()> {
    let receive = async {
        stream.read_u8().await?;
        read(&mut stream, MAX_REQUEST).await
    };
    let request = understand(&timeout(DEADLINE, receive).await??, &node.secret);
    match request {
        Ok(Request::Trunk) => {
            answer(&mut stream, &Answer::Ready).await?;
            // A task of its own, as it outlasts any request.
            tokio::spawn(relay::serve_trunk(node, stream));
            Ok(())
        }
        Ok(Request::Adopt(key)) => {
            rooms::open(&node, &Wanted::existing(key)).await;
            answer(&mut stream, &Answer::Ready).await
        }
        Ok(Request::Admin(query)) => {
            answer(&mut stream, &Answer::Admin { outcome: query.run(&node).await }).await
        }
        Err(refusal) => answer(&mut stream, &refusal).await,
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

async fn answer(stream: &mut TcpStream, answer: &Answer) -> io::Result<()> {
    write(stream, &[], answer).await
}

async fn write(stream: &mut TcpStream, prefix: &[u8], message: &impl Serialize) -> io::Result<()> {
    let body = json(message);
    stream.write_all(&[prefix, &(body.len() as u32).to_be_bytes(), body.as_bytes()].concat()).await
}

async fn read(stream: &mut TcpStream, limit: u32) -> io::Result<Vec<u8>> {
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
    fn a_request_without_the_secret_is_denied_and_takes_no_memory() {
        let request = vec![serde_json::json!({ "a": 0 }); 100_000];
        let body = json(&Envelope { version: VERSION, secret: "guess".into(), request });
        let deny = || assert!(matches!(understand(body.as_bytes(), "secret"), Err(Answer::Denied)));
        assert!(allocation_counter::measure(deny).bytes_max < 1024);
    }
}
