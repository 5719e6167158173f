//! A room's connections, and their ties to the worker that the room is on.

use std::sync::Arc;
use std::task::{Wake, Waker};

use mio::{Registry, Token};
use slab::Slab;
use tickwire_protocol::{Close, CloseCode, cache};
use tickwire_room::host::{ConnectionId, Outbox};

use super::{Command, Counters, Mailbox};
use crate::connection::{Connection, Ended};

const SLOT_BITS: u32 = usize::BITS / 2;

/// The room's slot on its worker, and the connection's slot in the room.
pub(super) fn split(token: Token) -> (usize, usize) {
    (token.0 >> SLOT_BITS, token.0 & ((1 << SLOT_BITS) - 1))
}

/// A room's place on a worker.
pub(super) struct Berth {
    pub registry: Arc<Registry>,
    pub mailbox: Arc<Mailbox>,
    pub room: usize,
}

impl Berth {
    fn token(&self, slot: usize) -> Token {
        Token(self.room << SLOT_BITS | slot)
    }

    fn attach(&self, slot: usize, connection: &mut Connection) -> std::io::Result<()> {
        let token = self.token(slot);
        let waker = Waker::from(Arc::new(Doorbell { mailbox: self.mailbox.clone(), token }));
        match connection.pipe() {
            Some(pipe) => pipe.register(&self.registry, token)?,
            None => connection.wake_with(&waker),
        }
        // What it has already buffered would raise no event.
        waker.wake();
        Ok(())
    }
}

/// Tells a worker of input that its poll cannot see.
struct Doorbell {
    mailbox: Arc<Mailbox>,
    token: Token,
}

impl Wake for Doorbell {
    fn wake(self: Arc<Self>) {
        self.mailbox.send(Command::Read(self.token));
    }
}

struct Attached {
    id: ConnectionId,
    connection: Connection,
    awaits_writable: bool,
}

#[derive(Default)]
pub(crate) struct Connections {
    slots: Slab<Attached>,
    berth: Option<Berth>,
    opened: u32,
    /// Connections that ended, which the room has yet to hear of.
    pub(super) lost: Vec<ConnectionId>,
    /// What has happened since the worker's last survey.
    pub recent: Counters,
}

fn slot_of(id: ConnectionId) -> usize {
    id.0 as u32 as usize
}

impl Connections {
    pub(super) fn insert(&mut self, mut connection: Connection) -> Option<ConnectionId> {
        let slot = self.slots.vacant_key();
        self.berth.as_ref()?.attach(slot, &mut connection).ok()?;
        self.opened = self.opened.wrapping_add(1);
        let id = ConnectionId(u64::from(self.opened) << 32 | slot as u64);
        let awaits_writable = connection.pipe().is_some_and(|pipe| pipe.is_backed_up());
        self.slots.insert(Attached { id, connection, awaits_writable });
        Some(id)
    }

    pub(super) fn get(&mut self, slot: usize) -> Option<(ConnectionId, &mut Connection)> {
        self.slots.get_mut(slot).map(|attached| (attached.id, &mut attached.connection))
    }

    /// Leaves one worker's poll, and joins another's if given.
    pub(super) fn move_to(&mut self, berth: Option<Berth>) {
        let old = std::mem::replace(&mut self.berth, berth);
        let mut failed = Vec::new();
        for (slot, Attached { connection, .. }) in &mut self.slots {
            if let (Some(old), Some(pipe)) = (&old, connection.pipe()) {
                pipe.deregister(&old.registry);
            }
            if self.berth.as_ref().is_some_and(|berth| berth.attach(slot, connection).is_err()) {
                failed.push(slot);
            }
        }
        for slot in failed {
            self.end(slot, &Ended::Gone);
        }
    }

    /// Sends more of a connection's backlog, and watches for room in its buffer while any is left.
    pub(super) fn flush(&mut self, slot: usize) {
        let (Some(attached), Some(berth)) = (self.slots.get_mut(slot), &self.berth) else { return };
        let Some(pipe) = attached.connection.pipe() else { return };
        let mut outcome = pipe.flush();
        if outcome.is_ok() && pipe.is_backed_up() != attached.awaits_writable {
            attached.awaits_writable = pipe.is_backed_up();
            outcome = pipe.reregister(&berth.registry, berth.token(slot));
        }
        if outcome.is_err() {
            self.end(slot, &Ended::Gone);
        }
    }

    pub(super) fn end(&mut self, slot: usize, ended: &Ended) {
        let Some(attached) = self.remove(slot) else { return };
        ended.log();
        if let Ended::Fault(close) = ended {
            self.count(close.code);
        }
        self.lost.push(attached.id);
        attached.connection.end(ended);
    }

    pub(super) fn close_all(&mut self, close: &Close) {
        let ids: Vec<ConnectionId> = self.slots.iter().map(|(_, attached)| attached.id).collect();
        for id in ids {
            self.close(id, close);
        }
    }

    fn remove(&mut self, slot: usize) -> Option<Attached> {
        let mut attached = self.slots.try_remove(slot)?;
        if let (Some(berth), Some(pipe)) = (&self.berth, attached.connection.pipe()) {
            pipe.deregister(&berth.registry);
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
