//! Moves a guest's scores to an account: at the link, and whenever a room stores one afterwards.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crate::boards::rule_of;
use crate::cluster::Orders;
use crate::error::HandleError;
use crate::lasting::leases::unchanged;
use crate::lasting::links::{self, AccountLink};
use crate::store::{Op, Record, Score, ScoreRule, ScoreStore, Store};

/// How often a node asks for the links that are due.
const INTERVAL: Duration = Duration::from_secs(2);
const AT_ONCE: usize = 64;
/// How soon a link is due again if a look at it does not finish.
const RETRY: Duration = Duration::from_secs(15);

/// The ops that move the scores which the guest has now. They fail if either user's score on one of those boards changes first,
/// and leave alone a score on any other, so none is lost or counted twice.
pub(super) async fn moving(
    store: &dyn ScoreStore,
    guest: &str,
    account: &str,
) -> Result<Vec<Op>, HandleError> {
    let (guests, mut ops) = (store.user_scores(guest).await?, Vec::new());
    if guests.is_empty() {
        return Ok(ops);
    }
    let mut accounts = HashMap::<_, _>::from_iter(store.user_scores(account).await?);
    for (board, Score { name, value, .. }) in guests {
        let rule = rule_of(&board)
            .ok_or_else(|| HandleError::Invalid(format!("this build does not know the board {board:?}")))?;
        let own = accounts.remove(&board);
        for (user, expect) in [(guest, Some(value)), (account, own.as_ref().map(|own| own.value))] {
            ops.push(Op::DeleteScore { board: board.clone(), user: user.to_owned(), expect });
        }
        let (name, value) = match own {
            Some(own) if rule == ScoreRule::Latest => (own.name, own.value),
            Some(own) => (own.name, rule.apply(Some(own.value), value)),
            None => (name, value),
        };
        ops.push(Op::Score { board, user: account.to_owned(), name, value, rule });
    }
    Ok(ops)
}

/// Runs for ever. A room that a guest has just left, or one that knows them by name, may store a score of theirs at any time.
pub(crate) async fn keep_moving_late_scores(store: Arc<dyn Store>, orders: Arc<Orders>) {
    loop {
        let due = store.take_due(links::COLLECTION, AT_ONCE, RETRY).await.unwrap_or_default();
        for record in &due {
            if let Err(error) = look(&*store, &orders, record).await {
                tracing::warn!(guest = ?record.id, "a linked guest's scores will be moved later: {error}");
            }
        }
        if due.len() < AT_ONCE {
            tokio::time::sleep(INTERVAL).await;
        }
    }
}

async fn look(store: &dyn Store, orders: &Orders, record: &Record) -> Result<(), HandleError> {
    let Some(link) = AccountLink::parse(record) else { return Ok(()) };
    let mut ops = match &link.account {
        Some(account) => moving(store, &record.id, account).await?,
        None => vec![Op::DeleteScores { user: record.id.clone() }],
    };
    ops.push(link.after_look().put(orders, &record.id, unchanged(Some(record))));
    Ok(store.commit(ops).await.map(drop)?)
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use tickwire_room::boards::{Board, Scored};

    use super::*;
    use crate::boards;
    use crate::store::{RecordStore, SqliteStore};

    #[tokio::test]
    async fn a_score_that_is_stored_in_the_middle_of_a_move_is_not_lost() {
        let store = SqliteStore::open(":memory:".as_ref(), Duration::ZERO).unwrap();
        let score = async |board, value| {
            let scored =
                Scored { board: Board::sum(board), user: "guest".into(), name: String::new(), value };
            assert!(store.commit(vec![boards::op(scored, SystemTime::now())]).await.unwrap());
        };
        score("a", 1).await;
        for (board, value) in [("a", 10), ("b", 100)] {
            let ops = moving(&store, "guest", "ann").await.unwrap();
            score(board, value).await;
            assert_eq!(store.commit(ops).await.unwrap(), board == "b");
        }
        assert!(store.commit(moving(&store, "guest", "ann").await.unwrap()).await.unwrap());
        let values = store.user_scores("ann").await.unwrap().into_iter().map(|(_, score)| score.value);
        assert_eq!(
            (Vec::from_iter(values), store.user_scores("guest").await.unwrap()),
            (vec![11, 100], vec![])
        );
    }
}
