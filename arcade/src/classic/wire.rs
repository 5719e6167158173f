use std::io::{self, ErrorKind};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;

/// What the kernel may hold for a slow reader. Any more would only be stale by the time that it is read.
const SEND_BUFFER: usize = 16 * 1024;

/// A classic client's socket. Nothing here waits, so a slow client holds nothing up.
pub struct Wire {
    stream: TcpStream,
    /// What the kernel has not taken yet of the last message.
    unsent: Vec<u8>,
}

impl Wire {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        let socket = SockRef::from(&stream);
        socket.set_tcp_nodelay(true)?;
        socket.set_send_buffer_size(SEND_BUFFER)?;
        // An orderly close sends the Unity client into an endless loop of exceptions. A reset stops it quietly.
        socket.set_linger(Some(Duration::ZERO))?;
        // Neither client has a heartbeat, so silence means nothing and only TCP can tell that one is gone.
        socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(Duration::from_secs(30)))?;
        Ok(Self { stream, unsent: Vec::new() })
    }

    /// What has arrived, which may be nothing. The end of the stream is an error.
    pub fn read<'a>(&self, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        match self.stream.try_read(buffer) {
            Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
            outcome => Ok(&buffer[..nothing_if_blocked(outcome)?]),
        }
    }

    /// Sends the next message in one write. While the last is still going out, the next is not even made.
    pub fn write(&mut self, next: impl FnOnce() -> Option<Vec<u8>>) -> io::Result<()> {
        if self.unsent.is_empty() {
            let Some(message) = next() else { return Ok(()) };
            self.unsent = message;
        }
        let sent = nothing_if_blocked(self.stream.try_write(&self.unsent))?;
        self.unsent.drain(..sent);
        Ok(())
    }
}

fn nothing_if_blocked(outcome: io::Result<usize>) -> io::Result<usize> {
    outcome.or_else(|error| if error.kind() == ErrorKind::WouldBlock { Ok(0) } else { Err(error) })
}
