use super::*;

#[test]
fn a_cell_starts_at_mass_ten_and_a_pellet_adds_one_and_is_replaced() {
    let mut test = world(bare());
    let ann = test.join(Join::default());
    let start = cells(&test, ann).remove(0);
    assert_eq!((start.mass, start.protected), (10.0, true));

    let pellet = test.edit(|_, room| room.spawn(Pellet { at: start.at }).id());
    test.settle();
    let fed = test[ann].all::<Cell>().next().unwrap().clone();
    assert_near(fed.radius, 10.0 * 11f32.sqrt(), 0.1);
    assert!(!fed.protected && !test.room().exists(pellet));
    assert_eq!(test.room().count::<Pellet>(), 1);
}

#[test]
fn heavier_is_slower_however_far_the_pointer_is() {
    for (mass, speed, aim) in
        [(10.0, 480.0, 200.0), (10.0, 480.0, 20_000.0), (100.0, 290.0, 200.0), (1000.0, 175.0, 200.0)]
    {
        let mut test = world(bare());
        let ann = player(&mut test, "Ann", 0.0, mass);
        act(&mut test, ann, Action::Aim { offset: Vec2::Y * aim });
        let before = cells(&test, ann)[0].at;
        test.run_ticks(25);
        assert_near((cells(&test, ann)[0].at - before).y, speed, 1.0);
    }
}

#[test]
fn walls_stop_a_cell() {
    let mut test = world(bare());
    let ann = player(&mut test, "Ann", 7000.0, 100.0);
    act(&mut test, ann, Action::Aim { offset: Vec2::X * 500.0 });
    test.run(seconds(2.0));
    assert_eq!(cells(&test, ann)[0].at.x, 14_142.0 - 50.0);
}

#[test]
fn eating_needs_1_3_times_the_mass_and_a_third_of_the_prey_inside() {
    // A prey of mass 100 has a radius of 100, so a hunter of radius 200 reaches 166.7.
    for (hunter, distance, eaten) in
        [(129.0, 0.0, false), (130.5, 0.0, true), (400.0, 168.0, false), (400.0, 166.0, true)]
    {
        let mut test = world(bare());
        let (bob, ann) = (player(&mut test, "Bob", distance, 100.0), player(&mut test, "Ann", 0.0, hunter));
        test.run_ticks(2);
        assert_eq!(masses(&test, bob).is_empty(), eaten, "{hunter} at {distance}");
        assert_eq!(masses(&test, ann), [if eaten { hunter + 100.0 } else { hunter }]);
    }
}

#[test]
fn a_player_who_has_gained_nothing_cannot_be_eaten() {
    let mut test = world(bare());
    let (bob, _ann) = (player(&mut test, "Bob", 0.0, 10.0), player(&mut test, "Ann", 0.0, 500.0));
    test.run(seconds(1.0));
    assert_eq!(masses(&test, bob), [10.0]);
    place(&mut test, bob, 0.0, 11.0);
    test.run_ticks(2);
    assert!(masses(&test, bob).is_empty());
}

#[test]
fn the_eaten_learn_who_did_it_and_respawn_at_a_clear_spot() {
    let mut test = world(Rules { side: 8000.0, ..bare() });
    let bob = player(&mut test, "Bob", 0.0, 50.0);
    test.run(seconds(3.0));
    let ann = player(&mut test, "Ann", 0.0, 20_000.0);
    test.settle();
    let fate = test[bob].avatar::<Viewer>().unwrap().fate.clone().unwrap();
    assert_eq!((&*fate.eaten_by, fate.seconds), ("Ann", 3));
    assert_eq!((fate.figures.top_mass, fate.figures.best_rank), (50, Some(1)));

    for _ in 0..40 {
        act(&mut test, bob, Action::Respawn);
        act(&mut test, bob, Action::Respawn);
        let ([reborn], [giant]) = (&cells(&test, bob)[..], &cells(&test, ann)[..]) else {
            panic!("one cell each")
        };
        assert!(reborn.protected && reborn.at.distance(giant.at) > giant.radius + 250.0);
        assert_eq!(test[bob].avatar::<Viewer>().unwrap().fate, None);
        place(&mut test, bob, 0.0, 11.0);
        test.run_ticks(2);
    }
}

#[test]
fn mass_decays_by_a_thousandth_a_second_down_to_the_start() {
    let mut test = world(Rules { decay: Rules::default().decay, ..bare() });
    let (bob, ann) = (player(&mut test, "Bob", 2000.0, 10.01), player(&mut test, "Ann", 0.0, 1000.0));
    test.run(seconds(10.0));
    assert_near(masses(&test, ann)[0], 990.05, 0.05);
    assert_eq!(masses(&test, bob), [10.0]);
}

#[test]
fn three_teams_fill_evenly_and_eat_only_each_other() {
    let mut test = TestRoom::builder(|| Cells::new(bare())).metadata("mode", "teams").build();
    let players = [0; 4].map(|_| test.join(Join::default()));
    assert_eq!(players.map(|player| cells(&test, player)[0].team.unwrap()), [0, 1, 2, 0]);
    for (player, mass) in players.into_iter().zip([1000.0, 20.0, 20.0, 20.0]) {
        place(&mut test, player, 0.0, mass);
    }
    test.run(seconds(2.0));
    assert_eq!(players.map(|player| cells(&test, player).len()), [1, 0, 0, 1]);
    assert_eq!(test[players[0]].state().teams.iter().map(|team| team.mass).collect::<Vec<_>>(), [1060, 0, 0]);
}

#[test]
fn the_weeks_board_has_the_greatest_mass_of_each_player_who_grew_and_no_server_bot() {
    let mut test = world(Rules { quorum: 8, ..bare() });
    player(&mut test, "Idle", -3000.0, 10.0);
    let bob = player(&mut test, "Bob", 0.0, 50.0);
    player(&mut test, "Ann", 0.0, 500.0);
    test.run(seconds(3.0));
    act(&mut test, bob, Action::Respawn);
    place(&mut test, bob, 3000.0, 20.0);
    test.run(seconds(3.0));
    let board = Vec::from_iter(test.ranks(BOARD.top(10)).into_iter().map(|rank| (rank.name, rank.score)));
    assert_eq!(board, [("Ann".into(), 550), ("Bob".into(), 50)]);
}
