//! A client against a server that the test plays by hand.

use serde_json::{Value, json};
use tickwire::client::Connection;
use tickwire::client::internals::{Action, ClientInternals};
use tickwire_protocol::packet::Item;
use tickwire_protocol::{Control, Reader, Transfer};

use crate::sandbox::*;

struct Puppeteer {
    client: Client<Sandbox>,
    now: Duration,
    /// A real room's welcome and first frame.
    greeting: Vec<Vec<u8>>,
}

impl Puppeteer {
    fn new(join: Join) -> Self {
        let mut test = sandbox();
        let ann = test.join("packer".into());
        Self { client: Client::new("a", join), now: Duration::ZERO, greeting: test.received(ann).to_vec() }
    }

    /// Runs until the client connects, and returns where to and its hello.
    fn dial(&mut self) -> (String, Value) {
        loop {
            match self.client.poll_action() {
                Some(Action::Connect(url)) => {
                    let url = url.to_owned();
                    let Some(Action::Send(hello)) = self.client.poll_action() else {
                        panic!("no hello followed")
                    };
                    return (url, serde_json::from_slice(hello).unwrap());
                }
                Some(_) => {}
                None => {
                    self.now = self.now.max(self.client.deadline().expect("the client has stopped"));
                    self.client.update(self.now);
                }
            }
        }
    }

    fn say(&mut self, control: Control) {
        self.client.receive(&control.encode(), self.now);
    }

    fn welcome(&mut self, epoch: u64) {
        let Ok(Some(Control::Welcome(mut welcome))) = Control::decode(&self.greeting[0]) else {
            panic!("no welcome")
        };
        welcome.epoch = epoch;
        self.say(Control::Welcome(welcome));
    }

    fn seat(&mut self) {
        self.dial();
        self.welcome(5);
        self.client.receive(&self.greeting[1], self.now);
    }

    fn story(&mut self) -> Vec<String> {
        self.client.events().iter().map(summary).collect()
    }
}

fn transfer() -> Transfer {
    Transfer { game: "raid".into(), room: "r".into(), reservation: "kept".into() }
}

#[test]
fn a_transfer_leads_to_a_join_as_the_same_user_with_the_newest_guest_token() {
    let mut server = Puppeteer::new(Join::new("g").auth("account").guest("old").filter("mode", "duel"));
    server.seat();
    server.say(Control::Guest { token: "renewed".into() });
    server.story();
    server.say(Control::Close(transfer().to_close()));
    let [Event::Transferred(sent), Event::Closed(_)] = &server.client.events()[..] else {
        panic!("no transfer")
    };
    assert_eq!(
        Puppeteer::new(server.client.join_for(sent.clone())).dial().1,
        json!({ "protocol": 2, "game": "raid", "room": "r", "reservation": "kept", "auth": "account", "guest": "renewed" })
    );
}

#[test]
fn a_reservation_is_tried_again_when_its_seat_is_gone_and_then_forgotten() {
    let mut server = Puppeteer::new(Join::reserved(transfer()));
    server.seat();
    let mut server = Puppeteer::new(Join::new("raid").resume(server.client.seat().unwrap()));
    let asked = |hello: Value| (hello["resume"].is_object(), hello["reservation"].is_string());
    assert_eq!(asked(server.dial().1), (true, false));
    server.say(Control::Close(Close::new(CloseCode::SeatGone, "")));
    assert_eq!(asked(server.dial().1), (false, true));
    server.say(Control::Close(Close::new(CloseCode::BadReservation, "")));
    assert_eq!(asked(server.dial().1), (false, false));

    let mut server = Puppeteer::new(Join::reserved(transfer()));
    server.dial();
    server.say(Control::Close(Close::new(CloseCode::BadReservation, "")));
    assert_eq!(server.story(), ["closed bad_reservation"]);
}

#[test]
fn a_redirect_is_followed_and_if_it_fails_the_client_starts_again() {
    let mut server = Puppeteer::new(Join::new("g").queue(2, 1500.0));
    let first = server.dial();
    assert_eq!(first.1["queue"], json!({ "size": 2, "rating": 1500.0 }));
    server.say(Control::Waiting { players: 1 });
    server.say(Control::Redirect { url: "b".into(), room: "r".into() });
    assert_eq!(
        server.dial(),
        ("b".into(), json!({ "protocol": 2, "game": "g", "room": "r", "redirected": true }))
    );
    server.client.disconnected("refused", server.now);
    assert_eq!(server.dial(), first, "the room may be full by now, so it must not be asked for by name");
    assert_eq!(server.story(), ["waiting(1)"]);
}

#[test]
fn a_first_join_with_no_patience_tries_each_url_once_and_then_says_why_it_failed() {
    let mut server = Puppeteer::new(Join::new("g").or_url("b").patience(Duration::ZERO));
    for url in ["a", "b"] {
        assert_eq!(server.dial().0, url);
        server.client.disconnected("refused", server.now);
    }
    assert_eq!(
        *server.client.status(),
        Status::Closed(Close::new(CloseCode::Unavailable, "cannot reach b: refused"))
    );
}

#[test]
fn tries_to_resume_slow_down_and_go_round_the_urls() {
    let mut server = Puppeteer::new(Join::new("g").or_url("b"));
    server.seat();
    let tries: Vec<_> = (0..14)
        .map(|_| {
            let lost = server.now;
            server.client.disconnected("refused", lost);
            (server.dial().0, server.now - lost)
        })
        .collect();
    assert_eq!(tries[..3].iter().map(|(url, _)| url).collect::<Vec<_>>(), ["a", "b", "a"]);
    assert_eq!(tries[1].1, Duration::ZERO, "a URL that has not been tried needs no pause");
    assert!(tries[0].1 <= millis(100) && (millis(1000)..=millis(2000)).contains(&tries[13].1));
}

#[test]
fn a_silent_connection_is_dropped_and_resumed() {
    let mut server = Puppeteer::new(Join::new("g"));
    server.seat();
    assert!(server.dial().1["resume"]["token"].is_string());
    assert!((seconds(5.0)..seconds(5.2)).contains(&server.now));
}

#[test]
fn a_welcome_from_a_stale_owner_is_not_believed() {
    let mut server = Puppeteer::new(Join::new("g"));
    server.seat();
    server.say(Control::Close(Close::new(CloseCode::Moving, "")));
    for (epoch, status) in [(4, Status::Reconnecting), (6, Status::Connected)] {
        server.dial();
        server.welcome(epoch);
        assert_eq!(*server.client.status(), status);
    }
}

#[test]
fn a_frame_that_cannot_be_decoded_leads_to_a_resync_and_three_in_a_row_to_an_error() {
    let mut server = Puppeteer::new(Join::new("g"));
    for _ in 0..4 {
        server.seat();
        assert_eq!((server.client.is_complete(), server.client.count::<Unit>()), (true, 1));
        server.client.receive(&[1], server.now);
    }
    for _ in 0..2 {
        server.dial();
        server.welcome(5);
        server.client.receive(&[1, 0xff], server.now);
    }
    assert_eq!(server.story().last().unwrap(), "closed bad_message");
}

#[test]
fn a_connection_that_fails_and_then_closes_is_one_event() {
    let mut server = Puppeteer::new(Join::new("g"));
    server.seat();
    server.story();
    ["failed", "closed"].into_iter().for_each(|reason| server.client.disconnected(reason, server.now));
    assert_eq!(server.story(), ["reconnecting"]);
}

#[test]
fn commands_that_a_lost_seat_takes_with_it_are_handed_back_sent_or_not() {
    let mut server = Puppeteer::new(Join::new("g"));
    server.seat();
    server.client.send(Order::Count(1)).unwrap();
    while server.client.poll_action().is_some() {}
    server.say(Control::Close(Close::new(CloseCode::SeatGone, "")));
    server.client.send(Order::Count(2)).unwrap();
    server.seat();
    let dropped = server.client.events().into_iter().filter_map(|event| match event {
        Event::Dropped { command, reason, .. } => match command.get() {
            Ok(Order::Count(number)) => Some(format!("{number}: {}", reason.split_once(", and ")?.1)),
            _ => None,
        },
        _ => None,
    });
    assert_eq!(dropped.collect::<Vec<_>>(), ["1: its outcome is unknown", "2: it was not sent"]);
}

#[test]
fn a_request_made_after_a_long_pause_has_its_whole_timeout() {
    let mut server = Puppeteer::new(Join::new("g"));
    server.seat();
    server.story();
    server.client.request_within(Question::Ponder, seconds(1.0)).unwrap();
    server.client.update(seconds(3.0));
    assert_eq!((server.story(), server.client.deadline()), (vec![], Some(seconds(4.0))));
}

#[test]
fn a_request_that_timed_out_during_an_outage_is_not_sent_after_it() {
    let mut test = sandbox();
    let [ann] = test.players();
    test.cut(ann);
    test[ann].request_within(Question::Double(1), millis(10)).unwrap();
    test[ann].send(Order::Count(1)).unwrap();
    test.settle();
    assert!(test.story(ann).contains(&"reply Err(TimedOut)".to_owned()));
    assert_eq!((test.stats().commands, &test.game().counts[..]), (1, &[1][..]));
}

#[test]
fn a_fresh_join_that_takes_over_a_seat_carries_on_from_its_numbers() {
    let mut server = Puppeteer::new(Join::new("g"));
    let Ok(Some(Control::Welcome(mut welcome))) = Control::decode(&server.greeting[0]) else {
        panic!("no welcome")
    };
    (welcome.commands_applied, welcome.calls_delivered, welcome.last_input) = (7, 5, 90);
    server.dial();
    server.say(Control::Welcome(welcome));
    server.client.receive(&server.greeting[1], server.now);
    server.story();
    server.client.request(Question::Ponder).unwrap();
    server.client.send_input(Stick::default()).unwrap();
    let Some(Action::Send(packet)) = server.client.poll_action() else { panic!("nothing was sent") };
    let reader = &mut Reader::new(packet);
    assert_eq!(reader.uint().and_then(|_| reader.uint()), Ok(5));
    let mut items = std::iter::from_fn(|| Item::read(reader).ok());
    assert!(items.any(|(item, _)| matches!(item, Item::Input { number: 91, .. })));

    // A frame with no motion, which refuses commands 7 and 8.
    server.client.receive(&[1, 0, 0x4b, 7, 0, 1, b'a', 0x4b, 8, 0, 1, b'b'], server.now);
    assert_eq!(server.story(), [r#"reply Err(Refused("b"))"#]);
}

#[test]
fn a_socket_that_nobody_serves_gets_only_the_time_for_a_handshake() {
    let frozen = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut room =
        Connection::<Sandbox>::open(&format!("ws://{}/ws", frozen.local_addr().unwrap()), Join::new("g"));
    room.poll();
    assert!(room.deadline().unwrap() < seconds(15.0), "it waits as if for a welcome");
}

#[test]
fn a_steady_frame_allocates_nothing() {
    let mut test = gridded();
    let [ann] = test.players();
    test.edit(|_, room| room.set_view(ann, View::at(Vec2::ZERO, Vec2::splat(100.0))));
    test.edit(|_, room| room.spawn(Runner::default()).avatar_of(ann).id());
    let units = [0.0, 5.0, 25.0].map(|y| test.spawn(unit_at(0.0, y)));
    for tick in 0..300u16 {
        test[ann].send_input(Stick::default()).unwrap();
        let turn = |unit: &mut Unit| {
            (unit.velocity, unit.health) = (Vec2::from_angle(f32::from(tick) / 9.0), u32::from(tick % 99))
        };
        units.into_iter().for_each(|unit| test.change(unit, turn));
        test.run_ticks(1);
    }
    let mut client = Client::<Sandbox>::new("", Join::new(""));
    client.predict::<Runner>(|runner, stick, world| run(runner, stick, world.delta()));
    let (mut now, mut drawn) = (Duration::ZERO, 0);
    let mut play = |messages: &[Vec<u8>]| {
        for message in messages {
            while client.poll_action().is_some() || client.poll_event().is_some() {}
            now += Settings::hertz(30);
            client.receive(message, now);
            client.set_input(Stick { push: Vec2::X }).ok();
            client.update(now);
            drawn += client.all::<Unit>().count() + client.all::<Runner>().count();
        }
    };
    let (warm_up, steady) = test.received(ann).split_at(150);
    play(warm_up);
    assert_eq!(allocation_counter::measure(|| play(steady)).count_total, 0);
    assert!(drawn > 1100);
}
