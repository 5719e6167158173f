//! All of a client that does not depend on the game's types.

use std::sync::Arc;
use std::time::Duration;

use tickwire_protocol::packet::{Acknowledgement, Claim, SEEN_PER_TICK, Stamp};
use tickwire_protocol::{
    Close, CloseCode, Control, DecodeError, EntityId, Field, Schema, Tick, Transfer, Type, Welcome,
};

use crate::clock::Clock;
use crate::commands::{Commands, Purpose, check_size};
use crate::error::{RequestError, SendError};
use crate::events::{Event, RequestId};
use crate::game::Untyped;
use crate::inputs::Inputs;
use crate::join::Join;
use crate::matching::adopt;
use crate::packet::Packets;
use crate::prediction::Predictor;
use crate::scenes::Scenes;
use crate::session::{Session, Status};
use crate::world::{World, WorldInternals};
use crate::writes::Writes;

/// Writes a value as the server's type.
type Encode<'a> = &'a mut dyn FnMut(&Type, &mut Vec<u8>) -> Result<(), DecodeError>;

/// What a client needs its transport to do.
#[derive(Debug, PartialEq, Eq)]
pub enum Action<'a> {
    /// Open a connection to this URL.
    Connect(&'a str),
    /// Send this message. It may come before the connection is open.
    Send(&'a [u8]),
    /// Close the connection, and pass on nothing more from it.
    Disconnect,
}

/// Counts since the client was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stats {
    /// Frames that were applied to the world.
    pub frames: u64,
    /// Bytes of the server's messages, without what the transport adds.
    pub bytes_received: u64,
    /// Bytes of this client's messages, without what the transport adds.
    pub bytes_sent: u64,
    /// Times that a new connection took back the seat.
    pub resumes: u64,
    /// Messages from the server that could not be read.
    pub decode_errors: u64,
    /// Times that the server disagreed with a prediction.
    pub corrections: u64,
    /// Calls that this build of the game has no variant for.
    pub unknown_calls: u64,
    /// Times that the round trip was measured.
    pub pongs: u64,
    /// What the last of those measured, unsmoothed.
    pub last_round_trip: Duration,
}

/// Passes what the server sends to the part that it concerns, and gathers what those parts have to send.
pub(crate) struct RoomCore {
    session: Session,
    world: World,
    /// This build's schema, in whose names the world holds the server's.
    own_schema: Schema,
    sent_schema: Option<Arc<Schema>>,
    /// Whether this build reads the room's state, and has another type for it than the server.
    state_differs: bool,
    /// Present from the first welcome.
    clock: Option<Clock>,
    scenes: Scenes,
    commands: Commands,
    inputs: Inputs,
    writes: Writes,
    packets: Packets,
    predictors: Vec<Box<dyn Predictor>>,
    now: Duration,
    scratch: Vec<u8>,
    stats: Stats,
}

impl RoomCore {
    pub fn new(url: &str, join: Join, own_schema: Schema) -> Self {
        let world = if join.is_unsmoothed() { World::unsmoothed() } else { World::default() };
        let scenes = Scenes::new(join.is_manual_ready());
        let (hello, retry) = join.start(url);
        Self {
            session: Session::new(hello, retry),
            world,
            own_schema,
            sent_schema: None,
            state_differs: false,
            clock: None,
            scenes,
            commands: Commands::default(),
            inputs: Inputs::default(),
            writes: Writes::default(),
            packets: Packets::default(),
            predictors: Vec::new(),
            now: Duration::ZERO,
            scratch: Vec::new(),
            stats: Stats::default(),
        }
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn take_rooms(&mut self) -> Option<String> {
        self.session.take_rooms()
    }

    pub fn sent_schema(&self) -> Option<&Schema> {
        self.sent_schema.as_deref()
    }

    pub fn state_differs(&self) -> bool {
        self.state_differs
    }

    pub fn stats(&self) -> Stats {
        self.stats
    }

    pub fn count_unknown_call(&mut self) {
        self.stats.unknown_calls += 1;
    }

    pub fn round_trip(&self) -> Option<Duration> {
        self.packets.round_trip()
    }

    pub fn interpolation_delay(&self) -> Duration {
        Duration::from_secs_f64(self.clock.as_ref().map_or(0.0, Clock::delay))
    }

    pub fn unapplied_commands(&self) -> usize {
        self.commands.unapplied()
    }

    pub fn add_watch(&mut self, field: Option<(&'static str, String)>) {
        self.world.add_watch(field);
    }

    pub fn next_event(&mut self) -> Option<Event<Untyped>> {
        let event = self.world.next_event();
        if matches!(event, Some(Event::Scene(_))) {
            self.scenes.start_loading();
        }
        event
    }

    pub fn poll_action(&mut self) -> Option<Action<'_>> {
        if self.session.take_disconnect() {
            return Some(Action::Disconnect);
        }
        if self.session.connect(self.now) {
            return Some(Action::Connect(self.session.url()));
        }
        let message = if let Some(hello) = self.session.take_hello() {
            self.packets.write_hello(&hello)
        } else if self.session.is_seated() {
            let calls = self.session.resume().map_or(0, |resume| resume.calls);
            self.packets.write(
                Acknowledgement { tick: Tick(self.world.moment().latest), calls },
                self.now,
                |packet| {
                    self.scenes.write(packet);
                    self.inputs.write(packet);
                    self.writes.write(packet);
                    self.commands.write(packet);
                },
            )?
        } else {
            return None;
        };
        self.stats.bytes_sent += message.len() as u64;
        Some(Action::Send(message))
    }

    pub fn deadline(&self) -> Option<Duration> {
        let ticks = self.inputs.upcoming().is_some() || !self.writes.is_empty() || self.world.has_delayed();
        let tick = self.clock.as_ref().filter(|_| ticks && self.session.is_seated()).map(|clock| {
            self.now + Duration::from_secs_f64((1.0 - clock.phase()) * self.world.seconds_per_tick())
        });
        [self.session.deadline(), self.commands.deadline(), tick].into_iter().flatten().min()
    }

    pub fn update(&mut self, now: Duration) {
        self.now = self.now.max(now);
        self.session.check_silence(self.now);
        self.report_status();
        self.commands.start_timeouts(now);
        self.fail_requests(now, &RequestError::TimedOut);
        let Some(clock) = &mut self.clock else { return };
        let (elapsed, due) = clock.advance(now.as_secs_f64());
        self.world.advance(clock.render_tick(), elapsed);
        for _ in 0..due {
            self.writes.tick();
            self.repeat_input();
        }
        self.draw(elapsed);
    }

    pub fn receive(&mut self, message: &[u8], now: Duration) {
        if !self.session.is_open() {
            return;
        }
        self.now = self.now.max(now);
        self.session.hear(now);
        self.stats.bytes_received += message.len() as u64;
        if let Err(error) = self.handle(message) {
            self.stats.decode_errors += 1;
            self.session.failed_to_decode(&error, self.now);
        }
        self.report_status();
    }

    pub fn disconnected(&mut self, reason: &str, now: Duration) {
        if self.session.is_open() {
            self.now = self.now.max(now);
            self.session.disconnected(reason, self.now);
            self.report_status();
        }
    }

    pub fn set_opening(&mut self, opening: bool, now: Duration) {
        self.session.set_opening(opening, now);
    }

    pub fn close(&mut self, close: Close) {
        self.session.close(close);
        self.report_status();
    }

    /// Call this after anything that may make the session lose its connection.
    fn report_status(&mut self) {
        match self.session.take_interruption() {
            Some(Status::Closed(close)) => {
                self.fail_requests(Duration::MAX, &RequestError::OutcomeUnknown);
                if let Some(transfer) = Transfer::from_close(&close) {
                    self.world.emit(Event::Transferred(transfer));
                }
                self.world.emit(Event::Closed(close));
            }
            Some(_) => self.world.emit(Event::Reconnecting),
            None => {}
        }
    }

    fn handle(&mut self, message: &[u8]) -> Result<(), DecodeError> {
        match (Control::decode(message)?, self.session.is_seated()) {
            (None, true) => self.frame(message)?,
            (Some(Control::Welcome(mut welcome)), false) => {
                self.sent_schema = Some(welcome.schema.clone());
                welcome.schema = Arc::new(adopt(&welcome.schema, &self.own_schema));
                let own =
                    self.own_schema.kinds.first().filter(|own| own.parts.iter().any(|part| !part.is_empty()));
                self.state_differs = own.is_some() && own != welcome.schema.kinds.first();
                self.welcome(&welcome)?;
            }
            (Some(Control::Close(close)), _) => self.session.closed_by_server(close, self.now),
            (Some(Control::Redirect { url, room }), _) => self.session.redirect(url, room, self.now),
            (Some(Control::Waiting { players }), false) => {
                self.session.waiting();
                self.world.emit(Event::Waiting(players));
            }
            (Some(Control::Guest { token }), _) => self.session.set_guest(token),
            (Some(Control::Rooms { json }), _) if self.session.watches_rooms() => self.session.listed(json),
            _ => return Err(DecodeError::new("a message came out of turn")),
        }
        Ok(())
    }

    fn welcome(&mut self, welcome: &Welcome) -> Result<(), DecodeError> {
        let lengths = [welcome.seconds_per_tick, welcome.seconds_per_frame()];
        if !lengths.iter().all(|length| (1e-4..=3600.0).contains(length)) || welcome.tick.0 >> 53 != 0 {
            return Err(DecodeError::new("a welcome's time is out of range"));
        }
        let timeline = self.session.resume().map(|seat| seat.timeline);
        if !self.session.welcome(welcome, self.now) {
            return Ok(());
        }
        let (resumed, continues) =
            (timeline.is_some(), timeline == Some(welcome.timeline) && self.clock.is_some());
        self.stats.resumes += u64::from(resumed);
        if !continues {
            self.forget();
        }
        self.commands.resume(welcome.commands_applied);
        self.inputs.restart(welcome.last_input);
        self.packets.restart(welcome.tick);
        if let Some(old) = self.world.schema().filter(|old| **old != welcome.schema).cloned() {
            self.commands
                .translate(&old, &welcome.schema)
                .into_iter()
                .for_each(|event| self.world.emit(event));
            self.inputs.translate(&old, &welcome.schema);
        }
        self.world.welcome(welcome, continues);
        self.clock = Some(Clock::new(
            welcome.seconds_per_tick,
            welcome.send_every,
            welcome.tick.0,
            self.now.as_secs_f64(),
        ));
        self.world.emit(Event::Joined { player: welcome.player, resumed });
        if !continues || welcome.scene != self.scenes.current() {
            self.world.emit(Event::Scene(welcome.scene_name.clone()));
        }
        self.change_scene(welcome.scene);
        Ok(())
    }

    /// Drops what belonged to another seat or timeline.
    fn forget(&mut self) {
        let dropped = self.commands.forget(self.world.schema().map(Arc::as_ref));
        dropped.into_iter().for_each(|event| self.world.emit(event));
        self.writes.clear();
        self.fail_requests(Duration::MAX, &RequestError::OutcomeUnknown);
        self.scenes.forget();
        if self.session.is_leaving() {
            self.commands.push(Purpose::Leave, Stamp::default(), &[]).ok();
        }
    }

    fn change_scene(&mut self, scene: u64) {
        self.scenes.change(scene);
        self.inputs.abandon();
        self.world.settle_spawns(self.inputs.pending(false), self.inputs.last());
        self.writes.clear();
    }

    fn frame(&mut self, frame: &[u8]) -> Result<(), DecodeError> {
        let schema = self.world.schema().cloned();
        let notes = self
            .world
            .apply(frame, |number, result| self.commands.answer(number, result, schema.as_ref()?))?;
        let tick = Tick(self.world.moment().latest);
        self.stats.frames += 1;
        self.clock.iter_mut().for_each(|clock| clock.observe(tick.0, self.now.as_secs_f64()));
        self.session.count_calls(notes.calls);
        notes.applied.inspect(|&applied| self.commands.acknowledge(applied));
        if self.world.is_complete() {
            self.commands.forget_applied();
        }
        notes.input.inspect(|&number| self.inputs.confirm(number));
        if let Some(round_trip) = notes.pong.and_then(|(id, held)| self.packets.pong(id, held, self.now)) {
            (self.stats.pongs, self.stats.last_round_trip) = (self.stats.pongs + 1, round_trip);
        }
        self.packets.note_frame(tick, self.world.seconds_per_frame(), notes.prompt);
        if let Some(scene) = notes.scene {
            self.change_scene(scene);
        }
        if notes.complete {
            self.session.complete();
            self.resend_writes();
        }
        self.reconcile();
        Ok(())
    }

    fn fail_requests(&mut self, due: Duration, error: &RequestError) {
        while let Some(request) = self.commands.expire(due) {
            self.world.emit(Event::Reply { request, result: Err(error.clone()) });
        }
    }

    /// The server's schema, if the client may send.
    fn joined(&self) -> Result<&Arc<Schema>, SendError> {
        if self.session.is_leaving() {
            Err(SendError::Left)
        } else {
            self.world.schema().ok_or(SendError::NotJoined)
        }
    }

    fn stamp(&self) -> Stamp {
        let seen = (self.world.moment().render * SEEN_PER_TICK as f64).round() as u64;
        Stamp { scene: self.scenes.shown(), seen }
    }

    /// Encodes a value into `scratch`.
    fn encode(&mut self, ty: impl FnOnce(&Schema) -> &Type, encode: Encode<'_>) -> Result<(), SendError> {
        let schema = self.joined()?.clone();
        self.scratch.clear();
        encode(ty(&schema), &mut self.scratch)?;
        check_size(&self.scratch)
    }

    pub fn command(&mut self, purpose: Purpose, encode: Encode<'_>) -> Result<(), SendError> {
        self.encode(|schema| purpose.ty(schema), encode)?;
        let mut stamp = self.stamp();
        // What the program sends once it knows of a scene is meant for that scene, loaded or not.
        if !self.is_ready() && !self.has_unread_scene() {
            stamp.scene = self.scenes.current();
        }
        self.commands.push(purpose, stamp, &self.scratch)
    }

    pub fn claim(&mut self, entity: EntityId) -> Result<Claim, SendError> {
        self.joined()?;
        Ok(Claim {
            entity,
            authority: self.world.held_mut(entity).ok_or(SendError::NoAuthority)?.authority_epoch(),
        })
    }

    pub fn ask(&mut self, timeout: Duration, encode: Encode<'_>) -> Result<RequestId, SendError> {
        let request = self.commands.next_request();
        self.command(Purpose::Request(request), encode)?;
        self.commands.await_reply(request, timeout);
        Ok(request)
    }

    pub fn hold_input(&mut self, encode: Encode<'_>) -> Result<(), SendError> {
        self.encode(|schema| &schema.input, encode)?;
        self.keep_tap(true);
        if self.inputs.hold(&self.scratch) {
            self.aim();
        }
        Ok(())
    }

    pub fn clear_input(&mut self) {
        self.keep_tap(false);
        self.inputs.clear_held();
        self.aim();
    }

    /// For a held input that is about to go: to be replaced by the one in `scratch`, or by none.
    fn keep_tap(&mut self, is_replaced: bool) {
        if let Some(schema) = self.world.schema().filter(|_| self.takes_inputs()) {
            self.inputs.keep_tap(&schema.input, is_replaced.then_some(&self.scratch));
        }
    }

    pub fn single_input(&mut self, encode: Encode<'_>) -> Result<(), SendError> {
        self.encode(|schema| &schema.input, encode)?;
        self.push_input();
        self.draw(0.0);
        Ok(())
    }

    fn repeat_input(&mut self) {
        if let Some(upcoming) = self.inputs.upcoming() {
            upcoming.clone_into(&mut self.scratch);
            self.push_input();
        }
    }

    /// Whether the server would apply an input made now.
    fn takes_inputs(&self) -> bool {
        self.session.is_seated()
            && self.is_ready()
            && !self.session.is_leaving()
            && !self.session.is_spectator()
    }

    fn push_input(&mut self) {
        if self.takes_inputs() {
            let stamp = self.stamp();
            self.inputs.push(stamp, &self.scratch);
            self.predictors.iter_mut().for_each(|predictor| predictor.step(&self.world, &self.inputs));
            self.settle_spawns();
        }
    }

    /// How far prediction is drawn towards the next input.
    fn phase(&self) -> f64 {
        self.clock.as_ref().filter(|_| self.takes_inputs()).map_or(0.0, Clock::phase)
    }

    fn aim(&mut self) {
        let phase = self.phase();
        self.predictors.iter_mut().for_each(|predictor| predictor.aim(&self.world, &self.inputs, phase));
        self.settle_spawns();
    }

    /// Call this after steps have run, and after inputs are confirmed or abandoned.
    fn settle_spawns(&mut self) {
        let kinds = self.world.settle_spawns(self.inputs.pending(self.takes_inputs()), self.inputs.last());
        if kinds.is_empty() {
            return;
        }
        if self.world.spawns().has_any_for(self.inputs.last().wrapping_add(1)) {
            self.inputs.promise();
        }
        let phase = self.phase();
        for predictor in &mut self.predictors {
            if self.world.is_complete() && kinds.iter().any(|kind| kind.name == predictor.kind()) {
                self.stats.corrections += predictor.reconcile(&self.world, &self.inputs, phase);
            }
        }
    }

    fn draw(&mut self, elapsed: f64) {
        let phase = self.phase();
        self.predictors.iter_mut().for_each(|predictor| predictor.draw(&mut self.world, phase, elapsed));
        self.world.draw_riders(elapsed);
    }

    fn reconcile(&mut self) {
        // Until the state is complete, an entity may be older than the inputs that the server has confirmed.
        if self.world.is_complete() {
            let phase = self.phase();
            for predictor in &mut self.predictors {
                self.stats.corrections += predictor.reconcile(&self.world, &self.inputs, phase);
            }
            self.settle_spawns();
            self.draw(0.0);
        }
    }

    pub fn add_predictor(&mut self, predictor: Box<dyn Predictor>) {
        self.predictors.retain(|other| other.kind() != predictor.kind());
        self.predictors.push(predictor);
        self.reconcile();
    }

    /// Shows `shown` in place of the entity's owner-writes fields, and sends `encode`'s value for them.
    pub fn write_fields(
        &mut self,
        claim: Claim,
        fields: &Arc<[(Field, bool)]>,
        shown: impl FnOnce(&mut Vec<u8>),
        encode: Encode<'_>,
    ) -> Result<(), SendError> {
        let scene = self.stamp().scene;
        let entity = self.world.held_mut(claim.entity).ok_or(SendError::NoAuthority)?;
        self.scratch.clear();
        encode(&entity.layout().writes, &mut self.scratch)?;
        check_size(&self.scratch)?;
        shown(entity.show_written(fields, &self.scratch));
        // An entity that is still in the last server's schema has its write sent once the state is complete.
        if self.world.is_in_present_schema(claim.entity) {
            self.writes.replace(claim, scene, self.scratch.clone());
        }
        Ok(())
    }

    /// Sends each entity's last write again, as it may have been lost with a connection or a scene.
    fn resend_writes(&mut self) {
        let writes = self.world.entities().filter_map(|entity| {
            Some((Claim { entity: entity.id(), authority: entity.authority_epoch() }, entity.last_write()?))
        });
        self.writes.replace_all(self.scenes.shown(), writes);
    }

    fn has_unread_scene(&self) -> bool {
        self.world.unread_events().any(|event| matches!(event, Event::Scene(_)))
    }

    pub fn is_ready(&self) -> bool {
        self.scenes.is_ready()
    }

    pub fn ready(&mut self) -> Result<(), SendError> {
        self.joined()?;
        self.scenes.finish_loading(self.has_unread_scene());
        Ok(())
    }

    pub fn leave(&mut self) {
        if self.world.schema().is_none() {
            self.close(Close::new(CloseCode::Left, "you left"));
        } else if self.command(Purpose::Leave, &mut |_, _| Ok(())).is_ok() {
            self.session.start_leaving();
        }
    }
}
