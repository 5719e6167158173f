//! What a client draws, given when each message arrives.

use std::time::Duration;

use serde_json::{Value, json};
use tickwire::client::Client;
use tickwire::client::internals::ClientInternals;

use super::{check, hex, lines};
use crate::sandbox::*;

const TICK: f64 = 1000.0 / 30.0;

#[derive(Replicate, Default)]
struct Shot {
    #[net(step = 0.01)]
    x: f32,
}

#[derive(Replicate, Default)]
struct Probe {
    x: f64,
}

#[derive(Replicate, Default)]
struct Cart {
    #[net(predicted, step = 0.01)]
    x: f32,
}

#[derive(Data, Default)]
struct Range;

#[game]
impl Game for Range {
    type Kinds = (Shot, Probe, Cart);
}

/// One entity at one drawing.
struct Drawn {
    id: u64,
    x: f64,
    render: f64,
}

/// The milliseconds at which one player gets each message, and at which they draw.
pub(super) fn schedule<G: Game<Options = ()> + Default>(
    send_every: u32,
    ticks: u32,
    mut play: impl FnMut(&mut Room<G>, PlayerId, u32),
    latency: impl Fn(u32) -> f64,
) -> Vec<(f64, Option<Vec<u8>>)> {
    let mut test =
        TestRoom::builder(G::default).settings(|settings| settings.send_every = send_every).build();
    let player = test.join(());
    let mut posted: Vec<_> = test.received(player).iter().map(|message| (0.0, message.clone())).collect();
    let (start, mut last) = (test[player].tick().0, test[player].tick().0);
    for tick in 0..ticks {
        test.edit(|_, room| play(room, player, tick));
        test.run_ticks(1);
        for message in &test.received(player)[posted.len()..] {
            last += u64::from(message[0]) * u64::from(send_every);
            posted.push(((last - start) as f64 * TICK + latency(tick), message.clone()));
        }
    }
    let mut arrival = 0.0f64;
    let in_order = |(at, message): (f64, Vec<u8>)| {
        arrival = arrival.max(at.round());
        (arrival, Some(message))
    };
    let mut steps: Vec<_> = posted.into_iter().map(in_order).collect();
    let drawings = (1..).map(|frame| (f64::from(frame) * TICK / 2.0).round() + 0.5);
    steps.extend(drawings.take_while(|&at| at < arrival + 200.0).map(|at| (at, None)));
    steps.sort_by(|a, b| a.0.total_cmp(&b.0));
    steps
}

/// Records a room that `play` edits before each tick, and draws it 60 times a second. The frame of each tick comes
/// `latency` milliseconds late.
fn film(
    name: &str,
    description: &str,
    ticks: u32,
    play: impl FnMut(&mut Room<Range>, PlayerId, u32),
    latency: impl Fn(u32) -> f64,
) -> Vec<Drawn> {
    film_at(1, name, description, ticks, play, latency)
}

fn film_at(
    send_every: u32,
    name: &str,
    description: &str,
    ticks: u32,
    play: impl FnMut(&mut Room<Range>, PlayerId, u32),
    latency: impl Fn(u32) -> f64,
) -> Vec<Drawn> {
    let steps = schedule(send_every, ticks, play, latency);
    let mut client = Client::<Range>::new("ws://range", Join::new("range"));
    client.predict::<Cart>(|_, (), _| {});
    let (mut drawn, mut written) = (Vec::new(), Vec::new());
    for (at, message) in steps {
        let now = Duration::from_secs_f64(at / 1000.0);
        while client.poll_action().is_some() {}
        message.iter().for_each(|message| client.receive(message, now));
        client.update(now);
        let (entities, render) = (entities(&client), client.render_tick());
        written.push(match message {
            Some(message) => json!({ "at": at, "message": hex(&message) }),
            None => {
                drawn.extend(entities.iter().map(|&(id, x)| Drawn { id, x, render }));
                let entities: Vec<Value> = entities.iter().map(|&(id, x)| json!([id, round(x)])).collect();
                let delay = client.interpolation_delay().as_secs_f64() * 1000.0;
                json!({ "at": at, "render": round(render), "delay": round(delay), "entities": entities })
            }
        });
    }
    assert_eq!(client.stats().decode_errors, 0);
    let file = format!("{{\"description\":{},\"steps\":{}}}", json!(description), lines(&written));
    check(&format!("drawing/{name}"), &file);
    drawn
}

pub(super) fn round(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}

fn entities(client: &Client<Range>) -> Vec<(u64, f64)> {
    let shots = client.each::<Shot>().map(|(id, shot)| (EntityId::from(id).0, shot.x.into()));
    let probes = client.each::<Probe>().map(|(id, probe)| (EntityId::from(id).0, probe.x));
    let carts = client.each::<Cart>().map(|(id, cart)| (EntityId::from(id).0, cart.x.into()));
    let mut entities: Vec<_> = shots.chain(probes).chain(carts).collect();
    entities.sort_by_key(|&(id, _)| id);
    entities
}

/// Spawns a shot at the first tick, and then gives it these places.
fn fly(place: impl Fn(u32) -> f32) -> impl FnMut(&mut Room<Range>, PlayerId, u32) {
    let mut shot = None;
    move |room, _, tick| {
        let shot = *shot.get_or_insert_with(|| room.spawn(Shot::default()).id());
        room[shot].x = place(tick);
    }
}

fn furthest(drawn: &[Drawn]) -> f64 {
    drawn.iter().map(|drawn| drawn.x).fold(0.0, f64::max)
}

#[test]
fn the_clock_follows_jitter_a_stall_and_a_lasting_change_of_latency() {
    let latency = |tick| match tick {
        0..30 => f64::from(tick * 7919 % 31),
        40 => 400.0,
        60.. => 500.0,
        _ => 0.0,
    };
    let description =
        "Steady motion through jitter, a stall of 400 ms, and then 500 ms more latency for good.";
    let drawn = film("clock", description, 110, fly(|tick| tick as f32), latency);
    let calm = &drawn[drawn.len() - 30..drawn.len() - 15];
    assert!(calm.windows(2).all(|pair| (0.4..0.6).contains(&(pair[1].x - pair[0].x))));
}

#[test]
fn a_room_that_sends_every_third_tick_is_drawn_between_its_frames() {
    let description = "A frame for every third tick, of a shot that flies one unit a tick. Render time is in the room's ticks.";
    let drawn = film_at(3, "send-rate", description, 60, fly(|tick| tick as f32), |tick| f64::from(tick % 7));
    let steady: Vec<_> =
        drawn.iter().filter(|drawn| (10.0..50.0).contains(&drawn.x)).map(|it| it.render - it.x).collect();
    assert!(steady.len() > 70 && steady.iter().all(|lead| (lead - steady[0]).abs() < 1e-3), "{steady:?}");
}

#[test]
fn a_jump_is_not_taken_for_a_speed_when_the_next_frame_is_late() {
    let late = |tick| if tick == 11 { 200.0 } else { 0.0 };
    let jump = |tick| if tick < 10 { 0.0 } else { 90.0 };
    let drawn = film("jump", "A jump from rest, and then a late frame.", 20, fly(jump), late);
    assert!((furthest(&drawn) - 90.0).abs() < 1e-3);

    let description = "A jump in the middle of steady motion, and then a late frame.";
    let drawn = film("jump-under-way", description, 12, fly(move |tick| tick as f32 + jump(tick)), late);
    assert!((101.0..104.1).contains(&furthest(&drawn)));
}

#[test]
fn a_shot_is_drawn_from_the_tick_of_its_birth_to_its_last_place() {
    let mut shots = Vec::new();
    let mut born = 0.0;
    let play = |room: &mut Room<Range>, _, tick| {
        if tick == 5 {
            shots = vec![room.spawn(Shot::default()).id(), room.spawn(Shot::default()).id()];
            born = room.now().0 as f64 + 1.0;
        } else if (6..=15).contains(&tick) {
            shots.iter().for_each(|&shot| room[shot].x += 1.0);
        }
        if let 15 | 16 = tick {
            room.despawn(shots[tick as usize - 15]);
        }
    };
    let description =
        "Two shots fly 10 units. One is despawned in the tick of its last move, and one in the next.";
    let drawn = film("life", description, 25, play, |_| 0.0);
    for shot in shots {
        let life: Vec<_> = drawn.iter().filter(|drawn| drawn.id == EntityId::from(shot).0).collect();
        let (first, last) = (life[0], life[life.len() - 1]);
        assert!((born..born + 0.6).contains(&first.render) && first.x < 0.6, "it starts at {}", first.render);
        assert!((last.x - 10.0).abs() < 1e-3 && last.render < born + 11.0, "it ends at {}", last.x);
    }
}

#[test]
fn an_entity_that_is_still_drawn_is_not_mixed_up_with_its_successor() {
    let mut shot = None;
    let play = |room: &mut Room<Range>, _, tick: u32| {
        let id = *shot.get_or_insert_with(|| room.spawn(Shot::default()).id());
        if tick <= 15 {
            room[id].x += 1.0;
        }
        match tick {
            5 => drop(room.entity(id).visible_to(Visibility::Nobody)),
            6 => drop(room.entity(id).visible_to(Visibility::Everyone)),
            15 => _ = room.despawn(id),
            _ => {}
        }
        if let 15 | 16 = tick {
            room.spawn(Probe { x: -1.0 });
        }
    };
    let description =
        "A shot is out of view for one tick. Later it is despawned, and others are spawned at once.";
    let drawn = film("successors", description, 22, play, |_| 0.0);
    let places: Vec<_> = drawn.iter().filter(|each| each.id == drawn[0].id).map(|each| each.x).collect();
    assert!(places.is_sorted() && (furthest(&drawn) - 16.0).abs() < 1e-3, "{places:?}");
}

#[test]
fn an_f64_is_drawn_as_an_f32_is_and_loses_no_digits() {
    let mut pair = None;
    let play = |room: &mut Room<Range>, _, tick: u32| {
        let (shot, probe) = *pair
            .get_or_insert_with(|| (room.spawn(Shot::default()).id(), room.spawn(Probe { x: 1e9 }).id()));
        room[shot].x = tick.min(20) as f32;
        room[probe].x = 1e9 + f64::from(tick.min(20));
    };
    let late = |tick| if tick == 10 { 90.0 } else { 0.0 };
    let drawn =
        film("f64", "An f64 near a billion keeps pace with an f32, through a late frame.", 30, play, late);
    assert!(drawn.chunks(2).all(|pair| (pair[1].x - 1e9 - pair[0].x).abs() < 1e-3));
    assert!(drawn.iter().any(|drawn| (0.2..0.8).contains(&drawn.x.fract())));
}

#[test]
fn a_change_of_owner_fades_as_a_correction_does() {
    let mut cart = None;
    let play = |room: &mut Room<Range>, player, tick| {
        let cart = *cart.get_or_insert_with(|| room.spawn(Cart::default()).id());
        room[cart].x += 0.2;
        match tick {
            10 => drop(room.entity(cart).owned_by(player)),
            25 => room[cart].x += 1.0,
            27 => drop(room.entity(cart).unowned()),
            _ => {}
        }
    };
    let description =
        "A moving cart, whose step does nothing, becomes this player's, is corrected, and is taken away.";
    let drawn = film("authority", description, 45, play, |_| 0.0);
    let steps = drawn.windows(2).map(|pair| pair[1].x - pair[0].x);
    assert!(steps.clone().all(|step| (0.0..0.3).contains(&step)), "{:?}", steps.collect::<Vec<_>>());
}
