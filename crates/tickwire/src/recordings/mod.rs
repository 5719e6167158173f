//! Recordings on this node's disk: writing them, keeping them within bounds, and showing one to a viewer.

mod build;
mod folder;
mod viewing;
mod watchers;
mod writing;

pub(crate) use self::build::Program;
pub(crate) use self::folder::{Folder, is_file_name};
pub(crate) use self::watchers::{Passes, Watchers};
pub(crate) use self::writing::DiskRecorder;
