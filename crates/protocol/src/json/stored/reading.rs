//! From stored JSON to bytes that this build's decoder reads.
//!
//! JSON comes with no type, so it is read by this build's. In the bytes each field says whether it is present, and the decoder
//! gives a missing one its default, as it does for a checkpoint. Dropped variants are numbered after the others, and the decoder
//! leaves them out where it can.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Number, Value};

use super::{SERDE, SOME, VARIANT, VERSION, parse, unescape, writing};
use crate::matching::Values;
use crate::types::Reading;
use crate::{DecodeError, Field, Member, Put, Reader, Step, Type, Variant, transcode};

type Object = Map<String, Value>;

/// The type of what [`bytes`] makes for `ty`.
pub(super) fn sparse(ty: &Type) -> Type {
    let mut sparse = ty.without_markers();
    sparse.edit_deep(&|ty| {
        ty.edit_records(|fields| {
            let derived = fields.iter_mut().filter(|field| field.is_derived);
            derived.for_each(|field| (field.reading, field.guarded) = (Reading::IfPresent, true))
        });
        if let Type::Enum { variants, dropped, .. } = ty {
            variants.extend(dropped.iter().map(|name| Variant::new(name, Vec::new())));
        }
    });
    sparse
}

pub(super) fn bytes(ty: &Type, json: &Value) -> Result<Vec<u8>, DecodeError> {
    let mut out = Vec::with_capacity(256);
    value(ty, json, &mut out).map(|()| out)
}

fn value(ty: &Type, json: &Value, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    match (ty, json) {
        (Type::Unit, _) if json.is_null() || is_nothing(json) => {}
        (Type::Bool, &Value::Bool(value)) => out.push(value.into()),
        (Type::Unsigned(_) | Type::U64 | Type::Entity | Type::Player, Value::Number(number)) => {
            out.put_uint(integer(number, "an unsigned integer")?)
        }
        (Type::Signed(_) | Type::I64, Value::Number(number)) => {
            out.put_int(integer(number, "a signed integer")?)
        }
        (Type::F32(_), _) => out.put_f32(float(ty, json, |number| (number as f32).into())? as f32),
        (Type::F64(_), _) => out.put_f64(float(ty, json, |number| number)?),
        (Type::String { .. }, Value::String(text)) => out.put_str(&unescape(text)),
        (Type::Option(_), Value::Null) => out.push(0),
        (Type::Option(item), _) => {
            let json = json.get(SOME).filter(|_| matches!(**item, Type::Option(_))).unwrap_or(json);
            out.push(1);
            value(item, json, out)?
        }
        (Type::List { item, .. } | Type::Set { item, .. }, Value::Array(entries)) => {
            out.put_uint(entries.len() as u64);
            entries.iter().try_for_each(|entry| value(item, entry, out))?
        }
        (Type::Map { key, value: item, .. }, Value::Object(entries)) => map(key, item, entries, out)?,
        (Type::Struct { .. }, _) if ty.is_serde() => {
            let bytes = json[SERDE].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
            out.put_bytes(&bytes.ok_or_else(|| mismatch(ty, json))?);
        }
        (Type::Struct { name, fields, dropped }, Value::Object(object)) if !object.contains_key(SERDE) => {
            Record { name, fields, dropped, is_variant: false }.read(object, out)?
        }
        (Type::Struct { name, fields, dropped }, Value::Array(entries))
            if fields.iter().any(|field| field.answers_to("0")) =>
        {
            let object = entries.iter().enumerate().map(|(place, entry)| (place.to_string(), entry.clone()));
            Record { name, fields, dropped, is_variant: false }.read(&object.collect(), out)?
        }
        (Type::Enum { name, variants, dropped }, _)
            if let Some(stored) = json.as_str().or(json[VARIANT].as_str()) =>
        {
            let Some(index) = variants.iter().position(|variant| variant.answers_to(stored)) else {
                let place = dropped.iter().position(|name| name == stored);
                let place = place.ok_or_else(|| DecodeError::lost_variant(name, stored, false))?;
                out.put_uint((variants.len() + place) as u64);
                return Ok(());
            };
            out.put_uint(index as u64);
            let Variant { name, fields, dropped, .. } = &variants[index];
            Record { name, fields, dropped, is_variant: true }
                .read(json.as_object().unwrap_or(&Object::new()), out)
                .map_err(|error| error.within(name))?
        }
        _ => return Err(mismatch(ty, json)),
    }
    Ok(())
}

fn map(key: &Type, item: &Type, entries: &Object, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let is_dropped = |text: &String| matches!(key, Type::Enum { dropped, .. } if dropped.contains(text));
    let kept = || entries.iter().filter(|(text, _)| !is_dropped(text));
    out.put_uint(kept().count() as u64);
    kept().try_for_each(|(text, entry)| {
        let is_text = matches!(key, Type::String { .. } | Type::Enum { .. });
        let parsed = if is_text { None } else { parse(text).ok() };
        value(key, &parsed.unwrap_or_else(|| text.as_str().into()), out)?;
        value(item, entry, out)
    })
}

/// Writes zero or empty, for a hand-written decoder, which cannot be told that a field is missing.
fn blank(ty: &Type, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    match ty {
        Type::Struct { .. } if !ty.is_serde() => value(ty, &Object::new().into(), out),
        Type::Enum { variants, .. } => value(ty, &variants[0].name.as_str().into(), out),
        _ => transcode::write(ty, &Value::Null, out),
    }
}

/// Whether it is what `()` and a struct without fields are stored as.
pub(super) fn is_nothing(json: &Value) -> bool {
    json.as_object().is_some_and(Object::is_empty)
}

#[cold]
fn mismatch(ty: &Type, json: &Value) -> DecodeError {
    let found = match json {
        Value::Null => "null",
        Value::Bool(_) => "a bool",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(object) if object.contains_key(SERDE) => Type::serde().describe(),
        Value::Object(_) => "an object",
    };
    DecodeError::new(format!("found {found}, but this build has {}", ty.describe()))
}

fn integer<T: TryFrom<i128>>(number: &Number, wanted: &str) -> Result<T, DecodeError> {
    // Past this a float may stand for another integer than the one that was written.
    const MAX_EXACT: f64 = (1u64 << 53) as f64;
    let whole = || number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < MAX_EXACT);
    let integer = number.as_i128().or_else(|| whole().map(|float| float as i128));
    integer
        .and_then(|integer| integer.try_into().ok())
        .ok_or_else(|| DecodeError::new(format!("{number} does not fit in {wanted}")))
}

/// Fails if `round` overflows, or changes an integer.
fn float(ty: &Type, json: &Value, round: fn(f64) -> f64) -> Result<f64, DecodeError> {
    let number = match json {
        Value::Number(number) => number,
        Value::String(text) if ["NaN", "Infinity", "-Infinity", "-0"].contains(&&**text) => {
            return text.parse().map_err(|_| mismatch(ty, json));
        }
        _ => return Err(mismatch(ty, json)),
    };
    let rounded = round(number.as_f64().unwrap_or(f64::NAN));
    if rounded.is_finite() && number.as_i128().is_none_or(|integer| rounded as i128 == integer) {
        Ok(rounded)
    } else {
        Err(DecodeError::new(format!("{number} does not fit in this build's float")))
    }
}

/// One of this build's structs or variants.
struct Record<'a> {
    name: &'a str,
    fields: &'a [Field],
    dropped: &'a [String],
    is_variant: bool,
}

impl Record<'_> {
    fn read(&self, object: &Object, out: &mut Vec<u8>) -> Result<(), DecodeError> {
        let version = match object.get(VERSION) {
            None => 0,
            Some(Value::Number(number)) => integer(number, "a step's number")?,
            Some(other) => return Err(mismatch(&Type::U64, other).within(VERSION)),
        };
        if version == Field::version(self.fields) {
            return self.read_fields(object, out);
        }
        self.read_fields(&self.migrate(object, Field::steps_since(self.fields, version)?)?, out)
    }

    fn is_field(&self, key: &str) -> bool {
        key != VERSION && !(self.is_variant && key == VARIANT)
    }

    fn read_fields(&self, object: &Object, out: &mut Vec<u8>) -> Result<(), DecodeError> {
        let mut found = 0;
        for field in self.fields.iter().filter(|field| !field.is_marker()) {
            let stored = key_of(field, object).and_then(|key| object.get(key));
            found += usize::from(stored.is_some());
            out.extend(field.is_derived.then_some(u8::from(stored.is_some())));
            match stored {
                Some(stored) => value(&field.ty, stored, out).map_err(|error| error.within(&field.name))?,
                None if field.is_derived => {}
                None => blank(&field.ty, out)?,
            }
        }
        if found == object.len() {
            return Ok(());
        }
        let is_lost = |(key, stored): &(&String, &Value)| {
            let is_read = self.fields.iter().any(|field| key_of(field, object) == Some(key));
            self.is_field(key) && !is_read && !self.dropped.contains(key) && !is_nothing(stored)
        };
        object.iter().find(is_lost).map_or(Ok(()), |(key, _)| Err(self.refusal(key).within(key)))
    }

    fn refusal(&self, lost: &str) -> DecodeError {
        if let Some(Field { name, .. }) = self.fields.iter().find(|field| field.answers_to(lost)) {
            let problem = format!("both this and the field that is now `{name}` are stored");
            return DecodeError::with_cure(problem, "merge them in a #[net(migrate)] step");
        }
        let drop = Field::how_to_drop(self.name, lost);
        let cure = format!("put #[net(was = \"{lost}\")] on the field that takes its values, or {drop}");
        DecodeError::with_cure("this build has no such field", &cure)
    }

    fn migrate(&self, object: &Object, steps: &[Step]) -> Result<Object, DecodeError> {
        let stored = object.clone().into_iter().filter(|(key, _)| self.is_field(key));
        let mut values = Values::new(self.fields, stored);
        for step in steps {
            let [(name, wanted), (_, given)] = step.records();
            let Some(taken) = values.take(&wanted) else { continue };
            let taken = taken.into_iter().map(|(field, value)| (field.name.clone(), value.clone())).collect();
            let (input, mut output) = (Type::record(&name, wanted.clone()), Vec::new());
            (step.run)(&sparse(&input), &mut Reader::new(&bytes(&input, &taken)?), &mut output)?;
            let reader = &mut Reader::new(&output);
            for field in &given {
                let json = parse(&writing::text(&field.ty, field.ty.take(reader)?)?)?;
                values.give(step, &wanted, field, json)?;
            }
        }
        Ok(values.finish().collect())
    }
}

/// The name, present or former, under which a field is stored.
fn key_of<'f>(field: &'f Field, object: &Object) -> Option<&'f String> {
    [&field.name].into_iter().chain(&field.was).find(|name| object.contains_key(*name))
}
