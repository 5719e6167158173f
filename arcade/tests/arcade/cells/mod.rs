mod bots;
mod eating;
mod room;
mod splitting;

use tickwire::prelude::*;
use tickwire::testkit::*;
use tickwire_arcade::cells::*;
use tickwire_arcade::chat::Join;

type Test = TestRoom<Cells>;

const MIDDLE: Vec2 = Vec2::splat(7000.0);

/// The usual rules in a world with nothing in it and no decay, so that every mass is exact.
fn bare() -> Rules {
    Rules { quorum: 0, pellets: 0, pellets_per_join: 0, viruses: 0, decay: 0.0, ..Rules::default() }
}

fn world(rules: Rules) -> Test {
    TestRoom::builder(move || Cells::new(rules.clone())).build()
}

fn cells(test: &Test, player: PlayerId) -> Vec<Cell> {
    let room = test.room();
    room.each::<Cell>()
        .filter(|(id, _)| room.owner(*id) == Some(player))
        .map(|(_, cell)| cell.clone())
        .collect()
}

fn masses(test: &Test, player: PlayerId) -> Vec<f32> {
    cells(test, player).iter().map(|cell| cell.mass).collect()
}

/// Puts a player's one cell this far east of the middle, with this mass.
fn place(test: &mut Test, player: PlayerId, east: f32, mass: f32) {
    test.edit(|game, room| {
        let id = room.ids::<Cell>().into_iter().find(|&id| room.owner(id) == Some(player)).unwrap();
        room[id].at = MIDDLE + Vec2::X * east;
        room[id].protected &= mass == 10.0;
        room[id].set_mass(mass, game.rules());
    });
}

fn player(test: &mut Test, name: &str, east: f32, mass: f32) -> PlayerId {
    let player = test.join(Join::named(name));
    place(test, player, east, mass);
    player
}

fn act(test: &mut Test, player: PlayerId, action: Action) {
    test[player].send(action).unwrap();
    test.run_ticks(3);
}

fn virus(test: &mut Test, east: f32) {
    test.edit(|_, room| {
        room.spawn(Virus { at: MIDDLE + Vec2::X * east, radius: 100.0, fed: 0, launch: Vec2::ZERO }).id()
    });
}

#[track_caller]
fn assert_near(actual: f32, expected: f32, tolerance: f32) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
