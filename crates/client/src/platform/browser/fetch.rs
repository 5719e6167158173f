//! Gets JSON over HTTP from beside a server's WebSocket.

use bytes::Bytes;
use serde::de::DeserializeOwned;

use super::page::Link;
use super::time::Instant;
use crate::error::FetchError;
use crate::platform::answer::{self, DEADLINE, Failure, MAX_BYTES};

type Read<T> = fn(&str, Result<(u16, Bytes), Failure>) -> Result<T, FetchError>;

/// An answer on its way. Call [`take`](Self::take) from a game loop.
#[must_use]
pub struct Fetch<T> {
    link: Option<Link>,
    url: String,
    started: Instant,
    read: Read<T>,
}

impl<T: DeserializeOwned> Fetch<T> {
    /// `path` takes the place of the last segment of `socket_url`.
    pub(crate) fn start(socket_url: &str, path: &str) -> Self {
        let link = Some(Link::get(socket_url, path));
        Self { link, url: socket_url.to_owned(), started: Instant::now(), read: answer::read }
    }
}

impl<T> Fetch<T> {
    /// Gives the answer once, when it has come. It never blocks.
    pub fn take(&mut self) -> Option<Result<T, FetchError>> {
        let answer = match self.link.as_ref()?.receive() {
            Some(message) => message.map_err(Failure::from).and_then(split),
            None if self.started.elapsed() < DEADLINE => return None,
            None => Err(answer::late()),
        };
        self.link = None;
        Some((self.read)(&self.url, answer))
    }
}

fn split(message: Bytes) -> Result<(u16, Bytes), Failure> {
    match message.split_first_chunk() {
        Some((status, body)) if body.len() <= MAX_BYTES => {
            Ok((u16::from_le_bytes(*status), message.slice(2..)))
        }
        _ => Err("its answer is too long".into()),
    }
}
