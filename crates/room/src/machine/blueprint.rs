use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::Arc;

use tickwire_protocol::{Close, CloseCode, Data, DecodeError, Hello, Put, Schema, Type, TypeSpec};

use super::hooks::{Hooks, contain, failed};
use super::recovery::Recovery;
use super::{Machine, journaling};
use crate::api::{Applicant, Game};
use crate::boards::ReadRanks;
use crate::checkpoint::{self, LoadError, Restore};
use crate::definition::{AppState, Definition, Settings, StoredTypes, is_unit};
use crate::dyn_game::{DynGame, GameRoom, Hook};
use crate::journal::{Origin, Recorder, Step};
use crate::lasting::RoomOrder;
use crate::loaded::Loaded;
use crate::matchmaking::Matchmaker;
use crate::rng::Rng;
use crate::room_core::{RoomCore, RoomRecord};
use crate::seat::{Contact, Identity};
use crate::stored_values::put_away;

/// What a new room starts from.
#[derive(Debug, Clone, Default)]
pub struct Setup {
    pub id: String,
    pub seed: u64,
    pub epoch: u64,
    pub private: bool,
    pub metadata: BTreeMap<String, String>,
    /// For a room that the server makes.
    pub order: Option<RoomOrder>,
}

/// Makes an empty room at an epoch.
type Factory = dyn Fn(Arc<Definition>, u64) -> Box<dyn DynGame> + Send + Sync;

/// From the JSON of an arrival and of a profile to that of the new profile.
type PutAway = fn(&str, &str) -> Result<String, DecodeError>;

/// A game with its types erased: what a host makes and loads rooms from.
#[derive(Clone)]
pub struct Blueprint {
    definition: Arc<Definition>,
    factory: Arc<Factory>,
    admit: fn(&Applicant<'_>) -> Result<(), String>,
    matchmaker: Matchmaker,
    game_type: TypeId,
    type_name: &'static str,
    put_away: Option<PutAway>,
    recorder: Option<Arc<dyn Recorder>>,
}

impl Blueprint {
    /// # Panics
    /// If the game's settings or types are invalid. The message says which.
    pub fn new<G: Game>(name: &str, make: impl Fn() -> G + Send + Sync + 'static) -> Self {
        Self::with_settings(name, G::settings(), make)
    }

    /// As [`new`](Self::new), in place of the game's own settings.
    pub fn with_settings<G: Game>(
        name: &str,
        settings: Settings,
        make: impl Fn() -> G + Send + Sync + 'static,
    ) -> Self {
        let mut definition = Definition::new::<G>(name, settings);
        definition.saved = checkpoint::saved_type(&definition, GameRoom::<G>::saved_fields());
        definition.checkpoint_header = checkpoint::header(&definition);
        definition.step_types = step_types::<G>(&definition);
        definition.game_holds_serde = G::ty(TypeSpec::SAVED).holds_serde();
        let factory = move |definition, epoch| -> Box<dyn DynGame> {
            Box::new(GameRoom::new(make(), RoomCore::new::<G>(definition, epoch)))
        };
        let put_away =
            (!is_unit::<G::Arrival>() && !is_unit::<G::Profile>()).then_some(put_away::<G> as PutAway);
        let definition = Arc::new(definition);
        Self {
            admit: G::admit,
            matchmaker: Matchmaker::new(definition.clone(), G::matchmake),
            definition,
            game_type: TypeId::of::<G>(),
            type_name: std::any::type_name::<G>(),
            put_away,
            recorder: None,
            factory: Arc::new(factory),
        }
    }

    /// Says how its rooms read leaderboards. Only the first call counts.
    pub fn read_ranks_with(&self, reader: Arc<ReadRanks>) {
        self.definition.read_ranks.get_or_init(|| reader);
    }

    /// Has each room that it makes or loads from now on keep a tail, and be recorded if the game or the recorder asks.
    pub fn record_with(&mut self, recorder: Arc<dyn Recorder>) {
        self.recorder = Some(recorder);
    }

    pub fn name(&self) -> &str {
        &self.definition.name
    }

    /// Gives its rooms the server's shared values. It must come before the first room, and only the first call counts.
    pub fn set_app(&self, app: &AppState) {
        self.definition.set_app(app);
    }

    pub fn app(&self) -> &AppState {
        self.definition.app()
    }

    pub fn schema(&self) -> &Schema {
        &self.definition.schema
    }

    pub fn settings(&self) -> &Settings {
        &self.definition.settings
    }

    /// Tells each game the names of the others, so that its hooks can send players to them. A type that is served under several
    /// names is known to itself by its own, and to the others by the first.
    pub fn introduce(games: &[&Self]) {
        for own in games {
            let names = [own]
                .into_iter()
                .chain(games)
                .map(|game| (game.type_name.to_owned(), game.name().to_owned()));
            own.definition.neighbours.get_or_init(|| names.collect());
        }
    }

    /// As [`introduce`](Self::introduce), with the names that a recording has, unless it has been introduced.
    pub(crate) fn introduce_recorded(&self, names: &[(String, String)]) {
        if !names.is_empty() {
            self.definition.neighbours.get_or_init(|| names.to_vec());
        }
    }

    pub fn is_of<G: 'static>(&self) -> bool {
        self.game_type == TypeId::of::<G>()
    }

    /// The name under which its profiles are stored, if it has them.
    pub fn profile_name(&self) -> Option<&str> {
        self.definition.profile.as_deref()
    }

    /// The name under which its effects are stored, if it has them.
    pub fn effect_name(&self) -> Option<&str> {
        self.definition.effect.as_deref()
    }

    /// Whether what is carried to its rooms, if unclaimed, goes into a profile.
    pub fn puts_arrivals_away(&self) -> bool {
        self.put_away.is_some()
    }

    /// The JSON of a profile after the game's `unclaimed` hook.
    pub fn put_away(&self, arrival: &str, profile: &str) -> Result<String, String> {
        let result = contain(self.name(), || {
            self.put_away.map_or(Ok(profile.to_owned()), |run| run(arrival, profile))
        });
        result.map_err(|_| "the `unclaimed` hook panicked".to_owned())?.map_err(|error| error.to_string())
    }

    pub fn matchmaker(&self) -> &Matchmaker {
        &self.matchmaker
    }

    /// Asks the game's `admit` hook about a new player whom the server has not sent itself.
    pub fn admit(&self, hello: &Hello, identity: &Identity) -> Result<(), Close> {
        if hello.resume.is_some() || hello.reservation.is_some() {
            return Ok(());
        }
        let (&Hello { ref filter, spectate, private, .. }, room) = (hello, hello.room.as_deref());
        let (queue, definition) =
            (hello.queue.filter(|_| room.is_none()).map(|queue| queue.size), &*self.definition);
        let applicant = Applicant { identity, room, filter, spectate, private, queue, definition };
        contain(self.name(), || (self.admit)(&applicant))?
            .map_err(|reason| Close::new(CloseCode::Kicked, reason))
    }

    /// The user, if they may have only one seat in a room.
    pub fn seat_holder<'a>(&self, identity: &'a Identity) -> Option<&'a str> {
        identity.seat_holder(self.settings())
    }

    /// Makes a room and runs its `create` hook, which fails only by panicking. Parameters may be unreadable.
    pub fn create(&self, setup: Setup) -> Result<Machine, Close> {
        let Setup { id, seed, epoch, private, metadata, order } = setup;
        let order = order.map(|RoomOrder { params, expected, .. }| (params, expected));
        let origin = Origin::Made { seed, private, metadata, order };
        let mut hooks = contain(&id, || self.make(&id, epoch, &origin))??;
        if let Some(recorder) = self.recorder.clone() {
            journaling::start_run(&mut hooks, recorder, origin, 0);
        }
        hooks.core().journal.note(|| Step::Create);
        contain(&id, || hooks.run(Hook::Create)).inspect_err(|_| hooks.core().journal.note_panic())?;
        Ok(Machine::new(hooks))
    }

    /// A room that has run no hook.
    fn make(&self, id: &str, epoch: u64, origin: &Origin) -> Result<Hooks, Close> {
        let mut hooks = Hooks { game: (self.factory)(self.definition.clone(), epoch), acting: None };
        let Origin::Made { seed, private, metadata, order } = origin.clone() else { return Err(failed()) };
        let record =
            RoomRecord { id: id.to_owned(), timeline: epoch, private, metadata, ..RoomRecord::default() };
        let core = hooks.core();
        (core.record, core.rng) = (record, Rng::new(seed));
        if let Some((params, expected)) = order {
            (core.record.private, core.record.locked) = (true, true);
            core.expect(expected);
            hooks.game.stored_values().set_params(&params).map_err(|error| {
                tracing::error!(room = ?id, "cannot read the room's parameters: {error}");
                Close::new(CloseCode::RoomFailed, "this server cannot read the room's parameters")
            })?;
        }
        Ok(hooks)
    }

    /// The room of a replay that starts with its making. `recording` is the bits of the recording's name.
    pub(crate) fn make_recorded(
        &self,
        id: &str,
        (epoch, recording): (u64, u64),
        origin: &Origin,
    ) -> Option<Machine> {
        let mut hooks = contain(id, || self.make(id, epoch, origin)).flatten().ok()?;
        let core = hooks.core();
        (core.record.recording, core.journal.is_replay) = (recording, true);
        Some(Machine::new(hooks))
    }

    /// The room of a replay that starts with a state. With no `why` the recorded room was running, so its game is told of a
    /// load only if it has something to rebuild.
    pub(crate) fn read_recorded(
        &self,
        saved: &[u8],
        epoch: u64,
        why: Option<Loaded>,
    ) -> Result<Machine, LoadError> {
        self.read_and(saved, epoch, None, |hooks| {
            let core = hooks.core();
            core.replace_loaded(why.or(self.has_unsaved_fields().then(|| Loaded::new(false, false))));
            core.journal.is_replay = true;
            core.seats.iter_mut().for_each(|seat| seat.set_contact(Contact::Good));
        })
    }

    /// Loads a room saved by this build or another. It loads whole or not at all, and runs the `loaded` hook. If its
    /// seats hold profiles, that waits for [`Machine::restore_profiles`].
    pub fn load(&self, saved: &[u8], restore: Restore) -> Result<Machine, LoadError> {
        let mut machine = self.read(saved, restore)?;
        if machine.leases().is_empty() {
            machine.restore_profiles(|_| None)?;
        }
        Ok(machine)
    }

    /// Loads a room, and runs no hook.
    pub fn read(&self, saved: &[u8], restore: Restore) -> Result<Machine, LoadError> {
        self.read_and(saved, restore.epoch, Some(restore), |hooks| {
            if let Some((recorder, why)) = self.recorder.clone().zip(hooks.core().loaded()) {
                journaling::start_run(hooks, recorder, Origin::Loaded(why), 0);
            }
        })
    }

    fn read_and(
        &self,
        saved: &[u8],
        epoch: u64,
        restore: Option<Restore>,
        finish: impl FnOnce(&mut Hooks),
    ) -> Result<Machine, LoadError> {
        let loaded = contain(self.name(), || {
            let mut hooks = Hooks { game: (self.factory)(self.definition.clone(), epoch), acting: None };
            checkpoint::load(&mut *hooks.game, saved, restore)?;
            finish(&mut hooks);
            Ok(Machine::new(hooks))
        });
        loaded.map_err(|_| LoadError::Panicked)?
    }

    /// The room that takes the place of `failed`, from its newest checkpoint. `None` if that cannot be loaded.
    pub fn recover(&self, failed: &mut Machine, checkpoint: &[u8], recovery: Recovery) -> Option<Machine> {
        let restore = Restore { epoch: failed.epoch(), crashed: true };
        let note_panic = |hooks: &mut Hooks| {
            let why = hooks.core().loaded().map(Loaded::after_panic);
            hooks.core().replace_loaded(why);
        };
        super::recovery::recover(failed, recovery, || {
            self.read_and(checkpoint, restore.epoch, Some(restore), note_panic).ok()
        })
    }

    /// What describes the rest of each of its checkpoints.
    pub fn checkpoint_header(&self) -> &[u8] {
        &self.definition.checkpoint_header
    }

    /// Whether the types alone show that every checkpoint with this header loads.
    pub fn always_loads(&self, header: &[u8]) -> bool {
        checkpoint::always_fits(header, &self.definition)
    }

    pub fn saves_through_serde(&self) -> bool {
        self.definition.saved.holds_serde()
    }

    pub(crate) fn has_unsaved_fields(&self) -> bool {
        self.definition.saved.holds_unsaved()
    }

    pub(crate) fn saved_type(&self) -> &Type {
        &self.definition.saved
    }

    pub(crate) fn step_types(&self) -> u32 {
        self.definition.step_types
    }

    pub fn stored_types(&self) -> &StoredTypes {
        &self.definition.stored_types
    }

    /// The names that the game's own struct lists as `dropped`.
    pub fn dropped(&self) -> &[String] {
        checkpoint::dropped(&self.definition.saved)
    }

    /// A copy of a checkpoint that belongs to this game, whatever name its own was served under.
    pub fn claim(&self, saved: &[u8]) -> Result<Vec<u8>, LoadError> {
        checkpoint::renamed(saved, self.name())
    }
}

/// The checksum of all that a recording's steps need to be as it was, to be read and to mean the same.
fn step_types<G: Game>(Definition { schema, settings, .. }: &Definition) -> u32 {
    let (own, mut bytes) = ([Step::ty(TypeSpec::SAVED), G::Event::ty(TypeSpec::SAVED)], Vec::new());
    let sent = [&schema.input, &schema.command, &schema.entity_command, &schema.request];
    let written = schema.kinds.iter().flat_map(|kind| kind.owner_writes()).map(|field| &field.ty);
    own.iter().chain(sent).chain(written).for_each(|ty| ty.write(&mut bytes));
    bytes.put_uint(settings.tick.as_nanos() as u64);
    bytes.put_uint(settings.send_every.into());
    crc32fast::hash(&bytes)
}
