//! Tells players which entities their inputs spawned, so that their clients can pair them with what they predicted.

use tickwire_protocol::frame::Spawn;
use tickwire_protocol::{EntityId, Part, PlayerId, Tick};

use super::Seats;
use crate::world::World;

struct Noted {
    player: PlayerId,
    input: u64,
    kind: u16,
    ordinal: u64,
    entity: EntityId,
    tick: Tick,
}

/// Those since the last frame. They are not saved, since a client drops its unconfirmed inputs with its connection.
#[derive(Default)]
pub(crate) struct PredictedSpawns(Vec<Noted>);

impl PredictedSpawns {
    /// Puts an entity down to the last input of the player's that was applied.
    pub fn note(&mut self, player: PlayerId, entity: EntityId, tick: Tick, world: &World, seats: &Seats) {
        let Some((seat, spawned)) = seats.get(player).zip(world.entity(entity)) else { return };
        let (input, kind) = (seat.record.last_input, spawned.kind);
        let mut of_tick = self.0.iter().rev().take_while(|it| it.tick == tick);
        let previous = of_tick.find(|it| (it.player, it.input, it.kind) == (player, input, kind));
        let ordinal = previous.map_or(0, |it| it.ordinal + 1);
        self.0.push(Noted { player, input, kind, ordinal, entity, tick });
    }

    /// Gives each connection those that its player may see.
    #[inline]
    pub fn deliver(&mut self, now: Tick, world: &World, seats: &mut Seats) {
        for Noted { player, input, ordinal, entity, tick, .. } in self.0.drain(..) {
            let Some(spawned) = world.entity(entity) else { continue };
            let team = seats.team_of(spawned);
            if let Some(seat) = seats.get_mut(player)
                && seat.observer().may_hold(spawned, team, Part::Public)
                && let Some(connection) = &mut seat.connection
            {
                connection.note_spawn(Spawn { input, ordinal, entity, age: now.since(tick) });
            }
        }
    }
}
