//! Finds where a room runs. If it runs nowhere, the least loaded node loads or makes it.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tickwire_protocol::{Close, CloseCode};
use tickwire_room::host::refusal_of_token;
use tokio::sync::watch;

use super::Members;
use super::missing::Inquiry;
use super::peer::{self, Request};
use super::start::{Making, create, load, off_runtime};
use crate::lasting::made_rooms;
use crate::lifecycle::{Lifecycle, Phase};
use crate::limits::ConnectionLimits;
use crate::options::Options;
use crate::runtime::{Headroom, HostedGame, RoomHandle, Rooms};
use crate::store::{self, Claim, ClaimRequest, Creation, NodeRecord, RoomKey, Store};

const DUE_INTERVAL: Duration = Duration::from_millis(500);

/// A room to find, and what it starts as if it has to be made.
#[derive(Clone, Default)]
pub(crate) struct Wanted {
    pub key: RoomKey,
    pub creation: Creation,
    pub private: bool,
    pub metadata: BTreeMap<String, String>,
    /// Whose allowance a new room comes out of.
    pub maker: Option<IpAddr>,
    /// The server wants it, or a player whom the server has sent to it.
    pub is_by_server: bool,
    /// For a resume. A stored room is loaded only for one of its own tokens.
    pub token: Option<String>,
}

#[derive(Clone)]
pub(crate) enum Place {
    Here(Arc<RoomHandle>),
    Elsewhere {
        owner: Arc<NodeRecord>,
        overdue: bool,
    },
    Absent,
    /// It is a persistent room whose checkpoint this build cannot load.
    Unloadable,
    Refused(Close),
    /// It is changing hands; ask again shortly.
    Wait,
    /// The store is down, and the room is not here.
    Unknown,
}

impl Place {
    pub(super) fn unavailable(reason: impl Into<String>) -> Self {
        Self::Refused(Close::new(CloseCode::Unavailable, reason))
    }
}

pub(crate) struct Placement {
    store: Arc<dyn Store>,
    rooms: Arc<Rooms>,
    members: Arc<Members>,
    limits: Arc<ConnectionLimits>,
    lifecycle: Arc<Lifecycle>,
    max_rooms: usize,
    max_persistent_rooms: usize,
    /// The rooms that someone is asking the store about. Whoever else wants one shares the answer.
    opening: Mutex<HashMap<RoomKey, watch::Receiver<Option<Place>>>>,
}

impl Placement {
    pub fn new(
        store: Arc<dyn Store>,
        rooms: Arc<Rooms>,
        members: Arc<Members>,
        limits: Arc<ConnectionLimits>,
        lifecycle: Arc<Lifecycle>,
        &Options { max_rooms, max_persistent_rooms, .. }: &Options,
    ) -> Self {
        Self {
            store,
            rooms,
            members,
            limits,
            lifecycle,
            max_rooms,
            max_persistent_rooms,
            opening: Mutex::default(),
        }
    }

    /// The rooms that are opening, running or stopping here.
    pub fn room_count(&self) -> usize {
        let opening = self.opening.lock();
        opening.len() + self.rooms.len()
    }

    pub async fn open(self: &Arc<Self>, wanted: &Wanted) -> Place {
        loop {
            let (mut answer, is_own) = {
                let mut opening = self.opening.lock();
                match (self.rooms.find(&wanted.key), opening.get(&wanted.key)) {
                    (Some(room), _) => {
                        return if room.is_running() { Place::Here(room) } else { Place::Wait };
                    }
                    (None, Some(answer)) => (answer.clone(), false),
                    (None, None) => {
                        let (sender, answer) = watch::channel(None);
                        opening.insert(wanted.key.clone(), answer.clone());
                        // A task of its own, so that a player who hangs up cannot leave a claim half done.
                        tokio::spawn(self.clone().resolve(wanted.clone(), sender));
                        (answer, true)
                    }
                }
            };
            match answer.wait_for(Option::is_some).await.ok().and_then(|place| place.clone()) {
                // The one who asked would not have made it, but this caller will.
                Some(Place::Absent) if wanted.creation != Creation::Never => {}
                // It may have been for the token or the address of the one who asked.
                Some(Place::Refused(_)) if !is_own => {}
                place => return place.unwrap_or(Place::Wait),
            }
        }
    }

    /// Has a stored room loaded, here or on another node, without waiting for a player. If that node fails to hear, it loads
    /// the room when a player asks or the room is due.
    pub async fn revive(self: &Arc<Self>, key: RoomKey) {
        if let Place::Elsewhere { owner, overdue: false } =
            self.open(&Wanted { key: key.clone(), ..Wanted::default() }).await
        {
            let _ = peer::ask(&owner, Request::Adopt(key)).await;
        }
    }

    /// Revives the stored rooms that must be finished or closed, for as long as the node serves.
    pub async fn revive_due_rooms(self: Arc<Self>) {
        while self.lifecycle.phase() == Phase::Serving {
            for game in self.rooms.games().keys() {
                if self.members.store_is_reachable() && self.rooms.workers().headroom() == Headroom::Enough {
                    for id in self.store.due(game).await.unwrap_or_default() {
                        self.revive(RoomKey { game: game.clone(), id }).await;
                    }
                }
            }
            tokio::time::sleep(DUE_INTERVAL).await;
        }
    }

    async fn resolve(self: Arc<Self>, wanted: Wanted, answer: watch::Sender<Option<Place>>) {
        let place = self.find(&wanted).await.unwrap_or_else(|error| {
            tracing::warn!(room = %wanted.key, "{error}");
            Place::Unknown
        });
        self.opening.lock().remove(&wanted.key);
        answer.send_replace(Some(place));
    }

    async fn find(&self, wanted: &Wanted) -> store::Result<Place> {
        let (key, missing) = (&wanted.key, self.members.missing());
        if !self.members.store_is_reachable() {
            return Ok(Place::Unknown);
        }
        // A node whose lease has run out may only have lost touch with the store, so it is asked unless a live node has the room.
        let mut cleared = missing.silent();
        if wanted.creation != Creation::Fresh && !missing.are_all_silent() {
            if let claim @ Claim::Elsewhere { .. } =
                self.claim(key, Creation::Never, false, None, &[]).await?
            {
                return Ok(self.act_on(claim, wanted, Making::default()).await);
            }
            cleared = match missing.inquire(key).await {
                Inquiry::Cleared(nodes) => nodes,
                Inquiry::HeldBy(owner) => return Ok(Place::Elsewhere { owner, overdue: true }),
                Inquiry::Unsure => return Ok(Place::Wait),
            };
        }
        if let Some(token) = wanted.token.clone()
            && let Some(checkpoint) = self.store.peek(key, &cleared).await?
            && let Some(refusal) = off_runtime(move || refusal_of_token(&checkpoint, &token)).await
        {
            return Ok(Place::Refused(refusal));
        }
        let is_able = self.game(key).is_some()
            && self.room_count() <= self.max_rooms
            && self.lifecycle.phase() < Phase::Leaving;
        let candidate = self.members.nominate(&key.game, is_able, false);
        match self.claim(key, Creation::Never, is_able, candidate, &cleared).await? {
            Claim::Absent if wanted.creation != Creation::Never => self.make(wanted, is_able, &cleared).await,
            // While a cluster heals, only a room with a new id is known to be running nowhere.
            Claim::Wait if wanted.creation == Creation::Fresh => self.make(wanted, is_able, &cleared).await,
            claim => Ok(self.act_on(claim, wanted, Making::default()).await),
        }
    }

    fn game(&self, key: &RoomKey) -> Option<&Arc<HostedGame>> {
        self.rooms.games().get(&key.game)
    }

    /// `is_able` says whether this node could run the room, and `candidate` is the node that has been nominated to.
    async fn claim(
        &self,
        key: &RoomKey,
        creation: Creation,
        is_able: bool,
        candidate: Option<String>,
        cleared: &[String],
    ) -> store::Result<Claim> {
        let own_id = &self.members.own().id;
        let willing =
            is_able && (self.lifecycle.phase() == Phase::Serving || candidate.as_ref() == Some(own_id));
        let quota = self.game(key).filter(|game| game.is_persistent()).map(|_| self.max_persistent_rooms);
        let request =
            ClaimRequest { key, creation, candidate: candidate.as_deref(), willing, quota, cleared };
        let answer = self.store.claim(request).await;
        let winner = match &answer {
            Ok((Claim::Won { .. }, _)) => Some(own_id),
            Ok((Claim::Elsewhere { owner, .. }, _)) => Some(&owner.id),
            _ => None,
        };
        if let Some(candidate) = candidate.as_ref().filter(|&candidate| Some(candidate) != winner) {
            self.members.withdraw(candidate);
        }
        let (claim, takeover) = answer?;
        if let Some(takeover) = takeover {
            self.members.missing().note_takeover(key, takeover);
        }
        Ok(claim)
    }

    /// A new room, unlike one that exists, is refused for its maker's sake or for the load.
    async fn make(&self, wanted: &Wanted, is_able: bool, cleared: &[String]) -> store::Result<Place> {
        let (key, headroom) = (&wanted.key, self.rooms.workers().headroom());
        let mut order = None;
        if let Some(order_key) = made_rooms::key_of_room(key) {
            order = made_rooms::order_for(key, self.store.read(&[order_key]).await?.pop().flatten());
            if order.is_none() {
                return Ok(Place::Refused(Close::new(CloseCode::NotFound, "the room has ended")));
            }
        } else if !wanted.is_by_server
            && self.game(key).is_some_and(|it| !it.blueprint().settings().made_by_clients)
        {
            let reason = "there is no such room, and only the server makes this game's rooms";
            return Ok(Place::Refused(Close::new(CloseCode::NotFound, reason)));
        }
        let is_able = is_able && headroom == Headroom::Enough;
        let Some(candidate) = self.members.nominate(&key.game, is_able, true) else {
            return Ok(match headroom {
                Headroom::None => Place::unavailable("the server is too busy to start another room"),
                _ => self.act_on(Claim::Wait, wanted, Making::default()).await,
            });
        };
        let (cost, persistent) =
            self.game(key).map(|game| (game.totals().room_cost, game.is_persistent())).unwrap_or_default();
        match self.limits.admit_room(wanted.maker, cost, persistent) {
            Ok(maker) => {
                let claim = self.claim(key, wanted.creation, is_able, Some(candidate), cleared).await?;
                Ok(self.act_on(claim, wanted, Making { maker, order }).await)
            }
            Err(refusal) => {
                self.members.withdraw(&candidate);
                Ok(Place::Refused(refusal))
            }
        }
    }

    async fn act_on(&self, claim: Claim, wanted: &Wanted, making: Making) -> Place {
        let &Self { max_rooms, max_persistent_rooms: quota, .. } = self;
        match (claim, self.game(&wanted.key)) {
            (Claim::Won { epoch, checkpoint }, Some(game)) => {
                let room = RoomHandle::new(wanted.key.clone(), epoch, game.clone());
                match checkpoint {
                    Some(checkpoint) => load(&self.rooms, &*self.store, room, checkpoint).await,
                    None => create(&self.rooms, &*self.store, room, wanted, making).await,
                }
            }
            (Claim::Elsewhere { owner, overdue }, _) => Place::Elsewhere { owner: Arc::new(owner), overdue },
            (Claim::Absent, _) => Place::Absent,
            (Claim::Full, _) => Place::unavailable("the server's store is full, so no new room can be made"),
            (Claim::OverQuota, _) => Place::unavailable(format!(
                "this game is at its limit of {quota} persistent rooms, so no new one can be made"
            )),
            _ if self.room_count() > max_rooms => {
                Place::unavailable(format!("the server is at its limit of {max_rooms} rooms"))
            }
            _ => Place::Wait,
        }
    }
}
