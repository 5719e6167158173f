use std::task::{Context, Poll};

use bytes::Bytes;

use super::page::Link;
use crate::transport::Transport;

/// Connects to `ws://` and `wss://` URLs, and to paths on the page's own server.
pub type WebSocket = Socket<false>;

/// Starts on a WebSocket, and moves to datagrams while they work. A lost packet then costs one tick.
#[cfg(feature = "datagrams")]
pub type Datagrams = Socket<true>;

/// It wakes no task, so it must be polled from a game loop.
#[derive(Default)]
pub struct Socket<const DATAGRAMS: bool>(Option<Link>);

impl<const DATAGRAMS: bool> Transport for Socket<DATAGRAMS> {
    fn connect(&mut self, url: &str) {
        self.disconnect();
        self.0 = Some(Link::connect(url, DATAGRAMS));
    }

    fn send(&mut self, message: &[u8]) {
        if let Some(link) = &self.0 {
            link.send(message);
        }
    }

    fn disconnect(&mut self) {
        self.0 = None;
    }

    fn is_opening(&self) -> bool {
        self.0.as_ref().is_some_and(|link| !link.is_open())
    }

    fn datagram_loss(&self) -> Option<f64> {
        self.0.as_ref()?.loss()
    }

    fn poll_message(&mut self, _: &mut Context<'_>) -> Poll<Result<Bytes, String>> {
        self.0.as_ref().and_then(Link::receive).map_or(Poll::Pending, Poll::Ready)
    }
}
