//! Balls, the smallest game: each player rolls a ball around a walled field.

mod rules;

pub use rules::*;
