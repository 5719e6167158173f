//! Two rooms get the same packets, and one of them is saved and loaded on the way.

use std::time::Duration;

use tickwire_protocol::packet::{Acknowledgement, Claim, Item, SEEN_PER_TICK, Stamp};
use tickwire_protocol::{Form, Hello, Resume};
use tickwire_room::host::{Blueprint, ConnectionId, Machine, Newcomer, Outbox, Restore, Setup};

use super::*;
use crate::convergence::seeds;

const PLAYERS: [PlayerId; 2] = [PlayerId(1), PlayerId(2)];
const TICKS: u64 = 60;

struct Unheard;

impl Outbox for Unheard {
    fn send(&mut self, _: ConnectionId, _: &[u8]) {}

    fn close(&mut self, _: ConnectionId, close: &Close) {
        panic!("{close}");
    }
}

fn wire(value: &impl Data) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode(Form::Wire, &mut bytes);
    bytes
}

fn send(machine: &mut Machine, player: PlayerId, items: &[Item<'_>]) {
    let mut packet = Vec::new();
    Acknowledgement { tick: machine.now(), calls: 0 }.write(&mut packet);
    items.iter().for_each(|item| _ = item.write(&mut packet));
    machine.receive(ConnectionId(player.0.into()), &packet, Duration::ZERO, &mut Unheard);
}

fn connect(machine: &mut Machine, is_resuming: bool) {
    for player in PLAYERS {
        let token = format!("{player}.{:032x}.1", player.0);
        let resume = is_resuming.then(|| Resume { token, timeline: machine.timeline(), calls: 0 });
        let hello = Hello { resume, options: "".into(), ..Hello::new("test") };
        let newcomer = Newcomer { hello: &hello, identity: Identity::default(), secret: player.0.into() };
        machine.connect(ConnectionId(player.0.into()), newcomer, Default::default(), &mut Unheard);
        send(machine, player, &[Item::Ready { scene: 0 }]);
    }
}

fn furnished(blueprint: &Blueprint, rng: &mut Rng) -> Machine {
    let mut machine = blueprint.create(Setup { epoch: 1, ..Setup::default() }).unwrap();
    connect(&mut machine, false);
    machine.edit::<Sandbox, _>(|_, room| {
        // What moves is kept far from the views' edges. Which of two cells it lingers in is not saved, and decides only
        // whether it is sent while just outside a view.
        for number in 0..40 {
            let at = rng.point(Vec2::splat(-40.0), Vec2::splat(40.0));
            let moving = Unit { at: at + 1000.0, velocity: rng.direction(), ..Unit::default() };
            room.spawn(if number % 4 == 0 { moving } else { Unit { at, ..Unit::default() } });
        }
        for player in PLAYERS {
            let drone = room.spawn(Drone::default()).owned_by(player).id();
            room[drone].place.at.x = 1000.0;
            let runner = room.spawn(Runner::default()).avatar_of(player).id();
            room.set_view(player, View::around(runner, Vec2::splat(39.5)).at_most(7 * player.0));
        }
    });
    machine
}

/// Each player walks, shoots at what they saw a while ago, and now and then moves their drone as far as it can have flown.
fn play_tick(machine: &mut Machine, rng: &mut Rng) {
    let now = machine.now();
    for player in PLAYERS {
        let room = machine.game::<Sandbox>().unwrap().1;
        let (target, drone) = (*rng.pick(&room.ids::<Unit>()).unwrap(), room.owned::<Drone>(player)[0]);
        let mut moved = room[drone].clone();
        moved.place.at.x += rng.range(0.0..4.0f32);
        let authority = machine
            .inspect()
            .visible_to(player)
            .iter()
            .find(|it| it.id == drone.entity().0)
            .unwrap()
            .authority;
        let stamp =
            Stamp { scene: 0, seen: (now.0 * SEEN_PER_TICK).saturating_sub(rng.range(0..5 * SEEN_PER_TICK)) };
        let (stick, shot) =
            (wire(&Stick { push: rng.direction() }), wire(&Order::Shoot { target, at: Vec2::ZERO }));
        send(machine, player, &[Item::Command { stamp, value: &shot }]);
        // A pause earns the credit for the burst that ends it, which is spent before the next pause.
        for burst in 0..[0, 0, 0, 3, 1, 1][now.0 as usize % 6] {
            send(machine, player, &[Item::Input { stamp, number: now.0 * 4 + burst + 1, value: &stick }]);
        }
        if rng.chance(0.3) {
            let (claim, mut value) = (Claim { entity: drone.into(), authority }, Vec::new());
            tickwire::Kind::encode_writes(&moved, &mut value);
            send(machine, player, &[Item::Write { scene: 0, claim, value: &value }]);
        }
    }
    machine.tick(Duration::ZERO, &mut Unheard);
}

#[test]
fn a_loaded_room_plays_on_exactly_as_one_that_was_never_saved_with_its_players_connected() {
    let blueprint = Blueprint::with_settings(
        "test",
        Settings { grid: Some(10.0), ..Sandbox::settings() },
        Sandbox::default,
    );
    for seed in seeds(6) {
        let [mut kept, mut moved] = [(); 2].map(|()| {
            let mut rng = Rng::new(seed);
            (furnished(&blueprint, &mut rng), rng)
        });
        for tick in 0..TICKS {
            // No input is waiting then. One that is would be lost with its connection, as on any resume.
            if tick % 6 == 2 {
                moved.0 =
                    blueprint.load(&moved.0.save().unwrap(), Restore { epoch: 1, crashed: false }).unwrap();
                connect(&mut moved.0, true);
            }
            [&mut kept, &mut moved].into_iter().for_each(|(machine, rng)| play_tick(machine, rng));
            let [one, other] = [&kept.0, &moved.0].map(|machine| {
                let game = machine.game::<Sandbox>().unwrap().0;
                (&game.log, &game.misses, PLAYERS.map(|player| machine.inspect().visible_to(player)))
            });
            assert_eq!(one, other, "seed {seed}, tick {tick}");
        }
        assert!(kept.0.stats().writes > 10 && kept.0.stats().inputs > 80);
    }
}
