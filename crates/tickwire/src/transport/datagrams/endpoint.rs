//! The thread that reads the UDP socket, lets QUIC connections in, gives each to its player, and runs their timers.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};
use std::{io, thread};

use mio::{Events, Poll, Token};
use rustc_hash::FxHashMap;
use tickwire_webtransport::quic::{
    self, ConnectionEvent, ConnectionHandle, DatagramEvent, EndpointEvent, Incoming,
};
use tickwire_webtransport::{Session, SessionEvent, server_endpoint};

use super::certificates::Certificates;
use super::handshakes::{self, HandshakePlace, Handshakes};
use super::offers::Offers;
use super::player::{Player, clock};
use super::socket::{Addressing, ReceiveBuffer, Socket};

/// While there is traffic, the thread sleeps this long between reads instead of waking for each packet.
const NAP: Duration = Duration::from_millis(1);
/// Timers run this often. None needs to be sharper, since a loss is repaired with the next tick's frame.
const SWEEP_EVERY: Duration = Duration::from_millis(10);
const ROTATION_CHECK: Duration = Duration::from_secs(60);

/// Stops the thread when it is dropped.
pub(super) struct EndpointThread {
    is_stopping: Arc<AtomicBool>,
    waker: mio::Waker,
    thread: Option<thread::JoinHandle<()>>,
}

impl Drop for EndpointThread {
    fn drop(&mut self) {
        self.is_stopping.store(true, Relaxed);
        if let (Ok(()), Some(thread)) = (self.waker.wake(), self.thread.take()) {
            let _ = thread.join();
        }
    }
}

pub(super) fn start(
    mut socket: Socket,
    offers: Arc<Offers>,
    connections_per_address: usize,
) -> io::Result<(Arc<Socket>, EndpointThread)> {
    let (poll, certificates) = (Poll::new()?, Certificates::new(SystemTime::now())?);
    socket.register(poll.registry(), Token(0))?;
    offers.set_certificates(certificates.hashes());
    let (socket, waker) = (Arc::new(socket), mio::Waker::new(poll.registry(), Token(1))?);
    let endpoint = Endpoint {
        quic: server_endpoint(certificates.config()?),
        socket: socket.clone(),
        offers,
        certificates,
        handshakes: Handshakes::new(connections_per_address),
        strangers: FxHashMap::default(),
        players: FxHashMap::default(),
        scratch: Vec::new(),
    };
    let is_stopping = Arc::new(AtomicBool::new(false));
    let stop = is_stopping.clone();
    let thread = thread::Builder::new().name("datagrams".into()).spawn(move || {
        if let Err(error) = endpoint.run(poll, &stop) {
            tracing::error!("UDP has failed: {error}; players will use WebSocket alone");
        }
    })?;
    Ok((socket, EndpointThread { is_stopping, waker, thread: Some(thread) }))
}

/// A connection that has yet to name a player.
struct Stranger {
    session: Box<Session>,
    deadline: Instant,
    place: HandshakePlace,
}

impl Stranger {
    fn must_go(&self, now: Instant) -> bool {
        now >= self.deadline || self.place.is_lost()
    }
}

struct Endpoint {
    quic: quic::Endpoint,
    socket: Arc<Socket>,
    offers: Arc<Offers>,
    certificates: Certificates,
    handshakes: Handshakes,
    strangers: FxHashMap<ConnectionHandle, Stranger>,
    /// Each holds the session with this handle.
    players: FxHashMap<ConnectionHandle, Arc<Player>>,
    scratch: Vec<u8>,
}

impl Endpoint {
    fn run(mut self, mut poll: Poll, is_stopping: &AtomicBool) -> io::Result<()> {
        let (mut events, mut inbox, socket) =
            (Events::with_capacity(2), ReceiveBuffer::default(), self.socket.clone());
        let (mut sweep_at, mut had_traffic) = (Instant::now(), false);
        while !is_stopping.load(Relaxed) {
            let may_have_more = socket.receive(&mut inbox, |envelope, packet| {
                had_traffic = true;
                self.receive(envelope, packet);
            });
            let now = Instant::now();
            if now >= sweep_at {
                sweep_at = now + SWEEP_EVERY;
                self.sweep(now)?;
            }
            if may_have_more {
                continue;
            } else if std::mem::take(&mut had_traffic) || socket.is_simulated() {
                thread::sleep(NAP);
                continue;
            }
            let is_idle = self.strangers.is_empty() && self.players.is_empty();
            match poll.poll(&mut events, Some(if is_idle { ROTATION_CHECK } else { sweep_at - now })) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    fn sweep(&mut self, now: Instant) -> io::Result<()> {
        if self.certificates.rotate(SystemTime::now())? {
            self.quic.set_server_config(Some(self.certificates.config()?));
            self.offers.set_certificates(self.certificates.hashes());
        }
        let clock = clock(now);
        let players =
            self.players.iter().filter(|(_, player)| player.is_due(clock)).map(|(&handle, _)| handle);
        let strangers = self.strangers.iter_mut().filter_map(|(&handle, stranger)| {
            (stranger.must_go(now) || stranger.session.deadline().unwrap_or(now) <= now).then_some(handle)
        });
        for handle in players.chain(strangers).collect::<Vec<_>>() {
            self.advance(handle, None);
        }
        Ok(())
    }

    fn receive(&mut self, Addressing { peer, own_ip, ecn }: Addressing, packet: &[u8]) {
        let now = Instant::now();
        self.scratch.clear();
        let response = match self.quic.handle(now, peer, own_ip, ecn, packet.into(), &mut self.scratch) {
            Some(DatagramEvent::ConnectionEvent(handle, packet)) => {
                return self.advance(handle, Some(packet));
            }
            Some(DatagramEvent::NewConnection(incoming)) => self.greet(incoming, now),
            Some(DatagramEvent::Response(response)) => Some(response),
            None => None,
        };
        if let Some(response) = response {
            self.socket.send(&response, &self.scratch[..response.size]);
        }
    }

    /// Every address is proven first, so that a forged one costs no memory or signature, and is sent less than it sent. The round
    /// trip that this takes delays nobody, as play has started on the WebSocket.
    fn greet(&mut self, incoming: Incoming, now: Instant) -> Option<quic::Transmit> {
        if !incoming.remote_address_validated() {
            let retry = self.quic.retry(incoming, &mut self.scratch);
            return retry.map_err(|error| self.quic.ignore(error.into_incoming())).ok();
        }
        let Some(place) = self.handshakes.admit(incoming.remote_address().ip()) else {
            return Some(self.quic.refuse(incoming, &mut self.scratch));
        };
        match self.quic.accept(incoming, now, &mut self.scratch, None) {
            Ok((handle, connection)) => {
                let (session, deadline) = (Box::new(Session::answer(connection)), now + handshakes::DEADLINE);
                self.strangers.insert(handle, Stranger { session, deadline, place });
                self.advance(handle, None);
                None
            }
            Err(error) => error.response,
        }
    }

    fn advance(&mut self, handle: ConnectionHandle, packet: Option<ConnectionEvent>) {
        let Some(player) = self.players.get(&handle) else { return self.advance_stranger(handle, packet) };
        let mut guard = player.lock();
        // The time is read under the lock, so that it never goes back for the session.
        let (state, now) = (&mut *guard, Instant::now());
        let Some((_, session)) = &mut state.session else { return };
        session.advance(packet, &mut self.quic, handle, now);
        let is_flood = !state.arrivals.allows(session.deliver(&mut state.repair, clock(now)), now);
        let has_ended = is_flood || session.poll_event().is_some() || state.is_gone;
        let ended = if has_ended { state.session.take() } else { None };
        if ended.is_some() {
            state.repair.set_session(false, clock(now));
        }
        player.transmit(state, &self.socket, now);
        state.wake_if_needed(now);
        drop(guard);
        if is_flood {
            self.offers.withdraw(player);
        }
        ended.into_iter().for_each(|(handle, session)| self.close(handle, *session));
    }

    fn advance_stranger(&mut self, handle: ConnectionHandle, packet: Option<ConnectionEvent>) {
        let (Some(mut stranger), now) = (self.strangers.remove(&handle), Instant::now()) else { return };
        let (must_go, session) = (stranger.must_go(now), &mut stranger.session);
        session.advance(packet, &mut self.quic, handle, now);
        match session.poll_event() {
            None if !must_go => {
                session.transmit(None, now, &mut self.scratch, |to, bytes| self.socket.send(to, bytes));
                self.strangers.insert(handle, stranger);
            }
            Some(SessionEvent::Requested { path, origin })
                if let Some(player) = self.offers.find(&path, origin.as_deref())
                    && session.accept() =>
            {
                self.seat(handle, stranger.session, player);
            }
            _ => self.close(handle, *stranger.session),
        }
    }

    /// A player's new session replaces any other.
    fn seat(&mut self, handle: ConnectionHandle, session: Box<Session>, player: Arc<Player>) {
        let mut state = player.lock();
        let replaced = state.session.replace((handle, session));
        state.repair.set_session(true, clock(Instant::now()));
        player.start();
        drop(state);
        replaced.into_iter().for_each(|(handle, session)| self.close(handle, *session));
        self.players.insert(handle, player);
        self.advance(handle, None);
    }

    fn close(&mut self, handle: ConnectionHandle, session: Session) {
        session.close(Instant::now(), |to, bytes| self.socket.send(to, bytes));
        self.players.remove(&handle);
        self.quic.handle_event(handle, EndpointEvent::drained());
    }
}

#[cfg(test)]
mod tests {
    use std::net::UdpSocket;

    use tickwire_protocol::repair::Repair;

    use super::*;
    use crate::transport::Lag;
    use crate::transport::flood::FloodMeter;
    use crate::transport::tls::cryptography;

    #[test]
    fn a_flood_of_empty_bundles_ends_the_session_and_withdraws_its_offer() {
        let socket = Socket::bind(([127, 0, 0, 1], 0).into(), Lag::default()).unwrap();
        let (server, offers) = (socket.address(), Arc::<Offers>::default());
        let _running = start(socket, offers.clone(), 1).unwrap();
        let player = Arc::new(Player::new(None));
        player.lock().arrivals = FloodMeter::new(5);
        let offer = offers.make(player.clone(), server.ip().to_string(), server.port());

        let (client, began) = (UdpSocket::bind("127.0.0.1:0").unwrap(), Instant::now());
        client.set_read_timeout(Some(NAP)).unwrap();
        let (mut quic, handle, mut session) =
            tickwire_webtransport::connect(&offer, server, cryptography().into(), began).unwrap();
        let (mut space, mut scratch) = ([0; 2048], Vec::new());
        while offers.find(&offer.path, None).is_some() {
            assert!(began.elapsed() < Duration::from_secs(30), "the offer stands");
            let (length, now) = (client.recv(&mut space).unwrap_or(0), Instant::now());
            let packet = match quic.handle(now, server, None, None, space[..length].into(), &mut scratch) {
                Some(DatagramEvent::ConnectionEvent(_, packet)) => Some(packet),
                _ => None,
            };
            session.advance(packet, &mut quic, handle, now);
            session.poll_event();
            // Each new one sends the same first probe.
            let mut repair = Repair::default();
            repair.set_session(true, 0.0);
            session.transmit(Some((&mut repair, 0.0)), now, &mut scratch, |_, bytes| {
                client.send_to(bytes, server).unwrap();
            });
        }
        assert!(player.has_started() && player.lock().session.is_none());
    }
}
