//! The repair layer, by itself and beneath a room.

pub mod pair;

use tickwire::Rng;
use tickwire::testkit::{Link, millis, seconds};
use tickwire_protocol::repair::{Offer, Repair, RepairError};

use self::pair::{Pair, TICK, TRIP};
use crate::convergence::seeds;
use crate::sandbox::*;

/// The times between the messages that reached end 1, from the `first` on.
fn gaps(pair: &Pair, first: usize) -> Vec<u64> {
    pair.received[1][first..].windows(2).map(|two| two[1].0 - two[0].0).collect()
}

fn lose_at_random(pair: &mut Pair, share: f64) {
    let mut rng = Rng::new(7);
    pair.fate = Box::new(move |_, _| if rng.chance(share) { vec![] } else { vec![0] });
}

#[test]
fn messages_arrive_once_and_in_order_through_loss_bursts_duplication_reordering_and_switches() {
    let mut on_datagrams = 0;
    for seed in seeds(6) {
        println!("seed {seed}");
        let mut pair = Pair::new();
        pair.wander(seed, 1500, 400_000);
        on_datagrams += usize::from(pair.ends[0].uses_datagrams());
        pair.assert_all_arrived();
    }
    assert!(on_datagrams > 0);
}

#[test]
fn a_clean_link_carries_each_message_once_with_a_few_bytes_more() {
    let mut pair = Pair::settled();
    pair.datagram_bytes = [0; 2];
    pair.play(300, 100);
    assert!(pair.ends.iter().all(|end| end.uses_datagrams() && end.loss() == 0.0));
    assert!(
        pair.datagram_bytes[0] <= 300 * 108 && pair.datagram_bytes[1] <= 300 * 20,
        "{:?}",
        pair.datagram_bytes
    );
}

#[test]
fn on_a_lossy_link_a_loss_costs_one_tick_and_the_copies_stop_once_it_is_clean() {
    for (share, most_frozen) in [(0.02, 0.004), (0.05, 0.01)] {
        let mut pair = Pair::settled();
        lose_at_random(&mut pair, share);
        pair.play(9000, 100);
        let frozen: u64 = gaps(&pair, 200).into_iter().filter(|&gap| gap > 100).sum();
        assert!((frozen as f64) < most_frozen * (9000 * TICK) as f64, "{frozen} ms at {share}");
        assert!((share / 3.0..share * 3.0).contains(&pair.ends[0].loss()), "{}", pair.ends[0].loss());

        lose_at_random(&mut pair, 0.0);
        pair.play(700, 100);
        pair.datagram_bytes = [0; 2];
        pair.play(100, 100);
        assert!(pair.datagram_bytes[0] <= 100 * 110, "{:?}", pair.datagram_bytes);
    }
}

#[test]
fn play_goes_on_within_two_ticks_of_the_end_of_a_burst() {
    for (ticks, size) in [(3, 100), (5, 100), (9, 100), (9, 1500), (14, 300)] {
        let mut pair = Pair::settled();
        let burst = pair.now..pair.now + ticks * TICK;
        pair.fate = Box::new(move |_, now| if burst.contains(&now) { vec![] } else { vec![0] });
        pair.play(60, size);
        let longest = gaps(&pair, 190).into_iter().max().unwrap();
        // One tick would have passed between two frames in any case.
        assert!(longest <= (ticks + 1 + 2) * TICK, "{longest} ms for a burst of {ticks}");
        pair.assert_all_arrived();
    }
}

#[test]
fn when_datagrams_are_blocked_the_stream_takes_over_until_they_work_again() {
    let mut pair = Pair::settled();
    lose_at_random(&mut pair, 1.0);
    pair.play(60, 100);
    assert!(!pair.ends.iter().any(Repair::uses_datagrams));
    assert!(gaps(&pair, 190).into_iter().all(|gap| gap < 600));
    lose_at_random(&mut pair, 0.0);
    pair.play(30, 100);
    assert!(pair.ends.iter().all(Repair::uses_datagrams));
    pair.assert_all_arrived();
}

#[test]
fn a_path_that_loses_nothing_but_falls_ever_further_behind_is_left_for_the_stream() {
    let mut pair = Pair::settled();
    let mut free_at = 0;
    pair.fate = Box::new(move |from, now| {
        if from == 0 {
            return vec![0];
        }
        free_at = now.max(free_at) + 4 * TICK;
        vec![free_at - now]
    });
    pair.play(300, 100);
    let behind = pair.sent[1].len() - pair.received[0].len();
    assert!(behind as u64 * TICK < 2000, "{behind} inputs have yet to arrive");
}

#[test]
fn a_peer_that_has_been_slow_is_not_waited_for_until_its_session_gives_up() {
    let mut pair = Pair::settled();
    let start = pair.now;
    pair.fate = Box::new(move |from, now| vec![if from == 1 { ((now - start) / 4).min(1800) } else { 0 }]);
    pair.play(400, 100);
    lose_at_random(&mut pair, 1.0);
    pair.play(300, 100);
    assert!(gaps(&pair, 190).into_iter().all(|gap| gap < 3500));
}

#[test]
fn datagrams_alone_carry_large_messages_and_repairs_once_the_stream_has_silently_died() {
    let mut pair = Pair::settled();
    pair.stream_is_dead = true;
    let outage = pair.now..pair.now + 1500;
    pair.fate = Box::new(move |_, now| if outage.contains(&now) { vec![] } else { vec![0] });
    pair.play(90, 100);
    lose_at_random(&mut pair, 0.05);
    pair.send(0, vec![1; 200_000]);
    pair.play(90, 100);
    pair.assert_all_arrived();
}

#[test]
fn a_link_that_is_full_is_sent_no_copies() {
    let mut pair = Pair::settled();
    // Everything is queued for ever longer, and a tenth is dropped.
    let (start, mut rng) = (pair.now, Rng::new(1));
    pair.fate = Box::new(move |from, now| match from {
        0 if rng.chance(0.1) => vec![],
        0 => vec![((now - start) / 8).min(8 * TRIP)],
        _ => vec![0],
    });
    pair.play(100, 200);
    pair.datagram_bytes = [0; 2];
    pair.play(200, 200);
    assert!(pair.ends[0].uses_datagrams() && pair.datagram_bytes[0] < 200 * 260, "{:?}", pair.datagram_bytes);
}

#[test]
fn a_replayed_truncated_or_oversized_datagram_costs_nothing_but_itself() {
    let mut pair = Pair::settled();
    // Piece 0 again; piece 200 with 3 of its 9 bytes; an acknowledgement of what was never sent; 1,200 bytes.
    let oversized = [&[0, 0, 0, 200, 1, 160, 9][..], &[9; 592], &[0, 160, 9], &[9; 592]].concat();
    for datagram in
        [&[0, 0, 0, 0, 2, 9][..], &[0, 0, 0, 200, 1, 18, 9, 9, 9], &[0, 0, 255, 127], &oversized, &[]]
    {
        pair.deliver(1, true, datagram);
    }
    pair.play(10, 100);
    pair.assert_all_arrived();
}

#[test]
fn a_message_past_the_limit_is_refused_before_it_is_whole() {
    let [mut from, mut to] = <[Repair; 2]>::default();
    from.set_session(true, 0.0);
    from.send(&[1; 200_000], 0.0);
    (0..4).for_each(|_| assert_eq!(to.receive_stream(&from.poll_stream(0.0).unwrap(), 0.0), Ok(false)));
    assert_eq!(to.next_message(65_536), Err(RepairError::TooBig));
}

#[test]
fn damaged_bundles_and_offers_never_panic_or_stop_an_end_from_resting() {
    let offer = Offer { host: "one".into(), port: 1, path: "/secret".into(), certificates: vec![[7; 32]; 2] };
    assert!(Offer::decode(&offer.encode()) == Ok(Some(offer.clone())));
    for seed in seeds(6) {
        let (mut rng, mut samples) = (Rng::new(seed), vec![offer.encode()]);
        let [mut from, mut to] = Pair::settled().ends;
        for step in 0..2000 {
            let (now, mut bytes) = (f64::from(7000 + step * 5), Vec::new());
            from.send(&vec![1; rng.range(1..60)], now);
            to.send(&vec![2; rng.range(1..2000)], now);
            samples.extend(
                from.poll_datagram(now, &mut bytes).then_some(bytes).or_else(|| from.poll_stream(now)),
            );
            let mut bytes = rng.pick(&samples[samples.len().saturating_sub(8)..]).unwrap().clone();
            for _ in 0..rng.range(0..4) {
                let at = rng.range(0..bytes.len().min(12) + 1);
                match rng.range(0..4) {
                    0 => bytes.truncate(rng.range(0..bytes.len() + 1)),
                    1 => drop(bytes.splice(at..at, vec![255; rng.range(1..11)])),
                    _ => {
                        bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte = rng.range(0..256u32) as u8)
                    }
                }
            }
            _ = Offer::decode(&[&[0, 8], &bytes[bytes.len().min(2)..]].concat());
            if rng.chance(0.7) {
                to.receive_datagram(&bytes, now)
            } else {
                _ = to.receive_stream(&bytes, now)
            }
            while let Ok(Some(_)) = to.next_message(4096) {}
            let sent =
                (0..1000).take_while(|_| to.poll_stream(now).is_some() || to.poll_datagram(now, &mut bytes));
            assert!(sent.count() < 1000 && to.deadline() > now, "seed {seed}");
        }
    }
}

#[test]
fn a_room_plays_on_through_a_lossy_link_and_a_cut_of_datagrams_without_a_resume() {
    let lossy = Link::new(millis(100), millis(10)).loss(0.1).bursts(3.0).duplication(0.1).reordering(0.1);
    let mut test = builder().link(lossy).build();
    let [ann] = test.players();
    for link in [lossy, lossy.loss(1.0), lossy] {
        test.set_link(ann, link);
        test.edit(|_, room| _ = room.spawn(unit_at(1.0, 2.0)));
        test.run(seconds(3.0));
        test.assert_converged();
    }
    assert_eq!(
        (test[ann].all::<Unit>().count(), test[ann].stats().resumes),
        (test.room().all::<Unit>().count(), 0)
    );
}
