//! A WebSocket whose messages go in datagrams while those work.

use std::io;
use std::mem;
use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use tickwire_protocol::repair::RepairError;
use tickwire_protocol::{Close, CloseCode};

use super::player::{Player, State, clock};
use super::server::DatagramServer;
use crate::transport::{Ended, MAX_MESSAGE, ReadBuffer, Received, WebSocket, too_big};

/// How a welcome starts.
const WELCOME: [u8; 2] = [0, 1];

enum Stage {
    /// With the host and port for the offer, which waits for a welcome: only a seated player may open a session.
    Unseated((String, u16)),
    Offered,
}

pub(crate) struct DatagramConnection {
    websocket: WebSocket,
    player: Arc<Player>,
    server: Arc<DatagramServer>,
    stage: Stage,
}

/// Tells how a connection is faring, from any thread.
#[derive(Clone)]
pub(crate) struct Gauge(Arc<Player>);

impl Gauge {
    /// The share of datagrams that are lost, if they are in use.
    pub fn loss(&self) -> Option<f64> {
        let state = self.0.lock();
        state.repair.uses_datagrams().then(|| state.repair.loss())
    }
}

impl DatagramConnection {
    /// For a client that asked for datagrams. `asked_for` is its request's Host.
    pub fn new(
        server: Arc<DatagramServer>,
        websocket: WebSocket,
        origin: Option<String>,
        asked_for: &str,
    ) -> Self {
        let (player, stage) = (Arc::new(Player::new(origin)), Stage::Unseated(server.place(asked_for)));
        Self { websocket, player, server, stage }
    }

    #[inline]
    pub fn websocket(&mut self) -> &mut WebSocket {
        &mut self.websocket
    }

    pub fn gauge(&self) -> Gauge {
        Gauge(self.player.clone())
    }

    /// Has `waker` told of what the WebSocket's own events do not show.
    pub fn wake_with(&mut self, waker: &Waker) {
        let mut state = self.player.lock();
        state.owner.clone_from(waker);
        state.is_woken = false;
    }

    pub(in crate::transport) fn next(&mut self, buffer: &mut ReadBuffer) -> Result<Received, Ended> {
        if !self.player.has_started() {
            return self.websocket.next(buffer);
        }
        let mut state = self.player.lock();
        if let Some(message) = state.repair.next_message(MAX_MESSAGE).map_err(fault)? {
            return Ok(Received::Whole(message));
        }
        let (received, now) = (self.websocket.next(buffer)?, Instant::now());
        let bytes = match &received {
            Received::InPlace(range) => &buffer.bytes[range.clone()],
            Received::Whole(bytes) => bytes,
            Received::Frame => return Ok(received),
            Received::Nothing => {
                state.is_woken = false;
                write_stream(&mut state, &mut self.websocket, now).map_err(|_| Ended::Gone)?;
                return Ok(received);
            }
        };
        let is_plain = state.repair.receive_stream(bytes, clock(now)).map_err(fault)?;
        self.player.transmit(&mut state, self.server.socket(), now);
        Ok(if is_plain { received } else { Received::Frame })
    }

    pub fn send(&mut self, message: &[u8]) -> io::Result<()> {
        if self.player.has_started() {
            let mut state = self.player.lock();
            let now = Instant::now();
            state.repair.send(message, clock(now));
            write_stream(&mut state, &mut self.websocket, now)?;
            self.player.transmit(&mut state, self.server.socket(), now);
            return Ok(());
        }
        self.websocket.send(message)?;
        if let Stage::Unseated((host, port)) = &mut self.stage
            && message.starts_with(&WELCOME)
        {
            let offer = self.server.offers().make(self.player.clone(), mem::take(host), *port);
            self.stage = Stage::Offered;
            self.websocket.send(&offer.encode())?;
        }
        Ok(())
    }

    /// First has the WebSocket carry all that is not known to have arrived.
    pub fn close(&mut self, code: u16, reason: &str) {
        let mut state = self.player.lock();
        let now = Instant::now();
        state.repair.set_session(false, clock(now));
        // A peer that cannot be written to needs no goodbye.
        let _ = write_stream(&mut state, &mut self.websocket, now);
        self.websocket.close(code, reason);
    }
}

impl Drop for DatagramConnection {
    fn drop(&mut self) {
        if let Stage::Offered = self.stage {
            self.server.offers().withdraw(&self.player);
        }
        self.player.leave();
    }
}

fn write_stream(state: &mut State, websocket: &mut WebSocket, now: Instant) -> io::Result<()> {
    std::iter::from_fn(|| state.repair.poll_stream(clock(now))).try_for_each(|bytes| websocket.send(&bytes))
}

fn fault(error: RepairError) -> Ended {
    match error {
        RepairError::TooBig => too_big(),
        RepairError::Malformed(reason) => Ended::Fault(Close::new(CloseCode::BadMessage, reason)),
    }
}
