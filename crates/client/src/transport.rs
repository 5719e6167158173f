//! What a client needs of a network.

use std::task::{Context, Poll};

use bytes::Bytes;

/// A reliable, ordered stream of messages, which can be made again and again. Except in a browser, it is called inside a
/// tokio runtime.
pub trait Transport: Send {
    /// Starts a connection in place of any other.
    fn connect(&mut self, url: &str);

    /// Queues a message, even if the connection is not yet open.
    fn send(&mut self, message: &[u8]);

    /// Ends the connection, if there is one. No more of its messages are to be returned.
    fn disconnect(&mut self);

    /// Whether the connection's handshake is under way. One that takes too long is given up for another.
    fn is_opening(&self) -> bool {
        false
    }

    /// The recent share of datagrams that were lost, while messages travel in datagrams.
    fn datagram_loss(&self) -> Option<f64> {
        None
    }

    /// Sends what is queued, and returns the next message or why the connection ended. It is pending while there is none.
    fn poll_message(&mut self, context: &mut Context<'_>) -> Poll<Result<Bytes, String>>;
}
