//! Who may run a room, for any store that several nodes share. The store reports and swaps; the rules are here.

use std::time::Duration;

use async_trait::async_trait;

use super::{
    Claim, ClaimRequest, Creation, NodeRecord, Result, RoomKey, StoredCheckpoint, Takeover,
    heartbeat_interval, milliseconds,
};

/// How long a missing node is remembered once it has stopped answering.
pub(super) const MISSING_FOR: Duration = Duration::from_secs(600);
/// How long a store keeps what it needs to judge the writes of a node that has vanished, in case it wakes.
pub(super) const VANISHED_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
/// A claim that loses a race finds the winner at its next look.
const ATTEMPTS: usize = 3;

/// A lease that has not run out.
pub(super) struct NodeLease {
    /// In milliseconds.
    pub left: u64,
    /// The node's record.
    pub node: String,
}

/// All that bears on a room's ownership, at one moment.
pub(super) struct Standing {
    /// The store's clock, in milliseconds.
    pub now: u64,
    pub owner: Option<String>,
    pub epoch: u64,
    pub is_stored: bool,
    pub has_own_lease: bool,
    pub owners_lease: Option<NodeLease>,
    pub candidates_lease: Option<NodeLease>,
    /// The owner has neither left nor been missing for long.
    pub owner_is_remembered: bool,
    /// No node has been heard lately, or none had been a lease ago. The fault may be the store's, and owners may be
    /// running rooms that look free.
    pub is_healing: bool,
    /// Only if it was asked for, and no other node with a lease owns the room.
    pub checkpoint: Option<Vec<u8>>,
}

/// A change of owner, to be made only if the room's owner, epoch and `is_stored` are still as `seen`, this node still
/// has a lease, and the node that it is taken `from` still has none.
pub(super) struct Handover<'a> {
    pub key: &'a RoomKey,
    pub seen: &'a Standing,
    pub from: Option<&'a str>,
    pub to: &'a str,
    pub epoch: u64,
    /// For a new persistent room, which counts from now and for as long as its record lasts.
    pub quota: Option<usize>,
}

pub(super) enum Handed {
    /// If it went to this node, with any checkpoint. That is no longer final: the room moves on, so a crash would go
    /// back in time.
    Over(Option<StoredCheckpoint>),
    /// The room is no longer as it was seen.
    Changed,
    Full,
    OverQuota,
}

#[async_trait]
pub(super) trait Registry: Sync {
    /// This node's id, and how long a lease is.
    fn node(&self) -> (&str, Duration);
    async fn look(&self, key: &RoomKey, candidate: Option<&str>, with_checkpoint: bool) -> Result<Standing>;
    async fn hand_over(&self, handover: Handover<'_>) -> Result<Handed>;
}

impl Standing {
    fn other_owner(&self, me: &str) -> Option<&str> {
        self.owner.as_deref().filter(|&owner| owner != me)
    }

    /// Whether what is stored of the room is known to be its newest state, so that the caller may take it or judge by it.
    fn is_free(&self, me: &str, cleared: &[String], creation: Creation) -> bool {
        let is_own = self.owner.as_deref() == Some(me);
        // An owner that has only lost touch with the store still runs the room, so the caller must have asked it.
        let has_let_go = |owner: &str| {
            self.owners_lease.is_none()
                && (!self.owner_is_remembered || cleared.iter().any(|node| node == owner))
        };
        self.has_own_lease
            && (!self.is_healing || is_own || creation == Creation::Fresh)
            && self.other_owner(me).is_none_or(has_let_go)
    }
}

pub(super) async fn peek(
    store: &impl Registry,
    key: &RoomKey,
    cleared: &[String],
) -> Result<Option<Vec<u8>>> {
    let standing = store.look(key, None, true).await?;
    Ok(if standing.is_free(store.node().0, cleared, Creation::Never) { standing.checkpoint } else { None })
}

pub(super) async fn claim(
    store: &impl Registry,
    request: ClaimRequest<'_>,
) -> Result<(Claim, Option<Takeover>)> {
    let ClaimRequest { key, creation, candidate, willing, quota, cleared } = request;
    let (me, lease) = store.node();
    // What is left of the lease of a node that has missed a heartbeat.
    let overdue = milliseconds(lease - heartbeat_interval(lease) * 2);
    let holder = |lease: &NodeLease| serde_json::from_str::<NodeRecord>(&lease.node).ok();
    for _ in 0..ATTEMPTS {
        let seen = store.look(key, candidate, false).await?;
        let from = seen.other_owner(me);
        if let Some(lease) = from.and(seen.owners_lease.as_ref()) {
            let elsewhere = |owner| Claim::Elsewhere { owner, overdue: lease.left < overdue };
            return Ok((holder(lease).map_or(Claim::Wait, elsewhere), None));
        }
        if !seen.is_free(me, cleared, creation) {
            break;
        }
        if !seen.is_stored && creation == Creation::Never {
            return Ok((Claim::Absent, None));
        }
        // The caller chose from what it knew at its last heartbeat.
        let other = seen.candidates_lease.as_ref().filter(|lease| lease.left >= overdue).and_then(holder);
        let other = other.filter(|node| node.id != me && !node.draining);
        let other = other.filter(|_| !(willing && seen.owner.as_deref() == Some(me)));
        if other.is_none() && !willing && candidate != Some(me) {
            break;
        }
        let (to, epoch) = (other.as_ref().map_or(me, |node| &node.id), seen.now.max(seen.epoch + 1));
        let quota = quota.filter(|_| !seen.is_stored);
        let checkpoint = match store.hand_over(Handover { key, seen: &seen, from, to, epoch, quota }).await? {
            Handed::Over(checkpoint) => checkpoint,
            Handed::Changed => continue,
            Handed::Full => return Ok((Claim::Full, None)),
            Handed::OverQuota => return Ok((Claim::OverQuota, None)),
        };
        let claim = match other {
            Some(owner) => Claim::Elsewhere { owner, overdue: false },
            None => Claim::Won { epoch, checkpoint },
        };
        return Ok((claim, from.map(|from| Takeover { from: from.to_owned(), epoch })));
    }
    Ok((Claim::Wait, None))
}
