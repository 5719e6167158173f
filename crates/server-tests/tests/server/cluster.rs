//! Several nodes that are all well.

use tally::first::Counter;
use tickwire_protocol::Control;

use crate::rig::*;

#[test]
fn players_on_different_nodes_share_a_world_whether_relayed_or_redirected() {
    for start in [Redis::node, Redis::public_node] {
        let redis = Redis::start();
        let owner = start(&redis);
        let mut ann = join(owner.address, "a");
        let other = start(&redis);
        let mut bo = join(other.address, "a");
        ann.add(2);
        until([&mut bo], |[bo]| bo.sum() == 2);
        bo.add(3);
        until([&mut ann], |[ann]| ann.sum() == 5 && ann.count::<Counter>() == 2);
        until([&mut ann, &mut bo], |_| other.population() == (2, 1) && other.rooms()[0]["players"] == 2);
    }
}

#[test]
fn a_redirect_vouches_for_the_pages_origin_and_is_not_repeated() {
    let redis = Redis::start();
    let owner = redis.node_with(reserve_port(), &["--public-url", "https://one.test/"]);
    Socket::open(owner.address).hello(json!({ "room": "a" })).welcome();
    let other = redis.node_with(reserve_port(), &["--allow-origin", "https://portal.test"]);
    let from = |origin: &str, node: &Node, path: &str| {
        Socket::request(node.address, path, &format!("Origin: https://{origin}\r\n"))
    };

    let answer = from("portal.test", &other, "/ws").unwrap().hello(json!({ "room": "a" })).answer();
    let Control::Redirect { url, room } = answer else { panic!("{answer:?}") };
    let path = url.strip_prefix("wss://one.test").unwrap();
    assert_eq!(from("portal.test", &owner, "/ws").err(), Some(403));
    assert_eq!(from("stranger.test", &owner, path).err(), Some(403));
    let again = json!({ "room": room, "redirected": true });
    assert_eq!(from("portal.test", &owner, path).unwrap().hello(again.clone()).welcome().player.0, 2);
    assert_eq!(from("one.test", &other, "/ws").unwrap().hello(again).welcome().player.0, 3);
}

#[test]
fn new_rooms_spread_over_the_nodes_and_are_all_listed() {
    on_each_store(|store| {
        let nodes = [store.node(), store.node(), store.node()];
        let names: Vec<String> = (0..18).map(|name| name.to_string()).collect();
        for name in &names {
            Socket::open(nodes[2].address).hello(json!({ "room": name })).welcome();
        }
        let counts = nodes.each_ref().map(|node| names.iter().filter(|name| store.is_on(name, node)).count());
        assert!(counts.iter().all(|count| (3..=9).contains(count)), "{counts:?}");
        eventually(|| nodes[0].rooms().len() == 18 && nodes[1].population().1 == 18);
    });
}

#[test]
fn an_announcement_reaches_every_room_on_every_node_once() {
    on_each_store(|store| {
        let first = store.node();
        let (mut ann, mut bo) = (join(first.address, "a"), join(first.address, "b"));
        let second = store.node();
        let mut cy = join(second.address, "c");
        assert!(store.is_on("c", &second));
        for text in ["hello", "goodbye"] {
            ann.order(Order::Shout { text: text.into() });
            until([&mut ann, &mut bo, &mut cy], |all| {
                all.iter().all(|player| player.heard.iter().any(|heard| heard == text))
            });
        }
        assert_eq!([ann.heard, bo.heard, cy.heard], [["hello", "goodbye"]; 3]);
    });
}

#[test]
fn clusters_with_different_prefixes_share_nothing() {
    let redis = Redis::start();
    let (ours, theirs) = (redis.node(), redis.node_with(reserve_port(), &["--redis-prefix", "theirs"]));
    let rooms = [&ours, &theirs].map(|node| Socket::open(node.address).hello(json!({})).welcome().room);
    assert_ne!(rooms[0], rooms[1]);
}

#[test]
fn a_node_whose_record_cannot_be_read_or_that_lacks_the_game_holds_nothing_up() {
    let redis = Redis::start();
    let without_game = json!({
        "id": "chess", "address": "", "public_url": null, "secret": "", "draining": false, "workers": 64, "games": {},
    });
    for (id, record) in [("future", json!({ "format": 9 })), ("chess", without_game)] {
        redis.ask::<()>(&["ZADD", "tickwire:leases", "1e15", id]);
        redis.ask::<()>(&["HSET", "tickwire:nodes", id, &record.to_string()]);
    }
    let node = redis.node();
    for room in ["a", "b", "c"] {
        join(node.address, room).add(1);
        assert!(redis.is_on(room, &node));
    }
}

#[test]
fn redis_may_be_reached_over_tls() {
    let (certificate, port) = (Certificate::new(), reserve_port().to_string());
    let files = ["--tls-cert-file", &certificate.certificate, "--tls-key-file", &certificate.key];
    let redis = Redis::with(&[&["--tls-port", &port, "--tls-auth-clients", "no"], &files[..]].concat());
    let url = format!("{}:{port}", redis.url.replace("redis:", "rediss:").rsplit_once(':').unwrap().0);
    assert!(
        refusal(&mut tally(&["--redis", &url, "--listen", "127.0.0.1:0", "--lease", "60s"]))
            .contains("certificate")
    );
    let mut command = tally(&["--redis", &url, "--lease", "60s"]);
    let node = Node::run(command.env("SSL_CERT_FILE", &certificate.certificate), reserve_port());
    let room = Socket::open(node.address).hello(json!({})).welcome().room;
    assert!(redis.is_on(&room, &node));
}
