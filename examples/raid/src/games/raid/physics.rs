//! Moves the raid's entities with rapier.
//!
//! The entities are the truth, and rapier's world is a copy that is never saved. A body is made when its entity is first
//! seen here, whether that is new or has just been loaded, so the rules never name a handle.

use std::collections::BTreeMap;

use rapier2d::prelude::*;
use tickwire::prelude::{EntityId, Room, Vec2};
use tickwire::{Has, Kind};

use super::{Body, Loot, Monster, Prop, Raid, Raider};
use crate::maps::{TileMap, WALKER_RADIUS};

const WALLS: Group = Group::GROUP_1;
const THINGS: Group = Group::GROUP_2;
/// Loot bounces off walls, and off nothing else.
const LOOT: Group = Group::GROUP_3;

fn groups(member_of: Group, touches: Group) -> InteractionGroups {
    InteractionGroups::new(member_of, touches, InteractionTestMode::And)
}

fn thing(collider: ColliderBuilder) -> ColliderBuilder {
    collider.collision_groups(groups(THINGS, WALLS | THINGS))
}

/// A kind that rapier moves.
trait Dynamic: Kind {
    fn body(&mut self) -> &mut Body;
    fn collider(&self) -> ColliderBuilder;
}

impl Dynamic for Monster {
    fn body(&mut self) -> &mut Body {
        &mut self.body
    }

    fn collider(&self) -> ColliderBuilder {
        thing(ColliderBuilder::ball(self.breed.radius()).friction(0.0))
    }
}

impl Dynamic for Prop {
    fn body(&mut self) -> &mut Body {
        &mut self.body
    }

    fn collider(&self) -> ColliderBuilder {
        let shape =
            if self.explosive { ColliderBuilder::ball(0.38) } else { ColliderBuilder::cuboid(0.4, 0.4) };
        thing(shape.restitution(0.3))
    }
}

impl Dynamic for Loot {
    fn body(&mut self) -> &mut Body {
        &mut self.body
    }

    fn collider(&self) -> ColliderBuilder {
        ColliderBuilder::ball(0.3).restitution(0.8).collision_groups(groups(LOOT, WALLS))
    }
}

#[derive(Default)]
pub struct Physics {
    world: PhysicsWorld,
    handles: BTreeMap<EntityId, RigidBodyHandle>,
}

impl Physics {
    pub fn new(map: &TileMap, delta: f32) -> Self {
        let mut world = PhysicsWorld { gravity: Vec2::ZERO, ..PhysicsWorld::default() };
        world.integration_parameters.dt = delta;
        for (centre, size) in map.walls() {
            let wall = ColliderBuilder::cuboid(size.x / 2.0, size.y / 2.0).translation(centre);
            world.insert_collider(wall.collision_groups(groups(WALLS, Group::ALL)), None);
        }
        Self { world, handles: BTreeMap::new() }
    }

    pub fn step(&mut self, room: &mut Room<Raid>) {
        self.handles.retain(|&id, &mut handle| room.exists(id) || self.world.remove_body(handle).is_none());
        // A raider is kinematic: they push and are never pushed, so the page can predict them from the map alone.
        for (id, raider) in room.each::<Raider>() {
            let body = self.body_of(id.into(), || {
                let body = RigidBodyBuilder::kinematic_position_based().translation(raider.at);
                (body, thing(ColliderBuilder::ball(WALKER_RADIUS)))
            });
            body.set_next_kinematic_translation(raider.at);
        }
        self.read::<Monster>(room);
        self.read::<Prop>(room);
        self.read::<Loot>(room);
        self.world.step();
        self.write::<Monster>(room);
        self.write::<Prop>(room);
        self.write::<Loot>(room);
    }

    /// What a shot meets first, and how far away. A wall is [`EntityId::NONE`]. Shots pass raiders and loot.
    pub fn cast(&self, from: Vec2, direction: Vec2, reach: f32) -> Option<(EntityId, f32)> {
        let filter = QueryFilter::exclude_kinematic().groups(groups(THINGS, WALLS | THINGS));
        let (collider, distance) = self.world.cast_ray(&Ray::new(from, direction), reach, true, filter)?;
        Some((EntityId(self.world.colliders[collider].user_data as u64), distance))
    }

    fn body_of(
        &mut self,
        id: EntityId,
        make: impl FnOnce() -> (RigidBodyBuilder, ColliderBuilder),
    ) -> &mut RigidBody {
        let handle = *self.handles.entry(id).or_insert_with(|| {
            let (body, collider) = make();
            self.world.insert(body, collider.user_data(id.0.into())).0
        });
        &mut self.world.bodies[handle]
    }

    fn read<K: Dynamic>(&mut self, room: &mut Room<Raid>)
    where
        Raid: Has<K>,
    {
        for (id, entity) in room.each_mut::<K>() {
            let Body { at, angle, velocity, spin } = *entity.body();
            let body = self.body_of(id.into(), || {
                let body = RigidBodyBuilder::dynamic().translation(at).rotation(angle);
                (body.linear_damping(4.0).angular_damping(4.0), entity.collider())
            });
            // A body that the rules left alone may go on sleeping.
            if (velocity, spin) != (body.linvel(), body.angvel()) {
                body.set_linvel(velocity, true);
                body.set_angvel(spin, true);
            }
        }
    }

    fn write<K: Dynamic>(&self, room: &mut Room<Raid>)
    where
        Raid: Has<K>,
    {
        for (id, entity) in room.each_mut::<K>() {
            let body = &self.world.bodies[self.handles[&id.into()]];
            let (at, angle) = (body.translation(), body.rotation().angle());
            *entity.body() = Body { at, angle, velocity: body.linvel(), spin: body.angvel() };
        }
    }
}
