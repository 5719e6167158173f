//! Who is near enough to see what.

mod grid;
mod view;

pub(crate) use grid::{Cell, CellBox, Grid, Member};
pub(crate) use view::Sight;
pub use view::View;
