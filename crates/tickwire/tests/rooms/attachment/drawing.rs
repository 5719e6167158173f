//! What clients draw, at a round trip of 150 ms with 30 ms of jitter and 2% loss.

use tickwire::client::internals::ClientInternals;
use tickwire::client::{Client, Join};

use super::*;

/// Datagrams at four send rates, and a WebSocket, which loses nothing, at two.
fn conditions() -> impl Iterator<Item = (String, u32, Link)> {
    let datagrams = [1, 2, 3, 6].map(|send_every| ("datagrams", send_every, poor()));
    let stream = [1, 3].map(|send_every| ("WebSocket", send_every, poor().loss(0.0)));
    let named = |(name, send_every, link)| (format!("{name}, send_every {send_every}"), send_every, link);
    datagrams.into_iter().chain(stream).map(named)
}

/// Three players who predict what they own, far from the origin, so that a position taken in the wrong space shows.
fn voyage(send_every: u32, link: Link) -> (Test, [PlayerId; 3], Crew) {
    let builder = TestRoom::builder(Sea::default).settings(|settings| {
        (settings.send_every, settings.max_rewind) = (send_every, seconds(1.0));
    });
    let mut test = builder.seed(send_every.into()).link(link).build();
    let players = [(); 3].map(|()| test.join(()));
    for player in players {
        test[player].predict::<Ship>(|ship, _, world| sail(ship, world.delta()));
        test[player].predict::<Sailor>(|sailor, stick, world| walk(sailor, stick, world.delta()));
        test[player].set_input(Stick::default()).unwrap();
    }
    let crew = test.edit(|_, room| {
        let crew = crew(room, Vec2::splat(100.0));
        room.entity(crew.1).avatar_of(players[0]);
        crew
    });
    test.run(seconds(2.0));
    (test, players, crew)
}

fn poor() -> Link {
    Link::new(millis(150), millis(30)).loss(0.02)
}

#[test]
fn a_rider_is_never_drawn_off_its_seat() {
    for (name, send_every, link) in conditions() {
        let (mut test, players, (ship, sailor, sword)) = voyage(send_every, link);
        let (mut worst, mut travelled) = (0.0f32, 0.0);
        for frame in 0..1200 {
            // The second player takes the helm for a while, and so predicts the ship.
            match frame {
                300 => test.edit(|_, room| _ = room.entity(ship).owned_by(players[1])),
                900 => test.edit(|_, room| _ = room.entity(ship).unowned()),
                _ => {}
            }
            let before = test[players[2]].world_position(sailor).unwrap();
            test.run_frame();
            travelled += test[players[2]].world_position(sailor).unwrap().distance(before);
            for client in players.map(|player| &test[player]) {
                let [seat, hand] = [2.0, 3.0].map(|x| on_deck(&client.get(ship).unwrap(), Vec2::new(x, 1.0)));
                worst = worst.max(client.world_position(sailor).unwrap().distance(seat));
                worst = worst.max(client.world_position(sword).unwrap().at.distance(hand));
            }
        }
        println!("{name}: at most {worst:.5} off its seat, over {travelled:.0} units");
        assert!(worst < 1e-3 && travelled > 150.0);
    }
}

#[test]
fn walking_on_a_moving_platform_causes_no_corrections() {
    for (name, send_every, link) in conditions() {
        let ((mut test, [ann, ..], (_, sailor, _)), mut rng) = (voyage(send_every, link), Rng::new(1));
        let mut walked = 0.0;
        for _ in 0..100 {
            let push = Vec2::from_angle(rng.range(0..628) as f32 / 100.0);
            let before = test.room()[sailor].at;
            test[ann].set_input(Stick { push }).unwrap();
            test.run(millis(300));
            walked += test.room()[sailor].at.distance(before);
        }
        let corrections = test[ann].stats().corrections;
        println!("{name}: {corrections} corrections in 30 s of walking, {walked:.0} units");
        assert!(corrections == 0 && walked > 40.0);
    }
}

#[test]
fn boarding_and_leaving_are_smooth() {
    for (name, send_every, link) in conditions() {
        let (mut test, [ann, bob, _], (ship, sailor, _)) = voyage(send_every, link);
        test[ann].set_input(Stick { push: Vec2::X * 0.5 }).unwrap();
        let mut longest = [0.0f32; 2];
        for change in 0..20 {
            test.edit(
                |_, room| {
                    if change % 2 == 0 { room.detach(sailor) } else { room.attach(sailor, ship).unwrap() }
                },
            );
            // It is off the ship only briefly, so that it boards within reach.
            for _ in 0..if change % 2 == 0 { 25 } else { 61 } {
                let drawn = |test: &Test, player: PlayerId| {
                    [test[player].world_position(sailor).unwrap(), test[player].get(ship).unwrap().place.at]
                };
                let before = [ann, bob].map(|player| drawn(&test, player));
                test.run_frame();
                for ((player, before), longest) in [ann, bob].into_iter().zip(before).zip(&mut longest) {
                    let [stride, of_ship] = [0, 1].map(|it| drawn(&test, player)[it].distance(before[it]));
                    // After a lost frame the ship catches up too.
                    *longest = longest.max(stride / of_ship.max(SAILING / 60.0));
                }
            }
            if change % 2 == 1 {
                assert_eq!([ann, bob].map(|player| test[player].parent(sailor)), [Some(ship.into()); 2]);
                test.edit(|_, room| {
                    room[sailor].at = Vec2::ZERO;
                    room.entity(sailor).teleported();
                });
                test.run(seconds(1.0));
            }
        }
        let [own, other] = longest;
        println!("{name}: the longest stride is {own:.1} of the ship's for its owner, {other:.1} for others");
        assert!(own < 2.5 && other < 1.5 && test[ann].stats().corrections == 0);
    }
}

#[test]
fn a_teleport_off_a_parent_is_not_smoothed() {
    let (mut test, [ann, bob, _], (_, sailor, _)) = voyage(1, poor());
    test.edit(|_, room| {
        room[sailor] = Sailor::default();
        room.entity(sailor).teleported();
    });
    for _ in 0..40 {
        test.run_frame();
        for distance in [ann, bob].map(|player| test[player].world_position(sailor).unwrap().length()) {
            assert!(!(0.001..100.0).contains(&distance), "it is drawn on the way, {distance} from the end");
        }
    }
    assert_eq!([ann, bob].map(|player| test[player].world_position(sailor)), [Some(Vec2::ZERO); 2]);
}

#[test]
fn a_rider_is_rewound_with_its_parent() {
    for (name, send_every, link) in conditions() {
        // The sword's sailor is the first player's own, and then its ship is the second's.
        let (mut test, players, (ship, _, target)) = voyage(send_every, link);
        let shoot = |test: &mut Test, shooters: &[PlayerId]| {
            for _ in 0..100 {
                for &player in shooters {
                    let at = test[player].world_position(target).unwrap().at;
                    test[player].send(Shot { target, at }).unwrap();
                }
                test.run(millis(50));
            }
            test.run(seconds(1.0));
            let misses = test.edit(|game, _| std::mem::take(&mut game.misses));
            assert_eq!(misses.len(), 100 * shooters.len());
            misses.into_iter().fold(0.0, f32::max)
        };
        let seated = shoot(&mut test, &players);
        test[players[0]].set_input(Stick { push: Vec2::NEG_X * 0.2 }).unwrap();
        let walking = shoot(&mut test, &players[1..]);
        test.edit(|_, room| _ = room.entity(ship).owned_by(players[1]));
        test.run(seconds(2.0));
        let from_the_helm = shoot(&mut test, &players[1..2]);
        println!(
            "{name}: the worst of 500 shots is {:.3} off, and {from_the_helm:.3} from the helm",
            seated.max(walking)
        );
        // One's own entity is where its last input left it, which is up to two ticks from where it was drawn.
        assert!(seated.max(walking) < 0.1 && from_the_helm < 2.0 * SAILING / 30.0);
    }
}

#[test]
fn a_rider_is_rewound_on_a_parent_that_the_shooter_owns_and_does_not_steer() {
    let (mut test, [_, bob, _], (_, _, held)) = voyage(1, poor());
    let target = test.edit(|_, room| {
        room.entity(held).owned_by(bob);
        room.spawn(sword_on(held)).id()
    });
    test.run(seconds(1.0));
    for _ in 0..60 {
        test.edit(|_, room| room[held].place.at.y += 0.3);
        let at = test[bob].world_position(target).unwrap().at;
        test[bob].send(Shot { target, at }).unwrap();
        test.run_ticks(1);
    }
    assert!(test.game().misses.len() > 50 && test.game().misses.iter().all(|&miss| miss < 0.1));
}

#[test]
fn riders_replay_exactly_and_are_rewound_alike_in_a_loaded_room() {
    let mut test = TestRoom::builder(Sea::default).link(poor()).record().build();
    let player = test.join(());
    let (.., target) = test.edit(|_, room| crew(room, Vec2::splat(100.0)));
    test.run(seconds(1.0));
    // The replay loads the room afresh after each edit, while shots that look back to before it are on their way.
    for _ in 0..100 {
        let at = test[player].world_position(target).unwrap().at;
        test[player].send(Shot { target, at }).unwrap();
        test.run(millis(50));
        test.edit(|_, _| ());
    }
    assert!(test.game().misses.len() > 90);
    test.assert_replays();
}

#[test]
fn an_owner_writes_on_from_its_place_on_the_new_parent() {
    let (mut test, [ann, bob, _], (ship, ..)) = voyage(1, poor());
    let drone = test.edit(|_, room| {
        let at = room[ship].place.at;
        room.spawn(Drone { at, ..Drone::default() }).owned_by(ann).id()
    });
    test.run_until(|test| test[ann].has_authority(drone));
    for frame in 0..120 {
        test[ann].write(drone, |drone| drone.at.x += 0.01).unwrap();
        if frame == 10 {
            test.edit(|_, room| room.attach(drone, ship).unwrap());
        }
        test.run_frame();
        for client in [&test[ann], &test[bob]].into_iter().filter(|client| client.exists(drone)) {
            assert!(client.world_position(drone).unwrap().distance(client.get(ship).unwrap().place.at) < 8.0);
        }
    }
    test.run(seconds(1.0));
    assert_near(test[ann].get(drone).unwrap().at, test.room()[drone].at);
    assert_near(
        test[ann].world_position(drone).unwrap(),
        on_deck(&test[ann].get(ship).unwrap(), test.room()[drone].at),
    );
}

#[test]
fn riders_are_back_on_their_seats_after_a_move_a_crash_or_a_cut() {
    let faults: [fn(&mut Test, PlayerId); 4] = [
        |test, _| test.restart(),
        |test, _| test.crash(&test.save()),
        |test, ann| test.cut(ann),
        |test, ann| test.stall(ann, seconds(3.0)),
    ];
    for fault in faults {
        let (mut test, [ann, ..], (ship, sailor, sword)) = voyage(3, poor());
        test.edit(|_, room| room.attach(sword, ship).unwrap());
        fault(&mut test, ann);
        test.run(seconds(6.0));
        let deck = test[ann].get(ship).unwrap();
        assert_near(test[ann].world_position(sword).unwrap().at, on_deck(&deck, Vec2::new(3.0, 1.0)));
        assert_eq!(test.edit(|_, room| room.riders(ship)), [sailor.entity(), sword.entity()]);
    }
}

#[test]
fn drawing_riders_allocates_nothing() {
    let (mut test, [ann, ..], (_, _, sword)) = voyage(1, Link::default());
    test.run_ticks(100);
    let mut client = Client::<Sea>::new("", Join::new(""));
    client.predict::<Sailor>(|_, _, _| {});
    let (mut now, mut drawn) = (Duration::ZERO, 0);
    let mut play = |messages: &[Vec<u8>]| {
        for message in messages {
            while client.poll_action().is_some() || client.poll_event().is_some() {}
            now += Settings::hertz(30);
            client.receive(message, now);
            client.update(now);
            drawn += usize::from(client.world_position(sword).is_some());
        }
    };
    let (warm_up, steady) = test.received(ann).split_at(80);
    play(warm_up);
    assert_eq!(allocation_counter::measure(|| play(steady)).count_total, 0);
    assert!(drawn > 140);
}
