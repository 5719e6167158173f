//! Records and scores in Redis: the arguments of `ops.lua` and `query.lua`, and their answers.

use std::time::Duration;

use async_trait::async_trait;
use redis::{FromRedisValue, ScriptInvocation, ToRedisArgs};

use super::{COMMIT, QUERY, RedisStore, invoke};
use crate::store::{
    Expect, Op, Record, RecordKey, RecordStore, Result, Score, ScoreStore, moment_after, signed,
};

/// Their number, and seven arguments for each.
pub(super) fn push_ops(call: &mut ScriptInvocation<'_>, ops: &[Op]) {
    let expected = |expect: &Expect| match expect {
        Expect::Anything => String::new(),
        Expect::Absent => "absent".to_owned(),
        Expect::Stamp(stamp) => format!("={stamp}"),
    };
    call.arg(ops.len());
    for op in ops {
        match op {
            Op::Put { key, expect, stamp, value, due } => {
                let due = due.map(|due| moment_after(0, due).to_string()).unwrap_or_default();
                let value = value.as_deref().unwrap_or_default();
                call.arg(&["put", &key.collection, &key.id, &expected(expect), stamp, value, &due])
            }
            Op::Delete { key, expect } => {
                call.arg(&["delete", &key.collection, &key.id, &expected(expect), "", "", ""])
            }
            Op::Score { board, user, name, value, rule } => {
                let (rule, score) = (format!("{rule:?}"), rule.apply(None, *value).to_string());
                call.arg(&[rule.as_str(), board, user, name, &score, "", ""])
            }
            Op::DeleteScore { board, user, expect } => {
                let expected = expect.map(|value| value.to_string()).unwrap_or_default();
                call.arg(&["delete-score", board, user, "", &expected, "", ""])
            }
            Op::DeleteScores { user } => call.arg(&["delete-scores", "", user, "", "", "", ""]),
            Op::DeleteBoard { board } => call.arg(&["delete-board", board, "", "", "", "", ""]),
        };
    }
}

type Row = (String, String, String);

fn record((id, stamp, value): Row) -> Record {
    Record { id, stamp, value: value.into() }
}

type ScoreRow = (String, String, String, i64);

fn score((board, user, name, value): ScoreRow) -> (String, Score) {
    (board, Score { user, name, value })
}

impl RedisStore {
    async fn query<T: FromRedisValue>(&self, name: &str, arguments: impl ToRedisArgs) -> Result<T> {
        invoke(&self.bulk, self.prepare(&QUERY, &[]).arg(name).arg(arguments)).await
    }

    async fn names(&self, set: &str) -> Result<Vec<String>> {
        let mut names: Vec<String> = self.query("names", set).await?;
        names.sort();
        Ok(names)
    }
}

#[async_trait]
impl RecordStore for RedisStore {
    async fn read(&self, keys: &[RecordKey]) -> Result<Vec<Option<Record>>> {
        let keys: Vec<&String> = keys.iter().flat_map(|key| [&key.collection, &key.id]).collect();
        let rows: Vec<Option<Row>> = self.query("read", keys).await?;
        Ok(rows.into_iter().map(|row| row.map(record)).collect())
    }

    async fn commit(&self, ops: Vec<Op>) -> Result<bool> {
        let mut call = self.prepare(&COMMIT, &[]);
        push_ops(&mut call, &ops);
        invoke(&self.bulk, &call).await
    }

    async fn take_due(&self, collection: &str, count: usize, again: Duration) -> Result<Vec<Record>> {
        let rows: Vec<Row> =
            self.query("take_due", (collection, signed(count), moment_after(0, again))).await?;
        Ok(rows.into_iter().map(record).collect())
    }

    async fn scan(&self, collection: &str, after: &str, count: usize) -> Result<Vec<Record>> {
        let rows: Vec<Row> = self.query("scan", (collection, after, signed(count))).await?;
        Ok(rows.into_iter().map(record).collect())
    }

    async fn count(&self, collection: &str) -> Result<u64> {
        self.query("count", collection).await
    }

    async fn collections(&self) -> Result<Vec<String>> {
        self.names("collections").await
    }
}

#[async_trait]
impl ScoreStore for RedisStore {
    async fn scores(&self, board: &str, lowest_first: bool, offset: u64, count: usize) -> Result<Vec<Score>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let (first, last) = (signed(offset), signed(offset).saturating_add(signed(count) - 1));
        let rows: Vec<ScoreRow> = self.query("scores", (board, lowest_first, first, last)).await?;
        Ok(rows.into_iter().map(|row| score(row).1).collect())
    }

    async fn position(&self, board: &str, lowest_first: bool, user: &str) -> Result<Option<u64>> {
        self.query("position", (board, lowest_first, user)).await
    }

    async fn count_better(&self, board: &str, lowest_first: bool, value: i64) -> Result<u64> {
        let bound = format!("({value}");
        let (least, most) = if lowest_first { ("-inf", &*bound) } else { (&*bound, "+inf") };
        self.query("count_between", (board, least, most)).await
    }

    async fn user_scores(&self, user: &str) -> Result<Vec<(String, Score)>> {
        let mut rows: Vec<ScoreRow> = self.query("user_scores", user).await?;
        rows.sort();
        Ok(rows.into_iter().map(score).collect())
    }

    async fn boards(&self) -> Result<Vec<String>> {
        self.names("boards").await
    }
}
