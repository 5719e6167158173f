//! Profiles and transfers across two nodes.

use tickwire::client::{Connection, Event, Join, Status};
use tickwire::prelude::*;
use tickwire::{Options, Running};

use crate::rig::{CloseCode, Redis, SharedStore, eventually};

#[derive(Data, Default, Debug, PartialEq)]
struct Wallet {
    gold: u32,
}

#[derive(Data, Default)]
struct Bank;

#[game]
impl Game for Bank {
    type Profile = Wallet;
    type Arrival = u32;
    type Params = u32;
    /// Earns one gold, or else takes it all to a new room that adds this much.
    type Request = Option<u32>;

    fn settings() -> Settings {
        Settings { send_profile: true, ..Settings::default() }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _: ()) {
        let gold = room.take_arrival(player).map_or(0, |gold| gold + room.params());
        room.profile_mut(player).unwrap().gold += gold;
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, bonus: Option<u32>) {
        let wallet = room.profile_mut(ticket.player()).unwrap();
        match bonus {
            None => wallet.gold += 1,
            Some(bonus) => {
                let (gold, vault) = (std::mem::take(&mut wallet.gold), room.make_room::<Self>(bonus));
                room.transfer(ticket.player(), vault, gold);
            }
        }
        room.reply(ticket, Ok(()));
    }

    fn unclaimed(gold: u32, wallet: &mut Wallet) {
        wallet.gold += gold;
    }
}

fn node(redis: &Redis) -> Running {
    let by_token =
        |login: Login| async { Ok(Identity { user: login.token.unwrap(), ..Identity::default() }) };
    let options =
        Options { redis: Some(redis.url.clone()), lease: Duration::from_secs(60), ..Options::ephemeral() };
    let node = Server::new().game::<Bank>("bank").auth(by_token).start(options).unwrap();
    redis.skip_healing();
    node
}

fn enter(node: &Running, join: Join) -> Connection<Bank> {
    Connection::open(&node.socket_url(), join.auth("ann"))
}

#[track_caller]
fn until(client: &mut Connection<Bank>, condition: impl Fn(&Connection<Bank>) -> bool) {
    eventually(|| {
        client.poll();
        condition(client)
    });
}

#[track_caller]
fn until_gold(client: &mut Connection<Bank>, gold: u32) {
    until(client, |client| client.profile() == Some(Wallet { gold }));
}

fn wait<T>(call: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(call)
}

#[test]
fn a_profile_is_edited_once_from_any_node_and_goes_to_the_newer_login() {
    let redis = Redis::start();
    let one = node(&redis);
    let mut first = enter(&one, Join::new("bank").room("a"));
    until_gold(&mut first, 0);
    let other = node(&redis);
    let grant =
        |node: &Running| wait(node.edit_profile("ann", "order-1", |wallet: &mut Wallet| wallet.gold += 10));
    let made: Vec<bool> = std::thread::scope(|scope| {
        let calls = [&one, &other, &one, &other].map(|node| scope.spawn(move || grant(node).unwrap()));
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    assert_eq!(made.iter().filter(|&&made| made).count(), 1);
    first.request(None).unwrap();
    until_gold(&mut first, 11);
    assert_eq!(wait(other.profile("ann")).unwrap(), Some(Wallet { gold: 11 }));

    until_gold(&mut enter(&other, Join::new("bank").room("b")), 11);
    until(
        &mut first,
        |first| matches!(first.status(), Status::Closed(close) if close.code == CloseCode::Replaced),
    );
}

#[test]
fn a_player_follows_a_transfer_to_a_made_room_though_their_first_node_has_stopped() {
    let redis = Redis::start();
    let (one, other) = (node(&redis), node(&redis));
    let made = wait(one.make_room::<Bank>(5, [("ann".to_owned(), 20)])).unwrap();
    let mut client = enter(&one, Join::reserved(made.reservations["ann"].clone()));
    until_gold(&mut client, 25);
    client.request(Some(100)).unwrap();
    until(&mut client, |client| matches!(client.status(), Status::Closed(_)));
    let events = client.events();
    assert!(events.iter().any(|event| matches!(event, Event::Reply { result: Ok(()), .. })));
    let transfer =
        events.into_iter().find_map(|event| if let Event::Transferred(to) = event { Some(to) } else { None });
    one.stop().unwrap();
    until_gold(&mut enter(&other, Join::reserved(transfer.unwrap())), 125);
}

#[test]
fn a_room_whose_lease_was_taken_behind_its_back_stores_nothing_more_and_loses_that_seat() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options { data: folder.path().into(), ..Options::ephemeral() };
    let node = Server::new().game::<Bank>("bank").start(options).unwrap();
    let mut client = Connection::<Bank>::open(&node.socket_url(), Join::new("bank"));
    until_gold(&mut client, 0);
    client.request(None).unwrap();
    until_gold(&mut client, 1);

    let database = rusqlite::Connection::open(folder.path().join("rooms.sqlite")).unwrap();
    let restore =
        r#"UPDATE records SET stamp = 'restored', value = '{"gold":70}' WHERE collection = 'profile:Wallet'"#;
    assert_eq!(database.execute(restore, []), Ok(1));
    client.request(None).unwrap();
    until(
        &mut client,
        |client| matches!(client.status(), Status::Closed(close) if close.code == CloseCode::Replaced),
    );
    assert!(!client.events().iter().any(|event| matches!(event, Event::Profile(Wallet { gold: 2 }))));
    assert_eq!(wait(node.profile(client.user().unwrap())).unwrap(), Some(Wallet { gold: 70 }));
}
