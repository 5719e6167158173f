//! A WebTransport session on a UDP socket of its own.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll};
use std::time::Instant;

use socket2::SockRef;
use tickwire_protocol::repair::{Offer, Repair};
use tickwire_webtransport::quic::{ConnectionHandle, DatagramEvent, Endpoint, Transmit};
use tickwire_webtransport::{Session, SessionEvent, connect};
use tokio::io::ReadBuf;
use tokio::net::UdpSocket;

use super::websocket::cryptography;

/// More than the server ever sends in one packet.
const MAX_PACKET: usize = 1500;
/// The most packets read in one go, so that a flood cannot keep a frame from being drawn.
const BATCH: usize = 128;

pub(super) struct UdpSession {
    socket: UdpSocket,
    endpoint: Endpoint,
    handle: ConnectionHandle,
    /// `None` only while it is dropped.
    session: Option<Session>,
    scratch: Vec<u8>,
}

impl UdpSession {
    /// The socket is tied to no interface, so that the session carries on when the device changes network.
    pub fn connect(offer: &Offer, server: SocketAddr, now: Instant) -> io::Result<Self> {
        let own: IpAddr = match (server.ip().is_loopback(), server.is_ipv4()) {
            (true, true) => Ipv4Addr::LOCALHOST.into(),
            (true, false) => Ipv6Addr::LOCALHOST.into(),
            (false, true) => Ipv4Addr::UNSPECIFIED.into(),
            (false, false) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let socket = std::net::UdpSocket::bind((own, 0))?;
        socket.set_nonblocking(true)?;
        let (endpoint, handle, session) =
            connect(offer, server, cryptography(), now).map_err(io::Error::other)?;
        Ok(Self {
            socket: UdpSocket::from_std(socket)?,
            endpoint,
            handle,
            session: Some(session),
            scratch: Vec::new(),
        })
    }

    pub fn deadline(&mut self) -> Option<Instant> {
        self.session.as_mut()?.deadline()
    }

    pub fn is_full(&mut self) -> bool {
        self.session.as_mut().is_some_and(Session::is_full)
    }

    /// Passes datagrams to and from `repair`, whose time is `clock`, unless there is an event first.
    pub fn run(
        &mut self,
        repair: &mut Repair,
        clock: f64,
        now: Instant,
        context: &mut Context<'_>,
    ) -> Option<SessionEvent> {
        let (session, mut space) = (self.session.as_mut()?, [0; MAX_PACKET]);
        for count in 1..=BATCH {
            let mut packet = ReadBuf::new(&mut space);
            let Poll::Ready(from) = self.socket.poll_recv_from(context, &mut packet) else { break };
            self.scratch.clear();
            if let Ok(from) = from
                && let Some(DatagramEvent::ConnectionEvent(_, packet)) =
                    self.endpoint.handle(now, from, None, None, packet.filled().into(), &mut self.scratch)
            {
                session.advance(Some(packet), &mut self.endpoint, self.handle, now);
                session.deliver(repair, clock);
            }
            if count == BATCH {
                context.waker().wake_by_ref();
            }
        }
        session.advance(None, &mut self.endpoint, self.handle, now);
        let event = session.poll_event();
        // What has come is read first, so that the answer to it can carry its acknowledgement.
        if event.is_none() && !repair.has_unread() {
            session.transmit(Some((repair, clock)), now, &mut self.scratch, sender(&self.socket));
        }
        event
    }
}

/// A packet that the system will not take is a lost one, as happens between two networks.
fn sender(socket: &UdpSocket) -> impl FnMut(&Transmit, &[u8]) {
    move |to, bytes| _ = SockRef::from(socket).send_to(bytes, &to.destination.into())
}

impl Drop for UdpSession {
    fn drop(&mut self) {
        if let Some(session) = self.session.take() {
            session.close(Instant::now(), sender(&self.socket));
        }
    }
}
