//! Recordings: a journal's segments as a file, and playing one again.

mod chunk;
mod difference;
mod file;
mod replay;
mod verdict;
mod writer;

pub use self::file::{Flaw, Recording, RecordingError, Summary};
pub use self::replay::{Finding, Progress, Replay};
pub use self::verdict::{Verdict, verify};
pub use self::writer::write_segment;
