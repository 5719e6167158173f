//! What a connection's owner and the endpoint's thread share for one player.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::Waker;
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};
use tickwire_protocol::repair::Repair;
use tickwire_webtransport::Session;
use tickwire_webtransport::quic::ConnectionHandle;

use super::socket::Socket;
use crate::random::{hex, random};
use crate::transport::flood::{FloodMeter, MAX_PER_SECOND};

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

thread_local! {
    static PACKET: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// The repair layer's time.
pub(super) fn clock(now: Instant) -> f64 {
    now.saturating_duration_since(*ORIGIN).as_secs_f64() * 1000.0
}

pub(super) struct Player {
    /// Whether a session has ever been opened. Until then the WebSocket is used as it is, without the lock.
    has_started: AtomicBool,
    /// When the endpoint must next look at it, by [`clock`].
    due: AtomicU64,
    state: Mutex<State>,
    origin: Option<String>,
    /// The secret by which a session names this player.
    path: String,
}

pub(super) struct State {
    pub repair: Repair,
    pub session: Option<(ConnectionHandle, Box<Session>)>,
    /// Counts datagrams over all of the player's sessions.
    pub arrivals: FloodMeter,
    pub owner: Waker,
    /// The owner has been woken, and has not yet looked.
    pub is_woken: bool,
    pub is_gone: bool,
}

impl Player {
    pub fn new(origin: Option<String>) -> Self {
        let owner = Waker::noop().clone();
        let state = State {
            repair: Repair::default(),
            session: None,
            arrivals: FloodMeter::new(MAX_PER_SECOND),
            owner,
            is_woken: false,
            is_gone: false,
        };
        let path = format!("/{}", hex(&random::<16>()));
        Self {
            has_started: AtomicBool::new(false),
            due: AtomicU64::new(0),
            state: Mutex::new(state),
            origin,
            path,
        }
    }

    pub fn origin(&self) -> Option<&str> {
        self.origin.as_deref()
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn start(&self) {
        self.has_started.store(true, Release);
    }

    #[inline]
    pub fn has_started(&self) -> bool {
        self.has_started.load(Acquire)
    }

    pub fn is_due(&self, clock: f64) -> bool {
        self.due.load(Relaxed) <= clock as u64
    }

    /// Has the endpoint close the session.
    pub fn leave(&self) {
        let mut state = self.lock();
        (state.is_gone, state.owner) = (true, Waker::noop().clone());
        self.due.store(0, Relaxed);
    }

    /// Sends what the session has, and notes when it will have more.
    pub fn transmit(&self, state: &mut State, socket: &Socket, now: Instant) {
        let State { repair, session: Some((_, session)), is_gone: false, .. } = state else { return };
        PACKET.with_borrow_mut(|packet| {
            session.transmit(Some((repair, clock(now))), now, packet, |to, bytes| socket.send(to, bytes));
        });
        let due = repair.deadline().min(session.deadline().map_or(f64::INFINITY, clock));
        self.due.store(due.ceil() as u64, Relaxed);
    }
}

impl State {
    /// Only the owner can read messages, or write to the WebSocket.
    pub fn wake_if_needed(&mut self, now: Instant) {
        if !self.is_woken && (self.repair.has_unread() || self.repair.stream_deadline() <= clock(now)) {
            self.is_woken = true;
            self.owner.wake_by_ref();
        }
    }
}
