//! The ground that Brawl and Patrol are played on.
//!
//! A level is a file in `web/levels/`, which the pages read too. Points are on the ground: `y` is the world's z.
//! `web/stage/level.ts` repeats what prediction needs, and the step vectors hold it to this.

use std::f32::consts::TAU;

use serde::Deserialize;
use tickwire::prelude::*;

/// The radius of every figure.
pub const BODY: f32 = 0.4;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Level {
    /// The ground reaches this far from the centre on each axis.
    pub half: f32,
    /// Blocks taller than this hide what is behind them.
    pub eye_height: f32,
    pub blocks: Vec<Block>,
    pub objects: Vec<Placed>,
}

/// A rectangle on the ground: its centre and its sides.
#[derive(Deserialize, Clone, Copy)]
pub struct Footprint {
    #[serde(with = "Coordinates")]
    pub at: Vec2,
    #[serde(with = "Coordinates")]
    pub size: Vec2,
}

#[derive(Deserialize)]
#[serde(remote = "Vec2")]
struct Coordinates {
    x: f32,
    y: f32,
}

#[derive(Deserialize)]
pub struct Block {
    #[serde(flatten)]
    pub footprint: Footprint,
    pub height: f32,
}

/// Something that the server brings to life as a scene object.
#[derive(Deserialize)]
pub struct Placed {
    pub id: String,
    pub kind: String,
    #[serde(flatten)]
    pub footprint: Footprint,
}

impl Level {
    /// Reads a level that is built into the program.
    pub fn parse(json: &str) -> Self {
        serde_json::from_str(json).expect("a built-in level is valid")
    }

    pub fn objects_of(&self, kind: &str) -> impl Iterator<Item = &Placed> {
        self.objects.iter().filter(move |object| object.kind == kind)
    }

    pub fn taller_than(&self, height: f32) -> impl Iterator<Item = Footprint> {
        self.blocks.iter().filter(move |block| block.height > height).map(|block| block.footprint)
    }

    /// Where a body that wants to be at `point`, with its feet at height `feet`, ends up.
    pub fn settle(&self, mut point: Vec2, feet: f32) -> Vec2 {
        for block in self.taller_than(feet) {
            let overhang = block.overhang(point);
            let gap = overhang.length();
            if gap > 0.0 && gap < BODY {
                point += overhang * (BODY / gap - 1.0);
            }
        }
        let edge = Vec2::splat(self.half - BODY);
        point.clamp(-edge, edge)
    }
}

impl Footprint {
    /// From the nearest part of the rectangle to `point`; zero inside it.
    pub fn overhang(self, point: Vec2) -> Vec2 {
        let offset = point - self.at;
        offset - offset.clamp(self.size / -2.0, self.size / 2.0)
    }
}

/// How much of the way from `from` to `to` is free of `obstacles`: 1 if all of it.
pub fn free_share(obstacles: impl Iterator<Item = Footprint>, from: Vec2, to: Vec2) -> f32 {
    let per_unit = (to - from).recip();
    obstacles.fold(1.0, |share, Footprint { at, size }| {
        let (low, high) = ((at - size / 2.0 - from) * per_unit, (at + size / 2.0 - from) * per_unit);
        let (enter, leave) = (low.min(high).max_element().max(0.0), low.max(high).min_element());
        if enter < leave { share.min(enter) } else { share }
    })
}

/// The facing that looks along `direction`: 0 is along z, and it turns towards x.
pub fn bearing(direction: Vec2) -> f32 {
    direction.x.atan2(direction.y)
}

pub fn ahead(facing: f32) -> Vec2 {
    Vec2::new(facing.sin(), facing.cos())
}

/// Turns the short way round, by at most `most` radians.
pub fn turn(facing: f32, towards: f32, most: f32) -> f32 {
    wrap(facing + wrap(towards - facing).clamp(-most, most))
}

/// The same angle, from -π to π.
pub fn wrap(angle: f32) -> f32 {
    angle - TAU * (angle / TAU + 0.5).floor()
}
