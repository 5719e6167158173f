//! The store of a lone node. Checkpoints go to SQLite; what dies with the process stays in memory.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};

use super::{
    Bid, Change, Checkpoint, Claim, Creation, Listed, NodeRecord, Note, Page, Pulse, Result, RoomKey, Store,
    StoreError, Version, Write, expiry_of, milliseconds, unix_milliseconds,
};

const FILE: &str = "rooms.sqlite";
const FORMAT: u32 = 1;
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 8388608;
    PRAGMA cache_size = -512;
    CREATE TABLE IF NOT EXISTS rooms (
        game TEXT NOT NULL, id TEXT NOT NULL, epoch INTEGER NOT NULL, is_final INTEGER NOT NULL,
        expires INTEGER, checkpoint BLOB NOT NULL, PRIMARY KEY (game, id));
    CREATE TABLE IF NOT EXISTS unloadable (
        game TEXT NOT NULL, id TEXT NOT NULL, epoch INTEGER NOT NULL, checkpoint BLOB NOT NULL);
    PRAGMA user_version = 1;";
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

pub(crate) struct SqliteStore {
    database: Arc<Mutex<Connection>>,
    memory: Mutex<Memory>,
    place: String,
    expiry: Duration,
    _lock: Option<File>,
}

#[derive(Default)]
struct Memory {
    /// The epoch of each room that is running, and its rank if it is listed.
    owned: HashMap<RoomKey, (u64, Option<u32>)>,
    listings: HashMap<String, BTreeMap<(u32, String), Listed>>,
    /// The ids of each game's persistent rooms, stored or just made.
    persistent: HashMap<String, HashSet<String>>,
    notes: HashMap<String, Note>,
    last_epoch: u64,
    swept: Option<Instant>,
}

impl Memory {
    fn list(&mut self, write: &Write, listed: Option<&Listed>) {
        let Some((_, rank)) = self.owned.get_mut(&write.key).filter(|(epoch, _)| *epoch == write.epoch)
        else {
            return;
        };
        let listings = self.listings.entry(write.key.game.clone()).or_default();
        if let Some(old) = std::mem::replace(rank, listed.map(Listed::rank)) {
            listings.remove(&(old, write.key.id.clone()));
        }
        listings.extend(listed.map(|listed| ((listed.rank(), listed.id.clone()), listed.clone())));
    }
}

impl SqliteStore {
    /// `:memory:` as the directory keeps nothing.
    pub fn open(directory: &Path, expiry: Duration) -> Result<Self> {
        let place = directory.display().to_string();
        let unusable = |error: &dyn std::error::Error| {
            StoreError(format!(
                "cannot keep data in {place}: {error}; free some space or choose another --data"
            ))
        };
        let (lock, database) = if directory == Path::new(":memory:") {
            (None, Connection::open_in_memory())
        } else {
            let lock = fs::create_dir_all(directory).and_then(|()| File::create(directory.join("lock")));
            let lock = lock.map_err(|error| unusable(&error))?;
            lock.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => StoreError(format!(
                    "another server is using {place}; stop it, or give this one its own --data directory"
                )),
                TryLockError::Error(error) => unusable(&error),
            })?;
            (Some(lock), Connection::open(directory.join(FILE)))
        };
        let database = database.map_err(|error| unusable(&error))?;
        let format: u32 = database
            .pragma_query_value(None, "user_version", |row| row.get(0))
            .map_err(|error| unusable(&error))?;
        if format > FORMAT {
            return Err(StoreError(format!(
                "{place} was written by a newer Tickwire; upgrade, or choose another --data"
            )));
        }
        database.execute_batch(SCHEMA).map_err(|error| unusable(&error))?;
        let persistent = persistent_rooms(&database).map_err(|error| unusable(&error))?;
        Ok(Self {
            database: Arc::new(Mutex::new(database)),
            memory: Mutex::new(Memory { persistent, ..Memory::default() }),
            place,
            expiry,
            _lock: lock,
        })
    }

    /// The database and its logs.
    pub fn files(directory: &Path) -> [PathBuf; 3] {
        ["", "-wal", "-shm"].map(|suffix| directory.join(format!("{FILE}{suffix}")))
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = self.database.clone();
        let failed =
            |error: &dyn std::error::Error| StoreError(format!("cannot write to {}: {error}", self.place));
        let outcome = tokio::task::spawn_blocking(move || job(&mut database.lock())).await;
        outcome.map_err(|error| failed(&error))?.map_err(|error| failed(&error))
    }
}

fn persistent_rooms(database: &Connection) -> rusqlite::Result<HashMap<String, HashSet<String>>> {
    let mut games = HashMap::<String, HashSet<String>>::new();
    let mut select = database.prepare("SELECT game, id FROM rooms WHERE expires IS NULL")?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        games.entry(row.get(0)?).or_default().insert(row.get(1)?);
    }
    Ok(games)
}

/// Whether the write, once applied, has ended a persistent room and left nothing of it.
fn frees_quota(database: &Connection, write: &Write) -> rusqlite::Result<bool> {
    let (RoomKey { game, id }, select) = (&write.key, "SELECT 1 FROM rooms WHERE game = ? AND id = ?");
    Ok(write.persistent
        && write.change.ends_ownership()
        && !database.prepare_cached(select)?.exists([game, id])?)
}

fn apply(database: &Connection, write: &Write, expiry: Duration) -> rusqlite::Result<()> {
    let Write { key: RoomKey { game, id }, epoch, .. } = write;
    if let Some(bytes) = write.change.bytes() {
        let is_final = write.change.ends_ownership();
        let expires = expiry_of(write, expiry).map(|lifetime| unix_milliseconds() + milliseconds(lifetime));
        let upsert = "INSERT INTO rooms VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
            SET epoch = ?3, is_final = ?4, expires = ?5, checkpoint = ?6";
        database.prepare_cached(upsert)?.execute(params![game, id, epoch, is_final, expires, bytes])?;
    }
    if matches!(write.change, Change::SetAside) {
        let copy =
            "INSERT INTO unloadable SELECT game, id, epoch, checkpoint FROM rooms WHERE game = ? AND id = ?";
        database.execute(copy, [game, id])?;
    }
    if matches!(write.change, Change::SetAside | Change::Remove) {
        database.prepare_cached("DELETE FROM rooms WHERE game = ? AND id = ?")?.execute([game, id])?;
    }
    Ok(())
}

#[async_trait]
impl Store for SqliteStore {
    async fn heartbeat(&self, node: &NodeRecord) -> Result<Pulse> {
        if self.memory.lock().swept.is_none_or(|swept| swept.elapsed() > SWEEP_INTERVAL) {
            self.memory.lock().swept = Some(Instant::now());
            self.on_disk(|database| {
                database.execute("DELETE FROM rooms WHERE expires < ?", [unix_milliseconds()])
            })
            .await?;
        }
        Ok(Pulse { nodes: vec![node.clone()], lapsed: false })
    }

    async fn leave(&self) -> Result<()> {
        Ok(())
    }

    async fn claim(&self, bid: Bid<'_>) -> Result<Claim> {
        if bid.candidate.is_none() {
            return Ok(Claim::Wait);
        }
        let now = unix_milliseconds();
        let floor = now.max(self.memory.lock().last_epoch + 1);
        let RoomKey { game, id } = bid.key.clone();
        let load = move |database: &mut Connection| {
            let select = "SELECT max(epoch + 1, ?), is_final, checkpoint FROM rooms
                WHERE game = ? AND id = ? AND coalesce(expires >= ?, TRUE)";
            let stored = database
                .prepare_cached(select)?
                .query_row(params![floor, game, id, now], |row| {
                    Ok((row.get::<_, u64>(0)?, Checkpoint { is_final: row.get(1)?, bytes: row.get(2)? }))
                })
                .optional()?;
            if let Some((epoch, _)) = &stored {
                // From here the room moves on, so a crash would go back in time.
                let update = "UPDATE rooms SET epoch = ?, is_final = FALSE WHERE game = ? AND id = ?";
                database.prepare_cached(update)?.execute(params![epoch, game, id])?;
            }
            Ok(stored)
        };
        let (epoch, checkpoint) = match self.on_disk(load).await? {
            Some((epoch, checkpoint)) => (epoch, Some(checkpoint)),
            None if bid.creation == Creation::Never => return Ok(Claim::Absent),
            None => (floor, None),
        };
        let mut memory = self.memory.lock();
        if let Some(quota) = bid.quota {
            let rooms = memory.persistent.entry(bid.key.game.clone()).or_default();
            if checkpoint.is_none() && rooms.len() >= quota && !rooms.contains(&bid.key.id) {
                return Ok(Claim::OverQuota);
            }
            rooms.insert(bid.key.id.clone());
        }
        memory.last_epoch = memory.last_epoch.max(epoch);
        memory.owned.insert(bid.key.clone(), (epoch, None));
        Ok(Claim::Won { epoch, checkpoint })
    }

    async fn write(&self, writes: Arc<[Write]>) -> Result<Vec<bool>> {
        let mut gone = Vec::new();
        if writes.iter().any(|write| !matches!(write.change, Change::List(_))) {
            let (writes, expiry) = (writes.clone(), self.expiry);
            let apply_all = move |database: &mut Connection| {
                let transaction = database.transaction()?;
                for write in writes.iter() {
                    apply(&transaction, write, expiry)?;
                    gone.extend(frees_quota(&transaction, write)?.then(|| write.key.clone()));
                }
                transaction.commit().map(|()| gone)
            };
            gone = self.on_disk(apply_all).await?;
        }
        let mut memory = self.memory.lock();
        for RoomKey { game, id } in gone {
            memory.persistent.entry(game).or_default().remove(&id);
        }
        for write in writes.iter() {
            if let Change::List(listed) = &write.change {
                memory.list(write, listed.as_ref());
            } else if write.change.ends_ownership() {
                memory.list(write, None);
                memory.owned.remove(&write.key);
            }
        }
        Ok(vec![true; writes.len()])
    }

    async fn listings(&self, game: &str, offset: usize, count: usize) -> Result<Page> {
        let memory = self.memory.lock();
        let all = memory.listings.get(game).into_iter().flat_map(BTreeMap::values);
        let rooms: Vec<Listed> = all.skip(offset).take(count).cloned().collect();
        Ok(Page { next: (rooms.len() == count).then_some(offset + count), rooms })
    }

    async fn read_note(&self, name: &str, known: &Version) -> Result<Note> {
        let mut memory = self.memory.lock();
        let Note { lines, version, .. } = memory.notes.entry(name.to_owned()).or_default();
        let skipped = if version.edition == known.edition { known.lines } else { 0 };
        let lines = lines.iter().skip(skipped).cloned().collect();
        Ok(Note { lines, version: version.clone(), now: unix_milliseconds() })
    }

    async fn write_note(&self, name: &str, from: &Version, to: &Version, line: String) -> Result<bool> {
        let mut memory = self.memory.lock();
        let note = memory.notes.entry(name.to_owned()).or_default();
        if note.version != *from {
            return Ok(false);
        }
        if to.edition != from.edition {
            note.lines.clear();
        }
        note.lines.push(line);
        note.version = to.clone();
        Ok(true)
    }

    async fn publish(&self, _: Vec<u8>) -> Result<()> {
        Ok(())
    }
}
