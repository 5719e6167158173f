//! What a test's store holds.

use std::collections::BTreeMap;
use std::time::Duration;

use tickwire_room::host::UNWRITTEN;

use super::scores::Scores;
use crate::lasting::leases::unchanged;
use crate::store::{Expect, Op, Record, RecordKey, Score};

#[derive(Clone, Default)]
pub(super) struct Records {
    records: BTreeMap<RecordKey, Record>,
    due: BTreeMap<RecordKey, Duration>,
    scores: Scores,
}

impl Records {
    pub fn get(&self, key: &RecordKey) -> Option<Record> {
        self.records.get(key).cloned()
    }

    pub fn scores(&self) -> &Scores {
        &self.scores
    }

    pub fn collection<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Record> {
        let from_first = self.records.range(RecordKey::new(name, "")..);
        from_first.take_while(move |(key, _)| key.collection == name).map(|(_, record)| record)
    }

    /// What would put the same records into another store.
    pub fn as_ops(&self) -> Vec<Op> {
        let put = |(key, record): (&RecordKey, &Record)| Op::Put {
            key: key.clone(),
            expect: Expect::Anything,
            stamp: record.stamp.clone(),
            value: Some(record.value.clone()),
            due: None,
        };
        self.records.iter().map(put).collect()
    }

    /// Applies all of the ops, or none if one expects what is not so.
    pub fn apply(&mut self, ops: Vec<Op>, now: Duration) -> bool {
        let holds = |op: &Op| match op {
            Op::Put { key, expect, .. } | Op::Delete { key, expect } => {
                *expect == Expect::Anything || *expect == unchanged(self.records.get(key))
            }
            _ => true,
        };
        if !ops.iter().all(holds) {
            return false;
        }
        for op in ops {
            match op {
                Op::Put { key, stamp, value, due, .. } => {
                    let value =
                        value.or(self.get(&key).map(|record| record.value)).unwrap_or(UNWRITTEN.into());
                    self.due.remove(&key);
                    self.due.extend(due.map(|due| (key.clone(), now + due)));
                    self.records.insert(key.clone(), Record { id: key.id, stamp, value });
                }
                Op::Delete { key, .. } => {
                    self.due.remove(&key);
                    self.records.remove(&key);
                }
                Op::Score { board, user, name, value, rule } => {
                    self.scores.count(board, Score { user, name, value }, rule)
                }
                op => unreachable!("no room asks for {op:?}"),
            }
        }
        true
    }

    pub fn take_due(&mut self, collection: &str, now: Duration, again: Duration) -> Vec<Record> {
        let from_first = self.due.range_mut(RecordKey::new(collection, "")..);
        let due =
            from_first.take_while(|(key, _)| key.collection == collection).filter(|(_, due)| **due <= now);
        let take = |(key, due): (&RecordKey, &mut Duration)| {
            *due = now + again;
            self.records[key].clone()
        };
        due.map(take).collect()
    }
}
