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

#[test]
fn only_the_sparring_scores_go_when_a_rival_returns() {
    let mut test = Test::new();
    let (ann, bob) = (enter(&mut test, "Ann", 0.0, 0.0), enter(&mut test, "Bob", 1.5, 0.0));
    let figures = |test: &Test| {
        let score = &test.room().state().scores[&id_of(test, ann)];
        (score.kills, score.deaths)
    };
    swing(&mut test, ann, 4);
    test[bob].leave();
    test.run_until(|test| figures(test) == (1, 1));

    test.join(Entry::named("Bob"));
    test.settle();
    assert_eq!(figures(&test), (1, 0));
    // The bots have killed too.
    let board = Vec::from_iter(test.ranks(BOARD.top(10)).into_iter().map(|rank| (rank.name, rank.score)));
    assert_eq!(board, [("Ann".into(), 1)]);
}

#[test]
fn a_bot_and_a_player_never_share_a_name_whoever_came_first() {
    let mut test = Test::new();
    test.join(Entry::named("Bot Ash"));
    test.run_until(|test| test.room().count::<Fighter>() == 3);
    assert_eq!(test.room().all::<Fighter>().filter(|fighter| fighter.name == "Bot Ash").count(), 1);
    let second = test.join(Entry::named("bot birch"));
    assert!(fighter(&test, second).name.starts_with("bot birch "));
}
