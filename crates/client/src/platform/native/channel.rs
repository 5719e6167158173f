use std::collections::VecDeque;
use std::task::{Context, Poll};

use bytes::Bytes;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::mpsc::{Receiver, Sender};

use super::WebSocket;
use crate::transport::Transport;

type Ends = (Sender<Vec<u8>>, Receiver<Vec<u8>>);

/// Connects to a server in the same process. If its room is on another node, the client is redirected there over a WebSocket.
pub struct Channel {
    open: Box<dyn FnMut() -> Ends + Send>,
    ends: Option<Ends>,
    /// What the channel had no room for. It is tried again with each message from the server.
    unsent: VecDeque<Vec<u8>>,
    remote: WebSocket,
}

impl Channel {
    /// The URL that stands for the server in this process.
    pub const URL: &str = "the server in this process";

    /// `open` makes a connection, whose items are whole messages.
    pub fn new(open: impl FnMut() -> Ends + Send + 'static) -> Self {
        Self { open: Box::new(open), ends: None, unsent: VecDeque::new(), remote: WebSocket::default() }
    }
}

impl Transport for Channel {
    fn connect(&mut self, url: &str) {
        self.disconnect();
        if url == Self::URL { self.ends = Some((self.open)()) } else { self.remote.connect(url) }
    }

    fn send(&mut self, message: &[u8]) {
        if self.ends.is_some() { self.unsent.push_back(message.to_vec()) } else { self.remote.send(message) }
    }

    fn disconnect(&mut self) {
        self.ends = None;
        self.unsent.clear();
        self.remote.disconnect();
    }

    fn is_opening(&self) -> bool {
        self.remote.is_opening()
    }

    fn poll_message(&mut self, context: &mut Context<'_>) -> Poll<Result<Bytes, String>> {
        let Some((sender, receiver)) = &mut self.ends else { return self.remote.poll_message(context) };
        while let Some(message) = self.unsent.pop_front() {
            if let Err(TrySendError::Full(message)) = sender.try_send(message) {
                self.unsent.push_front(message);
                break;
            }
        }
        receiver
            .poll_recv(context)
            .map(|message| message.map(Bytes::from).ok_or_else(|| "it has stopped".to_owned()))
    }
}
