//! Users who trade, travel, drop their connections and log in twice.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tickwire::CloseCode;
use tickwire::client::{Connection, Event, Join};
use tickwire::prelude::Rng;
use tokio::time::{Instant, sleep, timeout_at};

use super::books::Books;
use super::game::{Ask, Request, TOWNS, Town};
use crate::soak::tally::Tally;

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Crowd {
    pub urls: Vec<String>,
    pub users: usize,
    pub books: Books,
    pub tally: Tally,
    /// The next request is to make its hook panic.
    pub wants_panic: AtomicBool,
    pub is_over: AtomicBool,
    pub last_request: AtomicU64,
}

impl Crowd {
    fn any_user(&self, rng: &mut Rng) -> String {
        format!("user-{}", rng.range(0..self.users))
    }

    /// A town and a mine have the same types, so one kind of client does for both.
    fn log_in(&self, user: &str, town: &str, rng: &mut Rng) -> Connection<Town> {
        let join = Join::new("town").room(town).auth(user).patience(PATIENCE).unsmoothed();
        let join = self.urls.iter().fold(join, Join::or_url);
        Connection::open(&self.urls[rng.range(0..self.urls.len())], join)
    }

    fn request(&self, rng: &mut Rng) -> Request {
        let ask = match rng.range(0..100) {
            _ if self.wants_panic.swap(false, Relaxed) => Ask::Botch,
            0..30 => Ask::Give,
            30..55 => Ask::Deposit,
            55..75 => Ask::Withdraw,
            75..83 => Ask::CashOut,
            83..91 => Ask::Mail(self.any_user(rng)),
            91..98 => Ask::Travel(any_town(rng).to_owned()),
            _ => Ask::Dig,
        };
        let most = if matches!(ask, Ask::CashOut) { 3 } else { 200 };
        Request { number: self.last_request.fetch_add(1, Relaxed), gold: rng.range(1..most), ask }
    }

    /// One login, through any number of transfers, until it is closed or its time is up.
    async fn visit(&self, user: &str, length: Duration, rng: &mut Rng) {
        let (mut room, mut asked) = (self.log_in(user, any_town(rng), rng), HashMap::new());
        let (end, mut next_request) = (Instant::now() + length, Instant::now());
        while Instant::now() < end && !self.is_over.load(Relaxed) {
            let Ok(event) = timeout_at(next_request, room.next_event()).await else {
                next_request = Instant::now() + Duration::from_millis(rng.range(20..400));
                if room.is_complete() {
                    let request = self.request(rng);
                    asked.extend(
                        [request.number]
                            .into_iter()
                            .zip(room.request(request))
                            .map(|(number, id)| (id, number)),
                    );
                }
                continue;
            };
            match event {
                Some(Event::Reply { request, result }) => {
                    self.tally.count(if result.is_ok() { "replies" } else { "outcomes unknown" }, 1);
                    if let Some((step, number)) = result.ok().zip(asked.remove(&request)) {
                        self.books.note(user, step, &[number], &self.tally);
                    }
                }
                Some(Event::Profile(hero)) => self.books.note(user, hero.steps, &hero.recent, &self.tally),
                Some(Event::Transferred(transfer)) if rng.chance(0.9) => {
                    self.tally.count("transfers followed", 1);
                    (room, asked) = (room.follow(transfer), HashMap::new());
                }
                Some(Event::Closed(close)) => match close.code {
                    CloseCode::Transferred => self.tally.count("transfers not followed", 1),
                    CloseCode::Replaced => self.tally.count("seats replaced by a second login", 1),
                    CloseCode::BadProfile => self.tally.fault("a profile was refused", close),
                    _ => self.tally.count("seats lost or refused", 1),
                },
                Some(_) => {}
                None => return,
            }
        }
        // The others vanish, and leave their seats to expire.
        if rng.chance(0.7) {
            let _ = timeout_at(Instant::now() + Duration::from_secs(5), room.close()).await;
        }
    }

    /// Window `number` is that user's own. Each window past the last user logs in as any of them.
    pub async fn play(self: Arc<Self>, number: usize, mut rng: Rng) {
        while !self.is_over.load(Relaxed) {
            let (user, most) = if number < self.users {
                (format!("user-{number}"), 30_000)
            } else {
                (self.any_user(&mut rng), 2000)
            };
            self.visit(&user, Duration::from_millis(rng.range(200..most)), &mut rng).await;
            sleep(Duration::from_millis(rng.range(0..800))).await;
        }
    }

    /// Moves what is in each town's chest to a profile.
    pub async fn empty_chests(&self, rng: &mut Rng) {
        for town in TOWNS {
            let withdraw = async {
                loop {
                    if let Ok(mut room) = self.log_in("collector", town, rng).joined().await {
                        let _ = room.request(Request { number: 0, gold: 0, ask: Ask::Withdraw });
                        while let Some(event) = room.next_event().await {
                            match event {
                                Event::Reply { result: Ok(_), .. } => return room.close().await,
                                Event::Reply { .. } => break,
                                _ => {}
                            }
                        }
                    }
                    sleep(Duration::from_millis(500)).await;
                }
            };
            if timeout_at(Instant::now() + PATIENCE, withdraw).await.is_err() {
                self.tally.fault("a town stayed shut", town);
            }
        }
    }
}

fn any_town(rng: &mut Rng) -> &'static str {
    TOWNS[rng.range(0..TOWNS.len())]
}
