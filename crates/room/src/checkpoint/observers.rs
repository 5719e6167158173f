//! Who saw what when a room was saved, so that a move loses no entity's last call.
//!
//! A call on an entity goes to its observers at the end of the tick. A loaded room works out most of that afresh, but it
//! cannot ask about the dead.

use std::collections::BTreeMap;

use tickwire_protocol::{Data, EntityId, Part, PlayerId};

use crate::calls::{Outgoing, Recipients};
use crate::interest::PartFlags;
use crate::seat::{Seat, Seats};
use crate::world::World;

#[derive(Data, Default)]
pub(super) struct SavedObservers {
    /// What each player was last shown one by one. That stands for an entity that dies in the first tick after loading.
    ruled: BTreeMap<PlayerId, Vec<EntityId>>,
    /// The observers of each entity that has died since the last frames with a call still to send.
    of_the_dead: BTreeMap<EntityId, Vec<PlayerId>>,
}

impl SavedObservers {
    pub fn of(calls: &[Outgoing], world: &World, seats: &Seats) -> Self {
        let shown =
            seats.iter().map(|seat| (seat.record.player, Vec::from_iter(seat.sight().shown.entities())));
        let ruled = shown.filter(|(_, shown)| !shown.is_empty()).collect();
        let mut of_the_dead = BTreeMap::new();
        for id in calls.iter().filter_map(|call| call.observing) {
            let Some(dead) = world.at(id.index()).filter(|entity| !entity.is_alive()) else { continue };
            let saw = |seat: &&Seat| seat.observer().may_hold(dead, seats.team_of(dead), Part::Public);
            of_the_dead
                .entry(id)
                .or_insert_with(|| seats.iter().filter(saw).map(|seat| seat.record.player).collect());
        }
        Self { ruled, of_the_dead }
    }

    /// Addresses each call on a dead entity to those who saw it.
    pub fn address(&self, calls: &mut [Outgoing]) {
        for call in calls {
            if let Some(observers) = call.observing.and_then(|id| self.of_the_dead.get(&id)) {
                let to = observers.iter().copied().filter(|&player| call.to.includes(player)).collect();
                (call.to, call.observing) = (Recipients::Some(to), None);
            }
        }
    }

    pub fn restore_shown(self, seats: &mut Seats, world: &World) {
        let mut flags = PartFlags::default();
        for (player, mut shown) in self.ruled {
            let Some(seat) = seats.get_mut(player) else { continue };
            shown.retain(|&id| world.entity(id).is_some());
            shown.sort_unstable();
            shown.dedup();
            seat.shown_mut()
                .replace(&Vec::from_iter(shown.into_iter().map(|id| (id, Part::Public))), &mut flags);
        }
    }
}
