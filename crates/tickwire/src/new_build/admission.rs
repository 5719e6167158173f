//! Keeps a build from starting on a store whose lasting data it would lose.
//!
//! Most builds are cleared by the stored schemas alone. Where those leave doubt the values themselves are read, so a build is
//! refused only for a value that is really there.

use std::collections::{BTreeMap, BTreeSet};

use super::dataset::{Build, Dataset, Name, Reader};
use super::schemas::Schema;
use super::trial::{Depth, Trial, rooms_of};
use crate::error::ServerError;
use crate::store::{self, Location, Store};

/// Fails if this build would lose anything, and otherwise records its schemas.
pub(crate) async fn admit(store: &dyn Store, build: &Build) -> Result<(), ServerError> {
    let news = judge(store, build).await??;
    // A store that is full must still serve. What a later build cannot read is then refused when it is loaded, and still kept.
    if !news.is_empty()
        && let Err(error) = store.commit(news.iter().map(Schema::put).collect()).await
    {
        tracing::warn!("cannot record this build's schemas, so run `check` before the next deploy: {error}");
    }
    Ok(())
}

/// Opening a store upgrades its format. So one of an older format is judged first, and if this build is refused, the build
/// before it can still run there. Any trouble with the store is left for opening it to explain.
pub(crate) async fn refuse_before_upgrading(location: &Location, build: &Build) -> Result<(), ServerError> {
    let Some(inspection) = location.inspect_if_outdated().await else { return Ok(()) };
    judge(inspection.store(), build).await.map_or(Ok(()), |verdict| verdict.map(drop))
}

/// Gives the schemas that the store has yet to be told of, or the refusal. It changes nothing.
async fn judge(store: &dyn Store, build: &Build) -> store::Result<Result<Vec<Schema>, ServerError>> {
    let stored = Schema::read_all(store).await?;
    let (mut faults, mut known) = (abandoned(store, build, &stored).await?, BTreeMap::new());
    for dataset in build.datasets() {
        let own = dataset.reader.description();
        let mut schemas =
            Vec::from_iter(stored.iter().filter(|schema| schema.dataset == dataset.name).cloned());
        if let Some(depth) = depth_needed(dataset, &schemas) {
            let trial = Trial::run(store, dataset, &schemas, depth).await?;
            if let Some((reason, failure)) = trial.fault() {
                faults.push(format!("{}, such as {:?}: {reason}", dataset.name, failure.example));
            } else if depth == Depth::UntilFault {
                let of_rooms =
                    |game| trial.headers.iter().map(move |header| Schema::new(&dataset.name, game, header));
                schemas.extend(dataset.writers.iter().flat_map(|game| of_rooms(game)));
                known.extend(schemas.into_iter().map(|schema| (schema.id(), schema.tried_by(&own))));
            }
        }
        // This build is about to write, so no earlier trial vouches for its schema.
        let written = dataset.writers.iter().map(|game| Schema::new(&dataset.name, game, &own));
        known.extend(written.map(|schema| (schema.id(), schema)));
    }
    Ok(if faults.is_empty() {
        Ok(known.into_values().filter(|schema| !stored.contains(schema)).collect())
    } else {
        Err(ServerError(format!(
            "this build would lose stored data, so it has not started and has changed none; `check` tries all of it\n  {}",
            faults.join("\n  ")
        )))
    })
}

/// How much of a dataset must be read to clear this build, if any.
fn depth_needed(dataset: &Dataset, schemas: &[Schema]) -> Option<Depth> {
    let (reader, own) = (&dataset.reader, dataset.reader.description());
    let is_cleared = |schema: &Schema| {
        let theirs = schema.description();
        theirs == own || schema.was_tried_by(&own) || reader.always_reads(&theirs)
    };
    match reader {
        Reader::Rooms(game) if !game.settings().persistent => None,
        // Rooms may be older than the record of schemas, but each has its own.
        Reader::Rooms(_) if schemas.is_empty() => Some(Depth::UntilFault),
        _ if !schemas.iter().all(is_cleared) => Some(Depth::UntilFault),
        _ => reader.holds_serde().then_some(Depth::Sample),
    }
}

/// Describes what one of this build's games stored to last, and now would not keep or use: profiles or effects that it has
/// no type for, and rooms that were persistent.
pub(super) async fn abandoned(
    store: &dyn Store,
    build: &Build,
    schemas: &[Schema],
) -> store::Result<Vec<String>> {
    let mut faults = Vec::new();
    for (dataset, game) in BTreeSet::from_iter(schemas.iter().map(|schema| (&schema.dataset, &schema.game))) {
        let Some(blueprint) = build.game(game) else { continue };
        let is_dropped = |name: &str| blueprint.dropped().iter().any(|dropped| dropped == name);
        match dataset {
            Name::Profiles(name) | Name::Effects(name)
                if !build.reads(dataset)
                    && !is_dropped(name)
                    && store.count(&dataset.collection().unwrap_or_default()).await? > 0 =>
            {
                faults.push(format!(
                    "{dataset}: the game {game:?} stored some, and this build has no type of that name; put \
                     #[net(stored_as = \"{name}\")] on the type that takes its place, or #[net(dropped = \"{name}\")] on \
                     the game's struct to leave them unused"
                ));
            }
            Name::Rooms(_)
                if !blueprint.settings().persistent
                    && !is_dropped("persistent")
                    && has_persistent_room(store, game).await? =>
            {
                faults.push(format!(
                    "{dataset}: some are persistent, and in this build they would end once empty; set `persistent: true` \
                     again, or put #[net(dropped = \"persistent\")] on the game's struct to let them end"
                ));
            }
            _ => {}
        }
    }
    Ok(faults)
}

async fn has_persistent_room(store: &dyn Store, game: &str) -> store::Result<bool> {
    for entry in rooms_of(store, game).await? {
        if store.export_room(&entry).await?.is_some_and(|room| room.expires.is_none()) {
            return Ok(true);
        }
    }
    Ok(false)
}
