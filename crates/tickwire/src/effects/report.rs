//! What an operator sees of effects, and can do about them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::RawValue;

use super::attempt::Ending;
use super::records::{FAILURES, Failure, Keys, Stage, StoredEffect};
use crate::lasting::{EFFECTS, effect_collection};
use crate::store::{self, Store};

/// Of one type.
const MAX_LISTED: usize = 100;

/// The figures for one type of effect.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Tally {
    /// Whether this node has a handler for it.
    pub handled: bool,
    /// These two are of the whole store, as last counted. The failing are among the pending.
    pub pending: u64,
    pub failing: u64,
    /// These two count this node's attempts.
    pub succeeded: u64,
    pub failed: u64,
}

#[derive(Serialize)]
pub(crate) struct FailingEffect {
    key: String,
    game: String,
    room: String,
    effect: Box<RawValue>,
    running: bool,
    #[serde(flatten)]
    failure: Failure,
}

pub(crate) enum Retry {
    Due,
    Running,
    NotFailing,
}

pub(crate) struct EffectReport {
    store: Arc<dyn Store>,
    tallies: Mutex<BTreeMap<String, Tally>>,
}

impl EffectReport {
    pub fn new<'a>(store: Arc<dyn Store>, handled: impl Iterator<Item = &'a String>) -> Arc<Self> {
        let tallies =
            handled.map(|name| (name.clone(), Tally { handled: true, ..Tally::default() })).collect();
        Arc::new(Self { store, tallies: Mutex::new(tallies) })
    }

    pub fn tallies(&self) -> BTreeMap<String, Tally> {
        self.tallies.lock().clone()
    }

    pub(super) fn note(&self, name: &str, ending: Ending) {
        match (self.tallies.lock().get_mut(name), ending) {
            (Some(tally), Ending::Succeeded) => tally.succeeded += 1,
            (Some(tally), Ending::Failed) => tally.failed += 1,
            _ => {}
        }
    }

    /// Brings the tallies up to date with the store, which may hold types that this build does not have.
    pub async fn count(&self) -> store::Result<()> {
        let collections = self.store.collections().await?;
        let mut counts = BTreeMap::new();
        for name in collections.iter().filter_map(|collection| collection.strip_prefix(EFFECTS)) {
            let pending = self.store.count(&effect_collection(name)).await?;
            counts.insert(name.to_owned(), (pending, self.store.count(&format!("{FAILURES}{name}")).await?));
        }
        let mut tallies = self.tallies.lock();
        tallies.retain(|_, tally| tally.handled);
        tallies.values_mut().for_each(|tally| (tally.pending, tally.failing) = (0, 0));
        for (name, counted) in counts {
            let tally = tallies.entry(name).or_default();
            (tally.pending, tally.failing) = counted;
        }
        Ok(())
    }

    pub(super) async fn warn_of_unhandled(&self) {
        let _ = self.count().await;
        for (effect, Tally { pending, .. }) in self.tallies().into_iter().filter(|(_, tally)| !tally.handled)
        {
            tracing::warn!(
                effect,
                pending,
                "the store has effects that this build has no handler for; they wait for one that has"
            );
        }
    }

    /// The first of a type's failing effects, by key.
    pub async fn failing(&self, name: &str) -> store::Result<Vec<FailingEffect>> {
        let failures = self.store.scan(&format!("{FAILURES}{name}"), "", MAX_LISTED).await?;
        let keys: Vec<_> = failures.iter().map(|failure| Keys::new(name, &failure.id).effect).collect();
        let effects = self.store.read(&keys).await?;
        let describe = |(failure, record): (store::Record, Option<store::Record>)| {
            let record = record?;
            let whole = || {
                Some(StoredEffect {
                    game: String::new(),
                    room: String::new(),
                    effect: serde_json::from_str(&record.value).ok()?,
                })
            };
            let StoredEffect { game, room, effect } =
                serde_json::from_str(&record.value).ok().or_else(whole)?;
            let running = Stage::of(&record.stamp) == Some(Stage::Retrying);
            let failure = serde_json::from_str(&failure.value).unwrap_or_default();
            Some(FailingEffect { key: record.id, game, room, effect, running, failure })
        };
        Ok(failures.into_iter().zip(effects).filter_map(describe).collect())
    }

    /// Ends a failing effect's wait.
    pub async fn retry(&self, name: &str, key: &str) -> store::Result<Retry> {
        let keys = Keys::new(name, key);
        let record = self.store.read(std::slice::from_ref(&keys.effect)).await?.pop().flatten();
        let Some((stage, stamp)) = record.and_then(|record| Some((Stage::of(&record.stamp)?, record.stamp)))
        else {
            return Ok(Retry::NotFailing);
        };
        let make_due = keys.reschedule(&stamp, Stage::Waiting.new_stamp(), Duration::ZERO);
        let is_due = stage == Stage::Waiting && self.store.commit(vec![make_due]).await?;
        Ok(if is_due { Retry::Due } else { Retry::Running })
    }
}
