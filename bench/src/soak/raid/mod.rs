//! Raid's bots on three nodes and Postgres. `scripts/soak raid` runs this; `docs/soak.md` gives the method.
//!
//! It links none of the game's code. It runs the game's binary, and judges by the ledger's file and plain SQL.

mod audit;
mod gifts;
mod nodes;

use std::collections::BTreeMap;
use std::process::{Command, ExitCode};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;
use serde_json::Value;

use self::nodes::{NODES, Nodes};
use super::cluster::LEASE;
use super::tally::Tally;
use crate::postgres::Postgres;
use crate::process::Process;

/// Between one fault's end and the next.
const REST: Duration = Duration::from_secs(10);
/// Longer than a raid can last, with time for its room to expire.
const PATIENCE: Duration = Duration::from_secs(360);

const HEROES: &str = "SELECT id, value FROM tickwire.records WHERE collection = 'profile:Hero'";
/// All that can still hold an item or an entry for the ledger, other than a profile.
const UNFINISHED: &str = "
    SELECT collection, id FROM tickwire.records WHERE collection = 'reservation' OR collection LIKE 'effect:%'
    UNION ALL SELECT game, id FROM tickwire.rooms WHERE game = 'raid' AND checkpoint IS NOT NULL";

#[derive(Parser)]
#[command(
    bin_name = "scripts/soak raid",
    about = "Plays Raid on three nodes and Postgres while things go wrong."
)]
struct Arguments {
    /// How long the faults go on
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    minutes: u32,
    /// How many bots play
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(4..=5000))]
    bots: u32,
}

/// Each hero's profile, by user.
fn heroes(store: &Postgres) -> Result<BTreeMap<String, Value>> {
    let rows = store.query(HEROES)?;
    rows.into_iter().map(|row| Ok((row[0].clone(), serde_json::from_str(&row[1])?))).collect()
}

/// Waits until `pending` gives nothing. Whatever it still gives after [`PATIENCE`] is a fault.
fn wait_out(tally: &Tally, fault: &'static str, pending: impl Fn() -> Result<Vec<String>>) -> Result<()> {
    let started = Instant::now();
    loop {
        let left = pending()?;
        if left.is_empty() || started.elapsed() > PATIENCE {
            left.into_iter().for_each(|detail| tally.fault(fault, detail));
            return Ok(());
        }
        sleep(Duration::from_secs(1));
    }
}

/// Kills, freezes and deploys in turn. Kills and freezes fall on the town's node as often as on another.
fn hurt(nodes: &mut Nodes, store: &Postgres, length: Duration, tally: &Tally) -> Result<()> {
    let started = Instant::now();
    for turn in 0.. {
        sleep(REST);
        if started.elapsed() > length && turn >= 3 {
            break;
        }
        let town = store.query("SELECT owner FROM tickwire.rooms WHERE game = 'town' ORDER BY id LIMIT 1")?;
        let town = town.first().and_then(|row| nodes.named(&row[0])).unwrap_or_default();
        let node = if turn % 2 == 0 { town } else { (town + 1 + turn / 6 % 2) % NODES };
        let fault = match turn % 3 {
            0 => nodes.kill(node).map(|()| "kills"),
            1 => nodes.freeze(node, LEASE * 3).map(|()| "frozen nodes"),
            _ => nodes.deploy().map(|()| "deploys"),
        }?;
        tally.count(fault, 1);
        let (at, raids) = (started.elapsed().as_secs(), audit::total(&heroes(store)?, "raids"));
        println!(
            "{:2}:{:02}  {fault} +1, with the town on node {town}; {raids} homecomings",
            at / 60,
            at % 60
        );
    }
    Ok(())
}

/// Every hero must come home from a raid that ends after the last fault.
fn check_nobody_is_stranded(store: &Postgres, tally: &Tally) -> Result<()> {
    let before = heroes(store)?;
    wait_out(tally, "stranded", || {
        let now = heroes(store)?;
        let is_stuck =
            |user: &&String| now.get(*user).is_none_or(|hero| hero["raids"] == before[*user]["raids"]);
        Ok(before.keys().filter(is_stuck).cloned().collect())
    })
}

fn stop_bots(mut bots: Process, tally: &Tally) -> Result<()> {
    bots.signal("INT")?;
    let report: Value = loop {
        if let Ok(report @ Value::Object(_)) = serde_json::from_str(&bots.read_line()?) {
            break report;
        }
    };
    let figure = |key: &str| report[key].as_u64().with_context(|| format!("the bots' report has no {key}"));
    for (key, name) in
        [("transfers", "transfers"), ("resumed", "resumes"), ("lost", "seats lost and taken anew")]
    {
        tally.count(name, figure(key)?);
    }
    println!("Why seats were lost: {}", report["problems"]);
    for key in ["failed", "decode_errors"] {
        if figure(key)? > 0 {
            tally.fault("in the bots", format!("{key}: {}", report[key]));
        }
    }
    Ok(())
}

/// `words` are the command line, from `raid` on.
pub fn run(words: impl Iterator<Item = String>) -> Result<ExitCode> {
    let Arguments { minutes, bots: count } = Arguments::parse_from(words);
    let logs = tempfile::Builder::new().prefix("tickwire-soak-").tempdir()?.keep();
    println!("{count} bots for {minutes} minutes. The nodes log to {}", logs.display());
    let (tally, store) = (Tally::default(), Postgres::start()?);
    let mut nodes = Nodes::start(&logs, store.url())?;

    let mut command = Command::new(nodes::program()?);
    command.args(["bots", "--game=town", "--seconds=1e8", "--json", &format!("--count={count}")]);
    command.args(nodes.addresses().iter().map(|address| format!("--url=ws://{address}/ws")));
    let bots = Process::spawn(command.stderr(std::fs::File::create(logs.join("bots.log"))?))?;
    wait_out(&tally, "never came", || {
        Ok(vec!["a bot".to_owned(); (count as usize).saturating_sub(heroes(&store)?.len())])
    })?;

    let (users, is_over) = (heroes(&store)?.into_keys().collect::<Vec<_>>(), AtomicBool::new(false));
    let (addresses, secret) = (nodes.addresses(), nodes.secret().to_owned());
    let gifts = thread::scope(|scope| {
        let giving = scope.spawn(|| gifts::give(&addresses, &secret, &users, &is_over, &tally));
        let hurting = hurt(&mut nodes, &store, Duration::from_secs(60) * minutes, &tally);
        is_over.store(true, Relaxed);
        hurting.map(|()| giving.join().expect("the giver does not panic"))
    })?;

    println!("The faults are over. Waiting for every hero to come home, and then for every raid to close.");
    check_nobody_is_stranded(&store, &tally)?;
    stop_bots(bots, &tally)?;
    wait_out(&tally, "never finished", || {
        Ok(store.query(UNFINISHED)?.iter().map(|row| row.join(" ")).collect())
    })?;
    nodes.stop()?.iter().for_each(|log| tally.read_log(log));

    let heroes = heroes(&store)?;
    if heroes.len() != count as usize {
        tally.fault("a guest changed identity", format!("{count} bots have {} heroes", heroes.len()));
    }
    tally.count("homecomings", audit::total(&heroes, "raids"));
    tally.count("trades", audit::total(&heroes, "trades") / 2);
    audit::judge(&std::fs::read_to_string(logs.join(nodes::LEDGER))?, &gifts, &heroes, &tally)?;
    tally.require(&audit::CAUSES.map(|(_, name, _)| name));
    tally.require(&["items given", "items owned", "homecomings", "trades", "transfers"]);
    print!("\n{tally}");
    if tally.faults() > 0 {
        return Ok(ExitCode::FAILURE);
    }
    std::fs::remove_dir_all(logs)?;
    Ok(ExitCode::SUCCESS)
}
