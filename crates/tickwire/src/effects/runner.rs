//! Takes the effects that are due, as many as there is room for.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{Notify, Semaphore};
use tokio::time::{Instant, sleep};

use super::attempt::{Handler, LEASE, Taken};

use super::report::EffectReport;
use crate::lasting::effect_collection;
use crate::lifecycle::{Lifecycle, Phase};
use crate::store::Store;

/// For each type on each node, so that a service which hangs holds up only its own effects.
const AT_ONCE: usize = 256;
/// For retries, and for what other nodes have left. This node's own effects start as soon as they are stored.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
const COUNT_INTERVAL: Duration = Duration::from_secs(5);

struct EffectType {
    name: String,
    handler: Handler,
    places: Arc<Semaphore>,
    /// More may be due than there were places for.
    is_behind: AtomicBool,
}

pub(crate) struct EffectRunner {
    store: Arc<dyn Store>,
    lifecycle: Arc<Lifecycle>,
    report: Arc<EffectReport>,
    types: Vec<Arc<EffectType>>,
    place_freed: Notify,
}

impl EffectRunner {
    pub fn new(
        handlers: BTreeMap<String, Handler>,
        store: Arc<dyn Store>,
        lifecycle: Arc<Lifecycle>,
        report: Arc<EffectReport>,
    ) -> Arc<Self> {
        let of_type = |(name, handler)| {
            Arc::new(EffectType {
                name,
                handler,
                places: Arc::new(Semaphore::new(AT_ONCE)),
                is_behind: false.into(),
            })
        };
        let types = handlers.into_iter().map(of_type).collect();
        Arc::new(Self { store, lifecycle, report, types, place_freed: Notify::new() })
    }

    /// Runs until the node hands its rooms over. `stored` fires when its rooms have stored effects.
    pub async fn run(self: &Arc<Self>, stored: &Notify) {
        self.report.warn_of_unhandled().await;
        if self.types.is_empty() {
            return;
        }
        let count = async {
            loop {
                sleep(COUNT_INTERVAL).await;
                let _ = self.report.count().await;
            }
        };
        let take = async {
            while self.lifecycle.phase() < Phase::Leaving {
                let mut stored = pin!(stored.notified());
                stored.as_mut().enable();
                for of_type in &self.types {
                    self.take(of_type).await;
                }
                tokio::select! {
                    () = stored => {}
                    () = self.place_freed.notified() => {}
                    () = sleep(POLL_INTERVAL) => {}
                }
            }
        };
        tokio::select! {
            () = take => {}
            () = count => {}
        }
    }

    async fn take(self: &Arc<Self>, of_type: &Arc<EffectType>) {
        of_type.is_behind.store(true, Relaxed);
        let free = of_type.places.available_permits();
        let places = of_type.places.clone().try_acquire_many_owned(free as u32);
        let Some(mut places) = places.ok().filter(|_| free > 0) else { return };
        let (collection, asked) = (effect_collection(&of_type.name), Instant::now());
        // The heartbeat reports a store that is down.
        let due = self.store.take_due(&collection, free, LEASE).await.unwrap_or_default();
        of_type.is_behind.store(due.len() == free, Relaxed);
        for record in due {
            let (runner, of_type, place) = (self.clone(), of_type.clone(), places.split(1));
            let taken = Taken::new(self.store.clone(), &of_type.name, record, asked);
            tokio::spawn(async move {
                let ending = taken.attempt(of_type.handler.clone(), &runner.lifecycle).await;
                runner.report.note(&of_type.name, ending);
                drop(place);
                if of_type.is_behind.load(Relaxed) {
                    runner.place_freed.notify_one();
                }
            });
        }
    }

    /// Waits for the attempts that have begun, on a node that is handing its rooms over.
    pub async fn finish(&self) {
        for of_type in &self.types {
            let _ = of_type.places.acquire_many(AT_ONCE as u32).await;
            of_type.places.close();
        }
    }
}
