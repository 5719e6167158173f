//! Tickwire's schema, codecs and frames. It does no I/O; `docs/protocol.md` specifies the bytes.
//!
//! Games depend on the `tickwire` crate, which re-exports what they need from here.

#![warn(missing_docs)]

// The derives name this crate as `::tickwire::__protocol`, which is how games reach it.
extern crate self as tickwire;
#[doc(hidden)]
pub use crate as __protocol;

mod animation;
pub mod attachment;
#[allow(missing_docs, reason = "docs/protocol.md specifies it, and games do not see it")]
mod bits;
mod bytes;
#[doc(hidden)]
pub mod cache;
#[doc(hidden)]
pub mod compression;
mod data;
mod error;
#[allow(missing_docs, reason = "docs/protocol.md specifies it, and games do not see it")]
pub mod frame;
mod handshake;
pub mod history;
mod ids;
pub mod json;
mod kind;
#[allow(missing_docs, reason = "docs/protocol.md specifies it, and games do not see it")]
mod lane;
mod matching;
#[allow(missing_docs, reason = "docs/protocol.md specifies it, and games do not see it")]
pub mod packet;
pub mod patch;
#[allow(missing_docs, reason = "docs/protocol.md specifies it, and games do not see it")]
pub mod repair;
mod retiming;
mod schema;
#[doc(hidden)]
pub mod step_module;
mod transcode;
mod transfer;
mod transform;
mod types;

pub use animation::{Animator, Trigger};
pub use bits::{BitReader, BitWriter};
pub use bytes::{Put, Reader};

#[doc(hidden)]
pub use data::derive_support;
pub use data::{Capture, Data, Form, Key, TypeSpec};
pub use error::DecodeError;
pub use frame::{Header, PartKey, Record, StateHead};
pub use glam::{Quat, Vec2, Vec3};
pub use handshake::{Close, CloseCode, Control, Hello, PROTOCOL, Queue, Resume, Welcome};
pub use ids::{EntityId, Id, PlayerId, Tick};
pub use kind::{Bounds, Contract, Has, Kind, KindVisitor, Kinds, Positioned, Rewind, Rider};
pub use lane::{Lane, LaneType};
pub use matching::{Loss, Member, pair};
pub use retiming::Retiming;
pub use schema::{Flags, KindField, KindSchema, Layout, Leaf, Part, Schema};
pub use tickwire_macros::{Data, Replicate, game, step};
pub use transfer::Transfer;
pub use transform::{Point, Position, Transform2, Transform3};
pub use types::{Field, Range, Step, Type, Variant};
