//! What players go through when a cluster of three is restarted node by node, and when a node is killed.

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread::sleep;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tickwire::bots::{self, Behaviour, Bot, Client, Report};
use tickwire::prelude::*;
use tokio::sync::oneshot;

use crate::process::Process;
use crate::redis::{Redis, free_address};
use crate::reports::judge;
use crate::workload::GAME;

/// When set, this program is a node.
pub const NODE_VARIABLE: &str = "BENCH_NODE";
const NODES: usize = 3;
const ROOM_SIZE: u32 = 20;
/// Long enough for every room to have a checkpoint, and for a new cluster's wait to be over.
const WARM_UP: Duration = Duration::from_secs(4);
const BETWEEN_RESTARTS: Duration = Duration::from_secs(2);
/// Past the target, so that a slow recovery is measured and not cut short.
const AFTER_KILL: Duration = Duration::from_secs(10);
const COMMANDS_PER_SECOND: u32 = 10;

#[derive(Replicate)]
struct Walker {
    #[net(position, step = 0.01)]
    at: Vec2,
    #[net(server_only)]
    velocity: Vec2,
    /// The number of its player's last command.
    #[net(owner_only)]
    applied: u32,
    /// Commands that did not follow the one before.
    #[net(owner_only)]
    skips: u32,
}

/// Players number their commands, so that one that is lost or repeated shows.
#[derive(Data, Default)]
struct Ledger;

#[game]
impl Game for Ledger {
    type Kinds = (Walker,);
    type Command = u32;

    fn settings() -> Settings {
        Settings { capacity: ROOM_SIZE, ..Settings::default() }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _: ()) {
        let velocity = room.rng().direction() / 6.0;
        room.spawn(Walker { at: Vec2::ZERO, velocity, applied: 0, skips: 0 }).avatar_of(player);
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, number: u32) {
        let turn = Vec2::from_angle(room.rng().range(-0.2..0.2));
        if let Some(walker) = room.avatar_mut::<Walker>(player) {
            walker.skips += u32::from(number != walker.applied + 1);
            (walker.applied, walker.velocity) = (number, turn.rotate(walker.velocity));
        }
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        for walker in room.all_mut::<Walker>() {
            walker.at += walker.velocity;
        }
    }
}

pub fn serve() -> ExitCode {
    Server::new().game::<Ledger>(GAME).run()
}

/// Bots whose commands were lost, repeated or stuck.
static MISCOUNTED: AtomicU32 = AtomicU32::new(0);
/// Bots that came to have another entity.
static REPLACED: AtomicU32 = AtomicU32::new(0);
/// The most commands that any bot saw undone.
static UNDONE: AtomicU32 = AtomicU32::new(0);

#[derive(Default)]
struct Auditor {
    avatar: Option<Id<Walker>>,
    sent: u32,
    applied: u32,
    skips: u32,
}

impl Bot for Auditor {
    type Game = Ledger;

    fn new(_: usize) -> (Self, ()) {
        (Self::default(), ())
    }

    fn act(&mut self, client: &mut Client<Ledger>, _: &mut Rng) {
        let avatar = client.avatar_id::<Walker>();
        let Some((avatar, walker)) = avatar.and_then(|avatar| Some((avatar, client.latest(avatar)?))) else {
            return;
        };
        REPLACED.fetch_add(self.avatar.replace(avatar).is_some_and(|old| old != avatar).into(), Relaxed);
        UNDONE.fetch_max(self.applied.saturating_sub(walker.applied), Relaxed);
        (self.applied, self.skips) = (walker.applied, walker.skips);
        self.sent += u32::from(client.send(self.sent + 1).is_ok());
    }
}

impl Drop for Auditor {
    fn drop(&mut self) {
        let stuck = self.sent > self.applied + COMMANDS_PER_SECOND;
        MISCOUNTED.fetch_add((self.skips > 0 || stuck).into(), Relaxed);
    }
}

struct Cluster {
    nodes: Vec<(Process, Command)>,
    urls: Vec<String>,
    _redis: Redis,
}

impl Cluster {
    fn start(redirect: bool) -> Result<Self> {
        let address = free_address()?;
        let redis = Redis::start(address)?;

        let (mut nodes, mut urls) = (Vec::new(), Vec::new());
        for _ in 0..NODES {
            let (listen, mut node) = (free_address()?, Command::new(std::env::current_exe()?));
            node.env(NODE_VARIABLE, "1").env("TICKWIRE_LOG_LEVEL", "error");
            node.args([format!("--listen={listen}"), format!("--redis=redis://{address}")]);
            node.args(redirect.then(|| format!("--public-url=http://{listen}")));
            nodes.push((Process::serve(&node)?.0, node));
            urls.push(format!("ws://{listen}/ws"));
        }
        // Each hears of the others at its next heartbeat.
        sleep(Duration::from_secs(1));
        Ok(Self { nodes, urls, _redis: redis })
    }

    fn restart_each(&mut self) -> Result<()> {
        for (process, command) in &mut self.nodes {
            process.terminate()?;
            *process = Process::serve(command)?.0;
            sleep(BETWEEN_RESTARTS);
        }
        Ok(())
    }

    fn kill_one(&mut self) -> Result<()> {
        drop(self.nodes.remove(0));
        sleep(AFTER_KILL);
        Ok(())
    }
}

/// Has bots play on a new cluster while `event` befalls it.
fn trial(redirect: bool, count: u32, event: fn(&mut Cluster) -> Result<()>) -> Result<(Report, [u32; 3])> {
    let mut cluster = Cluster::start(redirect)?;
    let (urls, seconds) = (cluster.urls.clone(), Duration::from_secs(3600));
    let options = bots::Options {
        urls,
        game: GAME.into(),
        count,
        seconds,
        room: None,
        auth: None,
        transport: bots::Transport::Auto,
        json: false,
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ((all_in, joined), (done, finished)) = (std::sync::mpsc::channel(), oneshot::channel());
    let report = std::thread::scope(|scope| {
        let cluster = &mut cluster;
        let script = scope.spawn(move || {
            joined.recv()?;
            sleep(WARM_UP);
            let outcome = event(cluster);
            let _ = done.send(());
            outcome
        });
        let progress = move |report: &Report| {
            if report.joined + report.failed >= count.into() {
                let _ = all_in.send(());
            }
        };
        let stop = async { finished.await.unwrap_or_default() };
        let report = runtime.block_on(bots::measure(&options, Behaviour::of::<Auditor>(), progress, stop));
        script.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| report)
    })?;
    eprintln!("{report}");
    ensure!(report.failed == 0 && report.resumed > 0, "the bots did not all join, or none had to resume");
    Ok((report, [&MISCOUNTED, &REPLACED, &UNDONE].map(|count| count.swap(0, Relaxed))))
}

pub fn run(bots: u32) -> Result<Value> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    let mut figures = json!({ "bots": bots });
    for (way, redirect) in [("relayed", false), ("redirected", true)] {
        let judged =
            |name: &str, value: u64, most: f64| judge(&format!("{way}, {name}"), value as f64, '≤', most);

        eprintln!("\nfailover, {way}: a rolling restart");
        let (restart, [miscounted, replaced, undone]) = trial(redirect, bots, Cluster::restart_each)?;
        judged("restart: players lost", restart.lost + u64::from(replaced), 0.0);
        judged("restart: players with a command lost or repeated", miscounted.into(), 0.0);
        judged("restart: commands undone", undone.into(), 0.0);
        judged("restart: longest gap, ms", restart.longest_gap_ms, 500.0);

        eprintln!("\nfailover, {way}: kill -9");
        let (kill, [_, replaced_by_kill, undone_by_kill]) = trial(redirect, bots, Cluster::kill_one)?;
        let rewound = u64::from(undone_by_kill * 1000 / COMMANDS_PER_SECOND);
        judged("kill: players lost", kill.lost + u64::from(replaced_by_kill), 0.0);
        judged("kill: everyone back, ms", kill.longest_gap_ms, 8000.0);
        judged("kill: play undone, ms", rewound, 2000.0);

        figures[way] = json!({
            "rooms": restart.rooms.len(),
            "restart": {
                "lost": restart.lost, "entities_replaced": replaced, "miscounted": miscounted, "commands_undone": undone,
                "decode_errors": restart.decode_errors, "longest_gap_ms": restart.longest_gap_ms,
            },
            "kill": {
                "lost": kill.lost, "entities_replaced": replaced_by_kill, "undone_ms": rewound,
                "decode_errors": kill.decode_errors, "longest_gap_ms": kill.longest_gap_ms,
            },
        });
    }
    Ok(figures)
}
