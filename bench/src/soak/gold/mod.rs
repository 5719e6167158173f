//! Gold moves among profiles, rooms, transfers and effects on real nodes that keep being hurt. Its total must not change, and
//! nothing that a client was told may be undone. `scripts/soak gold` runs this; `docs/soak.md` gives the method.

mod books;
mod game;
mod players;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use clap::Parser;
use tickwire::prelude::Rng;
use tokio::task::JoinSet;

pub use self::game::{PAYOUTS_VARIABLE, serve};
use self::players::Crowd;
use super::nodes::{Nodes, Program, StoreKind};
use super::outages::Outage;

/// Seats and reservations expire in seconds, and an effect that failed waits longer each time.
const SETTLING: Duration = Duration::from_secs(180);

#[derive(Parser)]
#[command(bin_name = "scripts/soak gold", about = "Moves gold about while things go wrong, and counts it.")]
struct Arguments {
    #[arg(long, value_enum, default_value = "sqlite")]
    store: StoreKind,
    /// How long users play. A run goes on until it has had every fault
    #[arg(long, default_value_t = 120, value_parser = clap::value_parser!(u64).range(1..=600_000))]
    seconds: u64,
    /// How many users play
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u8).range(2..=150))]
    users: u8,
    /// Chooses the faults and what users do, but cannot fix their timing [default: a new one]
    #[arg(long)]
    seed: Option<u64>,
}

/// Goes through all the faults, in a new order each time, until the time is up.
fn hurt(nodes: &mut Nodes, crowd: &Crowd, length: Duration, rng: &mut Rng) -> Result<()> {
    let started = Instant::now();
    let rest = |rng: &mut Rng| sleep(Duration::from_millis(rng.range(1500..6000)));
    rest(rng);
    loop {
        let mut faults = Vec::from(Outage::shuffled(rng).map(Some));
        faults.insert(rng.range(0..faults.len() + 1), None);
        for fault in faults {
            crowd.wants_panic.fetch_or(fault.is_none(), Relaxed);
            let name = fault.map_or(Ok("panicking hooks"), |outage| outage.inflict(nodes, 0, rng))?;
            crowd.tally.count(name, 1);
            println!("{:4} s  {name}", started.elapsed().as_secs());
            rest(rng);
        }
        if started.elapsed() >= length {
            return Ok(());
        }
    }
}

/// `words` are the command line, from `gold` on.
pub fn run(words: impl Iterator<Item = String>) -> Result<ExitCode> {
    let Arguments { store, seconds, users, seed } = Arguments::parse_from(words);
    let seed = seed.unwrap_or(SystemTime::UNIX_EPOCH.elapsed()?.as_secs());
    let folder = tempfile::Builder::new().prefix("tickwire-gold-").tempdir()?.keep();
    println!("{users} users, with --seed {seed}. The nodes log to {}", folder.display());
    let payouts = folder.join("payouts");
    std::fs::File::create(&payouts)?;
    let program = Program {
        path: std::env::current_exe()?,
        variables: vec![(PAYOUTS_VARIABLE, payouts.clone().into())],
        lease: Duration::from_millis(2500),
        room_expiry: Duration::from_secs(5),
    };
    let (mut nodes, mut rng, users) =
        (Nodes::start(store, program, &folder)?, Rng::new(seed), usize::from(users));

    let crowd = Arc::new(Crowd { urls: nodes.urls(), users, ..Crowd::default() });
    let (runtime, mut windows, tally) = (tokio::runtime::Runtime::new()?, JoinSet::new(), &crowd.tally);
    for number in 0..users + users.div_ceil(10) {
        windows.spawn_on(crowd.clone().play(number, Rng::new(rng.range(0..u64::MAX))), runtime.handle());
    }
    hurt(&mut nodes, &crowd, Duration::from_secs(seconds), &mut rng)?;
    crowd.is_over.store(true, Relaxed);
    runtime.block_on(windows.join_all());

    let (started, unsettled) = (Instant::now(), || nodes.unsettled("effect:Payout", "mine"));
    while !unsettled()?.is_empty() && started.elapsed() < SETTLING {
        sleep(Duration::from_secs(1));
    }
    runtime.block_on(crowd.empty_chests(&mut rng));
    unsettled()?.into_iter().for_each(|left| tally.fault("left behind", left));
    let (logs, store) = nodes.stop()?;
    logs.iter().for_each(|log| tally.read_log(log));
    crowd.books.audit(&store, &std::fs::read_to_string(payouts)?, tally)?;
    tally.require(&[
        "replies",
        "transfers followed",
        "seats replaced by a second login",
        "payouts",
        "payouts repeated",
    ]);
    print!("\n{tally}");
    if tally.faults() > 0 {
        return Ok(ExitCode::FAILURE);
    }
    std::fs::remove_dir_all(folder)?;
    Ok(ExitCode::SUCCESS)
}
