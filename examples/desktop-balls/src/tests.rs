use tickwire_arcade::balls::FIELD;

use super::*;

fn enter_with(arguments: &[&str]) -> (Option<Running>, Connection<Balls>) {
    enter(Arguments::parse_from([&["desktop-balls"], arguments].concat())).unwrap()
}

/// Gives up before a seat would time out, so a ball that goes was taken away.
#[track_caller]
fn poll_until(rooms: &mut [Connection<Balls>], is_done: impl Fn(&Connection<Balls>) -> bool) {
    let deadline = Instant::now() + Duration::from_secs(25);
    while !rooms.iter().all(&is_done) {
        assert!(Instant::now() < deadline, "it did not happen in time");
        rooms.iter_mut().for_each(Connection::poll);
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_host_and_a_guest_see_each_other_steer_and_a_guest_who_leaves_takes_the_ball() {
    let (server, host) = enter_with(&["host", "--listen", "127.0.0.1:0", "--name", "Ann"]);
    let (_, guest) = enter_with(&["join", &server.as_ref().unwrap().socket_url(), "--name", "Bob"]);
    let mut rooms = vec![host, guest];
    poll_until(&mut rooms, |room| room.count::<Ball>() == 2);

    rooms[0].send(steer_for(Key::Left)).unwrap();
    rooms[1].send(steer_for(Key::Right)).unwrap();
    let wall_for = |ball: &Ball| if ball.name == "Ann" { RADIUS } else { FIELD - RADIUS };
    poll_until(&mut rooms, |room| room.all::<Ball>().all(|ball| ball.at.x == wall_for(&ball)));

    leave(rooms.pop().unwrap());
    poll_until(&mut rooms, |room| room.all::<Ball>().map(|ball| ball.name).eq(["Ann"]));
}
