//! The files of a directory that visitors may have.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::file::{Digest, File};
use super::format::Encoding;

/// Past this, digests are forgotten and taken again, so that those of deleted files do not pile up.
const MAX_DIGESTS: usize = 100_000;
/// The coarsest clock of a file system. A file that changed within it may change again and keep its stamp.
const CLOCK_STEP: Duration = Duration::from_secs(2);

pub(super) struct Directory {
    root: PathBuf,
    secrets: Vec<PathBuf>,
    digests: Mutex<HashMap<FileVersion, Digest>>,
}

impl Directory {
    pub fn new(root: PathBuf, secrets: Vec<PathBuf>) -> Self {
        Self { root, secrets, digests: Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Blocks. A file that is withheld or unreadable looks like one that is not there.
    pub fn find(&self, name: &str) -> Option<File> {
        let is_plain =
            |part: &str| !part.is_empty() && !is_hidden(part.as_ref()) && !part.contains(['\\', ':']);
        if !name.split('/').all(is_plain) {
            return None;
        }
        let asked = self.root.join(name);
        let path = asked.canonicalize().ok()?;
        if self.leads_to_hidden(&path)? || self.is_secret(&asked) || self.is_secret(&path) {
            return None;
        }
        let stamp = FileVersion::of(&path)?;
        let length = stamp.length;
        let digest = self.digest(&path, stamp)?;
        Some(File::on_disk(path, length, digest))
    }

    /// Whether links have led to something hidden, past the folders that `path` shares with the root.
    fn leads_to_hidden(&self, path: &Path) -> Option<bool> {
        let root = self.root.canonicalize().ok()?;
        let shared = root.iter().zip(path).take_while(|(ours, its)| ours == its).count();
        // Kubernetes and pnpm lay out ordinary files as links into such folders.
        let is_layout = |part: &OsStr| part.as_encoded_bytes().starts_with(b"..") || part == ".pnpm";
        Some(path.iter().skip(shared).any(|part| is_hidden(part) && !is_layout(part)))
    }

    /// Whether it is a secret under any name, or a compressed copy beside one. A secret is never opened, since
    /// closing it would drop SQLite's locks.
    fn is_secret(&self, path: &Path) -> bool {
        let original = Encoding::split(&path.to_string_lossy()).map(|_| path.with_extension(""));
        let suspects: Vec<_> =
            original.as_deref().into_iter().chain([path]).filter_map(FileVersion::of).collect();
        let mut secrets = self.secrets.iter().filter_map(|secret| FileVersion::of(secret));
        secrets.any(|secret| suspects.iter().any(|suspect| suspect.identity == secret.identity))
    }

    fn digest(&self, path: &Path, stamp: FileVersion) -> Option<Digest> {
        if let Some(&known) = self.digests.lock().get(&stamp) {
            return Some(known);
        }
        let has_settled = stamp.changed.elapsed().is_ok_and(|age| age > CLOCK_STEP);
        let digest = fs::File::open(path).and_then(Digest::read).ok()?;
        if has_settled {
            let mut digests = self.digests.lock();
            if digests.len() >= MAX_DIGESTS {
                digests.clear();
            }
            digests.insert(stamp, digest);
        }
        Some(digest)
    }
}

fn is_hidden(part: &OsStr) -> bool {
    part.as_encoded_bytes().starts_with(b".") && part != ".well-known"
}

/// Tells one version of a regular file from another without reading it.
#[derive(PartialEq, Eq, Hash)]
struct FileVersion {
    identity: FileId,
    changed: SystemTime,
    length: u64,
}

impl FileVersion {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok().filter(Metadata::is_file)?;
        let (identity, changed) = identify(path, &metadata)?;
        Some(Self { identity, changed, length: metadata.len() })
    }
}

#[cfg(unix)]
type FileId = (u64, u64);
#[cfg(not(unix))]
type FileId = PathBuf;

/// The time is the inode's, as tools that copy files set the time of modification to what they like.
#[cfg(unix)]
fn identify(_: &Path, metadata: &Metadata) -> Option<(FileId, SystemTime)> {
    use std::os::unix::fs::MetadataExt;
    let changed = Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
    Some(((metadata.dev(), metadata.ino()), SystemTime::UNIX_EPOCH.checked_add(changed)?))
}

#[cfg(not(unix))]
fn identify(path: &Path, metadata: &Metadata) -> Option<(FileId, SystemTime)> {
    Some((path.canonicalize().ok()?, metadata.modified().ok()?))
}
