//! The entities of a room: their values, ids, owners and places.

mod changes;
mod column;
mod entity;
mod rewind;
mod saving;
mod search;
mod writes;

use std::any::Any;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tickwire_protocol::{EntityId, Kind, PlayerId, cache};

use self::changes::Changes;
pub(crate) use self::column::{AnyColumn, Column, Row};
pub use self::entity::Visibility;
pub(crate) use self::entity::{Entity, Traits};
use self::rewind::Trail;
use self::writes::Written;
use crate::host::Definition;
use crate::interest::Grid;

pub(crate) struct World {
    definition: Arc<Definition>,
    /// By index.
    entities: Vec<Option<Entity>>,
    /// By kind.
    pub columns: Vec<Box<dyn AnyColumn>>,
    pub changes: Changes,
    pub grid: Option<Grid>,
    /// The next ids for freed indexes, oldest first, so that generations rise slowly.
    free: VecDeque<EntityId>,
    /// Despawned in this tick. Their indexes are not reused before clients have heard.
    despawned: Vec<EntityId>,
    /// Sorted.
    owned: FxHashMap<PlayerId, SmallVec<[EntityId; 2]>>,
    placed: FxHashMap<String, EntityId>,
    pub ruled: BTreeSet<EntityId>,
    /// The ruled entities that the grid does not know.
    pub ruled_without_position: BTreeSet<EntityId>,
    trails: FxHashMap<u32, Trail>,
    written: FxHashMap<u32, Written>,
}

impl World {
    pub fn new(definition: Arc<Definition>) -> Self {
        Self {
            columns: definition.kinds.iter().map(|kind| (kind.new_column)()).collect(),
            grid: definition.settings.grid.map(|side| Grid::new(side, definition.kinds.len())),
            definition,
            entities: Vec::new(),
            changes: Changes::default(),
            free: VecDeque::new(),
            despawned: Vec::new(),
            owned: FxHashMap::default(),
            placed: FxHashMap::default(),
            ruled: BTreeSet::new(),
            ruled_without_position: BTreeSet::new(),
            trails: FxHashMap::default(),
            written: FxHashMap::default(),
        }
    }

    pub fn prefetch(&self) {
        cache::fetch(&self.entities[..]);
        self.changes.prefetch();
        self.columns.iter().for_each(|column| column.prefetch());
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

    #[inline]
    pub fn column<K: Kind>(&self, kind: usize) -> &Column<K> {
        let column: &dyn Any = &*self.columns[kind];
        column.downcast_ref().expect("`Has` numbers kinds as the schema does")
    }

    /// Whoever changes a value must also note it in the changes.
    #[inline]
    pub fn column_mut<K: Kind>(&mut self, kind: usize) -> (&mut Column<K>, &mut Changes) {
        let column: &mut dyn Any = &mut *self.columns[kind];
        (column.downcast_mut().expect("`Has` numbers kinds as the schema does"), &mut self.changes)
    }

    #[inline]
    fn row(&self, kind: usize, id: EntityId) -> Option<usize> {
        match self.at(id.index())? {
            Entity { id: found, kind: of, row: Row::Living(row), .. }
                if *found == id && usize::from(*of) == kind =>
            {
                Some(*row as usize)
            }
            _ => None,
        }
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

    pub fn despawn(&mut self, id: EntityId) -> bool {
        let Some(&Entity { kind, row: Row::Living(row), cell, place_in_cell, .. }) = self.entity(id) else {
            return false;
        };
        self.unlist(id);
        let column = &mut self.columns[usize::from(kind)];
        let grave = column.bury(row);
        for (entity, row) in [(column.ids().get(row as usize), Row::Living(row)), (Some(&id), grave)] {
            if let Some(Some(entity)) = entity.map(|id| &mut self.entities[id.index() as usize]) {
                entity.row = row;
            }
        }
        // It keeps its `cell`, which decides who gets the calls made on it in this tick.
        if let Some((grid, cell)) = self.grid.as_mut().zip(cell) {
            search::leave_cell(grid, &mut self.entities, cell, place_in_cell);
        }
        self.changes.regroup(id.index());
        self.despawned.push(id);
        true
    }

    /// Changes a living entity's traits.
    pub fn edit(&mut self, id: EntityId, change: impl FnOnce(&mut Traits)) {
        if self.entity(id).is_none() {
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
                traits.authority = traits.authority.wrapping_add(1);
                traits.granted = traits.authority;
                traits.avatar = false;
            }
            traits.avatar |= avatar;
        });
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
        if let Some((owner, owned)) =
            traits.owner.and_then(|owner| Some((owner, self.owned.get_mut(&owner)?)))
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

    #[inline]
    pub fn owned(&self, player: PlayerId) -> &[EntityId] {
        self.owned.get(&player).map_or(&[], |owned| owned)
    }

    pub fn placed(&self, name: &str) -> Option<EntityId> {
        self.placed.get(name).copied()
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
            self.written.remove(&id.index());
            // Ids stay below 2^53, which every client's numbers hold.
            let generation = id.generation() as u32 % (i32::MAX as u32) + 1;
            self.free.push_back(EntityId::new(id.index(), generation));
        }
    }
}
