//! How a bot fights. The server's sparring partners and the `bots` command share it.

use tickwire::prelude::*;

use super::{Order, Rules, Stride};
use crate::level::{Level, bearing, free_share};

/// A bot means to swing this many times a second while it can. Its hesitation is what lets a person win.
const EAGERNESS: f32 = 0.8;
/// And to draw this many times a second, while its rival is far.
const ARCHERY: f32 = 0.3;
const BOW_RANGE: f32 = 6.0;

#[derive(Data, Clone, Copy, Default)]
pub struct Mind {
    /// Where it last saw a rival, or a spot to explore.
    heading_for: Vec2,
    /// Seconds until it picks another spot.
    patience: f32,
}

/// What a bot knows when it decides.
pub struct Situation<'a> {
    pub at: Vec2,
    /// The nearest living fighter in sight.
    pub rival: Option<Vec2>,
    pub is_drawing: bool,
    pub rules: &'a Rules,
    pub level: &'a Level,
    /// Seconds since it last decided.
    pub elapsed: f32,
}

impl Mind {
    pub fn decide(&mut self, situation: &Situation, rng: &mut Rng) -> (Stride, Option<Order>) {
        let &Situation { at, rules, level, elapsed, .. } = situation;
        let is_reachable = |spot: &Vec2| free_share(level.taller_than(0.0), at, *spot) == 1.0;
        let Some(rival) = situation.rival.filter(is_reachable) else {
            self.patience -= elapsed;
            if self.patience <= 0.0 || at.distance(self.heading_for) < 1.0 {
                let spot = rng.point(Vec2::splat(-level.half), Vec2::splat(level.half)) * 0.8;
                if is_reachable(&spot) {
                    *self = Self::making_for(spot, at, rules);
                }
            }
            return (Stride { goal: Some(self.heading_for), look: None }, None);
        };

        *self = Self::making_for(rival, at, rules);
        let (distance, look) = (at.distance(rival), Some(bearing(rival - at)));
        if situation.is_drawing {
            (Stride { goal: None, look }, None)
        } else if distance < rules.reach.min(BOW_RANGE) * 0.8 {
            let circling = Stride { goal: Some(at + (rival - at).perp()), look };
            (circling, rng.chance((EAGERNESS * elapsed).into()).then_some(Order::Swing))
        } else {
            let draws = distance > BOW_RANGE && rng.chance((ARCHERY * elapsed).into());
            (Stride { goal: Some(rival), look: None }, draws.then_some(Order::Draw))
        }
    }

    fn making_for(spot: Vec2, from: Vec2, rules: &Rules) -> Self {
        Self { heading_for: spot, patience: from.distance(spot) / rules.speed }
    }
}

pub fn nearest(to: Vec2, spots: impl Iterator<Item = Vec2>) -> Option<Vec2> {
    spots.min_by(|a, b| a.distance(to).total_cmp(&b.distance(to)))
}
