//! The places that this node holds in one game's queue: its clients' and its rooms'.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::entry::{QueueEntry, QueueOutcome};
use super::queue_state::{Changes, QueueState, STALE};
use crate::random::random_id;

/// For each game on each node. Rooms' tickets need no limit, since each takes a seat.
const MAX_CLIENTS: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Progress {
    /// How many want the same size and filter.
    Waiting(usize),
    Ended(QueueOutcome),
}

enum Listener {
    Client(watch::Sender<Progress>),
    /// `None` once it has been told.
    Room(Option<Box<dyn FnOnce(QueueOutcome) + Send>>),
}

struct Held {
    entry: QueueEntry,
    /// When it entered, and how long it had waited by then. `None` once that has been put into the entry's `since`.
    entered: Option<(Instant, Duration)>,
    listener: Listener,
}

#[derive(Default)]
struct QueuePlaces {
    held: HashMap<String, Held>,
    clients: usize,
    /// The ids about which the log may disagree with `held`.
    unsettled: HashSet<String>,
}

#[derive(Default)]
pub(crate) struct Queue {
    places: Mutex<QueuePlaces>,
    arrived: Notify,
}

/// A place, which is given up by dropping it.
pub(crate) struct QueuePlace {
    queue: Arc<Queue>,
    id: String,
}

impl Drop for QueuePlace {
    fn drop(&mut self) {
        let mut places = self.queue.places.lock();
        let Some(Held { entered, listener, .. }) = places.held.remove(&self.id) else { return };
        places.clients -= usize::from(matches!(listener, Listener::Client(_)));
        // An entry that was never offered to the store needs no withdrawing, so an outage piles none up.
        if entered.is_some() {
            places.unsettled.remove(&self.id);
        } else {
            places.unsettled.insert(self.id.clone());
        }
    }
}

/// A client's place.
pub(crate) struct QueuedClient {
    _place: QueuePlace,
    progress: watch::Receiver<Progress>,
}

impl QueuedClient {
    /// Waits for news of the place.
    pub async fn next(&mut self) -> Option<Progress> {
        self.progress.changed().await.ok().map(|()| self.progress.borrow_and_update().clone())
    }
}

impl Queue {
    /// `None` if the queue is full.
    pub fn enter_client(self: &Arc<Self>, entry: QueueEntry) -> Option<QueuedClient> {
        let mut places = self.places.lock();
        (places.clients < MAX_CLIENTS).then(|| {
            let (sender, progress) = watch::channel(Progress::Waiting(0));
            places.clients += 1;
            QueuedClient {
                _place: self.enter(&mut places, entry, Duration::ZERO, Listener::Client(sender)),
                progress,
            }
        })
    }

    /// Enters a room's ticket, which may have `waited` elsewhere. `ended` must not use the queue.
    pub fn enter_ticket(
        self: &Arc<Self>,
        entry: QueueEntry,
        waited: Duration,
        ended: impl FnOnce(QueueOutcome) + Send + 'static,
    ) -> QueuePlace {
        self.enter(&mut self.places.lock(), entry, waited, Listener::Room(Some(Box::new(ended))))
    }

    fn enter(
        self: &Arc<Self>,
        places: &mut QueuePlaces,
        entry: QueueEntry,
        waited: Duration,
        listener: Listener,
    ) -> QueuePlace {
        let id = random_id();
        places.held.insert(id.clone(), Held { entry, entered: Some((Instant::now(), waited)), listener });
        places.unsettled.insert(id.clone());
        self.arrived.notify_one();
        QueuePlace { queue: self.clone(), id }
    }

    /// Waits until a place has been taken since the last call.
    pub(super) async fn arrival(&self) {
        self.arrived.notified().await;
    }

    /// Notes that the log has changed for these entries.
    pub(super) fn unsettle(&self, changes: &Changes) {
        self.places.lock().unsettled.extend(changes.entries.keys().chain(changes.outcomes.keys()).cloned());
    }

    /// Notes that the log has started over.
    pub(super) fn unsettle_all(&self) {
        let QueuePlaces { held, unsettled, .. } = &mut *self.places.lock();
        unsettled.extend(held.keys().cloned());
    }

    /// What makes the log's entries those of the places that are still held here, or on a live node.
    pub(super) fn vouch(&self, state: &QueueState, node: &str, now: u64) -> Changes {
        let mut changes = state.without_the_dead(node, now);
        let QueuePlaces { held, unsettled, .. } = &mut *self.places.lock();
        let clock = Instant::now();
        for id in unsettled.iter() {
            match (held.get_mut(id), state.entry(id)) {
                (Some(Held { entry, entered, .. }), None) => {
                    if let Some((entered, waited)) = entered.take() {
                        let waited = (waited + (clock - entered)).as_millis() as u64;
                        (entry.node, entry.since) = (node.to_owned(), now.saturating_sub(waited));
                    }
                    changes.entries.insert(id.clone(), Some(entry.clone()));
                }
                (None, Some(entry)) if entry.node == node => {
                    changes.entries.insert(id.clone(), None);
                }
                _ => {}
            }
        }
        state.replace_older(&mut changes);
        if !held.is_empty() && state.vouched(node).is_none_or(|vouched| now >= vouched + STALE / 4) {
            changes.nodes.insert(node.to_owned(), Some(now));
        }
        changes
    }

    /// Tells each place's holder what has changed for it. Returns whether this node has nothing left in the queue.
    pub(super) fn report(&self, state: &mut QueueState, node: &str) -> bool {
        let QueuePlaces { held, unsettled, .. } = &mut *self.places.lock();
        let mut tell =
            |id: &str, progress: Progress| match (held.get_mut(id).map(|it| &mut it.listener), progress) {
                (Some(Listener::Client(sender)), progress) => {
                    sender.send_if_modified(|old| std::mem::replace(old, progress.clone()) != progress);
                }
                (Some(Listener::Room(ended)), Progress::Ended(outcome)) => {
                    if let Some(ended) = ended.take() {
                        ended(outcome);
                    }
                }
                _ => {}
            };
        state.tell(|id, size| tell(id, Progress::Waiting(size)));
        for (id, outcome) in unsettled.iter().filter_map(|id| Some((id, state.outcome(id)?))) {
            tell(id, Progress::Ended(outcome.clone()));
        }
        unsettled
            .retain(|id| state.entry(id).is_some_and(|entry| entry.node == node) != held.contains_key(id));
        held.is_empty() && unsettled.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_at_its_limit_takes_no_client_until_one_leaves() {
        let queue = Arc::new(Queue::default());
        let enter = || queue.enter_client(QueueEntry::of_client(2, 0.0, Default::default(), None));
        let mut waiting: Vec<_> = std::iter::from_fn(enter).collect();
        assert_eq!(waiting.len(), MAX_CLIENTS);
        waiting.pop();
        assert!(enter().is_some());
    }
}
