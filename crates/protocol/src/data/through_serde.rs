//! The bytes of a `#[net(serde)]` field: MessagePack, compressed by LZ4.
//!
//! MessagePack keeps floats exact and names each field, so a type that has changed fails to read and is never misread.
//! Compression takes back most of what the names cost.

use std::any::type_name;
use std::collections::BTreeSet;

use rmpv::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::compression::{compress, decompress};
use crate::{DecodeError, Put, Reader, Type};

const CURE: &str = "go back to the old type, convert it in a #[net(migrate)] step, or give the field a new name and list \
    the old one in #[net(dropped)] to let the value go";

/// # Panics
/// If the type's `Serialize` fails.
pub fn encode_serde<T: Serialize>(value: &T, out: &mut Vec<u8>) {
    let packed = rmp_serde::to_vec_named(value)
        .unwrap_or_else(|error| panic!("serde cannot save a `{}`: {error}", type_name::<T>()));
    out.put_bytes(&compress(&packed));
}

/// Reads what [`encode_serde`] wrote.
pub fn decode_serde<T: Serialize + DeserializeOwned>(
    ty: &Type,
    reader: &mut Reader<'_>,
) -> Result<T, DecodeError> {
    if !ty.is_serde() {
        return Err(ty.mismatch("a value saved through serde"));
    }
    let unreadable = |why: String| {
        DecodeError::with_cure(format!("serde cannot read it as a `{}`: {why}", type_name::<T>()), CURE)
    };
    let packed = decompress(reader.bytes()?)
        .ok_or_else(|| DecodeError::new("the bytes that serde saved are damaged"))?;
    let value = rmp_serde::from_slice(&packed).map_err(|error| unreadable(error.to_string()))?;
    match lost_field(&packed, &value) {
        Some(name) => Err(unreadable(format!("it has no place for the stored `{name}`"))),
        None => Ok(value),
    }
}

/// The name of a stored field that the type of `value` passed over, as serde does without a word.
fn lost_field<T: Serialize + DeserializeOwned>(stored: &[u8], value: &T) -> Option<String> {
    let again = rmp_serde::to_vec_named(value).ok().filter(|again| again != stored)?;
    let [stored, again] = [stored, &again].map(|mut packed| rmpv::decode::read_value(&mut packed).ok());
    let (stored, again) = (stored?, again?);
    // A name that is gone may be a `#[serde(alias)]`. It was passed over if the type takes anything at all under it.
    let is_ignored = |name: &&str| {
        let (mut spoilt, mut packed) = (stored.clone(), Vec::new());
        spoil(&mut spoilt, name);
        rmpv::encode::write_value(&mut packed, &spoilt).is_ok() && rmp_serde::from_slice::<T>(&packed).is_ok()
    };
    let [mut before, mut after] = [BTreeSet::new(), BTreeSet::new()];
    collect_names(&stored, &mut before);
    collect_names(&again, &mut after);
    before.difference(&after).copied().find(is_ignored).map(str::to_owned)
}

fn collect_names<'a>(value: &'a Value, names: &mut BTreeSet<&'a str>) {
    match value {
        Value::Array(entries) => entries.iter().for_each(|entry| collect_names(entry, names)),
        Value::Map(entries) => entries.iter().for_each(|(key, entry)| {
            names.extend(key.as_str());
            collect_names(entry, names);
        }),
        _ => {}
    }
}

/// Gives every field of this name a value that no type reads.
fn spoil(value: &mut Value, name: &str) {
    match value {
        Value::Array(entries) => entries.iter_mut().for_each(|entry| spoil(entry, name)),
        Value::Map(entries) => entries.iter_mut().for_each(|(key, entry)| match key.as_str() {
            Some(key) if key == name => *entry = Value::Ext(0, vec![0]),
            _ => spoil(entry, name),
        }),
        _ => {}
    }
}
