//! The usual way to make a transfer last: one transaction for each, on the same store and with the same durability.
//!
//! It has every advantage that such a server could have. There are no players' sockets and no JSON, a transaction is one
//! prepared statement, and no two connections want the same rows.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tickwire::Rng;

use super::storage::{Database, Storage};
use crate::bank::{BRANCH_PLAYERS, FIRST_GOLD};
use crate::process::take_servers_core;

/// So that a database server can share a flush among them. SQLite has one writer at a time, and gets one.
const CONNECTIONS: u32 = 32;
const CREATE: &str = "CREATE TABLE purses (id integer PRIMARY KEY, gold bigint, transfers bigint)";
const TRANSFER: &str =
    "UPDATE purses SET gold = gold + CASE id WHEN $1 THEN -CAST($2 AS integer) ELSE $2 END,
    transfers = transfers + CASE id WHEN $1 THEN 1 ELSE 0 END WHERE id IN ($1, $3)";
const TOTALS: &str = "SELECT CAST(sum(gold) AS bigint), CAST(sum(transfers) AS bigint) FROM purses";
const TRANSFER_SCRIPT: &str = "
    redis.call('HINCRBY', KEYS[1], 'gold', -ARGV[1])
    redis.call('HINCRBY', KEYS[2], 'gold', ARGV[1])
    redis.call('HINCRBY', KEYS[1], 'transfers', 1)";

/// A connection to a store of purses.
trait Purses: Send {
    fn create(&mut self, players: u32) -> Result<()>;
    fn transfer(&mut self, payer: i32, gold: i32, payee: i32) -> Result<()>;
    /// Of gold, and of transfers.
    fn totals(&mut self, players: u32) -> Result<(i64, i64)>;
}

/// Returns the transfers a second.
pub(super) fn run(storage: &Storage, players: u32, window: Duration) -> Result<f64> {
    let rooms = players / BRANCH_PLAYERS;
    let count = if let Database::Sqlite = storage.database() { 1 } else { CONNECTIONS.min(rooms) };
    let mut connections = (0..count).map(|_| connect(storage)).collect::<Result<Vec<_>>>()?;
    connections[0].create(players)?;
    let started = Instant::now();
    let done: i64 = thread::scope(|scope| {
        let threads = Vec::from_iter(connections.iter_mut().zip(0..).map(|(purses, number)| {
            let rooms = Vec::from_iter((number..rooms).step_by(count as usize));
            scope.spawn(move || keep_transferring(&mut **purses, &rooms, started + window))
        }));
        threads.into_iter().map(|thread| thread.join().expect("a transfer panicked")).sum::<Result<_>>()
    })?;
    let rate = done as f64 / started.elapsed().as_secs_f64();
    let (totals, due) = (connections[0].totals(players)?, (FIRST_GOLD * i64::from(players), done));
    ensure!(totals == due, "the baseline's gold and transfers are {totals:?}, and should be {due:?}");
    Ok(rate)
}

/// Returns how many it made.
fn keep_transferring(purses: &mut dyn Purses, rooms: &[u32], until: Instant) -> Result<i64> {
    take_servers_core()?;
    let (mut rng, mut done) = (Rng::new(rooms[0].into()), 0);
    while Instant::now() < until {
        let (room, seat) = (rooms[rng.range(0..rooms.len())], rng.range(0..BRANCH_PLAYERS));
        let [payer, payee] = [seat, seat + rng.range(1..BRANCH_PLAYERS)]
            .map(|seat| (room * BRANCH_PLAYERS + seat % BRANCH_PLAYERS) as i32);
        purses.transfer(payer, rng.range(1..=10), payee)?;
        done += 1;
    }
    Ok(done)
}

fn connect(storage: &Storage) -> Result<Box<dyn Purses>> {
    Ok(match storage.database() {
        Database::Sqlite => {
            let sqlite = rusqlite::Connection::open(storage.folder().join("purses.sqlite"))?;
            sqlite.execute_batch(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
            )?;
            Box::new(sqlite)
        }
        Database::Postgres(server) => Box::new(PostgresPurses {
            client: postgres::Client::connect(server.url(), postgres::NoTls)?,
            transfer: None,
        }),
        Database::Redis { url, .. } => {
            let mut connection = redis::Client::open(url.as_str())?.get_connection()?;
            let script = redis::cmd("SCRIPT").arg("LOAD").arg(TRANSFER_SCRIPT).query(&mut connection)?;
            Box::new(RedisPurses { connection, script })
        }
    })
}

fn create_table(players: u32) -> String {
    let rows = Vec::from_iter((0..players).map(|id| format!("({id}, {FIRST_GOLD}, 0)")));
    format!("{CREATE}; INSERT INTO purses VALUES {}", rows.join(", "))
}

impl Purses for rusqlite::Connection {
    fn create(&mut self, players: u32) -> Result<()> {
        Ok(self.execute_batch(&create_table(players))?)
    }

    fn transfer(&mut self, payer: i32, gold: i32, payee: i32) -> Result<()> {
        self.prepare_cached(TRANSFER)?.execute([payer, gold, payee])?;
        Ok(())
    }

    fn totals(&mut self, _: u32) -> Result<(i64, i64)> {
        Ok(self.query_row(TOTALS, [], |row| row.try_into())?)
    }
}

struct PostgresPurses {
    client: postgres::Client,
    /// Prepared once there is a table.
    transfer: Option<postgres::Statement>,
}

impl Purses for PostgresPurses {
    fn create(&mut self, players: u32) -> Result<()> {
        Ok(self.client.batch_execute(&create_table(players))?)
    }

    fn transfer(&mut self, payer: i32, gold: i32, payee: i32) -> Result<()> {
        let transfer = match &mut self.transfer {
            Some(transfer) => transfer,
            unprepared => unprepared.insert(self.client.prepare(TRANSFER)?),
        };
        self.client.execute(&*transfer, &[&payer, &gold, &payee])?;
        Ok(())
    }

    fn totals(&mut self, _: u32) -> Result<(i64, i64)> {
        let row = self.client.query_one(TOTALS, &[])?;
        Ok((row.get(0), row.get(1)))
    }
}

struct RedisPurses {
    connection: redis::Connection,
    script: String,
}

impl Purses for RedisPurses {
    fn create(&mut self, players: u32) -> Result<()> {
        let mut create =
            |id| redis::cmd("HSET").arg((id, "gold", FIRST_GOLD, "transfers", 0)).exec(&mut self.connection);
        Ok((0..players).try_for_each(&mut create)?)
    }

    fn transfer(&mut self, payer: i32, gold: i32, payee: i32) -> Result<()> {
        Ok(redis::cmd("EVALSHA").arg((&self.script, 2, payer, payee, gold)).exec(&mut self.connection)?)
    }

    fn totals(&mut self, players: u32) -> Result<(i64, i64)> {
        (0..players).try_fold((0, 0), |sums, id| {
            let purse: (i64, i64) =
                redis::cmd("HMGET").arg((id, "gold", "transfers")).query(&mut self.connection)?;
            Ok((sums.0 + purse.0, sums.1 + purse.1))
        })
    }
}
