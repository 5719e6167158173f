//! After a panic a room may be half changed, so it is thrown away and made again from a checkpoint.

use tickwire_protocol::PlayerId;

use super::hooks::{Hooks, failed};
use crate::journal;

/// Each costs another load of the checkpoint. Past this many, `leave` is taken to panic for everyone.
const MAX_SKIPPED_PLAYERS: usize = 4;

/// What is to become of a room that has panicked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recovery {
    /// It goes on without the player whose message or departure caused the panic, if anyone's did.
    PlayOn,
    /// Everyone leaves. An ordinary room then closes, and a persistent one is dormant.
    End,
}

/// The hooks that recovery runs, in their order.
#[derive(Clone, Copy, Default, PartialEq)]
enum Step {
    Events,
    #[default]
    Leaves,
    Close,
}

/// The tries at one recovery. A hook that panics in one is left out of the next.
#[derive(Default)]
pub(super) struct Attempts {
    running: Step,
    skipped: Vec<Step>,
    skipped_players: Vec<PlayerId>,
}

impl Attempts {
    /// Notes a panic, for which `acting` is to blame. Returns whether another try would be any different.
    pub fn skip_culprit(&mut self, acting: Option<PlayerId>) -> bool {
        match acting {
            Some(player) if self.skipped_players.len() < MAX_SKIPPED_PLAYERS => {
                self.skipped_players.push(player)
            }
            _ if !self.skipped.contains(&self.running) => self.skipped.push(self.running),
            _ => return false,
        }
        true
    }

    /// Returns whether the step's hooks are to run.
    fn start(&mut self, step: Step) -> bool {
        self.running = step;
        !self.skipped.contains(&step)
    }

    pub fn remove_players(&mut self, hooks: &mut Hooks, players: &[PlayerId]) {
        hooks.tell_loaded();
        hooks.note_and_run_follow_ups();
        let (core, with_hooks) = (hooks.core(), self.start(Step::Leaves));
        for &player in players {
            core.end_seat_from_outside(player, &failed());
            if !with_hooks || self.skipped_players.contains(&player) {
                core.journal.note(|| journal::Step::Vacate { player });
                core.vacate(player);
            }
        }
        hooks.note_and_run_follow_ups();
    }

    /// Has everyone leave, and then closes the room unless it is persistent.
    pub fn end_room(&mut self, hooks: &mut Hooks) {
        hooks.tell_loaded();
        hooks.note_and_run_follow_ups();
        if self.start(Step::Events) {
            hooks.run_last_outside_events();
        }
        let everyone = hooks.core().seats.players();
        self.remove_players(hooks, &everyone);
        if self.start(Step::Close) && !hooks.core().definition.settings.persistent {
            hooks.close(failed().reason);
        }
    }
}
