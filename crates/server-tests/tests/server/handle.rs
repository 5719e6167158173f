//! Reaching rooms and users from outside them.

use tally::first::Tally;
use tickwire::client::Join;
use tickwire::{HandleError, Running, Server};

use crate::rig::*;

fn server() -> Server {
    Server::new().game::<Tally>("tally")
}

fn log_in(node: &Running, user: &str, room: &str) -> Player {
    Player::open(node.address(), Join::new("tally").room(room).auth(jwt(user)))
}

#[test]
fn either_node_finds_a_user_and_reaches_their_room_and_the_game_wherever_they_are() {
    let redis = Redis::start();
    let nodes = embed_pair(&redis, server);
    let mut players =
        [("ann", "a"), ("bo", "b"), ("ann", "c")].map(|(user, room)| log_in(&nodes[0], user, room));
    let seats = ["ann", "bo"].map(|user| finish(nodes[1].locate(user)).unwrap()).concat();
    let places: Vec<_> =
        seats.iter().map(|seat| (seat.room.as_str(), seat.label.as_str(), seat.connected)).collect();
    assert_eq!(places, [("a", "a 1", true), ("c", "c 1", true), ("b", "b 1", true)]);
    assert!(seats.iter().any(|seat| seat.node != seats[0].node), "the rooms are on both nodes");

    for node in &nodes {
        assert_eq!(finish(node.send_to_user::<Tally>("ann", |player| format!("for {player}"))), Ok(2));
        assert_eq!(finish(node.send_to_user::<Tally>("cy", |_| "lost".into())), Ok(0));
        assert_eq!(finish(node.send_to_room::<Tally>("b", "for b".into())), Ok(true));
        assert_eq!(finish(node.send_to_room::<Tally>("absent", "lost".into())), Ok(false));
        assert_eq!(finish(node.send_to_game::<Tally>("for all".into())), Ok(3));
    }
    until_all(&mut players, |player| player.heard.len() == 4);
    assert_eq!(players[0].heard, ["for 1", "for all", "for 1", "for all"]);
    assert_eq!(players[1].heard, ["for b", "for all", "for b", "for all"]);

    assert_eq!(finish(nodes[1].kick("ann", "out")), Ok(2));
    until_all(&mut players, |player| player.closed.is_some() || player.heard[0] == "for b");
    assert_eq!(
        players.map(|player| player.closed.map(|close| close.reason)),
        [Some("out".into()), None, Some("out".into())]
    );
    assert_eq!(finish(nodes[0].locate("ann")), Ok(vec![]));
}

#[test]
fn an_event_loads_a_stored_room() {
    let data = tempfile::TempDir::new().unwrap();
    let start = || server().start(tickwire::Options { data: data.path().into(), ..signing_in() }).unwrap();
    let node = start();
    let _ann = log_in(&node, "ann", "a");
    node.stop().unwrap();
    let node = start();
    assert_eq!(finish(node.locate("ann")), Ok(vec![]));
    assert_eq!(finish(node.send_to_room::<Tally>("a", "wake up".into())), Ok(true));
    assert_eq!(finish(node.locate("ann")).unwrap().len(), 1);
}

#[test]
fn a_call_fails_with_its_cause_for_another_game_an_event_past_the_limit_or_a_stopped_server() {
    let node = server().start(signing_in()).unwrap();
    let invalid = |outcome, cause| {
        assert!(matches!(&outcome, Err(HandleError::Invalid(text)) if text.contains(cause)), "{outcome:?}")
    };
    invalid(finish(node.send_to_game::<tally::next::Tally>("news".into())), "next::Tally");
    invalid(finish(node.send_to_game::<Tally>("x".repeat(64 << 10))), "may take 65536");
    invalid(finish(node.kick("ann", &"x".repeat(1025))), "1024 bytes");
    invalid(finish(node.kick("", "out")), "the user is empty");
    let handle = node.handle();
    node.stop().unwrap();
    assert!(matches!(finish(handle.locate("ann")), Err(HandleError::Unavailable(_))));
}
