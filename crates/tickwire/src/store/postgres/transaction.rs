//! Writes and commits, many to a transaction of two round trips. The first locks and reads every row that they name. They are
//! then judged here, in order, and the second writes what came of them with one statement for each table.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::ops::{self, Ledger};
use super::pool::{Endpoint, Failure, Outcome, Pipeline, Pool, Session};
use super::rooms::{self, LockedRooms};
use crate::store::sending::Sent;
use crate::store::{Op, Result, TOMBSTONE, WriteOutcome, milliseconds, signed};

/// Each race that is lost shows a row that the next try will lock.
const ATTEMPTS: usize = 8;

const RECEIPTS: &str = "SELECT unnest(sequences) FROM receipts WHERE node = $1 AND sequences && $2::bigint[]";
const SWAP_RECEIPTS: &str = "
    WITH settled AS (DELETE FROM receipts WHERE cardinality($3::bigint[]) > 0 AND node = $1 AND sequences <@ $3)
    INSERT INTO receipts SELECT $1, $2, now_ms() WHERE cardinality($2::bigint[]) > 0";

/// What is applied whole or not at all.
pub(super) struct Item<'a> {
    pub room: Option<&'a Sent<'a>>,
    pub ops: &'a [Op],
}

pub(super) struct Writer {
    endpoint: Arc<Endpoint>,
    node: String,
    expiry: Duration,
}

impl Writer {
    pub fn new(endpoint: Arc<Endpoint>, node: String, expiry: Duration) -> Self {
        Self { endpoint, node, expiry }
    }

    pub async fn commit(&self, pool: &Arc<Pool>, group: &[Vec<Op>]) -> Result<Vec<Result<bool>>> {
        let items: Vec<_> = group.iter().map(|ops| Item { room: None, ops }).collect();
        let outcome = |outcome| match outcome {
            Some(WriteOutcome::Failed(error)) => Err(error),
            outcome => Ok(outcome == Some(WriteOutcome::Stored)),
        };
        Ok(self.write(pool, &items, &[]).await?.into_iter().map(outcome).collect())
    }

    /// Commits the items together, or failing that in ever smaller parts, so that one which Postgres refuses costs only itself.
    pub async fn write(
        &self,
        pool: &Arc<Pool>,
        items: &[Item<'_>],
        settled: &[u64],
    ) -> Result<Vec<Option<WriteOutcome>>> {
        let (mut outcomes, mut most, mut races) = (Vec::new(), items.len(), 0);
        while outcomes.len() < items.len() {
            let (rest, mut rooms) = (&items[outcomes.len()..], HashSet::new());
            // A room that comes again starts another transaction.
            let count = rest
                .iter()
                .take(most)
                .take_while(|item| item.room.is_none_or(|sent| rooms.insert(&sent.write.key)))
                .count();
            let job = |mut session: Session| async move {
                Ok((self.transact(&mut session, &rest[..count], settled).await?, session))
            };
            match pool.attempt(job).await {
                Ok(done) => {
                    outcomes.extend(done);
                    (most, races) = (most * 2, 0);
                }
                Err(Failure::Raced) if races < ATTEMPTS => races += 1,
                Err(Failure::Refused(_)) if count > 1 => most = count / 2,
                Err(refusal @ Failure::Refused(_)) => {
                    outcomes.push(Some(WriteOutcome::Failed(self.endpoint.error(refusal))))
                }
                Err(failure) if outcomes.is_empty() => return Err(self.endpoint.error(failure)),
                Err(failure) => {
                    outcomes.resize(items.len(), Some(WriteOutcome::Failed(self.endpoint.error(failure))))
                }
            }
            most = most.min(items.len());
        }
        Ok(outcomes)
    }

    async fn transact(
        &self,
        session: &mut Session,
        items: &[Item<'_>],
        settled: &[u64],
    ) -> Outcome<Vec<Option<WriteOutcome>>> {
        let writes = || items.iter().filter_map(|item| Some(item.room?.write));
        let sequences: Vec<i64> =
            writes().filter(|write| !write.ops.is_empty()).map(|write| signed(write.sequence)).collect();
        let (room_keys, op_keys) =
            (rooms::Keys::of(writes()), ops::Keys::of(items.iter().flat_map(|item| item.ops)));
        let tombstone = signed(milliseconds(TOMBSTONE));

        // Every transaction locks tables, and rows within each, in the same order.
        let mut reads = Pipeline::default();
        reads.add(true, "BEGIN", &[]);
        let room_rows = room_keys.lock(&mut reads, &self.node, &tombstone);
        let receipt_rows = reads.add(!sequences.is_empty(), RECEIPTS, &[&self.node, &sequences]);
        let (record_rows, score_rows) = op_keys.lock(&mut reads);
        let answers = reads.run(session).await?;
        let rows = |place: Option<usize>| place.map_or(&[][..], |place| &answers[place]);

        let mut rooms = LockedRooms::new(rows(room_rows), &self.node, self.expiry);
        let mut ledger = Ledger::new(&op_keys, rows(record_rows), rows(score_rows));
        let receipts: HashSet<i64> = rows(receipt_rows).iter().map(|row| row.get(0)).collect();
        let (mut outcomes, mut applied) = (Vec::new(), Vec::new());
        for &Item { room, ops } in items {
            let foregone = match room {
                Some(sent) if receipts.contains(&signed(sent.write.sequence)) => {
                    Some(Some(WriteOutcome::Stored))
                }
                Some(sent) => rooms.foregone(sent)?,
                None => None,
            };
            outcomes.push(foregone.unwrap_or_else(|| {
                if !ledger.apply(ops) {
                    return Some(WriteOutcome::Conflict);
                }
                if let Some(sent) = room {
                    rooms.change(sent);
                    applied.extend((!ops.is_empty()).then_some(signed(sent.write.sequence)));
                }
                Some(WriteOutcome::Stored)
            }));
        }

        let (changes, settled): (_, Vec<i64>) =
            (ledger.changes(), settled.iter().copied().map(signed).collect());
        let mut statements = Pipeline::default();
        rooms.store(&mut statements, &tombstone);
        changes.store(&mut statements);
        statements.add(applied.len() + settled.len() > 0, SWAP_RECEIPTS, &[&self.node, &applied, &settled]);
        statements.add(true, "COMMIT", &[]);
        statements.run(session).await?;
        Ok(outcomes)
    }
}
