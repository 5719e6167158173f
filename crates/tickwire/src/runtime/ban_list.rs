//! This node's copy of the bans, so that neither a join nor a room needs the store to know of one.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use tickwire_protocol::{Close, CloseCode};

use crate::store::unix_milliseconds;

/// A longer ban is for good.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Its times are Unix milliseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ban {
    reason: String,
    since: u64,
    until: Option<u64>,
}

impl Ban {
    pub fn new(reason: String, duration: Option<Duration>) -> Self {
        let since = unix_milliseconds();
        let until = duration
            .filter(|&duration| duration <= LONGEST)
            .map(|duration| since + duration.as_millis() as u64);
        Self { reason, since, until }
    }

    pub fn since(&self) -> u64 {
        self.since
    }

    pub fn is_over(&self) -> bool {
        self.until.is_some_and(|until| until <= unix_milliseconds())
    }

    pub fn to_close(&self) -> Close {
        let reason = if self.reason.is_empty() { "you are banned" } else { &self.reason };
        let end =
            |until| humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_millis(until));
        let end = self.until.map(|until| format!(" (until {})", end(until))).unwrap_or_default();
        Close::new(CloseCode::Banned, format!("{reason}{end}"))
    }
}

#[derive(Default)]
pub(crate) struct BanList {
    bans: RwLock<HashMap<String, Ban>>,
    generation: AtomicU64,
}

impl BanList {
    /// Rises with each change. It is 0 on a node that has never known of a ban.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    pub fn get(&self, user: &str) -> Option<Ban> {
        self.bans.read().get(user).filter(|ban| !ban.is_over()).cloned()
    }

    pub fn all(&self) -> Vec<(String, Ban)> {
        let bans = self.bans.read();
        bans.iter().filter(|(_, ban)| !ban.is_over()).map(|(user, ban)| (user.clone(), ban.clone())).collect()
    }

    /// What to tell a user who is banned.
    pub fn refusal(&self, user: &str) -> Option<Close> {
        self.get(user).map(|ban| ban.to_close())
    }

    pub fn set(&self, user: String, ban: Option<Ban>) {
        let mut bans = self.bans.write();
        match ban {
            Some(ban) => bans.insert(user, ban),
            None => bans.remove(&user),
        };
        self.generation.fetch_add(1, Ordering::Release);
    }

    /// Takes what was read from the store since `generation`, and returns the new one. Does nothing if the list has changed
    /// meanwhile, as the reading may have missed that.
    pub fn replace(&self, generation: u64, stored: HashMap<String, Ban>) -> Option<u64> {
        let mut bans = self.bans.write();
        if self.generation() != generation {
            return None;
        }
        if *bans != stored {
            *bans = stored;
            self.generation.fetch_add(1, Ordering::Release);
        }
        Some(self.generation())
    }
}
