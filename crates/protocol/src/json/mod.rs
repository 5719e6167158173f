//! Values as JSON, for join options, stores, tools, and passing a value between two builds' types.

mod stored;

use serde_json::Value;

pub use self::stored::{StoredType, from_stored, stored_name, to_stored};
use crate::transcode::field_value;
pub use crate::transcode::{read, write};
use crate::{Data, DecodeError, Form, Reader, Type, TypeSpec};

/// A value as JSON, unrounded and without its server-only fields.
pub fn to_json<T: Data>(value: &T) -> Value {
    let mut bytes = Vec::new();
    value.encode(Form::Exact, &mut bytes);
    read(&T::ty(TypeSpec::EXACT), &mut Reader::new(&bytes)).expect("a value decodes by its own type")
}

/// Reads a value from a client's JSON, keeping to the type's limits. Fields left out keep their defaults.
pub fn from_json<T: Data>(json: &Value) -> Result<T, DecodeError> {
    let ty = T::ty(TypeSpec::EXACT);
    let merged = merge(&ty, to_json(&T::blank()), json);
    let mut bytes = Vec::new();
    write(&ty, &merged, &mut bytes)?;
    T::decode(&ty, &mut Reader::untrusted(&bytes))
}

/// `given`, with the fields that it leaves out taken from `default`, in nested structs too.
fn merge(ty: &Type, mut default: Value, given: &Value) -> Value {
    match (ty, given) {
        (_, Value::Null) => default,
        (Type::Struct { fields, .. }, Value::Object(_)) => {
            for field in fields {
                let merged = &mut default[&field.name];
                match (&field.ty, field_value(given, field)) {
                    (_, None) => {}
                    (Type::Struct { .. }, Some(given)) => *merged = merge(&field.ty, merged.take(), given),
                    (_, Some(given)) => merged.clone_from(given),
                }
            }
            default
        }
        _ => given.clone(),
    }
}
