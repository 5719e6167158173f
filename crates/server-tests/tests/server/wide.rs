//! A room so large that its connections are on other workers than its own.

use tickwire::client::{Connection, Event, Join};
use tickwire::prelude::*;
use tickwire::{CloseCode, Options, Running};
use tickwire_protocol::Hello;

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

#[test]
fn play_is_the_same_while_a_rooms_connections_spread_over_the_workers() {
    for (workers, shards) in [(2, 1), (4, 2)] {
        let options = Options { workers: std::num::NonZeroUsize::new(workers), ..signing_in() };
        let node = Server::new().game::<Hall>("hall").start(options).unwrap();
        let mut players = Vec::from_iter((0..2).map(|_| join(&node)));
        until(&mut players, |players| players.iter().all(|player| player.client.is_complete()));
        assert_eq!(hall(&node)["shards"], 0);

        let hello = serde_json::to_vec(&Hello { room: Some("hall".into()), ..Hello::new("hall") }).unwrap();
        let (mut audience, mut sent) = (Vec::new(), 0);
        until(&mut players, |players| {
            for _ in 0..(700 - audience.len()).min(35) {
                audience.push_mut(node.channel()).0.try_send(hello.clone()).unwrap();
            }
            for (sender, receiver) in &mut audience {
                // An empty packet keeps the connection.
                receiver.try_recv().into_iter().for_each(|_| _ = sender.try_send(vec![0, 0]));
            }
            players.iter_mut().for_each(|player| player.client.send(Say::Number(sent)).unwrap());
            sent += 1;
            audience.len() == 700 && hall(&node)["shards"] == shards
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
