//! Writes to the store, in batches and away from the workers.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::RoomHandle;

use crate::store::{Change, Store, StoreError, Write, WriteOutcome};

/// One write blocks Redis, or claims on SQLite, while it runs; these keep that to milliseconds.
const BATCH_ROOMS: usize = 256;
const BATCH_BYTES: usize = 1 << 20;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Runs once a change, or a later one to the same room, is stored. It never runs if another node has taken the room.
pub(super) type WhenStored = Box<dyn FnOnce() + Send>;

struct Unwritten {
    room: Arc<RoomHandle>,
    change: Change,
    waiting: Vec<WhenStored>,
    /// Set once a write to this room has failed.
    retry_at: Option<Instant>,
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
    pub fn put(&self, room: &Arc<RoomHandle>, change: Change, when_stored: Option<WhenStored>) {
        let urgent = when_stored.is_some() || !matches!(change, Change::Checkpoint(_));
        {
            let mut unwritten = self.unwritten.lock();
            let (mut waiting, retry_at) = unwritten
                .remove(&room.identity())
                .map(|older| (older.waiting, older.retry_at))
                .unwrap_or_default();
            waiting.extend(when_stored);
            unwritten.insert(room.identity(), Unwritten { room: room.clone(), change, waiting, retry_at });
        }
        self.changed.notify_one();
        if urgent {
            self.urgent.notify_one();
        }
    }

    pub fn put_unless_newer(&self, room: &Arc<RoomHandle>, change: Change) {
        self.put_back(Unwritten { room: room.clone(), change, waiting: Vec::new(), retry_at: None });
        self.changed.notify_one();
    }

    fn put_back(&self, mut older: Unwritten) {
        let mut unwritten = self.unwritten.lock();
        if let Some(newer) = unwritten.remove(&older.room.identity()) {
            older.waiting.extend(newer.waiting);
            (older.change, older.retry_at) = (newer.change, older.retry_at.or(newer.retry_at));
        }
        unwritten.insert(older.room.identity(), older);
    }

    /// Whether a change is waiting to be tried again.
    pub fn is_failing(&self) -> bool {
        self.failing.load(Relaxed)
    }

    pub fn failures(&self) -> u64 {
        self.failures.load(Relaxed)
    }

    /// Writes for ever. A routine checkpoint waits up to `gather` for others to share its batch. `superseded` is told of each
    /// room that another node has taken, and `ended` of each whose end here the store has taken in.
    pub async fn run(
        &self,
        store: &dyn Store,
        gather: Duration,
        superseded: impl Fn(&Arc<RoomHandle>),
        ended: impl Fn(&Arc<RoomHandle>),
    ) {
        let follow_up = |entry: Unwritten, outcome| {
            let (room, has_ended) = (entry.room.clone(), entry.change.ends_ownership());
            match outcome {
                WriteOutcome::Stored => entry.waiting.into_iter().for_each(|when_stored| when_stored()),
                WriteOutcome::Superseded | WriteOutcome::Conflict => superseded(&room),
                WriteOutcome::Hidden(error) => self.retry(entry, &error),
                WriteOutcome::Failed(error) => return self.retry(entry, &error),
            }
            if has_ended {
                ended(&room);
            }
        };
        loop {
            if self.is_failing() {
                let _ = timeout(RETRY_PAUSE, self.changed.notified()).await;
            } else {
                self.changed.notified().await;
            }
            let _ = timeout(gather, self.urgent.notified()).await;
            self.flush(store, &follow_up).await;
            let has_failures = || self.unwritten.lock().values().any(|entry| entry.retry_at.is_some());
            if self.is_failing() && !has_failures() {
                self.failing.store(false, Relaxed);
                tracing::info!("rooms are being stored again");
            }
        }
    }

    async fn flush(&self, store: &dyn Store, follow_up: impl Fn(Unwritten, WriteOutcome)) {
        let now = Instant::now();
        let is_ready = |_: &usize, entry: &mut Unwritten| entry.retry_at.is_none_or(|at| at <= now);
        let mut rest: Vec<Unwritten> =
            self.unwritten.lock().extract_if(is_ready).map(|(_, entry)| entry).collect();
        // Batches are taken from the end. Someone is waiting for a room that has stopped, or for its work to start.
        rest.sort_by_key(|entry| {
            (entry.retry_at.is_none(), entry.change.ends_ownership(), !entry.waiting.is_empty())
        });
        while !rest.is_empty() {
            let batch = take_batch(&mut rest);
            let writes = batch.iter().map(|Unwritten { room, change, .. }| room.write(change.clone()));
            match store.write(writes.collect::<Arc<[Write]>>()).await {
                Ok(outcomes) => {
                    batch.into_iter().zip(outcomes).for_each(|(entry, outcome)| follow_up(entry, outcome));
                }
                Err(error) => {
                    return batch.into_iter().chain(rest).for_each(|entry| self.retry(entry, &error));
                }
            }
        }
    }

    fn retry(&self, entry: Unwritten, error: &StoreError) {
        self.failures.fetch_add(1, Relaxed);
        if !self.failing.swap(true, Relaxed) {
            tracing::error!(room = %entry.room.key(), "{error}; matches go on, and will be stored as soon as they can be");
        }
        self.put_back(Unwritten { retry_at: Some(Instant::now() + RETRY_PAUSE), ..entry });
    }
}

/// Writes that have failed before share no batch with those that have not.
fn take_batch(rest: &mut Vec<Unwritten>) -> Vec<Unwritten> {
    let is_retry = rest.last().is_some_and(|entry| entry.retry_at.is_some());
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while batch.len() < BATCH_ROOMS
        && bytes < BATCH_BYTES
        && let Some(entry) = rest.pop_if(|entry| entry.retry_at.is_some() == is_retry)
    {
        bytes += entry.change.saved().map_or(0, |saved| saved.bytes.len());
        batch.push(entry);
    }
    batch
}
