use super::*;

#[test]
fn bots_spar_with_a_lone_player_and_leave_no_trace_when_company_comes() {
    let mut test = Test::new();
    let ann = test.join(Entry::named("Ann"));
    test.run_until(|test| fighter(test, ann).health < 100);
    assert_eq!(test.room().count::<Fighter>(), 3);

    test.join(Entry::named("Bob"));
    test.run(seconds(10.0));
    assert_eq!((test.room().count::<Fighter>(), test[ann].state().scores.len()), (2, 2));
    assert_eq!(fighter(&test, ann).health, 100);
}

#[test]
fn sparring_bots_use_the_bow_and_rise_again() {
    let mut test = Test::new();
    let ann = enter(&mut test, "Ann", 18.0, 18.0);
    test.run_until(|test| test.room().all::<Arrow>().any(|arrow| arrow.flying));
    let has_risen =
        |test: &Test, (id, score): (&Id<Fighter>, &Score)| score.deaths > 0 && test.room()[*id].is_alive();
    test.run_until(|test| test.room().state().scores.iter().any(|score| has_risen(test, score)));
    assert_eq!(test[ann].state().scores.len(), 3);
}

#[test]
fn client_bots_fight_through_a_round_a_restart_and_a_map_change() {
    let mut test = arena_on(laggy());
    let bots = [(); 4].map(|()| test.add_bot::<Brawler>());
    test.run_until(|test| test.room().all::<Arrow>().any(|arrow| arrow.flying));
    test.restart();
    test.run_until(|test| test.room().state().scores.values().any(|score| score.deaths >= 2));
    test.edit(|_, room| room.state_mut().ends_at = room.now());
    test.run_until(|test| bots.iter().all(|&bot| test[bot].scene() == "frost"));
    test.run_until(|test| test.room().count::<Grave>() > 0);
}
