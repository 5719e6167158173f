//! A schema changes at random, and every value is kept, left out whole, or refused by name. None is misread.

mod builds;
mod chance;
mod verdict;

use serde_json::{Value, json};
use tickwire::testkit::check_file;
use tickwire_protocol::{Contract, Type};
use tickwire_room::host::{Blueprint, header_of};

use self::builds::{Keeper, NEW, OLD, PERSISTENT, TYPES, Thing, encode};
use self::chance::Chance;
use self::verdict::{Recipient, Verdict, matches};
use crate::convergence::seeds;
use crate::sandbox::{TestRoom, To, millis};

/// How many of the seeds are written out for the other clients.
const CORPUS_SEEDS: u64 = 100;

struct Case {
    seed: u64,
    chance: Chance,
    old: Type,
    new: Type,
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut chance = Chance::new(seed);
        let mut old = chance.record(2);
        let mut new = old.clone();
        (0..2 + chance.below(4)).for_each(|_| chance.change(&mut new));
        // Some deploys go back.
        if chance.below(5) == 0 {
            std::mem::swap(&mut old, &mut new);
        }
        TYPES.set([old.clone(), new.clone()]);
        Self { seed, chance, old, new }
    }

    #[track_caller]
    fn assert_matches(&self, pattern: &Value, value: &Value) {
        assert!(matches(pattern, value), "seed {}: {value} is not {pattern}", self.seed);
    }

    #[track_caller]
    fn assert_names_a_suspect(&self, verdict: &Verdict, error: &impl ToString) {
        let (error, suspects) = (error.to_string(), &verdict.suspects);
        assert!(
            suspects.iter().any(|name| error.contains(name)),
            "seed {}: {error:?} names none of {suspects:?}",
            self.seed
        );
    }

    /// Stores a value in the game, an entity or a timer, and deploys the new build. Returns whether that loaded it.
    fn deploy(&mut self, persistent: bool) -> bool {
        PERSISTENT.set(persistent);
        let (value, place) = (self.chance.value(&self.old), self.chance.below(3));
        let verdict = Verdict::new(Recipient::Store { persistent }, &self.old, &value, &self.new);
        let mut test = TestRoom::<Keeper<OLD>>::new();
        test.edit(|game, room| match place {
            0 => game.kept.push(Thing(value)),
            1 => _ = room.spawn(Thing(value)),
            _ => _ = room.after(millis(0), Thing(value)),
        });
        let header = header_of(&test.save()).unwrap();
        let is_cleared = Blueprint::new("test", Keeper::<NEW>::default).always_loads(&header);
        let loaded = test.upgrade(Keeper::<NEW>::default);
        assert!(!is_cleared || loaded.is_ok(), "seed {}: the types cleared a room that fails", self.seed);
        let Ok(mut test) = loaded.inspect_err(|error| self.assert_names_a_suspect(&verdict, error)) else {
            return false;
        };
        assert!(!verdict.must_be_refused, "seed {}: one of {:?} was lost", self.seed, verdict.suspects);
        test.run_ticks(1);
        let kept =
            test.game().kept.iter().chain(test.room().all::<Thing<NEW>>()).map(|thing| thing.0.clone());
        self.assert_matches(&json!([verdict.pattern]), &kept.collect());
        true
    }

    /// Has an old Rust client play on the new build, and returns what the other clients need to do the same.
    fn play(&mut self) -> Value {
        let mut test =
            TestRoom::builder(Keeper::<NEW>::default).check_every_tick().build_for::<Keeper<OLD>>();
        let id = test.edit(|_, room| room.spawn(Thing(self.chance.value(&self.new))).id());
        let (ann, mut steps, mut recorded) = (test.join(()), Vec::new(), 0);
        for _ in 0..2 {
            let value = self.chance.value(&self.new);
            test.edit(|_, room| {
                room[id] = Thing(value.clone());
                room.call(To::All, Thing(value.clone()));
            });
            test.run_ticks(2);
            let verdict = Verdict::new(Recipient::RustClient, &self.new, &value, &self.old);
            let seen = id.entity().of::<Thing<OLD>>();
            match test[ann].latest(seen) {
                Some(thing) => self.assert_matches(&verdict.pattern, &thing.0),
                None => self.assert_names_a_suspect(&verdict, &test[ann].try_get(seen).err().unwrap()),
            }
            self.assert_matches(&verdict.or_refused(), &test.calls(ann).pop().map(|call| call.0).into());

            let verdict = Verdict::new(Recipient::OtherClient, &self.new, &value, &self.old);
            let messages: Value = test.received(ann)[recorded..].iter().map(|message| hex(message)).collect();
            recorded = test.received(ann).len();
            steps.push(json!({ "messages": messages, "value": verdict.pattern, "callMayBeDropped": verdict.retypes > 0 }));
        }

        let command = self.chance.value(&self.old);
        let verdict = Verdict::new(Recipient::Server, &self.old, &command, &self.new);
        match test[ann].send(Thing(command.clone())) {
            Ok(()) => {
                test.run_ticks(2);
                self.assert_matches(
                    &json!([verdict.pattern]),
                    &test.game().kept.iter().map(|thing| thing.0.clone()).collect(),
                );
            }
            Err(error) => self.assert_names_a_suspect(&verdict, &error),
        }
        let [own, served] = [Keeper::<OLD>::schema(), Keeper::<NEW>::schema()].map(|schema| {
            let mut bytes = Vec::new();
            schema.write(&mut bytes);
            hex(&bytes)
        });
        let command = hex(&encode(&self.old, &command));
        json!({ "seed": self.seed, "schema": own, "serverSchema": served, "steps": steps, "command": command, "sent": verdict.or_refused() })
    }
}

#[test]
fn no_change_of_types_makes_a_stored_room_lose_or_misread_a_value() {
    let outcomes: Vec<_> = seeds(400)
        .flat_map(|seed| [false, true].map(|persistent| Case::new(seed).deploy(persistent)))
        .collect();
    let loaded = outcomes.iter().filter(|&&loaded| loaded).count();
    assert!(
        loaded * 5 > outcomes.len() && loaded * 5 < outcomes.len() * 4,
        "{loaded} of {} loaded",
        outcomes.len()
    );
}

#[test]
fn no_change_of_types_makes_an_old_client_misread_or_be_misread() {
    seeds(400).for_each(|seed| drop(Case::new(seed).play()));
}

#[test]
fn the_corpus_holds_the_other_clients_to_the_same_rule() {
    let cases: Vec<_> = (0..CORPUS_SEEDS).map(|seed| Case::new(seed).play().to_string()).collect();
    check_file(
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../corpus/builds.json"),
        &format!("[\n{}\n]\n", cases.join(",\n")),
    );
}
