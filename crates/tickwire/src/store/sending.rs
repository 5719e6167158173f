//! Sends writes to a store over a network, where an answer can be lost and a whole checkpoint is dear.
//!
//! The store keeps a receipt for each write whose ops it has applied, and answers a write that has one as stored. A
//! receipt goes once this node has had the answer, unless a copy of the write may still be on its way.

use std::collections::HashSet;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Result, RoomWrite, StoreError, WriteOutcome};

pub(super) struct Sent<'a> {
    pub write: &'a RoomWrite,
    /// Otherwise only the increment goes.
    pub with_whole: bool,
}

#[async_trait]
pub(super) trait Recipient: Sync {
    /// Forgets the receipts for the `settled` sequences, and makes the writes. Gives `None` for one that was not made
    /// because it came without a whole checkpoint that the store lacks.
    async fn receive(&self, writes: &[Sent<'_>], settled: &[u64]) -> Result<Vec<Option<WriteOutcome>>>;
}

#[derive(Default)]
pub(super) struct Sender {
    /// The sequences of writes with ops that were once sent and not answered.
    unanswered: Mutex<HashSet<u64>>,
    settled: Mutex<Vec<u64>>,
}

impl Sender {
    pub async fn send(&self, store: &impl Recipient, writes: &[RoomWrite]) -> Result<Vec<WriteOutcome>> {
        let first_copies: Vec<u64> = {
            let mut unanswered = self.unanswered.lock();
            let sequences = writes.iter().filter(|write| !write.ops.is_empty()).map(|write| write.sequence);
            sequences.filter(|&sequence| unanswered.insert(sequence)).collect()
        };
        let has_increment = |write: &RoomWrite| {
            write
                .change
                .saved()
                .and_then(|saved| saved.increment.as_ref())
                .is_some_and(|it| !it.bytes.is_empty())
        };
        let sent: Vec<_> =
            writes.iter().map(|write| Sent { write, with_whole: !has_increment(write) }).collect();
        let settled = std::mem::take(&mut *self.settled.lock());
        let mut outcomes = store.receive(&sent, &settled).await?;

        let lacking = writes.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_none());
        let again: Vec<_> = lacking.map(|(write, _)| Sent { write, with_whole: true }).collect();
        if !again.is_empty() {
            let answers = store.receive(&again, &[]).await?;
            for (outcome, answer) in outcomes.iter_mut().filter(|outcome| outcome.is_none()).zip(answers) {
                *outcome = answer;
            }
        }
        let no_answer = || WriteOutcome::Failed(StoreError("the store did not take a checkpoint".to_owned()));
        let outcomes: Vec<_> =
            outcomes.into_iter().map(|outcome| outcome.unwrap_or_else(no_answer)).collect();

        let in_doubt =
            writes.iter().zip(&outcomes).filter(|(_, outcome)| matches!(outcome, WriteOutcome::Failed(_)));
        let in_doubt: HashSet<u64> = in_doubt.map(|(write, _)| write.sequence).collect();
        let mut unanswered = self.unanswered.lock();
        let answered = first_copies.into_iter().filter(|sequence| !in_doubt.contains(sequence));
        self.settled.lock().extend(answered.filter(|sequence| unanswered.remove(sequence)));
        Ok(outcomes)
    }
}
