//! A bot for a game that defines none. All that it knows is the schema.

use std::f64::consts::PI;

use serde_json::{Map, Value, json};
use tickwire_client::Untyped;
use tickwire_protocol::{Field, Range, Type};

use super::{Bot, Client, Rng};

/// Numbers stay this near zero unless their range says otherwise, as a default range is far wider than any game's world.
const SPREAD: f64 = 100.0;

pub(super) struct RandomBot {
    started: bool,
}

impl Bot for RandomBot {
    type Game = Untyped;

    fn new(_: usize) -> (Self, ()) {
        (Self { started: false }, ())
    }

    fn act(&mut self, client: &mut Client<Untyped>, rng: &mut Rng) {
        // About once a second.
        if std::mem::replace(&mut self.started, true) && !rng.chance(0.1) {
            return;
        }
        let Some(schema) = client.schema().cloned() else { return };
        if schema.input != Type::Unit {
            client.set_input_json(&random(&schema.input, rng)).ok();
        } else if schema.command != Type::Unit {
            client.send_json(&random(&schema.command, rng)).ok();
        }
    }
}

/// A value that the server will accept.
fn random(ty: &Type, rng: &mut Rng) -> Value {
    match ty {
        Type::Bool => rng.chance(0.5).into(),
        Type::Unsigned(range) | Type::Signed(range) => {
            (number(*range, rng).round().clamp(range.min.ceil(), range.max.floor().max(range.min.ceil()))
                as i64)
                .into()
        }
        Type::F32(range) | Type::F64(range) | Type::Fixed { range, .. } => number(*range, rng).into(),
        Type::Angle { .. } => rng.range(-PI..PI).into(),
        Type::String { limit } => "bot"[..(*limit).min(3) as usize].into(),
        Type::Option(item) if rng.chance(0.8) => random(item, rng),
        Type::Struct { fields, .. } => object(fields, rng).into(),
        Type::Enum { variants, .. } => rng.pick(variants).map_or(Value::Null, |variant| {
            let mut object = object(&variant.fields, rng);
            object.insert("type".to_owned(), json!(variant.name));
            object.into()
        }),
        _ => Value::Null,
    }
}

fn object(fields: &[Field], rng: &mut Rng) -> Map<String, Value> {
    fields.iter().map(|field| (field.name.clone(), random(&field.ty, rng))).collect()
}

fn number(Range { min, max }: Range, rng: &mut Rng) -> f64 {
    let centre = 0f64.max(min).min(max);
    let (low, high) =
        if max - min <= 1e6 { (min, max) } else { (min.max(centre - SPREAD), max.min(centre + SPREAD)) };
    low + (high - low) * rng.range(0.0..1.0)
}
