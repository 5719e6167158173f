//! What is asked of a store about one room, and what it answers.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ListedRoom, NodeRecord, Op, StoreError};

/// Room ids are unique within a game.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct RoomKey {
    pub game: String,
    pub id: String,
}

impl fmt::Display for RoomKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{:?}", self.game, self.id)
    }
}

/// How sure the caller is that a room may be made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Creation {
    #[default]
    Never,
    IfAbsent,
    /// The id was just drawn, so no node can be running the room unbeknown to the store.
    Fresh,
}

pub(crate) struct ClaimRequest<'a> {
    pub key: &'a RoomKey,
    pub creation: Creation,
    /// Who should own the room if nobody does.
    pub candidate: Option<&'a str>,
    /// Whether this node takes a room that another node chose it for.
    pub willing: bool,
    /// For a persistent game, how many rooms it may have, stored or just made. One that exists is never refused.
    pub quota: Option<usize>,
    /// The missing nodes that do not answer, or say that they do not run the room. It is taken from no other.
    pub cleared: &'a [String],
}

pub(crate) enum Claim {
    /// This node now owns the room.
    Won {
        epoch: u64,
        checkpoint: Option<StoredCheckpoint>,
    },
    /// `overdue` means that the owner has missed heartbeats, and may be dead.
    Elsewhere {
        owner: NodeRecord,
        overdue: bool,
    },
    Absent,
    /// The room would be new, and its game has its quota already.
    OverQuota,
    /// The room would be new, and the store has no space.
    Full,
    /// The store cannot say yet.
    Wait,
}

/// A claim took the room from a node whose lease had run out.
pub(crate) struct Takeover {
    pub from: String,
    /// The room's epoch now.
    pub epoch: u64,
}

/// A checkpoint as it comes out of a store.
pub(crate) struct StoredCheckpoint {
    /// The whole checkpoint and its increment, end to end.
    pub bytes: Vec<u8>,
    /// The room did nothing after it, so loading it loses nothing.
    pub is_final: bool,
    /// Nobody came for the room in time.
    pub expired: bool,
}

/// A checkpoint as it goes in.
#[derive(Clone)]
pub(crate) struct Saved {
    /// A whole checkpoint.
    pub bytes: Arc<[u8]>,
    /// `None` for a room that stores only whole checkpoints.
    pub increment: Option<Increment>,
    /// The room has something to do that no player need come for, so it is due as soon as it has no owner.
    pub unfinished: bool,
    /// How long the room may run on before its next checkpoint. Its time to expire starts after that.
    pub margin: Duration,
}

impl Saved {
    pub fn whole(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { bytes: bytes.into(), increment: None, unfinished: false, margin: Duration::ZERO }
    }

    /// The bytes that are new since the room's last checkpoint.
    pub fn size(&self) -> usize {
        let increment = self.increment.as_ref().map(|increment| increment.bytes.len());
        increment.filter(|&size| size > 0).unwrap_or(self.bytes.len())
    }
}

/// All that has changed since a whole checkpoint. A store that holds that checkpoint already writes only this.
#[derive(Clone)]
pub(crate) struct Increment {
    /// Tells the whole checkpoint from the room's others in this epoch.
    pub base: u64,
    /// Empty if the whole checkpoint is new.
    pub bytes: Arc<[u8]>,
}

#[derive(Clone)]
pub(crate) enum Change {
    /// `None` for a private room.
    List(Option<ListedRoom>),
    Checkpoint(Saved),
    /// Gives the room up, with a final checkpoint or else leaving the last one.
    Release(Option<Saved>),
    Remove,
    /// Moves a checkpoint that cannot be loaded to where nothing overwrites or expires it.
    SetAside,
}

impl Change {
    pub fn saved(&self) -> Option<&Saved> {
        match self {
            Self::Checkpoint(saved) | Self::Release(Some(saved)) => Some(saved),
            _ => None,
        }
    }

    pub fn ends_ownership(&self) -> bool {
        matches!(self, Self::Release(_) | Self::Remove)
    }
}

#[derive(Clone)]
pub(crate) struct RoomWrite {
    pub key: RoomKey,
    pub epoch: u64,
    /// Rises with each write that this process makes, so that one which was given up on cannot arrive late and undo
    /// a newer one.
    pub sequence: u64,
    pub persistent: bool,
    pub change: Change,
    /// One transaction with the change.
    pub ops: Vec<Op>,
}

impl RoomWrite {
    pub fn new(key: RoomKey, epoch: u64, persistent: bool, change: Change) -> Self {
        static SEQUENCE: AtomicU64 = AtomicU64::new(1);
        Self {
            key,
            epoch,
            sequence: SEQUENCE.fetch_add(1, Ordering::Relaxed),
            persistent,
            change,
            ops: Vec::new(),
        }
    }

    /// Names the whole checkpoint that its increment follows, among all that the room ever has.
    pub(super) fn base(&self) -> Option<String> {
        Some(format!("{}.{}", self.epoch, self.change.saved()?.increment.as_ref()?.base))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum WriteOutcome {
    Stored,
    /// The room has a higher epoch by now, so the write was refused.
    Superseded,
    /// An op's `Expect` failed, so nothing of the write was applied.
    Conflict,
    Failed(StoreError),
    /// A removal without ops failed, but claims already find the room absent. A restart would bring it back.
    Hidden(StoreError),
}
