//! What one load client says, in each server's protocol.

use anyhow::{Result, bail};
use tickwire::prelude::*;
use tickwire_arcade::cells::Action;
use tickwire_protocol::packet::{Acknowledgement, Item, SEEN_PER_TICK, Stamp};
use tickwire_protocol::{Control, Form, Reader};

use super::Counts;
use super::teller::Teller;
use crate::field::Order;
use crate::workload::{Host, System, Workload};

const COLYSEUS_JOIN: u8 = 10;
const COLYSEUS_PATCH: u8 = 15;
const COLYSEUS_BYTES: u8 = 17;
/// The low bits of a Colyseus message's first byte say what it is.
const COLYSEUS_CODE: u8 = 31;

pub(super) struct Player {
    host: Host,
    rng: Rng,
    seated: bool,
    tick: Tick,
    scene: u64,
    commands: u32,
    /// Where a Cells player is steering, and for how many more commands.
    waypoint: (Vec2, u32),
    out: Vec<u8>,
    pub teller: Option<Teller>,
}

impl Player {
    pub fn new(host: Host, seed: u64) -> Self {
        let (rng, waypoint) = (Rng::new(seed), (Vec2::ZERO, 0));
        Self {
            host,
            rng,
            seated: false,
            tick: Tick(0),
            scene: 0,
            commands: seed as u32,
            waypoint,
            out: Vec::new(),
            teller: matches!(host.workload, Workload::Ledger { .. }).then(Teller::default),
        }
    }

    pub fn is_seated(&self) -> bool {
        self.seated
    }

    /// An idle player sends no commands, and so must acknowledge the server's heartbeats by themselves.
    pub fn is_idle(&self) -> bool {
        matches!(self.host.workload, Workload::Idle { .. })
    }

    /// Counts a message, and returns the answer if it needs one.
    pub fn hear(&mut self, message: &[u8], counts: &mut Counts) -> Result<Option<&[u8]>> {
        match self.host.system {
            System::Floor(_) => self.seated = true,
            System::Colyseus if message[0] & COLYSEUS_CODE == COLYSEUS_JOIN => {
                self.seated = true;
                return Ok(Some(&[COLYSEUS_JOIN]));
            }
            System::Colyseus if message[0] & COLYSEUS_CODE != COLYSEUS_PATCH => return Ok(None),
            System::Colyseus => {}
            System::Tickwire => match Control::decode(message)? {
                None => {
                    let frame = &mut Reader::new(message);
                    self.tick = self.tick + frame.uint()?;
                    if let Some(teller) = &mut self.teller {
                        teller.hear(frame)?;
                        return Ok(teller.is_flat_out().then(|| self.command()));
                    }
                }
                Some(Control::Welcome(welcome)) => {
                    (self.seated, self.tick, self.scene) = (true, welcome.tick, welcome.scene);
                    self.begin_packet();
                    Item::Ready { scene: self.scene }.write(&mut self.out);
                    return Ok(Some(&self.out));
                }
                Some(Control::Waiting { .. } | Control::Guest { .. }) => return Ok(None),
                Some(other) => bail!("the server said {other:?}"),
            },
        }
        counts.updates += 1;
        if !self.is_idle() {
            return Ok(None);
        }
        self.begin_packet();
        Ok(Some(&self.out))
    }

    /// The next of ten commands a second. The floor gets Tickwire's.
    pub fn command(&mut self) -> &[u8] {
        let turn = self.rng.range(-8..=8);
        if self.host.system == System::Colyseus {
            self.out.clear();
            self.out.extend([COLYSEUS_BYTES, 0, turn as u8]);
            return &self.out;
        }
        self.begin_packet();
        let stamp = self.stamp();
        if let Some(teller) = &mut self.teller {
            teller.ask(stamp, &mut self.rng, &mut self.out);
            return &self.out;
        }
        match self.host.workload {
            Workload::Cells { aged } => self.steer(aged),
            _ => self.put(&Order::Turn(turn)),
        }
        &self.out
    }

    fn steer(&mut self, aged: bool) {
        if self.waypoint.1 == 0 {
            self.waypoint = (self.rng.direction() * 1000.0, self.rng.range(20..=50));
        }
        self.waypoint.1 -= 1;
        self.commands += 1;
        self.put(&Action::Aim { offset: self.waypoint.0 });
        // It cannot tell that it was eaten, so it asks twice a second; the living are ignored.
        if self.commands.is_multiple_of(5) {
            self.put(&Action::Respawn);
        }
        for (action, chance) in [(Action::Split, 0.01), (Action::Eject, 0.02)] {
            if aged && self.rng.chance(chance) {
                self.put(&action);
            }
        }
    }

    fn begin_packet(&mut self) {
        self.out.clear();
        let calls = self.teller.as_ref().map_or(0, |teller| teller.confirmed);
        Acknowledgement { tick: self.tick, calls }.write(&mut self.out);
    }

    fn put(&mut self, command: &impl Data) {
        let mut value = Vec::new();
        command.encode(Form::Wire, &mut value);
        Item::Command { stamp: self.stamp(), value: &value }.write(&mut self.out);
    }

    fn stamp(&self) -> Stamp {
        Stamp { scene: self.scene, seen: self.tick.0 * SEEN_PER_TICK }
    }
}
