//! Answers a [`Query`] about this node, and puts it to the others.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use tickwire_protocol::PlayerId;
use tickwire_room::host::{Listing, PlayerReport};
use tokio::task::JoinSet;

use super::metrics;
use super::query::{CloseRoom, KickPlayer, LookAtRoom, Query, QueryResult, SearchText};
use super::search::{Fit, Search, find_players};
use crate::cluster::Members;
use crate::cluster::peer::{self, Answer, Request};
use crate::effects::EffectReport;
use crate::lifecycle::{Lifecycle, Phase};
use crate::limits::ConnectionLimits;
use crate::runtime::{Counters, HostedRoom, Rooms};
use crate::store::{NodeRecord, RoomKey};
use crate::transport::TransportReport;

/// The fullest rooms are listed; a search finds the others.
const MAX_ROOMS: usize = 200;
/// Entities are copied on the room's own thread, so this bounds what looking costs its players.
const MAX_ENTITIES_OF_A_KIND: usize = 1000;
/// Lets the answer to a drain leave before the node stops listening.
const DRAIN_GRACE: Duration = Duration::from_millis(250);

pub(crate) struct Inspector {
    rooms: Arc<Rooms>,
    members: Arc<Members>,
    effects: Arc<EffectReport>,
    limits: Arc<ConnectionLimits>,
    lifecycle: Arc<Lifecycle>,
}

impl Inspector {
    pub fn new(
        rooms: Arc<Rooms>,
        members: Arc<Members>,
        effects: Arc<EffectReport>,
        limits: Arc<ConnectionLimits>,
        lifecycle: Arc<Lifecycle>,
    ) -> Self {
        Self { rooms, members, effects, limits, lifecycle }
    }

    pub(super) fn metrics(&self) -> impl axum::response::IntoResponse + use<> {
        metrics::page(&self.rooms, &self.members, self.effects.tallies(), self.limits.open(), &self.lifecycle)
    }

    pub(super) fn everyone(&self) -> Vec<Arc<NodeRecord>> {
        self.members.everyone()
    }

    pub(super) fn is_own(&self, node: &NodeRecord) -> bool {
        node.id == self.members.own().id
    }

    /// An outcome is `None` if its node did not answer, or is of a build that does not know the question.
    pub(super) fn ask_each(
        self: &Arc<Self>,
        nodes: Vec<Arc<NodeRecord>>,
        query: &Query,
    ) -> JoinSet<(Arc<NodeRecord>, Option<QueryResult>)> {
        let ask = |node: Arc<NodeRecord>| {
            let (own, query) = (self.clone(), json!(query));
            async move {
                let answer = match own.is_own(&node) {
                    true => Some(own.answer(query).await),
                    false => peer::ask(&node, Request::Admin { query }).await.ok().map(|(answer, _)| answer),
                };
                let Some(Answer::Admin { outcome }) = answer else { return (node, None) };
                (node, serde_json::from_value(outcome).ok())
            }
        };
        nodes.into_iter().map(ask).collect()
    }

    pub async fn answer(&self, query: Value) -> Answer {
        let Ok(query) = serde_json::from_value(query) else { return Answer::Unsupported };
        Answer::Admin { outcome: json!(self.run(query).await.unwrap_or(QueryResult::NoRoom)) }
    }

    /// `None` if the query's room is not running here.
    async fn run(&self, query: Query) -> Option<QueryResult> {
        let done = || QueryResult::Done(json!({}));
        match query {
            Query::Node(SearchText { search }) => {
                Some(QueryResult::Done(self.node_report(Search::new(&search)).await))
            }
            Query::Players(SearchText { search }) => {
                Some(QueryResult::Done(find_players(&self.rooms, Search::new(&search)).await))
            }
            Query::Room(LookAtRoom { room, player }) => {
                self.room_report(&room, player.map(PlayerId)).await.map(QueryResult::Done)
            }
            Query::Kick(KickPlayer { room, player, seat, reason }) => {
                let kick = move |room: &mut HostedRoom| {
                    let found = room.machine().inspect().player(PlayerId(player));
                    if found.zip(seat).is_some_and(|(found, seat)| found.seat != seat) {
                        return QueryResult::OtherPlayer;
                    }
                    if !room.kick(PlayerId(player), &reason) {
                        return QueryResult::NoPlayer;
                    }
                    tracing::info!(room = %room.handle().key(), player, reason, "an admin kicked a player");
                    done()
                };
                self.visit(&room, kick).await
            }
            Query::Close(CloseRoom { room, timeline, reason }) => {
                let close = move |room: &mut HostedRoom| {
                    if timeline.is_some_and(|timeline| timeline != room.machine().timeline()) {
                        return QueryResult::OtherRoom;
                    }
                    tracing::info!(room = %room.handle().key(), reason, "an admin closed a room");
                    room.close(&reason);
                    done()
                };
                self.visit(&room, close).await
            }
            Query::Drain => {
                tracing::info!("an admin asked this node to drain");
                let lifecycle = self.lifecycle.clone();
                tokio::spawn(async move {
                    tokio::time::sleep(DRAIN_GRACE).await;
                    lifecycle.drain();
                });
                Some(done())
            }
        }
    }

    async fn visit<T: Send + 'static>(
        &self,
        room: &RoomKey,
        visit: impl FnOnce(&mut HostedRoom) -> T + Send + 'static,
    ) -> Option<T> {
        self.rooms.workers().visit(&self.rooms.find(room)?, visit).await
    }

    /// What has been tallied for the whole node, which is up to a second behind its rooms.
    fn tallied(&self) -> Counters {
        self.rooms.games().values().fold(Counters::default(), |sum, game| sum.plus(&game.totals().counters))
    }

    async fn node_report(&self, search: Search) -> Value {
        let mut tries = 0;
        let (tallied, mut rooms) = loop {
            let before = self.tallied();
            let rooms = self.rooms.workers().each_room(RoomSummary::of).await;
            tries += 1;
            // A tally in between would leave a second out of this report, and so put a spike in the plots.
            if self.tallied().ticks == before.ticks || tries == 3 {
                break (before, rooms);
            }
        };
        let totals = rooms.iter().map(|room| &room.untallied).fold(tallied, Counters::plus);
        let (room_count, connected) =
            (rooms.len(), rooms.iter().map(|room| room.listing.connected).sum::<u32>());

        rooms.retain(|RoomSummary { listing, .. }| {
            search.fit(&listing.id).or(search.fit(&listing.game)).is_some()
        });
        let matching = rooms.len();
        rooms.sort_by_cached_key(|RoomSummary { listing, .. }| {
            let is_named = search.fit(&listing.id) == Some(Fit::Whole);
            (Reverse((is_named, listing.connected)), listing.id.clone())
        });
        rooms.truncate(MAX_ROOMS);
        json!({
            "uptime": self.lifecycle.uptime().as_secs_f64(),
            "draining": self.lifecycle.phase() > Phase::Serving,
            "store_is_up": self.members.store_is_up(),
            "workers": self.rooms.workers().count(),
            "connected": connected,
            "room_count": room_count,
            "totals": totals,
            "matching": matching,
            "rooms": rooms,
            "departed": self.members.departures().report(),
        })
    }

    async fn room_report(&self, key: &RoomKey, player: Option<PlayerId>) -> Option<Value> {
        let copy = move |room: &mut HostedRoom| {
            let (summary, machine) = (RoomSummary::of(room), room.machine());
            let facts = json!({
                "tick": machine.now().0,
                "timeline": machine.timeline(),
                "scene": machine.scene(),
                "stats": machine.stats(),
                "kinds": machine.inspect().kinds(),
                "traffic": machine.inspect().traffic(),
            });
            let with_transport = |player: PlayerReport| PlayerRow {
                transport: room.transport_of(PlayerId(player.id)),
                player,
            };
            (
                facts,
                summary,
                machine.inspect().players().into_iter().map(with_transport).collect::<Vec<_>>(),
                machine.inspect().entities(MAX_ENTITIES_OF_A_KIND, player),
            )
        };
        // The large parts become JSON here, and not on the room's thread.
        let (mut report, summary, players, entities) = self.visit(key, copy).await?;
        let own = self.members.own();
        report["node"] =
            json!({ "id": own.id, "address": own.address, "uptime": self.lifecycle.uptime().as_secs_f64() });
        report["period"] =
            json!(self.rooms.games().get(&key.game)?.blueprint().settings().tick.as_secs_f64());
        report["summary"] = json!(summary);
        report["players"] = json!(players);
        report["entities"] = json!(entities);
        Some(report)
    }
}

#[derive(Serialize)]
struct PlayerRow {
    #[serde(flatten)]
    player: PlayerReport,
    #[serde(flatten)]
    transport: Option<TransportReport>,
}

#[derive(Serialize)]
struct RoomSummary {
    #[serde(flatten)]
    listing: Listing,
    /// How many other workers have some of its connections.
    shards: usize,
    totals: Counters,
    #[serde(skip)]
    untallied: Counters,
}

impl RoomSummary {
    fn of(room: &mut HostedRoom) -> Self {
        let [tallied, untallied] = room.counters().map(Counters::clone);
        Self {
            listing: room.machine().listing(),
            shards: room.shards(),
            totals: tallied.plus(&untallied),
            untallied,
        }
    }
}
