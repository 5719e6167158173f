//! What the bots measured.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{IsTerminal, stderr};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde::Serialize;

/// The results of a run. `--json` prints it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    /// Bots that got into a room.
    pub joined: u64,
    /// Bots that never got in.
    pub failed: u64,
    /// Bots that were cut off and did not get their seat back.
    pub lost: u64,
    /// Times that a bot got its seat back.
    pub resumed: u64,
    /// Times that a bot was sent on to another room.
    pub transfers: u64,
    /// Messages from the server that a bot could not read.
    pub decode_errors: u64,
    /// Per client, as is the next, counted from when the last bot joined.
    pub updates_per_second: f64,
    /// Bytes received, counted from when the last bot joined.
    pub bytes_per_client_per_second: f64,
    /// Between two updates of any one client.
    pub longest_gap_ms: u64,
    /// The share of the bots' time that was spent in gaps of over 100 ms between updates.
    pub frozen_percent: f64,
    /// How many bots were on `websocket`, and how many on `datagram`, at the end.
    pub transports: BTreeMap<&'static str, u64>,
    /// Each room that a bot was ever in, with the number of bots that joined it.
    pub rooms: BTreeMap<String, u64>,
    /// From dialling to the first complete state.
    pub join_ms: Percentiles,
    /// Between one update of a client and its next.
    pub gap_ms: Percentiles,
    /// From a bot to the server and back, unsmoothed.
    pub round_trip_ms: Percentiles,
    /// Why bots failed or were lost, with the number for each reason.
    pub problems: BTreeMap<String, u64>,
    /// The seconds since the start.
    pub seconds: f64,
}

/// How a set of durations is spread, in milliseconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Percentiles {
    /// The median.
    pub p50: u64,
    /// Nine in ten were no longer than this.
    pub p90: u64,
    /// Ninety-nine in a hundred were no longer than this.
    pub p99: u64,
    /// The longest.
    pub max: u64,
}

/// A longer gap between updates, in milliseconds, is a freeze.
const FREEZE: usize = 100;

/// Counts durations by the millisecond. Percentiles stop at 30 s; the maximum does not.
pub(super) struct Histogram {
    buckets: Box<[AtomicU64]>,
    max: AtomicU64,
}

impl Default for Histogram {
    fn default() -> Self {
        Self { buckets: (0..=30_000).map(|_| AtomicU64::new(0)).collect(), max: AtomicU64::new(0) }
    }
}

fn milliseconds(duration: Duration) -> u64 {
    (duration.as_secs_f64() * 1000.0 + 0.5) as u64
}

impl Histogram {
    pub fn record(&self, duration: Duration) {
        self.buckets[(milliseconds(duration) as usize).min(self.buckets.len() - 1)].fetch_add(1, Relaxed);
        self.raise_max(duration);
    }

    /// For a duration that has not ended.
    pub fn raise_max(&self, duration: Duration) {
        let milliseconds = milliseconds(duration);
        if milliseconds > self.max.load(Relaxed) {
            self.max.fetch_max(milliseconds, Relaxed);
        }
    }

    /// The sum of the durations that were longer than a freeze.
    pub fn frozen(&self) -> Duration {
        let long = (0..).zip(&self.buckets).skip(FREEZE + 1);
        Duration::from_millis(long.map(|(length, count)| length * count.load(Relaxed)).sum())
    }

    pub fn percentiles(&self) -> Percentiles {
        let running_total = |total: &mut u64, count: &AtomicU64| {
            *total += count.load(Relaxed);
            Some(*total)
        };
        let totals: Vec<u64> = self.buckets.iter().scan(0, running_total).collect();
        let rank = |percent: u64| (totals[totals.len() - 1] * percent).div_ceil(100);
        let [p50, p90, p99] =
            [50, 90, 99].map(|percent| totals.partition_point(|&total| total < rank(percent)) as u64);
        Percentiles { p50, p90, p99, max: self.max.load(Relaxed) }
    }
}

impl Report {
    fn counts(&self) -> String {
        let Self { joined, failed, lost, resumed, .. } = self;
        format!("{joined} joined, {failed} failed, {lost} lost, {resumed} resumed")
    }

    fn rates(&self) -> String {
        format!(
            "{:.1} updates/s and {:.0} B/s each",
            self.updates_per_second, self.bytes_per_client_per_second
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "bots: {}, {} decode errors; rooms: {}",
            self.counts(),
            self.decode_errors,
            self.rooms.len()
        )?;
        for (problem, count) in &self.problems {
            writeln!(f, "  {count} × {}", problem.escape_debug())?;
        }
        if self.joined == 0 {
            return Ok(());
        }
        let on = |transport| self.transports.get(transport).unwrap_or(&0);
        let (datagram, websocket, frozen) = (on("datagram"), on("websocket"), self.frozen_percent);
        writeln!(f, "{datagram} on datagrams and {websocket} on WebSocket; frozen {frozen:.2}% of the time")?;
        writeln!(
            f,
            "{}\n{:<18}{:>7}{:>7}{:>7}{:>7}",
            self.rates(),
            "milliseconds",
            "p50",
            "p90",
            "p99",
            "max"
        )?;
        let rows =
            [("join", self.join_ms), ("between updates", self.gap_ms), ("round trip", self.round_trip_ms)];
        rows.into_iter().try_for_each(|(name, Percentiles { p50, p90, p99, max })| {
            writeln!(f, "{name:<18}{p50:>7}{p90:>7}{p99:>7}{max:>7}")
        })
    }
}

/// Shows each report on standard error: in place on a terminal, and otherwise a line each.
pub(super) fn progress_printer() -> impl FnMut(&Report) {
    let mut rewind = "";
    move |report| {
        crate::output::eprint(format!(
            "{rewind}{:>4.0} s  {}; {}",
            report.seconds,
            report.counts(),
            report.rates()
        ));
        rewind = if stderr().is_terminal() { "\x1b[F\x1b[K" } else { "" };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_the_values_at_their_ranks() {
        let histogram = Histogram::default();
        (1..100)
            .chain([45_000])
            .for_each(|milliseconds| histogram.record(Duration::from_millis(milliseconds)));
        assert_eq!(histogram.percentiles(), Percentiles { p50: 50, p90: 90, p99: 99, max: 45_000 });
    }

    #[test]
    fn frozen_time_is_the_whole_of_each_gap_over_100_ms() {
        let histogram = Histogram::default();
        [50, 100, 100, 250, 500].map(Duration::from_millis).into_iter().for_each(|gap| histogram.record(gap));
        assert_eq!(histogram.frozen(), Duration::from_millis(750));
    }
}
