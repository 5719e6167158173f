//! What a room's seats count as against the limits on their players' addresses.

use std::collections::HashMap;

use tickwire_protocol::PlayerId;
use tickwire_room::host::Machine;

use crate::limits::Charge;

/// It has only the seats whose addresses are limited.
#[derive(Default)]
pub(super) struct SeatCharges(HashMap<PlayerId, Charge>);

impl SeatCharges {
    /// For a seat that has a new connection.
    pub fn set(&mut self, player: PlayerId, charge: Option<Charge>) {
        self.0.remove(&player);
        self.0.extend(charge.map(|charge| (player, charge)));
    }

    /// For a seat that has lost its connection, or has ended.
    pub fn update(&mut self, player: PlayerId, machine: &Machine) {
        match (machine.is_connected(player), self.0.get_mut(&player)) {
            (Some(is_connected), Some(charge)) => charge.set_waiting(!is_connected),
            _ => drop(self.0.remove(&player)),
        }
    }

    /// The seat that a newcomer to a full room may have: one that waits, and is past its address's allowance.
    pub fn giving_way(&self, spectator: bool, machine: &Machine) -> Option<PlayerId> {
        if machine.has_free_seat(spectator) {
            return None;
        }
        let mut excess = self.0.iter().filter(|(_, charge)| charge.is_excess_waiting_seat());
        excess.find(|&(&player, _)| machine.is_spectator(player) == spectator).map(|(&player, _)| player)
    }
}
