//! Gzipped copies of files. Each is made once, and one at a time, so visitors cannot keep the cores from play.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::file::{Digest, File};

/// Below this, the saving is less than a packet.
const MIN_FILE: u64 = 1 << 10;
/// A file is held whole while it is compressed.
const MAX_FILE: u64 = 64 << 20;
const MAX_KEPT: u64 = 128 << 20;
/// A copy that nobody has asked for in this long gives way to a new one. Copies that are in use never do, or
/// visitors could have them made again and again.
const IDLE: Duration = Duration::from_secs(600);

/// What a copy is made from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Original {
    Plain,
    Brotli,
}

#[derive(Clone)]
enum CopyState {
    /// With the length that is set aside for it.
    Waiting(u64),
    Made(File),
    /// The file does not shrink, or is not what its name says.
    Useless,
}

struct CachedCopy {
    progress: watch::Receiver<CopyState>,
    asked: Instant,
}

impl CachedCopy {
    fn cost(&self) -> u64 {
        match &*self.progress.borrow() {
            CopyState::Waiting(length) => *length,
            CopyState::Made(copy) => copy.length(),
            CopyState::Useless => 0,
        }
        .max(MIN_FILE)
    }
}

#[derive(Clone, Default)]
pub(super) struct GzipCache {
    entries: Arc<Mutex<HashMap<(Digest, Original), CachedCopy>>>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl GzipCache {
    /// Waits for the copy, if there is to be one. It is made even if the caller stops waiting.
    pub async fn copy(&self, file: &File, input: Original) -> Option<File> {
        let mut progress = self.order(file, input)?;
        match &*progress.wait_for(|now| !matches!(now, CopyState::Waiting(_))).await.ok()? {
            CopyState::Made(copy) => Some(copy.clone()),
            _ => None,
        }
    }

    fn order(&self, file: &File, input: Original) -> Option<watch::Receiver<CopyState>> {
        if file.length() > MAX_FILE || (input == Original::Plain && file.length() < MIN_FILE) {
            return None;
        }
        let (key, mut entries) = ((file.digest(), input), self.entries.lock());
        if let Some(entry) = entries.get_mut(&key) {
            entry.asked = Instant::now();
            return Some(entry.progress.clone());
        }
        entries.retain(|_, entry| entry.asked.elapsed() < IDLE);
        if entries.values().map(CachedCopy::cost).sum::<u64>() + file.length() > MAX_KEPT {
            return None;
        }
        let (report, progress) = watch::channel(CopyState::Waiting(file.length()));
        entries.insert(key, CachedCopy { progress: progress.clone(), asked: Instant::now() });
        let (cache, file) = (self.clone(), file.clone());
        tokio::spawn(async move {
            let _turn = cache.turn.lock().await;
            match tokio::task::spawn_blocking(move || file.read().map(|bytes| compress(&bytes, input))).await
            {
                Ok(Ok(copy)) => drop(report.send(copy.map_or(CopyState::Useless, CopyState::Made))),
                // The file changed on disk, and this version may yet come back.
                _ => drop(cache.entries.lock().remove(&key)),
            }
        });
        Some(progress)
    }
}

fn compress(mut bytes: &[u8], input: Original) -> Option<File> {
    let length = bytes.len();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    match input {
        Original::Plain => io::copy(&mut bytes, &mut gzip).map(drop),
        Original::Brotli => brotli_decompressor::BrotliDecompress(&mut bytes, &mut gzip),
    }
    .ok()?;
    let copy = gzip.finish().ok().filter(|copy| input == Original::Brotli || copy.len() < length)?;
    Some(File::in_memory(copy.into_boxed_slice().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(letter: u8) -> File {
        File::in_memory(vec![letter; 10_000].into())
    }

    #[tokio::test]
    async fn visitors_share_one_copy_whether_they_come_together_or_later() {
        let (cache, file) = (GzipCache::default(), text(b'a'));
        let ask = async || cache.copy(&file, Original::Plain).await.unwrap().read().unwrap();
        let (first, second) = tokio::join!(ask(), ask());
        assert!(first.len() < 100);
        assert_eq!([second.as_ptr(), ask().await.as_ptr()], [first.as_ptr(); 2]);
    }

    #[tokio::test]
    async fn a_file_that_does_not_shrink_has_no_copy() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise = File::in_memory((0..10_000).map(|_| random.u8(..)).collect());
        assert!(GzipCache::default().copy(&noise, Original::Plain).await.is_none());
    }

    #[tokio::test]
    async fn a_file_that_changes_before_its_turn_is_not_kept_as_the_old_version() {
        let (cache, disk) = (GzipCache::default(), tempfile::NamedTempFile::new().unwrap());
        let old = File::on_disk(disk.path().into(), 10_000, text(b'a').digest());
        std::fs::write(&disk, text(b'b').read().unwrap()).unwrap();
        assert!(cache.copy(&old, Original::Plain).await.is_none());
        std::fs::write(&disk, text(b'a').read().unwrap()).unwrap();
        assert!(cache.copy(&old, Original::Plain).await.is_some());
    }

    #[tokio::test(start_paused = true)]
    async fn past_the_limit_only_idle_copies_give_way() {
        let cache = GzipCache::default();
        let _held_up = cache.turn.lock().await;
        let order = |letter, length| {
            cache
                .order(&File::on_disk("unread".into(), length, text(letter).digest()), Original::Plain)
                .is_some()
        };
        assert!(!order(b'a', MAX_FILE + 1));
        assert!(order(b'a', MAX_FILE) && order(b'b', MAX_FILE) && !order(b'c', MAX_FILE));
        tokio::time::advance(IDLE / 2).await;
        assert!(order(b'a', MAX_FILE));
        tokio::time::advance(IDLE / 2).await;
        assert!(order(b'c', MAX_FILE) && !order(b'b', MAX_FILE));
    }
}
