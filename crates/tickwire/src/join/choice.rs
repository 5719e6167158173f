//! Chooses the room of a player who has named none.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::{CloseCode, Queue};
use tokio::time::sleep;

use super::relay::Relay;
use super::{PendingJoin, Via};
use crate::cluster::{Members, Orders, RelayLinks};
use crate::lifecycle::{Lifecycle, Phase};
use crate::matchmaking::{Progress, QueueEntry, QueueOutcome, QueueSync, RoomChoice, SeatRequest, Seating};
use crate::random::random_id;
use crate::runtime::Rooms;
use crate::store::Store;
use crate::transport::{Connection, Ended};

const MAX_BOUNCES: usize = 8;
/// How often a queued player's node, if it cannot reach the store, looks for one that can.
const PASS_ON_INTERVAL: Duration = Duration::from_millis(500);

/// A room, or else a relay to the node that will find one.
type Chosen = Result<RoomChoice, Box<Relay>>;

pub(super) struct RoomChooser {
    seatings: HashMap<String, Seating>,
    rooms: Arc<Rooms>,
    members: Arc<Members>,
    links: Arc<RelayLinks>,
    lifecycle: Arc<Lifecycle>,
}

impl RoomChooser {
    /// Starts each game's matchmakers too.
    pub fn start(
        store: &Arc<dyn Store>,
        orders: &Arc<Orders>,
        rooms: Arc<Rooms>,
        members: Arc<Members>,
        links: Arc<RelayLinks>,
        lifecycle: Arc<Lifecycle>,
    ) -> Arc<Self> {
        let seatings = rooms.games().keys().map(|game| (game.clone(), Default::default())).collect();
        let chooser = Arc::new(Self { seatings, rooms, members, links, lifecycle });
        for (name, game) in chooser.rooms.games().clone() {
            let (own, store) = (chooser.clone(), store.clone());
            let (node, matchmaker) = (&own.members.own().id, game.blueprint().matchmaker().clone());
            let queue =
                QueueSync::new(game.queue().clone(), store.clone(), orders.clone(), node, &name, matchmaker);
            chooser.lifecycle.spawn_vital("matches players", async move {
                tokio::join!(
                    own.seatings[&name].run(&*store, &name, game.blueprint().settings()),
                    queue.run()
                );
            });
        }
        chooser
    }

    /// Names the room in the hello, or else gives a relay to a node that is choosing.
    pub async fn choose(
        &self,
        connection: &mut Connection,
        join: &mut PendingJoin,
    ) -> Result<Option<Box<Relay>>, Ended> {
        let (via, found) = match join.hello.queue {
            _ if join.hello.room.is_some() => return Ok(None),
            Some(queue) => (Via::Queue, self.wait_for_group(connection, join, queue).await?),
            None if join.hello.private => (Via::Name, Ok(RoomChoice { room: random_id(), fresh: true })),
            None => (Via::Match, connection.attend(0, self.match_room(join)).await??),
        };
        Ok(found
            .map(|RoomChoice { room, fresh }| {
                (join.via, join.hello.room, join.fresh) = (via, Some(room), fresh)
            })
            .err())
    }

    async fn match_room(&self, join: &PendingJoin) -> Result<Chosen, Ended> {
        let PendingJoin { hello, refused_by, bounces, .. } = join;
        let request = SeatRequest {
            filter: hello.filter.clone(),
            spectate: hello.spectate,
            refused_by: refused_by.clone(),
            bounces: *bounces,
        };
        let Some(seating) = self.seatings.get(&hello.game).filter(|_| *bounces < MAX_BOUNCES) else {
            return Ended::refuse(CloseCode::Unavailable, "every room that was tried had just filled");
        };
        if self.members.store_is_reachable()
            && let Some(choice) = seating.find(request.clone()).await
        {
            return Ok(Ok(choice));
        }
        if let Some(relay) = Relay::pass_on(&self.links, &self.members, join).await {
            return Ok(Err(relay));
        }
        let own = self.rooms.running().into_iter().filter(|room| room.key().game == hello.game);
        let open =
            own.filter_map(|room| room.listed()).filter(|room| room.free_seats() > 0 && request.suits(room));
        match open.min_by_key(|room| room.free_seats()) {
            Some(room) => Ok(Ok(RoomChoice { room: room.id, fresh: false })),
            None => Ended::refuse(CloseCode::Unavailable, "no room can be started just now"),
        }
    }

    async fn wait_for_group(
        &self,
        connection: &mut Connection,
        join: &PendingJoin,
        wanted: Queue,
    ) -> Result<Chosen, Ended> {
        let game = self.rooms.games().get(&join.hello.game);
        let Some(game) = game.filter(|game| game.blueprint().settings().made_by_clients) else {
            return Ended::refuse(
                CloseCode::NotFound,
                "only the server makes this game's rooms, so a client cannot queue for one",
            );
        };
        let user = game.blueprint().seat_holder(&join.identity);
        let entry = QueueEntry::of_client(wanted.size, wanted.rating, join.hello.filter.clone(), user);
        let Some(mut waiter) = game.queue().enter_client(entry) else {
            return Ended::refuse(CloseCode::Unavailable, "the queue is full");
        };
        let passed_on = async {
            loop {
                if !self.members.store_is_reachable()
                    && let Some(relay) = Relay::pass_on(&self.links, &self.members, join).await
                {
                    return relay;
                }
                sleep(PASS_ON_INTERVAL).await;
            }
        };
        let (mut passed_on, mut waiting) = (Box::pin(passed_on), 1);
        loop {
            let progress = tokio::select! {
                progress = connection.attend(waiting, waiter.next()) => progress?.ok_or(Ended::Gone)?,
                relay = &mut passed_on => return Ok(Err(relay)),
                () = self.lifecycle.reach(Phase::Leaving) => return Ended::refuse(CloseCode::Unavailable, "the server is stopping"),
            };
            match progress {
                Progress::Ended(QueueOutcome::Matched { room, .. }) => {
                    return Ok(Ok(RoomChoice { room, fresh: true }));
                }
                Progress::Ended(QueueOutcome::Replaced | QueueOutcome::Refused) => {
                    return Ended::refuse(CloseCode::Replaced, "you have queued again elsewhere");
                }
                Progress::Waiting(players) => waiting = players as u64,
            }
            connection.say_waiting(waiting)?;
        }
    }
}
