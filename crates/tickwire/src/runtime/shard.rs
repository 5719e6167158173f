//! Some of a large room's connections, on a worker other than the room's.
//!
//! The room sends its shard batches of instructions, which are mostly frames. What the shard reads goes in a queue that the
//! room empties. A shard stays on its worker wherever the room goes.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use mio::Token;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use tickwire_protocol::Close;
use tickwire_room::host::ConnectionId;
use tokio::sync::oneshot;

use super::sockets::{Lost, Sockets, WorkerSlot};
use super::workers::{Mailbox, WorkerMessage};
use crate::transport::{Connection, ReadBuffer};

/// A batch goes once it is this large, so that writing starts while the rest of the frames are built, and so that the other
/// worker's own rooms wait only a few milliseconds for it.
const BATCH_BYTES: usize = 64 << 10;
/// Past this much that the room has yet to take, the shard stops reading.
const MAX_UNREAD_BYTES: usize = 4 << 20;
/// A shard with this many ticks' frames unwritten is behind.
const MAX_UNWRITTEN_TICKS: u32 = 3;

pub(super) enum Instruction {
    Adopt(ConnectionId, Box<Connection>),
    /// With the message's length.
    Send(ConnectionId, usize),
    Close(ConnectionId, Box<Close>),
    GiveBack(ConnectionId, oneshot::Sender<Connection>),
    EndTick,
    ReadOn,
    Stop,
}

pub(super) enum Arrival {
    /// With its length, and when it was read.
    Message(ConnectionId, usize, Instant),
    Lost(Lost),
}

/// Items, and the bytes of their messages end to end.
pub(super) struct Batch<T> {
    pub items: Vec<T>,
    pub bytes: Vec<u8>,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self { items: Vec::new(), bytes: Vec::new() }
    }
}

impl<T> Batch<T> {
    #[inline]
    fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.items[..])
    }
}

#[derive(Default)]
struct Shared {
    arrivals: Mutex<Batch<Arrival>>,
    unwritten_ticks: AtomicU32,
    /// The time spent writing, which the room has yet to count.
    time: Mutex<Duration>,
}

/// Names a shard for as long as either of its ends exists.
pub(super) type ShardId = usize;

/// The room's end. The shard stops when this is dropped.
pub(super) struct ShardLink {
    shared: Arc<Shared>,
    mailbox: Arc<Mailbox>,
    unsent: Batch<Instruction>,
    /// Whether there has been a message since the last tick that had one ended.
    has_sent: bool,
}

impl ShardLink {
    /// `wake_room` has the room call [`Self::take_arrivals`] soon.
    pub fn open(mailbox: Arc<Mailbox>, wake_room: impl Fn() + Send + 'static) -> Self {
        let shared = Arc::<Shared>::default();
        mailbox.load().holders += 1;
        mailbox.send(WorkerMessage::AdoptShard(Box::new(Shard {
            shared: shared.clone(),
            sockets: Sockets::default(),
            slots: FxHashMap::default(),
            wake_room: Box::new(wake_room),
            has_news: false,
            put_off: FxHashSet::default(),
        })));
        Self { shared, mailbox, unsent: Batch::default(), has_sent: false }
    }

    pub fn is_on(&self, worker: &Arc<Mailbox>) -> bool {
        Arc::ptr_eq(&self.mailbox, worker)
    }

    pub fn is_behind(&self) -> bool {
        self.shared.unwritten_ticks.load(Relaxed) >= MAX_UNWRITTEN_TICKS
    }

    pub fn instruct(&mut self, instruction: Instruction) {
        self.unsent.items.push(instruction);
    }

    #[inline]
    pub fn send(&mut self, to: ConnectionId, message: &[u8]) {
        self.has_sent = true;
        self.unsent.items.push(Instruction::Send(to, message.len()));
        self.unsent.bytes.extend_from_slice(message);
        if self.unsent.size() >= BATCH_BYTES {
            self.flush();
        }
    }

    pub fn end_tick(&mut self) {
        if mem::take(&mut self.has_sent) {
            self.shared.unwritten_ticks.fetch_add(1, Relaxed);
            self.instruct(Instruction::EndTick);
        }
        self.flush();
    }

    pub fn flush(&mut self) {
        if !self.unsent.items.is_empty() {
            let id = Arc::as_ptr(&self.shared).addr();
            self.mailbox.send_urgently(WorkerMessage::Instruct(id, mem::take(&mut self.unsent)));
        }
    }

    pub fn take_time(&mut self) -> Duration {
        mem::take(&mut self.shared.time.lock())
    }

    pub fn take_arrivals(&mut self) -> Batch<Arrival> {
        let arrivals = mem::take(&mut *self.shared.arrivals.lock());
        if arrivals.size() >= MAX_UNREAD_BYTES {
            self.instruct(Instruction::ReadOn);
        }
        arrivals
    }
}

impl Drop for ShardLink {
    fn drop(&mut self) {
        self.instruct(Instruction::Stop);
        self.flush();
    }
}

/// The other worker's end.
pub(super) struct Shard {
    shared: Arc<Shared>,
    sockets: Sockets,
    slots: FxHashMap<ConnectionId, usize>,
    wake_room: Box<dyn Fn() + Send>,
    /// Whether there are arrivals that the room has not been woken for.
    has_news: bool,
    /// The connections that were not read because too much was waiting.
    put_off: FxHashSet<Token>,
}

impl Shard {
    pub fn id(&self) -> ShardId {
        Arc::as_ptr(&self.shared).addr()
    }

    pub fn arrive(&mut self, worker: WorkerSlot) {
        self.sockets.move_to(Some(worker));
    }

    /// Reads a connection once. Returns whether it may have more.
    pub fn read(&mut self, token: Token, slot: usize, buffer: &mut ReadBuffer, now: Instant) -> bool {
        let Some(id) = self.sockets.id_at(slot) else { return false };
        if self.shared.arrivals.lock().size() >= MAX_UNREAD_BYTES {
            self.put_off.insert(token);
            return false;
        }
        let more = self.sockets.fill(slot, buffer);
        while let Some(message) = self.sockets.next(slot, buffer, now) {
            self.pass_on(Arrival::Message(id, message.len(), now), &message);
        }
        more
    }

    fn pass_on(&mut self, arrival: Arrival, message: &[u8]) {
        let arrivals = &mut *self.shared.arrivals.lock();
        self.has_news |= arrivals.items.is_empty();
        arrivals.items.push(arrival);
        arrivals.bytes.extend_from_slice(message);
    }

    /// Adds to `unread` the connections that are to be read again. Returns whether the shard runs on.
    pub fn obey(&mut self, Batch { items, bytes }: Batch<Instruction>, unread: &mut Vec<Token>) -> bool {
        self.note_lost();
        let mut bytes = &bytes[..];
        for instruction in items {
            match instruction {
                Instruction::Adopt(id, connection) => match self.sockets.insert(id, *connection) {
                    Some(slot) => _ = self.slots.insert(id, slot),
                    None => self.pass_on(Arrival::Lost((id, None)), &[]),
                },
                Instruction::Send(id, length) => {
                    let message = bytes.split_off(..length).unwrap_or_default();
                    self.slots.get(&id).into_iter().for_each(|&slot| self.sockets.send(slot, message));
                    self.note_lost();
                }
                Instruction::Close(id, close) => self.remove(id).into_iter().for_each(|it| it.close(&close)),
                Instruction::GiveBack(id, to) => _ = self.remove(id).map(|it| to.send(it).is_ok()),
                Instruction::EndTick => _ = self.shared.unwritten_ticks.fetch_sub(1, Relaxed),
                Instruction::ReadOn => unread.extend(self.put_off.drain()),
                Instruction::Stop => return false,
            }
        }
        true
    }

    pub fn count_time(&self, took: Duration) {
        *self.shared.time.lock() += took;
    }

    fn remove(&mut self, id: ConnectionId) -> Option<Connection> {
        self.sockets.remove(self.slots.remove(&id)?)
    }

    /// This must come between a connection's loss and any use of `slots`, since its slot may be given to another.
    #[inline]
    fn note_lost(&mut self) {
        while let Some(lost) = self.sockets.next_lost() {
            self.slots.remove(&lost.0);
            self.pass_on(Arrival::Lost(lost), &[]);
        }
    }

    /// Wakes the room, once for all that a turn of the worker has read.
    pub fn end_turn(&mut self) {
        self.note_lost();
        if mem::take(&mut self.has_news) {
            (self.wake_room)();
        }
    }
}
