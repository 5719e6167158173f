//! Judges checkpoints by their headers, without loading them.

use tickwire_protocol::derive_support::struct_fields;
use tickwire_protocol::{Field, Member, Reader};

use super::envelope::body;
use super::header::Header;
use crate::definition::Definition;

/// The bytes of a checkpoint's header, unless it is damaged.
pub fn header_of(checkpoint: &[u8]) -> Option<Vec<u8>> {
    let body = body(checkpoint).ok()?;
    let reader = &mut Reader::new(&body);
    Header::read(reader).ok()?;
    Some(body[..body.len() - reader.rest().len()].to_vec())
}

/// Whether every checkpoint with this header fits the game's types. See `Type::always_fits`.
pub(crate) fn always_fits(header: &[u8], definition: &Definition) -> bool {
    let Ok(mut header) = Header::read(&mut Reader::new(header)) else { return false };
    header.adopt(definition);
    let is_accounted_for = |kind: &Field| {
        definition.schema.kinds[1..].iter().any(|own| own.name == kind.name)
            || header.dropped().iter().any(|name| kind.answers_to(name))
    };
    let kinds = header.type_at(&["world", "kinds"]).map(struct_fields);
    // With another tick length, two keys may become one.
    header.tick == Some(definition.settings.tick)
        && matches!(kinds, Some(Ok(kinds)) if kinds.iter().all(is_accounted_for))
        && header.room.always_fits(&definition.saved)
}
