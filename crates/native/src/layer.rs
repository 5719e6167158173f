//! The Rust client's datagrams, beside a WebSocket that the caller owns.

use std::collections::VecDeque;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use tickwire_client::Transport;
use tickwire_client::internals::{DatagramLayer, runtime};
use tickwire_protocol::repair::Offer;

/// What has come from the caller's WebSocket, and what is to go on it.
#[derive(Default)]
struct Stream {
    incoming: VecDeque<Bytes>,
    outgoing: VecDeque<Bytes>,
}

impl Transport for Stream {
    fn connect(&mut self, _: &str) {}

    fn send(&mut self, message: &[u8]) {
        self.outgoing.push_back(Bytes::copy_from_slice(message));
    }

    fn disconnect(&mut self) {}

    fn poll_message(&mut self, _: &mut Context<'_>) -> Poll<Result<Bytes, String>> {
        self.incoming.pop_front().map_or(Poll::Pending, |message| Poll::Ready(Ok(message)))
    }
}

pub struct Layer {
    datagrams: DatagramLayer,
    stream: Stream,
    messages: VecDeque<Bytes>,
    has_failed: bool,
}

impl Layer {
    /// `host` and `port` are the WebSocket's.
    pub fn open(offer: &[u8], host: &str, port: u16) -> Option<Self> {
        let mut offer = Offer::decode(offer).ok()??;
        if offer.host.is_empty() {
            host.clone_into(&mut offer.host);
        }
        if offer.port == 0 {
            offer.port = port;
        }
        let runtime = runtime();
        let _inside = runtime.enter();
        let datagrams = DatagramLayer::new(offer, None);
        Some(Self { datagrams, stream: Stream::default(), messages: VecDeque::new(), has_failed: false })
    }

    pub fn send(&mut self, message: &[u8]) {
        self.datagrams.send(message);
    }

    pub fn receive_stream(&mut self, message: &[u8]) {
        self.stream.incoming.push_back(Bytes::copy_from_slice(message));
    }

    /// Reads and sends all that it can. Returns whether the connection is still sound.
    pub fn run(&mut self) -> bool {
        let runtime = runtime();
        let (_inside, mut context) = (runtime.enter(), Context::from_waker(Waker::noop()));
        while !self.has_failed
            && let Poll::Ready(message) = self.datagrams.poll_message(&mut self.stream, &mut context)
        {
            self.has_failed = message.is_err();
            self.messages.extend(message);
        }
        !self.has_failed
    }

    pub fn finish(&mut self) {
        self.datagrams.finish(&mut self.stream);
    }

    pub fn loss(&self) -> Option<f64> {
        self.datagrams.loss()
    }

    /// The messages for the WebSocket, or those for the client.
    pub fn queue(&mut self, is_for_stream: bool) -> &mut VecDeque<Bytes> {
        if is_for_stream { &mut self.stream.outgoing } else { &mut self.messages }
    }
}
