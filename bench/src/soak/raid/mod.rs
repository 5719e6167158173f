//! Raid's bots on three nodes and Postgres or Redis. `scripts/soak raid` runs this; `docs/soak.md` gives the method.
//!
//! It links none of the game's code. It runs the game's binary, and judges by the ledger's file and the store's records.

mod audit;
mod gifts;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, sleep};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use ring::rand::{SystemRandom, generate};
use serde_json::Value;
use tickwire::prelude::Rng;

use super::cluster::LEASE;
use super::levels::{self, Sample};
use super::nodes::{Nodes, Program, StoreKind};
use super::outages::Outage;
use super::tally::Tally;
use crate::process::Process;

/// Between one fault's end and the next.
const REST: Duration = Duration::from_secs(10);
/// Longer than a raid can last, with time for its room to expire.
const PATIENCE: Duration = Duration::from_secs(360);

#[derive(Parser)]
#[command(bin_name = "scripts/soak raid", about = "Plays Raid on three nodes while things go wrong.")]
struct Arguments {
    #[arg(long, value_enum, default_value = "postgres")]
    store: StoreKind,
    /// How long the faults go on. Levelling off is judged only from 15
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    minutes: u32,
    /// How many bots play
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(4..=5000))]
    bots: u32,
}

/// Each hero's profile, by user.
fn heroes(nodes: &Nodes) -> Result<BTreeMap<String, Value>> {
    nodes
        .records("profile:Hero")?
        .into_iter()
        .map(|(user, json)| Ok((user, serde_json::from_str(&json)?)))
        .collect()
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

/// Goes through all the outages, in a new order each time, until the time is up. Node 0 runs throughout, so that a leak has
/// time to show.
fn hurt(nodes: &mut Nodes, length: Duration, tally: &Tally) -> Result<Vec<Sample>> {
    let (started, mut samples) = (Instant::now(), Vec::new());
    let mut rng = Rng::new(SystemTime::UNIX_EPOCH.elapsed()?.as_secs());
    while started.elapsed() < length {
        for outage in Outage::shuffled(&mut rng) {
            sleep(REST);
            let sample = nodes.sample()?;
            let (at, raids) = (started.elapsed().as_secs(), audit::total(&heroes(nodes)?, "raids"));
            let name = outage.inflict(nodes, 1, &mut rng)?;
            tally.count(name, 1);
            println!(
                "{:2}:{:02}  {raids} homecomings, {:.0} MB in node 0; {name} +1",
                at / 60,
                at % 60,
                sample.first_memory
            );
            samples.push(sample);
        }
    }
    Ok(samples)
}

/// Every hero must come home from a raid that ends after the last fault.
fn check_nobody_is_stranded(nodes: &Nodes, tally: &Tally) -> Result<()> {
    let before = heroes(nodes)?;
    wait_out(tally, "stranded", || {
        let now = heroes(nodes)?;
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
    for (transport, name) in
        [("websocket", "bots on WebSocket at the end"), ("datagram", "bots on datagrams at the end")]
    {
        tally.count(name, report["transports"][transport].as_u64().unwrap_or(0));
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
    let Arguments { store, minutes, bots: count } = Arguments::parse_from(words);
    ensure!(store != StoreKind::Sqlite, "this needs a cluster, so choose postgres or redis");
    let logs = tempfile::Builder::new().prefix("tickwire-soak-").tempdir()?.keep();
    println!("{count} bots for {minutes} minutes. The nodes log to {}", logs.display());
    let secret = generate::<[u8; 32]>(&SystemRandom::new()).map_err(|_| anyhow!("there is no randomness"))?;
    let (secret, ledger, length) =
        (hex::encode(secret.expose()), logs.join("ledger"), Duration::from_secs(60) * minutes);
    let program = Program {
        path: std::env::current_exe()?.with_file_name("raid"),
        variables: vec![
            ("RAID_LEDGER", ledger.clone().into()),
            ("RAID_WEBHOOK_SECRET", secret.clone().into()),
        ],
        lease: LEASE,
        room_expiry: Duration::from_secs(60),
    };
    let (tally, mut nodes) = (Tally::default(), Nodes::start(store, program, &logs)?);

    let start_bots = |transport: &str, count: u32| {
        let mut command = nodes.command();
        command.args([
            "bots",
            "--game=town",
            "--seconds=1e8",
            "--json",
            "--transport",
            transport,
            &format!("--count={count}"),
        ]);
        command.args(nodes.urls().iter().map(|url| format!("--url={url}")));
        Process::spawn(command.stderr(std::fs::File::create(logs.join(format!("bots-{transport}.log")))?))
    };
    let bots = [start_bots("websocket", count / 2)?, start_bots("auto", count - count / 2)?];
    wait_out(&tally, "never came", || {
        Ok(vec!["a bot".to_owned(); (count as usize).saturating_sub(heroes(&nodes)?.len())])
    })?;

    let (users, is_over) = (heroes(&nodes)?.into_keys().collect::<Vec<_>>(), AtomicBool::new(false));
    let addresses = nodes.addresses();
    let (gifts, samples) = thread::scope(|scope| {
        let giving = scope.spawn(|| gifts::give(&addresses, &secret, &users, &is_over, &tally));
        let hurting = hurt(&mut nodes, length, &tally);
        is_over.store(true, Relaxed);
        hurting.map(|samples| (giving.join().expect("the giver does not panic"), samples))
    })?;

    println!("The faults are over. Waiting for every hero to come home, and then for every raid to close.");
    check_nobody_is_stranded(&nodes, &tally)?;
    bots.into_iter().try_for_each(|bots| stop_bots(bots, &tally))?;
    wait_out(&tally, "never finished", || nodes.unsettled("effect:Entry", "raid"))?;
    let heroes = heroes(&nodes)?;
    nodes.stop()?.0.iter().for_each(|log| tally.read_log(log));

    if length >= levels::LONG_ENOUGH {
        levels::judge(&samples, &tally);
    }
    if heroes.len() != count as usize {
        tally.fault("a guest changed identity", format!("{count} bots have {} heroes", heroes.len()));
    }
    tally.count("homecomings", audit::total(&heroes, "raids"));
    tally.count("trades", audit::total(&heroes, "trades") / 2);
    audit::judge(&std::fs::read_to_string(ledger)?, &gifts, &heroes, &tally)?;
    tally.require(&audit::CAUSES.map(|(_, name, _)| name));
    tally.require(&["items given", "items owned", "homecomings", "trades", "transfers"]);
    tally.require(&["bots on WebSocket at the end", "bots on datagrams at the end"]);
    print!("\n{tally}");
    if tally.faults() > 0 {
        return Ok(ExitCode::FAILURE);
    }
    std::fs::remove_dir_all(logs)?;
    Ok(ExitCode::SUCCESS)
}
