//! A room's insides as plain data, for matchmaking, dashboards and tests.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tickwire_protocol::{Capture, DecodeError, LaneType, Leaf, Part, PlayerId, Reader, Type, json};

use crate::replication::Pages;
use crate::room_core::RoomCore;
use crate::seat::{Seat, Seats};
use crate::world::{Entity, World};

/// What matchmaking knows of a room.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub id: String,
    pub game: String,
    /// Players' seats that are taken, connected or not, or kept for someone.
    pub players: u32,
    pub capacity: u32,
    pub spectators: u32,
    /// Players and spectators with a connection.
    pub connected: u32,
    /// The spectators among those.
    pub watching: u32,
    pub locked: bool,
    pub private: bool,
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

pub(super) fn player(seat: &Seat, pages: &Pages) -> PlayerReport {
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

pub(super) fn entities(world: &World, limit: usize, favoured: Option<PlayerId>) -> Vec<EntityReport> {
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

pub(super) fn visible_to(player: PlayerId, world: &World, seats: &Seats) -> Vec<EntityReport> {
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
