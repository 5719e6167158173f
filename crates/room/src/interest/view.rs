use glam::Vec2;
use tickwire_protocol::{Data, EntityId};

use crate::world::World;

/// The box of the ground that a player must see all of. They get whole grid cells, and so a little more.
#[derive(Data, Debug, Clone, Copy, PartialEq)]
pub struct View {
    follows: Option<EntityId>,
    centre: Vec2,
    size: Vec2,
    cap: Option<u32>,
}

impl View {
    /// A box centred on an entity wherever it goes. If it is despawned, the box stays where it was.
    pub fn around(entity: impl Into<EntityId>, size: Vec2) -> Self {
        Self { follows: Some(entity.into()), centre: Vec2::ZERO, size, cap: None }
    }

    /// A box that stays where it is put. `size` is its whole width and height.
    pub fn at(centre: Vec2, size: Vec2) -> Self {
        Self { follows: None, centre, size, cap: None }
    }

    /// Sends the player no more than this many of the entities in the box, nearest to its centre first. Their own do not
    /// count, and nor do those that they see wherever they look.
    pub fn at_most(self, entities: u32) -> Self {
        Self { cap: Some(entities), ..self }
    }

    /// What [`at_most`](Self::at_most) was given, or `None` if there is no cap.
    pub fn cap(&self) -> Option<u32> {
        self.cap
    }

    /// The middle of the box. For a view [`around`](Self::around) an entity, it is zero until the room has looked the entity up.
    pub fn centre(&self) -> Vec2 {
        self.centre
    }

    /// The whole width and height of the box, in the units of positions.
    pub fn size(&self) -> Vec2 {
        self.size
    }

    #[inline]
    pub(crate) fn follow(&mut self, world: &World) {
        if let Some(bounds) = self.follows.and_then(|entity| world.entity(entity)?.bounds) {
            self.centre = bounds.ground();
        }
    }
}
