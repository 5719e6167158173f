//! All that one end of the repair layer is given and gives, for the other copy of it.

use super::{check, lines};
use crate::datagrams::pair::Pair;

#[test]
fn the_repair_vectors_are_up_to_date() {
    let mut pair = Pair::new();
    pair.transcript = Some(Vec::new());
    pair.wander(3, 700, 2500);
    // Then a clean link, a link that is full, a malformed datagram, and an idle stream.
    pair.fate = Box::new(|_, _| vec![0]);
    (0..2).for_each(|end| pair.set_session(end, true));
    pair.run(16_000);
    pair.play(30, 4);
    pair.fate = Box::new(|_, now| if now % 7 == 0 { vec![] } else { vec![250] });
    pair.play(60, 4);
    pair.deliver(0, true, &[0, 0, 0, 1, 18, 9]);
    pair.assert_all_arrived();
    let steps = pair.transcript.unwrap();
    let switches = steps.windows(2).filter(|two| two[0]["usesDatagrams"] != two[1]["usesDatagrams"]).count();
    assert!(switches >= 4, "only {switches} switches");
    check("repair", &lines(&steps));
}
