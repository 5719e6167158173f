//! Bounds the QUIC connections that have yet to name a player. One that has is covered by its WebSocket's permit.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::limits::{AddressRate, is_private, source};

/// A handshake takes three round trips.
pub(super) const DEADLINE: Duration = Duration::from_secs(5);
/// Each holds about 40 kB. A player who is refused stays on WebSocket, and tries again.
const MAX_AT_ONCE: usize = 1024;
const MAX_AT_ONCE_PER_ADDRESS: usize = 32;
/// In this long, a public address may start two for each connection that it may hold.
const PERIOD: Duration = Duration::from_secs(30);

/// A place among the handshakes, which is given back when it is dropped.
pub(super) struct Place {
    _of_all: Arc<()>,
    _of_address: Option<Arc<()>>,
}

/// Each place holds a clone of its counters.
pub(super) struct Handshakes {
    all: Arc<()>,
    by_address: FxHashMap<IpAddr, Arc<()>>,
    started: AddressRate,
}

impl Handshakes {
    pub fn new(connections_per_address: usize) -> Self {
        let started = AddressRate::new(connections_per_address.saturating_mul(2), PERIOD);
        Self { all: Arc::default(), by_address: FxHashMap::default(), started }
    }

    /// The address has been proven.
    pub fn admit(&mut self, address: IpAddr) -> Option<Place> {
        if Arc::strong_count(&self.all) > MAX_AT_ONCE {
            return None;
        }
        let mut of_address = None;
        if !is_private(address) {
            self.by_address.retain(|_, count| Arc::strong_count(count) > 1);
            let count = self.by_address.entry(source(address)).or_default();
            if Arc::strong_count(count) > MAX_AT_ONCE_PER_ADDRESS || !self.started.take(address) {
                return None;
            }
            of_address = Some(count.clone());
        }
        Some(Place { _of_all: self.all.clone(), _of_address: of_address })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_public_address_cannot_take_the_places_of_others() {
        let mut handshakes = Handshakes::new(20);
        let mut fill = |address: &str| -> Vec<Place> {
            std::iter::from_fn(|| handshakes.admit(address.parse().unwrap())).collect()
        };
        assert_eq!(fill("203.0.113.1").len(), MAX_AT_ONCE_PER_ADDRESS);
        assert!(fill("203.0.113.1").len() < MAX_AT_ONCE_PER_ADDRESS, "its rate is spent");
        let other = fill("203.0.113.2");
        assert_eq!((other.len(), fill("10.0.0.1").len()), (32, MAX_AT_ONCE - 32));
    }
}
