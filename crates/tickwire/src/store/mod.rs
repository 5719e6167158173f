//! What outlives a process: who owns each room, its checkpoint and listing, records, scores, and the matchmaker's
//! shared logs.
//!
//! Everything above this is written once. SQLite serves one node, and Redis or Postgres serves many.

// Parts of the contract serve only a store that may be switched off.
#![cfg_attr(not(all(feature = "postgres", feature = "redis")), allow(dead_code, unused_imports))]

mod archive;
mod copy;
mod group_commit;
mod inspection;
mod listing;
mod location;
mod ownership;
#[cfg(feature = "postgres")]
mod postgres;
mod record;
#[cfg(feature = "redis")]
mod redis;
mod room;
mod scan;
mod score;
mod sending;
mod sqlite;
#[cfg(all(test, feature = "redis"))]
mod tests;

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use self::archive::{Archive, RoomEntry, StoredRoom};
pub(crate) use self::copy::{Copied, copy, ensure_whole};
pub(crate) use self::listing::{ListedRoom, ListingPage, Term};
pub(crate) use self::location::Location;
pub(crate) use self::record::{Expect, Op, Record, RecordKey, RecordStore};
pub(crate) use self::room::{
    Change, Claim, ClaimRequest, Creation, Increment, RoomKey, RoomWrite, Saved, StoredCheckpoint, Takeover,
    WriteOutcome,
};
pub(crate) use self::scan::Scan;
pub(crate) use self::score::{Score, ScoreRule, ScoreStore};
pub(crate) use self::sqlite::{SqliteStore, lock_directory};

/// The most rooms that one call of [`Store::due`] gives.
const DUE_AT_ONCE: usize = 128;
/// How long a room that was given as due is not given again.
const DUE_AGAIN: Duration = Duration::from_secs(5);
/// How long a closed room's epoch is kept, to refuse a stalled owner that wakes.
const TOMBSTONE: Duration = Duration::from_secs(300);
/// How long a store over a network has for checkpoints and records.
const BULK_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct StoreError(pub String);

impl From<StoreError> for crate::error::ServerError {
    fn from(error: StoreError) -> Self {
        Self(error.0)
    }
}

impl From<StoreError> for crate::error::HandleError {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(error.0)
    }
}

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

/// Gets what any node publishes, this one included.
pub(crate) type Subscriber = Arc<dyn Fn(&[u8]) + Send + Sync>;

/// What a store needs to know of the node that opens it.
pub(crate) struct OwnNode {
    pub node: String,
    pub lease: Duration,
    /// How long a stored room that is not persistent waits for a player.
    pub expiry: Duration,
    pub subscriber: Subscriber,
}

/// What a node tells the others about itself. Builds differ during a deploy, so a field that is added
/// needs a default.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct NodeRecord {
    /// New at every start.
    pub id: String,
    /// Where other nodes reach it, as `HOST:PORT`.
    pub address: String,
    pub public_url: Option<String>,
    /// Proves that a caller can read the store, and so belongs to the cluster.
    pub secret: String,
    /// The public key with which it answers other nodes, in Base64.
    #[serde(default)]
    pub key: String,
    /// Its workers have no time for another room.
    #[serde(default)]
    pub overloaded: bool,
    pub draining: bool,
    pub workers: usize,
    pub games: BTreeMap<String, Population>,
}

impl NodeRecord {
    /// Whether players can be redirected to it.
    pub fn is_public(&self) -> bool {
        self.public_url.is_some() && !self.draining
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Population {
    pub rooms: usize,
    /// These two count those who have a connection.
    pub players: usize,
    #[serde(default)]
    pub spectators: usize,
}

impl Population {
    pub fn connected(&self) -> usize {
        self.players + self.spectators
    }
}

pub(crate) struct Membership {
    /// The nodes with a live lease.
    pub nodes: Vec<NodeRecord>,
    /// The nodes whose lease has lately run out without their leaving. They may still be running rooms.
    pub missing: Vec<NodeRecord>,
    /// The store had forgotten this node, and so perhaps its rooms.
    pub lapsed: bool,
}

/// How far a log has been written. The default is a log that does not exist.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct LogVersion {
    /// Drawn anew whenever the log starts over.
    pub edition: String,
    pub lines: usize,
}

impl LogVersion {
    /// Of a log that has been replaced by one line.
    pub fn anew() -> Self {
        Self { edition: fastrand::u64(..).to_string(), lines: 1 }
    }

    /// Of this log with one more line.
    pub fn extended(&self) -> Self {
        Self { edition: self.edition.clone(), lines: self.lines + 1 }
    }
}

/// The end of a shared log: a list of lines that nodes add to by compare-and-swap.
#[derive(Default)]
pub(crate) struct LogTail {
    /// Those that the reader did not know: all of them, if the edition is new to it.
    pub lines: Vec<String>,
    pub version: LogVersion,
    /// The store's clock when it was read, in milliseconds: the one clock that all nodes share.
    pub now: u64,
}

impl LogTail {
    /// A line that this build cannot read is left out; logs hold nothing that must last.
    pub fn parse<T: DeserializeOwned>(&self) -> impl Iterator<Item = T> {
        self.lines.iter().filter_map(|line| serde_json::from_str(line).ok())
    }
}

#[async_trait]
pub(crate) trait Store: RecordStore + ScoreStore + Archive {
    /// Fails, with the cause and the cure, if this store cannot be trusted with matches.
    async fn check(&self) -> Result<()>;

    /// This machine's address on the store's network, if it has one.
    fn local_ip(&self) -> Option<IpAddr>;

    /// Renews this node's lease. `cut_off` are missing nodes that still answer, which the store is to remember.
    async fn heartbeat(&self, node: &NodeRecord, cut_off: &[NodeRecord]) -> Result<Membership>;

    /// Fails only if what was stored may be lost.
    async fn leave(&self) -> Result<()>;

    /// Finds a room's owner, or gives it one, atomically. Each change of owner raises the epoch, which
    /// is never below the store's clock, so it rises even if the store has lost the old one.
    async fn claim(&self, request: ClaimRequest<'_>) -> Result<(Claim, Option<Takeover>)>;

    /// The checkpoint of a room that a claim with these `cleared` nodes could take. Any other may be behind a running
    /// room. It changes nothing.
    async fn peek(&self, key: &RoomKey, cleared: &[String]) -> Result<Option<Vec<u8>>>;

    /// The ids of stored rooms that must be loaded though nobody has asked: those that have expired or are
    /// unfinished, and that no other node owns.
    async fn due(&self, game: &str) -> Result<Vec<String>>;

    /// Says what became of each write; one that fails takes no other with it. A write whose answer was lost may be
    /// repeated, however much later, and its ops are applied once. One that a later checkpoint has overtaken is not applied,
    /// and counts as stored. One that is stored also restores ownership that the store had forgotten.
    async fn write(&self, writes: Arc<[RoomWrite]>) -> Result<Vec<WriteOutcome>>;

    /// The public rooms of live nodes, the fullest open one first. With `terms`, only those that have the rarest of them.
    async fn listings(&self, game: &str, terms: &[Term], offset: usize, count: usize) -> Result<ListingPage>;

    async fn read_log(&self, name: &str, known: &LogVersion) -> Result<LogTail>;
    /// Adds a line if the log is still at `from`. If `to` is another edition, the older lines go.
    async fn append_log(&self, name: &str, from: &LogVersion, to: &LogVersion, line: String) -> Result<bool>;

    /// Sends to the other nodes, at most once.
    async fn publish(&self, message: Vec<u8>) -> Result<()>;
}

pub(crate) fn heartbeat_interval(lease: Duration) -> Duration {
    (lease / 5).min(Duration::from_millis(500))
}

/// This machine's address on the network that leads to a store, which is where its siblings are too.
fn local_ip_towards(host: &str, port: u16) -> Option<IpAddr> {
    let store = (host, port).to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6)?;
    // Connecting a UDP socket sends nothing; it only picks the route.
    let socket = UdpSocket::bind(if store.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).ok()?;
    socket.connect(store).and_then(|()| socket.local_addr()).ok().map(|address| address.ip())
}

fn milliseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

/// No later than a moment that Redis, which counts in doubles, can keep.
fn moment_after(now: u64, wait: Duration) -> u64 {
    now.saturating_add(milliseconds(wait)).min(1 << 52)
}

/// Databases count in signed numbers.
fn signed(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// Records that this build cannot read are left out.
fn parse_all<T: DeserializeOwned>(records: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<T> {
    records.into_iter().filter_map(|record| serde_json::from_str(record.as_ref()).ok()).collect()
}

pub(crate) fn unix_milliseconds() -> u64 {
    milliseconds(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("these types have only string keys")
}
