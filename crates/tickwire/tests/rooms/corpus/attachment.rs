//! Where a client draws riders, as they board, change parents and leave.

use std::time::Duration;

use serde_json::{Value, json};
use tickwire::client::Client;
use tickwire::client::internals::ClientInternals;

use super::drawing::{round, schedule};
use super::{check, hex, lines};
use crate::sandbox::*;

#[derive(Replicate, Default)]
struct Raft {
    #[net(position)]
    place: Transform2,
}

#[derive(Replicate, Default)]
struct Walker {
    #[net(position, predicted, step = 0.01)]
    place: Vec2,
    #[net(parent)]
    on: Option<EntityId>,
}

#[derive(Replicate, Default)]
struct Crate {
    #[net(parent)]
    on: Option<EntityId>,
    #[net(position)]
    place: Transform2,
}

#[derive(Replicate, Default)]
struct Kite {
    #[net(position)]
    place: Transform3,
    #[net(parent)]
    on: Option<EntityId>,
}

#[derive(Replicate, Default)]
struct Lamp {
    #[net(position)]
    place: Vec3,
    #[net(parent, despawn_with_parent)]
    on: Option<EntityId>,
}

#[derive(Data, Default)]
struct River;

#[game]
impl Game for River {
    type Kinds = (Raft, Walker, Crate, Kite, Lamp);
}

fn play() -> impl FnMut(&mut Room<River>, PlayerId, u32) {
    let mut cast = None;
    move |room, player, tick| {
        let place = |x, y, angle| Transform2 { at: Vec2::new(x, y), angle };
        let (rafts, [own, other], cargo, kite) = *cast.get_or_insert_with(|| {
            let rafts =
                [place(10.0, 5.0, 0.3), place(14.0, 8.0, -1.5)].map(|place| room.spawn(Raft { place }).id());
            let walkers = [9.0, 12.0].map(|x| room.spawn(Walker { place: Vec2::new(x, 4.0), on: None }).id());
            let cargo = room.spawn(Crate { on: None, place: place(11.0, 7.0, 0.5) }).id();
            let aloft = Transform3 { at: Vec3::new(11.0, 3.0, 8.0), rotation: Quat::from_rotation_x(0.4) };
            let kite = room.spawn(Kite { place: aloft, on: None }).id();
            room.entity(walkers[0]).avatar_of(player);
            room.spawn(Lamp { place: Vec3::new(0.5, -1.0, 0.25), on: Some(kite.into()) });
            (rafts, walkers, cargo, kite)
        });
        if tick < 78 {
            for raft in room.all_mut::<Raft>() {
                raft.place.at += Vec2::from_angle(raft.place.angle) * 0.2;
                raft.place.angle += 0.01;
            }
            room.get_mut(other).into_iter().for_each(|walker| walker.place.x += 0.05);
            room[kite].place.rotation *= Quat::from_rotation_z(0.01);
        }
        match tick {
            9 => {
                room.attach(other, rafts[0]).unwrap();
                room.attach(cargo, rafts[0]).unwrap();
                room.attach(kite, cargo).unwrap();
            }
            15 => room.attach(own, rafts[0]).unwrap(),
            24 => room.attach(other, rafts[1]).unwrap(),
            33 => room.detach(own),
            42 => {
                room.attach(cargo, rafts[1]).unwrap();
                room[cargo].place.at = Vec2::X;
                room.entity(cargo).teleported();
            }
            48 => room.attach(own, cargo).unwrap(),
            54 => {
                room.detach(other);
                room.despawn(other);
            }
            63 => _ = room.despawn(rafts[1]),
            72 => room.attach(cargo, rafts[0]).unwrap(),
            // This gives the fades time to end.
            108 => _ = room.spawn(Raft::default()),
            _ => {}
        }
    }
}

/// Each entity's id, the id of what it is drawn on, and the numbers of its position in the world.
fn entities(client: &Client<River>) -> Vec<Value> {
    let describe = |id: EntityId| {
        let flat = |it: Transform2| vec![it.at.x, it.at.y, it.angle];
        let numbers = match client.entity(id)?.kind() {
            "Raft" => flat(client.world_position(id.of::<Raft>()).unwrap()),
            "Crate" => flat(client.world_position(id.of::<Crate>()).unwrap()),
            "Walker" => client.world_position(id.of::<Walker>()).unwrap().to_array().into(),
            "Lamp" => client.world_position(id.of::<Lamp>()).unwrap().to_array().into(),
            "Kite" => {
                let Transform3 { at, rotation } = client.world_position(id.of::<Kite>()).unwrap();
                at.to_array().into_iter().chain(rotation.to_array()).collect()
            }
            _ => return None,
        };
        let ids = [id, client.parent(id).unwrap_or_default()].map(|id| json!(id.0));
        Some(ids.into_iter().chain(numbers.into_iter().map(|number| json!(round(number.into())))).collect())
    };
    let mut ids: Vec<_> = client.entities().map(|entity| entity.id()).collect();
    ids.sort_unstable();
    ids.into_iter().filter_map(describe).collect()
}

fn film(name: &str, description: &str, send_every: u32) {
    let mut client = Client::<River>::new("ws://river", Join::new("river"));
    client.predict::<Walker>(|_, (), _| {});
    let mut written = Vec::new();
    for (at, message) in schedule(send_every, 112, play(), |_| 0.0) {
        let now = Duration::from_secs_f64(at / 1000.0);
        while client.poll_action().is_some() {}
        message.iter().for_each(|message| client.receive(message, now));
        client.update(now);
        client.events();
        written.push(match message {
            Some(message) => json!({ "at": at, "message": hex(&message) }),
            None => json!({ "at": at, "entities": entities(&client) }),
        });
    }
    assert_eq!((client.stats().decode_errors, client.stats().corrections), (0, 0));
    let file = format!("{{\"description\":{},\"steps\":{}}}", json!(description), lines(&written));
    check(&format!("attachment/{name}"), &file);
}

#[test]
fn riders_board_change_parents_and_leave() {
    film(
        "raft",
        "Riders with each type of position board turning rafts, change parents, teleport and lose them.",
        1,
    );
    film("send-rate", "The same riders, with a frame for every third tick.", 3);
}
