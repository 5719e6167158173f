use std::fmt;
use std::sync::Arc;

use tickwire_protocol::{Data, DecodeError, Form, Reader, Type, TypeSpec, json};

/// A value of a type that only the server's schema describes.
#[derive(Clone)]
pub struct Value {
    ty: Arc<Type>,
    bytes: Vec<u8>,
}

impl Value {
    pub(crate) fn new(ty: Arc<Type>, bytes: Vec<u8>) -> Self {
        Self { ty, bytes }
    }

    /// Reads it as `T`, matching fields and variants by name. A variant that `T` lacks is left out of an option or a
    /// collection, and is an error anywhere else.
    pub fn get<T: Data>(&self) -> Result<T, DecodeError> {
        T::decode(&self.ty, &mut Reader::tolerant(&self.bytes))
    }

    /// Its JSON form. The entries of a set or a map are sorted, so equal values give equal JSON.
    pub fn json(&self) -> serde_json::Value {
        let mut json = json::read(&self.ty, &mut Reader::new(&self.bytes)).unwrap_or_default();
        Self::sort(&self.ty, &mut json);
        json
    }
}

/// What the test kit needs in order to compare a value with the server's.
pub trait ValueInternals {
    /// The type that it was sent as.
    fn wire_type(&self) -> &Type;
    /// Its JSON form by `ty`, which has the same layout under other names.
    fn json_as(&self, ty: &Type) -> serde_json::Value;
    /// Sorts a value of type `ty` as [`Value::json`] does.
    fn sort(ty: &Type, json: &mut serde_json::Value);
}

impl ValueInternals for Value {
    fn wire_type(&self) -> &Type {
        &self.ty
    }

    fn json_as(&self, ty: &Type) -> serde_json::Value {
        Self::new(Arc::new(ty.clone()), self.bytes.clone()).json()
    }

    fn sort(ty: &Type, json: &mut serde_json::Value) {
        match (ty, json) {
            (Type::Set { .. } | Type::Map { .. }, serde_json::Value::Array(entries)) => {
                entries.sort_by_cached_key(ToString::to_string);
            }
            (Type::Struct { fields, .. }, json @ serde_json::Value::Object(_)) => {
                fields.iter().for_each(|field| Self::sort(&field.ty, &mut json[&field.name]));
            }
            _ => {}
        }
    }
}

/// Whether it has a leaf whose entries lie in the order that patches left them in.
fn is_unordered(ty: &Type) -> bool {
    match ty {
        Type::Struct { fields, .. } => fields.iter().any(|field| is_unordered(&field.ty)),
        _ => matches!(ty, Type::Set { .. } | Type::Map { .. }),
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        if self.ty == other.ty && !is_unordered(&self.ty) {
            self.bytes == other.bytes
        } else {
            self.json() == other.json()
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.json(), f)
    }
}

/// Reads any type. It has no type of its own, so it is not for sending.
impl Data for Value {
    fn ty(_: TypeSpec) -> Type {
        Type::Unit
    }
    fn blank() -> Self {
        Self { ty: Arc::new(Type::Unit), bytes: Vec::new() }
    }
    fn encode(&self, _: Form, _: &mut Vec<u8>) {}
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self { ty: Arc::new(ty.clone()), bytes: ty.take(reader)?.to_vec() })
    }
}
