//! Carries a player to a room on another node. The relay copies bytes and parses none; to the room's
//! node it is one more WebSocket.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tickwire_protocol::{Close, CloseCode};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::peer::{self, Answer, Request};
use crate::connection::{Connection, Lag, Pipe, Role, WebSocket, bridge, linger};
use crate::rooms::{self, Place};
use crate::server::{Node, Phase, Visitor, seat};
use crate::store::NodeRecord;

/// Rooms send at least twice a second, so a relay that moves nothing for this long has a dead end.
const SILENCE: Duration = Duration::from_secs(30);
const GO_AHEAD_DEADLINE: Duration = Duration::from_secs(5);

/// A link to the room's node, which has agreed to take the player.
pub(crate) struct Relay(WebSocket);

pub(crate) async fn open(node: &Node, owner: &NodeRecord, visitor: &Visitor) -> Option<Relay> {
    match peer::ask(owner, Request::Relay(Box::new(visitor.clone()))).await {
        Ok((Answer::Ready, stream)) => {
            Some(Relay(WebSocket::new(Pipe::new(stream, None, &node.backlogs), Role::Client, Vec::new())))
        }
        Ok((Answer::Elsewhere, _)) => None,
        outcome => {
            let outcome = outcome.map(|(answer, _)| answer);
            tracing::debug!(node = owner.id, address = owner.address, ?outcome, "cannot relay");
            None
        }
    }
}

/// The room's side of [`open`].
pub(super) async fn accept(node: Arc<Node>, mut stream: TcpStream, visitor: Visitor) -> io::Result<()> {
    if let Place::Elsewhere { .. } | Place::Wait | Place::Unknown =
        rooms::open(&node, &visitor.wanted()).await
    {
        return peer::answer(&mut stream, &Answer::Elsewhere).await;
    }
    peer::answer(&mut stream, &Answer::Ready).await?;
    let mut connection =
        Connection::socket(WebSocket::new(Pipe::new(stream, None, &node.backlogs), Role::Server, Vec::new()));
    connection.relayed = true;
    // A caller that gave up waiting has sent its player elsewhere, and must not leave a seat here.
    if let Ok(Ok(_)) = timeout(GO_AHEAD_DEADLINE, connection.recv()).await {
        match node.door.admit(None) {
            Ok(permit) => {
                connection.permit = Some(permit);
                tokio::spawn(seat(node, connection, visitor));
            }
            Err(close) => connection.close(&close),
        }
    }
    Ok(())
}

impl Relay {
    /// Runs until either end closes or this node stops.
    pub async fn carry(mut self, node: &Node, player: Connection) {
        let stopping = async {
            node.reach(Phase::Leaving).await;
            // Spread out, so that each player's reconnection does not wait for all the others.
            sleep(node.pace(node.door.open()).mul_f64(fastrand::f64())).await;
            Close::new(CloseCode::Moving, "the relay is stopping")
        };
        if self.0.send(&[]).is_err() {
            return player.close(&Close::new(CloseCode::Moving, "the room's server has gone"));
        }
        let (socket, _permit) = match player.into_socket() {
            Ok(parts) => parts,
            Err(player) => return bridge(player, Connection::socket(self.0), Lag::default(), stopping).await,
        };
        let ((player, unread), (mut room, _)) = (socket.into_parts(), self.0.into_parts());
        if room.write(&unread).is_ok() {
            linger(Splice { player, room, sending: true, moved: false }.run(stopping).await).await;
        }
    }
}

struct Splice {
    player: Pipe,
    room: Pipe,
    /// Whether the player's bytes still go to the room.
    sending: bool,
    moved: bool,
}

impl Splice {
    async fn run(mut self, stopping: impl Future) -> Pipe {
        let mut stopping = pin!(stopping);
        loop {
            let sending = self.sending;
            tokio::select! {
                outcome = timeout(SILENCE, poll_fn(|context| self.poll(context))) => {
                    if outcome.is_ok() || !std::mem::take(&mut self.moved) {
                        let _ = self.player.finish();
                        return self.player;
                    }
                }
                // The room's node answers this with `moving`, between two frames, where a relay that
                // parses nothing could not put it.
                _ = &mut stopping, if sending => self.stop_sending(),
            }
        }
    }

    fn stop_sending(&mut self) {
        self.sending = false;
        self.room.shut_down();
    }

    fn poll(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.player.wake_with(context.waker());
        self.room.wake_with(context.waker());
        if self.sending && copy(&mut self.player, &mut self.room, &mut false).is_err() {
            self.stop_sending();
        }
        if copy(&mut self.room, &mut self.player, &mut self.moved).is_err() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}

/// Copies what can be copied now. The end of the stream is an error.
fn copy(from: &mut Pipe, to: &mut Pipe, moved: &mut bool) -> io::Result<()> {
    let mut buffer = [0; 4096];
    to.flush()?;
    while !to.is_backed_up() {
        match from.read(&mut buffer) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(length) => to.write(&buffer[..length])?,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
            Err(error) => return Err(error),
        }
        *moved = true;
        to.flush()?;
    }
    Ok(())
}
