//! One QUIC connection with one WebTransport session on it.

use std::time::Instant;

use bytes::{Buf, Bytes};
use quinn_proto::{
    Connection, ConnectionEvent, ConnectionHandle, Dir, Endpoint, Event, ReadError, StreamEvent, StreamId,
    Transmit,
};
use tickwire_protocol::repair::Repair;
use url::Url;
use web_transport_proto::{ConnectError, ConnectRequest, ConnectResponse, Settings, VarInt};

/// HTTP/3's code for a close without an error.
const NO_ERROR: u32 = 0x100;
/// A request is a secret path and a few headers.
const MAX_HEAD: usize = 16 << 10;

#[derive(Debug, PartialEq, Eq)]
pub enum SessionEvent {
    /// For a server, which then calls [`Session::accept`] or [`Session::close`].
    Requested {
        path: String,
        origin: Option<String>,
    },
    /// For a client.
    Opened,
    Ended,
}

#[derive(PartialEq, Eq)]
enum Stage {
    /// A client that has yet to ask for this URL.
    Dialling(Box<Url>),
    /// With as much of the other end's request or response as has come.
    Reading(Vec<u8>),
    Requested,
    Open,
}

pub struct Session {
    connection: Connection,
    stage: Stage,
    /// The stream of the request, which names the session and lasts as long.
    stream: Option<StreamId>,
    /// The room in QUIC's queue of datagrams when it is empty.
    empty_queue: usize,
}

impl Session {
    pub fn answer(connection: Connection) -> Self {
        Self::new(connection, Stage::Reading(Vec::new()))
    }

    pub(crate) fn dial(connection: Connection, url: Url) -> Self {
        Self::new(connection, Stage::Dialling(Box::new(url)))
    }

    fn new(mut connection: Connection, stage: Stage) -> Self {
        Self { empty_queue: connection.datagrams().send_buffer_space(), connection, stage, stream: None }
    }

    pub fn is_open(&self) -> bool {
        self.stage == Stage::Open
    }

    /// Takes a packet, if there is one, and runs the timers that are due. [`Self::poll_event`] comes next.
    pub fn advance(
        &mut self,
        packet: Option<ConnectionEvent>,
        endpoint: &mut Endpoint,
        handle: ConnectionHandle,
        now: Instant,
    ) {
        if let Some(packet) = packet {
            self.connection.handle_event(packet);
        }
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.connection.handle_timeout(now);
        }
        // The owner tells the endpoint when the session is gone.
        while let Some(event) = self.connection.poll_endpoint_events() {
            if !event.is_drained()
                && let Some(answer) = endpoint.handle_event(handle, event)
            {
                self.connection.handle_event(answer);
            }
        }
    }

    /// When [`Self::advance`] is next needed.
    pub fn deadline(&mut self) -> Option<Instant> {
        self.connection.poll_timeout()
    }

    pub fn poll_event(&mut self) -> Option<SessionEvent> {
        while let Some(event) = self.connection.poll() {
            let outcome = match event {
                Event::Connected => self.send_settings().map(|()| None),
                Event::ConnectionLost { .. } => None,
                // The first of the server's streams brings its settings, which a request must wait for.
                Event::Stream(StreamEvent::Opened { dir: Dir::Uni }) => self.request().map(|()| None),
                Event::Stream(StreamEvent::Opened { dir: Dir::Bi } | StreamEvent::Readable { .. }) => {
                    self.read()
                }
                _ => continue,
            };
            if let Some(event) = outcome.unwrap_or(Some(SessionEvent::Ended)) {
                return Some(event);
            }
        }
        self.connection.is_closed().then_some(SessionEvent::Ended)
    }

    /// Here and below, `None` ends the session.
    fn write(&mut self, stream: StreamId, bytes: &[u8]) -> Option<()> {
        (self.connection.send_stream(stream).write(bytes) == Ok(bytes.len())).then_some(())
    }

    fn send_settings(&mut self) -> Option<()> {
        let (mut settings, mut bytes) = (Settings::default(), Vec::new());
        settings.enable_webtransport(1);
        settings.encode(&mut bytes);
        let stream = self.connection.streams().open(Dir::Uni)?;
        self.write(stream, &bytes)
    }

    fn request(&mut self) -> Option<()> {
        let Stage::Dialling(url) = &self.stage else { return Some(()) };
        let mut bytes = Vec::new();
        ConnectRequest::new(Url::clone(url)).encode(&mut bytes).ok()?;
        let stream = self.connection.streams().open(Dir::Bi)?;
        (self.stream, self.stage) = (Some(stream), Stage::Reading(Vec::new()));
        self.write(stream, &bytes)
    }

    fn read(&mut self) -> Option<Option<SessionEvent>> {
        let is_server = self.connection.side().is_server();
        if is_server && self.stream.is_none() {
            self.stream = self.connection.streams().accept(Dir::Bi);
        }
        let Some(stream) = self.stream else { return Some(None) };
        let mut stream = self.connection.recv_stream(stream);
        let mut chunks = stream.read(true).ok()?;
        loop {
            match (chunks.next(MAX_HEAD), &mut self.stage) {
                (Ok(Some(chunk)), Stage::Reading(head)) => head.extend_from_slice(&chunk.bytes),
                (Ok(Some(_)), _) => {}
                (Err(ReadError::Blocked), _) => break,
                (Ok(None) | Err(ReadError::Reset(_)), _) => return None,
            }
        }
        let Stage::Reading(head) = &self.stage else { return Some(None) };
        let read = if is_server {
            ConnectRequest::decode(&mut head.as_slice()).map(|ConnectRequest { url, headers, .. }| {
                let origin =
                    headers.get("origin").map(|origin| String::from_utf8_lossy(origin.as_bytes()).into());
                (Stage::Requested, SessionEvent::Requested { path: url.path().to_owned(), origin })
            })
        } else {
            ConnectResponse::decode(&mut head.as_slice()).map(|_| (Stage::Open, SessionEvent::Opened))
        };
        match read {
            Ok((stage, event)) => {
                self.stage = stage;
                Some(Some(event))
            }
            Err(ConnectError::UnexpectedEnd) if head.len() <= MAX_HEAD => Some(None),
            Err(_) => None,
        }
    }

    /// Answers the request. Returns whether the session is open.
    pub fn accept(&mut self) -> bool {
        let mut bytes = Vec::new();
        if let (Stage::Requested, Some(stream), Ok(())) =
            (&self.stage, self.stream, ConnectResponse::OK.encode(&mut bytes))
            && self.write(stream, &bytes).is_some()
        {
            self.stage = Stage::Open;
        }
        self.is_open()
    }

    /// What starts each of the session's datagrams. A client's first stream, which is the only one read, has the id 0.
    const PREFIX: VarInt = VarInt::from_u32(0);

    /// Gives `repair` the datagrams that have come. Returns how many there were, of any use or not.
    pub fn deliver(&mut self, repair: &mut Repair, clock: f64) -> usize {
        let mut count = 0;
        while let Some(mut datagram) = self.connection.datagrams().recv() {
            count += 1;
            if VarInt::decode(&mut datagram).is_ok_and(|prefix| prefix == Self::PREFIX) {
                repair.receive_datagram(datagram.chunk(), clock);
            }
        }
        count
    }

    /// Sends QUIC's own packets and, while congestion control lets each leave at once, the datagrams of `repair`. So at most one
    /// waits here, and what a slow link cannot take stays where it can still be thinned. `packet` is scratch space.
    pub fn transmit(
        &mut self,
        mut repair: Option<(&mut Repair, f64)>,
        now: Instant,
        packet: &mut Vec<u8>,
        mut send: impl FnMut(&Transmit, &[u8]),
    ) {
        loop {
            if let Some((repair, clock)) = &mut repair
                && self.is_open()
                && !self.is_full()
            {
                packet.clear();
                Self::PREFIX.encode(packet);
                if repair.poll_datagram(*clock, packet) {
                    // A peer that takes no datagram of this size is one that loses it.
                    let _ = self.connection.datagrams().send(Bytes::copy_from_slice(packet), true);
                }
            }
            packet.clear();
            let Some(transmit) = self.connection.poll_transmit(now, 1, packet) else { return };
            send(&transmit, &packet[..transmit.size]);
        }
    }

    /// Whether a datagram waits for congestion control. A packet or [`Self::deadline`] ends that.
    pub fn is_full(&mut self) -> bool {
        self.connection.datagrams().send_buffer_space() < self.empty_queue
    }

    /// Says goodbye once. A peer that misses it finds out from the silence.
    pub fn close(mut self, now: Instant, send: impl FnMut(&Transmit, &[u8])) {
        self.connection.close(now, NO_ERROR.into(), Bytes::new());
        self.transmit(None, now, &mut Vec::new(), send);
    }
}
