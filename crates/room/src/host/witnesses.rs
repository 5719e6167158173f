//! Who saw what when a room was saved, so that a move loses no entity's last call.
//!
//! A call on an entity goes to its observers at the end of the tick. A loaded room works out most of that afresh, but it
//! cannot ask about the dead.

use std::collections::BTreeMap;

use tickwire_protocol::{Data, EntityId, Part, PlayerId};

use crate::Visibility;
use crate::calls::Recipients;
use crate::replication::team_of;
use crate::seat::Seat;
use crate::stage::Stage;

#[derive(Data, Default)]
pub(super) struct Witnesses {
    /// The last answers of the game's rule, which stand for an entity that dies in the first tick after loading.
    ruled: BTreeMap<PlayerId, Vec<EntityId>>,
    /// The observers of each entity that has died since the last frames with a call still to send.
    of_the_dead: BTreeMap<EntityId, Vec<PlayerId>>,
}

impl Witnesses {
    pub fn of(stage: &Stage) -> Self {
        let Stage { record, world, seats, replicator, .. } = stage;
        let mut witnesses = Self::default();
        for seat in seats.iter().filter(|seat| !seat.viewer.ruled.is_empty()) {
            let seen = seat.viewer.ruled.iter().filter(|(_, part)| *part == Part::Public);
            witnesses.ruled.insert(seat.record.player, seen.map(|&(id, _)| id).collect());
        }
        for id in record.outgoing.iter().filter_map(|outgoing| outgoing.observing) {
            let Some(dead) =
                world.at(id.index()).filter(|entity| !entity.is_alive() && replicator.has_sent(id))
            else {
                continue;
            };
            let saw = |seat: &&Seat| match dead.traits.visibility {
                Visibility::Ruled if dead.traits.owner != Some(seat.record.player) => {
                    seat.viewer.ruled.binary_search(&(id, Part::Public)).is_ok()
                }
                _ => seat.onlooker().may_hold(dead, team_of(dead, seats), Part::Public),
            };
            let observers = || seats.iter().filter(saw).map(|seat| seat.record.player).collect();
            witnesses.of_the_dead.entry(id).or_insert_with(observers);
        }
        witnesses
    }

    pub fn restore(self, stage: &mut Stage) {
        for (player, mut seen) in self.ruled {
            let Some(seat) = stage.seats.get_mut(player) else { continue };
            seen.retain(|id| stage.world.ruled.contains(id));
            seen.sort_unstable();
            seen.dedup();
            seat.viewer.ruled = seen.into_iter().map(|id| (id, Part::Public)).collect();
        }
        for outgoing in &mut stage.record.outgoing {
            if let Some(observers) = outgoing.observing.and_then(|id| self.of_the_dead.get(&id)) {
                let to = observers.iter().copied().filter(|&player| outgoing.to.includes(player)).collect();
                (outgoing.to, outgoing.observing) = (Recipients::Some(to), None);
            }
        }
    }
}
