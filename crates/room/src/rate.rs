//! Counts what one client sends in each second.

/// The caller supplies the time, in any unit.
#[derive(Debug, Default)]
pub struct RateCounter {
    /// The start of the current second.
    since: u64,
    /// What earlier seconds left unspent.
    saved: u64,
    spent: u64,
}

/// How much a [`RateCounter`] allows.
#[derive(Debug, Clone, Copy)]
pub struct Rate {
    pub per_second: u64,
    /// A client may save up what it leaves unspent, to this many seconds' worth.
    pub saved_seconds: u64,
    /// The length of a second, in the unit of the caller's clock.
    pub second: u64,
}

impl RateCounter {
    pub fn starting_at(now: u64) -> Self {
        Self { since: now, ..Self::default() }
    }

    /// Counts `amount` more, and returns whether the client is still within the rate.
    #[inline]
    pub fn spend(&mut self, amount: u64, now: u64, Rate { per_second, saved_seconds, second }: Rate) -> bool {
        if now >= self.since + second {
            let seconds = (now - self.since) / second;
            let unspent = (self.saved + seconds * per_second).saturating_sub(self.spent);
            *self = Self {
                since: self.since + seconds * second,
                saved: unspent.min(saved_seconds * per_second),
                spent: 0,
            };
        }
        self.spent += amount;
        self.spent <= self.saved + per_second
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quiet_seconds_are_saved_up_to_the_rates_most() {
        for (saved_seconds, most) in [(0, 10), (2, 30)] {
            let (mut counter, rate) =
                (RateCounter::starting_at(5), Rate { per_second: 10, saved_seconds, second: 100 });
            assert!(counter.spend(most, 1005, rate));
            assert!(!counter.spend(1, 1104, rate));
            assert!(counter.spend(10, 1105, rate));
        }
    }
}
