mod bots;
mod maps;
mod raiding;
mod town;

use raid::games::raid::Raider;
use raid::games::town::{Order, Party, Visit};
use raid::hero::Hero;
use raid::items::{Item, ItemKind};
use raid::ledger::{Cause, Entry};
use raid::maps::{Dungeon, Maps};
use raid::{Ledger, Raid, Town};
use tickwire::client::{Join, RequestError};
use tickwire::prelude::*;
use tickwire::testkit::*;

fn server() -> TestServer {
    TestServer::new(raid::server(Ledger::Log, None))
}

/// An item whose id is its kind's name.
fn item(kind: ItemKind) -> Item {
    Item { id: format!("{kind:?}"), kind }
}

fn kinds(items: &[Item]) -> Vec<ItemKind> {
    items.iter().map(|item| item.kind).collect()
}

fn visit(test: &mut TestServer, user: &str, hero: Hero) -> TestPlayer<Town> {
    test.set_profile(user, &hero);
    test.join(user, Join::new("town").room("main").options(&Visit { name: user.to_owned() }))
}

/// What a crash would leave of a hero.
fn stored(test: &TestServer, user: &str) -> Hero {
    test.stored_profile(user).unwrap()
}

fn causes(test: &TestServer) -> Vec<Cause> {
    test.effects::<Entry>().iter().map(|entry| entry.cause).collect()
}

#[track_caller]
fn refusal(test: &mut TestServer, player: TestPlayer<Town>, order: Order) -> String {
    match test.ask(player, order) {
        Err(RequestError::Refused(reason)) => reason,
        other => panic!("it was not refused: {other:?}"),
    }
}

fn seat<G: Game>(test: &TestServer, player: TestPlayer<G>) -> PlayerId {
    test[player].player().unwrap()
}

fn party_of(test: &TestServer, player: TestPlayer<Town>) -> (Id<Party>, Party) {
    test[player].each::<Party>().find(|(_, party)| party.members.contains(&seat(test, player))).unwrap()
}

fn team_up(test: &mut TestServer, leader: TestPlayer<Town>, guest: TestPlayer<Town>) {
    test.ask(leader, Order::Invite { guest: seat(test, guest) }).unwrap();
    test.ask(guest, Order::Answer { party: party_of(test, leader).0, accept: true }).unwrap();
    test.settle();
}

fn set_out(test: &mut TestServer, leader: TestPlayer<Town>) -> TestPlayer<Raid> {
    test.ask(leader, Order::SetOut { dungeon: Dungeon::Crypt }).unwrap();
    test.follow(leader)
}

/// Changes a player's raider and their room, as a hook would.
fn edit<T>(
    test: &mut TestServer,
    player: TestPlayer<Raid>,
    change: impl FnOnce(&mut Room<Raid>, Id<Raider>) -> T,
) -> T {
    let (room, player) = (test[player].room_id().unwrap().to_owned(), seat(test, player));
    test.edit::<Raid, T>(&room, |_, room| change(room, room.avatar_id(player).unwrap()))
}

/// Puts a raider on the tile with this character that is nearest to the entrance of the Crypt.
fn move_to(test: &mut TestServer, player: TestPlayer<Raid>, tile: u8) {
    let maps = Maps::load();
    let map = maps.dungeon(Dungeon::Crypt);
    let at = map.places(tile).min_by_key(|at| at.distance(map.entrance()) as u32).unwrap();
    edit(test, player, |room, raider| room[raider].at = at);
}
