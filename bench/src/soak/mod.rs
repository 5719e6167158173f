//! Half an hour of bots on a cluster that keeps being hurt. `scripts/soak` runs this; `docs/soak.md` gives the method.

mod cluster;
mod copies;
mod faults;
pub mod gold;
mod hog;
mod levels;
mod link;
mod nodes;
mod outages;
mod player;
mod raid;
mod tally;
mod vault;
mod witness;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use tokio::task::JoinSet;

use self::cluster::Cluster;
use self::faults::Fault;
use self::levels::Sample;
use self::player::Crowd;
use self::tally::Tally;
pub use self::vault::{LEDGER_VARIABLE, serve};

const SAMPLE_EVERY: Duration = Duration::from_secs(2);
const PRINT_EVERY: Duration = Duration::from_secs(30);
/// Most rooms close within a minute, but the checkpoint of one that was killed with nobody in it can last for five.
const EMPTYING: Duration = Duration::from_secs(330);
/// A node opens its connections to Redis only when it first needs them.
const SPARE_DESCRIPTORS: f64 = 12.0;

#[derive(Parser)]
#[command(
    bin_name = "scripts/soak",
    about = "Plays the arcade on three nodes while things go wrong. `scripts/soak raid` plays Raid."
)]
struct Arguments {
    /// How long the bots play. Levelling off is judged only from 15
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    minutes: u32,
    /// How many bots play at once
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(40..=20_000))]
    bots: u32,
}

fn play(cluster: &mut Cluster, crowd: &Crowd, length: Duration) -> Result<Vec<Sample>> {
    let (started, mut samples) = (Instant::now(), Vec::new());
    let rest = (length / 40).max(Duration::from_secs(15));
    let (mut faults, mut next_fault, mut printed) = (Fault::schedule(), rest, started);
    while started.elapsed() < length {
        sleep(SAMPLE_EVERY);
        let (sample, at) = (cluster.sample()?, started.elapsed());
        let clock = format!("{:2}:{:02}", at.as_secs() / 60, at.as_secs() % 60);
        if printed.elapsed() >= PRINT_EVERY {
            printed = Instant::now();
            println!(
                "{clock}  {} playing, {sample}, {} faults",
                crowd.playing.load(Relaxed),
                crowd.tally.faults()
            );
        }
        samples.push(sample);
        if (next_fault..length).contains(&at)
            && let Some((fault, node)) = faults.next()
        {
            println!("{clock}  {}", fault.inflict(cluster, node, crowd)?);
            next_fault = started.elapsed() + rest;
        }
    }
    Ok(samples)
}

/// With every bot gone, the cluster must come back to where it started.
fn check_empties(cluster: &mut Cluster, idle: &Sample, tally: &Tally) -> Result<()> {
    let started = Instant::now();
    loop {
        let sample = cluster.sample()?;
        let empty = sample.checkpoints == 0 && sample.descriptors <= idle.descriptors + SPARE_DESCRIPTORS;
        if empty || started.elapsed() > EMPTYING {
            println!("Before the bots: {idle}\nAfter the bots:  {sample}");
            if !empty {
                tally.fault("left behind", sample);
            }
            return Ok(());
        }
        sleep(SAMPLE_EVERY);
    }
}

/// `words` are the command line, after the program's name.
pub fn run(words: impl Iterator<Item = String>) -> Result<ExitCode> {
    let words: Vec<String> = words.collect();
    if words.get(1).is_some_and(|word| word == "raid") {
        return raid::run(words.into_iter().skip(1));
    }
    let Arguments { minutes, bots } = Arguments::parse_from(words);
    let length = Duration::from_secs(60) * minutes;
    rlimit::increase_nofile_limit(u64::MAX)?;
    let logs = tempfile::Builder::new().prefix("tickwire-soak-").tempdir()?.keep();
    println!("{bots} bots for {minutes} minutes. The nodes log to {}", logs.display());
    let ledger = logs.join("ledger");
    std::fs::File::create(&ledger)?;
    let mut cluster = Cluster::start(&logs, ledger.clone())?;
    let idle = cluster.sample()?;

    let crowd = Arc::new(Crowd::new(cluster.urls(), length));
    let runtime = tokio::runtime::Runtime::new()?;
    let mut players = JoinSet::new();
    for number in 0..bots as usize {
        players.spawn_on(player::live(crowd.clone(), number), runtime.handle());
    }
    runtime.spawn(player::watch_for_starvation(crowd.clone()));
    let samples = play(&mut cluster, &crowd, length)?;
    let tally = &crowd.tally;
    while let Some(ended) = runtime.block_on(players.join_next()) {
        ended.unwrap_or_else(|panic| tally.fault("panic in a bot", panic));
    }
    check_empties(&mut cluster, &idle, tally)?;
    for log in cluster.stop()? {
        tally.read_log(&log);
    }

    vault::audit(&std::fs::read_to_string(ledger)?, tally);
    if length >= levels::LONG_ENOUGH {
        levels::judge(&samples, tally);
        tally.require(&Fault::names());
    } else {
        println!(
            "The run was too short to judge whether anything levels off, and may not have had every fault."
        );
    }
    tally.require(&[
        "values compared",
        "stalls",
        "cuts",
        "leaves",
        "pieces of work",
        "graceful restarts",
        "Redis restarts",
    ]);
    print!("\n{tally}");
    if tally.faults() > 0 {
        return Ok(ExitCode::FAILURE);
    }
    std::fs::remove_dir_all(logs)?;
    Ok(ExitCode::SUCCESS)
}
