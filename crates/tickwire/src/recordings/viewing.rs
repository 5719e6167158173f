//! One viewer's replay: it sends them a player's frames at the pace that they ask for.
//!
//! To a client this is a room, which welcomes it afresh whenever it jumps. A page with controls also sends wishes and gets
//! reports, which `docs/protocol.md` describes.

use std::convert::Infallible;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tickwire_protocol::{Close, CloseCode, PlayerId, Tick};
use tickwire_room::host::{
    ConnectionId, Outbox, Progress, Recording, RecordingError, Replay, Viewer, Viewing,
};
use tokio::sync::Semaphore;
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep_until};

use crate::transport::{Connection, Ended};

/// What a wish and a report start with. No packet has an item with the tag 0.
const WISH: &[u8] = &[0, 0, 0];
const REPORT: &[u8] = &[0, 9];
const REPORT_INTERVAL: Duration = Duration::from_millis(250);
const SLOWEST: f64 = 1.0 / 16.0;
const FASTEST: f64 = 16.0;
/// A viewer who is paused is shown this much before the place that they jump to, which a client needs to draw it.
const RUN_UP: Duration = Duration::from_millis(500);
/// A viewing ends when it has stood still for this long.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// For a client with no controls to draw the last of a recording.
const LAST_LOOK: Duration = Duration::from_secs(1);
/// A long seek lets other viewers' go on after each stretch of this length.
const SEEK_TURN: Duration = Duration::from_millis(20);
const LISTED_PLAYERS: usize = 200;

/// What a viewer wants changed.
#[derive(Default, Deserialize)]
pub(super) struct ViewerRequest {
    position: Option<u64>,
    /// In the hello alone, in place of a position.
    tick: Option<u64>,
    player: Option<u32>,
    /// 0 pauses.
    speed: Option<f64>,
}

fn bad_wish(error: serde_json::Error) -> Close {
    Close::new(
        CloseCode::BadMessage,
        format!("the replay's controls sent a bad message, at column {}", error.column()),
    )
}

impl ViewerRequest {
    pub fn first(json: &serde_json::Value, recording: &Recording) -> Result<Self, Close> {
        let wish = Self::deserialize(json).map_err(bad_wish)?;
        let of_tick = wish.tick.map(|tick| recording.position_of(Tick(tick)).unwrap_or(u64::MAX));
        Ok(Self { position: wish.position.or(of_tick), ..wish })
    }
}

/// The room cannot close a viewer's connection: when a seat ends, they are shown another.
struct ToViewer<'a> {
    connection: &'a mut Connection,
    is_gone: bool,
}

impl Outbox for ToViewer<'_> {
    fn send(&mut self, _: ConnectionId, message: &[u8]) {
        self.is_gone |= self.connection.send(message).is_err();
    }

    fn close(&mut self, _: ConnectionId, _: &Close) {}
}

pub(super) struct Showing<'a> {
    out: ToViewer<'a>,
    replay: Replay,
    /// The last position that they may see.
    end: u64,
    viewer: Viewer<'a>,
    seeking: &'a Semaphore,
    has_controls: bool,
    speed: f64,
    /// While it is paused, it still plays up to here.
    run_up_to: u64,
    /// Whose eyes they asked for, and get whenever that player has a seat.
    wanted: Option<PlayerId>,
    /// Whose eyes they have, or last had.
    player: Option<PlayerId>,
    started: Instant,
    /// The rate that they were last told of, and when.
    reported: (f64, Instant),
}

fn unplayable(error: RecordingError) -> Ended {
    Ended::Fault(Close::new(
        CloseCode::RoomFailed,
        format!("the recording cannot be played further: {error}"),
    ))
}

impl<'a> Showing<'a> {
    pub fn new(
        connection: &'a mut Connection,
        replay: Replay,
        end: u64,
        (room, user): (&'a str, &'a str),
        seeking: &'a Semaphore,
    ) -> Self {
        let (out, now) = (ToViewer { connection, is_gone: false }, Instant::now());
        Self {
            out,
            replay,
            end,
            viewer: Viewer { room, user, timeline: 0 },
            seeking,
            has_controls: false,
            speed: 1.0,
            run_up_to: 0,
            wanted: None,
            player: None,
            started: now,
            reported: (0.0, now),
        }
    }

    /// `first` is the first wish of a page with controls.
    pub async fn run(mut self, first: Option<ViewerRequest>) -> Result<Infallible, Ended> {
        self.has_controls = first.is_some();
        let first = first.unwrap_or_default();
        self.grant(ViewerRequest { position: first.position.or(Some(0)), ..first }).await?;
        if self.viewer.timeline == 0 {
            return Ended::refuse(
                CloseCode::NotFound,
                "that part of the recording has no player to watch it through",
            );
        }
        // When the last tick was due, and when one was last played.
        let (mut ticked, mut moved) = (Instant::now(), Instant::now());
        while !self.out.is_gone {
            let (rate, now) = (self.rate(), Instant::now());
            self.report(rate, false);
            let period = self.replay.tick_length().div_f64(rate.max(SLOWEST));
            // Time that was lost is not made up for.
            ticked = ticked.max(now - period * 4);
            let is_playing = rate > 0.0 && self.replay.viewing() != Viewing::Behind;
            if !self.has_controls && self.is_at_end() && now >= moved + LAST_LOOK {
                return Ended::refuse(CloseCode::RoomClosed, "the recording has ended");
            } else if now >= moved + LONGEST_PAUSE {
                return Ended::refuse(CloseCode::RoomClosed, "the replay stood still for ten minutes");
            }
            tokio::select! {
                message = self.out.connection.recv() => self.hear(&message?).await?,
                () = sleep_until(ticked + period), if is_playing => {
                    (ticked, moved) = (ticked + period, Instant::now());
                    self.tick().await?;
                }
                () = sleep_until(now + REPORT_INTERVAL) => {}
            }
            if rate == 0.0 {
                ticked = Instant::now();
            }
        }
        Err(Ended::Gone)
    }

    fn is_at_end(&self) -> bool {
        self.replay.position() >= self.end
    }

    /// How fast the room's time is passing. A page with controls stops its own clock too, and so can be waited for.
    fn rate(&self) -> f64 {
        match self.speed {
            _ if self.is_at_end() || (self.has_controls && self.replay.viewing() == Viewing::Loading) => 0.0,
            0.0 if self.replay.position() < self.run_up_to => 1.0,
            speed => speed,
        }
    }

    async fn hear(&mut self, message: &[u8]) -> Result<(), Ended> {
        match message.strip_prefix(WISH) {
            Some(json) => {
                self.grant(serde_json::from_slice(json).map_err(bad_wish).map_err(Ended::Fault)?).await
            }
            None => self.replay.hear_viewer(message, self.started.elapsed()).map_err(Ended::Fault),
        }
    }

    async fn grant(
        &mut self,
        ViewerRequest { position, player, speed, .. }: ViewerRequest,
    ) -> Result<(), Ended> {
        self.speed =
            speed.map_or(self.speed, |speed| if speed > 0.0 { speed.clamp(SLOWEST, FASTEST) } else { 0.0 });
        if position.is_some() || player.is_some() {
            let target = position.unwrap_or(self.replay.position()).min(self.end);
            let run_up = RUN_UP.div_duration_f64(self.replay.tick_length()).ceil() as u64;
            let needs_run_up = self.speed == 0.0 || target + run_up > self.end;
            (self.wanted, self.run_up_to) = (player.map(PlayerId).or(self.wanted), target);
            self.jump(if needs_run_up { target.saturating_sub(run_up) } else { target }).await?;
        }
        self.report(self.rate(), true);
        Ok(())
    }

    async fn tick(&mut self) -> Result<(), Ended> {
        let progress = self.replay.advance(self.started.elapsed(), &mut self.out).map_err(unplayable)?;
        self.replay.findings();
        if progress == Progress::Ended {
            self.end = self.replay.position();
        } else if (self.replay.viewing() == Viewing::Nowhere || self.wanted_has_come()) && !self.is_at_end() {
            self.jump(self.replay.position()).await?;
        }
        Ok(())
    }

    fn wanted_has_come(&self) -> bool {
        let is_seated = |wanted| self.replay.machine().is_connected(wanted).is_some();
        self.wanted != self.player && self.wanted.is_some_and(is_seated)
    }

    /// Goes to a position, or else the first after it at which anyone has a seat, and welcomes the viewer there.
    async fn jump(&mut self, position: u64) -> Result<(), Ended> {
        self.report(0.0, false);
        let mut has_begun = false;
        loop {
            let seeking = self.seeking.acquire().await;
            let has_arrived = block_in_place(|| {
                if !std::mem::replace(&mut has_begun, true) {
                    self.replay.approach(position)?;
                }
                self.seek_until(position, Instant::now() + SEEK_TURN)
            });
            drop(seeking);
            if has_arrived.map_err(unplayable)? {
                return Ok(());
            }
            tokio::task::yield_now().await;
        }
    }

    /// Returns whether it got there by the deadline.
    fn seek_until(&mut self, position: u64, deadline: Instant) -> Result<bool, RecordingError> {
        while self.replay.position() < position || !(self.look() || self.is_at_end()) {
            if Instant::now() >= deadline {
                return Ok(false);
            } else if self.replay.advance_unseen()? == Progress::Ended {
                self.look();
                break;
            }
            self.replay.findings();
        }
        Ok(true)
    }

    /// Returns whether there is a seat to look from. The wanted one is preferred, then the last, and then any player's.
    fn look(&mut self) -> bool {
        let seats = self.replay.machine().inspect().players();
        let rank = |id: Option<PlayerId>, spectator: bool| (id != self.wanted, id != self.player, spectator);
        let best = seats.iter().min_by_key(|seat| rank(Some(PlayerId(seat.id)), seat.spectator));
        let Some(player) = best.map(|seat| PlayerId(seat.id)) else { return false };
        let viewer = Viewer { timeline: self.viewer.timeline + 1, ..self.viewer };
        let is_shown = self.replay.show(player, &viewer, &mut self.out);
        if is_shown {
            (self.viewer, self.player) = (viewer, Some(player));
        }
        is_shown
    }

    fn report(&mut self, rate: f64, is_due: bool) {
        let (last_rate, at) = self.reported;
        if !self.has_controls || !(is_due || rate != last_rate || at.elapsed() >= REPORT_INTERVAL) {
            return;
        }
        self.reported = (rate, Instant::now());
        let seats = self.replay.machine().inspect().players().into_iter().take(LISTED_PLAYERS);
        let report = json!({
            "position": self.replay.position(),
            "length": self.end,
            "tick": self.replay.machine().now().0,
            "tick_seconds": self.replay.tick_length().as_secs_f64(),
            "speed": self.speed,
            "rate": rate,
            "player": self.player.map(|player| player.0),
            "players": Vec::from_iter(seats.map(|seat| json!({ "id": seat.id, "label": seat.label }))),
        });
        self.out.send(ConnectionId::default(), &[REPORT, report.to_string().as_bytes()].concat());
    }
}
