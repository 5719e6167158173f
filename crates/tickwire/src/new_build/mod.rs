//! Whether this build can take over what a store holds. `docs/new-builds.md` gives the rules.

mod admission;
mod dataset;
mod report;
mod schemas;
mod trial;

pub(crate) use self::admission::{admit, refuse_before_upgrading};
pub(crate) use self::dataset::Build;
pub(crate) use self::report::check;
