//! Who may see what.

mod choice;
mod nearest;
mod riders;
mod shown;
mod view;

use glam::{IVec2, Vec2};
use smallvec::SmallVec;
use tickwire_protocol::{Part, PlayerId};

pub(crate) use self::choice::Chooser;
pub(crate) use self::shown::{PartFlags, Shown};
pub use self::view::View;
use crate::world::{Cell, CellBox, Entity, Visibility, World};

/// How far, in cells, a view keeps a row of cells after it has stopped needing them.
const LINGER: f32 = 1.0 / 16.0;

/// The most cells across that a view covers.
const WIDEST: i32 = 256;

/// A view that holds more than its cap.
#[derive(Clone, Copy, Default)]
struct Crowded {
    centre: Vec2,
    cap: u32,
}

/// What one player has in sight: the cells that their view covers, and what they are shown one by one.
#[derive(Default)]
pub(crate) struct Sight {
    /// One for each of the grid's levels.
    boxes: SmallVec<[CellBox; 1]>,
    too_wide: bool,
    /// While this is set, they watch no cell, and are shown the nearest entities instead.
    crowded: Option<Crowded>,
    pub shown: Shown,
}

impl Sight {
    #[inline]
    fn covers(&self, cell: Cell) -> bool {
        self.boxes.iter().any(|cells| cells.contains(cell))
    }

    fn covered(&self) -> impl Iterator<Item = Cell> {
        self.boxes.iter().flat_map(|cells| cells.cells())
    }

    /// Whether they get all that is in the cell for everyone to see.
    #[inline]
    pub fn watches(&self, cell: Cell) -> bool {
        self.crowded.is_none() && self.covers(cell)
    }

    fn watched_boxes(&self) -> &[CellBox] {
        if self.crowded.is_some() { &[] } else { &self.boxes }
    }

    pub fn watched(&self) -> impl Iterator<Item = Cell> {
        self.watched_boxes().iter().flat_map(|cells| cells.cells())
    }

    fn watched_count(&self) -> u64 {
        self.watched_boxes().iter().map(|cells| cells.count()).sum()
    }

    /// Whether a [`Chooser`] has work here even if the game has no ruled entities.
    #[inline]
    pub fn needs_choosing(&self) -> bool {
        self.crowded.is_some() || !self.shown.is_empty()
    }

    /// Follows the view. Returns whether the cells to watch may have changed.
    #[inline]
    pub fn update(&mut self, view: &mut View, world: &World) -> bool {
        let Some(grid) = world.grid() else { return false };
        view.follow(world);
        let half = view.size().abs() / 2.0;
        let (min, max) = (view.centre() - half, view.centre() + half);
        let mut changed = false;
        for (position, level) in grid.levels().iter().enumerate() {
            let mut cells = level.cover_all(min, max, 0.0);
            let held = self.boxes.get(position).copied();
            if held == Some(cells) {
                continue;
            }
            if let Some(held) = held {
                let allowed = level.cover_all(min, max, LINGER);
                cells.min = held.min.max(allowed.min).min(cells.min);
                cells.max = held.max.min(allowed.max).max(cells.max);
            }
            cells = self.narrowed(cells);
            changed |= held != Some(cells);
            match self.boxes.get_mut(position) {
                Some(held) => *held = cells,
                None => self.boxes.push(cells),
            }
        }
        let was_crowded = self.crowded.take().is_some();
        if let Some(cap) = view.cap() {
            // Either way gives the same entities near the cap, and each change of way sends them all again.
            let most = if was_crowded { cap - cap / 4 } else { cap };
            let count: usize = self.covered().map(|cell| grid.in_cell(cell).len()).sum();
            self.crowded = (count > most as usize).then(|| Crowded { centre: view.centre(), cap });
        }
        changed || was_crowded != self.crowded.is_some()
    }

    /// The first and the last cell that it holds on each level.
    pub fn corners(&self) -> impl Iterator<Item = (IVec2, IVec2)> {
        self.boxes.iter().map(|cells| (cells.min, cells.max))
    }

    pub fn is_crowded(&self) -> bool {
        self.crowded.is_some()
    }

    /// Takes what a saved sight was lingering on: its corners, each with its level, and its crowd. An update must follow.
    pub fn restore(&mut self, corners: impl Iterator<Item = (u8, (IVec2, IVec2))>, is_crowded: bool) {
        self.boxes = corners.map(|(level, (min, max))| CellBox { level, min, max }).collect();
        self.crowded = is_crowded.then(Crowded::default);
    }

    fn narrowed(&mut self, cells: CellBox) -> CellBox {
        let excess = (cells.max - cells.min + 1 - WIDEST).max(IVec2::ZERO);
        if excess != IVec2::ZERO && !std::mem::replace(&mut self.too_wide, true) {
            tracing::warn!(
                "a view is over {WIDEST} grid cells across and is cut to that; raise `Settings::grid`"
            );
        }
        CellBox { level: cells.level, min: cells.min + excess / 2, max: cells.max - (excess + 1) / 2 }
    }
}

/// A seat, as far as visibility goes.
#[derive(Clone, Copy)]
pub(crate) struct Observer<'a> {
    pub player: PlayerId,
    pub team: Option<u8>,
    pub sight: &'a Sight,
}

impl Observer<'_> {
    /// Whether the player may hold this part of an entity that is on `team`. Replication's groups implement this rule.
    #[inline]
    pub fn may_hold(&self, entity: &Entity, team: Option<u8>, part: Part) -> bool {
        let teammate = team.is_some() && team == self.team;
        let visible = match entity.visibility() {
            Visibility::Nobody => return false,
            _ if entity.traits.owner == Some(self.player) => return true,
            Visibility::Everyone if entity.cell.is_none_or(|cell| self.sight.watches(cell)) => true,
            Visibility::Always => true,
            Visibility::Team => teammate,
            Visibility::Owner => false,
            // No choice is made about the dead, so the last one stands for them.
            Visibility::Everyone | Visibility::Ruled => {
                let shown = &self.sight.shown;
                shown.has(entity.id) || (!entity.is_alive() && shown.has_just_lost(entity.id))
            }
        };
        visible && (part == Part::Public || (part == Part::Team && teammate))
    }
}
