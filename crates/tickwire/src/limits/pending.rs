//! The sockets that are not yet, or will never be, a player's.
//!
//! Every player and every probe begins as one of these, so a new one never waits. When there are too
//! many, the stalest socket of the address that holds the most is closed to make room.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::ConnectionLimits;
use super::address::{is_within, limited_source, source};
use super::places::{Places, Turn};

/// A browser loads a page over several sockets, so an address may hold this many for each player's connection.
const SOCKETS_PER_CONNECTION: usize = 4;
const MAX_SOCKETS: usize = 10_000;
/// Addresses that hold no more than this are treated alike, so that a flood from thousands of
/// addresses does not single out a household's few sockets.
const FEW: usize = 32;

pub(crate) struct PendingSockets {
    limits: Arc<ConnectionLimits>,
    trusted_proxies: Vec<IpNet>,
    max_sockets: usize,
    sockets: Mutex<Places<PendingEntry>>,
}

/// One socket's place among the pending.
pub(crate) struct PendingSocket {
    pending: Arc<PendingSockets>,
    source: IpAddr,
    turn: Mutex<Turn>,
    /// Its sender is dropped when the place is given to another.
    deadline: watch::Receiver<Instant>,
}

/// Holds a socket's deadline.
type PendingEntry = watch::Sender<Instant>;

impl PendingSockets {
    pub fn new(limits: Arc<ConnectionLimits>, trusted_proxies: Vec<IpNet>) -> Self {
        Self { limits, trusted_proxies, max_sockets: MAX_SOCKETS, sockets: Mutex::new(Places::new(FEW)) }
    }

    /// Gives a socket from `address` a place for `time`. `None` if that address may hold none at all.
    pub fn admit(self: &Arc<Self>, address: IpAddr, time: Duration) -> Option<PendingSocket> {
        // The other half of the files that players leave is for pages, the store and other nodes.
        let limit = (self.limits.spare_files() / 2).clamp(FEW, self.max_sockets);
        let is_limited =
            limited_source(Some(address)).is_some() && !is_within(&self.trusted_proxies, address);
        let (source, mut sockets) = (source(address), self.sockets.lock());
        let held = sockets.held_by(source);
        if is_limited && held >= self.limits.limit_per_address().saturating_mul(SOCKETS_PER_CONNECTION) {
            sockets.evict_from(source)?;
        }
        while sockets.count() >= limit
            && let Some(greediest) = sockets.greediest()
        {
            sockets.evict_from(greediest);
        }
        let (sender, deadline) = watch::channel(Instant::now() + time);
        let turn = sockets.insert(source, sender);
        Some(PendingSocket { pending: self.clone(), source, turn: Mutex::new(turn), deadline })
    }
}

impl PendingSocket {
    /// Notes that the socket has made progress, and gives it `time` from now.
    pub fn renew(&self, time: Duration) {
        let (mut turn, mut sockets) = (self.turn.lock(), self.pending.sockets.lock());
        if let Some(entry) = sockets.remove(self.source, *turn) {
            entry.send_replace(Instant::now() + time);
            *turn = sockets.insert(self.source, entry);
        }
    }

    /// Ends when the socket's time is up, or its place is given to another.
    pub fn lost(&self) -> impl Future<Output = ()> + use<> {
        let mut deadline = self.deadline.clone();
        async move {
            loop {
                let until = *deadline.borrow_and_update();
                tokio::select! {
                    biased;
                    changed = deadline.changed() => if changed.is_err() { return },
                    () = sleep_until(until) => return,
                }
            }
        }
    }

    /// Runs `future` until it ends or the place is lost.
    pub async fn hold<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.lost() => None,
            output = future => Some(output),
        }
    }
}

impl Drop for PendingSocket {
    fn drop(&mut self) {
        self.pending.sockets.lock().remove(self.source, *self.turn.get_mut());
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;
    use crate::options::Options;

    const TIME: Duration = Duration::from_secs(10);

    fn pending(limit: usize) -> Arc<PendingSockets> {
        let limits = ConnectionLimits::new(&Options::ephemeral());
        Arc::new(PendingSockets { max_sockets: limit, ..PendingSockets::new(limits, Vec::new()) })
    }

    fn admit(pending: &Arc<PendingSockets>, host: u32) -> PendingSocket {
        pending.admit(Ipv4Addr::from_bits((203 << 24) + host).into(), TIME).unwrap()
    }

    fn kept(slots: &[PendingSocket]) -> Vec<usize> {
        (0..slots.len()).filter(|&index| slots[index].deadline.has_changed().is_ok()).collect()
    }

    #[test]
    fn past_the_limit_the_address_that_holds_most_loses_its_stalest_sockets() {
        let pending = pending(100);
        let bystander = [admit(&pending, 1)];
        let flood: Vec<_> = (0..300).map(|_| admit(&pending, 2)).collect();
        assert_eq!((kept(&bystander), kept(&flood)), (vec![0], (201..300).collect()));
        drop((bystander, flood));
        let sockets = pending.sockets.lock();
        assert_eq!(sockets.sizes(), (0, 0, 0));
    }

    #[test]
    fn a_flood_from_many_addresses_past_the_limit_spares_a_household_that_makes_requests() {
        let pending = pending(100);
        let household = [(); 6].map(|()| admit(&pending, 0));
        let mut flood = Vec::new();
        for host in 1..=300 {
            flood.push(admit(&pending, host));
            household.iter().for_each(|slot| slot.renew(TIME));
        }
        assert_eq!((kept(&household).len(), kept(&flood)), (6, (206..300).collect()));
    }

    #[test]
    fn an_address_at_its_own_limit_gets_a_new_socket_in_place_of_its_stalest() {
        let pending = pending(MAX_SOCKETS);
        let slots: Vec<_> = (0..1030).map(|_| admit(&pending, 1)).collect();
        assert_eq!(kept(&slots), (6..1030).collect::<Vec<_>>());
    }

    #[tokio::test(start_paused = true)]
    async fn a_slot_ends_at_its_latest_deadline() {
        let (slot, began) = (admit(&pending(100), 1), Instant::now());
        let renew_once = async {
            tokio::time::sleep(TIME / 2).await;
            slot.renew(TIME);
            std::future::pending::<()>().await
        };
        assert_eq!(slot.hold(renew_once).await, None);
        assert_eq!(began.elapsed().as_secs(), 15);
    }
}
