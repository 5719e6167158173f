//! Values between ticks.

use std::f64::consts::{PI, TAU};

use tickwire_protocol::{Lane, LaneType};

/// The moment being drawn.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Moment {
    /// In ticks.
    pub render: f64,
    /// The tick of the last frame.
    pub latest: u64,
    /// How many ticks past the last frame motion may be carried on.
    pub reach: f64,
}

/// A part's lanes at recent ticks. It is empty until the part first moves, so what stands still costs nothing.
#[derive(Debug, Default)]
pub(crate) struct History {
    /// A ring of rows, one a tick.
    rows: Vec<i32>,
    depth: u64,
    last: u64,
    /// Whether the last change was a move, which is likely to go on, and not a new state.
    gliding: bool,
}

/// Two ticks of a history, and how far from the first to the second to go.
pub(crate) struct Span<'a> {
    pub from: &'a [i32],
    pub to: &'a [i32],
    pub fraction: f64,
}

impl History {
    pub fn clear(&mut self) {
        self.rows.clear();
    }

    /// Notes that `lanes` have stood until just before `tick`. `depth` is a power of two.
    #[inline]
    pub fn hold(&mut self, lanes: &[Lane], tick: u64, depth: u64) {
        if self.rows.is_empty() {
            (0..depth).for_each(|_| self.rows.extend(lanes.iter().map(|lane| lane.value)));
            self.depth = depth;
        } else {
            for quiet in (self.last + 1).max(tick.saturating_sub(self.depth))..tick {
                self.record(lanes, quiet, false);
            }
        }
    }

    #[inline]
    pub fn record(&mut self, lanes: &[Lane], tick: u64, gliding: bool) {
        let start = (tick & (self.depth - 1)) as usize * lanes.len();
        self.rows[start..].iter_mut().zip(lanes).for_each(|(value, lane)| *value = lane.value);
        (self.last, self.gliding) = (tick, gliding);
    }

    /// What to blend for `moment`, or `None` if the newest values are right.
    #[inline]
    pub fn span(&self, moment: Moment, teleports: Teleports) -> Option<Span<'_>> {
        if self.rows.is_empty() {
            return None;
        }
        let width = self.rows.len() >> self.depth.trailing_zeros();
        let row = |tick: u64| &self.rows[(tick & (self.depth - 1)) as usize * width..][..width];
        let ahead = moment.render - self.last as f64;
        let (to, fraction) = if ahead < 0.0 {
            let render = moment.render.max(self.last.saturating_sub(self.depth - 1) as f64);
            let from = render as u64;
            (from + 1, if teleports.at(from + 1) { 0.0 } else { render - from as f64 })
        } else if self.gliding && self.last == moment.latest && !teleports.at(self.last) {
            // A frame always follows one with motion, so the next is late.
            (self.last, 1.0 + ahead.min(moment.reach))
        } else {
            return None;
        };
        Some(Span { from: row(to - 1), to: row(to), fraction })
    }
}

/// Which of an entity's last 128 ticks were teleports.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Teleports {
    last: u64,
    before_last: u128,
}

impl Teleports {
    pub fn record(&mut self, tick: u64) {
        let gap = u32::try_from(tick.saturating_sub(self.last)).unwrap_or(u32::MAX);
        *self = Self { last: tick, before_last: self.before_last.unbounded_shl(gap) | 1 };
    }

    #[inline]
    fn at(self, tick: u64) -> bool {
        self.last.checked_sub(tick).is_some_and(|age| age < 128 && self.before_last >> age & 1 == 1)
    }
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
    from.iter_mut().zip(to).for_each(|(from, to)| *from += (*to - *from) * fraction);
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
