//! When one room's ticks fall, and which of them it sleeps through.

use std::time::{Duration, Instant};

use super::pacing::{self, ORIGIN};

pub(super) struct Ticking {
    period: Duration,
    /// The time of the first tick that has been neither run nor passed. `None` until the room is on a worker.
    next: Option<Instant>,
    /// How many ticks from that one on are not to be run.
    quiet: u32,
    /// What the worker's schedule was last told.
    scheduled: Option<Instant>,
}

impl Ticking {
    pub fn new(period: Duration) -> Self {
        Self { period, next: None, quiet: 0, scheduled: None }
    }

    pub fn period(&self) -> Duration {
        self.period
    }

    /// For a room that has come to a worker, as that one's `turn`th.
    pub fn arrive(&mut self, turn: u32) {
        self.next.get_or_insert(pacing::first_tick(*ORIGIN, Instant::now(), self.period, turn));
        self.scheduled = None;
    }

    pub fn is_scheduled_for(&self, due: Instant) -> bool {
        self.scheduled == Some(due)
    }

    /// The time of the next tick to run, if the schedule has yet to hear of it.
    #[inline]
    pub fn take_unscheduled(&mut self) -> Option<Instant> {
        let due = if self.quiet == 0 { self.next? } else { self.next? + self.period * self.quiet };
        (self.scheduled.replace(due) != Some(due)).then_some(due)
    }

    /// Notes that the next tick is being run at `start`. Returns how many more are given up, since it is so late.
    #[inline]
    pub fn run(&mut self, due: Instant, start: Instant) -> u32 {
        let skipped = pacing::ticks_to_skip(start - due, self.period);
        self.next = Some(due + self.period * (skipped + 1));
        skipped
    }

    /// Sleeps through this many ticks, or those that fall before `until` if they are fewer.
    pub fn sleep(&mut self, ticks: u64, until: Instant) {
        let most = self
            .next
            .map_or(0.0, |next| until.saturating_duration_since(next).div_duration_f64(self.period).ceil());
        self.quiet = ticks.min(most as u64) as u32;
    }

    #[inline]
    pub fn wake(&mut self) {
        self.quiet = 0;
    }

    /// Returns how many ticks have been slept through by `now`, and not yet counted.
    #[inline]
    pub fn take_slept(&mut self, now: Instant) -> u32 {
        let Some(next) = self.next.filter(|&next| self.quiet > 0 && next <= now) else { return 0 };
        let slept =
            (((now - next).as_nanos() / self.period.as_nanos()) as u32).saturating_add(1).min(self.quiet);
        (self.next, self.quiet) = (Some(next + self.period * slept), self.quiet - slept);
        slept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_room_that_is_woken_has_counted_each_tick_once_and_keeps_its_slot() {
        let period = Duration::from_millis(32);
        let mut ticking = Ticking::new(period);
        ticking.arrive(0);
        let first = ticking.take_unscheduled().unwrap();
        ticking.sleep(100, first + period * 50);
        assert_eq!(ticking.take_unscheduled(), Some(first + period * 50));
        assert_eq!([period * 9 + period / 2; 2].map(|after| ticking.take_slept(first + after)), [10, 0]);
        assert_eq!(ticking.take_unscheduled(), None);
        ticking.wake();
        assert_eq!(ticking.take_unscheduled(), Some(first + period * 10));
    }
}
