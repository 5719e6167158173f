//! Encode once, copy many times.
//!
//! Each part of an entity is in the pages of one or more groups. A tick compares what the game touched with what was last
//! sent, writes each page's changes once, and then builds each client's frame by copying from the pages that it watches.
//! Motion and patches are against the pages as they stood after the last tick; entities change pages only after that.

mod audience;
mod feeds;
mod pages;
mod shadow;
mod viewer;

use std::cell::Cell;
use std::sync::Arc;

use tickwire_protocol::{BitWriter, EntityId, Part, PartKey, Tick};

pub(crate) use self::audience::{Onlooker, candidates, team_of};
use self::pages::Pages;
pub(crate) use self::shadow::Traffic;
use self::shadow::{Shadows, Workspace};
pub(crate) use self::viewer::Viewer;
use crate::host::Definition;
use crate::seat::Seats;
use crate::world::World;

/// Touched entities are fetched this many at a time, and then compared.
const FETCHED_TOGETHER: usize = 64;

thread_local! {
    /// Shared by a thread's rooms, so that it stays in the cache and an idle room holds none.
    static WORKSPACE: Cell<Workspace> = Cell::default();
}

/// Buffers that one frame is built in. They are cleared before each, so no client's bytes reach another.
#[derive(Default)]
pub(crate) struct Frame {
    pub motion: BitWriter,
    pub records: Vec<u8>,
}

pub(crate) struct Replicator {
    definition: Arc<Definition>,
    shadows: Shadows,
    pages: Pages,
    /// Whether any entity has ever been under the game's rule. Until then, players need no pages for it.
    has_rule: bool,
    /// The tick being sent.
    now: Tick,
    pub traffic: Traffic,
}

impl Replicator {
    pub fn new(definition: Arc<Definition>) -> Self {
        Self {
            traffic: Traffic::new(&definition),
            definition,
            shadows: Shadows::default(),
            pages: Pages::default(),
            has_rule: false,
            now: Tick::default(),
        }
    }

    pub fn prefetch(&self) {
        self.pages.prefetch();
    }

    /// Encodes this tick's moves, patches and despawns into their pages. [`arrange`](Self::arrange) must follow.
    pub fn encode(&mut self, world: &World, seats: &mut Seats, now: Tick) {
        self.now = now;
        world
            .changes
            .regrouped()
            .filter_map(|index| world.at(index))
            .for_each(|entity| self.mute_departures(entity, seats));
        let ruled = !world.ruled.is_empty();
        if ruled && !std::mem::replace(&mut self.has_rule, true) {
            self.pages.layout += 1;
        }
        for seat in
            seats.iter().take_while(|_| ruled).filter(|seat| seat.viewer.ruled != seat.viewer.ruled_before)
        {
            self.mute_rulings(seat.record.player, &seat.viewer, world);
        }
        if !world.changes.touched.is_empty() {
            self.compare_touched(world);
        }
        for index in world.changes.regrouped() {
            if !world.at(index).is_some_and(|entity| entity.is_alive()) {
                Part::ALL.into_iter().for_each(|part| self.destroy(PartKey::new(index, part)));
            }
        }
    }

    fn compare_touched(&mut self, world: &World) {
        let mut workspace = WORKSPACE.take();
        workspace.moves.clear();
        for indexes in world.changes.touched.chunks(FETCHED_TOGETHER) {
            let entities = indexes.iter().filter_map(|&index| world.at(index));
            for entity in entities.clone() {
                self.shadows.prefetch(entity.id.index());
                world.columns[usize::from(entity.kind)].prefetch_fields(entity.row);
            }
            for entity in entities {
                for part in Part::ALL {
                    if self.definition.kinds[usize::from(entity.kind)].has(part) {
                        self.compare(world, entity, part, &mut workspace);
                    }
                }
            }
        }
        self.pages.pack_motion(&self.shadows, &workspace.moves);
        WORKSPACE.set(workspace);
    }

    /// Puts the entities that were spawned or regrouped in this tick into their pages.
    pub fn arrange(&mut self, world: &World, seats: &mut Seats) {
        for entity in
            world.changes.regrouped().filter_map(|index| world.at(index)).filter(|entity| entity.is_alive())
        {
            self.regroup(entity, seats);
        }
        for seat in seats.iter_mut().filter(|seat| seat.viewer.has_ruled()) {
            self.apply_rulings(seat.record.player, &mut seat.viewer, world);
        }
    }

    /// Whether an entity was there in an earlier tick's frames.
    pub fn has_sent(&self, id: EntityId) -> bool {
        self.shadows.contains(PartKey::new(id.index(), Part::Public))
    }

    pub fn finish_tick(&mut self) {
        self.pages.finish_tick();
    }
}
