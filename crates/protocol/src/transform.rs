use glam::{Quat, Vec2, Vec3, Vec3Swizzles, Vec4};

use crate::Data;

/// A point in 2D or 3D. A 2D point lies on the ground, so its y is the z of space.
pub trait Point: Copy {
    /// The point in 3D. A 2D point gets a height of 0.
    fn to_space(self) -> Vec3;
    /// The reverse of [`to_space`](Self::to_space). A 2D point loses the height.
    fn from_space(point: Vec3) -> Self;

    /// Where the point is on the ground: the x and z of space.
    #[inline]
    fn ground(self) -> Vec2 {
        self.to_space().xz()
    }
}

impl Point for Vec2 {
    #[inline]
    fn to_space(self) -> Vec3 {
        Vec3::new(self.x, 0.0, self.y)
    }
    fn from_space(point: Vec3) -> Self {
        point.xz()
    }
}

impl Point for Vec3 {
    #[inline]
    fn to_space(self) -> Vec3 {
        self
    }
    fn from_space(point: Vec3) -> Self {
        point
    }
}

/// A type that a `#[net(position)]` field can have.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a position",
    note = "a `#[net(position)]` field is a `Vec2`, `Vec3`, `Transform2` or `Transform3`"
)]
pub trait Position {
    /// `Vec2` or `Vec3`.
    type Point: Point;
    /// Its place, without any rotation.
    fn point(&self) -> Self::Point;
    /// Its place and rotation in space.
    fn to_pose(&self) -> Transform3;
    /// As much of a pose as the type can hold.
    fn from_pose(pose: Transform3) -> Self;
}

impl<P: Point> Position for P {
    type Point = P;

    #[inline]
    fn point(&self) -> P {
        *self
    }
    fn to_pose(&self) -> Transform3 {
        Transform3 { at: self.to_space(), rotation: Quat::IDENTITY }
    }
    fn from_pose(pose: Transform3) -> Self {
        P::from_space(pose.at)
    }
}

/// A place and a heading in 2D. The place is rounded to 0.001 unless the field has a `step`.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq)]
pub struct Transform2 {
    /// In the world, or relative to the parent of an entity that rides.
    #[net(default_step = 0.001)]
    pub at: Vec2,
    /// Radians.
    #[net(angle)]
    pub angle: f32,
}

/// A place and a rotation in 3D. The place is rounded to 0.001 unless the field has a `step`.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq)]
pub struct Transform3 {
    /// In the world, or relative to the parent of an entity that rides.
    #[net(default_step = 0.001)]
    pub at: Vec3,
    /// Of length 1.
    pub rotation: Quat,
}

impl Transform3 {
    /// Takes `local`, which is relative to this, into the space that this is in.
    #[must_use]
    pub fn compose(self, local: Self) -> Self {
        Self { at: self.at + self.rotation * local.at, rotation: self.rotation * local.rotation }
    }

    /// The inverse of [`compose`](Self::compose).
    #[must_use]
    pub fn relative_to(self, parent: Self) -> Self {
        let back = parent.rotation.conjugate();
        Self { at: back * (self.at - parent.at), rotation: back * self.rotation }
    }

    /// Goes in a straight line, and turns the short way round.
    #[must_use]
    pub fn lerp(self, to: Self, fraction: f32) -> Self {
        Self { at: self.at.lerp(to.at, fraction), rotation: self.rotation.lerp(to.rotation, fraction) }
    }
}

impl Position for Transform2 {
    type Point = Vec2;

    #[inline]
    fn point(&self) -> Vec2 {
        self.at
    }
    /// The angle turns x towards y, which in space is z.
    fn to_pose(&self) -> Transform3 {
        Transform3 { at: self.at.to_space(), rotation: Quat::from_rotation_y(-self.angle) }
    }
    fn from_pose(pose: Transform3) -> Self {
        Self { at: pose.at.ground(), angle: (pose.rotation * Vec3::X).ground().to_angle() }
    }
}

impl Position for Transform3 {
    type Point = Vec3;

    #[inline]
    fn point(&self) -> Vec3 {
        self.at
    }
    fn to_pose(&self) -> Transform3 {
        Self { at: self.at, rotation: Quat::from_vec4(Vec4::from(self.rotation).normalize_or(Vec4::W)) }
    }
    fn from_pose(pose: Transform3) -> Self {
        pose
    }
}
