//! Leaderboards, on a store's scores: the op that counts a score, reading ranks, and deleting old periods.

mod calendar;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tickwire_room::boards::{Board, Query, Rank, ReadRanks, Rule, Scored};

pub(crate) use self::calendar::{Edition, period_name, rule_name, rule_of};
use crate::store::{Op, Score, ScoreStore, Store, StoreError};

const SWEEP_INTERVAL: Duration = Duration::from_secs(60 * 60);

/// Counts a score in the period of `now`.
pub(crate) fn op(Scored { board, user, name, value }: Scored, now: SystemTime) -> Op {
    let edition = Edition::of(board, now, 0).expect("the clock is past the first days of 1970");
    Op::Score { board: edition.stored_name(), user, name, value, rule: calendar::stored_rule(board.rule()) }
}

pub(crate) async fn ranks(
    store: &dyn ScoreStore,
    query: &Query,
    now: SystemTime,
) -> Result<Vec<Rank>, StoreError> {
    let Some(edition) = Edition::of(query.board, now, query.ago) else { return Ok(Vec::new()) };
    let (board, lowest_first) = (edition.stored_name(), query.board.rule() == Rule::Lowest);
    let count = query.count.min(Query::MAX_COUNT);
    let (offset, scores) = match &query.around {
        Some(user) => around(store, &board, lowest_first, user, count).await?,
        None => (query.offset.into(), store.scores(&board, lowest_first, query.offset.into(), count).await?),
    };
    // A page may start in the middle of a tie. The board may have moved since the page was read.
    let mut rank = 1 + match scores.first() {
        Some(first) if offset > 0 => store.count_better(&board, lowest_first, first.value).await?.min(offset),
        _ => 0,
    };
    let mut previous = None;
    let ranks = scores.into_iter().zip(offset + 1..).map(|(Score { user, name, value }, place)| {
        if previous.replace(value).is_some_and(|previous| previous != value) {
            rank = place;
        }
        Rank { rank, user, name, score: value }
    });
    Ok(ranks.collect())
}

/// Also returns how many come before those.
async fn around(
    store: &dyn ScoreStore,
    board: &str,
    lowest_first: bool,
    user: &str,
    count: usize,
) -> Result<(u64, Vec<Score>), StoreError> {
    let Some(position) = store.position(board, lowest_first, user).await? else { return Ok((0, Vec::new())) };
    // Twice as many are read, since the board may end soon after the user, and others may pass them meanwhile.
    let offset = position.saturating_sub(count as u64);
    let mut scores = store.scores(board, lowest_first, offset, 2 * count + 1).await?;
    let middle = scores.iter().position(|score| score.user == user).unwrap_or((position - offset) as usize);
    let first = middle.saturating_sub(count / 2).min(scores.len().saturating_sub(count));
    scores.drain(..first);
    scores.truncate(count);
    Ok((offset + first as u64, scores))
}

/// What answers the queries of a node's rooms.
pub(crate) fn reader(store: Arc<dyn ScoreStore>) -> Arc<ReadRanks> {
    Arc::new(move |query| {
        let store = store.clone();
        Box::pin(async move { ranks(&*store, &query, SystemTime::now()).await.ok() })
    })
}

/// Deletes, for ever, the periods that these boards no longer keep.
pub(crate) async fn keep_sweeping(store: Arc<dyn Store>, boards: Vec<Board>) {
    loop {
        if let Err(error) = sweep(&*store, &boards, SystemTime::now()).await {
            tracing::warn!("{error}; old leaderboards will be deleted later");
        }
        tokio::time::sleep(SWEEP_INTERVAL).await;
    }
}

async fn sweep(store: &dyn Store, boards: &[Board], now: SystemTime) -> Result<(), StoreError> {
    let oldest: Vec<_> = boards.iter().filter_map(|&board| Edition::of(board, now, board.kept()?)).collect();
    if oldest.is_empty() {
        return Ok(());
    }
    for board in store.boards().await? {
        if oldest.iter().any(|edition| edition.follows(&board)) {
            store.commit(vec![Op::DeleteBoard { board }]).await?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{RecordStore, SqliteStore};

    const DAY: Duration = Duration::from_secs(24 * 60 * 60);

    fn store() -> SqliteStore {
        SqliteStore::open(":memory:".as_ref(), DAY).unwrap()
    }

    async fn score(store: &SqliteStore, board: Board, user: &str, value: i64, at: SystemTime) {
        let scored = Scored { board, user: user.into(), name: user.to_uppercase(), value };
        assert!(store.commit(vec![op(scored, at)]).await.unwrap());
    }

    #[tokio::test]
    async fn every_page_of_a_board_gives_a_user_one_more_than_the_number_who_beat_them() {
        let (store, now, mut rng) = (store(), SystemTime::now(), fastrand::Rng::with_seed(1));
        for (board, sign) in [(Board::highest("a"), 1), (Board::lowest("a"), -1)] {
            let values: Vec<i64> = (0..12).map(|_| rng.i64(-2..3)).collect();
            for (user, &value) in values.iter().enumerate() {
                score(&store, board, &user.to_string(), value, now).await;
            }
            let all = ranks(&store, &board.top(99), now).await.unwrap();
            assert!(all.len() == values.len() && all.is_sorted_by_key(|entry| entry.rank));
            for (place, entry) in all.iter().enumerate() {
                let better = values.iter().filter(|&&value| value * sign > entry.score * sign).count();
                assert_eq!(entry.rank, better as u64 + 1);
                let page = ranks(&store, &board.top(3).skip(place as u32), now).await.unwrap();
                assert_eq!(page, all[place..all.len().min(place + 3)]);
                for count in [0, 1, 5] {
                    let around = ranks(&store, &board.around(&entry.user, count), now).await.unwrap();
                    assert_eq!(around, all[place.saturating_sub(count / 2).min(12 - count)..][..count]);
                }
            }
            assert_eq!(ranks(&store, &board.around("nobody", 5), now).await.unwrap(), []);
        }
    }

    #[tokio::test]
    async fn earlier_periods_can_be_read_until_they_are_no_longer_kept() {
        let (store, now) = (store(), SystemTime::now());
        let boards = [Board::sum("short").daily().keep(1), Board::sum("long").daily()];
        for (board, ago) in boards.into_iter().flat_map(|board| [0, 1, 2].map(|ago| (board, ago))) {
            score(&store, board, "ann", ago.into(), now - DAY * ago).await;
        }
        sweep(&store, &boards, now).await.unwrap();
        for (board, kept) in boards.into_iter().zip([&[0, 1][..], &[0, 1, 2]]) {
            let mut scores = Vec::new();
            for ago in 0..4 {
                let found = ranks(&store, &board.top(1).ago(ago), now).await.unwrap();
                scores.extend(found.iter().map(|entry| entry.score));
            }
            assert_eq!(scores, kept);
        }
    }
}
