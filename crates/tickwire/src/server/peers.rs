//! Gives another node's request to the part that answers it.

use std::io;
use std::sync::Arc;

use tokio::net::TcpStream;

use crate::cluster::peer::{self, Answer, Request};
use crate::cluster::{Broadcast, Members, Orders, Placement, Wanted};
use crate::http::admin::Inspector;
use crate::join::JoinRouter;
use crate::runtime::Rooms;
use crate::transport::{Connection, RelayLink};

pub(super) struct PeerService {
    pub members: Arc<Members>,
    pub placement: Arc<Placement>,
    pub orders: Arc<Orders>,
    pub broadcast: Arc<Broadcast>,
    pub rooms: Arc<Rooms>,
    pub router: Arc<JoinRouter>,
    pub inspector: Arc<Inspector>,
}

impl PeerService {
    pub async fn serve(&self, stream: TcpStream) -> io::Result<()> {
        let (request, mut stream) = self.members.credentials().receive(stream).await?;
        let mut answer = Answer::Ready;
        match request {
            Ok(Request::Relay) => {
                peer::write(&mut stream, &answer).await?;
                let (link, router) = (RelayLink::new(false), self.router.clone());
                // A task of its own, as it outlasts any request.
                tokio::spawn(async move {
                    let accept = |stream| {
                        drop(tokio::spawn(router.clone().accept_relayed(Connection::relayed(stream))))
                    };
                    // Each player on it resumes, and the node that dialled logs the cause.
                    let _ = link.run(tokio::io::split(stream), accept).await;
                    link.close();
                });
                return Ok(());
            }
            Ok(Request::Adopt(key)) => drop(self.placement.open(&Wanted { key, ..Wanted::default() }).await),
            Ok(Request::Holds(key)) => {
                answer = self.rooms.find(&key).map_or(Answer::Elsewhere, |_| Answer::Ready)
            }
            Ok(Request::Reconcile { caller, taken }) => self.members.reconcile(caller, &taken),
            Ok(Request::Goodbye { departure }) => self.members.departures().note(departure),
            Ok(Request::Admin { query }) => answer = self.inspector.answer(query).await,
            Ok(Request::Order { room, order }) => {
                answer = Answer::Order { outcome: self.orders.answer(&room, order).await }
            }
            Ok(Request::Broadcast { instruction }) => answer = self.broadcast.answer(instruction).await,
            Err(refusal) => answer = refusal,
        }
        peer::write(&mut stream, &answer).await
    }
}
