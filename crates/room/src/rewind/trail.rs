//! One entity's recent places.

use std::collections::VecDeque;

use tickwire_protocol::Tick;

#[derive(Clone, Copy)]
struct PastPlace<P> {
    tick: Tick,
    at: P,
    teleports: u8,
}

/// A trail as it is saved: for each place, its age in frames and the count of teleports.
pub(crate) type SavedTrail<P> = Vec<(u64, P, u8)>;

/// Where an entity was in each recent frame for which it was touched, oldest first.
pub(super) struct Trail<P>(VecDeque<PastPlace<P>>);

impl<P> Default for Trail<P> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<P: Copy + PartialEq> Trail<P> {
    /// Adds a position, and drops those that are not needed to look back as far as `oldest`.
    pub fn push(&mut self, tick: Tick, at: P, teleports: u8, oldest: Tick) {
        while self.0.get(1).is_some_and(|past| past.tick <= oldest) {
            self.0.pop_front();
        }
        self.0.push_back(PastPlace { tick, at, teleports });
    }

    /// Whether it has been at this place since `oldest`.
    pub fn has_rested(&self, at: P, teleports: u8, oldest: Tick) -> bool {
        !self.0.is_empty() && self.needed(oldest).all(|past| past.at == at && past.teleports == teleports)
    }

    fn needed(&self, oldest: Tick) -> impl Iterator<Item = &PastPlace<P>> {
        self.0.range(self.0.partition_point(|past| past.tick <= oldest).saturating_sub(1)..)
    }

    pub fn save(&self, frame: Tick, oldest: Tick) -> SavedTrail<P> {
        self.needed(oldest).map(|past| (frame.since(past.tick), past.at, past.teleports)).collect()
    }

    pub fn load(saved: &SavedTrail<P>, frame: Tick) -> Self {
        Self(
            saved
                .iter()
                .map(|&(age, at, teleports)| PastPlace { tick: frame - age, at, teleports })
                .collect(),
        )
    }

    /// Where it was at `tick` and at the next, unless the count of teleports was another then.
    pub fn ends(&self, tick: Tick, teleports: u8) -> Option<(P, P)> {
        let at = |tick| self.0.get(self.0.partition_point(|past| past.tick <= tick).saturating_sub(1));
        let (from, to) = at(tick).zip(at(tick + 1))?;
        (from.teleports == teleports).then_some((from.at, to.at))
    }
}
