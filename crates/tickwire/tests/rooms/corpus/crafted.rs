//! Messages built byte by byte, for what a room sends rarely or never.

use serde_json::{Value, json};
use tickwire_protocol::{Contract, Control, Put, Record, Schema, Transfer, Welcome};

use super::check_frames;
use crate::sandbox::*;

#[derive(Replicate)]
struct Mark {
    #[net(step = 1.0)]
    x: f32,
    list: Vec<u8>,
}

#[derive(Data)]
struct Marks;

#[game]
impl Game for Marks {
    type Kinds = (Mark,);
    type Call = u8;
}

#[derive(Data, Default)]
struct Purse {
    #[net(was = "coins")]
    gold: u8,
    items: Vec<u8>,
}

struct Shop;

#[game]
impl Contract for Shop {
    type Kinds = (Mark,);
    type Call = u8;
    type Profile = Purse;
}

pub fn welcome(tick: u64) -> Vec<u8> {
    welcome_to(Marks::schema(), tick)
}

fn welcome_to(schema: Schema, tick: u64) -> Vec<u8> {
    let welcome = Welcome {
        room: "crafted".into(),
        token: "token".into(),
        player: PlayerId(1),
        epoch: 1 << 41,
        timeline: 1 << 41,
        tick: Tick(tick),
        seconds_per_tick: 0.05,
        send_every: 1,
        commands_applied: 0,
        calls_delivered: 0,
        last_input: 0,
        scene: 0,
        scene_name: String::new(),
        user: "ann".into(),
        schema: schema.into(),
    };
    Control::Welcome(welcome.into()).encode()
}

/// A record whose body is all `uint`s.
fn record(tag: Record, argument: u64, body: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    tag.write(argument, &mut bytes);
    body.iter().for_each(|&number| bytes.put_uint(number));
    bytes
}

/// An unowned mark at a positive `x`, with a step of 2 and the list `[5]`.
fn state(generation: u64, x: u64) -> [u64; 10] {
    [1 << 3 | 0b111, generation, x * 2, 4 << 7, 0, 0, 0, 0, 1, 5]
}

/// A page that holds the mark at index 1, whose key is 4 more than 0.
fn watch(page: u64, generation: u64) -> Vec<u8> {
    record(Record::Watch, page, &[&[1, 8][..], &state(generation, 10)].concat())
}

fn frame(gap: u8, motion: &[u8], records: &[Vec<u8>]) -> Vec<u8> {
    [&[gap], motion, &records.concat()].concat()
}

fn complete() -> Vec<u8> {
    record(Record::Complete, 0, &[])
}

/// Each step's field of the first entity.
fn field(steps: &[Value], name: &str) -> Value {
    steps.iter().map(|step| step["entities"][0]["fields"][name].clone()).collect()
}

fn event_types(step: &Value) -> Value {
    step["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| event.get("reason").unwrap_or(&event["type"]).clone())
        .collect()
}

#[test]
fn a_part_in_two_slots_moves_and_is_patched_once() {
    let append = || record(Record::Patch, 4, &[6, 1, 1, 1, 0, 1, 6]);
    let messages = [
        welcome((1 << 32) - 2),
        frame(1, &[], &[watch(900, 1), watch(3, 1), complete()]),
        // Each page says that all moved, and repeats the one bit of a zero residual.
        frame(1, &[0b111_111], &[append(), append()]),
        // After a gap the step is zero.
        frame(2, &[0b111_111], &[record(Record::Unwatch, 900, &[])]),
        frame(1, &[0], &[record(Record::State, 4, &state(1, 3)), append()]),
    ];
    let steps =
        check_frames("repeats", "Repeated moves and patches, page ids, and ticks that pass 2^32.", &messages);
    assert_eq!(field(&steps, "x"), json!([null, 10.0, 12.0, 12.0, 3.0]));
    assert_eq!(field(&steps, "list"), json!([null, [5], [5, 6], [5, 6], [5]]));
}

#[test]
fn a_new_generation_destroys_the_entity_that_a_reset_kept() {
    let messages = [
        welcome(0),
        frame(1, &[], &[watch(0, 1), complete()]),
        frame(1, &[0], &[record(Record::Reset, 0, &[]), record(Record::Prompt, 0, &[])]),
        frame(90, &[], &[watch(0, 1 << 20)]),
        frame(1, &[0], &[complete(), record(Record::Pong, 7, &[12])]),
    ];
    let steps = check_frames("generations", "An index comes back from a reset as another entity.", &messages);
    assert_eq!(
        steps[2..].iter().map(event_types).collect::<Value>(),
        json!([[], ["added", "destroyed"], ["complete"]])
    );
}

#[test]
fn control_messages() {
    let messages = [
        Control::Guest { token: "a guest".into() }.encode(),
        Control::Waiting { players: 3 }.encode(),
        Control::Redirect { url: "wss://b.example/ws?x=1".into(), room: "crafted".into() }.encode(),
        welcome(0),
        Control::Close(Close::new(CloseCode::Moving, "the room is moving")).encode(),
    ];
    let steps = check_frames("control", "Each control message.", &messages);
    assert_eq!(steps[4]["control"]["code"], 4100);
}

#[test]
fn a_profile_is_reported_in_its_place_when_it_changes_and_unknown_records_are_passed_over() {
    let purse = |gold| record(Record::Profile, 3, &[gold, 1, 9]);
    let call = || record(Record::Call, 2, &[0, 1]);
    // A later server may also add to the end of its schema.
    let welcome = [welcome_to(Shop::schema(), 0), vec![7, 7]].concat();
    let transfer = Transfer { game: "raid".into(), room: "r \"1\"".into(), reservation: "kept".into() };
    let messages = [
        welcome,
        frame(1, &[], &[watch(0, 1), complete(), purse(5)]),
        frame(1, &[0], &[call(), purse(6), record(Record::Unknown, 2, &[15, 15]), call()]),
        frame(1, &[0], &[purse(6)]),
        Control::Close(transfer.to_close()).encode(),
    ];
    let steps = check_frames("profile", "Profiles, a record of a later version, and a transfer.", &messages);
    assert_eq!(
        steps[1..4].iter().map(event_types).collect::<Value>(),
        json!([["added", "profile", "complete"], ["call", "profile", "call"], []])
    );
    assert_eq!(steps[2]["events"][1]["profile"], json!({ "gold": 6, "items": [9] }));
}

#[test]
fn malformed_messages_are_errors() {
    let quiet = |record| frame(1, &[0], &[record]);
    let cases = [
        ("empty", "An empty message.", vec![]),
        ("control", "An unknown control message.", vec![0, 99]),
        ("motion", "Motion that ends too soon.", vec![1]),
        (
            "magnitude",
            "A magnitude wider than 32 bits.",
            vec![1, 0b11, 0, 0, 0, 0, 0x80, 0xff, 0xff, 0xff, 0xff, 0xff],
        ),
        ("page", "A page that is not watched.", quiet(record(Record::Leave, 1, &[0]))),
        ("slot", "A slot past the end of its page.", quiet(record(Record::Destroy, 0, &[1]))),
        ("enter", "A slot for a part that is not held.", quiet(record(Record::Enter, 0, &[8]))),
        ("patch", "A patch for a part that is not held.", quiet(record(Record::Patch, 8, &[0]))),
        ("leaf", "A patch for a leaf that the part lacks.", quiet(record(Record::Patch, 4, &[2, 2, 0]))),
        ("edit", "A list edit past the end.", quiet(record(Record::Patch, 4, &[5, 1, 1, 1, 1, 0]))),
        ("kind", "A state of an unknown kind.", quiet(record(Record::State, 8, &[2 << 3, 0, 0]))),
        ("key", "A slot whose key is below 0.", quiet(record(Record::Watch, 1, &[1, 7, 1 << 3, 0, 0]))),
        ("count", "A count above the bytes left.", quiet(record(Record::Watch, 1, &[1 << 40]))),
        ("call", "A call longer than its frame.", quiet(record(Record::Call, 9, &[0, 1]))),
        ("extended", "An extended record longer than its frame.", quiet(record(Record::Unknown, 9, &[0]))),
    ];
    for (name, description, message) in cases {
        let messages = [welcome(0), frame(1, &[], &[watch(0, 1), complete()]), message];
        assert_eq!(
            check_frames(&format!("error-{name}"), description, &messages)[2]["error"],
            true,
            "{name}"
        );
    }
}
