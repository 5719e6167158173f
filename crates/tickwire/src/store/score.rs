//! Users' scores on named boards.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::Result;

/// Scores stop at this and at its negative, the last whole numbers that Redis and JavaScript hold exactly.
pub(super) const MAX_SCORE: i64 = tickwire_room::boards::Board::MAX_SCORE;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Score {
    pub user: String,
    pub name: String,
    pub value: i64,
}

/// How a new value meets a user's old one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ScoreRule {
    Highest,
    Lowest,
    Sum,
    Latest,
}

impl ScoreRule {
    pub fn apply(self, old: Option<i64>, new: i64) -> i64 {
        let bounded = |value: i64| value.clamp(-MAX_SCORE, MAX_SCORE);
        let new = bounded(new);
        old.map_or(new, |old| match self {
            Self::Highest => old.max(new),
            Self::Lowest => old.min(new),
            Self::Sum => bounded(old.saturating_add(new)),
            Self::Latest => new,
        })
    }
}

/// Lowest first, a board is in order of value and then of user. Highest first is the exact reverse. Both count from 0.
#[async_trait]
pub(crate) trait ScoreStore: Send + Sync {
    async fn scores(&self, board: &str, lowest_first: bool, offset: u64, count: usize) -> Result<Vec<Score>>;

    async fn position(&self, board: &str, lowest_first: bool, user: &str) -> Result<Option<u64>>;

    /// How many have a score that is strictly better.
    async fn count_better(&self, board: &str, lowest_first: bool, value: i64) -> Result<u64>;

    /// Each with its board, in the boards' order.
    async fn user_scores(&self, user: &str) -> Result<Vec<(String, Score)>>;

    /// Those that have a score, in order.
    async fn boards(&self) -> Result<Vec<String>>;
}
