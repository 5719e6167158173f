//! Half an hour of bots on a cluster that keeps being hurt. `scripts/soak` runs this; `docs/soak.md` gives the method.

mod cluster;
mod levels;
mod player;
mod tally;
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
use self::levels::Sample;
use self::player::Crowd;
use self::tally::Tally;

const SAMPLE_EVERY: Duration = Duration::from_secs(2);
const PRINT_EVERY: Duration = Duration::from_secs(30);
/// Redis remembers a closed room for five minutes, so its keys cannot be level much sooner.
const LONG_ENOUGH: Duration = Duration::from_secs(15 * 60);
/// Most rooms close within a minute, but the checkpoint of one that was killed with nobody in it can last for five.
const EMPTYING: Duration = Duration::from_secs(330);
/// A node opens its connections to Redis only when it first needs them.
const SPARE_DESCRIPTORS: f64 = 12.0;

#[derive(Parser)]
#[command(bin_name = "scripts/soak", about = "Plays the arcade on three nodes while things go wrong.")]
struct Arguments {
    /// How long the bots play. Levelling off is judged only from 15
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    minutes: u32,
    /// How many bots play at once
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(40..=20_000))]
    bots: u32,
}

/// Redis goes early and once, as it comes back empty and would hide a leak. So would restarting node 0.
fn hurt(cluster: &mut Cluster, tally: &Tally, round: u32) -> Result<String> {
    let node = 1 + (round / 2 % 2) as usize;
    if round == 2 {
        cluster.restart_redis()?;
        tally.count("Redis restarts", 1);
        Ok("restarted Redis".into())
    } else if round % 2 == 1 {
        cluster.terminate(node)?;
        cluster.start_node(node)?;
        tally.count("graceful restarts", 1);
        Ok(format!("restarted node {node}"))
    } else {
        cluster.kill(node);
        tally.note_kill(Instant::now());
        cluster.start_node(node)?;
        Ok(format!("killed and restarted node {node}"))
    }
}

fn play(cluster: &mut Cluster, crowd: &Crowd, length: Duration) -> Result<Vec<Sample>> {
    let (started, mut samples) = (Instant::now(), Vec::new());
    let between_rounds = (length / 20).max(Duration::from_secs(20));
    let (mut round, mut printed) = (1, started);
    while started.elapsed() < length {
        sleep(SAMPLE_EVERY);
        let (sample, at) = (cluster.sample()?, started.elapsed());
        let clock = format!("{:2}:{:02}", at.as_secs() / 60, at.as_secs() % 60);
        if printed.elapsed() >= PRINT_EVERY {
            printed += PRINT_EVERY;
            println!(
                "{clock}  {} playing, {sample}, {} faults",
                crowd.playing.load(Relaxed),
                crowd.tally.faults()
            );
        }
        samples.push(sample);
        if (between_rounds * round..length).contains(&at) {
            println!("{clock}  {}", hurt(cluster, &crowd.tally, round)?);
            round += 1;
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
    let Arguments { minutes, bots } = Arguments::parse_from(words);
    let length = Duration::from_secs(60) * minutes;
    rlimit::increase_nofile_limit(u64::MAX)?;
    let logs = tempfile::Builder::new().prefix("tickwire-soak-").tempdir()?.keep();
    println!("{bots} bots for {minutes} minutes. The nodes log to {}", logs.display());
    let mut cluster = Cluster::start(&logs)?;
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

    if length >= LONG_ENOUGH {
        levels::judge(&samples, tally);
    } else {
        println!("The run was too short to judge whether anything levels off.");
    }
    tally.require(&["values compared", "stalls", "cuts", "leaves", "graceful restarts", "Redis restarts"]);
    print!("\n{tally}");
    if tally.faults() > 0 {
        return Ok(ExitCode::FAILURE);
    }
    std::fs::remove_dir_all(logs)?;
    Ok(ExitCode::SUCCESS)
}
