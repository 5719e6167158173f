//! A room's outputs as changes to records.

use std::collections::HashMap;
use std::time::Duration;

use tickwire_room::host::{Blueprint, Output, ProfileChange};

use super::{Catalog, Stamp, made_rooms, profiles, reservations};
use crate::boards;
use crate::store::{Expect, Op, RecordKey, RoomKey, json};

pub(crate) const EFFECTS: &str = "effect:";

pub(crate) fn effect_collection(name: &str) -> String {
    format!("{EFFECTS}{name}")
}

pub(super) fn key_of(op: &Op) -> Option<&RecordKey> {
    match op {
        Op::Put { key, .. } | Op::Delete { key, .. } => Some(key),
        _ => None,
    }
}

fn collection_made_due(op: &Op) -> Option<&str> {
    if let Op::Put { key, due: Some(Duration::ZERO), .. } = op { Some(&key.collection) } else { None }
}

pub(crate) fn is_effect(op: &Op) -> bool {
    collection_made_due(op).is_some_and(|collection| collection.starts_with(EFFECTS))
}

/// Whether it leaves a room to be made, or something unclaimed to be put away.
pub(crate) fn is_for_transfers(op: &Op) -> bool {
    matches!(collection_made_due(op), Some(made_rooms::COLLECTION | reservations::COLLECTION))
}

pub(super) fn of_output(output: Output, room: &RoomKey, game: &Blueprint, catalog: &impl Catalog) -> Op {
    match output {
        Output::Profile { user, stamp, change } => {
            let key = profiles::key(game.profile_name().unwrap_or_default(), &user);
            let (next_stamp, value) = match change {
                ProfileChange::Changed(json) => (stamp.clone(), Some(json)),
                ProfileChange::Released(json) => (Stamp::after(&stamp), json),
                ProfileChange::Unused => return Op::Delete { key, expect: Expect::Stamp(stamp) },
            };
            Op::Put { key, expect: Expect::Stamp(stamp), stamp: next_stamp, value, due: None }
        }
        Output::Effect { json: effect } => {
            let key = RecordKey::new(
                effect_collection(game.effect_name().unwrap_or_default()),
                catalog.unique_id(),
            );
            let value =
                format!(r#"{{"game":{},"room":{},"effect":{effect}}}"#, json(&room.game), json(&room.id));
            let (stamp, due) = ("new".to_owned(), Some(Duration::ZERO));
            Op::Put { key, expect: Expect::Anything, stamp, value: Some(value.into()), due }
        }
        Output::Departure { token, reservation } => reservations::reserve(catalog, token, &reservation),
        Output::Arrival { token, stamp, is_taken: true } => {
            Op::Delete { key: reservations::key(&token), expect: Expect::Stamp(stamp) }
        }
        Output::Arrival { token, stamp, .. } => reservations::disclaim(&token, stamp, Duration::ZERO),
        Output::Room(order) => made_rooms::order(&order),
        Output::Score(scored) => boards::op(scored, catalog.date()),
    }
}

/// The ops of several checkpoints of one room that will be stored as one.
#[derive(Default)]
pub(crate) struct Ops {
    list: Vec<Op>,
    /// How many at the start of the list are known to name different records or scores.
    distinct: usize,
}

impl From<Vec<Op>> for Ops {
    fn from(list: Vec<Op>) -> Self {
        Self { distinct: list.iter().take_while(|op| !matches!(op, Op::Score { .. })).count(), list }
    }
}

impl Ops {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn append(&mut self, mut newer: Self) {
        if self.list.is_empty() {
            *self = newer;
        } else {
            self.list.append(&mut newer.list);
            if self.list.len() > 2 * self.distinct {
                let list = std::mem::take(self).into_transaction();
                *self = Self { distinct: list.len(), list };
            }
        }
    }

    /// With one op for each record, which expects what the first did and leaves what the last does, and likewise one for each score.
    pub fn into_transaction(self) -> Vec<Op> {
        if self.distinct == self.list.len() {
            return self.list;
        }
        let (mut merged, mut positions) = (Vec::<Op>::new(), HashMap::new());
        for mut op in self.list {
            let position = Target::of(&op)
                .map_or(merged.len(), |target| *positions.entry(target).or_insert(merged.len()));
            match merged.get_mut(position) {
                Some(older) => {
                    inherit(&mut op, older);
                    *older = op;
                }
                None => merged.push(op),
            }
        }
        merged
    }
}

/// What an op changes.
#[derive(PartialEq, Eq, Hash)]
enum Target {
    Record(RecordKey),
    Score { board: String, user: String },
}

impl Target {
    fn of(op: &Op) -> Option<Self> {
        match op {
            Op::Score { board, user, .. } => Some(Self::Score { board: board.clone(), user: user.clone() }),
            _ => key_of(op).cloned().map(Self::Record),
        }
    }
}

fn inherit(newer: &mut Op, older: &mut Op) {
    if let (Op::Score { value, rule, .. }, Op::Score { value: older, .. }) = (&mut *newer, &*older) {
        *value = rule.apply(Some(*older), *value);
    }
    if let (Op::Put { value: value @ None, .. }, Op::Put { value: older, .. }) = (&mut *newer, &mut *older) {
        *value = older.take();
    }
    if let (
        Op::Put { expect, .. } | Op::Delete { expect, .. },
        Op::Put { expect: older, .. } | Op::Delete { expect: older, .. },
    ) = (newer, older)
    {
        std::mem::swap(expect, older);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::ScoreRule;

    #[test]
    fn a_users_scores_on_a_board_are_stored_as_one_however_long_they_wait() {
        let score = |board: &str, name: &str, value, rule| Op::Score {
            board: board.into(),
            user: "ann".into(),
            name: name.into(),
            value,
            rule,
        };
        let tick = |name, value| {
            vec![score("a", name, value, ScoreRule::Sum), score("b", name, value, ScoreRule::Lowest)]
        };
        let mut ops = Ops::from([tick("Ann", 3), tick("Ann", 1)].concat());
        (0..100).for_each(|_| ops.append(tick("Anne", 2).into()));
        assert!(ops.len() <= 6);
        let expected = [score("a", "Anne", 204, ScoreRule::Sum), score("b", "Anne", 1, ScoreRule::Lowest)];
        assert_eq!(json(&ops.into_transaction()), json(&expected));
    }

    #[test]
    fn a_release_that_is_stored_with_an_earlier_change_keeps_its_value() {
        let put = |user: &str, stamp: &str, value: Option<&str>| Op::Put {
            key: profiles::key("Hero", user),
            expect: Expect::Stamp("held".into()),
            stamp: stamp.into(),
            value: value.map(Into::into),
            due: None,
        };
        let mut ops = Ops::from(vec![put("ann", "held", Some("1")), put("bob", "held", Some("2"))]);
        ops.append(vec![put("ann", "held", Some("3"))].into());
        ops.append(vec![put("ann", "free", None)].into());
        let expected = [put("ann", "free", Some("3")), put("bob", "held", Some("2"))];
        assert_eq!(json(&ops.into_transaction()), json(&expected));
    }
}
