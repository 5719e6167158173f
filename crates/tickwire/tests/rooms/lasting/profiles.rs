use tickwire::HandleError;

use super::*;

fn with_ann() -> (TestServer, TestPlayer<Town>) {
    let mut test = TestServer::new(server());
    let ann = test.join("ann", town("main"));
    test.settle();
    (test, ann)
}

/// Takes the client's events, and gives the numbers of its calls and the values of its replies.
fn heard(test: &mut TestServer, player: TestPlayer<Town>) -> (Vec<u32>, Vec<u64>) {
    let (mut calls, mut replies) = (Vec::new(), Vec::new());
    for event in test[player].events() {
        match event {
            Event::Call { call, .. } => calls.push(call),
            Event::Reply { result: Ok(reply), .. } => replies.push(reply),
            _ => {}
        }
    }
    (calls, replies)
}

#[test]
fn a_profile_follows_its_user_to_another_room_and_a_newer_login_takes_it() {
    let (mut test, ann) = with_ann();
    test.edit::<Town, _>("main", |_, room| room.profile_mut(room.players()[0]).unwrap().gold = 7);
    let again = test.join::<Town>("ann", town("other"));
    assert_eq!(test[again].profile().unwrap().gold, 7);
    assert_eq!(ended(&test, ann), Some(CloseCode::Replaced));
    assert!(test.room::<Town>("main").1.players().is_empty());
}

#[test]
fn a_join_that_is_sure_to_be_refused_leaves_the_users_other_seat_alone() {
    let (mut test, ann) = with_ann();
    test.join::<Town>("bob", town("other"));
    test.edit::<Town, _>("other", |_, room| room.set_locked(true));
    assert_eq!(test.try_join::<Town>("ann", town("other")).unwrap_err().code, CloseCode::RoomLocked);
    assert_eq!(test.ask(ann, (1, Ask::Look)), Ok(START));
}

#[test]
fn a_guests_second_window_takes_over_their_seat_even_in_a_locked_room() {
    let (mut test, guest) =
        (TestServer::new(server()), Identity { user: "guest".into(), guest: true, ..Identity::default() });
    let [first, second] = [(); 2].map(|()| {
        let window = test.connect_as::<Town>(guest.clone(), town("main"));
        test.arrive(window).unwrap();
        test.edit::<Town, _>("main", |_, room| room.set_locked(true));
        window
    });
    assert_eq!(
        (ended(&test, first), test[first].player()),
        (Some(CloseCode::Replaced), test[second].player())
    );
    assert_eq!(test.ask(second, (1, Ask::Look)), Ok(START));
}

#[test]
fn a_spectator_has_no_profile_and_takes_none() {
    let (mut test, ann) = with_ann();
    let watcher = test.join::<Town>("ann", town("main").spectate());
    assert_eq!(test[watcher].profile(), None);
    assert_eq!(test.ask(ann, (1, Ask::Look)), Ok(START));
}

#[test]
fn lasting_replies_wait_for_the_store_in_order_while_calls_and_other_players_replies_do_not() {
    let (mut test, ann) = with_ann();
    let bob = test.join::<Town>("bob", town("main"));
    test.settle();
    test.stop_store_for(seconds(3.0));
    test[ann].request((1, Ask::CashOut(30))).unwrap();
    test.run(millis(200));
    test[ann].request((2, Ask::Ping)).unwrap();
    test[bob].request((3, Ask::Ping)).unwrap();
    test.run(seconds(2.0));
    assert_eq!((heard(&mut test, ann), heard(&mut test, bob)), ((vec![1, 2], vec![]), (vec![3], vec![0])));
    assert_eq!((test[ann].profile().unwrap().gold, test.effects::<Payout>()), (START, vec![]));
    test.settle();
    assert_eq!(heard(&mut test, ann).1, [30, 0]);
    assert_eq!((test[ann].profile().unwrap().gold, test.effects()), (70, vec![Payout(30)]));
}

#[test]
fn a_reply_waits_if_its_hook_only_read_a_profile_or_an_earlier_hook_made_the_effect() {
    for ask in [Ask::Look, Ask::CashOutSlowly(1)] {
        let (mut test, ann) = with_ann();
        test.stop_store_for(seconds(2.0));
        test[ann].request((1, ask)).unwrap();
        test.run(seconds(1.5));
        assert_eq!(heard(&mut test, ann).1.len(), 0);
        test.settle();
        assert_eq!(heard(&mut test, ann).1.len(), 1);
    }
}

#[test]
fn a_client_has_its_new_profile_by_the_time_of_the_reply_and_never_its_server_only_fields() {
    let (mut test, ann) = with_ann();
    test.edit::<Town, _>("main", |_, room| {
        room.profile_mut(room.players()[0]).unwrap().secret = "cheat".into()
    });
    test.ask(ann, (1, Ask::Deposit(40))).unwrap();
    let expected = Hero { gold: 60, done: vec![1], secret: String::new() };
    assert_eq!(test[ann].profile().as_ref(), Some(&expected));
    assert_eq!(test.stored_profile::<Hero>("ann").unwrap().secret, "cheat");
    test.reload(ann);
    test.settle();
    assert_eq!(test[ann].profile(), Some(expected));
}

#[test]
fn a_crash_takes_the_room_the_profile_and_the_effect_back_together() {
    let (mut test, ann) = with_ann();
    test.ask(ann, (1, Ask::Deposit(10))).unwrap();
    test.set_store_delay(seconds(1.0));
    test[ann].request((2, Ask::Deposit(20))).unwrap();
    test[ann].request((3, Ask::CashOut(5))).unwrap();
    test.run(millis(500));
    assert_eq!(test.room::<Town>("main").0.chest, 30);
    test.crash();
    test.settle();
    assert_eq!((test.room::<Town>("main").0.chest, test.ask(ann, (4, Ask::Look))), (10, Ok(90)));
    assert_eq!(test.effects::<Payout>(), []);
}

#[test]
fn a_reply_that_was_waiting_is_delivered_after_a_deploy() {
    let (mut test, ann) = with_ann();
    test.set_store_delay(millis(500));
    test[ann].request((1, Ask::Deposit(10))).unwrap();
    test.run(millis(200));
    test.restart();
    test.settle();
    assert_eq!(heard(&mut test, ann), (vec![1], vec![10]));
}

#[test]
fn a_rooms_last_reply_is_delivered_once_its_end_is_stored() {
    let (mut test, ann) = with_ann();
    test.set_store_delay(seconds(1.0));
    assert_eq!(test.ask(ann, (1, Ask::CashOutAndClose(25))), Ok(25));
    assert_eq!((gold(&test, "ann"), test.effects()), (75, vec![Payout(25)]));
    test.settle();
    assert_eq!(ended(&test, ann), Some(CloseCode::RoomClosed));
}

#[test]
fn a_panic_takes_profiles_back_with_the_room() {
    let mut test = TestServer::new(server()).allow_failure();
    let [ann, bob] = ["ann", "bob"].map(|user| test.join::<Town>(user, town("main")));
    test.ask(ann, (1, Ask::Give(10))).unwrap();
    assert!(test.ask(ann, (2, Ask::Botch(50))).is_err());
    test.settle();
    assert_eq!((gold(&test, "ann"), test.ask(bob, (3, Ask::Look))), (90, Ok(110)));
}

#[test]
fn a_profile_that_grows_past_the_limit_keeps_what_is_stored_and_costs_its_player_their_seat() {
    let mut test = TestServer::new(server()).allow_failure();
    let [ann, bob] = ["ann", "bob"].map(|user| test.join::<Town>(user, town("main")));
    test.ask(ann, (1, Ask::Deposit(1))).unwrap();
    assert!(test.ask(ann, (2, Ask::Bloat)).is_err());
    test.settle();
    assert_eq!(ended(&test, ann), Some(CloseCode::BadProfile));
    assert_eq!((gold(&test, "ann"), test.ask(bob, (3, Ask::Withdraw))), (99, Ok(1)));
    assert_eq!(test.try_join::<Town>("ann", town("main")).unwrap_err().code, CloseCode::BadProfile);
    test.run(seconds(62.0));
    test.join::<Town>("ann", town("main"));
}

#[test]
fn a_stored_profile_past_the_limit_or_of_another_shape_is_kept_and_its_player_refused() {
    mod other {
        #[derive(tickwire::Data, Debug, PartialEq)]
        pub struct Hero {
            pub gold: String,
        }
    }
    let mut test = TestServer::new(server());
    let (large, strange) =
        (Hero { secret: "x".repeat(30_000), ..Hero::default() }, other::Hero { gold: "lots".into() });
    test.set_profile("ann", &large);
    test.set_profile("bob", &strange);
    for user in ["ann", "bob"] {
        assert_eq!(test.try_join::<Town>(user, town("main")).unwrap_err().code, CloseCode::BadProfile);
    }
    test.settle();
    assert_eq!((test.stored_profile("ann"), test.stored_profile("bob")), (Some(large), Some(strange)));
}

#[test]
fn an_edit_is_made_once_for_its_key_whether_the_user_is_playing_or_not() {
    let (mut test, ann) = with_ann();
    let grant = |test: &mut TestServer, user, key| {
        test.edit_profile(user, key, |hero: &mut Hero| hero.gold += 5).unwrap()
    };
    let outcomes = [("ann", "a"), ("ann", "a"), ("bob", "a"), ("bob", "a"), ("ann", "b")];
    assert_eq!(outcomes.map(|(user, key)| grant(&mut test, user, key)), [true, false, true, false, true]);
    test.settle();
    assert_eq!((test[ann].profile().unwrap().gold, gold(&test, "bob")), (110, 105));
    assert_eq!(test.room::<Town>("main").0.edits_seen, 2);
    test[ann].leave();
    test.settle();
    assert!(!grant(&mut test, "ann", "b"));
    assert_eq!(test.profile::<Hero>("ann").unwrap().unwrap().gold, 110);
    assert_eq!(test.profile::<Hero>("nobody").unwrap(), None);
}

#[test]
fn an_edit_past_the_limit_or_of_a_type_that_no_game_has_is_refused() {
    let (mut test, _) = with_ann();
    let bloat = |hero: &mut Hero| hero.secret = "x".repeat(30_000);
    assert!(matches!(test.edit_profile("ann", "a", bloat), Err(HandleError::Invalid(_))));
    assert!(matches!(test.edit_profile("ann", "a", |_: &mut Purse| ()), Err(HandleError::Invalid(_))));
    assert!(test.edit_profile("ann", "a", |hero: &mut Hero| hero.gold = 1).unwrap());
}

#[test]
fn a_profile_whose_room_was_lost_before_its_first_checkpoint_is_free_again() {
    let mut test = TestServer::new(server());
    test.set_profile("ann", &Hero { gold: 3, ..Hero::default() });
    let ann = test.join::<Town>("ann", town("main"));
    test.cut_for(ann, seconds(100.0));
    test.crash();
    let again = test.join::<Town>("ann", town("other"));
    assert_eq!(test.ask(again, (1, Ask::Look)), Ok(3));
}

#[test]
fn a_test_room_goes_back_to_a_save_with_its_profiles_and_effects() {
    let mut test = TestRoom::<Town>::new();
    test.set_profile("guest-1", &Hero { gold: 50, ..Hero::default() });
    let ann = test.join(false);
    test.ask(ann, (1, Ask::CashOut(10))).unwrap();
    let saved = test.save();
    test.ask(ann, (2, Ask::CashOut(20))).unwrap();
    test.crash(&saved);
    test.settle();
    assert_eq!((test.ask(ann, (3, Ask::Look)), test.effects()), (Ok(40), vec![Payout(10)]));
}

#[test]
fn a_room_loaded_from_an_old_checkpoint_ends_the_seats_whose_profiles_have_moved_on() {
    let mut old = TestRoom::<Town>::new();
    old.join(false);
    let mut test = TestRoom::<Town>::new();
    test.set_profile("guest-1", &Hero { gold: 1, ..Hero::default() });
    test.load(&old.save()).unwrap();
    test.run_ticks(2);
    assert_eq!((test.room().players(), test.stored_profile("guest-1").unwrap().gold), (vec![], 1));
}

#[test]
fn the_reply_to_a_change_that_is_stored_reaches_a_player_who_is_kicked_or_shut_out_just_after_it() {
    for is_closing in [false, true] {
        let mut test = TestRoom::<Town>::new();
        let ann = test.join(false);
        test[ann].request((1, Ask::CashOut(30))).unwrap();
        test.run_until(|test| test.room().profile(ann).unwrap().gold == 70);
        if is_closing {
            test.close("over")
        } else {
            test.kick(ann, "out")
        }
        test.settle();
        let replies = test[ann].events().into_iter().filter_map(|event| match event {
            Event::Reply { result, .. } => Some(result.unwrap()),
            _ => None,
        });
        assert_eq!(Vec::<u64>::from_iter(replies), [30]);
    }
}
