//! A room's insides as plain data, for matchmaking, dashboards and tests.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tickwire_protocol::{Capture, DecodeError, LaneType, Leaf, Part, PlayerId, Reader, Type, json};

use crate::replication::{FieldTraffic, Pages};
use crate::room_core::RoomCore;
use crate::seat::{Identity, Seat};
use crate::world::{Entity, World};

/// What matchmaking knows of a room.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    /// The room's name, or the id that the server made up for it.
    pub id: String,
    /// The name that the server hosts its game under.
    pub game: String,
    /// Players' seats that are taken, connected or not, or kept for someone.
    pub players: u32,
    /// The number of seats for players.
    pub capacity: u32,
    /// Spectators' seats that are taken.
    pub spectators: u32,
    /// Players and spectators with a connection.
    pub connected: u32,
    /// The spectators among those.
    pub watching: u32,
    /// It takes no new players.
    pub locked: bool,
    /// It is not listed or matched.
    pub private: bool,
    /// What filters match.
    pub metadata: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PlayerReport {
    pub id: u32,
    /// Tells this seat from any other that has had the id, in an earlier room of this name or before a crash.
    pub seat: u32,
    pub label: String,
    pub user: String,
    pub guest: bool,
    pub spectator: bool,
    pub connected: bool,
    /// Whether the client has everything in view and is keeping up.
    pub live: bool,
    pub team: Option<u8>,
    /// The centre and the size of their view.
    pub view: Option<[[f32; 2]; 2]>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct EntityReport {
    pub id: u64,
    pub kind: String,
    pub owner: Option<u32>,
    pub authority: u32,
    pub avatar: bool,
    pub placed: String,
    /// On the ground.
    pub position: Option<[f32; 2]>,
    pub extent: f32,
    pub fields: Map<String, Value>,
}

/// A look into a room.
#[derive(Clone, Copy)]
pub struct Inspection<'a> {
    core: &'a RoomCore,
    /// A panic may have left the world half changed.
    has_failed: bool,
}

impl<'a> Inspection<'a> {
    pub(super) fn new(core: &'a RoomCore, has_failed: bool) -> Self {
        Self { core, has_failed }
    }

    /// By id.
    pub fn players(self) -> Vec<PlayerReport> {
        self.find_players(|_, _| true)
    }

    pub fn player(self, player: PlayerId) -> Option<PlayerReport> {
        Some(report_seat(self.core.seats.get(player)?, self.core.pages()))
    }

    /// The players whose label and identity `wanted` accepts, by id.
    pub fn find_players(self, wanted: impl Fn(&str, &Identity) -> bool) -> Vec<PlayerReport> {
        let seats = self
            .core
            .seats
            .iter()
            .filter(|seat| seat.is_seated() && wanted(&seat.record.label, &seat.record.identity));
        let mut players: Vec<_> = seats.map(|seat| report_seat(seat, self.core.pages())).collect();
        players.sort_unstable_by_key(|player| player.id);
        players
    }

    /// How many entities there are of each kind, the room's state first.
    pub fn kinds(self) -> Vec<(String, usize)> {
        let kinds = self.core.definition.schema.kinds.iter().zip(0..);
        kinds.map(|(kind, number)| (kind.name.clone(), self.core.world.ids(number).len())).collect()
    }

    /// What the bytes of its welcomes and frames were spent on, since the room was made or loaded.
    pub fn traffic(self) -> Vec<FieldTraffic> {
        self.core.pages().traffic().rows(&self.core.definition.schema)
    }

    /// Up to `limit` entities of each kind, unrounded and with their server-only fields. Those that `favoured` owns come first.
    pub fn entities(self, limit: usize, favoured: Option<PlayerId>) -> Vec<EntityReport> {
        if self.has_failed {
            return Vec::new();
        }
        let world = &self.core.world;
        let owned = favoured.map_or(&[][..], |player| world.owned(player));
        let mut reports = Vec::new();
        for (kind, definition) in (0..).zip(&world.definition().kinds) {
            let others = world.ids(kind).iter().filter(|id| owned.binary_search(id).is_err());
            let all = owned.iter().chain(others).filter_map(|&id| world.entity(id));
            for entity in all.filter(|entity| entity.kind == kind).take(limit) {
                let mut bytes = Vec::new();
                world.save_value(entity, &mut bytes);
                let fields = match json::read(&definition.saved, &mut Reader::new(&bytes)) {
                    Ok(Value::Object(fields)) => fields,
                    _ => Map::new(),
                };
                reports.push(report(world, entity, fields));
            }
        }
        reports
    }

    /// What a player's client should hold after the last tick's frame, by id, with fields as the wire rounds them. It is
    /// worked out from the entities and the rules of visibility, and not from what replication did.
    pub fn visible_to(self, player: PlayerId) -> Vec<EntityReport> {
        let RoomCore { world, seats, .. } = self.core;
        let Some(observer) = seats.even_if_left(player).map(Seat::observer) else { return Vec::new() };
        let mut visible = Vec::new();
        for entity in world.living() {
            let holds = |part: &Part| observer.may_hold(entity, seats.team_of(entity), *part);
            if holds(&Part::Public) {
                let fields =
                    Part::ALL.into_iter().filter(holds).flat_map(|part| wire_fields(world, entity, part));
                visible.push(report(world, entity, fields.collect()));
            }
        }
        visible.sort_unstable_by_key(|entity| entity.id);
        visible
    }
}

pub(super) fn listing(core: &RoomCore) -> Listing {
    Listing {
        id: core.record.id.clone(),
        game: core.definition.name.clone(),
        players: core.players_seats(),
        capacity: core.capacity(),
        spectators: core.seats.taken(true),
        connected: core.seats.connected(),
        watching: core.seats.watching(),
        locked: core.record.locked || core.record.closing.is_some(),
        private: core.record.private,
        metadata: core.record.metadata.clone(),
    }
}

fn report_seat(seat: &Seat, pages: &Pages) -> PlayerReport {
    let record = &seat.record;
    let (high, low) = record.secret;
    PlayerReport {
        id: record.player.0,
        // The checksum leaves 96 of the secret's bits to guess.
        seat: crc32fast::hash([high.to_le_bytes(), low.to_le_bytes()].as_flattened()),
        label: record.label.clone(),
        user: record.identity.user.clone(),
        guest: record.identity.guest,
        spectator: record.spectator,
        connected: seat.connection().is_some(),
        live: seat.is_live(pages),
        team: record.team,
        view: record.view.map(|view| [view.centre().into(), view.size().into()]),
    }
}

fn report(world: &World, entity: &Entity, fields: Map<String, Value>) -> EntityReport {
    let bounds = world.bounds(entity);
    EntityReport {
        id: entity.id.0,
        kind: world.definition().schema.kinds[usize::from(entity.kind)].name.clone(),
        owner: entity.traits.owner.map(|owner| owner.0),
        authority: entity.traits.authority,
        avatar: entity.traits.avatar,
        placed: entity.traits.placed.clone(),
        position: bounds.map(|bounds| bounds.ground().into()),
        extent: bounds.map_or(0.0, |bounds| bounds.extent),
        fields,
    }
}

fn wire_fields(world: &World, entity: &Entity, part: Part) -> Vec<(String, Value)> {
    let (kind, mut capture) = (usize::from(entity.kind), Capture::default());
    world.capture(entity, part, &mut capture);
    let lanes = world.definition().kinds[kind].layouts[part as usize].lanes.iter().zip(&capture.lanes);
    let mut numbers = lanes.map(|(Leaf::<LaneType> { ty, .. }, &value)| ty.to_number(value));
    let mut plain = Reader::new(&capture.plain);
    let fields = world.definition().schema.kinds[kind].parts[part as usize].iter();
    let mut read = |ty| unflatten(ty, &mut numbers, &mut plain).unwrap_or_default();
    fields.map(|field| (field.name.clone(), read(&field.ty))).collect()
}

fn unflatten(
    ty: &Type,
    numbers: &mut dyn Iterator<Item = f64>,
    plain: &mut Reader<'_>,
) -> Result<Value, DecodeError> {
    match ty {
        Type::F32(_) | Type::Fixed { .. } | Type::Angle { .. } => Ok(numbers.next().into()),
        Type::Rotation => Ok(Type::AXES.into_iter().zip(numbers).collect()),
        Type::Struct { fields, .. } => fields
            .iter()
            .map(|field| Ok((field.name.as_str(), unflatten(&field.ty, numbers, plain)?)))
            .collect(),
        _ => json::read(ty, plain),
    }
}
