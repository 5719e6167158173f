//! A store on the virtual clock, and the way to it and to the rooms for the rules in `lasting`.

use std::cell::{Cell, Ref, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tickwire_protocol::{Data, json};
use tickwire_room::Rng;
use tickwire_room::boards::{Query, Rank};
use tickwire_room::host::{Blueprint, UNWRITTEN, read_profile};
use tokio::sync::oneshot;

use super::records::Records;
use super::scores::{Scores, date_after};
use crate::lasting::{Access, Catalog, Order, Outcome, Stamp, effect_collection, profiles};
use crate::store::{self, Expect, Op, Record, RecordKey, RoomKey};

const PAUSE: Duration = Duration::from_millis(50);

pub(super) type PendingOrder = (RoomKey, Order, oneshot::Sender<Outcome>);

pub(super) struct TestStore {
    games: Vec<Blueprint>,
    records: RefCell<Records>,
    now: Cell<Duration>,
    /// How long each operation takes.
    delay: Cell<Duration>,
    down_until: Cell<Duration>,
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

    pub fn now(&self) -> Duration {
        self.now.get()
    }

    pub fn set_now(&self, now: Duration) {
        self.now.set(now);
    }

    pub fn delay(&self) -> Duration {
        self.delay.get()
    }

    pub fn set_delay(&self, delay: Duration) {
        self.delay.set(delay);
    }

    pub fn stop_until(&self, until: Duration) {
        self.down_until.set(until);
    }

    pub fn records(&self) -> Ref<'_, Records> {
        self.records.borrow()
    }

    pub fn restore(&self, records: Records) {
        self.records.replace(records);
    }

    /// As [`Records::apply`], with no delay.
    pub fn apply_now(&self, ops: Vec<Op>) -> bool {
        self.records.borrow_mut().apply(ops, self.now())
    }

    /// As [`Records::take_due`], with no delay.
    pub fn take_due_now(&self, collection: &str, again: Duration) -> Vec<Record> {
        self.records.borrow_mut().take_due(collection, self.now(), again)
    }

    #[track_caller]
    pub fn profile<P: Data>(&self, user: &str) -> Option<P> {
        let record = self.records.borrow().get(&profiles::key(&json::stored_name::<P>(), user));
        let record = record.filter(|record| *record.value != *UNWRITTEN)?;
        Some(read_profile(&record.value).expect("the stored profile cannot be read"))
    }

    pub fn set_profile<P: Data>(&self, user: &str, profile: &P) {
        let key = profiles::key(&json::stored_name::<P>(), user);
        let mut records = self.records.borrow_mut();
        let is_free = records.get(&key).is_none_or(|it| Stamp::parse(&it.stamp).into_holder().is_none());
        assert!(is_free, "a room holds the profile of {user:?}; change it there");
        let put = profiles::put(self, key, Expect::Anything, &json::to_stored(profile));
        records.apply(vec![put], self.now.get());
    }

    /// Stores a profile as held by a seat that has this stamp.
    pub fn set_held_profile(&self, (name, user): (&str, &str), stamp: String, json: String) {
        let (key, value) = (profiles::key(name, user), Some(json.into()));
        let put = Op::Put { key, expect: Expect::Anything, stamp, value, due: None };
        self.records.borrow_mut().apply(vec![put], self.now.get());
    }

    #[track_caller]
    pub fn effects<E: Data>(&self) -> Vec<E> {
        let (records, name) = (self.records.borrow(), effect_collection(&json::stored_name::<E>()));
        let read = |text: &str| {
            let value: serde_json::Value = serde_json::from_str(text).ok()?;
            json::from_stored(&value["effect"].to_string()).ok()
        };
        records
            .collection(&name)
            .map(|record| read(&record.value).expect("an effect cannot be read"))
            .collect()
    }

    /// Runs `poll`, in which rooms' work reads the scores as they are now.
    pub fn showing_scores(&self, poll: impl FnOnce()) {
        *self.shown.lock() = self.is_up().then(|| (self.records.borrow().scores().clone(), self.date()));
        poll();
        *self.shown.lock() = None;
    }

    pub fn ranks(&self, query: &Query) -> Vec<Rank> {
        self.records.borrow().scores().ranks(query, self.date())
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
