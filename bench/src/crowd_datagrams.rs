//! What datagrams cost the server: one crowd of real clients on each transport in turn.

use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::process::{Process, cpu_time, resident_megabytes};
use crate::reports::{judge, middle_of};
use crate::workload::{GAME, Host, System, Workload};

/// For the bots to join, and for their links to show that they need no copies.
const WARM_UP: Duration = Duration::from_secs(9);

pub fn run(clients: u32, window: Duration) -> Result<Value> {
    eprintln!("\ncrowd over datagrams, {clients} bots");
    let host = Host { system: System::Tickwire, workload: Workload::Crowd, clients };
    let cost = |trial: &Value| trial["us_per_client_tick"].as_f64().unwrap_or(f64::NAN);
    let ratio = |[socket, ours]: &[Value; 2]| cost(ours) / cost(socket);
    let both = || Ok([trial(host, "websocket", window)?, trial(host, "datagram", window)?]);
    let (pair, spread) = middle_of(3, both, ratio)?;
    let cpu = judge("CPU over datagrams ÷ WebSocket's", ratio(&pair), '≤', 1.5);
    Ok(json!({ "websocket": pair[0], "datagram": pair[1], "ratios": { "cpu": cpu, "cpu_spread": spread } }))
}

fn trial(host: Host, transport: &str, window: Duration) -> Result<Value> {
    let data = tempfile::tempdir()?;
    let (server, address) = Process::serve(host.command(data.path())?.env("TICKWIRE_NO_UDP", "false"))?;
    let (count, seconds) = (host.clients, (WARM_UP + window).as_secs());
    let line = format!(
        "bots --url ws://{address}/ws --game {GAME} --room crowd --count {count} --seconds {seconds} --json"
    );
    let mut bots = Process::spawn(
        host.program()?.args(line.split(' ')).args(["--transport", transport]).stderr(Stdio::null()),
    )?;
    sleep(WARM_UP);
    let cpu = || anyhow::Ok([cpu_time(server.id())?, cpu_time(bots.id())?]);
    let (before, started) = (cpu()?, Instant::now());
    sleep(window);
    let (after, rss_mb) = (cpu()?, resident_megabytes(server.id())?);
    let [server_cpu, load_cpu] =
        [0, 1].map(|side| (after[side] - before[side]).div_duration_f64(started.elapsed()));
    let report = bots.read_json()?;
    ensure!(report["joined"] == count, "not every bot got in: {}", report["problems"]);
    let (updates, kept) =
        (report["updates_per_second"].as_f64().unwrap_or(f64::NAN), &report["transports"][transport]);
    let cost = server_cpu * 1e6 / (f64::from(count) * updates);
    println!(
        "{transport:>9}: {:5.1}% CPU {cost:6.2} µs {rss_mb:4.0} MB  {updates:.1} updates/s  {kept} bots on it at the end  load {:.0}%",
        server_cpu * 100.0,
        load_cpu * 100.0
    );
    Ok(json!({
        "server_cpu": server_cpu,
        "load_cpu": load_cpu,
        "us_per_client_tick": cost,
        "rss_mb": rss_mb,
        "updates_per_second": updates,
        "transports": report["transports"],
    }))
}
