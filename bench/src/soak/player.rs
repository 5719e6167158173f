//! A bot that plays as the arcade's own do, but comes and goes, stops reading, and loses its connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tickwire::bots::{Bot, Rng};
use tickwire::client::{Close, CloseCode, Connection, Event, Join, Status};
use tickwire_arcade::{balls, brawl, cells, patrol};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use super::tally::Tally;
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
    pub tally: Tally,
    /// Bots that have a seat.
    pub playing: AtomicUsize,
}

impl Crowd {
    pub fn new(urls: Vec<String>, length: Duration) -> Self {
        let (started, witness, tally, playing) =
            (Instant::now(), Witness::default(), Tally::default(), 0.into());
        Self { urls, started, ends: started + length, witness, tally, playing }
    }

    fn open<B: Bot>(&self, game: &str, number: usize, rng: &mut Rng) -> (B, Connection<B::Game>) {
        let (bot, options) = B::new(number);
        let wave = self.started.elapsed().as_secs() / WAVE.as_secs();
        let join = Join::new(game)
            .options(&options)
            .filter("wave", wave.to_string())
            .unsmoothed()
            .patience(PATIENCE);
        let mut urls = self.urls.clone();
        rng.shuffle(&mut urls);
        (bot, Connection::open(&urls[0], urls[1..].iter().fold(join, Join::or_url)))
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
            0..4 => visit.play::<cells::Grazer>("cells", false).await,
            4..7 => visit.play::<balls::Roller>("balls", true).await,
            7..9 => visit.play::<brawl::Brawler>("brawl", false).await,
            _ => visit.play::<patrol::Prowler>("patrol", true).await,
        }
        sleep(seconds(&mut rng, 0.0..0.5)).await;
    }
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
                    Event::Closed(close) if self.seated.is_some() => return self.lose_room(game, close),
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
                bot.act(&mut room, self.rng);
                self.suffer(&mut room).await;
            }
        }
    }

    /// `whole` is when the bot last had a complete state, or else when it set out.
    fn take_seat(&mut self, game: &str, room: Option<&str>, whole: Instant) {
        let Crowd { tally, playing, .. } = self.crowd;
        if let Some((asked, given)) = self.seated.replace((whole, Instant::now())) {
            let (age, away) = (given.elapsed(), whole.elapsed());
            tally.lose_seat(asked, given, format!("{game} {room:?}: {age:.1?} old, after {away:.1?} away"));
        } else {
            playing.fetch_add(1, Relaxed);
            tally.count("joins", 1);
        }
    }

    fn lose_room(&self, game: &str, close: &Close) {
        let (tally, detail) = (&self.crowd.tally, format!("{game}: {close}"));
        match self.seated {
            // The seat was gone, and the room had no other.
            Some((asked, given)) if close.code == CloseCode::RoomFull => {
                tally.lose_seat(asked, given, detail)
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
