use fastwebsockets::OpCode::{Binary, Close, Continuation, Ping, Pong, Text};
use tickwire_protocol::Control;

use crate::rig::*;

/// A final binary frame with a mask of zeros.
fn framed(message: &[u8]) -> Vec<u8> {
    [&[0x82, 0x80 | u8::try_from(message.len()).unwrap(), 0, 0, 0, 0], message].concat()
}

fn seated(node: &Node) -> Socket {
    let mut socket = Socket::open(node.address).hello(json!({}));
    socket.welcome();
    socket
}

#[test]
fn a_message_may_come_in_fragments_with_pings_between_them() {
    let node = Node::start(&[]);
    let (mut socket, hello) = (Socket::open(node.address), Socket::hello_text(json!({ "room": "größe" })));
    socket.send(false, Text, &[]);
    for byte in hello.chunks(1) {
        socket.send(false, Continuation, byte);
        socket.send(true, Ping, byte);
        assert_eq!(socket.frame(), (Pong, byte.to_vec()));
    }
    socket.send(true, Pong, b"unasked");
    socket.send(true, Continuation, &[]);
    assert_eq!(socket.welcome().room, "größe");
    socket.send(true, Ping, b"seated");
    while socket.frame() != (Pong, b"seated".to_vec()) {}
}

#[test]
fn the_handshake_may_come_a_byte_at_a_time_or_glued_to_the_first_messages() {
    let node = Node::start(&[]);
    let ping = [0x89, 0x81, 0, 0, 0, 0, b'!'];
    let bytes = [&framed(&Socket::hello_text(json!({})))[..], &ping].concat();
    for piece in [1, 4096] {
        let mut socket = Socket::in_pieces(node.address, &bytes, piece);
        let frames = [socket.frame(), socket.frame(), socket.frame()];
        assert!(
            frames
                .iter()
                .any(|(_, message)| matches!(Control::decode(message), Ok(Some(Control::Welcome(_)))))
        );
        while !frames.contains(&(Pong, b"!".to_vec())) && socket.frame().0 != Pong {}
    }
}

#[test]
fn a_close_is_echoed_and_keeps_the_seat() {
    let node = Node::start(&[]);
    let mut socket = Socket::open(node.address).hello(json!({}));
    let seat = socket.welcome();
    socket.send(true, Close, &1001_u16.to_be_bytes());
    while socket.frame() != (Close, 1001_u16.to_be_bytes().to_vec()) {}
    assert_eq!(Socket::open(node.address).resume(&seat).welcome().player, seat.player);
}

#[test]
fn a_resume_replaces_a_connection_that_is_still_open() {
    let node = Node::start(&[]);
    let mut old = Socket::open(node.address).hello(json!({}));
    let seat = old.welcome();
    let mut new = Socket::open(node.address).resume(&seat);
    new.welcome();
    assert_eq!(old.closed().code, CloseCode::Replaced);
    assert_eq!([new.frame().0, new.frame().0], [Binary; 2]);
    assert_eq!(node.population(), (1, 1));
}

#[test]
fn a_frame_that_breaks_the_rules_ends_only_its_own_connection() {
    let node = Node::start(&[]);
    let mut bystander = join(node.address, "calm");
    let faults: [(&[u8], &str); 9] = [
        (&[0x82, 0x00], "without a mask"),
        (&[0xC2, 0x80, 0, 0, 0, 0], "reserved bit"),
        (&[0x83, 0x80, 0, 0, 0, 0], "unknown opcode"),
        (&[0x09, 0x80, 0, 0, 0, 0], "fragmented control"),
        (&[0x89, 0xFE, 0, 126, 0, 0, 0, 0], "oversized control"),
        (&[0x82, 0xFE, 0, 1, 0, 0, 0, 0, 7], "shortest form"),
        (&[0x80, 0x80, 0, 0, 0, 0], "continuation of no message"),
        (&[0x81, 0x81, 0, 0, 0, 0, 0xFF], "not UTF-8"),
        (&[0x88, 0x82, 0, 0, 0, 0, 0x03, 0xED], "malformed close"),
    ];
    for (bytes, reason) in faults {
        let close = Socket::open(node.address).raw(bytes).closed();
        assert!(close.code == CloseCode::BadMessage && close.reason.contains(reason), "{close}");
    }
    let mut socket = seated(&node);
    socket.send(false, Binary, b"one");
    socket.send(true, Binary, b"two");
    assert!(socket.closed().reason.contains("inside a fragmented one"));
    let mut socket = seated(&node);
    socket.send(true, Binary, &[]);
    assert_eq!(socket.closed().code, CloseCode::BadMessage);
    bystander.add(1);
}

#[test]
fn a_relay_holds_its_players_to_the_rules_and_spares_the_others_on_its_trunk() {
    let redis = Redis::start();
    let owner = redis.node();
    let seat = Socket::open(owner.address).hello(json!({})).welcome();
    let relay = redis.node();
    let mut bystander = join(relay.address, &seat.room);
    let faults: [(&[u8], _); 3] = [
        (&[0x82, 0x00], CloseCode::BadMessage),
        (&[0x82, 0xFF, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0], CloseCode::TooBig),
        (&framed(&[]), CloseCode::BadMessage),
    ];
    for (bytes, code) in faults {
        let mut socket = Socket::open(relay.address).resume(&seat);
        socket.welcome();
        assert_eq!(socket.raw(bytes).closed().code, code);
    }
    relay.says("without a mask");
    bystander.add(1);
    assert_eq!(bystander.welcomes, [false]);
}

#[test]
fn a_message_past_the_limit_is_refused_by_its_header_or_its_fragments() {
    let node = Node::start(&[]);
    let huge = [0x82, 0xFF, 0x7F, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0];
    assert_eq!(Socket::open(node.address).raw(&huge).closed().code, CloseCode::TooBig);
    let mut socket = seated(&node);
    socket.send(false, Binary, &[0; 40_000]);
    socket.send(true, Continuation, &[0; 40_000]);
    assert_eq!(socket.closed().code, CloseCode::TooBig);
    let mut largest = Socket::hello_text(json!({}));
    largest.resize(65_536, b' ');
    let mut socket = Socket::open(node.address);
    socket.send(true, Binary, &largest);
    socket.welcome();
}

#[test]
fn frames_that_no_room_sees_are_cut_off_at_their_limit() {
    let node = Node::start(&[]);
    let pongs = [0x8A, 0x80, 0, 0, 0, 0].repeat(100_000);
    assert_eq!(Socket::open(node.address).raw(&pongs).closed().code, CloseCode::Flood);
}

#[test]
fn a_handshake_a_head_or_a_hello_that_passes_its_time_limit_is_closed() {
    let (redis, certificate) = (Redis::start(), Certificate::new());
    let (plain, clustered) = (Node::start(&[]), redis.node());
    let secure = Node::start(&["--tls-cert", &certificate.certificate, "--tls-key", &certificate.key]);
    let beginnings: [(&Node, &[u8]); 4] =
        [(&plain, b""), (&plain, b"GET / HTTP/1.1\r\nx"), (&clustered, b""), (&secure, &[0x16, 3, 1])];
    let stalled = beginnings.map(|(node, bytes)| {
        let mut stream = std::net::TcpStream::connect(node.address).unwrap();
        std::io::Write::write_all(&mut stream, bytes).unwrap();
        stream
    });
    assert_eq!(Socket::open(plain.address).closed().code, CloseCode::Timeout);
    for mut stream in stalled {
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        std::io::copy(&mut stream, &mut std::io::sink()).unwrap();
    }
}

#[test]
fn a_hello_that_is_bad_or_past_a_limit_is_told_what_is_wrong() {
    let node = Node::start(&[]);
    let filter: serde_json::Map<_, _> = (0..17).map(|key| (key.to_string(), json!(""))).collect();
    for (hello, code) in [
        (json!({ "protocol": 1, "game": 7 }), CloseCode::WrongProtocol),
        (json!({ "game": "chess" }), CloseCode::NotFound),
        (json!({ "room": 7 }), CloseCode::BadMessage),
        (json!({ "room": "" }), CloseCode::BadOptions),
        (json!({ "room": "a\nb" }), CloseCode::BadOptions),
        (json!({ "room": "x".repeat(65) }), CloseCode::BadOptions),
        (json!({ "filter": filter }), CloseCode::BadOptions),
        (json!({ "filter": { "map": "x".repeat(129) } }), CloseCode::BadOptions),
        (json!({ "filter": { "x".repeat(129): "" } }), CloseCode::BadOptions),
        (json!({ "queue": { "size": 5 } }), CloseCode::BadOptions),
        (json!({ "resume": { "token": "1.0" } }), CloseCode::BadOptions),
        (json!({ "room": "ended", "resume": { "token": "1.0" } }), CloseCode::SeatGone),
    ] {
        assert_eq!(Socket::open(node.address).hello(hello.clone()).closed().code, code, "{hello}");
    }
    assert_eq!(node.population(), (0, 0));
}

#[test]
fn tls_carries_a_game_directly_and_through_a_relay() {
    let (redis, certificate) = (Redis::start(), Certificate::new());
    let tls = ["--tls-cert", &certificate.certificate, "--tls-key", &certificate.key];
    let owner = redis.node_with(reserve_port(), &tls);
    let mut direct = Socket::secure(owner.address, &certificate).hello(json!({ "room": "a" }));
    direct.welcome();
    let other = redis.node_with(reserve_port(), &tls);
    let mut relayed = Socket::secure(other.address, &certificate).hello(json!({ "room": "a" }));
    assert_eq!(relayed.welcome().player.0, 2);
    for mut socket in [direct, relayed] {
        socket.send(false, Binary, &[0; 40_000]);
        socket.send(true, Ping, b"after many records");
        while socket.frame().0 != Pong {}
        socket.send(true, Continuation, &[0; 40_000]);
        assert_eq!(socket.closed().code, CloseCode::TooBig);
    }
}
