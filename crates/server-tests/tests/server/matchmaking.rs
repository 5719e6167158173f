//! Each behaviour is checked on a lone node and on a cluster, where consecutive players reach different nodes.

use std::cell::Cell;
use std::collections::BTreeMap;

use tickwire::client::Join;
use tickwire_protocol::Control;

use crate::rig::*;

struct Servers {
    nodes: Vec<Node>,
    turn: Cell<usize>,
}

impl Servers {
    fn node(&self) -> &Node {
        &self.nodes[self.turn.replace(self.turn.get() + 1) % self.nodes.len()]
    }

    fn hello(&self, hello: Value) -> Socket {
        Socket::open(self.node().address).hello(hello)
    }

    /// The seat outlives the connection.
    fn room_for(&self, hello: Value) -> String {
        self.hello(hello).welcome().room
    }
}

fn on_all_stores(check: impl Fn(&Servers)) {
    check(&Servers { nodes: vec![Node::start(&[])], turn: Cell::new(0) });
    let redis = Redis::start();
    check(&Servers { nodes: vec![redis.node(), redis.node(), redis.node()], turn: Cell::new(0) });
}

#[test]
fn a_rush_of_players_fills_rooms_and_overfills_none() {
    on_all_stores(|servers| {
        let sockets: Vec<_> = (0..80).map(|_| Socket::open(servers.node().address)).collect();
        let mut sockets: Vec<_> = sockets.into_iter().map(|socket| socket.hello(json!({}))).collect();
        let mut rooms = BTreeMap::<_, u32>::new();
        sockets.iter_mut().for_each(|socket| *rooms.entry(socket.welcome().room).or_default() += 1);
        assert_eq!(rooms.into_values().collect::<Vec<_>>(), [4; 20]);
    });
}

#[test]
fn a_rush_for_one_name_makes_one_room() {
    on_all_stores(|servers| {
        let mut sockets: Vec<_> = (0..6).map(|_| servers.hello(json!({ "room": "ours" }))).collect();
        let outcome = |socket: &mut Socket| match socket.answer() {
            Control::Welcome(welcome) => welcome.player.0,
            Control::Close(close) => close.code.number().into(),
            other => panic!("{other:?}"),
        };
        let mut outcomes: Vec<u32> = sockets.iter_mut().map(outcome).collect();
        outcomes.sort();
        assert_eq!(outcomes, [1, 2, 3, 4, 4003, 4003]);
    });
}

#[test]
fn a_filter_finds_its_own_kind_of_room_among_many() {
    on_all_stores(|servers| {
        let rare = json!({ "filter": { "mode": "rare", "map": "ice" } });
        let room = servers.room_for(rare.clone());
        for name in 0..70 {
            let common = json!({ "room": format!("{name}"), "filter": { "mode": "common" } });
            let _ = [servers.room_for(common.clone()), servers.room_for(common)];
        }
        assert_eq!(servers.room_for(rare), room);
        assert_eq!(servers.room_for(json!({ "filter": { "map": "ice" } })), room);
        assert_ne!(servers.room_for(json!({ "filter": { "mode": "rare", "map": "sand" } })), room);
    });
}

#[test]
fn private_and_locked_rooms_are_passed_over_but_a_full_one_takes_spectators() {
    on_all_stores(|servers| {
        let private = servers.room_for(json!({ "private": true }));
        assert_ne!(servers.room_for(json!({ "private": true })), private);
        assert_eq!(servers.hello(json!({ "room": private })).welcome().player.0, 2);

        let rooms = [(); 4].map(|()| servers.room_for(json!({})));
        assert!(rooms.iter().all(|room| *room == rooms[0] && *room != private));
        eventually(|| servers.node().rooms().iter().any(|room| room["players"] == 4));
        assert_eq!(servers.room_for(json!({ "spectate": true })), rooms[0]);

        let mut host = join(servers.node().address, "locked");
        host.order(Order::Lock);
        host.add(1);
        assert_ne!(servers.room_for(json!({})), "locked");
        assert_eq!(servers.hello(json!({ "room": "locked" })).closed().code, CloseCode::RoomLocked);
    });
}

#[test]
fn the_queue_groups_near_ratings_in_a_private_room_and_forgets_who_left() {
    on_all_stores(|servers| {
        let queue = |rating: f64| servers.hello(json!({ "queue": { "size": 3, "rating": rating } }));
        let waits_with =
            |socket: &mut Socket, players| while socket.control() != (Control::Waiting { players }) {};
        let (mut expert, quitter) = (queue(1e6), queue(1500.0));
        waits_with(&mut expert, 2);
        drop(quitter);
        waits_with(&mut expert, 1);

        let rooms = [1450.0, 1500.0, 1520.0].map(queue).map(|mut socket| socket.welcome().room);
        assert!(rooms[0] == rooms[1] && rooms[1] == rooms[2]);
        waits_with(&mut expert, 1);
        assert_ne!(servers.room_for(json!({})), rooms[0]);
    });
}

#[test]
fn a_player_whose_seat_is_gone_and_whose_room_is_full_is_matched_again_unless_they_chose_it() {
    let mut node = Node::start(&["--data", ":memory:"]);
    let mut matched = Player::open(node.address, Join::new("tally"));
    let room = matched.room_id().unwrap().to_owned();
    let mut invited = join(node.address, &room);
    node.kill();
    node.revive();
    for _ in 0..4 {
        Socket::open(node.address).hello(json!({ "room": room })).welcome();
    }
    until([&mut matched, &mut invited], |players| {
        players.iter().all(|player| player.closed.is_some() || player.welcomes.len() == 2)
    });
    assert_eq!(matched.closed, None);
    assert_ne!(matched.room_id(), Some(room.as_str()));
    assert_eq!(invited.closed.unwrap().code, CloseCode::RoomFull);
}
