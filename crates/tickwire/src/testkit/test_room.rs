//! A room, its clients and the network between them, on a virtual clock.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use tickwire_client::internals::ClientInternals;
use tickwire_client::{Client, Join, RequestError, Seat, Status};
use tickwire_protocol::{Close, CloseCode, Contract, PlayerId, Resume};
use tickwire_room::boards::{Query, Rank};
use tickwire_room::host::{
    Blueprint, Checkpoint, FieldTraffic, Listing, LoadError, Machine, OpenSeat, Restore, Setup, Stats,
};
use tickwire_room::{Game, Identity, Rng, Room};

use super::client::{Peer, TestClient};
use super::network::{Direction, Link, Network, Parcel};
use super::node::TestNode;
use super::recorder::{assert_exact, judge};
use super::records::Records;
use super::running_room::RunningRoom;
use super::simulation::{PATIENCE, Simulation};
use super::store::TestStore;
use super::{Builder, RoomStatus, millis};
use crate::bots::{ACT_EVERY, Bot};

/// A room of game `G`, with clients of `C`. Index it by a player to get that player's [`Client`].
///
/// The [module's page](super) has an example.
pub struct TestRoom<G: Game, C: Contract = G> {
    simulation: Simulation<TestClient<C>>,
    rules: Rules,
    /// The store as it was at each `save` of a game that uses it, since the two go back together.
    saves: RefCell<Vec<(Vec<u8>, Records)>>,
    /// Two to a tick.
    frames: u64,
    game: PhantomData<G>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Rules {
    pub link: Link,
    pub allow_failure: bool,
    pub check_every_tick: bool,
    pub records: bool,
}

impl<G: Game> TestRoom<G> {
    /// An empty room of `G::default()`, with the game's own settings, a seed of 1 and a link with no delay.
    pub fn new() -> Self
    where
        G: Default,
    {
        Self::builder(G::default).build()
    }

    /// `make` gives the game's value for a new room.
    pub fn builder(make: impl Fn() -> G + Send + Sync + 'static) -> Builder<G> {
        Builder::new(make)
    }
}

impl<G: Game + Default> Default for TestRoom<G> {
    fn default() -> Self {
        Self::new()
    }
}

impl<G: Game, C: Contract> TestRoom<G, C> {
    pub(super) fn start(blueprint: Blueprint, setup: Setup, rules: Rules) -> Self {
        let mut simulation =
            Simulation::new(TestNode::new(TestStore::new(Vec::new(), setup.seed)), !setup.seed);
        if rules.records {
            simulation.node.record();
        }
        let blueprint = simulation.node.recording(blueprint);
        let machine = blueprint.create(setup).expect("the game panicked while its room was made");
        simulation.node.run_only(blueprint, machine);
        Self { simulation, rules, saves: RefCell::default(), frames: 0, game: PhantomData }
    }

    /// Runs a room that a replay has left, until a client has taken each of its open seats.
    pub(super) fn take_over(
        blueprint: Blueprint,
        mut machine: Machine,
        seats: Vec<OpenSeat>,
        rules: Rules,
    ) -> Self {
        let mut simulation = Simulation::new(TestNode::new(TestStore::new(Vec::new(), 1)), 1);
        for (user, stamp) in machine.leases() {
            let json = machine.holder(&stamp).and_then(|player| machine.profile(player));
            if let Some((name, json)) = blueprint.profile_name().zip(json) {
                simulation.node.store().set_held_profile((name, &user), stamp, json);
            }
        }
        let (room, timeline) = (machine.listing().id, machine.timeline());
        simulation.node.run_only(blueprint, machine);
        for OpenSeat { identity, token } in seats {
            let seat =
                Seat { room: room.clone(), resume: Resume { token, timeline, calls: 0 }, reservation: None };
            let client = TestClient::new(Join::new("").resume(seat), identity, Duration::ZERO);
            simulation.add(Box::new(client), rules.link);
        }
        let mut test = Self { simulation, rules, saves: RefCell::default(), frames: 0, game: PhantomData };
        test.run_until(|test| test.simulation.peers.iter().all(|peer| peer.has_arrived()));
        test
    }

    /// The file that a server would have if the room stopped now. It needs [`Builder::record`].
    #[track_caller]
    pub fn recording(&self) -> Vec<u8> {
        self.simulation.node.recordings().pop().expect("a room that is recorded has a recording")
    }

    /// The file that a server would have written when the game panicked, if it has. It needs [`Builder::record`].
    #[track_caller]
    pub fn panic_recording(&self) -> Option<Vec<u8>> {
        self.simulation.node.recorder().panics().pop()
    }

    /// Checks that the room's recording repeats exactly, which shows the game to be deterministic so far.
    #[track_caller]
    pub fn assert_replays(&self) {
        assert_exact(judge(self.recording(), |_| self.running().blueprint().clone()));
    }

    fn running(&self) -> &RunningRoom {
        self.simulation.node.rooms().values().next().expect("a test room is never removed")
    }

    fn machine(&self) -> &Machine {
        &self.running().machine
    }

    /// With the machine's outbox.
    fn machine_mut(&mut self) -> (&mut Machine, &mut Network) {
        let (_, room) = self.simulation.node.rooms_mut().next().expect("a test room is never removed");
        (&mut room.machine, &mut self.simulation.network)
    }

    /// Stores a profile for a user who has yet to join.
    #[track_caller]
    pub fn set_profile(&mut self, user: &str, profile: &G::Profile) {
        self.simulation.node.store().set_profile(user, profile);
    }

    /// A user's profile as the store has it, whether or not they have left.
    #[track_caller]
    pub fn stored_profile(&self, user: &str) -> Option<G::Profile> {
        self.simulation.node.store().profile(user)
    }

    /// Reads a leaderboard, as the store has it now.
    pub fn ranks(&self, query: Query) -> Vec<Rank> {
        self.simulation.node.store().ranks(&query)
    }

    /// Moves the date that leaderboards go by, which starts at midnight on a Monday. No room time passes.
    pub fn skip_days(&mut self, days: u32) {
        self.simulation.node.store().skip_days(days);
    }

    /// Every effect that has been stored, oldest first. A server would give each to its handler.
    #[track_caller]
    pub fn effects(&self) -> Vec<G::Effect> {
        self.simulation.node.store().effects()
    }

    /// Joins a player, and runs until its client has its first state.
    #[track_caller]
    pub fn join(&mut self, options: C::Options) -> PlayerId {
        self.try_join(Join::new("").options(&options)).expect("the join was refused")
    }

    /// As [`join`](Self::join), in a spectator's seat. It panics if the join is refused.
    #[track_caller]
    pub fn spectate(&mut self, options: C::Options) -> PlayerId {
        self.try_join(Join::new("").options(&options).spectate()).expect("the join was refused")
    }

    /// The game and room that `join` names are ignored. With `manual_ready` it returns at the welcome.
    pub fn try_join(&mut self, join: Join) -> Result<PlayerId, Close> {
        let user = format!("guest-{}", self.simulation.peers.len() + 1);
        self.try_join_as(Identity { user, guest: true, ..Identity::default() }, join)
    }

    /// As [`try_join`](Self::try_join), with what an authentication hook would give.
    pub fn try_join_as(&mut self, identity: Identity, join: Join) -> Result<PlayerId, Close> {
        let peer =
            self.simulation.add(Box::new(TestClient::new(join, identity, self.now())), self.rules.link);
        self.run_until(|test| test.simulation.peers[peer].has_arrived());
        match (self.simulation.peers[peer].client().status(), self.simulation.peers[peer].player()) {
            (Status::Closed(close), _) => Err(close.clone()),
            (_, player) => Ok(player.expect("a client that has arrived has a seat")),
        }
    }

    /// Joins a player that a bot drives. The bot takes the client's events.
    #[track_caller]
    pub fn add_bot<B: Bot<Game = C>>(&mut self) -> PlayerId {
        let (mut bot, options) = B::new(self.simulation.peers.len());
        let player = self.join(options);
        let (mut rng, mut next) = (Rng::new(self.simulation.network.random()), self.now());
        let drive = move |client: &mut Client<C>, now| {
            while let Some(event) = client.poll_event() {
                bot.event(client, event);
            }
            if now >= next && client.is_complete() && *client.status() == Status::Connected {
                next = now + ACT_EVERY - millis(1);
                bot.act(client, &mut rng);
            }
        };
        let peer = self.peer(player);
        self.simulation.peers[peer].drive_with(Box::new(drive));
        player
    }

    /// The newest client that has or last had this seat, preferring one that is still running.
    #[track_caller]
    fn peer(&self, player: PlayerId) -> usize {
        let running = |peer: &TestClient<C>| !matches!(peer.client().status(), Status::Closed(_));
        let seated =
            self.simulation.peers.iter().enumerate().filter(|(_, peer)| peer.player() == Some(player));
        let Some((index, _)) = seated.max_by_key(|(_, peer)| running(peer)) else {
            panic!("no client has player {player}'s seat");
        };
        index
    }

    /// Every client that has tried to join, oldest first. One that lost its seat has joined again as another player.
    pub fn clients(&self) -> impl Iterator<Item = &Client<C>> {
        self.simulation.peers.iter().map(|peer| peer.client())
    }

    /// The game's value on the server. Use [`edit`](Self::edit) to change it.
    pub fn game(&self) -> &G {
        self.machine().game::<G>().expect("the room is of this game").0
    }

    /// The room as the server has it, which may be ahead of what the clients have.
    pub fn room(&self) -> &Room<G> {
        self.machine().game::<G>().expect("the room is of this game").1
    }

    /// Changes the game or its room between ticks, as a hook would.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut G, &mut Room<G>) -> T) -> T {
        let output = self.machine_mut().0.edit(change).expect("the room is of this game");
        self.store_profiles();
        output
    }

    /// Ends a player's seat between ticks, as the dashboard or a `Handle` does.
    pub fn kick(&mut self, player: PlayerId, reason: &str) {
        let (machine, network) = self.machine_mut();
        machine.end_seat(player, Close::new(CloseCode::Kicked, reason), network);
        self.store_profiles();
    }

    /// Ends the room between ticks, as the dashboard does.
    pub fn close(&mut self, reason: &str) {
        let (machine, network) = self.machine_mut();
        machine.close(reason, network);
        self.store_profiles();
    }

    /// Keeps the store level with a room that has profiles, so that it can be saved at any moment.
    fn store_profiles(&mut self) {
        if self.running().blueprint().profile_name().is_some() {
            self.simulation.node.store_only_room(self.now(), &mut self.simulation.network);
        }
    }

    /// Whether the room is running, dormant, closed or failed.
    pub fn status(&self) -> RoomStatus {
        self.machine().status()
    }

    /// What the room has counted since it was made or last loaded.
    pub fn stats(&self) -> &Stats {
        self.machine().stats()
    }

    /// What the bytes sent to clients were spent on, as the dashboard shows it.
    pub fn traffic(&self) -> Vec<FieldTraffic> {
        self.machine().inspect().traffic()
    }

    /// What matchmaking would know of the room.
    pub fn listing(&self) -> Listing {
        self.machine().listing()
    }

    /// Takes the client's events, and returns the calls among them.
    #[track_caller]
    pub fn calls(&mut self, player: PlayerId) -> Vec<C::Call> {
        super::calls_among(self[player].events())
    }

    /// Sends a request and runs until it is answered. The client's events, the reply among them, stay unread.
    #[track_caller]
    pub fn ask(&mut self, player: PlayerId, request: C::Request) -> Result<C::Reply, RequestError> {
        let (peer, asked) =
            (self.peer(player), self[player].request(request).expect("the request was not sent"));
        self.run_until(|test| test.simulation.peers[peer].answer(asked).is_some());
        self.simulation.peers[peer].answer(asked).expect("it has just been seen")
    }

    /// Every message that the player's client has received.
    #[track_caller]
    pub fn received(&self, player: PlayerId) -> &[Vec<u8>] {
        self.simulation.peers[self.peer(player)].received()
    }

    /// Sends bytes on the player's connection as one packet.
    #[track_caller]
    pub fn send_raw(&mut self, player: PlayerId, packet: &[u8]) {
        self.simulation.network.post(
            self.peer(player),
            Direction::ToServer,
            Parcel::Message(packet.to_vec()),
        );
    }

    /// Virtual time since the start.
    pub fn now(&self) -> Duration {
        self.simulation.network.now()
    }

    fn send_every(&self) -> u64 {
        self.running().blueprint().settings().send_every.into()
    }

    /// Whether the last tick was one with a frame.
    fn has_just_sent(&self) -> bool {
        self.machine().now().0.is_multiple_of(self.send_every())
    }

    fn frame_length(&self) -> Duration {
        self.running().blueprint().settings().tick / 2
    }

    /// Runs the room and its clients for this much virtual time, to the nearest half tick.
    pub fn run(&mut self, duration: Duration) {
        (0..duration.div_duration_f64(self.frame_length()).round() as u64).for_each(|_| self.run_frame());
    }

    /// Runs the room and its clients for the length of this many ticks.
    pub fn run_ticks(&mut self, ticks: u64) {
        (0..ticks * 2).for_each(|_| self.run_frame());
    }

    /// Runs until the condition holds, checking before each frame.
    ///
    /// # Panics
    /// After ten minutes of room time.
    #[track_caller]
    pub fn run_until(&mut self, mut condition: impl FnMut(&Self) -> bool) {
        let deadline = self.now() + PATIENCE;
        while !condition(self) {
            assert!(self.now() < deadline, "the condition did not hold within {PATIENCE:?} of room time");
            self.run_frame();
        }
    }

    /// Runs until stalls are over and clients that can resume have, and then for long enough that what has been sent arrives,
    /// is answered and is drawn.
    pub fn settle(&mut self) {
        for _ in 0..2 {
            self.run_until(|test| {
                let Simulation { peers, network, .. } = &test.simulation;
                peers.iter().zip(0..).all(|(peer, wire)| {
                    // The server confirms a few commands only with its heartbeat, so they are not waited for.
                    let sent = peer.client().unapplied_commands() < 16
                        || *peer.client().status() != Status::Connected;
                    let settled = peer.has_arrived() && sent;
                    !network.is_stalled(wire) && (settled || network.is_offline(wire))
                })
            });
            self.run(self.simulation.network.longest_round_trip());
            self.run_ticks(2 * self.send_every());
        }
        self.run(self.clients().map(|client| client.interpolation_delay()).max().unwrap_or_default());
    }

    /// Runs for half a tick, to the clients' next drawing.
    pub fn run_frame(&mut self) {
        self.simulation.advance(self.frame_length());
        let now = self.now();
        self.frames += 1;
        if self.frames.is_multiple_of(2) {
            self.tick();
            self.simulation.deliver(now);
        }
        self.simulation.draw();
        if self.status() == RoomStatus::Failed {
            let (machine, network) = self.machine_mut();
            machine.abandon(network);
        }
        self.simulation.deliver(now);
        self.store_profiles();
        assert!(
            self.rules.allow_failure || self.status() != RoomStatus::Failed,
            "game code panicked, which ended the room"
        );
    }

    fn tick(&mut self) {
        let (machine, network) = self.machine_mut();
        machine.tick(network.now(), network);
        if self.rules.check_every_tick && self.has_just_sent() {
            self.post_checks();
        }
        // The test room's store takes no time, and a panic is left for the test to see.
        self.simulation.node.store_only_room(self.now(), &mut self.simulation.network);
        self.simulation.node.run_room_tasks();
    }

    /// Sends after each client's frames what it should then hold. Returns the number of clients that are not keeping up.
    fn post_checks(&mut self) -> usize {
        let (reports, mut behind) = (self.machine().inspect().players(), 0);
        for (index, peer) in self.simulation.peers.iter().enumerate() {
            let Some(player) = peer.player().filter(|_| *peer.client().status() == Status::Connected) else {
                continue;
            };
            if reports.iter().any(|report| report.id == player.0 && report.live) {
                let check = Parcel::Check(self.machine().inspect().visible_to(player));
                self.simulation.network.post(index, Direction::ToClient, check);
            } else {
                behind += usize::from(peer.client().is_ready());
            }
        }
        behind
    }

    /// Checks that each connected client holds exactly what the server says that it may see. It runs the clock until all are
    /// keeping up and one tick's frames have reached them, so the game need not be at rest.
    #[track_caller]
    pub fn assert_converged(&mut self) {
        self.settle();
        let deadline = self.now() + PATIENCE;
        loop {
            self.run_frame();
            if self.frames.is_multiple_of(2) && self.has_just_sent() && self.post_checks() == 0 {
                break;
            }
            assert!(self.now() < deadline, "a client never caught up");
        }
        let arrived = self.now() + self.simulation.network.longest_round_trip();
        self.run_until(|test| test.now() > arrived || !test.simulation.network.awaits_checks());
    }

    /// Changes one player's link from now on. It panics if no client has had that player's seat.
    #[track_caller]
    pub fn set_link(&mut self, player: PlayerId, link: Link) {
        let peer = self.peer(player);
        self.simulation.network.set_link(peer, link);
    }

    /// From now, nothing passes either way for this long, and then all of it does.
    #[track_caller]
    pub fn stall(&mut self, player: PlayerId, duration: Duration) {
        let peer = self.peer(player);
        self.simulation.network.stall(peer, duration);
    }

    /// From now, the client gets messages but draws no frames for this long, as in a hidden tab.
    #[track_caller]
    pub fn freeze(&mut self, player: PlayerId, duration: Duration) {
        let peer = self.peer(player);
        let until = self.now() + duration;
        self.simulation.peers[peer].freeze_until(until);
    }

    /// Drops the connection with whatever is in flight. The client resumes by itself.
    #[track_caller]
    pub fn cut(&mut self, player: PlayerId) {
        self.cut_for(player, Duration::ZERO);
    }

    /// As [`cut`](Self::cut), and from now the client cannot connect for this long.
    #[track_caller]
    pub fn cut_for(&mut self, player: PlayerId, duration: Duration) {
        let peer = self.peer(player);
        self.simulation.network.take_offline(peer, duration);
        self.simulation.sever(peer);
    }

    /// Replaces the client with one that has only the seat, as a page reload does, and runs until it has its state.
    #[track_caller]
    pub fn reload(&mut self, player: PlayerId) {
        let peer = self.peer(player);
        self.simulation.sever(peer);
        self.simulation.peers[peer].reload(self.simulation.network.now());
        self.run_until(|test| test.simulation.peers[peer].has_arrived());
    }

    /// The room as a checkpoint.
    #[track_caller]
    pub fn save(&self) -> Vec<u8> {
        let saved = self.machine().save().expect("the room has ended");
        let records = self.simulation.node.store().records().clone();
        self.saves.borrow_mut().push((saved.clone(), records));
        saved
    }

    /// What a server would store now: in a large room, mostly an increment on the whole checkpoint of an earlier call.
    #[track_caller]
    pub fn checkpoint(&mut self) -> Checkpoint {
        self.machine_mut().0.checkpoint().expect("the room has ended")
    }

    /// Replaces the room with a saved one, which may be a real server's. To any clients that is a crash. After an error nothing has changed.
    pub fn load(&mut self, saved: &[u8]) -> Result<(), LoadError> {
        let blueprint = self.running().blueprint().clone();
        let machine =
            self.load_into(&blueprint, &blueprint.claim(saved)?, !self.simulation.peers.is_empty())?;
        if let Some((_, records)) = self.saves.borrow().iter().rfind(|(bytes, _)| bytes == saved) {
            self.simulation.node.store().restore(records.clone());
        }
        self.simulation.node.run_only(blueprint, machine);
        self.simulation.sever_all();
        Ok(())
    }

    /// Loses the room and every connection, and goes back to a checkpoint.
    #[track_caller]
    pub fn crash(&mut self, saved: &[u8]) {
        self.load(saved).expect("the checkpoint does not load");
    }

    fn load_into(&self, blueprint: &Blueprint, saved: &[u8], crashed: bool) -> Result<Machine, LoadError> {
        blueprint.load(saved, Restore { epoch: self.machine().epoch() + 1, crashed })
    }

    fn move_to(&mut self, blueprint: Blueprint) -> Result<(), LoadError> {
        let (machine, network) = self.machine_mut();
        machine.release(network);
        self.simulation.node.store_only_room(self.now(), &mut self.simulation.network);
        let machine = self.load_into(&blueprint, &self.save(), false)?;
        self.simulation.node.run_only(blueprint, machine);
        Ok(())
    }

    /// Moves the room, as a deploy does: it is saved and loaded, and its clients are told to resume.
    #[track_caller]
    pub fn restart(&mut self) {
        self.move_to(self.running().blueprint().clone()).expect("the room does not load from its own save");
    }

    /// As [`restart`](Self::restart), into another version of the game. The clients stay as they are.
    pub fn upgrade<N: Game>(
        mut self,
        make: impl Fn() -> N + Send + Sync + 'static,
    ) -> Result<TestRoom<N, C>, LoadError> {
        let blueprint =
            self.simulation.node.recording(Blueprint::new(self.running().blueprint().name(), make));
        blueprint.set_app(self.running().blueprint().app());
        self.move_to(blueprint)?;
        let Self { simulation, rules, saves, frames, game: _ } = self;
        Ok(TestRoom { simulation, rules, saves, frames, game: PhantomData })
    }
}

impl<G: Game, C: Contract> Index<PlayerId> for TestRoom<G, C> {
    type Output = Client<C>;

    #[track_caller]
    fn index(&self, player: PlayerId) -> &Client<C> {
        self.simulation.peers[self.peer(player)].client()
    }
}

impl<G: Game, C: Contract> IndexMut<PlayerId> for TestRoom<G, C> {
    #[track_caller]
    fn index_mut(&mut self, player: PlayerId) -> &mut Client<C> {
        let peer = self.peer(player);
        self.simulation.peers[peer].client_mut()
    }
}
