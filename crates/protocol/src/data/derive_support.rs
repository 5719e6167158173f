//! What the derives call, kept out of the code that they generate.

use std::marker::PhantomData;

use crate::{DecodeError, Field, Reader, Type, Variant};

pub fn field(name: &str, ty: Type) -> Field {
    Field { name: name.to_owned(), ty }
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
    fields
        .iter()
        .try_for_each(|field| read(&field.name, &field.ty, reader).map_err(|error| error.within(&field.name)))
}

#[inline]
pub fn read_variant<'t>(ty: &'t Type, reader: &mut Reader<'_>) -> Result<&'t Variant, DecodeError> {
    match ty {
        Type::Enum { variants, .. } => Variant::read(variants, reader),
        _ => Err(ty.mismatch("an enum")),
    }
}

/// Passes over a variant that this build lacks, or fails if the reader is not tolerant.
pub fn skip_variant(of: &str, variant: &Variant, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
    if !reader.tolerates_unknown {
        return Err(DecodeError::new(format!("`{of}` has no variant `{}` in this build", variant.name)));
    }
    read_fields(&variant.fields, reader, |_, ty, reader| ty.skip(reader))
}

/// `(&Probe::<T>(PhantomData)).default_value()` is `T`'s default if it has one: method lookup tries [`WithDefault`]
/// first, and reaches [`WithoutDefault`] only by borrowing again.
pub struct Probe<T>(pub PhantomData<T>);

pub trait WithDefault<T> {
    fn default_value(&self) -> Option<T>;
}

impl<T: Default> WithDefault<T> for Probe<T> {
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

impl<T> WithoutDefault<T> for &Probe<T> {}
