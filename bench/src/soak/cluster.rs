//! Three nodes and their Redis.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::levels::Sample;
use super::link::Link;
use super::vault::LEDGER_VARIABLE;
use crate::process::Process;
use crate::redis::{Redis, free_address};

/// Long enough to be kept on a crowded machine.
pub const LEASE: Duration = Duration::from_secs(5);
/// Longer than a lease, so that every node's has ended when Redis comes back.
const REDIS_OUTAGE: Duration = Duration::from_secs(6);

/// Returns the keys, their bytes, and the checkpoints among them.
const CENSUS: &str = "
local keys, bytes, checkpoints = redis.call('KEYS', '*'), 0, 0
for _, key in ipairs(keys) do
  bytes = bytes + (redis.call('MEMORY', 'USAGE', key, 'SAMPLES', 0) or 0)
  if key:find(':room:') then checkpoints = checkpoints + redis.call('HEXISTS', key, 'checkpoint') end
end
return { #keys, bytes, checkpoints }";

struct Node {
    address: SocketAddr,
    log: PathBuf,
    link: Link,
    process: Option<Process>,
}

pub struct Cluster {
    nodes: Vec<Node>,
    redis_address: SocketAddr,
    redis: Option<Redis>,
    ledger: PathBuf,
}

impl Cluster {
    pub fn start(logs: &Path, ledger: PathBuf) -> Result<Self> {
        let redis_address = free_address()?;
        let mut cluster =
            Self { nodes: Vec::new(), redis_address, redis: Some(Redis::start(redis_address)?), ledger };
        for number in 0..3 {
            let log = logs.join(format!("node-{number}.log"));
            cluster.nodes.push(Node {
                address: free_address()?,
                log,
                link: Link::to(redis_address)?,
                process: None,
            });
            cluster.start_node(number)?;
        }
        Ok(cluster)
    }

    pub fn urls(&self) -> Vec<String> {
        self.nodes.iter().map(|node| format!("ws://{}/ws", node.address)).collect()
    }

    pub fn start_node(&mut self, number: usize) -> Result<()> {
        let Node { address, log, link, process } = &mut self.nodes[number];
        let mut command = Command::new(std::env::current_exe()?);
        command.env(LEDGER_VARIABLE, &self.ledger);
        command.args([format!("--listen={address}"), format!("--redis=redis://{}", link.address())]);
        command.args([&format!("--lease={LEASE:?}"), "--room-expiry=90s", "--trusted-proxy=127.0.0.1"]);
        // Players are relayed to the last node, and redirected to the others.
        command.args((number < 2).then(|| format!("--public-url=http://{address}")));
        command.stderr(File::options().create(true).append(true).open(&log)?);
        let started = process.insert(Process::spawn(&mut command)?).read_line();
        started.map(drop).with_context(|| format!("node {number} did not start; see {}", log.display()))
    }

    pub fn terminate(&mut self, number: usize) -> Result<()> {
        let mut process = self.nodes[number].process.take().context("it is not running")?;
        process.terminate().with_context(|| format!("node {number} did not stop cleanly"))
    }

    pub fn kill(&mut self, number: usize) {
        self.nodes[number].process = None;
    }

    pub fn signal(&self, number: usize, name: &str) -> Result<()> {
        self.nodes[number].process.as_ref().context("it is not running")?.signal(name)
    }

    pub fn cut_off(&self, number: usize, outage: Duration) {
        self.nodes[number].link.lead_to(None);
        sleep(outage);
        self.nodes[number].link.lead_to(Some(self.redis_address));
    }

    /// The replica falls behind just as the node has handed its rooms over, and takes the primary's place some seconds later.
    pub fn promote_replica_from_restart_of(&mut self, number: usize) -> Result<()> {
        let address = free_address()?;
        let (replica, mut control) =
            (Redis::start(address)?, redis::Client::open(format!("redis://{address}"))?);
        redis::cmd("REPLICAOF").arg("127.0.0.1").arg(self.redis_address.port()).exec(&mut control)?;
        let asked = Instant::now();
        while !redis::cmd("INFO").query::<String>(&mut control)?.contains("master_link_status:up") {
            ensure!(asked.elapsed() < Duration::from_secs(60), "the replica never caught up");
            sleep(Duration::from_millis(100));
        }
        self.terminate(number)?;
        redis::cmd("REPLICAOF").arg("NO").arg("ONE").exec(&mut control)?;
        self.start_node(number)?;
        sleep(REDIS_OUTAGE);
        (self.redis, self.redis_address) = (Some(replica), address);
        self.nodes.iter().for_each(|node| node.link.lead_to(Some(address)));
        Ok(())
    }

    pub fn restart_redis(&mut self) -> Result<()> {
        self.redis = None;
        sleep(REDIS_OUTAGE);
        self.redis = Some(Redis::start(self.redis_address)?);
        Ok(())
    }

    /// It fails if a node has ended by itself.
    pub fn sample(&mut self) -> Result<Sample> {
        let mut processes = Vec::new();
        for Node { process, log, .. } in &mut self.nodes {
            let process = process.as_mut().context("a node is not running")?;
            ensure!(process.exit_status()?.is_none(), "a node ended by itself; see {}", log.display());
            processes.push(process.id());
        }
        let mut redis = redis::Client::open(format!("redis://{}", self.redis_address))?;
        let (keys, bytes, checkpoints): (f64, f64, u64) =
            redis::cmd("EVAL").arg(CENSUS).arg(0).query(&mut redis)?;
        Ok(Sample { store: bytes / f64::from(1 << 20), keys, checkpoints, ..Sample::of_nodes(&processes)? })
    }

    /// Stops every node, and returns their logs.
    pub fn stop(mut self) -> Result<Vec<String>> {
        (0..self.nodes.len()).try_for_each(|number| self.terminate(number))?;
        self.nodes.iter().map(|node| Ok(fs::read_to_string(&node.log)?)).collect()
    }
}
