//! Reads a frame: the ticks since the last one, the motion of each page, then records.

use std::mem;
use std::sync::Arc;

use tickwire_protocol::frame::Spawn;
use tickwire_protocol::{BitReader, DecodeError, EntityId, PartKey, Reader, Record, Schema, Type};

use crate::error::RequestError;
use crate::events::{Event, Events, KEPT_EVENTS, RequestId};
use crate::game::Untyped;
use crate::interpolation::Moment;
use crate::pages::Pages;
use crate::part::FrameTime;
use crate::value::Value;

/// Ticks stay below this, so that a float holds them exactly.
const MAX_TICK: u64 = 1 << 53;

/// What a frame says that is not about entities.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct FrameNotes {
    /// The number of calls, replies and profiles in it.
    pub calls: u64,
    /// How many commands the server has applied.
    pub applied: Option<u64>,
    /// The number of the last input that it applied.
    pub input: Option<u64>,
    /// A ping's id, and the milliseconds that the server held it.
    pub pong: Option<(u64, u64)>,
    /// Whether the server wants an acknowledgement at once.
    pub prompt: bool,
    /// The number of a new scene.
    pub scene: Option<u64>,
    /// Whether every page was dropped.
    pub reset: bool,
    /// Whether the state was completed, and not reset since.
    pub complete: bool,
}

/// Passes what concerns entities to the pages, and keeps calls and replies until they are reported.
#[derive(Debug, Default)]
pub(crate) struct Frame {
    /// The types of calls, replies and profiles.
    message_types: Option<[Arc<Type>; 3]>,
    messages: Vec<Event<Untyped>>,
    /// The last profile that was reported.
    profile: Option<Value>,
    spawns: Vec<Spawn>,
}

impl Frame {
    pub fn set_schema(&mut self, schema: &Schema) {
        self.message_types =
            Some([&schema.call, &schema.reply, &schema.profile].map(|ty| Arc::new(ty.clone())));
    }

    /// `depth` is how many ticks of history to keep. A frame that fails leaves no messages.
    pub fn read(
        &mut self,
        frame: &[u8],
        moment: &mut Moment,
        depth: u64,
        pages: &mut Pages,
        scene: &mut String,
    ) -> Result<FrameNotes, DecodeError> {
        let mut reader = Reader::new(frame);
        let tick = moment.latest.saturating_add(reader.uint()?);
        if tick == moment.latest || tick >= MAX_TICK {
            return Err(DecodeError::new("a frame's tick is out of range"));
        }
        (moment.latest, moment.moving) = (tick, false);
        let (time, mut bits) = (FrameTime { tick, depth }, BitReader::new(reader.rest()));
        pages.read_motion(time, &mut bits, &mut moment.moving)?;
        self.read_records(&mut Reader::new(bits.rest()), time, pages, scene)
            .inspect_err(|_| self.messages.clear())
    }

    fn read_records(
        &mut self,
        reader: &mut Reader<'_>,
        time: FrameTime,
        pages: &mut Pages,
        scene: &mut String,
    ) -> Result<FrameNotes, DecodeError> {
        let mut notes = FrameNotes::default();
        while !reader.is_empty() {
            let (record, argument) = Record::read(reader)?;
            match record {
                Record::Patch => pages.read_patch(PartKey::from_wire(argument)?, time, reader.bytes()?)?,
                Record::State => pages.read_state(PartKey::from_wire(argument)?, time, reader)?,
                Record::Enter => pages.enter(argument, PartKey::from_wire(reader.uint()?)?)?,
                Record::Leave | Record::Destroy => pages.leave(argument, reader.narrow()?, record)?,
                Record::Watch => pages.watch(argument, time, reader)?,
                Record::Unwatch => pages.unwatch(argument)?,
                Record::Reset | Record::Scene => {
                    if record == Record::Scene {
                        reader.str()?.clone_into(scene);
                        notes.scene = Some(argument);
                    }
                    pages.reset();
                    (notes.reset, notes.complete) = (true, false);
                }
                Record::Complete => {
                    pages.complete();
                    notes.complete = true;
                }
                Record::Call | Record::Reply | Record::Profile => {
                    let body = reader.take(argument.try_into().unwrap_or(usize::MAX))?;
                    self.read_message(record, &mut Reader::new(body))?;
                    notes.calls += 1;
                }
                Record::Spawn => {
                    let body = reader.take(argument.try_into().unwrap_or(usize::MAX))?;
                    self.spawns.push(Spawn::read(&mut Reader::new(body))?);
                }
                Record::Applied => notes.applied = Some(argument),
                Record::Input => notes.input = Some(argument),
                Record::Pong => notes.pong = Some((argument, reader.uint()?)),
                Record::Prompt => notes.prompt = true,
                Record::Unknown => _ = reader.take(argument.try_into().unwrap_or(usize::MAX))?,
            }
        }
        Ok(notes)
    }

    fn read_message(&mut self, record: Record, body: &mut Reader<'_>) -> Result<(), DecodeError> {
        let [call, reply, profile] =
            self.message_types.as_ref().ok_or_else(|| DecodeError::new("no welcome has come"))?;
        let value = |ty: &Arc<_>, body: &mut Reader<'_>| {
            Ok(Value::new(Arc::clone(ty), Type::take(ty, body)?.to_vec()))
        };
        if record == Record::Profile {
            self.messages.push(Event::Profile(value(profile, body)?));
            return Ok(());
        }
        let number = body.uint()?;
        self.messages.push(if record == Record::Call {
            Event::Call { entity: (number != 0).then_some(EntityId(number)), call: value(call, body)? }
        } else if body.bool()? {
            Event::Reply { request: RequestId(number), result: Ok(value(reply, body)?) }
        } else {
            Event::Reply {
                request: RequestId(number),
                result: Err(RequestError::Refused(body.str()?.to_owned())),
            }
        });
        Ok(())
    }

    /// Replaces each reply with what `answer` makes of its command number, if anything.
    pub fn answer(
        &mut self,
        mut answer: impl FnMut(u64, Result<Value, RequestError>) -> Option<Event<Untyped>>,
    ) {
        self.messages.retain_mut(|message| match message {
            Event::Reply { request, result } => {
                let result = mem::replace(result, Err(RequestError::TimedOut));
                answer(request.0, result).map(|event| *message = event).is_some()
            }
            _ => true,
        });
    }

    pub fn profile(&self) -> Option<&Value> {
        self.profile.as_ref()
    }

    pub fn take_spawns(&mut self) -> Vec<Spawn> {
        mem::take(&mut self.spawns)
    }

    pub fn has_messages(&self) -> bool {
        !self.messages.is_empty()
    }

    pub fn report_messages(&mut self, events: &mut Events) {
        for message in self.messages.drain(..) {
            match &message {
                // Each connection is sent the profile, whether or not it has changed.
                Event::Profile(profile) if self.profile.as_ref() == Some(profile) => continue,
                Event::Profile(profile) => self.profile = Some(profile.clone()),
                _ => {}
            }
            events.emit(message);
        }
        self.messages.shrink_to(KEPT_EVENTS);
    }
}
