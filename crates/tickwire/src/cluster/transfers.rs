//! Finishes what transfers leave in the store: makes the rooms that were ordered, and puts away what nobody claimed.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::timeout;

use super::Orders;
use crate::error::HandleError;
use crate::lasting::reservations::RETRY;
use crate::lasting::{Access, Order, made_rooms, reservations};
use crate::lifecycle::{Lifecycle, Phase};
use crate::runtime::Rooms;
use crate::store::{RoomKey, Store};

/// How often it looks for what has expired, or was left by another node.
const INTERVAL: Duration = Duration::from_secs(2);
const AT_ONCE: usize = 256;

/// Runs for as long as the node serves.
pub(crate) async fn finish_transfers(
    store: Arc<dyn Store>,
    rooms: Arc<Rooms>,
    orders: Arc<Orders>,
    lifecycle: Arc<Lifecycle>,
) {
    let mut running = JoinSet::new();
    while lifecycle.phase() == Phase::Serving {
        let mut taken = 0;
        for collection in [made_rooms::COLLECTION, reservations::COLLECTION] {
            while running.try_join_next().is_some() {}
            let count = AT_ONCE.saturating_sub(running.len());
            for record in store.take_due(collection, count, RETRY).await.unwrap_or_default() {
                let orders = orders.clone();
                taken += 1;
                running.spawn(timeout(RETRY, async move {
                    if collection == reservations::COLLECTION {
                        put_away(&orders, &record.id).await;
                    } else if let Some(order) = made_rooms::parse(&record.value) {
                        orders.ask(&RoomKey { game: order.game, id: order.id }, Order::Start).await;
                    }
                }));
            }
        }
        if taken == 0 {
            let _ = timeout(INTERVAL, rooms.transfers_stored().notified()).await;
        }
    }
}

async fn put_away(orders: &Orders, token: &str) {
    if let Err(HandleError::Invalid(reason)) = reservations::put_away(orders, token).await {
        tracing::error!(
            ?reason,
            "cannot put away what a player carried; it is kept, and will be tried again"
        );
    }
}
