use tickwire::bots::Rng;
use tickwire_arcade::balls::Steer;
use tickwire_arcade::classic::balls::{frame, steers};
use tickwire_arcade::classic::brawl::{Message, Parser};

use super::*;

fn parse<'a>(reads: impl IntoIterator<Item = &'a [u8]>) -> Vec<Message> {
    let mut parser = Parser::default();
    let mut messages: Vec<_> = reads.into_iter().flat_map(|read| parser.push(read).unwrap()).collect();
    messages.extend(parser.pause());
    messages
}

fn to(x: f32, z: f32) -> Message {
    Message::Move { to: Vec2::new(x, z) }
}

#[test]
fn every_known_way_to_write_a_message_is_read() {
    let enter = |x, z, yaw| Message::Enter { id: "a:1".into(), at: Vec2::new(x, z), yaw };
    let cases = [
        ("Enter|a:1,-2,0,2,0,", enter(-2.0, 2.0, 0.0)),
        ("Enter|a:1,-2,0,2,45.5\r\n", enter(-2.0, 2.0, 45.5)),
        ("Enter|a:1,-2,0,2,45,5,", enter(-2.0, 2.0, 45.5)),
        ("List|\n", Message::List),
        ("Move|a,1.5,2.220446E-16,-2.25,", to(1.5, -2.25)),
        ("Move|a,1.5,0,-2.25,90|", to(1.5, -2.25)),
        ("Move|a,1,0,2,90,", to(1.0, 2.0)),
        ("Move|a,1,5,0,-2,25,", to(1.5, -2.25)),
        ("Move|a,1,5,0,\u{2212}2,05,", to(1.5, -2.05)),
        ("Move|a,-0,5,2,220446E-16,3,", to(-0.5, 3.0)),
        ("Move|a,4,-2,220446E-16,3,5,", to(4.0, 3.5)),
        ("Move|a,1,5,0,5,2,25,", to(1.5, 2.25)),
        ("Attack|a,", Message::Attack { yaw: None }),
        ("Attack|a,90,5,", Message::Attack { yaw: Some(90.5) }),
        ("Hit|a, 77 |", Message::Hit { victim: "77".into() }),
    ];
    for (text, message) in cases {
        assert_eq!(parse([text.as_bytes()]), [message], "{text}");
    }
}

#[test]
fn short_non_numeric_unknown_and_ambiguous_messages_are_dropped() {
    let bad = [
        "Move|a,1,0",
        "Move|a,x,0,1,",
        "Move|a,inf,0,1",
        "Move|a,1,0,1E99",
        "Attack|a,NaN",
        "Hit|a,",
        "Jump|a,1,",
        "|||",
    ];
    for text in bad.into_iter().chain(["Move|a,1,1,1,1,", "Move|a,7,8,9,4,"]) {
        assert_eq!(parse([text.as_bytes(), b"\nList|"]), [Message::List], "{text}");
    }
}

#[test]
fn a_pause_inside_a_name_or_before_the_last_field_loses_nothing() {
    let mut parser = Parser::default();
    let mut heard = Vec::new();
    for read in ["Move|a,1,0,2Mo", "ve|a,3,", "0,4,"] {
        heard.extend(parser.push(read.as_bytes()).unwrap());
        heard.extend(parser.pause());
    }
    assert_eq!(heard, [to(1.0, 2.0), to(3.0, 4.0)]);
}

#[test]
fn random_moves_in_any_locale_come_through_however_the_stream_is_cut() {
    let mut rng = Rng::new(1);
    for _ in 0..500 {
        let places: Vec<_> =
            (0..4).map(|_| (rng.point(Vec2::splat(-40.0), Vec2::splat(40.0)) * 8.0).round() / 8.0).collect();
        let (mark, end) = (*rng.pick(&[".", ","]).unwrap(), *rng.pick(&["", ",", ",\n", "|"]).unwrap());
        let write = |at: &Vec2| format!("Move|a,{},0,{}{end}", at.x, at.y).replace('.', mark);
        let stream: String = places.iter().map(write).collect();
        let expected: Vec<_> = places.iter().map(|at| to(at.x, at.y)).collect();
        assert_eq!(parse(stream.as_bytes().chunks(rng.range(1..40))), expected, "{stream}");
    }
}

#[test]
fn a_random_stream_never_panics_the_brawl_parser_or_yields_a_wild_number() {
    let pieces = [
        "Enter|a,",
        "Move|a,",
        "Attack|a,",
        "Hit|",
        "List",
        "|",
        ",",
        "0,",
        "0,",
        "1,",
        "25,",
        "-",
        ".",
        "E9",
        "NaN",
        "é",
    ];
    let (mut rng, mut parser, mut parsed) = (Rng::new(2), Parser::default(), 0);
    for _ in 0..100_000 {
        let heard = match rng.range(0..20) {
            0 => parser.pause(),
            1 => parser.push(&[rng.range(0..256) as u8]).unwrap(),
            _ => parser.push(rng.pick(&pieces).unwrap().as_bytes()).unwrap(),
        };
        for message in heard {
            let numbers = match message {
                Message::Enter { at, yaw, .. } => at.extend(yaw),
                Message::Move { to } => to.extend(0.0),
                Message::Attack { yaw: Some(yaw) } => Vec3::splat(yaw),
                _ => continue,
            };
            assert!(numbers.is_finite() && numbers.abs().max_element() <= 10_000.0);
            parsed += 1;
        }
    }
    assert!(parsed > 1000, "{parsed}");
}

#[test]
fn any_byte_is_a_key_and_any_crowd_makes_a_frame_that_the_java_client_reads() {
    assert_eq!(steers(&[1, 1, 2, 3, 4, 0]), [Steer::Up, Steer::Down, Steer::Left, Steer::Right, Steer::Stop]);
    let mut rng = Rng::new(3);
    for crowd in (0..=64).cycle().take(500) {
        let noise: Vec<_> = (0..=crowd).map(|_| rng.range(5..256) as u8).collect();
        assert_eq!(steers(&noise), [Steer::Stop]);
        let balls = (0..crowd).map(|_| (rng.point(Vec2::ZERO, Vec2::splat(800.0)), rng.range(0..360)));
        assert!(super::balls::discs(&mut &frame(Vec2::ZERO, balls)[..]).len() >= crowd.min(14));
    }
}
