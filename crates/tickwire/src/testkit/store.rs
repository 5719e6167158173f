//! A store on the virtual clock, and the way to it and to the rooms for the rules in `lasting`.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tickwire_room::Rng;
use tickwire_room::boards::{Query, Rank};
use tickwire_room::host::{Blueprint, UNWRITTEN};
use tokio::sync::oneshot;

use super::scores::{Scores, date_after};
use crate::lasting::leases::unchanged;
use crate::lasting::{Access, Catalog, Order, Outcome};
use crate::store::{self, Expect, Op, Record, RecordKey, RoomKey, Score};

const PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
pub(super) struct Records {
    records: BTreeMap<RecordKey, Record>,
    due: BTreeMap<RecordKey, Duration>,
    pub scores: Scores,
}

impl Records {
    pub fn get(&self, key: &RecordKey) -> Option<Record> {
        self.records.get(key).cloned()
    }

    pub fn collection<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Record> {
        let from_first = self.records.range(RecordKey::new(name, "")..);
        from_first.take_while(move |(key, _)| key.collection == name).map(|(_, record)| record)
    }

    /// What would put the same records into another store.
    pub fn as_ops(&self) -> Vec<Op> {
        let put = |(key, record): (&RecordKey, &Record)| Op::Put {
            key: key.clone(),
            expect: Expect::Anything,
            stamp: record.stamp.clone(),
            value: Some(record.value.clone()),
            due: None,
        };
        self.records.iter().map(put).collect()
    }

    /// Applies all of the ops, or none if one expects what is not so.
    pub fn apply(&mut self, ops: Vec<Op>, now: Duration) -> bool {
        let holds = |op: &Op| match op {
            Op::Put { key, expect, .. } | Op::Delete { key, expect } => {
                *expect == Expect::Anything || *expect == unchanged(self.records.get(key))
            }
            _ => true,
        };
        if !ops.iter().all(holds) {
            return false;
        }
        for op in ops {
            match op {
                Op::Put { key, stamp, value, due, .. } => {
                    let value =
                        value.or(self.get(&key).map(|record| record.value)).unwrap_or(UNWRITTEN.into());
                    self.due.remove(&key);
                    self.due.extend(due.map(|due| (key.clone(), now + due)));
                    self.records.insert(key.clone(), Record { id: key.id, stamp, value });
                }
                Op::Delete { key, .. } => {
                    self.due.remove(&key);
                    self.records.remove(&key);
                }
                Op::Score { board, user, name, value, rule } => {
                    self.scores.count(board, Score { user, name, value }, rule)
                }
                op => unreachable!("no room asks for {op:?}"),
            }
        }
        true
    }

    pub fn take_due(&mut self, collection: &str, now: Duration, again: Duration) -> Vec<Record> {
        let from_first = self.due.range_mut(RecordKey::new(collection, "")..);
        let due =
            from_first.take_while(|(key, _)| key.collection == collection).filter(|(_, due)| **due <= now);
        let take = |(key, due): (&RecordKey, &mut Duration)| {
            *due = now + again;
            self.records[key].clone()
        };
        due.map(take).collect()
    }
}

pub(super) type PendingOrder = (RoomKey, Order, oneshot::Sender<Outcome>);

pub(super) struct TestStore {
    games: Vec<Blueprint>,
    pub records: RefCell<Records>,
    pub now: Cell<Duration>,
    /// How long each operation takes.
    pub delay: Cell<Duration>,
    pub down_until: Cell<Duration>,
    /// How far the date is ahead of the clock.
    skipped: Cell<Duration>,
    /// The scores and the date as rooms read them, unless the store is down. Their work must be `Send`, and this is not.
    shown: Arc<Mutex<Option<(Scores, SystemTime)>>>,
    orders: RefCell<VecDeque<PendingOrder>>,
    rng: RefCell<Rng>,
    last_id: Cell<u64>,
}

impl TestStore {
    pub fn new(games: Vec<Blueprint>, seed: u64) -> Self {
        let (records, now, delay, down_until, orders, last_id, skipped, shown) = Default::default();
        let rng = RefCell::new(Rng::new(seed));
        Self { games, records, now, delay, down_until, orders, last_id, skipped, shown, rng }.serving_ranks()
    }

    /// The same store, under another build.
    pub fn for_games(&self, games: Vec<Blueprint>) -> Self {
        Self {
            games,
            records: self.records.clone(),
            now: self.now.clone(),
            delay: self.delay.clone(),
            down_until: self.down_until.clone(),
            orders: RefCell::default(),
            rng: self.rng.clone(),
            last_id: self.last_id.clone(),
            skipped: self.skipped.clone(),
            shown: self.shown.clone(),
        }
        .serving_ranks()
    }

    fn serving_ranks(self) -> Self {
        for game in &self.games {
            let shown = self.shown.clone();
            game.read_ranks_with(Arc::new(move |query| {
                let ranks = shown.lock().as_ref().map(|(scores, date)| scores.ranks(&query, *date));
                Box::pin(std::future::ready(ranks))
            }));
        }
        self
    }

    /// Runs `poll`, in which rooms' work reads the scores as they are now.
    pub fn showing_scores(&self, poll: impl FnOnce()) {
        *self.shown.lock() = self.is_up().then(|| (self.records.borrow().scores.clone(), self.date()));
        poll();
        *self.shown.lock() = None;
    }

    pub fn ranks(&self, query: &Query) -> Vec<Rank> {
        self.records.borrow().scores.ranks(query, self.date())
    }

    pub fn skip_days(&self, days: u32) {
        self.skipped.set(self.skipped.get() + Duration::from_secs(24 * 60 * 60) * days);
    }

    pub fn is_up(&self) -> bool {
        self.now.get() >= self.down_until.get()
    }

    pub fn next_order(&self) -> Option<PendingOrder> {
        self.orders.borrow_mut().pop_front()
    }

    /// The node polls its tasks in every frame, so nothing is woken.
    async fn wait(&self, duration: Duration) {
        let until = self.now.get() + duration;
        poll_fn(|_| if self.now.get() >= until && self.is_up() { Poll::Ready(()) } else { Poll::Pending })
            .await;
    }

    /// Runs an operation in the middle of the delay, so that a crash can come on either side of it.
    async fn operate<T>(&self, operation: impl FnOnce(&mut Records) -> T) -> store::Result<T> {
        self.wait(self.delay.get() / 2).await;
        let output = operation(&mut self.records.borrow_mut());
        self.wait(self.delay.get() / 2).await;
        Ok(output)
    }
}

impl Catalog for TestStore {
    fn blueprints(&self) -> impl Iterator<Item = &Blueprint> {
        self.games.iter()
    }

    fn date(&self) -> SystemTime {
        date_after(self.now.get() + self.skipped.get())
    }

    fn unique_bits(&self) -> u128 {
        // They rise, so that records which are named by them are in the order of their making.
        self.last_id.set(self.last_id.get() + 1);
        u128::from(self.last_id.get()) << 64 | u128::from(self.rng.borrow_mut().range(0..u64::MAX))
    }
}

impl Access for TestStore {
    async fn read(&self, keys: &[RecordKey]) -> store::Result<Vec<Option<Record>>> {
        self.operate(|records| keys.iter().map(|key| records.get(key)).collect()).await
    }

    async fn commit(&self, ops: Vec<Op>) -> store::Result<bool> {
        self.operate(|records| records.apply(ops, self.now.get())).await
    }

    async fn ask(&self, room: &RoomKey, order: Order) -> Outcome {
        let (answer, outcome) = oneshot::channel();
        self.orders.borrow_mut().push_back((room.clone(), order, answer));
        outcome.await.unwrap_or(Outcome::Unavailable)
    }

    async fn pause(&self) {
        self.wait(PAUSE).await;
    }
}
