//! The store of a cluster. Each operation is one short script, so it is atomic and uses Redis's clock.
//!
//! | Key, after the prefix | Holds |
//! |---|---|
//! | `leases`, `nodes` | When each node's lease ends, and its record |
//! | `heard`, `healing` | Whether any node was heard lately, and whether takeovers must wait |
//! | `room:GAME/ID` | Owner, epoch, checkpoint, and whether it is final |
//! | `ranks:GAME`, `listings:GAME` | The public rooms |
//! | `persistent:GAME` | The persistent rooms, each scored by when it stops counting: never, once stored |
//! | `notes:NAME` | The matchmaker's notes |
//! | `unloadable` | Checkpoints that were set aside |

mod link;

use std::net::{IpAddr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use redis::io::tcp::TcpSettings;
use redis::{
    Client, ConnectionAddr, FromRedisValue, IntoConnectionInfo, ProtocolVersion, Script, ScriptInvocation,
};
use serde::de::DeserializeOwned;

use self::link::{Link, Listener};
use super::{
    Bid, Change, Checkpoint, Claim, Listed, NodeRecord, Note, Page, Pulse, Result, RoomKey, Store,
    StoreError, Version, Write, expiry_of, heartbeat_interval, json, milliseconds,
};

macro_rules! script {
    ($file:literal) => {
        LazyLock::new(|| Script::new(concat!(include_str!("prelude.lua"), include_str!($file))))
    };
}

static HEARTBEAT: LazyLock<Script> = script!("heartbeat.lua");
static CLAIM: LazyLock<Script> = script!("claim.lua");
static WRITE: LazyLock<Script> = script!("write.lua");
static LISTINGS: LazyLock<Script> = script!("listings.lua");
static READ_NOTE: LazyLock<Script> = script!("read_note.lua");
static WRITE_NOTE: LazyLock<Script> = script!("write_note.lua");

/// How long a closed room's epoch is kept, to refuse a stalled owner that wakes.
const TOMBSTONE: Duration = Duration::from_secs(300);
const CHECKPOINT_DEADLINE: Duration = Duration::from_secs(10);

pub(crate) struct RedisStore {
    /// Heartbeats, which double as the subscription's keep-alive, and topics.
    pulse: Link,
    /// Claims, listings and notes.
    control: Link,
    /// Checkpoints, which may be large and must not hold up the others.
    bulk: Link,
    node: String,
    prefix: String,
    channel: String,
    lease: Duration,
    expiry: Duration,
}

impl RedisStore {
    /// Connects on first use. `listener` gets what any node publishes, this one included.
    pub fn new(
        url: &str,
        prefix: &str,
        node: &str,
        lease: Duration,
        expiry: Duration,
        listener: Listener,
    ) -> Result<Self> {
        // The URL may hold a password, so no message repeats it.
        let invalid = |error| {
            StoreError(format!("--redis must be like redis://HOST:PORT or rediss://:PASSWORD@HOST: {error}"))
        };
        let info = url.into_connection_info().map_err(invalid)?;
        let settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        // Channels are shared by all databases.
        let channel = format!("{prefix}:{}:topics", settings.db());
        let info =
            info.set_redis_settings(settings).set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let client = Client::open(info).map_err(invalid)?;
        Ok(Self {
            pulse: Link::new(client.clone(), lease / 2, Some((channel.clone(), listener))),
            // No longer than a lease, within which no other node can have taken a claimed room.
            control: Link::new(client.clone(), lease * 3 / 4, None),
            bulk: Link::new(client, CHECKPOINT_DEADLINE, None),
            node: node.to_owned(),
            prefix: prefix.to_owned(),
            channel,
            lease,
            expiry,
        })
    }

    /// This machine's address on the network that leads to Redis, which is where its siblings are too.
    pub fn local_ip(&self) -> Option<IpAddr> {
        let (ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. }) =
            self.pulse.address()
        else {
            return None;
        };
        let redis = (host.as_str(), *port).to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6)?;
        // Connecting a UDP socket sends nothing; it only picks the route.
        let socket = UdpSocket::bind(if redis.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).ok()?;
        socket.connect(redis).and_then(|()| socket.local_addr()).ok().map(|address| address.ip())
    }

    fn key(&self, name: &str) -> String {
        format!("{}:{name}", self.prefix)
    }

    fn room_key(&self, key: &RoomKey) -> String {
        self.key(&format!("room:{}/{}", key.game, key.id))
    }

    fn quota_key(&self, game: &str) -> String {
        self.key(&format!("persistent:{game}"))
    }

    fn listing_keys(&self, game: &str) -> [String; 2] {
        [self.key(&format!("ranks:{game}")), self.key(&format!("listings:{game}"))]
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

async fn invoke<T: FromRedisValue>(link: &Link, call: &ScriptInvocation<'_>) -> Result<T> {
    link.run(|mut connection| async move { call.invoke_async(&mut connection).await }).await
}

/// Records that this build cannot read are left out.
fn parse_all<T: DeserializeOwned>(records: &[String]) -> Vec<T> {
    records.iter().filter_map(|record| serde_json::from_str(record).ok()).collect()
}

#[async_trait]
impl Store for RedisStore {
    async fn heartbeat(&self, node: &NodeRecord) -> Result<Pulse> {
        let mut call = self.prepare(&HEARTBEAT, &["nodes", "heard", "healing"]);
        call.arg(json(node)).arg(milliseconds(self.lease));
        let (lapsed, nodes): (bool, Vec<String>) = invoke(&self.pulse, &call).await?;
        Ok(Pulse { nodes: parse_all(&nodes), lapsed })
    }

    async fn leave(&self) -> Result<()> {
        let mut commands = redis::pipe();
        commands.zrem(self.key("leases"), &self.node).hdel(self.key("nodes"), &self.node);
        self.pulse.run(|mut connection| async move { commands.exec_async(&mut connection).await }).await
    }

    async fn claim(&self, bid: Bid<'_>) -> Result<Claim> {
        let mut call = self.prepare(&CLAIM, &["nodes", "heard", "healing"]);
        call.key(self.room_key(bid.key)).key(self.quota_key(&bid.key.game));
        call.arg(format!("{:?}", bid.creation)).arg(bid.candidate.unwrap_or_default()).arg(bid.willing);
        // What is left of the lease of a node that has missed a heartbeat.
        let overdue = milliseconds(self.lease - heartbeat_interval(self.lease) * 2);
        call.arg(milliseconds(TOMBSTONE)).arg(overdue);
        call.arg(&bid.key.id).arg(bid.quota.map(|quota| quota.to_string()).unwrap_or_default());
        let (outcome, number, is_final, body): (String, u64, bool, Option<Vec<u8>>) =
            invoke(&self.control, &call).await?;
        Ok(match outcome.as_str() {
            "won" => {
                Claim::Won { epoch: number, checkpoint: body.map(|bytes| Checkpoint { bytes, is_final }) }
            }
            "absent" => Claim::Absent,
            "over-quota" => Claim::OverQuota,
            "elsewhere" => match serde_json::from_slice(&body.unwrap_or_default()) {
                Ok(owner) => Claim::Elsewhere { owner, overdue: number < overdue },
                Err(_) => Claim::Wait,
            },
            _ => Claim::Wait,
        })
    }

    async fn write(&self, writes: Arc<[Write]>) -> Result<Vec<bool>> {
        let mut call = self.prepare(&WRITE, &["unloadable"]);
        call.arg(milliseconds(TOMBSTONE));
        for write in writes.iter() {
            let (name, listed) = match &write.change {
                Change::List(Some(listed)) => ("list", Some(listed)),
                Change::List(None) => ("unlist", None),
                Change::Checkpoint(_) => ("checkpoint", None),
                Change::Release(_) => ("release", None),
                Change::Remove => ("remove", None),
                Change::SetAside => ("set-aside", None),
            };
            let lifetime = if name == "remove" { Some(TOMBSTONE) } else { expiry_of(write, self.expiry) };
            call.key(self.room_key(&write.key)).key(&self.listing_keys(&write.key.game)[..]);
            call.key(self.quota_key(&write.key.game));
            call.arg(&write.key.id).arg(write.epoch).arg(name);
            call.arg(lifetime.map(|lifetime| milliseconds(lifetime).to_string()).unwrap_or_default());
            call.arg(listed.map_or(0, Listed::rank));
            match listed {
                Some(listed) => call.arg(json(listed)),
                None => call.arg(write.change.bytes().unwrap_or_default()),
            };
        }
        let is_bulky = writes.iter().any(|write| write.change.bytes().is_some());
        invoke(if is_bulky { &self.bulk } else { &self.control }, &call).await
    }

    async fn listings(&self, game: &str, offset: usize, count: usize) -> Result<Page> {
        let mut call = self.prepare(&LISTINGS, &[]);
        call.key(&self.listing_keys(game)[..]).arg(offset).arg(count);
        let (more, rooms): (bool, Vec<String>) = invoke(&self.control, &call).await?;
        Ok(Page { next: more.then_some(offset + rooms.len()), rooms: parse_all(&rooms) })
    }

    async fn read_note(&self, name: &str, known: &Version) -> Result<Note> {
        let mut call = self.prepare(&READ_NOTE, &[&format!("notes:{name}")]);
        call.arg(&known.edition).arg(known.lines);
        let (edition, count, lines, now) = invoke(&self.control, &call).await?;
        Ok(Note { lines, version: Version { edition, lines: count }, now })
    }

    async fn write_note(&self, name: &str, from: &Version, to: &Version, line: String) -> Result<bool> {
        let mut call = self.prepare(&WRITE_NOTE, &[&format!("notes:{name}")]);
        call.arg(&from.edition).arg(from.lines).arg(&to.edition).arg(line);
        invoke(&self.control, &call).await
    }

    async fn publish(&self, message: Vec<u8>) -> Result<()> {
        let command = redis::Cmd::publish(&self.channel, message);
        self.control.run(|mut connection| async move { command.exec_async(&mut connection).await }).await
    }
}
