//! Draws riders on their parents.
//!
//! A rider's position field is relative to its parent, so its place in the world is worked out when it is asked for, from both as
//! they are drawn. The field stands still for the frame in which the parent changes. Over that frame the rider is taken to where it
//! arrives, still on the old parent. What then differs, as one end may be predicted and the other not, fades as a correction does.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use tickwire_protocol::attachment::{MAX_ANCESTORS, TELEPORTS_PER_CHANGE};
use tickwire_protocol::{EntityId, Transform3};

use crate::entity::Entity;
use crate::interpolation::{FADE, Moment};

/// A fade ends when this much of it is left, so that the rider is then exactly in its place.
const FADED: f32 = 1e-3;
/// No history reaches back over more frames, so older changes need not wait to be drawn.
const MAX_COMING: usize = 128;

/// The entities, and the moment that is drawn.
#[derive(Clone, Copy)]
pub(crate) struct Picture<'a> {
    pub find: &'a dyn Fn(EntityId) -> Option<&'a Entity>,
    pub moment: Moment,
}

/// What a position is relative to, and the count of teleports that goes with it.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Mount {
    parent: Option<EntityId>,
    teleports: u8,
}

impl Mount {
    fn jumps_to(self, next: Self) -> bool {
        self.teleports % TELEPORTS_PER_CHANGE != next.teleports % TELEPORTS_PER_CHANGE
    }
}

#[derive(Debug)]
struct Change {
    tick: u64,
    mount: Mount,
    /// Where it is at that tick, relative to the parent that it had before.
    arrival: Option<Transform3>,
}

/// One entity of a kind that can ride.
#[derive(Debug)]
struct Ride {
    /// Its mount before the changes that render time had yet to reach at the last drawing.
    past: Mount,
    coming: VecDeque<Change>,
    /// As of the last drawing, which has the number `drawing`: its mount, its parent's pose, and its own relative to that.
    shown: Mount,
    base: Option<Transform3>,
    local: Option<Transform3>,
    was_steered: bool,
    drawing: u64,
    offset: Transform3,
    /// How much of the offset is left.
    left: f32,
}

impl Ride {
    fn new(mount: Mount) -> Self {
        let (coming, offset) = Default::default();
        Self {
            past: mount,
            coming,
            shown: mount,
            base: None,
            local: None,
            was_steered: false,
            drawing: 0,
            offset,
            left: 0.0,
        }
    }

    fn mount_at(&self, tick: f64) -> Mount {
        self.coming.iter().rfind(|change| change.tick as f64 <= tick).map_or(self.past, |change| change.mount)
    }

    /// The mount that goes with the position field as it is drawn.
    fn mount(&self, entity: &Entity, moment: Moment) -> Mount {
        self.mount_at(if entity.is_steered() { f64::INFINITY } else { moment.render })
    }

    fn unfaded(&self, entity: &Entity, moment: Moment) -> Option<Transform3> {
        let local = entity.local_pose(Some(moment))?;
        Some(match self.coming.front().filter(|_| !entity.is_steered()) {
            Some(&Change { tick, arrival: Some(arrival), .. }) if moment.render + 1.0 > tick as f64 => {
                local.lerp(arrival, (moment.render + 1.0 - tick as f64) as f32)
            }
            _ => local,
        })
    }

    fn faded(&self, local: Transform3) -> Transform3 {
        let offset = Transform3::default().lerp(self.offset, self.left);
        Transform3 { at: local.at + offset.at, rotation: offset.rotation * local.rotation }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Attachment {
    rides: FxHashMap<EntityId, Ride>,
    drawings: u64,
    ids: Vec<EntityId>,
}

impl Attachment {
    pub fn is_empty(&self) -> bool {
        self.rides.is_empty()
    }

    /// For an entity that has come into view, and so has no past.
    pub fn forget(&mut self, id: EntityId) {
        self.rides.remove(&id);
    }

    /// Takes in what the last frame says of an entity that can ride.
    pub fn note(&mut self, entity: &Entity, picture: Picture<'_>) {
        let mount = Mount { parent: entity.parent(), teleports: entity.teleport_count() };
        let ride = self.rides.entry(entity.id()).or_insert_with(|| Ride::new(mount));
        let old = ride.mount_at(f64::INFINITY);
        if old == mount {
            return;
        }
        let [own, base] =
            [Some(entity.id()), old.parent].map(|id| latest_pose(id, picture, MAX_ANCESTORS + 1));
        let arrival = own.zip(base).filter(|_| !old.jumps_to(mount)).map(|(own, base)| own.relative_to(base));
        if ride.coming.len() == MAX_COMING {
            ride.past = ride.coming.pop_front().map_or(ride.past, |change| change.mount);
        }
        ride.coming.push_back(Change { tick: picture.moment.latest, mount, arrival });
    }

    /// Moves riders to the parents that they are drawn on. It must follow prediction.
    pub fn draw(&mut self, picture: Picture<'_>, elapsed: f64) {
        self.rides.retain(|&id, _| (picture.find)(id).is_some());
        self.drawings += 1;
        let (mut ids, fade) = (std::mem::take(&mut self.ids), (-elapsed / FADE).exp() as f32);
        ids.extend(self.rides.keys());
        ids.drain(..).for_each(|id| _ = self.draw_ride(id, picture, fade, MAX_ANCESTORS));
        self.ids = ids;
    }

    fn draw_ride(&mut self, id: EntityId, picture: Picture<'_>, fade: f32, ancestors: usize) -> Option<()> {
        let ride = self.rides.get_mut(&id).filter(|ride| ride.drawing != self.drawings)?;
        let (entity, moment) = ((picture.find)(id)?, picture.moment);
        ride.drawing = self.drawings;
        while let Some(change) = ride.coming.pop_front_if(|change| change.tick as f64 <= moment.render) {
            ride.past = change.mount;
        }
        let (old, new) = (ride.shown, ride.mount(entity, moment));
        for parent in [old.parent, new.parent].into_iter().flatten().filter(|_| ancestors > 0) {
            self.draw_ride(parent, picture, fade, ancestors - 1);
        }
        let stays = old.parent == new.parent;
        let to = self.pose(new.parent, picture, MAX_ANCESTORS);
        let from = if stays { to } else { self.pose(old.parent, picture, MAX_ANCESTORS) };
        let ride = self.rides.get_mut(&id)?;
        let (local, from) = (ride.unfaded(entity, moment)?, from.or(ride.base));
        (ride.shown, ride.base) = (new, if stays { from } else { to });
        let changes_hands = std::mem::replace(&mut ride.was_steered, entity.is_steered()) != ride.was_steered;
        if old.jumps_to(new) {
            ride.left = 0.0;
        } else if !stays || changes_hands {
            ride.left = 0.0;
            if let (Some(from), Some(to), Some(last)) = (from, ride.base, ride.local) {
                let before = from.compose(last).relative_to(to);
                let rotation = before.rotation * local.rotation.conjugate();
                ride.offset = Transform3 { at: before.at - local.at, rotation };
                ride.left = 1.0;
            }
        }
        ride.left *= fade;
        if ride.left < FADED || !ride.offset.at.is_finite() || !ride.offset.rotation.is_finite() {
            (ride.offset, ride.left) = Default::default();
        }
        ride.local = Some(ride.faded(local));
        Some(())
    }

    /// What an entity is drawn on.
    pub fn parent(&self, entity: &Entity) -> Option<EntityId> {
        self.rides.get(&entity.id()).map_or_else(|| entity.parent(), |ride| ride.shown.parent)
    }

    /// Where an entity is drawn in the world.
    pub fn world_pose(&self, entity: &Entity, picture: Picture<'_>) -> Option<Transform3> {
        self.pose(Some(entity.id()), picture, MAX_ANCESTORS + 1)
    }

    /// With no entity, it is the world's own pose. At most `depth` entities are followed: those that are drawn at different times
    /// can form a cycle.
    fn pose(&self, id: Option<EntityId>, picture: Picture<'_>, depth: usize) -> Option<Transform3> {
        let Some(id) = id else { return Some(Transform3::default()) };
        let (entity, depth, moment) = ((picture.find)(id)?, depth.checked_sub(1)?, picture.moment);
        let Some(ride) = self.rides.get(&id) else {
            return Some(
                self.pose(entity.parent(), picture, depth)?.compose(entity.local_pose(Some(moment))?),
            );
        };
        // Between a change and the next drawing, its field is relative to something else.
        let is_current = ride.mount(entity, moment).parent == ride.shown.parent;
        let local = if is_current { ride.faded(ride.unfaded(entity, moment)?) } else { ride.local? };
        Some(self.pose(ride.shown.parent, picture, depth).or(ride.base)?.compose(local))
    }
}

/// As `Attachment::pose`, with the values of the last frame.
fn latest_pose(id: Option<EntityId>, picture: Picture<'_>, depth: usize) -> Option<Transform3> {
    let Some(id) = id else { return Some(Transform3::default()) };
    let entity = (picture.find)(id)?;
    Some(latest_pose(entity.parent(), picture, depth.checked_sub(1)?)?.compose(entity.local_pose(None)?))
}
