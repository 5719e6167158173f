//! What all rooms of one game share, worked out once.

mod app;
mod settings;
mod stored_types;

use std::any::{TypeId, type_name};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tickwire_protocol::derive_support::struct_fields;
use tickwire_protocol::{
    Contract, Data, Flags, Kind, KindSchema, KindVisitor, Layout, Part, Schema, Type, TypeSpec, json,
};

pub use self::app::AppState;
pub use self::settings::{Limits, Settings};
pub use self::stored_types::StoredTypes;
use crate::boards::ReadRanks;

pub(crate) struct Definition {
    pub name: String,
    pub schema: Arc<Schema>,
    pub settings: Settings,
    pub intervals: Intervals,
    pub kinds: Vec<KindDefinition>,
    /// The names under which its profiles and its effects are stored, if it has those types.
    pub profile: Option<String>,
    pub effect: Option<String>,
    /// Each game that is served beside this one: the name of its type, and the name that it is served under. A room that is tested alone has none.
    pub neighbours: OnceLock<Vec<(String, String)>>,
    pub stored_types: StoredTypes,
    app: OnceLock<AppState>,
    /// The type of a checkpoint's room. Unlike the header, it has the `migrate` steps.
    pub saved: Type,
    /// How its host reads leaderboards.
    pub read_ranks: OnceLock<Arc<ReadRanks>>,
    /// The start of every checkpoint's body, which describes the rest. It is made from the other fields.
    pub checkpoint_header: Vec<u8>,
    /// The checksum of the types that its journal's steps are written in, and of the tick's length.
    pub step_types: u32,
    /// Whether the game's own struct has a `serde` field, at any depth.
    pub game_holds_serde: bool,
}

impl Definition {
    pub fn new<G: Contract>(name: &str, settings: Settings) -> Self {
        settings.check(name);
        let mut kinds = Kinds(Vec::new());
        G::visit_kinds(&mut kinds);
        Self {
            name: name.to_owned(),
            schema: if settings.send_profile {
                G::schema()
            } else {
                Schema { profile: Type::Unit, ..G::schema() }
            }
            .into(),
            intervals: Intervals::new(&settings),
            settings,
            stored_types: StoredTypes::of::<G>(),
            app: OnceLock::new(),
            saved: Type::Unit,
            kinds: kinds.0,
            profile: stored_name::<G::Profile>(),
            effect: stored_name::<G::Effect>(),
            neighbours: OnceLock::new(),
            read_ranks: OnceLock::new(),
            checkpoint_header: Vec::new(),
            step_types: 0,
            game_holds_serde: false,
        }
    }

    /// # Panics
    /// If the server does not host `G`.
    #[track_caller]
    pub fn name_of<G: 'static>(&self) -> String {
        let Some(neighbours) = self.neighbours.get() else { return type_name::<G>().to_owned() };
        let Some((_, name)) = neighbours.iter().find(|(game, _)| game == type_name::<G>()) else {
            panic!("the server does not host `{}`; add it with `Server::game`", type_name::<G>());
        };
        name.clone()
    }

    #[inline]
    pub fn kind(&self, kind: u16) -> &KindDefinition {
        &self.kinds[usize::from(kind)]
    }

    pub fn app(&self) -> &AppState {
        self.app.get_or_init(AppState::default)
    }

    /// It does nothing once the state has been set or read.
    pub fn set_app(&self, app: &AppState) {
        self.app.get_or_init(|| app.clone());
    }
}

pub(crate) fn is_unit<T: 'static>() -> bool {
    TypeId::of::<T>() == TypeId::of::<()>()
}

fn stored_name<T: Data>() -> Option<String> {
    (!is_unit::<T>()).then(json::stored_name::<T>)
}

/// What a room needs to know of a kind.
pub(crate) struct KindDefinition {
    pub layouts: [Layout; 3],
    has_part: [bool; 3],
    pub saved: Type,
    pub rewinds: bool,
    pub owner_writes: bool,
    /// Whether its position is sent to all who see it, as a parent's must be.
    pub can_carry: bool,
    pub can_ride: bool,
    /// Whether its owner draws it in the present, as they predict or write its position.
    pub is_steered: bool,
    pub despawns_with_parent: bool,
    pub holds_serde: bool,
}

impl KindDefinition {
    #[inline]
    pub fn has(&self, part: Part) -> bool {
        self.has_part[part as usize]
    }
}

/// A room's intervals, in ticks.
pub(crate) struct Intervals {
    pub second: u64,
    pub frames: FrameIntervals,
    /// How long a connection may be silent before its player is taken to have lost the controls.
    pub lull: u64,
    /// How long a connection may be silent.
    pub silence: u64,
    /// How long a player may take to follow a moved room before the game hears that they are away.
    pub follow: u64,
    pub seat: u64,
    pub empty: u64,
    /// How long an empty room stays for the results of its work.
    pub results: u64,
    pub rewind: u64,
}

/// A room's intervals that are counted in frames.
pub(crate) struct FrameIntervals {
    /// The longest gap between frames for a client that keeps up, and the same while the room sleeps.
    pub heartbeat: u64,
    pub sleeping_heartbeat: u64,
    /// How far a client's acknowledgements may lag before it gets no more state.
    pub stall: u64,
}

impl Intervals {
    fn new(settings: &Settings) -> Self {
        let millis = |millis| settings.ticks(Duration::from_millis(millis)).max(1);
        let frames = |millis: f64| {
            Duration::from_secs_f64(millis / 1000.0).div_duration_f64(settings.tick * settings.send_every)
        };
        Self {
            second: millis(1000),
            frames: FrameIntervals {
                heartbeat: frames(500.0).floor().max(1.0) as u64,
                // Clients give up a connection after 5 s of silence.
                sleeping_heartbeat: frames(2500.0) as u64,
                stall: frames(2000.0).round().max(3.0) as u64,
            },
            lull: millis(2000).max(3 * u64::from(settings.send_every)),
            silence: millis(15_000),
            follow: millis(5000),
            seat: settings.ticks(settings.seat_timeout),
            empty: settings.ticks(settings.empty_timeout).max(1),
            results: millis(60_000),
            rewind: settings.ticks(settings.max_rewind),
        }
    }
}

struct Kinds(Vec<KindDefinition>);

impl KindVisitor for Kinds {
    fn visit<K: Kind>(&mut self) {
        let schema = K::schema();
        check_writes::<K>(&schema);
        let is_public =
            |flag| schema.parts[Part::Public as usize].iter().any(|field| field.flags.contains(flag));
        self.0.push(KindDefinition {
            layouts: Part::ALL.map(|part| schema.layout(part)),
            has_part: Part::ALL.map(|part| part == Part::Public || !schema.parts[part as usize].is_empty()),
            saved: K::ty(TypeSpec::SAVED),
            rewinds: K::REWIND,
            holds_serde: K::ty(TypeSpec::SAVED).holds_serde(),
            owner_writes: schema.owner_writes().next().is_some(),
            can_carry: is_public(Flags::POSITION),
            can_ride: is_public(Flags::PARENT),
            is_steered: schema.parts[Part::Public as usize].iter().any(|field| {
                let has = |flag| field.flags.contains(flag);
                has(Flags::POSITION) && (has(Flags::PREDICTED) || has(Flags::OWNER_WRITES))
            }),
            despawns_with_parent: K::DESPAWNS_WITH_PARENT,
        });
    }
}

/// A write replaces a whole field, so an owner could wipe anything server-only inside it. It is tried on a copy that is made
/// through the saved form, and only the kind's own unsaved fields can be carried over to that.
fn check_writes<K: Kind>(schema: &KindSchema) {
    let (sent, saved) = (K::ty(TypeSpec::EXACT), K::ty(TypeSpec::SAVED));
    let holder = struct_fields(&saved).unwrap_or_default().iter().find(|field| field.ty.holds_unsaved());
    if let Some(field) = holder.filter(|_| schema.owner_writes().next().is_some()) {
        panic!(
            "`{0}.{1}` holds an `unsaved` field, which an owner's write would reset; move that field to `{0}` itself",
            K::NAME,
            field.name
        );
    }
    let saved = saved.without_markers();
    let [sent, saved] = [&sent, &saved].map(|ty| struct_fields(ty).unwrap_or_default());
    for field in sent.iter().filter(|field| schema.owner_writes().any(|written| written.name == field.name)) {
        assert!(
            saved.contains(field),
            "`{}.{}` is `owner_writes` and holds a `server_only` field; move that field out of it",
            K::NAME,
            field.name
        );
    }
}
