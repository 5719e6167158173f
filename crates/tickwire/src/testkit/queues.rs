//! Each game's queue on a test node. The rounds are a server's own; only the log between nodes is left out.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use tickwire_room::host::{Blueprint, RoomOrder};

use super::running_room::RunningRoom;
use super::store::TestStore;
use crate::lasting::Catalog;
use crate::matchmaking::{Changes, Plan, QueueEntry, QueueState, ROUND_PAUSE, Rounds};
use crate::store::RoomKey;

type Task = Pin<Box<dyn Future<Output = ()>>>;

#[derive(Default)]
pub(super) struct TestQueues {
    /// By game.
    queues: BTreeMap<String, TestQueue>,
    next_round: Duration,
}

struct TestQueue {
    state: QueueState,
    rounds: Rounds,
    /// Each entry's room and ticket.
    tickets: BTreeMap<String, (RoomKey, String)>,
    /// Each with whether its room is ready.
    prepared: Rc<RefCell<Vec<(Plan, bool)>>>,
}

impl TestQueues {
    /// Runs each game's round, if it is time. Gives the tasks that get rooms ready. A matchmaker's failure goes into `fault`.
    pub fn run(
        &mut self,
        rooms: &mut BTreeMap<RoomKey, RunningRoom>,
        store: &Rc<TestStore>,
        fault: &mut Option<String>,
    ) -> Vec<Task> {
        let mut tasks = Vec::new();
        if store.now() < self.next_round {
            return tasks;
        }
        self.next_round = store.now() + ROUND_PAUSE;
        let now = store.now().as_millis() as u64;
        for game in store.blueprints() {
            let queue = self.queues.entry(game.name().to_owned()).or_insert_with(|| TestQueue::new(game));
            queue.take_tickets(game.name(), rooms, now);
            let (plans, failure) =
                queue.rounds.plan(&queue.state, now, || RoomOrder::id_from(store.unique_bits()));
            *fault = fault.take().or(failure);
            tasks.extend(plans.into_iter().map(|plan| queue.prepare(plan, game.name(), store)));
            let outcomes = queue.rounds.conclude(&queue.prepared.take(), &queue.state, now);
            queue.state.apply(outcomes);
            queue.tell_rooms(rooms);
        }
        tasks
    }
}

impl TestQueue {
    fn new(game: &Blueprint) -> Self {
        let (state, tickets, prepared) = Default::default();
        Self { state, rounds: Rounds::new(game.matchmaker().clone()), tickets, prepared }
    }

    /// Makes the entries those of the rooms' tickets for this game.
    fn take_tickets(&mut self, game: &str, rooms: &BTreeMap<RoomKey, RunningRoom>, now: u64) {
        let (mut changes, mut gone) = (Changes::default(), std::mem::take(&mut self.tickets));
        for (key, RunningRoom { machine, .. }) in rooms {
            for (ticket, waited) in machine.tickets().filter(|(ticket, _)| ticket.game == game) {
                // As on a server, a room that is loaded, or goes back to a checkpoint, offers its tickets anew.
                let id = format!("{key} {} {} {}", machine.epoch(), machine.timeline(), ticket.id);
                if gone.remove(&id).is_none() {
                    let since = now.saturating_sub(waited.as_millis() as u64);
                    changes
                        .entries
                        .insert(id.clone(), Some(QueueEntry { since, ..QueueEntry::of_ticket(key, ticket) }));
                }
                self.tickets.insert(id, (key.clone(), ticket.id.clone()));
            }
        }
        changes.entries.extend(gone.into_keys().map(|id| (id, None)));
        self.state.replace_older(&mut changes);
        self.state.apply(changes);
    }

    fn prepare(&self, plan: Plan, game: &str, store: &Rc<TestStore>) -> Task {
        let (prepared, game, store) = (self.prepared.clone(), game.to_owned(), store.clone());
        Box::pin(async move {
            let is_ready = match plan.preparation.clone() {
                Some(preparation) => preparation.carry_out(&*store, &game).await,
                None => true,
            };
            prepared.borrow_mut().push((plan, is_ready));
        })
    }

    fn tell_rooms(&self, rooms: &mut BTreeMap<RoomKey, RunningRoom>) {
        for (id, (key, ticket)) in &self.tickets {
            if let Some((outcome, room)) = self.state.outcome(id).zip(rooms.get_mut(key)) {
                room.machine.settle(ticket.clone(), outcome.clone().into());
            }
        }
    }
}
