use glam::{Quat, Vec2, Vec3};

use crate::{Data, Position};

/// A place and a heading in 2D. The place is rounded to 0.001 unless the field has a `step`.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq)]
pub struct Transform2 {
    #[net(default_step = 0.001)]
    pub at: Vec2,
    /// Radians.
    #[net(angle)]
    pub angle: f32,
}

/// A place and a rotation in 3D. The place is rounded to 0.001 unless the field has a `step`.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq)]
pub struct Transform3 {
    #[net(default_step = 0.001)]
    pub at: Vec3,
    pub rotation: Quat,
}

impl Position for Transform2 {
    type Point = Vec2;

    #[inline]
    fn point(&self) -> Vec2 {
        self.at
    }
}

impl Position for Transform3 {
    type Point = Vec3;

    #[inline]
    fn point(&self) -> Vec3 {
        self.at
    }
}
