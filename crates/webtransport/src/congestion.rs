//! Congestion control that tells a noisy link from a full one.
//!
//! A game sends too little to grow its window, so random loss alone would shrink CUBIC's to two packets, and frames would wait.
//! A full link also has a queue, which lengthens the round trip. So the window keeps a modest floor while there is no queue.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::RttEstimator;
use quinn_proto::congestion::{Controller, ControllerFactory, CubicConfig};

/// Twice QUIC's first window: enough for the frames and copies of a few hundred milliseconds with no acknowledgement.
const FLOOR: u64 = 24_000;
/// A round trip this much above the least shows a queue, and not only jitter.
const QUEUE: Duration = Duration::from_millis(60);

pub(crate) struct Factory;

impl ControllerFactory for Factory {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        Box::new(Floored { cubic: Arc::new(CubicConfig::default()).build(now, mtu), has_queue: false })
    }
}

struct Floored {
    cubic: Box<dyn Controller>,
    has_queue: bool,
}

impl Controller for Floored {
    fn on_sent(&mut self, now: Instant, bytes: u64, last_packet: u64) {
        self.cubic.on_sent(now, bytes, last_packet);
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, app_limited: bool, rtt: &RttEstimator) {
        self.has_queue = rtt.get() > rtt.min() + QUEUE;
        self.cubic.on_ack(now, sent, bytes, app_limited, rtt);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, app_limited: bool, largest: Option<u64>) {
        self.cubic.on_end_acks(now, in_flight, app_limited, largest);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, is_persistent: bool, lost_bytes: u64) {
        self.cubic.on_congestion_event(now, sent, is_persistent, lost_bytes);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.cubic.on_mtu_update(mtu);
    }

    fn window(&self) -> u64 {
        self.cubic.window().max(if self.has_queue { 0 } else { FLOOR })
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self { cubic: self.cubic.clone_box(), has_queue: self.has_queue })
    }

    fn initial_window(&self) -> u64 {
        self.cubic.initial_window()
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
