//! Fills an empty database with all that can be read of a damaged one.

use std::collections::BTreeMap;
use std::error::Error;

use rusqlite::types::Value;
use rusqlite::{Connection, Result, Row, params_from_iter};

use super::tables;
use crate::store::RoomKey;

/// What takes the place of a record that cannot be read. No struct can be read from it, so its user is refused, and
/// is not given a blank profile.
const LOST_RECORD: &str =
    r#"INSERT OR IGNORE INTO records VALUES (?, ?, 'lost', NULL, '"lost when the database was damaged"')"#;
/// Likewise, an empty checkpoint keeps a lost world shut.
const LOST_ROOM: &str = "INSERT OR IGNORE INTO rooms VALUES (?, ?, 0, FALSE, 0, X'')";

/// The rows that come before the first that cannot be read, and whether there was no such row.
fn readable<T>(
    database: &Connection,
    select: &str,
    read: impl FnMut(&Row<'_>) -> Result<T>,
) -> (Vec<T>, bool) {
    let mut rows = Vec::new();
    let scanned = database
        .prepare(select)
        .and_then(|mut select| select.query_map([], read)?.try_for_each(|row| row.map(|row| rows.push(row))));
    (rows, scanned.is_ok())
}

/// Copies one row, if it can be read.
fn copy(from: &Connection, to: &Connection, table: &str, row: i64) -> Result<bool> {
    let read = |row: &Row<'_>| (0..row.as_ref().column_count()).map(|column| row.get(column)).collect();
    let select = from.prepare_cached(&format!("SELECT * FROM {table} WHERE rowid = ?"));
    let Ok(values): Result<Vec<Value>> = select.and_then(|mut select| select.query_row([row], read)) else {
        return Ok(false);
    };
    let insert = format!("INSERT OR IGNORE INTO {table} VALUES ({})", vec!["?"; values.len()].join(", "));
    Ok(to.prepare_cached(&insert)?.execute(params_from_iter(values))? > 0)
}

struct Losses {
    /// Of the rows that could not be read.
    keys: Vec<[String; 2]>,
    /// No other row can have been lost.
    are_all_known: bool,
}

/// Copies a table whose key is the two `columns`.
fn copy_table(from: &Connection, to: &Connection, table: &str, columns: &str) -> Result<Losses> {
    // Damage stops a scan, so the rows are sought through the index and from both ends of the table.
    let index = format!("INDEXED BY sqlite_autoindex_{table}_1");
    let (mut rows, mut are_all_known) = (BTreeMap::<i64, [String; 2]>::new(), false);
    for way in [&index, "NOT INDEXED", "NOT INDEXED ORDER BY rowid DESC"] {
        // A row whose key is not text is left out, since nothing could ask for it.
        let read = |row: &Row<'_>| Ok((|| Some((row.get(0).ok()?, [row.get(1).ok()?, row.get(2).ok()?])))());
        let (found, is_whole) = readable(from, &format!("SELECT rowid, {columns} FROM {table} {way}"), read);
        rows.extend(found.into_iter().flatten());
        are_all_known |= is_whole;
    }
    let mut keys = Vec::new();
    for (row, key) in rows {
        if !copy(from, to, table, row)? {
            keys.push(key);
        }
    }
    Ok(Losses { keys, are_all_known })
}

/// Says what could not be read. It fails if it cannot tell which records were lost.
pub(super) fn salvage(from: &Connection, to: &mut Connection) -> Result<Vec<String>, Box<dyn Error>> {
    let to = to.transaction()?;
    tables::create(&to)?;
    let mut lost = Vec::new();

    let records = copy_table(from, &to, "records", "collection, id")?;
    if !records.are_all_known {
        return Err(
            "the database is too damaged to tell whose data was lost; restore it from a backup".into()
        );
    }
    for [collection, id] in records.keys {
        to.execute(LOST_RECORD, [&collection, &id])?;
        lost.push(format!("the record {id:?} of {collection}"));
    }
    for [board, user] in copy_table(from, &to, "scores", "board, user_id")?.keys {
        lost.push(format!("the score of {user:?} on {board}"));
    }
    for row in readable(from, "SELECT rowid FROM unloadable", |row| row.get(0)).0 {
        copy(from, &to, "unloadable", row)?;
    }

    let mut rooms = copy_table(from, &to, "rooms", "game, id")?.keys;
    // Without its increment, a checkpoint is older than the records that were stored with it.
    for key in copy_table(from, &to, "increments", "game, id")?.keys {
        tables::set_aside(&to, &key[0], &key[1])?;
        to.execute("DELETE FROM rooms WHERE game = ? AND id = ?", [&key[0], &key[1]])?;
        rooms.push(key);
    }
    for [game, id] in rooms {
        to.execute("DELETE FROM increments WHERE game = ? AND id = ?", [&game, &id])?;
        to.execute(LOST_ROOM, [&game, &id])?;
        lost.push(format!("the checkpoint of {}", RoomKey { game, id }));
    }
    for RoomKey { game, id } in readable(from, "SELECT game, id FROM unfinished", tables::key).0 {
        to.execute("INSERT OR IGNORE INTO unfinished VALUES (?, ?)", [game, id])?;
    }
    to.commit()?;
    Ok(lost)
}
