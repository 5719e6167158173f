//! The tables, and the statements on rooms.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Result, Row, Transaction, TransactionBehavior, params};

use crate::store::{Change, RoomKey, RoomWrite, StoredCheckpoint, milliseconds, unix_milliseconds};

/// Version 2 added `increments`, `records` and `scores`.
pub(super) const FORMAT: u32 = 2;
/// Work starts once its checkpoint is committed, so a commit must survive a power cut.
const SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA journal_size_limit = 8388608;
    PRAGMA cache_size = -2048;";
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS rooms (
        game TEXT NOT NULL, id TEXT NOT NULL, epoch INTEGER NOT NULL, is_final INTEGER NOT NULL,
        expires INTEGER, checkpoint BLOB NOT NULL, PRIMARY KEY (game, id));
    CREATE TABLE IF NOT EXISTS unfinished (
        game TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (game, id)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS unloadable (
        game TEXT NOT NULL, id TEXT NOT NULL, epoch INTEGER NOT NULL, checkpoint BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS increments (
        game TEXT NOT NULL, id TEXT NOT NULL, base TEXT NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (game, id));
    CREATE TABLE IF NOT EXISTS records (
        collection TEXT NOT NULL, id TEXT NOT NULL, stamp TEXT NOT NULL, due INTEGER, value TEXT NOT NULL,
        PRIMARY KEY (collection, id));
    CREATE INDEX IF NOT EXISTS records_by_due ON records (collection, due) WHERE due IS NOT NULL;
    CREATE TABLE IF NOT EXISTS scores (
        board TEXT NOT NULL, user_id TEXT NOT NULL, name TEXT NOT NULL, value INTEGER NOT NULL,
        PRIMARY KEY (user_id, board));
    CREATE INDEX IF NOT EXISTS scores_in_order ON scores (board, value, user_id);";
/// A room's checkpoint with its increment. Joining bytes makes text of them, hence the cast.
pub(super) const CHECKPOINT: &str = "CAST(checkpoint || coalesce(
    (SELECT bytes FROM increments WHERE (increments.game, increments.id) = (rooms.game, rooms.id)), '') AS BLOB)";
/// Another program may hold the write lock. The wait for it is short, since failed writes are made again.
const BUSY_TIMEOUT: Duration = Duration::from_millis(20);
/// How much longer than its due a running room with increments may be kept after a crash.
const SPARE_LIFETIME: Duration = Duration::from_secs(30);

/// What is known of a stored room without reading its checkpoint.
#[derive(Clone, Copy)]
pub(super) struct Lifetime {
    /// `None` for a persistent room.
    pub expires: Option<u64>,
    pub unfinished: bool,
}

impl Lifetime {
    pub fn of(write: &RoomWrite, expiry: Duration) -> Option<Self> {
        let saved = write.change.saved()?;
        let expires = (!write.persistent).then(|| unix_milliseconds() + milliseconds(expiry + saved.margin));
        Some(Self { expires, unfinished: saved.unfinished })
    }
}

/// Returns `false`, having changed nothing, for a newer format.
pub(super) fn prepare(database: &Connection) -> Result<bool> {
    let format: u32 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if format <= FORMAT {
        database.execute_batch(SETTINGS)?;
        create(database)?;
        if format < FORMAT {
            database.pragma_update(None, "user_version", FORMAT)?;
        }
        database.set_prepared_statement_cache_capacity(32);
        database.busy_timeout(BUSY_TIMEOUT)?;
    }
    Ok(format <= FORMAT)
}

/// Makes the tables that are missing.
pub(super) fn create(database: &Connection) -> Result<()> {
    database.execute_batch(SCHEMA)
}

/// Takes the write lock at once, since a transaction that has read cannot wait for it.
pub(super) fn begin(database: &mut Connection) -> Result<Transaction<'_>> {
    database.transaction_with_behavior(TransactionBehavior::Immediate)
}

pub(super) fn is_sound(database: &Connection) -> bool {
    database
        .query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))
        .is_ok_and(|verdict| verdict == "ok")
}

pub(super) fn key(row: &Row<'_>) -> Result<RoomKey> {
    Ok(RoomKey { game: row.get("game")?, id: row.get("id")? })
}

/// A row whose key is not text is left out, since nothing could ask for it.
pub(super) fn catalogue(database: &Connection) -> Result<Vec<(RoomKey, Lifetime)>> {
    let select = "SELECT game, id, CAST(expires AS INTEGER), (game, id) IN unfinished FROM rooms";
    let read = |row: &Row<'_>| {
        let expires = row.get::<_, Option<i64>>(2)?.map(|expires| expires.max(0).cast_unsigned());
        Ok(key(row).ok().zip(Some(Lifetime { expires, unfinished: row.get(3)? })))
    };
    database.prepare(select)?.query_map([], read)?.filter_map(Result::transpose).collect()
}

/// A room's checkpoint and epoch. Values of the wrong type come out as a checkpoint that will not load.
pub(super) fn read(
    database: &Connection,
    RoomKey { game, id }: &RoomKey,
) -> Result<Option<(u64, StoredCheckpoint)>> {
    let select = format!(
        "SELECT max(CAST(epoch AS INTEGER), 0), is_final IS TRUE, (expires < ?) IS TRUE, {CHECKPOINT}
        FROM rooms WHERE game = ? AND id = ?"
    );
    let read = |row: &Row<'_>| {
        Ok((
            row.get(0)?,
            StoredCheckpoint { is_final: row.get(1)?, expired: row.get(2)?, bytes: row.get(3)? },
        ))
    };
    database.prepare_cached(&select)?.query_row(params![unix_milliseconds(), game, id], read).optional()
}

/// From here the room moves on, so a crash would go back in time.
pub(super) fn reopen(database: &Connection, RoomKey { game, id }: &RoomKey, epoch: u64) -> Result<()> {
    let update = "UPDATE rooms SET epoch = ?, is_final = FALSE WHERE game = ? AND id = ?";
    database.prepare_cached(update)?.execute(params![epoch, game, id]).map(drop)
}

pub(super) fn set_aside(database: &Connection, game: &str, id: &str) -> Result<()> {
    let copy = format!(
        "INSERT INTO unloadable SELECT game, id, epoch, {CHECKPOINT} FROM rooms WHERE game = ? AND id = ?"
    );
    database.execute(&copy, [game, id]).map(drop)
}

/// Makes a write's change to its room.
pub(super) fn write(database: &Connection, write: &RoomWrite, expiry: Duration) -> Result<()> {
    let RoomWrite { key: RoomKey { game, id }, epoch, change, .. } = write;
    let execute =
        |statement, params: &[&dyn rusqlite::ToSql]| database.prepare_cached(statement)?.execute(params);
    let forget_increment = || execute("DELETE FROM increments WHERE game = ? AND id = ?", params![game, id]);
    let forget_unfinished = || execute("DELETE FROM unfinished WHERE game = ? AND id = ?", params![game, id]);
    if matches!(change, Change::SetAside) {
        set_aside(database, game, id)?;
    }
    if let Some((saved, lifetime)) = change.saved().zip(Lifetime::of(write, expiry)) {
        let (is_final, expires) = (change.ends_ownership(), lifetime.expires);
        let mut has_base = false;
        if let Some((increment, base)) = saved.increment.as_ref().zip(write.base()) {
            let values = params![game, id, base, &*increment.bytes];
            let update = "UPDATE increments SET bytes = ?4 WHERE game = ?1 AND id = ?2 AND base = ?3";
            has_base = execute(update, values)? > 0;
            if !has_base {
                execute("INSERT OR REPLACE INTO increments VALUES (?, ?, ?, ?)", values)?;
            }
        } else {
            forget_increment()?;
        }
        // To change any column is to write the whole row again. So a room that has a base keeps its time to expire
        // until that is too early, and then gets some to spare.
        if !has_base || is_final || !lasts_until(database, &write.key, expires)? {
            let spare = if saved.increment.is_some() && !is_final { milliseconds(SPARE_LIFETIME) } else { 0 };
            let upsert = "INSERT INTO rooms VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                ON CONFLICT DO UPDATE SET epoch = ?3, is_final = ?4, expires = ?5, checkpoint = ?6";
            execute(upsert, params![game, id, epoch, is_final, expires.map(|at| at + spare), &*saved.bytes])?;
        }
        match lifetime.unfinished {
            true => execute("INSERT OR IGNORE INTO unfinished VALUES (?, ?)", params![game, id])?,
            false => forget_unfinished()?,
        };
    } else if matches!(change, Change::SetAside | Change::Remove) {
        // A removal that had to wait must spare a newer room of the same name.
        let delete = "DELETE FROM rooms WHERE game = ? AND id = ? AND CAST(epoch AS INTEGER) <= ?";
        if execute(delete, params![game, id, epoch])? > 0 {
            forget_increment()?;
            forget_unfinished()?;
        }
    }
    Ok(())
}

/// Whether the room has a row that expires no sooner than `expires`, and never only if that is `None`.
fn lasts_until(database: &Connection, RoomKey { game, id }: &RoomKey, expires: Option<u64>) -> Result<bool> {
    let select = "SELECT 1 FROM rooms WHERE game = ?1 AND id = ?2 AND (expires IS ?3 OR expires > ?3)";
    database.prepare_cached(select)?.exists(params![game, id, expires])
}
