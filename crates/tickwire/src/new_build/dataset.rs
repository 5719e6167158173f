//! What a build stores, as sets of values that each have one type.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use tickwire_protocol::json::StoredType;
use tickwire_room::host::Blueprint;

use crate::error::ServerError;
use crate::lasting::{effect_collection, made_rooms, profiles, reservations};

/// Names a dataset in every build. Profiles and effects go by their type's name, and the others by their game's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Name {
    Rooms(String),
    Profiles(String),
    Effects(String),
    Params(String),
    Arrivals(String),
}

impl Name {
    /// The collection of the records that hold its values. Rooms are not records.
    pub fn collection(&self) -> Option<String> {
        match self {
            Self::Rooms(_) => None,
            Self::Profiles(name) => Some(format!("{}{name}", profiles::COLLECTION_PREFIX)),
            Self::Effects(name) => Some(effect_collection(name)),
            Self::Params(_) => Some(made_rooms::COLLECTION.to_owned()),
            Self::Arrivals(_) => Some(reservations::COLLECTION.to_owned()),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rooms(game) => write!(formatter, "rooms of {game:?}"),
            Self::Profiles(name) => write!(formatter, "`{name}` profiles"),
            Self::Effects(name) => write!(formatter, "`{name}` effects"),
            Self::Params(game) => write!(formatter, "parameters of {game:?}"),
            Self::Arrivals(game) => write!(formatter, "arrivals at {game:?}"),
        }
    }
}

/// How this build reads a dataset.
#[derive(Clone)]
pub(super) enum Reader {
    Rooms(Blueprint),
    Json(StoredType),
}

impl Reader {
    pub fn description(&self) -> Vec<u8> {
        match self {
            Self::Rooms(game) => game.checkpoint_header().to_vec(),
            Self::Json(ty) => ty.description(),
        }
    }

    /// Whether the types alone show that it reads all that a build with this description could have stored.
    pub fn always_reads(&self, description: &[u8]) -> bool {
        match self {
            Self::Rooms(game) => game.always_loads(description),
            Self::Json(ty) => ty.always_reads(description),
        }
    }

    pub fn holds_serde(&self) -> bool {
        match self {
            Self::Rooms(game) => game.saves_through_serde(),
            Self::Json(ty) => ty.holds_serde(),
        }
    }
}

pub(super) struct Dataset {
    pub name: Name,
    pub reader: Reader,
    /// The games that write it. There are none if its type is `()`, or for rooms that are not persistent.
    pub writers: Vec<String>,
    /// For profiles, the least `profile_bytes` of those games.
    pub max_bytes: usize,
}

/// All that one build reads from a store.
pub(crate) struct Build {
    datasets: BTreeMap<Name, Dataset>,
}

impl Build {
    /// `handled` are the effects that it has handlers for, whether or not its games still make them.
    pub fn new<'a>(
        games: impl IntoIterator<Item = &'a Blueprint>,
        handled: impl IntoIterator<Item = &'a StoredType>,
    ) -> Result<Self, ServerError> {
        let mut build = Self { datasets: BTreeMap::new() };
        let is_used = |ty: &StoredType| ty.id() != TypeId::of::<()>();
        for game in games {
            let (name, types) = (game.name().to_owned(), game.stored_types());
            let writer = |writes: bool| writes.then(|| name.clone());
            build.add(
                Name::Rooms(name.clone()),
                Reader::Rooms(game.clone()),
                writer(game.settings().persistent),
            )?;
            for (dataset, ty) in
                [(Name::Params(name.clone()), &types.params), (Name::Arrivals(name.clone()), &types.arrival)]
            {
                build.add(dataset, Reader::Json(ty.clone()), writer(is_used(ty)))?;
            }
            let shared = [(Name::Profiles as fn(_) -> _, &types.profile), (Name::Effects, &types.effect)];
            for (dataset, ty) in shared.into_iter().filter(|(_, ty)| is_used(ty)) {
                build.add(dataset(ty.name().to_owned()), Reader::Json(ty.clone()), writer(true))?;
            }
            if let Some(profiles) = build.datasets.get_mut(&Name::Profiles(types.profile.name().to_owned())) {
                profiles.max_bytes = profiles.max_bytes.min(game.settings().limits.profile_bytes as usize);
            }
        }
        for ty in handled {
            build.add(Name::Effects(ty.name().to_owned()), Reader::Json(ty.clone()), None)?;
        }
        Ok(build)
    }

    fn add(&mut self, name: Name, reader: Reader, writer: Option<String>) -> Result<(), ServerError> {
        let new = Dataset {
            name: name.clone(),
            reader: reader.clone(),
            writers: Vec::new(),
            max_bytes: usize::MAX,
        };
        let dataset = self.datasets.entry(name).or_insert(new);
        dataset.writers.extend(writer);
        match (&dataset.reader, reader) {
            (Reader::Json(first), Reader::Json(second)) if first.id() != second.id() => {
                Err(ServerError(format!(
                    "`{}` and `{}` would both be stored as {}; use one type for both, or give one of them another name with \
                 #[net(stored_as = \"...\")]",
                    first.rust_name(),
                    second.rust_name(),
                    dataset.name
                )))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn datasets(&self) -> impl Iterator<Item = &Dataset> {
        self.datasets.values()
    }

    pub(super) fn reads(&self, name: &Name) -> bool {
        self.datasets.contains_key(name)
    }

    pub fn game(&self, name: &str) -> Option<&Blueprint> {
        match &self.datasets.get(&Name::Rooms(name.to_owned()))?.reader {
            Reader::Rooms(game) => Some(game),
            Reader::Json(_) => None,
        }
    }
}
