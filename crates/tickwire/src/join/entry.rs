//! The last step of a join: leases what the player needs, and hands them to the room's worker.

use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::{Close, CloseCode};
use tickwire_room::host::{Admission, Leases, bad_reservation};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::{PendingJoin, Via, turn_away};
use crate::cluster::Orders;
use crate::lasting::{leases, reservations};
use crate::limits::{Charge, ConnectionLimits};
use crate::runtime::{HostedRoom, RoomHandle, Rooms};
use crate::store::RoomKey;
use crate::transport::{Connection, Ended};

/// Why a room's worker gave a player back.
enum Bounce {
    /// They are to look for a room again.
    Elsewhere,
    NeedsLeases {
        has_profile: bool,
    },
    Refused(Close),
}

pub(super) struct Entry {
    rooms: Arc<Rooms>,
    orders: Arc<Orders>,
    limits: Arc<ConnectionLimits>,
    /// How long a profile's last holder may take to be found, or found dead.
    patience: Duration,
}

impl Entry {
    pub fn new(
        rooms: Arc<Rooms>,
        orders: Arc<Orders>,
        limits: Arc<ConnectionLimits>,
        patience: Duration,
    ) -> Self {
        Self { rooms, orders, limits, patience }
    }

    /// Judges the hello's reservation, if it has one. That then decides all that a client otherwise may.
    pub async fn check_reservation(&self, join: &mut PendingJoin) -> Result<(), Ended> {
        let hello = &mut join.hello;
        let (Some(token), Some(id), false) = (&hello.reservation, &hello.room, join.is_reserved) else {
            return Ok(());
        };
        let room = RoomKey { game: hello.game.clone(), id: id.clone() };
        let found = reservations::check(&*self.orders, token, &room, &join.identity.user).await;
        if let Some(reservation) = found.map_err(Ended::Fault)? {
            (join.is_reserved, hello.spectate, hello.private) = (true, reservation.spectator, false);
            hello.filter.clear();
        }
        Ok(())
    }

    /// Seats the player or refuses them, or else gives them back to look again.
    pub async fn enter(
        &self,
        room: &Arc<RoomHandle>,
        mut connection: Connection,
        mut join: PendingJoin,
    ) -> Option<(Connection, PendingJoin)> {
        let mut charge = match self.limits.admit_seat(join.address, join.hello.resume.is_none()) {
            Ok(charge) => charge,
            // The player may well be let in a moment later, so their reservation stands.
            Err(close) => return refuse_for_now(connection, close),
        };
        let mut leased = None;
        let ended = loop {
            let bounce;
            (connection, join, charge, bounce) =
                self.offer(room, (connection, join, charge), leased.take()).await?;
            let has_profile = match bounce {
                Bounce::Elsewhere => return Some((connection, join)),
                Bounce::Refused(close) => break Ended::Fault(close),
                Bounce::NeedsLeases { has_profile } => has_profile,
            };
            let (user, token) = (&join.identity.user, join.hello.reservation.as_deref());
            let taking =
                timeout(self.patience, leases::take(&*self.orders, room.key(), user, has_profile, token));
            match connection.attend(0, taking).await {
                Ok(Ok(Ok(leases))) => leased = Some(leases),
                Ok(Ok(Err(close))) => break Ended::Fault(close),
                Ok(Err(_)) => {
                    break Ended::Fault(Close::new(
                        CloseCode::Unavailable,
                        "your profile is still in another room",
                    ));
                }
                Err(ended) => break ended,
            }
        };
        self.refuse(connection, &join, ended).await;
        None
    }

    async fn offer(
        &self,
        room: &Arc<RoomHandle>,
        (connection, mut join, charge): (Connection, PendingJoin, Option<Charge>),
        leased: Option<Leases>,
    ) -> Option<(Connection, PendingJoin, Option<Charge>, Bounce)> {
        let (sender, bounced) = oneshot::channel();
        let needs_open_room = join.via == Via::Match && !join.hello.spectate;
        let rooms = self.rooms.clone();
        let visit = move |room: Option<&mut HostedRoom>| {
            let bounce = match room {
                // They may have waited in a queue since they signed in.
                _ if let Some(close) = rooms.bans().refusal(&join.identity.user) => Bounce::Refused(close),
                None => Bounce::Elsewhere,
                Some(room) if needs_open_room && !room.is_open_to(&join.identity) => {
                    join.bounces += 1;
                    join.pass_over_room();
                    Bounce::Elsewhere
                }
                Some(room) => {
                    let leased = leased.filter(|leases| room.honours(leases));
                    match room.admission(&join.hello, &join.identity) {
                        Admission::Gone => {
                            Bounce::Refused(Close::new(CloseCode::SeatGone, "the seat is no longer held"))
                        }
                        Admission::Leased { has_profile } if leased.is_none() => {
                            Bounce::NeedsLeases { has_profile }
                        }
                        _ => {
                            join.hello.options = serde_json::from_str(&join.options).unwrap_or_default();
                            return room.admit(
                                connection,
                                &join.hello,
                                join.identity,
                                leased.unwrap_or_default(),
                                charge,
                            );
                        }
                    }
                }
            };
            drop(sender.send((connection, join, charge, bounce)));
        };
        self.rooms.workers().send(room, Box::new(visit));
        bounced.await.ok()
    }

    /// Turns a player away, unless their seat is gone because they were sent to another room.
    pub async fn refuse(&self, connection: Connection, join: &PendingJoin, mut ended: Ended) {
        let hello = &join.hello;
        if let Ended::Fault(close) = &mut ended {
            if let (Some(resume), CloseCode::SeatGone) = (&hello.resume, close.code) {
                if let Ok(Some(transfer)) = reservations::transfer_of(&*self.orders, &resume.token).await {
                    return connection.close(&transfer.to_close());
                }
            } else if let Some(token) = hello.reservation.as_ref().filter(|_| !close.code.is_temporary()) {
                if join.is_reserved {
                    let _ = reservations::give_up(&*self.orders, token).await;
                } else {
                    *close = bad_reservation();
                }
            }
        }
        turn_away(connection, &ended);
    }
}

fn refuse_for_now<T>(connection: Connection, close: Close) -> Option<T> {
    turn_away(connection, &Ended::Fault(close));
    None
}
