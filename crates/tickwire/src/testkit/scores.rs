//! Leaderboards on the virtual clock.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use tickwire_room::boards::{Query, Rank};

use crate::boards;
use crate::store::{Result, Score, ScoreRule, ScoreStore};

/// A test's calendar starts at midnight UTC on Monday, 1 January 2024.
const START: Duration = Duration::from_secs(1_704_067_200);

pub(super) fn date_after(elapsed: Duration) -> SystemTime {
    SystemTime::UNIX_EPOCH + START + elapsed
}

/// By board, and then by user. A copy is cheap.
#[derive(Clone, Default)]
pub(super) struct Scores(Arc<BTreeMap<String, BTreeMap<String, Score>>>);

impl Scores {
    pub fn count(&mut self, board: String, mut score: Score, rule: ScoreRule) {
        let board = Arc::make_mut(&mut self.0).entry(board).or_default();
        score.value = rule.apply(board.get(&score.user).map(|old| old.value), score.value);
        board.insert(score.user.clone(), score);
    }

    pub fn ranks(&self, query: &Query, date: SystemTime) -> Vec<Rank> {
        let reading = pin!(boards::ranks(self, query, date));
        let Poll::Ready(Ok(ranks)) = reading.poll(&mut Context::from_waker(Waker::noop())) else {
            unreachable!("these scores neither wait nor fail");
        };
        ranks
    }

    fn ordered(&self, board: &str, lowest_first: bool) -> Vec<&Score> {
        let mut scores = Vec::from_iter(self.0.get(board).into_iter().flat_map(BTreeMap::values));
        scores.sort_by_key(|score| score.value);
        if !lowest_first {
            scores.reverse();
        }
        scores
    }
}

#[async_trait]
impl ScoreStore for Scores {
    async fn scores(&self, board: &str, lowest_first: bool, offset: u64, count: usize) -> Result<Vec<Score>> {
        Ok(self.ordered(board, lowest_first).into_iter().skip(offset as usize).take(count).cloned().collect())
    }

    async fn position(&self, board: &str, lowest_first: bool, user: &str) -> Result<Option<u64>> {
        Ok(self.ordered(board, lowest_first).iter().position(|score| score.user == user).map(|at| at as u64))
    }

    async fn count_better(&self, board: &str, lowest_first: bool, value: i64) -> Result<u64> {
        let is_better = |score: &&Score| if lowest_first { score.value < value } else { score.value > value };
        Ok(self.ordered(board, lowest_first).partition_point(is_better) as u64)
    }

    async fn user_scores(&self, user: &str) -> Result<Vec<(String, Score)>> {
        Ok(self
            .0
            .iter()
            .filter_map(|(board, scores)| Some((board.clone(), scores.get(user)?.clone())))
            .collect())
    }

    async fn boards(&self) -> Result<Vec<String>> {
        Ok(self.0.keys().cloned().collect())
    }
}
