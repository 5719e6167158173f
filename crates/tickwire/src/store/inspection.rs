//! Opens a store only to read it. Opening it to serve would upgrade its format, which shuts older versions out.

use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::{Location, OwnNode, Result, Store, sqlite};

/// A store that is slower than this is left for `Store::check` to judge.
const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Inspection {
    store: Arc<dyn Store>,
    /// It comes second, so that it is deleted once the store has let go of it.
    _copy: Option<TempDir>,
}

impl Inspection {
    pub fn store(&self) -> &dyn Store {
        &*self.store
    }
}

impl Location {
    /// Servers may be using the store meanwhile.
    pub fn inspect(&self) -> Result<Inspection> {
        let Self::Sqlite(directory) = self else {
            return Ok(Inspection { store: self.open(OwnNode::visitor())?, _copy: None });
        };
        let copy = sqlite::snapshot(directory)?;
        Ok(Inspection {
            store: Self::Sqlite(copy.path().to_owned()).open(OwnNode::visitor())?,
            _copy: Some(copy),
        })
    }

    /// As [`inspect`](Self::inspect), but only if the store can be reached and has an older format.
    pub async fn inspect_if_outdated(&self) -> Option<Inspection> {
        if let Self::Sqlite(directory) = self {
            return sqlite::is_outdated(directory).then(|| self.inspect().ok())?;
        }
        let inspection = self.inspect().ok()?;
        let is_outdated = tokio::time::timeout(PATIENCE, inspection.store.is_outdated()).await;
        is_outdated.ok()?.ok()?.then_some(inspection)
    }
}
