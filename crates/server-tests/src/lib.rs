//! A game in which each player adds up numbers, so that a lost or repeated command shows in the sum.

pub mod lobby;
pub mod vaults;

use tickwire::prelude::*;

#[derive(Data, Debug, Clone, PartialEq)]
pub enum Order {
    Add {
        amount: u32,
    },
    /// Tells every room of the game.
    Shout {
        text: String,
    },
    /// Shouts within the room, after some slow work.
    Ponder {
        text: String,
    },
    /// Makes every tick take this long.
    Toil {
        milliseconds: u32,
    },
    /// Gives the player's counter this many bytes to carry.
    Hoard {
        bytes: u32,
    },
    Lock,
    Panic,
    /// Makes every tick panic, from when it is in a checkpoint.
    Doom,
    /// Moves the player's total to the ledger, which takes this long.
    Bank {
        milliseconds: u32,
    },
    /// Shouts within the room, after work that only reads.
    LookUp {
        text: String,
    },
}

/// One build of the game. Each extra field goes on `Counter`.
macro_rules! build {
    ($module:ident { $($field:ident: $type:ty),* }) => {
        pub mod $module {
            use super::*;

            #[derive(Replicate, Default, Debug)]
            pub struct Counter {
                pub total: u32,
                pub user: String,
                pub admin: bool,
                pub hoard: String,
                $(pub $field: $type,)*
            }

            #[derive(Data, Default)]
            pub struct Tally {
                toil: u32,
                doomed: bool,
            }

            #[game]
            impl Game for Tally {
                type Kinds = (Counter,);
                type Command = Order;
                type Call = String;
                type Event = String;

                fn settings() -> Settings {
                    let persistent = std::env::var_os("TALLY_PERSISTENT").is_some();
                    let seat_timeout = std::env::var("TALLY_SEAT_SECONDS").map_or(120, |text| text.parse().unwrap());
                    let (seat_timeout, empty_timeout) = (Duration::from_secs(seat_timeout), Duration::from_secs(1));
                    Settings { capacity: 4, spectators: 4, persistent, seat_timeout, empty_timeout, ..Settings::default() }
                }

                fn create(&mut self, room: &mut Room<Self>) {
                    room.subscribe("shouts");
                }

                fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _: ()) {
                    let Identity { user, admin, .. } = room.identity(player).cloned().unwrap_or_default();
                    room.set_label(player, format!("{} {player}", room.id()));
                    room.spawn(Counter { user, admin, ..Counter::default() }).avatar_of(player).stays();
                }

                fn command(&mut self, room: &mut Room<Self>, player: PlayerId, order: Order) {
                    let Some(counter) = room.avatar_mut::<Counter>(player) else { return };
                    match order {
                        Order::Add { amount } => counter.total += amount,
                        Order::Shout { text } => room.announce("shouts", text),
                        Order::Ponder { text } => room.work(ponder(text), "interrupted".to_owned()),
                        Order::Toil { milliseconds } => self.toil = milliseconds,
                        Order::Hoard { bytes } => counter.hoard = "x".repeat(bytes as usize),
                        Order::Lock => room.set_locked(true),
                        Order::Panic => panic!("as ordered"),
                        Order::Doom => room.work(async { "doomed".to_owned() }, "doomed".to_owned()),
                        Order::Bank { milliseconds } => {
                            let line = format!("banked {}", std::mem::take(&mut counter.total));
                            room.work(enter_in_ledger(line, milliseconds), "interrupted".to_owned());
                        }
                        Order::LookUp { text } => room.fetch(ponder(text), "interrupted".to_owned()),
                    }
                }

                fn event(&mut self, room: &mut Room<Self>, text: String) {
                    self.doomed |= text == "doomed";
                    if text == "interrupted" {
                        note(room, "was interrupted", 0);
                    }
                    room.call(To::All, text);
                }

                fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {
                    assert!(room.metadata("leave panics for") != Some(&player.to_string()), "as ordered");
                    note(room, &format!("left {player}"), 0);
                }

                fn close(&mut self, room: &mut Room<Self>) {
                    assert!(room.metadata("close panics").is_none(), "as ordered");
                    note(room, "closed", 500);
                }

                fn notice(&mut self, room: &mut Room<Self>, notice: Notice<String>) {
                    if let What::Published(text) = notice.what {
                        room.call(To::All, text);
                    }
                }

                fn tick(&mut self, _: &mut Room<Self>) {
                    assert!(!self.doomed, "as ordered");
                    std::thread::sleep(Duration::from_millis(self.toil.into()));
                }
            }
        }
    };
}

build!(first { retired: u32 });
build!(next { added: Vec<String> });

/// Enters a line in the ledger, if there is one.
fn note<G: Game<Event = String>>(room: &mut Room<G>, line: &str, milliseconds: u32) {
    if std::env::var_os("TALLY_LEDGER").is_some() {
        room.work(enter_in_ledger(line.to_owned(), milliseconds), String::new());
    }
}

/// The ledger stands for a game's own database. It is the file that `TALLY_LEDGER` names.
async fn enter_in_ledger(line: String, milliseconds: u32) -> String {
    tokio::time::sleep(Duration::from_millis(milliseconds.into())).await;
    let ledger = std::fs::File::options().append(true).open(std::env::var_os("TALLY_LEDGER").unwrap());
    std::io::Write::write_all(&mut ledger.unwrap(), format!("{line}\n").as_bytes()).unwrap();
    line
}

async fn ponder(text: String) -> String {
    match text.as_str() {
        "for ever" => std::future::pending().await,
        "panic" => panic!("as ordered"),
        _ => tokio::time::sleep(Duration::from_millis(50)).await,
    }
    text
}

/// Compiles the README's example.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/leaderboards.md")]
struct Leaderboards;

/// Compiles the guide's examples.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/between-rooms.md")]
struct BetweenRooms;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/matchmaking.md")]
struct MatchmakingPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rooms.md")]
struct RoomsPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/testing.md")]
struct TestingPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/accounts.md")]
struct AccountsPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/effects.md")]
struct EffectsPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/routes.md")]
struct RoutesPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/new-builds.md")]
struct NewBuilds;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/unsaved-state.md")]
struct UnsavedState;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/players.md")]
struct Players;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/predicted-spawns.md")]
struct PredictedSpawns;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/attachment.md")]
struct Attachment;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/replay.md")]
struct ReplayPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/netcode.md")]
struct NetcodePage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust-client.md")]
struct RustClientPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/serving.md")]
struct ServingPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/admin.md")]
struct AdminPage;
