//! The parts of a room that do not depend on the game's types, and the few operations that span several of them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::{Close, CloseCode, Contract, Control, Data, EntityId, PlayerId, Tick, Welcome};

use crate::buffers::kept_shared;
use crate::calls::{Message, Outgoing, Recipients};
use crate::definition::Definition;
use crate::host_tasks::{HostTask, HostTasks};
use crate::journal::{Journal, Step};
use crate::lasting::{Lasting, Output, Parting};
use crate::loaded::Loaded;
use crate::matchmaking::{Settlement, Tickets};
use crate::owner_writes::OwnerWrites;
use crate::replication::Pages;
use crate::rewind::Trails;
use crate::rng::Rng;
use crate::seat::{
    ConnectionId, Contact, EndedSeat, FrameContext, Outbox, PredictedSpawns, Seat, SeatConnection, Seats,
    Secret, Token, keep_last_frames, seat_gone, send_frames,
};
use crate::stats::Stats;
use crate::topics::Topics;
use crate::world::World;

/// How many ended seats a room remembers the reason for.
const ENDED_SEATS: usize = 256;

/// The part of a room that is saved as it is.
#[derive(Data, Default)]
pub(crate) struct RoomRecord {
    pub id: String,
    pub now: Tick,
    pub timeline: u64,
    pub scene: u64,
    pub scene_name: String,
    pub last_player: PlayerId,
    /// Set by the game; otherwise the settings decide.
    pub capacity: Option<u32>,
    pub locked: bool,
    pub private: bool,
    pub metadata: BTreeMap<String, String>,
    pub topics: Topics,
    pub outgoing: Vec<Outgoing>,
    pub farewells: VecDeque<EndedSeat>,
    /// The users for whom a seat is kept, and until when.
    pub expected: BTreeMap<String, Tick>,
    pub tickets: Tickets,
    /// The reason, once the game has asked to close.
    pub closing: Option<String>,
    /// The bits of its recording's name, or 0 if no host has had a recorder.
    pub recording: u64,
    /// The game has asked for it to be recorded.
    pub is_recorded: bool,
}

/// Each public field is a part that keeps its own rules. No part is given the whole, or can name it.
pub(crate) struct RoomCore {
    pub definition: Arc<Definition>,
    pub record: RoomRecord,
    pub rng: Rng,
    pub world: World,
    pub owner_writes: OwnerWrites,
    pub trails: Trails,
    pub seats: Seats,
    pub predicted: PredictedSpawns,
    pub tasks: HostTasks,
    pub lasting: Lasting,
    pub stats: Stats,
    pub journal: Journal,
    /// By ticket, for the next tick. They are not saved: a room that is loaded offers its tickets again.
    settlements: Vec<(String, Settlement)>,
    /// When the room last had a seat, by the clock for timeouts.
    occupied: Tick,
    /// The game has no `tick` hook. That is known from the first tick.
    can_sleep: bool,
    pages: Pages,
    epoch: u64,
    /// Why the room was loaded, until the game has been told.
    loaded: Option<Loaded>,
    /// Ticks that the host has given up since the room was made or loaded.
    skipped: u64,
    /// Since the last frames.
    scene_changed: bool,
    views_changed: bool,
}

impl RoomCore {
    pub fn new<G: Contract>(definition: Arc<Definition>, epoch: u64) -> Self {
        Self {
            world: World::new::<G>(definition.clone()),
            pages: Pages::new(&definition),
            definition,
            record: RoomRecord::default(),
            rng: Rng::new(0),
            owner_writes: OwnerWrites::default(),
            trails: Trails::default(),
            seats: Seats::default(),
            predicted: PredictedSpawns::default(),
            tasks: HostTasks::default(),
            lasting: Lasting::default(),
            settlements: Vec::new(),
            stats: Stats::default(),
            journal: Journal::default(),
            occupied: Tick(0),
            can_sleep: false,
            epoch,
            loaded: None,
            skipped: 0,
            scene_changed: false,
            views_changed: false,
        }
    }

    pub fn pages(&self) -> &Pages {
        &self.pages
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The clock for timeouts. Unlike room time, it does not slow down when the host is overloaded.
    #[inline]
    pub fn elapsed(&self) -> Tick {
        self.record.now + self.skipped
    }

    #[inline]
    pub fn send_every(&self) -> u64 {
        self.definition.settings.send_every.into()
    }

    /// The number of the last frame that was due by now. Replication and clients count time in these.
    #[inline]
    pub fn frame(&self) -> Tick {
        Tick(self.record.now.0 / self.send_every())
    }

    /// The ticks since the room last had a seat or kept one, by the clock for timeouts.
    #[inline]
    pub fn empty_for(&self) -> u64 {
        self.elapsed().since(self.occupied)
    }

    #[inline]
    pub fn set_empty_for(&mut self, ticks: u64) {
        self.occupied = self.elapsed() - ticks;
    }

    #[inline]
    pub fn can_sleep(&self) -> bool {
        self.can_sleep
    }

    /// Notes that the game has no `tick` hook.
    pub fn allow_sleep(&mut self) {
        self.can_sleep = true;
    }

    /// Why the room was loaded, if the game has yet to be told.
    pub fn loaded(&self) -> Option<Loaded> {
        self.loaded
    }

    /// Returns what the game was to be told until now.
    pub fn replace_loaded(&mut self, why: Option<Loaded>) -> Option<Loaded> {
        std::mem::replace(&mut self.loaded, why)
    }

    pub fn note_view_change(&mut self) {
        self.views_changed = true;
    }

    /// Keeps how a ticket's wait has ended, for the next tick.
    pub fn add_settlement(&mut self, ticket: String, settlement: Settlement) {
        self.journal.note(|| Step::Settle { ticket: ticket.clone(), settlement: settlement.clone() });
        self.settlements.push((ticket, settlement));
    }

    pub fn take_settlements(&mut self) -> Vec<(String, Settlement)> {
        std::mem::take(&mut self.settlements)
    }

    /// Whether matchmaking has anything for the next tick to do or to watch.
    #[inline]
    pub fn has_matchmaking(&self) -> bool {
        !self.settlements.is_empty() || self.record.tickets.has_promises()
    }

    /// Repeats the steps whose effects are in no checkpoint, for a replay that starts here.
    pub fn repeat_unsaved_steps(&mut self) {
        let Self { journal, seats, settlements, .. } = self;
        for seat in seats.iter().filter(|seat| seat.contact() != Contact::Good) {
            journal.note(|| Step::Contact { player: seat.record.player, contact: seat.contact() });
        }
        for (ticket, settlement) in settlements {
            journal.note(|| Step::Settle { ticket: ticket.clone(), settlement: settlement.clone() });
        }
    }

    /// Moves the clock over ticks in which nothing would happen.
    pub fn pass_ticks(&mut self, ticks: u64) {
        self.record.now = self.record.now + ticks;
        self.journal.note_time(Step::Pass { ticks }, self.record.now);
        self.set_empty_for(0);
    }

    /// The ticks for which a client that is well may say nothing.
    pub fn longest_lull(&self) -> u64 {
        let intervals = &self.definition.intervals;
        intervals.lull
            + if self.can_sleep { intervals.frames.sleeping_heartbeat * self.send_every() } else { 0 }
    }

    /// Whether anything has happened that the next frame will tell of, or could.
    pub fn has_news(&self) -> bool {
        let has_changes = self.scene_changed
            || self.views_changed
            || !self.world.touched().is_empty()
            || !self.world.ruled().is_empty()
            || !self.world.links().chosen().is_empty();
        has_changes || !self.record.outgoing.is_empty() || self.lasting.profiles.has_unsent()
    }

    /// Whether calls or replies may be waiting for the seat's client, for the next frame or for the store.
    pub fn owes_a_frame(&self, seat: &Seat) -> bool {
        let calls = &seat.record.calls;
        seat.connection().is_some()
            && (!self.record.outgoing.is_empty() || calls.has_held() || calls.has_unsent())
    }

    pub fn skip_ticks(&mut self, ticks: u64) {
        // No player can have been heard while the host stood still, so a long pause counts as a short one.
        self.skipped += ticks.min(self.definition.intervals.second);
    }

    /// How long a seat that lost its connection at the room time `since` has waited, by the clock for timeouts.
    pub fn waited(&self, seat: &Seat, since: Tick) -> u64 {
        self.record.now.since(since) + seat.skipped_while_waiting(self.skipped)
    }

    pub fn capacity(&self) -> u32 {
        self.record.capacity.unwrap_or(self.definition.settings.capacity)
    }

    pub fn has_free_seat(&self, spectator: bool) -> bool {
        if spectator {
            self.seats.taken(true) < self.definition.settings.spectators
        } else {
            self.players_seats() < self.capacity()
        }
    }

    /// How many are taken or kept.
    pub fn players_seats(&self) -> u32 {
        self.seats.taken(false) + self.record.expected.len() as u32
    }

    /// The players' seats that nobody is expected in, and that are free or are being left.
    pub fn unclaimed_seats(&self) -> u32 {
        let staying = self.seats.iter().filter(|seat| seat.is_seated() && !seat.record.spectator).count();
        self.capacity().saturating_sub((staying + self.record.expected.len()) as u32)
    }

    /// Keeps a seat for each of these users, for as long as a reservation lasts.
    pub fn expect(&mut self, users: impl IntoIterator<Item = String>) {
        let settings = &self.definition.settings;
        let until = self.record.now + settings.ticks(settings.reservation_timeout);
        self.record.expected.extend(users.into_iter().map(|user| (user, until)));
        self.tasks.push(HostTask::ListingChanged);
    }

    /// Adds to the next checkpoint's transaction, and makes the running hook's replies wait for that.
    pub fn emit(&mut self, output: Output) {
        self.lasting.touch();
        self.lasting.outputs.push(output);
        self.tasks.hurry();
    }

    /// Decides whether the replies of a hook, and of those that it gave cause for, wait for the store.
    #[inline]
    pub fn finish_hook(&mut self) {
        let Self { lasting, seats, tasks, definition, .. } = self;
        let must_wait = |player| seats.get_mut(player).into_iter().for_each(|seat| seat.await_store(tasks));
        lasting.finish_hook(|| definition.settings.persistent, must_wait);
    }

    /// Closes a connection that has no seat: at once, unless that would tell of something which is not yet stored.
    pub fn part(
        &mut self,
        connection: ConnectionId,
        frame: Option<Vec<u8>>,
        close: &Close,
        out: &mut dyn Outbox,
    ) {
        if frame.is_some() || close.code == CloseCode::Transferred {
            self.lasting.partings.push(Parting { connection, frame, close: close.clone() });
            self.tasks.hurry();
        } else {
            out.close(connection, close);
        }
    }

    pub fn despawn(&mut self, id: EntityId) -> bool {
        for rider in self.world.riders(id) {
            if self.world.entity(rider).is_some_and(|it| self.definition.kind(it.kind).despawns_with_parent) {
                self.despawn(rider);
            } else {
                self.world.change_parent(rider, None);
            }
        }
        let despawned = id != EntityId::ROOM && self.world.despawn(id);
        if despawned {
            self.record.topics.forget(id);
        }
        despawned
    }

    pub fn change_scene(&mut self, name: String) {
        let left_behind = self.world.living().filter(|entity| !entity.traits.carried_over);
        for id in left_behind.map(|entity| entity.id).collect::<Vec<EntityId>>() {
            self.despawn(id);
        }
        self.record.topics.remove_zones();
        self.record.scene += 1;
        self.record.scene_name = name;
        self.scene_changed = true;
    }

    pub fn send(&mut self, to: Recipients, observing: Option<EntityId>, message: Message) {
        self.record.outgoing.push(Outgoing { to, observing, message });
    }

    pub fn reply<R: Data>(&mut self, player: PlayerId, number: u64, reply: &Result<R, String>) {
        // A viewer would take it for the answer to a request of their own.
        if self.journal.is_replay {
            return;
        }
        self.lasting.note_asker(player);
        self.send(Recipients::One(player), None, Message::reply(number, reply, self.record.scene));
    }

    /// Gives a seat its new connection, and sends the welcome.
    pub fn welcome(
        &mut self,
        connection: ConnectionId,
        player: PlayerId,
        calls_handled: u64,
        out: &mut dyn Outbox,
    ) -> Result<(), Close> {
        let welcome = Control::Welcome(Box::new(self.attach(connection, player, calls_handled)?)).encode();
        self.pages.count_welcome(welcome.len());
        out.send(connection, &welcome);
        Ok(())
    }

    /// Gives a seat its new connection, and returns the welcome.
    pub fn attach(
        &mut self,
        connection: ConnectionId,
        player: PlayerId,
        calls_handled: u64,
    ) -> Result<Welcome, Close> {
        let frame = self.frame();
        let seat = self.seats.get_mut(player).ok_or_else(seat_gone)?;
        if let Some(close) = seat.ending() {
            return Err(close.clone());
        }
        let (room, seat) = (&self.record, &mut seat.record);
        seat.welcomed = self.epoch;
        let welcome = Welcome {
            room: room.id.clone(),
            token: Token { player, secret: seat.secret, epoch: self.epoch }.to_string(),
            player,
            epoch: self.epoch,
            timeline: room.timeline.max(seat.timeline),
            tick: frame,
            send_every: self.definition.settings.send_every,
            seconds_per_tick: self.definition.settings.tick.as_secs_f64(),
            commands_applied: seat.commands_applied,
            calls_delivered: seat.calls.restart(calls_handled),
            last_input: seat.last_input,
            scene: room.scene,
            scene_name: room.scene_name.clone(),
            user: seat.identity.user.clone(),
            schema: self.definition.schema.clone(),
        };
        let applied = welcome.commands_applied;
        self.seats
            .attach(player, SeatConnection::new(connection, frame, self.elapsed(), room.scene, applied));
        self.tasks.push(HostTask::ListingChanged);
        if self.definition.settings.send_profile {
            self.lasting.profiles.note_unsent(player);
        }
        self.update_contact(player);
        Ok(welcome)
    }

    /// Brings what the game can know of a seat's connection up to date. In a replay, that comes from the recording.
    pub fn update_contact(&mut self, player: PlayerId) {
        let (elapsed, lull) = (self.elapsed(), self.longest_lull());
        let Some(seat) = self.seats.get_mut(player).filter(|_| !self.journal.is_replay) else { return };
        if let Some(contact) = seat.update_contact(elapsed, lull) {
            self.journal.note(|| Step::Contact { player, contact });
        }
    }

    /// For a reason that is not the game's. One that the game has given comes first.
    pub fn close_after_next_tick(&mut self, reason: String) {
        self.journal.note(|| Step::Closing { reason: reason.clone() });
        self.record.closing.get_or_insert(reason);
    }

    /// Notes that the room, and no player, is ending every connection.
    pub fn release_seats(&mut self) {
        self.journal.note(|| Step::Release);
        self.seats.stop_keeping_left();
        let now = self.record.now;
        self.seats.iter_mut().filter(|seat| seat.is_seated()).for_each(|seat| seat.record.follow_room(now));
    }

    /// Returns the player whose seat must end, and why, if the packet is a bad one.
    pub fn receive(
        &mut self,
        connection: ConnectionId,
        packet: &[u8],
        clock: Duration,
    ) -> Option<(PlayerId, Close)> {
        let clocks = (self.record.now, self.elapsed(), clock);
        let seat = self.seats.on_connection(connection)?;
        let close = seat.receive(packet, clocks, &self.world, &mut self.stats).err()?;
        Some((seat.record.player, close))
    }

    /// Takes a seat's connection away, and returns it.
    pub fn detach(&mut self, player: PlayerId) -> Option<ConnectionId> {
        if let Some(seat) = self.seats.get_mut(player) {
            seat.start_waiting(&mut self.pages, self.skipped);
        }
        self.tasks.push(HostTask::SeatChanged(player));
        self.tasks.push(HostTask::ListingChanged);
        let connection = self.seats.detach(player);
        self.update_contact(player);
        connection
    }

    /// As [`detach`](Self::detach), and tells the client why.
    pub fn close_connection(&mut self, player: PlayerId, close: &Close, out: &mut dyn Outbox) {
        if let Some(connection) = self.detach(player) {
            out.close(connection, close);
        }
    }

    /// Starts to end a seat, unless it is ending already. Its `leave` hook is then due.
    pub fn end_seat(&mut self, player: PlayerId, close: &Close) {
        let Close { code, reason } = close;
        let is_ordinary = matches!(
            code,
            CloseCode::Left | CloseCode::RoomClosed | CloseCode::SeatGone | CloseCode::Transferred
        );
        if self.seats.end(player, close) && !is_ordinary {
            tracing::info!(room = ?self.record.id, %player, code = code.name(), ?reason, "a player was removed");
        }
    }

    /// As [`end_seat`](Self::end_seat), for a reason that is not the game's, and that a replay could not work out.
    pub fn end_seat_from_outside(&mut self, player: PlayerId, close: &Close) {
        self.journal.note(|| Step::End { player, code: close.code.number(), reason: close.reason.clone() });
        self.end_seat(player, close);
    }

    /// Ends a seat whose log of calls is full. In a replay that is the viewer's doing, and no player's.
    fn overflow(&mut self, player: PlayerId) {
        if !self.journal.is_replay {
            let close =
                Close::new(CloseCode::Overflow, "too many calls and replies were waiting to be delivered");
            self.end_seat_from_outside(player, &close);
        }
    }

    /// Finishes with a seat whose `leave` hook has run. Returns the party that loses its place in a queue by that.
    pub fn vacate(&mut self, player: PlayerId) -> Vec<PlayerId> {
        for id in self.world.owned(player).to_vec().into_iter().rev() {
            if self.world.entity(id).is_some_and(|entity| entity.traits.stays) {
                self.world.set_owner(id, None, false);
            } else {
                self.despawn(id);
            }
        }
        self.seats.mark_left(player);
        let Some(ticket) = self.record.tickets.take_party_of(player) else { return Vec::new() };
        self.tasks.push(HostTask::TicketsChanged);
        ticket.players
    }

    /// Removes the seat of a player who has left, and closes its connection.
    pub fn remove_seat(&mut self, player: PlayerId, out: &mut dyn Outbox) {
        let Some(close) = self.seats.even_if_left(player).and_then(Seat::ending).cloned() else { return };
        let connection = self.detach(player);
        let Some(mut seat) = self.seats.remove(player) else { return };
        if let Some(connection) = connection {
            self.part(connection, seat.take_last_frame(), &close, out);
        }
        if let Some(team) = seat.record.team {
            self.world.keep_dead_on_team(player, team);
        }
        seat.shown_mut().retain(|_, _| false);
        seat.apply_shown(&mut self.pages, &self.world);
        // A transfer is remembered by its reservation.
        if !matches!(close.code, CloseCode::Left | CloseCode::SeatGone | CloseCode::Transferred) {
            self.remember_ending(player, seat.record.secret, close);
        }
    }

    /// Keeps the reason for whoever comes back with this secret.
    pub fn remember_ending(&mut self, player: PlayerId, secret: Secret, Close { code, reason }: Close) {
        let ended = &mut self.record.farewells;
        ended.drain(..(ended.len() + 1).saturating_sub(ENDED_SEATS));
        ended.push_back(EndedSeat { player, secret, code: code.number(), reason });
    }

    /// Brings the grid and each player's sight up to date with the tick's moves. Returns whether anyone may be shown entities one
    /// by one.
    pub fn update_interest(&mut self) -> bool {
        self.views_changed = false;
        if self.world.is_indexed() {
            self.world.reindex();
        }
        let frame = self.frame();
        self.owner_writes.correct_all(&mut self.world, self.record.now);
        self.trails.record(&mut self.world, frame);
        let mut must_choose = !self.world.ruled().is_empty() || !self.world.links().is_empty();
        for seat in self.seats.iter_mut() {
            seat.update_sight(&self.world);
            must_choose |= seat.sight().needs_choosing();
        }
        must_choose
    }

    /// Takes a loaded world as what clients hold already, so that the first tick is compared with it. An entity that dies in
    /// that tick then has observers for its last call, and one that the game moves in it corrects its owner.
    pub fn assume_sent(&mut self, restore_shown: impl FnOnce(&mut Seats, &World)) {
        self.update_interest();
        let frame = self.frame();
        self.seats.encode(&mut self.pages, &self.world, frame);
        restore_shown(&mut self.seats, &self.world);
        self.seats.arrange(&mut self.pages, &self.world);
    }

    /// Sends a player their profile, ahead of this tick's replies.
    pub fn send_profile(&mut self, player: PlayerId, message: Message) {
        let Self { seats, tasks, definition, .. } = self;
        if seats
            .get_mut(player)
            .is_some_and(|it| !it.log_profile(message, tasks, &definition.settings.limits))
        {
            self.overflow(player);
        }
    }

    /// Ends the hooks of a tick. Returns whether it has a frame.
    #[inline]
    pub fn finish_hooks(&mut self) -> bool {
        // An entity that was spawned and despawned in one tick never was, and so neither were its calls.
        let fleeting = self.world.take_fleeting();
        if !fleeting.is_empty() {
            self.record
                .outgoing
                .retain(|call| call.observing.is_none_or(|id| fleeting.binary_search(&id).is_err()));
        }
        let has_frame = self.record.now.0.is_multiple_of(self.send_every()) || self.record.closing.is_some();
        // One that lives for less than a frame is not sent, but its calls are, to those who have its cell in view.
        if !has_frame && self.world.is_indexed() {
            self.world.reindex();
        }
        has_frame
    }

    /// Sends each client what changed since the last frame.
    pub fn broadcast(&mut self, clock: Duration, out: &mut dyn Outbox) {
        // A room that is closing does not wait for its last frame's time.
        let tick = Tick(self.record.now.0.div_ceil(self.send_every()));
        self.predicted.deliver(self.record.now, &self.world, &mut self.seats);
        let Self { record, world, seats, tasks, stats, .. } = self;
        seats.stop_keeping_left();
        for player in seats.log_calls(record.outgoing.drain(..), world, tasks, stats) {
            self.overflow(player);
        }
        let Self { definition, record, world, seats, pages, stats, .. } = self;
        record.outgoing.shrink_to(kept_shared::<Outgoing>());
        let (scene, scene_name) = (record.scene, record.scene_name.as_str());
        let context =
            FrameContext { tick, clock, scene, scene_name, intervals: &definition.intervals.frames };
        seats.encode(pages, world, tick);
        // Clients leave a scene before the next one's entities are in any page, so none lands in the old scene.
        if std::mem::take(&mut self.scene_changed) {
            let in_old_scene = |seat: &Seat| seat.connection().is_some_and(|it| it.scene() != scene);
            send_frames(seats, in_old_scene, &context, pages, stats, out);
        }
        seats.arrange(pages, world);
        if record.closing.is_some() || seats.any_is_ending() {
            keep_last_frames(seats, record.closing.is_some(), &context, pages, stats);
        }
        send_frames(seats, |_| true, &context, pages, stats, out);
        pages.finish_tick();
        for &id in self.world.despawned() {
            self.owner_writes.forget(id);
            self.trails.forget(id);
        }
        self.world.finish_tick();
    }
}
