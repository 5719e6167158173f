//! The Rust client and the bots, against a real server.

use std::time::Instant;

use tickwire::bots::{self, Behaviour, Bot};
use tickwire::client::internals::ClientInternals;
use tickwire::client::{Connection, WebSocket};
use tickwire::{Options, Running};

use crate::sandbox::*;

fn serve() -> Running {
    Server::new().game::<Sandbox>("sandbox").start(Options::ephemeral()).unwrap()
}

fn join() -> Join {
    Join::new("sandbox").room("here").options(&"packer".to_owned())
}

/// Runs a game loop over the connections until the condition holds.
fn until<const N: usize>(
    rooms: &mut [Connection<Sandbox>; N],
    condition: impl Fn(&[Connection<Sandbox>; N]) -> bool,
) {
    let started = Instant::now();
    while !condition(rooms) {
        assert!(started.elapsed() < seconds(60.0), "the condition never held");
        std::thread::sleep(millis(5));
        rooms.iter_mut().for_each(Connection::poll);
    }
}

#[test]
fn a_hosts_own_player_and_a_remote_one_see_the_same_events_in_the_same_order() {
    let server = serve();
    let mut rooms = [server.join(join()), Connection::open(&server.socket_url(), join())];
    until(&mut rooms, |rooms| rooms.iter().all(|room| room.is_complete() && room.count::<Unit>() == 2));
    rooms.iter_mut().for_each(|room| _ = room.events());
    let mut visitor = [Connection::open(&server.socket_url(), join())];
    until(&mut visitor, |[visitor]| visitor.is_complete());
    visitor[0].send(Order::Say("bye".into())).unwrap();
    visitor[0].leave();
    until(&mut visitor, |[visitor]| matches!(visitor.status(), Status::Closed(_)));
    until(&mut rooms, |rooms| {
        rooms.iter().all(|room| room.unread_events().any(|event| matches!(event, Event::Removed { .. })))
    });
    let stories = rooms.map(|mut room| room.events().iter().map(summary).collect::<Vec<_>>());
    assert_eq!(stories, [["added", "call", "destroyed"]; 2]);
}

#[tokio::test]
async fn async_code_joins_asks_and_leaves() {
    let server = serve();
    let mut room = Connection::<Sandbox>::connect(&server.socket_url(), join()).await.unwrap();
    assert_eq!((room.room_id(), room.avatar::<Unit>().unwrap().items), (Some("here"), vec![7]));
    room.events();
    room.request_within(Question::Double(4), seconds(60.0)).unwrap();
    assert!(matches!(room.next_event().await, Some(Event::Reply { result: Ok(8), .. })));
    room.leave();
    assert!(matches!(room.next_event().await, Some(Event::Removed { .. })));
    assert!(matches!(room.next_event().await, Some(Event::Closed(Close { code: CloseCode::Left, .. }))));
    assert!(room.next_event().await.is_none());
}

#[tokio::test]
async fn a_refusal_or_a_bad_address_is_an_error_that_says_why() {
    let server = serve();
    let failure =
        async |url: &str, game| Connection::<Sandbox>::connect(url, Join::new(game)).await.err().unwrap();
    assert_eq!(failure(&server.socket_url(), "chess").await.code, CloseCode::NotFound);
    assert!(failure(&format!("{}/nowhere", server.socket_url()), "sandbox").await.reason.contains("404"));
    assert!(failure("not a url", "sandbox").await.reason.starts_with("cannot reach not a url"));
}

#[tokio::test]
async fn wss_works_with_a_trusted_certificate_and_no_other() {
    let (folder, own) =
        (tempfile::tempdir().unwrap(), rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let file = |name, pem: String| {
        std::fs::write(folder.path().join(name), pem).unwrap();
        Some(folder.path().join(name))
    };
    let (tls_cert, tls_key) = (file("cert", own.cert.pem()), file("key", own.signing_key.serialize_pem()));
    let server = Server::new()
        .game::<Sandbox>("sandbox")
        .start(Options { tls_cert, tls_key, ..Options::ephemeral() })
        .unwrap();
    let url = format!("wss://{}/ws", server.address());
    assert!(Connection::<Sandbox>::connect(&url, join()).await.err().unwrap().reason.contains("certificate"));

    let mut roots = rustls::RootCertStore::empty();
    roots.add(own.cert.der().clone()).unwrap();
    #[allow(deprecated, reason = "it picks ring, the only provider that is built")]
    let trusting = WebSocket::with_tls(
        rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth().into(),
    );
    assert!(
        Connection::<Sandbox>::over(trusting, &url, join())
            .joined()
            .await
            .unwrap()
            .avatar::<Unit>()
            .is_some()
    );
}

struct Counter(u32);

impl Bot for Counter {
    type Game = Sandbox;

    fn new(_: usize) -> (Self, String) {
        (Self(0), "packer".into())
    }

    fn act(&mut self, client: &mut Client<Sandbox>, _: &mut Rng) {
        client.send(Order::Count(self.0)).ok();
    }

    fn event(&mut self, _: &mut Client<Sandbox>, event: Event<Sandbox>) {
        self.0 += u32::from(matches!(event, Event::Call { .. }));
    }
}

#[test]
fn a_bot_plays_on_the_test_kit() {
    let mut test = sandbox();
    test.add_bot::<Counter>();
    test.run(seconds(1.0));
    assert_eq!(test.game().counts, Vec::from_iter(0..10));
}

async fn load(urls: Vec<String>, game: &str, count: u32, behaviour: Behaviour) -> bots::Report {
    let options = bots::Options {
        urls,
        game: game.into(),
        count,
        seconds: seconds(1.2),
        room: Some("r".into()),
        auth: None,
        transport: bots::Transport::Auto,
        json: true,
    };
    bots::measure(&options, behaviour, |_| {}, std::future::pending()).await
}

#[tokio::test]
async fn bots_load_a_game_with_or_without_a_behaviour_and_pass_over_a_url_that_fails() {
    let server = serve();
    for behaviour in [Behaviour::of::<Counter>(), Behaviour::default()] {
        let report = load(
            vec![server.socket_url(), format!("{}/nowhere", server.socket_url())],
            "sandbox",
            6,
            behaviour,
        )
        .await;
        assert_eq!((report.joined, report.failed, report.lost, report.decode_errors), (6, 0, 0, 0));
        assert_eq!(report.rooms, [("r".into(), 6)].into());
        assert!(
            report.updates_per_second > 0.0 && report.bytes_per_client_per_second > report.updates_per_second
        );
    }
}

#[tokio::test]
async fn bots_that_cannot_get_in_say_why() {
    let server = serve();
    let report = load(vec![server.socket_url()], "chess", 500, Behaviour::default()).await;
    assert_eq!((report.joined, report.failed), (0, 500));
    assert!(report.problems.keys().any(|problem| problem.contains("not_found")));
}
