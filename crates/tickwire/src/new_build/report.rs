//! What the `check` command finds.

use std::collections::BTreeMap;

use super::admission::abandoned;
use super::dataset::{Build, Dataset, Name};
use super::schemas::Schema;
use super::trial::{Depth, Failure, Trial};
use crate::lasting::{effect_collection, profiles};
use crate::store::{self, Store};

#[derive(Default)]
pub(crate) struct CheckReport {
    lines: Vec<String>,
    read: u64,
    has_failures: bool,
    would_be_refused: bool,
}

/// Reads everything in the store that this build would, and changes nothing.
pub(crate) async fn check(store: &dyn Store, build: &Build) -> store::Result<CheckReport> {
    let (stored, mut report) = (Schema::read_all(store).await?, CheckReport::default());
    for dataset in build.datasets() {
        let schemas = Vec::from_iter(stored.iter().filter(|schema| schema.dataset == dataset.name).cloned());
        report.add(dataset, &Trial::run(store, dataset, &schemas, Depth::Whole).await?);
    }
    let unread = contents(store).await?.into_iter().filter(|(name, _)| !build.reads(name));
    report.lines.extend(unread.map(|(name, count)| format!("{name}: {count} that this build does not use")));
    for fault in abandoned(store, build, &stored).await? {
        (report.has_failures, report.would_be_refused) = (true, true);
        report.lines.push(fault);
    }
    Ok(report)
}

/// How many rooms, profiles and effects the store has, by dataset.
async fn contents(store: &dyn Store) -> store::Result<BTreeMap<Name, u64>> {
    let mut counts = BTreeMap::new();
    for entry in store.room_entries().await?.into_iter().filter(|entry| entry.set_aside_in.is_none()) {
        *counts.entry(Name::Rooms(entry.key.game)).or_default() += 1;
    }
    for collection in store.collections().await? {
        let after = |prefix: &str| collection.strip_prefix(prefix).map(str::to_owned);
        let profiles = after(profiles::COLLECTION_PREFIX).map(Name::Profiles);
        if let Some(name) = profiles.or(after(&effect_collection("")).map(Name::Effects)) {
            counts.insert(name, store.count(&collection).await?);
        }
    }
    Ok(counts)
}

impl CheckReport {
    fn add(&mut self, dataset: &Dataset, trial: &Trial) {
        let (Dataset { name, writers, .. }, Trial { read, failed, failures, .. }) = (dataset, trial);
        if *read > 0 {
            self.lines.push(format!("{name}: {} of {read} can be read", read - failed));
        }
        for (reason, Failure { count, example, .. }) in failures {
            self.lines.push(format!("  {count} cannot, such as {example:?}: {reason}"));
        }
        let is_lasting = !matches!(name, Name::Rooms(_)) || !writers.is_empty();
        self.read += read;
        self.has_failures |= *failed > 0;
        self.would_be_refused |= is_lasting && trial.fault().is_some();
    }

    pub fn is_clear(&self) -> bool {
        !self.has_failures
    }

    pub fn text(&self) -> String {
        let verdict = if self.would_be_refused {
            "This build would lose lasting data, so it must not be deployed."
        } else if self.has_failures {
            "This build would start. What it cannot read would be kept, and not used."
        } else if self.read == 0 {
            "The store holds nothing that this build uses."
        } else {
            "This build can read everything that it uses."
        };
        self.lines.iter().map(|line| format!("{line}\n")).collect::<String>() + verdict
    }
}
