//! The trials that each named benchmark runs, and the figures that it draws from them.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::trial::{Series, Trial};
use crate::workload::System::{self, Colyseus, Floor, Tickwire};
use crate::workload::Workload;

fn heading(title: &str, workload: Workload, window: Duration) -> Series {
    eprintln!("\n{title}");
    Series::new(workload, window)
}

/// Prints a figure beside its target, and returns it.
pub fn judge(name: &str, value: f64, relation: char, target: f64) -> f64 {
    let met = if relation == '≥' { value >= target } else { value <= target };
    println!("{name}: {value:.2} (target {relation} {target}{})", if met { "" } else { ", MISSED" });
    value
}

/// The floor, writing as many bytes as Tickwire did.
fn floor_for(trial: &Trial, workload: Workload) -> System {
    Floor((trial.bytes_per_client_per_second * workload.period().as_secs_f64()).round() as usize)
}

/// Measures `rounds` times, and gives the round whose `figure` is the middle one, with the least and the greatest figure. The
/// machine's speed drifts by a fifth within a minute, so a round should hold both sides of a ratio.
pub fn middle_of<T>(
    rounds: usize,
    measure: impl FnMut() -> Result<T>,
    figure: impl Fn(&T) -> f64,
) -> Result<(T, [f64; 2])> {
    let mut all = std::iter::repeat_with(measure).take(rounds).collect::<Result<Vec<_>>>()?;
    all.sort_by(|a, b| figure(a).total_cmp(&figure(b)));
    let spread = [0, rounds - 1].map(|round| figure(&all[round]));
    println!("{rounds} rounds, from {:.2} to {:.2}", spread[0], spread[1]);
    Ok((all.swap_remove(rounds / 2), spread))
}

fn cost_ratio([first, second]: &[Trial; 2]) -> f64 {
    first.us_per_client_tick / second.us_per_client_tick
}

/// Runs the floor under the load of one of Tickwire's trials, and prints how the two compare.
fn floor_under(series: &mut Series, ours: &Trial) -> Result<Trial> {
    let floor = series.at(floor_for(ours, series.workload), ours.clients)?;
    let ratio = ours.us_per_client_tick / floor.us_per_client_tick;
    println!("CPU ÷ the floor's, {} clients: {ratio:.2}", ours.clients);
    Ok(floor)
}

/// Finds a system's capacity, and reports it with the figures of `trial`.
fn with_capacity(series: &mut Series, system: System, trial: &Trial, largest: &Trial) -> Result<Value> {
    let capacity = series.capacity(system, largest)?;
    let limit = if capacity.load_bound { "; the load generator, not the server, was the limit" } else { "" };
    let too_many = capacity.too_many.map(|clients| format!(", and not {clients}")).unwrap_or_default();
    println!("{} capacity: {} clients{too_many}{limit}", system.name(), capacity.clients);
    let mut figures = serde_json::to_value(trial)?;
    figures["capacity"] = capacity.clients.into();
    figures["too_many"] = capacity.too_many.into();
    figures["load_bound"] = capacity.load_bound.into();
    if largest.clients == 2000 {
        figures["us_per_client_tick_at_2000"] = largest.us_per_client_tick.into();
    }
    Ok(figures)
}

/// `crowd` or `matches`, on all three systems.
pub fn side_by_side(workload: Workload, window: Duration) -> Result<Value> {
    let is_crowd = workload == Workload::Crowd;
    let series = &mut heading(if is_crowd { "crowd" } else { "matches" }, workload, window);
    let (ours, theirs) = (series.at(Tickwire, 500)?, series.at(Colyseus, 500)?);
    let floor_at_500 = series.at(floor_for(&ours, workload), 500)?;
    let beside_the_floor = || {
        let ours = series.at(Tickwire, 2000)?;
        series.at(floor_for(&ours, workload), 2000).map(|floor| [ours, floor])
    };
    let ([ours_at_2000, floor_at_2000], floor_spread) = middle_of(5, beside_the_floor, cost_ratio)?;
    let floor = floor_for(&ours_at_2000, workload);
    let mut report = json!({
        "tickwire": with_capacity(series, Tickwire, &ours, &ours_at_2000)?,
        "colyseus": with_capacity(series, Colyseus, &theirs, &theirs)?,
        "floor": with_capacity(series, floor, &floor_at_500, &floor_at_2000)?,
    });
    let capacity = |system: &str| report[system]["capacity"].as_f64().unwrap_or_default();
    let bytes = theirs.bytes_per_client_per_second / ours.bytes_per_client_per_second;
    let mut ratios = json!({
        "capacity": judge("capacity ÷ Colyseus's", capacity("tickwire") / capacity("colyseus"), '≥', if is_crowd { 4.0 } else { 1.4 }),
        "cpu_over_floor": judge("CPU ÷ the floor's, 2,000 clients", ours_at_2000.us_per_client_tick / floor_at_2000.us_per_client_tick, '≤', 1.3),
        "cpu_over_floor_spread": floor_spread,
        "bytes": judge("Colyseus's bytes ÷ ours, 500 clients", bytes, '≥', if is_crowd { 6.0 } else { 7.0 }),
    });
    let checkpoints = ours_at_2000.checkpoint_cpu.unwrap_or(f64::NAN) * 100.0;
    ratios["checkpoint_percent"] =
        judge("checkpoints, % of a core, 2,000 clients", checkpoints, '≤', 3.0).into();
    judge("late ticks, 2,000 clients", ours_at_2000.late_ticks.unwrap_or(f64::NAN), '≤', 0.0);
    if is_crowd {
        let memory = series.at(Colyseus, 600)?.rss_mb / series.at(Tickwire, 600)?.rss_mb;
        let growth =
            series.at(Tickwire, 3000)?.us_per_client_tick / series.at(Tickwire, 300)?.us_per_client_tick;
        println!("Colyseus's memory ÷ ours, 600 clients: {memory:.2}");
        ratios["memory"] = memory.into();
        ratios["growth"] = judge("CPU per client, 3,000 ÷ 300 clients", growth, '≤', 1.2).into();
    }
    report["ratios"] = ratios;
    report["trials"] = json!(series.trials);
    Ok(report)
}

/// A variant of `crowd` and `crowd` itself in turn, three times.
fn beside_crowd(
    title: &str,
    (workload, clients): (Workload, u32),
    window: Duration,
    ratio: impl Fn(&[Trial; 2]) -> f64,
) -> Result<([Trial; 2], [f64; 2])> {
    let (mut variant, mut crowd) = (heading(title, workload, window), Series::new(Workload::Crowd, window));
    let pair = || {
        let pair = [variant.at(Tickwire, clients)?, crowd.at(Tickwire, clients)?];
        // One that fell behind would seem cheaper for it.
        ensure!(pair.iter().all(|trial| trial.holds), "a server did not keep its rate; try fewer --clients");
        Ok(pair)
    };
    middle_of(3, pair, ratio)
}

pub fn wide(clients: u32, window: Duration) -> Result<Value> {
    let (pair, spread) = beside_crowd("wide, then crowd", (Workload::Wide, clients), window, cost_ratio)?;
    let room = pair[0].us_per_client_tick * pair[0].first_worker_cpu / pair[0].server_cpu;
    let ratios = json!({
        "all_threads": judge("all threads ÷ one worker", cost_ratio(&pair), '≤', 1.2),
        "all_threads_spread": spread,
        "room_us": judge("the room's thread, µs for each client and tick", room, '≤', 1.6),
    });
    Ok(json!({ "wide": pair[0], "crowd": pair[1], "ratios": ratios }))
}

pub fn send_rate(clients: u32, window: Duration) -> Result<Value> {
    let ratio = |[first, second]: &[Trial; 2]| first.server_cpu / second.server_cpu;
    let (pair, spread) = beside_crowd("send-rate, then crowd", (Workload::SendRate, clients), window, ratio)?;
    let cpu = judge("CPU at 60 ticks and 20 frames ÷ at 30 and 30", ratio(&pair), '≤', 0.9);
    Ok(json!({ "send_rate": pair[0], "crowd": pair[1], "ratios": { "cpu": cpu, "cpu_spread": spread } }))
}

pub fn jitter(window: Duration) -> Result<Value> {
    let series = &mut heading("jitter", Workload::Jitter, window);
    // Few enough that Colyseus keeps its rate, or it would send less by falling behind.
    let (ours, theirs) = (series.at(Tickwire, 400)?, series.at(Colyseus, 400)?);
    let per_update = |trial: &Trial| trial.bytes_per_client_per_second / trial.updates;
    let bytes =
        judge("Colyseus's bytes ÷ ours, 400 clients", per_update(&theirs) / per_update(&ours), '≥', 2.0);
    let floor = floor_under(series, &ours)?;
    Ok(json!({ "tickwire": ours, "colyseus": theirs, "floor": floor, "ratios": { "bytes": bytes } }))
}

pub fn sparse(window: Duration) -> Result<Value> {
    // Long enough to take in a checkpoint of the large world.
    let with = |entities| {
        heading(&format!("sparse, {entities} entities"), Workload::Sparse { entities }, window * 6)
            .at(Tickwire, 100)
    };
    let (large, small) = (with(200_000)?, with(20_000)?);
    let growth =
        judge("CPU per tick, 200,000 ÷ 20,000 entities", large.server_cpu / small.server_cpu, '≤', 1.2);
    let floor = floor_under(&mut Series::new(Workload::Sparse { entities: 200_000 }, window), &large)?;
    Ok(json!({ "tickwire": large, "floor": floor, "with_20000": small, "ratios": { "growth": growth } }))
}

pub fn cells(window: Duration) -> Result<Value> {
    let series = &mut heading("cells", Workload::Cells { aged: false }, window);
    let (at_600, at_2000) = (series.at(Tickwire, 600)?, series.at(Tickwire, 2000)?);
    let floor = floor_under(series, &at_2000)?;
    let fresh = with_capacity(series, Tickwire, &at_600, &at_2000)?;
    judge("capacity", fresh["capacity"].as_f64().unwrap_or_default(), '≥', 1800.0);
    judge("bytes per client per second, 600 players", at_600.bytes_per_client_per_second, '≤', 3000.0);
    let aged =
        heading("cells, aged three minutes", Workload::Cells { aged: true }, window).at(Tickwire, 600)?;
    Ok(json!({ "tickwire": fresh, "floor": floor, "aged": aged, "trials": series.trials }))
}

/// The floor alone, with messages about the size of `crowd`'s.
pub fn floor(window: Duration) -> Result<Value> {
    let (series, floor) = (&mut heading("floor", Workload::Crowd, window), Floor(160));
    let (at_500, at_2000) = (series.at(floor, 500)?, series.at(floor, 2000)?);
    Ok(json!({ "floor": with_capacity(series, floor, &at_500, &at_2000)? }))
}

/// One trial of Tickwire and one of the floor, for use while tuning.
pub fn one_size(workload: Workload, clients: u32, window: Duration) -> Result<Value> {
    let series = &mut heading(&format!("{workload:?}"), workload, window);
    let ours = series.at(Tickwire, clients)?;
    let floor = floor_under(series, &ours)?;
    Ok(json!({ "tickwire": ours, "floor": floor }))
}
