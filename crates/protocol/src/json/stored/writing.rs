//! From a value's bytes to its stored JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use super::{SERDE, SOME, VARIANT, VERSION, escape};
use crate::{DecodeError, Field, Reader, Type, Variant};

pub(super) fn text(ty: &Type, bytes: &[u8]) -> Result<String, DecodeError> {
    let mut writer = Writer { reader: Reader::new(bytes), out: Vec::with_capacity(4 * bytes.len() + 64) };
    writer.value(ty)?;
    String::from_utf8(writer.out).map_err(|error| DecodeError::new(error.to_string()))
}

struct Writer<'a> {
    reader: Reader<'a>,
    out: Vec<u8>,
}

impl Writer<'_> {
    fn put(&mut self, value: impl Serialize) {
        serde_json::to_writer(&mut self.out, &value).expect("a scalar can be written to memory");
    }

    /// Starts an entry of the open object or array.
    fn separate(&mut self) {
        if !matches!(self.out.last(), Some(b'{' | b'[')) {
            self.out.push(b',');
        }
    }

    fn key(&mut self, name: &str) {
        self.separate();
        self.put(name);
        self.out.push(b':');
    }

    fn between(
        &mut self,
        [open, close]: [u8; 2],
        write: impl FnOnce(&mut Self) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        self.out.push(open);
        write(self).map(|()| self.out.push(close))
    }

    fn value(&mut self, ty: &Type) -> Result<(), DecodeError> {
        match ty {
            Type::Unit => self.out.extend_from_slice(b"{}"),
            Type::Bool => self.reader.bool().map(|value| self.put(value))?,
            Type::Unsigned(_) | Type::U64 | Type::Entity | Type::Player => {
                self.reader.uint().map(|value| self.put(value))?
            }
            Type::Signed(_) | Type::I64 => self.reader.int().map(|value| self.put(value))?,
            Type::F32(_) => self.reader.f32().map(|value| self.float(narrowest(value)))?,
            Type::String { .. } => self.reader.str().map(|text| self.put(escape(text)))?,
            Type::Option(item) => match (self.reader.bool()?, &**item) {
                (false, _) => self.out.extend_from_slice(b"null"),
                (true, Type::Option(_)) => self.between(*b"{}", |writer| {
                    writer.key(SOME);
                    writer.value(item)
                })?,
                (true, _) => self.value(item)?,
            },
            Type::List { item, .. } | Type::Set { item, .. } => {
                let count = self.reader.count()?;
                self.array(std::iter::repeat_n(&**item, count))?
            }
            Type::Map { key, value, .. } => self.between(*b"{}", |writer| {
                (0..writer.reader.count()?)
                    .try_for_each(|_| writer.map_key(key).and_then(|()| writer.value(value)))
            })?,
            Type::Struct { .. } if ty.is_serde() => self.between(*b"{}", |writer| {
                writer.key(SERDE);
                writer.reader.bytes().map(|bytes| writer.put(BASE64_STANDARD.encode(bytes)))
            })?,
            Type::Struct { name, fields, .. } if name.is_empty() => {
                self.array(fields.iter().map(|field| &field.ty))?
            }
            Type::Struct { fields, .. } => self.between(*b"{}", |writer| writer.fields(fields))?,
            Type::Enum { variants, .. } => match Variant::read(variants, &mut self.reader)? {
                Variant { name, fields, .. } if fields.is_empty() => self.put(name),
                Variant { name, fields, .. } => self.between(*b"{}", |writer| {
                    writer.key(VARIANT);
                    writer.put(name);
                    writer.fields(fields)
                })?,
            },
            Type::F64(_) | Type::Fixed { .. } | Type::Angle { .. } | Type::Rotation => {
                ty.read_number(&mut self.reader).map(|value| self.float(value))?
            }
        }
        Ok(())
    }

    fn float(&mut self, value: f64) {
        match value {
            f64::INFINITY => self.put("Infinity"),
            f64::NEG_INFINITY => self.put("-Infinity"),
            _ if value.is_nan() => self.put("NaN"),
            0.0 if value.is_sign_negative() => self.put("-0"),
            // A database may respell 1e19 as an integer, so it is written as the very integer that it is.
            _ if (1e15..1e20).contains(&value.abs()) && value.fract() == 0.0 => self.put(value as i128),
            _ => self.put(value),
        }
    }

    fn array<'t>(&mut self, mut entries: impl Iterator<Item = &'t Type>) -> Result<(), DecodeError> {
        self.between(*b"[]", |writer| {
            entries.try_for_each(|ty| {
                writer.separate();
                writer.value(ty)
            })
        })
    }

    /// A key that is not text already is put in quotes.
    fn map_key(&mut self, ty: &Type) -> Result<(), DecodeError> {
        self.separate();
        match ty {
            Type::String { .. } | Type::Enum { .. } => self.value(ty)?,
            _ => self.between(*b"\"\"", |writer| writer.value(ty))?,
        }
        self.out.push(b':');
        Ok(())
    }

    fn fields(&mut self, fields: &[Field]) -> Result<(), DecodeError> {
        if let version @ 1.. = Field::version(fields) {
            self.key(VERSION);
            self.put(version);
        }
        fields.iter().filter(|field| !field.is_marker()).try_for_each(|field| {
            self.key(&field.name);
            self.value(&field.ty)
        })
    }
}

/// The `f64` with the fewest digits that rounds to `value`, so that 0.1 is stored as `0.1`. A whole number stays exact.
fn narrowest(value: f32) -> f64 {
    let short = (value.fract() != 0.0).then(|| value.to_string().parse::<f64>().ok()).flatten();
    short.filter(|&short| short as f32 == value).unwrap_or(value.into())
}
