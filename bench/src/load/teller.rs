//! A load client's side of `ledger`: it asks for transfers, and times each until its reply.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use tickwire::prelude::*;
use tickwire_protocol::packet::{Item, Stamp};
use tickwire_protocol::{Form, Reader, Record};

use crate::bank::Payment;

/// Enough that a room has its most commands for a tick to apply while the last tick's wait for the store.
const IN_FLIGHT: usize = 64;

/// How tellers send requests.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Pace {
    #[default]
    Stopped,
    /// Ten a second, whether or not earlier ones are answered.
    Steady,
    /// A new one for each reply.
    Flat,
}

#[derive(Default)]
pub struct Teller {
    pub pace: Pace,
    pub confirmed: u64,
    /// From request to reply, for those that were sent at a steady pace.
    pub delays: Vec<Duration>,
    /// When each unanswered request was sent, if it is timed.
    open: VecDeque<Option<Instant>>,
    /// It holds the room's state, which is all that it is ever sent.
    has_page: bool,
}

impl Teller {
    pub fn is_waiting(&self) -> bool {
        !self.open.is_empty()
    }

    pub(super) fn is_flat_out(&self) -> bool {
        self.pace == Pace::Flat
    }

    /// Reads what follows a frame's ticks.
    pub(super) fn hear(&mut self, frame: &mut Reader<'_>) -> Result<()> {
        frame.take(self.has_page.into())?;
        while !frame.is_empty() {
            match Record::read(frame)? {
                (Record::Reply, length) => {
                    let reply = &mut Reader::new(frame.take(length as usize)?);
                    let (_number, is_done) = (reply.uint()?, reply.bool()?);
                    ensure!(is_done, "{}", reply.str()?);
                    let Some(sent) = self.open.pop_front() else { bail!("a reply came unasked") };
                    self.delays.extend(sent.map(|sent| sent.elapsed()));
                    self.confirmed += 1;
                }
                (Record::Applied | Record::Prompt, _) => {}
                (Record::Watch, _) if !self.has_page => {
                    self.has_page = true;
                    break;
                }
                (record, _) => bail!("a teller was sent a {record:?} record"),
            }
        }
        Ok(())
    }

    /// Appends the requests that are due, on one of its ten turns a second or, flat out, after a frame.
    pub(super) fn ask(&mut self, stamp: Stamp, rng: &mut Rng, packet: &mut Vec<u8>) {
        let (count, sent) = match self.pace {
            Pace::Steady => (1, Some(Instant::now())),
            Pace::Flat => (IN_FLIGHT.saturating_sub(self.open.len()), None),
            Pace::Stopped => return,
        };
        let mut value = Vec::new();
        for _ in 0..count {
            value.clear();
            Payment { payee: rng.range(0..=u16::MAX), gold: rng.range(1..=10) }
                .encode(Form::Wire, &mut value);
            Item::Request { stamp, value: &value }.write(packet);
            self.open.push_back(sent);
        }
    }
}
