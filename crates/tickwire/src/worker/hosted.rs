//! A running room: its state machine, its connections, and what passes between them and the node.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tickwire_protocol::{Close, CloseCode, Hello};
use tickwire_room::Identity;
use tickwire_room::host::{Arrival, Effect, Machine, Status};

use super::Counters;
use super::connections::Connections;
use super::pacing::{self, Checkpoints};
use crate::connection::{Connection, Inbox};
use crate::rooms::RoomHandle;
use crate::server::{Node, random};
use crate::store::Change;

const OVERLOAD_WARNING_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) struct Hosted {
    pub handle: Arc<RoomHandle>,
    pub machine: Machine,
    /// The machine's outbox.
    pub connections: Connections,
    /// As of the worker's last survey, at most a second ago.
    pub counters: Counters,
    pub(super) period: Duration,
    pub(super) next_tick: Option<Instant>,
    pub(super) checkpoints: Checkpoints,
    /// Players who have asked for a new seat, which tells matchmakers that a promise was taken up.
    arrivals: u64,
    /// Made here, and not loaded.
    is_new: bool,
    listing_is_stale: bool,
    quiet_until: Instant,
    /// Set when the room is to stop here for a reason of the node's, with what to tell the store.
    ending: Option<Option<Change>>,
}

impl Hosted {
    pub fn new(handle: Arc<RoomHandle>, machine: Machine, period: Duration) -> Self {
        let now = Instant::now();
        Self {
            handle,
            is_new: machine.now().0 == 0,
            machine,
            connections: Connections::default(),
            counters: Counters::default(),
            period,
            next_tick: None,
            checkpoints: Checkpoints::new(now),
            arrivals: 0,
            listing_is_stale: true,
            quiet_until: now,
            ending: None,
        }
    }

    /// Whether a matchmaker that saw the room as it is now would send a player here. A new room takes
    /// its first player whatever it has made of itself, since another would do the same.
    pub fn is_open(&self) -> bool {
        let listing = self.machine.listing();
        let untried = self.is_new && self.arrivals == 0 && listing.players == 0;
        untried || (listing.players < listing.capacity && !listing.locked && !listing.private)
    }

    pub fn admit(&mut self, connection: Connection, hello: &Hello, identity: Identity) {
        if hello.resume.is_none() && !hello.spectate {
            self.arrivals += 1;
            self.listing_is_stale = true;
        }
        if let Some(id) = self.connections.insert(connection) {
            let arrival = Arrival { hello, identity, secret: u128::from_le_bytes(random()) };
            self.machine.connect(id, arrival, &mut self.connections);
        }
    }

    /// Saves the room for its next owner and tells its players to follow.
    pub fn release(&mut self) {
        self.ending = Some(Some(Change::Release(self.save())));
        self.machine.release(&mut self.connections);
    }

    /// Stops a room that another node has taken over, without a word to the store or the game.
    pub fn abandon(&mut self) {
        self.ending = Some(None);
        self.machine.release(&mut self.connections);
    }

    /// Reads a connection once. Returns whether it may have more.
    pub(super) fn read(&mut self, slot: usize, inbox: &mut Inbox, now: Instant, clock: Duration) -> bool {
        self.machine.prefetch();
        let Some((id, connection)) = self.connections.get(slot) else { return false };
        self.machine.prefetch_seat(id);
        let more = connection.fill(inbox);
        while let Some((_, connection)) = self.connections.get(slot) {
            match connection.next(inbox, now) {
                Ok(Some(message)) => {
                    self.connections.recent.bytes_in += message.len() as u64;
                    self.machine.receive(id, &message, clock, &mut self.connections);
                }
                Ok(None) => {
                    self.connections.flush(slot);
                    return more;
                }
                Err(ended) => self.connections.end(slot, &ended),
            }
        }
        false
    }

    /// Runs the tick that was `due`, and a checkpoint if it is time. Returns when it finished.
    pub(super) fn tick(&mut self, node: &Node, due: Instant, start: Instant, total_weight: f64) -> Instant {
        let behind = start - due;
        let skipped = pacing::ticks_to_skip(behind, self.period);
        self.next_tick = Some(due + self.period * (skipped + 1));
        self.machine.tick(start - node.started, &mut self.connections);
        let end = Instant::now();

        let recent = &mut self.connections.recent;
        recent.count_tick(end - start);
        recent.late_ticks += u64::from(behind > self.period / 2);
        recent.skipped_ticks += u64::from(skipped);
        if skipped > 0 && end >= self.quiet_until {
            self.quiet_until = end + OVERLOAD_WARNING_INTERVAL;
            tracing::warn!(
                room = %self.handle.key, skipped, took = ?(end - start),
                "the worker is overloaded, so this room's time is running slow"
            );
        }
        if end < self.checkpoints.due || !matches!(self.machine.status(), Status::Running) {
            return end;
        }

        let checkpoint = self.save();
        let saved = Instant::now();
        self.checkpoints.taken(saved, saved - end, checkpoint.as_ref().map_or(0, Vec::len), total_weight);
        self.connections.recent.checkpoints += 1;
        self.connections.recent.checkpoint_time += saved - end;
        if let Some(checkpoint) = checkpoint {
            node.rooms.checkpoints.put(&self.handle, Change::Checkpoint(checkpoint));
        }
        saved
    }

    fn save(&mut self) -> Option<Vec<u8>> {
        let room = &self.handle.key;
        self.machine
            .save()
            .inspect_err(|close| tracing::error!(%room, reason = ?close.reason, "cannot save"))
            .ok()
    }

    /// Follows up on whatever the machine was just asked to do. Returns whether the room runs on.
    pub(super) fn settle(&mut self, node: &Arc<Node>) -> bool {
        while let Some(id) = self.connections.lost.pop() {
            self.machine.disconnect(id);
        }
        while let Some(effect) = self.machine.poll_effect() {
            match effect {
                Effect::ListingChanged => self.listing_is_stale = true,
                Effect::Announce { topic, payload } => {
                    crate::cluster::announce(node, &self.handle.key.game, topic, payload);
                }
                Effect::Work { id, future } => {
                    let (node, handle) = (node.clone(), self.handle.clone());
                    tokio::spawn(async move {
                        // The inner task contains a panic.
                        let output = tokio::spawn(future).await.ok();
                        node.workers.visit(&handle, move |room| room.machine.finish_work(id, output)).await;
                    });
                }
            }
        }
        let running = self.ending.is_none() && matches!(self.machine.status(), Status::Running);
        if running && std::mem::take(&mut self.listing_is_stale) {
            node.rooms.list(&self.handle, self.machine.listing(), self.arrivals);
        }
        running
    }

    /// Moves the recent counts into the totals, and returns the time that they spent ticking.
    pub(super) fn tally(&mut self, node: &Node) -> Duration {
        let mut recent = std::mem::take(&mut self.connections.recent);
        recent.events = std::array::from_fn(|index| {
            Counters::EVENTS[index].1(self.machine.stats()).saturating_sub(self.counters.events[index])
        });
        self.counters.add(&recent);
        if let Some(game) = node.games.get(&self.handle.key.game) {
            game.counters.lock().add(&recent);
        }
        recent.tick_time
    }

    pub(super) fn end(mut self, node: &Node) {
        let change = self.ending.take().unwrap_or_else(|| {
            Some(match self.machine.status() {
                Status::Dormant => Change::Release(self.save()),
                // A bug must not cost a persistent world: its last checkpoint stays.
                Status::Failed if self.handle.persistent => Change::Release(None),
                _ => Change::Remove,
            })
        });
        self.connections.close_all(&Close::new(CloseCode::RoomFailed, "the room has failed"));
        self.tally(node);
        node.rooms.stop(&self.handle, change);
        // A game's `Drop` is game code too, and must not take the worker with it.
        let _ = catch_unwind(AssertUnwindSafe(|| drop(self.machine)));
    }
}
