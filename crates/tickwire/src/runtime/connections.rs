//! A room's connections: on its own worker or, once there are many, in shards on the others.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use slab::Slab;
use tickwire_protocol::{Close, CloseCode};
use tickwire_room::host::{ConnectionId, Outbox};
use tokio::sync::oneshot;

use super::Counters;
use super::shard::{Arrival, Batch, Instruction, ShardLink};
use super::sockets::{Lost, Sockets, WorkerSlot};
use super::workers::{Mailbox, Workers};
use crate::transport::{Connection, ReadBuffer, Route, TransportReport};

/// A room with this many connections spreads them. Their writes then take about 4 ms of each tick.
const SPREAD_FROM: usize = 512;
/// Each shard costs two threads a wake or two in every tick, so a room has no more than one for this many connections.
const PER_SHARD: usize = 256;

/// The connections that are in shards.
#[derive(Default)]
struct Spread {
    /// Each with its number of connections.
    shards: Slab<(ShardLink, usize)>,
    places: FxHashMap<ConnectionId, (usize, Route)>,
    lost: Vec<Lost>,
}

impl Spread {
    /// Forgets a connection, and returns the shard that has it.
    fn remove(&mut self, id: ConnectionId) -> Option<&mut ShardLink> {
        let (link, count) = &mut self.shards[self.places.remove(&id)?.0];
        *count -= 1;
        Some(link)
    }

    fn links(&mut self) -> impl Iterator<Item = &mut ShardLink> {
        self.shards.iter_mut().map(|(_, (link, _))| link)
    }
}

#[derive(Default)]
pub(super) struct Connections {
    own: Sockets,
    spread: Option<Box<Spread>>,
    opened: u32,
    has_grown: bool,
    /// What has happened since the worker's last survey.
    recent: Counters,
}

/// Where a connection was first put among the room's own.
fn slot_of(id: ConnectionId) -> usize {
    id.0 as u32 as usize
}

impl Connections {
    pub fn recent(&self) -> &Counters {
        &self.recent
    }

    pub fn recent_mut(&mut self) -> &mut Counters {
        &mut self.recent
    }

    /// A connection that has ended, which the room has yet to hear of.
    #[inline]
    pub fn next_lost(&mut self) -> Option<ConnectionId> {
        let (id, code) = self.own.next_lost().or_else(|| self.spread.as_mut()?.lost.pop())?;
        code.into_iter().for_each(|code| self.count(code));
        Some(id)
    }

    pub fn insert(&mut self, connection: Connection) -> Option<ConnectionId> {
        (self.opened, self.has_grown) = (self.opened.wrapping_add(1), true);
        let id = ConnectionId(u64::from(self.opened) << 32 | self.own.vacant_slot() as u64);
        self.own.insert(id, connection).map(|_| id)
    }

    #[inline]
    fn own_slot(&self, id: ConnectionId) -> Option<usize> {
        Some(slot_of(id)).filter(|&slot| self.own.id_at(slot) == Some(id))
    }

    pub fn report(&self, id: ConnectionId) -> Option<TransportReport> {
        Some(match self.own_slot(id) {
            Some(slot) => self.own.get(slot)?.route().report(),
            None => self.spread.as_ref()?.places.get(&id)?.1.report(),
        })
    }

    /// Leaves one worker's poll, and joins another's if given.
    pub fn move_to(&mut self, worker: Option<WorkerSlot>) {
        self.own.move_to(worker);
    }

    #[inline]
    pub fn id_at(&self, slot: usize) -> Option<ConnectionId> {
        self.own.id_at(slot)
    }

    /// As [`Sockets::fill`].
    #[inline]
    pub fn fill(&mut self, slot: usize, buffer: &mut ReadBuffer) -> bool {
        self.own.fill(slot, buffer)
    }

    #[inline]
    pub fn next<'a>(
        &mut self,
        slot: usize,
        buffer: &'a mut ReadBuffer,
        now: Instant,
    ) -> Option<Cow<'a, [u8]>> {
        self.own.next(slot, buffer, now).inspect(|message| self.recent.bytes_in += message.len() as u64)
    }

    /// Gives `receive` each message that the shards have read, with when they did.
    pub fn read_shards(&mut self, mut receive: impl FnMut(&mut Self, ConnectionId, &[u8], Instant)) {
        let links = self.spread.iter_mut().flat_map(|spread| spread.links());
        for Batch { items, bytes } in Vec::from_iter(links.map(ShardLink::take_arrivals)) {
            self.recent.bytes_in += bytes.len() as u64;
            let mut bytes = &bytes[..];
            for arrival in items {
                match (arrival, &mut self.spread) {
                    (Arrival::Message(id, length, at), _) => {
                        receive(self, id, bytes.split_off(..length).unwrap_or_default(), at)
                    }
                    (Arrival::Lost(lost), Some(spread)) if spread.places.contains_key(&lost.0) => {
                        spread.remove(lost.0);
                        spread.lost.push(lost);
                    }
                    (Arrival::Lost(_), _) => {}
                }
            }
        }
    }

    pub fn shards(&self) -> usize {
        self.spread.as_ref().map_or(0, |spread| spread.shards.len())
    }

    /// What the shards have spent on writing since this was last asked.
    pub fn take_shard_time(&mut self) -> Duration {
        self.spread.iter_mut().flat_map(|spread| spread.links()).map(ShardLink::take_time).sum()
    }

    /// Whether a shard has fallen behind with its writing.
    #[inline]
    pub fn is_behind(&self) -> bool {
        self.spread.as_ref().is_some_and(|spread| spread.shards.iter().any(|(_, (link, _))| link.is_behind()))
    }

    #[inline]
    pub fn end_tick(&mut self) {
        self.spread.iter_mut().for_each(|spread| spread.links().for_each(ShardLink::end_tick));
    }

    /// Sends the shards what waits for them, and stops those that have no connections left.
    #[inline]
    pub fn flush(&mut self) {
        if let Some(spread) = &mut self.spread {
            spread.shards.retain(|_, (_, count)| *count > 0);
            spread.links().for_each(ShardLink::flush);
        }
    }

    /// Whether a connection has come since this was last asked.
    #[inline]
    pub fn has_grown(&mut self) -> bool {
        std::mem::take(&mut self.has_grown)
    }

    /// Moves a large room's connections to other workers than `home`. Its rules and frames are about a sixth of its work, so
    /// it keeps a share only if there is just one other.
    pub fn spread(&mut self, workers: &Workers, home: usize, open: impl Fn(Arc<Mailbox>) -> ShardLink) {
        let total = self.own.len() + self.spread.as_ref().map_or(0, |spread| spread.places.len());
        let others = workers.count() - 1;
        if total < SPREAD_FROM || others == 0 {
            return;
        }
        let Spread { shards, places, .. } = &mut **self.spread.get_or_insert_default();
        while shards.len() < (total / PER_SHARD).min(others) {
            let has_shard = |index| shards.iter().any(|(_, (link, _))| link.is_on(workers.mailbox(index)));
            let worker = workers.least_busy(|index| index != home && !has_shard(index));
            shards.insert((open(workers.mailbox(worker).clone()), 0));
        }
        let kept = if others == 1 { total / 2 } else { 0 };
        for id in Vec::from_iter(self.own.ids().rev().take(self.own.len().saturating_sub(kept))) {
            let emptiest = shards.iter_mut().min_by_key(|(_, (_, count))| *count);
            if let Some(((shard, (link, count)), connection)) = emptiest.zip(self.own.remove(slot_of(id))) {
                *count += 1;
                places.insert(id, (shard, connection.route()));
                link.instruct(Instruction::Adopt(id, Box::new(connection)));
            }
        }
    }

    /// Takes a connection off its worker, to be closed with `code` from elsewhere.
    pub fn take(&mut self, id: ConnectionId, code: CloseCode) -> Option<oneshot::Receiver<Connection>> {
        let (sender, receiver) = oneshot::channel();
        match self.own_slot(id) {
            Some(slot) => drop(sender.send(self.own.remove(slot)?)),
            None => self.spread.as_mut()?.remove(id)?.instruct(Instruction::GiveBack(id, sender)),
        }
        self.count(code);
        Some(receiver)
    }

    pub fn close_all(&mut self, close: &Close) {
        let spread = self.spread.iter().flat_map(|spread| spread.places.keys().copied());
        for id in Vec::from_iter(self.own.ids().chain(spread)) {
            self.close(id, close);
        }
    }

    fn count(&mut self, code: CloseCode) {
        *self.recent.closes.entry(code.number()).or_default() += 1;
    }
}

impl Outbox for Connections {
    fn send(&mut self, to: ConnectionId, message: &[u8]) {
        if let Some(slot) = self.own_slot(to) {
            self.own.send(slot, message);
        } else if let Some(spread) = &mut self.spread
            && let Some(&(shard, _)) = spread.places.get(&to)
        {
            spread.shards[shard].0.send(to, message);
        } else {
            return;
        }
        self.recent.bytes_out += message.len() as u64;
    }

    fn close(&mut self, to: ConnectionId, close: &Close) {
        if let Some(connection) = self.own_slot(to).and_then(|slot| self.own.remove(slot)) {
            connection.close(close);
        } else if let Some(link) = self.spread.as_mut().and_then(|spread| spread.remove(to)) {
            link.instruct(Instruction::Close(to, Box::new(close.clone())));
        } else {
            return;
        }
        self.count(close.code);
    }
}
