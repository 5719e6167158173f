//! Joining, leaving, and losing connections.

use tickwire::client::internals::ClientInternals;

use crate::sandbox::*;

fn refusal(test: &mut Test, join: Join) -> (CloseCode, String) {
    test.try_join(join).map_err(|close| (close.code, close.reason)).unwrap_err()
}

#[test]
fn a_game_that_knows_nothing_of_spectators_gets_none() {
    let mut test = builder().settings(|settings| *settings = Settings::default()).build();
    assert_eq!(
        test.try_join(Join::new("").spectate()).unwrap_err().reason,
        "the room has no seat for a spectator"
    );
    assert_eq!(test.logged("join 1"), 0);
}

#[test]
fn a_full_or_locked_room_refuses_players_and_still_takes_spectators() {
    let mut test = builder().settings(|settings| (settings.capacity, settings.spectators) = (1, 1)).build();
    test.players::<1>();
    assert_eq!(refusal(&mut test, Join::new("")).0, CloseCode::RoomFull);
    test.edit(|_, room| {
        room.set_capacity(2);
        room.set_locked(true);
    });
    assert_eq!(refusal(&mut test, Join::new("")).0, CloseCode::RoomLocked);
    let watcher = test.spectate(String::new());
    assert!(test.room().is_spectator(watcher));
    assert_eq!(refusal(&mut test, Join::new("").spectate()).0, CloseCode::RoomFull);
}

#[test]
fn bad_options_are_refused_before_the_game_hears_of_the_player() {
    let mut test = sandbox();
    let (code, reason) = refusal(&mut test, Join::new("").options(&5u8));
    assert_eq!((code, reason.as_str()), (CloseCode::BadOptions, "bad join options: expected a string"));
    assert_eq!(test.game().log, [""; 0]);
}

#[test]
fn a_kick_during_join_fails_that_join_with_its_reason() {
    let mut test = sandbox();
    assert_eq!(
        refusal(&mut test, Join::new("").options(&"banned".to_owned())),
        (CloseCode::Kicked, "you are banned".into())
    );
    assert_eq!(test.game().log, ["join 1", "leave 1"]);
}

#[test]
fn a_kicked_player_gets_the_last_calls_and_then_the_reason() {
    let mut test = sandbox();
    let [ann] = test.players();
    test.edit(|_, room| {
        room.call(To::One(ann), News::Count(1));
        room.kick(ann, "rude");
    });
    test.settle();
    assert_eq!(test.story(ann), ["call", "closed kicked"]);
    assert_eq!(*test[ann].status(), Status::Closed(Close::new(CloseCode::Kicked, "rude")));
}

#[test]
fn a_player_kicked_while_away_is_told_so_and_does_not_slip_back_in() {
    let mut test = sandbox();
    let [ann, _] = test.players();
    test.cut_for(ann, seconds(2.0));
    test.edit(|_, room| room.kick(ann, "rude"));
    test.run(seconds(5.0));
    assert_eq!(test.close_code(ann), Some(CloseCode::Kicked));
}

#[test]
fn the_game_knows_who_a_player_is() {
    let mut test = sandbox();
    let identity = Identity { user: "ann".into(), admin: true, ..Identity::default() };
    let ann = test.try_join_as(identity.clone(), Join::new("")).unwrap();
    test.reload(ann);
    assert_eq!(test.room().identity(ann), Some(&identity));
}

#[test]
fn a_drop_or_a_reload_keeps_the_seat_and_each_is_reported_once() {
    let mut test = sandbox();
    let ann = test.join("packer".into());
    let avatar = test[ann].avatar_id::<Unit>();
    test.cut_for(ann, seconds(20.0));
    test.run(seconds(23.0));
    assert_eq!(test.game().log, ["join 1", "away 1", "back 1"]);
    test.reload(ann);
    assert_eq!((test[ann].avatar_id(), test.logged("leave 1")), (avatar, 0));
}

#[test]
fn a_seat_that_waited_too_long_is_given_up_once_and_the_client_joins_afresh() {
    let mut test = sandbox();
    let (ann, _) = (test.join("packer".into()), test.join(String::new()));
    test[ann].request_within(Question::Ponder, seconds(99.0)).unwrap();
    test.settle();
    test[ann].events();
    test.cut_for(ann, seconds(31.0));
    test.run(seconds(35.0));
    assert_eq!(test.game().log[2..], ["away 1", "leave 1", "join 3"]);
    let story = [
        "reconnecting",
        "reply Err(OutcomeUnknown)",
        "outofview",
        "joined",
        "scene",
        "added",
        "authority true",
        "complete",
    ];
    assert_eq!(test.story(PlayerId(3)), story);
}

#[test]
fn a_client_gives_up_when_its_patience_runs_out() {
    let mut test = sandbox();
    let ann = test.try_join(Join::new("").patience(seconds(3.0))).unwrap();
    test.cut_for(ann, seconds(10.0));
    test.run(seconds(6.0));
    assert_eq!(test.close_code(ann), Some(CloseCode::Unavailable));
}

#[test]
fn a_resume_replaces_the_old_connection_whose_end_then_changes_nothing() {
    let mut test = builder().link(far()).build();
    let [ann] = test.players();
    assert_eq!(test.try_join(Join::new("").resume(test[ann].seat().unwrap())), Ok(ann));
    test.run(seconds(40.0));
    let statuses: Vec<_> = test.clients().map(|client| client.status()).collect();
    assert!(matches!(
        statuses[..],
        [Status::Closed(Close { code: CloseCode::Replaced, .. }), Status::Connected]
    ));
    assert_eq!(test.game().log, ["join 1"]);
}

#[test]
fn a_wrong_token_takes_no_seat() {
    let mut test = sandbox();
    let [ann] = test.players();
    let mut seat = test[ann].seat().unwrap();
    seat.resume.token = format!("{ann}.{:032x}", 0);
    assert_eq!(test.try_join(Join::new("").resume(seat)), Ok(PlayerId(2)));
    assert_eq!(*test[ann].status(), Status::Connected);
}

#[test]
fn a_slow_client_skips_state_and_gets_no_backlog() {
    let mut test = sandbox();
    let unit = test.spawn(Unit { velocity: Vec2::X, ..Unit::default() });
    let [ann] = test.players();
    test.stall(ann, seconds(4.5));
    test.run(seconds(4.6));
    assert!(test[ann].stats().frames < 75, "{:?}", test[ann].stats());
    test.settle();
    assert_eq!(test[ann].latest(unit).unwrap().at, test.room()[unit].at);
    assert_eq!((test.stats().stalls, test.story(ann)), (1, vec!["complete".to_owned()]));
}

#[test]
fn leaving_applies_what_was_sent_first_and_frees_the_seat_at_once() {
    let mut test = builder().link(far()).build();
    let [ann] = test.players();
    test[ann].send(Order::Count(1)).unwrap();
    test[ann].leave();
    test.cut(ann);
    test.settle();
    assert_eq!(
        (&test.game().counts[..], test.logged("leave 1"), test.close_code(ann)),
        (&[1][..], 1, Some(CloseCode::Left))
    );
}

#[test]
fn sending_before_joining_or_after_leaving_says_so() {
    let early = Client::<Sandbox>::new("", Join::new("")).send(Order::Count(1));
    assert_eq!(early.unwrap_err().to_string(), "the client has not joined a room yet");
    let mut test = sandbox();
    let [ann] = test.players();
    test[ann].leave();
    assert_eq!(test[ann].request(Question::Ponder).unwrap_err().to_string(), "the client has left the room");
    assert_eq!(test[ann].set_input(Stick::default()), Err(SendError::Left));
}

#[test]
fn an_empty_room_closes_after_a_while_unless_it_is_persistent() {
    for (persistent, status, closes) in [(false, RoomStatus::Closed, 1), (true, RoomStatus::Dormant, 0)] {
        let mut test = builder().settings(|settings| settings.persistent = persistent).build();
        let [ann] = test.players();
        test[ann].leave();
        test.run(seconds(4.9));
        assert_eq!(test.status(), RoomStatus::Running);
        test.run(seconds(0.3));
        assert_eq!((test.status(), test.logged("close")), (status, closes));
    }
}

#[test]
fn closing_a_room_tells_everyone_why_and_runs_leave_for_each() {
    let mut test = sandbox();
    let [ann, _] = test.players();
    test.edit(|_, room| room.close("game over"));
    test.settle();
    assert_eq!(*test[ann].status(), Status::Closed(Close::new(CloseCode::RoomClosed, "game over")));
    assert_eq!(test.game().log[2..], ["leave 1", "leave 2", "close"]);
}

#[test]
fn a_panic_in_a_hook_ends_the_room_and_tells_its_players() {
    let mut test = builder().allow_failure().build();
    let [ann, bob] = test.players();
    test[ann].send(Order::Panic).unwrap();
    test.settle();
    assert_eq!([ann, bob].map(|player| test.close_code(player)), [Some(CloseCode::RoomFailed); 2]);
}

#[test]
fn a_panic_while_joining_fails_that_join() {
    let mut test = builder().allow_failure().build();
    assert_eq!(refusal(&mut test, Join::new("").options(&"panic".to_owned())).0, CloseCode::RoomFailed);
}

#[test]
#[should_panic = "game code panicked"]
fn a_panic_in_a_hook_fails_a_test_that_did_not_expect_it() {
    sandbox().join("panic".into());
}

#[test]
fn the_leave_hook_can_tell_why_each_seat_ended() {
    #[derive(Data, Default)]
    struct Duel {
        reasons: Vec<String>,
    }

    #[game]
    impl Game for Duel {
        fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {
            assert!(room.players().into_iter().all(|other| room.leave_reason(other).is_none()));
            self.reasons.push(room.leave_reason(player).unwrap().name().into());
        }
    }

    let mut test = TestRoom::builder(Duel::default).record().build();
    let [quitter, cheat, absent, _] = [(); 4].map(|()| test.join(()));
    test[quitter].leave();
    test.settle();
    test.kick(cheat, "out");
    test.cut_for(absent, seconds(600.0));
    test.run_until(|test| test.room().players().len() == 1);
    test.close("over");
    assert_eq!(test.game().reasons, ["left", "kicked", "seat_gone", "room_closed"]);
    test.assert_replays();
}
