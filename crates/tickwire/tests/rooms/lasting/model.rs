//! Random play under random faults. Gold is only moved, so its total must never change, and whatever a client was told has
//! been done must be in the store at that very moment.

use std::collections::BTreeMap;

use tickwire::client::{Client, RequestId};

use super::*;

const USERS: [&str; 5] = ["ann", "bob", "cy", "di", "ed"];
const TOWNS: [&str; 3] = ["north", "south", "west"];

struct Window {
    user: &'static str,
    /// A town and a mine have the same types, so one kind of client does for both.
    player: TestPlayer<Town>,
    asked: Vec<(RequestId, u32)>,
}

struct Run {
    test: TestServer,
    rng: Rng,
    windows: Vec<Window>,
    last_number: u32,
    /// By key, the user who is granted one gold.
    grants: BTreeMap<String, &'static str>,
    confirmed: Vec<(&'static str, u32)>,
    transfers: u32,
}

impl Run {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.range(0..items.len())]
    }

    fn log_in(&mut self, user: &'static str, join: Join) {
        self.windows.push(Window { user, player: self.test.connect(user, join), asked: Vec::new() });
    }

    fn is_stored(&self, user: &str, number: u32) -> bool {
        self.test.stored_profile::<Hero>(user).is_some_and(|hero| hero.done.contains(&number))
    }

    /// Checks what clients have been told, follows their transfers, and forgets those that have stopped.
    fn listen(&mut self) {
        for window in std::mem::take(&mut self.windows) {
            for event in self.test[window.player].events() {
                let told = match event {
                    Event::Reply { request, result: Ok(_) } => {
                        window.asked.iter().rfind(|(asked, _)| *asked == request).map(|(_, number)| *number)
                    }
                    Event::Profile(hero) => hero.done.last().copied(),
                    _ => None,
                };
                if let Some(number) = told {
                    assert!(
                        self.is_stored(window.user, number),
                        "{} was told of {number} too soon",
                        window.user
                    );
                    self.confirmed.push((window.user, number));
                }
            }
            match self.test.sent_to(window.player) {
                Some(transfer) if self.rng.chance(0.85) => {
                    let join = self.test[window.player].join_for(transfer).options(&self.rng.chance(0.1));
                    self.transfers += 1;
                    self.log_in(window.user, join);
                }
                _ if ended(&self.test, window.player).is_none() => self.windows.push(window),
                _ => {}
            }
        }
    }

    fn play(&mut self, index: usize) {
        let gold = self.rng.range(1..40);
        let ask = match self.rng.range(0..40) {
            0..=11 => Ask::Give(gold),
            12..=19 => Ask::Deposit(gold),
            20..=27 => Ask::Withdraw,
            28 => Ask::CashOut(gold % 4),
            29 => Ask::CashOutSlowly(gold % 4),
            30..=34 => Ask::Travel { to: self.pick(&TOWNS).into(), carrying: gold },
            35 | 36 => Ask::Dig { depth: 1, carrying: gold },
            37 => Ask::Botch(gold),
            38 => Ask::Bloat,
            _ => Ask::CashOutAndClose(1),
        };
        self.last_number += 1;
        let window = &mut self.windows[index];
        let client: &mut Client<Town> = &mut self.test[window.player];
        window.asked.extend(client.request((self.last_number, ask)).ok().zip(Some(self.last_number)));
    }

    fn grant(&mut self, key: &str) -> bool {
        self.test.edit_profile(self.grants[key], key, |hero: &mut Hero| hero.gold += 1).is_ok()
    }

    fn step(&mut self) {
        let (user, duration) = (self.pick(&USERS), millis(self.rng.range(0..2000)));
        let window = (!self.windows.is_empty()).then(|| self.rng.range(0..self.windows.len()));
        let is_offline = self.windows.iter().all(|window| window.user != user);
        match (self.rng.range(0..200), window) {
            (0, _) => self.test.crash(),
            (1, _) => self.test.crash_in(duration / 10),
            (2 | 3, _) => self.test.restart(),
            (4 | 5, _) => self.test.stop_store_for(duration),
            (6..=9, _) => self.test.set_store_delay(duration / 12),
            (10..=13, _) => {
                let key = format!("order-{}", self.rng.range(0..8));
                self.grants.entry(key.clone()).or_insert(user);
                self.grant(&key);
            }
            (14..=16, Some(index)) => self.test.cut_for(self.windows[index].player, duration),
            (17 | 18, Some(index)) => self.test.reload(self.windows[index].player),
            (19, Some(index)) => self.test[self.windows[index].player].leave(),
            (roll, _) if roll < 24 || is_offline => {
                let join = town(self.pick(&TOWNS));
                self.log_in(user, join);
            }
            (_, Some(index)) => self.play(index),
            (_, None) => {}
        }
        for _ in 0..self.rng.range(0..6) {
            self.test.run_frame();
            self.listen();
        }
    }

    /// Has everyone go, every room close, and every reservation expire.
    fn wind_down(&mut self) {
        self.test.set_store_delay(Duration::ZERO);
        self.test.run(seconds(3.0));
        for key in Vec::from_iter(self.grants.keys().cloned()) {
            assert!(self.grant(&key));
        }
        self.listen();
        self.windows.iter().for_each(|window| self.test[window.player].leave());
        self.test.run(seconds(100.0));
    }
}

#[test]
fn gold_is_never_copied_or_lost_and_nothing_that_a_client_was_told_is_undone() {
    let (mut confirmed, mut transfers) = (0, 0);
    for seed in crate::convergence::seeds(10) {
        println!("seed {seed}");
        let test = TestServer::seeded(server(), seed).link(Link::new(millis(60), millis(40))).allow_failure();
        let (windows, grants, confirmed_now) = Default::default();
        let mut run = Run {
            test,
            rng: Rng::new(seed),
            windows,
            last_number: 0,
            grants,
            confirmed: confirmed_now,
            transfers: 0,
        };
        (0..500).for_each(|_| run.step());
        run.wind_down();

        assert_eq!(run.test.rooms::<Town>().count() + run.test.rooms::<Mine>().count(), 0);
        let kept: u64 = USERS.iter().map(|user| gold(&run.test, user)).sum();
        let paid: u64 = run.test.effects::<Payout>().iter().map(|payout| payout.0).sum();
        assert_eq!(kept + paid, START * USERS.len() as u64 + run.grants.len() as u64);
        assert!(run.confirmed.iter().all(|&(user, number)| run.is_stored(user, number)));
        (confirmed, transfers) = (confirmed + run.confirmed.len(), transfers + run.transfers);
    }
    assert!(confirmed > 500 && transfers > 50, "only {confirmed} confirmations and {transfers} transfers");
}
