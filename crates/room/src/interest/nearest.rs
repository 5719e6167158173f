//! A k-d tree that is laid out in a slice, so that the nearest few of a crowd are found without looking at the rest.

use glam::Vec2;

/// A run of this many is left unordered.
const LEAF: usize = 12;

/// The box that holds some points: its least corner and its greatest.
pub(super) type Corners = [Vec2; 2];

/// Orders `points` as a tree, and returns the box that [`search`] needs.
pub(super) fn build<T>(points: &mut [(Vec2, T)]) -> Corners {
    split(points, 0);
    let widen = |[min, max]: Corners, &(at, _): &(Vec2, T)| [min.min(at), max.max(at)];
    points.iter().fold([Vec2::INFINITY, Vec2::NEG_INFINITY], widen)
}

fn split<T>(points: &mut [(Vec2, T)], axis: usize) {
    if points.len() > LEAF {
        let (low, _, high) =
            points.select_nth_unstable_by(points.len() / 2, |a, b| a.0[axis].total_cmp(&b.0[axis]));
        split(low, 1 - axis);
        split(high, 1 - axis);
    }
}

/// What a search looks for. Distances are squared.
pub(super) trait Search<T> {
    fn centre(&self) -> Vec2;
    /// Only what is nearer than this is of use. It may shrink with each find.
    fn bound(&self) -> f32;
    fn find(&mut self, item: &T, distance: f32);
}

pub(super) fn search<T>(points: &[(Vec2, T)], corners: Corners, wanted: &mut impl Search<T>) {
    descend(points, corners, 0, wanted);
}

fn descend<T>(points: &[(Vec2, T)], [min, max]: Corners, axis: usize, wanted: &mut impl Search<T>) {
    let centre = wanted.centre();
    if centre.max(min).min(max).distance_squared(centre) >= wanted.bound() {
        return;
    }
    if points.len() <= LEAF {
        return points.iter().for_each(|point| offer(point, wanted));
    }
    let middle = points.len() / 2;
    let (mut low_max, mut high_min) = (max, min);
    (low_max[axis], high_min[axis]) = (points[middle].0[axis], points[middle].0[axis]);
    let mut halves = [(&points[..middle], [min, low_max]), (&points[middle + 1..], [high_min, max])];
    if centre[axis] > low_max[axis] {
        halves.reverse();
    }
    offer(&points[middle], wanted);
    halves.into_iter().for_each(|(points, corners)| descend(points, corners, 1 - axis, wanted));
}

#[inline]
fn offer<T>((at, item): &(Vec2, T), wanted: &mut impl Search<T>) {
    let distance = at.distance_squared(wanted.centre());
    if distance < wanted.bound() {
        wanted.find(item, distance);
    }
}
