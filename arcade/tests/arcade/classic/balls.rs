use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use tickwire_arcade::balls::{Ball, Balls, Steer};
use tickwire_arcade::chat;
use tickwire_arcade::classic::balls::{frame, serve};

use super::*;

/// Reads a frame as the Java client does, with one read for the body, and panics where that would throw.
pub fn discs(stream: &mut impl Read) -> Vec<(i32, i32)> {
    let mut length = [0];
    assert!(stream.read(&mut length).unwrap() == 1 && length[0] > 0);
    let mut body = vec![0; length[0].into()];
    assert_eq!(stream.read(&mut body).unwrap(), body.len());
    let text = String::from_utf8(body).unwrap();
    let disc = |entry: &str| {
        let numbers: Vec<i32> = entry.split('#').skip(1).map(|number| number.parse().unwrap()).collect();
        let [x @ 0..=740, y @ 0..=740, 0..=0xff_ffff] = numbers[..] else {
            panic!("{entry} is no ball in the window")
        };
        (x, y)
    };
    text.split(':').filter(|entry| !entry.is_empty()).map(disc).collect()
}

#[test]
fn thirty_players_each_get_whole_frames_of_at_least_14_balls_and_leave_no_ghosts() {
    let gateway = Gateway::start(serve);
    let mut players: Vec<_> = (0..30).map(|_| gateway.dial()).collect();
    for (number, player) in players.iter_mut().enumerate() {
        player.write_all(&[number as u8 % 5, 2]).unwrap();
    }
    wait(|| {
        let frames: Vec<_> = players.iter_mut().map(discs).collect();
        frames.iter().all(|discs| discs.len() >= 14 && discs[0].1 == 740)
    });
    players.truncate(1);
    wait(|| discs(&mut players[0]).len() == 1);
}

#[test]
fn a_classic_player_and_a_browser_player_see_each_other_move() {
    let gateway = Gateway::start(serve);
    let mut java = gateway.dial();
    let mut page = gateway.modern::<Balls>("balls", &chat::Join::named("Ann"));
    java.write_all(&[1, 1, 1, 3]).unwrap();
    page.send(Steer::Down).unwrap();
    page.send(Steer::Right).unwrap();

    watch(&mut page, |room| {
        room.all::<Ball>().any(|ball| ball.name == "Java player" && ball.at == Vec2::splat(25.0))
    });
    wait(|| discs(&mut java) == [(0, 0), (740, 740)]);
}

#[test]
fn the_option_opens_the_gateway() {
    let options = ["--listen", "127.0.0.1:0", "--data", ":memory:", "--classic-balls", "127.0.0.1:0"];
    let mut arcade = Command::new(env!("CARGO_BIN_EXE_tickwire-arcade"));
    let mut arcade = arcade.args(options).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(arcade.stderr.take().unwrap()).lines().map(Result::unwrap);
    let address =
        log.find_map(|line| Some(line.split_once("--classic-balls is listening on ")?.1.to_owned()));
    let first = std::panic::catch_unwind(|| discs(&mut TcpStream::connect(address.unwrap()).unwrap()));
    arcade.kill().and_then(|()| arcade.wait()).unwrap();
    assert_eq!(first.unwrap().len(), 1);
}

#[test]
fn a_frame_holds_the_viewers_ball_and_then_the_nearest_and_is_never_empty() {
    let row = (0..64).map(|place| (Vec2::new(135.0 + 10.0 * place as f32, 500.0), 0));
    let shown = discs(&mut &frame(Vec2::new(765.0, 500.0), row)[..]);
    assert_eq!(shown, (0..14).map(|place| (735 - 10 * place, 470)).collect::<Vec<_>>());
    assert_eq!(frame(Vec2::ZERO, std::iter::empty()), b"\x01:");
}
