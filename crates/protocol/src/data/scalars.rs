use std::time::Duration;

use super::{Capture, Data, Form, Key, TypeSpec};
use crate::{DecodeError, LaneType, Put, Range, Reader, Type};

/// The largest integer that every client's numbers hold exactly.
const MAX_SAFE_INTEGER: f64 = ((1u64 << 53) - 1) as f64;

/// The default bound on a client's floats: far beyond any game's world, yet squares and cubes of it stay finite.
const FLOAT_BOUND: f64 = 1e9;

impl Data for () {
    fn ty(_: TypeSpec) -> Type {
        Type::Unit
    }
    fn blank() -> Self {}
    fn encode(&self, _: Form, _: &mut Vec<u8>) {}
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        ty.skip(reader)
    }
}

impl Data for bool {
    fn ty(_: TypeSpec) -> Type {
        Type::Bool
    }
    fn blank() -> Self {
        false
    }
    #[inline]
    fn encode(&self, _: Form, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        if matches!(ty, Type::Bool) { reader.bool() } else { Err(ty.mismatch("a bool")) }
    }
}

impl Key for bool {}

macro_rules! integers {
    ($($int:ty => $put:ident, $ranged:expr, $wide:expr;)*) => {$(
        impl Data for $int {
            fn ty(spec: TypeSpec) -> Type {
                // A range is held in floats, so a 64-bit field that declares one travels as an ordinary number.
                let wide: Option<Type> = $wide;
                let min = (<$int>::MIN as f64).max(-MAX_SAFE_INTEGER);
                let max = (<$int>::MAX as f64).min(MAX_SAFE_INTEGER);
                wide.filter(|_| spec.min.or(spec.max).is_none()).unwrap_or($ranged(spec.range(min, max)))
            }
            fn blank() -> Self {
                0
            }
            #[inline]
            fn encode(&self, _: Form, out: &mut Vec<u8>) {
                out.$put(*self as _);
            }
            #[inline]
            fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                let value = ty.read_integer(reader)?;
                let problem = || format!("{value} does not fit in {}", stringify!($int));
                Self::try_from(value).map_err(|_| DecodeError::out_of_bounds(problem))
            }
        }

        impl Key for $int {}
    )*};
}

integers! {
    u8 => put_uint, Type::Unsigned, None;
    u16 => put_uint, Type::Unsigned, None;
    u32 => put_uint, Type::Unsigned, None;
    usize => put_uint, Type::Unsigned, None;
    u64 => put_uint, Type::Unsigned, Some(Type::U64);
    i8 => put_int, Type::Signed, None;
    i16 => put_int, Type::Signed, None;
    i32 => put_int, Type::Signed, None;
    i64 => put_int, Type::Signed, Some(Type::I64);
}

fn float_type(spec: TypeSpec, unrounded: fn(Range) -> Type) -> Type {
    let range = spec.range(-FLOAT_BOUND, FLOAT_BOUND);
    match spec.form {
        Form::Step(step) => Type::Fixed { step, range },
        Form::Angle(bits) => Type::Angle { bits },
        _ => unrounded(range),
    }
}

/// Reads any number for the float called `name`. It fails if `round` overflows, or changes a stored integer.
#[inline]
fn read_float(
    ty: &Type,
    reader: &mut Reader<'_>,
    name: &str,
    round: fn(f64) -> f64,
) -> Result<f64, DecodeError> {
    if ty.is_integer() {
        let integer = ty.read_integer(reader)?;
        let number = round(integer as f64);
        return if number as i128 == integer || !reader.must_be_lossless() {
            Ok(number)
        } else {
            Err(DecodeError::out_of_bounds(|| format!("{integer} does not fit in {name}")))
        };
    }
    let number = ty.read_number(reader)?;
    if round(number).is_finite() == number.is_finite() {
        Ok(round(number))
    } else {
        Err(DecodeError::out_of_bounds(|| format!("{number:e} does not fit in {name}")))
    }
}

impl Data for f32 {
    fn ty(spec: TypeSpec) -> Type {
        float_type(spec, Type::F32)
    }
    fn blank() -> Self {
        0.0
    }
    #[inline]
    fn encode(&self, form: Form, out: &mut Vec<u8>) {
        match form.lane() {
            Some(lane) => out.put_int(lane.round((*self).into()).into()),
            None => out.put_f32(*self),
        }
    }
    #[inline]
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match ty {
            Type::F32(_) | Type::Fixed { .. } | Type::Angle { .. } => Ok(ty.read_number(reader)? as f32),
            _ => read_float(ty, reader, "f32", |number| (number as f32).into()).map(|number| number as f32),
        }
    }
    #[inline]
    fn capture(&self, form: Form, out: &mut Capture) {
        out.lane(form.lane().unwrap_or(LaneType::Float), (*self).into());
    }
}

impl Data for f64 {
    fn ty(spec: TypeSpec) -> Type {
        float_type(spec, Type::F64)
    }
    fn blank() -> Self {
        0.0
    }
    #[inline]
    fn encode(&self, form: Form, out: &mut Vec<u8>) {
        match form.lane() {
            Some(lane) => out.put_int(lane.round(*self).into()),
            None => out.put_f64(*self),
        }
    }
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        read_float(ty, reader, "f64", |number| number)
    }
    #[inline]
    fn capture(&self, form: Form, out: &mut Capture) {
        match form.lane() {
            Some(lane) => out.lane(lane, *self),
            None => out.plain.put_f64(*self),
        }
    }
}

/// Travels as seconds.
impl Data for Duration {
    fn ty(spec: TypeSpec) -> Type {
        Type::F64(spec.range(0.0, FLOAT_BOUND))
    }
    fn blank() -> Self {
        Self::ZERO
    }
    fn encode(&self, _: Form, out: &mut Vec<u8>) {
        out.put_f64(self.as_secs_f64());
    }
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match ty.read_number(reader)? {
            // The longest duration rounds up, out of range, as a float.
            seconds if seconds == Self::MAX.as_secs_f64() => Ok(Self::MAX),
            seconds => Self::try_from_secs_f64(seconds).map_err(|error| DecodeError::new(error.to_string())),
        }
    }
}

impl Data for String {
    fn ty(spec: TypeSpec) -> Type {
        Type::String { limit: spec.limit }
    }
    fn blank() -> Self {
        Self::new()
    }
    #[inline]
    fn encode(&self, _: Form, out: &mut Vec<u8>) {
        out.put_str(self);
    }
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match ty {
            Type::String { limit } => reader.str_within(*limit).map(str::to_owned),
            _ => Err(ty.mismatch("a string")),
        }
    }
    #[inline]
    fn prefetch(&self) {
        crate::cache::fetch(self.as_str());
    }
}

impl Key for String {}
