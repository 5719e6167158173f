//! What a world remembers of earlier ticks, in a checkpoint.

use std::collections::BTreeMap;

use glam::Vec3;
use tickwire_protocol::attachment::TELEPORTS_PER_CHANGE;
use tickwire_protocol::{Data, EntityId, Tick};

use super::World;
use super::rewind::{Placement, SavedTrail, Trail};

#[derive(Data, Default)]
pub(crate) struct Past {
    /// Those of the entities that are not where they have been for as long as lag compensation looks back.
    trails: BTreeMap<EntityId, SavedTrail<Vec3>>,
    /// Likewise for riders and their parents.
    placements: BTreeMap<EntityId, SavedTrail<Placement>>,
    /// When the owner of each entity last wrote it or was corrected, unless it is due to be.
    written: BTreeMap<EntityId, Tick>,
}

impl World {
    fn rewinding(&self) -> impl Iterator<Item = EntityId> {
        let kinds = self
            .columns
            .iter()
            .zip(&self.definition.kinds)
            .filter(|(_, kind)| kind.rewinds && !kind.can_ride);
        kinds.flat_map(|(column, _)| column.ids()).copied()
    }

    pub fn past(&self, frame: Tick) -> Past {
        let (oldest, no_trail) = (self.oldest_rewound(frame), Trail::default());
        let trail_of = |id: EntityId| {
            let (entity, trail) = (self.entity(id)?, self.trails.get(&id.index()).unwrap_or(&no_trail));
            let is_at_rest = trail.has_rested(self.bounds(entity)?.at, entity.traits.teleports, oldest);
            (!is_at_rest).then(|| (id, trail.save(frame, oldest)))
        };
        let placements = self.placements.iter().filter_map(|(&index, trail)| {
            let entity = self.at(index).filter(|entity| entity.is_alive())?;
            let teleports = entity.traits.teleports % TELEPORTS_PER_CHANGE;
            let is_at_rest = trail.has_rested(self.placement(entity)?, teleports, oldest);
            (!is_at_rest || !self.starts_placements(entity)).then(|| (entity.id, trail.save(frame, oldest)))
        });
        let written = self.written.iter().filter_map(|(&index, written)| {
            let entity = self.at(index).filter(|entity| entity.is_alive())?;
            self.unknown_to_owner(entity).is_none().then_some((entity.id, written.at))
        });
        Past {
            trails: self.rewinding().filter_map(trail_of).collect(),
            placements: placements.collect(),
            written: written.collect(),
        }
    }

    /// See [`Grid::restore_reaches`](super::grid::Grid::restore_reaches).
    pub fn restore_reaches(&mut self, reaches: &[(u8, f32)]) -> Vec<u8> {
        self.grid.as_mut().map(|grid| grid.restore_reaches(reaches)).unwrap_or_default()
    }

    /// For a loaded world, which has so far taken its present for its past.
    pub fn restore_past(&mut self, Past { trails, placements, written }: Past, frame: Tick) {
        for id in Vec::from_iter(self.rewinding()) {
            if let Some(steps) = trails.get(&id) {
                self.trails.insert(id.index(), Trail::load(steps, frame));
            }
        }
        for (id, steps) in placements {
            if self.entity(id).is_some() {
                self.placements.insert(id.index(), Trail::load(&steps, frame));
            }
        }
        let entities = &self.entities;
        self.written.retain(|&index, own| {
            let saved = entities[index as usize].as_ref().and_then(|entity| written.get(&entity.id));
            saved.map(|&at| own.at = at).is_some()
        });
    }
}
