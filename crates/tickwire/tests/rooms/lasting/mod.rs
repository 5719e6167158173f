//! Profiles, effects, transfers and made rooms, in a town and its mines. Gold is only ever moved.

mod model;
mod profiles;
mod transfers;

use tickwire::prelude::*;
use tickwire::testkit::*;

const START: u64 = 100;

#[derive(Data, Debug, Clone, PartialEq)]
struct Hero {
    gold: u64,
    /// The numbers of the requests that this user has made, and that changed anything.
    done: Vec<u32>,
    #[net(server_only)]
    secret: String,
}

impl Default for Hero {
    fn default() -> Self {
        Self { gold: START, done: Vec::new(), secret: String::new() }
    }
}

#[derive(Data, Debug, PartialEq)]
struct Payout(u64);

#[derive(Data, Debug, Default)]
struct Purse(u64);

#[derive(Data, Debug, Clone)]
enum Ask {
    Ping,
    Look,
    /// To the next player in the room.
    Give(u64),
    Deposit(u64),
    Withdraw,
    CashOut(u64),
    /// Answered a tick later.
    CashOutSlowly(u64),
    Travel {
        to: String,
        carrying: u64,
    },
    /// Everyone goes to a new mine.
    Dig {
        depth: u8,
        carrying: u64,
    },
    Bloat,
    /// Takes gold, and then panics.
    Botch(u64),
    CashOutAndClose(u64),
}

#[derive(Data, Default)]
struct Depth(u8);

/// The town is `Place<true>`, and a mine is `Place<false>`. What is left in a mine's chest is paid out when it closes.
#[derive(Data, Default)]
struct Place<const IS_TOWN: bool> {
    chest: u64,
    edits_seen: u32,
}

type Town = Place<true>;
type Mine = Place<false>;

#[game]
impl<const IS_TOWN: bool> Game for Place<IS_TOWN> {
    type Profile = Hero;
    type Effect = Payout;
    type Params = Depth;
    type Arrival = Purse;
    type Options = bool;
    type Request = (u32, Ask);
    type Reply = u64;
    type Call = u32;
    type Event = Ticket;

    fn settings() -> Settings {
        Settings {
            capacity: 8,
            spectators: 1,
            send_profile: true,
            made_by_clients: IS_TOWN,
            seat_timeout: seconds(10.0),
            reservation_timeout: seconds(8.0),
            limits: Limits { profile_bytes: 20_000, ..Limits::default() },
            ..Settings::default()
        }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, is_unwelcome: bool) {
        if is_unwelcome {
            return room.kick(player, "not you");
        }
        self.chest += room.take_arrival(player).map_or(0, |purse| purse.0);
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, (number, ask): (u32, Ask)) {
        let player = ticket.player();
        room.call(To::One(player), number);
        let take = |room: &mut Room<Self>, wanted: u64| {
            let hero = room.profile_mut(player).unwrap();
            hero.done.push(number);
            let taken = wanted.min(hero.gold);
            hero.gold -= taken;
            taken
        };
        let answer = match ask {
            Ask::Ping => 0,
            Ask::Look => room.profile(player).unwrap().gold,
            Ask::Give(gold) => {
                let (players, gold) = (room.players(), take(room, gold));
                let next = players.iter().find(|&&other| other > player).unwrap_or(&players[0]);
                room.profile_mut(*next).unwrap().gold += gold;
                gold
            }
            Ask::Deposit(gold) => {
                self.chest += take(room, gold);
                self.chest
            }
            Ask::Withdraw => {
                take(room, 0);
                room.profile_mut(player).unwrap().gold += self.chest;
                std::mem::take(&mut self.chest)
            }
            Ask::CashOut(gold) | Ask::CashOutSlowly(gold) | Ask::CashOutAndClose(gold) => {
                let gold = take(room, gold);
                room.effect(Payout(gold));
                match ask {
                    Ask::CashOutSlowly(_) => {
                        room.after(millis(30), ticket);
                        return;
                    }
                    Ask::CashOutAndClose(_) => room.close("over"),
                    _ => {}
                }
                gold
            }
            Ask::Travel { to, carrying } => {
                let gold = take(room, carrying);
                room.transfer::<Town>(player, to, Purse(gold));
                gold
            }
            Ask::Dig { depth, carrying } => {
                let (mine, mut gold) = (room.make_room::<Mine>(Depth(depth)), take(room, carrying));
                for player in room.players() {
                    room.transfer(player, mine.clone().team(depth), Purse(std::mem::take(&mut gold)));
                }
                0
            }
            Ask::Bloat => {
                self.chest += take(room, 10);
                room.profile_mut(player).unwrap().secret = "x".repeat(30_000);
                0
            }
            Ask::Botch(gold) => panic!("{} gold is nowhere", take(room, gold)),
        };
        room.reply(ticket, Ok(answer));
    }

    fn event(&mut self, room: &mut Room<Self>, ticket: Ticket) {
        room.reply(ticket, Ok(0));
    }

    fn profile_edited(&mut self, _: &mut Room<Self>, _: PlayerId) {
        self.edits_seen += 1;
    }

    fn unclaimed(purse: Purse, hero: &mut Hero) {
        hero.gold += purse.0;
    }

    fn close(&mut self, room: &mut Room<Self>) {
        if self.chest > 0 {
            room.effect(Payout(self.chest));
        }
    }
}

fn server() -> Server {
    Server::new().game::<Town>("town").game::<Mine>("mine")
}

fn town(id: &str) -> Join {
    Join::new("town").room(id)
}

fn gold(test: &TestServer, user: &str) -> u64 {
    test.stored_profile::<Hero>(user).unwrap_or_default().gold
}

fn ended<G: Game>(test: &TestServer, player: TestPlayer<G>) -> Option<CloseCode> {
    if let Status::Closed(close) = test[player].status() { Some(close.code) } else { None }
}
