//! Rooms as they lie in SQLite.

use std::time::Duration;

use async_trait::async_trait;
use rusqlite::{OptionalExtension, Row, params};

use super::SqliteStore;
use super::memory::Memory;
use super::tables::{self, CHECKPOINT};
use crate::store::{Archive, Result, RoomEntry, RoomKey, StoredRoom, unix_milliseconds};

#[async_trait]
impl Archive for SqliteStore {
    async fn live_nodes(&self) -> Result<u64> {
        Ok(0)
    }

    async fn room_entries(&self) -> Result<Vec<RoomEntry>> {
        let select = "SELECT game, id, NULL FROM rooms UNION SELECT game, id, max(CAST(epoch AS INTEGER), 0) FROM unloadable";
        let entry = |row: &Row<'_>| Ok(RoomEntry { key: tables::key(row)?, set_aside_in: row.get(2)? });
        self.query(move |database| database.prepare(select)?.query_map([], entry)?.collect()).await
    }

    async fn export_room(&self, entry: &RoomEntry) -> Result<Option<StoredRoom>> {
        let select = format!(
            "SELECT max(CAST(epoch AS INTEGER), 0), {CHECKPOINT}, is_final IS TRUE, max(CAST(expires AS INTEGER), 0),
                (game, id) IN unfinished FROM rooms WHERE game = ?1 AND id = ?2 AND ?3 IS NULL
            UNION ALL SELECT ?3, CAST(checkpoint AS BLOB), FALSE, NULL, FALSE FROM unloadable
                WHERE ?3 IS NOT NULL AND game = ?1 AND id = ?2 AND max(CAST(epoch AS INTEGER), 0) = ?3"
        );
        let RoomEntry { key: RoomKey { game, id }, set_aside_in } = entry.clone();
        let room = |row: &Row<'_>| {
            let (epoch, bytes, is_final, expires, unfinished) = row.try_into()?;
            Ok(StoredRoom { epoch, bytes, is_final, expires, unfinished })
        };
        self.query(move |database| {
            database.prepare_cached(&select)?.query_row(params![game, id, set_aside_in], room).optional()
        })
        .await
    }

    async fn import_rooms(&self, rooms: Vec<(RoomEntry, StoredRoom)>) -> Result<()> {
        let lifetimes = rooms.iter().filter(|(entry, _)| entry.set_aside_in.is_none());
        let lifetimes: Vec<_> = lifetimes
            .map(|(entry, room)| {
                (entry.key.clone(), tables::Lifetime { expires: room.expires, unfinished: room.unfinished })
            })
            .collect();
        self.query(move |database| {
            let transaction = tables::begin(database)?;
            for (RoomEntry { key: RoomKey { game, id }, set_aside_in }, room) in &rooms {
                if let Some(epoch) = set_aside_in {
                    transaction.execute(
                        "INSERT INTO unloadable VALUES (?, ?, ?, ?)",
                        params![game, id, epoch, room.bytes],
                    )?;
                    continue;
                }
                let values = params![game, id, room.epoch, room.is_final, room.expires, room.bytes];
                transaction.execute("INSERT INTO rooms VALUES (?, ?, ?, ?, ?, ?)", values)?;
                transaction.execute(
                    "INSERT INTO unfinished SELECT ?, ? WHERE ?",
                    params![game, id, room.unfinished],
                )?;
            }
            transaction.commit()
        })
        .await?;
        self.memory.lock().note_stored(lifetimes);
        Ok(())
    }

    async fn clear_rooms(&self) -> Result<()> {
        self.query(|database| {
            let transaction = tables::begin(database)?;
            transaction.execute_batch(
                "DELETE FROM rooms; DELETE FROM increments; DELETE FROM unfinished; DELETE FROM unloadable",
            )?;
            transaction.commit()
        })
        .await?;
        *self.memory.lock() = Memory::default();
        Ok(())
    }

    async fn waits(&self, collection: &str, ids: Vec<String>) -> Result<Vec<Option<Duration>>> {
        let select = "SELECT max(CAST(due AS INTEGER) - ?, 0) FROM records WHERE collection = ? AND id = ?";
        let collection = collection.to_owned();
        self.query(move |database| {
            let (mut select, now) = (database.prepare_cached(select)?, unix_milliseconds());
            let wait = |id| {
                select.query_row(params![now, collection, id], |row| row.get::<_, Option<u64>>(0)).optional()
            };
            ids.iter().map(wait).map(|wait| Ok(wait?.flatten().map(Duration::from_millis))).collect()
        })
        .await
    }
}
