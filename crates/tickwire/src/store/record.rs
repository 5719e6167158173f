//! JSON records in named collections, with compare-and-swap on a text stamp.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Result, ScoreRule};

/// The value of a record that was made without one.
pub(super) const NO_VALUE: &str = "null";

/// Both parts may be any text but the empty one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct RecordKey {
    pub collection: String,
    pub id: String,
}

impl RecordKey {
    pub fn new(collection: impl Into<String>, id: impl Into<String>) -> Self {
        Self { collection: collection.into(), id: id.into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Record {
    pub id: String,
    pub stamp: String,
    /// JSON, exactly as it was put.
    pub value: Arc<str>,
}

/// What a record must be like for its transaction to go ahead.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Expect {
    Anything,
    Absent,
    Stamp(String),
}

impl Expect {
    /// `stamp` is the record's, if there is one.
    pub(super) fn holds(&self, stamp: Option<&str>) -> bool {
        match self {
            Self::Anything => true,
            Self::Absent => stamp.is_none(),
            Self::Stamp(expected) => stamp == Some(expected),
        }
    }
}

/// One step of a transaction. No two of a transaction name the same record; scores may repeat, and count in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Op {
    Put {
        key: RecordKey,
        expect: Expect,
        stamp: String,
        /// JSON. `None` keeps the value, which is `null` for a new record.
        #[serde(with = "shared_text")]
        value: Option<Arc<str>>,
        /// How long from the store's now until [`RecordStore::take_due`] gives it. `None` is never.
        due: Option<Duration>,
    },
    Delete {
        key: RecordKey,
        expect: Expect,
    },
    /// The name replaces the user's older one on that board, whether or not the score does.
    Score {
        board: String,
        user: String,
        name: String,
        value: i64,
        rule: ScoreRule,
    },
    /// The transaction goes ahead only if the score is as expected, where `None` is no score.
    DeleteScore {
        board: String,
        user: String,
        expect: Option<i64>,
    },
    DeleteScores {
        user: String,
    },
    DeleteBoard {
        board: String,
    },
}

impl Op {
    /// The record that it changes, and what it expects of it.
    pub(super) fn condition(&self) -> Option<(&RecordKey, &Expect)> {
        match self {
            Self::Put { key, expect, .. } | Self::Delete { key, expect } => Some((key, expect)),
            _ => None,
        }
    }

    /// The board and the user of the score that it expects something of, and what that is.
    pub(super) fn score_condition(&self) -> Option<((&str, &str), Option<i64>)> {
        match self {
            Self::DeleteScore { board, user, expect } => Some(((board, user), *expect)),
            _ => None,
        }
    }
}

#[async_trait]
pub(crate) trait RecordStore: Send + Sync {
    /// The records as they all were at one moment.
    async fn read(&self, keys: &[RecordKey]) -> Result<Vec<Option<Record>>>;

    /// Applies all of the ops or, if an expectation fails, none and gives `false`. After an error either may have
    /// happened. Concurrent callers share a flush of the disk.
    async fn commit(&self, ops: Vec<Op>) -> Result<bool>;

    /// Gives records that are due, those due longest before others, and makes each due `again` from now. Stamps stay.
    async fn take_due(&self, collection: &str, count: usize, again: Duration) -> Result<Vec<Record>>;

    /// The records whose ids come after `after`, in the order of their bytes. Postgres sorts by only the first 1,000.
    async fn scan(&self, collection: &str, after: &str, count: usize) -> Result<Vec<Record>>;

    async fn count(&self, collection: &str) -> Result<u64>;

    /// Those that have a record, in order.
    async fn collections(&self) -> Result<Vec<String>>;
}

mod shared_text {
    use std::sync::Arc;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(text: &Option<Arc<str>>, serializer: S) -> Result<S::Ok, S::Error> {
        text.as_deref().serialize(serializer)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Option<Arc<str>>, D::Error> {
        Ok(Option::<String>::deserialize(deserializer)?.map(Arc::from))
    }
}
