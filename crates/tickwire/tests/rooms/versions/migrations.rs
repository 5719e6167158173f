//! Defaults and `migrate` steps, which must do the same to a persistent room and to a profile.

use std::collections::BTreeMap;
use std::fmt::Debug;

use tickwire::__protocol::json::{from_stored, to_stored};
use tickwire::prelude::*;
use tickwire::testkit::TestRoom;

use super::stored::persistent;

/// What a build that has `New` makes of a stored value.
#[track_caller]
fn load<New: Data + Clone + Sync + PartialEq + Debug>(stored: impl Data) -> Result<New, [String; 2]> {
    match (from_stored::<New>(&to_stored(&stored)), persistent::<New>(stored)) {
        (Err(profile), Err(room)) => Err([profile.to_string(), room]),
        (profile, room) => {
            assert_eq!(profile.as_ref().ok(), room.as_ref().ok(), "{profile:?} {room:?}");
            Ok(room.unwrap())
        }
    }
}

#[track_caller]
fn assert_refused<New: Data + Clone + Sync + PartialEq + Debug>(stored: impl Data, reason: &str) {
    for refusal in load::<New>(stored).unwrap_err() {
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[derive(Data, Debug, Clone, PartialEq)]
struct First {
    gold: f32,
    name: String,
    level: u8,
}

#[derive(Data)]
struct Crowns {
    gold: f32,
}

#[derive(Data)]
struct Pence {
    gold: u64,
}

fn to_pence(old: Crowns) -> Pence {
    assert!(old.gold >= 0.0, "in debt");
    Pence { gold: (old.gold * 100.0) as u64 }
}

#[derive(Data, Debug, Clone, PartialEq)]
#[net(migrate(1 = to_pence))]
struct Second {
    gold: u64,
    name: String,
    level: u8,
}

fn double(old: Pence) -> Pence {
    Pence { gold: old.gold * 2 }
}

#[derive(Data)]
struct OneName {
    name: String,
    level: u8,
}

#[derive(Data)]
struct TwoNames {
    given: String,
    family: String,
}

fn split_name(old: OneName) -> TwoNames {
    let (given, family) = old.name.split_once(' ').unwrap_or_default();
    TwoNames { given: given.into(), family: format!("{family} {}", old.level) }
}

#[derive(Data, Debug, Clone, PartialEq)]
#[net(migrate(1 = to_pence, 2 = double, 3 = split_name))]
struct Third {
    #[net(was = "gold")]
    money: u64,
    given: String,
    family: String,
    level: u16,
    #[net(default = 20)]
    slots: u8,
}

fn first() -> First {
    First { gold: 1.5, name: "Ann Lee".into(), level: 2 }
}

fn third() -> Third {
    Third { money: 300, given: "Ann".into(), family: "Lee 2".into(), level: 2, slots: 20 }
}

#[test]
fn each_step_runs_once_whichever_builds_a_value_has_been_through() {
    let second = load::<Second>(first()).unwrap();
    assert_eq!(second.gold, 150);
    assert_eq!(load(second.clone()), Ok(second.clone()));
    assert_eq!(load(second), Ok(third()));
    assert_eq!(load(first()), Ok(third()));
    assert_eq!(load(Third { slots: 0, ..third() }), Ok(Third { slots: 0, ..third() }));
}

#[test]
fn steps_reach_values_at_any_depth() {
    let stored = BTreeMap::from([(1u8, (vec![Some(first()), None], true))]);
    assert_eq!(load(stored), Ok(BTreeMap::from([(1u8, (vec![Some(third()), None], true))])));
}

#[test]
fn an_older_build_refuses_what_a_later_step_has_touched() {
    assert_refused::<First>(
        load::<Second>(first()).unwrap(),
        "a newer build stored it, after a `migrate` step 1",
    );
    assert_refused::<Second>(third(), "step 3 that this build lacks");
}

#[test]
fn a_step_can_be_removed_only_once_no_value_needs_it() {
    #[derive(Data, Debug, Clone, PartialEq)]
    #[net(migrate(2 = double), dropped = "name", dropped = "level")]
    struct Pruned {
        gold: u64,
    }
    assert_eq!(load(load::<Second>(first()).unwrap()), Ok(Pruned { gold: 300 }));
    assert_refused::<Pruned>(first(), "yet to go through the `migrate` step 1");
}

#[test]
fn a_step_leaves_alone_a_value_that_has_none_of_its_fields() {
    #[derive(Data)]
    struct Penniless {}
    #[derive(Data, Debug, Clone, PartialEq)]
    #[net(migrate(1 = double))]
    struct Purse {
        #[net(default = 7)]
        gold: u64,
    }
    assert_eq!(load(Penniless {}), Ok(Purse { gold: 7 }));
}

#[test]
fn a_step_may_give_the_whole_type_but_cannot_overwrite_what_it_did_not_read() {
    #[derive(Data, Debug, Clone, PartialEq, Default)]
    #[net(migrate(1 = Self::from))]
    struct Whole {
        gold: u64,
        level: u8,
    }
    impl Whole {
        fn from(old: Crowns) -> Self {
            Self { gold: old.gold as u64, level: 1 }
        }
    }
    #[derive(Data)]
    struct Levelled {
        gold: f32,
        level: u8,
    }
    assert_eq!(load(Crowns { gold: 3.0 }), Ok(Whole { gold: 3, level: 1 }));
    assert_refused::<Whole>(
        Levelled { gold: 3.0, level: 9 },
        "level: the step `Self::from` would overwrite it",
    );
}

#[test]
fn a_step_that_panics_or_cannot_read_its_fields_refuses_the_value() {
    #[derive(Data)]
    struct Words {
        gold: String,
    }
    assert_refused::<Second>(
        First { gold: -1.0, ..first() },
        "the `migrate` step `to_pence` panicked: in debt",
    );
    assert_refused::<Second>(Words { gold: "some".into() }, "gold: found a string");
}

#[test]
fn a_variant_has_steps_and_defaults_of_its_own() {
    #[derive(Data)]
    enum Old {
        Pay { gold: f32 },
        Greet,
    }
    #[derive(Data, Debug, Clone, PartialEq)]
    enum New {
        Greet {
            #[net(default = "hello")]
            text: String,
        },
        #[net(migrate(1 = to_pence))]
        Pay { gold: u64 },
    }
    let new = vec![New::Pay { gold: 50 }, New::Greet { text: "hello".into() }];
    assert_eq!(load(vec![Old::Pay { gold: 0.5 }, Old::Greet]), Ok(new.clone()));
    assert_eq!(load(new.clone()), Ok(new));
}

#[test]
fn a_step_moves_a_value_between_serde_and_data() {
    #[derive(Data)]
    struct Packed {
        #[net(serde, default = 0.into())]
        gold: std::net::Ipv4Addr,
    }
    fn unpack(old: Packed) -> Pence {
        Pence { gold: old.gold.to_bits().into() }
    }
    #[derive(Data, Debug, Clone, PartialEq)]
    #[net(migrate(1 = unpack))]
    struct Purse {
        gold: u64,
    }
    assert_eq!(load(Packed { gold: 5.into() }), Ok(Purse { gold: 5 }));
}

mod before {
    use super::*;

    #[derive(Replicate)]
    pub struct Chest {
        #[net(server_only)]
        pub gold: f32,
        pub opens: Tick,
    }

    #[derive(Data, Default)]
    pub struct Cave;

    #[game]
    impl Game for Cave {
        type Kinds = (Chest,);

        fn settings() -> Settings {
            Settings { tick: Settings::hertz(10), ..Settings::default() }
        }
    }
}

mod after {
    use super::*;

    #[derive(Data)]
    struct Lock {
        opens: Tick,
    }

    fn delay(old: Lock) -> Lock {
        Lock { opens: old.opens + 10 }
    }

    #[derive(Replicate)]
    #[net(migrate(1 = to_pence, 2 = delay))]
    pub struct Chest {
        #[net(server_only)]
        pub gold: u64,
        pub opens: Tick,
    }

    #[derive(Data, Default)]
    pub struct Cave;

    #[game]
    impl Game for Cave {
        type Kinds = (Chest,);

        fn settings() -> Settings {
            Settings { tick: Settings::hertz(20), ..Settings::default() }
        }
    }
}

#[test]
fn entities_migrate_once_and_their_ticks_are_retimed_once() {
    let mut test = TestRoom::<before::Cave>::new();
    test.edit(|_, room| room.spawn(before::Chest { gold: 2.0, opens: Tick(100) }).id());
    let mut test = test.upgrade(|| after::Cave).unwrap();
    test.restart();
    let chest = test.room().all::<after::Chest>().next().unwrap();
    assert_eq!((chest.gold, chest.opens), (200, Tick(220)));
}
