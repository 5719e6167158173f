//! A kind's schema, worked out once into the tables that decoding and drawing use.

use std::ops::Range;
use std::sync::Arc;

use tickwire_protocol::{
    Field, Flags, KindField, KindSchema, LaneType, Position, Quat, Range as Bounds, Transform2, Transform3,
    Type, Vec2, Vec3,
};

#[derive(Debug, Clone)]
pub(crate) struct KindLayout {
    pub name: String,
    pub parts: [PartLayout; 3],
    /// Each field once, however many parts hold it.
    pub fields: Vec<Named>,
    /// The indexes in `fields` of those whose changes are events.
    pub watched: Vec<usize>,
    /// The fields of a write, as one struct.
    pub writes: Type,
    /// Whether it has a field that an owner predicts or writes.
    pub steerable: bool,
    /// Whether it has a number that is interpolated.
    pub moves: bool,
    /// The indexes in `fields` of its position and its parent, if they are public.
    pub position: Option<usize>,
    pub parent: Option<usize>,
}

#[derive(Debug, Clone)]
pub(crate) struct Named {
    pub name: Arc<str>,
    /// Its index among the fields of each part.
    pub in_part: [Option<usize>; 3],
}

#[derive(Debug, Clone, Default)]
pub(crate) struct PartLayout {
    pub fields: Vec<FieldLayout>,
    pub lanes: Vec<LaneType>,
    pub plain: Vec<PlainLayout>,
    /// Every leaf that is interpolated.
    pub numbers: Vec<Number>,
}

#[derive(Debug, Clone)]
pub(crate) struct PlainLayout {
    pub ty: Type,
    pub in_step: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct FieldLayout {
    pub name: Arc<str>,
    pub flags: Flags,
    pub ty: Arc<Type>,
    /// The type with every number as an `f64`, which can hold a value between two ticks.
    pub smooth: Type,
    pub leaves: Vec<Leaf>,
    pub numbers: Range<usize>,
    /// For each of its numbers, the type that says how to blend it.
    pub blends: Vec<LaneType>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Leaf {
    Number(usize),
    Plain(usize),
}

/// Where a number is on the wire.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Number {
    Lane(usize),
    /// An `f64`, which is this plain leaf.
    Double(usize),
}

impl KindLayout {
    pub fn new(schema: &KindSchema) -> Self {
        let mut parts: [PartLayout; 3] = Default::default();
        let mut fields: Vec<Named> = Vec::new();
        for (part, sent) in schema.parts.iter().enumerate() {
            for (index, field) in sent.iter().enumerate() {
                let mut layout = parts[part].flatten(field);
                let known = fields.iter().position(|named| named.name == layout.name).unwrap_or_else(|| {
                    fields.push(Named { name: layout.name.clone(), in_part: [None; 3] });
                    fields.len() - 1
                });
                // An unrounded copy is bare floats. Only the rounded one tells which are angles and rotations.
                let rounded =
                    (0..part).find_map(|lower| Some(&parts[lower].fields[fields[known].in_part[lower]?]));
                if let Some(rounded) = rounded.filter(|rounded| rounded.blends.len() == layout.blends.len()) {
                    layout.blends.clone_from(&rounded.blends);
                }
                fields[known].in_part[part] = Some(index);
                parts[part].fields.push(layout);
            }
        }
        let writes = schema.owner_writes().map(|field| Field::new(&field.name, field.ty.clone()));
        let writes = Type::record("", writes.collect());
        let steered = |field: &KindField| {
            [Flags::PREDICTED, Flags::OWNER_WRITES].iter().any(|&flag| field.flags.contains(flag))
        };
        let steerable = schema.parts.iter().flatten().any(steered);
        let smoothed = |field: &FieldLayout| !field.numbers.is_empty() && !field.flags.contains(Flags::SNAP);
        let moves = parts.iter().flat_map(|part| &part.fields).any(smoothed);
        // The public part's fields are the first in `fields`.
        let [position, parent] = [Flags::POSITION, Flags::PARENT]
            .map(|flag| parts[0].fields.iter().position(|field| field.flags.contains(flag)));
        Self {
            name: schema.name.clone(),
            parts,
            fields,
            watched: Vec::new(),
            writes,
            steerable,
            moves,
            position,
            parent,
        }
    }
}

impl FieldLayout {
    /// A position field with these numbers.
    pub fn pose(&self, numbers: &[f64]) -> Option<Transform3> {
        let at = |index: usize| numbers[index] as f32;
        Some(match numbers.len() {
            2 => Vec2::new(at(0), at(1)).to_pose(),
            3 if matches!(self.blends.get(2), Some(LaneType::Angle { .. })) => {
                Transform2 { at: Vec2::new(at(0), at(1)), angle: at(2) }.to_pose()
            }
            3 => Vec3::new(at(0), at(1), at(2)).to_pose(),
            7 => Transform3 {
                at: Vec3::new(at(0), at(1), at(2)),
                rotation: Quat::from_xyzw(at(3), at(4), at(5), at(6)),
            }
            .to_pose(),
            _ => return None,
        })
    }
}

impl PartLayout {
    /// One of a part's numbers, given the value of each lane and the bytes of each plain leaf.
    #[inline]
    pub fn number<'a>(
        &self,
        at: usize,
        lane: impl Fn(usize) -> i32,
        leaf: impl Fn(usize) -> &'a [u8],
    ) -> f64 {
        match self.numbers[at] {
            Number::Lane(at) => self.lanes[at].to_number(lane(at)),
            Number::Double(at) => leaf(at).try_into().map_or(0.0, f64::from_le_bytes),
        }
    }

    fn flatten(&mut self, field: &KindField) -> FieldLayout {
        let first = self.numbers.len();
        let mut leaves = Vec::new();
        let smooth = self.add_leaves(&field.ty, field.flags.contains(Flags::IN_STEP), &mut leaves);
        FieldLayout {
            name: field.name.as_str().into(),
            flags: field.flags,
            ty: Arc::new(field.ty.clone()),
            smooth,
            leaves,
            numbers: first..self.numbers.len(),
            blends: self.numbers[first..]
                .iter()
                .map(|number| match *number {
                    Number::Lane(lane) => self.lanes[lane],
                    Number::Double(_) => LaneType::Float,
                })
                .collect(),
        }
    }

    /// Returns the smooth form of `ty`.
    fn add_leaves(&mut self, ty: &Type, in_step: bool, leaves: &mut Vec<Leaf>) -> Type {
        let mut lane = |lane| {
            leaves.push(Leaf::Number(self.numbers.len()));
            self.numbers.push(Number::Lane(self.lanes.len()));
            self.lanes.push(lane);
            Type::F64(Bounds { min: f64::MIN, max: f64::MAX })
        };
        match ty {
            Type::F32(_) => lane(LaneType::Float),
            &Type::Fixed { step, .. } => lane(LaneType::Fixed { step }),
            &Type::Angle { bits } => lane(LaneType::Angle { bits }),
            Type::Rotation => {
                let axis = |name: &str| Field::new(name, lane(LaneType::Rotation));
                Type::record("", Type::AXES.map(axis).into())
            }
            Type::Struct { name, fields, .. } => {
                let inner =
                    |field: &Field| Field::new(&field.name, self.add_leaves(&field.ty, in_step, leaves));
                Type::record(name, fields.iter().map(inner).collect())
            }
            Type::F64(_) => {
                leaves.push(Leaf::Number(self.numbers.len()));
                self.numbers.push(Number::Double(self.plain.len()));
                self.plain.push(PlainLayout { ty: ty.clone(), in_step: false });
                Type::F64(Bounds { min: f64::MIN, max: f64::MAX })
            }
            _ => {
                leaves.push(Leaf::Plain(self.plain.len()));
                self.plain.push(PlainLayout { ty: ty.clone(), in_step });
                ty.clone()
            }
        }
    }
}
