//! The store of a cluster. Each operation is one short script, so it is atomic and uses Redis's clock.
//!
//! | Key, after the prefix | Holds |
//! |---|---|
//! | `layout` | The version of this layout |
//! | `leases`, `nodes` | When each node's lease ends, and its record |
//! | `missing` | The records of nodes whose lease ran out, and when each was last known of |
//! | `replaced` | For a month, when a room was last taken from each such node |
//! | `heard`, `healing` | Whether a node has just left, and whether takeovers must wait |
//! | `room:GAME/ID` | Owner, epoch, checkpoint and increment, whether that is final, and when it expires |
//! | `due:GAME` | The stored rooms, each scored by when it must be loaded if it has no owner |
//! | `ranks:GAME`, `listings:GAME` | The public rooms |
//! | `index:GAME`, `terms:GAME` | Those rooms by term and rank, and each one's places in that index |
//! | `persistent:GAME` | The persistent rooms, each scored by when it stops counting: never, once stored |
//! | `notes:NAME` | The matchmaker's shared logs |
//! | `unloadable` | Checkpoints that were set aside |
//! | `receipts:NODE` | The writes whose ops were applied, and whose answers that node may not have had |
//! | `collections`, `boards` | Their names |
//! | `stamps:COLLECTION`, `values:COLLECTION` | The records, by id |
//! | `ids:COLLECTION`, `dues:COLLECTION` | Their ids in order, and by when they are due |
//! | `scores:BOARD`, `names:BOARD` | Each user's score, and the name shown with it |
//!
//! No key that holds a checkpoint, a record or a score has a time to live, so the `volatile-*` policies never evict one.

mod archive;
mod connection;
mod fitness;
mod records;

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use redis::io::tcp::TcpSettings;
use redis::{
    Client, ConnectionAddr, FromRedisValue, IntoConnectionInfo, ProtocolVersion, Script, ScriptInvocation,
};

use self::connection::RedisConnection;
use super::ownership::{self, Handed, Handover, MISSING_FOR, NodeLease, Registry, Standing, VANISHED_FOR};
use super::sending::{Recipient, Sender, Sent};
use super::{
    BULK_DEADLINE, Change, Claim, ClaimRequest, DUE_AGAIN, DUE_AT_ONCE, ListedRoom, ListingPage, LogTail,
    LogVersion, Membership, NodeRecord, OwnNode, Result, RoomKey, RoomWrite, Store, StoreError,
    StoredCheckpoint, TOMBSTONE, Takeover, Term, WriteOutcome, json, local_ip_towards, milliseconds,
    parse_all,
};

macro_rules! script {
    ($($file:literal),+) => {
        // A full Redis must still take leases, checkpoints and removals. `hand_over.lua` is what refuses new rooms.
        LazyLock::new(|| {
            Script::new(concat!("#!lua flags=allow-oom\n", include_str!("prelude.lua"), $(include_str!($file)),+))
        })
    };
}

static HEARTBEAT: LazyLock<Script> = script!("heartbeat.lua");
static LAYOUT: LazyLock<Script> = script!("layout.lua");
static LOOK: LazyLock<Script> = script!("look.lua");
static HAND_OVER: LazyLock<Script> = script!("hand_over.lua");
static DUE: LazyLock<Script> = script!("due.lua");
static WRITE: LazyLock<Script> = script!("ops.lua", "write.lua");
static COMMIT: LazyLock<Script> = script!("ops.lua", "commit.lua");
static QUERY: LazyLock<Script> = script!("query.lua");
static ARCHIVE: LazyLock<Script> = script!("archive.lua");
static LISTINGS: LazyLock<Script> = script!("listings.lua");
static READ_LOG: LazyLock<Script> = script!("read_log.lua");
static APPEND_LOG: LazyLock<Script> = script!("append_log.lua");

/// Version 2 added increments, receipts, records and scores.
const LAYOUT_VERSION: u32 = 2;

pub(super) struct RedisStore {
    /// Heartbeats, which double as the subscription's keep-alive, and topics.
    pulse: RedisConnection,
    /// Claims, listings and logs.
    control: RedisConnection,
    /// Checkpoints and records, which may be large and must not hold up the others.
    bulk: RedisConnection,
    sender: Sender,
    node: String,
    prefix: String,
    channel: String,
    lease: Duration,
    expiry: Duration,
}

impl RedisStore {
    /// Connects on first use.
    pub fn new(
        url: &str,
        prefix: &str,
        OwnNode { node, lease, expiry, subscriber }: OwnNode,
    ) -> Result<Self> {
        // The URL may hold a password, so no message repeats it.
        let invalid = |error| {
            StoreError(format!("--redis must be like redis://HOST:PORT or rediss://:PASSWORD@HOST: {error}"))
        };
        fitness::check_url(url)?;
        let info = url.into_connection_info().map_err(invalid)?;
        let settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        // Channels are shared by all databases.
        let channel = format!("{prefix}:{}:topics", settings.db());
        let info =
            info.set_redis_settings(settings).set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let client = Client::open(info).map_err(invalid)?;
        Ok(Self {
            pulse: RedisConnection::new(client.clone(), lease / 2, Some((channel.clone(), subscriber))),
            // No longer than a lease, within which no other node can have taken a claimed room.
            control: RedisConnection::new(client.clone(), lease * 3 / 4, None),
            bulk: RedisConnection::new(client, BULK_DEADLINE, None),
            sender: Sender::default(),
            node,
            prefix: prefix.to_owned(),
            channel,
            lease,
            expiry,
        })
    }

    fn failure(&self, cause: &str) -> StoreError {
        StoreError(format!("Redis at {}: {cause}", self.bulk.address()))
    }

    fn receipts_key(&self) -> String {
        self.key(&format!("receipts:{}", self.node))
    }

    fn key(&self, name: &str) -> String {
        format!("{}:{name}", self.prefix)
    }

    fn room_key(&self, key: &RoomKey) -> String {
        self.key(&format!("room:{}/{}", key.game, key.id))
    }

    fn game_keys<const N: usize>(&self, names: [&str; N], game: &str) -> Vec<String> {
        names.iter().map(|name| self.key(&format!("{name}:{game}"))).collect()
    }

    /// In the order that the prelude's `unlist` takes them.
    fn listing_keys(&self, game: &str) -> Vec<String> {
        self.game_keys(["ranks", "listings", "index", "terms"], game)
    }

    fn prepare(&self, script: &'static Script, keys: &[&str]) -> ScriptInvocation<'static> {
        let mut call = script.key(self.key("leases"));
        call.arg(&self.node);
        for name in keys {
            call.key(self.key(name));
        }
        call
    }
}

async fn invoke<T: FromRedisValue>(link: &RedisConnection, call: &ScriptInvocation<'_>) -> Result<T> {
    link.run(|mut connection| async move { call.invoke_async(&mut connection).await }).await
}

/// A room's places in the index, which sorts as text: each is a term and a rank, of fixed width.
fn places(listed: &ListedRoom) -> String {
    listed.terms.iter().map(|term| format!("{term}{:010} ", listed.rank())).collect()
}

#[async_trait]
impl Store for RedisStore {
    async fn check(&self) -> Result<()> {
        let unreachable = |error: StoreError| fitness::explain(&error);
        // The bulk link has time for a first connection on a cold machine.
        let info = self.bulk.run(|mut connection| async move {
            redis::cmd("INFO").query_async::<String>(&mut connection).await
        });
        fitness::check_info(&info.await.map_err(unreachable)?).map_err(|fault| self.failure(&fault))?;
        // Any script with several keys also shows whether Redis lets ours run.
        let mut call = self.prepare(&LAYOUT, &["layout"]);
        let found: u32 = invoke(&self.bulk, call.arg(LAYOUT_VERSION)).await.map_err(unreachable)?;
        if found > LAYOUT_VERSION {
            return Err(
                self.failure("it was written by a newer Tickwire; upgrade, or choose another --redis-prefix")
            );
        }
        Ok(())
    }

    fn local_ip(&self) -> Option<IpAddr> {
        match self.pulse.address() {
            ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
                local_ip_towards(host, *port)
            }
            _ => None,
        }
    }

    async fn heartbeat(&self, node: &NodeRecord, cut_off: &[NodeRecord]) -> Result<Membership> {
        let mut call = self.prepare(&HEARTBEAT, &["nodes", "missing", "healing", "heard"]);
        call.arg(json(node)).arg(milliseconds(self.lease)).arg(milliseconds(MISSING_FOR));
        call.arg(milliseconds(VANISHED_FOR));
        for node in cut_off {
            call.arg(&node.id).arg(json(node));
        }
        let (lapsed, nodes, missing): (bool, Vec<String>, Vec<String>) = invoke(&self.pulse, &call).await?;
        Ok(Membership { nodes: parse_all(&nodes), missing: parse_all(&missing), lapsed })
    }

    async fn leave(&self) -> Result<()> {
        let mut commands = redis::pipe();
        commands.zrem(self.key("leases"), &self.node).hdel(self.key("nodes"), &self.node);
        commands.pset_ex(self.key("heard"), 1, milliseconds(self.lease / 2));
        commands.pexpire(self.receipts_key(), milliseconds(TOMBSTONE).cast_signed());
        // If this fails, the lease runs out by itself.
        let _ =
            self.pulse.run(|mut connection| async move { commands.exec_async(&mut connection).await }).await;
        Ok(())
    }

    async fn claim(&self, request: ClaimRequest<'_>) -> Result<(Claim, Option<Takeover>)> {
        ownership::claim(self, request).await
    }

    async fn peek(&self, key: &RoomKey, cleared: &[String]) -> Result<Option<Vec<u8>>> {
        ownership::peek(self, key, cleared).await
    }

    async fn due(&self, game: &str) -> Result<Vec<String>> {
        let mut call = self.prepare(&DUE, &[&format!("due:{game}")]);
        call.arg(self.room_key(&RoomKey { game: game.to_owned(), id: String::new() }));
        invoke(&self.control, call.arg(DUE_AT_ONCE).arg(milliseconds(DUE_AGAIN))).await
    }

    async fn write(&self, writes: Arc<[RoomWrite]>) -> Result<Vec<WriteOutcome>> {
        self.sender.send(self, &writes).await
    }

    async fn listings(&self, game: &str, terms: &[Term], offset: usize, count: usize) -> Result<ListingPage> {
        let mut call = self.prepare(&LISTINGS, &[]);
        call.key(self.listing_keys(game)).arg(offset).arg(count);
        call.arg(terms.iter().map(Term::to_string).collect::<Vec<_>>());
        let (more, rooms): (bool, Vec<String>) = invoke(&self.control, &call).await?;
        Ok(ListingPage { next: more.then_some(offset + rooms.len()), rooms: parse_all(&rooms) })
    }

    async fn read_log(&self, name: &str, known: &LogVersion) -> Result<LogTail> {
        let mut call = self.prepare(&READ_LOG, &[&format!("notes:{name}")]);
        call.arg(&known.edition).arg(known.lines);
        let (edition, count, lines, now) = invoke(&self.control, &call).await?;
        Ok(LogTail { lines, version: LogVersion { edition, lines: count }, now })
    }

    async fn append_log(&self, name: &str, from: &LogVersion, to: &LogVersion, line: String) -> Result<bool> {
        let mut call = self.prepare(&APPEND_LOG, &[&format!("notes:{name}")]);
        call.arg(&from.edition).arg(from.lines).arg(&to.edition).arg(line);
        invoke(&self.control, &call).await
    }

    async fn publish(&self, message: Vec<u8>) -> Result<()> {
        let command = redis::Cmd::publish(&self.channel, message);
        self.control.run(|mut connection| async move { command.exec_async(&mut connection).await }).await
    }
}

#[async_trait]
impl Registry for RedisStore {
    fn node(&self) -> (&str, Duration) {
        (&self.node, self.lease)
    }

    async fn look(&self, key: &RoomKey, candidate: Option<&str>, with_checkpoint: bool) -> Result<Standing> {
        let mut call = self.prepare(&LOOK, &["nodes", "missing", "healing", "heard"]);
        call.key(self.room_key(key));
        call.arg(milliseconds(self.lease)).arg(candidate.unwrap_or_default()).arg(with_checkpoint);
        type Room = (Option<String>, u64, bool, Option<Vec<u8>>);
        type Held = Option<(u64, String)>;
        let answer: (u64, Room, bool, Held, Held, bool, bool) = invoke(&self.control, &call).await?;
        let (now, room, has_own_lease, owners, candidates, owner_is_remembered, is_healing) = answer;
        let (owner, epoch, is_stored, checkpoint) = room;
        let [owners_lease, candidates_lease] =
            [owners, candidates].map(|held| held.map(|(left, node)| NodeLease { left, node }));
        Ok(Standing {
            now,
            owner,
            epoch,
            is_stored,
            has_own_lease,
            owners_lease,
            candidates_lease,
            owner_is_remembered,
            is_healing,
            checkpoint,
        })
    }

    async fn hand_over(
        &self,
        Handover { key, seen, from, to, epoch, quota }: Handover<'_>,
    ) -> Result<Handed> {
        let mut call = self.prepare(&HAND_OVER, &["replaced"]);
        call.key(self.room_key(key)).key(self.game_keys(["persistent", "due"], &key.game));
        call.arg(seen.owner.as_deref().unwrap_or_default()).arg(seen.epoch).arg(seen.is_stored);
        call.arg(&key.id).arg(from.unwrap_or_default()).arg(to).arg(epoch);
        call.arg(quota.map(|quota| quota.to_string()).unwrap_or_default());
        call.arg(milliseconds(TOMBSTONE)).arg(milliseconds(VANISHED_FOR));
        let (outcome, bytes, is_final, expired): (String, Option<Vec<u8>>, bool, bool) =
            invoke(&self.control, &call).await?;
        Ok(match outcome.as_str() {
            "over" => Handed::Over(bytes.map(|bytes| StoredCheckpoint { bytes, is_final, expired })),
            "full" => Handed::Full,
            "over-quota" => Handed::OverQuota,
            _ => Handed::Changed,
        })
    }
}

#[async_trait]
impl Recipient for RedisStore {
    async fn receive(&self, writes: &[Sent<'_>], settled: &[u64]) -> Result<Vec<Option<WriteOutcome>>> {
        let mut call = self.prepare(&WRITE, &["unloadable", "replaced"]);
        call.key(self.receipts_key()).arg(milliseconds(TOMBSTONE)).arg(settled.len()).arg(settled);
        for &Sent { write, with_whole } in writes {
            let name = match &write.change {
                Change::List(Some(_)) => "list",
                Change::List(None) => "unlist",
                Change::Checkpoint(_) => "checkpoint",
                Change::Release(_) => "release",
                Change::Remove => "remove",
                Change::SetAside => "set-aside",
            };
            let RoomKey { game, id } = &write.key;
            call.key(self.room_key(&write.key)).key(self.game_keys(["persistent", "due"], game));
            call.key(self.listing_keys(game));
            call.arg(id).arg(write.epoch).arg(write.sequence).arg(name).arg(write.persistent);
            match (&write.change, write.change.saved()) {
                (Change::List(Some(listed)), _) => {
                    call.arg(json(listed)).arg(listed.rank()).arg(places(listed)).arg(&["", ""])
                }
                (_, Some(saved)) => call
                    .arg(if with_whole { &*saved.bytes } else { &[] })
                    .arg(milliseconds(self.expiry + saved.margin))
                    .arg(saved.unfinished)
                    .arg(write.base().unwrap_or_default())
                    .arg(saved.increment.as_ref().map_or(&[][..], |increment| &increment.bytes)),
                _ => call.arg(&[""; 5]),
            };
            records::push_ops(&mut call, &write.ops);
        }
        let is_bulky =
            writes.iter().any(|Sent { write, .. }| write.change.saved().is_some() || !write.ops.is_empty());
        let outcomes: Vec<String> = invoke(if is_bulky { &self.bulk } else { &self.control }, &call).await?;
        let outcome = |outcome: String| match outcome.as_str() {
            "stored" => Some(WriteOutcome::Stored),
            "superseded" => Some(WriteOutcome::Superseded),
            "conflict" => Some(WriteOutcome::Conflict),
            "lacks-base" => None,
            error => Some(WriteOutcome::Failed(self.failure(error))),
        };
        Ok(outcomes.into_iter().map(outcome).collect())
    }
}
