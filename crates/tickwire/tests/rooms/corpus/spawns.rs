//! A client whose step spawns darts, of which the server makes only some.

use serde_json::json;
use tickwire::client::{Event, Removal};
use tickwire::prelude::*;
use tickwire::testkit::{Link, TestRoom, millis};

use super::{check, hex, lines};

#[derive(Replicate, Default)]
struct Thrower {
    #[net(predicted)]
    count: u32,
}

#[derive(Replicate, Default)]
struct Dart {
    #[net(predicted, step = 0.01)]
    x: f32,
}

/// Two darts at a time, 100 units apart.
fn throw(thrower: &mut Thrower) -> Vec<Dart> {
    thrower.count += 1;
    if [15, 30, 45].contains(&thrower.count) { vec![Dart { x: 0.0 }, Dart { x: 100.0 }] } else { Vec::new() }
}

#[derive(Data, Default)]
struct Darts;

#[game]
impl Game for Darts {
    type Kinds = (Thrower, Dart);

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, (): ()) {
        room.spawn(Thrower::default()).avatar_of(player);
    }

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, (): ()) {
        let Some(thrower) = room.avatar_mut::<Thrower>(player) else { return };
        let (darts, count) = (throw(thrower), thrower.count);
        for dart in darts.into_iter().filter(|_| count != 30) {
            let dart = room.spawn(dart).predicted_by(player).id();
            if count == 45 && room[dart].x == 0.0 {
                room.despawn(dart);
            }
        }
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        for dart in room.ids::<Dart>() {
            room[dart].x += 1.0;
            if room[dart].x % 100.0 > 12.0 {
                room.despawn(dart);
            }
        }
    }
}

#[test]
fn darts_are_confirmed_or_rejected() {
    let builder = TestRoom::builder(|| Darts).settings(|settings| settings.send_every = 2);
    let mut test = builder.link(Link::new(millis(200), millis(0))).build();
    let ann = test.join(());
    test[ann]
        .predict::<Thrower>(|thrower, (), world| throw(thrower).into_iter().for_each(|it| world.spawn(it)));
    test[ann].predict::<Dart>(|dart, (), _| dart.x += 1.0);
    test[ann].set_input(()).unwrap();
    test[ann].events();
    let (mut steps, mut heard, mut darts) = (Vec::new(), 0, Vec::new());
    for frame in 0..140 {
        let at = (f64::from(frame) * 1000.0 / 60.0).round();
        steps.extend(test.received(ann)[heard..].iter().map(|it| json!({ "at": at, "message": hex(it) })));
        steps.push(json!({ "at": at }));
        heard = test.received(ann).len();
        test.run_frame();
        for event in test[ann].events() {
            let dart = |id| darts.iter().position(|(known, _)| *known == id).unwrap();
            match event {
                Event::Added(id) => darts.push((id, "")),
                Event::Confirmed { predicted, entity } => {
                    let at = dart(predicted);
                    darts[at].0 = entity;
                }
                Event::Removed { entity, reason } => {
                    let at = dart(entity);
                    darts[at] = if reason == Removal::Rejected {
                        (EntityId::NONE, "rejected")
                    } else {
                        (entity, "destroyed")
                    };
                }
                _ => {}
            }
        }
    }
    let confirmed: Vec<_> = darts.iter().map(|(_, reason)| *reason == "destroyed").collect();
    assert_eq!(confirmed, [true, true, false, false, false, true]);
    let darts: Vec<_> = darts.iter().map(|(id, reason)| json!({ "id": id.0, "reason": reason })).collect();
    check("spawns", &format!("{{\"darts\":{},\"steps\":{}}}", lines(&darts), lines(&steps)));
}
