//! Publish and subscribe inside a room, and the zones that publish by themselves.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec2;
use tickwire_protocol::{Data, EntityId};

use crate::world::World;

/// One subscriber's copy of something published.
#[derive(Data, Debug, Clone, PartialEq)]
pub struct Notice<E> {
    /// The subscribing entity, or [`EntityId::ROOM`] for the room's own subscription.
    pub to: EntityId,
    /// The one that it subscribed to.
    pub topic: String,
    /// The event, or the crossing of a zone.
    pub what: What<E>,
}

/// What a [`Notice`] tells of.
#[derive(Data, Debug, Clone, PartialEq)]
pub enum What<E> {
    /// A hook published this event to the topic.
    Published(E),
    /// The entity's centre came into the topic's zone.
    Entered(EntityId),
    /// It went out of the zone, or was despawned.
    Left(EntityId),
}

/// An area of the ground.
#[derive(Data, Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    /// Includes `min` and not `max`, so rectangles that share an edge share no point.
    Rect {
        /// The corner with the least coordinates.
        min: Vec2,
        /// The opposite corner.
        max: Vec2,
    },
    /// All within `radius` of `centre`.
    Circle {
        /// On the ground.
        centre: Vec2,
        /// In the units of positions.
        radius: f32,
    },
}

impl Shape {
    /// A rectangle that includes `min` and not `max`. It is empty unless `min` is the lesser on both axes.
    pub fn rect(min: Vec2, max: Vec2) -> Self {
        Self::Rect { min, max }
    }

    /// A circle that includes its edge.
    pub fn circle(centre: Vec2, radius: f32) -> Self {
        Self::Circle { centre, radius }
    }

    /// Whether the point is inside. A circle's edge is, and of a rectangle's edges only those at `min` are.
    pub fn contains(self, point: Vec2) -> bool {
        match self {
            Self::Rect { min, max } => point.cmpge(min).all() && point.cmplt(max).all(),
            Self::Circle { centre, radius } => point.distance_squared(centre) <= radius * radius,
        }
    }

    fn corners(self) -> (Vec2, Vec2) {
        match self {
            Self::Rect { min, max } => (min, max),
            Self::Circle { centre, radius } => (centre - radius, centre + radius),
        }
    }
}

#[derive(Data)]
struct Zone {
    /// By name, since a new build may number its kinds differently.
    kind: String,
    shape: Shape,
    /// Sorted.
    inside: Vec<EntityId>,
}

#[derive(Data, Default)]
pub(crate) struct Topics {
    subscribers: BTreeMap<String, BTreeSet<EntityId>>,
    subscriptions: BTreeMap<EntityId, BTreeSet<String>>,
    zones: BTreeMap<String, Zone>,
}

impl Topics {
    pub fn subscribe(&mut self, entity: EntityId, topic: String) {
        self.subscribers.entry(topic.clone()).or_default().insert(entity);
        self.subscriptions.entry(entity).or_default().insert(topic);
    }

    pub fn unsubscribe(&mut self, entity: EntityId, topic: &str) {
        if self.subscribers.get_mut(topic).is_some_and(|all| all.remove(&entity) && all.is_empty()) {
            self.subscribers.remove(topic);
        }
        if self.subscriptions.get_mut(&entity).is_some_and(|all| all.remove(topic) && all.is_empty()) {
            self.subscriptions.remove(&entity);
        }
    }

    pub fn forget(&mut self, entity: EntityId) {
        for topic in self.subscriptions.remove(&entity).unwrap_or_default() {
            self.unsubscribe(entity, &topic);
        }
    }

    pub fn subscribers(&self, topic: &str) -> impl Iterator<Item = EntityId> {
        self.subscribers.get(topic).into_iter().flatten().copied()
    }

    /// Adds a zone, or moves one and keeps track of who was in it.
    pub fn set_zone(&mut self, topic: String, kind: &str, shape: Shape) {
        let inside = self.zones.remove(&topic).map(|zone| zone.inside).unwrap_or_default();
        self.zones.insert(topic, Zone { kind: kind.to_owned(), shape, inside });
    }

    pub fn remove_zone(&mut self, topic: &str) {
        self.zones.remove(topic);
    }

    pub fn remove_zones(&mut self) {
        self.zones.clear();
    }

    /// Who was in a zone at the last call to `crossings`.
    pub fn in_zone(&self, topic: &str) -> &[EntityId] {
        self.zones.get(topic).map_or(&[], |zone| &zone.inside)
    }

    /// Gives each zone's kind the name that it has in this build.
    pub fn rename_kinds<'a>(&mut self, present: impl Fn(&str) -> Option<&'a str>) {
        for zone in self.zones.values_mut() {
            if let Some(name) = present(&zone.kind) {
                name.clone_into(&mut zone.kind);
            }
        }
    }

    /// Who crossed a zone's edge since the last call. Exits come first, so a step between two zones is never in both.
    pub fn crossings<E>(&mut self, world: &mut World) -> Vec<(String, What<E>)> {
        let mut crossings = Vec::new();
        let mut inside = Vec::new();
        for (topic, zone) in &mut self.zones {
            inside.clear();
            if let Some(kind) = world.kind_named(&zone.kind) {
                let (min, max) = zone.shape.corners();
                world.find(kind, min, max, |bounds| zone.shape.contains(bounds.ground()), &mut inside);
            }
            if inside == zone.inside {
                continue;
            }
            for (from, to, what) in
                [(&zone.inside, &inside, What::Left as fn(_) -> _), (&inside, &zone.inside, What::Entered)]
            {
                let crossed = from.iter().filter(|entity| to.binary_search(entity).is_err());
                crossings.extend(crossed.map(|&entity| (topic.clone(), what(entity))));
            }
            std::mem::swap(&mut zone.inside, &mut inside);
        }
        crossings.sort_by_key(|(_, what)| matches!(what, What::Entered(_)));
        crossings
    }
}
