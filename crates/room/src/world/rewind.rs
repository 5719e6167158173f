//! Past positions, for lag compensation.

use std::collections::VecDeque;

use glam::Vec3;
use tickwire_protocol::{Data, EntityId, Tick, Transform3};

/// Where an entity is, relative to what it rides on.
#[derive(Data, Clone, Copy, PartialEq)]
pub(super) struct Placement {
    pub parent: Option<EntityId>,
    pub pose: Transform3,
}

#[derive(Clone, Copy)]
struct Step<P> {
    tick: Tick,
    at: P,
    teleports: u8,
}

/// A trail as it is saved: each step's age in frames, its place and its count of teleports.
pub(super) type SavedTrail<P> = Vec<(u64, P, u8)>;

/// Where an entity was in each recent frame for which it was touched, oldest first.
pub(super) struct Trail<P = Vec3>(VecDeque<Step<P>>);

impl<P> Default for Trail<P> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<P: Copy + PartialEq> Trail<P> {
    /// Adds a position, and drops those that are not needed to look back as far as `oldest`.
    pub fn push(&mut self, tick: Tick, at: P, teleports: u8, oldest: Tick) {
        while self.0.get(1).is_some_and(|step| step.tick <= oldest) {
            self.0.pop_front();
        }
        self.0.push_back(Step { tick, at, teleports });
    }

    /// Whether it has been at this place since `oldest`.
    pub fn has_rested(&self, at: P, teleports: u8, oldest: Tick) -> bool {
        !self.0.is_empty() && self.needed(oldest).all(|step| step.at == at && step.teleports == teleports)
    }

    fn needed(&self, oldest: Tick) -> impl Iterator<Item = &Step<P>> {
        self.0.range(self.0.partition_point(|step| step.tick <= oldest).saturating_sub(1)..)
    }

    pub fn save(&self, frame: Tick, oldest: Tick) -> SavedTrail<P> {
        self.needed(oldest).map(|step| (frame.since(step.tick), step.at, step.teleports)).collect()
    }

    pub fn load(steps: &SavedTrail<P>, frame: Tick) -> Self {
        Self(steps.iter().map(|&(age, at, teleports)| Step { tick: frame - age, at, teleports }).collect())
    }

    /// Where it was at `tick` and at the next, unless the count of teleports was another then.
    pub fn ends(&self, tick: Tick, teleports: u8) -> Option<(P, P)> {
        let at = |tick| self.0.get(self.0.partition_point(|step| step.tick <= tick).saturating_sub(1));
        let (from, to) = at(tick).zip(at(tick + 1))?;
        (from.teleports == teleports).then_some((from.at, to.at))
    }
}
