//! The wires between a test room and its clients.

mod datagrams;
mod link;

use std::collections::VecDeque;
use std::time::Duration;

use tickwire_protocol::{Close, Control};
use tickwire_room::Rng;
use tickwire_room::host::{ConnectionId, EntityReport, Outbox};

use self::datagrams::Datagrams;
pub use self::link::Link;

pub(super) enum Parcel {
    Hello(Vec<u8>),
    Message(Vec<u8>),
    HangUp,
    /// What the client must hold once it has had everything before this.
    Check(Vec<EntityReport>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Direction {
    ToServer,
    ToClient,
}

/// One client's network.
#[derive(Default)]
struct Wire {
    link: Link,
    connection: Option<ConnectionId>,
    stalled_until: Duration,
    offline_until: Duration,
    queues: [VecDeque<(Duration, ConnectionId, Parcel)>; 2],
    /// From the first message that the connection sends on a link with faults.
    datagrams: Option<Box<Datagrams>>,
    /// The connection's parcels that are in `datagrams`, or behind one that is.
    in_repair: [VecDeque<Parcel>; 2],
}

impl Parcel {
    /// What datagrams carry. Any other parcel only keeps its place in the order.
    fn message(&self) -> Option<&[u8]> {
        if let Self::Message(message) = self {
            Some(message).filter(|bytes| !bytes.is_empty()).map(Vec::as_slice)
        } else {
            None
        }
    }
}

impl Wire {
    /// Loses whatever is in flight, and returns the connections that the server may still have.
    fn cut(&mut self) -> Vec<ConnectionId> {
        (self.datagrams, self.in_repair) = Default::default();
        let in_flight = self.queues.iter_mut().flat_map(|queue| queue.drain(..));
        in_flight.map(|(_, connection, _)| connection).chain(self.connection.take()).collect()
    }

    fn awaits_check(&self) -> bool {
        let side = Direction::ToClient as usize;
        let mut parcels = self.queues[side].iter().map(|(.., parcel)| parcel).chain(&self.in_repair[side]);
        parcels.any(|parcel| matches!(parcel, Parcel::Check(_)))
    }

    /// Has the WebSocket bring all that datagrams have not, as an end does before it hangs up.
    fn end_datagrams(&mut self, connection: ConnectionId, due: Duration) {
        self.datagrams = None;
        for (queue, parcels) in self.queues.iter_mut().zip(&mut self.in_repair) {
            queue.extend(parcels.drain(..).map(|parcel| (due, connection, parcel)));
        }
    }

    fn run_datagrams(&mut self, now: Duration, rng: &mut Rng) {
        let (Some(datagrams), Some(connection)) = (&mut self.datagrams, self.connection) else { return };
        for (side, message) in datagrams.run(self.link, now < self.stalled_until, now, rng) {
            let parcels = &mut self.in_repair[side];
            assert_eq!(
                parcels.front().and_then(Parcel::message),
                Some(&*message),
                "a message was not repaired"
            );
            let behind = parcels.iter().skip(1).take_while(|parcel| parcel.message().is_none()).count();
            self.queues[side].extend(parcels.drain(..=behind).map(|parcel| (now, connection, parcel)));
        }
    }
}

pub(super) struct Network {
    wires: Vec<Wire>,
    now: Duration,
    rng: Rng,
    last_connection: u64,
}

impl Network {
    pub fn new(seed: u64) -> Self {
        Self { wires: Vec::new(), now: Duration::ZERO, rng: Rng::new(seed), last_connection: 0 }
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    /// All that is due by then must have been [taken](Self::next).
    pub fn set_now(&mut self, now: Duration) {
        self.now = now;
    }

    pub fn random(&mut self) -> u64 {
        self.rng.range(0..u64::MAX)
    }

    pub fn add_wire(&mut self, link: Link) {
        self.wires.push(Wire { link, ..Wire::default() });
    }

    pub fn set_link(&mut self, wire: usize, link: Link) {
        self.wires[wire].link = link;
    }

    /// From now, nothing passes either way for this long.
    pub fn stall(&mut self, wire: usize, duration: Duration) {
        self.wires[wire].stalled_until = self.now + duration;
    }

    pub fn is_stalled(&self, wire: usize) -> bool {
        self.wires[wire].stalled_until > self.now
    }

    /// From now, no new connection can be made for this long.
    pub fn take_offline(&mut self, wire: usize, duration: Duration) {
        self.wires[wire].offline_until = self.now + duration;
    }

    pub fn is_offline(&self, wire: usize) -> bool {
        self.wires[wire].offline_until > self.now
    }

    pub fn connection(&self, wire: usize) -> Option<ConnectionId> {
        self.wires[wire].connection
    }

    /// Ends the connection from the client's side.
    pub fn hang_up(&mut self, wire: usize) {
        self.post(wire, Direction::ToServer, Parcel::HangUp);
        self.wires[wire].connection = None;
    }

    /// See [`Wire::cut`].
    pub fn cut(&mut self, wire: usize) -> Vec<ConnectionId> {
        self.wires[wire].cut()
    }

    pub fn awaits_checks(&self) -> bool {
        self.wires.iter().any(Wire::awaits_check)
    }

    pub fn longest_round_trip(&self) -> Duration {
        self.wires.iter().map(|wire| wire.link.longest_round_trip()).max().unwrap_or_default()
    }

    pub fn connect(&mut self, wire: usize) {
        self.last_connection += 1;
        let wire = &mut self.wires[wire];
        (wire.datagrams, wire.in_repair) = Default::default();
        wire.connection = Some(ConnectionId(self.last_connection));
    }

    pub fn post(&mut self, wire: usize, direction: Direction, parcel: Parcel) {
        let wire = &mut self.wires[wire];
        let Some(connection) = wire.connection else { return };
        // A check must not change the run that it checks.
        let trip =
            if matches!(parcel, Parcel::Check(_)) { Duration::ZERO } else { wire.link.trip(&mut self.rng) };
        let side = direction as usize;
        if matches!(parcel, Parcel::HangUp) {
            wire.end_datagrams(connection, self.now + trip);
        } else if let Some(message) = parcel.message()
            && (wire.datagrams.is_some() || wire.link.faults().is_some())
        {
            wire.datagrams
                .get_or_insert_with(|| Box::new(Datagrams::new(self.now)))
                .send(side, message, self.now);
            return wire.in_repair[side].push_back(parcel);
        } else if !wire.in_repair[side].is_empty() {
            return wire.in_repair[side].push_back(parcel);
        }
        wire.queues[side].push_back((self.now + trip, connection, parcel));
    }

    /// Takes the next parcel that arrives by `until`, and moves the clock to its arrival.
    pub fn next(&mut self, until: Duration) -> Option<(usize, Direction, ConnectionId, Parcel)> {
        loop {
            // An event with no direction is a turn for the wire's datagrams.
            let events = self.wires.iter().enumerate().flat_map(|(index, wire)| {
                let head = move |direction| {
                    let due = wire.queues[direction as usize].front()?.0.max(wire.stalled_until);
                    Some((due, index, Some(direction)))
                };
                let turn =
                    wire.datagrams.as_ref().map(|datagrams| (datagrams.due(wire.stalled_until), index, None));
                [Direction::ToServer, Direction::ToClient].into_iter().filter_map(head).chain(turn)
            });
            let (due, wire, direction) = events.min().filter(|&(due, ..)| due <= until)?;
            self.now = self.now.max(due);
            let Some(direction) = direction else {
                self.wires[wire].run_datagrams(self.now, &mut self.rng);
                continue;
            };
            let (_, connection, parcel) = self.wires[wire].queues[direction as usize].pop_front()?;
            return Some((wire, direction, connection, parcel));
        }
    }

    fn reply(&mut self, to: ConnectionId, parcel: Parcel) {
        if let Some(wire) = self.wires.iter().position(|wire| wire.connection == Some(to)) {
            self.post(wire, Direction::ToClient, parcel);
        }
    }
}

impl Outbox for Network {
    fn send(&mut self, to: ConnectionId, message: &[u8]) {
        self.reply(to, Parcel::Message(message.to_vec()));
    }

    fn close(&mut self, to: ConnectionId, close: &Close) {
        self.reply(to, Parcel::Message(Control::Close(close.clone()).encode()));
        self.reply(to, Parcel::HangUp);
    }
}
