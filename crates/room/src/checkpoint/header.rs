//! The part of a checkpoint that is the same for every room of one build, and that describes the rest.

use std::time::Duration;

use tickwire_protocol::derive_support::{field, struct_fields};
use tickwire_protocol::{Data, DecodeError, Loss, Put, Reader, Type, TypeSpec, history};

use crate::definition::Definition;

pub(super) struct Header {
    pub game: String,
    pub call: Type,
    pub reply: Type,
    /// The type of what follows the header.
    pub room: Type,
    /// The length of a tick. The earliest checkpoints do not have it.
    pub tick: Option<Duration>,
}

impl Header {
    /// The tick length and the history go in the room's first two fields, which a build that knows of neither passes over.
    pub fn write(definition: &Definition, out: &mut Vec<u8>) {
        let fields = struct_fields(&definition.saved).unwrap_or_default().iter().cloned();
        let constants =
            [field("tick_nanos", Type::U64), field("history", Vec::<(u64, String)>::ty(TypeSpec::SAVED))];
        let room = Type::record("", constants.into_iter().chain(fields).collect());
        let types = [&definition.schema.call, &definition.schema.reply, &room];
        out.put_str(&definition.name);
        types.iter().for_each(|ty| ty.write(out));
        out.put_uint(definition.settings.tick.as_nanos() as u64);
        history::write(types, out);
    }

    pub fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let game = reader.str()?.to_owned();
        let (mut call, mut reply, mut room) = (Type::read(reader)?, Type::read(reader)?, Type::read(reader)?);
        let mut tick = None;
        if matches!(struct_fields(&room)?, [first, _, ..] if first.name == "tick_nanos") {
            tick = Some(Duration::from_nanos(reader.uint()?));
            history::read([&mut call, &mut reply, &mut room], reader)?;
            if let Type::Struct { fields, .. } = &mut room {
                fields.drain(..2);
            }
        }
        Ok(Self { game, call, reply, room, tick })
    }

    /// Puts the stored types into this build's names, and marks what must not be lost.
    ///
    /// Only the game's own types are guarded. The framework's come and go with its versions, and their blanks are sound.
    pub fn adopt(&mut self, definition: &Definition) {
        let (own, schema) = (&definition.saved, &definition.schema);
        let loss = if definition.settings.persistent { Loss::Refused } else { Loss::UnlessRenamed };
        let roots = [&["game"][..], &["params"], &["pending", "timers", "alarms", "event"]]
            .map(|path| type_at(own, path));
        let guarded: Vec<_> =
            roots.into_iter().flatten().chain(definition.kinds.iter().map(|kind| &kind.saved)).collect();
        self.room.adopt_guarding(own, &guarded, loss);
        self.call.adopt(&schema.call, Loss::Allowed);
        self.reply.adopt(&schema.reply, Loss::Allowed);
    }

    pub fn type_at(&self, path: &[&str]) -> Option<&Type> {
        type_at(&self.room, path)
    }

    /// Reads one field of the `room` that this header describes, as a `T` that need have only some of its fields.
    pub fn peek<T: Data>(&self, room: &[u8], name: &str) -> Result<T, DecodeError> {
        let reader = &mut Reader::new(room);
        for field in struct_fields(&self.room)? {
            if field.name == name {
                return T::decode(&field.ty, reader);
            }
            field.ty.skip(reader)?;
        }
        Err(DecodeError::new(format!("`{name}` is missing")))
    }

    /// The names that the game's own struct lists as dropped, which may be those of kinds.
    pub fn dropped(&self) -> &[String] {
        dropped(&self.room)
    }
}

/// See [`Header::dropped`].
pub(crate) fn dropped(room: &Type) -> &[String] {
    match type_at(room, &["game"]) {
        Some(Type::Struct { dropped, .. } | Type::Enum { dropped, .. }) => dropped,
        _ => &[],
    }
}

/// The type that these fields' names lead to from a room. A map stands for its values.
fn type_at<'a>(room: &'a Type, path: &[&str]) -> Option<&'a Type> {
    path.iter().try_fold(room, |ty, name| {
        let holder = if let Type::Map { value, .. } = ty { value } else { ty };
        struct_fields(holder).ok()?.iter().find(|field| field.name == *name).map(|field| &field.ty)
    })
}
