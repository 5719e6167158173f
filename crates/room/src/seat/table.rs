use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use tickwire_protocol::{Close, Part, PlayerId, Tick, cache};

use super::Seat;
use super::backpressure;
use super::connection::{ConnectionId, SeatConnection};
use super::record::SeatRecord;
use crate::calls::Outgoing;
use crate::definition::{Definition, Limits};
use crate::host_tasks::HostTasks;
use crate::replication::{self, Pages};
use crate::stats::Stats;
use crate::world::{Entity, World};

/// A room's seats, in an order that is fixed by its history.
#[derive(Default)]
pub(crate) struct Seats {
    seats: Vec<Seat>,
    by_player: FxHashMap<PlayerId, u32>,
    by_connection: FxHashMap<ConnectionId, u32>,
    /// By whether it is a spectator's, the newest seat of each person.
    by_person: [BTreeMap<String, PlayerId>; 2],
    spectators: usize,
    /// Those whose `leave` hook has yet to run, and those whose hook has run.
    leaving: VecDeque<PlayerId>,
    left: VecDeque<PlayerId>,
    /// Those who left in a tick that had no frame, and are owed the next.
    owed_a_frame: VecDeque<PlayerId>,
    /// Those whose logs of calls are backlogged.
    backlogged: FxHashSet<PlayerId>,
}

impl std::ops::Deref for Seats {
    type Target = [Seat];

    #[inline]
    fn deref(&self) -> &[Seat] {
        &self.seats
    }
}

impl std::ops::DerefMut for Seats {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Seat] {
        &mut self.seats
    }
}

impl Seats {
    /// A seat that the game still knows of.
    #[inline]
    pub fn get(&self, player: PlayerId) -> Option<&Seat> {
        self.even_if_left(player).filter(|seat| !seat.has_left)
    }

    #[inline]
    pub fn even_if_left(&self, player: PlayerId) -> Option<&Seat> {
        self.seats.get(*self.by_player.get(&player)? as usize)
    }

    #[inline]
    pub fn get_mut(&mut self, player: PlayerId) -> Option<&mut Seat> {
        self.seats.get_mut(*self.by_player.get(&player)? as usize)
    }

    #[inline]
    pub fn on_connection(&mut self, connection: ConnectionId) -> Option<&mut Seat> {
        self.seats.get_mut(*self.by_connection.get(&connection)? as usize)
    }

    #[inline]
    pub fn prefetch(&self, connection: ConnectionId) {
        if let Some(&position) = self.by_connection.get(&connection) {
            cache::fetch(&self.seats[position as usize]);
        }
    }

    pub fn of_person(&self, user: &str, spectator: bool) -> Option<&Seat> {
        self.get(*self.by_person[usize::from(spectator)].get(user)?).filter(|seat| seat.is_seated())
    }

    pub fn position(&self, player: PlayerId) -> Option<usize> {
        self.by_player.get(&player).map(|&position| position as usize)
    }

    pub fn players(&self) -> Vec<PlayerId> {
        self.seats.iter().map(|seat| seat.record.player).collect()
    }

    /// An entity is on its owner's team unless the game said otherwise.
    pub fn team_of(&self, entity: &Entity) -> Option<u8> {
        entity.traits.team.or_else(|| self.even_if_left(entity.traits.owner?)?.record.team)
    }

    /// How many seats spectators take, or else players.
    pub fn taken(&self, spectator: bool) -> u32 {
        (if spectator { self.spectators } else { self.seats.len() - self.spectators }) as u32
    }

    pub fn connected(&self) -> u32 {
        self.by_connection.len() as u32
    }

    /// How many spectators have a connection.
    pub fn watching(&self) -> u32 {
        let spectators = self.seats.iter().filter(|seat| seat.record.spectator).take(self.spectators);
        spectators.filter(|seat| seat.connection().is_some()).count() as u32
    }

    pub fn add(&mut self, record: SeatRecord, now: Tick, limits: &Limits) {
        let (player, spectator) = (record.player, usize::from(record.spectator));
        self.spectators += spectator;
        self.by_person[spectator].extend(record.identity.person().map(|user| (user.to_owned(), player)));
        self.by_player.insert(player, self.seats.len() as u32);
        self.backlogged.extend(record.calls.is_backlogged(limits).then_some(player));
        self.seats.push(Seat::new(record, now));
    }

    /// Removes a seat that has no connection.
    pub fn remove(&mut self, player: PlayerId) -> Option<Seat> {
        let position = self.by_player.remove(&player)?;
        let seat = self.seats.swap_remove(position as usize);
        self.spectators -= usize::from(seat.record.spectator);
        let by_person = &mut self.by_person[usize::from(seat.record.spectator)];
        if by_person.get(&seat.record.identity.user) == Some(&player) {
            by_person.remove(&seat.record.identity.user);
        }
        if let Some(moved) = self.seats.get(position as usize) {
            self.by_player.insert(moved.record.player, position);
            self.by_connection.extend(moved.connection().map(|connection| (connection.id(), position)));
        }
        Some(seat)
    }

    pub fn attach(&mut self, player: PlayerId, connection: SeatConnection) {
        if let Some(&position) = self.by_player.get(&player) {
            self.by_connection.insert(connection.id(), position);
            self.seats[position as usize].connection = Some(connection);
        }
    }

    /// From here on, nothing that the connection sends finds a seat.
    pub fn detach(&mut self, player: PlayerId) -> Option<ConnectionId> {
        let connection = self.get_mut(player)?.connection.take()?.id();
        self.by_connection.remove(&connection);
        Some(connection)
    }

    /// Starts to end a seat. Returns false if it has ended already: the first reason is the one that the player hears.
    pub fn end(&mut self, player: PlayerId, close: &Close) -> bool {
        let Some(seat) = self.get_mut(player).filter(|seat| seat.is_seated()) else { return false };
        seat.ending = Some(close.clone());
        self.leaving.push_back(player);
        true
    }

    #[inline]
    pub fn any_is_ending(&self) -> bool {
        !self.leaving.is_empty() || !self.left.is_empty()
    }

    /// The next player whose `leave` hook is due. They stay next until they are marked as left.
    #[inline]
    pub fn next_leaving(&self) -> Option<PlayerId> {
        self.leaving.front().copied()
    }

    pub fn mark_left(&mut self, player: PlayerId) {
        if let Some(position) = self.leaving.iter().position(|&leaving| leaving == player) {
            self.left.extend(self.leaving.remove(position));
            self.get_mut(player).into_iter().for_each(|seat| seat.has_left = true);
        }
    }

    /// Keeps the seats of those who have left until [`stop_keeping_left`](Self::stop_keeping_left), and returns who they are.
    pub fn keep_left(&mut self) -> Vec<PlayerId> {
        self.owed_a_frame.extend(&self.left);
        self.left.drain(..).collect()
    }

    #[inline]
    pub fn stop_keeping_left(&mut self) {
        if !self.owed_a_frame.is_empty() {
            self.left.append(&mut self.owed_a_frame);
        }
    }

    #[inline]
    pub fn any_has_left(&self) -> bool {
        !self.left.is_empty()
    }

    /// The next player who has left, and whose seat is still to be removed.
    #[inline]
    pub fn pop_left(&mut self) -> Option<PlayerId> {
        self.left.pop_front()
    }

    /// Puts off the next command of the seat at `position`, if its last one made `calls` that add to a backlogged log.
    #[inline]
    pub fn charge_for_calls(
        &mut self,
        position: usize,
        calls: &[Outgoing],
        now: Tick,
        definition: &Definition,
    ) {
        if !self.backlogged.is_empty() {
            let seat = &mut self.seats[position];
            let seconds =
                backpressure::delay(&self.backlogged, calls, seat.record.player, &definition.settings.limits);
            seat.inbox.hold_commands(now, seconds * definition.intervals.second as f64);
        }
    }

    /// Puts the tick's calls in the logs of those who get them. Returns the players whose logs overflowed.
    pub fn log_calls(
        &mut self,
        calls: impl Iterator<Item = Outgoing>,
        world: &World,
        tasks: &mut HostTasks,
        stats: &mut Stats,
    ) -> Vec<PlayerId> {
        let (limits, mut overflowed) = (&world.definition().settings.limits, Vec::new());
        let log_of = |player| Some(&self.seats[*self.by_player.get(&player)? as usize].record.calls);
        self.backlogged.retain(|&player| log_of(player).is_some_and(|log| log.is_backlogged(limits)));
        for Outgoing { to, observing, message } in calls {
            let mut subject = None;
            if let Some(id) = observing {
                let Some(entity) = world.at(id.index()).filter(|entity| entity.id == id) else { continue };
                subject = Some((entity, self.team_of(entity)));
            }
            let mut log = |seat: &mut Seat| {
                if subject.is_none_or(|(entity, team)| seat.observer().may_hold(entity, team, Part::Public)) {
                    stats.calls += 1;
                    if !seat.log(&message, tasks, limits) {
                        overflowed.push(seat.record.player);
                    }
                    if seat.record.calls.is_backlogged(limits) {
                        self.backlogged.insert(seat.record.player);
                    }
                }
            };
            match to.named() {
                Some(players) => {
                    let positions = players.iter().filter_map(|player| self.by_player.get(player));
                    positions.for_each(|&position| log(&mut self.seats[position as usize]));
                }
                None => self.seats.iter_mut().filter(|seat| to.includes(seat.record.player)).for_each(log),
            }
        }
        overflowed
    }

    /// Writes the tick's changes into the pages, for those who may still see them. [`arrange`](Self::arrange) must follow.
    pub fn encode(&mut self, pages: &mut Pages, world: &World, now: Tick) {
        replication::start_tick(pages, world, now, |entity| self.team_of(entity));
        for Seat { record, sight, watchlist, .. } in &mut self.seats {
            replication::hide_from(pages, record.observer(sight), watchlist, world);
        }
        replication::encode(pages, world, |entity| self.team_of(entity));
    }

    /// Moves entities to the pages of those who may see them now.
    pub fn arrange(&mut self, pages: &mut Pages, world: &World) {
        replication::arrange(pages, world, |entity| self.team_of(entity));
        for seat in &mut self.seats {
            seat.apply_shown(pages, world);
            let Seat { record, sight, watchlist, connection, .. } = seat;
            // A client that is still loading gets no page in this tick.
            if watchlist.joins_team(record.team) && connection.as_ref().is_some_and(|it| !it.is_loading()) {
                pages.forget_team_past(record.observer(sight));
            }
        }
    }
}
