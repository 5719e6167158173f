//! The nodes and their store.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use super::game::PAYOUTS_VARIABLE;
use crate::postgres::Postgres;
use crate::process::Process;
use crate::redis::{Redis, free_address};
use crate::soak::link::Link;

pub const LEASE: Duration = Duration::from_millis(2500);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum StoreKind {
    Sqlite,
    Redis,
    Postgres,
}

enum Store {
    Sqlite(PathBuf),
    Redis { _process: Redis, address: SocketAddr },
    Postgres(Postgres),
}

impl Store {
    fn address(&self) -> Option<SocketAddr> {
        match self {
            Self::Sqlite(_) => None,
            Self::Redis { address, .. } => Some(*address),
            Self::Postgres(postgres) => Some(postgres.address()),
        }
    }

    /// The option of `serve` that chooses it, and its value.
    fn option(&self) -> (&str, String) {
        match self {
            Self::Sqlite(data) => ("--data", data.display().to_string()),
            Self::Redis { address, .. } => ("--redis", format!("redis://{address}")),
            Self::Postgres(postgres) => ("--postgres", postgres.url().to_owned()),
        }
    }
}

struct Node {
    address: SocketAddr,
    link: Option<Link>,
    process: Option<Process>,
}

pub struct Cluster {
    nodes: Vec<Node>,
    store: Store,
    folder: PathBuf,
}

impl Cluster {
    /// SQLite has one node, and the others three.
    pub fn start(kind: StoreKind, folder: &Path) -> Result<Self> {
        let store = match kind {
            StoreKind::Sqlite => Store::Sqlite(folder.join("data")),
            StoreKind::Redis => free_address()
                .and_then(|address| Ok(Store::Redis { _process: Redis::start(address)?, address }))?,
            StoreKind::Postgres => Store::Postgres(Postgres::start()?),
        };
        let mut cluster = Self { nodes: Vec::new(), store, folder: folder.to_owned() };
        File::create(cluster.payouts())?;
        for number in 0..if kind == StoreKind::Sqlite { 1 } else { 3 } {
            let link = cluster.store.address().map(Link::to).transpose()?;
            cluster.nodes.push(Node { address: free_address()?, link, process: None });
            cluster.start_node(number)?;
        }
        Ok(cluster)
    }

    pub fn urls(&self) -> Vec<String> {
        self.nodes.iter().map(|node| format!("ws://{}/ws", node.address)).collect()
    }

    pub fn payouts(&self) -> PathBuf {
        self.folder.join("payouts")
    }

    fn log(&self, number: usize) -> PathBuf {
        self.folder.join(format!("node-{number}.log"))
    }

    fn program(&self) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.env(PAYOUTS_VARIABLE, self.payouts());
        Ok(command)
    }

    fn start_node(&mut self, number: usize) -> Result<()> {
        let (mut command, log, (option, mut store)) =
            (self.program()?, self.log(number), self.store.option());
        let Node { address, link, process } = &mut self.nodes[number];
        if let Some((direct, link)) = self.store.address().zip(link.as_ref()) {
            store = store.replace(&direct.to_string(), &link.address().to_string());
        }
        command.args([
            option,
            &store,
            &format!("--listen={address}"),
            &format!("--lease={LEASE:?}"),
            "--room-expiry=5s",
        ]);
        // Players are redirected to the first node, and relayed to the others.
        command.args((number == 0).then(|| format!("--public-url=http://{address}")));
        command.stderr(File::options().create(true).append(true).open(&log)?);
        let started = process.insert(Process::spawn(&mut command)?).read_line();
        started.map(drop).with_context(|| format!("node {number} did not start; see {}", log.display()))
    }

    fn process(&mut self, number: usize) -> Result<&mut Process> {
        let process = self.nodes[number].process.as_mut().context("it is not running")?;
        ensure!(process.exit_status()?.is_none(), "node {number} ended by itself");
        Ok(process)
    }

    pub fn kill(&mut self, number: usize) -> Result<()> {
        self.process(number)?;
        self.nodes[number].process = None;
        self.start_node(number)
    }

    pub fn freeze(&mut self, number: usize, outage: Duration) -> Result<()> {
        self.process(number)?.signal("STOP")?;
        sleep(outage);
        self.process(number)?.signal("CONT")
    }

    pub fn redeploy(&mut self) -> Result<()> {
        (0..self.nodes.len())
            .try_for_each(|number| self.process(number)?.terminate().and_then(|()| self.start_node(number)))
    }

    /// Cuts one node off from the store, or else all. For SQLite, another program holds the write lock.
    pub fn cut_off(&self, only: Option<usize>, outage: Duration) -> Result<()> {
        let nodes = only.map_or(&self.nodes[..], |number| &self.nodes[number..=number]);
        let links = nodes.iter().filter_map(|node| node.link.as_ref());
        let other_program = if let Store::Sqlite(data) = &self.store { Some(database(data)?) } else { None };
        other_program.iter().try_for_each(|database| database.execute_batch("BEGIN IMMEDIATE"))?;
        links.clone().for_each(|link| link.lead_to(None));
        sleep(outage);
        links.for_each(|link| link.lead_to(self.store.address()));
        Ok(())
    }

    /// Postgres must lose nothing in a crash, and SQLite crashes with its node. Redis promises less, so it is only out of reach.
    pub fn crash_store(&mut self) -> Result<()> {
        match &mut self.store {
            Store::Sqlite(_) => self.kill(0),
            Store::Redis { .. } => self.cut_off(None, LEASE / 4),
            Store::Postgres(postgres) => postgres.crash_and_recover(),
        }
    }

    /// How many mines, reservations and effects the store has. Each may hold gold that has yet to come to rest.
    pub fn unsettled(&self) -> Result<u64> {
        let count = |schema: &str| {
            format!(
                "SELECT (SELECT count(*) FROM {schema}.records WHERE collection IN ('reservation', 'effect:Payout'))
                + (SELECT count(*) FROM {schema}.rooms WHERE game = 'mine' AND checkpoint IS NOT NULL)"
            )
        };
        let census = "return redis.call('HLEN', 'tickwire:stamps:reservation') + redis.call('HLEN', 'tickwire:stamps:effect:Payout')
            + redis.call('ZCARD', 'tickwire:due:mine')";
        Ok(match &self.store {
            Store::Sqlite(data) => database(data)?.query_row(&count("main"), [], |row| row.get(0))?,
            Store::Redis { .. } => redis::cmd("EVAL")
                .arg(census)
                .arg(0)
                .query(&mut redis::Client::open(self.store.option().1)?)?,
            Store::Postgres(postgres) => postgres.query(&count("tickwire"))?[0][0].parse()?,
        })
    }

    /// Stops the nodes. Gives their logs, and the store as a SQLite database, so that one audit does for all three.
    pub fn stop(mut self) -> Result<(Vec<String>, rusqlite::Connection)> {
        (0..self.nodes.len()).try_for_each(|number| self.process(number)?.terminate())?;
        let (audit, mut copy) = (self.folder.join("audit"), self.program()?);
        let copied = copy.args(["copy", "--from", &self.store.option().1, "--to"]).arg(&audit).status()?;
        ensure!(copied.success(), "the store could not be copied");
        let logs = (0..self.nodes.len()).map(|number| fs::read_to_string(self.log(number)));
        Ok((logs.collect::<Result<_, _>>()?, database(&audit)?))
    }
}

fn database(data: &Path) -> Result<rusqlite::Connection> {
    Ok(rusqlite::Connection::open(data.join("rooms.sqlite"))?)
}
