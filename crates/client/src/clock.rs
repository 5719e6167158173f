//! Follows the server's ticks by the times at which its frames arrive. All times are seconds.
//! `docs/protocol.md` gives the rules, which every client follows.

/// An error beyond this is jumped over. Slewing it away would take seconds.
const SNAP: f64 = 0.25;
/// Frames must be that late for this long before the clock believes them, since the end of a stall looks the same.
const SNAP_PATIENCE: f64 = 1.0;
/// Render time runs this much fast or slow to reach its target, which is too little to see.
const RENDER_SLEW: f64 = 0.1;
/// The pace of inputs changes more gently, as the server queues whatever comes early.
const INPUT_SLEW: f64 = 0.02;
/// The delay covers this many mean deviations, which is all but about one frame in a hundred.
const DEVIATIONS: f64 = 3.0;
const MARGIN: f64 = 0.005;
/// The most that jitter adds to the delay, in seconds and in ticks, since a client remembers only so many ticks.
const MAX_JITTER_DELAY: f64 = 0.4;
const MAX_JITTER_TICKS: f64 = 24.0;
/// The most inputs that make up for a slow frame. Time beyond that is skipped.
const MAX_CATCH_UP: f64 = 4.0;

#[derive(Debug, Clone)]
pub(crate) struct Clock {
    /// The seconds between inputs, and between frames.
    tick: f64,
    frame: f64,
    /// Room time is counted from here, so that an old room loses no precision.
    origin: u64,
    /// The mean of a frame's room time less its time of arrival, and the mean distance from that.
    offset: f64,
    deviation: f64,
    last_arrival: f64,
    late_since: Option<f64>,
    samples: u32,
    render_offset: f64,
    input_offset: f64,
    /// How far it is from the last input to the next, from 0 to 1.
    phase: f64,
    now: f64,
}

impl Clock {
    pub fn new(seconds_per_tick: f64, send_every: u32, tick: u64, now: f64) -> Self {
        let mut clock = Self {
            tick: seconds_per_tick,
            frame: seconds_per_tick * f64::from(send_every),
            origin: tick,
            offset: -now,
            deviation: 0.005,
            last_arrival: now,
            late_since: None,
            samples: 0,
            render_offset: 0.0,
            input_offset: -now,
            phase: 0.25,
            now,
        };
        clock.render_offset = clock.offset - clock.delay();
        clock
    }

    /// How far render time is behind the arrival of an average frame.
    pub fn delay(&self) -> f64 {
        self.frame
            + MARGIN
            + (DEVIATIONS * self.deviation).min(MAX_JITTER_DELAY).min(MAX_JITTER_TICKS * self.frame)
    }

    pub fn observe(&mut self, tick: u64, now: f64) {
        let error = tick.saturating_sub(self.origin) as f64 * self.frame - now - self.offset;
        self.late_since = (error < -SNAP).then(|| self.late_since.unwrap_or(now));
        if self.samples == 0
            || error > SNAP
            || self.late_since.is_some_and(|since| now - since > SNAP_PATIENCE)
        {
            self.offset += error;
            self.input_offset = self.offset;
            (self.samples, self.late_since) = (0, None);
        } else if self.late_since.is_none() {
            // Weighing by time keeps a burst from counting as much as steady frames, and lets rare frames count more.
            let weight = (now - self.last_arrival).clamp(0.01, 0.25).max(1.0 / f64::from(self.samples + 1));
            self.offset += error * weight;
            self.deviation += (error.abs() - self.deviation) * weight;
        }
        self.samples = self.samples.saturating_add(1);
        self.last_arrival = now;
    }

    /// Moves on to `now`, and returns the seconds that passed and the number of inputs that are due.
    pub fn advance(&mut self, now: f64) -> (f64, u32) {
        let elapsed = (now - self.now).max(0.0);
        self.now += elapsed;
        let error = self.offset - self.delay() - self.render_offset;
        let most = if error.abs() > SNAP { f64::INFINITY } else { elapsed * RENDER_SLEW };
        self.render_offset += error.clamp(-most, most);
        let slew = (self.offset - self.input_offset).clamp(-elapsed * INPUT_SLEW, elapsed * INPUT_SLEW);
        self.input_offset += slew;
        let phase = self.phase + (elapsed + slew) / self.tick;
        self.phase = phase.fract();
        (elapsed, phase.min(MAX_CATCH_UP) as u32)
    }

    pub fn render_tick(&self) -> f64 {
        (self.origin as f64 + (self.now + self.render_offset) / self.frame).max(0.0)
    }

    pub fn phase(&self) -> f64 {
        self.phase
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: f64 = 1.0 / 30.0;

    /// Runs for a minute with the given arrival time for each tick, and returns the lead of frames over render time.
    fn leads(clock: &mut Clock, arrival: impl Fn(u64) -> f64) -> Vec<f64> {
        let lead = |tick| {
            clock.advance(arrival(tick));
            let lead = (tick - 1) as f64 - clock.render_tick();
            clock.observe(tick, arrival(tick));
            lead
        };
        (1..1800).map(lead).collect()
    }

    #[test]
    fn a_local_clock_that_drifts_stays_locked_to_the_frames() {
        for rate in [0.99, 1.01] {
            let leads = leads(&mut Clock::new(TICK, 1, 0, 0.0), |tick| tick as f64 * TICK * rate);
            assert!(leads[60..].iter().all(|lead| (0.0..2.0).contains(lead)), "at {rate}");
        }
    }

    #[test]
    fn the_delay_grows_with_jitter_and_covers_it() {
        let (mut calm, mut rough) = (Clock::new(TICK, 1, 0, 0.0), Clock::new(TICK, 1, 0, 0.0));
        leads(&mut calm, |tick| tick as f64 * TICK);
        let leads = leads(&mut rough, |tick| tick as f64 * TICK + (tick * 7919 % 31) as f64 / 1000.0);
        assert!(calm.delay() < 0.04 && rough.delay() > 0.055);
        assert!(leads[60..].iter().all(|&lead| lead >= 0.0));
    }

    #[test]
    fn a_lasting_jump_in_latency_is_snapped_to() {
        let leads = leads(&mut Clock::new(TICK, 1, 0, 0.0), |tick| {
            tick as f64 * TICK + if tick > 300 { 3.0 } else { 0.0 }
        });
        assert!(leads[345..].iter().all(|lead| (0.0..2.0).contains(lead)));
    }

    #[test]
    fn a_long_pause_makes_up_only_a_few_inputs() {
        assert_eq!(Clock::new(TICK, 1, 0, 0.0).advance(600.0).1, 4);
    }
}
