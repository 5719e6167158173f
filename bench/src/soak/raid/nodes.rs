//! Three nodes of the game's own binary.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use ring::rand::{SystemRandom, generate};

use crate::process::Process;
use crate::redis::free_address;
use crate::soak::cluster::LEASE;

pub const NODES: usize = 3;
/// The ledger's file, among the logs.
pub const LEDGER: &str = "ledger";

/// The game's binary, which is built beside this one.
pub fn program() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("raid"))
}

pub struct Nodes {
    logs: PathBuf,
    store: String,
    secret: String,
    addresses: Vec<SocketAddr>,
    processes: [Option<Process>; NODES],
}

impl Nodes {
    pub fn start(logs: &Path, store: &str) -> Result<Self> {
        let secret =
            generate::<[u8; 32]>(&SystemRandom::new()).map_err(|_| anyhow!("there is no randomness"))?;
        let mut nodes = Self {
            logs: logs.to_owned(),
            store: store.to_owned(),
            secret: hex::encode(secret.expose()),
            addresses: (0..NODES).map(|_| free_address()).collect::<Result<_>>()?,
            processes: Default::default(),
        };
        (0..NODES).try_for_each(|node| nodes.start_node(node))?;
        Ok(nodes)
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.addresses.clone()
    }

    /// The webhook's secret.
    pub fn secret(&self) -> &str {
        &self.secret
    }

    /// The node with this id. Each node logs its siblings' ids and addresses as it finds them.
    pub fn named(&self, id: &str) -> Option<usize> {
        let logs: String = (0..NODES).filter_map(|node| fs::read_to_string(self.log(node)).ok()).collect();
        let line = logs.lines().find(|line| line.contains("found a sibling") && line.contains(id))?;
        self.addresses.iter().position(|address| line.contains(&address.to_string()))
    }

    fn log(&self, node: usize) -> PathBuf {
        self.logs.join(format!("node-{node}.log"))
    }

    fn start_node(&mut self, node: usize) -> Result<()> {
        let (address, log) = (self.addresses[node], self.log(node));
        let mut command = Command::new(program()?);
        command.env("RAID_LEDGER", self.logs.join(LEDGER)).env("RAID_WEBHOOK_SECRET", &self.secret);
        command.args([format!("--listen={address}"), format!("--postgres={}", self.store)]);
        command.args([&format!("--lease={LEASE:?}"), "--room-expiry=60s"]);
        // Players are relayed to the last node, and redirected to the others.
        command.args((node < NODES - 1).then(|| format!("--public-url=http://{address}")));
        command.stderr(File::options().create(true).append(true).open(&log)?);
        let started = self.processes[node].insert(Process::spawn(&mut command)?).read_line();
        started.map(drop).with_context(|| format!("node {node} did not start; see {}", log.display()))
    }

    /// It fails if the node has ended by itself.
    fn running(&mut self, node: usize) -> Result<&mut Process> {
        let process = self.processes[node].as_mut().context("a node is not running")?;
        ensure!(process.exit_status()?.is_none(), "node {node} ended by itself");
        Ok(process)
    }

    fn terminate(&mut self, node: usize) -> Result<()> {
        self.running(node)?.terminate().with_context(|| format!("node {node} did not stop cleanly"))
    }

    pub fn kill(&mut self, node: usize) -> Result<()> {
        self.running(node)?;
        self.processes[node] = None;
        self.start_node(node)
    }

    pub fn freeze(&mut self, node: usize, outage: Duration) -> Result<()> {
        self.running(node)?.signal("STOP")?;
        sleep(outage);
        self.running(node)?.signal("CONT")
    }

    /// Restarts each node in turn.
    pub fn deploy(&mut self) -> Result<()> {
        (0..NODES).try_for_each(|node| self.terminate(node).and_then(|()| self.start_node(node)))
    }

    /// Stops every node, and returns their logs.
    pub fn stop(mut self) -> Result<Vec<String>> {
        (0..NODES).try_for_each(|node| self.terminate(node))?;
        (0..NODES).map(|node| Ok(fs::read_to_string(self.log(node))?)).collect()
    }
}
