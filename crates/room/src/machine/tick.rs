//! One tick: what clients sent, then the game's own time, then the frames.

use std::time::Duration;

use tickwire_protocol::packet::{Claim, Item, SEEN_PER_TICK, Stamp};
use tickwire_protocol::{Close, CloseCode, DecodeError, PlayerId, Reader, Tick};

use super::choosing::choose_shown;
use super::hooks::Hooks;
use super::{journaling, profiles, queueing};
use crate::dyn_game::{Hook, Intent};
use crate::host_tasks::HostTask;
use crate::journal::Step;
use crate::room_core::RoomCore;
use crate::seat::{Outbox, OwnerWrite, Presence, Seat, malformed, may_act};

pub(super) fn run(hooks: &mut Hooks, clock: Duration, out: &mut dyn Outbox) {
    begin(hooks);
    // Hooks cannot add or remove seats, so positions hold for the whole tick.
    let mut next = 0;
    while let Some(position) = next_needing_attention(hooks.core(), next) {
        let player = hooks.core().seats[position].record.player;
        hooks.acting = Some(player);
        let mut turn = SeatTurn { hooks, position, player };
        turn.watch_connection(out);
        if let Err(error) = turn.apply_inbox() {
            hooks.end_seat(player, &malformed(error));
        }
        next = position + 1;
    }
    hooks.acting = None;
    simulate(hooks);
    let digest = journaling::take_digest(hooks);
    hooks.core().journal.note(|| Step::Send { digest });
    send(hooks, clock, out);
    // Only a seat that has overflowed can have given cause for any.
    if hooks.core().seats.next_leaving().is_some() {
        hooks.note_and_run_follow_ups();
    }
}

#[inline]
pub(super) fn begin(hooks: &mut Hooks) {
    let RoomCore { record, journal, .. } = hooks.core();
    record.now = record.now + 1;
    journal.note_time(Step::Begin, record.now);
    hooks.run_follow_ups();
}

/// The game's own time.
#[inline]
pub(super) fn simulate(hooks: &mut Hooks) {
    hooks.core().journal.note(|| Step::Simulate);
    hooks.run_outside_events();
    queueing::tick(hooks);
    while hooks.game.run_timer() {
        hooks.run_follow_ups();
    }
    hooks.run(Hook::Tick);
    hooks.game.publish_crossings();
    hooks.run_follow_ups();
    profiles::send_changed(hooks);
    let RoomCore { record, tasks, .. } = hooks.core();
    if !record.expected.is_empty()
        && record.expected.extract_if(.., |_, until| *until < record.now).count() > 0
    {
        tasks.push(HostTask::ListingChanged);
    }
}

/// Sends the tick's frames, if it has any.
#[inline]
pub(super) fn send(hooks: &mut Hooks, clock: Duration, out: &mut dyn Outbox) {
    if !hooks.core().finish_hooks() {
        return keep_left(hooks);
    }
    if hooks.core().update_interest() {
        choose_shown(&mut *hooks.game);
    }
    hooks.core().broadcast(clock, out);
}

/// Those who have left are owed the calls that wait for the next frame. Their profiles go now, with the checkpoint that first
/// lacks them.
pub(super) fn keep_left(hooks: &mut Hooks) {
    for player in hooks.core().seats.keep_left() {
        profiles::release(hooks, player);
    }
}

pub(super) fn tell_ready(hooks: &mut Hooks, player: PlayerId) {
    let RoomCore { seats, record, journal, .. } = hooks.core();
    journal.note(|| Step::Ready { player });
    let Some(seat) = seats.get_mut(player) else { return };
    seat.record.ready_scene = Some(record.scene);
    hooks.run(Hook::Ready(player));
}

pub(super) fn tell_away(hooks: &mut Hooks, player: PlayerId, since: Tick) {
    let RoomCore { seats, journal, .. } = hooks.core();
    journal.note(|| Step::Away { player, since });
    let Some(seat) = seats.get_mut(player) else { return };
    seat.record.presence = Presence::Away { since };
    hooks.run(Hook::Connection(player, false));
}

/// The numbers of a stamp, as they would be for a client with the room's scene and no delay.
#[inline]
fn present_stamp(core: &RoomCore) -> Stamp {
    Stamp { scene: core.record.scene, seen: core.record.now.0 * SEEN_PER_TICK / core.send_every() }
}

/// Applies what a player's inbox once held. If it is malformed, the end of their seat is a later step.
fn replay_turn(
    hooks: &mut Hooks,
    player: PlayerId,
    apply: impl FnOnce(&mut SeatTurn<'_>) -> Result<(), DecodeError>,
) {
    let seats = &hooks.game.core().seats;
    if let Some(position) = seats.position(player).filter(|&position| seats[position].is_seated()) {
        drop(apply(&mut SeatTurn { hooks, position, player }));
    }
}

/// The numbers are those of [`Step::Input`].
pub(super) fn replay_input(hooks: &mut Hooks, player: PlayerId, numbers: (u64, i64, i64), value: &[u8]) {
    let ((skipped, scenes_ago, seen_ago), Stamp { scene, seen }) = (numbers, present_stamp(hooks.core()));
    let stamp =
        Stamp { scene: scene.wrapping_sub(scenes_ago as u64), seen: seen.wrapping_sub(seen_ago as u64) };
    replay_turn(hooks, player, |turn| {
        let last = turn.hooks.core().seats[turn.position].record.last_input;
        turn.apply_input(stamp, last.saturating_add(skipped).saturating_add(1), value)
    });
}

pub(super) fn replay_command(hooks: &mut Hooks, player: PlayerId, item: &[u8]) {
    replay_turn(hooks, player, |turn| {
        let applied = &mut turn.hooks.core().seats[turn.position].record.commands_applied;
        *applied += 1;
        let number = *applied;
        turn.apply_command(item, number)
    });
}

pub(super) fn replay_write(hooks: &mut Hooks, player: PlayerId, write: &OwnerWrite) {
    replay_turn(hooks, player, |turn| turn.apply_write(write));
}

#[inline]
fn next_needing_attention(core: &RoomCore, start: usize) -> Option<usize> {
    let (elapsed, lull) = (core.elapsed(), core.longest_lull());
    Some(start + core.seats[start..].iter().position(|seat| seat.needs_attention(elapsed, lull))?)
}

/// One seat's part of a tick.
struct SeatTurn<'a> {
    hooks: &'a mut Hooks,
    position: usize,
    player: PlayerId,
}

impl SeatTurn<'_> {
    /// The seat, unless a hook has ended it.
    #[inline]
    fn seated(&mut self) -> Option<&mut Seat> {
        Some(&mut self.hooks.core().seats[self.position]).filter(|seat| seat.is_seated())
    }

    /// Notices the connection going quiet or missing, and in the end gives the seat up.
    fn watch_connection(&mut self, out: &mut dyn Outbox) {
        let (core, player) = (self.hooks.core(), self.player);
        if let Some(connection) = core.seats[self.position].connection() {
            if connection.silence(core.elapsed()) <= core.definition.intervals.silence {
                return;
            }
            let close = Close::new(CloseCode::Timeout, "nothing was heard from the client");
            core.close_connection(player, &close, out);
        }
        let (intervals, seat) = (&core.definition.intervals, &core.seats[self.position]);
        let since = match seat.record.presence {
            _ if !seat.is_seated() => return,
            Presence::Connected => core.record.now,
            Presence::Following { since } if core.waited(seat, since) >= intervals.follow => since,
            Presence::Following { .. } => return,
            Presence::Away { since } => {
                // Commands that had arrived are applied first, so none is lost to a short timeout.
                if core.waited(seat, since) >= intervals.seat && core.seats[self.position].inbox().is_empty()
                {
                    let close = Close::new(CloseCode::SeatGone, "the player did not come back in time");
                    self.hooks.end_seat(player, &close);
                }
                return;
            }
        };
        tell_away(self.hooks, player, since);
    }

    /// Gives the game what the player sent. Writes and inputs go first, so that a command such as "release" finds the aim
    /// that was sent before it.
    fn apply_inbox(&mut self) -> Result<(), DecodeError> {
        let core = self.hooks.core();
        let (now, scene, limits) = (core.record.now, core.record.scene, &core.definition.settings.limits);
        let (catch_up, commands) = (limits.input_catch_up, limits.commands_per_tick);
        let is_ready = self.seated().is_some_and(|seat| seat.becomes_ready(scene));
        self.hooks.core().update_contact(self.player);
        if is_ready {
            tell_ready(self.hooks, self.player);
        }
        while let Some(write) = self.seated().and_then(|seat| seat.pop_write()) {
            self.apply_write(&write)?;
        }
        for applied in 0.. {
            let Some(seat) = self.seated() else { break };
            let Some(input) = seat.pop_input(now, catch_up, applied) else { break };
            if input.number <= seat.record.last_input || input.number >= 1 << 53 {
                self.hooks.core().stats.dropped_stale_inputs += 1;
                continue;
            }
            self.apply_input(input.stamp, input.number, &input.value)?;
        }
        for _ in 0..commands {
            let Some((command, number)) = self.seated().and_then(|seat| seat.pop_command(now)) else { break };
            let calls_before = self.hooks.core().record.outgoing.len();
            self.apply_command(&command, number)?;
            let RoomCore { seats, record, definition, .. } = self.hooks.core();
            seats.charge_for_calls(self.position, &record.outgoing[calls_before..], now, definition);
        }
        Ok(())
    }

    fn act(&mut self, intent: Intent, value: &[u8]) -> Result<(), DecodeError> {
        self.hooks.game.act(self.player, intent, value)?;
        self.hooks.run_follow_ups();
        Ok(())
    }

    /// `number` is above that of the player's last input.
    #[inline]
    fn apply_input(&mut self, stamp: Stamp, number: u64, value: &[u8]) -> Result<(), DecodeError> {
        let (player, core) = (self.player, self.hooks.core());
        let present = present_stamp(core);
        let last = std::mem::replace(&mut core.seats[self.position].record.last_input, number);
        core.journal.note(|| Step::Input {
            player,
            skipped: number - last - 1,
            scenes_ago: present.scene.wrapping_sub(stamp.scene) as i64,
            seen_ago: present.seen.wrapping_sub(stamp.seen) as i64,
            value: value.into(),
        });
        if !self.accept_stamp(stamp) {
            return Ok(());
        }
        self.hooks.core().stats.inputs += 1;
        self.act(Intent::Input, value)
    }

    fn apply_write(&mut self, write: &OwnerWrite) -> Result<(), DecodeError> {
        let (player, scene, Claim { entity, authority }) = (self.player, write.scene, write.claim);
        self.hooks.core().journal.note(|| Step::Write {
            player,
            scene,
            entity,
            authority,
            value: write.value[..].into(),
        });
        let is_current = self.accept_scene(write.scene);
        let RoomCore { world, owner_writes, record, stats, .. } = self.hooks.core();
        // A hook may have changed these fields since the last frame, and then the game's values win.
        owner_writes.correct(world, write.claim.entity.index(), record.now);
        if !is_current || !may_act(world, self.player, write.claim, true, stats) {
            return Ok(());
        }
        stats.writes += 1;
        self.act(Intent::Write(write.claim.entity), &write.value)
    }

    fn apply_command(&mut self, bytes: &[u8], number: u64) -> Result<(), DecodeError> {
        let player = self.player;
        self.hooks.core().journal.note(|| Step::Command { player, item: bytes.into() });
        let (stamp, intent, value) = match Item::read(&mut Reader::new(bytes))?.0 {
            Item::Command { stamp, value } => (stamp, Intent::Command, value),
            Item::Request { stamp, value } => (stamp, Intent::Request(number), value),
            Item::EntityCommand { stamp, claim, value } => {
                let core = self.hooks.core();
                if core.seats[self.position].record.is_in_scene(stamp.scene, core.record.scene)
                    && !may_act(&core.world, self.player, claim, false, &mut core.stats)
                {
                    return self.refuse(number, "authority over its entity was lost before it arrived");
                }
                (stamp, Intent::EntityCommand(claim.entity), value)
            }
            _ => {
                self.hooks.end_seat(self.player, &Close::new(CloseCode::Left, "left the room"));
                return Ok(());
            }
        };
        if !self.accept_stamp(stamp) {
            return self.refuse(number, "the scene changed before it arrived");
        }
        self.hooks.core().stats.commands += 1;
        self.act(intent, value)
    }

    /// Tells the player that their command with this number was dropped, which is no fault of theirs.
    #[cold]
    fn refuse(&mut self, number: u64, why: &str) -> Result<(), DecodeError> {
        self.hooks.core().reply::<()>(self.player, number, &Err(why.to_owned()));
        Ok(())
    }

    /// Notes that the player is active. Returns whether something made in `scene` still applies, and counts it if not.
    #[inline]
    fn accept_scene(&mut self, scene: u64) -> bool {
        let RoomCore { seats, record: room, stats, .. } = self.hooks.core();
        let seat = &mut seats[self.position].record;
        seat.last_active = room.now;
        let is_current = seat.is_in_scene(scene, room.scene);
        stats.dropped_from_earlier_scene += u64::from(!is_current);
        is_current
    }

    /// As `accept_scene`, and notes what the player was seeing, for lag compensation.
    #[inline]
    fn accept_stamp(&mut self, stamp: Stamp) -> bool {
        let core = self.hooks.core();
        let seen = stamp.seen.saturating_mul(core.send_every());
        core.seats[self.position].record.lag = (core.record.now.0 * SEEN_PER_TICK).saturating_sub(seen);
        self.accept_scene(stamp.scene)
    }
}
