//! A room's connections, and their ties to the worker that the room is on.

use std::sync::Arc;
use std::task::{Wake, Waker};

use mio::{Registry, Token};
use slab::Slab;
use tickwire_protocol::{Close, CloseCode, cache};
use tickwire_room::host::{ConnectionId, Outbox};

use super::Counters;
use super::workers::{Mailbox, WorkerMessage};
use crate::transport::{Connection, Ended, TransportReport};

const SLOT_BITS: u32 = usize::BITS / 2;

/// The room's slot on its worker, and the connection's slot in the room.
pub(super) fn split_token(token: Token) -> (usize, usize) {
    (token.0 >> SLOT_BITS, token.0 & ((1 << SLOT_BITS) - 1))
}

/// A room's place on a worker.
pub(super) struct WorkerSlot {
    pub registry: Arc<Registry>,
    pub mailbox: Arc<Mailbox>,
    pub room: usize,
}

impl WorkerSlot {
    fn token(&self, slot: usize) -> Token {
        Token(self.room << SLOT_BITS | slot)
    }

    fn attach(&self, slot: usize, connection: &mut Connection) -> std::io::Result<()> {
        let token = self.token(slot);
        let waker = Waker::from(Arc::new(ReadWaker { mailbox: self.mailbox.clone(), token }));
        connection.pipe().map_or(Ok(()), |pipe| pipe.register(&self.registry, token))?;
        connection.wake_when_unseen(&waker);
        // What it has already buffered would raise no event.
        waker.wake();
        Ok(())
    }
}

/// Tells a worker of input that its poll cannot see.
struct ReadWaker {
    mailbox: Arc<Mailbox>,
    token: Token,
}

impl Wake for ReadWaker {
    fn wake(self: Arc<Self>) {
        self.mailbox.send(WorkerMessage::Read(self.token));
    }
}

struct Attached {
    id: ConnectionId,
    connection: Connection,
    awaits_writable: bool,
}

#[derive(Default)]
pub(super) struct Connections {
    slots: Slab<Attached>,
    worker: Option<WorkerSlot>,
    opened: u32,
    /// Connections that ended, which the room has yet to hear of.
    lost: Vec<ConnectionId>,
    /// What has happened since the worker's last survey.
    recent: Counters,
}

fn slot_of(id: ConnectionId) -> usize {
    id.0 as u32 as usize
}

impl Connections {
    pub fn recent(&self) -> &Counters {
        &self.recent
    }

    pub fn recent_mut(&mut self) -> &mut Counters {
        &mut self.recent
    }

    pub fn next_lost(&mut self) -> Option<ConnectionId> {
        self.lost.pop()
    }

    pub fn insert(&mut self, mut connection: Connection) -> Option<ConnectionId> {
        let slot = self.slots.vacant_key();
        self.worker.as_ref()?.attach(slot, &mut connection).ok()?;
        self.opened = self.opened.wrapping_add(1);
        let id = ConnectionId(u64::from(self.opened) << 32 | slot as u64);
        let awaits_writable = connection.pipe().is_some_and(|pipe| pipe.is_backed_up());
        self.slots.insert(Attached { id, connection, awaits_writable });
        Some(id)
    }

    pub fn get(&mut self, slot: usize) -> Option<(ConnectionId, &mut Connection)> {
        self.slots.get_mut(slot).map(|attached| (attached.id, &mut attached.connection))
    }

    pub fn report(&self, id: ConnectionId) -> Option<TransportReport> {
        self.slots
            .get(slot_of(id))
            .filter(|attached| attached.id == id)
            .map(|attached| attached.connection.report())
    }

    /// Leaves one worker's poll, and joins another's if given.
    pub fn move_to(&mut self, worker: Option<WorkerSlot>) {
        let old = std::mem::replace(&mut self.worker, worker);
        let mut failed = Vec::new();
        for (slot, Attached { connection, .. }) in &mut self.slots {
            if let (Some(old), Some(pipe)) = (&old, connection.pipe()) {
                pipe.deregister(&old.registry);
            }
            if self.worker.as_ref().is_some_and(|worker| worker.attach(slot, connection).is_err()) {
                failed.push(slot);
            }
        }
        for slot in failed {
            self.end(slot, &Ended::Gone);
        }
    }

    /// Sends more of a connection's backlog, and watches for room in its buffer while any is left.
    pub fn flush(&mut self, slot: usize) {
        let (Some(attached), Some(worker)) = (self.slots.get_mut(slot), &self.worker) else { return };
        let Some(pipe) = attached.connection.pipe() else { return };
        let mut outcome = pipe.flush();
        if outcome.is_ok() && pipe.is_backed_up() != attached.awaits_writable {
            attached.awaits_writable = pipe.is_backed_up();
            outcome = pipe.reregister(&worker.registry, worker.token(slot));
        }
        if outcome.is_err() {
            self.end(slot, &Ended::Gone);
        }
    }

    pub fn end(&mut self, slot: usize, ended: &Ended) {
        let Some(attached) = self.remove(slot) else { return };
        ended.log();
        if let Ended::Fault(close) = ended {
            self.count(close.code);
        }
        self.lost.push(attached.id);
        attached.connection.end(ended);
    }

    /// Takes a connection off the worker, to be closed with `code` from elsewhere.
    pub fn take(&mut self, id: ConnectionId, code: CloseCode) -> Option<Connection> {
        self.slots.get(slot_of(id)).filter(|attached| attached.id == id)?;
        self.count(code);
        self.remove(slot_of(id)).map(|attached| attached.connection)
    }

    pub fn close_all(&mut self, close: &Close) {
        let ids: Vec<ConnectionId> = self.slots.iter().map(|(_, attached)| attached.id).collect();
        for id in ids {
            self.close(id, close);
        }
    }

    fn remove(&mut self, slot: usize) -> Option<Attached> {
        let mut attached = self.slots.try_remove(slot)?;
        if let (Some(worker), Some(pipe)) = (&self.worker, attached.connection.pipe()) {
            pipe.deregister(&worker.registry);
        }
        Some(attached)
    }

    fn count(&mut self, code: CloseCode) {
        *self.recent.closes.entry(code.number()).or_default() += 1;
    }
}

impl Outbox for Connections {
    fn send(&mut self, to: ConnectionId, message: &[u8]) {
        let slot = slot_of(to);
        let Some(attached) = self.slots.get_mut(slot).filter(|attached| attached.id == to) else { return };
        // Frames mostly go out in the order of slots, and the next loads while the kernel sends this one.
        cache::fetch_next(attached);
        self.recent.bytes_out += message.len() as u64;
        if attached.connection.send(message).is_err() {
            self.end(slot, &Ended::Gone);
        } else if !attached.awaits_writable
            && attached.connection.pipe().is_some_and(|pipe| pipe.is_backed_up())
        {
            self.flush(slot);
        }
    }

    fn close(&mut self, to: ConnectionId, close: &Close) {
        if self.slots.get(slot_of(to)).is_some_and(|attached| attached.id == to)
            && let Some(attached) = self.remove(slot_of(to))
        {
            self.count(close.code);
            attached.connection.close(close);
        }
    }
}
