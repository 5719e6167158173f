//! A store's contents as they lie, for those who look at all of them or copy them. Nothing here minds who owns a room.

use std::time::Duration;

use async_trait::async_trait;

use super::{Result, RoomKey};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RoomEntry {
    pub key: RoomKey,
    /// For a checkpoint that could not be loaded, the epoch in which it was set aside.
    pub set_aside_in: Option<u64>,
}

/// A checkpoint that was set aside has only its epoch and bytes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct StoredRoom {
    pub epoch: u64,
    /// The whole checkpoint and its increment, end to end.
    pub bytes: Vec<u8>,
    pub is_final: bool,
    /// In milliseconds of Unix time. `None` for a persistent room.
    pub expires: Option<u64>,
    pub unfinished: bool,
}

#[async_trait]
pub(crate) trait Archive: Send + Sync {
    /// How many nodes have a lease. A SQLite file that could be opened has none.
    async fn live_nodes(&self) -> Result<u64>;

    /// Whether it has an older format, which [`Store::check`](super::Store::check) would upgrade.
    async fn is_outdated(&self) -> Result<bool> {
        Ok(false)
    }

    /// Every checkpoint, in no order.
    async fn room_entries(&self) -> Result<Vec<RoomEntry>>;

    async fn export_room(&self, entry: &RoomEntry) -> Result<Option<StoredRoom>>;

    /// Adds rooms that the store does not have, with no owner.
    async fn import_rooms(&self, rooms: Vec<(RoomEntry, StoredRoom)>) -> Result<()>;

    /// Forgets every room, and every checkpoint that was set aside.
    async fn clear_rooms(&self) -> Result<()>;

    /// How long it is until each of these records is due, if it ever is.
    async fn waits(&self, collection: &str, ids: Vec<String>) -> Result<Vec<Option<Duration>>>;
}
