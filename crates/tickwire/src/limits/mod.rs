//! What one address, and all of them together, may take of a node.

mod address;
mod connections;
mod holdings;
mod pending;
mod places;
mod rate;

pub(crate) use self::address::{is_private, is_within, source};
pub(crate) use self::connections::{ConnectionLimits, Permit};
pub(crate) use self::holdings::Charge;
pub(crate) use self::pending::{PendingSocket, PendingSockets};
#[cfg(feature = "datagrams")]
pub(crate) use self::places::{Places, Turn};
pub(crate) use self::rate::AddressRate;

/// Whether one of `holders` has more than an even share of `budget`, when together they have more than all of it.
pub(crate) fn is_over_even_share(own: usize, total: usize, holders: usize, budget: usize) -> bool {
    total > budget && own.saturating_mul(holders) > budget
}
