//! A room's insides as plain data, for dashboards and tests.

use serde::Serialize;
use serde_json::{Map, Value};
use tickwire_protocol::{Capture, DecodeError, LaneType, Leaf, Part, PlayerId, Reader, Type, json};

use super::{Machine, Status};
use crate::replication::team_of;
use crate::stage::Stage;
use crate::world::Entity;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PlayerReport {
    pub id: u32,
    pub user: String,
    pub guest: bool,
    pub spectator: bool,
    pub connected: bool,
    /// Whether the client has everything in view and is keeping up.
    pub live: bool,
    pub team: Option<u8>,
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

/// Bytes sent for changes to one field, counting every client that got them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FieldTraffic {
    pub kind: String,
    pub field: String,
    pub bytes: u64,
}

impl Machine {
    pub fn scene(&self) -> &str {
        &self.play.stage().record.scene_name
    }

    pub fn inspect_players(&self) -> Vec<PlayerReport> {
        let report = |seat: &crate::seat::Seat| PlayerReport {
            id: seat.record.player.0,
            user: seat.record.identity.user.clone(),
            guest: seat.record.identity.guest,
            spectator: seat.record.spectator,
            connected: seat.link.is_some(),
            live: seat.link.as_ref().is_some_and(|link| link.is_live())
                && self.play.stage().replicator.is_synced(&seat.viewer),
            team: seat.record.team,
        };
        let mut players: Vec<_> = self.play.stage().seats.iter().map(report).collect();
        players.sort_unstable_by_key(|player| player.id);
        players
    }

    /// How many entities there are of each kind, the room's state first.
    pub fn inspect_kinds(&self) -> Vec<(String, usize)> {
        let stage = self.play.stage();
        let kinds = stage.definition.schema.kinds.iter().zip(&stage.world.columns);
        kinds.map(|(kind, column)| (kind.name.clone(), column.ids().len())).collect()
    }

    /// Up to `limit` entities of each kind, unrounded and with their server-only fields.
    pub fn inspect_entities(&self, limit: usize) -> Vec<EntityReport> {
        let stage = self.play.stage();
        let columns = stage.world.columns.iter().filter(|_| self.status != Status::Failed);
        let entities = columns
            .flat_map(|column| column.ids().iter().take(limit))
            .filter_map(|&id| stage.world.entity(id));
        let report = |entity: &Entity| {
            let (kind, mut bytes) = (usize::from(entity.kind), Vec::new());
            stage.world.columns[kind].save(entity.row, &mut bytes);
            match json::read(&stage.definition.kinds[kind].saved, &mut Reader::new(&bytes)) {
                Ok(Value::Object(fields)) => stage.report(entity, fields),
                _ => stage.report(entity, Map::new()),
            }
        };
        entities.map(report).collect()
    }

    /// The traffic for each field since the room was made or loaded. The last row, with no kind, is for whole states sent as
    /// entities come into view.
    pub fn inspect_traffic(&self) -> Vec<FieldTraffic> {
        let stage = self.play.stage();
        let (traffic, mut rows) = (&stage.replicator.traffic, Vec::<FieldTraffic>::new());
        for (kind, bits) in stage.definition.schema.kinds.iter().zip(&traffic.fields) {
            for (field, bits) in kind.parts.iter().flatten().zip(bits.iter().flatten()) {
                match rows.iter_mut().find(|row| row.kind == kind.name && row.field == field.name) {
                    Some(row) => row.bytes += bits / 8,
                    None => rows.push(FieldTraffic {
                        kind: kind.name.clone(),
                        field: field.name.clone(),
                        bytes: bits / 8,
                    }),
                }
            }
        }
        rows.push(FieldTraffic {
            kind: String::new(),
            field: "entering view".to_owned(),
            bytes: traffic.arrivals,
        });
        rows
    }

    /// What a player's client should hold after the last tick's frame, by id, with fields as the wire rounds them. It is
    /// worked out from the entities and the rules of visibility, and not from what replication did.
    pub fn visible_to(&self, player: PlayerId) -> Vec<EntityReport> {
        let stage = self.play.stage();
        let Some(onlooker) = stage.seats.get(player).map(|seat| seat.onlooker()) else { return Vec::new() };
        let report = |entity: &Entity| {
            let holds = |part: &Part| onlooker.may_hold(entity, team_of(entity, &stage.seats), *part);
            let fields = || {
                Part::ALL.into_iter().filter(holds).flat_map(|part| stage.wire_fields(entity, part)).collect()
            };
            holds(&Part::Public).then(|| stage.report(entity, fields()))
        };
        let mut visible: Vec<_> = stage.world.living().filter_map(report).collect();
        visible.sort_unstable_by_key(|entity| entity.id);
        visible
    }
}

impl Stage {
    fn report(&self, entity: &Entity, fields: Map<String, Value>) -> EntityReport {
        let bounds = self.world.columns[usize::from(entity.kind)].bounds(entity.row);
        EntityReport {
            id: entity.id.0,
            kind: self.definition.schema.kinds[usize::from(entity.kind)].name.clone(),
            owner: entity.traits.owner.map(|owner| owner.0),
            authority: entity.traits.authority,
            avatar: entity.traits.avatar,
            placed: entity.traits.placed.clone(),
            position: bounds.map(|bounds| bounds.ground().into()),
            extent: bounds.map_or(0.0, |bounds| bounds.extent),
            fields,
        }
    }

    fn wire_fields(&self, entity: &Entity, part: Part) -> Vec<(String, Value)> {
        let (kind, mut capture) = (usize::from(entity.kind), Capture::default());
        self.world.columns[kind].capture(entity.row, part, &mut capture);
        let lanes = self.definition.kinds[kind].layouts[part as usize].lanes.iter().zip(&capture.lanes);
        let mut numbers = lanes.map(|(Leaf::<LaneType> { ty, .. }, &value)| ty.to_number(value));
        let mut plain = Reader::new(&capture.plain);
        let fields = self.definition.schema.kinds[kind].parts[part as usize].iter();
        fields
            .map(|field| {
                (field.name.clone(), unflatten(&field.ty, &mut numbers, &mut plain).unwrap_or_default())
            })
            .collect()
    }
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
