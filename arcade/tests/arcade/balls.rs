use tickwire::client::Join as Hello;
use tickwire::prelude::*;
use tickwire::testkit::*;
use tickwire_arcade::balls::*;
use tickwire_arcade::chat::Join;

fn centred_ball() -> (TestRoom<Balls>, PlayerId, Id<Ball>) {
    let mut test = TestRoom::<Balls>::new();
    let ann = test.join(Join::named("Ann"));
    let ball = test.room().avatar_id::<Ball>(ann).unwrap();
    test.edit(|_, room| room[ball].at = Vec2::splat(400.0));
    (test, ann, ball)
}

#[test]
fn an_arrow_sets_one_axis_to_five_a_tick_and_any_other_key_stops() {
    let (mut test, ann, ball) = centred_ball();
    let steps = [
        (Steer::Right, 5, 0),
        (Steer::Up, 5, -5),
        (Steer::Left, -5, -5),
        (Steer::Down, -5, 5),
        (Steer::Stop, 0, 0),
    ];
    for (steer, x, y) in steps {
        test[ann].send(steer).unwrap();
        test.run_ticks(3);
        let before = test.room()[ball].at;
        test.run(millis(30));
        assert_eq!(test.room()[ball].at - before, Vec2::new(x as f32, y as f32), "{steer:?}");
    }
}

#[test]
fn everyone_sees_a_ball_roll_until_the_walls_stop_it() {
    let (mut test, ann, ball) = centred_ball();
    let bob = test.join(Join::named("Bob"));
    test[ann].send(Steer::Right).unwrap();
    test[ann].send(Steer::Up).unwrap();
    test.run(seconds(4.0));
    assert_eq!(test[bob].get(ball).unwrap().at, Vec2::new(775.0, 25.0));
}

#[test]
fn a_player_who_leaves_takes_the_ball_along() {
    let (mut test, ann, ball) = centred_ball();
    let bob = test.join(Join::named("Bob"));
    assert!(test[bob].exists(ball));
    test[ann].leave();
    test.settle();
    assert!(!test[bob].exists(ball));
}

#[test]
fn sixty_four_players_start_apart_in_many_colours_and_no_more_fit() {
    let mut test = TestRoom::<Balls>::new();
    for _ in 0..64 {
        test.join(Join::default());
    }
    let balls: Vec<_> = test.room().all::<Ball>().collect();
    assert!(balls.iter().all(|ball| ball.at.min_element() >= 25.0 && ball.at.max_element() <= 775.0));
    assert!(balls.windows(2).all(|pair| pair[0].at != pair[1].at));
    assert!(balls.iter().any(|ball| ball.hue < 90) && balls.iter().any(|ball| ball.hue > 270));
    assert!(test.try_join(Hello::new("").options(&Join::default())).is_err());
}

#[test]
fn a_spectator_has_no_ball() {
    let (mut test, ..) = centred_ball();
    let watcher = test.spectate(Join::default());
    assert_eq!(test[watcher].count::<Ball>(), 1);
}

#[test]
fn a_bot_keeps_rolling() {
    let mut test = TestRoom::<Balls>::new();
    let bot = test.add_bot::<Roller>();
    let mut moving = 0;
    for _ in 0..40 {
        let before = test.room().avatar::<Ball>(bot).unwrap().at;
        test.run(seconds(1.0));
        moving += u32::from(test.room().avatar::<Ball>(bot).unwrap().at != before);
    }
    assert!(moving > 30, "{moving}");
}
