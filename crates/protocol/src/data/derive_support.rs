//! What the derives call, kept out of the code that they generate.

#![allow(missing_docs, reason = "only generated code calls these")]

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use super::through_serde::{decode_serde, encode_serde};
use crate::types::Reading;
use crate::{Data, DecodeError, Field, Form, Member, Reader, Type, TypeSpec, Variant};

pub fn field(name: &str, ty: Type) -> Field {
    renamed_field(name, &[], ty)
}

pub fn renamed_field(name: &str, was: &[&str], ty: Type) -> Field {
    Field { was: names(was), is_derived: true, ..Field::new(name, ty) }
}

pub fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

/// The place in the schema of the kind called `name`, where the state is kind 0.
///
/// # Panics
/// If it is not among `kinds`. This runs in a constant, so that is a compile error.
pub const fn kind_index(kinds: &[&str], name: &str) -> usize {
    let mut index = 0;
    while index < kinds.len() {
        let (candidate, name, mut same) = (kinds[index].as_bytes(), name.as_bytes(), 0);
        while same < candidate.len() && same < name.len() && candidate[same] == name[same] {
            same += 1;
        }
        index += 1;
        if same == candidate.len() && same == name.len() {
            return index;
        }
    }
    panic!("this kind is not one of the game's; add it to the tuple that `type Kinds` names")
}

/// `decode`, for a type that has a `decode_over` of its own.
#[inline]
pub fn decode_over_blank<T: Data>(ty: &Type, reader: &mut Reader<'_>) -> Result<T, DecodeError> {
    let mut value = T::blank();
    value.decode_over(ty, reader).map(|()| value)
}

/// Reads a value, or skips it and returns `None` if it holds an unknown variant that the reader may pass over.
#[inline]
pub(crate) fn if_known<T>(
    ty: &Type,
    reader: &mut Reader<'_>,
    read: impl FnOnce(&mut Reader<'_>) -> Result<T, DecodeError>,
) -> Result<Option<T>, DecodeError> {
    let start = reader.clone();
    match read(reader) {
        Err(error) if error.is_unknown_variant() => {
            *reader = start;
            ty.skip(reader).map(|()| None)
        }
        read => read.map(Some),
    }
}

/// The fields to read for a struct. Unit has none, so a type that was `()` in an old save can grow into a struct.
#[inline]
pub fn struct_fields(ty: &Type) -> Result<&[Field], DecodeError> {
    match ty {
        Type::Struct { fields, .. } => Ok(fields),
        Type::Unit => Ok(&[]),
        _ => Err(ty.mismatch("a struct")),
    }
}

#[inline]
pub fn read_fields(
    fields: &[Field],
    reader: &mut Reader<'_>,
    mut read: impl FnMut(&str, &Type, &mut Reader<'_>) -> Result<(), DecodeError>,
) -> Result<(), DecodeError> {
    fields.iter().try_for_each(|field| {
        if !matches!(field.reading, Reading::Plain) && !has_value(field, reader)? {
            return Ok(());
        }
        read(&field.name, &field.ty, reader)
            .map_err(|error| if field.guarded { error.into_refusal() } else { error }.within(&field.name))
    })
}

/// Whether there is a value to read for a field that is not plain.
#[inline(never)]
fn has_value(field: &Field, reader: &mut Reader<'_>) -> Result<bool, DecodeError> {
    match &field.reading {
        Reading::IfPresent => reader.bool(),
        Reading::Refused(refusal) if field.is_marker() => Err(DecodeError::cured(&**refusal)),
        Reading::Refused(refusal) => Err(DecodeError::cured(&**refusal).within(&field.name)),
        Reading::Plain | Reading::Steps(_) | Reading::Migrated(_) => Ok(true),
    }
}

/// As [`read_fields`], for a record that has `migrate` steps.
pub fn read_migrated_fields(
    fields: &[Field],
    reader: &mut Reader<'_>,
    read: impl FnMut(&str, &Type, &mut Reader<'_>) -> Result<(), DecodeError>,
) -> Result<(), DecodeError> {
    let Some(Field { reading: Reading::Migrated(migration), .. }) = fields.first() else {
        return read_fields(fields, reader, read);
    };
    // Steps see ticks as they were stored, so that each is retimed once, here.
    let migrated = migration.apply(fields, reader)?;
    read_fields(&migration.fields, &mut Reader::retimed(&migrated, reader.retiming()), read)
}

/// What a `migrate` step can take or give.
#[diagnostic::on_unimplemented(
    message = "a `migrate` step cannot take or give `{Self}`",
    note = "it takes a `#[derive(Data)]` struct with the old fields that it needs, and gives one with the fields that it sets"
)]
pub trait StepFields: Data {}

impl StepFields for () {}

pub fn step_types<Old: StepFields, New: StepFields>(_: fn(Old) -> New) -> [Type; 2] {
    [Old::ty(TypeSpec::SAVED), New::ty(TypeSpec::SAVED)]
}

pub fn run_step<Old: StepFields, New: StepFields>(
    (name, step): (&str, fn(Old) -> New),
    ty: &Type,
    reader: &mut Reader<'_>,
    out: &mut Vec<u8>,
) -> Result<(), DecodeError> {
    let old = Old::decode(ty, reader)?;
    catch_unwind(AssertUnwindSafe(|| step(old).encode(Form::Saved, out))).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        let problem = format!("the `migrate` step `{name}` panicked: {}", message.unwrap_or_default());
        DecodeError::with_cure(problem, "make it handle this value")
    })
}

#[inline]
pub fn read_variant<'t>(ty: &'t Type, reader: &mut Reader<'_>) -> Result<&'t Variant, DecodeError> {
    match ty {
        Type::Enum { variants, .. } => Variant::read(variants, reader),
        _ => Err(ty.mismatch("an enum")),
    }
}

/// Reads a variant of `ty` that this build lacks. A client gets the enum's `#[net(unknown)]` variant, if it has one.
#[cold]
pub fn unknown_variant<T>(
    of: &str,
    (ty, variant): (&Type, &Variant),
    fallback: Option<T>,
    reader: &mut Reader<'_>,
) -> Result<T, DecodeError> {
    let problem = format!("`{of}` has no variant `{}` in this build", variant.name);
    let dropped =
        matches!(ty, Type::Enum { dropped, .. } if dropped.iter().any(|name| variant.answers_to(name)));
    match fallback.filter(|_| reader.tolerates_unknown) {
        Some(fallback) => {
            read_fields(&variant.fields, reader, |_, ty, reader| ty.skip(reader)).map(|()| fallback)
        }
        None if reader.tolerates_unknown => Err(DecodeError::unknown_variant(problem)),
        None if reader.must_be_lossless() => Err(DecodeError::lost_variant(of, &variant.name, dropped)),
        None => Err(DecodeError::new(problem)),
    }
}

/// Gives a `serde` or `unsaved` field a value before anything has been read.
#[diagnostic::on_unimplemented(
    message = "a `serde` or `unsaved` field needs a value to start from, and `{Self}` has no `Default`",
    note = "add `#[net(default = ...)]`, or put the value in an `Option`"
)]
pub trait FieldDefault {
    fn field_default() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> FieldDefault for T {
    fn field_default() -> Self {
        Self::default()
    }
}

/// `(&DefaultOf::<T>(PhantomData)).default_value()` is `T`'s default if it has one: method lookup tries [`WithDefault`]
/// first, and reaches [`WithoutDefault`] only by borrowing again.
pub struct DefaultOf<T>(pub PhantomData<T>);

pub trait WithDefault<T> {
    fn default_value(&self) -> Option<T>;
}

impl<T: Default> WithDefault<T> for DefaultOf<T> {
    #[inline]
    fn default_value(&self) -> Option<T> {
        Some(T::default())
    }
}

pub trait WithoutDefault<T> {
    #[inline]
    fn default_value(&self) -> Option<T> {
        None
    }
}

impl<T> WithoutDefault<T> for &DefaultOf<T> {}
