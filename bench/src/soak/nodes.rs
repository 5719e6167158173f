//! A game's nodes, on any store.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use super::levels::Sample;
use super::link::Link;
use crate::postgres::Postgres;
use crate::process::Process;
use crate::redis::{Redis, free_address};

/// What each node runs.
pub struct Program {
    pub path: PathBuf,
    pub variables: Vec<(&'static str, OsString)>,
    pub lease: Duration,
    pub room_expiry: Duration,
}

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

pub struct Nodes {
    nodes: Vec<Node>,
    store: Store,
    program: Program,
    folder: PathBuf,
}

impl Nodes {
    /// SQLite has one node, and the others three.
    pub fn start(kind: StoreKind, program: Program, folder: &Path) -> Result<Self> {
        let store = match kind {
            StoreKind::Sqlite => Store::Sqlite(folder.join("data")),
            StoreKind::Redis => free_address()
                .and_then(|address| Ok(Store::Redis { _process: Redis::start(address)?, address }))?,
            StoreKind::Postgres => Store::Postgres(Postgres::start()?),
        };
        let mut cluster = Self { nodes: Vec::new(), store, program, folder: folder.to_owned() };
        for number in 0..if kind == StoreKind::Sqlite { 1 } else { 3 } {
            let link = cluster.store.address().map(Link::to).transpose()?;
            cluster.nodes.push(Node { address: free_address()?, link, process: None });
            cluster.start_node(number)?;
        }
        Ok(cluster)
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn lease(&self) -> Duration {
        self.program.lease
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.nodes.iter().map(|node| node.address).collect()
    }

    pub fn urls(&self) -> Vec<String> {
        self.nodes.iter().map(|node| format!("ws://{}/ws", node.address)).collect()
    }

    fn log(&self, number: usize) -> PathBuf {
        self.folder.join(format!("node-{number}.log"))
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program.path);
        command.envs(self.program.variables.clone());
        command
    }

    fn start_node(&mut self, number: usize) -> Result<()> {
        let (mut command, log, (option, mut store)) = (self.command(), self.log(number), self.store.option());
        let Node { address, link, process } = &mut self.nodes[number];
        if let Some((direct, link)) = self.store.address().zip(link.as_ref()) {
            store = store.replace(&direct.to_string(), &link.address().to_string());
        }
        command.args([
            option,
            &store,
            &format!("--listen={address}"),
            &format!("--lease={:?}", self.program.lease),
            &format!("--room-expiry={:?}", self.program.room_expiry),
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

    pub fn restart(&mut self, number: usize) -> Result<()> {
        self.process(number)?.terminate().and_then(|()| self.start_node(number))
    }

    pub fn sample(&mut self) -> Result<Sample> {
        let processes = (0..self.count()).map(|number| Ok(self.process(number)?.id()));
        Sample::of_nodes(&processes.collect::<Result<Vec<_>>>()?)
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
            Store::Redis { .. } => self.cut_off(None, self.lease() / 4),
            Store::Postgres(postgres) => postgres.crash_and_recover(),
        }
    }

    /// `select` is given the schema's name, and chooses two texts. `redis` is a command that gives the same pairs.
    fn read(&self, select: impl Fn(&str) -> String, redis: &[&str]) -> Result<BTreeMap<String, String>> {
        Ok(match &self.store {
            Store::Sqlite(data) => {
                let database = database(data)?;
                let mut statement = database.prepare(&select("main"))?;
                statement.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?
            }
            Store::Redis { .. } => redis::cmd(redis[0])
                .arg(&redis[1..])
                .query(&mut redis::Client::open(self.store.option().1)?)?,
            Store::Postgres(postgres) => postgres
                .query(&select("tickwire"))?
                .into_iter()
                .map(|row| (row[0].clone(), row[1].clone()))
                .collect(),
        })
    }

    /// The JSON of each record in a collection, by id.
    pub fn records(&self, collection: &str) -> Result<BTreeMap<String, String>> {
        let select = |schema: &str| {
            format!("SELECT id, value FROM {schema}.records WHERE collection = '{collection}'")
        };
        self.read(select, &["HGETALL", &format!("tickwire:values:{collection}")])
    }

    /// The store's reservations, its effects in one collection, and one game's rooms. Each may hold something that has yet to
    /// come to rest.
    pub fn unsettled(&self, effects: &str, game: &str) -> Result<Vec<String>> {
        let select = |schema: &str| {
            format!("SELECT id, game FROM {schema}.rooms WHERE game = '{game}' AND checkpoint IS NOT NULL")
        };
        let rooms =
            self.read(select, &["ZRANGE", &format!("tickwire:due:{game}"), "0", "-1", "WITHSCORES"])?;
        let all =
            [(game, rooms), ("reservation", self.records("reservation")?), (effects, self.records(effects)?)];
        Ok(all.iter().flat_map(|(kind, found)| found.keys().map(move |id| format!("{kind} {id}"))).collect())
    }

    /// Stops the nodes. Gives their logs, and the store as a SQLite database, so that one audit does for all three.
    pub fn stop(mut self) -> Result<(Vec<String>, rusqlite::Connection)> {
        (0..self.nodes.len()).try_for_each(|number| self.process(number)?.terminate())?;
        let (audit, mut copy) = (self.folder.join("audit"), self.command());
        let copied = copy.args(["copy", "--from", &self.store.option().1, "--to"]).arg(&audit).status()?;
        ensure!(copied.success(), "the store could not be copied");
        let logs = (0..self.nodes.len()).map(|number| fs::read_to_string(self.log(number)));
        Ok((logs.collect::<Result<_, _>>()?, database(&audit)?))
    }
}

fn database(data: &Path) -> Result<rusqlite::Connection> {
    Ok(rusqlite::Connection::open(data.join("rooms.sqlite"))?)
}
