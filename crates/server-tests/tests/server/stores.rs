//! Stores that are full, damaged, out of date or unfit, under a real server.

mod copy;
mod postgres;

use std::fs;
use std::process::Command;

use tickwire_protocol::Control;

use crate::rig::*;

fn store_up(node: &Node) -> bool {
    let metrics = http(node.address, "/metrics", "Authorization: Bearer T\r\n");
    assert!(metrics.contains("\ntickwire_store_up "));
    metrics.contains("\ntickwire_store_up 1")
}

#[test]
fn data_that_is_deleted_while_serving_is_written_again() {
    let mut node = Node::run(tally(&[]).env("TALLY_PERSISTENT", "1"), reserve_port());
    let [mut ann, mut bo] = ["running", "dormant"].map(|room| join(node.address, room));
    ann.add(7);
    bo.add(8);
    bo.leave();
    until([&mut ann, &mut bo], |_| node.population() == (1, 1));
    ann.checkpoint();
    // The server may be making the directory again by the time that it is empty.
    let _ = fs::remove_dir_all(node.data.path());
    node.stop();
    assert!(node.output().contains("was deleted or replaced while in use"));
    node.revive();
    assert_eq!(["running", "dormant"].map(|room| join(node.address, room).sum()), [7, 8]);
}

#[test]
fn a_damaged_page_costs_the_room_that_is_on_it_and_is_named_at_the_start() {
    let mut node = Node::start(&[]);
    let rooms: Vec<String> = (0..8).map(|number| format!("room-{number}")).collect();
    for room in &rooms {
        let mut player = join(node.address, room);
        player.order(Order::Hoard { bytes: if room == "room-3" { 50_000 } else { 0 } });
        player.add(7);
    }
    node.stop();
    let path = node.data.path().join("rooms.sqlite");
    let is_hoard = |page: &[u8]| page[4..].iter().all(|&byte| byte == b'x');
    let mut pages = fs::read(&path).unwrap();
    // Free pages may hold older copies of it.
    pages.chunks_mut(4096).filter(|page| is_hoard(page)).for_each(|page| page.fill(0));
    fs::write(&path, pages).unwrap();
    node.revive();
    node.says("rooms.sqlite is damaged");
    node.says("room-3");
    for _ in 0..2 {
        let sums: Vec<u32> = rooms.iter().map(|room| join(node.address, room).sum()).collect();
        assert_eq!(sums, [7, 7, 7, 0, 7, 7, 7, 7]);
        node.restart();
    }
}

#[test]
fn a_truncated_database_is_refused_as_damaged() {
    let mut node = Node::start(&[]);
    join(node.address, "a").order(Order::Hoard { bytes: 50_000 });
    node.stop();
    let file = fs::File::options().write(true).open(node.data.path().join("rooms.sqlite")).unwrap();
    for length in [10_000, 50] {
        file.set_len(length).unwrap();
        let message = refusal(&mut node.command);
        assert!(message.contains("rooms.sqlite is damaged") && message.contains("backup"), "{message}");
    }
}

#[test]
fn on_a_full_disk_rooms_still_end_and_start_and_the_metric_says_so() {
    // Writes past a size limit on files fail as they would on a full disk, and the limit can be lowered.
    let mut command = Command::new("sh");
    command.args(["-c", "trap '' XFSZ; exec \"$0\" --admin-token T"]).arg(tally(&[]).get_program());
    let node = Node::run(&mut command, reserve_port());
    let limit_files = |limit: &str| {
        assert!(
            Command::new("prlimit")
                .args([&format!("--pid={}", node.id()), limit])
                .status()
                .unwrap()
                .success()
        );
    };
    let mut ann = join(node.address, "a");
    ann.add(7);
    ann.checkpoint();
    assert!(store_up(&node));
    limit_files("--fsize=0:");
    ann.leave();
    until([&mut ann], |_| node.rooms().is_empty() && !store_up(&node));
    assert_ne!(Socket::open(node.address).hello(json!({})).welcome().room, "a");
    let mut bo = join(node.address, "a");
    assert_eq!(bo.sum(), 0);

    limit_files("--fsize=unlimited:");
    bo.add(1);
    bo.checkpoint();
    eventually(|| store_up(&node));
    let rows = node
        .database()
        .query_row("SELECT count(*) FROM rooms WHERE id = 'a'", [], |row| row.get::<_, u32>(0));
    assert_eq!(rows.unwrap(), 1);
}

#[test]
fn a_player_is_told_when_a_backup_of_sqlite_takes_their_room_back() {
    let mut node = Node::start(&[]);
    let first = Socket::open(node.address).hello(json!({ "room": "a" })).welcome();
    node.stop();
    let path = node.data.path().join("rooms.sqlite");
    let backup = fs::read(&path).unwrap();
    node.revive();
    let second = Socket::open(node.address).resume(&first).welcome();
    node.stop();
    fs::write(&path, backup).unwrap();
    node.revive();
    let third = Socket::open(node.address).resume(&second).welcome();
    assert!(first.timeline == second.timeline && second.timeline != third.timeline);
    assert_eq!(Socket::open(node.address).resume(&third).welcome().timeline, third.timeline);
}

#[test]
fn a_player_is_told_when_a_replica_from_the_middle_of_a_deploy_takes_their_room_back() {
    // The node dies before it has written to the promoted replica, or after.
    for writes_again in [false, true] {
        let redis = Redis::with_short_leases();
        let mut node = redis.node();
        let first = Socket::open(node.address).hello(json!({ "room": "a" })).welcome();
        node.stop();
        let replica = redis.promoted_replica();
        node.revive();
        let second = Socket::open(node.address).resume(&first).welcome();
        if !writes_again {
            node.kill();
        }
        redis.take_data_of(&replica);
        if writes_again {
            eventually(|| redis.is_on("a", &node));
            assert_eq!(redis.field::<Option<String>>("a", "final"), None);
            node.kill();
        }
        node.revive();
        assert_eq!(first.timeline, second.timeline);
        assert_ne!(Socket::open(node.address).resume(&second).welcome().timeline, second.timeline);
    }
}

#[test]
fn a_redis_that_is_short_of_memory_evicts_no_match_and_recovers_as_rooms_end() {
    for policy in ["volatile-lru", "noeviction"] {
        let redis = Redis::with(&["--maxmemory", "4mb", "--maxmemory-policy", policy]);
        let mut node = redis.node();
        let stored = Socket::open(node.address).hello(json!({ "room": "stored" })).welcome();
        node.restart();
        redis.skip_healing();
        let mut hoarders = ["a", "b", "c"].map(|room| join(node.address, room));
        for player in &mut hoarders {
            player.order(Order::Hoard { bytes: 2_000_000 });
            player.checkpoint();
        }
        let newcomer = || Socket::open(node.address).hello(json!({ "private": true }));
        assert!(newcomer().closed().reason.contains("store is full"));
        assert_eq!(Socket::open(node.address).resume(&stored).welcome().timeline, stored.timeline);
        hoarders.iter_mut().for_each(|player| player.leave());
        until_all(&mut hoarders, |_| matches!(newcomer().answer(), Control::Welcome(_)));
    }
}

#[test]
fn a_redis_that_is_unfit_is_refused_with_the_cause_and_the_cure() {
    let refusal_of = |url: &str| refusal(&mut tally(&["--listen", "127.0.0.1:0", "--redis", url]));
    let unfit = [
        (&["--maxmemory-policy", "allkeys-lru"][..], "allkeys-lru, would evict matches; set it to"),
        (&["--replicaof", "127.0.0.1", &reserve_port().to_string()], "it is a replica"),
    ];
    for (arguments, message) in unfit {
        assert!(refusal_of(&Redis::with(arguments).url).contains(message));
    }
    assert!(refusal_of("redis+sentinel://127.0.0.1:1/main").contains("Sentinel is not supported"));
    assert!(refusal_of("rediss://127.0.0.1:1/#insecure").contains("SSL_CERT_FILE"));

    let (folder, port) = (tempfile::tempdir().unwrap(), reserve_port());
    let config = folder.path().join("sentinel.conf");
    fs::write(&config, format!("bind 127.0.0.1\nport {port}\n")).unwrap();
    let sentinel = Process::spawn(Command::new("redis-server").arg(config).arg("--sentinel"));
    sentinel.says("Sentinel ID");
    assert!(refusal_of(&format!("redis://127.0.0.1:{port}")).contains("Sentinel is not supported"));

    let (certificate, port) = (Certificate::new(), reserve_port().to_string());
    let files = ["--tls-cert-file", &certificate.certificate, "--tls-key-file", &certificate.key];
    let _secure = Redis::with(&[&["--tls-port", &port, "--tls-auth-clients", "no"][..], &files].concat());
    assert!(refusal_of(&format!("rediss://127.0.0.1:{port}")).contains("SSL_CERT_FILE"));
}

#[test]
fn a_redis_cluster_of_one_shard_works_with_the_prefix_that_its_refusal_names() {
    let redis = Redis::with(&["--cluster-enabled", "yes", "--cluster-port", &reserve_port().to_string()]);
    redis.ask::<()>(&["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]);
    eventually(|| redis.ask::<String>(&["CLUSTER", "INFO"]).contains("cluster_state:ok"));
    let message = refusal(&mut tally(&["--listen", "127.0.0.1:0", "--redis", &redis.url]));
    assert!(message.contains("add --redis-prefix '{tickwire}'"), "{message}");
    let node = redis.node_with(reserve_port(), &["--redis-prefix", "{tickwire}"]);
    Player::open(node.address, tickwire::client::Join::new("tally").filter("mode", "hard")).checkpoint();
}
