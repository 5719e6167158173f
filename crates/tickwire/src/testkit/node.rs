//! A server's rooms, joins and writes, in one thread and on the virtual clock.

use std::collections::{BTreeMap, VecDeque};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tickwire_protocol::{Close, CloseCode, Hello};
use tickwire_room::Identity;
use tickwire_room::host::{
    Admission, Blueprint, ConnectionId, Leases, Machine, Newcomer, Outbox, Parting, Restore, Setup, Status,
    bad_reservation,
};

use super::queues::TestQueues;
use super::recorder::TestRecorder;
use super::running_room::RunningRoom;
use super::store::TestStore;
use crate::lasting::{Catalog, Outcome, RoomTransaction, Transaction, leases, made_rooms, reservations};
use crate::matchmaking::matches;
use crate::store::RoomKey;

/// How long a stored room waits for someone to come back. It is shorter than on a server, to keep tests quick.
const EXPIRY: Duration = Duration::from_secs(45);

/// A client on its way to a seat.
pub(super) struct TestJoin {
    pub connection: ConnectionId,
    pub hello: Hello,
    pub identity: Identity,
    pub secret: u128,
}

/// What is left to do when a task has finished.
enum Next {
    Nothing,
    /// `is_reserved` says that the store has their reservation.
    Enter {
        join: Box<TestJoin>,
        room: RoomKey,
        is_reserved: bool,
        leased: Option<Leases>,
    },
    Refuse(ConnectionId, Close),
}

struct PendingCommit {
    due: Duration,
    room: RoomKey,
    transaction: Transaction,
    is_last: bool,
}

pub(super) struct TestNode {
    store: Rc<TestStore>,
    rooms: BTreeMap<RoomKey, RunningRoom>,
    /// A `TestRoom`'s room. Every client joins it, and it stays as it ends, for the test to look at.
    only: Option<RoomKey>,
    connections: BTreeMap<ConnectionId, RoomKey>,
    tasks: Vec<Pin<Box<dyn Future<Output = Next>>>>,
    writes: VecDeque<PendingCommit>,
    /// Each with whether its room did nothing after it.
    checkpoints: BTreeMap<RoomKey, (Vec<u8>, bool)>,
    /// When the rooms that the last crash or restart left in the store expire.
    revival: Option<Duration>,
    last_epoch: u64,
    panics: u64,
    queues: TestQueues,
    /// What was wrong with the first round that a matchmaker lost.
    matchmaking_fault: Option<String>,
    recorder: Option<Arc<TestRecorder>>,
}

fn moving() -> Close {
    Close::new(CloseCode::Moving, "the room is moving")
}

fn unavailable() -> Close {
    Close::new(CloseCode::Unavailable, "the room cannot be opened just now")
}

impl TestNode {
    pub fn new(store: TestStore) -> Self {
        let (rooms, connections, tasks, writes, checkpoints) = Default::default();
        Self {
            store: Rc::new(store),
            rooms,
            only: None,
            connections,
            tasks,
            writes,
            checkpoints,
            revival: None,
            last_epoch: 0,
            panics: 0,
            queues: TestQueues::default(),
            matchmaking_fault: None,
            recorder: None,
        }
    }

    /// Makes `machine` the only room, in place of any other.
    pub fn run_only(&mut self, blueprint: Blueprint, mut machine: Machine) {
        self.store = Rc::new(self.store.for_games(vec![blueprint.clone()]));
        self.restore_profiles(&blueprint, &mut machine);
        let key = RoomKey { game: blueprint.name().to_owned(), id: machine.listing().id };
        self.rooms =
            [(key.clone(), RunningRoom::new(blueprint, machine, Vec::new(), self.store.now()))].into();
        (self.only, self.tasks, self.connections) = (Some(key), Vec::new(), BTreeMap::new());
    }

    /// Records every room that starts from now on.
    pub fn record(&mut self) {
        self.recorder = Some(TestRecorder::new());
        self.replace_games(self.store.blueprints().cloned().collect());
    }

    /// The game, with the node's recorder if it has one.
    pub fn recording(&self, mut game: Blueprint) -> Blueprint {
        self.recorder.iter().for_each(|recorder| game.record_with(recorder.clone()));
        game
    }

    #[track_caller]
    pub fn recorder(&self) -> &TestRecorder {
        self.recorder.as_ref().expect("nothing is recorded; call `record` when the test is set up")
    }

    /// Each as it would be if its room stopped now.
    #[track_caller]
    pub fn recordings(&self) -> Vec<Vec<u8>> {
        self.recorder().recordings(self.rooms.values().filter_map(|room| room.machine.open_segment()))
    }

    pub fn stored_rooms(&self) -> Vec<(RoomKey, Vec<u8>)> {
        self.checkpoints.iter().map(|(key, (bytes, _))| (key.clone(), bytes.clone())).collect()
    }

    pub fn store(&self) -> &Rc<TestStore> {
        &self.store
    }

    pub fn rooms(&self) -> &BTreeMap<RoomKey, RunningRoom> {
        &self.rooms
    }

    pub fn rooms_mut(&mut self) -> impl Iterator<Item = (&RoomKey, &mut RunningRoom)> {
        self.rooms.iter_mut()
    }

    /// How often game code has panicked.
    pub fn panics(&self) -> u64 {
        self.panics
    }

    pub fn matchmaking_fault(&self) -> Option<&str> {
        self.matchmaking_fault.as_deref()
    }

    /// Whether nothing waits for the store.
    pub fn is_idle(&self) -> bool {
        self.tasks.is_empty() && self.writes.is_empty() && !self.rooms.values().any(RunningRoom::is_awaited)
    }

    pub fn spawn(&mut self, task: impl Future<Output = ()> + 'static) {
        self.tasks.push(Box::pin(async {
            task.await;
            Next::Nothing
        }));
    }

    pub fn hello(&mut self, mut join: TestJoin, out: &mut dyn Outbox) {
        let (room, store) = (self.choose_room(&join.hello), self.store.clone());
        if let Some(Err(close)) = store.game(&room.game).map(|game| game.admit(&join.hello, &join.identity)) {
            self.panics += u64::from(close.code == CloseCode::RoomFailed);
            return out.close(join.connection, &close);
        }
        self.tasks.push(Box::pin(async move {
            let TestJoin { hello, identity, .. } = &mut join;
            let mut is_reserved = false;
            if let Some(token) = &hello.reservation {
                match reservations::check(&*store, token, &room, &identity.user).await {
                    Ok(Some(reservation)) => (is_reserved, hello.spectate) = (true, reservation.spectator),
                    Ok(None) => {}
                    Err(close) => return Next::Refuse(join.connection, close),
                }
            }
            Next::Enter { join: Box::new(join), room, is_reserved, leased: None }
        }));
        self.run_tasks(out);
    }

    fn choose_room(&self, hello: &Hello) -> RoomKey {
        let is_open = |room: &RunningRoom| {
            let listing = room.machine.listing();
            let has_seat = !listing.locked && room.machine.has_free_seat(hello.spectate);
            listing.game == hello.game
                && has_seat
                && !listing.private
                && matches(&hello.filter, &listing.metadata)
        };
        let open = || {
            self.rooms.iter().find(|(_, room)| !hello.private && is_open(room)).map(|(key, _)| key.id.clone())
        };
        self.only.clone().unwrap_or_else(|| {
            let id =
                hello.room.clone().or_else(open).unwrap_or_else(|| format!("room-{}", self.last_epoch + 1));
            RoomKey { game: hello.game.clone(), id }
        })
    }

    fn enter(
        &mut self,
        join: Box<TestJoin>,
        key: RoomKey,
        is_reserved: bool,
        leased: Option<Leases>,
        out: &mut dyn Outbox,
    ) {
        let TestJoin { connection, hello, identity, secret } = &*join;
        let by_client = self.store.game(&key.game).is_some_and(|game| game.settings().made_by_clients);
        let may_make = hello.resume.is_none() && (is_reserved || (by_client && hello.reservation.is_none()));
        let setup = Setup { private: hello.private, metadata: hello.filter.clone(), ..Setup::default() };
        let store = self.store.clone();
        let room = match self.open(&key, may_make.then_some(setup), out) {
            Ok(room) => room,
            Err(close) => return self.refuse(join, close),
        };
        let leased = leased.filter(|leases| room.transaction.honours(leases));
        match room.machine.admission(hello, identity) {
            Admission::Gone => {
                self.refuse(join, Close::new(CloseCode::NotFound, "the seat is no longer held"))
            }
            Admission::Leased { has_profile } if leased.is_none() => self.tasks.push(Box::pin(async move {
                let (user, token) = (&join.identity.user, join.hello.reservation.as_deref());
                match leases::take(&*store, &key, user, has_profile, token).await {
                    Ok(leases) => Next::Enter { join, room: key, is_reserved, leased: Some(leases) },
                    Err(close) => Next::Refuse(join.connection, close),
                }
            })),
            _ => {
                let newcomer = Newcomer { hello, identity: identity.clone(), secret: *secret };
                room.machine.connect(*connection, newcomer, leased.unwrap_or_default(), out);
                self.connections.insert(*connection, key);
            }
        }
    }

    /// What is not found is a seat for one who resumes, and a reservation for one who has one.
    fn refuse(&mut self, join: Box<TestJoin>, close: Close) {
        let store = self.store.clone();
        self.tasks.push(Box::pin(async move {
            let close = match (&join.hello, close.code) {
                (Hello { resume: Some(resume), .. }, CloseCode::NotFound) => {
                    let transfer = reservations::transfer_of(&*store, &resume.token).await.ok().flatten();
                    transfer
                        .map_or(Close { code: CloseCode::SeatGone, ..close }, |transfer| transfer.to_close())
                }
                (Hello { reservation: Some(_), .. }, CloseCode::NotFound) => bad_reservation(),
                _ => close,
            };
            Next::Refuse(join.connection, close)
        }));
    }

    /// The room, which is loaded, or made to its order or else from `setup`, if it is not running.
    fn open(
        &mut self,
        key: &RoomKey,
        setup: Option<Setup>,
        out: &mut dyn Outbox,
    ) -> Result<&mut RunningRoom, Close> {
        if !self.rooms.contains_key(key) {
            let room = self.start(key, setup)?;
            self.rooms.insert(key.clone(), room);
            if self.rooms[key].is_awaited() {
                self.checkpoint(key, false, out);
            }
        }
        self.rooms.get_mut(key).ok_or_else(unavailable)
    }

    fn start(&mut self, key: &RoomKey, setup: Option<Setup>) -> Result<RunningRoom, Close> {
        let not_found = || Close::new(CloseCode::NotFound, "there is no such room");
        let (game, now) = (self.store.game(&key.game).ok_or_else(not_found)?.clone(), self.store.now());
        if !self.store.is_up() || self.writes.iter().any(|write| write.room == *key) {
            return Err(unavailable());
        }
        let epoch = self.last_epoch + 1;
        if let Some((bytes, is_final)) = self.checkpoints.get_mut(key) {
            let (bytes, crashed) = (bytes.clone(), !std::mem::take(is_final));
            let mut machine =
                game.load(&bytes, Restore { epoch, crashed }).expect("a stored room does not load");
            self.restore_profiles(&game, &mut machine);
            self.last_epoch = epoch;
            return Ok(RunningRoom::new(game, machine, bytes, now));
        }
        let setup = match made_rooms::key_of_room(key) {
            Some(order_key) => made_rooms::order_for(key, self.store.records().get(&order_key))
                .map(|order| Setup { order: Some(order), ..Setup::default() }),
            None => setup,
        };
        let setup = Setup {
            id: key.id.clone(),
            seed: self.store.unique_bits() as u64,
            epoch,
            ..setup.ok_or_else(not_found)?
        };
        let transaction =
            RoomTransaction::starting_with(setup.order.as_ref().map(|_| made_rooms::spend(&key.id)));
        let machine = game.create(setup).inspect_err(|_| self.panics += 1)?;
        let (fallback, _) = (machine.save()?, self.last_epoch = epoch);
        let mut room = RunningRoom::new(game, machine, fallback, now);
        room.transaction = transaction;
        Ok(room)
    }

    fn restore_profiles(&self, game: &Blueprint, machine: &mut Machine) {
        let (keys, records) =
            (leases::keys_held(game.profile_name(), &machine.leases()), self.store.records());
        let profiles = leases::by_stamp(keys.iter().map(|key| records.get(key)).collect());
        machine.restore_profiles(|stamp| profiles.get(stamp).cloned()).expect("a stored room does not load");
    }

    fn machine_of(&mut self, connection: ConnectionId) -> Option<&mut Machine> {
        Some(&mut self.rooms.get_mut(self.connections.get(&connection)?)?.machine)
    }

    pub fn receive(&mut self, connection: ConnectionId, packet: &[u8], now: Duration, out: &mut dyn Outbox) {
        self.machine_of(connection)
            .into_iter()
            .for_each(|machine| machine.receive(connection, packet, now, out));
    }

    pub fn disconnect(&mut self, connection: ConnectionId) {
        self.machine_of(connection).into_iter().for_each(|machine| machine.disconnect(connection));
        self.connections.remove(&connection);
    }

    /// Loads the stored rooms that nobody has come back to, as a server does when they expire. Here they then time out.
    fn revive_forgotten(&mut self, out: &mut dyn Outbox) {
        let is_forgotten = |key: &&RoomKey| {
            !self.rooms.contains_key(key)
                && self.store.game(&key.game).is_some_and(|game| !game.settings().persistent)
        };
        for key in Vec::from_iter(self.checkpoints.keys().filter(is_forgotten).cloned()) {
            let _ = self.open(&key, None, out);
        }
    }

    /// Runs the ticks that are due, and all that follows from them.
    pub fn run(&mut self, now: Duration, out: &mut dyn Outbox) {
        self.store.set_now(now);
        for key in Vec::from_iter(self.rooms.keys().cloned()) {
            let Some(room) = self.rooms.get_mut(&key) else { continue };
            let is_due = room.tick_if_due(now, out) && room.checkpoint_is_due(now);
            if is_due && room.machine.status() == Status::Running {
                self.checkpoint(&key, false, out);
            }
            self.follow_status(&key, out);
        }
        self.follow_up(out);
        if self.store.is_up() && self.revival.take_if(|at| *at <= now).is_some() {
            self.revive_forgotten(out);
        }
        self.run_room_tasks();
    }

    fn follow_status(&mut self, key: &RoomKey, out: &mut dyn Outbox) {
        let Some(room) = self.rooms.get_mut(key) else { return };
        match room.machine.status() {
            Status::Running => {}
            Status::Dormant | Status::Closed => self.checkpoint(key, true, out),
            Status::Failed => {
                self.panics += 1;
                if room.recover() {
                    self.close_connections(key, out);
                    self.checkpoint(key, false, out);
                } else {
                    room.machine.abandon(out);
                    self.rooms.remove(key);
                }
            }
        }
    }

    fn close_connections(&mut self, key: &RoomKey, out: &mut dyn Outbox) {
        let of_room = self.connections.extract_if(.., |_, room| room == key);
        of_room.for_each(|(connection, _)| out.close(connection, &moving()));
    }

    fn checkpoint(&mut self, key: &RoomKey, is_last: bool, out: &mut dyn Outbox) {
        let Some(transaction) = self.rooms.get_mut(key).and_then(|room| room.commit(key, &self.store, out))
        else {
            return;
        };
        transaction.partings.iter().for_each(|parting| drop(self.connections.remove(&parting.connection)));
        let due = self.store.now() + self.store.delay();
        self.writes.push_back(PendingCommit { due, room: key.clone(), transaction, is_last });
        if is_last && let Some(mut room) = self.rooms.remove(key) {
            self.connections.retain(|_, room| room != key);
            room.machine
                .take_waiting_work()
                .into_iter()
                .for_each(|work| self.spawn(async { drop(work.future.await) }));
        }
    }

    /// For a `TestRoom`, whose store is never behind its room.
    pub fn store_only_room(&mut self, now: Duration, out: &mut dyn Outbox) {
        self.store.set_now(now);
        if let Some((key, room)) = self.rooms.first_key_value()
            && (room.is_awaited()
                || (self.recorder.is_some() && room.checkpoint_is_due(now))
                || room.machine.has_outputs()
                || room.blueprint().profile_name().is_some())
        {
            self.checkpoint(&key.clone(), false, out);
        }
        self.follow_up(out);
    }

    fn follow_up(&mut self, out: &mut dyn Outbox) {
        let now = self.store.now();
        while let Some(write) = self.writes.pop_front_if(|write| write.due <= now && self.store.is_up()) {
            self.finish_write(write, out);
        }
        if self.only.is_none() && self.store.is_up() {
            let preparations = self.queues.run(&mut self.rooms, &self.store, &mut self.matchmaking_fault);
            preparations.into_iter().for_each(|task| self.spawn(task));
            self.finish_transfers(out);
        }
        self.run_tasks(out);
    }

    fn finish_write(
        &mut self,
        PendingCommit { room, transaction, is_last, .. }: PendingCommit,
        out: &mut dyn Outbox,
    ) {
        let Transaction { checkpoint, ops, mark, partings, waiters } = transaction;
        let is_stored = self.store.apply_now(ops);
        assert!(is_stored, "{room} wrote to a record that it did not hold");
        match checkpoint {
            Some(checkpoint) => self.checkpoints.insert(room.clone(), (checkpoint.to_vec(), is_last)),
            None => self.checkpoints.remove(&room),
        };
        self.rooms.get_mut(&room).zip(mark).into_iter().for_each(|(room, mark)| room.machine.stored(mark));
        for Parting { connection, frame, close } in partings {
            frame.into_iter().for_each(|frame| out.send(connection, &frame));
            out.close(connection, &close);
        }
        waiters.into_iter().for_each(|waiter| waiter.answer());
    }

    fn finish_transfers(&mut self, out: &mut dyn Outbox) {
        let store = self.store.clone();
        let take_due = |name| store.take_due_now(name, reservations::RETRY);
        for order in
            take_due(made_rooms::COLLECTION).iter().filter_map(|record| made_rooms::parse(&record.value))
        {
            let _ = self.open(&RoomKey { game: order.game, id: order.id }, None, out);
        }
        for record in take_due(reservations::COLLECTION) {
            let store = store.clone();
            self.spawn(async move { drop(reservations::put_away(&*store, &record.id).await) });
        }
    }

    /// Runs until every task waits for time to pass.
    fn run_tasks(&mut self, out: &mut dyn Outbox) {
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for mut task in std::mem::take(&mut self.tasks) {
                let Poll::Ready(next) = task.as_mut().poll(&mut Context::from_waker(Waker::noop())) else {
                    self.tasks.push(task);
                    continue;
                };
                has_moved = true;
                match next {
                    Next::Nothing => {}
                    Next::Enter { join, room, is_reserved, leased } => {
                        self.enter(join, room, is_reserved, leased, out)
                    }
                    Next::Refuse(connection, close) => out.close(connection, &close),
                }
            }
            while let Some((key, order, answer)) = self.store.next_order() {
                has_moved = true;
                match self.open(&key, None, out) {
                    Ok(room) => room.transaction.obey(order, answer, &mut room.machine, out),
                    Err(close) if close.code == CloseCode::NotFound => drop(answer.send(Outcome::Gone)),
                    Err(_) => {}
                }
            }
        }
    }

    /// Passes on announcements, and polls slow work.
    pub fn run_room_tasks(&mut self) {
        let announced: Vec<_> =
            self.rooms.iter_mut().map(|(key, room)| (key.game.clone(), room.take_tasks())).collect();
        for (game, announcements) in announced {
            for (topic, payload) in announcements {
                let rooms = self.rooms.iter_mut().filter(|(key, _)| key.game == game);
                rooms.for_each(|(_, room)| room.machine.deliver(&topic, &payload));
            }
        }
        self.store.showing_scores(|| self.rooms.values_mut().for_each(RunningRoom::poll_work));
    }

    /// Loses all that is not stored.
    pub fn crash(&mut self) {
        (self.rooms, self.connections, self.tasks, self.writes, self.queues) = Default::default();
        self.revival = Some(self.store.now() + EXPIRY);
    }

    /// Stores every room, and tells its players to follow.
    pub fn drain(&mut self, out: &mut dyn Outbox) {
        self.revival = Some(self.store.now() + EXPIRY);
        for key in Vec::from_iter(self.rooms.keys().cloned()) {
            self.rooms.get_mut(&key).into_iter().for_each(|room| room.machine.release(out));
            self.checkpoint(&key, true, out);
        }
    }

    /// Goes on as another build, once it has drained.
    pub fn replace_games(&mut self, games: Vec<Blueprint>) {
        let games = games.into_iter().map(|game| self.recording(game)).collect();
        self.store = Rc::new(self.store.for_games(games));
        self.queues = TestQueues::default();
    }
}
