//! The node's own certificates: the one in use, and the one that will replace it.

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tickwire_webtransport::quic::ServerConfig;
use tickwire_webtransport::{Certificate, server_config};

use crate::transport::tls::cryptography;

/// A certificate is named in offers for one period and shown for the next, which leaves a third of its life for a player
/// whose clock is fast.
const PERIOD: Duration = Certificate::LIFE.checked_div(3).unwrap();

pub(super) struct Certificates {
    current: Certificate,
    next: Certificate,
    made: SystemTime,
}

impl Certificates {
    pub fn new(now: SystemTime) -> io::Result<Self> {
        Ok(Self { current: make(now)?, next: make(now)?, made: now })
    }

    /// Returns whether they changed. After a jump of the clock, both are new.
    pub fn rotate(&mut self, now: SystemTime) -> io::Result<bool> {
        match now.duration_since(self.made) {
            Ok(age) if age < PERIOD => return Ok(false),
            Err(ahead) if ahead.duration() < Duration::from_secs(3600) => return Ok(false),
            Ok(age) if age < PERIOD + PERIOD / 2 => {
                (self.current, self.made) = (std::mem::replace(&mut self.next, make(now)?), now);
            }
            _ => *self = Self::new(now)?,
        }
        Ok(true)
    }

    pub fn hashes(&self) -> Vec<[u8; 32]> {
        vec![self.current.hash(), self.next.hash()]
    }

    pub fn config(&self) -> io::Result<Arc<ServerConfig>> {
        server_config(&self.current, cryptography().into()).map_err(io::Error::other)
    }
}

fn make(now: SystemTime) -> io::Result<Certificate> {
    Certificate::new(now).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offer_made_just_before_a_rotation_names_the_certificate_shown_after_it() {
        let start = SystemTime::now();
        let mut certificates = Certificates::new(start).unwrap();
        assert!(!certificates.rotate(start + PERIOD / 2).unwrap());
        let offered = certificates.hashes();
        assert!(certificates.rotate(start + PERIOD).unwrap());
        assert!(certificates.current.hash() == offered[1] && !offered.contains(&certificates.next.hash()));
    }

    #[test]
    fn after_a_jump_of_the_clock_no_old_certificate_is_shown() {
        let start = SystemTime::now();
        for now in [start + Certificate::LIFE, start - Certificate::LIFE] {
            let mut certificates = Certificates::new(start).unwrap();
            let offered = certificates.hashes();
            assert!(certificates.rotate(now).unwrap() && !offered.contains(&certificates.current.hash()));
        }
    }
}
