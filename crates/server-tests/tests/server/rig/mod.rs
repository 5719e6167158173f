//! Starts servers and connects to them.

mod embedded;
mod ledger;
mod link;
mod nginx;
mod player;
mod postgres;
mod process;
mod provider;
mod redis;
mod request;
mod shared_store;
mod socket;

use std::time::{Duration, Instant};

pub use serde_json::{Value, json};
pub use tally::Order;
pub use tickwire::CloseCode;

pub use self::embedded::{admin, embed, embed_pair, embed_through, signing_in};
pub use self::ledger::Ledger;
pub use self::link::Link;
pub use self::nginx::Nginx;
pub use self::player::{Player, join, until, until_all};
pub use self::postgres::Postgres;
pub use self::process::{Certificate, Node, Process, refusal, reserve_port, tally};
pub use self::provider::{Provider, Signer};
pub use self::redis::Redis;
pub use self::request::{bearing, jwt, request};
pub use self::shared_store::{SharedStore, on_each_store, on_each_store_with_short_leases};
pub use self::socket::{Socket, finish, get, http};

/// Long, because the machine may be busy.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "the condition never held");
        std::thread::sleep(Duration::from_millis(10));
    }
}
