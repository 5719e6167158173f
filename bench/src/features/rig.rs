//! A room with no sockets, whose clients acknowledge each frame without reading it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tickwire::prelude::*;
use tickwire_protocol::packet::{Acknowledgement, Item, SEEN_PER_TICK, Stamp};
use tickwire_protocol::{Close, Hello};
use tickwire_room::host::{Blueprint, ConnectionId, Machine, Newcomer, Outbox, Setup};

const WARM_UP: u32 = 30;
const MEASURED: u32 = 60;

#[derive(Default)]
struct Sink {
    bytes: usize,
    closed: Option<Close>,
}

impl Outbox for Sink {
    fn send(&mut self, _: ConnectionId, message: &[u8]) {
        self.bytes += std::hint::black_box(message).len();
    }

    fn close(&mut self, _: ConnectionId, close: &Close) {
        self.closed = Some(close.clone());
    }
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    pub bytes: usize,
}

pub struct Rig {
    pub blueprint: Blueprint,
    pub machine: Machine,
    sink: Sink,
    /// Each client's next packet.
    packets: Vec<Vec<u8>>,
    /// An input for every client to send on every tick.
    pub input: Option<Vec<u8>>,
    /// Commands, of which each packet has one at random if there are any.
    pub commands: Vec<Vec<u8>>,
    rng: Rng,
}

impl Rig {
    pub fn new<G: Game + Clone + Sync>(game: G, players: u32) -> Result<Self> {
        let blueprint = Blueprint::new("features", move || game.clone());
        let machine = blueprint.create(Setup::default())?;
        let mut rig = Self {
            blueprint,
            machine,
            sink: Sink::default(),
            packets: Vec::new(),
            input: None,
            commands: Vec::new(),
            rng: Rng::new(1),
        };
        (0..players).for_each(|_| rig.join());
        Ok(rig)
    }

    pub fn join(&mut self) {
        let connection = ConnectionId(self.packets.len() as u64);
        let newcomer = Newcomer { hello: &Hello::new("features"), identity: Identity::default(), secret: 0 };
        self.machine.connect(connection, newcomer, Default::default(), &mut self.sink);
        let mut ready = Vec::new();
        Acknowledgement { tick: Tick(0), calls: 0 }.write(&mut ready);
        Item::Ready { scene: 0 }.write(&mut ready);
        self.machine.receive(connection, &ready, Duration::ZERO, &mut self.sink);
        self.packets.push(ready);
    }

    /// One tick, with the packets that come before it.
    pub fn tick(&mut self) -> Result<Cost> {
        let now = self.machine.now();
        for packet in &mut self.packets {
            packet.clear();
            Acknowledgement { tick: now, calls: u32::MAX.into() }.write(packet);
            let stamp = Stamp { scene: 0, seen: (now - 4).0 * SEEN_PER_TICK + 7 };
            if let Some(value) = self.rng.pick(&self.commands) {
                Item::Command { stamp, value }.write(packet);
            }
            if let Some(value) = &self.input {
                Item::Input { stamp, number: now.0 + 1, value }.write(packet);
            }
        }
        let (bytes, started) = (self.sink.bytes, Instant::now());
        // Without inputs, a client sends about every third tick.
        let senders = (0..)
            .zip(&self.packets)
            .filter(|(client, _)| self.input.is_some() || (client + now.0).is_multiple_of(3));
        for (client, packet) in senders {
            self.machine.receive(ConnectionId(client), packet, Duration::ZERO, &mut self.sink);
        }
        self.machine.tick(Duration::ZERO, &mut self.sink);
        let time = started.elapsed();
        ensure!(self.sink.closed.is_none(), "a client was closed: {:?}", self.sink.closed);
        Ok(Cost { time, bytes: self.sink.bytes - bytes })
    }

    /// The median time of a steady tick, and the mean bytes that it sends each client.
    pub fn steady(&mut self) -> Result<Cost> {
        (0..WARM_UP).try_for_each(|_| self.tick().map(drop))?;
        let mut costs = (0..MEASURED).map(|_| self.tick()).collect::<Result<Vec<_>>>()?;
        costs.sort_by_key(|cost| cost.time);
        let bytes = costs.iter().map(|cost| cost.bytes).sum::<usize>() / costs.len() / self.packets.len();
        Ok(Cost { time: costs[costs.len() / 2].time, bytes })
    }
}
