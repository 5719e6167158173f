//! Balls, the smallest game: each player rolls a ball around a walled field.

mod bot;
mod rules;

pub use bot::Roller;
pub use rules::*;
