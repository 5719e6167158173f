use std::f32::consts::TAU;
use std::ops::{Range, RangeInclusive};

use glam::Vec2;

/// A seeded random generator. A room's is saved with it, so a loaded room draws the same numbers. It is not for secrets.
#[derive(Debug, Clone)]
pub struct Rng(fastrand::Rng);

impl Rng {
    /// A generator that draws the same numbers whenever it is given the same seed.
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// The seed from which a new generator would continue this one.
    pub(crate) fn state(&self) -> u64 {
        self.0.get_seed()
    }

    /// A number in `0..10`, `1..=6` or `-1.0..1.0`.
    ///
    /// # Panics
    /// If a range of integers is empty.
    pub fn range<T>(&mut self, range: impl Sample<T>) -> T {
        range.sample(self)
    }

    /// True with this probability.
    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.f64() < probability
    }

    /// A vector of length one.
    pub fn direction(&mut self) -> Vec2 {
        Vec2::from_angle(self.range(0.0..TAU))
    }

    /// A point in the box between two corners.
    pub fn point(&mut self, min: Vec2, max: Vec2) -> Vec2 {
        Vec2::new(self.range(min.x..max.x), self.range(min.y..max.y))
    }

    /// One of the items, unless there are none.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        self.0.choice(items)
    }

    /// Puts the items in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.0.shuffle(items);
    }
}

/// A range that [`Rng::range`] can draw from.
pub trait Sample<T> {
    /// Draws one number, evenly, from the range. It panics if a range of integers is empty.
    fn sample(self, rng: &mut Rng) -> T;
}

macro_rules! samples {
    ($range:ident, $ends:expr, integers $($int:ident)*, floats $($float:ident)*) => {
        $(impl Sample<$int> for $range<$int> {
            fn sample(self, rng: &mut Rng) -> $int {
                rng.0.$int(self)
            }
        })*
        $(impl Sample<$float> for $range<$float> {
            fn sample(self, rng: &mut Rng) -> $float {
                let (start, end) = $ends(self.clone());
                let drawn = start + (end - start) * rng.0.$float();
                // Rounding can land on the end, which a half-open range leaves out.
                if self.contains(&drawn) { drawn } else { start }
            }
        })*
    };
}

samples!(Range, |Range { start, end }| (start, end), integers u8 u16 u32 u64 usize i8 i16 i32 i64, floats f32 f64);
samples!(RangeInclusive, RangeInclusive::into_inner, integers u8 u16 u32 u64 usize i8 i16 i32 i64, floats f32 f64);
