//! The Rust client and the bots, in games that have profiles and send players to each other.

#[path = "../../src/journey/games.rs"]
mod games;

use std::process::Command;

use tickwire::client::{BoardQuery, Connection, Event, FetchError, Join, Leaderboard, Transfer};
use tickwire_protocol::Contract;

use self::games::{Cave, Climb, Errand, HASTY, Purse, Town, Visitor};
use crate::rig::*;

const PROGRAM: &str = env!("CARGO_BIN_EXE_journey-server");

fn start() -> (Node, String) {
    let node = Node::run(&mut Command::new(PROGRAM), reserve_port());
    let url = format!("ws://{}/ws", node.address);
    (node, url)
}

/// Plays until `pick` takes an event.
#[track_caller]
fn wait_for<G: Contract, T>(room: &mut Connection<G>, mut pick: impl FnMut(Event<G>) -> Option<T>) -> T {
    let mut picked = None;
    eventually(|| {
        room.poll();
        picked = std::iter::from_fn(|| room.poll_event()).find_map(&mut pick);
        picked.is_some()
    });
    picked.unwrap()
}

#[track_caller]
fn arrive<G: Contract>(mut room: Connection<G>) -> Result<Connection<G>, CloseCode> {
    let outcome = wait_for(&mut room, |event| match event {
        Event::Complete => Some(Ok(())),
        Event::Closed(close) => Some(Err(close.code)),
        _ => None,
    });
    outcome.map(|()| room)
}

#[track_caller]
fn follow<G: Contract, H: Contract>(mut room: Connection<G>) -> Connection<H> {
    let transfer =
        wait_for(&mut room, |event| if let Event::Transferred(to) = event { Some(to) } else { None });
    arrive(room.follow(transfer)).unwrap()
}

#[test]
fn a_guest_takes_their_profile_to_another_game_and_back_and_has_it_after_a_crash() {
    let (mut node, url) = start();
    let mut town = arrive(Connection::<Town>::open(&url, Join::new("town"))).unwrap();
    assert_eq!(town.profile(), Some(Purse::default()));
    let user = town.user().unwrap().to_owned();
    town.request(Errand::Earn { gold: 5 }).unwrap();
    let purse = wait_for(&mut town, |event| match event {
        Event::Profile(purse) => Some(purse),
        Event::Reply { .. } => panic!("the reply came before the profile"),
        _ => None,
    });
    assert_eq!(purse, Purse { gold: 5, ..Purse::default() });

    town.request(Errand::Descend).unwrap();
    let mut cave: Connection<Cave> = follow(town);
    assert_eq!((cave.state().depth, cave.user(), cave.profile()), (3, Some(&*user), Some(purse)));
    cave.send(Climb { find: "gem".into() }).unwrap();
    let town: Connection<Town> = follow(cave);
    assert_eq!(town.room_id(), Some("square"));

    let later = Join::new("town").guest(town.guest().unwrap()).patience(PATIENCE);
    drop(town);
    node.kill();
    node.revive();
    let town = arrive(Connection::<Town>::open(&url, later)).unwrap();
    assert_eq!(town.profile(), Some(Purse { gold: 5, finds: vec!["gem".into()], secret: 0 }));
}

#[test]
fn a_new_guest_who_is_sent_on_as_they_join_can_follow() {
    let (_node, url) = start();
    let join = Join::new("town").options(&Visitor { name: HASTY.into() });
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let town = runtime.block_on(Connection::<Town>::connect(&url, join)).unwrap();
    assert_eq!(follow::<_, Cave>(town).state().depth, 3);
}

#[test]
fn a_reservation_from_a_route_seats_its_own_user_alone() {
    let (node, url) = start();
    let town = arrive(Connection::<Town>::open(&url, Join::new("town"))).unwrap();
    let invitation: Transfer =
        serde_json::from_str(&bearing(node.address, "POST /invite", town.guest().unwrap(), "").1).unwrap();
    let stranger = arrive(Connection::<Cave>::open(&url, Join::reserved(invitation.clone())));
    assert_eq!(stranger.err(), Some(CloseCode::BadReservation));
    assert_eq!(arrive(town.switch::<Cave>(Join::reserved(invitation))).unwrap().state().depth, 9);
}

#[test]
fn a_leaderboard_is_read_from_the_top_or_around_a_user_and_a_failure_says_whose_it_is() {
    let (mut node, url) = start();
    let users = [("Ann", 5), ("Bob", 9)].map(|(name, gold)| {
        let mut town =
            arrive(Connection::<Town>::open(&url, Join::new("town").options(&Visitor { name: name.into() })))
                .unwrap();
        town.request(Errand::Earn { gold }).unwrap();
        wait_for(&mut town, |event| matches!(event, Event::Reply { .. }).then_some(()));
        town.user().map(str::to_owned)
    });
    let read = |board: &str, query: BoardQuery| {
        let (mut fetch, mut answer) = (Leaderboard::fetch(&url, board, &query), None);
        eventually(|| {
            answer = fetch.take();
            answer.is_some()
        });
        let entries = answer.unwrap()?.entries.into_iter();
        Ok(Vec::from_iter(
            entries.map(|entry| format!("{} {} {} {}", entry.rank, entry.name, entry.score, entry.you)),
        ))
    };
    assert_eq!(read("earned", BoardQuery::default()).unwrap(), ["1 Bob 9 false", "2 Ann 5 false"]);
    let around = BoardQuery { around: users[0].clone(), count: Some(1), ..BoardQuery::default() };
    assert_eq!(read("earned", around).unwrap(), ["2 Ann 5 true"]);
    assert!(matches!(read("no such/board?", BoardQuery::default()), Err(FetchError::Refused(_))));
    node.kill();
    assert!(matches!(read("earned", BoardQuery::default()), Err(FetchError::Unreachable(_))));
}

#[test]
fn bots_follow_transfers_as_the_same_guests_and_with_each_games_behaviour() {
    let (node, url) = start();
    let mut bots = Process::spawn(Command::new(PROGRAM).args([
        "bots",
        "--url",
        &url,
        "--game",
        "town",
        "--count",
        "3",
        "--seconds",
        "600",
        "--json",
    ]));
    eventually(|| {
        let rooms: Value = serde_json::from_str(&get(node.address, "/api/rooms?game=town").1).unwrap();
        rooms.as_array().unwrap().iter().any(|room| room["id"] == "square" && room["players"] == 3)
    });
    bots.signal("INT");
    assert!(bots.wait().success());
    bots.says("\"seconds\"");
    let report: Value =
        serde_json::from_str(bots.output().lines().find(|line| line.starts_with('{')).unwrap()).unwrap();
    assert_eq!([&report["joined"], &report["transfers"], &report["lost"]], [3, 6, 0]);
}
