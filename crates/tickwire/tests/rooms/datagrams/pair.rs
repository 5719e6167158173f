//! Two ends of the repair layer on a virtual clock, with a link that the test rules.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tickwire::Rng;
use tickwire_protocol::repair::{MAX_DATAGRAM, Repair};

/// Milliseconds.
pub const TRIP: u64 = 50;
pub const TICK: u64 = 33;

/// How late each copy of a datagram is, given the end that sends it and the time.
type Fate = Box<dyn FnMut(usize, u64) -> Vec<u64>>;

pub struct Pair {
    pub ends: [Repair; 2],
    pub now: u64,
    pub fate: Fate,
    pub stream_is_dead: bool,
    /// What each end has sent, and what it has received with the time.
    pub sent: [Vec<Vec<u8>>; 2],
    pub received: [Vec<(u64, Vec<u8>)>; 2],
    pub datagram_bytes: [usize; 2],
    /// If it is `Some`, all that end 0 is given and gives.
    pub transcript: Option<Vec<Value>>,
    flights: BTreeMap<(u64, usize), (usize, bool, Vec<u8>)>,
    launched: usize,
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Pair {
    pub fn new() -> Self {
        Self {
            ends: Default::default(),
            now: 0,
            fate: Box::new(|_, _| vec![0]),
            stream_is_dead: false,
            sent: Default::default(),
            received: Default::default(),
            datagram_bytes: [0; 2],
            transcript: None,
            flights: BTreeMap::new(),
            launched: 0,
        }
    }

    /// One that has played on a clean link for long enough to send no copies.
    pub fn settled() -> Self {
        let mut pair = Self::new();
        (0..2).for_each(|end| pair.set_session(end, true));
        pair.play(200, 100);
        pair
    }

    pub fn set_session(&mut self, end: usize, is_open: bool) {
        self.ends[end].set_session(is_open, self.now as f64);
        self.flush(end, || json!({ "session": is_open }));
    }

    pub fn send(&mut self, end: usize, message: Vec<u8>) {
        self.ends[end].send(&message, self.now as f64);
        self.flush(end, || json!({ "send": hex(&message) }));
        self.sent[end].push(message);
    }

    /// End 0 sends a frame of this size in each tick, and end 1 an input.
    pub fn play(&mut self, ticks: u64, size: usize) {
        for tick in 0..ticks {
            self.send(0, vec![tick as u8; size]);
            self.run(10);
            self.send(1, vec![tick as u8; 12]);
            self.run(TICK - 10);
        }
    }

    pub fn run(&mut self, time: u64) {
        let until = self.now + time;
        loop {
            let arrival = self.flights.keys().next().map_or(u64::MAX, |key| key.0);
            let deadlines = self.ends.each_ref().map(|end| end.deadline().ceil() as u64);
            let next = arrival.min(deadlines[0]).min(deadlines[1]);
            self.now = self.now.max(next.min(until));
            if next > until {
                return;
            } else if next < arrival {
                self.flush(usize::from(deadlines[1] < deadlines[0]), || json!({}));
            } else {
                let (_, (to, is_datagram, bytes)) = self.flights.pop_first().unwrap();
                self.deliver(to, is_datagram, &bytes);
            }
        }
    }

    pub fn deliver(&mut self, to: usize, is_datagram: bool, bytes: &[u8]) {
        let (end, mut messages) = (&mut self.ends[to], Vec::new());
        if is_datagram {
            end.receive_datagram(bytes, self.now as f64);
        } else if end.receive_stream(bytes, self.now as f64).unwrap() {
            messages.push(bytes.to_vec());
        }
        messages.extend(std::iter::from_fn(|| end.next_message(usize::MAX).unwrap()));
        let key = if is_datagram { "datagram" } else { "stream" };
        self.flush(to, || json!({ key: hex(bytes), "messages": messages.iter().map(|message| hex(message)).collect::<Vec<_>>() }));
        self.received[to].extend(messages.into_iter().map(|message| (self.now, message)));
    }

    fn flush(&mut self, from: usize, cause: impl FnOnce() -> Value) {
        let (end, now) = (&mut self.ends[from], self.now as f64);
        let streamed: Vec<_> = std::iter::from_fn(|| end.poll_stream(now)).collect();
        let datagrams: Vec<_> = std::iter::from_fn(|| {
            let mut bytes = Vec::new();
            end.poll_datagram(now, &mut bytes).then_some(bytes)
        })
        .collect();
        assert!(end.deadline() > now, "an end would spin");
        if let (0, Some(transcript)) = (from, &mut self.transcript) {
            let (mut step, all) = (cause(), |all: &[Vec<u8>]| all.iter().map(|bytes| hex(bytes)).collect());
            (step["at"], step["toStream"], step["toDatagrams"]) =
                (self.now.into(), all(&streamed), all(&datagrams));
            (step["usesDatagrams"], step["loss"]) =
                (end.uses_datagrams().into(), (end.loss() * 256.0).into());
            step["deadline"] = end.deadline().is_finite().then(|| end.deadline().ceil() as u64).into();
            transcript.push(step);
        }
        for bytes in streamed {
            if !self.stream_is_dead {
                self.launch(0, (1 - from, false, bytes));
            }
        }
        for bytes in datagrams {
            assert!(bytes.len() <= MAX_DATAGRAM);
            self.datagram_bytes[from] += bytes.len();
            for delay in (self.fate)(from, self.now) {
                self.launch(delay, (1 - from, true, bytes.clone()));
            }
        }
    }

    fn launch(&mut self, delay: u64, flight: (usize, bool, Vec<u8>)) {
        self.launched += 1;
        self.flights.insert((self.now + TRIP + delay, self.launched), flight);
    }

    /// Takes `steps` random steps of traffic, weather and sessions. A rare message has up to `largest` bytes.
    pub fn wander(&mut self, seed: u64, steps: u32, largest: usize) {
        let mut rng = Rng::new(seed);
        for _ in 0..steps {
            let end = rng.range(0..2usize);
            match rng.range(0..200) {
                0..4 => self.fate = weather(rng.range(0..u64::MAX)),
                4 => self.set_session(end, false),
                5..15 => self.set_session(end, true),
                15 => self.run(rng.range(0..3000)),
                16..110 => self.run(rng.range(0..40)),
                kind => {
                    let most = if kind == 110 {
                        largest
                    } else if kind < 114 {
                        2500
                    } else {
                        24
                    };
                    let message = vec![rng.range(0..255u8); rng.range(0..most)];
                    self.send(end, [&self.sent[end].len().to_le_bytes()[..2], &message].concat());
                }
            }
        }
    }

    #[track_caller]
    pub fn assert_all_arrived(&mut self) {
        self.run(20_000);
        for end in 0..2 {
            let received = self.received[1 - end].iter().map(|(_, message)| message);
            assert!(
                received.eq(&self.sent[end]),
                "what end {end} sent did not all arrive, once and in order"
            );
        }
    }
}

/// A random mix of loss each way, outages, duplication and reordering.
fn weather(seed: u64) -> Fate {
    let mut rng = Rng::new(seed);
    let loss = [0; 2].map(|_| *rng.pick(&[0.0, 0.0, 0.02, 0.1, 0.4, 1.0]).unwrap());
    let (outage, disorder) = (*rng.pick(&[0, 0, 120, 400]).unwrap(), *rng.pick(&[0.0, 0.3]).unwrap());
    Box::new(move |from, now| {
        let is_lost = rng.chance(loss[from]) || now % 1500 < outage;
        let copies = if is_lost { 0 } else { 1 + usize::from(rng.chance(disorder)) };
        (0..copies).map(|_| if rng.chance(disorder) { rng.range(0..700) } else { 0 }).collect()
    })
}
