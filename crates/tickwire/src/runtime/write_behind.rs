//! Writes to the store, in batches and away from the workers.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::RoomHandle;

use crate::lasting::Ops;
use crate::store::{Change, Op, RoomWrite, Store, StoreError, WriteOutcome};

/// One write blocks Redis, or claims on SQLite, while it runs; these keep that to milliseconds.
const BATCH_ROOMS: usize = 256;
const BATCH_BYTES: usize = 1 << 20;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Runs once a change, or a later one to the same room, is stored. It never runs if another node has taken the room.
pub(super) type WhenStored = Box<dyn FnOnce() + Send>;

/// How many changes to records, and callers, may wait in one room for a store that is down.
const MAX_WAITING: usize = 100_000;

/// A room's change, with all that is stored in its transaction and done after it.
pub(super) struct Update {
    change: Change,
    ops: Ops,
    waiting: Vec<WhenStored>,
}

impl From<Change> for Update {
    fn from(change: Change) -> Self {
        Self::new(change, Vec::new(), None)
    }
}

impl Update {
    pub fn new(change: Change, ops: Vec<Op>, when_stored: Option<WhenStored>) -> Self {
        Self { change, ops: ops.into(), waiting: Vec::from_iter(when_stored) }
    }

    /// Takes in an older update that was never written.
    fn merge(&mut self, mut older: Self) {
        // The room goes back to the checkpoint that the store has, so what came of a later one must go too.
        if !matches!(self.change, Change::Release(None)) {
            older.ops.append(std::mem::take(&mut self.ops));
            older.waiting.append(&mut self.waiting);
            (self.ops, self.waiting) = (older.ops, older.waiting);
        }
    }
}

/// A write that is being made.
struct WriteInFlight {
    room: Arc<RoomHandle>,
    waiting: Vec<WhenStored>,
}

struct Unwritten {
    room: Arc<RoomHandle>,
    /// A write with ops that may or may not have been stored. It is made again, unchanged, before any later one, since only so
    /// can the store tell that it has it.
    in_doubt: Option<(RoomWrite, Vec<WhenStored>)>,
    update: Option<Update>,
    /// Set once a write to this room has failed.
    retry_at: Option<Instant>,
}

impl Unwritten {
    fn new(room: &Arc<RoomHandle>) -> Self {
        Self { room: room.clone(), in_doubt: None, update: None, retry_at: None }
    }

    fn put(&mut self, older: Option<Update>, mut newer: Option<Update>) {
        match (older, &mut newer) {
            (Some(older), Some(newer)) => newer.merge(older),
            (older, newer) => *newer = newer.take().or(older),
        }
        self.update = newer;
    }

    /// Batches are taken from the end. Someone is waiting for a room that has stopped, or for what it holds back.
    fn priority(&self) -> (bool, bool, bool) {
        let has = |test: fn(&Update) -> bool| self.update.as_ref().is_some_and(test);
        (self.retry_at.is_none(), has(|it| it.change.ends_ownership()), has(|it| !it.waiting.is_empty()))
    }

    /// The next write, if there is one that may be made.
    fn take_write(&mut self) -> Option<(RoomWrite, Vec<WhenStored>)> {
        if self.in_doubt.is_some() {
            return self.in_doubt.take();
        }
        match self.update.take()? {
            Update { change: change @ Change::List(_), .. } => Some((self.room.write(change), Vec::new())),
            update if self.room.is_void() => {
                update.change.ends_ownership().then(|| (self.room.write(Change::Release(None)), Vec::new()))
            }
            Update { change, ops, waiting } => {
                Some((RoomWrite { ops: ops.into_transaction(), ..self.room.write(change) }, waiting))
            }
        }
    }
}

/// What is to be done about a room after a write.
pub(super) enum Sequel {
    /// Another node has taken it.
    Superseded,
    /// It must stop, and go back to what the store has.
    Void,
    /// The store has taken in its end here.
    Ended,
}

/// The latest unwritten change of each room, so a store that is slow or down makes nothing pile up.
#[derive(Default)]
pub(super) struct WriteBehind {
    unwritten: Mutex<HashMap<usize, Unwritten>>,
    changed: Notify,
    urgent: Notify,
    failing: AtomicBool,
    failures: AtomicU64,
}

impl WriteBehind {
    /// Returns `false` if too much is now waiting. The room is then void.
    pub fn put(&self, room: &Arc<RoomHandle>, update: Update) -> bool {
        let urgent = !update.waiting.is_empty() || !matches!(update.change, Change::Checkpoint(_));
        let waiting = {
            let mut unwritten = self.unwritten.lock();
            let entry = unwritten.entry(room.identity()).or_insert_with(|| Unwritten::new(room));
            let older = entry.update.take();
            entry.put(older, Some(update));
            entry.update.as_ref().map_or(0, |update| update.ops.len() + update.waiting.len())
        };
        self.changed.notify_one();
        if urgent {
            self.urgent.notify_one();
        }
        let is_within_bound = waiting <= MAX_WAITING || !self.is_failing();
        if !is_within_bound {
            room.make_void();
        }
        is_within_bound
    }

    pub fn put_unless_newer(&self, room: &Arc<RoomHandle>, change: Change) {
        self.put_back(Unwritten { update: Some(change.into()), ..Unwritten::new(room) });
        self.changed.notify_one();
    }

    fn put_back(&self, older: Unwritten) {
        let mut unwritten = self.unwritten.lock();
        let entry = unwritten.entry(older.room.identity()).or_insert_with(|| Unwritten::new(&older.room));
        let newer = entry.update.take();
        entry.put(older.update, newer);
        entry.in_doubt = older.in_doubt.or(entry.in_doubt.take());
        entry.retry_at = older.retry_at.or(entry.retry_at);
    }

    /// Whether a change is waiting to be tried again.
    pub fn is_failing(&self) -> bool {
        self.failing.load(Relaxed)
    }

    pub fn failures(&self) -> u64 {
        self.failures.load(Relaxed)
    }

    /// Writes for ever. A routine checkpoint waits up to `gather` for others to share its batch.
    pub async fn run(&self, store: &dyn Store, gather: Duration, tell: impl Fn(&Arc<RoomHandle>, Sequel)) {
        loop {
            if self.is_failing() {
                let _ = timeout(RETRY_PAUSE, self.changed.notified()).await;
            } else {
                self.changed.notified().await;
            }
            let _ = timeout(gather, self.urgent.notified()).await;
            self.flush(store, &tell).await;
            let has_failures = || self.unwritten.lock().values().any(|entry| entry.retry_at.is_some());
            if self.is_failing() && !has_failures() {
                self.failing.store(false, Relaxed);
                tracing::info!("rooms are being stored again");
            }
        }
    }

    async fn flush(&self, store: &dyn Store, tell: impl Fn(&Arc<RoomHandle>, Sequel)) {
        let now = Instant::now();
        let is_ready = |_: &usize, entry: &mut Unwritten| entry.retry_at.is_none_or(|at| at <= now);
        let mut rest: Vec<Unwritten> =
            self.unwritten.lock().extract_if(is_ready).map(|(_, entry)| entry).collect();
        rest.sort_by_key(Unwritten::priority);
        while !rest.is_empty() {
            let (writes, attempts) = self.take_batch(&mut rest);
            if writes.is_empty() {
                continue;
            }
            match store.write(writes.clone()).await {
                Ok(outcomes) => {
                    for ((write, attempt), outcome) in writes.iter().zip(attempts).zip(outcomes) {
                        self.follow_up(write, attempt, outcome, &tell);
                    }
                }
                Err(error) => {
                    writes
                        .iter()
                        .zip(attempts)
                        .for_each(|(write, attempt)| self.retry(write, attempt, &error));
                    let retry_at = Some(Instant::now() + RETRY_PAUSE);
                    return rest.into_iter().for_each(|entry| self.put_back(Unwritten { retry_at, ..entry }));
                }
            }
        }
    }

    /// Writes that have failed before share no batch with those that have not.
    fn take_batch(&self, rest: &mut Vec<Unwritten>) -> (Arc<[RoomWrite]>, Vec<WriteInFlight>) {
        let is_retry = rest.last().is_some_and(|entry| entry.retry_at.is_some());
        let (mut writes, mut attempts, mut bytes) = (Vec::new(), Vec::new(), 0);
        while writes.len() < BATCH_ROOMS
            && bytes < BATCH_BYTES
            && let Some(mut entry) = rest.pop_if(|entry| entry.retry_at.is_some() == is_retry)
        {
            let Some((write, waiting)) = entry.take_write() else { continue };
            bytes += write.change.saved().map_or(0, |saved| saved.size());
            writes.push(write);
            attempts.push(WriteInFlight { room: entry.room.clone(), waiting });
            if entry.update.is_some() {
                self.put_back(entry);
            }
        }
        (writes.into(), attempts)
    }

    fn follow_up(
        &self,
        write: &RoomWrite,
        attempt: WriteInFlight,
        outcome: WriteOutcome,
        tell: impl Fn(&Arc<RoomHandle>, Sequel),
    ) {
        let (room, has_ended) = (attempt.room.clone(), write.change.ends_ownership());
        match outcome {
            WriteOutcome::Stored => attempt.waiting.into_iter().for_each(|when_stored| when_stored()),
            WriteOutcome::Superseded => tell(&room, Sequel::Superseded),
            WriteOutcome::Conflict => {
                tracing::error!(room = %room.key(), "a record that the room held has changed, so it goes back to what is stored");
                room.make_void();
                if has_ended {
                    self.put(&room, Change::Release(None).into());
                }
                return tell(&room, Sequel::Void);
            }
            WriteOutcome::Hidden(error) => self.retry(write, attempt, &error),
            WriteOutcome::Failed(error) => return self.retry(write, attempt, &error),
        }
        if has_ended {
            tell(&room, Sequel::Ended);
        }
    }

    fn retry(&self, write: &RoomWrite, WriteInFlight { room, waiting }: WriteInFlight, error: &StoreError) {
        self.failures.fetch_add(1, Relaxed);
        if !self.failing.swap(true, Relaxed) {
            tracing::error!(room = %room.key(), "{error}; matches go on, and will be stored as soon as they can be");
        }
        let mut entry = Unwritten { retry_at: Some(Instant::now() + RETRY_PAUSE), ..Unwritten::new(&room) };
        if write.ops.is_empty() {
            entry.update = Some(Update { change: write.change.clone(), ops: Ops::default(), waiting });
        } else {
            entry.in_doubt = Some((write.clone(), waiting));
        }
        self.put_back(entry);
    }
}
