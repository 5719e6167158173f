//! The tile maps in `web/maps`, which the page reads too. A tile is one unit wide, and y points down.

use std::collections::VecDeque;

use tickwire::prelude::*;

pub const WALKING_SPEED: f32 = 5.0;
pub const WALKER_RADIUS: f32 = 0.35;

/// The sides come before the corners, so that a walker slides along a wall without catching on its joints.
const AROUND: [(i32, i32); 8] = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)];

#[derive(Data, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dungeon {
    #[default]
    Crypt,
    Forge,
}

/// The app state: parsed once, and shared by every room.
pub struct Maps {
    pub town: TileMap,
    crypt: TileMap,
    forge: TileMap,
}

impl Maps {
    pub fn load() -> Self {
        Self {
            town: TileMap::parse(include_str!("../web/maps/town.txt")),
            crypt: TileMap::parse(include_str!("../web/maps/crypt.txt")),
            forge: TileMap::parse(include_str!("../web/maps/forge.txt")),
        }
    }

    pub fn dungeon(&self, dungeon: Dungeon) -> &TileMap {
        match dungeon {
            Dungeon::Crypt => &self.crypt,
            Dungeon::Forge => &self.forge,
        }
    }
}

pub struct TileMap {
    width: usize,
    tiles: Vec<u8>,
    solid: Vec<bool>,
}

impl TileMap {
    /// The first line is `solid: ` and the tiles that block the way. Each further line is a row.
    fn parse(text: &str) -> Self {
        let mut lines = text.lines();
        let solid =
            lines.next().and_then(|line| line.strip_prefix("solid: ")).expect("a map names its solid tiles");
        let rows: Vec<&str> = lines.collect();
        assert!(rows.iter().all(|row| row.len() == rows[0].len()), "a map's rows are equally long");
        let tiles = rows.concat().into_bytes();
        let solid = tiles.iter().map(|tile| solid.as_bytes().contains(tile)).collect();
        Self { width: rows[0].len(), tiles, solid }
    }

    fn index(&self, point: Vec2) -> Option<usize> {
        let index = point.y as usize * self.width + point.x as usize;
        (point.min_element() >= 0.0 && (point.x as usize) < self.width && index < self.tiles.len())
            .then_some(index)
    }

    fn centre(&self, index: usize) -> Vec2 {
        Vec2::new((index % self.width) as f32, (index / self.width) as f32) + 0.5
    }

    /// All that lies outside the map is solid.
    pub fn is_solid(&self, point: Vec2) -> bool {
        self.index(point).is_none_or(|index| self.solid[index])
    }

    /// The centre of each tile with this character.
    pub fn places(&self, tile: u8) -> impl Iterator<Item = Vec2> {
        (0..self.tiles.len()).filter(move |&index| self.tiles[index] == tile).map(|index| self.centre(index))
    }

    /// Where players come in.
    pub fn entrance(&self) -> Vec2 {
        self.places(b'@').next().expect("a map has an entrance")
    }

    /// The solid tiles as rectangles, each with its centre and size. One covers each run of tiles in a row.
    pub fn walls(&self) -> Vec<(Vec2, Vec2)> {
        let (mut walls, mut start) = (Vec::new(), 0);
        for run in self.solid.chunks(self.width).flat_map(|row| row.chunk_by(bool::eq)) {
            if run[0] {
                let centre = self.centre(start).midpoint(self.centre(start + run.len() - 1));
                walls.push((centre, Vec2::new(run.len() as f32, 1.0)));
            }
            start += run.len();
        }
        walls
    }

    /// One step of a player. The page predicts with a copy of this, in `web/src/tile-map.ts`.
    pub fn walk(&self, from: Vec2, heading: Vec2, delta: f32) -> Vec2 {
        let mut at = from + heading.clamp_length_max(1.0) * WALKING_SPEED * delta;
        let own = at.floor();
        for tile in AROUND.map(|(x, y)| own + Vec2::new(x as f32, y as f32)) {
            let away = at - at.clamp(tile, tile + 1.0);
            if self.is_solid(tile) && away.length() < WALKER_RADIUS {
                at += away.normalize_or_zero() * (WALKER_RADIUS - away.length());
            }
        }
        at
    }

    pub fn is_clear(&self, from: Vec2, to: Vec2) -> bool {
        let steps = (from.distance(to) * 3.0).ceil();
        (1..steps as u32).all(|step| !self.is_solid(from.lerp(to, step as f32 / steps)))
    }

    /// The next point on a shortest way between two places, if there is a way.
    pub fn next_towards(&self, from: Vec2, to: Vec2) -> Option<Vec2> {
        let (start, goal) = (self.index(from)?, self.index(to)?);
        if start == goal {
            return Some(to);
        }
        let (mut frontier, mut closed) = (VecDeque::from([goal]), self.solid.clone());
        while let Some(tile) = frontier.pop_front() {
            for next in [tile + 1, tile.wrapping_sub(1), tile + self.width, tile.wrapping_sub(self.width)] {
                if next == start {
                    return Some(self.centre(tile));
                }
                if closed.get(next) == Some(&false) {
                    closed[next] = true;
                    frontier.push_back(next);
                }
            }
        }
        None
    }
}
