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
use super::secrets;

/// Each has a thread, and may go through a very large file.
const MAX_READERS: usize = 8;

type ReadFile = dyn Fn(&str) -> io::Result<Option<Vec<u8>>> + Send + Sync;

pub(super) struct Source {
    kind: Kind,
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
        Self { kind, readers: Arc::new(Semaphore::new(MAX_READERS)) }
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

    pub fn withholding(self, secrets: Vec<PathBuf>) -> Self {
        match self.root() {
            Some(root) => Self::new(Kind::Directory(Arc::new(Directory::new(root.to_owned(), secrets)))),
            None => self,
        }
    }

    /// The directory, if the files are in one.
    pub fn root(&self) -> Option<&Path> {
        if let Kind::Directory(directory) = &self.kind { Some(directory.root()) } else { None }
    }

    /// Checkpoints, recordings and private keys are withheld whatever the source, as a bundler takes in all that
    /// lies among the pages.
    pub async fn find(&self, name: &str) -> io::Result<Option<File>> {
        if secrets::names_checkpoints(name) || secrets::names_recording(name) {
            return Ok(None);
        }
        match self.find_any(name).await? {
            Some(file) if secrets::may_be_key(name, &file) => {
                self.in_turn(move || Some(file).filter(|file| !secrets::holds_private_key(file))).await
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
