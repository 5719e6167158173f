//! Seeded damage to everything that is decoded. Nothing may panic, and a room outlives any client.

use serde_json::json;
use tickwire::client::internals::ClientInternals;
use tickwire_protocol::packet::{Claim, Item, Stamp};
use tickwire_protocol::{Data, Form, Hello};

use crate::authority::packet;
use crate::convergence::seeds;
use crate::sandbox::*;
use crate::saves::{PREAMBLE, play, seal};

pub fn damage(bytes: &mut Vec<u8>, from: usize, rng: &mut Rng) {
    for _ in 0..rng.range(1..3) {
        let at = rng.range(from..bytes.len().max(from + 1)).min(bytes.len());
        let rest = bytes.len().min(at + 1);
        match rng.range(0..12) {
            0 => bytes.truncate(at),
            1 => _ = bytes.drain(at..rest),
            2 => bytes.insert(at, rng.range(0..255)),
            3 | 4 => _ = bytes.splice(at..rest, [0xff; 9].into_iter().take(rng.range(1..10)).chain([1])),
            5..8 => bytes[at..rest].fill(rng.range(0..6)),
            _ => bytes[at..rest].iter_mut().for_each(|byte| *byte ^= 1 << rng.range(0..8u8)),
        }
    }
}

fn encoded(value: &impl Data) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode(Form::Wire, &mut bytes);
    bytes
}

fn busy_room(seed: u64) -> (Test, PlayerId) {
    let mut test = TestRoom::builder(Sandbox::default)
        .seed(seed)
        .settings(|settings| settings.grid = Some(10.0))
        .build();
    let [ann, _] = test.players();
    test.look_at(ann, 0.0, 0.0);
    test.edit(|_, room| room.spawn(Runner::default()).avatar_of(ann).carried_over().id());
    play(&mut test, 30);
    (test, ann)
}

#[test]
fn no_packet_harms_the_room_or_another_player() {
    for seed in seeds(4) {
        let (mut test, mut rng) = (TestRoom::builder(Sandbox::default).seed(seed).build(), Rng::new(seed));
        let ([bystander], target, mut closed) = (test.players(), test.spawn(Unit::default()), 0);
        for _ in 0..100 {
            let [player] = test.players();
            let drone = test.edit(|_, room| room.spawn(Drone::default()).owned_by(player).id());
            test.run_ticks(1);
            let claim = Claim {
                entity: drone.into(),
                authority: test[player].entity(drone).unwrap().authority_epoch(),
            };
            let extreme = [0, 1, u64::MAX][rng.range(0..3usize)];
            let stamp = Stamp { scene: extreme, seen: extreme };
            let mut write = Vec::new();
            tickwire::Kind::encode_writes(&Drone::default(), &mut write);
            let mut bytes = packet(&[
                Item::Input { stamp, number: extreme, value: &encoded(&Stick::default()) },
                Item::Command { stamp, value: &encoded(&Order::Shoot { target, at: Vec2::ONE }) },
                Item::EntityCommand { stamp, claim, value: &[1] },
                Item::Request { stamp, value: &encoded(&Question::Double(1)) },
                Item::Write { scene: extreme, claim, value: &write },
                Item::Ready { scene: extreme },
            ]);
            damage(&mut bytes, 0, &mut rng);
            test.send_raw(player, &bytes);
            test.run_ticks(1);
            closed += u32::from(test.close_code(player).is_some());
            test.edit(|_, room| room.kick(player, ""));
        }
        assert!((10..95).contains(&closed), "the damage must be neither all fatal nor all harmless");
        assert_eq!(test.ask(bystander, Question::Double(1)), Ok(2));
    }
}

#[test]
fn no_hello_harms_the_room() {
    let (mut test, mut rng) = (TestRoom::<Sandbox>::new(), Rng::new(1));
    let [bystander] = test.players();
    let resume = json!({ "token": "1.00ff", "timeline": 1, "calls": u64::MAX });
    let hello = json!({ "protocol": 2, "game": "g", "options": "name", "resume": resume }).to_string();
    let mut parsed = 0;
    for _ in 0..1500 {
        let mut bytes = hello.clone().into_bytes();
        damage(&mut bytes, 0, &mut rng);
        let Ok(Hello { options, resume, .. }) = serde_json::from_slice(&bytes) else { continue };
        let join = Join::new("").json_options(options);
        let seat =
            resume.map(|resume| tickwire::client::Seat { room: String::new(), resume, reservation: None });
        if let Ok(player) = test.try_join(seat.into_iter().fold(join, Join::resume)) {
            assert_ne!(player, bystander);
            test[player].leave();
        }
        parsed += 1;
    }
    assert!(parsed > 50);
    assert_eq!(test.ask(bystander, Question::Double(1)), Ok(2));
}

#[test]
fn no_message_from_a_server_panics_a_client() {
    for seed in seeds(2) {
        let ((test, ann), mut rng, mut errors) = (busy_room(seed), Rng::new(seed), 0);
        for _ in 0..250 {
            let mut messages = test.received(ann).to_vec();
            let victim = if rng.chance(0.3) { 0 } else { rng.range(0..messages.len()) };
            damage(&mut messages[victim], 0, &mut rng);
            let mut client = Client::<Sandbox>::new("", Join::new(""));
            client.predict::<Runner>(|runner, stick, world| run(runner, stick, world.delta()));
            if rng.chance(0.2) {
                client.watch_all();
            }
            for (tick, message) in (0..).zip(&messages) {
                while client.poll_action().is_some() {}
                client.receive(message, millis(tick * 33));
                client.set_input(Stick::default()).ok();
                client.update(millis(tick * 33));
                client.deadline();
            }
            let _read = (
                client.all::<Unit>().count(),
                client.all::<Drone>().count(),
                client.state(),
                client.events(),
            );
            errors += client.stats().decode_errors.min(1);
        }
        assert!((25..240).contains(&errors), "the damage must be neither all fatal nor all harmless");
    }
}

#[test]
fn no_checkpoint_panics_the_server_even_with_a_right_checksum() {
    for seed in seeds(2) {
        let (saved, mut rng, mut loaded) = (busy_room(seed).0.save(), Rng::new(seed), 0);
        let mut test = TestRoom::builder(Sandbox::default)
            .settings(|settings| settings.grid = Some(10.0))
            .allow_failure()
            .build();
        for _ in 0..250 {
            let mut damaged = saved.clone();
            damage(&mut damaged, PREAMBLE, &mut rng);
            seal(&mut damaged);
            if test.load(&damaged).is_ok() {
                test.run_ticks(2);
                loaded += 1;
            }
        }
        assert!((10..240).contains(&loaded), "the damage must be neither all fatal nor all harmless");
    }
}
