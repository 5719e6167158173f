//! A large room, which a store holds as a whole checkpoint and an increment.

use tally::first::Counter;

use crate::rig::*;

const HOARD: u32 = 100_000;

#[test]
fn a_large_room_comes_back_as_it_was_last_stored_after_a_kill_and_after_a_panic() {
    Ledger::on_all_stores(&[], |node, _| {
        let (mut ann, mut bo) = (join(node.address, "a"), join(node.address, "a"));
        ann.order(Order::Hoard { bytes: HOARD });
        for round in 1..=3 {
            // The first of these after a load is a whole checkpoint, and the rest are increments on it.
            for _ in 0..3 {
                ann.add(1);
                ann.checkpoint();
            }
            let welcomes = ann.welcomes.len();
            if round == 1 {
                bo.order(Order::Panic);
                until([&mut bo], |[bo]| bo.closed.is_some());
            } else {
                node.kill();
                node.revive();
            }
            until([&mut ann], |[ann]| ann.welcomes.len() > welcomes && ann.is_complete());
            let hoarded: usize = ann.all::<Counter>().map(|counter| counter.hoard.len()).sum();
            assert_eq!((ann.sum(), hoarded), (3 * round, HOARD as usize));
        }
    });
}
