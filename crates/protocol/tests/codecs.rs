extern crate tickwire_protocol as tickwire;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use tickwire::*;

fn bytes<T: Data>(value: &T, form: Form) -> Vec<u8> {
    let mut out = Vec::new();
    value.encode(form, &mut out);
    out
}

fn patched<T: Data>(old: &T, new: &T) -> (T, usize) {
    let ty = T::ty(TypeSpec::WIRE);
    let (old, mut change, mut result) = (bytes(old, Form::Wire), Vec::new(), Vec::new());
    patch::diff(&ty, &old, &bytes(new, Form::Wire), &mut change).unwrap();
    let mut reader = Reader::new(&change);
    patch::apply(&ty, &old, &mut reader, &mut result).unwrap();
    reader.finish().unwrap();
    (T::decode(&ty, &mut Reader::new(&result)).unwrap(), change.len())
}

#[test]
fn a_reader_follows_a_lane_through_any_values() {
    let mut rng = fastrand::Rng::with_seed(1);
    for ty in [LaneType::Float, LaneType::Angle { bits: 8 }] {
        let values: Vec<i32> = (0..20_000)
            .map(|step| match ty {
                LaneType::Angle { .. } => rng.i32(-128..128),
                _ if step % 97 == 0 => [i32::MIN, i32::MAX, 0][step % 3],
                _ => rng.i32(..) >> (step / 100 % 32),
            })
            .collect();
        let (mut sender, mut receiver, mut out) = (Lane::default(), Lane::default(), BitWriter::default());
        values.iter().for_each(|&value| sender.write_move(ty, value, &mut out));
        let mut bits = BitReader::new(out.bytes());
        for value in values {
            receiver.read_move(ty, &mut bits).unwrap();
            assert_eq!(receiver.value, value);
        }
        assert_eq!((receiver, bits.position()), (sender, out.position()));
    }
}

#[test]
fn steady_motion_costs_one_bit_a_lane() {
    let (mut lane, mut out) = (Lane { step: 17, ..Lane::default() }, BitWriter::default());
    (1..=100).for_each(|tick| lane.write_move(LaneType::Fixed { step: 0.01 }, tick * 17, &mut out));
    assert_eq!(out.position(), 100);
}

#[test]
fn the_rounding_of_steady_motion_costs_at_most_two_bits_a_lane() {
    for speed in [16.1, 16.5, -3.7] {
        let (mut lane, mut out) = (Lane::default(), BitWriter::default());
        let ty = LaneType::Fixed { step: 1.0 };
        (1..=10).for_each(|tick| lane.write_move(ty, ty.round(f64::from(tick) * speed), &mut out));
        out.clear();
        (11..=110).for_each(|tick| lane.write_move(ty, ty.round(f64::from(tick) * speed), &mut out));
        assert!(out.position() <= 200, "{speed}: {}", out.position());
    }
}

#[test]
fn a_number_that_does_not_fit_saturates_and_says_so() {
    let lane = LaneType::Fixed { step: 0.01 };
    assert_eq!(lane.from_number(-1.236), Ok(-124));
    assert_eq!(lane.from_number(1e30), Err(i32::MAX));
    assert_eq!(lane.from_number(f64::NAN), Err(0));
}

#[test]
fn a_patch_turns_any_collection_into_any_other() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..3000 {
        let spread = [2, 10, 40_000][rng.usize(..3)];
        let old: Vec<u16> = (0..rng.usize(..90)).map(|_| rng.u16(..spread)).collect();
        let mut new = old.clone();
        for _ in 0..rng.usize(..6) {
            let at = rng.usize(..=new.len());
            let end = (at + rng.usize(..4)).min(new.len());
            new.splice(at..end, (0..rng.usize(..4)).map(|_| rng.u16(..spread)).collect::<Vec<_>>());
        }
        assert_eq!(patched(&old, &new).0, new);
        let set = |list: &[u16]| list.iter().copied().collect::<BTreeSet<_>>();
        assert_eq!(patched(&set(&old), &set(&new)).0, set(&new));
        let map = |list: &[u16]| list.chunks(2).map(|c| (c[0], format!("{c:?}"))).collect::<BTreeMap<_, _>>();
        assert_eq!(patched(&map(&old), &map(&new)).0, map(&new));
    }
}

#[test]
fn a_few_changes_to_a_large_collection_cost_a_few_bytes() {
    let old: Vec<u32> = (0..10_000).collect();
    let queue: Vec<u32> = (1..10_001).collect();
    assert!(patched(&old, &queue).1 < 12);
    let tiles: Vec<u8> = (0..10_000).map(|index| (index % 7 / 5) as u8).collect();
    let mut dug = tiles.clone();
    (dug[100], dug[9000]) = (9, 9);
    assert!(patched(&tiles, &dug).1 < 12);
    let scores: BTreeMap<u32, u32> = old.iter().map(|&key| (key, 0)).collect();
    let mut scored = scores.clone();
    scored.insert(5000, 1);
    scored.remove(&7);
    assert!(patched(&scores, &scored).1 < 8);
}

#[derive(Data, Debug, PartialEq)]
enum Order {
    Stop,
    Say(#[net(limit = 5)] String),
    Go {
        #[net(min = -1, max = 0.1)]
        speed: f32,
    },
}

#[test]
fn a_clients_value_must_keep_to_its_bounds() {
    let received = |order: Order| {
        Order::decode(&Order::ty(TypeSpec::WIRE), &mut Reader::untrusted(&bytes(&order, Form::Wire)))
            .map_err(|error| error.to_string())
    };
    assert_eq!(received(Order::Stop), Ok(Order::Stop));
    assert_eq!(received(Order::Go { speed: 0.1 }), Ok(Order::Go { speed: 0.1 }));
    assert_eq!(received(Order::Go { speed: 2.0 }), Err("Go.speed: 2 is outside -1 to 0.1".into()));
    for speed in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        assert!(received(Order::Go { speed }).is_err());
    }
    assert_eq!(
        received(Order::Say("toolong".into())),
        Err("Say.value: a length of 7 is over the limit of 5".into())
    );
}

#[derive(Data, Debug, PartialEq)]
struct Old {
    dropped: Vec<String>,
    score: u8,
    #[net(server_only, step = 1)]
    speed: f32,
}

#[derive(Data, Debug, PartialEq)]
struct New {
    speed: Option<f64>,
    lives: u8,
    score: u64,
}

impl Default for New {
    fn default() -> Self {
        Self { speed: None, lives: 3, score: 0 }
    }
}

#[test]
fn a_saved_value_is_read_by_field_name_and_missing_fields_take_their_default() {
    let saved = bytes(&Old { dropped: vec!["a".into()], score: 9, speed: 0.25 }, Form::Saved);
    let loaded = New::decode(&Old::ty(TypeSpec::SAVED), &mut Reader::new(&saved));
    assert_eq!(loaded, Ok(New { speed: Some(0.25), lives: 3, score: 9 }));
}

#[test]
fn json_is_checked_and_filled_with_defaults() {
    assert_eq!(json::from_json(&json!({ "score": "7" })), Ok(New { speed: None, lives: 3, score: 7 }));
    let refused = |json| json::from_json::<New>(&json).unwrap_err().to_string();
    assert_eq!(refused(json!({ "lives": "many" })), "lives: expected an integer");
    assert_eq!(refused(json!({ "lives": 300 })), "lives: 300 is outside 0 to 255");
    assert_eq!(json::to_json(&Order::Say("hi".into())), json!({ "type": "Say", "value": "hi" }));
}

#[derive(Data, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pose {
    Idle,
    Run,
}

#[derive(Replicate)]
struct Fighter {
    #[net(position, rewind, predicted, step = 0.5)]
    body: Transform3,
    #[net(team_only)]
    seen: BTreeSet<Pose>,
    #[net(owner_writes)]
    animator: Animator<Pose>,
    #[net(server_only)]
    secret: u32,
}

struct Brawl;

#[game]
impl Contract for Brawl {
    type Kinds = (Fighter,);
    type Command = Order;
}

#[test]
fn a_schema_survives_the_wire_and_matches_what_is_captured() {
    let (schema, mut out) = (Brawl::schema(), Vec::new());
    schema.write(&mut out);
    assert_eq!(Schema::read(&mut Reader::new(&out)).unwrap(), schema);
    let kind = &schema.kinds[<Brawl as Has<Fighter>>::INDEX];
    let names =
        kind.parts.each_ref().map(|part| part.iter().map(|field| field.name.as_str()).collect::<Vec<_>>());
    assert_eq!(names, [vec!["body", "animator"], vec!["seen"], vec!["body"]]);
    assert_eq!(kind.layout(Part::Public).lanes[0].ty, LaneType::Fixed { step: 0.5 });
    assert_eq!(kind.layout(Part::Owner).lanes[0].ty, LaneType::Float);
    for part in Part::ALL {
        let mut capture = Capture::default();
        Fighter::blank().capture_part(part, &mut capture);
        let (layout, mut plain) = (kind.layout(part), Reader::new(&capture.plain));
        layout.plain.iter().for_each(|leaf| leaf.ty.skip(&mut plain).unwrap());
        assert_eq!((capture.lanes.len(), plain.is_empty()), (layout.lanes.len(), true));
    }
}

fn received<T: Data>(value: &[u8]) -> Result<T, String> {
    T::decode(&T::ty(TypeSpec::WIRE), &mut Reader::untrusted(value)).map_err(|error| error.to_string())
}

#[test]
fn a_client_cannot_send_an_id_or_a_tick_that_other_clients_could_not_read() {
    let [largest, beyond] = [(1u64 << 53) - 1, 1 << 53].map(|number| bytes(&number, Form::Wire));
    assert!(received::<EntityId>(&largest).is_ok() && received::<Tick>(&largest).is_ok());
    assert_eq!(received::<Id<()>>(&beyond), Err("9007199254740992 is too large for an entity id".into()));
    assert_eq!(received::<Tick>(&beyond), Err("9007199254740992 is too large for a tick".into()));
}

#[test]
fn entries_left_out_of_an_array_keep_to_its_bounds_too() {
    #[derive(Data, Debug, PartialEq)]
    struct Dice(#[net(min = 1, max = 6)] [u8; 2]);
    assert_eq!(received(&[2, 3, 4]), Ok(Dice([3, 4])));
    assert_eq!(received::<Dice>(&[1, 3]), Err("0 is outside 1 to 6".into()));
    assert_eq!(received(&[1, 3]), Ok([3u8, 0]));
}

#[test]
fn no_bound_lets_infinity_in_and_a_rotation_arrives_as_a_unit() {
    #[derive(Data, Debug)]
    struct Open(#[net(min = 0, max = f32::INFINITY)] f32);
    assert!(received::<Open>(&f32::INFINITY.to_le_bytes()).is_err());
    assert!(received::<f64>(&f64::NAN.to_le_bytes()).is_err());
    for axis in [0, i32::MAX] {
        assert!(received::<Quat>(&bytes(&axis, Form::Wire).repeat(4)).unwrap().is_normalized());
    }
}

#[test]
fn a_server_only_field_that_is_its_structs_only_one_is_saved_and_not_sent() {
    #[derive(Data, Debug, PartialEq)]
    struct Secret(#[net(server_only)] u8);
    assert!(bytes(&Secret(7), Form::Wire).is_empty());
    let saved = bytes(&Secret(7), Form::Saved);
    assert_eq!(Secret::decode(&Secret::ty(TypeSpec::SAVED), &mut Reader::new(&saved)), Ok(Secret(7)));
}
