//! A room as its host drives it.

mod blueprint;
mod choosing;
mod hooks;
mod inspect;
mod join;
mod journaling;
mod profiles;
mod queueing;
mod recovery;
mod replaying;
mod sleep;
mod tick;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::{Close, CloseCode, Hello, PlayerId, Tick, cache};

pub use self::blueprint::{Blueprint, Setup};
use self::hooks::{Hooks, contain, failed, log_panic};
pub use self::inspect::{EntityReport, Inspection, Listing, PlayerReport};
pub use self::join::{Admission, Newcomer, bad_reservation};
pub use self::recovery::Recovery;
pub use self::replaying::{OpenSeat, Viewer, Viewing};
pub(crate) use self::replaying::{Played, ReplayedRoom};
use crate::api::{Game, Room};
use crate::checkpoint::{self, LoadError, Saver};
use crate::dyn_game::GameRoom;
use crate::host_tasks::{HostTask, Mark, Work, WorkOutput};
use crate::journal::{Origin, Segment, Step};
use crate::lasting::{Commit, Leases};
use crate::matchmaking::{QueueTicket, Settlement};
use crate::room_core::RoomCore;
use crate::seat::{ConnectionId, Identity, Outbox};
use crate::stats::Stats;
use crate::stored_room::Checkpoint;

/// Where a room is in its life.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// It runs ticks and takes messages.
    Running,
    /// Persistent, and empty for a while: the host may store it and let it go. It still works if kept.
    Dormant,
    /// It has ended for good.
    Closed,
    /// Game code panicked. The host ends the connections that are left, and may [recover](Blueprint::recover) the room.
    Failed,
}

/// The outbox of a room that has no connections.
pub(crate) struct NoConnections;

impl Outbox for NoConnections {
    fn send(&mut self, _: ConnectionId, _: &[u8]) {}
    fn close(&mut self, _: ConnectionId, _: &Close) {}
}

/// A room as its host sees it: messages and ticks go in, and frames come out.
pub struct Machine {
    hooks: Hooks,
    status: Status,
    /// It failed for a profile past the limit.
    is_blameless: bool,
    saver: Saver,
}

impl Machine {
    fn new(hooks: Hooks) -> Self {
        Self { hooks, status: Status::Running, is_blameless: false, saver: Saver::default() }
    }

    #[inline]
    fn core(&self) -> &RoomCore {
        self.hooks.game.core()
    }

    /// Why the room takes no more connections, once it has ended.
    fn ended(&self) -> Option<Close> {
        let reason = || self.core().record.closing.clone().unwrap_or_default();
        match self.status {
            Status::Running | Status::Dormant => None,
            Status::Failed => Some(failed()),
            Status::Closed => Some(Close::new(CloseCode::RoomClosed, reason())),
        }
    }

    /// Runs a step that may reach game code, unless the room has ended.
    #[inline]
    fn guard<T>(
        &mut self,
        out: &mut dyn Outbox,
        step: impl FnOnce(&mut Self, &mut dyn Outbox) -> T,
    ) -> Option<T> {
        if matches!(self.status, Status::Closed | Status::Failed) {
            return None;
        }
        let result = catch_unwind(AssertUnwindSafe(|| {
            let result = step(self, out);
            self.hooks.acting = None;
            if self.core().seats.any_has_left() {
                self.sweep(out);
            }
            result
        }));
        result.map_err(|panic| self.fail(&*panic, out)).ok()
    }

    /// Removes the seats of those who have left.
    fn sweep(&mut self, out: &mut dyn Outbox) {
        self.hooks.core().journal.note(|| Step::Sweep);
        while let Some(player) = self.hooks.core().seats.pop_left() {
            profiles::release(&mut self.hooks, player);
            self.hooks.core().remove_seat(player, out);
        }
    }

    #[cold]
    fn fail(&mut self, panic: &(dyn Any + Send), out: &mut dyn Outbox) {
        (self.status, self.is_blameless) = (Status::Failed, panic.is::<Close>());
        log_panic(&self.core().record.id, panic);
        if !self.is_blameless {
            self.hooks.core().journal.note_panic();
        }
        let close = panic.downcast_ref::<Close>().cloned().unwrap_or_else(failed);
        self.close_as_failed(Vec::from_iter(self.hooks.acting), &close, out);
    }

    /// A panic may have left the world half changed, so this touches only the seats.
    fn close_as_failed(&mut self, players: Vec<PlayerId>, close: &Close, out: &mut dyn Outbox) {
        let connections = players.into_iter().filter_map(|player| self.hooks.core().seats.detach(player));
        connections.for_each(|connection| out.close(connection, close));
    }

    /// Whether it has failed for a fault in the game's code, and not for a player's profile.
    pub fn has_panicked(&self) -> bool {
        self.status == Status::Failed && !self.is_blameless
    }

    /// Tells the players of a room that has failed, and is not to be recovered.
    pub fn abandon(&mut self, out: &mut dyn Outbox) {
        self.close_as_failed(self.core().seats.players(), &failed(), out);
    }

    pub fn admission(&self, hello: &Hello, identity: &Identity) -> Admission {
        join::admission(self.core(), hello, identity)
    }

    /// Seats a client, or gives it its seat back, and returns the player. It gets a welcome, or a close with the reason.
    pub fn connect(
        &mut self,
        connection: ConnectionId,
        newcomer: Newcomer<'_>,
        leases: Leases,
        out: &mut dyn Outbox,
    ) -> Option<PlayerId> {
        let admitted = self.guard(out, |machine, out| {
            let (player, calls_handled) = join::admit(&mut machine.hooks, newcomer, leases, out)?;
            // The seat gets the connection last, so that if a hook refuses it or panics it is closed once, below.
            machine.hooks.core().welcome(connection, player, calls_handled, out)?;
            machine.status = Status::Running;
            Ok(player)
        });
        let admitted = admitted.unwrap_or_else(|| Err(self.ended().unwrap_or_else(failed)));
        admitted.inspect_err(|refusal| self.hooks.core().part(connection, None, refusal, out)).ok()
    }

    /// Whether joining would give this user a seat that they have already.
    pub fn has_seat_for(&self, identity: &Identity, spectator: bool) -> bool {
        join::seat_of(self.core(), identity, spectator).is_some()
    }

    pub fn has_free_seat(&self, spectator: bool) -> bool {
        self.core().has_free_seat(spectator)
    }

    pub fn is_spectator(&self, player: PlayerId) -> bool {
        self.core().seats.get(player).is_some_and(|seat| seat.record.spectator)
    }

    /// `None` if the player has no seat.
    pub fn is_connected(&self, player: PlayerId) -> Option<bool> {
        self.core().seats.get(player).map(|seat| seat.connection().is_some())
    }

    /// Takes a packet. `now` is any monotonic clock, the same as for `tick`, and serves only to answer pings.
    pub fn receive(&mut self, connection: ConnectionId, packet: &[u8], now: Duration, out: &mut dyn Outbox) {
        self.guard(out, |machine, _| {
            if let Some((player, close)) = machine.hooks.core().receive(connection, packet, now) {
                machine.hooks.end_seat(player, &close);
            }
        });
    }

    /// The connection is gone. Its seat waits for a resume, and the game hears of it in the next tick.
    pub fn disconnect(&mut self, connection: ConnectionId) {
        let core = self.hooks.core();
        if self.status != Status::Failed
            && let Some(seat) = core.seats.on_connection(connection)
        {
            let player = seat.record.player;
            core.detach(player);
        }
    }

    /// A hint that the room is about to be used.
    #[inline]
    pub fn prefetch(&self) {
        cache::fetch(&*self.hooks.game);
    }

    pub fn connection_of(&self, player: PlayerId) -> Option<ConnectionId> {
        Some(self.core().seats.get(player)?.connection()?.id())
    }

    /// A hint that a connection's packet is about to be received.
    pub fn prefetch_seat(&self, connection: ConnectionId) {
        self.core().seats.prefetch(connection);
    }

    /// Runs one tick, and sends each connection at most one frame.
    pub fn tick(&mut self, now: Duration, out: &mut dyn Outbox) {
        self.guard(out, |machine, out| {
            tick::run(&mut machine.hooks, now, out);
            machine.close_if_done();
        });
    }

    fn close_if_done(&mut self) {
        let core = self.hooks.core();
        if !core.seats.is_empty() || !core.record.expected.is_empty() {
            core.set_empty_for(0);
        }
        let core = self.hooks.game.core();
        let (empty_for, intervals) = (core.empty_for(), &core.definition.intervals);
        let deserted =
            empty_for >= intervals.empty && (empty_for >= intervals.results || !self.hooks.game.has_work());
        if core.record.closing.is_some() || (deserted && !core.definition.settings.persistent) {
            self.hooks.close("the room was empty".to_owned());
            self.status = Status::Closed;
        } else if deserted {
            self.status = Status::Dormant;
        }
    }

    #[inline]
    pub fn can_sleep(&self) -> bool {
        self.core().can_sleep()
    }

    /// How many of the coming ticks will do nothing but move the clock, unless the room is given something meanwhile.
    pub fn quiet_ticks(&self) -> u64 {
        if self.status == Status::Running { sleep::quiet_ticks(&*self.hooks.game) } else { 0 }
    }

    /// Moves the clock over some of the [`quiet_ticks`](Self::quiet_ticks).
    pub fn pass_ticks(&mut self, ticks: u64) {
        self.hooks.core().pass_ticks(ticks);
    }

    /// Notes that the host has given up this many ticks. Room time slows by as much, but timeouts do not.
    pub fn skip_ticks(&mut self, ticks: u64) {
        self.hooks.core().skip_ticks(ticks);
    }

    /// Whether something waits for the next [`commit`](Self::commit).
    #[inline]
    pub fn is_awaited(&self) -> bool {
        self.core().tasks.is_awaited()
    }

    /// Whether the next commit has more than a checkpoint and profiles, even if nothing waits for it.
    pub fn has_outputs(&self) -> bool {
        !self.core().lasting.outputs.is_empty()
    }

    /// A checkpoint, and all that must be stored with it. The host stores each, or else none after it. It fails if the room has.
    pub fn commit(&mut self, out: &mut dyn Outbox) -> Result<Commit, Close> {
        // The first removes the seats that have left, whose profiles are then not saved twice.
        self.guard(out, |_, _| ());
        self.guard(out, |machine, _| profiles::save_changed(&mut machine.hooks));
        let checkpoint = if self.status == Status::Closed { None } else { Some(self.checkpoint()?) };
        let RoomCore { lasting, tasks, .. } = self.hooks.core();
        let (outputs, partings) =
            (std::mem::take(&mut lasting.outputs), std::mem::take(&mut lasting.partings));
        lasting.profiles.note_checkpoint(&outputs);
        let (mark, is_awaited) = tasks.take_mark();
        checkpoint.iter().for_each(|checkpoint| journaling::note_checkpoint(self.hooks.core(), checkpoint));
        Ok(Commit { mark, checkpoint, is_awaited: is_awaited || !outputs.is_empty(), outputs, partings })
    }

    /// Notes that a commit has been stored. Work that waited for it comes out as tasks, and replies in the next frames.
    pub fn stored(&mut self, mark: Mark) {
        let core = self.hooks.core();
        core.tasks.stored(mark);
        core.seats.iter_mut().for_each(|seat| seat.record.calls.release(mark));
    }

    /// The user and the stamp of each profile that a seat holds.
    pub fn leases(&self) -> Vec<(String, String)> {
        let seats = self.core().seats.iter().map(|seat| &seat.record).filter(|seat| !seat.lease.is_empty());
        seats.map(|seat| (seat.identity.user.clone(), seat.lease.clone())).collect()
    }

    /// Gives a room that was just loaded its profiles, which `stored` finds by stamp. A seat whose profile has moved on ends.
    /// It fails if the `loaded` hook, which runs here unless it has already, panics.
    pub fn restore_profiles(&mut self, stored: impl Fn(&str) -> Option<Arc<str>>) -> Result<(), LoadError> {
        let told = self.guard(&mut NoConnections, |machine, _| {
            profiles::restore(&mut machine.hooks, stored);
            machine.hooks.tell_loaded();
        });
        self.guard(&mut NoConnections, |machine, _| machine.hooks.note_and_run_follow_ups());
        told.ok_or(LoadError::Panicked)
    }

    /// The player whose seat holds a profile under this stamp.
    pub fn holder(&self, stamp: &str) -> Option<PlayerId> {
        self.core()
            .seats
            .iter()
            .find(|seat| seat.is_seated() && seat.record.lease == stamp)
            .map(|seat| seat.record.player)
    }

    /// Ends a seat, so that its profile can go elsewhere.
    pub fn replace(&mut self, player: PlayerId, out: &mut dyn Outbox) {
        self.end_seat(player, profiles::replaced(), out);
    }

    /// A player's profile as it is now, stored or not.
    pub fn profile(&mut self, player: PlayerId) -> Option<String> {
        self.guard(&mut NoConnections, |machine, _| machine.hooks.game.stored_values().profile_json(player))?
    }

    /// Changes a player's profile from outside, and tells the game.
    pub fn set_profile(&mut self, player: PlayerId, json: &str, out: &mut dyn Outbox) -> Result<(), Close> {
        let set = self.guard(out, |machine, _| {
            machine.hooks.acting = Some(player);
            profiles::edit(&mut machine.hooks, player, json)
        });
        set.unwrap_or_else(|| Err(failed()))
    }

    /// Keeps a seat for each of these users, for as long as a reservation lasts.
    pub fn expect(&mut self, users: Vec<String>) {
        self.hooks.core().journal.note(|| Step::Expect { users: users.clone() });
        self.hooks.core().expect(users);
    }

    /// Its places in queues, each with how long it has waited. [`HostTask::TicketsChanged`] says when to look again.
    pub fn tickets(&self) -> impl Iterator<Item = (&QueueTicket, Duration)> {
        let core = self.core();
        let waited = |ticket: &QueueTicket| {
            core.definition.settings.tick.mul_f64(core.record.now.since(ticket.since) as f64)
        };
        core.record.tickets.waiting().iter().map(move |ticket| (ticket, waited(ticket)))
    }

    /// Hands over how a ticket's wait has ended. The game hears in the next tick, if the room still has the ticket then.
    pub fn settle(&mut self, ticket: String, settlement: Settlement) {
        self.hooks.core().add_settlement(ticket, settlement);
    }

    /// Keeps seats for users who were found for a backfill. Returns `false` if the room no longer wants that many.
    pub fn keep_seats(&mut self, ticket: &str, users: Vec<String>) -> bool {
        self.status == Status::Running && queueing::keep_seats(self.hooks.core(), ticket, users)
    }

    /// For a room that is stopping here: what the host is to start once it has stored the room's end or last checkpoint.
    pub fn take_waiting_work(&mut self) -> Vec<Work> {
        self.hooks.core().tasks.take_held()
    }

    /// Whether the game has yet to hear the result of some work.
    pub fn has_work(&self) -> bool {
        self.hooks.game.has_work()
    }

    /// Whether the room, if it were stored now, would have hooks to run that no player need come back for.
    pub fn is_unfinished(&self) -> bool {
        let RoomCore { record, seats, definition, .. } = self.core();
        self.has_work() || record.closing.is_some() || (seats.is_empty() && !definition.settings.persistent)
    }

    pub fn poll_task(&mut self) -> Option<HostTask> {
        self.hooks.core().tasks.pop()
    }

    /// Hands back the result of an [`HostTask::Work`], or `None` if it panicked. The game gets it in the next tick.
    pub fn finish_work(&mut self, id: u64, output: Option<WorkOutput>) {
        self.hooks.game.finish_work(id, output);
    }

    /// Runs the `event` hook now, for an event from outside the room, as stored JSON.
    pub fn run_event(&mut self, event: &str, out: &mut dyn Outbox) -> Result<(), Close> {
        let ran = self.guard(out, |machine, _| machine.hooks.run_event(event));
        let unreadable =
            |error| Close::new(CloseCode::BadMessage, format!("the room cannot read the event: {error}"));
        ran.ok_or_else(|| self.ended().unwrap_or_else(failed))?.map_err(unreadable)
    }

    /// Hands over an [`HostTask::Announce`]. The game gets it in the next tick.
    pub fn deliver(&mut self, topic: &str, payload: &[u8]) {
        self.hooks.game.deliver(topic, payload);
    }

    /// The room as a whole checkpoint. A room that has ended has none.
    pub fn save(&self) -> Result<Vec<u8>, Close> {
        match self.ended() {
            Some(close) => Err(close),
            None => contain(&self.core().record.id, || checkpoint::save(&*self.hooks.game)),
        }
    }

    /// As [`save`](Self::save), but a large room mostly gives the same whole checkpoint as last time, and what has changed since.
    /// A room that is dormant or released gives a whole one, which is all that the store then keeps.
    pub fn checkpoint(&mut self) -> Result<Checkpoint, Close> {
        if self.status == Status::Dormant {
            self.saver.restart();
        }
        match self.ended() {
            Some(close) => Err(close),
            None => contain(&self.core().record.id.clone(), || self.saver.take(&mut *self.hooks.game)),
        }
    }

    /// Tells every client that the room is moving, and closes their connections. Seats stay.
    pub fn release(&mut self, out: &mut dyn Outbox) {
        self.saver.restart();
        self.guard(out, |machine, out| {
            let (core, close) = (machine.hooks.core(), Close::new(CloseCode::Moving, "the room is moving"));
            core.release_seats();
            core.journal.end_segment_early();
            for position in 0..core.seats.len() {
                if core.seats[position].is_seated() {
                    core.close_connection(core.seats[position].record.player, &close, out);
                }
            }
        });
    }

    /// Ends a seat now. If calls or replies are waiting to be sent, its connection stays until the next frame. Returns whether the player had
    /// a seat.
    pub fn end_seat(&mut self, player: PlayerId, close: Close, out: &mut dyn Outbox) -> bool {
        let seat = self.core().seats.get(player);
        let (had_seat, is_owed_a_frame) =
            (seat.is_some(), seat.is_some_and(|it| self.core().owes_a_frame(it)));
        let ended = self.guard(out, |Self { hooks, .. }, _| {
            hooks.end_seat(player, &close);
            if is_owed_a_frame {
                hooks.core().journal.note(|| Step::KeepLeft);
                tick::keep_left(hooks);
            }
        });
        ended.is_some() && had_seat
    }

    /// Ends the room now, running `event` for work that has come back, `leave` for everyone and then `close`. If calls or
    /// replies are waiting, one last tick sends them first.
    pub fn close(&mut self, reason: impl Into<String>, out: &mut dyn Outbox) {
        let reason = reason.into();
        self.guard(out, |machine, out| {
            machine.hooks.run_last_outside_events();
            let core = machine.hooks.core();
            if core.seats.iter().any(|seat| core.owes_a_frame(seat)) {
                core.close_after_next_tick(reason.clone());
                tick::run(&mut machine.hooks, Duration::ZERO, out);
            }
            machine.hooks.close(reason);
            machine.status = Status::Closed;
        });
    }

    /// What the recorder has yet to be given, as the end of the recording. `None` if the room is not recorded.
    pub fn open_segment(&self) -> Option<Segment> {
        self.core().journal.open_segment()
    }

    pub fn status(&self) -> Status {
        self.status
    }

    pub fn now(&self) -> Tick {
        self.core().record.now
    }

    pub fn epoch(&self) -> u64 {
        self.core().epoch()
    }

    pub fn stats(&self) -> &Stats {
        &self.core().stats
    }

    pub fn scene(&self) -> &str {
        &self.core().record.scene_name
    }

    /// Changes when the room is made anew or goes back to a checkpoint, and not when it moves.
    pub fn timeline(&self) -> u64 {
        self.core().record.timeline
    }

    pub fn listing(&self) -> Listing {
        inspect::listing(self.core())
    }

    /// Its players, entities and traffic, for dashboards and tests.
    pub fn inspect(&self) -> Inspection<'_> {
        Inspection::new(self.core(), self.status == Status::Failed)
    }

    /// The game and its room, if it is a `G`.
    pub fn game<G: Game>(&self) -> Option<(&G, &Room<G>)> {
        (&*self.hooks.game as &dyn Any).downcast_ref().map(GameRoom::parts)
    }

    /// Runs `change` as if it were a hook, if the game is a `G`. A panic in it is the caller's own and is not contained.
    pub fn edit<G: Game, T>(&mut self, change: impl FnOnce(&mut G, &mut Room<G>) -> T) -> Option<T> {
        let result = (&mut *self.hooks.game as &mut dyn Any).downcast_mut::<GameRoom<G>>()?.edit(change);
        self.hooks.run_follow_ups();
        // No step could repeat it.
        if let Some((recorder, number)) = self.core().journal.recorder() {
            journaling::start_run(&mut self.hooks, recorder, Origin::Edited, number + 1);
        }
        Some(result)
    }
}
