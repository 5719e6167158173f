//! Lag compensation: where entities were in recent frames, and so where a player saw them.

mod trail;

use std::collections::BTreeMap;

use glam::Vec3;
use rustc_hash::FxHashMap;
use tickwire_protocol::attachment::{MAX_ANCESTORS, TELEPORTS_PER_CHANGE};
use tickwire_protocol::{EntityId, PlayerId, Tick, Transform3};

use self::trail::{SavedTrail, Trail};
use crate::world::{Entity, Placement, World};

/// The trails of the entities that have not been at rest for as long as lag compensation looks back.
pub(crate) type SavedTrails<P> = BTreeMap<EntityId, SavedTrail<P>>;

/// A frame, and how far a client had interpolated from it to the next.
pub(crate) type Moment = (Tick, f32);

/// By the entities' indexes.
#[derive(Default)]
pub(crate) struct Trails {
    /// Of entities that cannot ride.
    positions: FxHashMap<u32, Trail<Vec3>>,
    /// Of riders and their parents.
    placements: FxHashMap<u32, Trail<Placement>>,
}

impl Trails {
    /// Notes where each touched entity ends the tick, if lag compensation looks back on it or on something that it carries.
    pub fn record(&mut self, world: &mut World, frame: Tick) {
        let kinds = &world.definition().kinds;
        if !kinds.iter().any(|kind| kind.rewinds) {
            return;
        }
        let has_riders = kinds.iter().any(|kind| kind.can_ride && kind.rewinds);
        world.reindex();
        let oldest = oldest_frame(world, frame);
        for entity in world.touched().iter().filter_map(|&index| world.at(index)) {
            let (index, kind) = (entity.id.index(), world.definition().kind(entity.kind));
            if let Some(bounds) = entity.bounds.filter(|_| kind.rewinds && !kind.can_ride) {
                self.positions.entry(index).or_default().push(
                    frame,
                    bounds.at,
                    entity.traits.teleports,
                    oldest,
                );
            }
            if has_riders
                && (needs_placements(world, entity) || self.placements.contains_key(&index))
                && let Some(placement) = world.placement(entity)
            {
                self.placements.entry(index).or_default().push(
                    frame,
                    placement,
                    own_teleports(entity),
                    oldest,
                );
            }
        }
    }

    /// Must be called before the entity's index is used again.
    pub fn forget(&mut self, id: EntityId) {
        self.positions.remove(&id.index());
        self.placements.remove(&id.index());
    }

    /// Where a viewer drew an entity. `None` if that is where it is now, as they own it or it has teleported since.
    pub fn seen_by(&self, world: &World, viewer: PlayerId, entity: &Entity, moment: Moment) -> Option<Vec3> {
        if world.definition().kind(entity.kind).can_ride {
            return Some(self.pose_seen_by(world, viewer, entity.id, moment, MAX_ANCESTORS)?.at);
        }
        let trail = self.positions.get(&entity.id.index()).filter(|_| entity.traits.owner != Some(viewer))?;
        let (from, to) = trail.ends(moment.0, entity.traits.teleports)?;
        Some(from.lerp(to, moment.1))
    }

    /// Each entity in a rider's chain is taken back to the moment, unless the viewer steers it or it has teleported since.
    fn pose_seen_by(
        &self,
        world: &World,
        viewer: PlayerId,
        id: EntityId,
        (tick, fraction): Moment,
        ancestors: usize,
    ) -> Option<Transform3> {
        let entity = world.entity(id)?;
        let in_world = |Placement { parent, pose }, when| match parent {
            Some(parent) => {
                Some(self.pose_seen_by(world, viewer, parent, when, ancestors.checked_sub(1)?)?.compose(pose))
            }
            None => Some(pose),
        };
        let is_steered =
            entity.traits.owner == Some(viewer) && world.definition().kind(entity.kind).is_steered;
        let trail = self.placements.get(&id.index()).filter(|_| !is_steered);
        match trail.and_then(|trail| trail.ends(tick, own_teleports(entity))) {
            None => in_world(world.placement(entity)?, (tick, fraction)),
            Some((from, to)) if from.parent == to.parent => {
                in_world(Placement { pose: from.pose.lerp(to.pose, fraction), ..from }, (tick, fraction))
            }
            Some((from, to)) => {
                Some(in_world(from, (tick, 0.0))?.lerp(in_world(to, (tick + 1, 0.0))?, fraction))
            }
        }
    }

    pub fn save(&self, world: &World, frame: Tick) -> (SavedTrails<Vec3>, SavedTrails<Placement>) {
        let (oldest, no_trail) = (oldest_frame(world, frame), Trail::default());
        let positions = with_positions(world).filter_map(|id| {
            let (entity, trail) = (world.entity(id)?, self.positions.get(&id.index()).unwrap_or(&no_trail));
            let is_at_rest = trail.has_rested(world.bounds(entity)?.at, entity.traits.teleports, oldest);
            (!is_at_rest).then(|| (id, trail.save(frame, oldest)))
        });
        let placements = self.placements.iter().filter_map(|(&index, trail)| {
            let entity = world.at(index).filter(|entity| entity.is_alive())?;
            let is_at_rest = trail.has_rested(world.placement(entity)?, own_teleports(entity), oldest);
            (!is_at_rest || !needs_placements(world, entity)).then(|| (entity.id, trail.save(frame, oldest)))
        });
        (positions.collect(), placements.collect())
    }

    /// For a loaded room, which has so far taken its present for its past.
    pub fn restore(
        &mut self,
        world: &World,
        (positions, placements): (SavedTrails<Vec3>, SavedTrails<Placement>),
        frame: Tick,
    ) {
        for id in with_positions(world) {
            self.positions.extend(positions.get(&id).map(|saved| (id.index(), Trail::load(saved, frame))));
        }
        for (id, saved) in placements.iter().filter(|(id, _)| world.entity(**id).is_some()) {
            self.placements.insert(id.index(), Trail::load(saved, frame));
        }
    }
}

/// The earliest frame that lag compensation looks back on.
fn oldest_frame(world: &World, frame: Tick) -> Tick {
    let definition = world.definition();
    frame - definition.intervals.rewind.div_ceil(definition.settings.send_every.into())
}

/// The entities whose kinds have trails of positions.
fn with_positions(world: &World) -> impl Iterator<Item = EntityId> {
    let kinds = (0..).zip(&world.definition().kinds).filter(|(_, kind)| kind.rewinds && !kind.can_ride);
    kinds.flat_map(|(number, _)| world.ids(number)).copied()
}

/// Whether an entity that has no trail of placements gets one when it is touched.
fn needs_placements(world: &World, entity: &Entity) -> bool {
    let kind = world.definition().kind(entity.kind);
    (kind.can_ride && kind.rewinds) || !world.links().riders(entity.id).is_empty()
}

/// Its count of teleports, without its changes of parent.
fn own_teleports(entity: &Entity) -> u8 {
    entity.traits.teleports % TELEPORTS_PER_CHANGE
}
