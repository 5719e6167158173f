//! A room so large that its connections are on other workers than its own.

use std::collections::BTreeMap;

use tickwire::client::{Connection, Event, Join};
use tickwire::prelude::*;
use tickwire::{CloseCode, Options, Running};
use tickwire_protocol::Hello;
use tokio::sync::mpsc;

use crate::rig::{admin, eventually, signing_in};

#[derive(Replicate, Default)]
struct Counter {
    /// Each number that its player has sent, in order.
    heard: Vec<u32>,
}

#[derive(Data)]
enum Say {
    Number(u32),
    KickMe,
    Travel,
}

#[derive(Data, Default)]
struct Hall;

#[game]
impl Game for Hall {
    type Kinds = (Counter,);
    type Options = bool;
    type Command = Say;

    fn settings() -> Settings {
        Settings { capacity: 1000, ..Settings::default() }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, plays: bool) {
        if plays {
            room.spawn(Counter::default()).avatar_of(player);
        }
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, say: Say) {
        match say {
            Say::Number(number) => room.avatar_mut::<Counter>(player).unwrap().heard.push(number),
            Say::KickMe => room.kick(player, "as asked"),
            Say::Travel => _ = room.transfer::<Hall>(player, "porch", ()),
        }
    }

    fn tick(&mut self, _: &mut Room<Self>) {}
}

struct Player {
    client: Connection<Hall>,
    welcomes: u32,
    closed: Option<CloseCode>,
}

fn join(node: &Running) -> Player {
    let client = Connection::open(&node.socket_url(), Join::new("hall").room("hall").options(&true));
    Player { client, welcomes: 0, closed: None }
}

#[track_caller]
fn until(players: &mut [Player], mut condition: impl FnMut(&mut [Player]) -> bool) {
    eventually(|| {
        for player in &mut *players {
            player.client.poll();
            for event in player.client.events() {
                match event {
                    Event::Joined { .. } => player.welcomes += 1,
                    Event::Closed(close) => player.closed = Some(close.code),
                    _ => {}
                }
            }
        }
        condition(players)
    });
}

fn hall(node: &Running) -> serde_json::Value {
    let rooms = admin(node.address(), "nodes", None).1;
    rooms[0]["report"]["rooms"].as_array().unwrap().iter().find(|room| room["id"] == "hall").unwrap().clone()
}

/// Enough connections to make a room spread. They never finish loading.
#[derive(Default)]
struct Audience(Vec<Channel>);

type Channel = (mpsc::Sender<Vec<u8>>, mpsc::Receiver<Vec<u8>>);

impl Audience {
    /// Returns whether it is full.
    fn grow(&mut self, node: &Running) -> bool {
        let hello = serde_json::to_vec(&Hello { room: Some("hall".into()), ..Hello::new("hall") }).unwrap();
        for _ in 0..(700 - self.0.len()).min(35) {
            self.0.push_mut(node.channel()).0.try_send(hello.clone()).unwrap();
        }
        for (sender, receiver) in &mut self.0 {
            // An empty packet keeps the connection.
            while receiver.try_recv().is_ok() {
                _ = sender.try_send(vec![0, 0]);
            }
        }
        self.0.len() == 700
    }
}

#[test]
fn play_is_the_same_while_a_rooms_connections_spread_over_the_workers() {
    for (workers, shards) in [(2, 1), (4, 2)] {
        let options = Options { workers: std::num::NonZeroUsize::new(workers), ..signing_in() };
        let node = Server::new().game::<Hall>("hall").start(options).unwrap();
        let mut players = Vec::from_iter((0..2).map(|_| join(&node)));
        until(&mut players, |players| players.iter().all(|player| player.client.is_complete()));
        assert_eq!(hall(&node)["shards"], 0);

        let (mut audience, mut sent) = (Audience::default(), 0);
        until(&mut players, |players| {
            let is_full = audience.grow(&node);
            players.iter_mut().for_each(|player| player.client.send(Say::Number(sent)).unwrap());
            sent += 1;
            is_full && hall(&node)["shards"] == shards
        });
        // On two workers, every other one of these stays with the room.
        players.extend((0..6).map(|_| join(&node)));
        until(&mut players, |players| players.iter().all(|player| player.client.is_complete()));
        for player in &mut players[2..] {
            (0..sent).for_each(|number| player.client.send(Say::Number(number)).unwrap());
        }
        until(&mut players, |players| {
            let is_whole = |counter: &Counter| counter.heard == Vec::from_iter(0..sent);
            players.iter().all(|player| player.client.all::<Counter>().filter(is_whole).count() == 8)
        });

        for (player, kicked) in players[2..].iter_mut().zip([true, true, true, false, false, false]) {
            player.client.send(if kicked { Say::KickMe } else { Say::Travel }).unwrap();
        }
        until(&mut players, |players| players[2..].iter().all(|player| player.closed.is_some()));
        let codes = Vec::from_iter(players[2..].iter().filter_map(|player| player.closed));
        assert_eq!(codes, [[CloseCode::Kicked; 3], [CloseCode::Transferred; 3]].concat());

        drop(audience);
        until(&mut players, |_| hall(&node)["connected"] == 2);
        assert!(players.iter().all(|player| player.welcomes == 1), "a connection was lost");
        node.stop().unwrap();
    }
}

#[derive(Replicate, Default)]
struct Walker {
    #[net(position, predicted, step = 0.01)]
    at: Vec2,
    #[net(predicted)]
    steps: u32,
}

#[derive(Replicate, Default)]
struct Moth {
    #[net(position, step = 0.01)]
    at: Vec2,
}

/// Where everything is, once the moths have settled.
#[derive(Replicate, Default)]
struct Census {
    places: BTreeMap<EntityId, Vec2>,
}

#[derive(Data)]
enum Cue {
    Stir,
    Settle,
    Panic,
}

#[derive(Data, Default)]
struct Meadow<const SEND_EVERY: u32> {
    is_stirred: bool,
}

const CAP: usize = 12;

fn walk(walker: &mut Walker, push: &Vec2) {
    walker.at += *push * 0.1;
    walker.steps += u32::from(*push != Vec2::ZERO);
}

#[game]
impl<const SEND_EVERY: u32> Game for Meadow<SEND_EVERY> {
    type Kinds = (Walker, Moth);
    type State = Census;
    type Options = bool;
    type Input = Vec2;
    type Command = Cue;

    fn settings() -> Settings {
        Settings { capacity: 2000, grid: Some(10.0), send_every: SEND_EVERY, ..Settings::default() }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, plays: bool) {
        if plays {
            let walker = room.spawn(Walker::default()).avatar_of(player).visible_to(Visibility::Owner).id();
            room.set_view(player, View::around(walker, Vec2::splat(400.0)).at_most(CAP as u32));
        }
    }

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, push: Vec2) {
        room.avatar_mut(player).into_iter().for_each(|walker| walk(walker, &push));
    }

    fn command(&mut self, _: &mut Room<Self>, _: PlayerId, cue: Cue) {
        assert!(!matches!(cue, Cue::Panic), "as the test asked");
        self.is_stirred = matches!(cue, Cue::Stir);
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        let moths = room.each::<Moth>().map(|(id, moth)| (id.entity(), moth.at));
        let places =
            moths.chain(room.each::<Walker>().map(|(id, walker)| (id.entity(), walker.at))).collect();
        room.state_mut().places = if self.is_stirred { BTreeMap::new() } else { places };
        for id in room.ids::<Moth>().into_iter().filter(|_| self.is_stirred) {
            let (dies, flutter) = (room.rng().chance(0.05), room.rng().direction());
            room[id].at += flutter;
            if dies {
                room.despawn(id);
            }
        }
        while room.count::<Moth>() < 60 {
            let at = room.rng().point(Vec2::splat(-20.0), Vec2::splat(20.0));
            room.spawn(Moth { at });
        }
    }
}

/// Whether a client draws its walker, and the moths nearest to that, where the server has them.
fn has_converged<const SEND_EVERY: u32>(client: &Connection<Meadow<SEND_EVERY>>) -> bool {
    let places = client.state().places;
    let is_at = |id: EntityId, at: Vec2| places.get(&id).is_some_and(|place| place.distance(at) < 0.02);
    let Some((own, walker)) = client.each::<Walker>().next() else { return false };
    let moths = Vec::from_iter(client.each::<Moth>());
    let furthest = moths.iter().map(|(_, moth)| moth.at.distance(walker.at)).fold(0.0, f32::max);
    // One that is held counts as a little nearer than it is. The other three walkers are among the places.
    let nearer =
        places.iter().filter(|&(&id, at)| !client.exists(id) && at.distance(walker.at) < 0.8 * furthest);
    is_at(own.entity(), walker.at)
        && moths.len() == CAP
        && moths.iter().all(|(id, moth)| is_at(id.entity(), moth.at))
        && nearer.count() <= 3
}

fn converges<const SEND_EVERY: u32>() {
    let options = Options { workers: std::num::NonZeroUsize::new(4), ..signing_in() };
    let node = Server::new().game::<Meadow<SEND_EVERY>>("hall").start(options).unwrap();
    let open = || {
        Connection::<Meadow<SEND_EVERY>>::open(
            &node.socket_url(),
            Join::new("hall").room("hall").options(&true),
        )
    };
    let mut clients = [(); 4].map(|()| open());
    clients.iter_mut().for_each(|client| client.predict::<Walker>(|walker, push, _| walk(walker, push)));
    for round in 1..=2 {
        let mut audience = Audience::default();
        let mut until =
            |clients: &mut [Connection<_>], condition: &dyn Fn(&Connection<Meadow<SEND_EVERY>>) -> bool| {
                eventually(|| {
                    clients.iter_mut().for_each(Connection::poll);
                    audience.grow(&node) && clients.iter().all(condition)
                });
            };
        until(&mut clients, &|client| {
            client.is_complete() && client.stats().resumes == round - 1 && hall(&node)["shards"] == 2
        });
        clients[0].send(Cue::Stir).unwrap();
        for (client, push) in clients.iter_mut().zip([Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y]) {
            client.set_input(push).unwrap();
        }
        let steps = |client: &Connection<Meadow<SEND_EVERY>>| {
            client.avatar::<Walker>().map_or(0, |walker| walker.steps)
        };
        let enough = clients.iter().map(steps).max().unwrap() + 40;
        until(&mut clients, &|client| steps(client) > enough);
        clients.iter_mut().for_each(|client| client.set_input(Vec2::ZERO).unwrap());
        clients[0].send(Cue::Settle).unwrap();
        until(&mut clients, &has_converged);

        // The room goes back to its checkpoint without the culprit, and everyone else resumes.
        let mut culprit = open();
        until(std::slice::from_mut(&mut culprit), &|client| client.is_complete());
        culprit.send(Cue::Panic).unwrap();
        eventually(|| {
            clients.iter_mut().chain([&mut culprit]).for_each(Connection::poll);
            clients.iter().all(|client| client.stats().resumes == round)
        });
    }
    node.stop().unwrap();
}

#[test]
fn clients_on_other_workers_predict_and_converge_with_capped_views_at_any_send_rate_and_after_a_panic() {
    converges::<1>();
    converges::<3>();
}
