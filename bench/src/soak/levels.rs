//! What the cluster uses, and whether that has levelled off.

use std::fmt;
use std::time::Duration;

use anyhow::Result;

use super::tally::Tally;
use crate::process::resident_megabytes;

/// Redis remembers a closed room for five minutes, so its keys cannot be level much sooner.
pub const LONG_ENOUGH: Duration = Duration::from_secs(15 * 60);
/// How far above its earlier peak a level may end.
const MARGIN: f64 = 1.1;

/// Memory and the store are in megabytes. The first node is the one that is never restarted.
#[derive(Default)]
pub struct Sample {
    pub memory: f64,
    pub first_memory: f64,
    pub descriptors: f64,
    pub first_descriptors: f64,
    pub store: f64,
    pub keys: f64,
    pub checkpoints: u64,
}

impl Sample {
    /// What these processes use, and nothing of their store.
    pub fn of_nodes(processes: &[u32]) -> Result<Self> {
        let open = |id| Ok(std::fs::read_dir(format!("/proc/{id}/fd"))?.count() as f64);
        let memory = processes.iter().map(|&id| resident_megabytes(id)).collect::<Result<Vec<_>>>()?;
        let descriptors = processes.iter().map(open).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            memory: memory.iter().sum(),
            first_memory: memory[0],
            descriptors: descriptors.iter().sum(),
            first_descriptors: descriptors[0],
            ..Self::default()
        })
    }

    fn levels(&self) -> [(&'static str, f64); 6] {
        [
            ("memory of all nodes, MB", self.memory),
            ("memory of node 0, MB", self.first_memory),
            ("descriptors of all nodes", self.descriptors),
            ("descriptors of node 0", self.first_descriptors),
            ("the store, MB", self.store),
            ("Redis keys", self.keys),
        ]
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { memory, first_memory, descriptors, store, keys, checkpoints, .. } = self;
        write!(f, "{checkpoints} rooms stored in {store:.1} MB and {keys} keys, ")?;
        write!(f, "{memory:.0} MB of memory ({first_memory:.0} in node 0), {descriptors} descriptors")
    }
}

/// Prints each level that was measured, by quarters. It is a fault if the last quarter's median is well above the second's peak.
pub fn judge(samples: &[Sample], tally: &Tally) {
    println!("\n{:26}median (peak) in each quarter", "");
    for (index, (name, _)) in Sample::default().levels().into_iter().enumerate() {
        let quarters = [0, 1, 2, 3].map(|quarter| {
            let samples = &samples[samples.len() * quarter / 4..samples.len() * (quarter + 1) / 4];
            let mut values: Vec<f64> = samples.iter().map(|sample| sample.levels()[index].1).collect();
            values.sort_by(f64::total_cmp);
            (values[values.len() / 2], values[values.len() - 1])
        });
        if quarters.iter().all(|&(_, peak)| peak == 0.0) {
            continue;
        }
        let columns = quarters.map(|(median, peak)| format!("{:18}", format!("{median:.1} ({peak:.1})")));
        println!("{name:26}{}", columns.concat().trim_end());
        let [_, (_, peak), _, (median, _)] = quarters;
        if median > peak * MARGIN {
            tally.fault("not level", format!("{name} went from at most {peak:.1} to {median:.1}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faults(level: impl Fn(f64) -> f64) -> u64 {
        let sample = |time| {
            let at = level(f64::from(time));
            let (memory, first_memory, descriptors, first_descriptors) = (at, at, at, at);
            Sample {
                memory,
                first_memory,
                descriptors,
                first_descriptors,
                store: at,
                keys: at,
                checkpoints: 0,
            }
        };
        let tally = Tally::default();
        judge(&(0..900).map(sample).collect::<Vec<_>>(), &tally);
        tally.faults()
    }

    #[test]
    fn a_level_that_climbs_and_then_swings_passes() {
        assert_eq!(faults(|time| time.min(200.0) + 40.0 * time.sin()), 0);
    }

    #[test]
    fn a_steady_leak_fails_in_every_level() {
        assert_eq!(faults(|time| 200.0 + time / 10.0), 6);
    }
}
