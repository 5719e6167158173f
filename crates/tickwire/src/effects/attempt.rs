//! One try at an effect, from taking it to storing how it went.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout_at};

use super::records::{Failure, Keys, Stage, StoredEffect};
use crate::lifecycle::{Lifecycle, Phase};
use crate::store::{Expect, Op, Record, Store, json, unix_milliseconds};

/// How long after a crash another node takes an effect over.
pub(super) const LEASE: Duration = Duration::from_secs(10);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(2);
const DEADLINE: Duration = Duration::from_secs(30);
/// How long an attempt may go on once its node is handing its rooms over.
const TIME_TO_FINISH: Duration = Duration::from_secs(5);
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const STORE_RETRY: Duration = Duration::from_millis(250);
const ERROR_CHARS: usize = 1000;

/// What a handler is given.
pub(crate) struct Delivery {
    pub key: String,
    pub number: u32,
    pub game: String,
    pub room: String,
    /// As stored JSON.
    pub effect: String,
}

pub(crate) type Handler =
    Arc<dyn Fn(Delivery) -> Pin<Box<dyn Future<Output = Result<(), String>> + Send>> + Send + Sync>;

pub(super) enum Ending {
    Succeeded,
    Failed,
    /// It was not begun or not finished, through no fault of the handler's.
    Interrupted,
}

/// An effect that this node has taken.
pub(super) struct Taken {
    store: Arc<dyn Store>,
    name: String,
    keys: Keys,
    record: Record,
    lease_ends: Instant,
}

impl Taken {
    /// `asked` is when the store was asked for it.
    pub fn new(store: Arc<dyn Store>, name: &str, record: Record, asked: Instant) -> Self {
        Self {
            store,
            name: name.to_owned(),
            keys: Keys::new(name, &record.id),
            record,
            lease_ends: asked + LEASE,
        }
    }

    pub async fn attempt(mut self, handler: Handler, lifecycle: &Lifecycle) -> Ending {
        let Some(earlier) = self.begin().await else { return Ending::Interrupted };
        let stopping = async {
            lifecycle.reach(Phase::Leaving).await;
            sleep(TIME_TO_FINISH).await;
        };
        let outcome = tokio::select! {
            biased;
            outcome = self.call(handler, earlier.attempts.saturating_add(1)) => Some(outcome),
            _ = self.hold_lease() => return Ending::Interrupted,
            () = stopping => None,
        };
        match outcome {
            Some(Ok(())) => self.delete().await,
            Some(Err(error)) => self.note_failure(earlier, &error).await,
            None => {
                let _ = self.store.commit(vec![self.keep_for(Duration::ZERO)]).await;
                Ending::Interrupted
            }
        }
    }

    /// Gives its earlier failures. A retry is marked as begun, so that the dashboard cannot start a second beside it.
    async fn begin(&mut self) -> Option<Failure> {
        let mut earlier = None;
        if Stage::of(&self.record.stamp).is_some() {
            let stamp = Stage::Retrying.new_stamp();
            let mark = self.keys.reschedule(&self.record.stamp, stamp.clone(), LEASE);
            self.store.commit(vec![mark]).await.ok().filter(|&is_ours| is_ours)?;
            self.record.stamp = stamp;
            earlier = self.store.read(std::slice::from_ref(&self.keys.failure)).await.ok()?.pop().flatten();
        }
        let earlier = earlier.and_then(|record| serde_json::from_str(&record.value).ok());
        (Instant::now() < self.lease_ends).then(|| earlier.unwrap_or_default())
    }

    async fn call(&self, handler: Handler, number: u32) -> Result<(), String> {
        let StoredEffect { game, room, effect } = serde_json::from_str(&self.record.value)
            .map_err(|error| format!("this build cannot read it: {error}"))?;
        let delivery =
            Delivery { key: self.record.id.clone(), number, game, room, effect: effect.get().to_owned() };
        // A task of its own contains a panic. The set ends it when this future is dropped.
        let mut task = JoinSet::new();
        task.spawn(async move { handler(delivery).await });
        match timeout_at(Instant::now() + DEADLINE, task.join_next()).await.ok().flatten() {
            Some(Ok(outcome)) => outcome,
            Some(Err(panic)) => Err(format!("the handler's {panic}")),
            None => Err(format!("the handler took more than {DEADLINE:?}")),
        }
    }

    fn keep_for(&self, time: Duration) -> Op {
        self.keys.reschedule(&self.record.stamp, self.record.stamp.clone(), time)
    }

    /// Returns once another node may have the effect.
    async fn hold_lease(&self) -> Option<Infallible> {
        let mut ends = self.lease_ends;
        loop {
            let renew = async {
                sleep(RENEWAL_INTERVAL).await;
                (Instant::now(), self.store.commit(vec![self.keep_for(LEASE)]).await)
            };
            match timeout_at(ends, renew).await.ok()? {
                (asked, Ok(true)) => ends = asked + LEASE,
                (_, Ok(false)) => return None,
                (_, Err(_)) => {}
            }
        }
    }

    async fn delete(&self) -> Ending {
        let delete = |key, expect| Op::Delete { key, expect };
        let Keys { effect, failure } = &self.keys;
        let mut never_failed = Stage::of(&self.record.stamp).is_none();
        loop {
            let ops = match never_failed {
                true => vec![delete(effect.clone(), Expect::Stamp(self.record.stamp.clone()))],
                false => {
                    vec![delete(effect.clone(), Expect::Anything), delete(failure.clone(), Expect::Anything)]
                }
            };
            match self.store.commit(ops).await {
                Ok(true) => return Ending::Succeeded,
                Ok(false) => never_failed = false,
                Err(_) => sleep(STORE_RETRY).await,
            }
        }
    }

    /// If this cannot be stored, the effect is due again when its lease ends.
    async fn note_failure(&self, earlier: Failure, error: &str) -> Ending {
        let (attempts, now) = (earlier.attempts.saturating_add(1), unix_milliseconds());
        let (wait, error) = (wait_after(attempts), error.chars().take(ERROR_CHARS).collect::<String>());
        tracing::warn!(effect = self.name, key = ?self.record.id, attempts, ?error, "an effect failed, and is tried again in {wait:.0?}");
        let first_failed = if earlier.attempts == 0 { now } else { earlier.first_failed };
        let failure = Failure { attempts, error, first_failed, next_attempt: now + wait.as_millis() as u64 };
        let (stamp, value) = (Stage::Waiting.new_stamp(), Some(json(&failure).into()));
        let ops = vec![
            self.keys.reschedule(&self.record.stamp, stamp.clone(), wait),
            Op::Put { key: self.keys.failure.clone(), expect: Expect::Anything, stamp, value, due: None },
        ];
        let _ = self.store.commit(ops).await;
        Ending::Failed
    }
}

/// Doubles with each failure. Chance takes up to a quarter off, so that effects which failed together do not return together.
fn wait_after(attempts: u32) -> Duration {
    let doubled = FIRST_WAIT.saturating_mul(2u32.saturating_pow(attempts - 1));
    doubled.min(LONGEST_WAIT).mul_f64(1.0 - fastrand::f64() / 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::SqliteStore;

    #[tokio::test(start_paused = true)]
    async fn a_handler_that_hangs_is_dropped_at_its_time_limit() {
        let store = Arc::new(SqliteStore::open(":memory:".as_ref(), Duration::MAX).unwrap());
        let value = r#"{"game":"casino","room":"a","effect":7}"#.into();
        let taken = Taken::new(
            store,
            "Payout",
            Record { id: "key".into(), stamp: "new".into(), value },
            Instant::now(),
        );
        let lock = Arc::new(tokio::sync::Mutex::new(()));
        let wanted = lock.clone();
        let hang: Handler = Arc::new(move |_| {
            let held = wanted.clone().try_lock_owned().unwrap();
            Box::pin(async { std::future::pending::<Result<(), String>>().await.inspect(|()| drop(held)) })
        });
        assert_eq!(taken.call(hang, 1).await, Err("the handler took more than 30s".into()));
        assert!(tokio::time::timeout(DEADLINE, lock.lock()).await.is_ok());
    }

    #[test]
    fn the_wait_doubles_up_to_five_minutes_and_stays_there() {
        for (attempts, most) in [(1, 1.0), (2, 2.0), (5, 16.0), (10, 300.0), (u32::MAX, 300.0)] {
            assert!((most * 0.75..=most).contains(&wait_after(attempts).as_secs_f64()), "{attempts}");
        }
    }
}
