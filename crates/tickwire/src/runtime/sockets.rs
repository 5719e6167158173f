//! Connections that one worker reads and writes: a room's own, or a shard's.

use std::borrow::Cow;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Instant;

use mio::{Registry, Token};
use slab::Slab;
use tickwire_protocol::{CloseCode, cache};
use tickwire_room::host::ConnectionId;

use super::workers::{Mailbox, WorkerMessage};
use crate::transport::{Connection, Ended, ReadBuffer};

const SLOT_BITS: u32 = usize::BITS / 2;

/// What has some sockets, by its slot on their worker.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    Room(usize),
    Shard(usize),
}

/// The holder of a connection, and the connection's slot in its sockets.
pub(super) fn split_token(token: Token) -> (Holder, usize) {
    let (holder, slot) = (token.0 >> SLOT_BITS, token.0 & ((1 << SLOT_BITS) - 1));
    (if holder & 1 == 0 { Holder::Room(holder >> 1) } else { Holder::Shard(holder >> 1) }, slot)
}

/// A holder's place on a worker.
pub(super) struct WorkerSlot {
    pub registry: Arc<Registry>,
    pub mailbox: Arc<Mailbox>,
    pub holder: Holder,
}

impl WorkerSlot {
    fn token(&self, slot: usize) -> Token {
        let holder = match self.holder {
            Holder::Room(room) => room << 1,
            Holder::Shard(shard) => shard << 1 | 1,
        };
        Token(holder << SLOT_BITS | slot)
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

/// A connection that has ended by itself, with the code that it was closed with if it broke a rule.
pub(super) type Lost = (ConnectionId, Option<CloseCode>);

#[derive(Default)]
pub(super) struct Sockets {
    slots: Slab<Attached>,
    worker: Option<WorkerSlot>,
    lost: Vec<Lost>,
}

impl Sockets {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn vacant_slot(&self) -> usize {
        self.slots.vacant_key()
    }

    #[inline]
    pub fn id_at(&self, slot: usize) -> Option<ConnectionId> {
        self.slots.get(slot).map(|attached| attached.id)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ConnectionId> {
        self.slots.iter().map(|(_, attached)| attached.id)
    }

    pub fn get(&self, slot: usize) -> Option<&Connection> {
        self.slots.get(slot).map(|attached| &attached.connection)
    }

    #[inline]
    pub fn next_lost(&mut self) -> Option<Lost> {
        self.lost.pop()
    }

    /// Returns its slot, unless the worker cannot take it.
    pub fn insert(&mut self, id: ConnectionId, mut connection: Connection) -> Option<usize> {
        self.worker.as_ref()?.attach(self.slots.vacant_key(), &mut connection).ok()?;
        let awaits_writable = connection.pipe().is_some_and(|pipe| pipe.is_backed_up());
        Some(self.slots.insert(Attached { id, connection, awaits_writable }))
    }

    pub fn remove(&mut self, slot: usize) -> Option<Connection> {
        let mut connection = self.slots.try_remove(slot)?.connection;
        if let (Some(worker), Some(pipe)) = (&self.worker, connection.pipe()) {
            pipe.deregister(&worker.registry);
        }
        Some(connection)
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

    /// Reads a connection once. The caller then takes [`Self::next`] until it gives `None`, and calls this again if it
    /// returned `true`.
    #[inline]
    pub fn fill(&mut self, slot: usize, buffer: &mut ReadBuffer) -> bool {
        self.slots.get_mut(slot).is_some_and(|attached| attached.connection.fill(buffer))
    }

    #[inline]
    pub fn next<'a>(
        &mut self,
        slot: usize,
        buffer: &'a mut ReadBuffer,
        now: Instant,
    ) -> Option<Cow<'a, [u8]>> {
        match self.slots.get_mut(slot)?.connection.next(buffer, now) {
            Ok(Some(message)) => return Some(message),
            Ok(None) => self.flush(slot),
            Err(ended) => self.end(slot, &ended),
        }
        None
    }

    #[inline]
    pub fn send(&mut self, slot: usize, message: &[u8]) {
        let Some(attached) = self.slots.get_mut(slot) else { return };
        // Frames mostly go out in the order of slots, and the next loads while the kernel sends this one.
        cache::fetch_next(attached);
        if attached.connection.send(message).is_err() {
            self.end(slot, &Ended::Gone);
        } else if !attached.awaits_writable
            && attached.connection.pipe().is_some_and(|pipe| pipe.is_backed_up())
        {
            self.flush(slot);
        }
    }

    /// Sends more of a connection's backlog, and watches for room in its buffer while any is left.
    fn flush(&mut self, slot: usize) {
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

    fn end(&mut self, slot: usize, ended: &Ended) {
        let Some((id, connection)) = self.id_at(slot).zip(self.remove(slot)) else { return };
        ended.log();
        self.lost.push((id, if let Ended::Fault(close) = ended { Some(close.code) } else { None }));
        connection.end(ended);
    }
}
