//! Reliable messages to clients, from the moment that the game makes one until each client acknowledges it.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;

use tickwire_protocol::{
    Data, DecodeError, EntityId, Form, PlayerId, Put, Reader, Record, Retiming, Type, TypeSpec,
};

use crate::buffers::{kept_per_seat, kept_shared};
use crate::definition::Limits;
use crate::host_tasks::Mark;

/// Once this many messages wait for the store, a newer profile takes the place of the one before it.
const HELD_PROFILES: usize = 32;

thread_local! {
    /// Where a message is encoded. It is empty between uses.
    static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Who gets a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum To {
    /// Players and spectators.
    All,
    /// This player or spectator. If they have left, nobody.
    One(PlayerId),
    /// Players and spectators, less this one.
    AllBut(PlayerId),
    /// Those who are on this team when the call is made.
    Team(u8),
    /// Each of these who has not left.
    Some(Vec<PlayerId>),
}

/// Who gets a call on an entity. Nobody who may not see the entity does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Everyone who sees the entity, its owner included.
    Observers,
    /// Its owner alone. If it has none, nobody.
    Owner,
    /// Its observers, less its owner.
    Others,
}

/// The right to answer one request. It can be kept, or put in an event, until the answer is known.
#[derive(Data, Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticket {
    pub(crate) player: PlayerId,
    pub(crate) number: u64,
}

impl Ticket {
    /// Who asked.
    pub fn player(self) -> PlayerId {
        self.player
    }
}

/// What fits in a [`Blob`] beside its length and its tag, in the space that the other variant needs anyway.
const SHORT_BYTES: usize = 22;

/// Bytes that are saved as they are, and are cheap to copy. Most replies are short, and so need no allocation.
#[derive(Clone)]
pub(crate) enum Blob {
    Short(u8, [u8; SHORT_BYTES]),
    Long(Arc<[u8]>),
}

impl From<&[u8]> for Blob {
    #[inline]
    fn from(bytes: &[u8]) -> Self {
        let mut short = [0; SHORT_BYTES];
        let Some(start) = short.get_mut(..bytes.len()) else { return Self::Long(bytes.into()) };
        start.copy_from_slice(bytes);
        Self::Short(bytes.len() as u8, short)
    }
}

impl Default for Blob {
    fn default() -> Self {
        Self::Short(0, [0; SHORT_BYTES])
    }
}

impl std::ops::Deref for Blob {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Short(length, bytes) => &bytes[..usize::from(*length)],
            Self::Long(bytes) => bytes,
        }
    }
}

impl Data for Blob {
    fn ty(spec: TypeSpec) -> Type {
        String::ty(spec)
    }
    fn blank() -> Self {
        Self::default()
    }
    fn encode(&self, _: Form, out: &mut Vec<u8>) {
        out.put_bytes(self);
    }
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match ty {
            Type::String { .. } => Ok(reader.bytes()?.into()),
            _ => Err(ty.mismatch("bytes")),
        }
    }
}

/// A call, a reply or a profile, encoded once however many get it.
#[derive(Data, Clone)]
pub(crate) struct Message {
    /// The whole record. Empty if a new build could not express it; it then only keeps its place in the count.
    record: Blob,
    /// A client gets it only once it has this scene.
    scene: u64,
}

/// [`Message::translate`] for one game.
pub(crate) type Translate = fn(&mut Message, &Type, &Type, Option<&Retiming>);

impl Message {
    pub fn call(entity: EntityId, call: &impl Data, scene: u64) -> Self {
        Self::new(Record::Call, scene, |body| {
            body.put_uint(entity.0);
            call.encode(Form::Wire, body);
        })
    }

    pub fn reply<R: Data>(number: u64, reply: &Result<R, String>, scene: u64) -> Self {
        Self::new(Record::Reply, scene, |body| {
            body.put_uint(number);
            body.push(reply.is_ok().into());
            match reply {
                Ok(reply) => reply.encode(Form::Wire, body),
                Err(error) => body.put_str(error),
            }
        })
    }

    pub fn profile(profile: &impl Data) -> Self {
        let (mut body, mut bytes) = (Vec::new(), Vec::new());
        profile.encode(Form::Wire, &mut body);
        tickwire_protocol::frame::write_profile(&body, &mut bytes);
        Self { record: bytes[..].into(), scene: 0 }
    }

    pub fn is(&self, record: Record) -> bool {
        Record::read(&mut Reader::new(&self.record)).is_ok_and(|(read, _)| read == record)
    }

    pub fn says_the_same_as(&self, other: &Self) -> bool {
        *self.record == *other.record
    }

    fn new(record: Record, scene: u64, write_body: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut bytes = SCRATCH.take();
        write_body(&mut bytes);
        let length = bytes.len();
        record.write(length as u64, &mut bytes);
        bytes.extend_from_within(..length);
        let record = bytes[length..].into();
        bytes.clear();
        bytes.shrink_to(kept_shared::<u8>());
        SCRATCH.set(bytes);
        Self { record, scene }
    }

    /// How much of a seat's log it takes, from 0 to 1.
    pub fn share_of_log(&self, limits: &Limits) -> f64 {
        (self.record.len() as f64 / f64::from(limits.call_bytes)).max(f64::from(limits.calls).recip())
    }

    /// Re-encodes a message that another build, with these types, had yet to deliver.
    pub fn translate<C: Data, R: Data>(&mut self, call: &Type, reply: &Type, retiming: Option<&Retiming>) {
        let translated = || -> Result<Self, DecodeError> {
            let reader = &mut Reader::retimed(&self.record, retiming);
            let (record, subject) = (Record::read(reader)?.0, reader.uint()?);
            if record == Record::Call {
                return Ok(Self::call(EntityId(subject), &C::decode(call, reader)?, self.scene));
            }
            let answer =
                if reader.bool()? { Ok(R::decode(reply, reader)?) } else { Err(reader.str()?.to_owned()) };
            Ok(Self::reply(subject, &answer, self.scene))
        };
        self.record = translated().map(|message| message.record).unwrap_or_default();
    }
}

#[derive(Data)]
pub(crate) enum Recipients {
    /// Everyone who had joined by then.
    Everyone {
        through: PlayerId,
        except: Option<PlayerId>,
    },
    One(PlayerId),
    Some(Vec<PlayerId>),
}

impl Recipients {
    /// The players, unless it is for everyone.
    pub fn named(&self) -> Option<&[PlayerId]> {
        match self {
            Self::Everyone { .. } => None,
            Self::One(player) => Some(std::slice::from_ref(player)),
            Self::Some(players) => Some(players),
        }
    }

    #[inline]
    pub fn includes(&self, player: PlayerId) -> bool {
        match self {
            Self::Everyone { through, except } => player <= *through && Some(player) != *except,
            Self::One(one) => *one == player,
            Self::Some(players) => players.contains(&player),
        }
    }
}

/// A message waiting for the end of the tick, when it is known who can see its entity.
#[derive(Data)]
pub(crate) struct Outgoing {
    pub to: Recipients,
    pub observing: Option<EntityId>,
    pub message: Message,
}

/// One seat's messages that are not yet acknowledged.
#[derive(Data, Default)]
pub(crate) struct CallLog {
    acknowledged: u64,
    messages: VecDeque<Message>,
    /// How many of `messages` went out on the current connection.
    sent: usize,
    /// Replies and profiles that wait for the store, each with the number of its checkpoint. Calls overtake them.
    held: VecDeque<(u64, Message)>,
    /// Of `messages` and `held`.
    bytes: usize,
    overflowed: bool,
}

impl CallLog {
    /// Appends a message, at once or else when the checkpoint that it `awaits` is stored. Returns false for the first that does
    /// not fit; the log takes none after it, so has no gaps.
    pub fn push(&mut self, message: &Message, awaits: Option<Mark>, limits: &Limits) -> bool {
        if self.overflowed || message.record.is_empty() {
            return true;
        }
        if self.held.len() >= HELD_PROFILES
            && message.is(Record::Profile)
            && let Some((_, older)) = self.held.pop_back_if(|(_, older)| older.is(Record::Profile))
        {
            self.bytes -= older.record.len();
        }
        let (count, bytes) = (self.messages.len() + self.held.len(), self.bytes + message.record.len());
        self.overflowed = count >= limits.calls as usize || bytes > limits.call_bytes as usize;
        if !self.overflowed {
            self.bytes = bytes;
            match awaits {
                Some(mark) => self.held.push_back((mark.0, message.clone())),
                None => self.messages.push_back(message.clone()),
            }
        }
        !self.overflowed
    }

    pub fn has_unsent(&self) -> bool {
        self.sent < self.messages.len()
    }

    pub fn has_held(&self) -> bool {
        !self.held.is_empty()
    }

    /// Lets through what waited for this checkpoint or an earlier one.
    pub fn release(&mut self, mark: Mark) {
        while let Some((_, message)) = self.held.pop_front_if(|(awaited, _)| *awaited <= mark.0) {
            self.messages.push_back(message);
        }
        if self.held.is_empty() {
            self.held.shrink_to(kept_per_seat::<(u64, Message)>());
        }
    }

    pub fn release_all(&mut self) {
        self.release(Mark(u64::MAX));
    }

    /// For a log out of a checkpoint, where all is stored. Its profiles may be another build's, and a welcome brings a new one.
    pub fn after_load(&mut self) {
        self.release_all();
        self.messages
            .iter_mut()
            .filter(|it| it.is(Record::Profile))
            .for_each(|it| it.record = Blob::default());
    }

    /// Whether it is over a quarter full.
    #[inline]
    pub fn is_backlogged(&self, limits: &Limits) -> bool {
        self.messages.len() > limits.calls as usize / 4 || self.bytes > limits.call_bytes as usize / 4
    }

    #[inline]
    pub fn acknowledge(&mut self, count: u64) {
        let done = count.saturating_sub(self.acknowledged).min(self.sent as u64) as usize;
        if done > 0 {
            let freed: usize = self.messages.drain(..done).map(|message| message.record.len()).sum();
            self.bytes = self.bytes.saturating_sub(freed);
            self.acknowledged += done as u64;
            self.sent -= done;
            if self.messages.is_empty() {
                self.messages.shrink_to(kept_per_seat::<Message>());
            }
        }
    }

    pub fn messages_mut(&mut self) -> impl Iterator<Item = &mut Message> {
        self.messages.iter_mut()
    }

    /// Starts again, for a new connection, after the `handled` messages that the client says it has. Returns their number.
    pub fn restart(&mut self, handled: u64) -> u64 {
        self.sent = self.messages.len();
        self.acknowledge(handled);
        self.sent = 0;
        self.messages.retain(|message| !message.record.is_empty());
        let held = self.held.iter().map(|(_, message)| message);
        self.bytes = self.messages.iter().chain(held).map(|message| message.record.len()).sum();
        self.acknowledged
    }

    /// Writes the unsent messages for a client that has `scene`.
    #[inline]
    pub fn write(&mut self, scene: u64, out: &mut Vec<u8>) {
        while let Some(message) = self.messages.get(self.sent).filter(|message| message.scene <= scene) {
            out.extend_from_slice(&message.record);
            self.sent += 1;
        }
    }
}
