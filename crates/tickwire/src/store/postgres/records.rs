//! Reading records and scores.

use std::time::Duration;

use async_trait::async_trait;
use tokio_postgres::Row;

use super::PostgresStore;
use super::pool::Parameters;
use super::text::{escape, key, unescape, unescape_json};
use crate::store::{Op, Record, RecordKey, RecordStore, Result, Score, ScoreStore, moment_after, signed};

/// The values of an indexed column, found with one step for each and not one for each row.
macro_rules! distinct {
    ($table:literal, $column:literal) => {
        concat!(
            "WITH RECURSIVE names (found) AS (SELECT min(",
            $column,
            ") FROM ",
            $table,
            " UNION ALL SELECT (SELECT min(",
            $column,
            ") FROM ",
            $table,
            " WHERE ",
            $column,
            " > found) FROM names WHERE found IS NOT NULL)
            SELECT found FROM names WHERE found IS NOT NULL"
        )
    };
}

/// A statement for lowest first or for highest first, which differ in a word.
macro_rules! either_way {
    ($lowest_first:expr, $start:literal, [$lowest:literal, $highest:literal], $end:literal) => {
        if $lowest_first { concat!($start, $lowest, $end) } else { concat!($start, $highest, $end) }
    };
}

fn record(row: &Row) -> Record {
    Record { id: unescape(row.get(0)), stamp: unescape(row.get(1)), value: unescape_json(row.get(2)).into() }
}

fn score(row: &Row) -> Score {
    Score { user: unescape(row.get(0)), name: unescape(row.get(1)), value: row.get(2) }
}

impl PostgresStore {
    async fn rows<T>(
        &self,
        text: &'static str,
        values: Parameters<'_>,
        read: impl Fn(&Row) -> T,
    ) -> Result<Vec<T>> {
        Ok(self.bulk.query(text, values).await?.iter().map(read).collect())
    }

    pub(super) async fn number(&self, text: &'static str, values: Parameters<'_>) -> Result<Option<u64>> {
        Ok(self.rows(text, values, |row| row.get::<_, i64>(0).cast_unsigned()).await?.pop())
    }
}

#[async_trait]
impl RecordStore for PostgresStore {
    async fn read(&self, keys: &[RecordKey]) -> Result<Vec<Option<Record>>> {
        let select = "
            SELECT coalesce(long_id, id), stamp, value::text
            FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted (collection, id, number)
            LEFT JOIN records USING (collection, id) ORDER BY number";
        let (collections, ids): (Vec<_>, Vec<_>) =
            keys.iter().map(|it| (escape(&it.collection), key(&it.id))).unzip();
        self.rows(select, &[&collections, &ids], |row| row.get::<_, Option<&str>>(1).map(|_| record(row)))
            .await
    }

    async fn commit(&self, ops: Vec<Op>) -> Result<bool> {
        self.commits.commit(ops).await
    }

    async fn take_due(&self, collection: &str, count: usize, again: Duration) -> Result<Vec<Record>> {
        let update = "
            UPDATE records SET due = now_ms() + $3 WHERE collection = $1 AND id = ANY (ARRAY(
                SELECT id FROM records WHERE collection = $1 AND due <= now_ms() ORDER BY due LIMIT $2 FOR UPDATE SKIP LOCKED))
            RETURNING coalesce(long_id, id), stamp, value::text";
        self.rows(update, &[&escape(collection), &signed(count), &signed(moment_after(0, again))], record)
            .await
    }

    async fn scan(&self, collection: &str, after: &str, count: usize) -> Result<Vec<Record>> {
        let select = "
            SELECT coalesce(long_id, id), stamp, value::text FROM records WHERE collection = $1 AND id > $2 ORDER BY id LIMIT $3";
        self.rows(select, &[&escape(collection), &key(after), &signed(count)], record).await
    }

    async fn count(&self, collection: &str) -> Result<u64> {
        Ok(self
            .number("SELECT count(*) FROM records WHERE collection = $1", &[&escape(collection)])
            .await?
            .unwrap_or(0))
    }

    async fn collections(&self) -> Result<Vec<String>> {
        self.rows(distinct!("records", "collection"), &[], |row| unescape(row.get(0))).await
    }
}

#[async_trait]
impl ScoreStore for PostgresStore {
    async fn scores(&self, board: &str, lowest_first: bool, offset: u64, count: usize) -> Result<Vec<Score>> {
        let select = either_way!(
            lowest_first,
            "SELECT coalesce(long_id, user_id), name, value FROM scores WHERE board = $1 ORDER BY ",
            ["value, user_id", "value DESC, user_id DESC"],
            " OFFSET $2 LIMIT $3"
        );
        let (offset, count) = (signed(offset.min(1 << 53)), signed(count).min(1 << 53));
        self.rows(select, &[&escape(board), &offset, &count], score).await
    }

    async fn position(&self, board: &str, lowest_first: bool, user: &str) -> Result<Option<u64>> {
        let select = either_way!(
            lowest_first,
            "SELECT (SELECT count(*) FROM scores WHERE board = $1 AND (value, user_id) ",
            ["<", ">"],
            " (own.value, own.user_id)) FROM scores AS own WHERE board = $1 AND user_id = $2"
        );
        self.number(select, &[&escape(board), &key(user)]).await
    }

    async fn count_better(&self, board: &str, lowest_first: bool, value: i64) -> Result<u64> {
        let select = either_way!(
            lowest_first,
            "SELECT count(*) FROM scores WHERE board = $1 AND value ",
            ["<", ">"],
            " $2"
        );
        Ok(self.number(select, &[&escape(board), &value]).await?.unwrap_or(0))
    }

    async fn user_scores(&self, user: &str) -> Result<Vec<(String, Score)>> {
        let select = "SELECT coalesce(long_id, user_id), name, value, board FROM scores WHERE user_id = $1 ORDER BY board";
        self.rows(select, &[&key(user)], |row| (unescape(row.get(3)), score(row))).await
    }

    async fn boards(&self) -> Result<Vec<String>> {
        self.rows(distinct!("scores", "board"), &[], |row| unescape(row.get(0))).await
    }
}
