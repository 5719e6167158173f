//! What a new build makes of a stored room's names and missing values.

use std::collections::{BTreeMap, BTreeSet};

use crate::sandbox::{TestRoom, millis};
use tickwire::prelude::*;

/// A game that holds one `T`.
#[derive(Data)]
struct Vault<T, const PERSISTENT: bool>(T);

#[game]
impl<T: Data, const PERSISTENT: bool> Game for Vault<T, PERSISTENT> {
    fn settings() -> Settings {
        Settings { persistent: PERSISTENT, ..Settings::default() }
    }
}

/// Deploys a build whose new rooms hold `fresh` over a room that holds `stored`.
fn deploy<const PERSISTENT: bool, Old: Data, New: Data + Clone + Sync>(
    stored: Old,
    fresh: New,
) -> Result<New, String> {
    let mut test = TestRoom::builder(|| Vault::<Old, PERSISTENT>(Old::blank())).build();
    test.edit(|game, _| game.0 = stored);
    let test =
        test.upgrade(move || Vault::<New, PERSISTENT>(fresh.clone())).map_err(|error| error.to_string())?;
    Ok(test.game().0.clone())
}

fn ordinary<New: Data + Clone + Sync>(stored: impl Data) -> Result<New, String> {
    deploy::<false, _, _>(stored, New::blank())
}

pub fn persistent<New: Data + Clone + Sync>(stored: impl Data) -> Result<New, String> {
    deploy::<true, _, _>(stored, New::blank())
}

#[derive(Data, Debug, Clone, PartialEq)]
struct Coins {
    coins: u32,
}

#[derive(Data, Debug, Clone, PartialEq)]
struct Money {
    #[net(was = "gold", was = "coins")]
    money: u64,
}

#[derive(Data, Debug, Clone, PartialEq)]
struct Both {
    coins: u32,
    money: u32,
}

#[test]
fn a_field_that_says_what_it_was_keeps_its_value_forwards_and_back() {
    assert_eq!(persistent(Coins { coins: 500 }), Ok(Money { money: 500 }));
    assert_eq!(persistent(Money { money: 500 }), Ok(Coins { coins: 500 }));
    assert!(
        ordinary::<Money>(Both { coins: 1, money: 2 }).unwrap_err().contains("game.coins: the room has both")
    );
}

#[test]
fn a_field_that_is_renamed_or_moved_without_a_word_is_refused_by_name() {
    #[derive(Data, Debug, Clone)]
    struct Unsaid {
        money: u32,
    }
    #[derive(Data, Debug, Clone)]
    struct Moved {
        wallet: Coins,
    }
    let error = ordinary::<Vec<Unsaid>>(vec![Coins { coins: 500 }]).unwrap_err();
    assert!(error.contains("game.coins: this build has no such field, and has a new `money`"), "{error}");
    assert!(error.contains(r#"#[net(was = "coins")]"#), "{error}");
    assert!(
        ordinary::<Moved>(Coins { coins: 500 })
            .unwrap_err()
            .contains("game.coins: it seems to have moved to `wallet`")
    );
    assert!(ordinary::<Vec<Unsaid>>(Vec::<Coins>::new()).is_ok());
}

#[test]
fn a_persistent_room_loses_a_field_only_if_the_source_says_so() {
    #[derive(Data, Debug, Clone, PartialEq)]
    #[net(dropped = "money")]
    struct Said {
        coins: u32,
        gems: u32,
    }
    let stored = || Both { coins: 1, money: 2 };
    assert_eq!(ordinary(stored()), Ok(Coins { coins: 1 }));
    assert!(
        persistent::<Coins>(stored()).unwrap_err().contains(r#"put #[net(dropped = "money")] on `Coins`"#)
    );
    assert!(persistent::<()>(stored()).unwrap_err().contains("game: this build has `()`"));
    assert_eq!(persistent(stored()), Ok(Said { coins: 1, gems: 0 }));
    assert_eq!(persistent(Coins { coins: 1 }), Ok(Both { coins: 1, money: 0 }));
}

/// Declares a struct for each list of fields.
macro_rules! records {
    ($($name:ident { $($field:ident: $ty:ty),* })*) => {$(
        #[derive(Data, Debug, Clone, Default, PartialEq)]
        struct $name { $($field: $ty),* }
    )*};
}

#[test]
fn a_rename_is_refused_even_if_the_type_changes_with_it() {
    #[derive(Data)]
    struct Before<T> {
        level: u8,
        old: T,
    }
    #[derive(Data, Clone)]
    struct After<T> {
        level: u8,
        new: T,
    }
    fn is_refused<New: Data + Clone + Sync>(old: impl Data) -> bool {
        let error = ordinary::<After<New>>(Before { level: 1, old }).err();
        error
            .inspect(|error| assert!(error.contains("game.old: this build has no such field"), "{error}"))
            .is_some()
    }
    records!(Cell { col: i32, row: i32 });
    let refused = [
        is_refused::<u32>(0.5f32),
        is_refused::<u32>(Some(5u32)),
        is_refused::<Vec<String>>("Ann".to_owned()),
        is_refused::<u8>(vec![5u32]),
        is_refused::<BTreeMap<String, u64>>(5u32),
        is_refused::<BTreeMap<PlayerId, u8>>(vec![PlayerId(1)]),
        is_refused::<Cell>(Vec2::ONE),
        is_refused::<Cell>(5u32),
    ];
    assert_eq!(refused, [true; 8]);
    let unrelated = [
        is_refused::<Vec<String>>(5u32),
        is_refused::<u32>(vec!["Ann".to_owned()]),
        is_refused::<Cell>(true),
    ];
    assert_eq!(unrelated, [false; 3]);
}

#[test]
fn a_record_whose_fields_are_all_replaced_is_refused() {
    records!(Cell { col: i32, row: i32 } Place { name: String } Nothing {});
    assert!(ordinary::<Cell>(Vec2::ONE).unwrap_err().contains("game.x: this build has no such field"));
    assert!(ordinary::<Place>(Vec2::ONE).unwrap_err().contains("game.x: this build has no such field"));
    assert_eq!(ordinary(Vec2::ONE), Ok(Nothing {}));
}

#[test]
fn a_field_that_moves_between_records_that_both_builds_have_is_refused() {
    records! {
        Bank { open: bool }
        Outside { coins: u32, bank: Bank }
        Filled { open: bool, coins: u32 }
        Inside { bank: Filled }
        Removed { bank: Bank }
        Twice { coins: u32, bank: Filled }
    }
    let error = ordinary::<Inside>(Outside::default()).unwrap_err();
    assert!(error.contains("game.coins: it seems to have moved to `coins` in `Filled`"), "{error}");
    let error = ordinary::<Outside>(Inside::default()).unwrap_err();
    assert!(error.contains("game.bank.coins: it seems to have moved to `coins` in `Outside`"), "{error}");
    assert!(ordinary::<Removed>(Outside::default()).is_ok());
    assert!(ordinary::<Inside>(Twice::default()).is_ok());
}

#[test]
fn a_type_that_takes_no_attributes_is_refused_with_a_cure_that_works() {
    records!(Solid { at: Vec3 } Flat { at: Vec2 });
    #[derive(Data, Clone)]
    #[net(dropped = "at")]
    struct Afresh {
        spot: Vec2,
    }
    for error in [
        persistent::<Flat>(Solid::default()).unwrap_err(),
        persistent::<(u8, u8)>((1u8, 2u8, 3u8)).unwrap_err(),
    ] {
        assert!(
            error.contains("give the field that holds it a new name") && !error.contains("dropped ="),
            "{error}"
        );
    }
    assert!(persistent::<Afresh>(Solid::default()).is_ok());
}

#[derive(Data, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum OldHat {
    Cap,
    Fez,
}

#[derive(Data, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[net(dropped = "Fez")]
enum Hat {
    Cap,
}

#[derive(Data, Debug, Clone, PartialEq)]
struct Account<H> {
    coins: u32,
    hat: H,
}

#[test]
fn a_dropped_variant_leaves_the_option_or_the_collection_that_it_is_an_entry_of() {
    let (cap, fez) = (OldHat::Cap, OldHat::Fez);
    assert_eq!(persistent(vec![fez, cap]), Ok(vec![Hat::Cap]));
    assert_eq!(persistent(BTreeMap::from([(1u8, fez), (2, cap)])), Ok(BTreeMap::from([(2u8, Hat::Cap)])));
    assert_eq!(persistent(BTreeMap::from([(fez, 1u8), (cap, 2)])), Ok(BTreeMap::from([(Hat::Cap, 2u8)])));
    assert_eq!(
        persistent(vec![Account { coins: 9, hat: Some(fez) }]),
        Ok(vec![Account { coins: 9, hat: None::<Hat> }])
    );
}

#[test]
fn a_dropped_variant_never_takes_the_values_around_it() {
    let account = || Account { coins: 9, hat: OldHat::Fez };
    let errors = [
        persistent::<BTreeMap<u8, Account<Hat>>>(BTreeMap::from([(1u8, account())])).err(),
        ordinary::<Vec<Account<Hat>>>(vec![account()]).err(),
        ordinary::<Option<Account<Hat>>>(Some(account())).err(),
        ordinary::<Vec<(u8, Hat)>>(vec![(1u8, OldHat::Fez)]).err(),
        ordinary::<Vec<[Hat; 2]>>(vec![[OldHat::Cap, OldHat::Fez]]).err(),
        ordinary::<Vec<What<Hat>>>(vec![What::Published(OldHat::Fez)]).err(),
    ];
    for error in errors.map(Option::unwrap_or_default) {
        assert!(error.contains("`Hat` has no variant `Fez`") && error.contains("#[net(was)]"), "{error:?}");
    }
}

#[test]
fn a_value_that_its_new_type_would_change_is_refused() {
    assert!(ordinary::<f32>(16_777_217u32).unwrap_err().contains("16777217 does not fit in f32; convert it"));
    assert!(ordinary::<f32>(1e300f64).unwrap_err().contains("1e300 does not fit in f32; convert it"));
    assert!(ordinary::<BTreeSet<u8>>(vec![1u8, 1]).unwrap_err().contains("the same key"));
    assert!(ordinary::<Quat>(Vec3::X).unwrap_err().contains("this build has a rotation; convert it"));
}

#[test]
fn what_a_save_lacks_is_as_a_new_room_has_it_at_any_depth() {
    #[derive(Data, Debug, Clone, PartialEq)]
    enum Mode<T> {
        Off,
        On(T),
    }
    type Deep<T> = (T, Option<T>, [T; 1], (Mode<T>, BTreeMap<u8, T>));
    fn deep<T: Clone>(purse: T) -> Deep<T> {
        (purse.clone(), Some(purse.clone()), [purse.clone()], (Mode::On(purse.clone()), [(1, purse)].into()))
    }
    let (stored, fresh) = (Coins { coins: 7 }, Both { coins: 100, money: 500 });
    assert_eq!(
        deploy::<true, _, _>(deep(stored.clone()), deep(fresh.clone())),
        Ok(deep(Both { coins: 7, money: 500 }))
    );

    // Nothing that the save has, or has emptied, comes from the new room.
    let emptied: Deep<Coins> = (stored.clone(), None, [stored.clone()], (Mode::Off, [(2, stored)].into()));
    let (_, option, _, rest) = deploy::<true, _, _>(emptied, deep(fresh)).unwrap();
    assert_eq!((option, rest), (None, (Mode::Off, [(2, Both { coins: 7, money: 0 })].into())));
}

#[derive(Replicate)]
struct Orc {
    #[net(position)]
    at: Vec2,
}

#[derive(Replicate)]
struct Bat;

#[derive(Data, Clone)]
enum Alarm {
    Dawn,
    Eclipse,
}

#[derive(Data, Default)]
struct Cave;

#[game]
impl Game for Cave {
    type Kinds = (Orc, Bat);
    type Event = Alarm;
}

#[derive(Replicate)]
#[net(was = "Orc")]
struct Troll {
    #[net(position, was = "at")]
    place: Vec2,
}

#[derive(Data, Debug, Clone, PartialEq)]
#[net(dropped = "Eclipse")]
enum Bell {
    #[net(was = "Dawn")]
    Sunrise,
}

#[derive(Data, Default)]
#[net(dropped = "Bat")]
struct Cavern {
    heard: Vec<What<Bell>>,
}

#[game]
impl Game for Cavern {
    type Kinds = (Troll,);
    type Event = Bell;

    fn settings() -> Settings {
        Settings { persistent: true, ..Settings::default() }
    }

    fn event(&mut self, _: &mut Room<Self>, bell: Bell) {
        self.heard.push(What::Published(bell));
    }

    fn notice(&mut self, _: &mut Room<Self>, notice: Notice<Bell>) {
        self.heard.push(notice.what);
    }
}

#[test]
fn kinds_and_variants_are_renamed_and_dropped_with_their_zones_timers_and_ids() {
    let mut test = TestRoom::<Cave>::new();
    let (orc, bat) = test.edit(|_, room| {
        room.zone::<Orc>("den", Shape::circle(Vec2::ZERO, 1.0));
        room.subscribe("den");
        room.after(millis(100), Alarm::Eclipse);
        room.after(millis(100), Alarm::Dawn);
        room.work(std::future::pending(), Alarm::Eclipse);
        (room.spawn(Orc { at: Vec2::splat(9.0) }).id().entity(), room.spawn(Bat).id().entity())
    });
    let mut test = test.upgrade(Cavern::default).unwrap();
    assert_eq!((test.room()[orc.of::<Troll>()].place, test.room().exists(bat)), (Vec2::splat(9.0), false));
    test.edit(|_, room| room[orc.of::<Troll>()].place = Vec2::ZERO);
    test.run(millis(200));
    assert_eq!(test.game().heard, [What::Entered(orc), What::Published(Bell::Sunrise)]);
    assert_ne!(test.edit(|_, room| room.spawn(Troll { place: Vec2::ONE }).id().entity()), bat);
    test.restart();
}

#[test]
fn two_kinds_do_not_merge() {
    #[derive(Data, Default)]
    struct Lair;
    #[derive(Replicate)]
    struct Troll;
    #[game]
    impl Game for Lair {
        type Kinds = (Orc, Troll);
    }
    let mut test = TestRoom::<Lair>::new();
    test.edit(|_, room| _ = room.spawn(Orc { at: Vec2::ZERO }));
    let error = test.upgrade(Cavern::default).err().unwrap().to_string();
    assert!(error.contains("Orc: this build has no such kind"), "{error}");
}
