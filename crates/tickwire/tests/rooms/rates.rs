//! Rooms that send less often than they tick, and rooms that sleep.

use tickwire::prelude::*;
use tickwire::testkit::*;

#[derive(Replicate)]
struct Spark {
    #[net(position)]
    at: Vec2,
}

#[derive(Data, Clone, Debug, PartialEq)]
enum Move {
    /// Makes a spark that calls, and goes out in the next tick.
    Strike(Vec2),
    PutOut(Id<Spark>),
    Quit,
    End,
    /// Has the room say the time after this many seconds.
    Wait(u8),
    TellTime,
}

#[derive(Data, Default)]
struct Table<const SEND_EVERY: u32>;

#[game]
impl<const SEND_EVERY: u32> Game for Table<SEND_EVERY> {
    type Kinds = (Spark,);
    type Options = Vec2;
    type Command = Move;
    type Call = u64;
    type Event = Move;

    fn settings() -> Settings {
        Settings { send_every: SEND_EVERY, grid: Some(10.0), ..Settings::default() }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, centre: Vec2) {
        room.set_view(player, View::at(centre, Vec2::splat(20.0)));
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, command: Move) {
        match command {
            Move::Strike(at) => {
                let spark = room.spawn(Spark { at }).id();
                room.call_on(spark, Audience::Observers, 1);
                room.after(Duration::ZERO, Move::PutOut(spark));
            }
            Move::Quit => {
                room.call(To::One(player), 2);
                room.kick(player, "as asked");
            }
            Move::End => {
                room.call(To::All, 3);
                room.close("as asked");
            }
            Move::Wait(time) => _ = room.after(seconds(time.into()), Move::TellTime),
            _ => self.event(room, command),
        }
    }

    fn event(&mut self, room: &mut Room<Self>, event: Move) {
        match event {
            Move::PutOut(spark) => _ = room.despawn(spark),
            _ => room.call(To::All, room.now().0),
        }
    }
}

/// Runs `check` once for each tick of a frame that a command can land in.
fn at_each_phase(check: impl Fn(&mut TestRoom<Table<4>>, PlayerId, PlayerId)) {
    for phase in 0..4 {
        let mut test = TestRoom::new();
        let (near, far) = (test.join(Vec2::ZERO), test.join(Vec2::splat(500.0)));
        test.run_ticks(phase);
        check(&mut test, near, far);
    }
}

#[test]
fn a_call_on_an_entity_that_lives_for_less_than_a_frame_reaches_only_those_who_have_it_in_view() {
    at_each_phase(|test, near, far| {
        test[near].send(Move::Strike(Vec2::ONE)).unwrap();
        test.settle();
        assert_eq!((test.calls(near), test.calls(far)), (vec![1], vec![]));
    });
}

#[test]
fn a_seat_or_a_room_that_ends_between_frames_still_gets_its_last_calls() {
    at_each_phase(|test, near, far| {
        for (player, command, call) in [(near, Move::Quit, 2), (far, Move::End, 3)] {
            test[player].send(command).unwrap();
            test.settle();
            assert!(matches!(test[player].status(), Status::Closed(close) if close.reason == "as asked"));
            assert_eq!(test.calls(player), [call]);
        }
    });
}

#[test]
fn a_seat_or_a_room_that_is_ended_from_outside_still_gets_the_calls_that_were_waiting() {
    fn check<const SEND_EVERY: u32>(phase: u64) {
        let mut test = TestRoom::builder(|| Table::<SEND_EVERY>).record().build();
        let (ann, bob) = (test.join(Vec2::ZERO), test.join(Vec2::ZERO));
        let mut end_after_call = |player, call, end: &dyn Fn(&mut TestRoom<_>), code| {
            test.run_ticks(phase);
            test.edit(|_, room| room.call(To::All, call));
            end(&mut test);
            assert!(!test.room().players().contains(&player));
            test.settle();
            assert!(matches!(test[player].status(), Status::Closed(close) if close.code == code));
            assert_eq!(test.calls(player).last(), Some(&call));
        };
        end_after_call(ann, 7, &|test| test.kick(ann, "out"), CloseCode::Kicked);
        end_after_call(bob, 8, &|test| test.close("over"), CloseCode::RoomClosed);
        test.assert_replays();
    }
    check::<1>(0);
    (0..4).for_each(check::<4>);
}

#[test]
fn a_player_in_a_capped_crowd_who_is_kicked_gets_the_last_calls_on_what_they_held() {
    at_each_phase(|test, near, _| {
        let sparks = test.edit(|_, room| {
            room.set_view(near, View::at(Vec2::ZERO, Vec2::splat(20.0)).at_most(1));
            [1.0, 5.0].map(|x| room.spawn(Spark { at: Vec2::X * x }).id())
        });
        test.settle();
        test.edit(|_, room| {
            sparks
                .into_iter()
                .zip(1..)
                .for_each(|(spark, call)| room.call_on(spark, Audience::Observers, call));
            room.kick(near, "as asked");
        });
        test.settle();
        assert_eq!(test.calls(near), [1]);
    });
}

#[test]
fn a_client_gets_one_frame_for_several_ticks_and_tells_the_time_in_ticks() {
    at_each_phase(|test, near, _| {
        let frames = test[near].stats().frames;
        for _ in 0..120 {
            test.edit(|_, room| room.call(To::All, 0));
            test.run_ticks(1);
        }
        assert_eq!(
            (test[near].stats().frames - frames, test.room().now().0 / 4 * 4),
            (30, test[near].tick().0)
        );
        let behind = test.room().now().0 as f64 - test[near].render_tick();
        assert!((4.0..6.0).contains(&behind), "{behind}");
    });
}

#[test]
#[should_panic = "`send_every` of `test` is 0"]
fn a_send_rate_of_zero_is_refused() {
    TestRoom::<Table<0>>::new();
}

fn sleeps<const SEND_EVERY: u32>() {
    let mut test = TestServer::new(Server::new().game::<Table<SEND_EVERY>>("table"))
        .link(Link::new(millis(200), millis(50)));
    let ann = test.join::<Table<SEND_EVERY>>("ann", Join::new("table").room("a"));
    let time = |test: &TestServer| test.room::<Table<SEND_EVERY>>("a").1.now().0;
    test[ann].send(Move::Wait(64)).unwrap();
    let due = time(&test) + 64 * 30;
    test.settle();
    let (frames, start) = (test[ann].stats().frames, time(&test));
    for _ in 0..600 {
        test.run(millis(99));
        let (_, room) = test.room::<Table<SEND_EVERY>>("a");
        assert!(!room.is_resuming(room.players()[0]));
    }
    assert_eq!(time(&test) - start, 1800);
    assert!((22..=26).contains(&(test[ann].stats().frames - frames)));
    test[ann].events();
    test.run(seconds(5.0));
    let events = test[ann].events();
    assert!(
        matches!(events[..], [Event::Call { call, .. }] if (due..due + 8).contains(&call)),
        "{}",
        events.len()
    );
    assert_eq!(test[ann].stats().resumes, 0);
}

#[test]
fn a_room_with_no_tick_hook_sleeps_between_heartbeats_and_keeps_its_clock_and_its_players() {
    sleeps::<1>();
    sleeps::<3>();
}
