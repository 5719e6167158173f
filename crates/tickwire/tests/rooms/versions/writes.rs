//! An old Rust client that writes fields of which it sees only a part.

use std::collections::BTreeMap;

use tickwire::client::SendError;
use tickwire::prelude::*;
use tickwire::testkit::*;

mod old {
    use super::*;

    #[derive(Data, Default)]
    pub struct Gem {
        pub size: u8,
    }

    #[derive(Data)]
    pub enum Hand {
        Empty,
        Holding(Gem),
    }

    #[derive(Replicate)]
    pub struct Miner {
        #[net(owner_writes)]
        pub depth: u8,
        #[net(owner_writes)]
        pub best: Gem,
        #[net(owner_writes)]
        pub worn: Option<Gem>,
        #[net(owner_writes)]
        pub hand: Hand,
        #[net(owner_writes)]
        pub bag: Vec<Gem>,
        #[net(owner_writes)]
        pub shelf: BTreeMap<u8, Gem>,
        #[net(owner_writes)]
        pub poses: Vec<Hand>,
    }

    #[derive(Data, Default)]
    pub struct Mine;

    #[game]
    impl Game for Mine {
        type Kinds = (Miner,);
    }
}

#[derive(Data, Debug, Clone, Copy, PartialEq)]
struct Gem {
    #[net(default = 7)]
    shine: u8,
    size: u8,
}

#[derive(Data, Debug, Clone, PartialEq)]
enum Hand {
    Waving,
    Empty,
    Holding(Gem),
}

#[derive(Replicate, Debug, Clone, PartialEq)]
struct Miner {
    #[net(owner_writes, owner_only, default = "oil".to_owned())]
    lamp: String,
    #[net(owner_writes)]
    depth: u32,
    #[net(owner_writes)]
    best: Gem,
    #[net(owner_writes)]
    worn: Option<Gem>,
    #[net(owner_writes)]
    hand: Hand,
    #[net(owner_writes)]
    bag: Vec<Gem>,
    #[net(owner_writes)]
    shelf: BTreeMap<u8, Gem>,
    #[net(owner_writes)]
    poses: Vec<Hand>,
}

#[derive(Data, Default)]
struct Mine;

#[game]
impl Game for Mine {
    type Kinds = (Miner,);
}

fn gem(shine: u8, size: u8) -> Gem {
    Gem { shine, size }
}

/// Its depth and one of its poses are beyond the old build.
fn miner() -> Miner {
    Miner {
        lamp: "carbide".into(),
        depth: 300,
        best: gem(1, 1),
        worn: Some(gem(2, 1)),
        hand: Hand::Holding(gem(3, 1)),
        bag: vec![gem(4, 1), gem(5, 2), gem(6, 3)],
        shelf: [(1, gem(8, 1)), (2, gem(9, 1))].into(),
        poses: vec![Hand::Waving, Hand::Empty],
    }
}

fn old_owner() -> (TestRoom<Mine, old::Mine>, PlayerId, Id<old::Miner>) {
    let mut test = TestRoom::builder(Mine::default).build_for();
    let ann = test.join(());
    let id = test.edit(|_, room| EntityId::from(room.spawn(miner()).avatar_of(ann).id()));
    test.settle();
    (test, ann, id.of())
}

#[test]
fn a_write_keeps_all_that_the_clients_build_cannot_see() {
    let (mut test, ann, id) = old_owner();
    let grow = |miner: &mut old::Miner| {
        let old::Hand::Holding(held) = &mut miner.hand else { panic!("the hand is empty") };
        for gem in [&mut miner.best, miner.worn.as_mut().unwrap(), held, miner.shelf.get_mut(&2).unwrap()] {
            gem.size = 9;
        }
        miner.shelf.remove(&1);
        miner.bag.remove(0);
    };
    test[ann].write(id, grow).unwrap();
    test[ann].write(id, |miner| miner.bag[0].size = 9).unwrap();
    test[ann].write(id, |miner| miner.bag.push(old::Gem { size: 4 })).unwrap();
    test.settle();
    let expected = Miner {
        best: gem(1, 9),
        worn: Some(gem(2, 9)),
        hand: Hand::Holding(gem(3, 9)),
        bag: vec![gem(5, 9), gem(6, 3), gem(0, 4)],
        shelf: [(2, gem(9, 9))].into(),
        ..miner()
    };
    assert_eq!(test.room().avatar(ann), Some(&expected));
}

#[test]
fn a_change_to_a_collection_with_entries_that_the_client_cannot_read_is_refused() {
    let (mut test, ann, id) = old_owner();
    let refusal = test[ann].write(id, |miner| miner.poses.push(old::Hand::Empty));
    assert!(
        matches!(&refusal, Err(SendError::Invalid(why)) if why.to_string().contains("poses")),
        "{refusal:?}"
    );
}

#[test]
fn writes_made_all_through_a_deploy_keep_what_the_new_build_adds() {
    let mut test = TestRoom::<old::Mine>::new();
    let ann = test.join(());
    let id = test.edit(|_, room| room.spawn(<old::Miner as Data>::blank()).avatar_of(ann).id());
    test.settle();
    test.set_link(ann, Link::new(millis(100), millis(0)));
    let mut test = test.upgrade(Mine::default).unwrap();
    for size in 1..=60 {
        test[ann].write(id, |miner| miner.best.size = size).unwrap();
        test.run_frame();
    }
    test.settle();
    let miner = test.room().avatar::<Miner>(ann).unwrap();
    assert_eq!((&*miner.lamp, miner.best), ("oil", gem(7, 60)));
}
