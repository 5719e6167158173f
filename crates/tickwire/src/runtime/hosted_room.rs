//! A running room: its state machine, its connections, and what passes between them and the node.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tickwire_protocol::{Close, CloseCode, Hello, PlayerId};
use tickwire_room::Identity;
use tickwire_room::host::{
    Admission, HostTask, Leases, Machine, Newcomer, Parting, PlayerReport, Status, Work, WorkOutput,
};
use tokio::sync::oneshot;

use super::connections::Connections;
use super::pacing::{Checkpoints, ORIGIN};
use super::recovery::Fallback;
use super::seat_charges::SeatCharges;
use super::shard::ShardLink;
use super::sockets::WorkerSlot;
use super::tickets::TicketPlaces;
use super::ticking::Ticking;
use super::write_behind::{Update, WhenStored};
use super::{Counters, RoomHandle, Rooms};
use crate::lasting::{Order, Outcome, RoomTransaction, Transaction};
use crate::limits::Charge;
use crate::random::random;
use crate::store::{Change, Op, Population, Saved};
use crate::transport::{Connection, ReadBuffer, TransportReport};

const OVERLOAD_WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// How a room comes to be running here.
pub(crate) enum Start {
    /// With what it counts as against the address that asked for it, if that is limited.
    Made(Option<Charge>),
    Loaded,
    /// It is to close, with its hooks, as soon as it reaches a worker.
    Expired,
}

/// Why a room is to stop here, when the reason is the node's and not the game's.
enum Stop {
    Released,
    /// Another node has taken it over.
    Replaced,
}

pub(crate) struct HostedRoom {
    handle: Arc<RoomHandle>,
    machine: Machine,
    /// The machine's outbox.
    connections: Connections,
    /// As of the worker's last survey, at most a second ago.
    counters: Counters,
    ticking: Ticking,
    checkpoints: Checkpoints,
    transaction: RoomTransaction,
    fallback: Fallback,
    /// Players who have asked for a new seat, which tells matchmakers that a promise was taken up.
    arrivals: u64,
    start: Start,
    listing_is_stale: bool,
    /// The generation of the bans that its seats have been checked against.
    bans_seen: u64,
    tickets: TicketPlaces,
    is_new: bool,
    quiet_until: Instant,
    stop: Option<Stop>,
    charges: SeatCharges,
}

impl HostedRoom {
    /// `checkpoint` is the machine as it is now.
    pub fn new(handle: RoomHandle, machine: Machine, checkpoint: Vec<u8>, start: Start) -> Self {
        let now = Instant::now();
        Self {
            ticking: Ticking::new(handle.game().blueprint().settings().tick),
            handle: Arc::new(handle),
            start,
            machine,
            connections: Connections::default(),
            counters: Counters::default(),
            checkpoints: Checkpoints::new(now),
            transaction: RoomTransaction::default(),
            fallback: Fallback::new(checkpoint),
            arrivals: 0,
            listing_is_stale: true,
            bans_seen: 0,
            tickets: TicketPlaces::default(),
            is_new: true,
            quiet_until: now,
            stop: None,
            charges: SeatCharges::default(),
        }
    }

    pub fn storing_first(self, op: Option<Op>) -> Self {
        Self { transaction: RoomTransaction::starting_with(op), ..self }
    }

    pub fn handle(&self) -> &Arc<RoomHandle> {
        &self.handle
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// What it had done by the worker's last survey, and what it has done since.
    pub fn counters(&self) -> [&Counters; 2] {
        [&self.counters, self.connections.recent()]
    }

    /// `None` for a player who is away.
    pub fn transport_of(&self, player: PlayerId) -> Option<TransportReport> {
        self.connections.report(self.machine.connection_of(player)?)
    }

    pub fn shards(&self) -> usize {
        self.connections.shards()
    }

    pub(super) fn period(&self) -> Duration {
        self.ticking.period()
    }

    pub(super) fn is_scheduled_for(&self, due: Instant) -> bool {
        self.ticking.is_scheduled_for(due)
    }

    /// When it is next to tick, if the worker has yet to hear of that.
    #[inline]
    pub(super) fn reschedule(&mut self) -> Option<Instant> {
        if self.machine.can_sleep() {
            let is_awaited = self.transaction.is_awaited(&self.machine);
            self.ticking
                .sleep(if is_awaited { 0 } else { self.machine.quiet_ticks() }, self.checkpoints.due());
        }
        self.ticking.take_unscheduled()
    }

    /// Brings the clock of a room that is asleep up to `now`. This must come before anything else is done to it.
    #[inline]
    pub(super) fn catch_up(&mut self, now: Instant) {
        let slept = self.ticking.take_slept(now).into();
        if slept > 0 {
            self.machine.pass_ticks(slept);
            self.connections.recent_mut().count_slept(slept);
        }
    }

    pub(super) fn checkpoint_weight(&self) -> f64 {
        self.checkpoints.weight()
    }

    /// Puts its connections on a worker, as that one's `turn`th room.
    pub(super) fn arrive(&mut self, worker: WorkerSlot, turn: u32) {
        self.connections.move_to(Some(worker));
        self.ticking.arrive(turn);
    }

    pub(super) fn depart(&mut self) {
        self.connections.move_to(None);
    }

    pub(super) fn finish_work(&mut self, id: u64, output: Option<WorkOutput>) {
        self.machine.finish_work(id, output);
    }

    pub(super) fn deliver(&mut self, game: &str, topic: &str, payload: &[u8]) {
        if self.handle.key().game == game {
            self.machine.deliver(topic, payload);
        }
    }

    /// Returns whether the player had a seat.
    pub fn kick(&mut self, player: PlayerId, reason: &str) -> bool {
        self.machine.end_seat(player, Close::new(CloseCode::Kicked, reason), &mut self.connections)
    }

    /// Ends the seats of the users for whom `judge` gives a reason, and returns how many there were.
    pub fn end_seats(&mut self, judge: impl Fn(&str) -> Option<Close>) -> usize {
        let seats = self.machine.inspect().find_players(|_, identity| judge(&identity.user).is_some());
        let end = |seat: &&PlayerReport| {
            judge(&seat.user)
                .is_some_and(|close| self.machine.end_seat(PlayerId(seat.id), close, &mut self.connections))
        };
        seats.iter().filter(end).count()
    }

    pub fn run_event(&mut self, event: &str) -> Result<(), Close> {
        self.machine.run_event(event, &mut self.connections)
    }

    pub fn close(&mut self, reason: &str) {
        self.machine.close(reason, &mut self.connections);
    }

    /// Whether a matchmaker that saw the room as it is now would send this player here. A new room takes
    /// its first player whatever it has made of itself, since another would do the same.
    pub fn is_open_to(&self, identity: &Identity) -> bool {
        let listing = self.machine.listing();
        let untried = matches!(self.start, Start::Made(_)) && self.arrivals == 0 && listing.players == 0;
        let is_open = listing.players < listing.capacity && !listing.locked && !listing.private;
        untried || is_open || self.machine.has_seat_for(identity, false)
    }

    pub fn obey(&mut self, order: Order, answer: oneshot::Sender<Outcome>) {
        self.transaction.obey(order, answer, &mut self.machine, &mut self.connections);
    }

    pub fn honours(&self, leases: &Leases) -> bool {
        self.transaction.honours(leases)
    }

    /// What must be done before `admit`. It frees a seat for a newcomer if it can.
    pub fn admission(&mut self, hello: &Hello, identity: &Identity) -> Admission {
        if hello.resume.is_none()
            && !self.machine.has_seat_for(identity, hello.spectate)
            && let Some(player) = self.charges.giving_way(hello.spectate, &self.machine)
        {
            let close = Close::new(CloseCode::SeatGone, "too many seats were waiting for your address");
            self.machine.end_seat(player, close, &mut self.connections);
        }
        self.machine.admission(hello, identity)
    }

    pub fn admit(
        &mut self,
        connection: Connection,
        hello: &Hello,
        identity: Identity,
        leases: Leases,
        charge: Option<Charge>,
    ) {
        if hello.resume.is_none() && !hello.spectate {
            self.arrivals += 1;
            self.listing_is_stale = true;
        }

        let Some(id) = self.connections.insert(connection) else { return };
        let newcomer = Newcomer { hello, identity, secret: u128::from_le_bytes(random()) };
        if let Some(player) = self.machine.connect(id, newcomer, leases, &mut self.connections) {
            self.charges.set(player, charge);
        }
    }

    /// Stops the room, to be saved for its next owner, and tells its players to follow.
    pub fn release(&mut self) {
        self.stop.get_or_insert(Stop::Released);
        self.machine.release(&mut self.connections);
    }

    /// Stops a room that another node has taken over, without a word to the store or the game.
    pub(super) fn abandon(&mut self) {
        tracing::warn!(room = %self.handle.key(), "another node has taken this room over; stopping it here");
        self.stop = Some(Stop::Replaced);
        self.machine.release(&mut self.connections);
    }

    /// Reads a connection once. Returns whether it may have more.
    pub(super) fn read(&mut self, slot: usize, buffer: &mut ReadBuffer, now: Instant) -> bool {
        self.machine.prefetch();
        let Some(id) = self.connections.id_at(slot) else { return false };
        self.machine.prefetch_seat(id);
        let more = self.connections.fill(slot, buffer);
        while let Some(message) = self.connections.next(slot, buffer, now) {
            self.machine.receive(id, &message, now - *ORIGIN, &mut self.connections);
        }
        more
    }

    fn read_shards(&mut self) {
        let Self { connections, machine, .. } = self;
        connections.read_shards(|out, id, message, at| machine.receive(id, message, at - *ORIGIN, out));
    }

    fn spread_connections(&mut self, rooms: &Arc<Rooms>) {
        let Some(home) = *self.handle.worker() else { return };
        self.connections.spread(rooms.workers(), home, |worker| {
            let (rooms, room) = (rooms.clone(), self.handle.clone());
            let read = |room: Option<&mut Self>| room.map_or((), Self::read_shards);
            ShardLink::open(worker, move || rooms.workers().send(&room, Box::new(read)))
        });
    }

    /// Runs the tick that was `due`, and a checkpoint if it is time. Returns when it finished.
    pub(super) fn tick(
        &mut self,
        rooms: &Arc<Rooms>,
        due: Instant,
        start: Instant,
        total_weight: f64,
    ) -> Instant {
        let behind = start - due;
        self.catch_up(due);
        // A room waits for its shards as it would for its own writes, so no queue of frames can grow.
        let must_wait = self.connections.is_behind();
        let skipped = self.ticking.run(due, start) + u32::from(must_wait);
        if skipped > 0 {
            self.machine.skip_ticks(skipped.into());
        }
        if !must_wait {
            self.machine.tick(start - *ORIGIN, &mut self.connections);
            self.connections.end_tick();
        }
        let end = Instant::now();
        let recent = self.connections.recent_mut();
        if !must_wait {
            recent.count_tick(end - start);
        }
        recent.late_ticks += u64::from(behind > self.ticking.period() / 2);
        recent.skipped_ticks += u64::from(skipped);
        if skipped > 0 && end >= self.quiet_until {
            self.quiet_until = end + OVERLOAD_WARNING_INTERVAL;
            tracing::warn!(
                room = %self.handle.key(), skipped, took = ?(end - start),
                "the worker is overloaded, so this room's time is running slow"
            );
        }
        let is_awaited = self.transaction.is_awaited(&self.machine);
        if self.checkpoints.is_due(end, is_awaited) && self.machine.status() == Status::Running {
            self.checkpoint(rooms, end, total_weight);
            return Instant::now();
        }
        end
    }

    fn checkpoint(&mut self, rooms: &Arc<Rooms>, start: Instant, total_weight: f64) {
        let mut transaction = self.commit(rooms);
        let saved = transaction.as_mut().and_then(|transaction| self.saved(transaction));
        let (end, bytes) = (Instant::now(), saved.as_ref().map_or(0, Saved::size));
        let margin = self.checkpoints.taken(end, end - start, bytes, total_weight);
        self.connections.recent_mut().checkpoints += 1;
        self.connections.recent_mut().checkpoint_time += end - start;
        let Some((transaction, saved)) = transaction.zip(saved) else { return };

        let update =
            self.update(rooms, Change::Checkpoint(Saved { margin, ..saved }), transaction, Vec::new());
        rooms.store(&self.handle, update);
    }

    fn commit(&mut self, rooms: &Rooms) -> Option<Transaction> {
        let (room, commit) = (self.handle.key(), self.machine.commit(&mut self.connections));
        let commit =
            commit.inspect_err(|close| tracing::error!(%room, reason = ?close.reason, "cannot save")).ok()?;
        Some(self.transaction.complete(commit, room, self.handle.game().blueprint(), rooms))
    }

    fn saved(&mut self, transaction: &mut Transaction) -> Option<Saved> {
        // A room that keeps panicking would only do so again if it were loaded unasked.
        let unfinished = self.machine.is_unfinished() && !self.fallback.has_given_up();
        Some(Saved { unfinished, ..self.fallback.update(transaction.checkpoint.take()?) })
    }

    /// Joins a change to what must follow it. `work` is that of a room which will not be here to start it.
    fn update(
        &mut self,
        rooms: &Arc<Rooms>,
        change: Change,
        transaction: Transaction,
        work: Vec<Work>,
    ) -> Update {
        let Transaction { ops, mark, partings, waiters, .. } = transaction;
        if mark.is_none() && work.is_empty() {
            return change.into();
        }
        let take = |parting: Parting| {
            Some((self.connections.take(parting.connection, parting.close.code)?, parting))
        };
        let partings: Vec<_> = partings.into_iter().filter_map(take).collect();
        let (follow_up, rooms, room) = (rooms.follow_up_on(&ops), rooms.clone(), self.handle.clone());
        let when_stored: WhenStored = Box::new(move || {
            let open_gate = move |room: Option<&mut Self>| {
                room.zip(mark).map_or((), |(room, mark)| room.machine.stored(mark))
            };
            rooms.workers().send(&room, Box::new(open_gate));
            for (connection, Parting { frame, close, .. }) in partings {
                tokio::spawn(async move {
                    let Ok(mut connection) = connection.await else { return };
                    frame.into_iter().for_each(|frame| drop(connection.send(&frame)));
                    connection.close(&close);
                });
            }
            waiters.into_iter().for_each(|waiter| waiter.answer());
            work.into_iter().for_each(|work| rooms.start_work(&room, work));
            follow_up();
        });
        Update::new(change, ops, Some(when_stored))
    }

    /// Follows up on whatever the machine was just asked to do. Returns whether the room runs on.
    pub(super) fn follow_up(&mut self, rooms: &Arc<Rooms>) -> bool {
        self.ticking.wake();
        if let Start::Expired = self.start {
            self.start = Start::Loaded;
            self.close("nobody came back in time");
        }
        self.enforce_bans(rooms);
        if self.machine.status() == Status::Failed && self.stop.is_none() {
            self.recover(rooms);
        }
        while let Some(id) = self.connections.next_lost() {
            self.machine.disconnect(id);
        }
        // A panic goes back to the first checkpoint, so what that one has caused cannot be left for the second.
        if std::mem::take(&mut self.is_new)
            && self.machine.status() == Status::Running
            && self.transaction.is_awaited(&self.machine)
        {
            self.checkpoint(rooms, Instant::now(), 0.0);
        }
        while let Some(task) = self.machine.poll_task() {
            match task {
                HostTask::ListingChanged => self.listing_is_stale = true,
                HostTask::TicketsChanged => self.tickets.note_change(),
                HostTask::Announce { topic, payload } => {
                    rooms.announce(&self.handle.key().game, &topic, &payload)
                }
                HostTask::Work(work) => rooms.start_work(&self.handle, work),
                HostTask::SeatChanged(player) => self.charges.update(player, &self.machine),
            }
        }
        let running = self.stop.is_none()
            && match self.machine.status() {
                Status::Running => true,
                // A world that cannot be stored could not be opened again either.
                Status::Dormant => rooms.cannot_store() && !self.fallback.has_given_up(),
                Status::Closed | Status::Failed => false,
            };
        if running && self.connections.has_grown() {
            self.spread_connections(rooms);
        }
        self.connections.flush();
        if running && self.tickets.have_changed() {
            self.offer_tickets(rooms);
        }
        if running && std::mem::take(&mut self.listing_is_stale) {
            rooms.list(&self.handle, self.machine.listing(), self.arrivals);
        }
        running
    }

    #[cold]
    fn offer_tickets(&mut self, rooms: &Arc<Rooms>) {
        let (owner, room) = (rooms.clone(), self.handle.clone());
        let settle = move |ticket, settlement| {
            let visit =
                |room: Option<&mut Self>| room.map_or((), |room| room.machine.settle(ticket, settlement));
            owner.workers().send(&room, Box::new(visit));
        };
        self.tickets.update(
            self.handle.key(),
            &self.machine,
            |game| Some(rooms.games().get(game)?.queue()),
            settle,
        );
    }

    /// A room that has just been loaded, or has gone back to a checkpoint, may have seats from before a ban.
    #[inline]
    fn enforce_bans(&mut self, rooms: &Rooms) {
        let generation = rooms.bans().generation();
        if self.bans_seen != generation && self.stop.is_none() && self.machine.status() == Status::Running {
            self.bans_seen = generation;
            self.end_seats(|user| rooms.bans().refusal(user));
        }
    }

    /// A panic is a crash of this room alone: it goes back to its checkpoint, and its players resume.
    #[cold]
    fn recover(&mut self, rooms: &Arc<Rooms>) {
        self.transaction.roll_back();
        let Some(machine) =
            self.fallback.recover(self.handle.game().blueprint(), &mut self.machine, Instant::now())
        else {
            return;
        };
        discard(std::mem::replace(&mut self.machine, machine));
        self.tickets = TicketPlaces::default();
        if self.machine.status() == Status::Running {
            tracing::warn!(room = %self.handle.key(), "the room has gone back to its last checkpoint");
            self.connections
                .close_all(&Close::new(CloseCode::Moving, "the room is going back to its checkpoint"));
            self.charges = SeatCharges::default();
            self.bans_seen = 0;
            self.listing_is_stale = true;
            // So that another panic does not bring back the player who has just been removed.
            self.checkpoint(rooms, Instant::now(), 0.0);
        } else {
            tracing::error!(room = %self.handle.key(), "the room keeps failing, so it has been ended from its checkpoint");
        }
    }

    /// Moves the recent counts into the totals, and returns them with only the time that this worker spent.
    pub(super) fn tally(&mut self) -> Counters {
        let mut recent = std::mem::take(self.connections.recent_mut());
        let tick_time = recent.tick_time;
        recent.tick_time += self.connections.take_shard_time();
        recent.events = std::array::from_fn(|index| {
            Counters::EVENTS[index].1(self.machine.stats()).saturating_sub(self.counters.events[index])
        });
        self.counters.add(&recent);
        self.handle.game().totals().counters.add(&recent);
        if let (Start::Made(Some(maker)), Some(cost)) = (&mut self.start, recent.cost(self.ticking.period()))
        {
            maker.set_room_cost(cost);
        }
        Counters { tick_time, ..recent }
    }

    /// The room's last write, which its remaining work waits for too. `goes_on` says that it is to be loaded again.
    fn last_update(&mut self, rooms: &Arc<Rooms>, goes_on: bool) -> Update {
        let Some(mut transaction) = self.commit(rooms) else {
            // A bug must not cost a persistent world: its last checkpoint stays.
            return if goes_on || self.handle.game().is_persistent() {
                Change::Release(None)
            } else {
                Change::Remove
            }
            .into();
        };
        let change =
            self.saved(&mut transaction).map_or(Change::Remove, |saved| Change::Release(Some(saved)));
        let work = self.machine.take_waiting_work();
        self.update(rooms, change, transaction, work)
    }

    pub(super) fn end(mut self, rooms: &Arc<Rooms>) {
        let (stop, status) = (self.stop.take(), self.machine.status());
        let update = match stop {
            Some(Stop::Replaced) => None,
            _ => Some(self.last_update(rooms, stop.is_some() || status == Status::Dormant)),
        };
        self.connections.close_all(&match (stop, status) {
            (None, Status::Failed) => Close::new(CloseCode::RoomFailed, "the room has failed"),
            _ => Close::new(CloseCode::Moving, "the room is moving"),
        });
        self.tally();
        *self.handle.worker() = None;
        self.handle.publish(Population::default(), None);
        match update {
            Some(update) => rooms.store(&self.handle, update),
            None => rooms.forget(&self.handle),
        }
        discard(self.machine);
    }
}

/// A game's `Drop` is game code too, and must not take the worker with it.
fn discard(machine: Machine) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(machine)));
}
