//! A player's place in a room, which outlasts their connections. Packets go into its inbox, and frames come out.

mod backpressure;
mod batch;
mod connection;
mod inbox;
mod record;
mod spawns;
mod table;
mod token;

use std::time::Duration;

use glam::IVec2;
use smallvec::SmallVec;
use tickwire_protocol::packet::{Acknowledgement, Claim, Item, MAX_BYTES, WINDOW_COMMANDS};
use tickwire_protocol::{Close, CloseCode, DecodeError, PlayerId, Reader, Record, Tick};

pub(crate) use self::batch::{keep_last_frames, send_frames};
pub use self::connection::{ConnectionId, Outbox};
pub(crate) use self::connection::{FrameContext, SeatConnection};
pub(crate) use self::inbox::OwnerWrite;
use self::inbox::{Command, Inbox, Input};
pub use self::record::Identity;
pub(crate) use self::record::{Contact, Presence, SeatRecord};
pub(crate) use self::spawns::PredictedSpawns;
pub(crate) use self::table::Seats;
pub use self::token::reservation_of_token;
pub(crate) use self::token::{EndedSeat, Secret, Token, reservation_of_secret, seat_gone, split_secret};
use crate::calls::Message;
use crate::definition::Limits;
use crate::host_tasks::{HostTasks, Mark};
use crate::interest::{Observer, Shown, Sight};
use crate::replication::{self, Frame, FrameBuffers, Pages, Watchlist};
use crate::stats::Stats;
use crate::world::World;

/// An item counts as one more message for every this many bytes.
const BYTES_PER_MESSAGE: usize = 256;

#[derive(Default)]
pub(crate) struct Seat {
    /// Plain data, which the game sets through its room.
    pub record: SeatRecord,
    inbox: Inbox,
    sight: Sight,
    /// As of the seat's turn in the last tick, or a later change of connection.
    contact: Contact,
    /// Why the seat is ending, once it is.
    ending: Option<Close>,
    /// The `leave` hook has run. The client is still owed this tick's frame, and then the reason.
    has_left: bool,
    connection: Option<SeatConnection>,
    watchlist: Watchlist,
    /// How many ticks the room had given up when this seat last lost its connection.
    skipped_before: u64,
    /// The checkpoint that its replies and its profile wait for.
    awaits: Mark,
    /// The profile that its connection was last sent.
    sent_profile: Option<Message>,
    /// A frame that has replies which wait for the store, for a seat that cannot wait with them.
    last_frame: Option<Vec<u8>>,
}

impl Seat {
    pub fn new(record: SeatRecord, now: Tick) -> Self {
        Self { record, inbox: Inbox::new(now), ..Self::default() }
    }

    #[inline]
    pub fn connection(&self) -> Option<&SeatConnection> {
        self.connection.as_ref()
    }

    #[inline]
    pub fn observer(&self) -> Observer<'_> {
        self.record.observer(&self.sight)
    }

    #[inline]
    pub fn inbox(&self) -> &Inbox {
        &self.inbox
    }

    pub fn clear_inbox(&mut self) {
        self.inbox.clear();
    }

    /// See [`Inbox::pace`].
    pub fn restore_pace(&mut self, now: Tick, credit: u64, held_for: Option<f64>) {
        self.inbox.restore_pace(now, credit, held_for);
    }

    #[inline]
    pub fn sight(&self) -> &Sight {
        &self.sight
    }

    /// Gives its view, if it has one, the cells that it held on each level when the room was saved.
    pub fn restore_sight(&mut self, cells: impl Iterator<Item = (u8, (IVec2, IVec2))>, is_crowded: bool) {
        if self.record.view.is_some() {
            self.sight.restore(cells, is_crowded);
        }
    }

    /// What the player is shown one by one. [`apply_shown`](Self::apply_shown) must follow a change.
    #[inline]
    pub fn shown_mut(&mut self) -> &mut Shown {
        &mut self.sight.shown
    }

    pub fn contact(&self) -> Contact {
        self.contact
    }

    /// For a replay, whose seats have no connections to go by.
    pub fn set_contact(&mut self, contact: Contact) {
        self.contact = contact;
    }

    /// Goes by its connection. Returns the new contact if that has changed.
    pub fn update_contact(&mut self, elapsed: Tick, lull: u64) -> Option<Contact> {
        let contact = self.present_contact(elapsed, lull);
        (std::mem::replace(&mut self.contact, contact) != contact).then_some(contact)
    }

    #[inline]
    pub fn is_seated(&self) -> bool {
        self.ending.is_none()
    }

    pub fn ending(&self) -> Option<&Close> {
        self.ending.as_ref()
    }

    /// Drops what was kept for a connection that has gone, when the room had given up `skipped` ticks.
    pub fn start_waiting(&mut self, pages: &mut Pages, skipped: u64) {
        self.watchlist.clear(pages);
        (self.skipped_before, self.sent_profile) = (skipped, None);
    }

    /// How many of the `skipped` ticks that the room has given up fell while this seat had no connection.
    pub fn skipped_while_waiting(&self, skipped: u64) -> u64 {
        skipped - self.skipped_before
    }

    /// An idle client answers every heartbeat, and the longest `lull` is several of those.
    #[inline]
    fn present_contact(&self, elapsed: Tick, lull: u64) -> Contact {
        match self.connection().filter(|connection| connection.silence(elapsed) <= lull) {
            None => Contact::Lost,
            Some(connection) if connection.is_loading() => Contact::Loading,
            Some(_) => Contact::Good,
        }
    }

    /// Whether it has sent something, or its contact is or was not good.
    #[inline]
    pub fn needs_attention(&self, elapsed: Tick, lull: u64) -> bool {
        !self.inbox.is_empty()
            || self.contact != Contact::Good
            || self.present_contact(elapsed, lull) != Contact::Good
    }

    /// Notes that its connection is that of a replay's viewer, whose inputs and commands are not the player's.
    pub fn attach_as_viewer(&mut self) {
        self.connection.iter_mut().for_each(SeatConnection::mark_as_viewer);
    }

    /// Empties the inbox of what a viewer has sent, taking only their word that they are ready. Returns their commands.
    pub fn drain_viewer(&mut self) -> Vec<Command> {
        if let (Some(scene), Some(connection)) = (self.inbox.pop_ready(), &mut self.connection) {
            connection.make_ready(scene);
        }
        let commands = std::iter::from_fn(|| self.inbox.pop_command(Tick(u64::MAX))).collect();
        self.inbox.clear();
        commands
    }

    /// Whether the client has everything in view and is keeping up.
    pub fn is_live(&self, pages: &Pages) -> bool {
        self.connection().is_some_and(SeatConnection::is_live) && self.watchlist.is_synced(pages)
    }

    /// Makes its replies, from this tick's on, wait for the next checkpoint.
    pub fn await_store(&mut self, tasks: &HostTasks) {
        self.awaits = tasks.next_mark();
    }

    /// Puts a message in its log, or holds it back if it tells of what is not yet stored. Returns whether it fitted.
    #[inline]
    fn log(&mut self, message: &Message, tasks: &mut HostTasks, limits: &Limits) -> bool {
        let must_wait = !tasks.is_stored(self.awaits) && !message.is(Record::Call);
        if must_wait {
            tasks.hurry();
        }
        self.record.calls.push(message, must_wait.then_some(self.awaits), limits)
    }

    /// As `log`, unless the client has this profile already.
    pub fn log_profile(&mut self, message: Message, tasks: &mut HostTasks, limits: &Limits) -> bool {
        self.sent_profile.as_ref().is_some_and(|sent| sent.says_the_same_as(&message)) || {
            let fitted = self.log(&message, tasks, limits);
            self.sent_profile = Some(message);
            fitted
        }
    }

    pub fn take_last_frame(&mut self) -> Option<Vec<u8>> {
        self.last_frame.take()
    }

    pub fn set_team(&mut self, team: Option<u8>) {
        self.record.team = team;
        self.watchlist.invalidate();
    }

    /// Sorts a packet into the inbox. No game code runs until the next tick. An error ends the seat.
    #[inline]
    pub fn receive(
        &mut self,
        packet: &[u8],
        (now, elapsed, clock): (Tick, Tick, Duration),
        world: &World,
        stats: &mut Stats,
    ) -> Result<(), Close> {
        let Self { connection: Some(connection), record, inbox, .. } = self else { return Ok(()) };
        let limits = &world.definition().settings.limits;
        if packet.len() > MAX_BYTES {
            return Err(Close::new(CloseCode::TooBig, format!("a message is over {MAX_BYTES} bytes")));
        }
        let mut reader = Reader::new(packet);
        let acknowledgement = Acknowledgement::read(&mut reader).map_err(malformed)?;
        connection.acknowledge(acknowledgement.tick, elapsed);
        record.calls.acknowledge(acknowledgement.calls);
        let mut messages = 1;
        while !reader.is_empty() {
            let start = reader.rest();
            let (item, length) = Item::read(&mut reader).map_err(malformed)?;
            messages += if item.is_command() { 0 } else { 1 + (length / BYTES_PER_MESSAGE) as u32 };
            match item {
                Item::Input { .. } if record.spectator => {}
                Item::Input { stamp, number, value } => {
                    let input = Input { stamp, number, value: SmallVec::from_slice(value) };
                    stats.dropped_stale_inputs +=
                        u64::from(inbox.push_input(input, now + 1, limits.input_catch_up));
                }
                // Checked here as well as in the tick, so that writes take memory only for entities that are the player's.
                Item::Write { claim, .. } if !may_act(world, record.player, claim, true, stats) => {}
                Item::Write { scene, claim, value } => {
                    inbox.push_write(OwnerWrite { scene, claim, value: value.to_vec() });
                }
                Item::Ready { scene } => inbox.push_ready(scene),
                Item::Ping { id } => connection.note_ping(id, clock),
                Item::Command { .. } | Item::EntityCommand { .. } | Item::Request { .. } | Item::Leave => {
                    if !inbox.push_command(&start[..start.len() - reader.rest().len()]) {
                        let reason =
                            format!("sent commands past the window of {WINDOW_COMMANDS} without waiting");
                        return Err(Close::new(CloseCode::Flood, reason));
                    }
                }
            }
        }
        if !connection.spend(messages, limits.messages_per_second, &world.definition().intervals) {
            let reason = format!("sent over {} messages in a second", limits.messages_per_second);
            return Err(Close::new(CloseCode::Flood, reason));
        }
        Ok(())
    }

    /// Takes the client's word that it has loaded a scene. Returns whether the `ready` hook is due.
    #[inline]
    pub fn becomes_ready(&mut self, scene: u64) -> bool {
        let (Some(loaded), Some(connection)) = (self.inbox.pop_ready(), &mut self.connection) else {
            return false;
        };
        connection.make_ready(loaded) && loaded == scene && self.record.ready_scene != Some(scene)
    }

    #[inline]
    pub fn pop_write(&mut self) -> Option<OwnerWrite> {
        self.inbox.pop_write()
    }

    /// The next input for this tick, given how many it has had.
    #[inline]
    pub fn pop_input(&mut self, now: Tick, catch_up: u32, applied: usize) -> Option<Input> {
        self.inbox.pop_input(now, catch_up, applied)
    }

    /// The next command that is due, and its number. From here on it counts as applied.
    #[inline]
    pub fn pop_command(&mut self, now: Tick) -> Option<(Command, u64)> {
        let command = self.inbox.pop_command(now)?;
        self.record.commands_applied += 1;
        if let Some(connection) = &mut self.connection {
            connection.note_applied(command.len());
        }
        Some((command, self.record.commands_applied))
    }

    /// Brings what is in sight up to date with the tick's moves.
    #[inline]
    pub fn update_sight(&mut self, world: &World) {
        if self.record.view.as_mut().is_some_and(|view| self.sight.update(view, world)) {
            self.watchlist.invalidate();
        }
    }

    /// Has the pages follow what the player has gained and lost of what they are shown one by one.
    #[inline]
    pub fn apply_shown(&mut self, pages: &mut Pages, world: &World) {
        replication::apply_shown(pages, self.record.observer(&self.sight), &mut self.watchlist, world);
        self.sight.shown.forget_changes();
    }

    /// Appends this tick's frame to `out`. Returns where to send it, unless there is nothing to say.
    #[inline]
    fn write_frame(
        &mut self,
        context: &FrameContext<'_>,
        pages: &mut Pages,
        buffers: &mut FrameBuffers,
        stats: &mut Stats,
        out: &mut Vec<u8>,
    ) -> Option<ConnectionId> {
        let connection =
            self.connection.as_mut().filter(|connection| !connection.has_frame_for(context.tick))?;
        let mut frame = Frame::new(pages, &mut self.watchlist, buffers);
        connection.write_scene(context, &mut self.record.calls, &mut frame);
        stats.stalls += u64::from(connection.check_stall(context, &mut frame));
        connection.write_pages(context, self.record.observer(&self.sight), &mut frame);
        connection.write_calls(&mut self.record.calls, &mut frame);
        connection.write_receipts(context, &self.record, &mut frame);
        connection.finish_frame(context, frame, out).then_some(connection.id())
    }
}

pub(crate) fn malformed(error: DecodeError) -> Close {
    Close::new(CloseCode::BadMessage, format!("bad message: {error}"))
}

/// Whether a player may act on an entity under this claim, counting the reason if not. A write must be made under the
/// current authority epoch; a command, under any since the player got the entity.
pub(crate) fn may_act(world: &World, player: PlayerId, claim: Claim, write: bool, stats: &mut Stats) -> bool {
    let Some(traits) = world.entity(claim.entity).map(|entity| &entity.traits) else {
        stats.dropped_for_dead_entity += 1;
        return false;
    };
    let oldest = if write { traits.authority } else { traits.granted };
    let current = claim.authority.wrapping_sub(oldest) <= traits.authority.wrapping_sub(oldest);
    let admitted = traits.owner == Some(player) && current;
    stats.dropped_without_authority += u64::from(!admitted);
    admitted
}
