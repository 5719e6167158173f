//! The dashboard's API, metrics and JSON logs. The page itself is tested in a browser, with the arcade.

use std::io::Write;

use std::process::{Command, Stdio};

use crate::rig::*;

const TOKEN: &str = "sésame 100%";

fn node() -> Node {
    Node::start(&["--admin-token", TOKEN])
}

/// A GET, or with a body a POST.
pub fn api(node: &Node, token: &str, path: &str, body: Option<Value>) -> (u16, Value) {
    let (method, body) = body.map_or(("GET", String::new()), |body| ("POST", body.to_string()));
    let (status, answer) = bearing(node.address, &format!("{method} /admin/api/{path}"), token, &body);
    (status, serde_json::from_str(&answer).unwrap_or_default())
}

fn read(node: &Node, path: &str) -> Value {
    api(node, TOKEN, path, None).1
}

fn order(node: &Node, path: &str, body: Value) -> u16 {
    api(node, TOKEN, path, Some(body)).0
}

#[test]
fn without_the_token_nothing_is_shown_or_done() {
    let node = node();
    let mut ann = join(node.address, "a");
    let id = read(&node, "nodes")[0]["id"].clone();
    let body = json!({ "game": "tally", "id": "a", "player": 1, "node": id });
    for wrong in ["", "sésame", "sésame 100%!"] {
        for path in ["nodes", "players?search=a", "room?game=tally&id=a"] {
            assert_eq!(
                api(&node, wrong, path, None),
                (401, json!({ "error": "This needs the admin token." }))
            );
        }
        for path in ["kick", "close", "drain"] {
            assert_eq!(api(&node, wrong, path, Some(body.clone())).0, 401);
        }
    }
    assert_eq!(get(node.address, "/admin/api/nodes?token=s%C3%A9same%20100%25").0, 401);
    assert_eq!(api(&node, "s%C3%A9same%20100%25", "nodes", None).0, 200);
    ann.add(1);
    assert!(!node.output().contains("same"));
}

#[test]
fn with_no_token_configured_each_start_prints_a_link_with_a_new_one() {
    let tokens = [(); 2].map(|()| {
        let node = Node::start(&[]);
        node.says("/admin#token=");
        let token = node.output().split_once("/admin#token=").unwrap().1.lines().next().unwrap().to_owned();
        assert_eq!([api(&node, &token, "nodes", None).0, api(&node, "", "nodes", None).0], [200, 401]);
        token
    });
    assert!(tokens[0] != tokens[1] && tokens[0].len() == 32);
}

#[test]
fn any_node_shows_kicks_and_drains_for_the_whole_cluster() {
    let redis = Redis::start();
    let mut owner = redis.node();
    let (mut ann, mut bo) = (join(owner.address, "a"), join(owner.address, "a"));
    let other = redis.node_with(reserve_port(), &["--admin-token", TOKEN]);
    ann.add(7);
    let room = read(&other, "room?game=tally&id=a");
    assert_eq!(room["node"]["address"], owner.address.to_string());
    assert_eq!(room["entities"][1]["fields"]["total"], 7);
    let nodes = read(&other, "nodes");
    let counts = nodes
        .as_array()
        .unwrap()
        .iter()
        .map(|node| (node["here"] == true, node["report"]["connected"].as_u64()));
    assert_eq!(counts.collect::<std::collections::BTreeSet<_>>(), [(false, Some(2)), (true, Some(0))].into());

    assert_eq!(
        order(&other, "kick", json!({ "game": "tally", "id": "a", "player": 2, "reason": "why" })),
        200
    );
    until([&mut ann, &mut bo], |[_, bo]| bo.closed == Some(tickwire::Close::new(CloseCode::Kicked, "why")));

    eventually(|| owner.population() == (1, 1));
    assert_eq!(order(&other, "drain", json!({ "node": room["node"]["id"] })), 200);
    assert!(owner.wait().success());
    let mut cy = join(other.address, "a");
    until([&mut cy], |[cy]| cy.sum() == 7);
    assert_eq!(read(&other, "room?game=tally&id=a")["node"]["address"], other.address.to_string());
}

#[test]
fn a_node_that_has_died_is_shown_as_not_answering() {
    let redis = Redis::start();
    let mut dead = redis.node();
    let alive = redis.node_with(reserve_port(), &["--admin-token", TOKEN]);
    dead.kill();
    let nodes = read(&alive, "nodes");
    assert_eq!(nodes.as_array().unwrap().len(), 2);
    assert!(nodes.as_array().unwrap().iter().all(|node| node["report"].is_object() == node["here"]));
    assert_eq!(order(&alive, "close", json!({ "game": "tally", "id": "a" })), 502);
}

#[test]
fn a_node_that_drained_is_told_from_one_that_was_killed() {
    let redis = Redis::with_short_leases();
    let (mut drained, mut killed) = (redis.node(), redis.node());
    let witness = redis.node_with(reserve_port(), &["--admin-token", TOKEN]);
    drained.stop();
    killed.kill();
    let listed = || read(&witness, "nodes").as_array().unwrap().clone();
    eventually(|| listed().len() == 1 && listed()[0]["report"]["departed"].as_array().unwrap().len() == 2);
    let departed = listed()[0]["report"]["departed"].as_array().unwrap().clone();
    let how = |node: &Node| {
        &departed.iter().find(|gone| gone["address"] == node.address.to_string()).unwrap()["how"]
    };
    assert_eq!([how(&drained), how(&killed)], ["drained", "lost"]);
}

#[test]
fn a_player_is_found_by_label_or_user_from_any_node_with_whole_matches_first() {
    let redis = Redis::start();
    let owner = redis.node();
    let _players = ["a den", "Den", "other"].map(|room| join(owner.address, room));
    let asked = redis.node_with(reserve_port(), &["--admin-token", TOKEN]);
    let find = |search: &str| {
        let nodes = read(&asked, &format!("players?search={search}"));
        let found =
            nodes.as_array().unwrap().iter().flat_map(|node| node["report"]["players"].as_array().unwrap());
        found.map(|player| player["room"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(find("+dEN+1+"), ["Den", "a den"]);
    let user = read(&asked, "room?game=tally&id=other")["players"][0]["user"].take();
    assert_eq!(find(user.as_str().unwrap()), ["other"]);
    assert_eq!(find(&user.as_str().unwrap()[1..]), [""; 0], "part of a guest's user is no match");
}

#[test]
fn an_order_meant_for_an_earlier_room_of_the_same_name_is_refused() {
    let node = node();
    let orders = || {
        let room = read(&node, "room?game=tally&id=a&player=1");
        json!({ "game": "tally", "id": "a", "timeline": room["timeline"], "player": 1, "seat": room["players"][0]["seat"] })
    };
    let _ann = join(node.address, "a");
    let stale = orders();
    assert_eq!(order(&node, "close", stale.clone()), 200);
    let mut bo = join(node.address, "a");
    assert_eq!(["kick", "close"].map(|path| order(&node, path, stale.clone())), [409, 409]);
    bo.add(1);
    assert_eq!(order(&node, "kick", orders()), 200);
}

#[test]
fn an_order_that_cannot_be_carried_out_says_so_and_changes_nothing() {
    let node = node();
    let mut ann = join(node.address, "a");
    assert_eq!(order(&node, "kick", json!({ "game": "tally", "id": "a", "player": 9 })), 404);
    assert_eq!(order(&node, "close", json!({ "game": "tally", "id": "b" })), 404);
    assert_eq!(order(&node, "drain", json!({ "node": "other" })), 404);
    ann.add(1);
}

#[test]
fn a_request_that_is_bad_or_past_a_limit_is_told_why_in_json() {
    let node = node();
    let mut ann = join(node.address, "a");
    let long = json!({ "game": "tally", "id": "a", "reason": "x".repeat(1025) });
    for (path, body, status, cause) in [
        ("room?game=tally", None, 400, "The query is not valid: missing field `id`"),
        ("drain", Some(json!({})), 422, "The body is not valid: missing field `node`"),
        ("close", Some(long), 422, "at most 1024 bytes"),
    ] {
        let answer = api(&node, TOKEN, path, body);
        assert!(answer.0 == status && answer.1["error"].as_str().unwrap().contains(cause), "{answer:?}");
    }
    ann.add(1);
}

#[test]
fn past_the_limit_on_wrong_guesses_each_try_is_held_and_the_admin_still_gets_in() {
    let node = node();
    let hello = |token| Socket::open(node.address).hello(json!({ "auth": token })).welcome();
    for _ in 0..10 {
        assert_eq!(api(&node, "guess", "nodes", None).0, 401);
        hello("guess");
    }
    let began = std::time::Instant::now();
    assert_eq!([api(&node, "guess", "nodes", None).0, api(&node, TOKEN, "nodes", None).0], [401, 200]);
    hello("guess");
    assert!(began.elapsed().as_secs() >= 3);
}

#[test]
fn past_the_limit_of_200_rooms_the_fullest_are_listed_and_a_search_finds_the_others() {
    let node = node();
    let rooms = (0..=200).map(|number| format!("room-{number:03}")).chain(["room-200".to_owned()]);
    let mut sockets: Vec<_> =
        rooms.map(|room| Socket::open(node.address).hello(json!({ "room": room }))).collect();
    sockets.iter_mut().for_each(|socket| drop(socket.welcome()));
    let report = read(&node, "nodes")[0]["report"].take();
    let listed: Vec<_> =
        report["rooms"].as_array().unwrap().iter().map(|room| room["id"].as_str().unwrap()).collect();
    assert_eq!((listed.len(), listed[0], &report["matching"]), (200, "room-200", &json!(201)));
    assert!(!listed.contains(&"room-199"));
    assert_eq!(read(&node, "nodes?search=M-199+")[0]["report"]["rooms"][0]["id"], "room-199");
    let found = read(&node, "players?search=room")[0]["report"].take();
    assert_eq!((found["players"].as_array().unwrap().len(), &found["matching"]), (200, &json!(202)));
}

#[test]
fn metrics_count_what_happens_take_no_label_from_a_player_and_satisfy_promtool() {
    let node = node();
    let mut ann = join(node.address, "mine");
    ann.add(1);
    assert_eq!(order(&node, "close", json!({ "game": "tally", "id": "mine" })), 200);
    let mut bo = join(node.address, "mine-too");
    let figure = |text: &str, name: &str| -> Option<f64> {
        text.lines().find_map(|line| {
            line.strip_prefix("tickwire_")?.strip_prefix(name)?.strip_prefix(' ')?.parse().ok()
        })
    };
    let expected = [
        (r#"players{game="tally"}"#, 1.0),
        (r#"rooms{game="tally"}"#, 1.0),
        (r#"events_total{game="tally",event="join"}"#, 2.0),
        (r#"events_total{game="tally",event="command"}"#, 1.0),
        (r#"closes_total{game="tally",code="4002"}"#, 1.0),
    ];
    let scrape = || get(node.address, "/metrics").1;
    until([&mut bo], |_| expected.iter().all(|&(name, value)| figure(&scrape(), name) == Some(value)));

    let text = scrape();
    let ticks = figure(&text, r#"tick_seconds_count{game="tally"}"#);
    assert!(ticks > Some(0.0) && ticks == figure(&text, r#"tick_seconds_bucket{game="tally",le="+Inf"}"#));
    assert!(figure(&text, r#"sent_bytes_total{game="tally"}"#) > Some(0.0) && !text.contains("mine"));

    let mut promtool = Command::new("promtool");
    promtool.args(["check", "metrics"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut promtool = promtool.spawn().expect("promtool is on PATH");
    promtool.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let verdict = promtool.wait_with_output().unwrap();
    assert!(verdict.status.success(), "{}", String::from_utf8_lossy(&verdict.stderr));
}

#[test]
fn json_logs_have_one_object_a_line_whatever_is_logged() {
    let mut node = Node::start(&["--admin-token", TOKEN, "--log-format", "json"]);
    let _ann = join(node.address, "a");
    assert_eq!(order(&node, "close", json!({ "game": "tally", "id": "a", "reason": "one\n\"two\"" })), 200);
    node.stop();
    let output = node.output();
    let logs = output
        .lines()
        .filter(|line| line.starts_with('{'))
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let closing: Vec<_> = logs.filter(|log| log["message"] == "an admin closed a room").collect();
    assert_eq!(
        (closing.len(), &closing[0]["level"], &closing[0]["reason"]),
        (1, &json!("INFO"), &json!("one\n\"two\""))
    );
}
