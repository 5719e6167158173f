use std::collections::{BTreeMap, BTreeSet};

use tickwire_protocol::derive_support::{field, read_fields, struct_fields};
use tickwire_protocol::{Data, DecodeError, Form, Key, Reader, Tick, Type, TypeSpec};

/// Names a timer, to cancel it. The default names none.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timer(u64);

impl Key for Timer {}

#[derive(Data)]
struct Alarm<E> {
    due: Tick,
    /// The whole ticks in its period, if it repeats.
    every: Option<u64>,
    /// The rest of its period, in ticks.
    fraction: f64,
    /// How many ticks after `due` its exact moment is. Carrying this over keeps rounding from adding up.
    carry: f64,
    event: E,
}

impl<E> Alarm<E> {
    fn period(&self) -> Option<f64> {
        self.every.map(|whole| whole as f64 + self.fraction)
    }

    fn set_period(&mut self, period: Option<f64>) {
        self.every = period.map(|ticks| ticks.round().max(1.0) as u64);
        self.fraction = period.zip(self.every).map_or(0.0, |(ticks, whole)| ticks - whole as f64);
    }

    /// Makes it due `ticks` after its last exact moment, and no sooner than the next tick.
    fn put_off(&mut self, now: Tick, ticks: f64) {
        let exact = self.carry + ticks.max(1.0);
        let whole = exact.round().max(1.0);
        (self.due, self.carry) = (now + whole as u64, exact - whole);
    }
}

/// Timers hold values, not closures, so that they can be saved.
pub(crate) struct Timers<E> {
    last: Timer,
    alarms: BTreeMap<Timer, Alarm<E>>,
    /// Timers due in the same tick fire in the order that they were set.
    schedule: BTreeMap<Tick, BTreeSet<Timer>>,
}

impl<E> Timers<E> {
    pub fn len(&self) -> usize {
        self.alarms.len()
    }

    /// Sets a timer for `ticks` from `now`, which need not be a whole number.
    pub fn set(&mut self, now: Tick, ticks: f64, repeats: bool, event: E) -> Timer {
        let mut alarm = Alarm { due: now, every: None, fraction: 0.0, carry: 0.0, event };
        alarm.set_period(repeats.then_some(ticks));
        alarm.put_off(now, ticks);
        self.last.0 += 1;
        self.insert(self.last, alarm);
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

    pub fn next_due(&self) -> Option<Tick> {
        self.schedule.keys().next().copied()
    }

    pub fn pop_due(&mut self, now: Tick) -> Option<E>
    where
        E: Clone,
    {
        let timer = *self.schedule.first_key_value().filter(|(due, _)| **due <= now)?.1.first()?;
        let alarm = self.remove(timer)?;
        if let Some(period) = alarm.period() {
            let mut next = Alarm { event: alarm.event.clone(), ..alarm };
            next.put_off(now, period);
            self.insert(timer, next);
        }
        Some(alarm.event)
    }
}

impl<E: Data> Data for Timers<E> {
    fn ty(spec: TypeSpec) -> Type {
        let spec = spec.inside("Timers");
        Type::record(
            "Timers",
            vec![
                field("last", Timer::ty(spec)),
                field("alarms", BTreeMap::<Timer, Alarm<E>>::ty(spec)),
                field("schedule", BTreeMap::<Tick, BTreeSet<Timer>>::ty(spec)),
            ],
        )
    }

    fn blank() -> Self {
        Self { last: Timer::default(), alarms: BTreeMap::new(), schedule: BTreeMap::new() }
    }

    fn encode(&self, form: Form, out: &mut Vec<u8>) {
        self.last.encode(form, out);
        self.alarms.encode(form, out);
        self.schedule.encode(form, out);
    }

    /// The schedule is made again, since a new build may have dropped some events, or put two ticks into one.
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let (mut timers, mut alarms) = (Self::blank(), BTreeMap::<Timer, Alarm<E>>::new());
        read_fields(struct_fields(ty)?, reader, |name, ty, reader| match name {
            "last" => timers.last.decode_over(ty, reader),
            "alarms" => alarms.decode_over(ty, reader),
            _ => ty.skip(reader),
        })?;
        for (timer, mut alarm) in alarms {
            if let Some(retiming) = reader.retiming() {
                alarm.set_period(alarm.period().map(|ticks| ticks * retiming.ratio()));
                alarm.carry *= retiming.ratio();
            }
            timers.insert(timer, alarm);
        }
        Ok(timers)
    }
}
