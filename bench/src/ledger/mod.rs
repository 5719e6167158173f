//! `ledger`: confirmed transfers between profiles on each store, beside one transaction for each.

mod baseline;
mod storage;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Map, Value, json};

use self::storage::Storage;
pub use self::storage::StoreKind;
use crate::bank::{self, FIRST_GOLD, Purse};
use crate::load::{Load, Pace};
use crate::process::{Process, cpu_time};
use crate::server::seat_all;
use crate::trial::drive;
use crate::workload::{Host, System, Workload};

const PLAYERS: u32 = 1000;
const ENTITIES_PER_PLAYER: u32 = 200;
const WARM_UP: Duration = Duration::from_secs(2);
/// The world is measured for this many windows, so that several of its checkpoints are whole ones.
const WORLD_WINDOWS: u32 = 2;
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Serialize)]
struct Figures {
    transfers_per_second: f64,
    /// Shares of a core.
    server_cpu: f64,
    load_cpu: f64,
    /// From request to reply, at a steady pace.
    median_ms: Option<f64>,
    p99_ms: Option<f64>,
    p99_ticks: Option<f64>,
}

pub fn run(stores: &[StoreKind], players: Option<u32>, window: Duration) -> Result<Value> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    eprintln!("\nledger");
    let (players, mut all) = (players.unwrap_or(PLAYERS), Map::new());
    ensure!(players.is_multiple_of(bank::BRANCH_PLAYERS), "--clients must fill rooms of 8");
    for &kind in stores {
        let (name, entities) = (kind.name(), players * ENTITIES_PER_PLAYER);
        let baseline = baseline::run(&Storage::start(kind)?, players, window)?;
        let [steady, flat] = trial(kind, players, 0, [Pace::Steady, Pace::Flat], window)?;
        let [world] = trial(kind, players, entities, [Pace::Steady], window * WORLD_WINDOWS)?;
        let ratio = flat.transfers_per_second / baseline;
        println!(
            "{name}: {:.0} confirmed transfers a second, {ratio:.1} times the baseline's {baseline:.0} ({})",
            flat.transfers_per_second,
            flat.cpu(),
        );
        println!("{name}, at 10 a player a second: {}", steady.delay());
        println!("{name}, the same in one world of {entities} entities: {}", world.delay());
        let figures = json!({ "flat_out": flat, "baseline": baseline, "ratio": ratio, "steady": steady, "world": world });
        all.insert(name.to_owned(), figures);
    }
    Ok(all.into())
}

impl Figures {
    fn cpu(&self) -> String {
        format!("server {:.0}% CPU, load {:.0}%", self.server_cpu * 100.0, self.load_cpu * 100.0)
    }

    fn delay(&self) -> String {
        let [median, p99, ticks] =
            [self.median_ms, self.p99_ms, self.p99_ticks].map(|it| it.unwrap_or(f64::NAN));
        format!("median {median:.0} ms, 99th percentile {p99:.0} ms or {ticks:.1} ticks ({})", self.cpu())
    }
}

/// Measures one server on a new store at each pace in turn, kills it, and checks what it has stored.
fn trial<const N: usize>(
    kind: StoreKind,
    players: u32,
    entities: u32,
    paces: [Pace; N],
    window: Duration,
) -> Result<[Figures; N]> {
    let host = Host { system: System::Tickwire, workload: Workload::Ledger { entities }, clients: players };
    let storage = Storage::start(kind)?;
    let (server, address) = Process::serve(host.command(storage.folder())?.args(storage.argument()))?;
    let mut load = seat_all(host, address)?;
    let mut figures = Vec::new();
    for pace in paces {
        figures.push(measure(&server, &mut load, pace, window, host.workload.period())?);
    }
    // It gets no chance to store anything that it had confirmed and not stored.
    drop(server);
    audit(&storage, host, confirmed(&mut load)).with_context(|| format!("on {}", kind.name()))?;
    figures.try_into().ok().context("a pace was not measured")
}

fn confirmed(load: &mut Load) -> u64 {
    load.tellers().map(|teller| teller.confirmed).sum()
}

fn measure(
    server: &Process,
    load: &mut Load,
    pace: Pace,
    window: Duration,
    tick: Duration,
) -> Result<Figures> {
    load.tellers().for_each(|teller| teller.pace = pace);
    drive(load, &mut (), WARM_UP.min(window), |_| false)?;
    load.tellers().for_each(|teller| teller.delays.clear());
    let cpu = || anyhow::Ok([cpu_time(server.id())?, cpu_time(std::process::id())?]);
    let (started, cpu_before, before) = (Instant::now(), cpu()?, confirmed(load));
    drive(load, &mut (), window, |_| false)?;
    let (elapsed, cpu_after, transfers) = (started.elapsed(), cpu()?, confirmed(load) - before);
    // The slowest replies are among those still to come, and they count too.
    load.tellers().for_each(|teller| teller.pace = Pace::Stopped);
    while load.tellers().any(|teller| teller.is_waiting()) {
        ensure!(started.elapsed() < elapsed + PATIENCE, "some transfers were never answered");
        load.turn()?;
    }
    let mut delays: Vec<Duration> = load.tellers().flat_map(|teller| teller.delays.drain(..)).collect();
    delays.sort_unstable();
    let [median, p99] = [50, 99].map(|percent| delays.get(delays.len() * percent / 100));
    let [server_cpu, load_cpu] = [0, 1].map(|of| (cpu_after[of] - cpu_before[of]).div_duration_f64(elapsed));
    let milliseconds = |delay: &Duration| delay.as_secs_f64() * 1000.0;
    Ok(Figures {
        transfers_per_second: transfers as f64 / elapsed.as_secs_f64(),
        server_cpu,
        load_cpu,
        median_ms: median.map(milliseconds),
        p99_ms: p99.map(milliseconds),
        p99_ticks: p99.map(|delay| delay.div_duration_f64(tick)),
    })
}

/// Reads every profile through a new server. No gold may be made or lost, and every confirmed transfer must be there once.
fn audit(storage: &Storage, host: Host, confirmed: u64) -> Result<()> {
    let server = host.bank().start(storage.options()?)?;
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    // Each read waits for the room that holds the profile to be loaded and to tick.
    let reads = Vec::from_iter((0..host.clients).map(bank::user).map(|user| {
        let handle = server.handle();
        runtime.spawn(async move {
            handle.profile::<Purse>(&user).await?.with_context(|| format!("{user} has no profile"))
        })
    }));
    let (mut gold, mut transfers) = (0, 0);
    for read in reads {
        let purse = runtime.block_on(read)??;
        (gold, transfers) = (gold + purse.gold, transfers + purse.transfers);
    }
    let minted = FIRST_GOLD * i64::from(host.clients);
    ensure!(gold == minted, "the players had {minted} gold, and the store has {gold}");
    ensure!(transfers == confirmed, "{confirmed} transfers were confirmed, and the store has {transfers}");
    Ok(server.stop()?)
}
