//! What a host adds to a room's commits: the orders from outside, and those who wait for their outcomes.

use std::collections::VecDeque;

use tickwire_protocol::Close;
use tickwire_room::host::{Blueprint, Checkpoint, Commit, Leases, Machine, Mark, Outbox, Parting};
use tokio::sync::oneshot;

use super::ops::{key_of, of_output};
use super::{Catalog, Order, Outcome};
use crate::store::{Op, RecordKey, RoomKey};

/// How many revoked leases, and how many edits, a room remembers. Each matters only while another caller is between two steps.
/// If one is forgotten too soon, the store refuses the write.
const REMEMBERED: usize = 4096;

/// An outcome that is given once a transaction is stored. If it is dropped, the caller hears that the room is unavailable.
pub(crate) struct Waiter(oneshot::Sender<Outcome>, Outcome);

impl Waiter {
    pub fn answer(self) {
        drop(self.0.send(self.1));
    }
}

/// All that a host is to store at once, and to do when it has.
pub(crate) struct Transaction {
    /// `None` if the room has closed.
    pub checkpoint: Option<Checkpoint>,
    pub ops: Vec<Op>,
    /// For `Machine::stored`, if anything waits.
    pub mark: Option<Mark>,
    pub partings: Vec<Parting>,
    pub waiters: Vec<Waiter>,
}

#[derive(Default)]
pub(crate) struct RoomTransaction {
    ops: Vec<Op>,
    waiters: Vec<Waiter>,
    /// Leases that were asked for back before their players came.
    revoked: VecDeque<String>,
    /// The records that show the latest edits to have been made.
    edits: VecDeque<RecordKey>,
}

fn remember<T>(list: &mut VecDeque<T>, item: T) {
    list.drain(..(list.len() + 1).saturating_sub(REMEMBERED));
    list.push_back(item);
}

impl RoomTransaction {
    /// For a new room, whose first checkpoint takes with it the order that it was made to.
    pub fn starting_with(op: Option<Op>) -> Self {
        Self { ops: Vec::from_iter(op), ..Self::default() }
    }

    #[inline]
    pub fn is_awaited(&self, machine: &Machine) -> bool {
        machine.is_awaited() || !self.waiters.is_empty() || !self.ops.is_empty()
    }

    /// Whether nobody has taken these back since they were leased.
    pub fn honours(&self, leases: &Leases) -> bool {
        !leases.profile.iter().chain(&leases.reservation).any(|lease| self.revoked.contains(&lease.stamp))
    }

    pub fn obey(
        &mut self,
        order: Order,
        answer: oneshot::Sender<Outcome>,
        machine: &mut Machine,
        out: &mut dyn Outbox,
    ) {
        let (outcome, when_stored) = self.carry_out(order, machine, out);
        let waiter = Waiter(answer, outcome);
        if when_stored { self.waiters.push(waiter) } else { waiter.answer() }
    }

    /// Also returns whether the outcome must wait for the store.
    fn carry_out(&mut self, order: Order, machine: &mut Machine, out: &mut dyn Outbox) -> (Outcome, bool) {
        let stamp = match &order {
            Order::Start => return (Outcome::Done, false),
            Order::Store => return (Outcome::Done, true),
            Order::Event { json } => {
                let refused = |close: Close| Outcome::Refused { reason: close.reason };
                return (machine.run_event(json, out).map_or_else(refused, |()| Outcome::Done), false);
            }
            Order::Backfill { ticket, users } => {
                let is_kept = machine.keep_seats(ticket, users.clone());
                return (if is_kept { Outcome::Done } else { Outcome::Stale }, false);
            }
            Order::Release { stamp }
            | Order::ReadProfile { stamp, .. }
            | Order::EditProfile { stamp, .. } => stamp,
        };
        let Some((player, json)) =
            machine.holder(stamp).and_then(|player| Some((player, machine.profile(player)?)))
        else {
            remember(&mut self.revoked, stamp.clone());
            return (Outcome::Gone, true);
        };
        match order {
            Order::ReadProfile { when_stored, .. } => {
                (Outcome::Profile { json, epoch: machine.epoch() }, when_stored)
            }
            Order::EditProfile { once, .. } if key_of(&once).is_some_and(|key| self.edits.contains(key)) => {
                (Outcome::Repeated, true)
            }
            Order::EditProfile { epoch, from, .. } if epoch != machine.epoch() || from != json => {
                (Outcome::Stale, false)
            }
            Order::EditProfile { to, once, .. } => match machine.set_profile(player, &to, out) {
                Ok(()) => {
                    key_of(&once).into_iter().for_each(|key| remember(&mut self.edits, key.clone()));
                    self.ops.push(once);
                    (Outcome::Done, true)
                }
                Err(close) => (Outcome::Refused { reason: close.reason }, false),
            },
            _ => {
                machine.replace(player, out);
                (Outcome::Gone, true)
            }
        }
    }

    /// The room has gone back to its last checkpoint, and the orders since then with it.
    pub fn roll_back(&mut self) {
        self.edits.retain(|edit| !self.ops.iter().any(|op| key_of(op) == Some(edit)));
        self.ops.clear();
        self.waiters.clear();
    }

    pub fn complete(
        &mut self,
        commit: Commit,
        room: &RoomKey,
        game: &Blueprint,
        catalog: &impl Catalog,
    ) -> Transaction {
        let Commit { mark, checkpoint, outputs, partings, is_awaited } = commit;
        let (mut ops, waiters) = (std::mem::take(&mut self.ops), std::mem::take(&mut self.waiters));
        ops.extend(outputs.into_iter().map(|output| of_output(output, room, game, catalog)));
        let mark = (is_awaited || !waiters.is_empty() || !ops.is_empty()).then_some(mark);
        Transaction { checkpoint, ops, mark, partings, waiters }
    }
}
