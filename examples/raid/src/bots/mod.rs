//! Players for `bots --game town`. A bot is a [`Shopper`] in town and a [`Looter`] in a raid.

mod looter;
mod shopper;

use std::sync::LazyLock;

pub use self::looter::Looter;
pub use self::shopper::Shopper;
use crate::maps::Maps;

/// A bot is a client, so it has its own copy of the maps.
static MAPS: LazyLock<Maps> = LazyLock::new(Maps::load);
