//! Every statement on records and scores.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use crate::store::record::NO_VALUE;
use crate::store::{Expect, Op, Record, RecordKey, Score, moment_after, signed, unix_milliseconds};

/// Applies a transaction's ops, or else gives `false` having changed nothing.
pub(super) fn apply(database: &Connection, ops: &[Op]) -> Result<bool> {
    if ops.is_empty() {
        return Ok(true);
    }
    let mut select =
        database.prepare_cached("SELECT CAST(stamp AS TEXT) FROM records WHERE collection = ? AND id = ?")?;
    for (RecordKey { collection, id }, expect) in ops.iter().filter_map(Op::condition) {
        let holds = |row: &Row<'_>| Ok(expect.holds(Some(row.get_ref(0)?.as_str()?)));
        if *expect != Expect::Anything
            && !select.query_row([collection, id], holds).optional()?.unwrap_or(expect.holds(None))
        {
            return Ok(false);
        }
    }
    for ((board, user), expect) in ops.iter().filter_map(Op::score_condition) {
        if value_of(database, board, user)? != expect {
            return Ok(false);
        }
    }
    let now = unix_milliseconds();
    let mut put = database.prepare_cached(
        "INSERT INTO records VALUES (?1, ?2, ?3, ?4, coalesce(?5, ?6))
        ON CONFLICT DO UPDATE SET stamp = ?3, due = ?4, value = coalesce(?5, value)",
    )?;
    for op in ops {
        match op {
            Op::Put { key: RecordKey { collection, id }, stamp, value, due, .. } => {
                let due = due.map(|due| moment_after(now, due));
                put.execute(params![collection, id, stamp, due, value.as_deref(), NO_VALUE])
            }
            Op::Delete { key: RecordKey { collection, id }, .. } => database
                .prepare_cached("DELETE FROM records WHERE collection = ? AND id = ?")?
                .execute([collection, id]),
            Op::Score { board, user, name, value, rule } => {
                let value = rule.apply(value_of(database, board, user)?, *value);
                let upsert = "INSERT INTO scores VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET name = ?3, value = ?4";
                database.prepare_cached(upsert)?.execute(params![board, user, name, value])
            }
            Op::DeleteScore { board, user, .. } => {
                database.execute("DELETE FROM scores WHERE board = ? AND user_id = ?", [board, user])
            }
            Op::DeleteScores { user } => database.execute("DELETE FROM scores WHERE user_id = ?", [user]),
            Op::DeleteBoard { board } => database.execute("DELETE FROM scores WHERE board = ?", [board]),
        }?;
    }
    Ok(true)
}

/// Commits all of the transactions whose expectations hold, or fails and commits none.
pub(super) fn commit(database: &mut Connection, transactions: &[Vec<Op>]) -> Result<Vec<bool>> {
    let transaction = super::tables::begin(database)?;
    let applied = transactions.iter().map(|ops| apply(&transaction, ops)).collect::<Result<_>>()?;
    transaction.commit().map(|()| applied)
}

/// What another program has made of a column must not fail those who read other records with it.
fn text(row: &Row<'_>, column: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(row.get_ref(column)?.as_bytes().unwrap_or_default()).into_owned())
}

fn record(row: &Row<'_>) -> Result<Record> {
    Ok(Record { id: text(row, "id")?, stamp: text(row, "stamp")?, value: text(row, "value")?.into() })
}

pub(super) fn read(database: &mut Connection, keys: &[RecordKey]) -> Result<Vec<Option<Record>>> {
    let moment = database.transaction()?;
    let mut select =
        moment.prepare_cached("SELECT id, stamp, value FROM records WHERE collection = ? AND id = ?")?;
    keys.iter().map(|key| select.query_row([&key.collection, &key.id], record).optional()).collect()
}

pub(super) fn take_due(
    database: &mut Connection,
    collection: &str,
    count: usize,
    again: Duration,
) -> Result<Vec<Record>> {
    let (transaction, now) = (super::tables::begin(database)?, unix_milliseconds());
    let update = "UPDATE records SET due = ?4 WHERE rowid IN
        (SELECT rowid FROM records WHERE collection = ?1 AND due <= ?2 ORDER BY due LIMIT ?3)
        RETURNING id, stamp, value";
    let values = params![collection, now, signed(count), moment_after(now, again)];
    let taken = transaction.prepare_cached(update)?.query_map(values, record)?.collect::<Result<_>>()?;
    transaction.commit().map(|()| taken)
}

pub(super) fn scan(
    database: &Connection,
    collection: &str,
    after: &str,
    count: usize,
) -> Result<Vec<Record>> {
    let select = "SELECT id, stamp, value FROM records WHERE collection = ? AND id > ? ORDER BY id LIMIT ?";
    database.prepare_cached(select)?.query_map(params![collection, after, signed(count)], record)?.collect()
}

pub(super) fn count(database: &Connection, collection: &str) -> Result<u64> {
    database.query_row("SELECT count(*) FROM records WHERE collection = ?", [collection], |row| row.get(0))
}

/// The values of an indexed column, found with one step for each and not one for each row.
pub(super) fn distinct(database: &Connection, table: &str, column: &str) -> Result<Vec<String>> {
    let select = format!(
        "WITH RECURSIVE names (found) AS (SELECT min({column}) FROM {table} UNION ALL
            SELECT (SELECT min({column}) FROM {table} WHERE {column} > found) FROM names WHERE found IS NOT NULL)
        SELECT found FROM names WHERE found IS NOT NULL"
    );
    database.prepare_cached(&select)?.query_map([], |row| text(row, "found"))?.collect()
}

fn value_of(database: &Connection, board: &str, user: &str) -> Result<Option<i64>> {
    let select = "SELECT CAST(value AS INTEGER) FROM scores WHERE board = ? AND user_id = ?";
    database.prepare_cached(select)?.query_row([board, user], |row| row.get(0)).optional()
}

fn score(row: &Row<'_>) -> Result<Score> {
    Ok(Score { user: text(row, "user_id")?, name: text(row, "name")?, value: row.get(0)? })
}

pub(super) fn scores(
    database: &Connection,
    board: &str,
    lowest_first: bool,
    offset: u64,
    count: usize,
) -> Result<Vec<Score>> {
    let way = if lowest_first { "ASC" } else { "DESC" };
    let select = format!(
        "SELECT CAST(value AS INTEGER), user_id, name FROM scores WHERE board = ?
        ORDER BY value {way}, user_id {way} LIMIT ? OFFSET ?"
    );
    database
        .prepare_cached(&select)?
        .query_map(params![board, signed(count), signed(offset)], score)?
        .collect()
}

pub(super) fn position(
    database: &Connection,
    board: &str,
    lowest_first: bool,
    user: &str,
) -> Result<Option<u64>> {
    let before = if lowest_first { "<" } else { ">" };
    let select = format!("SELECT count(*) FROM scores WHERE board = ? AND (value, user_id) {before} (?, ?)");
    let count =
        |value| database.prepare_cached(&select)?.query_row(params![board, value, user], |row| row.get(0));
    value_of(database, board, user)?.map(count).transpose()
}

pub(super) fn count_better(
    database: &Connection,
    board: &str,
    lowest_first: bool,
    value: i64,
) -> Result<u64> {
    let better = if lowest_first { "<" } else { ">" };
    let select = format!("SELECT count(*) FROM scores WHERE board = ? AND value {better} ?");
    database.prepare_cached(&select)?.query_row(params![board, value], |row| row.get(0))
}

pub(super) fn user_scores(database: &Connection, user: &str) -> Result<Vec<(String, Score)>> {
    let select =
        "SELECT CAST(value AS INTEGER), user_id, name, board FROM scores WHERE user_id = ? ORDER BY board";
    database
        .prepare_cached(select)?
        .query_map([user], |row| Ok((text(row, "board")?, score(row)?)))?
        .collect()
}
