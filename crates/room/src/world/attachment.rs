//! Entities that ride on others.
//!
//! A kind's parent field is the only lasting record of what it rides on. Reindexing checks each change to it, and then gives the
//! rider its place in the world, its parent's cell and as much of its parent's visibility as it allows.

use tickwire_protocol::attachment::{MAX_ANCESTORS, TELEPORTS_PER_CHANGE};
use tickwire_protocol::{EntityId, PlayerId, Tick, Transform3};

use super::rewind::Placement;
use super::{Entity, Visibility, World, change_cell};

/// Why an entity cannot ride on another. Each name has the entity's kind and id, and its scene-object id if it has one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AttachError {
    /// The rider or the parent has been despawned, or never existed.
    #[error("{rider} cannot ride on {parent}: one of them does not exist")]
    Missing { rider: String, parent: String },
    /// The parent has no position field that is sent to all who see it.
    #[error(
        "{rider} cannot ride on {parent}, which has no `#[net(position)]` field that is sent to all who see it"
    )]
    NoPosition { rider: String, parent: String },
    /// From the rider, through its would-be ancestors, back to the rider.
    #[error("an entity cannot ride on itself: {}", .0.join(" on "))]
    Cycle(Vec<String>),
    /// From the topmost rider down.
    #[error("an entity can have at most {MAX_ANCESTORS} ancestors: {}", .0.join(" on "))]
    TooDeep(Vec<String>),
}

/// What a rider's own visibility comes to on a parent that has this one.
fn inherit(own: Visibility, parent: Visibility) -> Visibility {
    use Visibility::*;
    match (own, parent) {
        (Owner | Nobody, _) => own,
        (Everyone | Always, Everyone | Always) => parent,
        _ => Ruled,
    }
}

impl World {
    pub(super) fn placement(&self, entity: &Entity) -> Option<Placement> {
        let column = self.column_of(entity);
        Some(Placement { parent: column.parent(entity.row), pose: column.local_pose(entity.row)? })
    }

    /// Where an entity is in the world. It is read from the values, and so current even between reindexings.
    pub fn pose(&self, entity: &Entity) -> Option<Transform3> {
        let parent = |rider: &Placement| self.placement(self.entity(rider.parent?)?);
        // The game may have just written a cycle, which the next reindexing will undo.
        let chain = std::iter::successors(self.placement(entity), parent).take(1 + MAX_ANCESTORS);
        chain.map(|placement| placement.pose).reduce(|local, parent| parent.compose(local))
    }

    /// In id order.
    pub fn riders(&mut self, id: EntityId) -> Vec<EntityId> {
        if !self.has_rider_kinds {
            return Vec::new();
        }
        self.reindex();
        self.links.riders(id).to_vec()
    }

    pub fn attach(&mut self, rider: EntityId, parent: EntityId) -> Result<(), AttachError> {
        self.reindex();
        self.check_parent(rider, parent)?;
        self.change_parent(rider, Some(parent));
        Ok(())
    }

    /// Leaves the rider where it is in the world. The parent must have been checked.
    pub fn change_parent(&mut self, rider: EntityId, parent: Option<EntityId>) {
        let Some(entity) = self.entity(rider).filter(|it| self.column_of(it).parent(it.row) != parent) else {
            return;
        };
        let base = parent.and_then(|parent| self.pose(self.entity(parent)?)).unwrap_or_default();
        let (kind, row, pose) = (entity.kind, entity.row, self.pose(entity).map(|it| it.relative_to(base)));
        self.columns[usize::from(kind)].set_parent(row, parent, pose);
        self.changes.touch(rider.index());
    }

    fn check_parent(&self, rider: EntityId, parent: EntityId) -> Result<(), AttachError> {
        let Some((_, carrier)) = self.entity(rider).zip(self.entity(parent)) else {
            return Err(AttachError::Missing { rider: self.name(rider), parent: self.name(parent) });
        };
        if !self.definition.kind(carrier.kind).can_carry {
            return Err(AttachError::NoPosition { rider: self.name(rider), parent: self.name(parent) });
        }
        if let Some(at) = self.links.upwards(parent).position(|ancestor| ancestor == rider) {
            let cycle = [rider].into_iter().chain(self.links.upwards(parent).take(at + 1));
            return Err(AttachError::Cycle(cycle.map(|id| self.name(id)).collect()));
        }
        let mut chain = self.links.longest_chain_to(rider);
        chain.extend(self.links.upwards(parent));
        if chain.len() > 1 + MAX_ANCESTORS {
            return Err(AttachError::TooDeep(chain.into_iter().map(|id| self.name(id)).collect()));
        }
        Ok(())
    }

    fn name(&self, id: EntityId) -> String {
        let entity = self.entity(id);
        let kind = entity.map_or("Entity", |it| &self.definition.schema.kinds[usize::from(it.kind)].name);
        let placed = entity.map(|it| &it.traits.placed).filter(|placed| !placed.is_empty());
        let placed = placed.map(|placed| format!(" {placed:?}")).unwrap_or_default();
        format!("{kind}({}v{}){placed}", id.index(), id.generation())
    }

    /// Reindexes a game in which something can ride.
    pub(super) fn reindex_with_riders(&mut self) {
        let mut moved = Vec::new();
        let Self { changes, entities, .. } = self;
        changes.drain_unindexed(|index| {
            moved.extend(entities[index as usize].as_ref().filter(|it| it.is_alive()).map(|it| it.id));
            false
        });
        self.relink(&moved);
        moved.into_iter().for_each(|id| self.place_with_riders(id));
    }

    /// Takes in these entities' parent fields. One that is refused gets its last value back.
    fn relink(&mut self, moved: &[EntityId]) {
        let riders = moved.iter().filter_map(|&id| self.entity(id));
        let changed: Vec<_> = riders
            .filter(|it| self.definition.kind(it.kind).can_ride)
            .map(|it| (it.id, self.links.parent(it.id), self.column_of(it).parent(it.row)))
            .filter(|(_, old, new)| old != new)
            .collect();
        // All let go first, so that two may swap places in one hook.
        changed.iter().for_each(|&(rider, ..)| self.links.unlink(rider));
        for (rider, old, mut parent) in changed {
            if let Some(Err(error)) = parent.map(|parent| self.check_parent(rider, parent)) {
                tracing::error!("a parent field was put back, as {error}");
                parent = old.filter(|&old| self.check_parent(rider, old).is_ok());
            }
            if let Some(parent) = parent {
                self.links.link(rider, parent);
                // Its trail starts with the first frame in which it is touched.
                self.changes.touch_unchanged(parent.index());
            }
            let Some(entity) = &mut self.entities[rider.index() as usize] else { continue };
            self.columns[usize::from(entity.kind)].set_parent(entity.row, parent, None);
            // One that has just been spawned or loaded has no earlier place to be told apart from.
            if parent != old && entity.bounds.is_some() {
                entity.traits.add_teleports(TELEPORTS_PER_CHANGE);
                if self.definition.kind(entity.kind).owner_writes {
                    entity.traits.raise_authority();
                }
            }
        }
    }

    fn place_with_riders(&mut self, id: EntityId) {
        self.place(id);
        for position in 0..self.links.riders(id).len() {
            self.place_with_riders(self.links.riders(id)[position]);
        }
    }

    /// If its parent has yet to be placed, this is done again then.
    fn place(&mut self, id: EntityId) {
        let Some(entity) = self.entity(id) else { return };
        let (kind, bounds, held) = (entity.kind, self.bounds(entity), entity.cell);
        let parent = self.links.parent(id).and_then(|parent| self.entity(parent));
        let inherited = parent.map(|parent| inherit(entity.traits.visibility, parent.visibility()));
        let root = parent.and_then(|parent| self.entity(self.links.root(parent.id)));
        let root = root.and_then(|root| Some((root.cell, self.bounds(root)?.ground())));
        let mut is_regrouped = inherited != entity.inherited;
        if let Some((grid, bounds)) = self.grid.as_mut().zip(bounds) {
            let cell = match root {
                Some((cell, centre)) => cell.inspect(|&cell| {
                    grid.widen_search(kind, cell, bounds.ground().distance(centre) + bounds.extent);
                }),
                None => Some(grid.cell_for(kind, bounds, held)),
            };
            if let Some(cell) = cell.filter(|&cell| held != Some(cell)) {
                change_cell(grid, &mut self.entities, id.index(), cell);
                is_regrouped = true;
            }
        }
        if let Some(entity) = &mut self.entities[id.index() as usize] {
            (entity.bounds, entity.inherited) = (bounds, inherited);
        }
        self.links.set_chosen(id, inherited == Some(Visibility::Ruled));
        if is_regrouped {
            self.changes.regroup(id.index());
        }
    }

    /// Whether an entity that has no trail of placements gets one when it is touched.
    pub(super) fn starts_placements(&self, entity: &Entity) -> bool {
        let kind = self.definition.kind(entity.kind);
        (kind.can_ride && kind.rewinds) || !self.links.riders(entity.id).is_empty()
    }

    /// Notes where each touched entity ends the tick, if it is a rider that lag compensation looks back on or has carried any.
    pub(super) fn record_placements(&mut self, frame: Tick, oldest: Tick) {
        if !self.definition.kinds.iter().any(|kind| kind.can_ride && kind.rewinds) {
            return;
        }
        for &index in self.changes.touched() {
            let Some(entity) = self.at(index) else { continue };
            let is_needed = self.starts_placements(entity) || self.placements.contains_key(&index);
            if is_needed && let Some(placement) = self.placement(entity) {
                let teleports = entity.traits.teleports % TELEPORTS_PER_CHANGE;
                self.placements.entry(index).or_default().push(frame, placement, teleports, oldest);
            }
        }
    }

    /// Where a viewer drew a rider, `fraction` of the way from the frame `tick` to the next. Each entity in its chain is taken
    /// back to then, unless the viewer steers it or it has teleported since.
    pub fn pose_seen_by(
        &self,
        viewer: PlayerId,
        id: EntityId,
        tick: Tick,
        fraction: f32,
    ) -> Option<Transform3> {
        self.rewind_chain(viewer, id, (tick, fraction), MAX_ANCESTORS)
    }

    fn rewind_chain(
        &self,
        viewer: PlayerId,
        id: EntityId,
        (tick, fraction): (Tick, f32),
        ancestors: usize,
    ) -> Option<Transform3> {
        let entity = self.entity(id)?;
        let in_world = |Placement { parent, pose }, when| match parent {
            Some(parent) => {
                Some(self.rewind_chain(viewer, parent, when, ancestors.checked_sub(1)?)?.compose(pose))
            }
            None => Some(pose),
        };
        let is_steered = entity.traits.owner == Some(viewer) && self.definition.kind(entity.kind).is_steered;
        let trail = self.placements.get(&id.index()).filter(|_| !is_steered);
        match trail.and_then(|trail| trail.ends(tick, entity.traits.teleports % TELEPORTS_PER_CHANGE)) {
            None => in_world(self.placement(entity)?, (tick, fraction)),
            Some((from, to)) if from.parent == to.parent => {
                in_world(Placement { pose: from.pose.lerp(to.pose, fraction), ..from }, (tick, fraction))
            }
            Some((from, to)) => {
                Some(in_world(from, (tick, 0.0))?.lerp(in_world(to, (tick + 1, 0.0))?, fraction))
            }
        }
    }
}
