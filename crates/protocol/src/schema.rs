use crate::{DecodeError, LaneType, Put, Reader, Type, history};

/// Who may hold some of an entity's fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// Everyone who sees the entity.
    Public,
    /// The entity's team.
    Team,
    /// The entity's owner.
    Owner,
}

impl Part {
    /// Every part, in the order of their numbers.
    pub const ALL: [Self; 3] = [Self::Public, Self::Team, Self::Owner];
}

/// How clients treat a field of an entity.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Flags(pub u8);

impl Flags {
    /// It is the entity's position.
    pub const POSITION: Self = Self(1);
    /// Its owner may run it ahead of the server.
    pub const PREDICTED: Self = Self(2);
    /// Its owner may send values for it.
    pub const OWNER_WRITES: Self = Self(4);
    /// A change shows when its tick is drawn.
    pub const IN_STEP: Self = Self(8);
    /// It is not interpolated.
    pub const SNAP: Self = Self(16);
    /// It names what the entity rides on.
    pub const PARENT: Self = Self(32);

    /// Whether any of these flags is set.
    pub fn contains(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    /// Adds `flag` if `on` is true.
    #[must_use]
    pub fn with(self, flag: Self, on: bool) -> Self {
        if on { Self(self.0 | flag.0) } else { self }
    }
}

/// A field of an entity, as one part sends it.
#[derive(Debug, Clone, PartialEq)]
pub struct KindField {
    /// What a client matches it by.
    pub name: String,
    /// How clients treat it.
    pub flags: Flags,
    /// How its value is written.
    pub ty: Type,
    /// Its former names.
    pub was: Vec<String>,
}

/// What is sent of one kind of entity.
#[derive(Debug, Clone, PartialEq)]
pub struct KindSchema {
    /// What a client matches it by.
    pub name: String,
    /// Indexed by [`Part`].
    pub parts: [Vec<KindField>; 3],
    /// Its former names.
    pub was: Vec<String>,
}

impl KindSchema {
    /// The fields of a write, in their order on the wire.
    pub fn owner_writes(&self) -> impl Iterator<Item = &KindField> {
        self.parts.iter().flatten().filter(|field| field.flags.contains(Flags::OWNER_WRITES))
    }

    /// One part's fields, flattened into leaves.
    pub fn layout(&self, part: Part) -> Layout {
        let mut layout = Layout::default();
        for (index, field) in self.parts[part as usize].iter().enumerate() {
            layout.flatten(index, &field.ty);
        }
        layout
    }
}

/// A leaf of a part, and the index of the field that it is in.
#[derive(Debug, Clone, PartialEq)]
pub struct Leaf<T> {
    /// The place among its part's fields of the one that it belongs to.
    pub field: usize,
    /// How it is written.
    pub ty: T,
}

/// A part's fields, flattened. The public part's header is not among the plain leaves here; it goes before them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Layout {
    /// The moving numbers.
    pub lanes: Vec<Leaf<LaneType>>,
    /// Every other leaf.
    pub plain: Vec<Leaf<Type>>,
}

impl Layout {
    fn flatten(&mut self, field: usize, ty: &Type) {
        let mut lane = |ty| self.lanes.push(Leaf { field, ty });
        match *ty {
            Type::F32(_) => lane(LaneType::Float),
            Type::Fixed { step, .. } => lane(LaneType::Fixed { step }),
            Type::Angle { bits } => lane(LaneType::Angle { bits }),
            Type::Rotation => (0..4).for_each(|_| lane(LaneType::Rotation)),
            Type::Struct { ref fields, .. } => fields.iter().for_each(|inner| self.flatten(field, &inner.ty)),
            _ => self.plain.push(Leaf { field, ty: ty.clone() }),
        }
    }
}

/// Everything that a client needs to talk to one game.
#[derive(Debug, Clone, PartialEq)]
pub struct Schema {
    /// The room's state comes first.
    pub kinds: Vec<KindSchema>,
    /// What a client gives with its join.
    pub options: Type,
    /// One step of a player's continuous control.
    pub input: Type,
    /// What a client sends to be applied exactly once and in order.
    pub command: Type,
    /// A command on an entity that the sender owns.
    pub entity_command: Type,
    /// What a client asks when it needs an answer.
    pub request: Type,
    /// The answer to a request.
    pub reply: Type,
    /// What the room tells its clients.
    pub call: Type,
    /// The unit type, unless players are sent their profiles.
    pub profile: Type,
}

impl Schema {
    /// The seven types, in their order on the wire.
    pub fn messages(&self) -> [&Type; 7] {
        let Self { options, input, command, entity_command, request, reply, call, .. } = self;
        [options, input, command, entity_command, request, reply, call]
    }

    /// Appends the schema as a welcome carries it.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.put_uint(self.kinds.len() as u64);
        for kind in &self.kinds {
            out.put_str(&kind.name);
            for fields in &kind.parts {
                out.put_uint(fields.len() as u64);
                for field in fields {
                    out.put_str(&field.name);
                    out.push(field.flags.0);
                    field.ty.write(out);
                }
            }
        }
        self.messages().into_iter().for_each(|ty| ty.write(out));
        // The schema stops as soon as the rest would say nothing.
        let (lists, has_profile) = (former_names(self), self.profile != Type::Unit);
        if has_profile || lists.iter().any(|names| !names.is_empty()) {
            history::write_lists(&lists, out);
        }
        if has_profile {
            let mut lists = Vec::new();
            history::of_type(&self.profile, false, &mut lists);
            self.profile.write(out);
            history::write_lists(&lists, out);
        }
    }

    /// A schema runs to the end of its message.
    pub fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let part = |reader: &mut Reader<'_>| {
            reader.list(|reader| {
                Ok(KindField {
                    name: reader.str()?.to_owned(),
                    flags: Flags(reader.byte()?),
                    ty: Type::read(reader)?,
                    was: Vec::new(),
                })
            })
        };
        let kinds = reader.list(|reader| {
            Ok(KindSchema {
                name: reader.str()?.to_owned(),
                parts: [part(reader)?, part(reader)?, part(reader)?],
                was: Vec::new(),
            })
        })?;
        let mut schema = Self {
            kinds,
            options: Type::read(reader)?,
            input: Type::read(reader)?,
            command: Type::read(reader)?,
            entity_command: Type::read(reader)?,
            request: Type::read(reader)?,
            reply: Type::read(reader)?,
            call: Type::read(reader)?,
            profile: Type::Unit,
        };
        if !reader.is_empty() {
            history::read_lists(former_names_mut(&mut schema), reader)?;
        }
        if !reader.is_empty() {
            let mut lists = Vec::new();
            schema.profile = Type::read(reader)?;
            history::of_type_mut(&mut schema.profile, false, &mut lists);
            history::read_lists(lists, reader)?;
        }
        Ok(schema)
    }
}

/// Defines a function that collects a schema's lists of former names, in the order that [`history`] numbers them.
macro_rules! collector {
    ($of_schema:ident, $of_type:path $(, $mutable:tt)?) => {
        fn $of_schema(schema: &$($mutable)? Schema) -> Vec<&$($mutable)? Vec<String>> {
            let Schema { kinds, options, input, command, entity_command, request, reply, call, .. } = schema;
            let mut lists = Vec::new();
            for kind in kinds {
                lists.push(&$($mutable)? kind.was);
                for field in (&$($mutable)? kind.parts).into_iter().flatten() {
                    lists.push(&$($mutable)? field.was);
                    $of_type(&$($mutable)? field.ty, false, &mut lists);
                }
            }
            for ty in [options, input, command, entity_command, request, reply, call] {
                $of_type(ty, false, &mut lists);
            }
            lists
        }
    };
}

collector!(former_names, history::of_type);
collector!(former_names_mut, history::of_type_mut, mut);
