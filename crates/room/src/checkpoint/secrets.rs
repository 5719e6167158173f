//! A checkpoint as a recording holds it: with no token, and nothing that is on its way to a client.

use std::sync::LazyLock;

use tickwire_protocol::{Data, Form, Reader, Type, TypeSpec};

use super::envelope::{self, body};
use crate::room_core::RoomRecord;
use crate::seat::SeatRecord;

/// What every room's value starts with.
type Start = (RoomRecord, u64, Vec<SeatRecord>);

/// What follows `header` in a checkpoint of this build's, less its secrets.
pub(crate) fn without_secrets(saved: &[u8], header: &[u8]) -> Option<Vec<u8>> {
    static START: LazyLock<Type> = LazyLock::new(|| Start::ty(TypeSpec::SAVED));
    let body = body(saved).ok()?;
    let reader = &mut Reader::new(body.strip_prefix(header)?);
    let mut start = Start::decode(&START, reader).ok()?;
    let (room, _, seats) = &mut start;
    (room.farewells, room.outgoing) = Default::default();
    for seat in seats {
        (seat.secret, seat.reservation, seat.calls, seat.welcomed, seat.timeline) = Default::default();
    }
    let mut out = Vec::new();
    start.encode(Form::Saved, &mut out);
    out.extend_from_slice(reader.rest());
    Some(out)
}

/// The checkpoint of a header and a room's value.
pub(crate) fn assemble(header: &[u8], value: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    envelope::open(&mut out);
    out.extend_from_slice(header);
    out.extend_from_slice(value);
    envelope::seal(out)
}
