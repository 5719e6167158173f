//! A bot that plays as the arcade's own do, but comes and goes, stops reading, and loses its connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tickwire::bots::{Bot, Rng};
use tickwire::client::internals::ClientInternals;
use tickwire::client::{Client, Close, CloseCode, Connection, Event, Join, Status, WebSocket};
use tickwire_arcade::{balls, brawl, cells, patrol};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use super::cluster::LEASE;
use super::copies::Copies;
use super::tally::Tally;
use super::vault::{self, Order, Vault};
use super::witness::{self, Witness};

const ACT_EVERY: Duration = Duration::from_millis(100);
/// The chance of a stall, and of a cut, each time that a bot acts: each comes about every 100 s.
const MISHAP: f64 = 0.001;
/// Bots ask for new rooms this often, so that rooms open and close throughout.
const WAVE: Duration = Duration::from_secs(120);
/// A bot that has had no complete state for this long is stuck.
const PATIENCE: Duration = Duration::from_secs(90);

/// The server gives up on a client that is this late with its hello.
const STARVED: Duration = Duration::from_secs(5);

/// What all the bots share.
pub struct Crowd {
    urls: Vec<String>,
    started: Instant,
    ends: Instant,
    witness: Witness,
    copies: Copies,
    pub tally: Tally,
    /// Bots that have a seat.
    pub playing: AtomicUsize,
}

impl Crowd {
    pub fn new(urls: Vec<String>, length: Duration) -> Self {
        let (started, witness, tally, playing) =
            (Instant::now(), Witness::default(), Tally::default(), 0.into());
        Self { urls, started, ends: started + length, witness, copies: Copies::default(), tally, playing }
    }

    fn join(&self, game: &str) -> Join {
        let wave = self.started.elapsed().as_secs() / WAVE.as_secs();
        Join::new(game).filter("wave", wave.to_string()).unsmoothed().patience(PATIENCE)
    }

    fn open<B: Bot>(&self, game: &str, number: usize, rng: &mut Rng) -> (B, Connection<B::Game>) {
        let (bot, options) = B::new(number);
        let join = self.join(game).options(&options);
        let mut urls = self.urls.clone();
        rng.shuffle(&mut urls);
        let join = urls[1..].iter().fold(join, Join::or_url);
        // A bot's game goes by its last digit, so this puts half of each game's bots on each transport.
        match number / 10 % 2 {
            0 => (bot, Connection::open(&urls[0], join)),
            _ => (bot, Connection::over(WebSocket::default(), &urls[0], join)),
        }
    }
}

fn seconds(rng: &mut Rng, range: std::ops::Range<f32>) -> Duration {
    Duration::from_secs_f32(rng.range(range))
}

/// Bots that get no CPU lose their seats through no fault of the server, so the run must say when that happened.
pub async fn watch_for_starvation(crowd: Arc<Crowd>) {
    while Instant::now() < crowd.ends {
        let asleep = Instant::now();
        sleep(ACT_EVERY).await;
        if asleep.elapsed() > STARVED {
            let detail = format!(
                "a bot waited {:.0?} to run; free the machine, or use fewer --bots",
                asleep.elapsed()
            );
            crowd.tally.fault("too little CPU", detail);
        }
    }
}

/// Visits one room after another until the run ends.
pub async fn live(crowd: Arc<Crowd>, number: usize) {
    let mut rng = Rng::new(number as u64);
    sleep(seconds(&mut rng, 0.0..10.0)).await;
    while Instant::now() < crowd.ends {
        let visit = Visit { crowd: &crowd, number, rng: &mut rng, seated: None };
        match number % 10 {
            _ if number.is_multiple_of(25) => visit.play::<vault::Banker>(vault::GAME, true).await,
            0..4 => visit.play::<cells::Grazer>("cells", false).await,
            4..7 => visit.play::<balls::Roller>("balls", true).await,
            7..9 => visit.play::<brawl::Brawler>("brawl", false).await,
            _ => visit.play::<patrol::Prowler>("patrol", true).await,
        }
        sleep(seconds(&mut rng, 0.0..0.5)).await;
    }
}

/// Joins the fullest open room of the game that can panic, and has it do so. Returns the room.
pub fn cause_panic(crowd: &Crowd) -> Result<String> {
    let mut vandal = Connection::<Vault>::open(&crowd.urls[0], crowd.join(vault::GAME));
    let (started, mut room) = (Instant::now(), None);
    while !matches!(vandal.status(), Status::Closed(_)) {
        ensure!(started.elapsed() < PATIENCE, "the player who asked for a panic was never removed");
        vandal.poll();
        if room.is_none() && vandal.is_complete() {
            room = vandal.room_id().map(str::to_owned);
            crowd.tally.note_panic(Instant::now(), room.as_deref().unwrap_or_default());
            vandal.send(Order::Panic)?;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let status = vandal.status();
    ensure!(
        matches!(status, Status::Closed(close) if close.code == CloseCode::RoomFailed),
        "a panic gave {status:?}"
    );
    room.context("it was never seated")
}

struct Visit<'a> {
    crowd: &'a Crowd,
    number: usize,
    rng: &'a mut Rng,
    /// When the bot asked for its seat, and when it was given it.
    seated: Option<(Instant, Instant)>,
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.crowd.playing.fetch_sub(self.seated.is_some().into(), Relaxed);
    }
}

impl Visit<'_> {
    /// `sees_all` says that every player of this game is sent every entity.
    async fn play<B: Bot>(mut self, game: &str, sees_all: bool) {
        let Crowd { tally, witness, .. } = self.crowd;
        let (mut bot, mut room) = self.crowd.open::<B>(game, self.number, self.rng);
        let (mut whole, mut compared) = (Instant::now(), None);
        let leaves = self.crowd.ends.min(whole + seconds(self.rng, 20.0..160.0));
        let mut acts = interval(ACT_EVERY);
        acts.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            let due = tokio::select! {
                biased;
                _ = acts.tick() => true,
                () = room.changed() => false,
            };
            while let Some(event) = room.poll_event() {
                match &event {
                    Event::Joined { resumed: false, .. } => self.take_seat(game, room.room_id(), whole),
                    Event::Closed(close) if self.seated.is_some() => {
                        return self.lose_room(game, room.room_id(), close);
                    }
                    Event::Closed(close) => return tally.fault("turned away", format!("{game}: {close}")),
                    _ => {}
                }
                bot.event(&mut room, event);
            }
            if *room.status() != Status::Connected || !room.is_complete() {
                if whole.elapsed() > PATIENCE {
                    return tally.fault("stuck", format!("{game} {:?}: {:?}", room.room_id(), room.status()));
                }
                continue;
            }
            whole = Instant::now();
            if room.tick().0.is_multiple_of(witness::EVERY)
                && compared.replace(room.tick()) != Some(room.tick())
            {
                match witness.compare(&room, sees_all) {
                    Ok(values) => tally.count("values compared", values),
                    Err(difference) => tally.fault("divergence", format!("{game}: {difference}")),
                }
            }
            if whole > leaves {
                return self.leave(game, room).await;
            } else if due {
                if self.rng.chance(0.25) {
                    self.look_for_copies(game, &room);
                }
                bot.act(&mut room, self.rng);
                self.suffer(&mut room).await;
            }
        }
    }

    fn look_for_copies<G: tickwire::protocol::Contract>(&self, game: &str, room: &Client<G>) {
        let Some(seat) = room.player().and(room.seat()) else { return };
        // A token ends in the epoch of the room that gave it.
        let epoch = seat
            .resume
            .token
            .rsplit('.')
            .next()
            .and_then(|epoch| epoch.parse().ok())
            .expect("a token has an epoch");
        let overlap = self.crowd.copies.note(&seat.room, epoch, room.tick(), Instant::now());
        if overlap > LEASE {
            self.crowd
                .tally
                .fault("two copies of a room", format!("{game} {}: for {overlap:.1?}", seat.room));
        }
    }

    /// `whole` is when the bot last had a complete state, or else when it set out.
    fn take_seat(&mut self, game: &str, room: Option<&str>, whole: Instant) {
        let Crowd { tally, playing, .. } = self.crowd;
        if let Some((asked, given)) = self.seated.replace((whole, Instant::now())) {
            let (age, away) = (given.elapsed(), whole.elapsed());
            tally.lose_seat(
                room.unwrap_or_default(),
                asked,
                given,
                format!("{game} {room:?}: {age:.1?} old, after {away:.1?} away"),
            );
        } else {
            playing.fetch_add(1, Relaxed);
            tally.count("joins", 1);
        }
    }

    fn lose_room(&self, game: &str, room: Option<&str>, close: &Close) {
        let (tally, detail) = (&self.crowd.tally, format!("{game}: {close}"));
        match self.seated {
            // The seat was gone, and the room had no other.
            Some((asked, given)) if close.code == CloseCode::RoomFull => {
                tally.lose_seat(room.unwrap_or_default(), asked, given, detail)
            }
            _ => tally.fault("lost seat", detail),
        }
    }

    async fn suffer<G: tickwire::protocol::Contract>(&mut self, room: &mut Connection<G>) {
        if self.rng.chance(MISHAP) {
            self.crowd.tally.count("stalls", 1);
            sleep(seconds(self.rng, 1.0..10.0)).await;
        } else if self.rng.chance(MISHAP) {
            self.crowd.tally.count("cuts", 1);
            // The socket is dropped with no goodbye, and with whatever was in flight.
            room.disconnected("cut by the soak", Duration::ZERO);
            room.flush();
            sleep(seconds(self.rng, 0.0..3.0)).await;
        }
    }

    async fn leave<G: tickwire::protocol::Contract>(&mut self, game: &str, room: Connection<G>) {
        let (tally, stats) = (&self.crowd.tally, room.stats());
        tally.count("frames", stats.frames);
        tally.count("resumes", stats.resumes);
        if stats.decode_errors > 0 {
            tally.fault(
                "divergence",
                format!("{game}: {} messages could not be decoded", stats.decode_errors),
            );
        }
        if self.rng.chance(0.1) {
            tally.count("seats abandoned", 1);
        } else if timeout(PATIENCE, room.close()).await.is_ok() {
            tally.count("leaves", 1);
        } else {
            tally.fault("stuck", format!("{game}: the server never agreed to a leave"));
        }
    }
}
