//! The JSON that stores keep.

extern crate tickwire_protocol as tickwire;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use serde_json::{Value, json};
use tickwire::json::{StoredType, from_stored, stored_name, to_stored};
use tickwire::{Data, DecodeError, Field, Form, Reader, Type, TypeSpec, Vec2};

#[derive(Data, Debug, PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
#[net(dropped = "Tail")]
enum Slot {
    #[net(was = "Hat")]
    Head,
    Hand,
}

#[derive(Data, Debug, PartialEq)]
#[net(dropped = "Whip")]
enum Item {
    Rope,
    Sword { damage: u8 },
}

#[derive(Data, Debug, PartialEq)]
#[net(dropped = "title")]
struct Hero {
    #[net(was = "coins")]
    gold: u64,
    items: Vec<Item>,
    worn: BTreeMap<Slot, Item>,
    #[net(server_only, default = 3)]
    strikes: u8,
    #[net(default = "nobody")]
    name: String,
    home: Option<(Vec2, bool)>,
}

fn read<T: Data>(json: Value) -> Result<T, String> {
    from_stored(&json.to_string()).map_err(|error| error.to_string())
}

fn comes_back<T: Data + Debug>(value: T) {
    let stored = to_stored(&value);
    assert!(!stored.contains("\\u0000"), "{stored}");
    // Debug tells NaN and negative zero from their neighbours.
    assert_eq!(format!("{:?}", from_stored::<T>(&stored).unwrap()), format!("{value:?}"), "{stored}");
}

#[test]
fn stored_json_is_plain() {
    let hero = Hero {
        gold: u64::MAX,
        items: vec![Item::Rope, Item::Sword { damage: 7 }],
        worn: [(Slot::Hand, Item::Rope)].into(),
        strikes: 1,
        name: "Ann \"the\" bold".into(),
        home: Some((Vec2::new(0.1, 2.0), true)),
    };
    let plain = json!({
        "gold": u64::MAX,
        "items": ["Rope", { "type": "Sword", "damage": 7 }],
        "worn": { "Hand": "Rope" },
        "strikes": 1,
        "name": "Ann \"the\" bold",
        "home": [{ "x": 0.1, "y": 2.0 }, true],
    });
    assert_eq!(to_stored(&hero).parse::<Value>().unwrap(), plain);
    assert_eq!(read(plain), Ok(hero));
}

#[test]
fn every_value_comes_back_exactly() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        comes_back((
            f32::from_bits(rng.u32(..)),
            f64::from_bits(rng.u64(..)),
            rng.i64(..),
            rng.u64(..) as f64,
        ));
        let text: String = (0..4).map(|_| ['\0', '\u{FDD0}', '0', '"', '{', 'é'][rng.usize(..6)]).collect();
        comes_back(BTreeMap::from([(text.clone(), text)]));
    }
    comes_back([f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, f64::MAX, f64::MIN_POSITIVE, -1.8e19]);
    comes_back([f32::NAN, -0.0, f32::MAX, 7.038531e-26, 3e10]);
    comes_back(vec![None, Some(None), Some(Some(None)), Some(Some(Some(())))]);
    comes_back((
        BTreeMap::from([(-1i64, true)]),
        BTreeMap::from([(true, 1u8)]),
        BTreeSet::from([Slot::Head]),
    ));
}

#[test]
fn numbers_may_be_respelt() {
    assert_eq!(from_stored("[5.0, 10000000000, 1e2]"), Ok((5u8, 1e10f32, 100i32)));
    assert_eq!(from_stored(&format!("1{}", "0".repeat(300))), Ok(1e300));
}

#[test]
fn former_names_defaults_and_dropped_names_apply() {
    let hero: Hero = read(json!({
        "coins": 5,
        "title": "Sir",
        "items": [{ "type": "Whip", "length": 2 }, "Rope", "Sword"],
        "worn": { "Hat": "Rope", "Hand": "Whip", "Tail": { "type": "Sword", "damage": 1 } },
    }))
    .unwrap();
    let (items, worn) = (vec![Item::Rope, Item::Sword { damage: 0 }], [(Slot::Head, Item::Rope)].into());
    assert_eq!(hero, Hero { gold: 5, items, worn, strikes: 3, name: "nobody".into(), home: None });
    assert_eq!(read::<Option<Item>>(json!("Whip")), Ok(None));
}

#[test]
fn a_value_that_would_be_lost_is_refused_with_its_path_and_a_cure() {
    for (stored, path, cure) in [
        (json!({ "gems": 1 }), "gems: ", r#"#[net(dropped = "gems")] on `Hero`"#),
        (json!({ "gold": 1, "coins": 2 }), "coins: ", "migrate"),
        (json!({ "gold": "lots" }), "gold: found a string", "migrate"),
        (json!({ "gold": 1.5 }), "gold: 1.5 does not fit", "migrate"),
        (json!({ "gold": null }), "gold: found null", "migrate"),
        (json!({ "strikes": 256 }), "strikes: 256 does not fit", "migrate"),
        (json!({ "items": ["Bow"] }), "items: `Item` has no variant `Bow`", r#"dropped = "Bow""#),
        (json!({ "items": [{ "type": "Sword", "edge": 1 }] }), "items.Sword.edge: ", "on `Sword`"),
        (json!({ "worn": { "Hat": "Rope", "Head": "Rope" } }), "worn: two entries", "migrate"),
        (json!({ "home": [{ "x": 16_777_217 }] }), "home.0.x: 16777217 does not fit", "migrate"),
        (json!({ "home": [{}, true, 3] }), "home.2: ", "old type"),
        (json!({ "$version": 1 }), "a newer build stored it", "run a build"),
    ] {
        let refusal = read::<Hero>(stored).unwrap_err();
        assert!(refusal.starts_with(path) && refusal.contains(cure), "{refusal}");
    }
    assert!(read::<[Item; 3]>(json!(["Whip", "Rope"])).unwrap_err().contains("cannot be dropped alone"));
    assert!(from_stored::<Hero>(&"[".repeat(100_000)).unwrap_err().to_string().starts_with("it is not JSON"));
}

#[test]
fn a_stored_name_has_no_modules_and_outlasts_a_rename() {
    #[derive(Data)]
    #[net(stored_as = "Hero")]
    struct Champion;
    assert_eq!(stored_name::<Hero>(), "Hero");
    assert_eq!(stored_name::<Champion>(), "Hero");
    assert_eq!(stored_name::<Vec<(Item, u8)>>(), "Vec<(Item, u8)>");
}

#[test]
fn a_hand_written_record_reads_its_fields_one_after_another() {
    #[derive(Debug, PartialEq)]
    struct Pouch(u8, Item);

    impl Data for Pouch {
        fn ty(spec: TypeSpec) -> Type {
            Type::record("Pouch", vec![Field::new("size", u8::ty(spec)), Field::new("item", Item::ty(spec))])
        }
        fn blank() -> Self {
            Self(0, Item::Rope)
        }
        fn encode(&self, form: Form, out: &mut Vec<u8>) {
            self.0.encode(form, out);
            self.1.encode(form, out);
        }
        fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
            let Type::Struct { fields, .. } = ty else { return Err(ty.mismatch("a pouch")) };
            Ok(Self(u8::decode(&fields[0].ty, reader)?, Item::decode(&fields[1].ty, reader)?))
        }
    }

    comes_back(Pouch(7, Item::Sword { damage: 2 }));
    assert_eq!(read(json!({ "size": 7 })), Ok(Pouch(7, Item::Rope)));
}

#[test]
fn types_alone_clear_only_changes_that_no_value_can_fail() {
    fn clears<Old: Data, New: Data>() -> bool {
        StoredType::of::<New>().always_reads(&StoredType::of::<Old>().description())
    }
    #[derive(Data)]
    struct Older {
        coins: u32,
        title: String,
        items: [Item; 2],
    }
    #[derive(Data)]
    struct Richer {
        gems: u8,
    }
    #[derive(Data)]
    struct Renamed {
        #[net(was = "gems")]
        jewels: u8,
    }
    assert!(clears::<Older, Hero>() && clears::<Richer, Renamed>() && clears::<u8, Option<i16>>());
    let doubtful = [
        clears::<Richer, Hero>(),
        clears::<Renamed, Richer>(),
        clears::<u32, u16>(),
        clears::<i8, u64>(),
        clears::<Option<u8>, u8>(),
        clears::<Vec<u8>, BTreeSet<u8>>(),
        clears::<Vec<u8>, [u8; 4]>(),
        clears::<Item, Slot>(),
    ];
    assert_eq!(doubtful, [false; 8]);
}
