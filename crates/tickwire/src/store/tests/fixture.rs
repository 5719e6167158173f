//! Real stores to test, and short ways to ask them things.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::store::*;

pub(super) const LEASE: Duration = Duration::from_secs(60);
pub(super) const EXPIRY: Duration = Duration::from_secs(600);

/// A store of one node, and a way around it to its data.
pub(super) struct Fixture {
    pub store: Arc<dyn Store>,
    pub location: Location,
    pub folder: TempDir,
    redis: Option<Child>,
}

impl Drop for Fixture {
    fn drop(&mut self) {
        if let Some(process) = &mut self.redis {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}

fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

/// The URL of one Postgres for all tests, each of which has a schema. It stops when this process ends.
#[cfg(feature = "postgres")]
static POSTGRES: std::sync::LazyLock<(String, Child)> = std::sync::LazyLock::new(|| {
    use std::io::{BufRead, BufReader};
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/postgres"));
    command.args([&free_port(), "max_connections=500"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut script = command.spawn().unwrap();
    (
        BufReader::new(script.stdout.take().unwrap())
            .lines()
            .next()
            .expect("Postgres did not start")
            .unwrap(),
        script,
    )
});

pub(super) fn member(node: &str, lease: Duration, expiry: Duration) -> OwnNode {
    OwnNode { node: node.into(), lease, expiry, subscriber: Arc::new(|_| ()) }
}

pub(super) fn record(id: &str) -> NodeRecord {
    NodeRecord { id: id.into(), ..NodeRecord::default() }
}

pub(super) fn key(id: &str) -> RoomKey {
    RoomKey { game: "game".into(), id: id.into() }
}

pub(super) fn saved(bytes: &[u8]) -> Saved {
    Saved::whole(bytes)
}

pub(super) fn write(id: &str, epoch: u64, change: Change) -> RoomWrite {
    RoomWrite::new(key(id), epoch, false, change)
}

pub(super) fn claim_request<'a>(key: &'a RoomKey, node: &'a str, cleared: &'a [String]) -> ClaimRequest<'a> {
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
    fn at(location: Location, folder: TempDir, redis: Option<Child>, expiry: Duration) -> Self {
        Self { store: location.open(member("a", LEASE, expiry)).unwrap(), location, folder, redis }
    }

    pub fn sqlite(expiry: Duration) -> Self {
        let folder = TempDir::new().unwrap();
        Self::at(Location::Sqlite(folder.path().into()), folder, None, expiry)
    }

    pub async fn redis(expiry: Duration) -> Self {
        let (folder, port, mut command) =
            (TempDir::new().unwrap(), free_port(), Command::new("redis-server"));
        command.args(["--bind", "127.0.0.1", "--save", "", "--port", &port]).current_dir(folder.path());
        let location = Location::Redis { url: format!("redis://127.0.0.1:{port}"), prefix: "t".into() };
        Self::at(location, folder, Some(command.stdout(Stdio::null()).spawn().unwrap()), expiry)
            .joined()
            .await
    }

    #[cfg(feature = "postgres")]
    pub async fn postgres(expiry: Duration) -> Self {
        let location =
            Location::Postgres { url: POSTGRES.0.clone(), schema: format!("t{}", fastrand::u64(..)) };
        Self::at(location, TempDir::new().unwrap(), None, expiry).joined().await
    }

    async fn joined(self) -> Self {
        let started = std::time::Instant::now();
        while let Err(error) = self.store.check().await {
            assert!(self.redis.is_some() && started.elapsed() < LEASE, "{error}");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        self.store.heartbeat(&record("a"), &[]).await.unwrap();
        self.skip_healing().await;
        self
    }

    /// The stores that nodes share.
    pub async fn shared(expiry: Duration) -> Vec<Self> {
        vec![
            Self::redis(expiry).await,
            #[cfg(feature = "postgres")]
            Self::postgres(expiry).await,
        ]
    }

    pub async fn all(expiry: Duration) -> Vec<Self> {
        [Self::sqlite(expiry)].into_iter().chain(Self::shared(expiry).await).collect()
    }

    /// Closes a SQLite store, and opens it again.
    pub fn reopen(&mut self) -> Result<()> {
        self.close();
        self.location.open(member("a", LEASE, EXPIRY)).map(|store| self.store = store)
    }

    pub fn close(&mut self) {
        self.store = Arc::new(SqliteStore::open(":memory:".as_ref(), EXPIRY).unwrap());
    }

    pub fn other_node(&self, id: &str, lease: Duration) -> Arc<dyn Store> {
        self.location.open(member(id, lease, EXPIRY)).unwrap()
    }

    pub fn ask(&self, words: &[&str]) {
        self.answer::<()>(words);
    }

    pub fn answer<T: ::redis::FromRedisValue>(&self, words: &[&str]) -> T {
        let Location::Redis { url, .. } = &self.location else { panic!("it is not Redis") };
        ::redis::cmd(words[0])
            .arg(&words[1..])
            .query(&mut ::redis::Client::open(url.as_str()).unwrap())
            .unwrap()
    }

    /// `psql`, in this store's schema.
    pub fn psql(&self) -> tokio::process::Command {
        let Location::Postgres { url, schema } = &self.location else { panic!("it is not Postgres") };
        let mut psql = tokio::process::Command::new("psql");
        psql.args(["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", url]).kill_on_drop(true);
        psql.env("PGOPTIONS", format!("-c search_path={schema}"));
        psql
    }

    pub async fn sql(&self, text: &str) -> String {
        let output = self.psql().args(["--command", text]).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Does one thing to a shared store, in its own language.
    pub async fn tamper(&self, redis: &[&str], postgres: &str) {
        if self.redis.is_some() { self.ask(redis) } else { drop(self.sql(postgres).await) }
    }

    pub async fn skip_healing(&self) {
        self.tamper(&["DEL", "t:healing"], "UPDATE cluster SET healing_until = 0").await;
    }

    pub async fn end_lease(&self, node: &str) {
        self.tamper(
            &["ZADD", "t:leases", "1", node],
            &format!("UPDATE nodes SET lease_ends = 1 WHERE id = '{node}'"),
        )
        .await;
    }

    pub async fn forget_room_a(&self) {
        self.tamper(&["DEL", "t:room:game/a"], "DELETE FROM rooms WHERE id = 'a'").await;
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.folder.path().join("rooms.sqlite")).unwrap()
    }

    pub async fn open(&self, id: &str) -> (u64, Option<StoredCheckpoint>) {
        let (Claim::Won { epoch, checkpoint }, _) =
            self.store.claim(claim_request(&key(id), "a", &[])).await.unwrap()
        else {
            panic!("{id} was not won");
        };
        (epoch, checkpoint)
    }

    pub async fn write<const N: usize>(&self, writes: [RoomWrite; N]) -> Vec<WriteOutcome> {
        self.store.write(Arc::new(writes)).await.unwrap()
    }

    /// Makes a room and gives it up.
    pub async fn put_away(&self, id: &str, saved: Saved) {
        let release = write(id, self.open(id).await.0, Change::Release(Some(saved)));
        assert_eq!(self.write([release]).await, [WriteOutcome::Stored]);
    }
}
