use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};
use tickwire_protocol::Data;
use tickwire_protocol::json::to_json;

/// What a game's step function does, recorded for the test of a client's copy of it.
#[derive(Debug, Default)]
pub struct StepVectors {
    steps: Vec<Value>,
}

impl StepVectors {
    /// Starts with no steps recorded.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `step`, and records the entity before and after it.
    pub fn record<K: Data, I: Data>(&mut self, entity: &mut K, input: &I, step: impl FnOnce(&mut K, &I)) {
        let before = to_json(entity);
        step(entity, input);
        self.steps.push(json!({ "before": before, "input": to_json(input), "after": to_json(entity) }));
    }

    /// As [`record`](Self::record), with whatever else the step depends on.
    pub fn record_in<K: Data, I: Data>(
        &mut self,
        context: &impl Data,
        entity: &mut K,
        input: &I,
        step: impl FnOnce(&mut K, &I),
    ) {
        self.record(entity, input, step);
        self.steps.last_mut().into_iter().for_each(|step| step["context"] = to_json(context));
    }

    /// The steps as a JSON array, one to a line.
    pub fn to_json(&self) -> String {
        format!("[\n{}\n]\n", self.steps.iter().map(Value::to_string).collect::<Vec<_>>().join(",\n"))
    }

    /// Holds a file to these steps, as [`check_file`] does, except that floats may differ slightly: sines and the like are
    /// not the same to the last bit on every system.
    #[track_caller]
    pub fn check(&self, path: impl AsRef<Path>) {
        check_within(path.as_ref(), &self.to_json(), 1e-5);
    }
}

/// Fails unless the JSON file at `path` holds `json`, however it is laid out. With `TICKWIRE_BLESS=1` it writes the file.
#[track_caller]
pub fn check_file(path: impl AsRef<Path>, json: &str) {
    check_within(path.as_ref(), json, 0.0);
}

/// Whether two values are equal, allowing floats this error, which is relative for those above one.
fn agree(a: &Value, b: &Value, tolerance: f64) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| agree(a, b, tolerance))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| agree(a, b, tolerance)))
        }
        _ => match a.as_f64().zip(b.as_f64()).filter(|_| b.is_f64()) {
            Some((a, b)) => (a - b).abs() <= tolerance * b.abs().max(1.0),
            None => a == b,
        },
    }
}

#[track_caller]
fn check_within(path: &Path, json: &str, tolerance: f64) {
    let parse = |text: &str| serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).ok();
    let found = fs::read_to_string(path).ok().and_then(|found| parse(&found));
    if found.zip(parse(json)).is_some_and(|(found, wanted)| agree(&found, &wanted, tolerance)) {
        return;
    }
    assert!(
        env::var_os("TICKWIRE_BLESS").is_some_and(|bless| bless == "1"),
        "{} is missing or out of date; run this test with TICKWIRE_BLESS=1 to write it",
        path.display()
    );
    fs::write(path, json).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}
