//! A room's tickets, as its host sees them: what to offer to the queues, and what to do with their answers.

use super::hooks::Hooks;
use crate::api::Matched;
use crate::host_tasks::HostTask;
use crate::journal::Step;
use crate::matchmaking::Settlement;
use crate::room_core::RoomCore;

/// See [`Machine::keep_seats`](super::Machine::keep_seats).
pub(super) fn keep_seats(core: &mut RoomCore, ticket: &str, users: Vec<String>) -> bool {
    let is_open = core.record.closing.is_none();
    let Some(backfill) = core.record.tickets.take(|it| is_open && it.id == ticket && it.seats() > 0) else {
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

/// Matchmaking's part of a tick.
#[inline]
pub(super) fn tick(hooks: &mut Hooks) {
    if hooks.game.core().has_matchmaking() {
        ask_again_for_absentees(hooks);
        for (ticket, settlement) in hooks.core().take_settlements() {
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
