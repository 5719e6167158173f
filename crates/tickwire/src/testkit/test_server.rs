//! Several games, their rooms and a store, on a virtual clock.

use std::any::Any;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::rc::Rc;
use std::time::Duration;

use tickwire_client::{Client, Join, RequestError, Status};
use tickwire_protocol::{Close, Contract, Data, Transfer};
use tickwire_room::boards::{Query, Rank};
use tickwire_room::host::Blueprint;
use tickwire_room::{Game, Identity, Room};

use super::Link;
use super::calls_among;
use super::client::{Peer, TestClient};
use super::node::TestNode;
use super::recorder::{assert_exact, judge};
use super::simulation::{PATIENCE, Simulation};
use super::store::TestStore;
use crate::error::{HandleError, ServerError};
use crate::lasting::made_rooms::{self, MadeRoom};
use crate::lasting::{Catalog, profiles};
use crate::new_build::Build;
use crate::server::Server;

/// A server's games, with a store that can be slow or down, and a node that can crash. Index it by a [`TestPlayer`] to get that
/// player's [`Client`].
///
/// Profiles, effects, transfers and made rooms follow the very rules that a server runs. Its routes, tasks, authentication and
/// effect handlers are not run.
pub struct TestServer {
    simulation: Simulation<dyn Peer>,
    link: Link,
    allows_failure: bool,
    crash_at: Option<Duration>,
    /// Each that has run, oldest first.
    builds: Vec<Build>,
}

/// One client of the game `G`, in a [`TestServer`].
pub struct TestPlayer<G> {
    index: usize,
    game: PhantomData<G>,
}

impl<G> Clone for TestPlayer<G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G> Copy for TestPlayer<G> {}

impl<G> std::fmt::Debug for TestPlayer<G> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("TestPlayer").field(&self.index).finish()
    }
}

fn games_of(server: Server) -> Result<(Build, Vec<Blueprint>), ServerError> {
    let (build, games) = server.into_games()?;
    Blueprint::introduce(&Vec::from_iter(&games));
    Ok((build, games))
}

impl TestServer {
    /// As [`seeded`](Self::seeded), with a seed of 1.
    pub fn new(server: Server) -> Self {
        Self::seeded(server, 1)
    }

    /// The seed decides every room's generator, and the network's.
    pub fn seeded(server: Server, seed: u64) -> Self {
        let (build, games) = games_of(server).unwrap_or_else(|error| panic!("{error}"));
        let simulation = Simulation::new(TestNode::new(TestStore::new(games, seed)), !seed);
        Self { simulation, link: Link::default(), allows_failure: false, crash_at: None, builds: vec![build] }
    }

    /// The link that each new client gets.
    #[must_use]
    pub fn link(self, link: Link) -> Self {
        Self { link, ..self }
    }

    /// Lets game code panic without failing the test. Its room goes back to its last checkpoint, as on a server.
    #[must_use]
    pub fn allow_failure(self) -> Self {
        Self { allows_failure: true, ..self }
    }

    /// Records every room, as `serve --record` does.
    #[must_use]
    pub fn record(mut self) -> Self {
        self.simulation.node.record();
        self
    }

    /// The files that a server would have if it stopped now, by game and then oldest first. It needs [`record`](Self::record).
    #[track_caller]
    pub fn recordings(&self) -> Vec<Vec<u8>> {
        self.simulation.node.recordings()
    }

    /// Checks that every room's recording repeats exactly, which shows the games to be deterministic so far.
    #[track_caller]
    pub fn assert_replays(&self) {
        let game =
            |name: &str| self.store().game(name).expect("the server no longer has a recorded game").clone();
        for recording in self.recordings() {
            assert_exact(judge(recording, game));
        }
    }

    fn store(&self) -> &Rc<TestStore> {
        self.simulation.node.store()
    }

    fn client<G: Contract>(&self, player: TestPlayer<G>) -> &TestClient<G> {
        (&*self.simulation.peers[player.index] as &dyn Any)
            .downcast_ref()
            .expect("the player is of another test")
    }

    fn client_mut<G: Contract>(&mut self, player: TestPlayer<G>) -> &mut TestClient<G> {
        (&mut *self.simulation.peers[player.index] as &mut dyn Any)
            .downcast_mut()
            .expect("the player is of another test")
    }

    /// Starts a client of a signed-in user, and does not wait for it.
    pub fn connect<G: Contract>(&mut self, user: &str, join: Join) -> TestPlayer<G> {
        self.connect_as(Identity { user: user.to_owned(), ..Identity::default() }, join)
    }

    /// As [`connect`](Self::connect), with what an authentication hook would give.
    pub fn connect_as<G: Contract>(&mut self, identity: Identity, join: Join) -> TestPlayer<G> {
        let client = Box::new(TestClient::<G>::new(join, identity, self.now()));
        TestPlayer { index: self.simulation.add(client, self.link), game: PhantomData }
    }

    /// Runs until a client has its first state, or has been refused.
    #[track_caller]
    pub fn arrive<G: Contract>(&mut self, player: TestPlayer<G>) -> Result<TestPlayer<G>, Close> {
        self.run_until(|test| test.client(player).has_arrived());
        if let Status::Closed(close) = self[player].status() { Err(close.clone()) } else { Ok(player) }
    }

    /// Joins a signed-in user, and runs until their client has its first state.
    #[track_caller]
    pub fn join<G: Contract>(&mut self, user: &str, join: Join) -> TestPlayer<G> {
        self.try_join(user, join).expect("the join was refused")
    }

    /// As [`join`](Self::join), but a refusal is an error and not a panic.
    #[track_caller]
    pub fn try_join<G: Contract>(&mut self, user: &str, join: Join) -> Result<TestPlayer<G>, Close> {
        let player = self.connect(user, join);
        self.arrive(player)
    }

    /// Where the player's client has been told to go, if it has.
    pub fn sent_to<G: Contract>(&self, player: TestPlayer<G>) -> Option<Transfer> {
        if let Status::Closed(close) = self[player].status() { Transfer::from_close(close) } else { None }
    }

    /// Runs until the player has been sent to another room, and has its first state there.
    #[track_caller]
    pub fn follow<D: Contract>(&mut self, player: TestPlayer<impl Contract>) -> TestPlayer<D> {
        self.try_follow(player).expect("the player did not get there")
    }

    /// The error is why their seat ended, if it was not for a transfer, or else why the other room refused them.
    #[track_caller]
    pub fn try_follow<D: Contract>(
        &mut self,
        player: TestPlayer<impl Contract>,
    ) -> Result<TestPlayer<D>, Close> {
        self.run_until(|test| matches!(test[player].status(), Status::Closed(_)));
        let Err(close) = self.arrive(player) else { unreachable!("the client has stopped") };
        let transfer = Transfer::from_close(&close).ok_or(close)?;
        let next = self.connect_as(self.client(player).identity().clone(), self[player].join_for(transfer));
        self.arrive(next)
    }

    /// Takes a client's events, and returns the calls among them.
    #[track_caller]
    pub fn calls<G: Contract>(&mut self, player: TestPlayer<G>) -> Vec<G::Call> {
        calls_among(self[player].events())
    }

    /// Sends a request and runs until it is answered. The client's events, the reply among them, stay unread.
    #[track_caller]
    pub fn ask<G: Contract>(
        &mut self,
        player: TestPlayer<G>,
        request: G::Request,
    ) -> Result<G::Reply, RequestError> {
        let asked = self[player].request(request).expect("the request was not sent");
        self.run_until(|test| test.client(player).answer(asked).is_some());
        self.client(player).answer(asked).expect("it has just been seen")
    }

    /// The running rooms of a game.
    pub fn rooms<G: Game>(&self) -> impl Iterator<Item = (&G, &Room<G>)> {
        self.simulation.node.rooms().values().filter_map(|room| room.machine.game())
    }

    /// # Panics
    /// If no such room is running.
    #[track_caller]
    pub fn room<G: Game>(&self, id: &str) -> (&G, &Room<G>) {
        self.rooms::<G>().find(|(_, room)| room.id() == id).expect("no such room is running")
    }

    /// Changes a running room between ticks, as a hook would.
    #[track_caller]
    pub fn edit<G: Game, T>(&mut self, id: &str, change: impl FnOnce(&mut G, &mut Room<G>) -> T) -> T {
        let room = self
            .simulation
            .node
            .rooms_mut()
            .find(|(key, room)| key.id == id && room.blueprint().is_of::<G>());
        room.and_then(|(_, room)| room.machine.edit(change)).expect("no such room is running")
    }

    /// A profile as the store has it now, which is what a crash would leave.
    #[track_caller]
    pub fn stored_profile<P: Data>(&self, user: &str) -> Option<P> {
        self.store().profile(user)
    }

    /// Stores a profile for a user who is in no room.
    #[track_caller]
    pub fn set_profile<P: Data>(&mut self, user: &str, profile: &P) {
        self.store().set_profile(user, profile);
    }

    /// Reads a leaderboard, as the store has it now.
    pub fn ranks(&self, query: Query) -> Vec<Rank> {
        self.store().ranks(&query)
    }

    /// Moves the date that leaderboards go by, which starts at midnight on a Monday. No room time passes.
    pub fn skip_days(&mut self, days: u32) {
        self.store().skip_days(days);
    }

    /// Every effect of this type that has been stored, oldest first. A server would give each to its handler.
    #[track_caller]
    pub fn effects<E: Data>(&self) -> Vec<E> {
        self.store().effects()
    }

    /// As [`Handle::profile`](crate::Handle::profile).
    #[track_caller]
    pub fn profile<P: Data>(&mut self, user: &str) -> Result<Option<P>, HandleError> {
        let (store, user) = (self.store().clone(), user.to_owned());
        self.finish(async move { profiles::read_as(&*store, &user).await })
    }

    /// As [`Handle::edit_profile`](crate::Handle::edit_profile).
    #[track_caller]
    pub fn edit_profile<P: Data>(
        &mut self,
        user: &str,
        key: &str,
        change: impl FnMut(&mut P) + 'static,
    ) -> Result<bool, HandleError> {
        let (store, user, key) = (self.store().clone(), user.to_owned(), key.to_owned());
        self.finish(async move { profiles::edit_as(&*store, &user, &key, change).await })
    }

    /// As [`Handle::make_room`](crate::Handle::make_room).
    #[track_caller]
    pub fn make_room<G: Contract>(
        &mut self,
        params: G::Params,
        seats: impl IntoIterator<Item = (String, G::Arrival)>,
    ) -> Result<MadeRoom, HandleError> {
        let (store, seats) = (self.store().clone(), Vec::from_iter(seats));
        self.finish(async move { Ok(made_rooms::make::<G>(&*store, params, seats).await?.1) })
    }

    /// Runs until a call has ended, or has been lost in a crash.
    #[track_caller]
    fn finish<T: 'static>(
        &mut self,
        call: impl Future<Output = Result<T, HandleError>> + 'static,
    ) -> Result<T, HandleError> {
        let outcome = Rc::new(RefCell::new(Err(HandleError::Unavailable("the server crashed".to_owned()))));
        let shared = outcome.clone();
        self.simulation.node.spawn(async move { drop(shared.replace(call.await)) });
        self.run_until(|_| Rc::strong_count(&outcome) == 1);
        Rc::into_inner(outcome).expect("the task has gone").into_inner()
    }

    /// From now, each read and write of the store takes this long.
    pub fn set_store_delay(&mut self, delay: Duration) {
        self.store().set_delay(delay);
    }

    /// From now, the store does nothing for this long. Rooms play on.
    pub fn stop_store_for(&mut self, duration: Duration) {
        self.store().stop_until(self.now() + duration);
    }

    /// Loses every connection, and all that is not stored. Rooms come back from the store when their players resume.
    pub fn crash(&mut self) {
        self.simulation.node.crash();
        self.simulation.sever_all();
    }

    /// Has the server crash this long from now, in the middle of whatever the test is then waiting for.
    pub fn crash_in(&mut self, duration: Duration) {
        self.crash_at = Some(self.now() + duration);
    }

    /// Stores every room and tells its players to resume, as a deploy does.
    #[track_caller]
    pub fn restart(&mut self) {
        self.simulation.node.drain(&mut self.simulation.network);
    }

    /// As [`restart`](Self::restart), into another build. The clients stay as they are.
    ///
    /// # Panics
    /// If a real server would refuse to start, since the build would lose stored data.
    #[track_caller]
    pub fn upgrade(&mut self, server: Server) {
        if let Err(refusal) = self.try_upgrade(server) {
            panic!("{refusal}");
        }
    }

    /// As [`upgrade`](Self::upgrade). After a refusal the old build has restarted.
    #[track_caller]
    pub fn try_upgrade(&mut self, server: Server) -> Result<(), ServerError> {
        self.restart();
        let (build, games) = games_of(server)?;
        let stored = (self.simulation.node.stored_rooms(), self.store().records().as_ops());
        super::admission::judge(&self.builds, stored, &build)?;
        self.builds.push(build);
        self.simulation.node.replace_games(games);
        Ok(())
    }

    /// From now, nothing passes either way for this long, and then all of it does.
    pub fn stall(&mut self, player: TestPlayer<impl Contract>, duration: Duration) {
        self.simulation.network.stall(player.index, duration);
    }

    /// Drops a client's connection with whatever is in flight, and keeps it from connecting for this long.
    pub fn cut_for(&mut self, player: TestPlayer<impl Contract>, duration: Duration) {
        self.simulation.network.take_offline(player.index, duration);
        self.simulation.sever(player.index);
    }

    /// Replaces the client with one that has only the seat, as a page reload does.
    pub fn reload(&mut self, player: TestPlayer<impl Contract>) {
        let now = self.now();
        self.simulation.sever(player.index);
        self.client_mut(player).reload(now);
    }

    /// Virtual time since the start.
    pub fn now(&self) -> Duration {
        self.simulation.network.now()
    }

    /// Runs for half of the shortest tick, to the clients' next drawing.
    pub fn run_frame(&mut self) {
        let tick = self
            .store()
            .blueprints()
            .map(|game| game.settings().tick)
            .min()
            .expect("the server has no games");
        self.simulation.advance(tick / 2);
        let now = self.now();
        if self.crash_at.take_if(|at| *at <= now).is_some() {
            self.crash();
        }
        let simulation = &mut self.simulation;
        simulation.node.run(now, &mut simulation.network);
        simulation.deliver(now);
        simulation.draw();
        simulation.deliver(now);
        assert!(self.allows_failure || simulation.node.panics() == 0, "game code panicked");
        if let Some(fault) = simulation.node.matchmaking_fault().filter(|_| !self.allows_failure) {
            panic!("the matchmaker has lost a round: {fault}");
        }
    }

    /// Runs the rooms and their clients in whole frames, until at least this much virtual time has passed.
    pub fn run(&mut self, duration: Duration) {
        let end = self.now() + duration;
        while self.now() < end {
            self.run_frame();
        }
    }

    /// Runs until the condition holds, checking before each frame.
    ///
    /// # Panics
    /// After ten minutes of virtual time.
    #[track_caller]
    pub fn run_until(&mut self, mut condition: impl FnMut(&Self) -> bool) {
        let deadline = self.now() + PATIENCE;
        while !condition(self) {
            assert!(self.now() < deadline, "the condition did not hold within {PATIENCE:?} of virtual time");
            self.run_frame();
        }
    }

    /// Runs until clients that can connect have, and what they have sent is applied, stored, answered and drawn.
    #[track_caller]
    pub fn settle(&mut self) {
        let tick = self
            .store()
            .blueprints()
            .map(|game| game.settings().tick * game.settings().send_every)
            .max()
            .unwrap_or_default();
        for _ in 0..3 {
            self.run_until(|test| {
                let Simulation { node, network, peers } = &test.simulation;
                let mut peers = peers.iter().zip(0..);
                node.is_idle() && peers.all(|(peer, wire)| peer.has_arrived() || network.is_offline(wire))
            });
            self.run(self.simulation.network.longest_round_trip() + self.store().delay() + 2 * tick);
        }
    }
}

impl<G: Contract> Index<TestPlayer<G>> for TestServer {
    type Output = Client<G>;

    fn index(&self, player: TestPlayer<G>) -> &Client<G> {
        self.client(player).client()
    }
}

impl<G: Contract> IndexMut<TestPlayer<G>> for TestServer {
    fn index_mut(&mut self, player: TestPlayer<G>) -> &mut Client<G> {
        self.client_mut(player).client_mut()
    }
}
