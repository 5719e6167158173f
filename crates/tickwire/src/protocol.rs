//! What a hand-written [`Data`](crate::Data) impl needs, and the traits that generic code names in its bounds.
//!
//! Most games need none of it. The codec itself is in the `tickwire-protocol` crate.
//!
//! ```
//! use std::net::Ipv4Addr;
//!
//! use tickwire::Data;
//! use tickwire::protocol::{DecodeError, Form, Reader, Type, TypeSpec};
//!
//! /// Travels as text.
//! struct Address(Ipv4Addr);
//!
//! impl Data for Address {
//!     fn ty(spec: TypeSpec) -> Type {
//!         String::ty(spec)
//!     }
//!     fn blank() -> Self {
//!         Self(Ipv4Addr::UNSPECIFIED)
//!     }
//!     fn encode(&self, form: Form, out: &mut Vec<u8>) {
//!         self.0.to_string().encode(form, out);
//!     }
//!     fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
//!         String::decode(ty, reader)?.parse().map(Self).map_err(|_| DecodeError::new("expected an address"))
//!     }
//! }
//!
//! let mut bytes = Vec::new();
//! Address(Ipv4Addr::LOCALHOST).encode(Form::Wire, &mut bytes);
//! let read = Address::decode(&Address::ty(TypeSpec::WIRE), &mut Reader::new(&bytes));
//! assert_eq!(read.unwrap().0, Ipv4Addr::LOCALHOST);
//! ```

pub use tickwire_protocol::{
    Capture, Contract, DecodeError, Field, Form, Key, Kinds, Point, Put, Range, Reader, Resume, Rewind, Type,
    TypeSpec, Variant,
};

/// A game that could lose what a player carries does not compile:
///
/// ```compile_fail
/// # use tickwire::prelude::*;
/// # #[derive(Data, Default)]
/// # struct Raid;
/// #[game]
/// impl Game for Raid {
///     type Profile = u32;
///     type Arrival = u32;
/// }
/// ```
///
/// It does once it says where that goes:
///
/// ```
/// # use tickwire::prelude::*;
/// # #[derive(Data, Default)]
/// # struct Raid;
/// #[game]
/// impl Game for Raid {
///     type Profile = u32;
///     type Arrival = u32;
///
///     fn unclaimed(loot: u32, gold: &mut u32) {
///         *gold += loot;
///     }
/// }
/// ```
#[cfg(doctest)]
struct ArrivalsNeedUnclaimed;
