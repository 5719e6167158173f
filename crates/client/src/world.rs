//! The entities that the client can see, and the events that each frame makes of them.

use std::mem;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tickwire_protocol::{
    DecodeError, EntityId, Id, Kind, PlayerId, Position, Positioned, Schema, Tick, Welcome,
};

use crate::attachment::{Attachment, Picture};
use crate::delayed::{Delayed, Due};
use crate::entity::Entity;
use crate::error::RequestError;
use crate::events::{Event, Events, Removal};
use crate::frame::{Frame, FrameNotes};
use crate::game::Untyped;
use crate::interpolation::Moment;
use crate::layout::KindLayout;
use crate::pages::Pages;
use crate::spawns::{Outcome, Spawns};
use crate::value::Value;

/// How far back motion is remembered: the longest interpolation delay, and some slack.
const HISTORY_SECONDS: f64 = 0.75;
/// How long motion is carried on when frames are late. Any longer, and the way back is worse than the pause.
const EXTRAPOLATION_SECONDS: f64 = 0.1;

/// The entities that a client can see.
///
/// The typed methods match a game's structs to the server's schema by name. A field that the client was not sent is blank.
/// They leave out an entity while one of its fields is a variant that this build lacks.
#[derive(Debug, Default)]
pub struct World {
    schema: Option<Arc<Schema>>,
    frame: Frame,
    pages: Pages,
    player: Option<PlayerId>,
    scene: String,
    complete: bool,
    /// Whether the state has been complete since before this frame. If not, nothing waits for render time.
    steady: bool,
    seconds_per_tick: f64,
    /// Inside the client, as on the wire, time is counted in frames: one for every so many of the room's ticks.
    send_every: u32,
    moment: Moment,
    unsmoothed: bool,
    depth: u64,
    /// Kind and field names, or `None` for every field.
    watches: Vec<Option<(&'static str, String)>>,
    delayed: Delayed,
    spawns: Spawns,
    attachment: Attachment,
    /// The entities that can ride, among those that this frame touched.
    riders: Vec<EntityId>,
    /// Entities that are drawn though they are in no page: those that the server has taken away, until render time gets there,
    /// and predicted spawns, until it answers.
    lingering: FxHashMap<EntityId, Entity>,
    /// Those of them that this frame took away.
    leaving: Vec<EntityId>,
    events: Events,
}

impl World {
    /// The server's schema, once the client has joined.
    pub fn schema(&self) -> Option<&Arc<Schema>> {
        self.schema.as_ref()
    }

    /// This client's player, or `None` until it has first joined.
    pub fn player(&self) -> Option<PlayerId> {
        self.player
    }

    /// The name of the room's current scene. It is empty until the client has joined.
    pub fn scene(&self) -> &str {
        &self.scene
    }

    /// Whether everything in view has arrived since the client last joined, resumed or changed scene.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// The tick of the last frame.
    pub fn tick(&self) -> Tick {
        Tick(self.moment.latest.saturating_mul(self.send_every.into()))
    }

    /// The moment that is being drawn, in ticks.
    pub fn render_tick(&self) -> f64 {
        self.moment.render * f64::from(self.send_every)
    }

    /// A tick's seconds, exactly as the room's `delta()` gives them.
    pub fn delta(&self) -> f32 {
        self.seconds_per_tick as f32
    }

    pub(crate) fn seconds_per_tick(&self) -> f64 {
        self.seconds_per_tick
    }

    pub(crate) fn seconds_per_frame(&self) -> f64 {
        self.seconds_per_tick * f64::from(self.send_every)
    }

    pub(crate) fn sent_profile(&self) -> Option<&Value> {
        self.frame.profile()
    }

    pub(crate) fn moment(&self) -> Moment {
        self.moment
    }

    /// Every entity that is being drawn, the room's state included.
    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.pages.entities().chain(self.lingering.values()).filter(|entity| entity.is_listed())
    }

    /// An entity, from when it arrives until it is no longer drawn.
    pub fn entity(&self, id: impl Into<EntityId>) -> Option<&Entity> {
        let id = id.into();
        let found =
            self.pages.get(id).or_else(|| self.lingering.get(&id)).or_else(|| self.events.removed(id));
        found.or_else(|| self.confirmed(id))
    }

    /// The entity that a predicted spawn has become.
    fn confirmed(&self, predicted: EntityId) -> Option<&Entity> {
        if !Spawns::is_predicted(predicted) {
            return None;
        }
        let mut all = self.entities().chain(self.events.all_removed());
        all.find(|entity| entity.origin().is_some_and(|origin| origin.predicted == predicted))
    }

    /// From a step, shows an entity that the game's `input` hook will spawn with `predicted_by`. It is added at once, under an id of
    /// this client's own, and then gets either [`Event::Confirmed`] or [`Removal::Rejected`]. Nothing is sent.
    ///
    /// It does nothing outside a step, or in the step of an entity that was itself spawned so.
    pub fn spawn<K: Kind>(&self, value: K) {
        self.spawns.spawn(&value);
    }

    pub(crate) fn spawns(&self) -> &Spawns {
        &self.spawns
    }

    /// Adds, changes and removes what steps have spawned, and returns the kinds that have new values.
    pub(crate) fn settle_spawns(&mut self, pending: RangeInclusive<u64>, sent: u64) -> Vec<Arc<KindLayout>> {
        let mut kinds = Vec::new();
        for outcome in self.spawns.settle(pending, sent) {
            match outcome {
                Outcome::Rejected(entity) => {
                    self.take_effect(Event::Removed { entity, reason: Removal::Rejected })
                }
                Outcome::Spawned(origin, kind, parts) => {
                    let new = || Entity::predicted(origin, kind.clone(), self.player);
                    let entity = self.lingering.entry(origin.predicted).or_insert_with(new);
                    entity.set_parts(parts);
                    if !entity.is_listed() {
                        self.take_effect(Event::Added(origin.predicted));
                    }
                    kinds.push(kind);
                }
            }
        }
        kinds
    }

    /// As [`held_mut`](Self::held_mut), or a predicted spawn.
    pub(crate) fn predicted_mut(&mut self, id: EntityId) -> Option<&mut Entity> {
        if Spawns::is_predicted(id) { self.lingering.get_mut(&id) } else { self.held_mut(id) }
    }

    /// The entity, if this player has authority over it.
    pub(crate) fn held_mut(&mut self, id: EntityId) -> Option<&mut Entity> {
        self.pages.get_mut(id).filter(|entity| entity.is_held())
    }

    pub(crate) fn is_in_present_schema(&self, id: EntityId) -> bool {
        self.pages.get(id).is_some_and(|entity| self.pages.has_layout(entity.layout()))
    }

    fn of_kind<K: Kind>(&self) -> impl Iterator<Item = &Entity> {
        self.entities().filter(|entity| entity.kind() == K::NAME)
    }

    fn typed<K: Kind>(&self, id: Id<K>) -> Option<&Entity> {
        self.entity(id).filter(|entity| entity.kind() == K::NAME)
    }

    /// Whether [`entity`](Self::entity) finds it. One that is out of view does not exist here, though it may on the server.
    pub fn exists(&self, id: impl Into<EntityId>) -> bool {
        self.entity(id).is_some()
    }

    /// The entity as it should be drawn: interpolated, predicted, or as this client wrote it.
    pub fn get<K: Kind>(&self, id: Id<K>) -> Option<K> {
        self.try_get(id).ok()?
    }

    /// As [`get`](Self::get), with an error that names the variant for which an entity is left out.
    pub fn try_get<K: Kind>(&self, id: Id<K>) -> Result<Option<K>, DecodeError> {
        self.typed(id).map(|entity| entity.try_read(Some(self.moment))).transpose()
    }

    /// Where to draw an entity: its position field as it would be with no parent. It is `None` while the client has not been sent
    /// what the entity rides on.
    pub fn world_position<K: Positioned>(&self, id: Id<K>) -> Option<K::Position> {
        let picture = Picture { find: &|id| self.entity(id), moment: self.moment };
        self.attachment.world_pose(self.typed(id)?, picture).map(Position::from_pose)
    }

    /// What an entity is drawn on. Its parent field may be ahead of that, by the interpolation delay.
    pub fn parent(&self, id: impl Into<EntityId>) -> Option<EntityId> {
        self.attachment.parent(self.entity(id)?)
    }

    /// Call this once the predicted entities have been drawn, `elapsed` seconds after the last time.
    pub(crate) fn draw_riders(&mut self, elapsed: f64) {
        if !self.attachment.is_empty() {
            self.with_attachment(|attachment, picture| attachment.draw(picture, elapsed));
        }
    }

    fn note_riders(&mut self) {
        let mut riders = mem::take(&mut self.riders);
        self.with_attachment(|attachment, picture| {
            riders.drain(..).filter_map(picture.find).for_each(|rider| attachment.note(rider, picture));
        });
        self.riders = riders;
    }

    fn with_attachment(&mut self, change: impl FnOnce(&mut Attachment, Picture<'_>)) {
        let mut attachment = mem::take(&mut self.attachment);
        change(&mut attachment, Picture { find: &|id| self.entity(id), moment: self.moment });
        self.attachment = attachment;
    }

    /// The entity as the server last sent it.
    pub fn latest<K: Kind>(&self, id: Id<K>) -> Option<K> {
        self.typed(id)?.try_read(None).ok()
    }

    /// Each entity of a kind, as it should be drawn.
    pub fn all<K: Kind>(&self) -> impl Iterator<Item = K> {
        self.each().map(|(_, entity)| entity)
    }

    /// As [`all`](Self::all), with ids.
    pub fn each<K: Kind>(&self) -> impl Iterator<Item = (Id<K>, K)> {
        self.of_kind::<K>()
            .filter_map(|entity| Some((entity.id().of(), entity.try_read(Some(self.moment)).ok()?)))
    }

    /// A copy of a kind's ids. Unlike [`each`](Self::each), it includes entities that hold a variant which this build lacks.
    pub fn ids<K: Kind>(&self) -> Vec<Id<K>> {
        self.of_kind::<K>().map(|entity| entity.id().of()).collect()
    }

    /// How many ids [`ids`](Self::ids) would give.
    pub fn count<K: Kind>(&self) -> usize {
        self.of_kind::<K>().count()
    }

    /// The entities of a kind that this player has authority over.
    pub fn owned<K: Kind>(&self) -> Vec<Id<K>> {
        self.entities()
            .filter(|entity| entity.is_held() && entity.kind() == K::NAME)
            .map(|entity| entity.id().of())
            .collect()
    }

    /// This player's avatar of a kind.
    pub fn avatar_id<K: Kind>(&self) -> Option<Id<K>> {
        let avatar =
            self.entities().find(|entity| entity.is_held() && entity.is_avatar() && entity.kind() == K::NAME);
        avatar.map(|entity| entity.id().of())
    }

    /// This player's avatar of a kind as it should be drawn, or `None` while they have none.
    pub fn avatar<K: Kind>(&self) -> Option<K> {
        self.get(self.avatar_id()?)
    }

    /// The entity that stands for a scene object.
    pub fn placed<K: Kind>(&self, name: &str) -> Option<Id<K>> {
        self.of_kind::<K>().find(|entity| entity.placed_as() == Some(name)).map(|entity| entity.id().of())
    }

    /// The player who has authority over an entity. `None` if nobody has, or if this client does not have the entity.
    pub fn owner(&self, id: impl Into<EntityId>) -> Option<PlayerId> {
        self.entity(id)?.owner()
    }

    /// Whether this player may command and write the entity. It is false for one that this client does not have.
    pub fn has_authority(&self, id: impl Into<EntityId>) -> bool {
        self.entity(id).is_some_and(|entity| entity.is_held())
    }

    /// Whether the entity is an avatar that this player has authority over.
    pub fn is_local_avatar(&self, id: impl Into<EntityId>) -> bool {
        self.entity(id).is_some_and(|entity| entity.is_held() && entity.is_avatar())
    }

    fn apply_watches(&mut self) {
        self.pages.set_watched(|kind, field| {
            self.watches
                .iter()
                .any(|watch| watch.as_ref().is_none_or(|(of, name)| *of == kind && name == field))
        });
    }

    pub(crate) fn emit(&mut self, event: Event<Untyped>) {
        self.events.emit(event);
    }

    pub(crate) fn unread_events(&self) -> impl DoubleEndedIterator<Item = &Event<Untyped>> {
        self.events.unread()
    }

    pub(crate) fn has_delayed(&self) -> bool {
        !self.delayed.is_empty()
    }

    /// Sets the moment that is drawn, in ticks, `elapsed` seconds after the last.
    pub(crate) fn advance(&mut self, render: f64, elapsed: f64) {
        self.moment.render = render;
        self.moment.seconds += elapsed;
        self.release(Due::Until(render));
    }

    fn reset(&mut self) {
        self.pages.reset();
        (self.complete, self.steady) = (false, false);
    }

    /// Turns what a frame did into events, in one order: added, authority, changed, calls, removed.
    fn report(&mut self) {
        let latest = self.moment.latest;
        // Nothing is drawn while a window is hidden, and events must not pile up.
        self.release(Due::Until(if self.steady {
            latest.saturating_sub(self.depth) as f64
        } else {
            f64::INFINITY
        }));
        // A call or a reply may speak of any entity that was sent before it.
        if self.frame.has_messages() {
            self.release(Due::Arrival(None));
        }
        for spawn in self.frame.take_spawns() {
            let tick = self.tick().0;
            if let Some(entity) = self.pages.search(spawn.entity).filter(|entity| !entity.is_visible())
                && let Some(origin) = self.spawns.find(spawn, entity.kind(), tick)
            {
                entity.set_origin(origin);
            }
        }
        let touched = self.pages.order_touched();
        (0..touched).for_each(|index| self.report_arrival(index));
        (0..touched).for_each(|index| self.report_authority(index));
        if !self.riders.is_empty() {
            self.note_riders();
        }
        self.pages.sweep(latest, |gone| {
            self.leaving.push(gone.id());
            self.lingering.insert(gone.id(), gone);
        });
        self.pages.take_changes(|entity, change, in_step| {
            let event = Event::Changed(change);
            match entity.waits_for() {
                _ if in_step && self.depth > 0 => self.delayed.add(latest, entity.id(), event),
                Some(born) => self.delayed.add_with_arrival(born, entity.id(), event),
                None => self.events.emit(event),
            }
        });
        self.frame.report_messages(&mut self.events);
        let mut leaving = mem::take(&mut self.leaving);
        leaving.drain(..).for_each(|id| self.report_removal(id));
        self.leaving = leaving;
        self.steady = self.complete && self.depth > 0;
    }

    fn report_arrival(&mut self, touched: usize) {
        let Some(entity) = self.pages.touched_mut(touched) else { return };
        let (id, enters) = (entity.id(), entity.enter_view(self.moment.latest));
        if entity.layout().parent.is_some() && self.depth > 0 {
            self.riders.push(id);
            if enters {
                self.attachment.forget(id);
            }
        }
        if enters {
            if let Some(origin) = entity.origin().filter(|origin| self.spawns.confirm(origin.predicted)) {
                entity.list();
                self.lingering.remove(&origin.predicted);
                return self.emit(Event::Confirmed { predicted: origin.predicted, entity: id });
            }
            let waits = self.steady && !self.frame.has_messages() && !entity.is_immediate(self.player);
            if self.lingering.contains_key(&id) {
                self.release(Due::Entity(id));
            }
            self.once_added(waits.then_some(self.moment.latest), id, Event::Added(id));
        }
    }

    fn report_authority(&mut self, touched: usize) {
        let Some(entity) = self.pages.touched_mut(touched) else { return };
        let changed = entity.update_authority(self.player, self.moment);
        let (id, held, mut waits) = (entity.id(), entity.is_held(), entity.waits_for());
        if entity.is_immediate(self.player) && waits.take().is_some() {
            self.release(Due::Arrival(Some(id)));
        }
        if changed {
            self.once_added(waits, id, Event::Authority { entity: id, held });
        }
    }

    fn report_removal(&mut self, id: EntityId) {
        let Some(entity) = self.lingering.get_mut(&id) else { return };
        let reason = if entity.is_destroyed() { Removal::Destroyed } else { Removal::OutOfView };
        let event = Event::Removed { entity: id, reason };
        if self.steady && !entity.is_immediate(self.player) {
            entity.end_authority();
            // Its last place is drawn for a tick, so that no picture misses it.
            self.delayed.add(self.moment.latest.max(entity.last_move() + 1), id, event);
        } else {
            self.release(Due::Entity(id));
            self.take_effect(event);
        }
    }

    /// Reports an event now, or if its entity waits to be added at the tick `born`, then.
    fn once_added(&mut self, born: Option<u64>, entity: EntityId, event: Event<Untyped>) {
        match born {
            Some(tick) => self.delayed.add_with_arrival(tick, entity, event),
            None => self.take_effect(event),
        }
    }

    fn release(&mut self, due: Due) {
        let mut delayed = mem::take(&mut self.delayed);
        delayed.take(due).for_each(|event| self.take_effect(event));
        self.delayed = delayed;
    }

    /// Emits an event, and adds or removes the entity that it says.
    fn take_effect(&mut self, event: Event<Untyped>) {
        match event {
            Event::Added(id) => {
                if let Some(entity) = self.lingering.get_mut(&id).or_else(|| self.pages.search(id)) {
                    entity.list();
                }
            }
            Event::Removed { entity, .. } => {
                if let Some(entity) = self.lingering.remove(&entity) {
                    self.events.keep_removed(entity);
                }
            }
            _ => {}
        }
        self.events.emit(event);
    }
}

/// Feeds a world by hand, as the client does and as the tests of the protocol do.
pub trait WorldInternals {
    /// A world that keeps no history, for a client that draws nothing.
    fn unsmoothed() -> Self;

    /// Starts on a new connection. Unless it `continues` the last one's seat and timeline, all is forgotten.
    fn welcome(&mut self, welcome: &Welcome, continues: bool);

    /// Applies a frame and queues its events. `answer` turns a reply to a command number into its event, if any.
    ///
    /// After an error the world is fit to draw, but takes no more frames until the next welcome. None of that frame's calls
    /// are reported, so the server sends them again.
    fn apply(
        &mut self,
        frame: &[u8],
        answer: impl FnMut(u64, Result<Value, RequestError>) -> Option<Event<Untyped>>,
    ) -> Result<FrameNotes, DecodeError>;

    /// Makes changes to a field, named by kind and field, into events. With `None`, to every field.
    fn add_watch(&mut self, field: Option<(&'static str, String)>);

    /// Takes the next event, with calls and replies left untyped.
    fn next_event(&mut self) -> Option<Event<Untyped>>;

    /// Every entity in view as of the last frame, drawn yet or not.
    fn latest_entities(&self) -> impl Iterator<Item = &Entity>;
}

impl WorldInternals for World {
    fn unsmoothed() -> Self {
        Self { unsmoothed: true, ..Self::default() }
    }

    fn welcome(&mut self, welcome: &Welcome, continues: bool) {
        self.reset();
        if !continues || welcome.tick.0 < self.moment.latest || welcome.send_every != self.send_every {
            self.pages.complete();
            self.report();
            self.moment.render = welcome.tick.0 as f64;
        }
        let schema = &welcome.schema;
        if self.schema.as_ref() != Some(schema) {
            self.pages.set_schema(schema);
            self.frame.set_schema(schema);
            self.schema = Some(schema.clone());
            self.apply_watches();
        }
        self.player = Some(welcome.player);
        self.scene.clone_from(&welcome.scene_name);
        (self.seconds_per_tick, self.send_every) = (welcome.seconds_per_tick, welcome.send_every);
        (self.moment.latest, self.moment.moving) = (welcome.tick.0, false);
        self.moment.reach = EXTRAPOLATION_SECONDS / welcome.seconds_per_frame();
        let depth = (HISTORY_SECONDS / welcome.seconds_per_frame()).clamp(4.0, 128.0) as u64;
        self.depth = if self.unsmoothed { 0 } else { depth.next_power_of_two() };
    }

    fn apply(
        &mut self,
        frame: &[u8],
        answer: impl FnMut(u64, Result<Value, RequestError>) -> Option<Event<Untyped>>,
    ) -> Result<FrameNotes, DecodeError> {
        let notes = self.frame.read(frame, &mut self.moment, self.depth, &mut self.pages, &mut self.scene);
        match notes {
            Ok(notes) => {
                self.complete = notes.complete || (self.complete && !notes.reset);
                self.steady &= !notes.reset;
            }
            Err(_) => self.reset(),
        }
        self.frame.answer(answer);
        self.report();
        let notes = notes?;
        if notes.scene.is_some() {
            self.emit(Event::Scene(self.scene.clone()));
        }
        if notes.complete {
            self.emit(Event::Complete);
        }
        Ok(notes)
    }

    fn add_watch(&mut self, field: Option<(&'static str, String)>) {
        self.watches.push(field);
        self.apply_watches();
    }

    fn next_event(&mut self) -> Option<Event<Untyped>> {
        self.events.take(|entity| self.pages.recycle(entity.into_parts()))
    }

    fn latest_entities(&self) -> impl Iterator<Item = &Entity> {
        self.pages.entities()
    }
}
