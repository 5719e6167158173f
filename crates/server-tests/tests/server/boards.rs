//! Leaderboards, from a room to the store, and out through a `Handle` and HTTP.

use tickwire::client::{Connection, Event, Join};
use tickwire::prelude::*;
use tickwire::{Board, Options, Rank, Running};

use crate::rig::*;

const POINTS: Board = Board::sum("points").weekly();
const SECRET: Board = Board::highest("secret");

#[derive(Data, Default)]
struct Darts;

#[game]
impl Game for Darts {
    type Request = i64;
    /// The thrower's rank.
    type Reply = u64;
    type Event = (Ticket, Option<Vec<Rank>>);

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, points: i64) {
        let (player, user) = (ticket.player(), room.identity(ticket.player()).unwrap().user.clone());
        room.set_label(player, format!("<b>{}</b>", user.replace("-id", "")));
        room.score(POINTS, player, points);
        room.score(SECRET, player, points);
        assert!(points < 180, "as ordered");
        room.ranks(POINTS.around(user, 1), move |ranks| (ticket, ranks));
    }

    fn event(&mut self, room: &mut Room<Self>, (ticket, ranks): (Ticket, Option<Vec<Rank>>)) {
        room.reply(ticket, ranks.map(|ranks| ranks[0].rank).ok_or("interrupted".to_owned()));
    }
}

fn serve(options: Options) -> Running {
    let options = Options { jwt_secret: Some("secret".into()), ..options };
    Server::new().game::<Darts>("darts").board(POINTS).start(options).unwrap()
}

/// Joins a room of the user's own, and returns their rank after one throw, unless they lose their seat.
fn throw(server: &Running, user: &str, points: i64) -> Option<u64> {
    let mut client: Connection<Darts> = server.join(Join::new("darts").room(user).auth(jwt(user)));
    let (mut has_thrown, mut outcome) = (false, None);
    eventually(|| {
        client.poll();
        has_thrown = has_thrown || client.request_within(points, PATIENCE).is_ok();
        for event in client.events() {
            match event {
                Event::Reply { result, .. } => outcome = Some(result.ok()),
                Event::Closed(close) => {
                    outcome = outcome.or_else(|| has_thrown.then_some(None)).or_else(|| panic!("{close:?}"))
                }
                _ => {}
            }
        }
        outcome.is_some()
    });
    outcome.flatten()
}

fn ranks(server: &Running, board: Board) -> Vec<(u64, String, i64)> {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let ranks = runtime.block_on(server.ranks(board.top(10))).unwrap();
    ranks.into_iter().map(|rank| (rank.rank, rank.user, rank.score)).collect()
}

fn read(server: &Running, path: &str) -> (u16, Value) {
    let (status, body) = get(server.address(), &format!("/api/boards/{path}"));
    (status, serde_json::from_str(&body).unwrap())
}

#[test]
fn scores_outlive_the_server_and_one_whose_hook_panics_is_never_counted() {
    let data = tempfile::tempdir().unwrap();
    let options = Options { data: data.path().into(), ..Options::ephemeral() };
    let server = serve(options.clone());
    assert_eq!([throw(&server, "ann", 20), throw(&server, "bob", 5)], [Some(1), Some(2)]);
    assert_eq!(throw(&server, "bob", 180), None);
    server.stop().unwrap();
    let server = serve(options);
    assert_eq!(throw(&server, "ann", -16), Some(2));
    assert_eq!(ranks(&server, POINTS), [(1, "bob".into(), 5), (2, "ann".into(), 4)]);
    assert_eq!(ranks(&server, SECRET), [(1, "ann".into(), 20), (2, "bob".into(), 5)]);
}

#[test]
fn anyone_may_read_a_listed_board_within_bounds_and_learns_no_users_id() {
    let server = serve(Options::ephemeral());
    let (_, empty) = read(&server, "points");
    let seconds = |field: &str| empty[field].as_u64().unwrap();
    assert_eq!((&empty["entries"], seconds("ends") - seconds("starts")), (&json!([]), 7 * 24 * 60 * 60));
    for (user, points) in [("ann-id", 30), ("bob-id", 20), ("cy-id", 20), ("di-id", 10)] {
        throw(&server, user, points).unwrap();
    }
    let entry = |rank, name, score, you| json!({ "rank": rank, "name": format!("<b>{name}</b>"), "score": score, "you": you });
    let (_, around) = read(&server, "points?around=di-id&count=2");
    assert_eq!(around["entries"], json!([entry(2, "bob", 20, false), entry(4, "di", 10, true)]));
    assert_eq!(read(&server, "points?offset=1&count=1").1["entries"], json!([entry(2, "cy", 20, false)]));
    assert_eq!(read(&server, "points?ago=1").1["ends"], empty["starts"]);
    eventually(|| read(&server, "points").1["entries"][0] == entry(1, "ann", 30, false));
    let answer = http(server.address(), "/api/boards/points", "Origin: https://other.test\r\n");
    assert!(answer.contains("access-control-allow-origin: *") && !answer.contains("-id"), "{answer}");

    let (status, refusal) = read(&server, "secret");
    assert!(status == 404 && refusal["error"].as_str().unwrap().contains("points"), "{refusal}");
    for bad in ["count=0", "count=101", "count=x", "offset=10001", "ago=1001", "ago=-1", "around=a&offset=1"]
    {
        assert_eq!(read(&server, &format!("points?{bad}")).0, 400, "{bad}");
    }
}
