//! One of a test room's clients, and its end of the network.

use std::any::Any;
use std::time::Duration;

use tickwire_client::internals::{Action, ClientInternals};
use tickwire_client::{Client, Event, Join, RequestError, RequestId, Status};
use tickwire_protocol::{Contract, PlayerId};
use tickwire_room::Identity;

use super::comparison::compare;
use super::network::{Direction, Network, Parcel};

const URL: &str = "the test room";

type Driver<C> = Box<dyn FnMut(&mut Client<C>, Duration)>;

/// A client of any game.
pub(super) trait Peer: Any {
    fn identity(&self) -> &Identity;
    /// Whether it has stopped, has its state, or waits for the test to say that it is ready.
    fn has_arrived(&self) -> bool;
    fn draw(&mut self, now: Duration);
    fn transmit(&mut self, wire: usize, network: &mut Network);
    fn receive(&mut self, parcel: Parcel, now: Duration);
    fn disconnected(&mut self, now: Duration);
}

pub(super) struct TestClient<C: Contract> {
    client: Client<C>,
    /// The seat that it has or last had.
    player: Option<PlayerId>,
    identity: Identity,
    received: Vec<Vec<u8>>,
    frozen_until: Duration,
    bot: Option<Driver<C>>,
    join: Join,
    greeted: bool,
}

impl<C: Contract> TestClient<C> {
    pub fn new(join: Join, identity: Identity, now: Duration) -> Self {
        let (mut client, frozen_until) = (Client::new(URL, join.clone()), Duration::ZERO);
        client.update(now);
        Self {
            client,
            player: None,
            identity,
            received: Vec::new(),
            frozen_until,
            bot: None,
            join,
            greeted: false,
        }
    }

    pub fn client(&self) -> &Client<C> {
        &self.client
    }

    pub fn client_mut(&mut self) -> &mut Client<C> {
        &mut self.client
    }

    pub fn player(&self) -> Option<PlayerId> {
        self.player
    }

    pub fn received(&self) -> &[Vec<u8>] {
        &self.received
    }

    /// It gets messages, and draws no frames until then.
    pub fn freeze_until(&mut self, until: Duration) {
        self.frozen_until = until;
    }

    /// Has `driver` run in each frame that it draws.
    pub fn drive_with(&mut self, driver: Driver<C>) {
        self.bot = Some(driver);
    }

    /// Starts again with nothing but the seat.
    pub fn reload(&mut self, now: Duration) {
        self.client = Client::new(URL, self.client.seat().into_iter().fold(self.join.clone(), Join::resume));
        self.client.update(now);
    }

    /// The reply to a request, if it is among the unread events.
    pub fn answer(&self, asked: RequestId) -> Option<Result<C::Reply, RequestError>> {
        let answer = self.client.unread_events().rev().find_map(|event| match event {
            Event::Reply { request, result } if *request == asked => Some(result.clone()),
            _ => None,
        });
        Some(answer?.and_then(|reply| reply.get().map_err(RequestError::Incompatible)))
    }
}

impl<C: Contract> Peer for TestClient<C> {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn disconnected(&mut self, now: Duration) {
        self.client.disconnected("the connection was cut", now);
    }

    fn has_arrived(&self) -> bool {
        match self.client.status() {
            Status::Connected => self.client.is_complete() || !self.client.is_ready(),
            status => matches!(status, Status::Closed(_)),
        }
    }

    fn draw(&mut self, now: Duration) {
        if self.frozen_until <= now {
            self.client.update(now);
            self.bot.iter_mut().for_each(|drive| drive(&mut self.client, now));
        }
    }

    fn transmit(&mut self, wire: usize, network: &mut Network) {
        while let Some(action) = self.client.poll_action() {
            match action {
                Action::Connect(_) if network.is_offline(wire) => {
                    self.client.disconnected("the network is down", network.now());
                }
                Action::Connect(_) => {
                    network.connect(wire);
                    self.greeted = false;
                }
                Action::Send(message) => {
                    let parcel = if self.greeted { Parcel::Message } else { Parcel::Hello };
                    network.post(wire, Direction::ToServer, parcel(message.to_vec()));
                    self.greeted = true;
                }
                Action::Disconnect => network.hang_up(wire),
            }
        }
    }

    fn receive(&mut self, parcel: Parcel, now: Duration) {
        match parcel {
            Parcel::Hello(message) | Parcel::Message(message) => {
                self.client.receive(&message, now);
                assert_eq!(self.client.stats().decode_errors, 0, "a client could not decode {message:02x?}");
                self.player = self.client.player();
                self.received.push(message);
            }
            Parcel::HangUp => self.client.disconnected("the server hung up", now),
            Parcel::Check(expected) => compare(&self.client, expected),
        }
    }
}
