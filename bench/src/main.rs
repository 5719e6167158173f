//! Tickwire's benchmarks. `scripts/bench` builds and runs this; `docs/performance.md` gives the method.

mod bank;
mod clients;
mod crowd_datagrams;
mod failover;
mod features;
mod field;
mod floor;
mod ledger;
mod load;
mod lobby;
#[cfg(target_os = "linux")]
mod lossy;
mod metrics;
mod postgres;
mod probes;
mod process;
mod redis;
mod replay;
mod reports;
mod server;
mod soak;
mod trial;
mod workload;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use serde_json::Value;

use crate::ledger::StoreKind;
use crate::workload::{HOST_VARIABLE, Host, Workload};

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// One room of players who each see the box around them; beside Colyseus and the floor
    Crowd,
    /// Rooms of 8 players and 32 other entities; beside Colyseus and the floor
    Matches,
    /// `crowd` with its sockets on other workers, beside `crowd` on one
    Wide,
    /// `crowd` at 60 ticks and 20 frames a second, beside 30 and 30
    SendRate,
    /// 10,000 rooms of a game with no `tick` hook, each with one player
    Idle,
    /// `crowd` with motion that cannot be predicted; beside Colyseus
    Jitter,
    /// 100 players among 200,000 entities
    Sparse,
    /// The arcade's game
    Cells,
    /// Confirmed transfers between profiles on each store, beside one transaction for each; needs redis-server and Postgres
    Ledger,
    /// Brawl and Cells over a link that loses packets, on WebSocket and on datagrams; needs user namespaces and iproute2
    #[cfg(target_os = "linux")]
    Lossy,
    /// `crowd` with 1,000 real clients, on datagrams beside WebSocket
    CrowdDatagrams,
    /// A server with no game: the kernel's price
    Floor,
    /// Decoding and drawing in Rust, TypeScript and C#; `bots`; the arcade's pages
    Clients,
    /// Each of a room's features under heavy use, without sockets
    Features,
    /// Joins, TLS, relays and a heavy neighbour; needs redis-server
    Server,
    /// 1,000 bots on three nodes, through a rolling restart and a kill -9; needs redis-server
    Failover,
    /// Parties queue in towns, are matched into raids of 8 and come back; a matchmaker's round
    Lobby,
    /// `matches` with no recorder, with the tail and recorded, side by side; a recording's size and speed
    Replay,
}

#[derive(Parser)]
#[command(name = "scripts/bench", about = "Measures Tickwire. Nothing else should be running.")]
struct Arguments {
    /// All of them, if none is named
    workloads: Vec<Benchmark>,
    /// End each workload with its figures as one line of JSON
    #[arg(long)]
    json: bool,
    /// How long each trial is measured for, after its warm-up
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
    /// Run only Tickwire and the floor, at only this many clients
    #[arg(long, value_parser = clap::value_parser!(u32).range(8..))]
    clients: Option<u32>,
    /// The stores that `ledger` runs on
    #[arg(long, value_delimiter = ',', default_value = "sqlite,postgres,redis")]
    stores: Vec<StoreKind>,
}

impl Benchmark {
    fn run(self, arguments: &Arguments) -> Result<Value> {
        let window = Duration::from_secs(arguments.seconds);
        let sized = |workload, whole: &dyn Fn() -> Result<Value>| match arguments.clients {
            Some(clients) => reports::one_size(workload, clients, window),
            None => whole(),
        };
        match self {
            Self::Crowd => sized(Workload::Crowd, &|| reports::side_by_side(Workload::Crowd, window)),
            Self::Matches => sized(Workload::Matches, &|| reports::side_by_side(Workload::Matches, window)),
            Self::Wide => reports::wide(arguments.clients.unwrap_or(2000), window),
            Self::SendRate => reports::send_rate(arguments.clients.unwrap_or(2000), window),
            Self::Idle => server::idle(arguments.clients.unwrap_or(10_000), window),
            Self::Jitter => sized(Workload::Jitter, &|| reports::jitter(window)),
            Self::Sparse => sized(Workload::Sparse { entities: 200_000 }, &|| reports::sparse(window)),
            Self::Cells => sized(Workload::Cells { aged: false }, &|| reports::cells(window)),
            Self::Ledger => ledger::run(&arguments.stores, arguments.clients, window),
            #[cfg(target_os = "linux")]
            Self::Lossy => lossy::run(arguments.clients.unwrap_or(160), window * 6),
            Self::CrowdDatagrams => crowd_datagrams::run(arguments.clients.unwrap_or(1000), window),
            Self::Floor => reports::floor(window),
            Self::Clients => clients::run(),
            Self::Features => features::run(),
            Self::Server => server::run(),
            Self::Lobby => lobby::run(arguments.clients, window),
            Self::Replay => replay::run(arguments.clients.unwrap_or(640), window),
            Self::Failover => failover::run(arguments.clients.unwrap_or(1000)),
        }
    }
}

fn main() -> Result<ExitCode> {
    if let Ok(host) = std::env::var(HOST_VARIABLE) {
        return serde_json::from_str::<Host>(&host)?.serve();
    }
    if std::env::var_os(lobby::SERVER_VARIABLE).is_some() {
        return Ok(lobby::serve());
    }
    if std::env::var_os(failover::NODE_VARIABLE).is_some() {
        return Ok(failover::serve());
    }
    #[cfg(target_os = "linux")]
    if let Some(outcome) = lossy::run_part() {
        return outcome;
    }
    if std::env::var_os(soak::LEDGER_VARIABLE).is_some() {
        return Ok(soak::serve());
    }
    if std::env::var_os(soak::gold::PAYOUTS_VARIABLE).is_some() {
        return Ok(soak::gold::serve());
    }
    if std::env::args().skip(1).take(2).eq(["soak", "gold"]) {
        return soak::gold::run(std::env::args().skip(2));
    }
    if std::env::args().nth(1).as_deref() == Some("soak") {
        return soak::run(std::env::args().skip(1));
    }
    let arguments = Arguments::parse();
    process::leave_servers_core()?;
    let chosen =
        if arguments.workloads.is_empty() { Benchmark::value_variants() } else { &arguments.workloads };
    for benchmark in chosen {
        let figures = benchmark.run(&arguments)?;
        if arguments.json {
            println!("{figures}");
        }
    }
    Ok(ExitCode::SUCCESS)
}
