//! A node, its clients and the network between them.

use std::time::Duration;

use tickwire_room::host::ConnectionId;

use super::client::Peer;
use super::network::{Direction, Link, Network, Parcel};
use super::node::{TestJoin, TestNode};

/// The virtual time after which a condition is taken never to hold.
pub(super) const PATIENCE: Duration = Duration::from_secs(600);

pub(super) struct Simulation<P: ?Sized> {
    pub node: TestNode,
    pub network: Network,
    /// In the order of the network's wires.
    pub peers: Vec<Box<P>>,
}

impl<P: Peer + ?Sized> Simulation<P> {
    pub fn new(node: TestNode, seed: u64) -> Self {
        Self { node, network: Network::new(seed), peers: Vec::new() }
    }

    pub fn add(&mut self, peer: Box<P>, link: Link) -> usize {
        self.network.add_wire(link);
        self.peers.push(peer);
        self.peers.len() - 1
    }

    /// Sends what the clients have, and moves the clock on.
    pub fn advance(&mut self, duration: Duration) {
        (0..self.peers.len()).for_each(|peer| self.peers[peer].transmit(peer, &mut self.network));
        let now = self.network.now() + duration;
        self.deliver(now);
        self.network.set_now(now);
    }

    pub fn draw(&mut self) {
        for (index, peer) in self.peers.iter_mut().enumerate() {
            peer.draw(self.network.now());
            peer.transmit(index, &mut self.network);
        }
    }

    pub fn deliver(&mut self, until: Duration) {
        while let Some((peer, direction, connection, parcel)) = self.network.next(until) {
            if direction == Direction::ToServer {
                self.reach_server(peer, connection, parcel);
            } else if self.network.connection(peer) == Some(connection) {
                self.peers[peer].receive(parcel, self.network.now());
                self.peers[peer].transmit(peer, &mut self.network);
            }
        }
    }

    fn reach_server(&mut self, peer: usize, connection: ConnectionId, parcel: Parcel) {
        match parcel {
            Parcel::Hello(hello) => {
                let hello = serde_json::from_slice(&hello).expect("a client's hello is well formed");
                let (secret, identity) = (self.network.random().into(), self.peers[peer].identity().clone());
                self.node.hello(TestJoin { connection, hello, identity, secret }, &mut self.network);
            }
            Parcel::Message(packet) => {
                self.node.receive(connection, &packet, self.network.now(), &mut self.network)
            }
            Parcel::HangUp | Parcel::Check(_) => self.node.disconnect(connection),
        }
    }

    /// Drops a client's connection with whatever is in flight.
    pub fn sever(&mut self, peer: usize) {
        self.network.cut(peer).into_iter().for_each(|connection| self.node.disconnect(connection));
        self.peers[peer].disconnected(self.network.now());
    }

    pub fn sever_all(&mut self) {
        (0..self.peers.len()).for_each(|peer| self.sever(peer));
    }
}
