//! One interface for a player's connection, whether it is a socket, a socket with datagrams beside it, a stream from a relay or a pair of channels.
//!
//! Nothing here blocks. Before a connection has a room, a task drives it through [`Connection::recv`];
//! afterwards the room's worker does, through [`Connection::fill`] and [`Connection::next`].

mod backlog;
mod bridge;
#[cfg_attr(not(feature = "datagrams"), path = "no_datagrams.rs")]
mod datagrams;
mod faults;
mod flood;
mod lag;
mod pipe;
mod relay_link;
pub(crate) mod tls;
mod websocket;

use std::borrow::Cow;
use std::cell::RefCell;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use tickwire_protocol::{Close, CloseCode, Control};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

pub(crate) use self::backlog::Backlogs;
pub(crate) use self::bridge::bridge;
use self::datagrams::Gauge;
pub(crate) use self::datagrams::{DatagramConnection, DatagramServer};
pub(crate) use self::faults::Faults;
use self::flood::{FloodMeter, MAX_PER_SECOND};
pub(crate) use self::lag::Lag;
pub(crate) use self::pipe::Pipe;
pub(crate) use self::relay_link::RelayLink;
use self::relay_link::RelayStream;
pub(crate) use self::websocket::WebSocket;
use crate::limits::{PendingSocket, Permit};

/// The protocol's bound on a packet, which also serves for a hello.
const MAX_MESSAGE: usize = 64 << 10;
/// Half a minute of frames at 30 Hz.
const CHANNEL_CAPACITY: usize = 1024;
/// How long a closed connection waits for its peer to read the reason.
const LINGER: Duration = Duration::from_secs(2);
/// Well inside the 5 s after which a client gives up on a silent server.
const WAITING_INTERVAL: Duration = Duration::from_secs(2);
/// How long a queued player may leave a ping unanswered.
const ANSWER_DEADLINE: Duration = Duration::from_secs(3);

thread_local! {
    /// Small, because a task takes one message at a time, and copies aside what is left after each.
    static TASKS_BUFFER: RefCell<ReadBuffer> = RefCell::new(ReadBuffer::new(2048));
}

/// Why a connection has no more messages.
#[derive(Debug)]
pub(crate) enum Ended {
    Gone,
    /// The peer broke a rule, and is to be told which.
    Fault(Close),
}

impl Ended {
    pub fn refuse<T>(code: CloseCode, reason: impl Into<String>) -> Result<T, Self> {
        Err(Self::Fault(Close::new(code, reason)))
    }

    /// Logs a fault of a connection that was in use.
    pub fn log(&self) {
        if let Self::Fault(close) = self {
            tracing::info!(reason = ?close.reason, "closed a connection");
        }
    }
}

fn too_big() -> Ended {
    Ended::Fault(Close::new(CloseCode::TooBig, format!("a message may have {MAX_MESSAGE} bytes at most")))
}

/// Read space that many connections share in turn.
pub(crate) struct ReadBuffer {
    bytes: Vec<u8>,
    unread: Range<usize>,
    read_size: usize,
}

impl ReadBuffer {
    pub fn new(read_size: usize) -> Self {
        Self { bytes: Vec::new(), unread: 0..0, read_size }
    }

    /// Starts over with `kept`, and returns the space after it.
    fn begin(&mut self, kept: &[u8]) -> &mut [u8] {
        let end = kept.len() + self.read_size;
        self.bytes.resize(end.max(self.bytes.len()), 0);
        self.bytes[..kept.len()].copy_from_slice(kept);
        self.unread = 0..kept.len();
        &mut self.bytes[kept.len()..end]
    }
}

enum Received {
    Nothing,
    /// A frame that completes no message.
    Frame,
    InPlace(Range<usize>),
    Whole(Vec<u8>),
}

impl Received {
    fn polled(message: Poll<Option<Vec<u8>>>) -> Result<Self, Ended> {
        match message {
            Poll::Pending => Ok(Self::Nothing),
            Poll::Ready(message) => message.map(Self::Whole).ok_or(Ended::Gone),
        }
    }
}

struct Channel {
    /// `None` once a message has been refused, since nothing may follow a gap.
    outgoing: Option<mpsc::Sender<Vec<u8>>>,
    incoming: mpsc::Receiver<Vec<u8>>,
    waker: Waker,
    route: Route,
}

/// The way by which a player's messages reach this node.
#[derive(Clone)]
pub(crate) enum Route {
    WebSocket,
    /// A WebSocket, and datagrams while they work.
    Both(Gauge),
    Relayed,
    Local,
}

impl Route {
    pub fn report(&self) -> TransportReport {
        let (transport, loss) = match self {
            Self::Both(gauge) if let Some(loss) = gauge.loss() => ("datagram", Some(loss)),
            Self::WebSocket | Self::Both(_) => ("websocket", None),
            Self::Relayed => ("relayed", None),
            Self::Local => ("local", None),
        };
        TransportReport { transport, loss }
    }
}

/// What the dashboard shows of a connection.
#[derive(serde::Serialize)]
pub(crate) struct TransportReport {
    pub transport: &'static str,
    /// The share of datagrams that are lost, if they are in use.
    pub loss: Option<f64>,
}

enum Transport {
    Socket(WebSocket),
    Datagrams(Box<DatagramConnection>),
    Relayed(RelayStream),
    Channel(Channel),
}

impl Transport {
    #[inline]
    fn websocket(&mut self) -> Option<&mut WebSocket> {
        match self {
            Self::Socket(socket) => Some(socket),
            Self::Datagrams(connection) => Some(connection.websocket()),
            Self::Relayed(_) | Self::Channel(_) => None,
        }
    }
}

pub(crate) struct Connection {
    transport: Transport,
    frames: FloodMeter,
    /// Held for as long as the connection is open.
    permit: Option<Permit>,
    /// Held by a socket until it has a permit.
    pending: Option<Box<PendingSocket>>,
}

impl Connection {
    pub fn socket(socket: WebSocket, pending: Option<PendingSocket>) -> Self {
        Self { pending: pending.map(Box::new), ..Self::new(Transport::Socket(socket)) }
    }

    pub fn with_datagrams(connection: DatagramConnection, pending: PendingSocket) -> Self {
        Self { pending: Some(Box::new(pending)), ..Self::new(Transport::Datagrams(Box::new(connection))) }
    }

    pub fn relayed(stream: RelayStream) -> Self {
        Self::new(Transport::Relayed(stream))
    }

    /// A connection inside the process, and the channels at its other end.
    pub fn channel() -> (Self, mpsc::Sender<Vec<u8>>, mpsc::Receiver<Vec<u8>>) {
        Self::channel_from(Route::Local)
    }

    fn channel_from(route: Route) -> (Self, mpsc::Sender<Vec<u8>>, mpsc::Receiver<Vec<u8>>) {
        let (sender, incoming) = mpsc::channel(CHANNEL_CAPACITY);
        let (outgoing, receiver) = mpsc::channel(CHANNEL_CAPACITY);
        (Self::over(outgoing, incoming, route), sender, receiver)
    }

    fn over(outgoing: mpsc::Sender<Vec<u8>>, incoming: mpsc::Receiver<Vec<u8>>, route: Route) -> Self {
        Self::new(Transport::Channel(Channel {
            outgoing: Some(outgoing),
            incoming,
            waker: Waker::noop().clone(),
            route,
        }))
    }

    fn new(transport: Transport) -> Self {
        Self { transport, frames: FloodMeter::new(MAX_PER_SECOND), permit: None, pending: None }
    }

    /// Makes it a player's connection.
    pub fn hold_permit(&mut self, permit: Permit) {
        (self.permit, self.pending) = (Some(permit), None);
    }

    /// As [`Self::recv`], but a socket that has no permit is gone when it loses its place among the pending.
    pub async fn recv_first(&mut self) -> Result<Vec<u8>, Ended> {
        let Some(lost) = self.pending.as_ref().map(|pending| pending.lost()) else {
            return self.recv().await;
        };
        tokio::select! {
            biased;
            () = lost => Err(Ended::Gone),
            message = self.recv() => message,
        }
    }

    pub fn route(&self) -> Route {
        match &self.transport {
            Transport::Socket(_) => Route::WebSocket,
            Transport::Datagrams(connection) => Route::Both(connection.gauge()),
            Transport::Relayed(_) => Route::Relayed,
            Transport::Channel(channel) => channel.route.clone(),
        }
    }

    #[inline]
    pub fn pipe(&mut self) -> Option<&mut Pipe> {
        self.transport.websocket().map(WebSocket::pipe)
    }

    /// Has `waker` told when there is more to read.
    pub fn wake_with(&mut self, waker: &Waker) {
        self.pipe().into_iter().for_each(|pipe| pipe.wake_with(waker));
        self.wake_when_unseen(waker);
    }

    /// Has `waker` told of input that does not come through [`Self::pipe`].
    pub fn wake_when_unseen(&mut self, waker: &Waker) {
        match &mut self.transport {
            Transport::Socket(_) => {}
            Transport::Datagrams(connection) => connection.wake_with(waker),
            Transport::Relayed(stream) => stream.wake_with(waker),
            Transport::Channel(channel) => channel.waker.clone_from(waker),
        }
    }

    /// Reads once. The caller then takes [`Self::next`] until it gives `None`, and calls this again
    /// if it returned `true`.
    pub fn fill(&mut self, buffer: &mut ReadBuffer) -> bool {
        self.transport.websocket().is_some_and(|socket| socket.fill(buffer))
    }

    pub fn next<'a>(
        &mut self,
        buffer: &'a mut ReadBuffer,
        now: Instant,
    ) -> Result<Option<Cow<'a, [u8]>>, Ended> {
        loop {
            let received = match &mut self.transport {
                Transport::Socket(socket) => socket.next(buffer)?,
                Transport::Datagrams(connection) => connection.next(buffer)?,
                Transport::Relayed(stream) => Received::polled(stream.poll())?,
                Transport::Channel(channel) => {
                    Received::polled(channel.incoming.poll_recv(&mut Context::from_waker(&channel.waker)))?
                }
            };
            if !matches!(received, Received::Nothing) {
                self.count_frame(now)?;
            }
            match received {
                Received::Nothing => return Ok(None),
                Received::Frame => {}
                Received::InPlace(range) => return Ok(Some(buffer.bytes[range].into())),
                Received::Whole(message) => return Ok(Some(message.into())),
            }
        }
    }

    fn count_frame(&mut self, now: Instant) -> Result<(), Ended> {
        if !self.frames.allows(1, now) {
            let reason = format!("more than {MAX_PER_SECOND} frames in a second");
            return Err(Ended::Fault(Close::new(CloseCode::Flood, reason)));
        }
        Ok(())
    }

    /// The next message. Nothing is lost if the future is dropped.
    pub async fn recv(&mut self) -> Result<Vec<u8>, Ended> {
        poll_fn(|context| self.poll_recv(context)).await
    }

    fn poll_recv(&mut self, context: &mut Context<'_>) -> Poll<Result<Vec<u8>, Ended>> {
        self.wake_with(context.waker());
        TASKS_BUFFER.with_borrow_mut(|buffer| {
            loop {
                let more = self.fill(buffer);
                let message = self.next(buffer, Instant::now())?.map(Cow::into_owned);
                if let (Some(_), Some(socket)) = (&message, self.transport.websocket()) {
                    socket.keep(buffer);
                }
                self.pipe().map_or(Ok(()), Pipe::flush).map_err(|_| Ended::Gone)?;
                match message {
                    Some(message) => return Poll::Ready(Ok(message)),
                    None if more => {}
                    None => return Poll::Pending,
                }
            }
        })
    }

    #[inline]
    pub fn send(&mut self, message: &[u8]) -> io::Result<()> {
        match &mut self.transport {
            Transport::Socket(socket) => socket.send(message),
            Transport::Datagrams(connection) => connection.send(message),
            Transport::Relayed(stream) => stream.send(message),
            Transport::Channel(Channel { outgoing, .. }) => {
                outgoing.take_if(|sender| sender.try_send(message.to_vec()).is_err());
                outgoing.as_ref().map(drop).ok_or(ErrorKind::BrokenPipe.into())
            }
        }
    }

    /// Waits for `future` while keeping the connection alive. A player who hangs up is never seated. `queued` is as for
    /// [`Self::say_waiting`].
    pub async fn attend<T>(&mut self, queued: u64, future: impl Future<Output = T>) -> Result<T, Ended> {
        let (mut future, mut reminder) = (pin!(future), pin!(sleep(WAITING_INTERVAL)));
        loop {
            tokio::select! {
                biased;
                output = &mut future => return Ok(output),
                message = self.recv() => drop(message?),
                () = &mut reminder => {
                    self.say_waiting(queued)?;
                    reminder.set(sleep(WAITING_INTERVAL));
                }
            }
        }
    }

    /// Tells the player how many are in their queue, or 0 if they are in none.
    ///
    /// A client says nothing while it waits, so a queued one is pinged. Only the node that has its socket can do that.
    pub fn say_waiting(&mut self, queued: u64) -> Result<(), Ended> {
        self.send(&Control::Waiting { players: queued }.encode()).map_err(|_| Ended::Gone)?;
        let (Some(socket), 1..) = (self.transport.websocket(), queued) else { return Ok(()) };
        match socket.ping(Instant::now()) {
            Ok(unanswered) if unanswered < ANSWER_DEADLINE => Ok(()),
            Ok(_) => Ended::refuse(CloseCode::Timeout, "nothing was heard from the client"),
            Err(_) => Err(Ended::Gone),
        }
    }

    /// Says why, and closes.
    pub fn close(mut self, close: &Close) {
        let _ = self.send(&Control::Close(close.clone()).encode());
        self.hang_up(close.code.number(), &close.reason);
    }

    /// Closes after [`Self::recv`] or [`Self::next`] failed.
    pub fn end(self, ended: &Ended) {
        match ended {
            Ended::Fault(close) => self.close(close),
            Ended::Gone => self.hang_up(1001, ""),
        }
    }

    /// Closes with a WebSocket code and no message of the protocol's.
    pub fn hang_up(mut self, code: u16, reason: &str) {
        match &mut self.transport {
            Transport::Socket(socket) => socket.close(code, reason),
            Transport::Datagrams(connection) => connection.close(code, reason),
            Transport::Relayed(stream) => stream.finish(),
            Transport::Channel(_) => return,
        }
        tokio::spawn(timeout(LINGER, self.linger()));
    }

    /// Keeps the permit, and so a stopping node, until the peer has closed too.
    async fn linger(mut self) {
        match (self.pending.take(), self.pipe()) {
            (Some(pending), Some(pipe)) => pending.hold(drain(pipe)).await.unwrap_or_default(),
            (None, Some(pipe)) => drain(pipe).await,
            (_, None) => while self.recv().await.is_ok() {},
        }
    }
}

/// Sends what is left and reads until the peer closes. Closing a socket that has unread bytes resets
/// it, and the reset could overtake the reason.
async fn drain(pipe: &mut Pipe) {
    let mut shut = false;
    poll_fn(|context| {
        pipe.wake_with(context.waker());
        if pipe.flush().is_err() {
            return Poll::Ready(());
        }
        if pipe.is_backed_up() {
            return Poll::Pending;
        }
        if !std::mem::replace(&mut shut, true) {
            pipe.shut_down();
        }
        loop {
            match pipe.read(&mut [0; 4096]) {
                Ok(1..) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Poll::Pending,
                Ok(0) | Err(_) => return Poll::Ready(()),
            }
        }
    })
    .await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_that_is_not_read_stops_taking_messages_at_its_limit() {
        let (mut connection, _sender, mut receiver) = Connection::channel();
        assert_eq!((0..).take_while(|_| connection.send(b"frame").is_ok()).count(), CHANNEL_CAPACITY);
        receiver.try_recv().unwrap();
        assert!(connection.send(b"after the gap").is_err());
    }

    #[tokio::test]
    async fn a_socket_that_is_not_read_is_dropped_at_its_limit() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stream = tokio::net::TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let mut connection = Connection::socket(
            WebSocket::new(Pipe::new(stream, None, &Default::default()), Vec::new()),
            None,
        );
        let megabyte = vec![0; 1 << 20];
        let taken = (0..100).take_while(|_| connection.send(&megabyte).is_ok()).count();
        assert!((32..64).contains(&taken), "{taken}");
        assert!(!connection.pipe().unwrap().is_backed_up() && connection.send(b"more").is_err());
    }
}
