//! Reads a dataset's stored values with this build's types, and changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use serde::Deserialize;
use serde_json::value::RawValue;
use tickwire_protocol::json::StoredType;
use tickwire_room::host::{Blueprint, LoadError, Reservation, Restore, UNWRITTEN, header_of};

use super::dataset::{Dataset, Name, Reader};
use super::schemas::Schema;
use crate::lasting::{leases, made_rooms};
use crate::store::{self, Record, RoomEntry, Scan, Store};

/// How many values [`Depth::Sample`] reads.
const SAMPLE: u64 = 3;
/// Reasons may quote values, and so be as many as those.
const MAX_REASONS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    /// The first few values.
    Sample,
    /// Until the first that is this build's fault.
    UntilFault,
    /// Every value, and for rooms the `loaded` hook too.
    Whole,
}

/// The values that cannot be read for one reason.
pub(super) struct Failure {
    pub count: u64,
    /// The id of the first.
    pub example: String,
    /// Whether another build wrote them properly. Otherwise they are damaged or too large, or game code panicked.
    pub is_builds_fault: bool,
}

/// What came of reading a dataset.
#[derive(Default)]
pub(super) struct Trial {
    pub read: u64,
    pub failed: u64,
    /// By reason.
    pub failures: BTreeMap<String, Failure>,
    /// The headers of the rooms that were read.
    pub headers: BTreeSet<Vec<u8>>,
}

impl Trial {
    /// `schemas` are the dataset's.
    pub async fn run(
        store: &dyn Store,
        dataset: &Dataset,
        schemas: &[Schema],
        depth: Depth,
    ) -> store::Result<Self> {
        let mut trial = Self::default();
        match &dataset.reader {
            Reader::Rooms(game) => trial.load_rooms(store, game, depth).await?,
            Reader::Json(ty) => trial.read_records(store, (dataset, ty), schemas, depth).await?,
        }
        Ok(trial)
    }

    /// The first reason that is this build's fault.
    pub fn fault(&self) -> Option<(&String, &Failure)> {
        self.failures.iter().find(|(_, failure)| failure.is_builds_fault)
    }

    /// An error is its reason, and whether that is this build's fault.
    fn note(&mut self, id: &str, outcome: Result<(), (String, bool)>, depth: Depth) -> ControlFlow<()> {
        self.read += 1;
        let mut is_first_fault = false;
        if let Err((reason, is_builds_fault)) = outcome {
            self.failed += 1;
            is_first_fault = is_builds_fault && self.fault().is_none();
            if is_first_fault || self.failures.len() < MAX_REASONS || self.failures.contains_key(&reason) {
                let first = Failure { count: 0, example: id.to_owned(), is_builds_fault };
                let failure = self.failures.entry(reason).or_insert(first);
                failure.count += 1;
                failure.is_builds_fault |= is_builds_fault;
            }
        }
        match depth {
            Depth::Sample if self.read >= SAMPLE => ControlFlow::Break(()),
            Depth::Sample | Depth::UntilFault if is_first_fault => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    }

    async fn load_rooms(&mut self, store: &dyn Store, game: &Blueprint, depth: Depth) -> store::Result<()> {
        for entry in rooms_of(store, game.name()).await? {
            let Some(room) = store.export_room(&entry).await? else { continue };
            self.headers.extend(header_of(&room.bytes));
            let restore = Restore { epoch: room.epoch.saturating_add(1), crashed: !room.is_final };
            let loaded = match game.read(&room.bytes, restore) {
                Ok(mut machine) if depth == Depth::Whole => {
                    let keys = leases::keys_held(game.profile_name(), &machine.leases());
                    let profiles = leases::by_stamp(if keys.is_empty() {
                        Vec::new()
                    } else {
                        store.read(&keys).await?
                    });
                    machine.restore_profiles(|stamp| profiles.get(stamp).cloned())
                }
                read => read.map(drop),
            };
            let outcome = loaded.map_err(|error| match error {
                LoadError::Incompatible(reason) => (reason.to_string(), true),
                _ => (error.to_string(), matches!(error, LoadError::Version(_))),
            });
            if self.note(&entry.key.id, outcome, depth).is_break() {
                break;
            }
        }
        Ok(())
    }

    async fn read_records(
        &mut self,
        store: &dyn Store,
        (Dataset { name, max_bytes, .. }, ty): (&Dataset, &StoredType),
        schemas: &[Schema],
        depth: Depth,
    ) -> store::Result<()> {
        // This build's own description says nothing of what serde reads, so it may be another build's too.
        let is_other = |description: &Vec<u8>| ty.holds_serde() || *description != ty.description();
        let others: BTreeSet<_> = schemas.iter().map(Schema::description).filter(is_other).collect();
        let collection = name.collection().unwrap_or_default();
        let mut pages = Scan::new(store, &collection);
        while let Some(page) = pages.next().await? {
            for (id, json) in page.iter().filter_map(|record| value_in(record, name)) {
                let outcome = ty.try_reading(&json).map_err(|error| {
                    (
                        error.to_string(),
                        others.iter().any(|other| StoredType::could_have_written(other, &json)),
                    )
                });
                // Such a profile is kept, and its user gets in once the limit is raised, so the build may still start.
                let too_large = || {
                    format!(
                        "as it is or as this build would store it, it is past `profile_bytes`, which is {max_bytes}"
                    )
                };
                let outcome = outcome.and_then(|bytes| {
                    (bytes.max(json.len()) <= *max_bytes).then_some(()).ok_or_else(|| (too_large(), false))
                });
                if self.note(&id, outcome, depth).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

/// A game's stored rooms, by id, without those that were set aside.
pub(super) async fn rooms_of(store: &dyn Store, game: &str) -> store::Result<Vec<RoomEntry>> {
    let mut entries = store.room_entries().await?;
    entries.retain(|entry| entry.key.game == game && entry.set_aside_in.is_none());
    entries.sort_unstable_by(|a, b| a.key.id.cmp(&b.key.id));
    Ok(entries)
}

/// The dataset's value in a record, if it has one, after what to call it. A reservation's id is a secret, so it goes by its user.
fn value_in(record: &Record, dataset: &Name) -> Option<(String, String)> {
    #[derive(Deserialize)]
    struct Effect<'a> {
        #[serde(borrow)]
        effect: &'a RawValue,
    }
    let Record { id, value, .. } = record;
    match dataset {
        Name::Rooms(_) => None,
        Name::Profiles(_) => (**value != *UNWRITTEN).then(|| (id.clone(), value.to_string())),
        Name::Effects(_) => {
            let effect = serde_json::from_str(value).map_or(&**value, |Effect { effect }| effect.get());
            Some((id.clone(), effect.to_owned()))
        }
        Name::Params(game) => {
            made_rooms::parse(value).filter(|order| order.game == *game).map(|order| (order.id, order.params))
        }
        Name::Arrivals(game) => {
            let reservation = serde_json::from_str::<Reservation>(value).ok()?;
            (reservation.game == *game).then_some((reservation.user, reservation.arrival))
        }
    }
}
