//! A game's pages.

use std::hash::BuildHasher;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use rustc_hash::FxBuildHasher;
use tickwire_protocol::Schema;
use tokio::sync::Semaphore;

use super::{ServerError, origin};
use crate::codegen::{self, Language};

/// Each holds a whole file, and a game's may be very large.
const MAX_READERS: usize = 8;

/// Files to serve over HTTP. The path `/balls` gives the file `balls`, `balls.html` or
/// `balls/index.html`.
pub struct Site {
    source: Source,
    bindings: Option<PathBuf>,
    secrets: Vec<PathBuf>,
    readers: Arc<Semaphore>,
    /// Files on their way to visitors.
    sending: Mutex<Vec<Bytes>>,
}

type ReadFile = dyn Fn(&str) -> io::Result<Option<Vec<u8>>> + Send + Sync;

enum Source {
    Embedded(&'static [(&'static str, &'static [u8])]),
    Directory(PathBuf),
    Function(Arc<ReadFile>),
}

impl Site {
    fn new(source: Source) -> Self {
        let readers = Arc::new(Semaphore::new(MAX_READERS));
        Self { source, bindings: None, secrets: Vec::new(), readers, sending: Mutex::default() }
    }

    /// Files built into the binary, each with its path, such as `balls/index.html`.
    pub fn embedded(files: &'static [(&'static str, &'static [u8])]) -> Self {
        Self::new(Source::Embedded(files))
    }

    /// Files read at each request, so that an edit shows on reload. Hidden files are not served, nor are
    /// the server's checkpoints, TLS key and configuration file.
    pub fn directory(path: impl Into<PathBuf>) -> Self {
        Self::new(Source::Directory(path.into()))
    }

    /// Files that `read` makes at each request. It gets the path as the visitor wrote it, and may block.
    /// The visitor is shown its errors.
    pub fn from_fn(read: impl Fn(&str) -> io::Result<Option<Vec<u8>>> + Send + Sync + 'static) -> Self {
        Self::new(Source::Function(Arc::new(read)))
    }

    /// Writes the games' TypeScript bindings to `directory` when the server starts, so that during
    /// development a page's types follow the Rust ones.
    #[must_use]
    pub fn with_bindings(self, directory: impl Into<PathBuf>) -> Self {
        Self { bindings: Some(directory.into()), ..self }
    }

    /// Keeps these files from visitors, even if they lie among the pages.
    pub(super) fn withholding(self, secrets: Vec<PathBuf>) -> Self {
        Self { secrets, ..self }
    }

    pub(super) fn prepare<'a>(
        &self,
        games: impl Iterator<Item = (&'a str, &'a Schema)>,
    ) -> Result<(), ServerError> {
        if let Some(directory) = &self.bindings {
            codegen::write(Language::Typescript, games, directory)?;
        }
        match &self.source {
            Source::Directory(path) if !path.is_dir() => Err(ServerError(format!(
                "there is no directory {} to serve pages from; check --site",
                path.display()
            ))),
            _ => Ok(()),
        }
    }

    async fn read(&self, name: &str) -> io::Result<Option<Bytes>> {
        match &self.source {
            Source::Embedded(files) => {
                Ok(files.iter().find(|file| file.0 == name).map(|file| Bytes::from_static(file.1)))
            }
            Source::Directory(root) => {
                let plain =
                    |part: &str| !part.is_empty() && !part.starts_with('.') && !part.contains(['\\', ':']);
                if !name.split('/').all(plain) {
                    return Ok(None);
                }
                let (path, secrets) = (root.join(name), self.secrets.clone());
                self.load(move || Ok(read_unless_secret(&path, &secrets))).await
            }
            Source::Function(read) => {
                let (read, name) = (read.clone(), name.to_owned());
                self.load(move || read(&name)).await
            }
        }
    }

    async fn load(
        &self,
        read: impl FnOnce() -> io::Result<Option<Vec<u8>>> + Send + 'static,
    ) -> io::Result<Option<Bytes>> {
        // The turn goes with the job, which outlasts a visitor who hangs up.
        let turn = self.readers.clone().acquire_owned().await;
        let (content, _turn) = tokio::task::spawn_blocking(move || (read(), turn)).await?;
        Ok(content?.map(|content| self.share(content)))
    }

    /// Visitors who are slow to take a file hold one copy between them.
    fn share(&self, content: Vec<u8>) -> Bytes {
        let mut sending = self.sending.lock();
        sending.retain(|held| !held.is_unique());
        if let Some(held) = sending.iter().find(|held| held[..] == content[..]) {
            return held.clone();
        }
        let content = Bytes::from(content);
        sending.push(content.clone());
        content
    }

    pub(super) async fn respond(&self, path: &str, request: &HeaderMap) -> Response {
        let path = percent_decode_str(path).decode_utf8_lossy();
        let path = path.trim_matches('/');
        let index = if path.is_empty() { "index.html".to_owned() } else { format!("{path}/index.html") };
        for name in [path.to_owned(), format!("{path}.html"), index] {
            match self.read(&name).await {
                Ok(Some(content)) => return file(&name, content, request),
                Ok(None) => {}
                Err(error) => return (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
            }
        }
        (StatusCode::NOT_FOUND, "not found\n").into_response()
    }
}

impl From<&'static [(&'static str, &'static [u8])]> for Site {
    fn from(files: &'static [(&'static str, &'static [u8])]) -> Self {
        Self::embedded(files)
    }
}

fn read_unless_secret(path: &Path, secrets: &[PathBuf]) -> Option<Vec<u8>> {
    let path = path.canonicalize().ok()?;
    let is_secret = secrets.iter().any(|secret| secret.canonicalize().is_ok_and(|secret| secret == path));
    if is_secret { None } else { std::fs::read(path).ok() }
}

/// Browsers check back each time, so a deploy shows at once and an unchanged file costs no download.
fn file(name: &str, content: Bytes, request: &HeaderMap) -> Response {
    let tag = format!("\"{:x}\"", FxBuildHasher.hash_one(&content));
    let unchanged = origin::values(request, "if-none-match").any(|held| held.trim_start_matches("W/") == tag);
    let caching = [(header::ETAG, tag.as_str()), (header::CACHE_CONTROL, "no-cache")];
    if unchanged {
        return (StatusCode::NOT_MODIFIED, caching).into_response();
    }
    let kind = mime_guess::from_path(name).first_or_octet_stream();
    let charset = if kind.type_() == "text" { "; charset=utf-8" } else { "" };
    let kind = [
        (header::CONTENT_TYPE, format!("{kind}{charset}")),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
    ];
    (caching, kind, content).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn reads_past_the_limit_wait_their_turn() {
        let (started, mut starts) = tokio::sync::mpsc::unbounded_channel();
        let (release, gate) = std::sync::mpsc::channel::<()>();
        let gate = Mutex::new(gate);
        let site = Arc::new(Site::from_fn(move |_| {
            started.send(()).unwrap();
            gate.lock().recv().ok();
            Ok(None)
        }));
        for site in vec![site; MAX_READERS + 1] {
            tokio::spawn(async move { site.read("page").await });
        }
        for _ in 0..MAX_READERS {
            starts.recv().await.unwrap();
        }
        assert!(tokio::time::timeout(std::time::Duration::from_millis(100), starts.recv()).await.is_err());
        drop(release);
        starts.recv().await.unwrap();
    }

    #[tokio::test]
    async fn visitors_share_one_copy_of_a_file_which_goes_when_they_have_it() {
        let site = Site::from_fn(|name| Ok(Some(name.as_bytes().to_vec())));
        let (first, second) =
            (site.read("big").await.unwrap().unwrap(), site.read("big").await.unwrap().unwrap());
        assert_eq!(first.as_ptr(), second.as_ptr());
        drop((first, second));
        assert_eq!(site.read("other").await.unwrap().unwrap(), "other");
        assert_eq!(site.sending.lock().len(), 1);
    }
}
