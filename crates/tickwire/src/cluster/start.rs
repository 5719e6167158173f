//! Starts a room that this node has claimed, from its checkpoint or from nothing.

use std::sync::Arc;

use tickwire_room::host::{LoadError, Restore, RoomOrder, Setup};

use super::{Place, Wanted};
use crate::lasting::{leases, made_rooms};
use crate::limits::Charge;
use crate::random::random;
use crate::runtime::{HostedRoom, RoomHandle, Rooms, Start};
use crate::store::{Change, Store, StoredCheckpoint, WriteOutcome};

/// What a new room is made with.
#[derive(Default)]
pub(super) struct Making {
    /// What it counts as against the address that asked for it.
    pub maker: Option<Charge>,
    pub order: Option<RoomOrder>,
}

pub(super) async fn load(
    rooms: &Rooms,
    store: &dyn Store,
    room: RoomHandle,
    stored: StoredCheckpoint,
) -> Place {
    let StoredCheckpoint { bytes, is_final, expired } = stored;
    let (game, restore) = (room.game().clone(), Restore { epoch: room.epoch(), crashed: !is_final });
    let (mut machine, bytes) =
        match off_runtime(move || Ok((game.blueprint().load(&bytes, restore)?, bytes))).await {
            Ok(loaded) => loaded,
            Err(error) => return keep_unloadable(store, &room, &error).await,
        };
    let keys = leases::keys_held(room.game().blueprint().profile_name(), &machine.leases());
    let records = if keys.is_empty() { Ok(Vec::new()) } else { store.read(&keys).await };
    let Ok(profiles) = records.map(leases::by_stamp) else {
        tell(store, &room, Change::Release(None)).await;
        return Place::Wait;
    };
    let restore = move || machine.restore_profiles(|stamp| profiles.get(stamp).cloned()).map(|()| machine);
    let machine = match off_runtime(restore).await {
        Ok(machine) => machine,
        Err(error) => return keep_unloadable(store, &room, &error).await,
    };
    if expired && !room.game().is_persistent() {
        tracing::info!(room = %room.key(), "nobody came back to a stored room, so it is being closed");
        rooms.start(HostedRoom::new(room, machine, bytes, Start::Expired));
        return Place::Wait;
    }
    tracing::info!(room = %room.key(), crashed = !is_final, "loaded a room from its checkpoint");
    Place::Here(rooms.start(HostedRoom::new(room, machine, bytes, Start::Loaded)))
}

async fn keep_unloadable(store: &dyn Store, room: &RoomHandle, error: &LoadError) -> Place {
    if room.game().is_persistent() {
        tracing::error!(room = %room.key(), "cannot load the checkpoint: {error}; it is kept, and the room stays shut");
        tell(store, room, Change::Release(None)).await;
        return Place::Unloadable;
    }
    tracing::error!(room = %room.key(), "cannot load the checkpoint: {error}; it is kept under `unloadable`");
    if tell(store, room, Change::SetAside).await {
        tell(store, room, Change::Remove).await;
        return Place::Absent;
    }
    tell(store, room, Change::Release(None)).await;
    Place::unavailable("the server cannot write to its store")
}

pub(super) async fn create(
    rooms: &Rooms,
    store: &dyn Store,
    room: RoomHandle,
    wanted: &Wanted,
    Making { maker, order }: Making,
) -> Place {
    let spend_order = order.as_ref().map(|order| made_rooms::spend(&order.id));
    let (Wanted { key, private, metadata, .. }, game) = (wanted.clone(), room.game().clone());
    let setup = Setup {
        id: key.id,
        seed: u64::from_le_bytes(random()),
        epoch: room.epoch(),
        private,
        metadata: if order.is_some() { Default::default() } else { metadata },
        order,
    };
    match off_runtime(move || {
        game.blueprint().create(setup).and_then(|machine| Ok((machine.save()?, machine)))
    })
    .await
    {
        Ok((bytes, machine)) => Place::Here(
            rooms.start(HostedRoom::new(room, machine, bytes, Start::Made(maker)).storing_first(spend_order)),
        ),
        Err(close) => {
            tell(store, &room, Change::Remove).await;
            // An order that cannot be met is not tried for ever. What its players carry is in their reservations.
            if let Some(op) = spend_order {
                let _ = store.commit(vec![op]).await;
            }
            Place::Refused(close)
        }
    }
}

/// Returns whether the change was stored.
async fn tell(store: &dyn Store, room: &RoomHandle, change: Change) -> bool {
    let outcome = store.write(Arc::new([room.write(change)])).await.map(|mut outcomes| outcomes.pop());
    if let Err(error) | Ok(Some(WriteOutcome::Failed(error) | WriteOutcome::Hidden(error))) = &outcome {
        tracing::error!(room = %room.key(), "{error}");
    }
    outcome == Ok(Some(WriteOutcome::Stored))
}

/// Making or loading a large world takes long enough to delay heartbeats and other rooms' ticks.
pub(super) async fn off_runtime<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(job).await {
        Ok(output) => output,
        // Blueprints contain a game's panics, so this is the runtime shutting down.
        Err(_) => std::future::pending().await,
    }
}
