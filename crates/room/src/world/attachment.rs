//! Entities that ride on others.
//!
//! A kind's parent field is the only lasting record of what it rides on. Reindexing checks each change to it, and then gives the
//! rider its place in the world, its parent's cell and as much of its parent's visibility as it allows.

use tickwire_protocol::attachment::{MAX_ANCESTORS, TELEPORTS_PER_CHANGE};
use tickwire_protocol::{Data, EntityId, Transform3};

use super::{Visibility, World, change_cell};

/// Where an entity is, relative to what it rides on.
#[derive(Data, Clone, Copy, PartialEq)]
pub(crate) struct Placement {
    pub parent: Option<EntityId>,
    pub pose: Transform3,
}

/// Why an entity cannot ride on another. Each name has the entity's kind and id, and its scene-object id if it has one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AttachError {
    /// The rider or the parent has been despawned, or never existed.
    #[error("{rider} cannot ride on {parent}: one of them does not exist")]
    Missing {
        /// The entity that was to ride.
        rider: String,
        /// The one that was to carry it.
        parent: String,
    },
    /// The parent has no position field that is sent to all who see it.
    #[error(
        "{rider} cannot ride on {parent}, which has no `#[net(position)]` field that is sent to all who see it"
    )]
    NoPosition {
        /// The entity that was to ride.
        rider: String,
        /// The one that was to carry it.
        parent: String,
    },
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

pub(super) fn check_parent(world: &World, rider: EntityId, parent: EntityId) -> Result<(), AttachError> {
    let Some((_, carrier)) = world.entity(rider).zip(world.entity(parent)) else {
        return Err(AttachError::Missing { rider: name(world, rider), parent: name(world, parent) });
    };
    if !world.definition.kind(carrier.kind).can_carry {
        return Err(AttachError::NoPosition { rider: name(world, rider), parent: name(world, parent) });
    }
    if let Some(at) = world.links.upwards(parent).position(|ancestor| ancestor == rider) {
        let cycle = [rider].into_iter().chain(world.links.upwards(parent).take(at + 1));
        return Err(AttachError::Cycle(cycle.map(|id| name(world, id)).collect()));
    }
    let mut chain = world.links.longest_chain_to(rider);
    chain.extend(world.links.upwards(parent));
    if chain.len() > 1 + MAX_ANCESTORS {
        return Err(AttachError::TooDeep(chain.into_iter().map(|id| name(world, id)).collect()));
    }
    Ok(())
}

fn name(world: &World, id: EntityId) -> String {
    let entity = world.entity(id);
    let kind = entity.map_or("Entity", |it| &world.definition.schema.kinds[usize::from(it.kind)].name);
    let placed = entity.map(|it| &it.traits.placed).filter(|placed| !placed.is_empty());
    let placed = placed.map(|placed| format!(" {placed:?}")).unwrap_or_default();
    format!("{kind}({}v{}){placed}", id.index(), id.generation())
}

/// Reindexes a game in which something can ride.
pub(super) fn reindex(world: &mut World) {
    let mut moved = Vec::new();
    let World { changes, entities, .. } = world;
    changes.drain_unindexed(|index| {
        moved.extend(entities[index as usize].as_ref().filter(|it| it.is_alive()).map(|it| it.id));
        false
    });
    relink(world, &moved);
    moved.into_iter().for_each(|id| place_with_riders(world, id));
}

/// Takes in these entities' parent fields. One that is refused gets its last value back.
fn relink(world: &mut World, moved: &[EntityId]) {
    let riders = moved.iter().filter_map(|&id| world.entity(id));
    let changed: Vec<_> = riders
        .filter(|it| world.definition.kind(it.kind).can_ride)
        .map(|it| (it.id, world.links.parent(it.id), world.column_of(it).parent(it.row)))
        .filter(|(_, old, new)| old != new)
        .collect();
    // All let go first, so that two may swap places in one hook.
    changed.iter().for_each(|&(rider, ..)| world.links.unlink(rider));
    for (rider, old, mut parent) in changed {
        if let Some(Err(error)) = parent.map(|parent| check_parent(world, rider, parent)) {
            tracing::error!("a parent field was put back, as {error}");
            parent = old.filter(|&old| check_parent(world, rider, old).is_ok());
        }
        if let Some(parent) = parent {
            world.links.link(rider, parent);
            // Its trail starts with the first frame in which it is touched.
            world.changes.touch_unchanged(parent.index());
        }
        let Some(entity) = &mut world.entities[rider.index() as usize] else { continue };
        world.columns[usize::from(entity.kind)].set_parent(entity.row, parent, None);
        // One that has just been spawned or loaded has no earlier place to be told apart from.
        if parent != old && entity.bounds.is_some() {
            entity.traits.add_teleports(TELEPORTS_PER_CHANGE);
            if world.definition.kind(entity.kind).owner_writes {
                entity.traits.raise_authority();
            }
        }
    }
}

fn place_with_riders(world: &mut World, id: EntityId) {
    place(world, id);
    for position in 0..world.links.riders(id).len() {
        place_with_riders(world, world.links.riders(id)[position]);
    }
}

/// If its parent has yet to be placed, this is done again then.
fn place(world: &mut World, id: EntityId) {
    let Some(entity) = world.entity(id) else { return };
    let (kind, bounds, held) = (entity.kind, world.bounds(entity), entity.cell);
    let parent = world.links.parent(id).and_then(|parent| world.entity(parent));
    let inherited = parent.map(|parent| inherit(entity.traits.visibility, parent.visibility()));
    let root = parent.and_then(|parent| world.entity(world.links.root(parent.id)));
    let root = root.and_then(|root| Some((root.cell, world.bounds(root)?.ground())));
    let mut is_regrouped = inherited != entity.inherited;
    if let Some((grid, bounds)) = world.grid.as_mut().zip(bounds) {
        let cell = match root {
            Some((cell, centre)) => cell.inspect(|&cell| {
                grid.widen_search(kind, cell, bounds.ground().distance(centre) + bounds.extent);
            }),
            None => Some(grid.cell_for(kind, bounds, held)),
        };
        if let Some(cell) = cell.filter(|&cell| held != Some(cell)) {
            change_cell(grid, &mut world.entities, id.index(), cell);
            is_regrouped = true;
        }
    }
    if let Some(entity) = &mut world.entities[id.index() as usize] {
        (entity.bounds, entity.inherited) = (bounds, inherited);
    }
    world.links.set_chosen(id, inherited == Some(Visibility::Ruled));
    if is_regrouped {
        world.changes.regroup(id.index());
    }
}
