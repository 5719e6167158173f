//! Towns and mines, in which gold is only ever moved.

use std::fs::File;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use tickwire::prelude::*;
use tickwire::{Attempt, Board, TaskResult};

use crate::soak::vault::PANIC;

/// Makes this program a node of the run. Its value is the file to which payouts are appended.
pub const PAYOUTS_VARIABLE: &str = "TICKWIRE_SOAK_PAYOUTS";
pub const START: u64 = 10_000;
/// The first is large enough to be stored in increments.
pub const TOWNS: [&str; 5] = ["capital", "north", "south", "east", "west"];
const STEPS: Board = Board::sum("steps");
const REMEMBERED: usize = 32;

#[derive(Data, Clone)]
pub struct Hero {
    pub gold: u64,
    /// How many of this user's requests have been carried out.
    pub steps: u64,
    /// The numbers of the last of those.
    pub recent: Vec<u64>,
}

impl Default for Hero {
    fn default() -> Self {
        Self { gold: START, steps: 0, recent: Vec::new() }
    }
}

/// Gold for the world outside, or for another user wherever they are.
#[derive(Data)]
pub struct Payout {
    gold: u64,
    to_user: Option<String>,
}

#[derive(Data, Default)]
pub struct Purse(u64);

#[derive(Data)]
pub enum Ask {
    /// To the next player in the room.
    Give,
    Deposit,
    Withdraw,
    CashOut,
    Mail(String),
    Travel(String),
    /// Goes to a new mine with the next player.
    Dig,
    /// Takes gold, and then panics.
    Botch,
}

#[derive(Data)]
pub struct Request {
    pub number: u64,
    pub gold: u64,
    pub ask: Ask,
}

/// A town is persistent and keeps its chest. A mine pays its chest out when it closes.
#[derive(Data, Default)]
pub struct Place<const IS_TOWN: bool> {
    chest: u64,
    archive: Vec<u64>,
}

pub type Town = Place<true>;
type Mine = Place<false>;

#[game]
impl<const IS_TOWN: bool> Game for Place<IS_TOWN> {
    type Profile = Hero;
    type Effect = Payout;
    type Arrival = Purse;
    type Request = Request;
    /// Which of the user's steps the request was.
    type Reply = u64;

    fn settings() -> Settings {
        Settings {
            capacity: 200,
            persistent: IS_TOWN,
            made_by_clients: IS_TOWN,
            send_profile: true,
            seat_timeout: Duration::from_secs(10),
            empty_timeout: Duration::from_secs(1),
            reservation_timeout: Duration::from_secs(8),
            ..Settings::default()
        }
    }

    fn create(&mut self, room: &mut Room<Self>) {
        if room.id() == TOWNS[0] {
            self.archive = (0..40_000).map(|_| room.rng().range(0..u64::MAX)).collect();
        }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, (): ()) {
        self.chest += room.take_arrival(player).map_or(0, |purse| purse.0);
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, Request { number, gold, ask }: Request) {
        let (player, players) = (ticket.player(), room.players());
        let next = *players.iter().find(|&&other| other > player).unwrap_or(&players[0]);
        let hero = room.profile_mut(player).expect("a player has a profile");
        let (gold, step) = (gold.min(hero.gold), hero.steps + 1);
        (hero.gold, hero.steps) = (hero.gold - gold, step);
        hero.recent.drain(..(hero.recent.len() + 1).saturating_sub(REMEMBERED));
        hero.recent.push(number);
        room.score(STEPS, player, 1);
        let mut pay = |player, gold| room.profile_mut(player).expect("a player has a profile").gold += gold;
        match ask {
            Ask::Give => pay(next, gold),
            Ask::Deposit => self.chest += gold,
            Ask::Withdraw => pay(player, gold + std::mem::take(&mut self.chest)),
            Ask::CashOut => room.effect(Payout { gold, to_user: None }),
            Ask::Mail(user) => room.effect(Payout { gold, to_user: Some(user) }),
            Ask::Travel(town) => _ = room.transfer::<Town>(player, town, Purse(gold)),
            Ask::Dig => {
                let mine = room.make_room::<Mine>(());
                if next != player {
                    room.transfer(next, mine.clone(), Purse(0));
                }
                room.transfer(player, mine, Purse(gold));
            }
            Ask::Botch => panic!("{PANIC}"),
        }
        room.reply(ticket, Ok(step));
    }

    fn unclaimed(purse: Purse, hero: &mut Hero) {
        hero.gold += purse.0;
    }

    fn close(&mut self, room: &mut Room<Self>) {
        if !IS_TOWN {
            room.effect(Payout { gold: std::mem::take(&mut self.chest), to_user: None });
        }
    }
}

/// One in ten fails once after it has paid, so that it comes again.
async fn pay_out(Payout { gold, to_user }: Payout, attempt: Attempt) -> TaskResult {
    match to_user {
        Some(user) => {
            attempt
                .handle()
                .edit_profile(&user, attempt.key(), move |hero: &mut Hero| hero.gold += gold)
                .await?;
        }
        None => {
            let mut payouts =
                File::options().append(true).open(std::env::var_os(PAYOUTS_VARIABLE).unwrap_or_default())?;
            payouts.write_all(format!("{gold} {}\n", attempt.key()).as_bytes())?;
        }
    }
    if gold % 10 == 1 && attempt.number() == 1 { Err(PANIC.into()) } else { Ok(()) }
}

pub fn serve() -> ExitCode {
    Server::new()
        .game::<Town>("town")
        .game::<Mine>("mine")
        .board(STEPS)
        .effects::<Payout>(pay_out)
        .auth(|login| async move { Ok(Identity { user: login.token.ok_or("no token")?, ..Identity::default() }) })
        .run()
}
