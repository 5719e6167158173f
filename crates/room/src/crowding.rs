//! Slows a player whose commands are filling another seat's log of calls, so that a game which passes commands on does not
//! let one player end the seat of another who is slow or away.

use rustc_hash::{FxHashMap, FxHashSet};
use tickwire_protocol::PlayerId;

use crate::Limits;
use crate::calls::{Outgoing, Recipients};
use crate::seat::{Seat, Seats};

/// While a seat's log is crowded, the least time in which one player's commands may fill a whole log. A seat is kept for an
/// eighth of this by default, so it takes several players at once to overflow it.
const SECONDS_TO_FILL_A_LOG: f64 = 240.0;

/// The players whose logs are crowded.
#[derive(Default)]
pub(crate) struct Crowding(FxHashSet<PlayerId>);

impl Crowding {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Call this when a seat's log has grown.
    #[inline]
    pub fn note(&mut self, seat: &Seat, limits: &Limits) {
        if seat.record.calls.is_crowded(limits) {
            self.0.insert(seat.record.player);
        }
    }

    /// Forgets those who have caught up or left.
    #[inline]
    pub fn prune(&mut self, seats: &Seats, limits: &Limits) {
        if !self.is_empty() {
            self.0
                .retain(|&player| seats.get(player).is_some_and(|seat| seat.record.calls.is_crowded(limits)));
        }
    }

    /// The seconds that `sender` must wait after a command that made these calls. It goes by the most that they add to any
    /// one crowded log but the sender's own.
    pub fn delay(&self, calls: &[Outgoing], sender: PlayerId, limits: &Limits) -> f64 {
        let (mut of_all, mut of_each) = (0.0, FxHashMap::<PlayerId, f64>::default());
        for Outgoing { to, message, .. } in calls {
            let named = match to {
                Recipients::One(player) => std::slice::from_ref(player),
                Recipients::Some(players) => players,
                Recipients::Everyone { .. } => {
                    if self.0.iter().any(|&player| player != sender && to.includes(player)) {
                        of_all += message.share_of_log(limits);
                    }
                    continue;
                }
            };
            for &player in named.iter().filter(|&player| *player != sender && self.0.contains(player)) {
                *of_each.entry(player).or_default() += message.share_of_log(limits);
            }
        }
        let share = of_all + of_each.into_values().fold(0.0, f64::max);
        (share * SECONDS_TO_FILL_A_LOG).min(1.0)
    }
}
