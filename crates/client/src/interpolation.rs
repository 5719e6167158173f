//! Values between ticks.

use std::f64::consts::{PI, TAU};

use tickwire_protocol::LaneType;

/// The seconds in which a correction fades to about a third.
pub(crate) const FADE: f64 = 0.1;

/// The moment being drawn.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Moment {
    /// In ticks.
    pub render: f64,
    /// The tick of the last frame.
    pub latest: u64,
    /// How many ticks past the last frame motion may be carried on.
    pub reach: f64,
    /// Whether the last frame had motion, and so promises a frame for the next tick.
    pub moving: bool,
    /// The seconds that have been drawn.
    pub seconds: f64,
}

impl Moment {
    /// Every history has ended by then, so the newest values are drawn.
    pub const LATEST: Self =
        Self { render: f64::INFINITY, latest: 0, reach: 0.0, moving: false, seconds: 0.0 };
}

/// Rewrites the angles and rotations in `numbers` as their equals nearest to `reference`, so that a straight line
/// between the two goes the short way round.
#[inline]
pub(crate) fn align(blends: &[LaneType], reference: &[f64], numbers: &mut [f64]) {
    for ((blend, number), reference) in blends.iter().zip(&mut *numbers).zip(reference) {
        if matches!(blend, LaneType::Angle { .. }) && (*number - reference).abs() >= PI {
            *number -= ((*number - reference) / TAU).round() * TAU;
        }
    }
    for start in rotations(blends) {
        let axes = &mut numbers[start..start + 4];
        if axes.iter().zip(&reference[start..]).map(|(a, b)| a * b).sum::<f64>() < 0.0 {
            axes.iter_mut().for_each(|axis| *axis = -*axis);
        }
    }
}

/// Moves `from` the given fraction of the way to `to`.
#[inline]
pub(crate) fn blend(blends: &[LaneType], from: &mut [f64], to: &mut [f64], fraction: f64) {
    align(blends, from, to);
    from.iter_mut().zip(to).for_each(|(from, to)| *from += finite(*to - *from) * fraction);
}

/// Carries `last` on for `ticks` at the lesser of its last two steps, or not at all if they differ in sign. So one jump is
/// never taken for a speed.
pub(crate) fn extrapolate(blends: &[LaneType], [last, before, earlier]: [&mut [f64]; 3], ticks: f64) {
    align(blends, last, before);
    align(blends, before, earlier);
    for ((last, before), earlier) in last.iter_mut().zip(before).zip(earlier) {
        let (new, old) = (finite(*last - *before), finite(*before - *earlier));
        *last += new.clamp(old.min(0.0), old.max(0.0)) * ticks;
    }
}

/// A difference, or 0 where an end is infinite or not a number.
#[inline]
pub(crate) fn finite(difference: f64) -> f64 {
    if difference.is_finite() { difference } else { 0.0 }
}

/// Gives each rotation a length of one.
#[inline]
pub(crate) fn normalize(blends: &[LaneType], numbers: &mut [f64]) {
    for start in rotations(blends) {
        let axes = &mut numbers[start..start + 4];
        let length = axes.iter().map(|axis| axis * axis).sum::<f64>().sqrt();
        if length > 0.0 {
            axes.iter_mut().for_each(|axis| *axis /= length);
        }
    }
}

/// The first lane of each rotation.
#[inline]
fn rotations(blends: &[LaneType]) -> impl Iterator<Item = usize> {
    let next = |from: usize| (from..blends.len()).find(|&at| matches!(blends[at], LaneType::Rotation));
    std::iter::successors(next(0), move |start| next(start + 4))
}
