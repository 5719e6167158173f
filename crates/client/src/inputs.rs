//! Inputs, from when they are made until the server has applied them.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use tickwire_protocol::packet::{Item, Stamp};
use tickwire_protocol::{DecodeError, Field, Reader, Schema, Type, Variant};

use crate::matching::translate;
use crate::packet::fits;

/// How many inputs are remembered for replay. It is four seconds at 60 Hz, by when the server has stopped sending state.
pub(crate) const MAX_INPUTS: usize = 256;
/// How many taps may wait for a tick. Each one delays the held input by a tick.
const MAX_PROMISED: usize = 3;

/// The inputs that the server has not confirmed, encoded by its schema.
#[derive(Debug, Default)]
pub(crate) struct Inputs {
    /// The one that is sent each tick.
    held: Option<Vec<u8>>,
    /// Those that go first, though the held one may have changed since.
    promised: VecDeque<Vec<u8>>,
    /// The last one made.
    newest: Vec<u8>,
    /// The last is numbered `last`.
    unconfirmed: VecDeque<(Stamp, Vec<u8>)>,
    last: u64,
    unsent: usize,
    spare: Vec<Vec<u8>>,
}

impl Inputs {
    /// What the next tick will send.
    pub fn upcoming(&self) -> Option<&[u8]> {
        self.promised.front().or(self.held.as_ref()).map(Vec::as_slice)
    }

    /// Makes sure that the upcoming input is sent, since the player has seen it spawn something.
    pub fn promise(&mut self) {
        if self.promised.is_empty() {
            self.promised.extend(self.held.clone());
        }
    }

    /// Call this before the held input gives way to `next`. If it has a press or a release that would otherwise never be sent, it
    /// is promised.
    pub fn keep_tap(&mut self, ty: &Type, next: Option<&[u8]>) {
        let Some(held) = self.held.as_ref().filter(|_| self.promised.len() < MAX_PROMISED) else { return };
        let is_like = |other: &[u8]| {
            differs_in_numbers_alone(ty, &mut Reader::new(held), &mut Reader::new(other)).unwrap_or(false)
        };
        if !is_like(self.promised.back().unwrap_or(&self.newest)) && !next.is_some_and(is_like) {
            self.promised.push_back(held.clone());
        }
    }

    pub fn newest(&self) -> &[u8] {
        &self.newest
    }

    /// The newest input's number.
    pub fn last(&self) -> u64 {
        self.last
    }

    /// The numbers of the unconfirmed inputs, and of the upcoming one if it `will_send` that.
    pub fn pending(&self, will_send: bool) -> RangeInclusive<u64> {
        let first = self.last.wrapping_sub(self.unconfirmed.len() as u64).wrapping_add(1);
        first..=self.last.wrapping_add(u64::from(will_send && self.upcoming().is_some()))
    }

    /// Returns whether it differs from the last.
    pub fn hold(&mut self, input: &[u8]) -> bool {
        let differs = self.held.as_deref() != Some(input);
        if differs {
            input.clone_into(self.held.get_or_insert_default());
        }
        differs
    }

    pub fn clear_held(&mut self) {
        self.held = None;
    }

    /// Rewrites the held input for a new schema, or drops it if that cannot express it.
    pub fn translate(&mut self, from: &Schema, to: &Schema) {
        self.held = self.held.take().and_then(|input| {
            let mut translated = Vec::new();
            translate(&from.input, &input, &to.input, &mut translated).ok().map(|()| translated)
        });
    }

    pub fn push(&mut self, stamp: Stamp, value: &[u8]) {
        self.keep_last(MAX_INPUTS - 1);
        let mut bytes = self.spare.pop().unwrap_or_default();
        value.clone_into(&mut bytes);
        value.clone_into(&mut self.newest);
        self.promised.pop_front();
        self.unconfirmed.push_back((stamp, bytes));
        self.last = self.last.wrapping_add(1);
        self.unsent += 1;
    }

    fn keep_last(&mut self, count: usize) {
        let excess = self.unconfirmed.len().saturating_sub(count);
        self.spare.extend(self.unconfirmed.drain(..excess).map(|(_, bytes)| bytes));
        self.unsent = self.unsent.min(count);
    }

    pub fn confirm(&mut self, number: u64) {
        self.keep_last(self.last.saturating_sub(number).min(MAX_INPUTS as u64) as usize);
    }

    /// Drops the inputs, which the server will never apply.
    pub fn abandon(&mut self) {
        self.keep_last(0);
        self.promised.clear();
    }

    pub fn restart(&mut self, last: u64) {
        self.abandon();
        self.last = last;
    }

    /// Each with its number.
    pub fn unconfirmed(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.pending(false).zip(self.unconfirmed.iter().map(|(_, bytes)| &bytes[..]))
    }

    pub fn write(&mut self, packet: &mut Vec<u8>) {
        while self.unsent > 0 {
            let (stamp, value) = &self.unconfirmed[self.unconfirmed.len() - self.unsent];
            let number = self.last.wrapping_sub(self.unsent as u64 - 1);
            if !fits(Item::Input { stamp: *stamp, number, value }, packet) {
                break;
            }
            self.unsent -= 1;
        }
    }
}

/// Numbers, such as a stick's, change all the time, and only their newest values matter.
fn differs_in_numbers_alone(ty: &Type, a: &mut Reader<'_>, b: &mut Reader<'_>) -> Result<bool, DecodeError> {
    let in_fields = |fields: &[Field], a: &mut Reader<'_>, b: &mut Reader<'_>| {
        fields.iter().try_fold(true, |so_far, field| Ok(so_far && differs_in_numbers_alone(&field.ty, a, b)?))
    };
    Ok(match ty {
        Type::Struct { fields, .. } => in_fields(fields, a, b)?,
        Type::Enum { variants, .. } => {
            let variant = Variant::read(variants, a)?;
            variant.name == Variant::read(variants, b)?.name && in_fields(&variant.fields, a, b)?
        }
        Type::Option(item) => {
            let is_present = a.bool()?;
            is_present == b.bool()? && (!is_present || differs_in_numbers_alone(item, a, b)?)
        }
        _ => ty.take(a)? == ty.take(b)? || ty.is_integer() || ty.is_float() || *ty == Type::Rotation,
    })
}
