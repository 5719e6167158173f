//! Chooses what each player is shown one by one: what the game's rule allows and, in a crowded view, the nearest.

use std::collections::BinaryHeap;
use std::ops::Range;

use glam::Vec2;
use rustc_hash::FxHashMap;
use tickwire_protocol::{EntityId, Part, PlayerId};

use super::nearest::{self, Corners, Search};
use super::riders::Riders;
use super::shown::{PartFlags, Shown};
use super::{Crowded, Observer};
use crate::world::{Cell, Entity, Visibility, World};

/// An entity that a player holds counts as this much nearer, so that two at much the same distance do not take turns.
const HELD_DISCOUNT: f32 = 0.85;

/// The game's rule, for one viewer. It keeps the entities that they may see.
pub(crate) type Rule<'a> = &'a dyn Fn(&mut Vec<EntityId>);

#[derive(Clone, Copy)]
struct Candidate {
    id: EntityId,
    owner: Option<PlayerId>,
    is_ruled: bool,
}

impl Candidate {
    /// `None` for an entity whose sight does not depend on views, or follows from its parent's.
    #[inline]
    fn of(entity: &Entity) -> Option<(Vec2, Self)> {
        let (is_ruled, id, owner) =
            (entity.traits.visibility == Visibility::Ruled, entity.id, entity.traits.owner);
        let at = entity.bounds.filter(|_| !entity.is_riding())?.ground();
        (is_ruled || entity.traits.visibility == Visibility::Everyone)
            .then_some((at, Self { id, owner, is_ruled }))
    }
}

/// Some of each cell's entities, copied out when a view first needs them and then shared by the frame's other views.
#[derive(Default)]
struct CellIndex {
    cells: FxHashMap<Cell, (Range<usize>, Corners)>,
    candidates: Vec<(Vec2, Candidate)>,
}

impl CellIndex {
    fn clear(&mut self) {
        self.cells.clear();
        self.candidates.clear();
    }

    /// As a tree.
    #[inline]
    fn get(
        &mut self,
        cell: Cell,
        world: &World,
        keep: impl Fn(&Candidate) -> bool,
    ) -> (&[(Vec2, Candidate)], Corners) {
        let Self { cells, candidates } = self;
        let (range, corners) = cells.entry(cell).or_insert_with(|| {
            let start = candidates.len();
            candidates.extend(world.in_cell(cell).filter_map(Candidate::of).filter(|(_, it)| keep(it)));
            (start..candidates.len(), nearest::build(&mut candidates[start..]))
        });
        (&candidates[range.clone()], *corners)
    }
}

/// The working space for one frame's choices.
#[derive(Default)]
pub(crate) struct Chooser {
    ruled: CellIndex,
    all: CellIndex,
    riders: Riders,
    flags: PartFlags,
    heap: BinaryHeap<(u32, EntityId)>,
    asked: Vec<EntityId>,
    entities: Vec<EntityId>,
    parts: Vec<(EntityId, Part)>,
}

impl Chooser {
    pub fn start_frame(&mut self) {
        self.ruled.clear();
        self.all.clear();
        self.riders.start_frame();
    }

    /// Works out what a player is to be shown. [`show`](Self::show) must follow.
    pub fn choose(
        &mut self,
        observer: Observer<'_>,
        world: &World,
        rule: Rule<'_>,
        team_of: impl Fn(&Entity) -> Option<u8>,
    ) {
        self.entities.clear();
        self.list_ruled(observer, world);
        rule(&mut self.entities);
        if let Some(crowded) = observer.sight.crowded {
            self.add_nearest(observer, crowded, world, rule);
        }
        if !world.links().is_empty() {
            self.riders.add(&mut self.entities, observer, world, rule, &team_of);
        }
        self.parts.clear();
        self.parts.extend(self.entities.iter().map(|&id| (id, Part::Public)));
        if observer.team.is_some() {
            let has_team_part = |entity: &&Entity| world.definition().kind(entity.kind).has(Part::Team);
            let entities = self.entities.iter().filter_map(|&id| world.entity(id)).filter(has_team_part);
            let teammates = entities.filter(|entity| team_of(entity) == observer.team);
            self.parts.extend(teammates.map(|entity| (entity.id, Part::Team)));
        }
    }

    pub fn show(&mut self, shown: &mut Shown) {
        shown.replace(&self.parts, &mut self.flags);
    }

    /// Lists the ruled entities in view, apart from the player's own and those that count against a cap.
    fn list_ruled(&mut self, Observer { player, sight, .. }: Observer<'_>, world: &World) {
        let is_asked = |entity: &&Entity| {
            entity.traits.owner != Some(player)
                && !entity.is_riding()
                && entity.cell.is_none_or(|cell| sight.watches(cell))
        };
        let looks_in_cells = world.grid().is_some() && sight.watched_count() < world.ruled().len() as u64;
        let listed = if looks_in_cells { world.ruled_without_position() } else { world.ruled() };
        self.entities
            .extend(listed.iter().filter_map(|&id| world.entity(id)).filter(is_asked).map(|it| it.id));
        if looks_in_cells {
            sight.watched().for_each(|cell| {
                for (_, it) in self.ruled.get(cell, world, |candidate| candidate.is_ruled).0 {
                    if it.owner != Some(player) {
                        self.entities.push(it.id);
                    }
                }
            });
        }
    }

    /// Starts from what the player holds, so that the search need only look for what is nearer still.
    fn add_nearest(&mut self, observer: Observer<'_>, crowded: Crowded, world: &World, rule: Rule<'_>) {
        let (Self { all, flags, heap, asked, entities, .. }, sight) = (self, observer.sight);
        let mut wanted = Nearest { viewer: observer.player, crowded, rule, asked, heap, offered: flags };
        let in_view = |entity: &&Entity| entity.cell.is_some_and(|cell| sight.covers(cell));
        for (at, held) in
            sight.shown.entities().filter_map(|id| world.entity(id)).filter(in_view).filter_map(Candidate::of)
        {
            wanted.find(&held, at.distance_squared(crowded.centre) * HELD_DISCOUNT * HELD_DISCOUNT);
            *wanted.offered.of(held.id, Part::Public) = true;
        }
        for cell in sight.covered() {
            let (candidates, corners) = all.get(cell, world, |_| true);
            nearest::search(candidates, corners, &mut wanted);
        }
        sight.shown.entities().for_each(|id| *flags.of(id, Part::Public) = false);
        entities.extend(heap.drain().map(|(_, id)| id));
    }
}

/// One player's search.
struct Nearest<'a> {
    viewer: PlayerId,
    crowded: Crowded,
    rule: Rule<'a>,
    asked: &'a mut Vec<EntityId>,
    /// The best so far, with the furthest on top. The bits of a distance are in the same order as its value.
    heap: &'a mut BinaryHeap<(u32, EntityId)>,
    offered: &'a mut PartFlags,
}

impl Search<Candidate> for Nearest<'_> {
    #[inline]
    fn centre(&self) -> Vec2 {
        self.crowded.centre
    }

    #[inline]
    fn bound(&self) -> f32 {
        if self.heap.len() < self.crowded.cap as usize {
            return f32::INFINITY;
        }
        self.heap.peek().map_or(0.0, |&(distance, _)| f32::from_bits(distance))
    }

    #[inline]
    fn find(&mut self, candidate: &Candidate, distance: f32) {
        if *self.offered.of(candidate.id, Part::Public) || candidate.owner == Some(self.viewer) {
            return;
        }
        if candidate.is_ruled {
            self.asked.push(candidate.id);
            (self.rule)(self.asked);
            if self.asked.pop().is_none() {
                return;
            }
        }
        self.heap.push((distance.to_bits(), candidate.id));
        if self.heap.len() > self.crowded.cap as usize {
            self.heap.pop();
        }
    }
}
