//! Past positions, for lag compensation.

use std::collections::VecDeque;

use glam::Vec3;
use tickwire_protocol::{EntityId, Tick};

use super::World;

#[derive(Clone, Copy)]
struct Step {
    tick: Tick,
    at: Vec3,
    teleports: u8,
}

/// Where an entity was at the end of each recent tick in which it was touched, oldest first.
#[derive(Default)]
pub(super) struct Trail(VecDeque<Step>);

impl Trail {
    fn at(&self, tick: Tick) -> Option<Step> {
        self.0.get(self.0.partition_point(|step| step.tick <= tick).saturating_sub(1)).copied()
    }
}

impl World {
    pub fn record_trails(&mut self, now: Tick) {
        if !self.definition.kinds.iter().any(|kind| kind.rewinds) {
            return;
        }
        self.reindex();
        let definition = &self.definition;
        let oldest = now - definition.pace.rewind;
        for entity in self.changes.touched.iter().filter_map(|&index| self.entities[index as usize].as_ref())
        {
            let Some(bounds) = entity.bounds.filter(|_| definition.kinds[usize::from(entity.kind)].rewinds)
            else {
                continue;
            };
            let Trail(steps) = self.trails.entry(entity.id.index()).or_default();
            while steps.get(1).is_some_and(|step| step.tick <= oldest) {
                steps.pop_front();
            }
            steps.push_back(Step { tick: now, at: bounds.at, teleports: entity.traits.teleports });
        }
    }

    /// Where a client interpolating `fraction` of the way from `tick` to the next drew an entity, unless it has teleported
    /// since.
    pub fn position_at(&self, id: EntityId, tick: Tick, fraction: f32) -> Option<Vec3> {
        let trail = self.trails.get(&id.index())?;
        let (from, to) = trail.at(tick).zip(trail.at(tick + 1))?;
        (from.teleports == self.entity(id)?.traits.teleports).then(|| from.at.lerp(to.at, fraction))
    }
}
