//! This node's lease, and its view of the others as of its last heartbeat.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::departures::{Departure, Departures};
use super::missing::Missing;
use super::peer::{self, Credentials, Request};
use crate::lifecycle::{Lifecycle, Phase};
use crate::runtime::{Headroom, Rooms};
use crate::store::{self, Membership, NodeRecord, RoomKey, Store, heartbeat_interval};

/// A room weighs as much as this many players, as a new one will soon have some.
const ROOM_WEIGHT: usize = 8;
/// How long a sibling's word that it can reach the store is believed. It repeats it at least every 3 s.
const WORD_HOLDS_FOR: Duration = Duration::from_secs(4);
/// A sibling that is frozen must not hold up a stop.
const GOODBYE_DEADLINE: Duration = Duration::from_millis(300);

struct Member {
    record: Arc<NodeRecord>,
    /// Weight that this node has sent there lately, which the record may not show yet.
    placed: usize,
}

impl Member {
    fn load(&self) -> f64 {
        let reported: usize =
            self.record.games.values().map(|game| game.connected() + game.rooms * ROOM_WEIGHT).sum();
        (reported + self.placed) as f64 / self.record.workers.max(1) as f64
    }
}

#[derive(Default)]
struct KnownNodes {
    members: Vec<Member>,
    store_is_lost: bool,
    /// When a sibling last said that it can reach the store, while this node could not.
    met: Option<Instant>,
}

pub(crate) struct Members {
    /// The parts of this node's record that never change.
    own: NodeRecord,
    credentials: Credentials,
    store: Arc<dyn Store>,
    rooms: Arc<Rooms>,
    lifecycle: Arc<Lifecycle>,
    view: Mutex<KnownNodes>,
    /// Held across a heartbeat, so that an older record never lands after a newer one.
    beating: tokio::sync::Mutex<()>,
    missing: Missing,
    departures: Departures,
}

impl Members {
    /// `own` has this node's id and addresses.
    pub fn new(
        mut own: NodeRecord,
        store: Arc<dyn Store>,
        rooms: Arc<Rooms>,
        lifecycle: Arc<Lifecycle>,
    ) -> Self {
        let (credentials, (view, beating, missing, departures)) =
            (Credentials::generate(&mut own), Default::default());
        Self { own, credentials, store, rooms, lifecycle, view, beating, missing, departures }
    }

    /// This node's id, addresses and secret.
    pub fn own(&self) -> &NodeRecord {
        &self.own
    }

    /// What this node tells the others now.
    pub fn record(&self) -> NodeRecord {
        NodeRecord {
            draining: self.lifecycle.phase() > Phase::Serving,
            overloaded: self.rooms.workers().headroom() == Headroom::None,
            workers: self.rooms.workers().count(),
            games: self
                .rooms
                .games()
                .iter()
                .map(|(name, game)| (name.clone(), game.totals().population))
                .collect(),
            ..self.own.clone()
        }
    }

    pub fn credentials(&self) -> &Credentials {
        &self.credentials
    }

    pub(super) fn missing(&self) -> &Missing {
        &self.missing
    }

    pub fn departures(&self) -> &Departures {
        &self.departures
    }

    pub fn store_is_reachable(&self) -> bool {
        !self.view.lock().store_is_lost
    }

    /// Whether the store answers, and takes the rooms' checkpoints.
    pub fn store_is_up(&self) -> bool {
        self.store_is_reachable() && !self.rooms.cannot_store()
    }

    /// Whether this node cannot reach the store, and another is known to.
    pub fn is_cut_off(&self) -> bool {
        let view = self.view.lock();
        view.store_is_lost && view.met.is_some_and(|met| met.elapsed() < WORD_HOLDS_FOR)
    }

    /// The other live nodes.
    pub fn siblings(&self) -> Vec<Arc<NodeRecord>> {
        let view = self.view.lock();
        view.members
            .iter()
            .map(|member| member.record.clone())
            .filter(|record| record.id != self.own.id)
            .collect()
    }

    /// The live nodes, this one among them.
    pub fn everyone(&self) -> Vec<Arc<NodeRecord>> {
        [self.siblings(), vec![Arc::new(self.record())]].concat()
    }

    /// Any sibling that players can be redirected to.
    pub fn public_sibling(&self) -> Option<Arc<NodeRecord>> {
        fastrand::choice(
            self.siblings().into_iter().filter(|sibling| sibling.is_public()).collect::<Vec<_>>(),
        )
    }

    /// Hears from a sibling to which this node is missing: that it can reach the store, if it gives its record, and which
    /// rooms it has taken, with their new epochs.
    pub fn reconcile(&self, caller: Option<Box<NodeRecord>>, taken: &[(RoomKey, u64)]) {
        let replaced =
            taken.iter().filter_map(|(key, epoch)| self.rooms.find(key).filter(|room| room.epoch() < *epoch));
        replaced.for_each(|room| self.rooms.give_up(&room));
        let mut view = self.view.lock();
        if let Some(record) = caller.filter(|_| view.store_is_lost) {
            view.met = Some(Instant::now());
            view.members.retain(|member| member.record.id != record.id);
            view.members.insert(0, Member { record: record.into(), placed: 0 });
        }
    }

    /// The least loaded node that can run a room of `game`. A draining node takes one only when it is
    /// this node, `able`, and no other will. An overloaded one takes none that `is_new`.
    pub(super) fn nominate(&self, game: &str, able: bool, is_new: bool) -> Option<String> {
        let mut view = self.view.lock();
        let eligible = view.members.iter_mut().filter(|Member { record, .. }| {
            let is_willing = !(record.draining || (is_new && record.overloaded));
            if record.id == self.own.id { able } else { is_willing && record.games.contains_key(game) }
        });
        let unwillingness = |Member { record, .. }: &Member| (record.draining, record.overloaded);
        let foreign = |member: &Member| member.record.id != self.own.id;
        let chosen = eligible.min_by(|a, b| {
            let by_load = a.load().total_cmp(&b.load());
            unwillingness(a).cmp(&unwillingness(b)).then(by_load).then(foreign(a).cmp(&foreign(b)))
        })?;
        chosen.placed += ROOM_WEIGHT;
        Some(chosen.record.id.clone())
    }

    /// Undoes a nomination that came to nothing.
    pub(super) fn withdraw(&self, id: &str) {
        for member in self.view.lock().members.iter_mut().filter(|member| member.record.id == id) {
            member.placed = member.placed.saturating_sub(ROOM_WEIGHT);
        }
    }

    pub async fn heartbeat(&self) -> store::Result<()> {
        let _alone = self.beating.lock().await;
        let cut_off: Vec<_> = self.missing.cut_off().into_iter().map(Arc::unwrap_or_clone).collect();
        let membership = self.store.heartbeat(&self.record(), &cut_off).await;
        let mut view = self.view.lock();
        let was_lost = std::mem::replace(&mut view.store_is_lost, membership.is_err());
        let Membership { nodes, mut missing, lapsed } = membership?;
        let mut before = std::mem::take(&mut view.members);
        for record in nodes.iter().cloned().map(Arc::new) {
            let old = before.extract_if(.., |member| member.record.id == record.id).next();
            if old.is_none() && record.id != self.own.id {
                tracing::info!(node = record.id, address = record.address, "found a sibling");
                self.departures.note_return(&record.id);
            }
            let placed = old.filter(|_| record.id != self.own.id).map_or(0, |member| member.placed / 2);
            view.members.push(Member { record, placed });
        }
        for Member { record, .. } in before {
            tracing::info!(node = record.id, address = record.address, "a sibling has gone");
            self.departures.note(Departure::lost(&record));
            // A store that has come back empty remembers nobody as missing.
            missing.extend((!record.draining).then(|| Arc::unwrap_or_clone(record)));
        }
        self.missing.update(&nodes, missing);
        drop(view);
        if lapsed || was_lost {
            self.rooms.republish();
        }
        Ok(())
    }

    /// Renews the lease, and asks after missing nodes, for ever.
    pub async fn keep_in_touch(self: Arc<Self>, lease: Duration) {
        let beat = async {
            loop {
                tokio::time::sleep(heartbeat_interval(lease)).await;
                let was_reachable = self.store_is_reachable();
                match self.heartbeat().await {
                    Ok(()) if !was_reachable => tracing::info!("the store is back"),
                    Err(error) if was_reachable => {
                        tracing::error!("{error}; running matches go on, but no room can start here or move")
                    }
                    _ => {}
                }
            }
        };
        tokio::join!(beat, self.missing.watch(lease, || self.store_is_reachable().then(|| self.record())));
    }

    /// Tells the other nodes that this one has finished draining, with the error that it will end with, if any.
    pub async fn say_goodbye(&self, error: Option<String>) {
        let tell = |sibling: Arc<NodeRecord>| {
            let goodbye = Request::Goodbye { departure: Departure::stopped(&self.own, error.clone()) };
            async move { peer::ask(&sibling, goodbye).await.map(drop) }
        };
        let told: JoinSet<_> = self.siblings().into_iter().map(tell).collect();
        let _ = tokio::time::timeout(GOODBYE_DEADLINE, told.join_all()).await;
    }
}
