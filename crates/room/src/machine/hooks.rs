//! Runs a game's hooks one at a time, each followed by those that it gave cause for.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tickwire_protocol::{Close, CloseCode, DecodeError, PlayerId};

use crate::dyn_game::{DynGame, Hook};
use crate::journal::Step;
use crate::room_core::RoomCore;
use crate::seat::Seat;

/// More notices than this from one hook can only be notices that publish each other for ever.
const NOTICES: u32 = 1_000_000;

pub(super) struct Hooks {
    pub game: Box<dyn DynGame>,
    /// The player whose message or departure is being handled, and so is to blame for a panic.
    pub acting: Option<PlayerId>,
}

impl Hooks {
    #[inline]
    pub fn core(&mut self) -> &mut RoomCore {
        self.game.core_mut()
    }

    pub fn run(&mut self, hook: Hook) {
        self.game.run(hook);
        self.run_follow_ups();
    }

    /// Runs the hooks that the last one gave cause for: notices, and `leave` for those that it kicked.
    pub fn run_follow_ups(&mut self) {
        for _ in 0..NOTICES {
            if self.game.run_notice() {
                continue;
            }
            let Some(player) = self.core().seats.next_leaving() else { return self.core().finish_hook() };
            let acting = self.acting.replace(player);
            self.game.run(Hook::Leave(player));
            self.acting = acting;
            let party = self.core().vacate(player);
            self.tell_dequeued(party);
        }
        panic!("one hook led to over {NOTICES} notices; do they publish each other in a loop?");
    }

    /// Runs `dequeued` for those of a party who still have their seats, if any do.
    pub fn tell_dequeued(&mut self, mut party: Vec<PlayerId>) {
        party.retain(|&player| self.game.core().seats.get(player).is_some_and(Seat::is_seated));
        if !party.is_empty() {
            self.game.dequeued(party);
        }
    }

    /// Gives the game announcements, and the results of work.
    pub fn run_outside_events(&mut self) {
        // Counted first, since work that is refused comes straight back.
        for _ in 0..self.game.outside_events() {
            self.game.run_outside_event();
            self.run_follow_ups();
        }
    }

    /// As `run_follow_ups`, where they do not follow from a step that has been noted.
    pub fn note_and_run_follow_ups(&mut self) {
        self.core().journal.note(|| Step::FollowUps);
        self.run_follow_ups();
    }

    /// As `run_outside_events`, between ticks.
    pub fn run_last_outside_events(&mut self) {
        self.core().journal.note(|| Step::OutsideEvents);
        self.run_outside_events();
    }

    /// Runs `loaded`, unless it has run, and none of its follow-ups.
    pub fn tell_loaded(&mut self) {
        self.core().journal.note(|| Step::Loaded);
        self.game.run(Hook::Loaded);
    }

    /// Runs the `event` hook, unless this stored JSON cannot be read.
    pub fn run_event(&mut self, json: &str) -> Result<(), DecodeError> {
        self.core().journal.note(|| Step::Event { json: json.to_owned() });
        self.game.run_event(json).map(|()| self.run_follow_ups())
    }

    pub fn end_seat(&mut self, player: PlayerId, close: &Close) {
        self.core().end_seat_from_outside(player, close);
        self.note_and_run_follow_ups();
    }

    /// Runs `leave` for everyone and then `close`. A reason that the game has given comes before this one.
    pub fn close(&mut self, reason: String) {
        let core = self.core();
        core.journal.note(|| Step::Close { reason: reason.clone() });
        let close = Close::new(CloseCode::RoomClosed, core.record.closing.get_or_insert(reason).as_str());
        core.seats.stop_keeping_left();
        core.seats.players().into_iter().for_each(|player| core.end_seat(player, &close));
        self.run_follow_ups();
        self.run(Hook::Close);
    }
}

/// Runs game code, and turns a panic into the reason to give its players. The panic's own text stays in the log.
pub(super) fn contain<T>(room: &str, run: impl FnOnce() -> T) -> Result<T, Close> {
    catch_unwind(AssertUnwindSafe(run)).inspect_err(|panic| log_panic(room, &**panic)).map_err(|_| failed())
}

pub(super) fn log_panic(room: &str, panic: &(dyn Any + Send)) {
    if let Some(close) = panic.downcast_ref::<Close>() {
        return tracing::error!(?room, reason = ?close.reason, "a player's profile cannot be stored");
    }
    tracing::error!(?room, panic = ?panic_message(panic), "game code panicked");
}

pub(super) fn panic_message(panic: &(dyn Any + Send)) -> &str {
    panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied())
        .unwrap_or_default()
}

pub(super) fn failed() -> Close {
    Close::new(CloseCode::RoomFailed, "the room hit an error on the server")
}
