use tickwire::prelude::*;

/// Rows of unit squares, each of which is a wall or floor.
pub struct Level(Vec<Vec<bool>>);

impl Level {
    /// `#` is a wall. There must be walls all round.
    pub fn parse(text: String) -> Self {
        Self(text.lines().map(|row| row.bytes().map(|square| square == b'#').collect()).collect())
    }

    pub fn is_wall(&self, at: Vec2) -> bool {
        self.0[at.y as usize][at.x as usize]
    }

    /// Pushes a disc out of the walls that it touches, and stops its motion into them.
    pub fn collide(&self, at: &mut Vec2, velocity: &mut Vec2, radius: f32) {
        let square = at.floor();
        // Sides go before corners, so that a disc slides along a wall without catching on its joints.
        for (x, y) in [(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, -1), (-1, 1), (1, 1)] {
            let corner = square + Vec2::new(x as f32, y as f32);
            let away = *at - at.clamp(corner, corner + 1.0);
            if self.is_wall(corner) && away.length() < radius {
                let normal = away.normalize_or_zero();
                *at += normal * radius - away;
                *velocity -= normal * velocity.dot(normal).min(0.0);
            }
        }
    }
}
