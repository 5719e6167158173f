//! With `stored_values`, the only code that knows a game's types. The rest of the machine reaches the game through [`DynGame`], and so is compiled
//! once and not for each game.

use std::any::Any;

use tickwire_protocol::derive_support::field;
use tickwire_protocol::{
    Data, DecodeError, EntityId, Field, Form, Loss, PlayerId, Reader, Tick, Type, TypeSpec, json,
};

use crate::api::{Game, Matched, Pending, Room, Write};
use crate::calls::{Message, Ticket, Translate};
use crate::host_tasks::WorkOutput;
use crate::journal::Step;
use crate::room_core::RoomCore;
use crate::stored_values::StoredValues;

/// How many announcements may wait for one tick.
const ANNOUNCEMENTS: usize = 1024;

/// A hook that takes nothing from a client.
#[derive(Clone, Copy)]
pub(crate) enum Hook {
    Create,
    /// It runs only if the game has yet to hear that the room was loaded.
    Loaded,
    Leave(PlayerId),
    Connection(PlayerId, bool),
    Ready(PlayerId),
    ProfileEdited(PlayerId),
    Tick,
    Close,
}

/// What a client's bytes are for.
#[derive(Clone, Copy)]
pub(crate) enum Intent {
    Input,
    Command,
    EntityCommand(EntityId),
    Request(u64),
    Write(EntityId),
}

pub(crate) trait DynGame: Any + Send {
    fn core(&self) -> &RoomCore;
    fn core_mut(&mut self) -> &mut RoomCore;

    fn run(&mut self, hook: Hook);
    fn stored_values(&mut self) -> &mut dyn StoredValues;

    /// Runs the `join` hook, unless the options are bad.
    fn join(&mut self, player: PlayerId, options: &serde_json::Value) -> Result<(), DecodeError>;
    /// Runs the hook for something that a client sent, unless it is malformed or out of bounds.
    fn act(&mut self, player: PlayerId, intent: Intent, value: &[u8]) -> Result<(), DecodeError>;
    fn matched(&mut self, found: Matched);
    fn dequeued(&mut self, party: Vec<PlayerId>);
    /// Keeps the entities that the game's rule lets `viewer` see.
    fn keep_seen(&self, viewer: PlayerId, entities: &mut Vec<EntityId>);

    /// How many results of slow work and announcements are waiting.
    fn outside_events(&self) -> usize;
    /// Gives the game one of those.
    fn run_outside_event(&mut self);
    /// Runs the hook for a timer that is due. Returns whether there was one, as does the next.
    fn run_timer(&mut self) -> bool;
    fn run_notice(&mut self) -> bool;
    /// The first tick in which there is a timer, a notice or an outside event for the game.
    fn next_event(&self) -> Option<Tick>;
    fn publish_crossings(&mut self);

    fn finish_work(&mut self, id: u64, output: Option<WorkOutput>);
    /// The output that `finish_work` noted in the journal.
    fn read_work_output(&self, event: &[u8]) -> Option<WorkOutput>;
    /// Gives up all work that is in flight.
    fn interrupt_work(&mut self);
    /// Whether the game has yet to hear the result of some work.
    fn has_work(&self) -> bool;

    /// For a room just loaded in place of `failed`: work that is still to come back is not interrupted, and no number is used twice.
    fn keep_work_of(&mut self, failed: &dyn DynGame);
    fn deliver(&mut self, topic: &str, payload: &[u8]);
    /// Runs the `event` hook, unless this stored JSON cannot be read.
    fn run_event(&mut self, event: &str) -> Result<(), DecodeError>;

    /// Writes the fields that [`GameRoom::saved_fields`] lists.
    fn save(&self, out: &mut Vec<u8>);
    /// Writes the first of them: the game's own struct.
    fn save_game(&self, out: &mut Vec<u8>);
    fn load_field(&mut self, name: &str, ty: &Type, reader: &mut Reader<'_>) -> Result<(), DecodeError>;
    fn translate(&self) -> Translate;
}

/// A game and its room.
pub(crate) struct GameRoom<G: Game> {
    game: G,
    room: Room<G>,
}

impl<G: Game> GameRoom<G> {
    pub fn new(game: G, core: RoomCore) -> Self {
        Self { game, room: Room::new(core) }
    }

    pub fn parts(&self) -> (&G, &Room<G>) {
        (&self.game, &self.room)
    }

    pub fn edit<T>(&mut self, change: impl FnOnce(&mut G, &mut Room<G>) -> T) -> T {
        change(&mut self.game, &mut self.room)
    }

    pub fn saved_fields() -> [Field; 3] {
        [
            field("game", G::ty(TypeSpec::SAVED)),
            field("pending", Pending::<G::Event>::ty(TypeSpec::SAVED)),
            field("params", G::Params::ty(TypeSpec::SAVED)),
        ]
    }

    fn write(&mut self, player: PlayerId, id: EntityId, value: &[u8]) -> Result<(), DecodeError> {
        let Self { game, room } = self;
        let (world, now) = (&room.core.world, room.now());
        let Some(entity) = world.entity(id) else { return Ok(()) };
        let mut proposal = room.core.owner_writes.propose(world, entity, value, now)?;
        let write = Write {
            player,
            entity: id,
            elapsed: (proposal.elapsed() as f32 * room.delta()).min(1.0),
            current: world.value(entity),
            proposed: proposal.value_mut(),
        };
        let accepted = game.check_write(room, write);
        room.core.owner_writes.settle(&mut room.core.world, id, proposal, accepted, now);
        Ok(())
    }
}

#[inline]
fn decode<T: Data>(ty: &Type, bytes: &[u8]) -> Result<T, DecodeError> {
    let mut reader = Reader::untrusted(bytes);
    let value = T::decode(ty, &mut reader)?;
    reader.finish().map(|()| value)
}

impl<G: Game> DynGame for GameRoom<G> {
    fn core(&self) -> &RoomCore {
        &self.room.core
    }

    fn core_mut(&mut self) -> &mut RoomCore {
        &mut self.room.core
    }

    fn run(&mut self, hook: Hook) {
        let Self { game, room } = self;
        match hook {
            Hook::Create => {
                room.core.world.spawn(0, G::State::blank());
                game.create(room);
            }
            Hook::Loaded => room.core.replace_loaded(None).into_iter().for_each(|why| game.loaded(room, why)),
            Hook::Leave(player) => game.leave(room, player),
            Hook::Connection(player, connected) => game.connection(room, player, connected),
            Hook::Ready(player) => game.ready(room, player),
            Hook::ProfileEdited(player) => {
                room.profile_mut(player);
                game.profile_edited(room, player);
            }
            Hook::Tick => game.tick(room),
            Hook::Close => game.close(room),
        }
    }

    fn stored_values(&mut self) -> &mut dyn StoredValues {
        &mut self.room
    }

    fn join(&mut self, player: PlayerId, options: &serde_json::Value) -> Result<(), DecodeError> {
        json::from_json(options).map(|options| self.game.join(&mut self.room, player, options))
    }

    fn act(&mut self, player: PlayerId, intent: Intent, value: &[u8]) -> Result<(), DecodeError> {
        let Self { game, room } = self;
        let schema = &room.core.definition.schema;
        match intent {
            Intent::Input => decode(&schema.input, value).map(|input| game.input(room, player, input)),
            Intent::Command => decode(&schema.command, value).map(|it| game.command(room, player, it)),
            Intent::EntityCommand(entity) => decode(&schema.entity_command, value)
                .map(|command| game.entity_command(room, player, entity, command)),
            Intent::Request(number) => decode(&schema.request, value).map(|request| {
                room.core.lasting.note_asker(player);
                game.request(room, Ticket { player, number }, request);
            }),
            Intent::Write(entity) => self.write(player, entity, value),
        }
    }

    fn matched(&mut self, found: Matched) {
        self.game.matched(&mut self.room, found);
    }

    fn dequeued(&mut self, party: Vec<PlayerId>) {
        self.game.dequeued(&mut self.room, party);
    }

    fn keep_seen(&self, viewer: PlayerId, entities: &mut Vec<EntityId>) {
        // Unlike `retain`, this takes no branch on the rule's answers, which cannot be predicted.
        let mut kept = 0;
        for next in 0..entities.len() {
            entities[kept] = entities[next];
            kept += usize::from(self.game.sees(&self.room, viewer, entities[kept]));
        }
        entities.truncate(kept);
    }

    fn outside_events(&self) -> usize {
        self.room.pending.finished.len() + self.room.pending.announced.len()
    }

    fn run_outside_event(&mut self) {
        if let Some((topic, event)) = self.room.pending.announced.pop_front() {
            self.room.publish(&topic, event);
        } else if let Some((_, event)) = self.room.pending.finished.pop_front() {
            self.game.event(&mut self.room, event);
        }
    }

    fn run_timer(&mut self) -> bool {
        let Some(event) = self.room.pending.timers.pop_due(self.room.core.record.now) else { return false };
        self.game.event(&mut self.room, event);
        true
    }

    fn run_notice(&mut self) -> bool {
        let Some(notice) = self.room.pending.notices.pop_front() else { return false };
        if self.room.exists(notice.to) {
            self.game.notice(&mut self.room, notice);
        }
        true
    }

    fn next_event(&self) -> Option<Tick> {
        let is_waiting = self.outside_events() > 0 || !self.room.pending.notices.is_empty();
        if is_waiting { Some(self.room.now()) } else { self.room.pending.timers.next_due() }
    }

    fn publish_crossings(&mut self) {
        let core = &mut self.room.core;
        for (topic, what) in core.record.topics.crossings(&mut core.world) {
            self.room.notify(&topic, &what);
        }
    }

    fn finish_work(&mut self, id: u64, output: Option<WorkOutput>) {
        let Room { core, pending, .. } = &mut self.room;
        if let Some(interrupted) = pending.work.remove(&id) {
            core.journal.note(|| Step::WorkDone {
                id,
                event: output.as_ref().and_then(|it| it.saved.as_deref()).map(Into::into),
            });
            let event = output.and_then(|output| output.event.downcast::<G::Event>().ok());
            pending.finished.push_back((id, event.map_or(interrupted, |event| *event)));
        }
    }

    fn read_work_output(&self, event: &[u8]) -> Option<WorkOutput> {
        let event = G::Event::decode(&G::Event::ty(TypeSpec::SAVED), &mut Reader::new(event)).ok()?;
        Some(WorkOutput { event: Box::new(event), saved: None })
    }

    fn interrupt_work(&mut self) {
        let pending = &mut self.room.pending;
        pending.finished.extend(std::mem::take(&mut pending.work));
    }

    fn has_work(&self) -> bool {
        !self.room.pending.work.is_empty() || !self.room.pending.finished.is_empty()
    }

    fn keep_work_of(&mut self, failed: &dyn DynGame) {
        let pending = &mut self.room.pending;
        let Some(failed) = (failed as &dyn Any).downcast_ref::<Self>() else { return };
        let before = &failed.room.pending;
        let (kept, finished): (Vec<_>, _) =
            pending.finished.drain(..).partition(|(id, _)| before.work.contains_key(id));
        (pending.work, pending.finished) = (kept.into_iter().collect(), finished.into());
        pending.last_work = before.last_work;
    }

    fn run_event(&mut self, event: &str) -> Result<(), DecodeError> {
        json::from_stored(event).map(|event| self.game.event(&mut self.room, event))
    }

    fn deliver(&mut self, topic: &str, payload: &[u8]) {
        let Room { core, pending, .. } = &mut self.room;
        if core.record.topics.subscribers(topic).next().is_none() {
            return;
        }
        let reader = &mut Reader::new(payload);
        let event = Type::read(reader).and_then(|mut ty| {
            ty.adopt(&G::Event::ty(TypeSpec::SAVED), Loss::Allowed);
            G::Event::decode(&ty, reader)
        });
        match event {
            Ok(event) if pending.announced.len() < ANNOUNCEMENTS => {
                core.journal.note(|| Step::Announcement { topic: topic.to_owned(), payload: payload.into() });
                pending.announced.push_back((topic.to_owned(), event));
            }
            _ => core.stats.dropped_announcements += 1,
        }
    }

    fn save(&self, out: &mut Vec<u8>) {
        self.save_game(out);
        self.room.pending.encode(Form::Saved, out);
        self.room.params.encode(Form::Saved, out);
    }

    fn save_game(&self, out: &mut Vec<u8>) {
        self.game.encode(Form::Saved, out);
    }

    fn load_field(&mut self, name: &str, ty: &Type, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
        match name {
            "game" => self.game.decode_over(ty, reader),
            "params" => self.room.params.decode_over(ty, reader),
            "pending" => Pending::decode(ty, reader).map(|pending| self.room.pending = pending),
            _ => ty.skip(reader),
        }
    }

    fn translate(&self) -> Translate {
        Message::translate::<G::Call, G::Reply>
    }
}
