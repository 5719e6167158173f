//! A room's tickets, as its host sees them: what to offer to the queues, and what to do with their answers.

use std::time::Duration;

use super::hooks::Hooks;
use super::{Machine, Status};
use crate::api::Matched;
use crate::host_tasks::HostTask;
use crate::journal::Step;
use crate::matchmaking::{QueueTicket, Settlement};

impl Machine {
    /// Each with how long it has waited. [`HostTask::TicketsChanged`] says when to look again.
    pub fn tickets(&self) -> impl Iterator<Item = (&QueueTicket, Duration)> {
        let core = self.core();
        let waited = |ticket: &QueueTicket| {
            core.definition.settings.tick.mul_f64(core.record.now.since(ticket.since) as f64)
        };
        core.record.tickets.waiting().iter().map(move |ticket| (ticket, waited(ticket)))
    }

    /// Hands over how a ticket's wait has ended. The game hears in the next tick, if the room still has the ticket then.
    pub fn settle(&mut self, ticket: String, settlement: Settlement) {
        let core = self.hooks.core();
        core.journal.note(|| Step::Settle { ticket: ticket.clone(), settlement: settlement.clone() });
        core.settlements.push((ticket, settlement));
    }

    /// Keeps seats for users who were found for a backfill. Returns `false` if the room no longer wants that many.
    pub fn keep_seats(&mut self, ticket: &str, users: Vec<String>) -> bool {
        let core = self.hooks.core();
        let is_open = self.status == Status::Running && core.record.closing.is_none();
        let Some(backfill) = core.record.tickets.take(|it| is_open && it.id == ticket && it.seats() > 0)
        else {
            return false;
        };
        core.journal.note(|| Step::KeepSeats { ticket: ticket.to_owned(), users: users.clone() });
        // Others may have taken seats since it asked.
        let seats = backfill.seats().min(core.unclaimed_seats());
        let left = seats.checked_sub(users.len() as u32);
        if left.is_some() {
            users.iter().for_each(|user| core.record.tickets.promise(user.clone(), &backfill));
            core.expect(users);
            core.tasks.hurry();
        }
        let unclaimed = core.unclaimed_seats();
        core.record.tickets.add_backfill(
            backfill.with_seats(left.unwrap_or(seats)),
            unclaimed,
            core.record.timeline,
        );
        core.tasks.push(HostTask::TicketsChanged);
        left.is_some()
    }
}

/// Matchmaking's part of a tick.
#[inline]
pub(super) fn tick(hooks: &mut Hooks) {
    let core = hooks.game.core();
    if !core.settlements.is_empty() || core.record.tickets.has_promises() {
        ask_again_for_absentees(hooks);
        for (ticket, settlement) in std::mem::take(&mut hooks.core().settlements) {
            settle(hooks, &ticket, settlement);
        }
    }
}

fn settle(hooks: &mut Hooks, id: &str, settlement: Settlement) {
    let core = hooks.core();
    let Some(ticket) = core.record.tickets.take(|ticket| ticket.id == id) else { return };
    core.tasks.push(HostTask::TicketsChanged);
    match settlement {
        Settlement::Matched { room, team } => {
            let definition = core.definition.clone();
            hooks.game.matched(Matched { ticket, room, team, definition });
        }
        Settlement::Dropped => hooks.tell_dequeued(ticket.players),
    }
    hooks.run_follow_ups();
}

fn ask_again_for_absentees(hooks: &mut Hooks) {
    let core = hooks.core();
    let expected = &core.record.expected;
    for (user, backfill) in core.record.tickets.take_promises(|user| expected.contains_key(user)) {
        if !core.seats.iter().any(|seat| seat.record.identity.user == user) {
            let unclaimed = core.unclaimed_seats();
            core.record.tickets.add_backfill(backfill, unclaimed, core.record.timeline);
            core.tasks.push(HostTask::TicketsChanged);
        }
    }
}
