//! One version of one file, in memory or on disk.

use std::io::{self, Read};
use std::path::PathBuf;

use axum::body::Bytes;
use ring::digest::{Context, SHA256};

/// Names a file's content, and so is the same on every node and after every deploy that leaves it alone.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Digest(u64);

impl Digest {
    pub fn of(content: &[u8]) -> Self {
        Self::read(content).expect("memory can always be read")
    }

    pub fn read(mut content: impl Read) -> io::Result<Self> {
        let (mut hash, mut buffer) = (Context::new(&SHA256), [0; 16 << 10]);
        while let length @ 1.. = content.read(&mut buffer)? {
            hash.update(&buffer[..length]);
        }
        Ok(Self(u64::from_le_bytes(*hash.finish().as_ref().first_chunk().expect("a hash has 32 bytes"))))
    }

    pub fn number(self) -> u64 {
        self.0
    }
}

#[derive(Clone)]
pub(super) enum Content {
    Memory(Bytes),
    Disk(PathBuf),
}

#[derive(Clone)]
pub(super) struct File {
    content: Content,
    length: u64,
    digest: Digest,
}

impl File {
    /// Blocks while it takes the digest.
    pub fn in_memory(bytes: Bytes) -> Self {
        Self { length: bytes.len() as u64, digest: Digest::of(&bytes), content: Content::Memory(bytes) }
    }

    pub fn on_disk(path: PathBuf, length: u64, digest: Digest) -> Self {
        Self { content: Content::Disk(path), length, digest }
    }

    pub fn content(&self) -> &Content {
        &self.content
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Blocks if the file is on disk.
    pub fn starts_with(&self, prefix: &[u8]) -> io::Result<bool> {
        match &self.content {
            Content::Memory(bytes) => Ok(bytes.starts_with(prefix)),
            Content::Disk(path) => {
                let mut start = Vec::with_capacity(prefix.len());
                std::fs::File::open(path)?.take(prefix.len() as u64).read_to_end(&mut start)?;
                Ok(start == prefix)
            }
        }
    }

    /// Blocks, and fails if the file on disk is no longer this version.
    pub fn read(&self) -> io::Result<Bytes> {
        match &self.content {
            Content::Memory(bytes) => Ok(bytes.clone()),
            Content::Disk(path) => {
                let bytes = std::fs::read(path)?;
                let is_same = Digest::of(&bytes) == self.digest;
                is_same.then(|| bytes.into()).ok_or_else(|| io::Error::other("the file has changed"))
            }
        }
    }
}
