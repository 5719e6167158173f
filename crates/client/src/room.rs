//! The typed client.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use tickwire_protocol::{
    Close, CloseCode, Contract, Data, DecodeError, EntityId, Field, Form, Has, Id, Kind, Reader, Schema,
    Transfer, Type, TypeSpec, derive_support, json,
};

use crate::commands::Purpose;
use crate::error::{RequestError, SendError};
use crate::events::{Event, RequestId};
use crate::game::Untyped;
use crate::join::{Join, Seat};
use crate::matching::{Edit, amend, check, translate};
use crate::prediction::Prediction;
use crate::room_core::{Action, RoomCore, Stats};
use crate::session::Status;
use crate::value::Value;
use crate::world::World;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// One player's view of a room of game `G`. It dereferences to its [`World`], for reading.
///
/// It does no I/O. A `Connection` drives one over a network, and the test kit on a virtual clock.
pub struct Client<G: Contract> {
    core: RoomCore,
    /// How it joined, for the rooms that it may be sent on to.
    join: Box<Join>,
    /// This build's schema, which may be older or newer than the server's.
    own: Schema,
    writable: FxHashMap<&'static str, Writable>,
    /// The kinds that `G` has, and those that have been reported as unknown.
    known_kinds: Vec<String>,
    /// The event that follows an `UnknownKind`.
    next: Option<Event<G>>,
    /// The last state that could be read, in its saved form, on a server whose state may become unreadable.
    readable_state: Vec<u8>,
    scratch: Vec<u8>,
    game: PhantomData<fn() -> G>,
}

/// A kind's unrounded fields, marked if its owner writes them, and the type of a write.
struct Writable {
    fields: Arc<[(Field, bool)]>,
    write: Type,
}

impl Writable {
    fn of<K: Kind>() -> Self {
        let written: Vec<_> =
            K::schema().owner_writes().map(|field| Field::new(&field.name, field.ty.clone())).collect();
        assert!(!written.is_empty(), "`{}` has no `#[net(owner_writes)]` field", K::NAME);
        let exact = K::ty(TypeSpec::EXACT);
        let marked =
            |field: &Field| (field.clone(), written.iter().any(|written| written.name == field.name));
        let fields = derive_support::struct_fields(&exact).unwrap_or_default().iter().map(marked).collect();
        Self { fields, write: Type::record("", written) }
    }
}

/// Encodes `value`, whose type here is `own`, as the server's type, and checks it as the server will.
fn encoder<'a, T: Data>(
    value: &'a T,
    own: &'a Type,
    scratch: &'a mut Vec<u8>,
) -> impl FnMut(&Type, &mut Vec<u8>) -> Result<(), DecodeError> + 'a {
    move |ty, out| {
        scratch.clear();
        value.encode(Form::Wire, scratch);
        translate_checked::<T>(own, scratch, ty, out)
    }
}

fn translate_checked<T: Data>(
    own: &Type,
    bytes: &[u8],
    ty: &Type,
    out: &mut Vec<u8>,
) -> Result<(), DecodeError> {
    translate(own, bytes, ty, out)?;
    let reader = &mut Reader::untrusted(out);
    // This build's decoder knows the server's every rule, but only for a type that has not changed.
    if own == ty { T::decode(ty, reader).map(drop) } else { check(ty, reader) }
}

impl<G: Contract> Client<G> {
    /// The entities that this player sees.
    pub fn world(&self) -> &World {
        self.core.world()
    }

    /// Whether the client is joining, connected, reconnecting or closed.
    pub fn status(&self) -> &Status {
        self.core.session().status()
    }

    /// What the client has counted since it was made, over all its connections.
    pub fn stats(&self) -> Stats {
        self.core.stats()
    }

    /// The room's id, once the client has joined.
    pub fn room_id(&self) -> Option<&str> {
        self.player().and(self.core.session().room_id())
    }

    /// The id of the user that the server takes this player for, once the client has joined.
    pub fn user(&self) -> Option<&str> {
        self.core.session().user()
    }

    /// What another client of this game needs to take over this seat, as after a restart of the program. A client that is on its
    /// way to a reserved seat has one already, and the seat of a player who was sent on leads to [`Event::Transferred`] again.
    pub fn seat(&self) -> Option<Seat> {
        self.core.session().seat()
    }

    /// The token of the guest that this client is. Keep it secret, and give it to [`Join::guest`] on a later day. The server
    /// may renew it at any join, and takes it away once the guest is linked to an account.
    pub fn guest(&self) -> Option<&str> {
        self.core.session().guest()
    }

    /// The player's own profile, in a game that sends it. It has come by the first `Complete`.
    pub fn profile(&self) -> Option<G::Profile> {
        self.sent_profile()?.get().ok()
    }

    /// The join that takes a reserved seat as the same user, with this client's settings.
    pub fn join_for(&self, transfer: Transfer) -> Join {
        self.join.onward(transfer, self.guest())
    }

    /// The smoothed time to the server and back, once it has been measured.
    pub fn round_trip(&self) -> Option<Duration> {
        self.core.round_trip()
    }

    /// How far the picture is behind the frames that arrive. It grows with jitter.
    pub fn interpolation_delay(&self) -> Duration {
        self.core.interpolation_delay()
    }

    /// The room-wide state. If it comes to hold a variant that this build lacks, the client closes as out of date, and this
    /// stays as it last was.
    pub fn state(&self) -> G::State {
        self.try_state().unwrap_or_else(|_| {
            let saved =
                G::State::decode(&G::State::ty(TypeSpec::SAVED), &mut Reader::new(&self.readable_state));
            saved.unwrap_or_else(|_| G::State::blank())
        })
    }

    /// The room-wide state, or the name of a variant in it that this build lacks.
    pub fn try_state(&self) -> Result<G::State, DecodeError> {
        self.entity(EntityId::ROOM)
            .map_or_else(|| Ok(G::State::blank()), |state| state.try_read(Some(self.moment())))
    }

    /// Sends a command, which the server applies exactly once and in order.
    pub fn send(&mut self, command: G::Command) -> Result<(), SendError> {
        self.core.command(Purpose::Command, &mut encoder(&command, &self.own.command, &mut self.scratch))
    }

    /// Sends a command on an entity that this player has authority over.
    pub fn send_to(
        &mut self,
        entity: impl Into<EntityId>,
        command: G::EntityCommand,
    ) -> Result<(), SendError> {
        let purpose = Purpose::EntityCommand(self.core.claim(entity.into())?);
        self.core.command(purpose, &mut encoder(&command, &self.own.entity_command, &mut self.scratch))
    }

    /// Sends a request. Exactly one [`Event::Reply`] follows, within 10 s.
    pub fn request(&mut self, request: G::Request) -> Result<RequestId, SendError> {
        self.request_within(request, REQUEST_TIMEOUT)
    }

    /// As [`request`](Self::request), with this long before the reply is [`TimedOut`](crate::RequestError::TimedOut).
    pub fn request_within(&mut self, request: G::Request, timeout: Duration) -> Result<RequestId, SendError> {
        self.core.ask(timeout, &mut encoder(&request, &self.own.request, &mut self.scratch))
    }

    /// Sends this input once a tick, until it is replaced or cleared. One in which anything but a number changed is sent
    /// however soon that happens, so a tap is not lost between ticks.
    pub fn set_input(&mut self, input: G::Input) -> Result<(), SendError> {
        self.core.hold_input(&mut encoder(&input, &self.own.input, &mut self.scratch))
    }

    /// Sends one input now, for a loop that keeps its own ticks.
    pub fn send_input(&mut self, input: G::Input) -> Result<(), SendError> {
        self.core.single_input(&mut encoder(&input, &self.own.input, &mut self.scratch))
    }

    /// Stops sending the held input.
    pub fn clear_input(&mut self) {
        self.core.clear_input();
    }

    /// Sends a command given in the protocol's JSON form.
    pub fn send_json(&mut self, command: &serde_json::Value) -> Result<(), SendError> {
        self.core.command(Purpose::Command, &mut |ty, out| json::write(ty, command, out))
    }

    /// Holds an input given in the protocol's JSON form.
    pub fn set_input_json(&mut self, input: &serde_json::Value) -> Result<(), SendError> {
        self.core.hold_input(&mut |ty, out| json::write(ty, input, out))
    }

    /// With [`manual_ready`](Join::manual_ready): says that the scene of the last `Scene` event is loaded.
    pub fn ready(&mut self) -> Result<(), SendError> {
        self.core.ready()
    }

    /// Gives up the seat, once the commands sent so far are applied. `Event::Closed` follows.
    pub fn leave(&mut self) {
        self.core.leave();
    }

    /// Changes the owner-writes fields of an entity that this player has authority over. They show at once, and are sent with
    /// the next tick. Changes to its other fields go nowhere. On a server of another build, what this one cannot see of those
    /// fields is kept.
    ///
    /// # Panics
    /// If `K` has no such field.
    pub fn write<K: Kind>(&mut self, id: Id<K>, change: impl FnOnce(&mut K)) -> Result<(), SendError>
    where
        G: Has<K>,
    {
        let claim = self.core.claim(id.into())?;
        let mut entity = self.try_get(id)?.ok_or(SendError::NoAuthority)?;
        let writable = self.writable.entry(K::NAME).or_insert_with(Writable::of::<K>);
        let of_other_build = self.core.world().entity(id).filter(|it| it.layout().writes != writable.write);
        let whole = of_other_build.map(|it| it.last_write().unwrap_or_else(|| it.latest_as_write()));
        self.scratch.clear();
        entity.encode_writes(&mut self.scratch);
        let length = self.scratch.len();
        change(&mut entity);
        entity.encode_writes(&mut self.scratch);
        let (before, after) = self.scratch.split_at(length);
        let mut encode = |ty: &Type, out: &mut Vec<u8>| match &whole {
            Some(whole) => {
                amend(&writable.write, Edit { whole, before, after }, ty, out)?;
                check(ty, &mut Reader::untrusted(out))
            }
            None => translate_checked::<K>(ty, after, ty, out),
        };
        self.core.write_fields(claim, &writable.fields, |out| entity.encode(Form::Exact, out), &mut encode)
    }

    /// Runs `step` on this player's entities of kind `K` for each input, without waiting for the server. It must do to the
    /// predicted fields what the game's `input` hook does, and may [`spawn`](World::spawn). For a kind that is spawned so, it must
    /// do what the `tick` hook does.
    ///
    /// # Panics
    /// If `K` has no predicted field.
    pub fn predict<K: Kind>(&mut self, step: impl Fn(&mut K, &G::Input, &World) + Send + 'static)
    where
        G: Has<K>,
    {
        self.core.add_predictor(Box::new(Prediction::<K, G::Input>::new(Box::new(step))));
    }

    /// Makes changes to one field of a kind into events.
    ///
    /// # Panics
    /// If `K` sends no such field.
    pub fn watch<K: Kind>(&mut self, field: &str) {
        let sent = K::schema().parts.iter().flatten().any(|sent| sent.name == field);
        assert!(sent, "`{}` sends no field named `{field}`", K::NAME);
        self.core.add_watch(Some((K::NAME, field.to_owned())));
    }

    /// Makes every change to every field into an event, each tick of motion included.
    pub fn watch_all(&mut self) {
        self.core.add_watch(None);
    }

    /// Takes the next event. Until this returns `None`, an entity can be read up to and during its `Removed` event.
    pub fn poll_event(&mut self) -> Option<Event<G>> {
        loop {
            if let Some(event) = self.next.take() {
                return Some(event);
            }
            let event = self.core.next_event()?;
            if let Some(event) = self.typed(event) {
                return Some(event);
            }
        }
    }

    /// Takes all the events so far.
    pub fn events(&mut self) -> Vec<Event<G>> {
        std::iter::from_fn(|| self.poll_event()).collect()
    }

    pub(crate) fn take_rooms(&mut self) -> Option<String> {
        self.core.take_rooms()
    }

    /// A blank in place of an unknown variant would pass for a known one, and a game cannot do without its state.
    fn close_if_state_is_unreadable(&mut self) {
        match self.core.world().entity(EntityId::ROOM).map(|state| state.try_read::<G::State>(None)) {
            Some(Ok(state)) => {
                self.readable_state.clear();
                state.encode(Form::Saved, &mut self.readable_state);
            }
            Some(Err(error)) => {
                let reason = format!("this client is out of date, and cannot read the room's state: {error}");
                self.core.close(Close::new(CloseCode::WrongProtocol, reason));
            }
            None => {}
        }
    }

    fn typed(&mut self, event: Event<Untyped>) -> Option<Event<G>> {
        Some(match event {
            // The room's state is always there, as far as a program can tell.
            Event::Added(EntityId::ROOM) | Event::Removed { entity: EntityId::ROOM, .. } => return None,
            Event::Added(entity) => match self.newly_unknown_kind(entity) {
                Some(kind) => {
                    self.next = Some(Event::Added(entity));
                    Event::UnknownKind(kind)
                }
                None => Event::Added(entity),
            },
            Event::Call { entity, call } => {
                let call = call.get().inspect_err(|_| self.core.count_unknown_call());
                Event::Call { entity, call: call.ok()? }
            }
            Event::Reply { request, result } => {
                let typed = |reply: Value| reply.get().map_err(RequestError::Incompatible);
                Event::Reply { request, result: result.and_then(typed) }
            }
            Event::Profile(profile) => Event::Profile(profile.get().ok()?),
            Event::Transferred(transfer) => Event::Transferred(transfer),
            Event::Scene(name) => Event::Scene(name),
            Event::Joined { player, resumed } => Event::Joined { player, resumed },
            Event::UnknownKind(kind) => Event::UnknownKind(kind),
            Event::Confirmed { predicted, entity } => Event::Confirmed { predicted, entity },
            Event::Authority { entity, held } => Event::Authority { entity, held },
            Event::Changed(change) => Event::Changed(change),
            Event::Removed { entity, reason } => Event::Removed { entity, reason },
            Event::Dropped { entity, command, reason } => Event::Dropped { entity, command, reason },
            Event::Complete => Event::Complete,
            Event::Waiting(players) => Event::Waiting(players),
            Event::Reconnecting => Event::Reconnecting,
            Event::Closed(close) => Event::Closed(close),
            Event::Missed(count) => Event::Missed(count),
        })
    }

    fn newly_unknown_kind(&mut self, entity: EntityId) -> Option<String> {
        // A client with no kinds of its own reads them all by name.
        let kind = self.core.world().entity(entity).filter(|_| self.own.kinds.len() > 1)?.kind();
        if self.known_kinds.iter().any(|known| known == kind) {
            return None;
        }
        self.known_kinds.push(kind.to_owned());
        Some(kind.to_owned())
    }
}

impl<G: Contract> Deref for Client<G> {
    type Target = World;

    fn deref(&self) -> &World {
        self.world()
    }
}

/// Drives a client, as a `Connection` and the test kit do. Times are durations from any fixed moment.
///
/// ```
/// use tickwire_client::internals::{Action, ClientInternals};
/// use tickwire_client::{Client, Join, SendError, Untyped};
///
/// let mut client = Client::<Untyped>::new("ws://127.0.0.1:3000/ws", Join::new("balls"));
/// assert_eq!(client.poll_action(), Some(Action::Connect("ws://127.0.0.1:3000/ws")));
/// assert_eq!(client.poll_action(), Some(Action::Send(br#"{"protocol":2,"game":"balls"}"#)));
/// assert_eq!(client.send(()), Err(SendError::NotJoined));
/// ```
pub trait ClientInternals {
    /// A client that has yet to connect.
    fn new(url: &str, join: Join) -> Self;
    /// The next thing for the transport to do. Call it until `None` after every other call.
    fn poll_action(&mut self) -> Option<Action<'_>>;
    /// The latest time by which [`update`](Self::update) should be called, if no message comes first.
    fn deadline(&self) -> Option<Duration>;
    /// Moves time on: makes inputs, smooths motion, and notices timeouts. Call it before each drawing.
    fn update(&mut self, now: Duration);
    /// Handles a message from the server.
    fn receive(&mut self, message: &[u8], now: Duration);
    /// The connection failed or ended, for the reason given.
    fn disconnected(&mut self, reason: &str, now: Duration);
    /// Says whether the transport's handshake is under way. A driver that never says waits 15 s for a frozen server.
    fn set_opening(&mut self, opening: bool, now: Duration);
    /// Whether the client has said that the current scene is loaded.
    fn is_ready(&self) -> bool;
    /// The number of commands that the server has not yet applied.
    fn unapplied_commands(&self) -> usize;
    /// The server's schema in the server's own names.
    fn sent_schema(&self) -> Option<&Schema>;
    /// The events not yet taken.
    fn unread_events(&self) -> impl DoubleEndedIterator<Item = &Event<Untyped>>;
}

impl<G: Contract> ClientInternals for Client<G> {
    fn new(url: &str, join: Join) -> Self {
        let own = G::schema();
        Self {
            core: RoomCore::new(url, join.clone(), own.clone()),
            join: Box::new(join),
            known_kinds: own.kinds.iter().map(|kind| kind.name.clone()).collect(),
            own,
            writable: FxHashMap::default(),
            next: None,
            readable_state: Vec::new(),
            scratch: Vec::new(),
            game: PhantomData,
        }
    }

    fn poll_action(&mut self) -> Option<Action<'_>> {
        self.core.poll_action()
    }

    fn deadline(&self) -> Option<Duration> {
        self.core.deadline()
    }

    fn update(&mut self, now: Duration) {
        self.core.update(now);
    }

    fn receive(&mut self, message: &[u8], now: Duration) {
        self.core.receive(message, now);
        if self.core.state_differs() {
            self.close_if_state_is_unreadable();
        }
    }

    fn disconnected(&mut self, reason: &str, now: Duration) {
        self.core.disconnected(reason, now);
    }

    fn set_opening(&mut self, opening: bool, now: Duration) {
        self.core.set_opening(opening, now);
    }

    fn is_ready(&self) -> bool {
        self.core.is_ready()
    }

    fn unapplied_commands(&self) -> usize {
        self.core.unapplied_commands()
    }

    fn sent_schema(&self) -> Option<&Schema> {
        self.core.sent_schema()
    }

    fn unread_events(&self) -> impl DoubleEndedIterator<Item = &Event<Untyped>> {
        self.world().unread_events()
    }
}
