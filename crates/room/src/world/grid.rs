//! A loose grid in levels, shared by interest and by the game's own queries.
//!
//! An entity is in one cell, found by its centre, on the first level whose cells are at least twice its extent. Each level's
//! cells are twice as wide as the last's. A search widens its box on each level by the largest extent that has been there, so
//! one huge entity does not make everyone see further among the small ones.

use glam::{IVec2, Vec2};
use rustc_hash::FxHashMap;
use tickwire_protocol::Bounds;

const LEVELS: u8 = 24;

/// How far, in cells, an entity may stray from its cell before it changes cell. It stops one that hovers on an edge from
/// entering and leaving views on every tick.
const SLACK: f32 = 1.0 / 32.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Cell {
    pub level: u8,
    pub at: IVec2,
}

/// The cells of one level from `min` to `max`, inclusive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct CellBox {
    pub level: u8,
    pub min: IVec2,
    pub max: IVec2,
}

impl CellBox {
    #[inline]
    pub fn contains(self, cell: Cell) -> bool {
        cell.level == self.level && cell.at.cmpge(self.min).all() && cell.at.cmple(self.max).all()
    }

    pub fn cells(self) -> impl Iterator<Item = Cell> {
        let Self { level, min, max } = self;
        (min.y..=max.y).flat_map(move |y| (min.x..=max.x).map(move |x| Cell { level, at: IVec2::new(x, y) }))
    }

    pub fn count(self) -> u64 {
        (self.max - self.min + 1).max(IVec2::ZERO).as_u64vec2().element_product()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub index: u32,
    pub kind: u16,
}

/// A level that something has been on.
pub(crate) struct Level {
    number: u8,
    cells_per_unit: f32,
    /// The largest extent that has been here.
    reach: f32,
    /// The same for each kind, if it has been here.
    reach_by_kind: Vec<Option<f32>>,
}

impl Level {
    /// The cells that may hold something touching the box, widened by `extra` cells.
    #[inline]
    fn cover(&self, min: Vec2, max: Vec2, reach: f32, extra: f32) -> CellBox {
        let margin = reach * self.cells_per_unit + SLACK + extra;
        let (min, max) = (min * self.cells_per_unit - margin, max * self.cells_per_unit + margin);
        CellBox { level: self.number, min: floor(min), max: floor(max) }
    }

    #[inline]
    pub fn cover_all(&self, min: Vec2, max: Vec2, extra: f32) -> CellBox {
        self.cover(min, max, self.reach, extra)
    }
}

/// Rounds down without a library call, clamped so that sums of coordinates cannot overflow.
#[inline]
fn floor(point: Vec2) -> IVec2 {
    const FURTHEST: i32 = 1 << 29;
    let axis = |value: f32| {
        let truncated = (value as i32).clamp(-FURTHEST, FURTHEST);
        truncated - i32::from(truncated as f32 > value)
    };
    IVec2::new(axis(point.x), axis(point.y))
}

pub(crate) struct Grid {
    side: f32,
    kinds: usize,
    /// In the order first used.
    levels: Vec<Level>,
    cells: FxHashMap<Cell, Vec<Member>>,
}

impl Grid {
    pub fn new(side: f32, kinds: usize) -> Self {
        Self { side, kinds, levels: Vec::new(), cells: FxHashMap::default() }
    }

    #[inline]
    pub fn levels(&self) -> &[Level] {
        &self.levels
    }

    #[inline]
    fn level(&mut self, number: u8) -> &mut Level {
        let position = self.levels.iter().position(|level| level.number == number).unwrap_or_else(|| {
            let cells_per_unit = 1.0 / (self.side * (1 << number) as f32);
            self.levels.push(Level {
                number,
                cells_per_unit,
                reach: 0.0,
                reach_by_kind: vec![None; self.kinds],
            });
            self.levels.len() - 1
        });
        &mut self.levels[position]
    }

    /// Each level's number, and the largest extent that has been there.
    pub fn reaches(&self) -> Vec<(u8, f32)> {
        self.levels.iter().map(|level| (level.number, level.reach)).collect()
    }

    /// For a grid that is still empty. Returns the numbers of its levels.
    pub fn restore_reaches(&mut self, reaches: &[(u8, f32)]) -> Vec<u8> {
        for &(number, reach) in reaches.iter().filter(|(number, _)| *number <= LEVELS) {
            self.level(number).reach = reach.max(0.0);
        }
        self.levels.iter().map(|level| level.number).collect()
    }

    /// The cell for an entity that has been in `current`.
    #[inline]
    pub fn cell_for(&mut self, kind: u16, bounds: Bounds, current: Option<Cell>) -> Cell {
        let mut number = 0;
        while number < LEVELS && bounds.extent * 2.0 > self.side * (1 << number) as f32 {
            number += 1;
        }
        let level = self.level(number);
        let reach = &mut level.reach_by_kind[usize::from(kind)];
        if reach.is_none_or(|reach| bounds.extent > reach) {
            *reach = Some(bounds.extent.max(0.0));
            level.reach = level.reach.max(bounds.extent);
        }
        let at = bounds.ground() * level.cells_per_unit;
        let still_in = |cell: &Cell| {
            let within = at - cell.at.as_vec2();
            cell.level == number
                && within.cmpge(Vec2::splat(-SLACK)).all()
                && within.cmplt(Vec2::splat(1.0 + SLACK)).all()
        };
        current.filter(still_in).unwrap_or_else(|| Cell { level: number, at: floor(at) })
    }

    /// Has searches for a kind find one that reaches this far from a point in its cell. Views are not widened.
    pub fn widen_search(&mut self, kind: u16, cell: Cell, distance: f32) {
        if let Some(level) = self.levels.iter_mut().find(|level| level.number == cell.level) {
            let reach = level.reach_by_kind[usize::from(kind)].get_or_insert(0.0);
            *reach = reach.max(distance);
        }
    }

    pub fn cell_at(&self, level: u8, point: Vec2) -> Cell {
        Cell { level, at: floor(point / (self.side * (1 << level) as f32)) }
    }

    /// Returns the member's place in the cell.
    pub fn insert(&mut self, cell: Cell, member: Member) -> u32 {
        let members = self.cells.entry(cell).or_default();
        members.push(member);
        members.len() as u32 - 1
    }

    /// Returns the index of the entity that moved into the freed place, if one did.
    pub fn remove(&mut self, cell: Cell, place: u32) -> Option<u32> {
        let members = self.cells.get_mut(&cell)?;
        members.swap_remove(place as usize);
        if members.is_empty() {
            self.cells.remove(&cell);
            return None;
        }
        members.get(place as usize).map(|member| member.index)
    }

    pub fn members(&self, cells: CellBox) -> impl Iterator<Item = Member> {
        cells.cells().flat_map(|cell| self.in_cell(cell)).copied()
    }

    #[inline]
    pub fn in_cell(&self, cell: Cell) -> &[Member] {
        self.cells.get(&cell).map_or(&[], |members| members)
    }

    /// On each level, the cells that may hold an entity of `kind` touching the box.
    pub fn cover(&self, kind: u16, min: Vec2, max: Vec2) -> impl Iterator<Item = CellBox> {
        let cover =
            move |level: &Level| Some(level.cover(min, max, level.reach_by_kind[usize::from(kind)]?, 0.0));
        self.levels.iter().filter_map(cover)
    }
}
