//! From a new connection to a seat: the hello, authentication, choosing a room, and the way to it.

mod auth;
mod choice;
mod entry;
mod hello;
mod pending_join;
mod redirect;
mod relay;
mod room_list;
mod routing;

use std::net::IpAddr;
use std::sync::Arc;

use tickwire_protocol::{CloseCode, Control, Hello};

pub use self::auth::Login;
use self::auth::SignIn;
pub(crate) use self::auth::{AdminToken, Auth, Guests, Hook, Provider};
use self::choice::RoomChooser;
use self::hello::{read_hello, receive_hello};
use self::pending_join::PendingJoin;
pub(crate) use self::pending_join::Via;
pub(crate) use self::redirect::{origin_pass, socket_url};
pub(crate) use self::room_list::{RoomLists, describe_rooms};
pub(crate) use self::routing::JoinRouter;
use crate::accounts::Linker;
use crate::lasting::Catalog;
use crate::limits::ConnectionLimits;
use crate::recordings::Watchers;
use crate::runtime::Rooms;
use crate::transport::{Connection, Ended, Lag};

/// What is known of a connection before its hello. The default is one from inside the process.
#[derive(Default)]
pub(crate) struct ClientInfo {
    pub address: Option<IpAddr>,
    pub origin: Option<String>,
    /// These two are set by the node that redirected it.
    pub via: Via,
    pub admitted: String,
}

/// Where every transport hands in its new connections.
pub(crate) struct Joins {
    auth: Arc<Auth>,
    linker: Arc<Linker>,
    lag: Lag,
    limits: Arc<ConnectionLimits>,
    rooms: Arc<Rooms>,
    router: Arc<JoinRouter>,
    room_lists: Arc<RoomLists>,
    watchers: Watchers,
}

impl Joins {
    pub fn new(
        auth: Arc<Auth>,
        linker: Arc<Linker>,
        lag: Lag,
        limits: Arc<ConnectionLimits>,
        rooms: Arc<Rooms>,
        router: Arc<JoinRouter>,
        (room_lists, watchers): (Arc<RoomLists>, Watchers),
    ) -> Self {
        Self { auth, linker, lag, limits, rooms, router, room_lists, watchers }
    }

    pub async fn accept(self: Arc<Self>, mut connection: Connection, client: ClientInfo) {
        let message = match receive_hello(&mut connection).await {
            Ok(message) => message,
            Err(ended) => return turn_away(connection, &ended),
        };
        match self.limits.admit(client.address) {
            Ok(permit) => connection.hold_permit(permit),
            Err(close) => return turn_away(connection, &Ended::Fault(close)),
        }
        let mut connection = self.lag.apply(connection);
        let hello = match read_hello(&self.rooms, &message) {
            Ok(hello) => hello,
            Err(close) => return turn_away(connection, &Ended::Fault(close)),
        };
        drop(message);
        if hello.watch_rooms {
            let Hello { game, filter, .. } = { hello };
            return self.room_lists.serve(connection, (game, filter)).await;
        }
        if Watchers::is_asked_for(&hello) {
            // Boxed, so that the task of every other join is not as large as this one.
            return Box::pin(self.watch(connection, hello, client.address)).await;
        }
        match self.identify(&mut connection, hello, client).await {
            Ok(join) => self.router.seat(connection, join, None).await,
            Err(ended) => turn_away(connection, &ended),
        }
    }

    async fn watch(&self, mut connection: Connection, mut hello: Hello, address: Option<IpAddr>) {
        let signing_in =
            self.auth.sign_in(hello.game.clone(), hello.auth.take(), hello.guest.take(), address);
        let ended = match connection.attend(0, signing_in).await {
            Ok(Ok(SignIn { identity, .. })) => self.watchers.serve(&mut connection, &hello, &identity).await,
            Ok(Err(close)) => Ended::Fault(close),
            Err(ended) => ended,
        };
        connection.end(&ended);
    }

    async fn identify(
        &self,
        connection: &mut Connection,
        mut hello: Hello,
        client: ClientInfo,
    ) -> Result<PendingJoin, Ended> {
        let options = hello.options.take().to_string();
        let signing_in =
            self.auth.sign_in(hello.game.clone(), hello.auth.take(), hello.guest.take(), client.address);
        let SignIn { identity, mut guest_token, former_guest } = match hello.resume {
            Some(_) => {
                if let Some(user) = hello.user.take()
                    && connection.attend(0, signing_in).await?.is_ok_and(|now| now.identity.user != user)
                {
                    return Ended::refuse(CloseCode::Unauthorized, "the seat is another user's");
                }
                SignIn::default()
            }
            None => connection.attend(0, signing_in).await?.map_err(Ended::Fault)?,
        };
        if let Some(guest) = former_guest {
            let has_profile = self.rooms.game(&hello.game).is_some_and(|game| game.profile_name().is_some());
            let linking = self.linker.clone().link_for_join(guest, identity.user.clone(), has_profile);
            // An empty token has the client forget the one that it has.
            guest_token = connection.attend(0, linking).await?.map_err(Ended::Fault)?.then(String::new);
        }
        if let Some(token) = guest_token {
            connection.send(&Control::Guest { token }.encode()).map_err(|_| Ended::Gone)?;
        }
        if !self.router.was_admitted(&hello, &identity.user, &client.admitted) {
            self.rooms.games()[&hello.game].blueprint().admit(&hello, &identity).map_err(Ended::Fault)?;
        }
        if let Some(queue) = &mut hello.queue {
            queue.rating = self.auth.rating(&identity, queue.rating);
        }
        let via = if hello.redirected && hello.resume.is_none() { client.via } else { Via::Name };
        let may_redirect = !hello.redirected && client.address.is_some();
        Ok(PendingJoin {
            hello,
            options,
            identity,
            via,
            is_reserved: false,
            fresh: false,
            may_redirect,
            address: client.address,
            origin: client.origin,
            passed_on: false,
            refused_by: Vec::new(),
            bounces: 0,
        })
    }
}

fn turn_away(connection: Connection, ended: &Ended) {
    if let Ended::Fault(close) = ended {
        tracing::info!(code = close.code.name(), reason = ?close.reason, "refused a connection");
    }
    connection.end(ended);
}
