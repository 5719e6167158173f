//! A kind's schema, worked out once into the tables that decoding and drawing use.

use std::ops::Range;
use std::sync::Arc;

use tickwire_protocol::{Field, Flags, KindField, KindSchema, LaneType, Range as Bounds, Type};

#[derive(Debug, Clone)]
pub(crate) struct KindPlan {
    pub name: String,
    pub parts: [PartPlan; 3],
    /// Each field once, however many parts hold it.
    pub fields: Vec<Named>,
    /// The indexes in `fields` of those whose changes are events.
    pub watched: Vec<usize>,
    /// The fields of a write, as one struct.
    pub writes: Type,
}

#[derive(Debug, Clone)]
pub(crate) struct Named {
    pub name: Arc<str>,
    /// Its index among the fields of each part.
    pub in_part: [Option<usize>; 3],
}

#[derive(Debug, Clone, Default)]
pub(crate) struct PartPlan {
    pub fields: Vec<FieldPlan>,
    pub lanes: Vec<LaneType>,
    pub plain: Vec<PlainPlan>,
}

#[derive(Debug, Clone)]
pub(crate) struct PlainPlan {
    pub ty: Type,
    pub in_step: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct FieldPlan {
    pub name: Arc<str>,
    pub flags: Flags,
    pub ty: Arc<Type>,
    /// The type with every lane as an `f64`, which can hold a value between two ticks.
    pub smooth: Type,
    pub leaves: Vec<Leaf>,
    pub lanes: Range<usize>,
    /// For each of its lanes, the type that says how to blend it.
    pub blends: Vec<LaneType>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Leaf {
    Lane(usize),
    Plain(usize),
}

impl KindPlan {
    pub fn new(schema: &KindSchema) -> Self {
        let mut parts: [PartPlan; 3] = Default::default();
        let mut fields: Vec<Named> = Vec::new();
        for (part, sent) in schema.parts.iter().enumerate() {
            for (index, field) in sent.iter().enumerate() {
                let mut plan = parts[part].flatten(field);
                let known = fields.iter().position(|named| named.name == plan.name).unwrap_or_else(|| {
                    fields.push(Named { name: plan.name.clone(), in_part: [None; 3] });
                    fields.len() - 1
                });
                // An unrounded copy is bare floats. Only the rounded one tells which are angles and rotations.
                let rounded =
                    (0..part).find_map(|lower| Some(&parts[lower].fields[fields[known].in_part[lower]?]));
                if let Some(rounded) = rounded.filter(|rounded| rounded.blends.len() == plan.blends.len()) {
                    plan.blends.clone_from(&rounded.blends);
                }
                fields[known].in_part[part] = Some(index);
                parts[part].fields.push(plan);
            }
        }
        let writes =
            schema.owner_writes().map(|field| Field { name: field.name.clone(), ty: field.ty.clone() });
        let writes = Type::Struct { name: String::new(), fields: writes.collect() };
        Self { name: schema.name.clone(), parts, fields, watched: Vec::new(), writes }
    }
}

impl PartPlan {
    fn flatten(&mut self, field: &KindField) -> FieldPlan {
        let first_lane = self.lanes.len();
        let mut leaves = Vec::new();
        let smooth = self.add_leaves(&field.ty, field.flags.contains(Flags::IN_STEP), &mut leaves);
        FieldPlan {
            name: field.name.as_str().into(),
            flags: field.flags,
            ty: Arc::new(field.ty.clone()),
            smooth,
            leaves,
            lanes: first_lane..self.lanes.len(),
            blends: self.lanes[first_lane..].to_vec(),
        }
    }

    /// Returns the smooth form of `ty`.
    fn add_leaves(&mut self, ty: &Type, in_step: bool, leaves: &mut Vec<Leaf>) -> Type {
        let mut lane = |lane| {
            leaves.push(Leaf::Lane(self.lanes.len()));
            self.lanes.push(lane);
            Type::F64(Bounds { min: f64::MIN, max: f64::MAX })
        };
        match ty {
            Type::F32(_) => lane(LaneType::Float),
            &Type::Fixed { step, .. } => lane(LaneType::Fixed { step }),
            &Type::Angle { bits } => lane(LaneType::Angle { bits }),
            Type::Rotation => {
                let axis = |name: &str| Field { name: name.to_owned(), ty: lane(LaneType::Rotation) };
                Type::Struct { name: String::new(), fields: Type::AXES.map(axis).into() }
            }
            Type::Struct { name, fields } => {
                let inner = |field: &Field| Field {
                    name: field.name.clone(),
                    ty: self.add_leaves(&field.ty, in_step, leaves),
                };
                Type::Struct { name: name.clone(), fields: fields.iter().map(inner).collect() }
            }
            _ => {
                leaves.push(Leaf::Plain(self.plain.len()));
                self.plain.push(PlainPlan { ty: ty.clone(), in_step });
                ty.clone()
            }
        }
    }
}
