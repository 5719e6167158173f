//! Stands in for a game whose types the client was not built with.

use tickwire_protocol::Contract;

use crate::value::Value;

/// Stands for any game. A `Client<Untyped>` reads entities by name and sends JSON.
#[derive(Debug, Clone, Copy)]
pub struct Untyped;

impl Contract for Untyped {
    type Kinds = ();
    type State = ();
    type Options = ();
    type Input = ();
    type Command = ();
    type EntityCommand = ();
    type Request = ();
    type Reply = Value;
    type Call = Value;
    type Event = ();
    type Profile = Value;
    type Effect = ();
    type Params = ();
    type Arrival = ();
    type Wanted = ();
}
