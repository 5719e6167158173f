use super::*;

/// A world with one server bot of this mass in the middle, and a player who stands still.
fn duel(bot_mass: f32, east: f32, player_mass: f32) -> (Test, Id<Cell>, PlayerId) {
    let mut test = world(Rules { quorum: 2, ..bare() });
    let ann = test.join(Join::named("Ann"));
    test.run(seconds(1.1));
    place(&mut test, ann, east, player_mass);
    let bot = test.edit(|game, room| {
        let bot = room.ids::<Cell>().into_iter().find(|&id| room.owner(id).is_none()).unwrap();
        (room[bot].at, room[bot].protected) = (MIDDLE, false);
        room[bot].set_mass(bot_mass, game.rules());
        bot
    });
    (test, bot, ann)
}

#[test]
fn a_server_bot_flees_a_larger_cell() {
    let (mut test, bot, _) = duel(100.0, 400.0, 400.0);
    test.run(seconds(1.0));
    assert!(test.room()[bot].at.x < MIDDLE.x - 100.0);
}

#[test]
fn a_server_bot_hunts_a_smaller_cell() {
    let (mut test, _, ann) = duel(100.0, 250.0, 50.0);
    test.run(seconds(3.0));
    assert!(cells(&test, ann).is_empty());
}

#[test]
fn a_server_bot_sheds_mass_past_its_appetite() {
    let (mut test, bot, _) = duel(1500.0, 6000.0, 10.0);
    test.run(seconds(30.0));
    assert!(test.room()[bot].mass < 1250.0);
}

#[test]
fn server_bots_feed_and_split_and_give_their_places_to_players() {
    let mut test = world(Rules { side: 4000.0, quorum: 12, pellets: 500, viruses: 0, ..Rules::default() });
    let total = |test: &Test| test.room().all::<Cell>().map(|cell| cell.mass).sum::<f32>();
    let start = total(&test);
    test.spectate(Join::default());
    test.run(seconds(10.0));
    assert!(total(&test) > start + 120.0);
    test.run_until(|test| test.room().count::<Cell>() > 12);

    for _ in 0..12 {
        test.join(Join::default());
    }
    test.run(seconds(1.5));
    assert!(test.room().ids::<Cell>().into_iter().all(|id| test.room().owner(id).is_some()));
}

#[test]
fn a_load_bot_roams_and_respawns() {
    let mut test = world(bare());
    let bot = test.add_bot::<Grazer>();
    let start = cells(&test, bot)[0].at;
    test.run(seconds(1.5));
    assert!(cells(&test, bot)[0].at.distance(start) > 400.0);

    let ann = player(&mut test, "Ann", 0.0, 1000.0);
    place(&mut test, bot, 0.0, 11.0);
    test.run(seconds(1.0));
    assert_eq!((masses(&test, ann), masses(&test, bot)), (vec![1011.0], vec![10.0]));
}

#[test]
fn a_busy_room_plays_on_identically_after_a_save() {
    let mut test = world(Rules { side: 4000.0, quorum: 20, pellets: 400, viruses: 5, ..Rules::default() });
    let watcher = test.spectate(Join::default());
    test.run(seconds(5.0));
    let saved = test.save();
    let mut future = || {
        test.run_ticks(250);
        let cells: Vec<_> = test.room().all::<Cell>().map(|cell| (cell.at, cell.mass)).collect();
        test.load(&saved).unwrap();
        cells
    };
    assert_eq!(future(), future());
    test.run(seconds(2.0));
    test.assert_converged();
    assert!(test[watcher].count::<Cell>() > 0);
}
