//! Brawl and Cells over a link that loses packets, on WebSocket and on datagrams, side by side in the same rooms.

mod link;

use std::env::current_exe;
use std::future::pending;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use tickwire::bots::{self, Behaviour, Transport};
use tickwire::prelude::*;
use tickwire_arcade::{brawl, cells};

use self::link::{Link, SERVER, Weather};
use crate::process::Process;
use crate::reports::judge;

/// Holds the seconds to measure for and the bots for each path, and makes this program the part that runs in the namespace.
const INSIDE_VARIABLE: &str = "BENCH_LOSSY";
/// Makes this program the arcade.
const ARCADE_VARIABLE: &str = "BENCH_LOSSY_ARCADE";

const BURST_MS: u64 = 300;
const WEATHERS: [(f64, u64); 5] = [(0.0, 0), (1.0, 0), (2.0, 0), (5.0, 0), (0.0, BURST_MS)];
/// For each game, weather and transport.
const PATHS: u32 = 2 * WEATHERS.len() as u32 * 2;
/// Counting starts, and bursts come, once everyone has joined and a clean link has shown itself to be so. A bot that has just joined
/// is sent nothing until its first input has moved it, which would count as a freeze on any link.
const WARM_UP: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Serialize)]
struct Arm {
    game: &'static str,
    #[serde(flatten)]
    weather: Weather,
    transport: Transport,
}

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    arm: Arm,
    frozen_percent: f64,
    longest_gap_ms: u64,
    bytes_per_client_per_second: f64,
    resumed: u64,
}

/// Runs this program again in a network namespace of its own, which ends with it.
pub fn run(clients: u32, window: Duration) -> Result<Value> {
    eprintln!("\nlossy: a round trip of {:?}, for {:?}", link::ROUND_TRIP, WARM_UP + window);
    let mut unshare = Command::new("unshare");
    unshare.args(["--map-root-user", "--net"]).arg(current_exe()?).stderr(Stdio::inherit());
    let output = unshare
        .env(INSIDE_VARIABLE, json!([window.as_secs(), (clients / PATHS).max(1)]).to_string())
        .output()
        .context("cannot run `unshare`")?;
    ensure!(output.status.success(), "`lossy` failed; unless it said why, it lacks user namespaces");
    let text = String::from_utf8(output.stdout)?;
    let (table, figures) = text.trim_end().rsplit_once('\n').context("there are no figures")?;
    println!("{table}");
    Ok(serde_json::from_str(figures)?)
}

/// Runs the part of this benchmark that the process was started as, if it was.
pub fn run_part() -> Option<Result<ExitCode>> {
    if std::env::var_os(ARCADE_VARIABLE).is_some() {
        return Some(Ok(Server::new().game::<brawl::Brawl>("brawl").game::<cells::Cells>("cells").run()));
    }
    Some(run_inside(&std::env::var(INSIDE_VARIABLE).ok()?))
}

fn run_inside(plan: &str) -> Result<ExitCode> {
    let (seconds, count) = serde_json::from_str(plan)?;
    let mut arms = Vec::new();
    for game in ["brawl", "cells"] {
        for weather in WEATHERS.map(|(loss_percent, burst_ms)| Weather { loss_percent, burst_ms }) {
            arms.extend([Transport::Websocket, Transport::Datagram].map(|transport| Arm {
                game,
                weather,
                transport,
            }));
        }
    }
    let link = Link::start(arms.iter().map(|arm| arm.weather).collect(), WARM_UP)?;
    let mut arcade = Command::new(current_exe()?);
    arcade.args(["serve", "--listen", &format!("{SERVER}:0"), "--data", ":memory:", "--log-level", "error"]);
    let (_server, address) = Process::serve_on_both_cores(arcade.env(ARCADE_VARIABLE, "1"))?;
    let window = Duration::from_secs(seconds);
    let outcomes =
        tokio::runtime::Runtime::new()?.block_on(measure(&arms, &link, address.port(), count, window))?;
    println!("{}", report(&outcomes));
    Ok(ExitCode::SUCCESS)
}

async fn measure(arms: &[Arm], link: &Link, port: u16, count: u32, window: Duration) -> Result<Vec<Outcome>> {
    let play = |(path, arm): (usize, &Arm)| {
        let options = bots::Options {
            urls: vec![format!("ws://{}:{port}/ws", Link::address(path))],
            game: arm.game.to_owned(),
            count,
            seconds: WARM_UP + window,
            room: Some(format!("lossy-{}", path / 2)),
            auth: None,
            transport: arm.transport,
            json: false,
        };
        let behaviour = if arm.game == "brawl" {
            Behaviour::of::<brawl::Brawler>()
        } else {
            Behaviour::of::<cells::Grazer>()
        };
        tokio::spawn(async move {
            let mut frozen = Vec::new();
            let each_second = |second: &bots::Report| frozen.push(second.frozen_percent);
            let report = bots::measure(&options, behaviour, each_second, pending()).await;
            let frozen = &frozen[WARM_UP.as_secs() as usize..];
            (report, frozen.iter().sum::<f64>() / frozen.len() as f64)
        })
    };
    let swarms: Vec<_> = arms.iter().enumerate().map(play).collect();
    tokio::time::sleep(WARM_UP).await;
    let (before, started) = (link.bytes(), Instant::now());
    tokio::time::sleep(window).await;
    let (after, client_seconds) = (link.bytes(), started.elapsed().as_secs_f64() * f64::from(count));
    let mut outcomes = Vec::new();
    for (path, swarm) in swarms.into_iter().enumerate() {
        let (report, frozen_percent) = swarm.await?;
        ensure!(report.problems.is_empty() && report.decode_errors == 0, "{report}");
        outcomes.push(Outcome {
            arm: arms[path],
            frozen_percent,
            longest_gap_ms: report.longest_gap_ms,
            bytes_per_client_per_second: (after[path] - before[path]) as f64 / client_seconds,
            resumed: report.resumed,
        });
    }
    Ok(outcomes)
}

/// Outcomes come in pairs: WebSocket, then datagrams.
fn report(outcomes: &[Outcome]) -> Value {
    println!(
        "{:<21}{:>20}{:>20}{:>20}",
        "WebSocket / datagrams", "frozen, %", "longest gap, ms", "bytes a second"
    );
    for [socket, ours] in outcomes.as_chunks().0 {
        let Arm { game, weather: Weather { loss_percent, burst_ms }, .. } = ours.arm;
        let weather =
            if burst_ms > 0 { format!("{burst_ms} ms bursts") } else { format!("{loss_percent}% loss") };
        let frozen = format!("{:.2} / {:.2}", socket.frozen_percent, ours.frozen_percent);
        let gaps = format!("{} / {}", socket.longest_gap_ms, ours.longest_gap_ms);
        let bytes =
            format!("{:.0} / {:.0}", socket.bytes_per_client_per_second, ours.bytes_per_client_per_second);
        println!("{game:<7}{weather:<14}{frozen:>20}{gaps:>20}{bytes:>20}");
    }
    let mut ratios = json!({});
    for (pairs, tick) in outcomes
        .chunks(2 * WEATHERS.len())
        .zip([brawl::Brawl::settings().tick, cells::Cells::settings().tick])
    {
        let (game, &[clean, _, two, five, burst]) =
            (pairs[0].arm.game, &std::array::from_fn(|index| &pairs[2 * index..][..2]));
        // A run with no freeze at all counts as having had a hundredth of a per cent.
        let frozen = |pair: &[Outcome]| pair[0].frozen_percent / pair[1].frozen_percent.max(0.01);
        let bytes =
            |pair: &[Outcome]| pair[1].bytes_per_client_per_second / pair[0].bytes_per_client_per_second;
        // One tick would have passed between two frames in any case.
        let beyond = (burst[1].longest_gap_ms as f64 - BURST_MS as f64) / (tick.as_secs_f64() * 1000.0) - 1.0;
        ratios[game] = json!({
            "frozen_at_2": judge(&format!("{game}: WebSocket's frozen time ÷ ours, 2% loss"), frozen(two), '≥', 20.0),
            "frozen_at_5": judge(&format!("{game}: WebSocket's frozen time ÷ ours, 5% loss"), frozen(five), '≥', 10.0),
            "ticks_beyond_burst": judge(&format!("{game}: the longest gap beyond a burst, in ticks"), beyond, '≤', 2.0),
            "bytes_at_0": judge(&format!("{game}: our bytes ÷ WebSocket's, no loss"), bytes(clean), '≤', 1.25),
            "bytes_at_2": judge(&format!("{game}: our bytes ÷ WebSocket's, 2% loss"), bytes(two), '≤', 2.2),
        });
    }
    json!({ "outcomes": outcomes, "ratios": ratios })
}
