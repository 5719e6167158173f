//! What recording costs a server, how large a recording is, and how fast one plays.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use tickwire::Game;
use tickwire::testkit::{Builder, Link, TestRoom, millis};
use tickwire_arcade::brawl::{Brawl, Brawler};

use crate::field::{Field, FieldGame};
use crate::load::Load;
use crate::process::{Process, exact_cpu_time};
use crate::reports::judge;
use crate::server::seat_all;
use crate::workload::{Host, System, Workload};

const ROUNDS: usize = 5;
/// Long enough for every room to have had a checkpoint.
const WARM_UP: Duration = Duration::from_secs(2);
const BRAWLERS: u32 = 8;
/// How many of a round's recordings of `matches` are played again.
const REPLAYED: usize = 10;

#[derive(Clone, Copy)]
enum Mode {
    Off,
    Tail,
    Recorded,
}

/// A server of `matches` under its load.
struct Arm {
    mode: Mode,
    server: Process,
    load: Load,
    data: TempDir,
}

impl Arm {
    fn start(mode: Mode, clients: u32) -> Result<Self> {
        let (host, data) =
            (Host { system: System::Tickwire, workload: Workload::Matches, clients }, TempDir::new()?);
        let mut command = host.command(data.path())?;
        match mode {
            Mode::Off => command.arg("--recordings-size=0"),
            Mode::Tail => &mut command,
            Mode::Recorded => command.arg("--record").arg(data.path().join("recordings")),
        };
        let (server, address) = Process::serve(&command)?;
        Ok(Self { mode, server, load: seat_all(host, address)?, data })
    }

    /// The server's seconds of CPU, and the updates that its clients have had.
    fn totals(&self) -> Result<[f64; 2]> {
        Ok([exact_cpu_time(self.server.id())?.as_secs_f64(), self.load.counts.updates as f64])
    }
}

fn drive(arms: &mut [Arm], time: Duration) -> Result<()> {
    let started = Instant::now();
    while started.elapsed() < time {
        arms.iter_mut().try_for_each(|arm| arm.load.turn())?;
    }
    Ok(())
}

struct Round {
    /// By mode, for each client and tick.
    microseconds: [f64; 3],
    speed: f64,
}

/// The three servers share one core at one time, since the machine's speed drifts by more than they differ.
fn round(number: usize, clients: u32, window: Duration) -> Result<Round> {
    let mut modes = [Mode::Off, Mode::Tail, Mode::Recorded];
    modes.rotate_left(number % 3);
    let mut arms = modes.into_iter().map(|mode| Arm::start(mode, clients)).collect::<Result<Vec<_>>>()?;
    drive(&mut arms, WARM_UP)?;
    let before = arms.iter().map(Arm::totals).collect::<Result<Vec<_>>>()?;
    drive(&mut arms, window)?;
    let due = f64::from(clients) * window.div_duration_f64(Workload::Matches.period());
    let mut microseconds = [0.0; 3];
    for (arm, [cpu_before, updates_before]) in arms.iter().zip(before) {
        let [cpu, updates] = arm.totals()?;
        if updates - updates_before < 0.98 * due {
            eprintln!("a server did not keep its rate; try fewer --clients");
        }
        microseconds[arm.mode as usize] = (cpu - cpu_before) * 1e6 / (updates - updates_before);
    }
    let [off, tail, recorded] = microseconds;
    eprintln!(
        "µs for each client and tick: {off:.2} with no recorder, {tail:.2} with the tail, {recorded:.2} recorded"
    );
    arms.retain(|arm| matches!(arm.mode, Mode::Recorded));
    let Arm { mut server, load, data, .. } = arms.remove(0);
    drop(load);
    server.terminate()?;
    Ok(Round { microseconds, speed: speed_of_matches(&data.path().join("recordings"))? })
}

fn speed_of_matches(folder: &Path) -> Result<f64> {
    let game = || TestRoom::builder(|| FieldGame::<false> { field: Field::of_one_match() });
    let files = std::fs::read_dir(folder)?.take(REPLAYED);
    let speeds = files.map(|file| speed(game(), std::fs::read(file?.path())?)).collect::<Result<Vec<_>>>()?;
    ensure!(!speeds.is_empty(), "nothing was recorded");
    Ok(summarise(speeds).0)
}

/// Room time over the time that `replay` takes. It fails unless the recording repeats exactly.
fn speed<G: Game>(game: Builder<G>, recording: Vec<u8>) -> Result<f64> {
    let started = Instant::now();
    let verdict = game.verify(recording)?;
    let took = started.elapsed();
    ensure!(verdict.is_exact() && verdict.flaws.is_empty(), "{verdict}");
    Ok(G::settings().tick.mul_f64(verdict.ticks as f64).div_duration_f64(took))
}

/// The median, and the least and the greatest.
fn summarise(mut figures: Vec<f64>) -> (f64, [f64; 2]) {
    figures.sort_by(f64::total_cmp);
    (figures[figures.len() / 2], [figures[0], figures[figures.len() - 1]])
}

fn report(name: &str, figures: Vec<f64>, relation: char, target: f64) -> Value {
    let (median, spread) = summarise(figures);
    let name = format!("{name} (from {:.2} to {:.2})", spread[0], spread[1]);
    json!({ "median": judge(&name, median, relation, target), "spread": spread })
}

/// Bots on a link that jitters, since what each input says of its player's lag is recorded too.
fn brawl(length: Duration) -> Result<Value> {
    let game = || TestRoom::builder(Brawl::default);
    let mut test = game().link(Link::new(millis(100), millis(30))).record().build();
    (0..BRAWLERS).for_each(|_| _ = test.add_bot::<Brawler>());
    test.run(length);
    let recording = test.recording();
    let bytes = recording.len() as f64 / f64::from(BRAWLERS) / length.as_secs_f64();
    let speeds = (0..ROUNDS).map(|_| speed(game(), recording.clone())).collect::<Result<_>>()?;
    Ok(json!({
        "bytes_per_player_per_second": judge("a Brawl player's bytes a second", bytes, '≤', 300.0),
        "speed": report("Brawl's replay ÷ real time", speeds, '≥', 100.0),
    }))
}

pub fn run(clients: u32, window: Duration) -> Result<Value> {
    eprintln!("\nreplay, {clients} clients on each of three servers");
    rlimit::increase_nofile_limit(u64::MAX)?;
    let rounds = (0..ROUNDS).map(|number| round(number, clients, window)).collect::<Result<Vec<_>>>()?;
    let added = |mode: Mode| {
        let percent = |costs: [f64; 3]| (costs[mode as usize] / costs[Mode::Off as usize] - 1.0) * 100.0;
        rounds.iter().map(|round| percent(round.microseconds)).collect()
    };
    let speeds = rounds.iter().map(|round| round.speed).collect();
    Ok(json!({
        "us_per_client_tick": Vec::from_iter(rounds.iter().map(|round| round.microseconds)),
        "tail_percent": report("CPU of the tail, %", added(Mode::Tail), '≤', 2.0),
        "recording_percent": report("CPU of recording, %", added(Mode::Recorded), '≤', 5.0),
        "matches_speed": report("a match's replay ÷ real time", speeds, '≥', 100.0),
        "brawl": brawl(window * 18)?,
    }))
}
