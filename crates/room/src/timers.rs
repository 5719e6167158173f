use std::collections::{BTreeMap, BTreeSet};

use tickwire_protocol::{Data, Key, Tick};

/// Names a timer, to cancel it. The default names none.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timer(u64);

impl Key for Timer {}

#[derive(Data)]
struct Alarm<E> {
    due: Tick,
    every: Option<u64>,
    event: E,
}

/// Timers hold values, not closures, so that they can be saved.
#[derive(Data)]
pub(crate) struct Timers<E> {
    last: Timer,
    alarms: BTreeMap<Timer, Alarm<E>>,
    /// Timers due in the same tick fire in the order that they were set.
    schedule: BTreeMap<Tick, BTreeSet<Timer>>,
}

impl<E: Data + Clone> Timers<E> {
    pub fn len(&self) -> usize {
        self.alarms.len()
    }

    pub fn set(&mut self, due: Tick, every: Option<u64>, event: E) -> Timer {
        self.last.0 += 1;
        self.insert(self.last, Alarm { due, every, event });
        self.last
    }

    fn insert(&mut self, timer: Timer, alarm: Alarm<E>) {
        self.schedule.entry(alarm.due).or_default().insert(timer);
        self.alarms.insert(timer, alarm);
    }

    fn remove(&mut self, timer: Timer) -> Option<Alarm<E>> {
        let alarm = self.alarms.remove(&timer)?;
        if self.schedule.get_mut(&alarm.due).is_some_and(|due| due.remove(&timer) && due.is_empty()) {
            self.schedule.remove(&alarm.due);
        }
        Some(alarm)
    }

    pub fn cancel(&mut self, timer: Timer) -> bool {
        self.remove(timer).is_some()
    }

    pub fn pop_due(&mut self, now: Tick) -> Option<E> {
        let timer = *self.schedule.first_key_value().filter(|(due, _)| **due <= now)?.1.first()?;
        let alarm = self.remove(timer)?;
        if let Some(period) = alarm.every {
            self.insert(timer, Alarm { due: now + period, every: alarm.every, event: alarm.event.clone() });
        }
        Some(alarm.event)
    }
}
