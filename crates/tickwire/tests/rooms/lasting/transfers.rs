use tickwire::client::internals::ClientInternals;
use tickwire::client::{Client, Transfer};

use super::*;

/// Ann has been sent to the town `far` with 30 gold, and has yet to go.
fn departed() -> (TestServer, TestPlayer<Town>, Transfer) {
    let mut test = TestServer::new(server());
    let ann = test.join("ann", town("main"));
    assert_eq!(test.ask(ann, (1, Ask::Travel { to: "far".into(), carrying: 30 })), Ok(30));
    test.settle();
    let transfer = test.sent_to(ann).unwrap();
    (test, ann, transfer)
}

fn refusal(test: &mut TestServer, user: &str, transfer: &Transfer) -> CloseCode {
    test.try_join::<Town>(user, Join::reserved(transfer.clone())).unwrap_err().code
}

fn towns(test: &TestServer) -> Vec<&str> {
    test.rooms::<Town>().map(|(_, room)| room.id()).collect()
}

#[test]
fn a_player_arrives_with_their_profile_and_what_they_carry() {
    let (mut test, ann, _) = departed();
    let ann = test.follow::<Town>(ann);
    test.run(seconds(30.0));
    assert_eq!((test.room::<Town>("far").0.chest, test.ask(ann, (2, Ask::Look))), (30, Ok(70)));
}

#[test]
fn a_player_is_not_told_of_a_transfer_until_it_is_stored() {
    let mut test = TestServer::new(server());
    let ann = test.join::<Town>("ann", town("main"));
    test.run(seconds(2.0));
    test.stop_store_for(seconds(9.0));
    test.edit::<Town, _>("main", |_, room| room.transfer::<Town>(room.players()[0], "far", Purse(5)));
    test.run(seconds(8.0));
    assert_eq!(ended(&test, ann), None);
    test.follow::<Town>(ann);
    assert_eq!(test.room::<Town>("far").0.chest, 5);
}

#[test]
fn a_forged_used_expired_or_someone_elses_reservation_is_refused_and_makes_no_room() {
    let (mut test, _, transfer) = departed();
    let forged = Transfer { reservation: "0".repeat(32), ..transfer.clone() };
    let elsewhere = Transfer { room: "vault".into(), ..transfer.clone() };
    for (user, transfer) in [("ann", &forged), ("ann", &elsewhere), ("bob", &transfer)] {
        assert_eq!(refusal(&mut test, user, transfer), CloseCode::BadReservation);
    }
    assert_eq!(towns(&test), ["main"]);

    let ann = test.join::<Town>("ann", Join::reserved(transfer.clone()));
    assert_eq!(refusal(&mut test, "ann", &transfer), CloseCode::BadReservation);
    assert_eq!(test.ask(ann, (2, Ask::Withdraw)), Ok(30));

    let (mut test, _, transfer) = departed();
    test.run(seconds(9.0));
    assert_eq!(refusal(&mut test, "ann", &transfer), CloseCode::BadReservation);
    assert!(!towns(&test).contains(&"far"));
}

#[test]
fn what_a_player_carries_goes_to_their_profile_if_they_never_arrive() {
    let (mut test, ..) = departed();
    assert_eq!(gold(&test, "ann"), 70);
    let ann = test.join::<Town>("ann", town("main"));
    test.run(seconds(9.0));
    assert_eq!((gold(&test, "ann"), test[ann].profile().unwrap().gold), (START, START));
}

#[test]
fn what_a_player_carries_goes_to_their_profile_at_once_if_they_are_refused() {
    for (is_full, expected) in [(true, CloseCode::RoomFull), (false, CloseCode::Kicked)] {
        let (mut test, _, transfer) = departed();
        test.join::<Town>("bob", town("far"));
        test.edit::<Town, _>("far", |_, room| room.set_capacity(if is_full { 1 } else { 2 }));
        let refusal = test.try_join::<Town>("ann", Join::reserved(transfer).options(&true)).unwrap_err();
        test.settle();
        assert_eq!(
            (refusal.code, gold(&test, "ann"), test.room::<Town>("far").0.chest),
            (expected, START, 0)
        );
    }
}

#[test]
fn a_player_who_missed_their_transfer_hears_of_it_though_their_room_has_ended() {
    let mut test = TestServer::new(server());
    let ann = test.join::<Town>("ann", town("main"));
    test.cut_for(ann, seconds(2.0));
    test.edit::<Town, _>("main", |_, room| {
        room.transfer::<Town>(room.players()[0], "far", Purse(5));
        room.close("over");
    });
    test.reload(ann);
    test.follow::<Town>(ann);
    assert_eq!((towns(&test), test.room::<Town>("far").0.chest), (vec!["far"], 5));
}

#[test]
fn an_arrival_that_a_crash_undid_is_made_again() {
    let (mut test, ann, _) = departed();
    test.set_store_delay(millis(400));
    let ann = test.follow::<Town>(ann);
    test.crash();
    test.run(seconds(30.0));
    assert_eq!((test.room::<Town>("far").0.chest, test.ask(ann, (2, Ask::Look))), (30, Ok(70)));
}

#[test]
fn a_hook_makes_a_room_that_has_its_parameters_and_waits_for_its_players_alone() {
    let mut test = TestServer::new(server());
    let [ann, bob] = ["ann", "bob"].map(|user| test.join::<Town>(user, town("main")));
    test[ann].request((1, Ask::Dig { depth: 3, carrying: 10 })).unwrap();
    test.run(seconds(7.0));
    let id = test.sent_to(ann).unwrap().room;
    let (_, mine) = test.room::<Mine>(&id);
    assert_eq!((mine.params().0, mine.expected()), (3, vec!["ann".to_owned(), "bob".to_owned()]));
    assert_eq!(
        test.try_join::<Mine>("eve", Join::new("mine").room(&id)).unwrap_err().code,
        CloseCode::RoomLocked
    );

    test.edit::<Mine, _>(&id, |_, room| room.set_capacity(2));
    let players = [bob, ann].map(|player| test.follow::<Mine>(player));
    test.restart();
    test.settle();
    let (game, mine) = test.room::<Mine>(&id);
    assert_eq!((game.chest, mine.params().0, mine.expected().len()), (10, 3, 0));
    assert!(players.iter().all(|&player| mine.team(test[player].player().unwrap()) == Some(3)));
}

#[test]
fn clients_cannot_make_a_room_of_a_game_that_says_so_or_remake_a_made_room() {
    let mut test = TestServer::new(server());
    let made = test.make_room::<Town>(Depth(1), []).unwrap();
    test.run(seconds(10.0));
    for join in [Join::new("mine"), Join::new("mine").room("mine").filter("depth", "9"), town(&made.id)] {
        assert_eq!(test.try_join::<Mine>("ann", join).unwrap_err().code, CloseCode::NotFound);
    }
    assert_eq!(test.rooms::<Mine>().count() + test.rooms::<Town>().count(), 0);
}

#[test]
fn a_room_made_from_outside_seats_its_named_users_with_their_data() {
    let mut test = TestServer::new(server());
    let made = test.make_room::<Mine>(Depth(7), [("ann".to_owned(), Purse(4))]).unwrap();
    test.crash();
    test.join::<Mine>("ann", Join::reserved(made.reservations["ann"].clone()));
    let (game, mine) = test.room::<Mine>(&made.id);
    assert_eq!((game.chest, mine.params().0), (4, 7));
}

#[test]
fn a_player_who_is_sent_twice_goes_once_and_the_second_load_is_unclaimed() {
    let mut test = TestServer::new(server());
    let ann = test.join::<Town>("ann", town("main"));
    test.edit::<Town, _>("main", |_, room| {
        let player = room.players()[0];
        assert!(
            room.transfer::<Town>(player, "far", Purse(1)) && room.transfer::<Town>(player, "near", Purse(2))
        );
    });
    test.follow::<Town>(ann);
    test.settle();
    assert_eq!((test.room::<Town>("far").0.chest, gold(&test, "ann")), (1, START + 2));
}

#[test]
fn a_seat_that_is_saved_at_any_moment_of_a_transfer_leads_to_the_new_room() {
    let (mut test, ann, _) = departed();
    let ann = test.connect::<Town>("ann", Join::new("town").resume(test[ann].seat().unwrap()));
    test.run_until(|test| test.sent_to(ann).is_some());
    let on_the_way = Client::<Town>::new("", test[ann].join_for(test.sent_to(ann).unwrap()));
    let saved = serde_json::to_string(&on_the_way.seat().unwrap()).unwrap();
    let restart = || Join::new("town").resume(serde_json::from_str(&saved).unwrap());
    let ann = test.join::<Town>("ann", restart());
    assert_eq!((test[ann].room_id(), test.room::<Town>("far").0.chest), (Some("far"), 30));

    // The reservation is spent by now, and what was carried does not come twice.
    let ann = test.join::<Town>("ann", restart());
    assert_eq!((test[ann].room_id(), test.room::<Town>("far").0.chest), (Some("far"), 30));
}
