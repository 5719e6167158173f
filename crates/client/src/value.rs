use std::fmt;
use std::sync::Arc;

use tickwire_protocol::{Contract, Data, DecodeError, Form, Reader, Shape, Type, json};

/// A value of a type that only the server's schema describes.
#[derive(Clone)]
pub struct Value {
    pub(crate) ty: Arc<Type>,
    pub(crate) bytes: Vec<u8>,
}

impl Value {
    /// Reads it as `T`, matching fields and variants by name.
    pub fn get<T: Data>(&self) -> Result<T, DecodeError> {
        T::decode(&self.ty, &mut Reader::tolerant(&self.bytes))
    }

    /// Its JSON form. The entries of a set or a map are sorted, so equal values give equal JSON.
    pub fn json(&self) -> serde_json::Value {
        let mut json = json::read(&self.ty, &mut Reader::new(&self.bytes)).unwrap_or_default();
        self.sort_like(&mut json);
        json
    }

    /// Sorts another value of the same type as [`json`](Self::json) does, so that the two can be compared.
    #[doc(hidden)]
    pub fn sort_like(&self, json: &mut serde_json::Value) {
        if let (true, Some(entries)) = (self.is_unordered(), json.as_array_mut()) {
            entries.sort_by_cached_key(ToString::to_string);
        }
    }

    fn is_unordered(&self) -> bool {
        matches!(*self.ty, Type::Set { .. } | Type::Map { .. })
    }

    /// Whether it is a variant that `known`, this build's version of its type, lacks.
    pub(crate) fn is_new_to(&self, known: &Type) -> bool {
        match (&*self.ty, known) {
            (Type::Enum { variants, .. }, Type::Enum { variants: known, .. }) => {
                tickwire_protocol::Variant::read(variants, &mut Reader::new(&self.bytes))
                    .is_ok_and(|variant| known.iter().all(|known| known.name != variant.name))
            }
            _ => false,
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        if self.ty == other.ty && !self.is_unordered() {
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
    fn ty(_: Shape) -> Type {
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

/// Stands for any game. A `Client<Untyped>` reads entities by name and sends JSON.
#[derive(Debug, Clone, Copy)]
pub struct Untyped;

impl Contract for Untyped {
    type Kinds = ();
    type State = ();
    type Options = ();
    type Input = ();
    type Command = ();
    type EntityCommand = ();
    type Request = ();
    type Reply = Value;
    type Call = Value;
    type Event = ();
}

/// Appends `bytes`, a value of type `from`, as a value of type `to`.
pub(crate) fn translate(from: &Type, bytes: &[u8], to: &Type, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    if from == to {
        out.extend_from_slice(bytes);
        return Ok(());
    }
    json::write(to, &json::read(from, &mut Reader::new(bytes))?, out)
}
