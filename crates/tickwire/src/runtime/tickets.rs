//! Gives each of a room's tickets a place in its game's queue, for as long as the room has the ticket and runs here.

use std::collections::HashMap;
use std::sync::Arc;

use tickwire_room::host::{Machine, Settlement};

use crate::matchmaking::{Queue, QueueEntry, QueuePlace};
use crate::store::RoomKey;

#[derive(Default)]
pub(super) struct TicketPlaces {
    /// By ticket.
    places: HashMap<String, QueuePlace>,
    is_current: bool,
}

impl TicketPlaces {
    pub fn note_change(&mut self) {
        self.is_current = false;
    }

    #[inline]
    pub fn have_changed(&self) -> bool {
        !self.is_current
    }

    /// Enters the tickets that are new, and withdraws those that have gone. `settle` takes a ticket's end back to the room,
    /// from any thread.
    pub fn update<'a>(
        &mut self,
        room: &RoomKey,
        machine: &Machine,
        queue_of: impl Fn(&str) -> Option<&'a Arc<Queue>>,
        settle: impl Fn(String, Settlement) + Clone + Send + 'static,
    ) {
        self.is_current = true;
        let mut old = std::mem::take(&mut self.places);
        for (ticket, waited) in machine.tickets() {
            if let Some((id, place)) = old.remove_entry(&ticket.id) {
                self.places.insert(id, place);
            } else if let Some(queue) = queue_of(&ticket.game) {
                let (id, settle) = (ticket.id.clone(), settle.clone());
                let ended = move |outcome| settle(id, Settlement::from(outcome));
                let place = queue.enter_ticket(QueueEntry::of_ticket(room, ticket), waited, ended);
                self.places.insert(ticket.id.clone(), place);
            } else {
                // The build that saved the room served that game, and this one does not.
                settle(ticket.id.clone(), Settlement::Dropped);
            }
        }
    }
}
