//! Runs the bots, a task each.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tickwire_client::{Connection, Event, Join, Stats, Status, Transfer, WebSocket};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, interval_at, sleep, timeout};

use super::random::RandomBot;
use super::report::Histogram;
use super::{ACT_EVERY, Bot, Options, Report, Rng, Transport};

/// How many bots may be joining at once. More would only overflow the server's accept queue.
const JOINING: u32 = 64;
/// A bot with no state after this long has failed.
const JOIN_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a bot takes at the end to finish resuming, and then to give up its seat.
const LEAVE_DEADLINE: Duration = Duration::from_secs(5);
/// The pause before a bot that lost its seat joins again.
const REJOIN_PAUSE: Duration = Duration::from_secs(1);
/// A bot on its way between rooms waits out an outage for as long as one in a room does.
const TRANSFER_PATIENCE: Duration = Duration::from_secs(300);
/// More distinct problems than this are counted together.
const MAX_PROBLEMS: usize = 20;

/// A stay in one room. It ends with the run, with a transfer, or with a problem.
type Stay<'a> = Pin<Box<dyn Future<Output = Result<Option<Transfer>, String>> + Send + 'a>>;

/// A kind of [`Bot`], whatever its game. The default sends random values that fit the server's schema.
#[derive(Clone, Copy)]
pub struct Behaviour(fn(&mut RunningBot, Option<Transfer>) -> Stay<'_>);

impl Behaviour {
    /// Bots that play as `B` does.
    pub fn of<B: Bot>() -> Self {
        Self(|bot, transfer| Box::pin(bot.play::<B>(transfer)))
    }
}

impl Default for Behaviour {
    fn default() -> Self {
        Self::of::<RandomBot>()
    }
}

/// What all the bots share.
struct Swarm {
    options: Options,
    /// By game.
    behaviours: BTreeMap<String, Behaviour>,
    started: Instant,
    stopping: AtomicBool,
    /// The counts that change rarely.
    report: Mutex<Report>,
    frames: AtomicU64,
    bytes: AtomicU64,
    joins: Histogram,
    gaps: Histogram,
    round_trips: Histogram,
}

/// The totals at the moment from which rates are counted.
#[derive(Clone, Copy)]
struct Totals {
    at: Instant,
    frames: u64,
    bytes: u64,
    frozen: Duration,
}

impl Swarm {
    /// If a whole wave has failed and none has joined, fails the bots from `next` on, who would only wait out the same fault.
    fn give_up(&self, next: usize) -> bool {
        let mut report = self.report.lock();
        let hopeless = report.joined == 0 && report.failed >= JOINING.into();
        if hopeless {
            let rest = u64::from(self.options.count) - next as u64;
            report.failed += rest;
            report.problems.insert("untried, as none of the first got in".to_owned(), rest);
        }
        hopeless
    }

    fn totals(&self) -> Totals {
        let [frames, bytes] = [&self.frames, &self.bytes].map(|total| total.load(Relaxed));
        Totals { at: Instant::now(), frames, bytes, frozen: self.gaps.frozen() }
    }

    fn report(&self, from: Totals, to: Totals) -> Report {
        let (report, gap_ms) = (self.report.lock().clone(), self.gaps.percentiles());
        let client_seconds = ((to.at - from.at).as_secs_f64() * report.joined as f64).max(f64::MIN_POSITIVE);
        Report {
            updates_per_second: (to.frames - from.frames) as f64 / client_seconds,
            bytes_per_client_per_second: (to.bytes - from.bytes) as f64 / client_seconds,
            longest_gap_ms: gap_ms.max,
            gap_ms,
            frozen_percent: (100.0 * (to.frozen - from.frozen).as_secs_f64() / client_seconds).min(100.0),
            join_ms: self.joins.percentiles(),
            round_trip_ms: self.round_trips.percentiles(),
            seconds: (to.at - self.started).as_secs_f64(),
            ..report
        }
    }
}

/// Runs bots until their time is up or `stop` completes, giving `progress` the last second's figures as they go.
pub async fn measure(
    options: &Options,
    behaviour: Behaviour,
    progress: impl FnMut(&Report),
    stop: impl Future<Output = ()>,
) -> Report {
    measure_across(options, [(options.game.clone(), behaviour)].into(), progress, stop).await
}

/// As [`measure`], with a behaviour for each game that bots may be sent to.
pub(super) async fn measure_across(
    options: &Options,
    behaviours: BTreeMap<String, Behaviour>,
    mut progress: impl FnMut(&Report),
    stop: impl Future<Output = ()>,
) -> Report {
    let swarm = Arc::new(Swarm {
        options: options.clone(),
        behaviours,
        started: Instant::now(),
        stopping: AtomicBool::new(false),
        report: Mutex::new(Report {
            transports: [("datagram", 0), ("websocket", 0)].into(),
            ..Report::default()
        }),
        frames: AtomicU64::new(0),
        bytes: AtomicU64::new(0),
        joins: Histogram::default(),
        gaps: Histogram::default(),
        round_trips: Histogram::default(),
    });
    let (mut bots, mut from) = (JoinSet::new(), swarm.totals());
    let play = async {
        let turns = Arc::new(Semaphore::new(JOINING as usize));
        for number in 0..options.count as usize {
            let joining = turns.clone().acquire_owned().await.ok();
            if swarm.give_up(number) {
                break;
            }
            let bot = RunningBot {
                swarm: swarm.clone(),
                number,
                joining,
                lost: false,
                rooms: BTreeSet::new(),
                rng: Rng::new(number as u64),
                heard: None,
                guest: None,
            };
            bots.spawn(bot.live());
        }
        drop(turns.acquire_many(JOINING).await);
        from = swarm.totals();
        if swarm.report.lock().joined > 0 {
            sleep(options.seconds).await;
        }
    };
    let show = async {
        let second = Duration::from_secs(1);
        let (mut seconds, mut last) = (interval_at(swarm.started + second, second), swarm.totals());
        seconds.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            seconds.tick().await;
            let now = swarm.totals();
            progress(&swarm.report(std::mem::replace(&mut last, now), now));
        }
    };
    tokio::select! {
        () = play => {}
        () = show => {}
        () = stop => {}
    }
    let to = swarm.totals();
    swarm.stopping.store(true, Relaxed);
    bots.join_all().await;
    swarm.report(from, to)
}

struct RunningBot {
    swarm: Arc<Swarm>,
    number: usize,
    /// Held until it has first joined or failed.
    joining: Option<OwnedSemaphorePermit>,
    lost: bool,
    rooms: BTreeSet<String>,
    rng: Rng,
    /// When it last had an update.
    heard: Option<Instant>,
    guest: Option<String>,
}

impl RunningBot {
    async fn live(mut self) {
        while !self.swarm.stopping.load(Relaxed) {
            let Err(problem) = self.travel().await else { break };
            self.suffer(problem);
            if self.joining.is_some() {
                return;
            }
            sleep(REJOIN_PAUSE).await;
        }
    }

    /// Joins the run's game, and goes wherever it is sent from there.
    async fn travel(&mut self) -> Result<(), String> {
        let mut transfer: Option<Transfer> = None;
        loop {
            let game = transfer.as_ref().map_or(&self.swarm.options.game, |transfer| &transfer.game);
            let behaviour = self.swarm.behaviours.get(game).copied().unwrap_or_default();
            transfer = behaviour.0(self, transfer).await?;
            if transfer.is_none() {
                return Ok(());
            }
            self.swarm.report.lock().transfers += 1;
        }
    }

    fn suffer(&mut self, problem: String) {
        let mut report = self.swarm.report.lock();
        if std::mem::replace(&mut self.lost, true) {
            return;
        }
        *if self.joining.is_some() { &mut report.failed } else { &mut report.lost } += 1;
        let listed = report.problems.len() < MAX_PROBLEMS || report.problems.contains_key(&problem);
        *report.problems.entry(if listed { problem } else { "other".to_owned() }).or_default() += 1;
    }

    fn dial<B: Bot>(&self, transfer: Option<Transfer>) -> (B, Connection<B::Game>) {
        let (Options { urls, game, room, auth, transport, .. }, (bot, options)) =
            (&self.swarm.options, B::new(self.number));
        let mut urls = urls.iter().cycle().skip(self.number % urls.len().max(1)).take(urls.len());
        let first = urls.next().map_or("", String::as_str);
        let join = match transfer {
            Some(transfer) => Join::reserved(transfer).patience(TRANSFER_PATIENCE),
            None => room.iter().fold(Join::new(game), Join::room),
        };
        let join = urls.fold(join.options(&options).unsmoothed(), Join::or_url);
        let join = auth.iter().fold(self.guest.iter().fold(join, Join::guest), Join::auth);
        match transport {
            Transport::Websocket => (bot, Connection::over(WebSocket::default(), first, join)),
            Transport::Auto | Transport::Datagram => (bot, Connection::open(first, join)),
        }
    }

    /// Plays in one room until the run ends or the bot is sent on, or returns why it could not.
    async fn play<B: Bot>(&mut self, transfer: Option<Transfer>) -> Result<Option<Transfer>, String> {
        let (swarm, dialled) = (self.swarm.clone(), Instant::now());
        let (mut bot, mut room) = self.dial::<B>(transfer);
        let (mut counted, mut seated) = (Stats::default(), false);
        let mut acts = pin!(interval(ACT_EVERY));
        acts.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let (mut stopped, mut arrived) = (None, None);
        loop {
            let due = tokio::select! {
                biased;
                _ = acts.tick() => true,
                () = room.changed() => false,
            };
            let (now, stats) = (Instant::now(), room.stats());
            // The wait for the first state is the join's time, and no gap in play.
            if stats.frames > counted.frames && (self.heard.is_some() || room.is_complete()) {
                self.heard.replace(now).into_iter().for_each(|last| swarm.gaps.record(now - last));
            }
            self.count(std::mem::replace(&mut counted, stats), stats);
            while let Some(event) = room.poll_event() {
                match &event {
                    Event::Joined { resumed: false, .. } if std::mem::replace(&mut seated, true) => {
                        let problem = "the seat was gone when the bot came back".to_owned();
                        // One that has failed to join must not go on and count as joined too.
                        if self.joining.is_some() {
                            return Err(problem);
                        }
                        self.suffer(problem);
                    }
                    Event::Complete => arrived = Some(now - dialled),
                    Event::Closed(close) => {
                        arrived
                            .into_iter()
                            .for_each(|took| self.arrive(room.room_id().unwrap_or_default(), took));
                        self.guest = room.guest().map(str::to_owned);
                        return Transfer::from_close(close).map(Some).ok_or_else(|| close.to_string());
                    }
                    _ => {}
                }
                bot.event(&mut room, event);
            }
            let awaits_datagrams = swarm.options.transport == Transport::Datagram
                && self.joining.is_some()
                && room.loss().is_none();
            if let Some(took) = arrived.take_if(|_| !awaits_datagrams) {
                self.arrive(room.room_id().unwrap_or_default(), took);
            }
            if !due {
                continue;
            }
            let connected = *room.status() == Status::Connected;
            if self.joining.is_some() && now - dialled > JOIN_TIMEOUT {
                let awaited = if arrived.is_some() { "datagram" } else { "state" };
                return Err(format!("no {awaited} came within {JOIN_TIMEOUT:?}"));
            } else if swarm.stopping.load(Relaxed)
                && (connected || now - *stopped.get_or_insert(now) > LEAVE_DEADLINE)
            {
                self.heard.iter().for_each(|&last| swarm.gaps.raise_max(now - last));
                *swarm.report.lock().transports.entry(room.transport()).or_default() += u64::from(connected);
                timeout(LEAVE_DEADLINE, room.close()).await.ok();
                return if connected { Ok(None) } else { Err("still not connected at the end".to_owned()) };
            } else if connected && room.is_complete() {
                bot.act(&mut room, &mut self.rng);
            }
        }
    }

    fn count(&self, before: Stats, now: Stats) {
        self.swarm.frames.fetch_add(now.frames - before.frames, Relaxed);
        self.swarm.bytes.fetch_add(now.bytes_received - before.bytes_received, Relaxed);
        if now.pongs > before.pongs {
            self.swarm.round_trips.record(now.last_round_trip);
        }
        if (now.resumes, now.decode_errors) != (before.resumes, before.decode_errors) {
            let mut report = self.swarm.report.lock();
            report.resumed += now.resumes - before.resumes;
            report.decode_errors += now.decode_errors - before.decode_errors;
        }
    }

    fn arrive(&mut self, room: &str, took: Duration) {
        let mut report = self.swarm.report.lock();
        if self.rooms.insert(room.to_owned()) {
            *report.rooms.entry(room.to_owned()).or_default() += 1;
        }
        if self.joining.is_some() {
            report.joined += 1;
            self.swarm.joins.record(took);
            self.joining = None;
        }
    }
}
