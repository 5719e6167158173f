//! Counts the datagrams that did not come, and says how many copies would have made up for them.

use super::bundle::MAX_COPIES;

/// A link is taken to be lossy until this many datagrams have shown that it is not.
const TRIAL: u32 = 128;
/// For how many datagrams a single loss is remembered, and a run of them: 20 s and 10 s at 30 Hz.
const SINGLE_MEMORY: u32 = 600;
const RUN_MEMORY: u32 = 300;
/// A longer run is an outage, and says no more about the link.
const LONGEST_RUN: u8 = 16;
/// A serial this far ahead has wrapped around from behind.
const LATE: u8 = 224;
const WEIGHT: f64 = 1.0 / 256.0;
/// From here two losses in a row are common enough to pay for a second copy.
const HIGH_LOSS: f64 = 0.01;
/// From here the link is more likely full than noisy, and more copies would make it worse.
const OVERLOAD: f64 = 0.25;

#[derive(Debug)]
pub(super) struct LossMeter {
    expected: u8,
    share: f64,
    /// For each number of copies, for how many more datagrams it is wanted.
    wanted_for: [u32; MAX_COPIES as usize],
}

impl Default for LossMeter {
    fn default() -> Self {
        Self { expected: 0, share: 0.0, wanted_for: [TRIAL, 0, 0, 0] }
    }
}

impl LossMeter {
    /// A datagram that is overtaken counts as lost, since copies help with that too.
    pub fn count(&mut self, serial: u8) {
        let run = serial.wrapping_sub(self.expected);
        if run >= LATE {
            return;
        }
        self.expected = serial.wrapping_add(1);
        for _ in 0..run.min(LONGEST_RUN) {
            self.share += (1.0 - self.share) * WEIGHT;
        }
        self.share -= self.share * WEIGHT;
        for (index, left) in self.wanted_for.iter_mut().enumerate() {
            let memory = if index == 0 { SINGLE_MEMORY } else { RUN_MEMORY };
            *left = if usize::from(run) > index { memory } else { left.saturating_sub(1) };
        }
    }

    /// In 256ths.
    pub fn loss(&self) -> u8 {
        (self.share * 256.0) as u8
    }

    pub fn copies(&self) -> u8 {
        let for_runs = self.wanted_for.iter().filter(|&&left| left > 0).count() as u8;
        match self.share {
            OVERLOAD.. => 1,
            HIGH_LOSS.. => for_runs.max(2),
            _ => for_runs,
        }
    }
}
