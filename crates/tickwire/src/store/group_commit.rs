//! Lets the transactions that arrive while one is being flushed share the next flush.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::{Op, Result, StoreError};

/// Keeps a group's hold on the database to milliseconds.
const MOST_IN_A_GROUP: usize = 1024;

type Waiting = (Vec<Op>, oneshot::Sender<Result<bool>>);

pub(super) struct GroupCommit {
    queue: mpsc::UnboundedSender<Waiting>,
}

impl GroupCommit {
    /// `commit` says what became of each transaction of a group. It is dropped soon after this is.
    pub fn start<F>(commit: impl Fn(Arc<[Vec<Op>]>) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Vec<Result<bool>>>> + Send,
    {
        let (queue, mut waiting) = mpsc::unbounded_channel::<Waiting>();
        tokio::spawn(async move {
            let mut group = Vec::new();
            while waiting.recv_many(&mut group, MOST_IN_A_GROUP).await > 0 {
                let (transactions, callers): (Vec<_>, Vec<_>) = group.drain(..).unzip();
                let outcomes = commit(transactions.into()).await.unwrap_or_else(|error| {
                    // Those who wait behind a store that is down are not kept for a deadline each.
                    while let Ok((_, caller)) = waiting.try_recv() {
                        let _ = caller.send(Err(error.clone()));
                    }
                    vec![Err(error); callers.len()]
                });
                for (caller, outcome) in callers.into_iter().zip(outcomes) {
                    let _ = caller.send(outcome);
                }
            }
        });
        Self { queue }
    }

    pub async fn commit(&self, ops: Vec<Op>) -> Result<bool> {
        let (caller, outcome) = oneshot::channel();
        let _ = self.queue.send((ops, caller));
        outcome.await.unwrap_or_else(|_| Err(StoreError("the server is stopping".to_owned())))
    }
}
