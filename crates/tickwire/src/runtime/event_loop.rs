//! A worker's thread: it reads its rooms' sockets and runs their ticks, which write straight back.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use mio::{Events, Poll, Registry, Token};
use rustc_hash::FxHashMap;
use slab::Slab;
use tickwire_protocol::cache;

use super::schedule::Schedule;
use super::shard::{Batch, Instruction, Shard, ShardId};
use super::sockets::{Holder, WorkerSlot, split_token};
use super::workers::{ForEachRoom, Mailbox, WorkerMessage};
use super::{Counters, HostedRoom, Rooms};
use crate::transport::ReadBuffer;

pub(super) const MAIL: Token = Token(usize::MAX);

/// While there is traffic, the worker sleeps this long between reads instead of waking for each
/// packet. It always reads just before a tick, so no input is applied later for it; a measured ping
/// grows by half of this on average.
const NAP: Duration = Duration::from_millis(5);
const SURVEY_INTERVAL: Duration = Duration::from_secs(1);
/// Rooms move when two workers' loads differ by more than this share of a core.
const IMBALANCE: f64 = 0.15;
/// Each move takes system calls for every connection, so only this many rooms go at a time.
const MAX_MOVES: usize = 64;

/// How a turn at the messages ended.
enum Mail {
    Done,
    Left,
    Stop,
}

pub(super) struct Worker {
    all_rooms: Arc<Rooms>,
    mailbox: Arc<Mailbox>,
    poll: Poll,
    registry: Arc<Registry>,
    messages: mpsc::Receiver<WorkerMessage>,
    rooms: Slab<Box<HostedRoom>>,
    slots: FxHashMap<usize, usize>,
    shards: Slab<Shard>,
    /// An entry that its room is no longer scheduled for is out of date.
    schedule: Schedule,
    /// The slots of rooms that have been woken in this turn, and may sleep again. Finding that out takes a look at every seat.
    woken: Vec<usize>,
    buffer: ReadBuffer,
    /// Connections to read without waiting for an event.
    unread: Vec<Token>,
    turn: u32,
    surveyed: Instant,
    /// Time spent waiting since then, and writing for shards.
    idle: Duration,
    shard_time: Duration,
    checkpoint_weight: f64,
}

impl Worker {
    pub fn new(
        all_rooms: Arc<Rooms>,
        mailbox: Arc<Mailbox>,
        poll: Poll,
        messages: mpsc::Receiver<WorkerMessage>,
    ) -> io::Result<Self> {
        Ok(Self {
            all_rooms,
            mailbox,
            registry: Arc::new(poll.registry().try_clone()?),
            poll,
            messages,
            rooms: Slab::new(),
            slots: FxHashMap::default(),
            shards: Slab::new(),
            schedule: Schedule::default(),
            woken: Vec::new(),
            buffer: ReadBuffer::new(64 << 10),
            unread: Vec::new(),
            turn: 0,
            surveyed: Instant::now(),
            idle: Duration::ZERO,
            shard_time: Duration::ZERO,
            checkpoint_weight: 0.0,
        })
    }

    pub fn run(mut self) -> io::Result<()> {
        self.mailbox.note_thread();
        let mut events = Events::with_capacity(4096);
        let (mut had_traffic, mut mail) = (false, Mail::Done);
        loop {
            let rested = Instant::now();
            let mut wait = self.schedule.next_due().map(|due| due.saturating_duration_since(rested));
            if !self.unread.is_empty() || matches!(mail, Mail::Left) {
                wait = Some(Duration::ZERO);
            } else if had_traffic {
                thread::park_timeout(wait.map_or(NAP, |wait| wait.min(NAP)));
                wait = Some(Duration::ZERO);
            }
            match self.poll.poll(&mut events, wait) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }

            let now = Instant::now();
            self.idle += now - rested;
            had_traffic = false;
            let mut readable = events.iter().filter(|event| event.token() != MAIL).peekable();
            while let Some(event) = readable.next() {
                had_traffic = true;
                if let Some((Holder::Room(next), _)) = readable.peek().map(|next| split_token(next.token())) {
                    self.rooms.get(next).inspect(|room| cache::fetch::<HostedRoom>(room));
                }
                self.read(event.token(), now);
                // The end of a stream can hide behind a short read.
                if event.is_read_closed() || event.is_error() {
                    self.unread.push(event.token());
                }
            }
            mail = self.handle_messages();
            if matches!(mail, Mail::Stop) {
                return Ok(());
            }
            had_traffic |= !self.unread.is_empty();
            for token in mem::take(&mut self.unread) {
                self.read(token, now);
            }
            self.shards.iter_mut().for_each(|(_, shard)| shard.end_turn());
            self.schedule_woken();
            self.tick();
            self.schedule_woken();
            if now >= self.surveyed + SURVEY_INTERVAL {
                self.survey(Instant::now());
            }
        }
    }

    fn read(&mut self, token: Token, now: Instant) {
        let has_more = match split_token(token) {
            (Holder::Room(slot), connection) => {
                let Some(room) = self.rooms.get_mut(slot) else { return };
                room.catch_up(now);
                let has_more = room.read(connection, &mut self.buffer, now);
                self.follow_up(slot);
                has_more
            }
            (Holder::Shard(slot), connection) => self
                .shards
                .get_mut(slot)
                .is_some_and(|shard| shard.read(token, connection, &mut self.buffer, now)),
        };
        self.unread.extend(has_more.then_some(token));
    }

    /// Runs messages until there are none or a tick may be waiting.
    fn handle_messages(&mut self) -> Mail {
        let began = Instant::now();
        self.mailbox.rearm();
        while let Ok(message) = self.messages.try_recv() {
            match message {
                WorkerMessage::Adopt(room) => self.adopt(room),
                WorkerMessage::AdoptShard(shard) => self.adopt_shard(*shard),
                WorkerMessage::Instruct(shard, batch) => self.instruct(shard, batch),
                WorkerMessage::Read(token) => self.unread.push(token),
                WorkerMessage::Visit(handle, visit) => match self.slots.get(&handle.identity()) {
                    Some(&slot) => {
                        self.rooms[slot].catch_up(began);
                        visit(Some(&mut self.rooms[slot]));
                        self.follow_up(slot);
                    }
                    None => self.all_rooms.workers().send(&handle, visit),
                },
                WorkerMessage::ForEachRoom(tour) => self.tour(tour, began),
                WorkerMessage::Stop => return Mail::Stop,
            }
            if began.elapsed() > NAP {
                return Mail::Left;
            }
        }
        Mail::Done
    }

    fn tour(&mut self, tour: ForEachRoom, now: Instant) {
        let mut sleepers = Vec::new();
        tour(&mut self.rooms.iter_mut().map(|(slot, room)| {
            room.catch_up(now);
            sleepers.extend(room.machine().can_sleep().then_some(slot));
            &mut **room
        }));
        // The others are followed up after their next tick.
        sleepers.into_iter().for_each(|slot| self.follow_up(slot));
    }

    /// Runs the ticks that are due, but breaks off in time to keep input fresh for the rest.
    fn tick(&mut self) {
        let began = Instant::now();
        let mut now = began;
        while now - began < NAP
            && let Some((due, slot)) = self.schedule.pop(began)
        {
            // Each step needs what the one before it fetched.
            let upcoming = |ahead| self.rooms.get(self.schedule.upcoming(ahead)?);
            upcoming(1).inspect(|room| cache::fetch::<HostedRoom>(room));
            upcoming(0).inspect(|room| room.machine().prefetch());

            let Some(room) = self.rooms.get_mut(slot).filter(|room| room.is_scheduled_for(due)) else {
                continue;
            };
            now = room.tick(&self.all_rooms, due, now, self.checkpoint_weight);

            self.follow_up(slot);
        }
    }

    /// The place for a room or a shard that is about to be added.
    fn place(&mut self, holder: Holder) -> WorkerSlot {
        if self.rooms.is_empty() && self.shards.is_empty() {
            (self.surveyed, self.idle) = (Instant::now(), Duration::ZERO);
        }
        WorkerSlot { registry: self.registry.clone(), mailbox: self.mailbox.clone(), holder }
    }

    fn adopt_shard(&mut self, mut shard: Shard) {
        shard.arrive(self.place(Holder::Shard(self.shards.vacant_key())));
        self.shards.insert(shard);
    }

    fn instruct(&mut self, id: ShardId, batch: Batch<Instruction>) {
        let Some((slot, shard)) = self.shards.iter_mut().find(|(_, shard)| shard.id() == id) else { return };
        let began = Instant::now();
        let (runs_on, took) = (shard.obey(batch, &mut self.unread), began.elapsed());
        shard.count_time(took);
        self.shard_time += took;
        if !runs_on {
            self.shards.remove(slot);
            self.mailbox.load().remove_holder();
        }
    }

    fn adopt(&mut self, mut room: Box<HostedRoom>) {
        let slot = self.rooms.vacant_key();
        let worker = self.place(Holder::Room(slot));
        self.turn = self.turn.wrapping_add(1);
        room.arrive(worker, self.turn);
        self.slots.insert(room.handle().identity(), slot);
        self.rooms.insert(room);
        self.follow_up(slot);
    }

    fn follow_up(&mut self, slot: usize) {
        if !self.rooms[slot].follow_up(&self.all_rooms) {
            self.remove(slot).end(&self.all_rooms);
        } else if self.rooms[slot].machine().can_sleep() {
            self.woken.push(slot);
        } else if let Some(due) = self.rooms[slot].reschedule() {
            self.schedule.add(due, slot);
        }
    }

    fn schedule_woken(&mut self) {
        self.woken.sort_unstable();
        self.woken.dedup();
        for slot in self.woken.drain(..) {
            if let Some(due) = self.rooms.get_mut(slot).and_then(|room| room.reschedule()) {
                self.schedule.add(due, slot);
            }
        }
    }

    fn remove(&mut self, slot: usize) -> Box<HostedRoom> {
        let room = self.rooms.remove(slot);
        self.slots.remove(&room.handle().identity());
        self.mailbox.load().remove_holder();
        room
    }

    /// Publishes counters and load.
    fn survey(&mut self, now: Instant) {
        let elapsed = now - mem::replace(&mut self.surveyed, now);
        self.checkpoint_weight = self.rooms.iter().map(|(_, room)| room.checkpoint_weight()).sum();
        let (mut total, mut loads) = (Counters::default(), Vec::with_capacity(self.rooms.len()));
        let mut costs = FxHashMap::<&str, (f64, f64)>::default();
        for (slot, room) in &mut self.rooms {
            let recent = room.tally();
            total.add(&recent);
            loads.push((slot, recent.tick_time.div_duration_f64(elapsed)));
            if let Some(cost) = recent.cost(room.period()) {
                let (sum, rooms) = costs.entry(&room.handle().key().game).or_default();
                (*sum, *rooms) = (*sum + cost, *rooms + 1.0);
            }
        }
        for (game, (sum, rooms)) in costs {
            self.all_rooms.games()[game].totals().room_cost = sum / rooms;
        }
        total.tick_time += mem::take(&mut self.shard_time);
        self.mailbox.load().measure(&total, mem::take(&mut self.idle), elapsed);
        self.shed_rooms(loads);
    }

    /// Moves rooms to another worker that is much less busy. `loads` has each room's slot and share of a core.
    fn shed_rooms(&mut self, mut loads: Vec<(usize, f64)>) {
        let all_rooms = self.all_rooms.clone();
        let (workers, mut load) = (all_rooms.workers(), self.mailbox.load().ticks);
        let target = workers.least_busy(|_| true);
        let mut target_load = workers.mailbox(target).load().ticks;
        if load - target_load < IMBALANCE {
            return;
        }
        // A room could land beside its own shard.
        loads.retain(|&(slot, _)| self.rooms[slot].shards() == 0);
        loads.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut moves = 0;
        for (slot, room_load) in loads {
            // A move must leave this worker the busier, or the room would come straight back.
            if moves < MAX_MOVES && 2.0 * room_load <= load - target_load {
                (load, target_load, moves) = (load - room_load, target_load + room_load, moves + 1);
                let mut room = self.remove(slot);
                tracing::debug!(room = %room.handle().key(), to = target, "moved to another worker");
                room.depart();
                workers.hand_to(target, room);
            }
        }
        if moves > 0 {
            self.mailbox.load().ticks = load;
            workers.mailbox(target).load().ticks = target_load;
        }
    }
}
