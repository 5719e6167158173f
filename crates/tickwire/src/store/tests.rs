//! The contract, held against every store, and against each way in which they fail.

mod records;

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::*;

const LEASE: Duration = Duration::from_secs(60);
const EXPIRY: Duration = Duration::from_secs(600);

/// A store of one node, and a way around it to its data.
struct Fixture {
    store: Box<dyn Store>,
    folder: TempDir,
    redis: Option<(Child, String)>,
}

impl Drop for Fixture {
    fn drop(&mut self) {
        if let Some((process, _)) = &mut self.redis {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}

fn record(id: &str) -> NodeRecord {
    NodeRecord { id: id.into(), ..NodeRecord::default() }
}

fn key(id: &str) -> RoomKey {
    RoomKey { game: "game".into(), id: id.into() }
}

fn saved(bytes: &[u8]) -> Saved {
    Saved::whole(bytes)
}

fn write(id: &str, epoch: u64, change: Change) -> Write {
    Write::new(key(id), epoch, false, change)
}

fn claim_request<'a>(key: &'a RoomKey, node: &'a str, cleared: &'a [String]) -> ClaimRequest<'a> {
    ClaimRequest {
        key,
        creation: Creation::IfAbsent,
        candidate: Some(node),
        willing: true,
        quota: None,
        cleared,
    }
}

impl Fixture {
    fn sqlite(expiry: Duration) -> Self {
        let folder = TempDir::new().unwrap();
        Self { store: Box::new(SqliteStore::open(folder.path(), expiry).unwrap()), folder, redis: None }
    }

    async fn redis(expiry: Duration) -> Self {
        let (folder, port) =
            (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        let mut command = Command::new("redis-server");
        command
            .args(["--bind", "127.0.0.1", "--save", "", "--port", &port.to_string()])
            .current_dir(folder.path());
        let (process, url) =
            (command.stdout(Stdio::null()).spawn().unwrap(), format!("redis://127.0.0.1:{port}"));
        let store = RedisStore::new(&url, "t", "a", LEASE, expiry, Arc::new(|_| ())).unwrap();
        let fixture = Self { store: Box::new(store), folder, redis: Some((process, url)) };
        let started = std::time::Instant::now();
        while fixture.store.heartbeat(&record("a"), &[]).await.is_err() {
            assert!(started.elapsed() < LEASE, "redis-server did not start");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        fixture.ask(&["DEL", "t:healing"]);
        fixture
    }

    async fn all(expiry: Duration) -> [Self; 2] {
        [Self::sqlite(expiry), Self::redis(expiry).await]
    }

    fn other_node(&self, id: &str, lease: Duration) -> RedisStore {
        RedisStore::new(&self.redis.as_ref().unwrap().1, "t", id, lease, EXPIRY, Arc::new(|_| ())).unwrap()
    }

    fn ask(&self, words: &[&str]) {
        let mut client = ::redis::Client::open(self.redis.as_ref().unwrap().1.as_str()).unwrap();
        ::redis::cmd(words[0]).arg(&words[1..]).exec(&mut client).unwrap();
    }

    fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.folder.path().join("rooms.sqlite")).unwrap()
    }

    async fn open(&self, id: &str) -> (u64, Option<Checkpoint>) {
        let (Claim::Won { epoch, checkpoint }, _) =
            self.store.claim(claim_request(&key(id), "a", &[])).await.unwrap()
        else {
            panic!("{id} was not won");
        };
        (epoch, checkpoint)
    }

    async fn write<const N: usize>(&self, writes: [Write; N]) -> Vec<WriteOutcome> {
        self.store.write(Arc::new(writes)).await.unwrap()
    }

    /// Makes a room and gives it up.
    async fn put_away(&self, id: &str, saved: Saved) {
        let release = write(id, self.open(id).await.0, Change::Release(Some(saved)));
        assert_eq!(self.write([release]).await, [WriteOutcome::Stored]);
    }
}

#[tokio::test]
async fn a_look_changes_nothing_and_a_claim_makes_the_checkpoint_no_longer_final() {
    for fixture in Fixture::all(EXPIRY).await {
        fixture.put_away("a", saved(b"one")).await;
        assert_eq!(fixture.store.peek(&key("a"), &[]).await.unwrap().unwrap(), b"one");
        assert_eq!(fixture.store.peek(&key("b"), &[]).await.unwrap(), None);
        let [(first, one), (second, two)] = [fixture.open("a").await, fixture.open("a").await];
        assert!(first < second && one.unwrap().is_final && !two.unwrap().is_final);
    }
}

#[tokio::test]
async fn a_checkpoint_that_may_be_behind_a_running_room_is_not_shown() {
    let fixture = Fixture::redis(EXPIRY).await;
    let is_shown = async |cleared: &[String]| fixture.store.peek(&key("a"), cleared).await.unwrap().is_some();
    fixture.put_away("a", saved(b"one")).await;
    assert!(is_shown(&[]).await);

    fixture.ask(&["SET", "t:healing", "1"]);
    assert!(!is_shown(&[]).await, "Redis may have lost its newest data");
    fixture.ask(&["DEL", "t:healing"]);

    fixture.ask(&["HSET", "t:room:game/a", "owner", "b"]);
    fixture.ask(&["HSET", "t:nodes", "b", "{}"]);
    assert!(!is_shown(&[]).await, "the owner may only have lost touch with Redis");
    assert!(is_shown(&["b".into()]).await);

    fixture.ask(&["ZADD", "t:leases", "1", "a"]);
    assert!(!is_shown(&["b".into()]).await, "a promoted replica has not heard this node yet");
}

#[tokio::test]
async fn a_room_is_due_once_it_has_expired_or_at_once_if_it_is_unfinished() {
    for (expiry, expected) in [(EXPIRY, &["unfinished"][..]), (Duration::ZERO, &["unfinished", "waiting"])] {
        for fixture in Fixture::all(expiry).await {
            fixture.put_away("waiting", saved(b"one")).await;
            fixture.put_away("unfinished", Saved { unfinished: true, ..saved(b"two") }).await;
            let world = Write::new(
                key("world"),
                fixture.open("world").await.0,
                true,
                Change::Release(Some(saved(b"3"))),
            );
            fixture.write([world]).await;
            tokio::time::sleep(Duration::from_millis(5)).await;
            let mut due = fixture.store.due("game").await.unwrap();
            due.sort();
            assert_eq!(due, expected);
            assert_eq!(fixture.store.due("game").await.unwrap(), [""; 0]);
            assert_eq!(fixture.open("waiting").await.1.unwrap().expired, expiry.is_zero());
            assert!(!fixture.open("world").await.1.unwrap().expired);
        }
    }
}

#[tokio::test]
async fn a_last_write_that_is_repeated_counts_as_stored_and_spares_a_newer_room() {
    for fixture in Fixture::all(EXPIRY).await {
        let remove = write("a", fixture.open("a").await.0, Change::Remove);
        fixture.write([remove.clone()]).await;
        let newer = write("a", fixture.open("a").await.0, Change::Checkpoint(saved(b"newer")));
        assert_eq!(fixture.write([newer, remove]).await, [WriteOutcome::Stored, WriteOutcome::Stored]);
        assert_eq!(fixture.store.peek(&key("a"), &[]).await.unwrap().unwrap(), b"newer");
    }
}

#[tokio::test]
async fn listings_are_found_by_their_rarest_term_in_order_and_go_with_their_room() {
    let [common, rare, absent] = ["common", "rare", "absent"].map(|word| Term::of(&word));
    for fixture in Fixture::all(EXPIRY).await {
        let mut epoch = 0;
        for (id, players, terms) in
            [("c", 1, vec![common]), ("b", 3, vec![common, rare]), ("a", 2, vec![common, rare])]
        {
            epoch = fixture.open(id).await.0;
            let list = |players| {
                let listed = ListedRoom {
                    id: id.into(),
                    players,
                    capacity: 4,
                    terms: terms.clone(),
                    ..ListedRoom::default()
                };
                write(id, epoch, Change::List(Some(listed)))
            };
            fixture.write([list(0), list(players)]).await;
        }
        let ids = async |terms: &[Term]| {
            let page = fixture.store.listings("game", terms, 0, 10).await.unwrap();
            page.rooms.into_iter().map(|room| room.id).collect::<String>()
        };
        assert_eq!(
            [ids(&[]).await, ids(&[common, rare]).await, ids(&[common, absent]).await],
            ["bac", "ba", ""]
        );
        fixture.write([write("a", epoch, Change::Remove)]).await;
        assert_eq!([ids(&[]).await, ids(&[rare]).await], ["bc", "b"]);
    }
}

#[tokio::test]
async fn one_bad_row_fails_its_own_operations_and_no_others() {
    for fixture in Fixture::all(Duration::ZERO).await {
        fixture.put_away("good", saved(b"one")).await;
        fixture.put_away("bad", saved(b"two")).await;
        let epoch = fixture.open("bad").await.0;
        if fixture.redis.is_some() {
            fixture.ask(&["MSET", "t:room:game/bad", "no hash", "t:notes:log", "no list"]);
            fixture.ask(&["HSET", "t:nodes", "bad", "no JSON"]);
            fixture.ask(&["HSET", "t:missing", "bad", "no time"]);
            fixture.ask(&["ZADD", "t:ranks:game", "0", "bad"]);
        } else {
            let refuse = "CREATE TRIGGER bad BEFORE UPDATE ON rooms WHEN old.id = 'bad' BEGIN SELECT RAISE(FAIL, 'no'); END";
            fixture.database().execute(refuse, []).unwrap();
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
        assert_eq!(fixture.store.due("game").await.unwrap(), ["good"]);
        let good = fixture.open("good").await.0;
        let checkpoint = |id, epoch| write(id, epoch, Change::Checkpoint(saved(b"new")));
        let outcomes = fixture.write([checkpoint("bad", epoch), checkpoint("good", good)]).await;
        assert!(matches!(outcomes[..], [WriteOutcome::Failed(_), WriteOutcome::Stored]), "{outcomes:?}");
        assert_eq!(fixture.store.peek(&key("good"), &[]).await.unwrap().unwrap(), b"new");
        assert_eq!(fixture.store.heartbeat(&record("a"), &[]).await.unwrap().nodes.len(), 1);
        assert!(fixture.store.listings("game", &[], 0, 10).await.unwrap().rooms.is_empty());
        assert!(fixture.store.read_log("log", &LogVersion::default()).await.unwrap().lines.is_empty());
    }
}

#[tokio::test]
async fn values_of_the_wrong_type_in_sqlite_come_out_as_a_checkpoint() {
    let mut fixture = Fixture::sqlite(EXPIRY);
    fixture.put_away("a", saved(b"one")).await;
    let spoil = "UPDATE rooms SET epoch = 'soon', is_final = 'yes', expires = -1.5, checkpoint = 7";
    fixture.database().execute(spoil, []).unwrap();
    fixture.store = Box::new(SqliteStore::open(":memory:".as_ref(), EXPIRY).unwrap());
    fixture.store = Box::new(SqliteStore::open(fixture.folder.path(), EXPIRY).unwrap());
    assert_eq!(fixture.open("a").await.1.unwrap().bytes, b"7");
}

#[tokio::test]
async fn while_sqlite_cannot_be_written_all_else_works_and_the_writes_can_be_repeated() {
    let fixture = Fixture::sqlite(EXPIRY);
    fixture.put_away("stored", saved(b"one")).await;
    fixture.put_away("ended", saved(b"two")).await;
    let other_program = fixture.database();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();

    let ((stored, checkpoint), ended) = (fixture.open("stored").await, fixture.open("ended").await.0);
    assert_eq!(checkpoint.unwrap().bytes, b"one");
    let writes =
        [write("stored", stored, Change::Checkpoint(saved(b"new"))), write("ended", ended, Change::Remove)];
    assert!(matches!(
        fixture.write(writes.clone()).await[..],
        [WriteOutcome::Failed(_), WriteOutcome::Hidden(_)]
    ));
    assert!(fixture.open("ended").await.1.is_none() && fixture.open("new").await.1.is_none());
    assert_eq!(fixture.write([write("stored", stored, Change::List(None))]).await, [WriteOutcome::Stored]);
    fixture.store.heartbeat(&record("a"), &[]).await.unwrap();

    drop(other_program);
    assert_eq!(fixture.write(writes).await, [WriteOutcome::Stored, WriteOutcome::Stored]);
}

#[tokio::test]
async fn a_full_redis_refuses_new_rooms_and_nothing_else() {
    let fixture = Fixture::redis(Duration::ZERO).await;
    fixture.put_away("a", saved(b"one")).await;
    fixture.ask(&["CONFIG", "SET", "maxmemory", "1"]);
    let store = &fixture.store;
    assert!(matches!(store.claim(claim_request(&key("new"), "a", &[])).await, Ok((Claim::Full, _))));
    store.check().await.unwrap();
    store.heartbeat(&record("a"), &[]).await.unwrap();
    assert_eq!(store.due("game").await.unwrap(), ["a"]);
    assert!(store.peek(&key("a"), &[]).await.unwrap().is_some());
    let epoch = fixture.open("a").await.0;
    let changes = [
        Change::List(Some(ListedRoom::default())),
        Change::Checkpoint(saved(b"two")),
        Change::SetAside,
        Change::Remove,
    ];
    assert_eq!(
        fixture.write(changes.map(|change| write("a", epoch, change))).await,
        vec![WriteOutcome::Stored; 4]
    );
    assert!(store.listings("game", &[], 0, 10).await.unwrap().rooms.is_empty());
    let log = store.read_log("log", &LogVersion::default()).await.unwrap();
    assert!(store.append_log("log", &log.version, &LogVersion::anew(), "line".into()).await.unwrap());
    store.publish(Vec::new()).await.unwrap();
}

#[tokio::test]
async fn a_redis_that_does_not_answer_fails_each_operation_in_time() {
    let fixture = Fixture::redis(EXPIRY).await;
    let (store, room, version) =
        (fixture.other_node("b", Duration::from_millis(200)), key("a"), LogVersion::default());
    fixture.ask(&["CLIENT", "PAUSE", "60000"]);
    let failed = [
        store.heartbeat(&record("b"), &[]).await.is_err(),
        store.claim(claim_request(&room, "b", &[])).await.is_err(),
        store.peek(&room, &[]).await.is_err(),
        store.due("game").await.is_err(),
        store.write(Arc::new([write("a", 1, Change::Remove)])).await.is_err(),
        store.listings("game", &[], 0, 1).await.is_err(),
        store.read_log("log", &version).await.is_err(),
        store.append_log("log", &version, &version, String::new()).await.is_err(),
        store.publish(Vec::new()).await.is_err(),
    ];
    assert_eq!(failed, [true; 9]);
    store.leave().await.unwrap();
}

#[tokio::test]
async fn a_connection_that_redis_closed_while_it_was_idle_fails_no_operation() {
    let fixture = Fixture::redis(EXPIRY).await;
    fixture.put_away("a", saved(b"one")).await;
    fixture.ask(&["CLIENT", "KILL", "TYPE", "normal"]);
    tokio::time::sleep(Duration::from_millis(50)).await;
    fixture.put_away("a", saved(b"two")).await;
}

#[tokio::test]
async fn a_checkpoint_that_reaches_redis_late_does_not_undo_a_newer_one() {
    let fixture = Fixture::redis(EXPIRY).await;
    let epoch = fixture.open("a").await.0;
    let [older, newer] =
        [b"older", b"newer"].map(|bytes| write("a", epoch, Change::Checkpoint(saved(bytes))));
    fixture.write([newer, older]).await;
    assert_eq!(fixture.store.peek(&key("a"), &[]).await.unwrap().unwrap(), b"newer");
}

#[tokio::test]
async fn an_owners_write_puts_right_a_redis_that_has_gone_back_to_older_data() {
    let fixture = Fixture::redis(EXPIRY).await;
    fixture.put_away("a", saved(b"older")).await;
    let running = unix_milliseconds() + 1000;
    assert_eq!(fixture.write([write("a", running, Change::List(None))]).await, [WriteOutcome::Stored]);
    let (epoch, checkpoint) = fixture.open("a").await;
    assert!(epoch > running && !checkpoint.unwrap().is_final);
}

#[tokio::test]
async fn a_room_is_taken_from_a_node_without_a_lease_only_by_one_that_has_asked_it() {
    let fixture = Fixture::redis(EXPIRY).await;
    let (cut_off, room) = (fixture.other_node("b", LEASE), key("a"));
    cut_off.heartbeat(&record("b"), &[]).await.unwrap();
    let Ok((Claim::Won { epoch, .. }, None)) = cut_off.claim(claim_request(&room, "b", &[])).await else {
        panic!("not won")
    };
    fixture.ask(&["ZADD", "t:leases", "1", "b"]);
    for _ in 0..2 {
        assert!(matches!(fixture.store.claim(claim_request(&room, "a", &[])).await, Ok((Claim::Wait, None))));
        assert_eq!(fixture.store.heartbeat(&record("a"), &[]).await.unwrap().missing[0].id, "b");
    }
    let taken = fixture.store.claim(claim_request(&room, "a", &["b".into()])).await.unwrap();
    assert!(
        matches!(taken, (Claim::Won { .. }, Some(takeover)) if takeover.from == "b" && takeover.epoch > epoch)
    );
    // The second time, the room has ended and been forgotten.
    for _ in 0..2 {
        let late = cut_off.write(Arc::new([write("a", epoch, Change::Checkpoint(saved(b"late")))])).await;
        assert_eq!(late.unwrap(), [WriteOutcome::Superseded]);
        fixture.ask(&["DEL", "t:room:game/a"]);
    }
}

#[tokio::test]
async fn a_room_that_version_1_left_in_redis_opens_and_can_no_longer_be_evicted() {
    let fixture = Fixture::redis(EXPIRY).await;
    fixture.ask(&["HSET", "t:room:game/a", "epoch", "5", "checkpoint", "one", "final", "1"]);
    fixture.ask(&["EXPIRE", "t:room:game/a", "900"]);
    let checkpoint = fixture.open("a").await.1.unwrap();
    assert!(checkpoint.bytes == b"one" && checkpoint.is_final && !checkpoint.expired);
    fixture.ask(&["CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", "1"]);
    assert!(fixture.store.peek(&key("a"), &[]).await.unwrap().is_some());
}
