use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::{
    Capture, Data, DecodeError, EntityId, KindSchema, Member, Part, Point, Position, Reader, Schema,
    Transform3, Type, TypeSpec,
};

/// A struct that can be an entity. Derive `Replicate` to get it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an entity kind",
    note = "add `#[derive(Replicate)]` to it"
)]
pub trait Kind: Data {
    /// The kind's name in the schema, which no other kind of the game may have.
    const NAME: &'static str;
    /// Whether the room keeps a history of its position.
    const REWIND: bool = false;
    /// Whether it is despawned when its parent is, and not left where it was.
    const DESPAWNS_WITH_PARENT: bool = false;

    /// Describes the fields that are sent, grouped by who may see them.
    fn schema() -> KindSchema;

    /// Appends the fields of one part (public, team or owner) to `out`, as they would be sent.
    fn capture_part(&self, part: Part, out: &mut Capture);

    /// Starts to load what the sent fields keep on the heap.
    #[doc(hidden)]
    fn prefetch_fields(&self) {}

    /// Its position field and its extent, or `None` for a kind with no position.
    fn bounds(&self) -> Option<Bounds>;

    /// Its position field, which is relative to its parent if it has one.
    #[doc(hidden)]
    fn local_pose(&self) -> Option<Transform3> {
        None
    }

    /// Its parent field.
    #[doc(hidden)]
    fn parent_id(&self) -> Option<EntityId> {
        None
    }

    /// Sets its parent field, and its position if that is given. Only a [`Rider`] has both.
    #[doc(hidden)]
    fn set_parent_id(&mut self, _parent: Option<EntityId>, _pose: Option<Transform3>) {}

    /// Writes the owner-writes fields, in schema order.
    fn encode_writes(&self, out: &mut Vec<u8>);

    /// Exchanges the `#[net(unsaved)]` fields of two values.
    #[doc(hidden)]
    fn swap_unsaved(&mut self, _other: &mut Self) {}

    /// Reads into the field called `name`, or passes over the value if there is none.
    fn decode_field(&mut self, name: &str, ty: &Type, reader: &mut Reader<'_>) -> Result<(), DecodeError>;
}

/// The state of a room that has none.
impl Kind for () {
    const NAME: &'static str = "State";

    fn schema() -> KindSchema {
        KindSchema { name: Self::NAME.to_owned(), parts: Default::default(), was: Vec::new() }
    }
    fn capture_part(&self, _: Part, _: &mut Capture) {}
    fn bounds(&self) -> Option<Bounds> {
        None
    }
    fn encode_writes(&self, _: &mut Vec<u8>) {}
    fn decode_field(&mut self, _: &str, ty: &Type, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
        ty.skip(reader)
    }
}

/// Where an entity is, and how far it reaches.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Bounds {
    /// Its centre, relative to its parent if it has one.
    pub at: Vec3,
    /// The distance that it reaches from there.
    pub extent: f32,
}

impl Bounds {
    /// Its centre on the ground, which is x and z.
    #[inline]
    pub fn ground(self) -> Vec2 {
        self.at.xz()
    }
}

/// A kind that has a position.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no position",
    note = "mark a field `#[net(position)]`"
)]
pub trait Positioned: Kind {
    /// The type of its position field.
    type Position: Position;
}

/// A kind that can ride on another entity.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be attached to anything",
    note = "give it a field such as `#[net(parent)] on: Option<EntityId>`"
)]
pub trait Rider: Positioned {}

/// A kind whose past positions can be asked for.
#[diagnostic::on_unimplemented(
    message = "`{Self}` keeps no history of its position",
    note = "mark its position field `#[net(position, rewind)]`"
)]
pub trait Rewind: Kind {
    /// `Vec2` or `Vec3`, as its position field has.
    type Point: Point;
}

/// Something to do once for each kind of a game.
pub trait KindVisitor {
    /// Does it for the kind `K`.
    fn visit<K: Kind>(&mut self);
}

/// A tuple of kinds, or one kind.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a tuple of entity kinds")]
pub trait Kinds {
    /// The name of each kind, in the tuple's order.
    const NAMES: &'static [&'static str];

    /// Visits each kind, in the tuple's order.
    fn visit_each(visitor: &mut impl KindVisitor);
}

macro_rules! kind_tuples {
    () => {
        impl Kinds for () {
            const NAMES: &'static [&'static str] = &[];

            fn visit_each(_: &mut impl KindVisitor) {}
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<$first: Kind, $($rest: Kind),*> Kinds for ($first, $($rest,)*) {
            const NAMES: &'static [&'static str] = &[$first::NAME, $($rest::NAME),*];

            fn visit_each(visitor: &mut impl KindVisitor) {
                visitor.visit::<$first>();
                <($($rest,)*)>::visit_each(visitor);
            }
        }
        kind_tuples!($($rest)*);
    };
}

kind_tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z A2 B2 C2 D2 E2 F2 G2 H2 I2 J2 K2 L2 M2 N2 O2 P2 Q2 R2 S2 T2 U2 V2);

/// The types that a game and its clients share. `#[game]` writes this from the types in `impl Game`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a game yet",
    note = "put `#[game]` above its `impl Game`"
)]
pub trait Contract: 'static {
    /// The kinds of entity that a room may spawn: a tuple of them, or one.
    type Kinds: Kinds;
    /// The room-wide state, which everyone sees.
    type State: Kind;
    /// What a client gives with its join.
    type Options: Data;
    /// One step of a player's continuous control.
    type Input: Data;
    /// What a client sends to be applied exactly once and in order.
    type Command: Data;
    /// A command on an entity that the sender owns.
    type EntityCommand: Data;
    /// What a client asks when it needs an answer.
    type Request: Data;
    /// The game's answer to a request.
    type Reply: Data;
    /// What the game sends to clients as a one-off message.
    type Call: Data;
    /// What timers, topics and slow work carry. It never reaches a client.
    type Event: Data + Clone;
    /// What lasts of a user from one seat to the next. Games that name the same type share it.
    type Profile: Data;
    /// What a hook asks of the world outside, once the room has been stored.
    type Effect: Data;
    /// The trusted parameters of a room that the server made.
    type Params: Data;
    /// What a player carries in from another room.
    type Arrival: Data;
    /// What a party asks for when it queues for this game.
    type Wanted: Data;

    /// Visits the state and then each kind, in schema order.
    fn visit_kinds(visitor: &mut impl KindVisitor) {
        visitor.visit::<Self::State>();
        Self::Kinds::visit_each(visitor);
    }

    /// Describes the kinds and messages to clients.
    ///
    /// # Panics
    /// If two kinds share a name, whether a present one or a former one.
    fn schema() -> Schema {
        struct Collect(Vec<KindSchema>);
        impl KindVisitor for Collect {
            fn visit<K: Kind>(&mut self) {
                assert!(self.0.iter().all(|kind| kind.name != K::NAME), "two kinds are named `{}`", K::NAME);
                let schema = K::schema();
                if let Some(other) = schema.find_in(self.0.get(1..).unwrap_or_default()) {
                    panic!("the kinds `{}` and `{}` share a name through `was`", other.name, K::NAME);
                }
                self.0.push(schema);
            }
        }
        let mut kinds = Collect(Vec::new());
        Self::visit_kinds(&mut kinds);
        Schema {
            kinds: kinds.0,
            options: Self::Options::ty(TypeSpec::WIRE),
            input: Self::Input::ty(TypeSpec::WIRE),
            command: Self::Command::ty(TypeSpec::WIRE),
            entity_command: Self::EntityCommand::ty(TypeSpec::WIRE),
            request: Self::Request::ty(TypeSpec::WIRE),
            reply: Self::Reply::ty(TypeSpec::WIRE),
            call: Self::Call::ty(TypeSpec::WIRE),
            profile: Self::Profile::ty(TypeSpec::WIRE),
        }
    }
}

/// Says that `K` is one of a game's kinds.
#[diagnostic::on_unimplemented(
    message = "`{K}` is not one of `{Self}`'s kinds",
    note = "add it to `type Kinds = (...)`"
)]
pub trait Has<K: Kind> {
    /// Its place in the schema.
    const INDEX: usize;
}
