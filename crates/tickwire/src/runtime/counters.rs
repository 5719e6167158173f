use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Serialize, Serializer};
use tickwire_room::host::Stats;

/// A name for one of a room's own counts, and where to find it.
type Event = (&'static str, fn(&Stats) -> u64);

/// What a room, or all the rooms of a game, have done and cost. Every figure only rises.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Counters {
    pub ticks: u64,
    /// Ticks that began more than half a tick after their time.
    pub late_ticks: u64,
    /// Ticks given up because the worker could not catch up; the room's time slowed by as much.
    pub skipped_ticks: u64,
    /// Includes writing the frames.
    #[serde(rename = "tick_seconds", serialize_with = "seconds")]
    pub tick_time: Duration,
    /// Ticks by the first of [`Self::TICK_BUCKETS`] that they fit in; longer ones are in none.
    #[serde(skip)]
    pub tick_buckets: [u64; Self::TICK_BUCKETS.len()],
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub checkpoints: u64,
    #[serde(skip)]
    pub checkpoint_time: Duration,
    /// Connections that rooms closed, by close code.
    #[serde(skip)]
    pub closes: BTreeMap<u16, u64>,
    /// In the order of [`Self::EVENTS`].
    #[serde(skip)]
    pub events: [u64; Self::EVENTS.len()],
}

fn seconds<S: Serializer>(time: &Duration, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_f64(time.as_secs_f64())
}

impl Counters {
    pub const TICK_BUCKETS: [Duration; 6] = [
        Duration::from_micros(100),
        Duration::from_millis(1),
        Duration::from_millis(4),
        Duration::from_millis(16),
        Duration::from_millis(33),
        Duration::from_millis(100),
    ];

    pub const EVENTS: [Event; 13] = [
        ("join", |stats| stats.joins),
        ("resume", |stats| stats.resumes),
        ("stall", |stats| stats.stalls),
        ("input", |stats| stats.inputs),
        ("command", |stats| stats.commands),
        ("write", |stats| stats.writes),
        ("call", |stats| stats.calls),
        ("dropped_without_authority", |stats| stats.dropped_without_authority),
        ("dropped_for_dead_entity", |stats| stats.dropped_for_dead_entity),
        ("dropped_from_earlier_scene", |stats| stats.dropped_from_earlier_scene),
        ("dropped_stale_input", |stats| stats.dropped_stale_inputs),
        ("dropped_announcement", |stats| stats.dropped_announcements),
        ("refused_work", |stats| stats.refused_work),
    ];

    pub fn count_tick(&mut self, took: Duration) {
        self.ticks += 1;
        self.tick_time += took;
        if let Some(bucket) = Self::TICK_BUCKETS.iter().position(|&bound| took <= bound) {
            self.tick_buckets[bucket] += 1;
        }
    }

    /// Counts ticks that a room slept through, which took no time.
    pub fn count_slept(&mut self, ticks: u64) {
        self.ticks += ticks;
        self.tick_buckets[0] += ticks;
    }

    /// The share of a core that a room takes when its ticks are like these.
    pub fn cost(&self, period: Duration) -> Option<f64> {
        (self.ticks > 0).then(|| self.tick_time.div_duration_f64(period) / self.ticks as f64)
    }

    pub fn plus(mut self, other: &Self) -> Self {
        self.add(other);
        self
    }

    pub fn add(&mut self, other: &Self) {
        self.ticks += other.ticks;
        self.late_ticks += other.late_ticks;
        self.skipped_ticks += other.skipped_ticks;
        self.tick_time += other.tick_time;
        for (bucket, count) in self.tick_buckets.iter_mut().zip(other.tick_buckets) {
            *bucket += count;
        }
        self.bytes_in += other.bytes_in;
        self.bytes_out += other.bytes_out;
        self.checkpoints += other.checkpoints;
        self.checkpoint_time += other.checkpoint_time;
        for (event, count) in self.events.iter_mut().zip(other.events) {
            *event += count;
        }
        for (&code, count) in &other.closes {
            *self.closes.entry(code).or_default() += count;
        }
    }
}
