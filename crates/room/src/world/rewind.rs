//! Past positions, for lag compensation.

use std::collections::VecDeque;

use glam::Vec3;
use tickwire_protocol::Tick;

#[derive(Clone, Copy)]
struct Step {
    tick: Tick,
    at: Vec3,
    teleports: u8,
}

/// Where an entity was in each recent frame for which it was touched, oldest first.
#[derive(Default)]
pub(super) struct Trail(VecDeque<Step>);

impl Trail {
    /// Adds a position, and drops those that are not needed to look back as far as `oldest`.
    pub fn push(&mut self, tick: Tick, at: Vec3, teleports: u8, oldest: Tick) {
        while self.0.get(1).is_some_and(|step| step.tick <= oldest) {
            self.0.pop_front();
        }
        self.0.push_back(Step { tick, at, teleports });
    }

    /// The position `fraction` of the way from `tick` to the next, unless the count of teleports was another then.
    pub fn position(&self, tick: Tick, fraction: f32, teleports: u8) -> Option<Vec3> {
        let at = |tick| self.0.get(self.0.partition_point(|step| step.tick <= tick).saturating_sub(1));
        let (from, to) = at(tick).zip(at(tick + 1))?;
        (from.teleports == teleports).then(|| from.at.lerp(to.at, fraction))
    }
}
