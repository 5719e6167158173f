//! After a panic a room may be half changed, so it is thrown away and made again from a checkpoint.

use tickwire_protocol::PlayerId;

use super::hooks::{Hooks, contain, failed};
use super::{Machine, NoConnections, Status, journaling, profiles};
use crate::journal::{Origin, Step};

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

/// The room that takes a failed one's place. Each try starts from a fresh `load` of the checkpoint.
pub(super) fn recover(
    failed: &mut Machine,
    recovery: Recovery,
    load: impl Fn() -> Option<Machine>,
) -> Option<Machine> {
    let (mut attempts, mut journal) = (Attempts::default(), failed.core().journal.recorder());
    loop {
        let mut next = load()?;
        next.hooks.game.keep_work_of(&*failed.hooks.game);
        let (core, before) = (next.hooks.core(), failed.core());
        core.record.timeline = before.record.timeline.max(before.epoch()) + 1;
        core.stats = before.stats.clone();
        core.tasks.continue_marks(&before.tasks);
        core.lasting.profiles.inherit_barred(&before.lasting.profiles);
        core.lasting.last_transfer = before.lasting.last_transfer.min(before.tasks.next_mark());
        // The checkpoint may not be stored yet, and so nor may its profiles and transfers.
        core.seats
            .iter_mut()
            .filter(|seat| !seat.record.lease.is_empty())
            .for_each(|it| it.await_store(&core.tasks));
        core.tasks.hurry();
        let (is_persistent, why) = (core.definition.settings.persistent, core.loaded());
        if let Some(((recorder, number), why)) = journal.as_mut().zip(why) {
            *number += 1;
            let start =
                || journaling::start_run(&mut next.hooks, recorder.clone(), Origin::Loaded(why), *number);
            contain(&before.record.id, start).ok()?;
        }
        let ended = if is_persistent { Status::Dormant } else { Status::Closed };
        let recovered = next.guard(&mut NoConnections, |next, _| {
            profiles::restore(&mut next.hooks, |stamp| before.lasting.profiles.saved(stamp).cloned());
            match recovery {
                Recovery::PlayOn => attempts.remove_players(&mut next.hooks, failed.hooks.acting.as_slice()),
                Recovery::End => {
                    attempts.end_room(&mut next.hooks);
                    next.status = ended;
                }
            }
        });
        if recovered.is_some() {
            next.hooks.core().tasks.inherit_held(&mut failed.hooks.core().tasks);
            return Some(next);
        }
        if !attempts.skip_culprit(next.hooks.acting) {
            return None;
        }
    }
}

/// The hooks that recovery runs, in their order.
#[derive(Clone, Copy, Default, PartialEq)]
enum HookGroup {
    Events,
    #[default]
    Leaves,
    Close,
}

/// The tries at one recovery. A hook that panics in one is left out of the next.
#[derive(Default)]
struct Attempts {
    running: HookGroup,
    skipped: Vec<HookGroup>,
    skipped_players: Vec<PlayerId>,
}

impl Attempts {
    /// Notes a panic, for which `acting` is to blame. Returns whether another try would be any different.
    fn skip_culprit(&mut self, acting: Option<PlayerId>) -> bool {
        match acting {
            Some(player) if self.skipped_players.len() < MAX_SKIPPED_PLAYERS => {
                self.skipped_players.push(player)
            }
            _ if !self.skipped.contains(&self.running) => self.skipped.push(self.running),
            _ => return false,
        }
        true
    }

    /// Returns whether the group's hooks are to run.
    fn start(&mut self, group: HookGroup) -> bool {
        self.running = group;
        !self.skipped.contains(&group)
    }

    fn remove_players(&mut self, hooks: &mut Hooks, players: &[PlayerId]) {
        hooks.tell_loaded();
        hooks.note_and_run_follow_ups();
        let (core, with_hooks) = (hooks.core(), self.start(HookGroup::Leaves));
        for &player in players {
            core.end_seat_from_outside(player, &failed());
            if !with_hooks || self.skipped_players.contains(&player) {
                core.journal.note(|| Step::Vacate { player });
                core.vacate(player);
            }
        }
        hooks.note_and_run_follow_ups();
    }

    /// Has everyone leave, and then closes the room unless it is persistent.
    fn end_room(&mut self, hooks: &mut Hooks) {
        hooks.tell_loaded();
        hooks.note_and_run_follow_ups();
        if self.start(HookGroup::Events) {
            hooks.run_last_outside_events();
        }
        let everyone = hooks.core().seats.players();
        self.remove_players(hooks, &everyone);
        if self.start(HookGroup::Close) && !hooks.core().definition.settings.persistent {
            hooks.close(failed().reason);
        }
    }
}
