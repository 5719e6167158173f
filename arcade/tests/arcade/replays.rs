use tickwire::bots::Bot;
use tickwire::prelude::*;
use tickwire::testkit::*;
use tickwire_arcade::{balls, brawl, cells, patrol};

fn replays_exactly<G: Game + Default, B: Bot<Game = G>>() {
    let game = || TestRoom::builder(G::default);
    let mut test = game().link(Link::new(millis(120), millis(30))).record().build();
    let [ann, bob, cy, _] = [(); 4].map(|()| test.add_bot::<B>());
    test.run(seconds(3.0));
    test.stall(ann, seconds(2.5));
    test.cut_for(bob, seconds(1.0));
    test.run(seconds(4.0));
    test.restart();
    test.run(seconds(3.0));
    test.reload(cy);
    test.run(seconds(10.0));
    test[ann].leave();
    test.run(seconds(1.0));
    assert!(test.stats().inputs + test.stats().commands > 10 && test.stats().resumes > 4);

    let verdict = game().verify(test.recording()).unwrap();
    assert!(verdict.is_exact(), "{verdict}");
    assert_eq!((Tick(verdict.ticks), verdict.reloads, verdict.flaws), (test.room().now(), 1, Vec::new()));
}

#[test]
fn balls_replays_exactly_through_stalls_resumes_and_a_deploy() {
    replays_exactly::<_, balls::Roller>();
}

#[test]
fn brawl_replays_exactly_through_stalls_resumes_and_a_deploy() {
    replays_exactly::<_, brawl::Brawler>();
}

#[test]
fn cells_replays_exactly_through_stalls_resumes_and_a_deploy() {
    replays_exactly::<_, cells::Grazer>();
}

#[test]
fn patrol_replays_exactly_through_stalls_resumes_and_a_deploy() {
    replays_exactly::<_, patrol::Prowler>();
}
