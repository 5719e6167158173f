//! Finds where a room runs. If it runs nowhere, the least loaded node loads or makes it.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tickwire_protocol::{Close, CloseCode};
use tickwire_room::host::{Blueprint, Machine, Restore, Setup};
use tokio::sync::watch;

use super::{Entry, RoomHandle};
use crate::server::{Node, Phase, random};
use crate::store::{Bid, Change, Checkpoint, Claim, Creation, NodeRecord, RoomKey, Write};
use crate::worker::Hosted;

static SERIALS: AtomicU64 = AtomicU64::new(0);

/// A room to find, and what it starts as if it has to be made.
#[derive(Clone)]
pub(crate) struct Wanted {
    pub key: RoomKey,
    pub creation: Creation,
    pub private: bool,
    pub metadata: BTreeMap<String, String>,
    /// Whose allowance a new persistent room comes out of.
    pub maker: Option<IpAddr>,
}

impl Wanted {
    pub fn existing(key: RoomKey) -> Self {
        Self { key, creation: Creation::Never, private: false, metadata: BTreeMap::new(), maker: None }
    }
}

#[derive(Clone)]
pub(crate) enum Place {
    Here(Arc<RoomHandle>),
    Elsewhere {
        owner: Arc<NodeRecord>,
        overdue: bool,
    },
    Absent,
    Refused(Close),
    /// It is changing hands; ask again shortly.
    Wait,
    /// The store is down, and the room is not here.
    Unknown,
}

pub(crate) async fn open(node: &Arc<Node>, wanted: &Wanted) -> Place {
    loop {
        let mut answer = {
            let mut entries = node.rooms.entries.lock();
            match entries.get(&wanted.key) {
                Some(Entry::Open(room)) if room.is_running() => return Place::Here(room.clone()),
                Some(Entry::Open(_)) => return Place::Wait,
                Some(Entry::Opening(answer)) => answer.clone(),
                None => {
                    let (sender, answer) = watch::channel(None);
                    entries.insert(wanted.key.clone(), Entry::Opening(answer.clone()));
                    // A task of its own, so that a player who hangs up cannot leave a claim half done.
                    tokio::spawn(resolve(node.clone(), wanted.clone(), sender));
                    answer
                }
            }
        };
        match answer.wait_for(Option::is_some).await.ok().and_then(|place| place.clone()) {
            // The one who asked would not have made it, but this caller will.
            Some(Place::Absent) if wanted.creation != Creation::Never => {}
            place => return place.unwrap_or(Place::Wait),
        }
    }
}

async fn resolve(node: Arc<Node>, wanted: Wanted, answer: watch::Sender<Option<Place>>) {
    let place = claim(&node, &wanted).await;
    if !matches!(place, Place::Here(_)) {
        node.rooms.entries.lock().remove(&wanted.key);
    }
    answer.send_replace(Some(place));
}

async fn claim(node: &Arc<Node>, wanted: &Wanted) -> Place {
    if !node.members.store_is_up() {
        return Place::Unknown;
    }
    let key = &wanted.key;
    let game = node.games.get(&key.game);
    let full = node.rooms.len() > node.options.max_rooms;
    let able = game.is_some() && !full && node.phase() < Phase::Leaving;
    let candidate = node.members.nominate(&key.game, able);
    let willing = able && (node.phase() == Phase::Serving || candidate.as_ref() == Some(&node.id));
    let bid = |quota| Bid { key, creation: wanted.creation, candidate: candidate.as_deref(), willing, quota };
    let quota = node.options.max_persistent_rooms;
    let persistent = game.is_some_and(|game| game.blueprint.settings().persistent);
    // A quota of none finds out whether the room would be new, as only a new one counts against its maker.
    let mut claim = node.store.claim(bid(persistent.then_some(0))).await;
    let mut allowance = Ok(());
    if matches!(claim, Ok(Claim::OverQuota)) {
        allowance = node.door.admit_room(wanted.maker);
        if allowance.is_ok() {
            claim = node.store.claim(bid(Some(quota))).await;
        }
    }

    let winner = match &claim {
        Ok(Claim::Won { .. }) => Some(&node.id),
        Ok(Claim::Elsewhere { owner, .. }) => Some(&owner.id),
        _ => None,
    };
    if let Some(candidate) = candidate.as_ref().filter(|&candidate| Some(candidate) != winner) {
        node.members.withdraw(candidate);
    }
    match (claim, game) {
        (Ok(Claim::Won { epoch, checkpoint }), Some(game)) => {
            start(node, &game.blueprint, wanted, epoch, checkpoint).await
        }
        (Ok(Claim::Elsewhere { owner, overdue }), _) => Place::Elsewhere { owner: Arc::new(owner), overdue },
        (Ok(Claim::Absent), _) => Place::Absent,
        (Ok(Claim::OverQuota), _) => Place::Refused(allowance.err().unwrap_or_else(|| {
            let reason =
                format!("this game is at its limit of {quota} persistent rooms, so no new one can be made");
            Close::new(CloseCode::Unavailable, reason)
        })),
        (Ok(_), _) if full => {
            let reason = format!("the server is at its limit of {} rooms", node.options.max_rooms);
            Place::Refused(Close::new(CloseCode::Unavailable, reason))
        }
        (Ok(_), _) => Place::Wait,
        (Err(error), _) => {
            tracing::warn!(room = %key, "{error}");
            Place::Unknown
        }
    }
}

async fn start(
    node: &Node,
    blueprint: &Blueprint,
    wanted: &Wanted,
    epoch: u64,
    checkpoint: Option<Checkpoint>,
) -> Place {
    let key = &wanted.key;
    let persistent = blueprint.settings().persistent;
    let tell_store = async |change| {
        let write = Write { key: key.clone(), epoch, persistent, change };
        node.store
            .write(Arc::new([write]))
            .await
            .inspect_err(|error| tracing::error!(room = %key, "{error}"))
            .is_ok()
    };

    if let Some(Checkpoint { bytes, is_final }) = checkpoint {
        let restore = Restore { epoch, crashed: !is_final };
        let error = match off_runtime(blueprint, move |blueprint| blueprint.load(&bytes, restore)).await {
            Ok(machine) => {
                tracing::info!(room = %key, crashed = !is_final, "loaded a room from its checkpoint");
                return run(node, blueprint, key, epoch, machine);
            }
            Err(error) => error,
        };
        if persistent {
            tracing::error!(room = %key, "cannot load the checkpoint: {error}; it is kept, and the room stays shut");
            tell_store(Change::Release(None)).await;
            return Place::Refused(Close::new(
                CloseCode::RoomFailed,
                "this server cannot load the saved room",
            ));
        }
        tracing::error!(room = %key, "cannot load the checkpoint: {error}; it is kept under `unloadable`");
        if !tell_store(Change::SetAside).await {
            return Place::Unknown;
        }
        if wanted.creation == Creation::Never {
            tell_store(Change::Remove).await;
            return Place::Absent;
        }
    }

    let seed = u64::from_le_bytes(random());
    let setup =
        Setup { id: key.id.clone(), seed, epoch, private: wanted.private, metadata: wanted.metadata.clone() };
    match off_runtime(blueprint, |blueprint| blueprint.create(setup)).await {
        Ok(machine) => run(node, blueprint, key, epoch, machine),
        Err(close) => {
            tell_store(Change::Remove).await;
            Place::Refused(close)
        }
    }
}

/// Making or loading a large world takes long enough to delay heartbeats and other rooms' ticks.
async fn off_runtime<T: Send + 'static>(
    blueprint: &Blueprint,
    job: impl FnOnce(&Blueprint) -> T + Send + 'static,
) -> T {
    let blueprint = blueprint.clone();
    match tokio::task::spawn_blocking(move || job(&blueprint)).await {
        Ok(output) => output,
        // Blueprints contain a game's panics, so this is the runtime shutting down.
        Err(_) => std::future::pending().await,
    }
}

fn run(node: &Node, blueprint: &Blueprint, key: &RoomKey, epoch: u64, machine: Machine) -> Place {
    let settings = blueprint.settings();
    let room = Arc::new(RoomHandle {
        key: key.clone(),
        epoch,
        persistent: settings.persistent,
        serial: SERIALS.fetch_add(1, Ordering::Relaxed),
        worker: Mutex::default(),
        published: Mutex::default(),
    });
    node.rooms.count(&key.game, |population| population.rooms += 1);
    let mut entries = node.rooms.entries.lock();
    node.workers.start(Hosted::new(room.clone(), machine, settings.tick));
    entries.insert(key.clone(), Entry::Open(room.clone()));
    Place::Here(room)
}
