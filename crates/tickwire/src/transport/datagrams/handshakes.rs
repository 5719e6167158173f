//! Bounds the QUIC connections that have yet to name a player. One that has is covered by its WebSocket's permit.

use std::net::IpAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use crate::limits::{AddressRate, Places, Turn, is_private, source};

/// A handshake takes three round trips.
pub(super) const DEADLINE: Duration = Duration::from_secs(5);
/// Each holds about 40 kB. A player who is refused stays on WebSocket, and tries again.
const MAX_AT_ONCE: usize = 1024;
const MAX_AT_ONCE_PER_ADDRESS: usize = 32;
/// In this long, a public address may start two for each connection that it may hold.
const PERIOD: Duration = Duration::from_secs(30);

/// A place among the handshakes, which is given back when it is dropped.
pub(super) struct HandshakePlace {
    places: Arc<Mutex<Places<Arc<()>>>>,
    source: IpAddr,
    turn: Turn,
    entry: Weak<()>,
}

impl HandshakePlace {
    /// Whether it has been given to another.
    pub fn is_lost(&self) -> bool {
        self.entry.strong_count() == 0
    }
}

impl Drop for HandshakePlace {
    fn drop(&mut self) {
        self.places.lock().remove(self.source, self.turn);
    }
}

pub(super) struct Handshakes {
    places: Arc<Mutex<Places<Arc<()>>>>,
    started: AddressRate,
}

impl Handshakes {
    pub fn new(connections_per_address: usize) -> Self {
        let started = AddressRate::new(connections_per_address.saturating_mul(2), PERIOD);
        Self { places: Arc::new(Mutex::new(Places::new(1))), started }
    }

    /// The address has been proven. When all places are taken, it gets the oldest of the address that holds the most. That one is
    /// refused instead, so that a crowd behind one address does not cut its own handshakes short.
    pub fn admit(&mut self, address: IpAddr) -> Option<HandshakePlace> {
        let (source, mut places) = (source(address), self.places.lock());
        let held = places.held_by(source);
        let loser = places.greediest().filter(|_| places.count() >= MAX_AT_ONCE);
        if loser.is_some_and(|loser| places.held_by(loser) <= held) {
            return None;
        }
        if !is_private(address) && (held >= MAX_AT_ONCE_PER_ADDRESS || !self.started.take(address)) {
            return None;
        }
        if let Some(loser) = loser {
            places.evict_from(loser);
        }
        let kept = Arc::new(());
        let entry = Arc::downgrade(&kept);
        Some(HandshakePlace { places: self.places.clone(), source, turn: places.insert(source, kept), entry })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn when_all_places_are_taken_a_newcomer_gets_the_oldest_of_the_address_that_holds_most() {
        let mut handshakes = Handshakes::new(256);
        let mut admit = |host: usize| handshakes.admit([203, 0, 113, host as u8].into()).unwrap();
        let mut places = vec![admit(100)];
        places.extend((0..MAX_AT_ONCE - 1).map(|index| admit(index / MAX_AT_ONCE_PER_ADDRESS)));
        places.extend([admit(101), admit(102)]);
        let lost: Vec<_> = (0..places.len()).filter(|&index| places[index].is_lost()).collect();
        assert_eq!(lost, [1, 1 + MAX_AT_ONCE_PER_ADDRESS]);
    }

    #[test]
    fn one_public_address_cannot_take_the_places_of_others() {
        let mut handshakes = Handshakes::new(20);
        let mut fill = |address: &str| -> Vec<HandshakePlace> {
            std::iter::from_fn(|| handshakes.admit(address.parse().unwrap())).collect()
        };
        assert_eq!(fill("203.0.113.1").len(), MAX_AT_ONCE_PER_ADDRESS);
        assert!(fill("203.0.113.1").len() < MAX_AT_ONCE_PER_ADDRESS, "its rate is spent");
        let other = fill("203.0.113.2");
        assert_eq!((other.len(), fill("10.0.0.1").len()), (32, MAX_AT_ONCE - 32));
    }
}
