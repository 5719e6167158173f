//! Gets a seat and keeps it across connections: hello, redirects, liveness and resuming.

use std::hash::BuildHasher;
use std::mem;
use std::time::Duration;

use rustc_hash::FxBuildHasher;
use tickwire_protocol::{Close, CloseCode, DecodeError, Hello, Resume, Welcome};

use crate::join::Seat;
use crate::retry::{Loss, Retry};

/// Frames come twice a second, so a connection this quiet is dead.
const SILENCE: Duration = Duration::from_secs(5);
/// Before a welcome the server may be authenticating, or holding the client in a queue, which speaks every 10 s.
const SILENCE_BEFORE_WELCOME: Duration = Duration::from_secs(15);
/// Messages that cannot be decoded, with no complete state between them, after which resuming is hopeless.
const MAX_DECODE_FAILURES: u8 = 3;

/// Where a client stands with its room.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Status {
    /// It has yet to get a seat, and may be waiting in a queue.
    Joining,
    /// It has a seat and a connection.
    Connected,
    /// It lost its connection, and is making another by itself.
    Reconnecting,
    /// It has stopped for good, for this reason.
    Closed(Close),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Waiting to connect at this time.
    Pausing(Duration),
    /// Connecting, with the hello still to send.
    Connecting,
    Greeted,
    Seated,
    Ended,
}

#[derive(Debug)]
pub(crate) struct Session {
    hello: Hello,
    /// The first hello, if it left the choice of room to the server.
    unmatched: Option<Hello>,
    status: Status,
    /// The status has become `Reconnecting` or `Closed` since that was last asked.
    interrupted: bool,
    /// Once set, a seat that is gone is not replaced.
    leaving: bool,
    /// A seat that this client had, or was given, turned out to be gone.
    lost_seat: bool,
    epoch: u64,
    user: Option<String>,
    /// The room list, as JSON, until it is taken.
    rooms: Option<String>,
    decode_failures: u8,
    phase: Phase,
    retry: Retry,
    /// A URL and a room, for one try only.
    redirect: Option<(String, String)>,
    /// The transport has a connection that must be closed.
    must_disconnect: bool,
    heard: Duration,
    /// The transport has said that its handshake is under way.
    opening: bool,
}

impl Session {
    pub fn new(mut hello: Hello, retry: Retry) -> Self {
        // A seat that was saved on the way to its room has only its reservation, which may have been spent since.
        let lost_seat =
            hello.resume.take_if(|resume| resume.token.is_empty() && hello.reservation.is_some()).is_some();
        Self {
            unmatched: (hello.room.is_none() && !hello.private).then(|| hello.clone()),
            hello,
            status: Status::Joining,
            interrupted: false,
            leaving: false,
            lost_seat,
            epoch: 0,
            user: None,
            rooms: None,
            decode_failures: 0,
            phase: Phase::Pausing(Duration::ZERO),
            retry,
            redirect: None,
            must_disconnect: false,
            heard: Duration::ZERO,
            opening: false,
        }
    }

    pub fn status(&self) -> &Status {
        &self.status
    }

    /// The status, if a lost connection or the end has changed it since the last call.
    pub fn take_interruption(&mut self) -> Option<Status> {
        mem::take(&mut self.interrupted).then(|| self.status.clone())
    }

    pub fn room_id(&self) -> Option<&str> {
        self.hello.room.as_deref()
    }

    pub fn seat(&self) -> Option<Seat> {
        let Hello { room, resume, reservation, .. } = &self.hello;
        let awaited =
            || reservation.is_some().then(|| Resume { token: String::new(), timeline: 0, calls: 0 });
        Some(Seat {
            room: room.clone()?,
            resume: resume.clone().or_else(awaited)?,
            reservation: reservation.clone(),
        })
    }

    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    pub fn guest(&self) -> Option<&str> {
        self.hello.guest.as_deref()
    }

    /// An empty token says that this client is a guest no more.
    pub fn set_guest(&mut self, token: String) {
        self.hello.guest = Some(token).filter(|token| !token.is_empty());
    }

    /// The seat's token and timeline, and the calls handled so far.
    pub fn resume(&self) -> Option<&Resume> {
        self.hello.resume.as_ref()
    }

    pub fn count_calls(&mut self, calls: u64) {
        self.hello.resume.iter_mut().for_each(|seat| seat.calls = seat.calls.wrapping_add(calls));
    }

    pub fn is_spectator(&self) -> bool {
        self.hello.spectate
    }

    pub fn is_leaving(&self) -> bool {
        self.leaving
    }

    pub fn start_leaving(&mut self) {
        self.leaving = true;
    }

    /// Whether the current connection has been welcomed.
    pub fn is_seated(&self) -> bool {
        self.phase == Phase::Seated
    }

    pub fn url(&self) -> &str {
        self.redirect.as_ref().map_or(self.retry.url(), |(url, _)| url)
    }

    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Connecting | Phase::Greeted | Phase::Seated)
    }

    pub fn take_disconnect(&mut self) -> bool {
        mem::take(&mut self.must_disconnect)
    }

    /// Whether it is time to connect.
    pub fn connect(&mut self, now: Duration) -> bool {
        let due = matches!(self.phase, Phase::Pausing(until) if until <= now);
        if due {
            (self.phase, self.heard, self.opening) = (Phase::Connecting, now, false);
        }
        due
    }

    /// The hello, if this connection has yet to send it.
    pub fn take_hello(&mut self) -> Option<Hello> {
        if self.phase != Phase::Connecting {
            return None;
        }
        self.phase = Phase::Greeted;
        let mut hello = self.hello.clone();
        hello.reservation.take_if(|_| hello.resume.is_some());
        if let Some((_, room)) = &self.redirect {
            (hello.room, hello.queue, hello.redirected) = (Some(room.clone()), None, true);
        }
        Some(hello)
    }

    pub fn hear(&mut self, now: Duration) {
        self.set_opening(false, now);
        self.heard = now;
    }

    pub fn set_opening(&mut self, opening: bool, now: Duration) {
        if mem::replace(&mut self.opening, opening) && !opening && self.is_open() {
            self.retry.opened(now.saturating_sub(mem::replace(&mut self.heard, now)));
        }
    }

    /// `loss` if the connection has been welcomed. Any other is an attempt that failed.
    fn if_seated(&self, loss: Loss) -> Loss {
        if self.phase == Phase::Seated { loss } else { Loss::Failed }
    }

    /// When the session next needs attention, if no message comes first.
    pub fn deadline(&self) -> Option<Duration> {
        match self.phase {
            Phase::Pausing(until) => Some(until),
            Phase::Connecting | Phase::Greeted if self.opening => {
                Some(self.heard + self.retry.handshake_limit())
            }
            Phase::Connecting | Phase::Greeted => Some(self.heard + SILENCE_BEFORE_WELCOME),
            Phase::Seated => Some(self.heard + SILENCE),
            Phase::Ended => None,
        }
    }

    pub fn check_silence(&mut self, now: Duration) {
        if self.is_open() && self.deadline().is_some_and(|deadline| deadline <= now) {
            self.lose(
                if self.opening { Loss::Unanswered } else { Loss::Failed },
                "the server has gone silent",
                now,
            );
        }
    }

    pub fn disconnected(&mut self, reason: &str, now: Duration) {
        self.lose(self.if_seated(Loss::Dropped), reason, now);
    }

    pub fn failed_to_decode(&mut self, error: &DecodeError, now: Duration) {
        self.decode_failures += 1;
        let close = Close::new(CloseCode::BadMessage, format!("cannot read what the server sends: {error}"));
        if self.decode_failures < MAX_DECODE_FAILURES {
            self.retry(close, self.if_seated(Loss::Dismissed), now)
        } else {
            self.close(close)
        }
    }

    /// Takes the seat, or returns `false` and tries again if the server has an older copy of the room.
    pub fn welcome(&mut self, welcome: &Welcome, now: Duration) -> bool {
        if self.hello.resume.is_some() && welcome.epoch < self.epoch {
            self.retry(
                Close::new(CloseCode::Unavailable, "the room has moved on from this server"),
                Loss::Failed,
                now,
            );
            return false;
        }
        let resume = Resume {
            token: welcome.token.clone(),
            timeline: welcome.timeline,
            calls: welcome.calls_delivered,
        };
        (self.hello.room, self.hello.queue, self.hello.resume) =
            (Some(welcome.room.clone()), None, Some(resume));
        (self.phase, self.status, self.epoch) = (Phase::Seated, Status::Connected, welcome.epoch);
        self.user = Some(welcome.user.clone());
        self.retry.answered(true);
        true
    }

    pub fn watches_rooms(&self) -> bool {
        self.hello.watch_rooms
    }

    /// A list is to a watcher what a complete state is to a player.
    pub fn listed(&mut self, json: String) {
        self.rooms = Some(json);
        self.retry.answered(true);
        self.complete();
    }

    pub fn take_rooms(&mut self) -> Option<String> {
        self.rooms.take()
    }

    /// The server has the client wait in a queue.
    pub fn waiting(&mut self) {
        self.retry.answered(false);
    }

    /// Everything in view has arrived, so earlier failures no longer count.
    pub fn complete(&mut self) {
        self.decode_failures = 0;
        self.retry.complete();
    }

    pub fn redirect(&mut self, url: String, room: String, now: Duration) {
        if self.redirect.is_some() && !self.is_seated() {
            self.retry(
                Close::new(CloseCode::Unavailable, "the servers redirect in a circle"),
                Loss::Failed,
                now,
            );
        } else {
            self.redirect = Some((url, room));
            self.disconnect(Phase::Pausing(now));
        }
    }

    pub fn closed_by_server(&mut self, close: Close, now: Duration) {
        match close.code {
            CloseCode::SeatGone | CloseCode::Transferred if self.leaving => {
                self.close(Close::new(CloseCode::Left, "you left"))
            }
            CloseCode::SeatGone if self.hello.resume.take().is_some() => {
                self.lost_seat = true;
                self.retry(close, Loss::Dismissed, now)
            }
            // The reservation was spent on the seat that is gone, so the client asks for one as anybody would.
            CloseCode::BadReservation if self.lost_seat && self.hello.reservation.take().is_some() => {
                self.retry(close, Loss::Dismissed, now)
            }
            // The seat was lost and its room has no other, so the server chooses again.
            CloseCode::RoomFull | CloseCode::RoomLocked
                if let Some(first) = &self.unmatched
                    && self.hello.room.is_some()
                    && !self.leaving =>
            {
                (self.hello.room, self.hello.queue, self.hello.resume) = (None, first.queue, None);
                self.retry(close, Loss::Dismissed, now);
            }
            CloseCode::Moving => self.retry(close, self.if_seated(Loss::Dismissed), now),
            code if code.is_temporary() => self.retry(close, self.if_seated(Loss::Dropped), now),
            _ => self.close(close),
        }
    }

    pub fn close(&mut self, close: Close) {
        if self.phase != Phase::Ended {
            self.disconnect(Phase::Ended);
            (self.status, self.interrupted, self.leaving) = (Status::Closed(close), true, true);
        }
    }

    fn lose(&mut self, loss: Loss, reason: &str, now: Duration) {
        self.retry(
            Close::new(CloseCode::Unavailable, format!("cannot reach {}: {reason}", self.url())),
            loss,
            now,
        );
    }

    /// Connects again, or closes with `cause` if the client has tried for long enough.
    fn retry(&mut self, cause: Close, loss: Loss, now: Duration) {
        let Some(longest) = self.retry.lose(loss, self.redirect.take().is_some(), now) else {
            return self.close(cause);
        };
        // The pause's random part keeps a crowd from returning in step.
        let token = self.resume().map_or("", |seat| &seat.token);
        let random = FxBuildHasher.hash_one((token, now)) % 1024;
        self.disconnect(Phase::Pausing(now + longest.mul_f64(0.5 + random as f64 / 2048.0)));
        if self.status == Status::Connected {
            (self.status, self.interrupted) = (Status::Reconnecting, true);
        }
    }

    fn disconnect(&mut self, next: Phase) {
        self.must_disconnect |= self.is_open();
        self.phase = next;
    }
}
