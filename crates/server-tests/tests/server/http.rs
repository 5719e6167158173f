use crate::rig::*;

#[test]
fn pages_are_served_by_their_short_paths_and_revalidated() {
    let node = Node::start(&[]);
    assert_eq!(get(node.address, "/"), (200, "front".into()));
    assert_eq!(get(node.address, "/tally?room=a"), (200, "tally".into()));
    assert_eq!(get(node.address, "/chess").0, 404);
    let answer = http(node.address, "/tally", "");
    assert!(answer.contains("content-type: text/html; charset=utf-8"));
    let tag = answer.lines().find_map(|line| line.strip_prefix("etag: ")).unwrap();
    assert!(http(node.address, "/tally", &format!("If-None-Match: {tag}\r\n")).contains(" 304 "));
    assert!(http(node.address, "/", &format!("If-None-Match: {tag}\r\n")).contains(" 200 "));
}

#[test]
fn a_directory_shows_edits_at_once_and_nothing_hidden_or_outside_it() {
    let folder = tempfile::TempDir::new().unwrap();
    let site = folder.path().join("site");
    std::fs::create_dir(&site).unwrap();
    for name in ["outside.html", "site/.env", "site/my game.html"] {
        std::fs::write(folder.path().join(name), name).unwrap();
    }
    let node = Node::start(&["--site", site.to_str().unwrap()]);
    assert_eq!(get(node.address, "/my%20game").1, "site/my game.html");
    std::fs::write(site.join("my game.html"), "edited").unwrap();
    assert_eq!(get(node.address, "/my%20game").1, "edited");
    let absolute = format!("/{}", folder.path().join("outside").display());
    for path in ["/.env", "/../outside", "/%2e%2e/outside", "/..%2foutside", &absolute] {
        assert_eq!(get(node.address, path).0, 404, "{path}");
    }
}

#[test]
fn a_server_that_runs_among_its_pages_serves_neither_its_checkpoints_nor_its_configuration() {
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::write(folder.path().join("index.html"), "our own").unwrap();
    std::fs::write(folder.path().join("server.toml"), "site = '.'").unwrap();
    let arguments = ["--listen", "127.0.0.1:0", "--config", "server.toml"];
    let server = Process::spawn(tally(&arguments).current_dir(folder.path()));
    server.says("is serving");
    let address = server.addresses()[0];
    assert_eq!(get(address, "/"), (200, "our own".into()));
    for name in ["server.toml", "tickwire-data/rooms.sqlite", "tickwire-data/rooms.sqlite-wal"] {
        assert!(folder.path().join(name).exists());
        assert_eq!(get(address, &format!("/{name}")).0, 404, "{name}");
    }
}

#[test]
fn any_page_may_read_the_counts_and_the_room_list() {
    let node = Node::start(&[]);
    let hellos = [json!({ "room": "a", "filter": { "map": "<b>" } }), json!({ "private": true })];
    let sockets = hellos.map(|hello| Socket::open(node.address).hello(hello));
    let listed = json!({
        "id": "a", "game": "tally", "players": 1, "capacity": 4, "spectators": 0, "locked": false, "metadata": { "map": "<b>" },
    });
    eventually(|| node.population() == (2, 2) && node.rooms() == [listed.clone()]);
    assert!(http(node.address, "/api/rooms?game=tally", "").contains("access-control-allow-origin: *"));
    assert_eq!(get(node.address, "/api/rooms?game=tally&offset=1").1, "[]");
    assert_eq!(get(node.address, "/api/rooms?game=chess").0, 404);
    drop(sockets);
    eventually(|| node.population() == (0, 2));
}

#[test]
fn a_draining_node_is_unready_but_alive_and_still_seats_players() {
    let mut node = Node::start(&["--drain-delay", "5min"]);
    assert_eq!([get(node.address, "/readyz").0, get(node.address, "/healthz").0], [200, 200]);
    node.signal("TERM");
    eventually(|| get(node.address, "/readyz").0 == 503);
    assert_eq!(get(node.address, "/healthz").0, 200);
    join(node.address, "late").add(1);
    node.signal("INT");
    assert!(!node.wait().success() && node.output().contains("stopped at once"));
}

#[test]
fn a_plain_request_for_the_socket_is_told_what_a_proxy_must_do() {
    let node = Node::start(&[]);
    let (status, advice) = get(node.address, "/ws");
    assert!(status == 426 && advice.contains("Upgrade"));
}

#[test]
fn a_request_head_past_the_limit_is_refused() {
    let node = Node::start(&[]);
    let (mut stream, mut status) = (std::net::TcpStream::connect(node.address).unwrap(), [0; 12]);
    std::io::Write::write_all(&mut stream, &[&b"GET / HTTP/1.1\r\nx: "[..], &[b'x'; 70_000]].concat())
        .unwrap();
    std::io::Read::read_exact(&mut stream, &mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 431");
}

#[test]
fn a_bad_query_is_told_what_to_ask() {
    let node = Node::start(&[]);
    for path in ["/api/rooms", "/api/rooms?game=tally&offset=-1", "/api/rooms?game=a&game=b"] {
        let (status, body) = get(node.address, path);
        let error = serde_json::from_str::<Value>(&body).unwrap()["error"].to_string();
        assert!(status == 400 && error.contains("?game=NAME") && error.contains("tally"), "{error}");
    }
    assert!(http(node.address, "/api/rooms", "").contains("access-control-allow-origin: *"));
    assert!(get(node.address, "/ws?via=air").1.contains("belong to redirects"));
}

#[test]
fn rooms_past_the_limit_of_one_answer_are_in_the_next() {
    let node = Node::start(&[]);
    for room in 0..1001 {
        Socket::open(node.address).hello(json!({ "room": room.to_string() })).welcome();
    }
    let rest =
        || serde_json::from_str::<Vec<Value>>(&get(node.address, "/api/rooms?game=tally&offset=1000").1);
    eventually(|| node.rooms().len() == 1000 && rest().unwrap().len() == 1);
}

#[test]
fn rooms_past_the_size_of_one_answer_are_in_the_next() {
    let node = Node::start(&[]);
    let filter: Value = (0..16).map(|key| (format!("{key:0128}"), "x".repeat(128))).collect();
    for room in 0..100 {
        Socket::open(node.address).hello(json!({ "room": room.to_string(), "filter": filter })).welcome();
    }
    let count_from = |offset: usize| {
        let body = get(node.address, &format!("/api/rooms?game=tally&offset={offset}")).1;
        assert!(body.len() < 300 << 10);
        serde_json::from_str::<Vec<Value>>(&body).unwrap().len()
    };
    eventually(|| count_from(0) + count_from(count_from(0)) == 100);
}
