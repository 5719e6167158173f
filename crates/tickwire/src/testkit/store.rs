//! A store on the virtual clock, and the way to it and to the rooms for the rules in `lasting`.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use tickwire_room::Rng;
use tickwire_room::host::{Blueprint, UNWRITTEN};
use tokio::sync::oneshot;

use crate::lasting::leases::unchanged;
use crate::lasting::{Access, Catalog, Order, Outcome};
use crate::store::{self, Expect, Op, Record, RecordKey, RoomKey};

const PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
pub(super) struct Records {
    records: BTreeMap<RecordKey, Record>,
    due: BTreeMap<RecordKey, Duration>,
    /// Those that are not on records, in order.
    other_ops: Vec<Op>,
}

impl Records {
    pub fn get(&self, key: &RecordKey) -> Option<Record> {
        self.records.get(key).cloned()
    }

    pub fn collection<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Record> {
        let from_first = self.records.range(RecordKey::new(name, "")..);
        from_first.take_while(move |(key, _)| key.collection == name).map(|(_, record)| record)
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
                op => self.other_ops.push(op),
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
    orders: RefCell<VecDeque<PendingOrder>>,
    rng: RefCell<Rng>,
    last_id: Cell<u64>,
}

impl TestStore {
    pub fn new(games: Vec<Blueprint>, seed: u64) -> Self {
        let (records, now, delay, down_until, orders, last_id) = Default::default();
        Self { games, records, now, delay, down_until, orders, last_id, rng: RefCell::new(Rng::new(seed)) }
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
        }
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
