use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::Bytes;
use tickwire_protocol::repair::{Offer, Repair};
use tickwire_webtransport::SessionEvent;
use tokio::time::{Sleep, sleep_until};

use super::WebSocket;
use super::udp::UdpSession;
use crate::transport::Transport;

/// The pause before another session is tried, which doubles up to the longest.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// As for a WebSocket's message.
const MAX_MESSAGE: usize = 64 << 20;

/// Starts on a WebSocket, and moves to datagrams while they work. A lost packet then costs one tick.
#[derive(Default)]
pub struct Datagrams {
    websocket: WebSocket,
    /// From the server's offer on.
    layer: Option<Box<DatagramLayer>>,
}

/// All that follows an offer, beside any stream of messages. It is called inside a tokio runtime.
pub struct DatagramLayer {
    offer: Offer,
    /// The other end of the WebSocket.
    peer: Option<SocketAddr>,
    repair: Repair,
    attempt: Attempt,
    pause: Duration,
    started: Instant,
    alarm: Pin<Box<Sleep>>,
}

enum Attempt {
    Pausing(Instant),
    Resolving(Pin<Box<dyn Future<Output = io::Result<SocketAddr>> + Send>>),
    Running(Box<UdpSession>),
}

impl Datagrams {
    /// Beside a WebSocket with settings of your own.
    pub fn beside(websocket: WebSocket) -> Self {
        Self { websocket, layer: None }
    }
}

impl Transport for Datagrams {
    fn connect(&mut self, url: &str) {
        self.layer = None;
        let url = url.split('#').next().unwrap_or(url);
        self.websocket.connect(&format!(
            "{url}{}{}",
            if url.contains('?') { '&' } else { '?' },
            Offer::QUERY
        ));
    }

    fn send(&mut self, message: &[u8]) {
        match &mut self.layer {
            Some(layer) => layer.send(message),
            None => self.websocket.send(message),
        }
    }

    fn disconnect(&mut self) {
        self.layer = None;
        self.websocket.disconnect();
    }

    fn is_opening(&self) -> bool {
        self.websocket.is_opening()
    }

    fn datagram_loss(&self) -> Option<f64> {
        self.layer.as_ref()?.loss()
    }

    fn poll_message(&mut self, context: &mut Context<'_>) -> Poll<Result<Bytes, String>> {
        loop {
            if let Some(layer) = &mut self.layer {
                return layer.poll_message(&mut self.websocket, context);
            }
            let message = ready!(self.websocket.poll_message(context))?;
            match Offer::decode(&message).map_err(|error| error.to_string())? {
                Some(offer) => self.layer = Some(Box::new(DatagramLayer::new(offer, self.websocket.peer()))),
                None => return Poll::Ready(Ok(message)),
            }
        }
    }
}

impl DatagramLayer {
    /// Without a `peer`, the offer must have a host and a port.
    pub fn new(offer: Offer, peer: Option<SocketAddr>) -> Self {
        let started = Instant::now();
        let (attempt, alarm) = (Attempt::Pausing(started), Box::pin(sleep_until(started.into())));
        Self { offer, peer, repair: Repair::default(), attempt, pause: FIRST_PAUSE, started, alarm }
    }

    fn clock(&self, now: Instant) -> f64 {
        (now - self.started).as_secs_f64() * 1000.0
    }

    /// Queues a message, which the next poll sends by the path in use.
    pub fn send(&mut self, message: &[u8]) {
        self.repair.send(message, self.clock(Instant::now()));
    }

    /// The recent share of datagrams that were lost, while they are in use.
    pub fn loss(&self) -> Option<f64> {
        self.repair.uses_datagrams().then(|| self.repair.loss())
    }

    /// Has the WebSocket take all that has not been acknowledged.
    pub fn finish(&mut self, websocket: &mut dyn Transport) {
        let clock = self.clock(Instant::now());
        self.repair.set_session(false, clock);
        self.write_stream(websocket, clock);
    }

    fn write_stream(&mut self, websocket: &mut dyn Transport, clock: f64) {
        while let Some(bytes) = self.repair.poll_stream(clock) {
            websocket.send(&bytes);
        }
    }

    /// Sends what is due, and gives the next message from either path.
    pub fn poll_message(
        &mut self,
        websocket: &mut dyn Transport,
        context: &mut Context<'_>,
    ) -> Poll<Result<Bytes, String>> {
        loop {
            if let Some(message) = self.repair.next_message(MAX_MESSAGE).map_err(|error| error.to_string())? {
                return Poll::Ready(Ok(message.into()));
            }
            let now = Instant::now();
            let clock = self.clock(now);
            self.run_attempt(context, now);
            self.write_stream(websocket, clock);
            if self.repair.has_unread() {
                continue;
            }
            if let Poll::Ready(bytes) = websocket.poll_message(context)? {
                if self.repair.receive_stream(&bytes, clock).map_err(|error| error.to_string())? {
                    return Poll::Ready(Ok(bytes));
                }
            } else {
                ready!(self.poll_alarm(context));
            }
        }
    }

    fn run_attempt(&mut self, context: &mut Context<'_>, now: Instant) {
        let clock = self.clock(now);
        loop {
            let next = match &mut self.attempt {
                Attempt::Pausing(until) if now < *until => return,
                Attempt::Pausing(_) => {
                    Some(Attempt::Resolving(Box::pin(resolve(self.offer.clone(), self.peer))))
                }
                Attempt::Resolving(address) => {
                    let Poll::Ready(address) = address.as_mut().poll(context) else { return };
                    let session = address.and_then(|address| UdpSession::connect(&self.offer, address, now));
                    session.ok().map(|session| Attempt::Running(Box::new(session)))
                }
                Attempt::Running(session) => match session.run(&mut self.repair, clock, now, context) {
                    None => return,
                    Some(SessionEvent::Opened) => {
                        self.pause = FIRST_PAUSE;
                        self.repair.set_session(true, clock);
                        continue;
                    }
                    Some(_) => None,
                },
            };
            self.attempt = next.unwrap_or_else(|| {
                let until = now + self.pause;
                self.repair.set_session(false, clock);
                self.pause = LONGEST_PAUSE.min(self.pause * 2);
                Attempt::Pausing(until)
            });
        }
    }

    fn poll_alarm(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let (own, is_full) = match &mut self.attempt {
            Attempt::Pausing(until) => (Some(*until), false),
            Attempt::Resolving(_) => (None, false),
            Attempt::Running(session) => (session.deadline(), session.is_full()),
        };
        let repair = if is_full { self.repair.stream_deadline() } else { self.repair.deadline() };
        let repair = repair.is_finite().then(|| self.started + Duration::from_millis(repair.ceil() as u64));
        let Some(deadline) = own.into_iter().chain(repair).min() else { return Poll::Pending };
        // An alarm that is early costs one wake; resetting it for each message would cost more.
        if deadline < self.alarm.deadline().into_std() || self.alarm.is_elapsed() {
            self.alarm.as_mut().reset(deadline.into());
        }
        self.alarm.as_mut().poll(context)
    }
}

async fn resolve(Offer { host, port, .. }: Offer, peer: Option<SocketAddr>) -> io::Result<SocketAddr> {
    let port = if port == 0 { peer.map_or(0, |peer| peer.port()) } else { port };
    if let (Some(mut peer), "") = (peer, &*host) {
        peer.set_port(port);
        return Ok(peer);
    }
    let wants_ipv4 = peer.is_none_or(|peer| peer.is_ipv4());
    let addresses = tokio::net::lookup_host(format!("{host}:{port}")).await?;
    addresses.min_by_key(|address| address.is_ipv4() != wants_ipv4).ok_or(io::ErrorKind::NotFound.into())
}
