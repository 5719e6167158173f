//! Judges a new build as a starting server would, on a real store that holds a test's data.

use std::path::Path;
use std::time::Duration;

use tickwire_room::host::Blueprint;

use crate::error::ServerError;
use crate::new_build::{Build, admit};
use crate::store::{Archive, Op, RecordStore, RoomEntry, RoomKey, SqliteStore, StoredRoom};

/// `earlier` are the builds that wrote the `rooms` and `records`, oldest first.
pub(super) fn judge(
    earlier: &[Build],
    (rooms, records): (Vec<(RoomKey, Vec<u8>)>, Vec<Op>),
    new: &Build,
) -> Result<(), ServerError> {
    let stored = |(key, bytes): (RoomKey, Vec<u8>)| {
        let game = earlier.iter().rev().find_map(|build| build.game(&key.game));
        let is_persistent = game.map(Blueprint::settings).is_some_and(|settings| settings.persistent);
        let expires = (!is_persistent).then_some(0);
        (RoomEntry { key, set_aside_in: None }, StoredRoom { bytes, expires, ..StoredRoom::default() })
    };
    let rooms = rooms.into_iter().map(stored).collect();
    let judge = async {
        let store = SqliteStore::open(Path::new(":memory:"), Duration::ZERO)?;
        for build in earlier {
            admit(&store, build).await?;
        }
        store.import_rooms(rooms).await?;
        store.commit(records).await?;
        admit(&store, new).await
    };
    // A thread of its own, so that the test may be inside another runtime.
    let run = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(judge);
    std::thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
