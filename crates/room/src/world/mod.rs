//! The entities of a room: their values, ids, owners and places.

pub(crate) mod attachment;
mod changes;
mod column;
mod entity;
mod grid;
mod links;
pub(crate) mod saving;

use std::any::Any;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use glam::Vec2;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickwire_protocol::attachment::MAX_ANCESTORS;
use tickwire_protocol::{Bounds, Capture, Contract, DecodeError, EntityId, Kind, Part, PlayerId, Transform3};

use self::attachment::AttachError;
pub(crate) use self::attachment::Placement;
use self::changes::Changes;
use self::column::{AnyColumn, Column, NewColumns, Row};
pub use self::entity::Visibility;
pub(crate) use self::entity::{Entity, Traits};
pub(crate) use self::grid::{Cell, CellBox};
use self::grid::{Grid, Member};
use self::links::Links;
use crate::definition::Definition;

pub(crate) struct World {
    definition: Arc<Definition>,
    /// By index.
    entities: Vec<Option<Entity>>,
    /// By kind.
    columns: Vec<Box<dyn AnyColumn>>,
    changes: Changes,
    grid: Option<Grid>,
    /// The next ids for freed indexes, oldest first, so that generations rise slowly.
    free: VecDeque<EntityId>,
    /// How many ids have left `free` since the last whole checkpoint.
    reused: usize,
    /// Despawned in this tick. Their indexes are not reused before clients have heard.
    despawned: Vec<EntityId>,
    /// Sorted.
    owned: FxHashMap<PlayerId, SmallVec<[EntityId; 2]>>,
    placed: FxHashMap<String, EntityId>,
    ruled: BTreeSet<EntityId>,
    /// The ruled entities that the grid does not know.
    ruled_without_position: BTreeSet<EntityId>,
    has_rider_kinds: bool,
    /// As of the last reindexing.
    links: Links,
    /// In this tick.
    spawned: Vec<EntityId>,
}

impl World {
    pub fn new<G: Contract>(definition: Arc<Definition>) -> Self {
        let mut columns = NewColumns(Vec::new());
        G::visit_kinds(&mut columns);
        Self {
            columns: columns.0,
            grid: definition.settings.grid.map(|side| Grid::new(side, definition.kinds.len())),
            has_rider_kinds: definition.kinds.iter().any(|kind| kind.can_ride),
            definition,
            entities: Vec::new(),
            changes: Changes::default(),
            free: VecDeque::new(),
            reused: 0,
            despawned: Vec::new(),
            owned: FxHashMap::default(),
            placed: FxHashMap::default(),
            ruled: BTreeSet::new(),
            ruled_without_position: BTreeSet::new(),
            links: Links::default(),
            spawned: Vec::new(),
        }
    }

    #[inline]
    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    #[inline]
    pub fn grid(&self) -> Option<&Grid> {
        self.grid.as_ref()
    }

    /// Whether positions and parents must be read after every tick, and not only when something asks for them.
    #[inline]
    pub fn is_indexed(&self) -> bool {
        self.grid.is_some() || self.has_rider_kinds
    }

    #[inline]
    pub fn links(&self) -> &Links {
        &self.links
    }

    pub fn kind_named(&self, name: &str) -> Option<u16> {
        // The room's state has no place among the kinds that a game spawns.
        let position = self.definition.schema.kinds.iter().skip(1).position(|kind| kind.name == name)?;
        Some(position as u16 + 1)
    }

    /// The entity at an index, even if it was despawned in this tick.
    #[inline]
    pub fn at(&self, index: u32) -> Option<&Entity> {
        self.entities.get(index as usize)?.as_ref()
    }

    /// The living entity with this id.
    #[inline]
    pub fn entity(&self, id: EntityId) -> Option<&Entity> {
        self.at(id.index()).filter(|entity| entity.id == id && entity.is_alive())
    }

    pub fn living(&self) -> impl Iterator<Item = &Entity> {
        self.entities.iter().flatten().filter(|entity| entity.is_alive())
    }

    /// As of the last reindexing.
    pub fn in_cell(&self, cell: Cell) -> impl Iterator<Item = &Entity> {
        self.grid.iter().flat_map(move |grid| grid.in_cell(cell)).filter_map(|member| self.at(member.index))
    }

    /// The indexes of the entities that were borrowed mutably, spawned or despawned in this tick.
    #[inline]
    pub fn touched(&self) -> &[u32] {
        self.changes.touched()
    }

    /// Those of them whose observers may have changed.
    #[inline]
    pub fn regrouped(&self) -> impl Iterator<Item = &Entity> {
        self.changes.regrouped().filter_map(|index| self.at(index))
    }

    pub fn ids(&self, kind: u16) -> &[EntityId] {
        self.columns[usize::from(kind)].ids()
    }

    #[inline]
    pub fn owned(&self, player: PlayerId) -> &[EntityId] {
        self.owned.get(&player).map_or(&[], |owned| owned)
    }

    pub fn placed(&self, name: &str) -> Option<EntityId> {
        self.placed.get(name).copied()
    }

    /// The entities with [`Visibility::Ruled`].
    #[inline]
    pub fn ruled(&self) -> &BTreeSet<EntityId> {
        &self.ruled
    }

    pub fn ruled_without_position(&self) -> &BTreeSet<EntityId> {
        &self.ruled_without_position
    }

    #[inline]
    fn column_of(&self, entity: &Entity) -> &dyn AnyColumn {
        &*self.columns[usize::from(entity.kind)]
    }

    pub fn value(&self, entity: &Entity) -> &dyn Any {
        self.column_of(entity).value(entity.row)
    }

    /// In the world. It is read from the values, and so current even between reindexings.
    pub fn bounds(&self, entity: &Entity) -> Option<Bounds> {
        let mut bounds = self.column_of(entity).bounds(entity.row)?;
        if self.definition.kind(entity.kind).can_ride {
            bounds.at = self.pose(entity)?.at;
        }
        Some(bounds)
    }

    #[inline]
    pub fn capture(&self, entity: &Entity, part: Part, out: &mut Capture) {
        self.column_of(entity).capture(entity.row, part, out);
    }

    #[inline]
    pub fn prefetch_fields(&self, entity: &Entity) {
        self.column_of(entity).prefetch_fields(entity.row);
    }

    pub fn save_value(&self, entity: &Entity, out: &mut Vec<u8>) {
        self.column_of(entity).save(entity.row, out);
    }

    #[inline]
    fn column<K: Kind>(&self, kind: usize) -> &Column<K> {
        let column: &dyn Any = &*self.columns[kind];
        column.downcast_ref().expect("`Has` numbers kinds as the schema does")
    }

    /// Whoever changes a value must also note it in the changes.
    #[inline]
    fn column_mut<K: Kind>(&mut self, kind: usize) -> (&mut Column<K>, &mut Changes) {
        let column: &mut dyn Any = &mut *self.columns[kind];
        (column.downcast_mut().expect("`Has` numbers kinds as the schema does"), &mut self.changes)
    }

    /// A kind's ids, and its values in the same order.
    #[inline]
    pub fn rows<K: Kind>(&self, kind: usize) -> (&[EntityId], &[K]) {
        let column = self.column(kind);
        (&column.ids, &column.values)
    }

    #[inline]
    pub fn rows_mut<K: Kind>(&mut self, kind: usize) -> impl ExactSizeIterator<Item = (EntityId, &mut K)> {
        let (column, changes) = self.column_mut(kind);
        column.ids.iter().zip(&mut column.values).map(|(&id, value)| {
            changes.touch(id.index());
            (id, value)
        })
    }

    #[inline]
    fn row(&self, kind: usize, id: EntityId) -> Option<usize> {
        let entity = self.at(id.index())?;
        let Row::Living(row) = entity.row else { return None };
        (entity.id == id && usize::from(entity.kind) == kind).then_some(row as usize)
    }

    #[inline]
    pub fn get<K: Kind>(&self, kind: usize, id: EntityId) -> Option<&K> {
        self.column(kind).values.get(self.row(kind, id)?)
    }

    #[inline]
    pub fn get_mut<K: Kind>(&mut self, kind: usize, id: EntityId) -> Option<&mut K> {
        let row = self.row(kind, id)?;
        let (column, changes) = self.column_mut(kind);
        changes.touch(id.index());
        column.values.get_mut(row)
    }

    pub fn spawn<K: Kind>(&mut self, kind: usize, value: K) -> EntityId {
        let id = self.next_id(K::NAME);
        let (column, _) = self.column_mut(kind);
        column.ids.push(id);
        column.values.push(value);
        let row = column.ids.len() - 1;
        self.insert(Entity::new(id, kind as u16, row, Traits::default()));
        self.spawned.push(id);
        id
    }

    fn next_id(&mut self, kind: &str) -> EntityId {
        let limit = self.definition.settings.limits.entities.min(EntityId::INDEXES / 2) as usize;
        // The room's state is not counted.
        let living = self.entities.len() - self.free.len() - self.despawned.len();
        assert!(
            living <= limit && self.entities.len() < EntityId::INDEXES as usize,
            "spawning a `{kind}` would pass the limit of {limit} entities"
        );
        self.reused += usize::from(!self.free.is_empty());
        self.free.pop_front().unwrap_or_else(|| EntityId::new(self.entities.len() as u32, 1))
    }

    fn insert(&mut self, entity: Entity) {
        let (id, index) = (entity.id, entity.id.index());
        self.make_room_for(index);
        self.changes.regroup(index);
        self.entities[index as usize] = Some(entity);
        self.list(id);
    }

    fn make_room_for(&mut self, index: u32) {
        if self.entities.len() <= index as usize {
            self.entities.resize_with(index as usize + 1, || None);
            self.changes.grow_to(self.entities.len());
        }
    }

    /// Nothing may be riding on it.
    pub fn despawn(&mut self, id: EntityId) -> bool {
        if self.has_rider_kinds {
            self.reindex();
            self.links.unlink(id);
        }
        let Some(&Entity { kind, row: Row::Living(row), cell, place_in_cell, .. }) = self.entity(id) else {
            return false;
        };
        self.unlist(id);
        let column = &mut self.columns[usize::from(kind)];
        let dead_row = column.remove(row);
        if let Some(moved) = column.ids().get(row as usize) {
            self.changes.move_row(moved.index());
        }
        for (entity, row) in [(column.ids().get(row as usize), Row::Living(row)), (Some(&id), dead_row)] {
            if let Some(Some(entity)) = entity.map(|id| &mut self.entities[id.index() as usize]) {
                entity.row = row;
            }
        }
        // It keeps its `cell`, which decides who gets the calls made on it in this tick.
        if let Some((grid, cell)) = self.grid.as_mut().zip(cell) {
            leave_cell(grid, &mut self.entities, cell, place_in_cell);
        }
        self.changes.regroup(id.index());
        self.despawned.push(id);
        true
    }

    /// Changes a living entity's traits. Those of the room's state are fixed.
    pub fn edit(&mut self, id: EntityId, change: impl FnOnce(&mut Traits)) {
        if id == EntityId::ROOM || self.entity(id).is_none() {
            return;
        }
        self.unlist(id);
        if let Some(entity) = &mut self.entities[id.index() as usize] {
            change(&mut entity.traits);
        }
        self.list(id);
        self.changes.regroup(id.index());
    }

    pub fn set_owner(&mut self, id: EntityId, owner: Option<PlayerId>, avatar: bool) {
        self.edit(id, |traits| {
            if std::mem::replace(&mut traits.owner, owner) != owner {
                traits.raise_authority();
                traits.granted = traits.authority;
                traits.avatar = false;
            }
            traits.avatar |= avatar;
        });
    }

    /// Notes that a player's entities have changed team with them.
    pub fn regroup_owned(&mut self, owner: PlayerId) {
        self.owned.get(&owner).into_iter().flatten().for_each(|id| self.changes.regroup(id.index()));
    }

    /// Leaves a player's despawned entities on the team after the seat has gone, so that teammates get their last calls.
    pub fn keep_dead_on_team(&mut self, owner: PlayerId, team: u8) {
        for id in &self.despawned {
            if let Some(Entity { traits, .. }) = &mut self.entities[id.index() as usize]
                && traits.owner == Some(owner)
            {
                traits.team.get_or_insert(team);
            }
        }
    }

    /// Adds an entity to the lookups that its traits call for.
    fn list(&mut self, id: EntityId) {
        let Some(Entity { traits, kind, row, .. }) = &self.entities[id.index() as usize] else { return };
        if let Some(owner) = traits.owner {
            let owned = self.owned.entry(owner).or_default();
            owned.insert(owned.partition_point(|other| *other < id), id);
        }
        if !traits.placed.is_empty() {
            let other = self.placed.insert(traits.placed.clone(), id);
            assert!(other.is_none(), "two entities are placed as {:?}", traits.placed);
        }
        if traits.visibility == Visibility::Ruled {
            self.ruled.insert(id);
            if self.columns[usize::from(*kind)].bounds(*row).is_none() {
                self.ruled_without_position.insert(id);
            }
        }
    }

    fn unlist(&mut self, id: EntityId) {
        let Some(Entity { traits, .. }) = &self.entities[id.index() as usize] else { return };
        if let Some(owner) = traits.owner
            && let Some(owned) = self.owned.get_mut(&owner)
        {
            owned.remove(owned.partition_point(|other| *other < id));
            if owned.is_empty() {
                self.owned.remove(&owner);
            }
        }
        if !traits.placed.is_empty() {
            self.placed.remove(&traits.placed);
        }
        if traits.visibility == Visibility::Ruled {
            self.ruled.remove(&id);
            self.ruled_without_position.remove(&id);
        }
    }

    pub fn placement(&self, entity: &Entity) -> Option<Placement> {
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
        attachment::check_parent(self, rider, parent)?;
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

    /// Reads the position of each entity that the game may have moved since the last call.
    pub fn reindex(&mut self) {
        if self.has_rider_kinds {
            return attachment::reindex(self);
        }
        let Self { changes, entities, columns, grid, .. } = self;
        changes.drain_unindexed(|index| {
            let Some(entity) = entities[index as usize].as_mut().filter(|entity| entity.is_alive()) else {
                return false;
            };
            entity.bounds = columns[usize::from(entity.kind)].bounds(entity.row);
            let Some((grid, bounds)) = grid.as_mut().zip(entity.bounds) else { return false };
            let cell = grid.cell_for(entity.kind, bounds, entity.cell);
            if entity.cell == Some(cell) {
                return false;
            }
            change_cell(grid, entities, index, cell);
            true
        });
    }

    /// Appends the entities of `kind` that pass `test`, which must fail for all that do not touch the box. They come in id
    /// order, so the result does not depend on the grid's history.
    pub fn find(
        &mut self,
        kind: u16,
        min: Vec2,
        max: Vec2,
        test: impl Fn(Bounds) -> bool,
        found: &mut Vec<EntityId>,
    ) {
        self.reindex();
        let all = self.ids(kind);
        let passing = |index| self.at(index).filter(|entity| entity.bounds.is_some_and(&test));
        let cells = |grid: &Grid| grid.cover(kind, min, max).map(CellBox::count).fold(0, u64::saturating_add);
        match &self.grid {
            Some(grid) if cells(grid) < all.len() as u64 => {
                let members = grid.cover(kind, min, max).flat_map(|cells| grid.members(cells));
                let of_kind = members.filter(|member| member.kind == kind);
                of_kind.for_each(|member| found.extend(passing(member.index).map(|entity| entity.id)));
            }
            _ => found.extend(all.iter().filter(|id| passing(id.index()).is_some())),
        }
        found.sort_unstable();
    }

    /// Ends a tick, and gives the entities that were both spawned and despawned in it.
    #[inline]
    pub fn take_fleeting(&mut self) -> Vec<EntityId> {
        if self.spawned.is_empty() {
            return Vec::new();
        }
        let mut spawned = std::mem::take(&mut self.spawned);
        spawned.retain(|&id| self.entity(id).is_none());
        spawned.sort_unstable();
        spawned
    }

    /// See [`Grid::restore_reaches`].
    pub fn restore_reaches(&mut self, reaches: &[(u8, f32)]) -> Vec<u8> {
        self.grid.as_mut().map(|grid| grid.restore_reaches(reaches)).unwrap_or_default()
    }

    /// The owner-writes fields of `value`, which is of the entity's kind.
    pub fn encode_writes(&self, entity: &Entity, value: &dyn Any) -> Vec<u8> {
        self.column_of(entity).encode_writes(value)
    }

    /// A copy of an entity's value, with an owner's write applied.
    pub fn copy_with_write(&self, entity: &Entity, write: &[u8]) -> Result<Box<dyn Any>, DecodeError> {
        let schema = &self.definition.schema.kinds[usize::from(entity.kind)];
        let copy = self.column_of(entity).propose(
            entity.row,
            &self.definition.kind(entity.kind).saved,
            schema,
            write,
        );
        copy.map_err(|error| error.within(&schema.name))
    }

    /// `value` is of the entity's kind.
    pub fn replace_value(&mut self, id: EntityId, value: Box<dyn Any>) {
        let Some(&Entity { kind, row, .. }) = self.entity(id) else { return };
        self.columns[usize::from(kind)].replace(row, value);
        self.changes.touch(id.index());
    }

    /// Has the entity compared with what was last sent, as a mutable borrow does.
    pub fn touch(&mut self, index: u32) {
        self.changes.touch(index);
    }

    /// Makes the entity's owner take the server's values. The entity must have been touched.
    pub fn raise_authority(&mut self, index: u32) {
        self.entities[index as usize].iter_mut().for_each(|entity| entity.traits.raise_authority());
    }

    /// In this tick.
    #[inline]
    pub fn despawned(&self) -> &[EntityId] {
        &self.despawned
    }

    /// Forgets this tick's changes and its dead, once they have been sent.
    pub fn finish_tick(&mut self) {
        self.changes.clear_touched();
        if self.despawned.is_empty() {
            return;
        }
        self.columns.iter_mut().for_each(|column| column.drop_dead());
        for id in self.despawned.drain(..) {
            self.entities[id.index() as usize] = None;
            // Ids stay below 2^53, which every client's numbers hold.
            let generation = id.generation() as u32 % (i32::MAX as u32) + 1;
            self.free.push_back(EntityId::new(id.index(), generation));
        }
    }
}

#[inline]
fn change_cell(grid: &mut Grid, entities: &mut [Option<Entity>], index: u32, cell: Cell) {
    let Some(entity) = &mut entities[index as usize] else { return };
    let new_place = grid.insert(cell, Member { index, kind: entity.kind });
    let place = std::mem::replace(&mut entity.place_in_cell, new_place);
    if let Some(left) = entity.cell.replace(cell) {
        leave_cell(grid, entities, left, place);
    }
}

fn leave_cell(grid: &mut Grid, entities: &mut [Option<Entity>], cell: Cell, place: u32) {
    if let Some(Some(moved)) = grid.remove(cell, place).map(|index| &mut entities[index as usize]) {
        moved.place_in_cell = place;
    }
}
