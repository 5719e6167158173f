//! Drives a client over a real connection.

use std::ops::{Deref, DerefMut};
use std::task::{Context, Poll, Waker};

#[cfg(not(target_family = "wasm"))]
use tickwire_protocol::{Close, CloseCode};
use tickwire_protocol::{Contract, Transfer};

#[cfg(not(target_family = "wasm"))]
use crate::events::Event;
use crate::join::Join;
use crate::platform::{Handle, Instant, Preferred, runtime};
use crate::room::{Client, ClientInternals};
use crate::room_core::Action;
use crate::session::Status;
use crate::transport::Transport;

/// The most messages handled in one go, so that a fast server cannot keep a frame from being drawn.
const BATCH: usize = 256;

/// A [`Client`] with a transport and a clock. It dereferences to the client, and resumes by itself.
///
/// A game loop calls [`poll`](Self::poll) once a frame, and async code awaits [`next_event`](Self::next_event).
///
/// ```no_run
/// use tickwire_client::{Connection, Join, Untyped};
///
/// let mut room = Connection::<Untyped>::open("ws://127.0.0.1:3000/ws", Join::new("balls"));
/// loop {
///     room.poll();
///     while let Some(event) = room.poll_event() {
///         println!("{event:?}");
///     }
///     std::thread::sleep(std::time::Duration::from_millis(16));
/// }
/// ```
pub struct Connection<G: Contract> {
    client: Client<G>,
    url: String,
    transport: Box<dyn Transport>,
    runtime: Handle,
    started: Instant,
    #[cfg(not(target_family = "wasm"))]
    alarm: std::pin::Pin<Box<tokio::time::Sleep>>,
}

impl<G: Contract> Connection<G> {
    /// Starts to join over a WebSocket, which moves to datagrams if they work, and returns at once. It needs no async runtime.
    pub fn open(url: &str, join: Join) -> Self {
        Self::over(Preferred::default(), url, join)
    }

    /// Starts to join over any transport.
    pub fn over(transport: impl Transport + 'static, url: &str, join: Join) -> Self {
        Self::start(Box::new(transport), url, join)
    }

    /// Starts to join the room that [`Event::Transferred`] named, as the same user. `H` is the type of `transfer.game`.
    pub fn follow<H: Contract>(self, transfer: Transfer) -> Connection<H> {
        let join = self.join_for(transfer);
        self.switch(join)
    }

    /// Starts another join at the same server, over the same transport, and as the same guest unless `join` names one.
    /// A seat that this connection still has is left to time out.
    pub fn switch<H: Contract>(mut self, join: Join) -> Connection<H> {
        {
            let _inside = self.runtime.enter();
            self.transport.disconnect();
        }
        Connection::start(self.transport, &self.url, join.or_guest(self.client.guest()))
    }

    fn start(transport: Box<dyn Transport>, url: &str, join: Join) -> Self {
        let runtime = runtime();
        let _inside = runtime.enter();
        let started = Instant::now();
        Self {
            client: Client::new(url, join),
            url: url.to_owned(),
            transport,
            runtime: runtime.clone(),
            started,
            #[cfg(not(target_family = "wasm"))]
            alarm: Box::pin(tokio::time::sleep_until(started)),
        }
    }

    /// `"datagram"` while messages travel in datagrams, and otherwise `"websocket"`.
    pub fn transport(&self) -> &'static str {
        if self.loss().is_some() { "datagram" } else { "websocket" }
    }

    /// The recent share of datagrams that were lost in the worse direction, from 0 to 1, while they are in use.
    pub fn loss(&self) -> Option<f64> {
        self.transport.datagram_loss()
    }

    /// Sends, receives and moves time on. It never blocks.
    pub fn poll(&mut self) {
        self.pump(&mut Context::from_waker(Waker::noop()));
    }

    /// Sends what has been queued since the last [`poll`](Self::poll), without waiting for the next.
    pub fn flush(&mut self) {
        let _inside = self.runtime.enter();
        Self::act(&mut self.client, &mut *self.transport);
        self.receive(&mut Context::from_waker(Waker::noop()));
    }

    /// Returns whether there was any news.
    fn pump(&mut self, context: &mut Context<'_>) -> bool {
        let runtime = self.runtime.clone();
        let _inside = runtime.enter();
        let due = self.client.deadline().is_some_and(|deadline| deadline <= self.started.elapsed());
        let mut news = self.receive(context);
        self.client.update(self.started.elapsed());
        while Self::act(&mut self.client, &mut *self.transport) {
            news |= self.receive(context);
        }
        news || due
    }

    fn receive(&mut self, context: &mut Context<'_>) -> bool {
        for handled in 0..BATCH {
            match self.transport.poll_message(context) {
                Poll::Ready(Ok(message)) => self.client.receive(&message, self.started.elapsed()),
                Poll::Ready(Err(reason)) => {
                    self.transport.disconnect();
                    self.client.disconnected(&reason, self.started.elapsed());
                }
                Poll::Pending => {
                    if *self.status() != Status::Connected {
                        self.client.set_opening(self.transport.is_opening(), self.started.elapsed());
                    }
                    return handled > 0;
                }
            }
        }
        true
    }

    /// Returns whether there was anything to do.
    fn act(client: &mut Client<G>, transport: &mut dyn Transport) -> bool {
        let mut acted = false;
        while let Some(action) = client.poll_action() {
            match action {
                Action::Connect(url) => transport.connect(url),
                Action::Send(message) => transport.send(message),
                Action::Disconnect => transport.disconnect(),
            }
            acted = true;
        }
        acted
    }
}

/// A page cannot wake a future, so a browser has none of these.
#[cfg(not(target_family = "wasm"))]
impl<G: Contract> Connection<G> {
    /// Joins as [`open`](Self::open) does, and waits as [`joined`](Self::joined) does.
    pub async fn connect(url: &str, join: Join) -> Result<Self, Close> {
        Self::open(url, join).joined().await
    }

    /// Waits for the first complete state, or with `manual_ready` for the seat. The events so far stay unread. A transfer that
    /// comes first is no failure, since following it takes this connection.
    pub async fn joined(mut self) -> Result<Self, Close> {
        loop {
            match self.status() {
                Status::Closed(close) if close.code == CloseCode::Transferred => return Ok(self),
                Status::Closed(close) => return Err(close.clone()),
                Status::Connected if self.is_complete() || !self.is_ready() => return Ok(self),
                _ => self.changed().await,
            }
        }
    }

    /// Runs the connection until a message has been handled or a timer has run. It is safe to cancel.
    pub async fn changed(&mut self) {
        std::future::poll_fn(
            |context| if self.pump(context) { Poll::Ready(()) } else { self.poll_alarm(context) },
        )
        .await;
    }

    /// Runs the connection until there is an event. It is `None` once `Closed` has been taken, and is safe to cancel.
    pub async fn next_event(&mut self) -> Option<Event<G>> {
        loop {
            match self.client.poll_event() {
                None if !matches!(self.status(), Status::Closed(_)) => self.changed().await,
                event => return event,
            }
        }
    }

    /// Gives up the seat, and waits until the server has agreed or cannot be reached.
    pub async fn close(mut self) {
        self.leave();
        while *self.status() == Status::Connected {
            self.changed().await;
        }
    }

    fn poll_alarm(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let Some(deadline) = self.client.deadline().and_then(|deadline| self.started.checked_add(deadline))
        else {
            return Poll::Pending;
        };
        // An alarm that is early costs one wake; resetting it for each message would cost more.
        if deadline < self.alarm.deadline() || self.alarm.is_elapsed() {
            self.alarm.as_mut().reset(deadline);
        }
        self.alarm.as_mut().poll(context)
    }
}

impl<G: Contract> Deref for Connection<G> {
    type Target = Client<G>;

    fn deref(&self) -> &Client<G> {
        &self.client
    }
}

impl<G: Contract> DerefMut for Connection<G> {
    fn deref_mut(&mut self) -> &mut Client<G> {
        &mut self.client
    }
}
