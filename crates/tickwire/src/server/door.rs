//! Counts players' connections against their limits.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tickwire_protocol::{Close, CloseCode};

use super::Options;

/// File descriptors left for the store, the workers and plain HTTP.
const SPARE_FILES: u64 = 128;

/// A seat and its room outlast their connection, so an address is also limited in how many connections it makes in this
/// long: to its limit on open ones, and this many more for retries.
const PERIOD: Duration = Duration::from_secs(30);
const RETRIES: usize = 256;

pub(crate) struct Door {
    limit: usize,
    limit_per_address: usize,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    total: usize,
    by_source: HashMap<IpAddr, usize>,
    made_in_period: HashMap<IpAddr, usize>,
    period_began: Option<Instant>,
}

/// One open connection's share of the limits.
pub(crate) struct Permit {
    door: Arc<Door>,
    source: Option<IpAddr>,
}

impl Door {
    /// Also raises the process's limit on open files, which is often only 1,024, as far as it may go.
    pub fn new(options: &Options) -> Arc<Self> {
        let files = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(u64::MAX).saturating_sub(SPARE_FILES);
        let limit = options.max_connections.min(usize::try_from(files).unwrap_or(usize::MAX));
        Arc::new(Self {
            limit,
            limit_per_address: options.max_connections_per_address,
            counts: Mutex::default(),
        })
    }

    pub fn open(&self) -> usize {
        self.counts.lock().total
    }

    pub fn admit(self: &Arc<Self>, address: Option<IpAddr>) -> Result<Permit, Close> {
        let source = address.and_then(limited_source);
        let refuse = |reason: String| Err(Close::new(CloseCode::Unavailable, reason));
        let mut counts = self.counts.lock();
        if counts.total >= self.limit {
            return refuse(format!("the server is at its limit of {} connections", self.limit));
        }
        if let Some(source) = source {
            if counts.by_source.get(&source).copied().unwrap_or(0) >= self.limit_per_address {
                return refuse(format!(
                    "your address is at its limit of {} connections",
                    self.limit_per_address
                ));
            }
            if counts.period_began.is_none_or(|began| began.elapsed() >= PERIOD) {
                (counts.period_began, counts.made_in_period) = (Some(Instant::now()), HashMap::new());
            }
            let made = counts.made_in_period.entry(source).or_default();
            if *made >= self.limit_per_address.saturating_add(RETRIES) {
                return refuse("your address is connecting too often".to_owned());
            }
            *made += 1;
            *counts.by_source.entry(source).or_default() += 1;
        }
        counts.total += 1;
        Ok(Permit { door: self.clone(), source })
    }
}

/// What an address counts against. A loopback or private one is a load test, a LAN party or a proxy,
/// where many players rightly share it. One IPv6 subscriber has a whole /64.
fn limited_source(address: IpAddr) -> Option<IpAddr> {
    match address.to_canonical() {
        IpAddr::V4(ip) => (!ip.is_loopback() && !ip.is_private()).then_some(ip.into()),
        IpAddr::V6(ip) if ip.is_loopback() || ip.is_unique_local() => None,
        IpAddr::V6(ip) => Some(Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into()),
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut counts = self.door.counts.lock();
        counts.total -= 1;
        if let Some(source) = self.source
            && let Some(count) = counts.by_source.remove(&source)
            && count > 1
        {
            counts.by_source.insert(source, count - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_that_keeps_joining_and_dropping_is_refused_until_the_period_ends() {
        let door = Door::new(&Options { max_connections_per_address: 4, ..Options::ephemeral() });
        let admit = |address: &str| door.admit(address.parse().ok()).map(drop).map_err(|close| close.reason);
        (0..4 + RETRIES).for_each(|_| admit("203.0.113.7").unwrap());
        assert_eq!(admit("203.0.113.7"), Err("your address is connecting too often".into()));
        assert_eq!(admit("203.0.113.8"), Ok(()));
        door.counts.lock().period_began = Instant::now().checked_sub(PERIOD);
        assert_eq!(admit("203.0.113.7"), Ok(()));
    }
}
