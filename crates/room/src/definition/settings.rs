use std::time::Duration;

/// How a game's rooms run. Start from the defaults: `Settings { capacity: 8, ..Settings::default() }`.
#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// The length of a tick, from 1 ms to 1 s.
    pub tick: Duration,
    /// Ticks for each frame. Sending is most of a room's cost, so a game that needs a fast tick can save by sending less often.
    /// Others are then drawn a frame late, and not a tick. A frame may take up to 1 s.
    pub send_every: u32,
    /// Seats for players.
    pub capacity: u32,
    /// Seats for spectators. They go through `join` and send commands, even in a full or locked room, so a game has none
    /// until it says that it tells them from players.
    pub spectators: u32,
    /// Whether a signed-in user may have more than one seat in a room, or place in the queue. Otherwise their newer login takes
    /// over the seat, with its entities, and the older is closed as `replaced`.
    pub several_seats: bool,
    /// The side of an interest cell, in the game's own units. About a fifth of a view's width is best: smaller cells
    /// send less that is out of view, and larger ones take less time. Without a grid everyone sees everything.
    pub grid: Option<f32>,
    /// How long a seat waits for its player to come back.
    pub seat_timeout: Duration,
    /// How long a room outlives its last seat.
    pub empty_timeout: Duration,
    /// An empty room is stored and not closed, and never expires.
    pub persistent: bool,
    /// Whether each player's client is sent their profile, less its `server_only` fields.
    pub send_profile: bool,
    /// Whether a client's join may make a room. If not, rooms come only from `make_room` and from transfers.
    pub made_by_clients: bool,
    /// How long a player who was sent to one of this game's rooms has to arrive.
    pub reservation_timeout: Duration,
    /// The furthest that lag compensation looks back.
    pub max_rewind: Duration,
    /// Bounds on a room's entities, timers and queues.
    pub limits: Limits,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tick: Self::hertz(30),
            send_every: 1,
            capacity: 64,
            spectators: 0,
            several_seats: false,
            grid: None,
            seat_timeout: Duration::from_secs(30),
            empty_timeout: Duration::from_secs(5),
            persistent: false,
            send_profile: false,
            made_by_clients: true,
            reservation_timeout: Duration::from_secs(30),
            // Covers a 300 ms round trip, with the interpolation delay and input buffer on top.
            max_rewind: Duration::from_millis(500),
            limits: Limits::default(),
        }
    }
}

impl Settings {
    /// The tick length for this many ticks a second.
    pub const fn hertz(rate: u32) -> Duration {
        Duration::from_nanos(1_000_000_000 / rate as u64)
    }

    /// The nearest whole number of ticks.
    pub(crate) fn ticks(&self, duration: Duration) -> u64 {
        duration.div_duration_f64(self.tick).round() as u64
    }

    pub(crate) fn check(&self, game: &str) {
        let Self { tick, grid, limits, .. } = self;
        let supported = Duration::from_millis(1)..=Duration::from_secs(1);
        assert!(supported.contains(tick), "the tick of `{game}` is {tick:?}; it must be from 1 ms to 1 s");
        assert!(
            grid.is_none_or(|side| side.is_normal() && side > 0.0),
            "the grid of `{game}` must be above zero"
        );
        assert!(
            supported.contains(&tick.saturating_mul(self.send_every)),
            "`send_every` of `{game}` is {}; it must be at least 1, and leave at most 1 s between frames",
            self.send_every
        );
        assert!(limits.commands_per_tick > 0, "`{game}` must allow at least one command a tick");
    }
}

/// Bounds on what one room holds. `docs/limits.md` says what happens past each.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Limits {
    /// Living entities, not counting the room's state. A spawn past it panics.
    pub entities: u32,
    /// Timers that are set at one time. Setting one past it panics.
    pub timers: u32,
    /// Slow work in flight.
    pub work: u32,
    /// Commands applied for one player in one tick. The rest wait, and the client holds back more.
    pub commands_per_tick: u32,
    /// Ticks without an input that a player may make up for later, at two inputs a tick.
    pub input_catch_up: u32,
    /// Packets, and items other than commands, from one player in a second. Every 256 bytes of an item count as one more.
    /// Up to five seconds of those left unspent are saved for a burst.
    pub messages_per_second: u32,
    /// Calls that one player has not acknowledged.
    pub calls: u32,
    /// Bytes of those calls.
    pub call_bytes: u32,
    /// Bytes of one profile, as JSON.
    pub profile_bytes: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            entities: 1_000_000,
            timers: 1_000_000,
            work: 4096,
            commands_per_tick: 32,
            input_catch_up: 10,
            // Room for writing 150 entities at 60 Hz.
            messages_per_second: 10_000,
            // Over 500 calls a second for as long as a seat is kept.
            calls: 16_384,
            call_bytes: 4 << 20,
            profile_bytes: 256 << 10,
        }
    }
}
