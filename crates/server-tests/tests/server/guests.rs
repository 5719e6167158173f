//! Guests who come back.

use std::net::SocketAddr;

use tally::first::{Counter, Tally};
use tickwire::axum::{Router, routing};
use tickwire::client::Join;
use tickwire::{Caller, Identity, Login, Options, Server};

use crate::rig::*;

/// The user that a client becomes, and the token that it has then.
fn visit(address: SocketAddr, join: Join) -> (String, String) {
    let player = Player::open(address, join);
    (player.avatar::<Counter>().unwrap().user.clone(), player.guest().unwrap_or_default().to_owned())
}

fn back(token: &str) -> Join {
    Join::new("tally").guest(token)
}

#[test]
fn a_guest_is_the_same_user_after_a_crash_and_nothing_but_their_token_makes_them_so() {
    let (mut node, stranger) = (Node::start(&["--log-level", "trace"]), Node::start(&[]));
    let (user, token) = visit(node.address, Join::new("tally"));
    node.kill();
    assert!(!node.output().contains(&token));
    node.revive();
    assert_eq!(visit(node.address, back(&token).room("another")), (user.clone(), token.clone()));

    let (other, others_token) = visit(node.address, Join::new("tally"));
    let foreign = visit(stranger.address, Join::new("tally"));
    for false_token in [&user, &others_token.replace(&other, &user), &foreign.1] {
        let (new, new_token) = visit(node.address, back(false_token));
        assert!(![&user, &other, &foreign.0].contains(&&new) && new_token.starts_with(&new), "{new}");
    }
}

#[test]
fn a_token_holds_as_soon_as_its_key_is_stored_though_it_was_refused_a_moment_before() {
    let (node, other) = (Node::start(&[]), Node::start(&[]));
    let (user, token) = visit(other.address, Join::new("tally"));
    assert_ne!(visit(node.address, back(&token)).0, user);
    let (ours, theirs) = (node.database(), other.database());
    ours.execute("ATTACH ?1 AS other", [theirs.path().unwrap()]).unwrap();
    let copy = "INSERT INTO records SELECT * FROM other.records WHERE collection = 'guest-key'";
    assert_eq!(ours.execute(copy, []), Ok(1));
    assert_eq!(visit(node.address, back(&token)).0, user);
}

#[test]
fn two_windows_with_one_token_are_two_players() {
    let node = Node::start(&[]);
    let first = Player::open(node.address, Join::new("tally").room("a"));
    let mut second = Player::open(node.address, back(first.guest().unwrap()).room("a"));
    until([&mut second], |[second]| second.count::<Counter>() == 2);
    assert_ne!(first.player(), second.player());
}

#[test]
fn a_token_holds_on_another_node_while_the_store_is_down_and_after_it_comes_back_empty() {
    let mut redis = Redis::with_short_leases();
    let first = redis.node();
    let host = join(first.address, "a");
    let (user, token) = (host.avatar::<Counter>().unwrap().user.clone(), host.guest().unwrap().to_owned());
    assert_eq!(visit(redis.node().address, back(&token).room("a")).0, user);

    redis.process.kill();
    first.says("running matches go on");
    assert_eq!(visit(first.address, back(&token).room("a")).0, user);
    let (newcomer, new_token) = visit(first.address, Join::new("tally").room("a"));

    redis.revive();
    eventually(|| !redis.ask::<Vec<String>>(&["KEYS", "*guest-key*"]).is_empty());
    assert_eq!(visit(redis.node().address, back(&new_token).room("b")).0, newcomer);
}

#[test]
fn a_guest_comes_back_and_may_call_routes_only_where_a_hook_or_the_jwt_options_allow_guests() {
    let data = tempfile::TempDir::new().unwrap();
    let start = |server: Server, options| {
        let routes = Router::new().route("/me", routing::get(async |caller: Caller| caller.user.clone()));
        server
            .game::<Tally>("tally")
            .routes(routes)
            .start(Options { data: data.path().into(), ..options })
            .unwrap()
    };
    let signed_in =
        |allow_guests| Options { jwt_secret: Some("secret".into()), allow_guests, ..Options::ephemeral() };
    let server = start(Server::new(), signed_in(true));
    let (user, token) = visit(server.address(), Join::new("tally"));
    assert_eq!(visit(server.address(), back(&token)).0, user);
    assert_eq!(bearing(server.address(), "GET /me", &token, ""), (200, user.clone()));
    assert_eq!(bearing(server.address(), "GET /me", &user, "").0, 401);
    drop(server);

    let server = start(Server::new(), signed_in(false));
    assert_eq!(
        Socket::open(server.address()).hello(json!({ "guest": token })).closed().code,
        CloseCode::Unauthorized
    );
    assert_eq!(bearing(server.address(), "GET /me", &token, "").0, 401);
    drop(server);

    let hook = async |login: Login| match login.token.as_deref() {
        None | Some("unknown") => Ok(login.guest()),
        Some(name) => Ok(Identity { user: name.into(), ..Identity::default() }),
    };
    let server = start(Server::new().auth(hook), Options::ephemeral());
    assert_eq!(visit(server.address(), back(&token).room("new")).0, user);
    assert_eq!(bearing(server.address(), "GET /me", &token, ""), (200, user.clone()));
    assert_eq!(bearing(server.address(), "GET /me", "unknown", "").0, 401);
    let namesake = Socket::open(server.address()).hello(json!({ "auth": user })).closed();
    assert_eq!(namesake.reason, "that name is kept for a guest");
}
