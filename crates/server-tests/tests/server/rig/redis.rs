use std::net::SocketAddr;
use std::process::Command;

use redis::FromRedisValue;
use tempfile::TempDir;
use tickwire::Options;

use super::shared_store::{LONG_LEASE, SHORT_LEASE};
use super::{Process, SharedStore, eventually, reserve_port};

const PASSWORD: &str = "open-sesame";

/// A `redis-server` that keeps nothing on disk.
pub struct Redis {
    pub process: Process,
    pub url: String,
    pub address: SocketAddr,
    command: Command,
    /// The `--lease` of its nodes.
    lease: &'static str,
    _folder: TempDir,
}

impl Redis {
    pub fn start() -> Self {
        Self::with(&[])
    }

    pub fn with_short_leases() -> Self {
        Self { lease: SHORT_LEASE, ..Self::start() }
    }

    pub fn with(arguments: &[&str]) -> Self {
        let (port, folder) = (reserve_port().to_string(), TempDir::new().unwrap());
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &port, "--save", "", "--requirepass", PASSWORD]);
        let process = Self::launch(command.args(arguments).current_dir(folder.path()));
        Self {
            process,
            url: format!("redis://:{PASSWORD}@127.0.0.1:{port}"),
            address: SocketAddr::from(([127, 0, 0, 1], port.parse().unwrap())),
            command,
            lease: LONG_LEASE,
            _folder: folder,
        }
    }

    fn launch(command: &mut Command) -> Process {
        let process = Process::spawn(command);
        process.says("Ready to accept connections");
        process
    }

    /// Starts it again, empty.
    pub fn revive(&mut self) {
        self.process = Self::launch(&mut self.command);
    }

    pub fn ask<T: FromRedisValue>(&self, words: &[&str]) -> T {
        let mut connection = redis::Client::open(self.url.as_str()).unwrap().get_connection().unwrap();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut connection).unwrap()
    }

    /// Has this Redis replicate another until it is in step, and then promotes it.
    pub fn take_data_of(&self, primary: &Self) {
        primary.ask::<()>(&["CONFIG", "SET", "repl-diskless-sync-delay", "0"]);
        self.ask::<()>(&["CONFIG", "SET", "masterauth", PASSWORD]);
        self.ask::<()>(&["REPLICAOF", "127.0.0.1", &primary.address.port().to_string()]);
        eventually(|| self.ask::<String>(&["INFO", "replication"]).contains("master_link_status:up"));
        self.ask::<()>(&["REPLICAOF", "NO", "ONE"]);
    }

    /// A Redis with this one's data as it is now.
    pub fn promoted_replica(&self) -> Self {
        let replica = Self::start();
        replica.take_data_of(self);
        replica
    }

    pub fn field<T: FromRedisValue>(&self, room: &str, field: &str) -> T {
        self.ask(&["HGET", &format!("tickwire:room:tally/{room}"), field])
    }
}

impl SharedStore for Redis {
    fn option(&self) -> (&str, &str) {
        ("REDIS", &self.url)
    }

    fn address(&self) -> SocketAddr {
        self.address
    }

    fn choose(&self, url: String, options: Options) -> Options {
        Options { redis: Some(url), ..options }
    }

    fn configure(&self, command: &mut Command) {
        command.env("TICKWIRE_LEASE", self.lease);
    }

    fn owner(&self, room: &str) -> Option<serde_json::Value> {
        let id: String = self.field::<Option<_>>(room, "owner")?;
        serde_json::from_str(&self.ask::<Option<String>>(&["HGET", "tickwire:nodes", &id])?).ok()
    }

    fn epoch(&self, room: &str) -> u64 {
        self.field(room, "epoch")
    }

    fn checkpoint_size(&self, room: &str) -> usize {
        let size = |field| self.ask::<usize>(&["HSTRLEN", &format!("tickwire:room:tally/{room}"), field]);
        size("checkpoint") + size("increment")
    }

    fn skip_healing(&self) {
        self.ask::<()>(&["DEL", "tickwire:healing"]);
    }
}
