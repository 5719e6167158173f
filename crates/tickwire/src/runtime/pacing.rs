//! When a room ticks and when it is checkpointed.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// What every room's clock and slots are counted from, so that a room keeps both when it moves to another worker.
pub(super) static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Rooms tick in batches this far apart: close enough to spread the load, and far enough that a
/// worker with many small rooms is not forever waking.
const SLOT: Duration = Duration::from_millis(4);
/// A room further behind than this gives up the ticks instead of running them back to back.
const MAX_CATCH_UP: u32 = 4;

/// With the store's batching, this keeps a checkpoint under 2 s old.
const MIN_CHECKPOINT_INTERVAL: Duration = Duration::from_millis(1500);
const MAX_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(60);
/// The share of a worker's core that checkpoints may take.
const CHECKPOINT_BUDGET: f64 = 0.015;
/// The most that one room writes to its store, which spares the disk and the network when a world is large.
const CHECKPOINT_BYTES_PER_SECOND: f64 = 512.0 * 1024.0;
/// The same two for checkpoints that something waits for, since a reply is late by however long its checkpoint is put off.
const AWAITED_BUDGET: f64 = 0.4;
const AWAITED_BYTES_PER_SECOND: f64 = 64.0 * 1024.0 * 1024.0;
/// What a store spends on a checkpoint, off the worker.
const STORE_SECONDS_PER_ROOM: f64 = 15e-6;
const STORE_SECONDS_PER_BYTE: f64 = 3e-9;

/// The first moment after `now` in the slot that falls to a worker's `turn`th room.
pub(super) fn first_tick(origin: Instant, now: Instant, period: Duration, turn: u32) -> Instant {
    let slots = (period.div_duration_f64(SLOT) as u32).max(1);
    let phase = period / slots * (turn % slots);
    let since_slot = ((now - origin) + period - phase).as_nanos() % period.as_nanos().max(1);
    now + period - Duration::from_nanos(since_slot as u64)
}

/// How many ticks a room that is `behind` gives up.
pub(super) fn ticks_to_skip(behind: Duration, period: Duration) -> u32 {
    if behind > period * MAX_CATCH_UP { behind.div_duration_f64(period) as u32 } else { 0 }
}

pub(super) struct Checkpoints {
    due: Instant,
    /// The soonest for one that something waits for.
    soonest: Instant,
    /// Seconds, for the last two. The lesser counts, as one may have been interrupted, or be a whole one among increments.
    costs: [f64; 2],
    /// Likewise, the bytes written.
    sizes: [usize; 2],
}

impl Checkpoints {
    /// The first comes at a random time, so that rooms made together are not saved together.
    pub fn new(now: Instant) -> Self {
        let due = now + MIN_CHECKPOINT_INTERVAL.mul_f64(fastrand::f64());
        Self { due, soonest: now, costs: [0.0; 2], sizes: [0; 2] }
    }

    #[inline]
    pub fn is_due(&self, now: Instant, is_awaited: bool) -> bool {
        now >= if is_awaited { self.soonest } else { self.due }
    }

    /// When the next one is due, if nothing waits for it.
    pub fn due(&self) -> Instant {
        self.due
    }

    /// The square root of this room's cost.
    pub fn weight(&self) -> f64 {
        self.costs[0].min(self.costs[1]).sqrt()
    }

    /// Sets the next one's time, and returns how far off that is. With each interval in proportion to its room's weight, a worker's
    /// checkpoints add up to the budget, and one huge room does not starve the small ones.
    pub fn taken(&mut self, now: Instant, took: Duration, bytes: usize, total_weight: f64) -> Duration {
        let cost = took.as_secs_f64() + STORE_SECONDS_PER_ROOM + STORE_SECONDS_PER_BYTE * bytes as f64;
        (self.costs, self.sizes) = ([cost, self.costs[0]], [bytes, self.sizes[0]]);
        let (load, bytes) =
            (self.weight() * total_weight.max(self.weight()), bytes.min(self.sizes[1]) as f64);
        let interval = |budget: f64, rate: f64| Duration::from_secs_f64((load / budget).max(bytes / rate));
        let routine = interval(CHECKPOINT_BUDGET, CHECKPOINT_BYTES_PER_SECOND);
        self.due = now + routine.clamp(MIN_CHECKPOINT_INTERVAL, MAX_CHECKPOINT_INTERVAL);
        self.soonest = self.due.min(now - took + interval(AWAITED_BUDGET, AWAITED_BYTES_PER_SECOND));
        self.due - now
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_millis(32);

    #[test]
    fn rooms_made_at_any_time_share_evenly_spaced_slots() {
        let origin = Instant::now();
        for turn in 0..20 {
            let now = origin + Duration::from_micros(7_777) * turn;
            let first = first_tick(origin, now, PERIOD, turn);
            assert!(first > now && first <= now + PERIOD);
            assert_eq!((first - origin).as_micros() % 32_000, u128::from(turn % 8) * 4_000);
        }
    }

    #[test]
    fn a_room_catches_up_a_little_and_skips_the_rest() {
        assert_eq!(ticks_to_skip(PERIOD * 3, PERIOD), 0);
        assert_eq!(ticks_to_skip(PERIOD * 50 + PERIOD / 2, PERIOD), 50);
    }

    fn intervals(costs: &[Duration]) -> Vec<Duration> {
        let now = Instant::now();
        let mut rooms: Vec<_> = costs.iter().map(|_| Checkpoints::new(now)).collect();
        for _ in 0..3 {
            let total = rooms.iter().map(Checkpoints::weight).sum();
            rooms.iter_mut().zip(costs).for_each(|(room, &cost)| _ = room.taken(now, cost, 0, total));
        }
        rooms.iter().map(|room| room.due - now).collect()
    }

    #[test]
    fn checkpoints_of_many_rooms_stay_within_the_budget() {
        let costs = vec![Duration::from_micros(20); 10_000];
        let share: f64 = intervals(&costs).iter().map(|interval| costs[0].div_duration_f64(*interval)).sum();
        assert!(share <= CHECKPOINT_BUDGET, "{share}");
    }

    #[test]
    fn a_large_checkpoint_is_written_less_often_however_quick_it_is_to_make() {
        let (now, mut room) = (Instant::now(), Checkpoints::new(Instant::now()));
        (0..2).for_each(|_| _ = room.taken(now, Duration::ZERO, 5 << 20, 0.0));
        assert_eq!(room.due - now, Duration::from_secs(10));
    }

    #[test]
    fn a_checkpoint_that_is_awaited_comes_at_the_next_tick_unless_each_is_large() {
        let (now, mut room) = (Instant::now(), Checkpoints::new(Instant::now()));
        room.taken(now, Duration::from_micros(20), 2000, 0.0);
        assert_eq!([true, false].map(|is_awaited| room.is_due(now + PERIOD, is_awaited)), [true, false]);
        room.taken(now, Duration::from_millis(50), 8 << 20, 0.0);
        assert!(room.is_due(now + PERIOD, true), "one whole checkpoint holds up the increment after it");
        room.taken(now, Duration::ZERO, 8 << 20, 0.0);
        assert_eq!(room.soonest - now, Duration::from_millis(125));
    }

    #[test]
    fn a_huge_room_is_saved_less_often_and_its_neighbours_are_not() {
        let mut costs = vec![Duration::from_micros(20); 50];
        costs.push(Duration::from_millis(100));
        let intervals = intervals(&costs);
        assert_eq!(intervals[0], MIN_CHECKPOINT_INTERVAL);
        assert!(intervals[50] > Duration::from_secs(6));
    }
}
