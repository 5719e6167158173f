//! Takes a player who is known to their room: on this node, through a relay or by a redirect.

use std::sync::Arc;
use std::time::Duration;

use subtle::ConstantTimeEq;
use tickwire_protocol::{CloseCode, Control, Hello};

use tokio::time::{Instant, sleep};

use super::entry::Entry;
use super::redirect::{admission_pass, redirect_url};
use super::relay::{self, Relay};
use super::{PendingJoin, RoomChooser, Via};
use crate::cluster::peer::Answer;
use crate::cluster::{Members, Orders, Place, Placement, RelayLinks};
use crate::lifecycle::{Lifecycle, Phase};
use crate::limits::ConnectionLimits;
use crate::runtime::{RoomHandle, Rooms};
use crate::store::Store;
use crate::transport::{Connection, Ended};

/// How long past a lease a player is held while their room changes hands. It covers asking the old owner.
const HOLD: Duration = Duration::from_secs(5);

enum Route {
    Room(Arc<RoomHandle>),
    Redirect(String),
    Relay(Box<Relay>),
    /// The room that they were matched to cannot be opened.
    Another,
}

pub(crate) struct JoinRouter {
    entry: Entry,
    chooser: Arc<RoomChooser>,
    placement: Arc<Placement>,
    rooms: Arc<Rooms>,
    members: Arc<Members>,
    links: Arc<RelayLinks>,
    limits: Arc<ConnectionLimits>,
    lifecycle: Arc<Lifecycle>,
    lease: Duration,
}

impl JoinRouter {
    pub fn start(
        store: &Arc<dyn Store>,
        (placement, orders): (Arc<Placement>, Arc<Orders>),
        rooms: Arc<Rooms>,
        members: Arc<Members>,
        limits: Arc<ConnectionLimits>,
        lifecycle: Arc<Lifecycle>,
        lease: Duration,
    ) -> Arc<Self> {
        let links = Arc::<RelayLinks>::default();
        let chooser = RoomChooser::start(
            store,
            &orders,
            rooms.clone(),
            members.clone(),
            links.clone(),
            lifecycle.clone(),
        );
        let entry = Entry::new(rooms.clone(), orders, limits.clone(), lease + HOLD);
        Arc::new(Self { entry, chooser, placement, rooms, members, links, limits, lifecycle, lease })
    }

    /// Whether `pass` is from a sibling that asked the game about this join, and then redirected it here.
    pub(super) fn was_admitted(&self, hello: &Hello, user: &str, pass: &str) -> bool {
        let genuine = || admission_pass(&self.members.own().secret, hello, user);
        !pass.is_empty() && pass.as_bytes().ct_eq(genuine().as_bytes()).into()
    }

    /// Takes a player whom another node relays: wherever they are bound if that node cannot reach the store, and otherwise if
    /// their room is here.
    pub async fn accept_relayed(self: Arc<Self>, mut stream: Connection) {
        let Ok(request) = stream.recv().await else { return };
        let Ok(join) = serde_json::from_slice::<PendingJoin>(&request) else {
            relay::answer(&mut stream, Answer::Unsupported).await;
            return;
        };
        let takes_anyone =
            join.passed_on && self.members.store_is_reachable() && self.lifecycle.phase() < Phase::Leaving;
        let found = match join.wanted() {
            Some(wanted) if !takes_anyone => Some(self.placement.open(&wanted).await),
            _ => None,
        };
        let is_here = !matches!(found, None | Some(Place::Elsewhere { .. } | Place::Wait | Place::Unknown));
        if relay::answer(&mut stream, if takes_anyone || is_here { Answer::Ready } else { Answer::Elsewhere })
            .await
        {
            match self.limits.admit(None) {
                Ok(permit) => {
                    stream.hold_permit(permit);
                    self.seat(stream, join, found).await;
                }
                Err(close) => stream.close(&close),
            }
        }
    }

    /// `found` is where the player's room has just been found to be, if it has.
    pub(super) async fn seat(
        &self,
        mut connection: Connection,
        mut join: PendingJoin,
        mut found: Option<Place>,
    ) {
        // A node that cannot reach the store passes the player to one that can.
        if self.members.store_is_reachable()
            && let Err(ended) = self.entry.check_reservation(&mut join).await
        {
            return self.entry.refuse(connection, &join, ended).await;
        }
        loop {
            let route = match self.chooser.choose(&mut connection, &mut join).await {
                Ok(None) => connection.attend(0, self.find_route(&join, found.take())).await.flatten(),
                Ok(Some(relay)) => Ok(Route::Relay(relay)),
                Err(ended) => Err(ended),
            };
            match route {
                Ok(Route::Room(room)) => match self.entry.enter(&room, connection, join).await {
                    Some(bounced) => (connection, join) = bounced,
                    None => return,
                },
                Ok(Route::Another) => join.pass_over_room(),
                Ok(Route::Redirect(url)) => {
                    let room = join.hello.room.unwrap_or_default();
                    let _ = connection.send(&Control::Redirect { url, room }.encode());
                    return connection.hang_up(1000, "redirected");
                }
                Ok(Route::Relay(relay)) => {
                    let (lifecycle, limits) = (self.lifecycle.clone(), self.limits.clone());
                    // A task of its own, which is small, as it lasts as long as the player stays.
                    tokio::spawn(relay.carry(connection, async move {
                        lifecycle.reach(Phase::Leaving).await;
                        // Spread out, so that each player's reconnection does not wait for all the others.
                        sleep(lifecycle.spread(limits.open()).mul_f64(fastrand::f64())).await;
                    }));
                    return;
                }
                Err(ended) => return self.entry.refuse(connection, &join, ended).await,
            }
        }
    }

    /// Holds the player while their room is changing hands, which is quicker than having them retry.
    async fn find_route(&self, join: &PendingJoin, mut found: Option<Place>) -> Result<Route, Ended> {
        let Some(wanted) = join.wanted() else { return Ok(Route::Another) };
        let (deadline, mut pause) = (Instant::now() + self.lease + HOLD, Duration::from_millis(4));
        loop {
            let place = match found.take() {
                Some(place) => place,
                None => self.placement.open(&wanted).await,
            };
            let leaving = self.lifecycle.phase() >= Phase::Leaving;
            match &place {
                Place::Here(room) => return Ok(Route::Room(room.clone())),
                Place::Absent => return Ended::refuse(CloseCode::SeatGone, "the room has ended"),
                Place::Unloadable if join.via == Via::Match => return Ok(Route::Another),
                Place::Unloadable => {
                    return Ended::refuse(CloseCode::RoomFailed, "this server cannot load the saved room");
                }
                Place::Refused(close) => return Err(Ended::Fault(close.clone())),
                Place::Elsewhere { owner, overdue } => {
                    // A node that is leaving relays nobody, but any public sibling can.
                    let direct = Some(owner.clone()).filter(|owner| !overdue && owner.is_public());
                    let target = direct.or_else(|| self.members.public_sibling().filter(|_| leaving));
                    if let Some(target) = target.filter(|_| join.may_redirect) {
                        return Ok(Route::Redirect(redirect_url(&target, join)));
                    }
                    if leaving {
                        let code = if join.may_redirect { CloseCode::Moving } else { CloseCode::Unavailable };
                        return Ended::refuse(code, "the server is stopping");
                    }
                    if let Some(relay) =
                        Relay::open(&self.links, owner, &PendingJoin { passed_on: false, ..join.clone() })
                            .await
                    {
                        return Ok(Route::Relay(relay));
                    }
                }
                Place::Unknown => {
                    return match Relay::pass_on(&self.links, &self.members, join).await {
                        Some(relay) => Ok(Route::Relay(relay)),
                        None => Ended::refuse(CloseCode::Unavailable, "the server cannot reach its store"),
                    };
                }
                Place::Wait if leaving && self.members.public_sibling().is_none() => {
                    return Ended::refuse(CloseCode::Unavailable, "the server is stopping");
                }
                // The room has stopped here, and cannot open again until that is stored.
                Place::Wait
                    if !self.members.store_is_up()
                        && join.via == Via::Match
                        && self.rooms.find(&wanted.key).is_some() =>
                {
                    return Ok(Route::Another);
                }
                Place::Wait => {}
            }
            if Instant::now() >= deadline {
                if let Place::Elsewhere { owner, .. } = place {
                    tracing::warn!(
                        "node {} does not answer at {}; if that is wrong, set its --advertise",
                        owner.id,
                        owner.address
                    );
                }
                return Ended::refuse(CloseCode::Unavailable, "the room's server does not answer");
            }
            sleep(pause).await;
            pause = (pause * 3 / 2).min(Duration::from_millis(100));
        }
    }
}
