//! What the server itself costs away from steady play: joins, idle rooms, TLS, relays, and a heavy neighbour.

use std::net::SocketAddr;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::load::Load;
use crate::metrics::metric;
use crate::process::{Process, cpu_time, resident_megabytes};
use crate::redis::{Redis, free_address};
use crate::reports::{judge, middle_of};
use crate::trial::drive;
use crate::workload::{GAME, HEAVY_GAME, Host, System, Workload};

const WINDOW: Duration = Duration::from_secs(4);
const SETTLE: Duration = Duration::from_secs(3);
const BOTS: u32 = 500;

pub fn run() -> Result<Value> {
    eprintln!("\nserver");
    Ok(
        json!({ "joins": joins()?, "ways_in": ways_in()?, "relayed_crowd": relayed_crowd()?, "neighbours": neighbours()? }),
    )
}

fn host(workload: Workload, clients: u32) -> Host {
    Host { system: System::Tickwire, workload, clients }
}

/// The share of a core that a process uses while `meanwhile` runs.
fn share(process: &Process, meanwhile: impl FnOnce() -> Result<()>) -> Result<f64> {
    let (before, started) = (cpu_time(process.id())?, Instant::now());
    meanwhile()?;
    Ok(cpu_time(process.id())?.saturating_sub(before).div_duration_f64(started.elapsed()))
}

fn wait() -> Result<()> {
    sleep(WINDOW);
    Ok(())
}

pub fn seat_all(host: Host, address: SocketAddr) -> Result<Load> {
    let mut load = Load::start(host, address, "first".to_owned(), 0)?;
    drive(&mut load, &mut (), Duration::from_secs(60), |load| load.seated == host.clients)?;
    ensure!(load.seated == host.clients, "only {} of {} got in", load.seated, host.clients);
    Ok(load)
}

fn joins() -> Result<Value> {
    let (host, data) = (host(Workload::Crowd, 2000), tempfile::tempdir()?);
    let (_server, address) = Process::serve(&host.command(data.path())?)?;
    let started = Instant::now();
    seat_all(host, address)?;
    let seconds = started.elapsed().as_secs_f64();
    println!("2,000 joins into one running crowd: {seconds:.2} s");
    Ok(json!({ "seconds": seconds }))
}

pub fn idle(rooms: u32, window: Duration) -> Result<Value> {
    eprintln!("\nidle");
    let (host, data) = (host(Workload::Idle { ticks: false }, rooms), tempfile::tempdir()?);
    let (server, address) = Process::serve(&host.command(data.path())?)?;
    let (empty_cpu, empty_mb) = (share(&server, wait)?, resident_megabytes(server.id())?);
    println!("no rooms: {:.2}% CPU, {empty_mb:.0} MB", empty_cpu * 100.0);
    let mut load = seat_all(host, address)?;
    drive(&mut load, &mut (), SETTLE, |_| false)?;
    let measure = || share(&server, || drive(&mut load, &mut (), window, |_| false));
    let ((cpu, spread), mb) = (middle_of(3, measure, |cpu| cpu * 100.0)?, resident_megabytes(server.id())?);
    judge(
        &format!("{rooms} rooms in {mb:.0} MB, each with one idle player: % of a core"),
        cpu * 100.0,
        '≤',
        8.0,
    );
    Ok(
        json!({ "empty_cpu": empty_cpu, "empty_mb": empty_mb, "cpu": cpu, "percent_spread": spread, "mb": mb }),
    )
}

/// The `bots` command, which plays until it is dropped.
fn bots(url: &str, game: &str, count: u32, room: &str) -> Result<Command> {
    bots_for(Duration::from_secs(600), url, game, count, room)
}

fn bots_for(time: Duration, url: &str, game: &str, count: u32, room: &str) -> Result<Command> {
    let mut bots = host(Workload::Crowd, count).program()?;
    bots.args([
        "bots",
        "--url",
        url,
        "--game",
        game,
        "--room",
        room,
        "--seconds",
        &time.as_secs().to_string(),
    ]);
    bots.args(["--count", &count.to_string()]).stderr(std::process::Stdio::null());
    Ok(bots)
}

/// Each server's µs of CPU for each client and tick, with bots from this command in one crowd.
fn cost_of<const N: usize>(servers: [&Process; N], bots: &mut Command) -> Result<[f64; N]> {
    let mut bots = Process::spawn(bots)?;
    sleep(SETTLE);
    let mut costs = [0.0; N];
    for (cost, server) in costs.iter_mut().zip(servers) {
        *cost = share(server, wait)? * Workload::Crowd.period().as_secs_f64() * 1e6 / f64::from(BOTS);
    }
    ensure!(bots.exit_status()?.is_none(), "the bots did not get in");
    Ok(costs)
}

/// Two nodes, of which one runs a crowd and the other takes its players.
struct Relayed {
    owner: Process,
    relay: Process,
    relay_address: SocketAddr,
    _rest: (Process, Redis, TempDir),
}

impl Relayed {
    fn start(players: u32, serve: fn(&Command) -> Result<(Process, SocketAddr)>) -> Result<Self> {
        let (redis_address, data) = (free_address()?, tempfile::tempdir()?);
        let redis = Redis::start(redis_address)?;
        let mut node = host(Workload::Crowd, players + 1).command(data.path())?;
        node.arg(format!("--redis=redis://{redis_address}"));
        // The room is made while its node is the only one.
        let (owner, address) = serve(&node)?;
        let founder = Process::spawn(&mut bots(&format!("ws://{address}/ws"), GAME, 1, "crowd")?)?;
        sleep(WINDOW);
        let (relay, relay_address) = serve(&node)?;
        Ok(Self { owner, relay, relay_address, _rest: (founder, redis, data) })
    }

    fn url(&self) -> String {
        format!("ws://{}/ws", self.relay_address)
    }

    fn check(&self) -> Result<()> {
        ensure!(metric(self.relay_address, "tick_seconds_count", GAME)? == 0.0, "the bots were not relayed");
        Ok(())
    }
}

/// Both nodes and 2,000 bots share the two cores.
fn relayed_crowd() -> Result<Value> {
    let pair = Relayed::start(2000, Process::serve_on_both_cores)?;
    let report =
        Process::spawn(bots_for(WINDOW * 2, &pair.url(), GAME, 2000, "crowd")?.arg("--json"))?.read_json()?;
    pair.check()?;
    ensure!(report["joined"] == 2000, "not every bot got in: {}", report["problems"]);
    let updates = report["updates_per_second"].as_f64().unwrap_or(f64::NAN);
    println!("2,000 relayed bots: {updates:.1} updates a second each");
    Ok(json!({ "updates_per_second": updates }))
}

fn ways_in() -> Result<Value> {
    let serve = |options: &[String]| {
        let data = tempfile::tempdir()?;
        let (server, address) =
            Process::serve(host(Workload::Crowd, BOTS).command(data.path())?.args(options))?;
        anyhow::Ok((server, address, data))
    };
    let crowd = |url: String, count| bots(&url, GAME, count, "crowd");

    let (server, address, folder) = serve(&[])?;
    let [direct] = cost_of([&server], &mut crowd(format!("ws://{address}/ws"), BOTS)?)?;
    drop(server);

    let (certificate, key) = (folder.path().join("certificate.pem"), folder.path().join("key.pem"));
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    std::fs::write(&certificate, made.cert.pem())?;
    std::fs::write(&key, made.signing_key.serialize_pem())?;
    let (server, address, _data) =
        serve(&[format!("--tls-cert={}", certificate.display()), format!("--tls-key={}", key.display())])?;
    let [tls] =
        cost_of([&server], crowd(format!("wss://{address}/ws"), BOTS)?.env("SSL_CERT_FILE", &certificate))?;
    drop(server);

    let pair = Relayed::start(BOTS, Process::serve)?;
    let [at_owner, at_relay] = cost_of([&pair.owner, &pair.relay], &mut crowd(pair.url(), BOTS)?)?;
    pair.check()?;

    println!("a crowd of {BOTS} bots: {direct:.1} µs for each client and tick");
    let [tls, at_owner, at_relay] = [tls, at_owner, at_relay].map(|cost| cost / direct);
    println!("with TLS: {tls:.2} times that");
    println!("relayed: {at_owner:.2} times on the room's node, and {at_relay:.2} times on the relay");
    Ok(json!({ "direct_us": direct, "tls": tls, "relayed": { "owner": at_owner, "relay": at_relay } }))
}

/// On two workers, 40 idle rooms are joined by one whose tick takes most of its period.
fn neighbours() -> Result<Value> {
    let (host, data) = (host(Workload::Idle { ticks: true }, 40), tempfile::tempdir()?);
    let mut command = host.command(data.path())?;
    let (server, address) = Process::serve_on_both_cores(command.args(["--workers", "2"]))?;
    let mut load = seat_all(host, address)?;
    let _heavy = Process::spawn(&mut bots(&format!("ws://{address}/ws"), HEAVY_GAME, 1, "heavy")?)?;
    drive(&mut load, &mut (), SETTLE, |_| false)?;
    let counts = || ["late_ticks_total", "tick_seconds_count"].map(|name| metric(address, name, GAME));
    let [late_before, ticks_before] = counts();
    let cpu = share(&server, || drive(&mut load, &mut (), WINDOW, |_| false))?;
    let [late, ticks] = counts();
    let (late, ticks) = (late? - late_before?, ticks? - ticks_before?);
    ensure!(cpu > 0.5, "the heavy room did not run");
    println!(
        "beside a room that takes {:.0}% of a core: {late} of its neighbours' {ticks} ticks were late",
        cpu * 100.0
    );
    Ok(json!({ "late_ticks": late, "ticks": ticks }))
}
