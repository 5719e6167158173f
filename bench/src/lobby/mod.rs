//! Parties queue in towns, are matched into raids, play for five seconds and come back.

mod games;
mod round;
mod traveller;

use std::net::SocketAddr;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, sleep_until};

use self::games::RAID_TIME;
pub use self::games::serve;
use self::traveller::{Move, travel};
use crate::metrics::metric;
use crate::process::{Process, cpu_time};
use crate::reports::judge;

/// When set, this program is the server.
pub const SERVER_VARIABLE: &str = "BENCH_LOBBY";
/// Each player moves twice in about six seconds.
const POPULATIONS: [u32; 6] = [1000, 1700, 2400, 3400, 4800, 6800];
const TOWN_SIZE: u32 = 50;
/// Players come evenly over one trip's time, so that they do not travel in waves.
const ARRIVALS: Duration = RAID_TIME.saturating_add(Duration::from_secs(1));
const WARM_UP: Duration = Duration::from_secs(2);
/// For the moves that began in the window to end.
const GRACE: Duration = Duration::from_secs(1);
const LONGEST_GAP_MS: f64 = 300.0;

#[derive(Serialize)]
struct Trial {
    players: u32,
    moves_per_second: f64,
    median_ms: f64,
    p99_ms: f64,
    /// Players who were refused or cut off, or whose move had not ended a second after the window.
    lost: usize,
    /// The server's share of its core.
    cpu: f64,
    /// The share of the towns' ticks that the server gave up.
    skipped: f64,
}

impl Trial {
    fn holds(&self) -> bool {
        self.lost == 0 && self.p99_ms <= LONGEST_GAP_MS && self.skipped <= 0.02
    }
}

async fn measure(server: &Process, address: SocketAddr, players: u32, window: Duration) -> Result<Trial> {
    let (began, (sender, mut moves), mut travellers) =
        (Instant::now(), mpsc::unbounded_channel(), JoinSet::new());
    for player in 0..players {
        let (comes, sender) = (began + ARRIVALS * player / players, sender.clone());
        travellers.spawn(async move {
            sleep_until(comes.into()).await;
            travel(address, player % players.div_ceil(TOWN_SIZE), sender).await
        });
    }
    sleep(ARRIVALS + WARM_UP).await;
    let ticks = || {
        let read =
            move || ["tick_seconds_count", "skipped_ticks_total"].map(|name| metric(address, name, "town"));
        tokio::task::spawn_blocking(read)
    };
    let [run_before, skipped_before] = ticks().await?;
    let (start, cpu_before) = (Instant::now(), cpu_time(server.id())?);
    sleep(window).await;
    let (end, cpu) = (Instant::now(), cpu_time(server.id())? - cpu_before);
    let [run, skipped] = ticks().await?;
    let (run, skipped) = (run? - run_before?, skipped? - skipped_before?);
    sleep(GRACE).await;

    let (mut gaps, mut unfinished) = (Vec::new(), 0);
    while let Ok(step) = moves.try_recv() {
        match step {
            Move::Left(left) if left < end => unfinished += 1,
            Move::Arrived { left, arrived } if left < end => {
                unfinished -= 1;
                gaps.extend((left >= start).then(|| (arrived - left).as_secs_f64() * 1e3));
            }
            _ => {}
        }
    }
    let failures: Vec<_> = std::iter::from_fn(|| travellers.try_join_next()).collect();
    if let Some(Ok(Err(error))) = failures.first() {
        eprintln!("{} players were cut off, the first with: {error}", failures.len());
    }
    gaps.sort_by(f64::total_cmp);
    let percentile =
        |share: f64| gaps.get((gaps.len() as f64 * share) as usize).copied().unwrap_or(f64::INFINITY);
    Ok(Trial {
        players,
        moves_per_second: gaps.len() as f64 / (end - start).as_secs_f64(),
        median_ms: percentile(0.5),
        p99_ms: percentile(0.99),
        lost: failures.len().max(unfinished),
        cpu: cpu.div_duration_f64(end - start),
        skipped: skipped / (run + skipped),
    })
}

fn trial(players: u32, window: Duration) -> Result<Trial> {
    let (data, mut command) = (tempfile::tempdir()?, Command::new(std::env::current_exe()?));
    command.env(SERVER_VARIABLE, "1").env("TICKWIRE_LOG_LEVEL", "error");
    let (server, address) =
        Process::serve(command.args(["serve", "--listen", "127.0.0.1:0", "--data"]).arg(data.path()))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let trial = runtime.block_on(measure(&server, address, players, window))?;
    let Trial { moves_per_second, median_ms, p99_ms, lost, cpu, skipped, .. } = trial;
    eprintln!(
        "{players} players: {moves_per_second:.0} moves a second, median {median_ms:.0} ms, 99th percentile {p99_ms:.0} ms, {lost} lost, {:.0}% CPU, {:.0}% of ticks given up",
        cpu * 100.0,
        skipped * 100.0
    );
    Ok(trial)
}

/// With `players`, only that many are tried.
pub fn run(players: Option<u32>, window: Duration) -> Result<Value> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    eprintln!("\nlobby");
    let mut trials = Vec::new();
    for players in players.map_or(POPULATIONS.to_vec(), |players| vec![players]) {
        if trials.last().is_none_or(Trial::holds) {
            trials.push(trial(players, window)?);
        }
    }
    let Some(best) = trials.iter().rfind(|trial| trial.holds()).or(trials.first()) else {
        bail!("no trial was run")
    };
    judge("players moved a second", best.moves_per_second, '≥', 500.0);
    judge(
        "from the last frame of one room to the first of the next, 99th percentile, ms",
        best.p99_ms,
        '≤',
        LONGEST_GAP_MS,
    );
    judge("players lost", best.lost as f64, '≤', 0.0);
    Ok(json!({ "best": best, "trials": trials, "round": round::run()? }))
}
