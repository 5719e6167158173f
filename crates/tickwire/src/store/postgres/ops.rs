//! The records' and scores' part of a transaction.
//!
//! A row that does not exist cannot be locked. So whatever rests on its absence inserts it, and the transaction is made again
//! if another has got there first.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use tokio_postgres::Row;

use super::pool::Pipeline;
use super::text::{escape, escape_json, key, long_id, unescape};
use crate::store::record::NO_VALUE;
use crate::store::{Expect, Op, moment_after, signed};

const LOCK_RECORDS: &str = "
    SELECT number, stamp FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted (collection, id, number)
    JOIN records USING (collection, id) ORDER BY number FOR UPDATE OF records";
const LOCK_SCORES: &str = "
    SELECT number, value FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted (board, user_id, number)
    JOIN scores USING (board, user_id) ORDER BY number FOR UPDATE OF scores";

macro_rules! new_records {
    () => {
        "unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::text[], $6::text[])
        AS new (collection, id, stamp, wait, value, long_id)"
    };
}
const UPDATE_RECORDS: &str = concat!(
    "UPDATE records SET stamp = new.stamp, due = now_ms() + wait, value = coalesce(new.value::json, records.value) FROM ",
    new_records!(),
    " WHERE (records.collection, records.id) = (new.collection, new.id)"
);
const INSERT_RECORDS: &str = concat!(
    "INSERT INTO records SELECT collection, id, stamp, now_ms() + wait, value::json, long_id FROM ",
    new_records!()
);
const DELETE_RECORDS: &str = "
    DELETE FROM records USING unnest($1::text[], $2::text[]) AS gone (collection, id)
    WHERE (records.collection, records.id) = (gone.collection, gone.id)";

const DELETE_SCORES: &str = "
    DELETE FROM scores USING unnest($1::text[], $2::text[]) AS gone (board, user_id)
    WHERE (scores.board, scores.user_id) = (gone.board, gone.user_id)";
const DELETE_USERS: &str = "DELETE FROM scores WHERE user_id = ANY ($1)";
const DELETE_BOARDS: &str = "DELETE FROM scores WHERE board = ANY ($1)";
macro_rules! insert_scores {
    () => {
        "INSERT INTO scores SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::text[])"
    };
}
const INSERT_SCORES: &str = insert_scores!();
const REPLACE_SCORES: &str = concat!(
    insert_scores!(),
    " ON CONFLICT (user_id, board) DO UPDATE SET name = excluded.name, value = excluded.value"
);

/// A collection and an id, or a board and a user.
type Key<'a> = (&'a str, &'a str);

#[derive(Default)]
struct KeyColumns<'a> {
    groups: Vec<Cow<'a, str>>,
    ids: Vec<Cow<'a, str>>,
}

impl<'a> KeyColumns<'a> {
    fn push(&mut self, (group, id): Key<'a>) {
        self.groups.push(escape(group));
        self.ids.push(key(id));
    }

    fn any(&self) -> bool {
        !self.ids.is_empty()
    }
}

/// The rows of one table that ops name, in the order in which they are locked.
struct Named<'a> {
    keys: Vec<Key<'a>>,
    columns: KeyColumns<'a>,
}

impl<'a> Named<'a> {
    fn new(keys: impl Iterator<Item = Key<'a>>) -> Self {
        let (mut keys, mut columns): (Vec<_>, KeyColumns<'_>) = (keys.collect(), KeyColumns::default());
        keys.sort_unstable();
        keys.dedup();
        keys.iter().for_each(|&key| columns.push(key));
        Self { keys, columns }
    }

    /// A slot for each key, with what `read` makes of its row if it has one.
    fn slots<T, C>(&self, rows: &[Row], read: impl Fn(&Row) -> T) -> BTreeMap<Key<'a>, Slot<T, C>> {
        let mut slots: Vec<_> =
            self.keys.iter().map(|_| Slot { is_locked: false, now: None, change: None }).collect();
        for row in rows {
            slots[row.get::<_, i64>(0) as usize - 1] =
                Slot { is_locked: true, now: Some(read(row)), change: None };
        }
        self.keys.iter().copied().zip(slots).collect()
    }
}

pub(super) struct Keys<'a> {
    records: Named<'a>,
    scores: Named<'a>,
}

impl<'a> Keys<'a> {
    pub fn of(ops: impl Iterator<Item = &'a Op> + Clone) -> Self {
        let records = ops.clone().filter_map(Op::condition).map(|(key, _)| (&*key.collection, &*key.id));
        let scores = ops.filter_map(|op| match op {
            Op::Score { board, user, .. } | Op::DeleteScore { board, user, .. } => Some((&**board, &**user)),
            _ => None,
        });
        Self { records: Named::new(records), scores: Named::new(scores) }
    }

    pub fn lock<'b>(&'b self, pipeline: &mut Pipeline<'b>) -> (Option<usize>, Option<usize>) {
        let (records, scores) = (&self.records.columns, &self.scores.columns);
        (
            pipeline.add(records.any(), LOCK_RECORDS, &[&records.groups, &records.ids]),
            pipeline.add(scores.any(), LOCK_SCORES, &[&scores.groups, &scores.ids]),
        )
    }
}

struct Slot<T, C> {
    /// Whether the row existed.
    is_locked: bool,
    /// A record's stamp or a score's value, after the ops so far.
    now: Option<T>,
    change: Option<C>,
}

/// What a record gets besides its stamp.
#[derive(Clone, Copy, Default)]
struct Content<'a> {
    value: Option<&'a str>,
    due: Option<Duration>,
}

/// The rows as the ops so far have left them.
pub(super) struct Ledger<'a> {
    records: BTreeMap<Key<'a>, Slot<Cow<'a, str>, Content<'a>>>,
    /// A score's change is its name.
    scores: BTreeMap<Key<'a>, Slot<i64, &'a str>>,
    deleted_users: Vec<Cow<'a, str>>,
    deleted_boards: Vec<Cow<'a, str>>,
}

impl<'a> Ledger<'a> {
    pub fn new(keys: &Keys<'a>, records: &[Row], scores: &[Row]) -> Self {
        Self {
            records: keys.records.slots(records, |row| unescape(row.get(1)).into()),
            scores: keys.scores.slots(scores, |row| row.get(1)),
            deleted_users: Vec::new(),
            deleted_boards: Vec::new(),
        }
    }

    /// Applies a transaction's ops, or else gives `false` having changed nothing.
    pub fn apply(&mut self, ops: &'a [Op]) -> bool {
        let mut conditions = ops.iter().filter_map(Op::condition);
        let holds = conditions
            .all(|(key, expect)| expect.holds(self.records[&(&*key.collection, &*key.id)].now.as_deref()))
            && ops
                .iter()
                .filter_map(Op::score_condition)
                .all(|(key, expect)| self.scores[&key].now == expect);
        if holds {
            ops.iter().for_each(|op| self.apply_one(op));
        }
        holds
    }

    fn apply_one(&mut self, op: &'a Op) {
        let record = op.condition().and_then(|(key, _)| self.records.get_mut(&(&*key.collection, &*key.id)));
        match (op, record) {
            (Op::Put { stamp, value, due, .. }, Some(slot)) => {
                let kept = if slot.now.is_some() {
                    slot.change.and_then(|content| content.value)
                } else {
                    Some(NO_VALUE)
                };
                (slot.now, slot.change) =
                    (Some(stamp.into()), Some(Content { value: value.as_deref().or(kept), due: *due }));
            }
            (Op::Delete { expect, .. }, Some(slot)) if slot.now.is_some() || *expect == Expect::Absent => {
                (slot.now, slot.change) = (None, Some(Content { value: Some(NO_VALUE), due: None }));
            }
            (Op::Score { board, user, name, value, rule }, _) => {
                if let Some(slot) = self.scores.get_mut(&(&**board, &**user)) {
                    (slot.now, slot.change) = (Some(rule.apply(slot.now, *value)), Some(name.as_str()));
                }
            }
            (Op::DeleteScore { board, user, .. }, _) => {
                if let Some(slot) = self.scores.get_mut(&(&**board, &**user)) {
                    slot.now = None;
                }
            }
            (Op::DeleteScores { user }, _) => {
                self.scores.iter_mut().filter(|(key, _)| key.1 == user).for_each(|(_, slot)| slot.now = None);
                self.deleted_users.push(key(user));
            }
            (Op::DeleteBoard { board }, _) => {
                self.scores
                    .iter_mut()
                    .filter(|(key, _)| key.0 == board)
                    .for_each(|(_, slot)| slot.now = None);
                self.deleted_boards.push(escape(board));
            }
            _ => {}
        }
    }

    pub fn changes(self) -> Changes<'a> {
        let mut changes = Changes {
            deleted_users: self.deleted_users,
            deleted_boards: self.deleted_boards,
            ..Changes::default()
        };
        for (key, Slot { is_locked, now, change }) in self.records {
            let Some(Content { value, due }) = change else { continue };
            if now.is_none() {
                changes.deleted.push(key);
            }
            if now.is_some() || !is_locked {
                let columns = if is_locked { &mut changes.updated } else { &mut changes.inserted };
                columns.push(
                    key,
                    now.as_deref().unwrap_or_default(),
                    due.map(|due| signed(moment_after(0, due))),
                );
                columns.values.push(value.map(escape_json));
            }
        }
        for (key, Slot { is_locked, now, change }) in self.scores {
            if let Some((value, name)) = now.zip(change) {
                let columns = if is_locked { &mut changes.old_scores } else { &mut changes.new_scores };
                columns.push(key, name, Some(value));
            } else if is_locked && now.is_none() {
                changes.deleted_scores.push(key);
            }
        }
        changes
    }
}

/// Records, with stamps and waits, or scores, with names and values.
#[derive(Default)]
struct Columns<'a> {
    keys: KeyColumns<'a>,
    texts: Vec<String>,
    numbers: Vec<Option<i64>>,
    /// Only for records.
    values: Vec<Option<Cow<'a, str>>>,
    long_ids: Vec<Option<Cow<'a, str>>>,
}

impl<'a> Columns<'a> {
    fn push(&mut self, key: Key<'a>, text: &str, number: Option<i64>) {
        self.keys.push(key);
        self.texts.push(escape(text).into_owned());
        self.numbers.push(number);
        self.long_ids.push(long_id(key.1));
    }
}

#[derive(Default)]
pub(super) struct Changes<'a> {
    updated: Columns<'a>,
    inserted: Columns<'a>,
    deleted: KeyColumns<'a>,
    deleted_scores: KeyColumns<'a>,
    deleted_users: Vec<Cow<'a, str>>,
    deleted_boards: Vec<Cow<'a, str>>,
    old_scores: Columns<'a>,
    new_scores: Columns<'a>,
}

impl Changes<'_> {
    pub fn store<'b>(&'b self, pipeline: &mut Pipeline<'b>) {
        for (text, Columns { keys, texts, numbers, values, long_ids }) in
            [(UPDATE_RECORDS, &self.updated), (INSERT_RECORDS, &self.inserted)]
        {
            pipeline.add(keys.any(), text, &[&keys.groups, &keys.ids, texts, numbers, values, long_ids]);
        }
        pipeline.add(self.deleted.any(), DELETE_RECORDS, &[&self.deleted.groups, &self.deleted.ids]);
        let scores = &self.deleted_scores;
        pipeline.add(scores.any(), DELETE_SCORES, &[&scores.groups, &scores.ids]);
        pipeline.add(!self.deleted_users.is_empty(), DELETE_USERS, &[&self.deleted_users]);
        pipeline.add(!self.deleted_boards.is_empty(), DELETE_BOARDS, &[&self.deleted_boards]);
        for (text, Columns { keys, texts, numbers, long_ids, .. }) in
            [(REPLACE_SCORES, &self.old_scores), (INSERT_SCORES, &self.new_scores)]
        {
            pipeline.add(keys.any(), text, &[&keys.groups, &keys.ids, texts, numbers, long_ids]);
        }
    }
}
