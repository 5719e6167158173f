//! What can befall [`Nodes`] and their store.

use anyhow::Result;
use tickwire::prelude::Rng;

use super::nodes::Nodes;

#[derive(Clone, Copy)]
pub enum Outage {
    Kill,
    Freeze,
    CutOff,
    Redeploy,
    StoreDown,
    StoreCrash,
}

impl Outage {
    /// Each of them once, in a new order.
    pub fn shuffled(rng: &mut Rng) -> [Self; 6] {
        let mut all =
            [Self::Kill, Self::Freeze, Self::CutOff, Self::Redeploy, Self::StoreDown, Self::StoreCrash];
        rng.shuffle(&mut all);
        all
    }

    /// Returns once it is over, with the name under which it is counted. The first `spared` nodes are never restarted.
    pub fn inflict(self, nodes: &mut Nodes, spared: usize, rng: &mut Rng) -> Result<&'static str> {
        // Some outages end before a lease does, and some long after.
        let (node, length) = (rng.range(0..nodes.count()), nodes.lease() * rng.range(5..30) / 10);
        match self {
            Self::Kill => nodes.kill(rng.range(spared..nodes.count())).map(|()| "kills"),
            Self::Freeze => nodes.freeze(node, length).map(|()| "frozen nodes"),
            Self::CutOff => nodes.cut_off(Some(node), length).map(|()| "nodes cut off from the store"),
            Self::Redeploy => {
                (spared..nodes.count()).try_for_each(|node| nodes.restart(node)).map(|()| "deploys")
            }
            Self::StoreDown => nodes.cut_off(None, length).map(|()| "store outages"),
            Self::StoreCrash => nodes.crash_store().map(|()| "store crashes"),
        }
    }
}
