//! A type whose values are stored as JSON, for judging whether this build reads what others wrote.

use std::any::{TypeId, type_name};

use super::{from_stored, parse, reading, stored_name, to_stored};
use crate::{Data, DecodeError, Loss, Reader, Type, TypeSpec};

/// A description is a type's bytes, which any build can read.
#[derive(Clone)]
pub struct StoredType {
    id: TypeId,
    rust_name: &'static str,
    name: String,
    ty: Type,
    read: fn(&str) -> Result<usize, DecodeError>,
}

impl StoredType {
    /// Describes `T`.
    pub fn of<T: Data>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            rust_name: type_name::<T>(),
            name: stored_name::<T>(),
            ty: T::ty(TypeSpec::SAVED),
            read: |json| from_stored::<T>(json).map(|value| to_stored(&value).len()),
        }
    }

    /// Tells it from every other Rust type.
    pub fn id(&self) -> TypeId {
        self.id
    }

    /// Its name, for messages.
    pub fn rust_name(&self) -> &'static str {
        self.rust_name
    }

    /// See [`stored_name`].
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether any field in it is stored through serde.
    pub fn holds_serde(&self) -> bool {
        self.ty.holds_serde()
    }

    /// Gives the bytes that the value would take if this build stored it again.
    pub fn try_reading(&self, json: &str) -> Result<usize, DecodeError> {
        (self.read)(json)
    }

    /// It has no former names, as the JSON has none.
    pub fn description(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.ty.write(&mut out);
        out
    }

    /// Whether it can read all that a build with this description could have written. See [`Type::always_fits`].
    pub fn always_reads(&self, description: &[u8]) -> bool {
        Type::read(&mut Reader::new(description)).is_ok_and(|mut theirs| {
            theirs.adopt(&self.ty, Loss::Refused);
            theirs.always_fits(&self.ty)
        })
    }

    /// Whether a build with this description could have written `json`. If none could, it is damaged.
    pub fn could_have_written(description: &[u8], json: &str) -> bool {
        Type::read(&mut Reader::new(description)).and_then(|ty| reading::bytes(&ty, &parse(json)?)).is_ok()
    }
}
