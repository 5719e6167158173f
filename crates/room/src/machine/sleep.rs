//! A room whose game has no `tick` hook has nothing to do until a message or a timer. Its host may then count ticks off and
//! not run them.

use tickwire_protocol::Tick;

use crate::dyn_game::DynGame;
use crate::room_core::RoomCore;
use crate::seat::{Presence, Seat};

/// How many of a running room's coming ticks will do nothing but move the clock.
pub(super) fn quiet_ticks(game: &dyn DynGame) -> u64 {
    let core = game.core();
    let awaits_players = || !core.record.expected.is_empty() || core.has_matchmaking();
    let is_busy = || core.has_news() || core.record.closing.is_some() || awaits_players();
    if !core.can_sleep() || core.seats.is_empty() || is_busy() {
        return 0;
    }
    let wakes = core.seats.iter().map(|seat| next_need(core, seat)).chain(game.next_event());
    wakes.min().map_or(0, |wake| wake.since(core.record.now).saturating_sub(1))
}

/// The first tick in which a seat needs something done for it.
fn next_need(core: &RoomCore, seat: &Seat) -> Tick {
    let (now, intervals) = (core.record.now, &core.definition.intervals);
    let heartbeat_after =
        |frame: Tick| Tick((frame.0 + intervals.frames.sleeping_heartbeat) * core.send_every());
    match (seat.connection(), seat.record.presence) {
        _ if !seat.is_seated() || !seat.inbox().is_empty() => now,
        (Some(connection), _) if seat.is_live(core.pages()) && !seat.record.calls.has_unsent() => {
            connection.settled_since(&seat.record, &intervals.frames).map_or(now, heartbeat_after)
        }
        (None, Presence::Away { since }) => {
            (now + intervals.seat.saturating_sub(core.waited(seat, since))).min(heartbeat_after(core.frame()))
        }
        _ => now,
    }
}
