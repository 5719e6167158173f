//! The queue: forms groups of a given size from players with near ratings, on any nodes.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};

use super::{Metadata, random_id};
use crate::store::{self, Store, json};

/// A group's ratings may differ by this much, plus more for each second its oldest member has waited.
const TOLERANCE: f64 = 100.0;
const TOLERANCE_PER_SECOND: f64 = 50.0;
const ROUND_PAUSE: Duration = Duration::from_millis(100);
/// A ticket that its node has not vouched for in this long is from a node that died.
const STALE_MILLISECONDS: u64 = 2000;
/// For each game on each node.
const MAX_WAITING: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Progress {
    /// How many want the same size and filter.
    Waiting(usize),
    Grouped(String),
}

#[derive(Clone, Serialize, Deserialize)]
struct Ticket {
    size: usize,
    rating: f64,
    filter: Metadata,
    node: String,
    since: u64,
    seen: u64,
    room: Option<String>,
}

type Tickets = BTreeMap<String, Ticket>;

#[derive(Default)]
pub(crate) struct Queue {
    waiting: Mutex<HashMap<String, (Ticket, watch::Sender<Progress>)>>,
    arrived: Notify,
}

impl Queue {
    /// Dropping the receiver leaves the queue. `None` if it is full.
    pub fn enter(
        &self,
        node: &str,
        size: usize,
        rating: f64,
        filter: Metadata,
    ) -> Option<watch::Receiver<Progress>> {
        let mut waiting = self.waiting.lock();
        (waiting.len() < MAX_WAITING).then(|| {
            let (sender, receiver) = watch::channel(Progress::Waiting(0));
            let ticket =
                Ticket { size, rating, filter, node: node.to_owned(), since: 0, seen: 0, room: None };
            waiting.insert(random_id(), (ticket, sender));
            self.arrived.notify_one();
            receiver
        })
    }

    pub async fn run(&self, store: &dyn Store, node: &str, game: &str) {
        let name = format!("queue:{game}");
        loop {
            self.arrived.notified().await;
            // While the store is down players keep their places. The last round withdraws the last ticket.
            while !self.round(store, node, &name).await.is_ok_and(|waiting| waiting == 0) {
                tokio::time::sleep(ROUND_PAUSE).await;
            }
        }
    }

    /// Returns how many of this node's tickets are in the note.
    async fn round(&self, store: &dyn Store, node: &str, name: &str) -> store::Result<usize> {
        let (tickets, sizes) = loop {
            let note = store.read_note(name).await?;
            let mut tickets: Tickets = note.parse();
            self.vouch(&mut tickets, node, note.now);
            let sizes = form_groups(&mut tickets, note.now);
            if store.swap_note(name, note.version, json(&tickets)).await? {
                break (tickets, sizes);
            }
        };
        for (id, (_, sender)) in self.waiting.lock().iter() {
            let progress = match tickets.get(id).and_then(|ticket| ticket.room.clone()) {
                Some(room) => Progress::Grouped(room),
                None => Progress::Waiting(sizes.get(id).copied().unwrap_or_default()),
            };
            sender.send_if_modified(|old| std::mem::replace(old, progress.clone()) != progress);
        }
        Ok(tickets.values().filter(|ticket| ticket.node == node).count())
    }

    /// Makes the note's tickets from this node those of the players who are still here.
    fn vouch(&self, tickets: &mut Tickets, node: &str, now: u64) {
        let mut waiting = self.waiting.lock();
        waiting.retain(|_, (_, sender)| !sender.is_closed());
        tickets.retain(|id, ticket| {
            if ticket.node == node {
                waiting.contains_key(id)
            } else {
                now < ticket.seen + STALE_MILLISECONDS
            }
        });
        for (id, (ticket, _)) in waiting.iter_mut() {
            if ticket.since == 0 {
                ticket.since = now;
            }
            tickets.entry(id.clone()).or_insert_with(|| ticket.clone()).seen = now;
        }
    }
}

/// Gives each group a room, and returns the size of each waiting ticket's pool.
fn form_groups(tickets: &mut Tickets, now: u64) -> HashMap<String, usize> {
    let mut pools: BTreeMap<_, Vec<(&String, &mut Ticket)>> = BTreeMap::new();
    for (id, ticket) in tickets.iter_mut().filter(|(_, ticket)| ticket.room.is_none()) {
        pools.entry((ticket.size.max(1), ticket.filter.clone())).or_default().push((id, ticket));
    }
    let mut sizes = HashMap::new();
    for ((size, _), mut pool) in pools {
        pool.sort_by(|(_, a), (_, b)| a.rating.total_cmp(&b.rating).then(a.since.cmp(&b.since)));
        let mut start = 0;
        while let Some(group) = pool.get_mut(start..start + size) {
            let waited =
                group.iter().map(|(_, ticket)| now.saturating_sub(ticket.since)).max().unwrap_or_default();
            let spread = group[size - 1].1.rating - group[0].1.rating;
            if spread <= TOLERANCE + TOLERANCE_PER_SECOND * waited as f64 / 1000.0 {
                let room = random_id();
                group.iter_mut().for_each(|(_, ticket)| ticket.room = Some(room.clone()));
                start += size;
            } else {
                start += 1;
            }
        }
        pool.retain(|(_, ticket)| ticket.room.is_none());
        sizes.extend(pool.iter().map(|(id, _)| ((*id).clone(), pool.len())));
    }
    sizes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(ratings: &[f64]) -> Tickets {
        let ticket = |&rating| Ticket {
            size: 2,
            rating,
            filter: Metadata::new(),
            node: "a".into(),
            since: 0,
            seen: 0,
            room: None,
        };
        ratings.iter().map(|rating| (rating.to_string(), ticket(rating))).collect()
    }

    #[test]
    fn near_ratings_are_grouped_and_a_far_one_waits() {
        let mut tickets = pairs(&[1000.0, 1500.0, 1550.0]);
        assert_eq!(form_groups(&mut tickets, 0), [("1000".to_owned(), 1)].into());
        assert!(tickets["1500"].room.is_some() && tickets["1500"].room == tickets["1550"].room);
    }

    #[test]
    fn the_range_widens_with_the_wait() {
        let mut tickets = pairs(&[1000.0, 1500.0]);
        assert_eq!(form_groups(&mut tickets, 7_900).len(), 2);
        assert_eq!(form_groups(&mut tickets, 8_000).len(), 0);
    }

    #[test]
    fn a_full_queue_takes_nobody_until_someone_leaves() {
        let queue = Queue::default();
        let enter = || queue.enter("a", 2, 0.0, Metadata::new());
        let mut waiting: Vec<_> = std::iter::from_fn(enter).collect();
        assert_eq!(waiting.len(), MAX_WAITING);
        waiting.pop();
        queue.vouch(&mut Tickets::new(), "a", 1);
        assert!(enter().is_some());
    }

    #[test]
    fn a_dead_nodes_tickets_are_dropped() {
        let mut tickets = pairs(&[1000.0]);
        Queue::default().vouch(&mut tickets, "b", STALE_MILLISECONDS - 1);
        assert_eq!(tickets.len(), 1);
        Queue::default().vouch(&mut tickets, "b", STALE_MILLISECONDS);
        assert!(tickets.is_empty());
    }
}
