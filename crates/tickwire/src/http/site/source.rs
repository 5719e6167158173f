//! Finds a file by its name, in the binary, in a directory or from a game's function.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::body::Bytes;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};

use super::directory::Directory;
use super::file::{Content, File};
use super::secrets::{self, OwnSecrets};

/// Each has a thread, and may go through a very large file.
const MAX_READERS: usize = 8;

type ReadFile = dyn Fn(&str) -> io::Result<Option<Vec<u8>>> + Send + Sync;

pub(super) struct Source {
    kind: Kind,
    secrets: Arc<OwnSecrets>,
    readers: Arc<Semaphore>,
}

enum Kind {
    /// Each digest is taken at the file's first request.
    Embedded(HashMap<&'static str, (&'static [u8], OnceCell<File>)>),
    Directory(Arc<Directory>),
    /// With the files that are on their way to visitors.
    Function(Arc<ReadFile>, Mutex<Vec<File>>),
}

impl Source {
    fn new(kind: Kind) -> Self {
        Self { kind, secrets: Arc::default(), readers: Arc::new(Semaphore::new(MAX_READERS)) }
    }

    /// Of two files with one name, the first is served.
    pub fn embedded(files: &'static [(&'static str, &'static [u8])]) -> Self {
        let files = files.iter().rev().map(|&(name, bytes)| (name, (bytes, OnceCell::new())));
        Self::new(Kind::Embedded(files.collect()))
    }

    pub fn directory(root: PathBuf) -> Self {
        Self::new(Kind::Directory(Arc::new(Directory::new(root, Vec::new()))))
    }

    pub fn function(read: impl Fn(&str) -> io::Result<Option<Vec<u8>>> + Send + Sync + 'static) -> Self {
        Self::new(Kind::Function(Arc::new(read), Mutex::default()))
    }

    pub fn withholding(mut self, files: Vec<PathBuf>, database: impl IntoIterator<Item = PathBuf>) -> Self {
        self.secrets = Arc::new(OwnSecrets::read(&files));
        if let Some(root) = self.root() {
            let files = files.into_iter().chain(database).collect();
            self.kind = Kind::Directory(Arc::new(Directory::new(root.to_owned(), files)));
        }
        self
    }

    /// The directory, if the files are in one.
    pub fn root(&self) -> Option<&Path> {
        if let Kind::Directory(directory) = &self.kind { Some(directory.root()) } else { None }
    }

    /// Secrets are withheld whatever the source, as a bundler takes in all that lies among the pages.
    pub async fn find(&self, name: &str) -> io::Result<Option<File>> {
        // A directory knows exactly which of its files are this server's.
        if secrets::names_stored_data(name) || self.root().is_none() && self.secrets.may_be_named(name) {
            return Ok(None);
        }
        match self.find_any(name).await? {
            Some(file) if self.secrets.suspects(name, &file) => {
                let (secrets, name) = (self.secrets.clone(), name.to_owned());
                self.in_turn(move || Some(file).filter(|file| !secrets.is_secret(&name, file))).await
            }
            found => Ok(found),
        }
    }

    async fn find_any(&self, name: &str) -> io::Result<Option<File>> {
        match &self.kind {
            Kind::Embedded(files) => {
                let Some(&(bytes, ref file)) = files.get(name) else { return Ok(None) };
                let first = || self.in_turn(move || File::in_memory(Bytes::from_static(bytes)));
                Ok(Some(file.get_or_try_init(first).await?.clone()))
            }
            Kind::Directory(directory) => {
                let (directory, name) = (directory.clone(), name.to_owned());
                self.in_turn(move || directory.find(&name)).await
            }
            Kind::Function(read, sending) => {
                let (read, name) = (read.clone(), name.to_owned());
                let make = move || read(&name).map(|made| made.map(|bytes| File::in_memory(bytes.into())));
                Ok(self.in_turn(make).await??.map(|file| share(&mut sending.lock(), file)))
            }
        }
    }

    async fn in_turn<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
        // The turn goes with the job, which outlasts a visitor who hangs up.
        let turn = self.readers.clone().acquire_owned().await;
        Ok(tokio::task::spawn_blocking(move || (job(), turn)).await?.0)
    }
}

/// Visitors who are slow to take a file hold one copy between them.
fn share(sending: &mut Vec<File>, file: File) -> File {
    sending.retain(|held| matches!(held.content(), Content::Memory(bytes) if !bytes.is_unique()));
    sending.iter().find(|held| held.digest() == file.digest()).cloned().unwrap_or_else(|| {
        sending.push(file.clone());
        file
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn reads_past_the_limit_wait_their_turn() {
        let (started, mut starts) = tokio::sync::mpsc::unbounded_channel();
        let (release, gate) = std::sync::mpsc::channel::<()>();
        let gate = Mutex::new(gate);
        let source = Arc::new(Source::function(move |_| {
            started.send(()).unwrap();
            gate.lock().recv().ok();
            Ok(None)
        }));
        for source in vec![source; MAX_READERS + 1] {
            tokio::spawn(async move { source.find("page").await });
        }
        for _ in 0..MAX_READERS {
            starts.recv().await.unwrap();
        }
        assert!(tokio::time::timeout(std::time::Duration::from_millis(100), starts.recv()).await.is_err());
        drop(release);
        starts.recv().await.unwrap();
    }

    #[tokio::test]
    async fn a_bundled_site_withholds_the_servers_own_files_in_any_version_and_under_any_name() {
        const FILES: &[(&str, &[u8])] = &[
            ("conf/server.cfg", b"shop-key = 'older'"),
            ("conf/server.cfg.gz", b"gzip"),
            ("copy", b"shop-key = 'secret'"),
            ("notes", b"as long as that is."),
            ("other/server.cfg", b"public"),
        ];
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("web/conf/server.cfg");
        std::fs::create_dir_all(config.parent().unwrap()).unwrap();
        std::fs::write(&config, "shop-key = 'secret'").unwrap();
        let read = |name: &str| Ok(FILES.iter().find(|file| file.0 == name).map(|file| file.1.to_vec()));
        for source in [Source::embedded(FILES), Source::function(read)] {
            let (source, mut served) = (source.withholding(vec![config.clone()], []), Vec::new());
            for &(name, _) in FILES {
                served.extend(source.find(name).await.unwrap().map(|_| name));
            }
            assert_eq!(served, ["notes", "other/server.cfg"]);
        }
    }

    #[test]
    fn visitors_share_one_copy_of_a_file_which_goes_when_they_have_it() {
        let mut sending = Vec::new();
        let mut send =
            |text: &str| share(&mut sending, File::in_memory(text.to_owned().into())).read().unwrap();
        let (first, second) = (send("big"), send("big"));
        assert_eq!(first.as_ptr(), second.as_ptr());
        drop((first, second));
        assert_eq!(send("other"), "other");
        assert_eq!(sending.len(), 1);
    }
}
