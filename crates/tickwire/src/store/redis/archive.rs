//! Rooms as they lie in Redis: the arguments of `archive.lua`, and its answers.

use std::collections::HashSet;
use std::time::Duration;

use async_trait::async_trait;
use redis::{FromRedisValue, ToRedisArgs};

use super::{ARCHIVE, LAYOUT_VERSION, RedisStore, invoke};
use crate::store::{Archive, Result, RoomEntry, RoomKey, StoredRoom};

/// A scan starts and ends with this.
const NO_CURSOR: &str = "0";

impl RedisStore {
    async fn archive<T: FromRedisValue>(&self, job: &str, arguments: impl ToRedisArgs) -> Result<T> {
        invoke(&self.bulk, self.prepare(&ARCHIVE, &[]).arg(job).arg(arguments)).await
    }
}

fn entry(name: &str, set_aside_in: Option<u64>) -> Option<RoomEntry> {
    let (game, id) = name.split_once('/')?;
    Some(RoomEntry { key: RoomKey { game: game.to_owned(), id: id.to_owned() }, set_aside_in })
}

fn or_empty(number: Option<u64>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

#[async_trait]
impl Archive for RedisStore {
    async fn live_nodes(&self) -> Result<u64> {
        self.archive("live_nodes", "").await
    }

    async fn is_outdated(&self) -> Result<bool> {
        Ok(self.archive::<u32>("layout", "").await? < LAYOUT_VERSION)
    }

    async fn room_entries(&self) -> Result<Vec<RoomEntry>> {
        let set_aside = |name: &String| {
            name.rsplit_once('@').and_then(|(name, epoch)| entry(name, Some(epoch.parse().ok()?)))
        };
        // A scan may give a key twice.
        let mut entries: HashSet<_> =
            self.archive::<Vec<String>>("set_aside", "").await?.iter().filter_map(set_aside).collect();
        let mut cursor = NO_CURSOR.to_owned();
        loop {
            let names: Vec<String>;
            (cursor, names) = self.archive("rooms", cursor).await?;
            entries.extend(names.iter().filter_map(|name| entry(name, None)));
            if cursor == NO_CURSOR {
                return Ok(entries.into_iter().collect());
            }
        }
    }

    async fn export_room(&self, RoomEntry { key, set_aside_in }: &RoomEntry) -> Result<Option<StoredRoom>> {
        let found: Option<_> = self.archive("export", (&key.game, &key.id, or_empty(*set_aside_in))).await?;
        Ok(found.map(|(epoch, bytes, is_final, expires, unfinished)| StoredRoom {
            epoch,
            bytes,
            is_final,
            expires,
            unfinished,
        }))
    }

    async fn import_rooms(&self, rooms: Vec<(RoomEntry, StoredRoom)>) -> Result<()> {
        let arguments = rooms.iter().map(|(RoomEntry { key, set_aside_in }, room)| {
            let StoredRoom { epoch, bytes, is_final, expires, unfinished } = room;
            (
                &key.game,
                &key.id,
                set_aside_in.is_some(),
                epoch,
                bytes,
                is_final,
                or_empty(*expires),
                unfinished,
            )
        });
        self.archive("import", arguments.collect::<Vec<_>>()).await
    }

    async fn clear_rooms(&self) -> Result<()> {
        for kind in ["room", "due", "persistent"] {
            let mut cursor: String = self.archive("clear", (NO_CURSOR, kind)).await?;
            while cursor != NO_CURSOR {
                cursor = self.archive("clear", (cursor, kind)).await?;
            }
        }
        Ok(())
    }

    async fn waits(&self, collection: &str, ids: Vec<String>) -> Result<Vec<Option<Duration>>> {
        let waits: Vec<Option<u64>> = self.archive("waits", (collection, ids)).await?;
        Ok(waits.into_iter().map(|wait| wait.map(Duration::from_millis)).collect())
    }
}
