//! What the server does for a running room.

use std::time::{Duration, Instant};

use tally::first::{Counter, Tally};
use tickwire::{Options, Server};
use tickwire_protocol::Control;

use crate::rig::*;

#[test]
fn slow_work_comes_back_as_an_event_and_holds_up_no_tick() {
    let mut node = Node::start(&["--drain-timeout", "2s"]);
    let mut ann = join(node.address, "a");
    for (text, heard) in [("for ever", 0), ("done", 1), ("panic", 2)] {
        ann.order(Order::Ponder { text: text.into() });
        until([&mut ann], |[ann]| ann.heard.len() == heard);
    }
    node.restart();
    until([&mut ann], |[ann]| ann.heard.len() == 3);
    assert_eq!(ann.heard, ["done", "interrupted", "interrupted"]);
}

#[test]
fn a_room_closes_once_its_last_player_has_left() {
    let node = Node::start(&[]);
    let mut ann = join(node.address, "a");
    let stored =
        || node.database().query_row("SELECT count(*) FROM rooms", [], |row| row.get::<_, u32>(0)).unwrap();
    until([&mut ann], |_| stored() == 1);
    ann.leave();
    until([&mut ann], |_| node.population() == (0, 0) && node.rooms().is_empty() && stored() == 0);
}

#[test]
fn a_frame_larger_than_the_sockets_buffer_arrives_whole_directly_and_relayed() {
    let redis = Redis::start();
    let owner = redis.node();
    let mut ann = join(owner.address, "a");
    let other = redis.node();
    let mut bo = join(other.address, "a");
    ann.order(Order::Hoard { bytes: 12_000_000 });
    let has_it =
        |player: &&mut Player| player.all::<Counter>().any(|counter| counter.hoard.len() == 12_000_000);
    until([&mut ann, &mut bo], |players| players.iter().all(has_it));
}

#[test]
fn a_heavy_rooms_neighbours_move_to_an_idle_worker_and_keep_their_connections() {
    let node = Node::start(&["--workers", "2", "--log-level", "debug"]);
    let [mut ann, mut bo, mut cy, mut di] = ["a", "b", "c", "d"].map(|room| join(node.address, room));
    ann.order(Order::Toil { milliseconds: 25 });
    until([&mut ann, &mut bo, &mut cy, &mut di], |_| node.output().contains("moved to another worker"));
    for player in [&mut ann, &mut bo, &mut cy, &mut di] {
        player.add(1);
        assert_eq!(player.welcomes, [false]);
    }
}

#[test]
fn a_room_past_the_limit_on_catching_up_runs_slow_and_says_so() {
    let node = Node::start(&[]);
    let mut ann = join(node.address, "a");
    ann.order(Order::Toil { milliseconds: 100 });
    until([&mut ann], |_| node.output().contains("running slow"));
    ann.add(1);
}

#[test]
fn a_tick_that_never_ends_fails_the_health_check() {
    let node = Node::start(&[]);
    let mut ann = join(node.address, "a");
    ann.order(Order::Toil { milliseconds: u32::MAX });
    until([&mut ann], |_| get(node.address, "/healthz").0 == 503);
}

#[test]
fn lag_delays_every_round_trip() {
    let node = Node::start(&["--lag", "300ms", "--jitter", "50ms"]);
    let mut ann = join(node.address, "a");
    let sent = Instant::now();
    ann.add(1);
    assert!(sent.elapsed() >= Duration::from_millis(250));
    assert_eq!(
        Socket::open(node.address).hello(json!({ "game": "chess" })).closed().code,
        CloseCode::NotFound
    );
}

#[test]
fn a_player_in_the_process_shares_a_room_here_or_on_another_node() {
    let redis = Redis::start();
    let other = redis.public_node();
    let mut remote = join(other.address, "there");
    let options = Options { redis: Some(redis.url.clone()), lease: PATIENCE, ..Options::ephemeral() };
    let server = Server::new().game::<Tally>("tally").start(options).unwrap();
    let mut near = join(server.address(), "here");
    let channels = ["here", "there"].map(|room| {
        let (sender, mut receiver) = server.channel();
        sender.blocking_send(Socket::hello_text(json!({ "room": room }))).unwrap();
        let [guest, answer] = [(); 2].map(|()| Control::decode(&receiver.blocking_recv().unwrap()).unwrap());
        assert!(matches!(guest, Some(Control::Guest { .. })));
        assert!(matches!(answer, Some(Control::Welcome(welcome)) if welcome.player.0 == 2));
        (sender, receiver)
    });
    until([&mut near, &mut remote], |players| players.iter().all(|player| player.count::<Counter>() == 2));

    let handle = server.handle();
    server.stop().unwrap();
    for (_sender, mut receiver) in channels {
        let last = std::iter::from_fn(|| receiver.blocking_recv()).last().unwrap();
        assert!(
            matches!(Control::decode(&last), Ok(Some(Control::Close(close))) if close.code == CloseCode::Moving)
        );
    }
    assert_eq!(handle.channel().1.blocking_recv(), None);
}

mod brittle {
    use tickwire::prelude::*;

    /// Closes when someone joins, and then panics as it is dropped.
    #[derive(Data, Default)]
    pub struct Brittle {
        joined: bool,
    }

    #[game]
    impl Game for Brittle {
        fn join(&mut self, room: &mut Room<Self>, _: PlayerId, _: ()) {
            self.joined = true;
            room.close("that is all");
        }
    }

    impl Drop for Brittle {
        fn drop(&mut self) {
            assert!(!self.joined, "as ordered");
        }
    }
}

#[test]
fn a_panic_in_a_games_drop_spares_the_worker_and_its_other_rooms() {
    let options = Options { workers: 1.try_into().ok(), ..Options::ephemeral() };
    let server = Server::new().game::<Tally>("tally").game::<brittle::Brittle>("brittle");
    let server = server.start(options).unwrap();
    let mut neighbour = join(server.address(), "a");
    let mut socket = Socket::open(server.address()).hello(json!({ "game": "brittle" }));
    while !matches!(socket.answer(), Control::Close(_)) {}
    neighbour.add(1);
    assert_eq!(neighbour.welcomes, [false]);
    server.stop().unwrap();
}
