//! One server under one load, measured; and the search for the most clients that it carries.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::load::Load;
use crate::metrics::metric;
use crate::probes::{self, Probes};
use crate::process::{Process, cpu_time, resident_megabytes, thread_cpu_time};
use crate::workload::{GAME, Host, System, Workload};

/// A server that cannot seat its clients in this time is past its capacity.
const JOIN_DEADLINE: Duration = Duration::from_secs(60);
/// The search stops when the most that held and the least that did not are this close.
const PRECISION: f64 = 1.04;
const STRIDE: f64 = 1.15;

#[derive(Debug, Clone, Serialize)]
pub struct Trial {
    pub system: &'static str,
    pub clients: u32,
    /// Shares of a core.
    pub server_cpu: f64,
    pub load_cpu: f64,
    pub us_per_client_tick: f64,
    pub bytes_per_client_per_second: f64,
    pub rss_mb: f64,
    /// Updates received, over one for each client and tick due. A tick sends at most one, so this bounds the tick rate too.
    pub updates: f64,
    pub median_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    /// Whether 98% of the updates arrived.
    pub holds: bool,
    /// For Tickwire: the share of a core spent on checkpoints, counting all threads but the worker as the store's.
    pub checkpoint_cpu: Option<f64>,
    pub late_ticks: Option<f64>,
    /// For Tickwire: the part of `server_cpu` that its first worker took.
    pub first_worker_cpu: f64,
}

impl Trial {
    /// Whether it failed for want of load and not of server.
    pub fn is_load_bound(&self) -> bool {
        !self.holds && self.load_cpu > 0.85 && self.load_cpu > self.server_cpu
    }
}

/// Runs trials of one workload, and keeps them all.
pub struct Series {
    pub workload: Workload,
    pub window: Duration,
    pub trials: Vec<Trial>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Capacity {
    pub clients: u32,
    /// The fewest that were tried and did not hold.
    pub too_many: Option<u32>,
    pub load_bound: bool,
}

impl Series {
    pub fn new(workload: Workload, window: Duration) -> Self {
        Self { workload, window, trials: Vec::new() }
    }

    pub fn at(&mut self, system: System, clients: u32) -> Result<Trial> {
        eprint!("{:>9} {clients:>5} clients: ", system.name());
        let trial = run(Host { system, workload: self.workload, clients }, self.window)?;
        let delay =
            trial.median_ms.zip(trial.p99_ms).map(|(median, p99)| format!("  {median:.0}/{p99:.0} ms"));
        eprintln!(
            "{:5.1}% CPU {:6.2} µs {:6.0} B/s {:4.0} MB {:5.1}% of updates{}  load {:.0}%{}",
            trial.server_cpu * 100.0,
            trial.us_per_client_tick,
            trial.bytes_per_client_per_second,
            trial.rss_mb,
            trial.updates * 100.0,
            delay.unwrap_or_default(),
            trial.load_cpu * 100.0,
            if trial.holds { "" } else { "  does not hold" },
        );
        self.trials.push(trial.clone());
        Ok(trial)
    }

    /// The most clients at which 98% of updates arrive. The search starts from where the cost in `known` would fill a core.
    pub fn capacity(&mut self, system: System, known: &Trial) -> Result<Capacity> {
        let step = f64::from(self.workload.room_size(10));
        let round = |clients: f64| ((clients / step).round().max(1.0) * step) as u32;
        let mut clients = round(f64::from(known.clients) / known.server_cpu);
        let (mut held, mut failed) = (None::<u32>, None::<Trial>);
        loop {
            let trial = self.at(system, clients.min(most_clients()))?;
            let (tried, headroom) = (f64::from(trial.clients), 1.0 / trial.server_cpu.max(trial.load_cpu));
            if trial.holds {
                held = Some(trial.clients)
            } else {
                failed = Some(trial)
            }
            clients = match (held, &failed) {
                (Some(low), Some(high)) => {
                    let middle = round(f64::from(low + high.clients) / 2.0);
                    if f64::from(high.clients) <= f64::from(low) * PRECISION
                        || [low, high.clients].contains(&middle)
                    {
                        return Ok(Capacity {
                            clients: low,
                            too_many: Some(high.clients),
                            load_bound: high.is_load_bound(),
                        });
                    }
                    middle
                }
                (Some(low), None) if low == most_clients() => {
                    return Ok(Capacity { clients: low, too_many: None, load_bound: true });
                }
                (Some(_), None) => round(tried * headroom.clamp(STRIDE.sqrt(), 2.0) + step),
                (None, _) => round(tried / STRIDE - step),
            };
            ensure!(held.is_some() || tried > step, "{} holds no load at all", system.name());
        }
    }
}

/// As many as there are file descriptors for.
fn most_clients() -> u32 {
    (rlimit::increase_nofile_limit(u64::MAX).unwrap_or(1024).min(28_000) as u32).saturating_sub(200) / 8 * 8
}

fn run(host: Host, window: Duration) -> Result<Trial> {
    ensure!(host.clients <= most_clients(), "raise `ulimit -n` to run {} clients", host.clients);
    let data = tempfile::tempdir()?;
    let (mut server, address) = Process::serve(&host.command(data.path())?)?;
    let (mut probes, probe_count, room) = probes::join(host, address)?;
    let mut load = Load::start(host, address, room, probe_count)?;
    let counted = host.clients - probe_count;
    drive(&mut load, &mut *probes, JOIN_DEADLINE, |load| load.seated == counted)?;
    drive(&mut load, &mut *probes, host.workload.warm_up(), |_| false)?;

    let overheads = || {
        let store = cpu_time(server.id())?.saturating_sub(thread_cpu_time(server.id(), "worker")?);
        let saving = metric(address, "checkpoint_seconds_total", GAME)?;
        anyhow::Ok((saving + store.as_secs_f64(), metric(address, "late_ticks_total", GAME)?))
    };
    let overheads = || (host.system == System::Tickwire).then(overheads).transpose();
    let overheads_before = overheads()?;
    // The scrape held the load up, and what piled up meanwhile belongs to no window.
    drive(&mut load, &mut *probes, Duration::from_millis(200), |_| false)?;
    probes.start_timing()?;
    let cpu = || {
        let first_worker = thread_cpu_time(server.id(), "worker-0")?;
        anyhow::Ok([cpu_time(server.id())?, cpu_time(std::process::id())?, first_worker])
    };
    let (before, cpu_before, started) = (load.counts, cpu()?, Instant::now());
    drive(&mut load, &mut *probes, window, |_| false)?;
    let (after, cpu_after, seconds) = (load.counts, cpu()?, started.elapsed().as_secs_f64());
    let [server_cpu, load_cpu, first_worker_cpu] =
        [0, 1, 2].map(|side| cpu_after[side].saturating_sub(cpu_before[side]).as_secs_f64() / seconds);
    let rss_mb = resident_megabytes(server.id())?;
    let overheads = overheads_before.zip(overheads()?);
    let mut findings = probes.finish(&mut server, data.path())?;

    let period = host.workload.period().as_secs_f64();
    let updates = (after.updates - before.updates) as f64 / (f64::from(counted) * seconds / period);
    findings.delays_ms.sort_by(f64::total_cmp);
    let delay =
        |share: f64| findings.delays_ms.get((findings.delays_ms.len() as f64 * share) as usize).copied();
    let prompt = delay(0.99).map_or(probe_count == 0, |p99| p99 <= 3.0 * period * 1e3);
    let holds = load.seated == counted && updates >= 0.98;
    // An overloaded server may rightly have stopped sending state to a client that it cannot hear in time.
    if let Some(mismatch) = findings.mismatch.filter(|_| holds && prompt) {
        anyhow::bail!("a client's world differs from the server's: {mismatch}");
    }
    Ok(Trial {
        system: host.system.name(),
        clients: host.clients,
        server_cpu,
        load_cpu,
        us_per_client_tick: server_cpu * period * 1e6 / f64::from(host.clients) / updates.min(1.0),
        bytes_per_client_per_second: (after.bytes - before.bytes) as f64 / f64::from(counted) / seconds,
        rss_mb,
        updates,
        median_ms: delay(0.5),
        p99_ms: delay(0.99),
        holds,
        checkpoint_cpu: overheads.map(|(before, after)| (after.0 - before.0) / seconds),
        late_ticks: overheads.map(|(before, after)| after.1 - before.1),
        first_worker_cpu,
    })
}

pub fn drive(
    load: &mut Load,
    probes: &mut dyn Probes,
    limit: Duration,
    done: impl Fn(&Load) -> bool,
) -> Result<()> {
    let started = Instant::now();
    while started.elapsed() < limit && !done(load) {
        load.turn()?;
        probes.poll()?;
    }
    Ok(())
}
