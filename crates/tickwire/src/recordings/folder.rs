//! Where recordings are kept, and for how long. Everything here blocks.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::error::ServerError;
use crate::options::Options;

const EXTENSION: &str = "replay";

pub(crate) struct Folder {
    /// `None` for a server that keeps nothing.
    lasting: Option<PathBuf>,
    /// Made if a recording has nowhere else to go.
    temporary: Mutex<Option<TempDir>>,
    max_age: Duration,
    max_bytes: u64,
}

pub(crate) struct StoredRecording {
    pub name: String,
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: SystemTime,
    /// Its last write, if the file system does not know when it was made.
    started: SystemTime,
}

/// Whether a recorder could have chosen it. No other file is ever read or deleted.
fn is_name(name: &str) -> bool {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let is_bits = |bits: &str| bits.len() == 16 && bits.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_plain && name.rsplit_once('-').is_some_and(|(_, bits)| is_bits(bits))
}

/// Whether it is a recording's file, or a backup of one.
pub(crate) fn is_file_name(name: &str) -> bool {
    name.split_once('.').is_some_and(|(name, rest)| is_name(name) && rest.starts_with(EXTENSION))
}

impl Folder {
    pub fn new(options: &Options) -> Result<Self, ServerError> {
        if let Some(path) = &options.record {
            if options.recordings_size == 0 {
                return Err(ServerError("--record needs a --recordings-size above 0".into()));
            }
            fs::create_dir_all(path).and_then(|()| tempfile::tempfile_in(path)).map_err(|error| {
                ServerError(format!("cannot write recordings to {path:?}: {error}; change --record"))
            })?;
        }
        let beside_data = (options.data != Path::new(":memory:")).then(|| options.data.join("recordings"));
        Ok(Self {
            lasting: options
                .record
                .clone()
                .or(beside_data)
                .map(|path| std::path::absolute(&path).unwrap_or(path)),
            temporary: Mutex::default(),
            max_age: options.recordings_age,
            max_bytes: options.recordings_size.saturating_mul(1_000_000),
        })
    }

    pub(super) fn max_bytes(&self) -> u64 {
        self.max_bytes
    }

    /// It may not exist yet.
    fn path(&self) -> Option<PathBuf> {
        self.temporary.lock().as_ref().map(|folder| folder.path().to_owned()).or_else(|| self.lasting.clone())
    }

    /// `None` for what is no recording's name.
    pub(super) fn path_of(&self, name: &str) -> Option<PathBuf> {
        Some(self.path().filter(|_| is_name(name))?.join(format!("{name}.{EXTENSION}")))
    }

    /// Opens a recording to add to it, and makes it if need be.
    pub(super) fn append_to(&self, name: &str) -> io::Result<(File, PathBuf)> {
        let mut how = File::options();
        how.create(true).append(true);
        // It holds what players may not see.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut how, 0o600);
        let open = || {
            let path = self.path_of(name).ok_or(io::ErrorKind::NotFound)?;
            Ok((how.open(&path)?, path))
        };
        open().or_else(|_: io::Error| {
            if self.path().is_none_or(|path| fs::create_dir_all(path).is_err()) {
                *self.temporary.lock() = Some(TempDir::with_prefix("tickwire-recordings-")?);
            }
            open()
        })
    }

    /// Has a temporary folder outlast the server.
    pub(super) fn keep(&self) {
        self.temporary.lock().iter_mut().for_each(|folder| folder.disable_cleanup(true));
    }

    /// Deletes a temporary folder, unless it is kept.
    pub(super) fn close(&self) {
        self.temporary.lock().take();
    }

    /// The most recently written first.
    pub fn list(&self) -> Vec<StoredRecording> {
        let describe = |entry: fs::DirEntry| {
            let name = entry.file_name().to_str()?.strip_suffix(EXTENSION)?.strip_suffix('.')?.to_owned();
            let metadata = entry.metadata().ok().filter(|metadata| metadata.is_file() && is_name(&name))?;
            let modified = metadata.modified().ok()?;
            Some(StoredRecording {
                name,
                path: entry.path(),
                bytes: metadata.len(),
                modified,
                started: metadata.created().map_or(modified, |created| created.min(modified)),
            })
        };
        let entries = self.path().and_then(|path| fs::read_dir(path).ok()).into_iter().flatten().flatten();
        let mut all = Vec::from_iter(entries.filter_map(describe));
        all.sort_by_key(|recording| Reverse(recording.modified));
        all
    }

    /// Deletes what is too old, and then the oldest until the rest fit.
    pub(super) fn prune(&self) {
        let mut kept = 0;
        for StoredRecording { path, bytes, started, .. } in self.list() {
            kept += bytes;
            if (kept > self.max_bytes || started.elapsed().is_ok_and(|age| age > self.max_age))
                && let Err(error) = fs::remove_file(&path)
                && error.kind() != io::ErrorKind::NotFound
            {
                tracing::warn!(?path, %error, "cannot delete an old recording");
            }
            // One that could never fit is no reason to delete any other.
            kept -= if bytes > self.max_bytes { bytes } else { 0 };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recordings_go_by_age_and_then_by_the_limit_on_size_and_no_other_file_does() {
        let place = TempDir::new().unwrap();
        let options = Options { record: Some(place.path().into()), recordings_size: 1, ..Options::default() };
        let folder = Folder::new(&options).unwrap();
        let put = |name: String, bytes: u64, days: u64| {
            let file = File::create(place.path().join(name)).unwrap();
            file.set_len(bytes).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 3600)).unwrap();
        };
        let record = |game: &str, bytes, days| put(format!("{game}-{:016x}.{EXTENSION}", 1), bytes, days);
        let left =
            || Vec::from_iter(folder.list().into_iter().map(|it| it.name.replace("-0000000000000001", "")));
        put(format!("holiday.{EXTENSION}"), 5_000_000, 100);
        record("stale", 1, 8);
        record("old", 600_000, 3);
        folder.prune();
        assert_eq!(left(), ["old"]);
        record("newer", 300_000, 2);
        record("newest", 300_000, 1);
        record("huge", 2_000_000, 0);
        folder.prune();
        assert_eq!(left(), ["newest", "newer"]);
        assert_eq!(fs::read_dir(place.path()).unwrap().count(), 3);
        assert_eq!(folder.path_of("../game-0000000000000001"), None);
    }
}
