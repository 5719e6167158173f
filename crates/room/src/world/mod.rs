//! The entities of a room: their values, ids, owners and places.

pub(crate) mod attachment;
mod changes;
mod column;
mod entity;
mod grid;
mod links;
mod past;
mod rewind;
pub(crate) mod saving;

use std::any::Any;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use glam::{Vec2, Vec3};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickwire_protocol::{Bounds, Capture, Contract, DecodeError, EntityId, Kind, Part, PlayerId, Tick};

use self::changes::Changes;
use self::column::{AnyColumn, Column, NewColumns, Row};
pub use self::entity::Visibility;
pub(crate) use self::entity::{Entity, Traits};
pub(crate) use self::grid::{Cell, CellBox};
use self::grid::{Grid, Member};
use self::links::Links;
pub(crate) use self::past::Past;
use self::rewind::{Placement, Trail};
use crate::definition::Definition;

/// What an owner believes the fields that it writes to be.
struct Written {
    fields: Vec<u8>,
    at: Tick,
}

/// An owner's write, applied to a copy of the entity.
pub(crate) struct Proposal {
    pub value: Box<dyn Any>,
    /// Ticks since the last accepted write or correction.
    pub elapsed: u64,
    as_written: Vec<u8>,
}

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
    trails: FxHashMap<u32, Trail>,
    has_rider_kinds: bool,
    /// As of the last reindexing.
    links: Links,
    /// The trails of riders and their parents.
    placements: FxHashMap<u32, Trail<Placement>>,
    /// In this tick.
    spawned: Vec<EntityId>,
    written: FxHashMap<u32, Written>,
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
            trails: FxHashMap::default(),
            links: Links::default(),
            placements: FxHashMap::default(),
            spawned: Vec::new(),
            written: FxHashMap::default(),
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
        if self.entity(id).is_some_and(|entity| entity.traits.owner != owner) {
            self.written.remove(&id.index());
        }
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

    /// Reads the position of each entity that the game may have moved since the last call.
    pub fn reindex(&mut self) {
        if self.has_rider_kinds {
            return self.reindex_with_riders();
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

    /// The earliest frame that lag compensation looks back on.
    fn oldest_rewound(&self, frame: Tick) -> Tick {
        frame - self.definition.intervals.rewind.div_ceil(self.definition.settings.send_every.into())
    }

    /// Notes where each touched entity ends the tick, for the kinds that lag compensation looks back on.
    pub fn record_trails(&mut self, frame: Tick) {
        if !self.definition.kinds.iter().any(|kind| kind.rewinds) {
            return;
        }
        self.reindex();
        let oldest = self.oldest_rewound(frame);
        for &index in self.changes.touched() {
            if let Some(Entity { kind, bounds: Some(bounds), traits, .. }) = &self.entities[index as usize]
                && self.definition.kind(*kind).rewinds
                && !self.definition.kind(*kind).can_ride
            {
                self.trails.entry(index).or_default().push(frame, bounds.at, traits.teleports, oldest);
            }
        }
        self.record_placements(frame, oldest);
    }

    /// Where a client interpolating `fraction` of the way from the frame `tick` to the next drew an entity, unless it has teleported
    /// since.
    pub fn position_at(&self, id: EntityId, tick: Tick, fraction: f32) -> Option<Vec3> {
        let (from, to) = self.trails.get(&id.index())?.ends(tick, self.entity(id)?.traits.teleports)?;
        Some(from.lerp(to, fraction))
    }

    /// The fields that an entity's owner writes, if they are not what it believes, and whether it had any belief to correct.
    fn unknown_to_owner(&self, entity: &Entity) -> Option<(Vec<u8>, bool)> {
        if entity.traits.owner.is_none() || !self.definition.kind(entity.kind).owner_writes {
            return None;
        }
        let fields = self.column_of(entity).encode_writes(self.value(entity));
        match self.written.get(&entity.id.index()) {
            Some(written) if written.fields == fields => None,
            written => Some((fields, written.is_some())),
        }
    }

    /// Corrects the owner of each entity whose owner-writes fields the game has changed.
    pub fn correct_owners(&mut self, now: Tick) {
        if self.definition.kinds.iter().any(|kind| kind.owner_writes) {
            for position in 0..self.changes.touched().len() {
                self.correct_owner(self.changes.touched()[position], now);
            }
        }
    }

    /// Raises the entity's authority epoch if its fields are not what the owner believes.
    pub fn correct_owner(&mut self, index: u32, now: Tick) {
        let Some((fields, mistaken)) = self.at(index).and_then(|entity| self.unknown_to_owner(entity)) else {
            return;
        };
        self.changes.touch(index);
        self.written.insert(index, Written { fields, at: now });
        if mistaken && let Some(entity) = &mut self.entities[index as usize] {
            entity.traits.raise_authority();
        }
    }

    pub fn propose(&self, entity: &Entity, write: &[u8], now: Tick) -> Result<Proposal, DecodeError> {
        let kind = usize::from(entity.kind);
        let (column, schema) = (&self.columns[kind], &self.definition.schema.kinds[kind]);
        let saved = &self.definition.kinds[kind].saved;
        let value =
            column.propose(entity.row, saved, schema, write).map_err(|error| error.within(&schema.name))?;
        let as_written = column.encode_writes(&*value);
        let elapsed = self.written.get(&entity.id.index()).map_or(1, |written| now.since(written.at).max(1));
        Ok(Proposal { value, elapsed, as_written })
    }

    /// Records what the owner wrote, and applies the proposal, as the game left it, if it was accepted.
    pub fn apply_proposal(&mut self, id: EntityId, proposal: Proposal, accepted: bool, now: Tick) {
        let Some(&Entity { kind, row, .. }) = self.entity(id) else { return };
        if accepted {
            self.columns[usize::from(kind)].replace(row, proposal.value);
        }
        self.changes.touch(id.index());
        self.written.insert(id.index(), Written { fields: proposal.as_written, at: now });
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
            self.trails.remove(&id.index());
            self.placements.remove(&id.index());
            self.written.remove(&id.index());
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
