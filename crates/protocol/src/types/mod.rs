mod stored;

pub use self::stored::Step;
pub(crate) use self::stored::{BoundStep, Migration, Reading};
use crate::{DecodeError, LaneType, Put, Reader};

/// How deep types may nest. It bounds the recursion of every decoder.
pub(crate) const MAX_DEPTH: u8 = 32;

/// The numbers that a client may send for a field.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Range {
    /// The least, which is itself allowed.
    pub min: f64,
    /// The greatest, which is itself allowed.
    pub max: f64,
}

/// A member of a struct or of an enum's variant.
#[derive(Debug, Clone)]
pub struct Field {
    /// What a reader matches it by, wherever it stands among the fields.
    pub name: String,
    /// The type of its value.
    pub ty: Type,
    /// Its former names.
    pub was: Vec<String>,
    pub(crate) reading: Reading,
    /// Set by [`Type::adopt`] if the record may not be left out for the sake of a dropped variant in this field.
    pub(crate) guarded: bool,
    /// Whether its record's decoder minds `reading`, as a hand-written one does not.
    pub(crate) is_derived: bool,
}

/// A type that has been written and read back is equal to what it was, unless it has steps.
impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        let Self { name, ty, was, reading, guarded, is_derived: _ } = self;
        (name, ty, was, reading, guarded)
            == (&other.name, &other.ty, &other.was, &other.reading, &other.guarded)
    }
}

impl Field {
    /// A field with no former names.
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self {
            name: name.into(),
            ty,
            was: Vec::new(),
            reading: Reading::Plain,
            guarded: false,
            is_derived: false,
        }
    }
}

/// One of an enum's alternatives.
#[derive(Debug, Clone, PartialEq)]
pub struct Variant {
    /// What a reader matches it by, wherever it stands among the variants.
    pub name: String,
    /// In the order that they are written.
    pub fields: Vec<Field>,
    /// Its former names.
    pub was: Vec<String>,
    /// The fields that it no longer has, whose stored values may be lost.
    pub dropped: Vec<String>,
}

/// Describes a value's bytes, so that a reader needs no compiled knowledge of it.
///
/// A struct's or an enum's `dropped` names the members that it no longer has, whose stored values may be lost.
#[derive(Debug, Clone, PartialEq)]
pub enum Type {
    /// No bytes at all.
    Unit,
    /// One byte, 0 or 1.
    Bool,
    /// A `uint`, which a client must keep within the range.
    Unsigned(Range),
    /// An `int`, which a client must keep within the range.
    Signed(Range),
    /// A `uint` of up to 64 bits, with no range.
    U64,
    /// An `int` of up to 64 bits, with no range.
    I64,
    /// A float in four bytes, which a client must keep within the range.
    F32(Range),
    /// A float in eight bytes, which a client must keep within the range.
    F64(Range),
    /// A number that is rounded to a multiple of `step`, and written as a 32-bit count of steps.
    Fixed {
        /// What one unit on the wire stands for.
        step: f64,
        /// What a client must keep it within.
        range: Range,
    },
    /// Radians, rounded so that a whole turn fits in `bits` bits, from 2 to 24.
    Angle {
        /// The size of a whole turn on the wire.
        bits: u8,
    },
    /// A quaternion, as four rounded components in the order of [`AXES`](Self::AXES).
    Rotation,
    /// A length and then UTF-8.
    String {
        /// The most bytes that a client may send.
        limit: u64,
    },
    /// An entity's id, as a `uint`.
    Entity,
    /// A player's id, as a `uint`.
    Player,
    /// A bool, and then the value if that is true.
    Option(Box<Type>),
    /// A count and then the items in order.
    List {
        /// The most items that a client may send.
        limit: u64,
        /// The type of each.
        item: Box<Type>,
    },
    /// A count and then the members.
    Set {
        /// The most members that a client may send.
        limit: u64,
        /// The type of each.
        item: Box<Type>,
    },
    /// A count and then each key with its value.
    Map {
        /// The most entries that a client may send.
        limit: u64,
        /// The type of each key.
        key: Box<Type>,
        /// The type of each value.
        value: Box<Type>,
    },
    /// Each field's value in turn, with nothing between them.
    Struct {
        /// Its name in Rust.
        name: String,
        /// In the order that they are written.
        fields: Vec<Field>,
        /// The fields that it no longer has.
        dropped: Vec<String>,
    },
    /// A variant's index, and then its fields.
    Enum {
        /// Its name in Rust.
        name: String,
        /// In the order of their indexes.
        variants: Vec<Variant>,
        /// The variants that it no longer has.
        dropped: Vec<String>,
    },
}

impl Type {
    /// A rotation's components, in the order that they are sent.
    pub const AXES: [&str; 4] = ["x", "y", "z", "w"];

    /// A struct that has dropped nothing.
    pub fn record(name: &str, fields: Vec<Field>) -> Self {
        Self::Struct { name: name.to_owned(), fields, dropped: Vec::new() }
    }

    /// Whether it is `Unsigned`, `Signed`, `U64` or `I64`. Ids are not integers.
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Unsigned(_) | Self::Signed(_) | Self::U64 | Self::I64)
    }

    /// Whether it is `F32`, `F64`, `Fixed` or `Angle`.
    pub fn is_float(&self) -> bool {
        matches!(self, Self::F32(_) | Self::F64(_) | Self::Fixed { .. } | Self::Angle { .. })
    }

    fn tag_and_name(&self) -> (u8, &'static str) {
        match self {
            Self::Unit => (0, "nothing"),
            Self::Bool => (1, "a bool"),
            Self::Unsigned(_) => (2, "an integer"),
            Self::Signed(_) => (3, "an integer"),
            Self::U64 => (4, "an integer"),
            Self::I64 => (5, "an integer"),
            Self::F32(_) => (6, "a number"),
            Self::F64(_) => (7, "a number"),
            Self::Fixed { .. } => (8, "a number"),
            Self::Angle { .. } => (9, "an angle"),
            Self::Rotation => (10, "a rotation"),
            Self::String { .. } => (11, "a string"),
            Self::Entity => (12, "an entity id"),
            Self::Player => (13, "a player id"),
            Self::Option(_) => (14, "an option"),
            Self::List { .. } => (15, "a list"),
            Self::Set { .. } => (16, "a set"),
            Self::Map { .. } => (17, "a map"),
            Self::Struct { .. } if self.is_serde() => (18, "a value saved through serde"),
            Self::Struct { .. } => (18, "a struct"),
            Self::Enum { .. } => (19, "an enum"),
        }
    }

    /// The type in a few words, for messages.
    pub fn describe(&self) -> &'static str {
        self.tag_and_name().1
    }

    /// The error for finding this type where `wanted` is needed.
    #[cold]
    pub fn mismatch(&self, wanted: &str) -> DecodeError {
        DecodeError::new(format!("found {}, but this build has {wanted}", self.describe()))
    }

    /// Whether a value takes no bytes, which an entry of a collection may not.
    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::Unit => true,
            Self::Struct { fields, .. } => fields.iter().all(|field| field.ty.is_empty()),
            _ => false,
        }
    }

    /// Appends the description itself, without former names or dropped members.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(self.tag_and_name().0);
        match self {
            Self::Unit
            | Self::Bool
            | Self::U64
            | Self::I64
            | Self::Rotation
            | Self::Entity
            | Self::Player => {}
            Self::Unsigned(range) | Self::Signed(range) | Self::F32(range) | Self::F64(range) => {
                range.write(out)
            }
            Self::Fixed { step, range } => {
                out.put_f64(*step);
                range.write(out);
            }
            Self::Angle { bits } => out.push(*bits),
            Self::String { limit } => out.put_uint(*limit),
            Self::Option(item) => item.write(out),
            Self::List { limit, item } | Self::Set { limit, item } => {
                out.put_uint(*limit);
                item.write(out);
            }
            Self::Map { limit, key, value } => {
                out.put_uint(*limit);
                key.write(out);
                value.write(out);
            }
            Self::Struct { name, fields, .. } => write_fields(name, fields, out),
            Self::Enum { name, variants, .. } => {
                out.put_str(name);
                out.put_uint(variants.len() as u64);
                variants.iter().for_each(|variant| write_fields(&variant.name, &variant.fields, out));
            }
        }
    }

    /// Reads a description that [`write`](Self::write) wrote. It fails on one that is malformed or nests more than 32 deep.
    pub fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Self::read_at(reader, 0)
    }

    fn read_at(reader: &mut Reader<'_>, depth: u8) -> Result<Self, DecodeError> {
        if depth > MAX_DEPTH {
            return Err(DecodeError::new(format!("types nest more than {MAX_DEPTH} deep")));
        }
        let inner = |reader: &mut Reader<'_>| Self::read_at(reader, depth + 1);
        let entry = |reader: &mut Reader<'_>| match inner(reader)? {
            ty if ty.is_empty() => Err(DecodeError::new("a collection's entries take no bytes")),
            ty => Ok(Box::new(ty)),
        };
        let fields =
            |reader: &mut Reader<'_>| reader.list(|reader| Ok(Field::new(reader.str()?, inner(reader)?)));
        Ok(match reader.byte()? {
            0 => Self::Unit,
            1 => Self::Bool,
            2 => Self::Unsigned(Range::read(reader)?),
            3 => Self::Signed(Range::read(reader)?),
            4 => Self::U64,
            5 => Self::I64,
            6 => Self::F32(Range::read(reader)?),
            7 => Self::F64(Range::read(reader)?),
            8 => Self::Fixed { step: reader.f64()?, range: Range::read(reader)? },
            9 => match reader.byte()? {
                bits @ 2..=24 => Self::Angle { bits },
                bits => return Err(DecodeError::new(format!("an angle has {bits} bits"))),
            },
            10 => Self::Rotation,
            11 => Self::String { limit: reader.uint()? },
            12 => Self::Entity,
            13 => Self::Player,
            14 => Self::Option(Box::new(inner(reader)?)),
            15 => Self::List { limit: reader.uint()?, item: entry(reader)? },
            16 => Self::Set { limit: reader.uint()?, item: entry(reader)? },
            17 => Self::Map { limit: reader.uint()?, key: entry(reader)?, value: Box::new(inner(reader)?) },
            18 => Self::record(reader.str()?, fields(reader)?),
            19 => {
                let name = reader.str()?.to_owned();
                let variants = reader.list(|reader| Ok(Variant::new(reader.str()?, fields(reader)?)))?;
                if variants.is_empty() {
                    return Err(DecodeError::new("an enum has no variants"));
                }
                Self::Enum { name, variants, dropped: Vec::new() }
            }
            tag => return Err(DecodeError::new(format!("{tag} is not a type"))),
        })
    }

    /// Passes over one value and returns its bytes.
    #[inline]
    pub fn take<'a>(&self, reader: &mut Reader<'a>) -> Result<&'a [u8], DecodeError> {
        let before = reader.rest();
        self.skip(reader)?;
        Ok(&before[..before.len() - reader.rest().len()])
    }

    /// Passes over one value.
    pub fn skip(&self, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
        let skip_fields = |fields: &[Field], reader: &mut Reader<'_>| {
            fields.iter().try_for_each(|field| field.ty.skip(reader))
        };
        match self {
            Self::Unit => Ok(()),
            Self::Bool => reader.bool().map(drop),
            Self::Unsigned(_) | Self::Signed(_) | Self::U64 | Self::I64 => reader.uint().map(drop),
            Self::Fixed { .. } | Self::Angle { .. } | Self::Entity | Self::Player => reader.uint().map(drop),
            Self::F32(_) => reader.take(4).map(drop),
            Self::F64(_) => reader.take(8).map(drop),
            Self::Rotation => (0..4).try_for_each(|_| reader.uint().map(drop)),
            Self::String { .. } => reader.bytes().map(drop),
            Self::Option(item) => (0..u8::from(reader.bool()?)).try_for_each(|_| item.skip(reader)),
            Self::List { item, .. } | Self::Set { item, .. } => {
                (0..reader.count()?).try_for_each(|_| item.skip(reader))
            }
            Self::Map { key, value, .. } => {
                (0..reader.count()?).try_for_each(|_| key.skip(reader).and_then(|()| value.skip(reader)))
            }
            Self::Struct { fields, .. } => skip_fields(fields, reader),
            Self::Enum { variants, .. } => skip_fields(&Variant::read(variants, reader)?.fields, reader),
        }
    }

    /// Reads a value of any integer type.
    #[inline]
    pub fn read_integer(&self, reader: &mut Reader<'_>) -> Result<i128, DecodeError> {
        match self {
            Self::Unsigned(range) => {
                let value = reader.uint()?;
                range.check(value as f64, 0.0, reader).map(|_| value.into())
            }
            Self::Signed(range) => {
                let value = reader.int()?;
                range.check(value as f64, 0.0, reader).map(|_| value.into())
            }
            Self::U64 => reader.uint().map(i128::from),
            Self::I64 => reader.int().map(i128::from),
            _ => Err(self.mismatch("an integer")),
        }
    }

    /// Reads a value of any numeric type.
    #[inline]
    pub fn read_number(&self, reader: &mut Reader<'_>) -> Result<f64, DecodeError> {
        match *self {
            // The slack lets in a bound such as 0.1 after it has been rounded for the wire.
            Self::F32(range) => {
                let value = f64::from(reader.f32()?);
                range.check(value, value.abs().min(f64::MAX) * f64::from(f32::EPSILON), reader)
            }
            Self::Fixed { step, range } => {
                range.check(f64::from(reader.int32()?) * step, step * 0.51, reader)
            }
            Self::F64(range) => range.check(reader.f64()?, 0.0, reader),
            Self::Angle { bits } => {
                let half_turn = 1 << (bits - 1);
                match reader.int32()? {
                    value if (-half_turn..half_turn).contains(&value) => {
                        Ok(LaneType::Angle { bits }.to_number(value))
                    }
                    _ => Err(DecodeError::new("an angle is beyond half a turn")),
                }
            }
            Self::Unsigned(_) | Self::Signed(_) | Self::U64 | Self::I64 => {
                Ok(self.read_integer(reader)? as f64)
            }
            _ => Err(self.mismatch("a number")),
        }
    }
}

fn write_fields(name: &str, fields: &[Field], out: &mut Vec<u8>) {
    out.put_str(name);
    out.put_uint(fields.len() as u64);
    for field in fields {
        out.put_str(&field.name);
        field.ty.write(out);
    }
}

impl Variant {
    /// A variant with no former names and no dropped fields.
    pub fn new(name: impl Into<String>, fields: Vec<Field>) -> Self {
        Self { name: name.into(), fields, was: Vec::new(), dropped: Vec::new() }
    }

    /// Reads an enum value's index and finds its variant.
    #[inline]
    pub fn read<'v>(variants: &'v [Self], reader: &mut Reader<'_>) -> Result<&'v Self, DecodeError> {
        let index: usize = reader.narrow()?;
        variants.get(index).ok_or_else(|| DecodeError::new(format!("there is no variant number {index}")))
    }
}

impl Range {
    fn write(self, out: &mut Vec<u8>) {
        out.put_f64(self.min);
        out.put_f64(self.max);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self { min: reader.f64()?, max: reader.f64()? })
    }

    #[inline]
    fn check(self, value: f64, slack: f64, reader: &Reader<'_>) -> Result<f64, DecodeError> {
        if !reader.enforces_limits {
            Ok(value)
        } else if value.is_finite() && value >= self.min - slack && value <= self.max + slack {
            // `clamp` can panic, which would put the code that prints floats in every step's module.
            Ok(if value < self.min {
                self.min
            } else if value > self.max {
                self.max
            } else {
                value
            })
        } else {
            Err(DecodeError::out_of_bounds(|| format!("{value} is outside {} to {}", self.min, self.max)))
        }
    }
}
