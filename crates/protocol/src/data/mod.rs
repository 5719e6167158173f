//! The one trait behind everything that is sent or saved.

mod collections;
pub mod derive_support;
mod ids;
mod math;
mod scalars;
mod through_serde;

use crate::types::MAX_DEPTH;
use crate::{DecodeError, LaneType, Range, Reader, Type};

/// A value that can be sent and saved. Derive it.
///
/// Values are written in their own layout and read by a [`Type`], field names first, so bytes from another build can be
/// read: a field that they lack keeps its [`blank`](Data::blank) value, and one that this build lacks is passed over.
/// [`Type::adopt`] first accounts for what was renamed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent or saved",
    note = "add `#[derive(Data)]` to your own types; use `BTreeMap` and `BTreeSet` in place of hash collections"
)]
pub trait Data: Sized + Send + 'static {
    /// Whether clients show changes to such a field at render time.
    const IN_STEP: bool = false;

    /// The name under which profiles or effects of the type are stored, if it is not the type's own.
    const STORED_AS: Option<&'static str> = None;

    /// Describes the bytes that [`encode`](Data::encode) writes in `spec.form`, with the bounds that `spec` asks for.
    fn ty(spec: TypeSpec) -> Type;

    /// The type's `Default` if it has one, and otherwise zeros and empties.
    fn blank() -> Self;

    /// Appends the value to `out`, laid out as [`ty`](Data::ty) says for that form.
    fn encode(&self, form: Form, out: &mut Vec<u8>);

    /// Reads one value that was written as `ty`, which may be another build's type.
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError>;

    /// As [`decode`](Data::decode), but a field that the bytes lack keeps the value that it has in `self`. That holds down
    /// through structs, tuples, arrays, options, equal variants and equal keys. After an error `self` is half written.
    #[inline]
    fn decode_over(&mut self, ty: &Type, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
        Self::decode(ty, reader).map(|value| *self = value)
    }

    /// Writes the value as leaves of an entity.
    #[inline]
    fn capture(&self, form: Form, out: &mut Capture) {
        self.encode(form, &mut out.plain);
    }

    /// Starts to load whatever the value keeps on the heap.
    #[doc(hidden)]
    #[inline]
    fn prefetch(&self) {}
}

/// A type that can key a map or fill a set in every client's language.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key of a map or a member of a set",
    note = "keys are integers, strings, bools, ids, and enums without fields"
)]
pub trait Key: Data + Ord {}

/// How floats are written, and whether server-only fields are.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    /// For the wire, with no rounding asked for yet.
    Wire,
    /// For the wire, with floats rounded to a multiple of this.
    Step(f64),
    /// For the wire, with floats as radians, rounded so that a whole turn fits in this many bits.
    Angle(u8),
    /// For the wire, ignoring all rounding.
    Exact,
    /// For a checkpoint: exact, with server-only fields.
    Saved,
}

impl Form {
    /// The form of a field that asks for `rounding`.
    #[inline]
    #[must_use]
    pub fn rounded(self, rounding: Self) -> Self {
        if self.is_exact() { self } else { rounding }
    }

    /// The form of a field that asks for `rounding` only if nothing around it did.
    #[inline]
    #[must_use]
    pub fn rounded_by_default(self, rounding: Self) -> Self {
        if self == Self::Wire { rounding } else { self }
    }

    #[inline]
    fn is_exact(self) -> bool {
        matches!(self, Self::Exact | Self::Saved)
    }

    #[inline]
    fn lane(self) -> Option<LaneType> {
        match self {
            Self::Step(step) => Some(LaneType::Fixed { step }),
            Self::Angle(bits) => Some(LaneType::Angle { bits }),
            _ => None,
        }
    }
}

/// What a field's attributes ask of its [`Type`]: a form, and bounds on what clients send.
#[derive(Debug, Clone, Copy)]
pub struct TypeSpec {
    /// How floats are written, and whether server-only fields are.
    pub form: Form,
    /// The least number that a client may send, or `None` for the type's default.
    pub min: Option<f64>,
    /// The greatest number that a client may send, or `None` for the type's default.
    pub max: Option<f64>,
    /// The most bytes of a string, or entries of a collection, that a client may send.
    pub limit: u64,
    depth: u8,
}

impl TypeSpec {
    /// [`Form::Wire`], as for a field with no attributes: default bounds, and a limit of 1,024.
    pub const WIRE: Self = Self { form: Form::Wire, min: None, max: None, limit: 1024, depth: 0 };
    /// As [`WIRE`](Self::WIRE), in [`Form::Exact`].
    pub const EXACT: Self = Self { form: Form::Exact, ..Self::WIRE };
    /// As [`WIRE`](Self::WIRE), in [`Form::Saved`].
    pub const SAVED: Self = Self { form: Form::Saved, ..Self::WIRE };

    /// The spec of what is inside the type called `name`.
    ///
    /// # Panics
    /// If types nest too deep, as one that contains itself does.
    #[must_use]
    pub fn inside(self, name: &str) -> Self {
        assert!(
            self.depth < MAX_DEPTH,
            "`{name}` contains itself, or nests more than {MAX_DEPTH} types deep"
        );
        Self { depth: self.depth + 1, ..self }
    }

    fn range(self, min: f64, max: f64) -> Range {
        Range { min: self.min.unwrap_or(min), max: self.max.unwrap_or(max) }
    }
}

/// One part of an entity, flattened as it would be sent.
#[derive(Debug, Default)]
pub struct Capture {
    /// The rounded numbers, in field order, each as a count of its steps.
    pub lanes: Vec<i32>,
    /// Every other value, encoded end to end in field order.
    pub plain: Vec<u8>,
    /// A lane whose number could not be sent as it is.
    pub unsendable: Option<usize>,
}

impl Capture {
    /// Empties it, and keeps its memory.
    #[inline]
    pub fn clear(&mut self) {
        self.lanes.clear();
        self.plain.clear();
        self.unsendable = None;
    }

    #[inline]
    fn lane(&mut self, ty: LaneType, number: f64) {
        let value = ty.from_number(number).unwrap_or_else(|fallback| {
            self.unsendable = Some(self.lanes.len());
            fallback
        });
        self.lanes.push(value);
    }
}
