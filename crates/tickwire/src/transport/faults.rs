//! What a simulated link does to datagrams, in the test kit and under `serve --loss`.

use std::time::Duration;

use tickwire_room::Rng;

/// A datagram that is reordered comes up to this much late, which is three ticks at 30 Hz.
const LONGEST_DETOUR: Duration = Duration::from_millis(100);

/// Shares are from 0 to 1, and hold in each direction.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Faults {
    pub loss: f64,
    /// The mean length of a run of losses. Up to 1, losses are independent.
    pub burst: f64,
    pub duplication: f64,
    pub reordering: f64,
}

impl Faults {
    /// How late each copy of the next datagram is: none, one or two. `was_lost` remembers the one before it.
    pub fn delays(&self, was_lost: &mut bool, rng: &mut Rng) -> Vec<Duration> {
        let again = self.loss.max(1.0 - 1.0 / self.burst.max(1.0));
        let anew = self.loss * (1.0 - again) / (1.0 - self.loss);
        *was_lost = self.loss >= 1.0 || self.loss > 0.0 && rng.chance(if *was_lost { again } else { anew });
        let copies = if *was_lost { 0 } else { 1 + usize::from(rng.chance(self.duplication)) };
        let delay = |_| match rng.chance(self.reordering) {
            true => LONGEST_DETOUR.mul_f64(rng.range(0.0..1.0)),
            false => Duration::ZERO,
        };
        (0..copies).map(delay).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bursts_have_their_length_and_leave_the_share_of_losses_as_it_is() {
        let (faults, mut rng) = (Faults { loss: 0.1, burst: 5.0, ..Faults::default() }, Rng::new(1));
        let mut was_lost = false;
        let lost: Vec<bool> =
            (0..50_000).map(|_| faults.delays(&mut was_lost, &mut rng).is_empty()).collect();
        let (losses, runs) =
            (lost.iter().filter(|&&lost| lost), lost.windows(2).filter(|two| two == &[false, true]));
        let (losses, runs) = (losses.count() as f64, runs.count() as f64);
        assert!(
            (4500.0..5500.0).contains(&losses) && (4.5..5.5).contains(&(losses / runs)),
            "{losses} in {runs}"
        );
    }
}
