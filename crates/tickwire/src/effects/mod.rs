//! Gives stored effects to the game's handlers until they succeed.
//!
//! An effect is a record that is due. Taking it puts its due time off, which is the taker's lease, and only a success deletes it.
//! Its value is never changed: what went wrong is in a record of its own, so that the failing ones can be listed.

mod attempt;
mod records;
mod report;
mod runner;

pub(crate) use self::attempt::{Delivery, Handler};
pub(crate) use self::report::{EffectReport, FailingEffect, Retry, Tally};
pub(crate) use self::runner::EffectRunner;
