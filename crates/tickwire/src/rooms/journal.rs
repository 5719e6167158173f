//! Writes to the store, in batches and away from the workers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::RoomHandle;
use crate::server::Node;
use crate::store::{self, Change, Write};
use crate::worker::Hosted;

/// One write blocks Redis, or claims on SQLite, while it runs; these keep that to milliseconds.
const BATCH_ROOMS: usize = 256;
const BATCH_BYTES: usize = 1 << 20;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// The latest unwritten change of each room, so a store that is slow or down makes nothing pile up.
#[derive(Default)]
pub(crate) struct Journal {
    pending: Mutex<HashMap<u64, (Arc<RoomHandle>, Change)>>,
    changed: Notify,
    urgent: Notify,
}

impl Journal {
    pub fn put(&self, room: &Arc<RoomHandle>, change: Change) {
        let urgent = !matches!(change, Change::Checkpoint(_));
        self.pending.lock().insert(room.serial, (room.clone(), change));
        self.changed.notify_one();
        if urgent {
            self.urgent.notify_one();
        }
    }

    pub(super) fn put_unless_pending(&self, room: &Arc<RoomHandle>, change: Change) {
        self.pending.lock().entry(room.serial).or_insert((room.clone(), change));
        self.changed.notify_one();
    }

    /// Writes for ever. A routine checkpoint waits up to `gather` for others to share its batch.
    pub async fn run(&self, node: &Node, gather: Duration) {
        let mut failing = false;
        loop {
            self.changed.notified().await;
            let _ = timeout(gather, self.urgent.notified()).await;
            match self.flush(node).await {
                Ok(()) if std::mem::take(&mut failing) => tracing::info!("rooms are being stored again"),
                Ok(()) => {}
                Err(error) => {
                    node.count_store_failure();
                    if !std::mem::replace(&mut failing, true) {
                        tracing::error!("{error}; matches go on, and will be stored as soon as they can be");
                    }
                    sleep(RETRY_PAUSE).await;
                }
            }
        }
    }

    async fn flush(&self, node: &Node) -> store::Result<()> {
        let mut rest: Vec<_> = self.pending.lock().drain().map(|(_, entry)| entry).collect();
        // Players are waiting for the rooms that have stopped, so those go first.
        rest.sort_by_key(|(_, change)| change.ends_ownership());
        while !rest.is_empty() {
            let (mut rooms, mut writes, mut bytes) = (Vec::new(), Vec::new(), 0);
            while rooms.len() < BATCH_ROOMS
                && bytes < BATCH_BYTES
                && let Some((room, change)) = rest.pop()
            {
                bytes += change.bytes().map_or(0, <[u8]>::len);
                writes.push(Write {
                    key: room.key.clone(),
                    epoch: room.epoch,
                    persistent: room.persistent,
                    change,
                });
                rooms.push(room);
            }
            let writes = Arc::from(writes);
            match node.store.write(Arc::clone(&writes)).await {
                Ok(applied) => {
                    for ((room, write), applied) in rooms.iter().zip(writes.iter()).zip(applied) {
                        follow_up(node, room, write, applied);
                    }
                }
                Err(error) => {
                    let failed = rooms.into_iter().zip(writes.iter().map(|write| write.change.clone()));
                    failed.chain(rest).for_each(|(room, change)| self.put_unless_pending(&room, change));
                    return Err(error);
                }
            }
        }
        Ok(())
    }
}

fn follow_up(node: &Node, room: &Arc<RoomHandle>, write: &Write, applied: bool) {
    if write.change.ends_ownership() {
        node.rooms.forget(room);
    } else if !applied && room.is_running() {
        tracing::warn!(room = %room.key, "another node has taken this room over; stopping it here");
        node.workers.send(room, Box::new(|room| room.into_iter().for_each(Hosted::abandon)));
    }
}
