use std::f64::consts::TAU;

use crate::bytes::{unzigzag, zigzag};
use crate::{BitReader, BitWriter, DecodeError, Put, Reader};

/// How a lane's integer stands for a number.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum LaneType {
    /// The bits of an `f32`. Neighbouring floats have neighbouring bits, so differences stay small.
    Float,
    Fixed {
        step: f64,
    },
    Angle {
        bits: u8,
    },
    /// One of a quaternion's four components.
    Rotation,
}

impl LaneType {
    const ROTATION_STEPS: f64 = 2048.0;

    #[inline]
    pub fn to_number(self, value: i32) -> f64 {
        match self {
            Self::Float => f32::from_bits(value as u32).into(),
            Self::Fixed { step } => f64::from(value) * step,
            Self::Angle { bits } => f64::from(value) * (TAU / f64::from(1u32 << bits)),
            Self::Rotation => f64::from(value) / Self::ROTATION_STEPS,
        }
    }

    /// The nearest lane value, or as `Err` the fallback for a number that the lane cannot hold: zero for NaN, and
    /// otherwise the nearest end of its range.
    #[inline]
    pub fn from_number(self, number: f64) -> Result<i32, i32> {
        // Adding a half and truncating avoids `round`, which is a library call on baseline x86-64.
        let nearest = |steps: f64| steps + 0.5f64.copysign(steps);
        let steps = match self {
            Self::Float => {
                let single = number as f32;
                let fallback = if single.is_nan() { 0.0 } else { f32::MAX.copysign(single) };
                return if single.is_finite() {
                    Ok(single.to_bits() as i32)
                } else {
                    Err(fallback.to_bits() as i32)
                };
            }
            Self::Angle { bits } => {
                let steps = nearest(number * (f64::from(1u32 << bits) / TAU));
                return if steps.is_finite() { Ok(wrap(steps as i64 as i32, bits)) } else { Err(0) };
            }
            Self::Fixed { step } => nearest(number * (1.0 / step)),
            Self::Rotation => nearest(number * Self::ROTATION_STEPS),
        };
        if steps.abs() <= f64::from(i32::MAX) { Ok(steps as i32) } else { Err(steps as i32) }
    }

    /// As [`from_number`](Self::from_number), taking the fallback where there is one.
    #[inline]
    pub fn round(self, number: f64) -> i32 {
        self.from_number(number).unwrap_or_else(|fallback| fallback)
    }
}

#[inline]
fn wrap(value: i32, bits: u8) -> i32 {
    let spare = 32 - u32::from(bits);
    value << spare >> spare
}

/// One moving number, as both ends remember it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Lane {
    pub value: i32,
    /// The last change in `value`, which is also the guess at the next. Callers zero it after a tick without a move.
    pub step: i32,
    /// Twice the order of the residual's code. It follows the size of recent residuals, half a bit a tick.
    pub scale: u8,
    /// Whether the last residual that was not 0 was negative. Rounding makes their signs alternate.
    pub fell: bool,
}

impl Lane {
    /// Moves to `value` and writes the difference from the guess.
    #[inline]
    pub fn write_move(&mut self, ty: LaneType, value: i32, out: &mut BitWriter) {
        let change = value.wrapping_sub(self.value);
        self.value = value;
        let (code, sign) = if let LaneType::Angle { bits } = ty {
            // Headings turn in jerks, so the last turn is a worse guess than no turn.
            let residual = wrap(change, bits);
            (residual.unsigned_abs(), residual.signum())
        } else {
            let residual = change.wrapping_sub(std::mem::replace(&mut self.step, change));
            let code = zigzag(self.mirrored(residual).into()) as u32;
            self.note_sign(residual);
            (code, 0)
        };
        let width = out.put_magnitude(code, u32::from(self.scale >> 1));
        out.put(u64::from(sign < 0), u32::from(sign != 0));
        self.adapt(width);
    }

    #[inline]
    pub fn read_move(&mut self, ty: LaneType, bits: &mut BitReader<'_>) -> Result<(), DecodeError> {
        let (code, width) = bits.magnitude(u32::from(self.scale >> 1))?;
        if let LaneType::Angle { bits: size } = ty {
            let residual = if code != 0 && bits.bit()? { code.wrapping_neg() } else { code };
            self.value = wrap(self.value.wrapping_add(residual as i32), size);
        } else {
            let residual = self.mirrored(unzigzag(code.into()) as i32);
            self.note_sign(residual);
            self.step = self.step.wrapping_add(residual);
            self.value = self.value.wrapping_add(self.step);
        }
        self.adapt(width);
        Ok(())
    }

    /// Makes the likelier sign the negative one, which has the shorter codes. It is its own inverse.
    #[inline]
    fn mirrored(&self, residual: i32) -> i32 {
        if self.fell { residual.wrapping_neg() } else { residual }
    }

    #[inline]
    fn note_sign(&mut self, residual: i32) {
        self.fell = (residual < 0) | (self.fell & (residual == 0));
    }

    #[inline]
    fn adapt(&mut self, width: u32) {
        self.scale = (self.scale + u8::from(width >= 2)).saturating_sub(u8::from(width == 0));
    }

    #[inline]
    pub fn write_state(self, has_steps: bool, out: &mut Vec<u8>) {
        out.put_int(self.value.into());
        if has_steps {
            out.put_uint(zigzag(self.step.into()) << 7 | u64::from(self.scale) << 1 | u64::from(self.fell));
        }
    }

    pub fn read_state(has_steps: bool, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let value = reader.int32()?;
        let packed = if has_steps { reader.uint()? } else { 0 };
        Ok(Self {
            value,
            step: unzigzag(packed >> 7) as i32,
            scale: (packed >> 1 & 63) as u8,
            fell: packed & 1 == 1,
        })
    }
}
