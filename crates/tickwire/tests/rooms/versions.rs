//! Two builds of one game: the newer loads the older's saves, and serves the older's clients.

mod admission;
mod declarations;
mod migrations;
mod random;
mod stored;
mod time;
mod variants;
mod writes;

use crate::sandbox::{Client, Event, PlayerId, TestRoom, To};
use tickwire::client::internals::ClientInternals;

mod old {
    use tickwire::prelude::*;

    #[derive(Replicate, Debug, PartialEq)]
    pub struct Knight {
        #[net(step = 0.5)]
        pub x: f32,
        pub title: String,
        #[net(owner_writes)]
        pub banner: u8,
    }

    #[derive(Data)]
    pub enum Order {
        Ride { to: u8 },
        Joust,
    }

    #[derive(Data, Debug, PartialEq)]
    pub enum News {
        Arrived { at: u8 },
    }

    #[derive(Data, Default)]
    pub struct Castle {
        pub gold: u16,
        pub moat: bool,
    }

    #[game]
    impl Game for Castle {
        type Kinds = (Knight,);
        type Command = Order;
        type Call = News;

        fn join(&mut self, room: &mut Room<Self>, player: PlayerId, (): ()) {
            room.spawn(Knight { x: 1.5, title: "Sir".into(), banner: 1 }).avatar_of(player);
        }
    }
}

/// It adds a kind, fields and variants ahead of the old ones, removes others, and widens and rounds some differently.
mod new {
    use tickwire::prelude::*;

    #[derive(Replicate)]
    pub struct Dragon {
        pub fire: f32,
    }

    #[derive(Replicate, Debug, PartialEq)]
    pub struct Knight {
        #[net(owner_writes)]
        pub plume: bool,
        pub health: u8,
        #[net(owner_writes)]
        pub banner: u32,
        #[net(step = 0.01)]
        pub x: f32,
    }

    impl Default for Knight {
        fn default() -> Self {
            Self { plume: false, health: 100, banner: 1, x: 1.5 }
        }
    }

    #[derive(Data)]
    pub enum Order {
        Rest,
        Ride { gallop: bool, to: u32 },
    }

    #[derive(Data)]
    pub enum News {
        Roar,
        Arrived { tired: bool, at: u32 },
    }

    #[derive(Data, Default)]
    pub struct Castle {
        pub rides: Vec<u32>,
        pub gold: u64,
    }

    #[game]
    impl Game for Castle {
        type Kinds = (Dragon, Knight);
        type Command = Order;
        type Call = News;

        fn join(&mut self, room: &mut Room<Self>, player: PlayerId, (): ()) {
            room.spawn(Knight::default()).avatar_of(player);
        }

        fn command(&mut self, room: &mut Room<Self>, _: PlayerId, order: Order) {
            if let Order::Ride { to, .. } = order {
                self.rides.push(to);
                room.call(To::All, News::Roar);
                room.call(To::All, News::Arrived { tired: true, at: to });
            }
        }
    }
}

fn old_client_of_new_server() -> (TestRoom<new::Castle, old::Castle>, PlayerId) {
    let mut test = TestRoom::builder(new::Castle::default).check_every_tick().build_for();
    let ann = test.join(());
    (test, ann)
}

#[test]
fn an_old_client_reads_what_it_knows_and_is_understood() {
    let (mut test, ann) = old_client_of_new_server();
    let knight = test[ann].avatar_id::<old::Knight>().unwrap();
    assert_eq!(test[ann].get(knight), Some(old::Knight { x: 1.5, title: String::new(), banner: 1 }));
    test[ann].send(old::Order::Ride { to: 7 }).unwrap();
    test[ann].write(knight, |knight| knight.banner = 200).unwrap();
    test.settle();
    assert_eq!(test.calls(ann), [old::News::Arrived { at: 7 }]);
    assert_eq!(
        (test.room().avatar::<new::Knight>(ann).unwrap().banner, test[ann].stats().unknown_calls),
        (200, 1)
    );
}

#[test]
fn a_command_that_the_server_no_longer_has_is_refused_by_name() {
    let (mut test, ann) = old_client_of_new_server();
    let error = test[ann].send(old::Order::Joust).unwrap_err().to_string();
    assert_eq!(error, "the server would refuse this value: `Order` has no variant \"Joust\"");
}

#[test]
fn a_kind_that_the_client_lacks_is_reported_once() {
    let (mut test, ann) = old_client_of_new_server();
    for _ in 0..3 {
        test.edit(|_, room| room.spawn(new::Dragon { fire: 1.0 }).id());
        test.settle();
    }
    let unknown = |event| if let Event::UnknownKind(kind) = event { Some(kind) } else { None };
    let client: &mut Client<old::Castle> = &mut test[ann];
    assert_eq!(client.events().into_iter().filter_map(unknown).collect::<Vec<_>>(), ["Dragon"]);
}

#[test]
fn a_deploy_keeps_the_match_with_its_clients_and_what_was_in_flight() {
    let mut test = TestRoom::builder(old::Castle::default).check_every_tick().build();
    let ann = test.join(());
    let knight = test[ann].avatar_id::<old::Knight>().unwrap();
    test[ann].events();
    test.edit(|game, room| {
        game.gold = 9;
        room.call(To::All, old::News::Arrived { at: 1 });
    });
    [old::Order::Joust, old::Order::Ride { to: 2 }]
        .into_iter()
        .for_each(|order| test[ann].send(order).unwrap());
    test[ann].write(knight, |knight| knight.banner = 3).unwrap();

    let mut test = test.upgrade(new::Castle::default).unwrap();
    test.settle();
    assert_eq!((test.game().gold, &test.game().rides[..]), (9, &[2][..]));
    assert_eq!(test.room().avatar(ann), Some(&new::Knight { plume: false, health: 100, banner: 3, x: 1.5 }));
    assert!(!test[ann].unread_events().any(|event| matches!(event, Event::Added(_) | Event::Removed { .. })));
    assert_eq!(test.calls(ann), [1, 2].map(|at| old::News::Arrived { at }));
}

#[test]
fn a_save_that_would_lose_data_is_refused_with_the_name_of_what_does_not_fit() {
    let refusal = |change: fn(&mut new::Castle, &mut tickwire::Room<new::Castle>)| {
        let mut test = TestRoom::<new::Castle>::new();
        test.edit(change);
        test.upgrade(old::Castle::default).err().unwrap().to_string()
    };
    assert!(
        refusal(|game, _| game.gold = 1 << 20).contains("game.gold: 1048576 does not fit in u16; convert it")
    );
    assert!(
        refusal(|_, room| _ = room.spawn(new::Dragon { fire: 0.0 }))
            .contains("Dragon: this build has no such kind")
    );
}
