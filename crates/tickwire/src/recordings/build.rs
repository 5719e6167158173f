//! Tells this program from any other, so that a recording can name the build that made it.

use std::fs::File;
use std::hash::Hasher;
use std::io::{Read, Seek, SeekFrom};

use rustc_hash::FxHasher;

/// The file is hashed in this many samples of this size, and whole if it is no larger. Its start has the linker's own hash, where
/// there is one, and a change of code moves most of what follows it.
const SAMPLES: u64 = 256;
const SAMPLE_BYTES: u64 = 8 << 10;

/// The running program's file. It is opened early, since a deploy may put another in its place.
pub(crate) struct Program(Option<File>);

impl Program {
    pub fn open() -> Self {
        Self(std::env::current_exe().and_then(File::open).ok())
    }

    /// Blocks. It is 0 if the file cannot be read.
    pub fn fingerprint(&self) -> u64 {
        self.0.as_ref().and_then(|file| hash(file).ok()).unwrap_or(0)
    }
}

fn hash(mut file: &File) -> std::io::Result<u64> {
    let (length, mut hasher, mut sample) = (file.metadata()?.len(), FxHasher::default(), Vec::new());
    hasher.write_u64(length);
    for start in (0..length).step_by((length / SAMPLES).max(SAMPLE_BYTES) as usize) {
        file.seek(SeekFrom::Start(start))?;
        sample.clear();
        file.take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        hasher.write(&sample);
    }
    Ok(hasher.finish())
}
