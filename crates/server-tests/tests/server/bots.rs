//! What a swarm of bots reports.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tickwire::Options;
use tickwire::bots::{self, Behaviour, Bot, Rng, Transport};
use tickwire::client::{Client, Event};
use tickwire::prelude::*;

use crate::rig::*;

#[derive(Data, Default)]
struct Yard;

#[game]
impl Game for Yard {}

static HAS_STATE: AtomicBool = AtomicBool::new(false);

struct Idler;

impl Bot for Idler {
    type Game = Yard;

    fn new(_: usize) -> (Self, ()) {
        (Self, ())
    }

    fn act(&mut self, _: &mut Client<Yard>, _: &mut Rng) {}

    fn event(&mut self, _: &mut Client<Yard>, event: Event<Yard>) {
        HAS_STATE.fetch_or(matches!(event, Event::Complete), Relaxed);
    }
}

#[test]
fn a_bot_that_loses_its_seat_before_it_is_on_datagrams_is_counted_once() {
    let listen = ([127, 0, 0, 1], reserve_port()).into();
    let start = |no_udp| {
        Server::new().game::<Yard>("yard").start(Options { listen, no_udp, ..Options::ephemeral() }).unwrap()
    };
    let first = start(true);
    let options = bots::Options {
        urls: vec![first.socket_url()],
        game: "yard".into(),
        count: 1,
        seconds: Duration::from_millis(1),
        room: None,
        auth: None,
        transport: Transport::Datagram,
        json: false,
    };
    let measure = bots::measure(&options, Behaviour::of::<Idler>(), |_| {}, std::future::pending());
    let report = std::thread::scope(|scope| {
        let swarm = scope.spawn(|| finish(measure));
        eventually(|| HAS_STATE.load(Relaxed));
        first.stop().unwrap();
        let _second = start(false);
        swarm.join().unwrap()
    });
    assert_eq!([report.joined, report.failed, report.lost], [0, 1, 0], "{:?}", report.problems);
    assert_eq!(Vec::from_iter(report.problems.keys()), ["the seat was gone when the bot came back"]);
}
