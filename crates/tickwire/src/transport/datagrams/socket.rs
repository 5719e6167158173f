//! The node's UDP socket, on which any thread sends, and the bad link that `--lag` and `--loss` put before it.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, ErrorKind, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Instant;

use mio::{Interest, Registry, Token};
use parking_lot::Mutex;
use quinn_udp::{BATCH_SIZE, EcnCodepoint, RecvMeta, UdpSocketState};
use socket2::{Domain, Type};
use tickwire_room::Rng;
use tickwire_webtransport::quic::{self, Transmit};

use crate::transport::Lag;

/// The kernel may join a sender's packets, up to this.
const MAX_READ: usize = 64 << 10;
/// Asked of the kernel, which may give less. A tick's frames, and then their acknowledgements, come all at once.
const KERNEL_BUFFER: usize = 8 << 20;

/// A packet's other end, and what the IP layer adds.
#[derive(Clone, Copy)]
pub(super) struct Addressing {
    pub peer: SocketAddr,
    pub own_ip: Option<IpAddr>,
    pub ecn: Option<quic::EcnCodepoint>,
}

pub(super) struct Socket {
    socket: mio::net::UdpSocket,
    state: UdpSocketState,
    address: SocketAddr,
    simulation: Option<Mutex<SimulatedFaults>>,
}

/// Space for one read.
pub(super) struct ReceiveBuffer(Vec<u8>);

impl Default for ReceiveBuffer {
    fn default() -> Self {
        Self(vec![0; BATCH_SIZE * MAX_READ])
    }
}

fn bind(address: SocketAddr) -> io::Result<std::net::UdpSocket> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    if address.ip() == Ipv6Addr::UNSPECIFIED {
        socket.set_only_v6(false)?;
    }
    socket.bind(&address.into())?;
    socket.set_nonblocking(true)?;
    let _ = (socket.set_recv_buffer_size(KERNEL_BUFFER), socket.set_send_buffer_size(KERNEL_BUFFER));
    Ok(socket.into())
}

impl Socket {
    /// An unspecified address stands for both families, as it does for TCP.
    pub fn bind(address: SocketAddr, lag: Lag) -> io::Result<Self> {
        let socket =
            match address.ip().is_unspecified().then(|| bind((Ipv6Addr::UNSPECIFIED, address.port()).into()))
            {
                None => bind(address),
                Some(Err(error)) if error.kind() != ErrorKind::AddrInUse => {
                    bind((Ipv4Addr::UNSPECIFIED, address.port()).into())
                }
                Some(outcome) => outcome,
            }?;
        Ok(Self {
            state: UdpSocketState::new((&socket).into())?,
            address: socket.local_addr()?,
            socket: mio::net::UdpSocket::from_std(socket),
            simulation: (lag != Lag::default()).then(|| Mutex::new(SimulatedFaults::new(lag))),
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn register(&mut self, registry: &Registry, token: Token) -> io::Result<()> {
        registry.register(&mut self.socket, token, Interest::READABLE)
    }

    /// Whether packets may be due without an event.
    pub fn is_simulated(&self) -> bool {
        self.simulation.is_some()
    }

    pub fn send(&self, transmit: &Transmit, bytes: &[u8]) {
        let envelope = Addressing { peer: transmit.destination, own_ip: transmit.src_ip, ecn: transmit.ecn };
        match &self.simulation {
            None => self.send_now(envelope, bytes),
            Some(simulation) => simulation.lock().hold(Way::Out, envelope, bytes),
        }
    }

    /// A packet that the kernel will not take is a lost one.
    fn send_now(&self, Addressing { peer, own_ip, ecn }: Addressing, contents: &[u8]) {
        let ecn = ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8));
        let transmit =
            quinn_udp::Transmit { destination: peer, ecn, contents, segment_size: None, src_ip: own_ip };
        let _ = self.state.try_send((&self.socket).into(), &transmit);
    }

    /// Reads one batch. Returns whether there may be more.
    pub fn receive(&self, inbox: &mut ReceiveBuffer, mut handle: impl FnMut(Addressing, &[u8])) -> bool {
        let mut spaces = inbox.0.chunks_mut(MAX_READ).map(IoSliceMut::new);
        let mut buffers: [_; BATCH_SIZE] =
            std::array::from_fn(|_| spaces.next().expect("an inbox holds a batch"));
        let mut metas = [RecvMeta::default(); BATCH_SIZE];
        let read = self.socket.try_io(|| self.state.recv((&self.socket).into(), &mut buffers, &mut metas));
        for (meta, buffer) in metas.iter().zip(&buffers).take(*read.as_ref().unwrap_or(&0)) {
            let ecn = meta.ecn.and_then(|ecn| quic::EcnCodepoint::from_bits(ecn as u8));
            let envelope = Addressing { peer: meta.addr, own_ip: meta.dst_ip, ecn };
            for packet in buffer[..meta.len].chunks(meta.stride.max(1)) {
                match &self.simulation {
                    None => handle(envelope, packet),
                    Some(simulation) => simulation.lock().hold(Way::In, envelope, packet),
                }
            }
        }
        while let Some((way, envelope, packet)) =
            self.simulation.as_ref().and_then(|held| held.lock().next_due())
        {
            if way == Way::In { handle(envelope, &packet) } else { self.send_now(envelope, &packet) }
        }
        // Windows reports here that an earlier packet was refused.
        read.map_or_else(|error| error.kind() == ErrorKind::ConnectionReset, |_| true)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Way {
    In,
    Out,
}

struct SimulatedFaults {
    lag: Lag,
    rng: Rng,
    /// The paths whose last packet was lost.
    losing: HashSet<(Way, SocketAddr)>,
    /// By when each is due, and then by when it came.
    held: BTreeMap<(Instant, u64), (Way, Addressing, Vec<u8>)>,
    count: u64,
}

impl SimulatedFaults {
    /// Packets past this many are lost, as in a router's queue.
    const CAPACITY: usize = 100_000;

    fn new(lag: Lag) -> Self {
        Self {
            lag,
            rng: Rng::new(fastrand::u64(..)),
            losing: HashSet::new(),
            held: BTreeMap::new(),
            count: 0,
        }
    }

    fn hold(&mut self, way: Way, envelope: Addressing, packet: &[u8]) {
        let mut was_lost = self.losing.remove(&(way, envelope.peer));
        for delay in self.lag.faults.delays(&mut was_lost, &mut self.rng) {
            if self.held.len() < Self::CAPACITY {
                self.count += 1;
                self.held.insert(
                    (Instant::now() + self.lag.trip() + delay, self.count),
                    (way, envelope, packet.to_vec()),
                );
            }
        }
        if was_lost && self.losing.len() < Self::CAPACITY {
            self.losing.insert((way, envelope.peer));
        }
    }

    fn next_due(&mut self) -> Option<(Way, Addressing, Vec<u8>)> {
        self.held.first_entry().filter(|first| first.key().0 <= Instant::now()).map(|first| first.remove())
    }
}
