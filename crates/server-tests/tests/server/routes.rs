//! A game's own HTTP routes.

use std::sync::Arc;

use tickwire::axum::Router;
use tickwire::axum::body::Bytes;
use tickwire::axum::extract::State;
use tickwire::axum::routing::{get as on_get, post};
use tickwire::{Caller, Handle, HandleError, Identity, Login, Options, Running, Server};
use tokio::sync::Semaphore;

use crate::rig::*;

async fn describe(caller: Option<Caller>) -> String {
    caller.map_or("nobody".into(), |caller| format!("{} {} {}", caller.user, caller.admin, caller.address()))
}

fn serve(server: Server, options: Options) -> Running {
    let routes = Router::new()
        .route("/me", on_get(async |caller: Caller| caller.user.clone()))
        .route("/anyone", on_get(describe))
        .route("/motto", on_get(async |State(handle): State<Handle>| *handle.app::<&str>()))
        .route("/size", post(async |body: Bytes| body.len().to_string()))
        .route("/panic", on_get(async || -> String { panic!("as ordered") }))
        .route("/down", on_get(async || HandleError::Unavailable("redis://10.0.0.1 is down".into())));
    server.app("play on").routes(routes).start(Options { admin_token: Some("T".into()), ..options }).unwrap()
}

#[test]
fn a_route_has_the_app_state_and_its_panic_or_a_body_past_the_limit_costs_only_that_request() {
    let server = serve(Server::new(), Options::ephemeral());
    let (status, text) = get(server.address(), "/panic");
    assert!(status == 500 && !text.contains("as ordered"), "{text}");
    let (status, text) = get(server.address(), "/down");
    assert!(status == 503 && !text.contains("redis"), "{text}");
    let post = |bytes| request(server.address(), "POST /size", "", &"x".repeat(bytes));
    assert_eq!(post(256 << 10), (200, "262144".into()));
    assert_eq!(post((256 << 10) + 1).0, 413);
    assert_eq!(get(server.address(), "/motto"), (200, "play on".into()));
    assert_eq!([get(server.address(), "/healthz").0, get(server.address(), "/other").0], [200, 404]);
}

#[test]
fn a_caller_is_whoever_the_token_would_be_as_a_player() {
    let server = serve(Server::new(), Options { jwt_secret: Some("secret".into()), ..Options::ephemeral() });
    let ask = |token: &str| bearing(server.address(), "GET /anyone", token, "");
    assert_eq!(ask(&jwt("ann")), (200, "ann false 127.0.0.1".into()));
    assert_eq!(ask("T"), (200, "admin true 127.0.0.1".into()));
    assert_eq!([ask("ann").0, ask("").0, get(server.address(), "/me").0], [401; 3]);
    assert_eq!(get(server.address(), "/anyone"), (200, "nobody".into()));

    let hook = async |login: Login| match login.token.as_deref() {
        Some("key") => Ok(Identity { user: "bo".into(), ..Identity::default() }),
        _ => Err("who are you?".to_owned()),
    };
    let server = serve(Server::new().auth(hook), Options::ephemeral());
    assert_eq!(bearing(server.address(), "GET /me", "key", ""), (200, "bo".into()));
    assert_eq!(bearing(server.address(), "GET /me", "no", ""), (401, r#"{"error":"who are you?"}"#.into()));
}

#[test]
fn a_route_that_clashes_keeps_the_server_from_starting_and_is_named() {
    let start = |routes| Server::new().routes(routes).start(Options::ephemeral());
    for path in ["/healthz", "/ws", "/admin/main.js", "/admin/api/nodes"] {
        let error = start(Router::new().route(path, on_get(async || ""))).err().unwrap().to_string();
        assert!(error.contains(path) && error.contains("another path"), "{error}");
    }
    assert!(start(Router::new().fallback(async || "")).err().unwrap().to_string().contains("fallback"));
    let beside = start(Router::new().route("/admin/shop", on_get(async || "shop"))).unwrap();
    assert_eq!(get(beside.address(), "/admin/shop"), (200, "shop".into()));
}

#[test]
fn only_a_page_that_may_play_may_call_a_route_from_another_origin() {
    let options = Options { allow_origin: vec!["https://friend.test".into()], ..Options::ephemeral() };
    let server = serve(Server::new(), options);
    let allowed = "access-control-allow-origin: https://friend.test\r\n";
    assert!(http(server.address(), "/me", "Origin: https://friend.test\r\n").contains(allowed));
    assert!(!http(server.address(), "/me", "Origin: https://other.test\r\n").contains("access-control"));
    let preflight = |page: &str| {
        let headers = format!("Origin: {page}\r\nAccess-Control-Request-Method: POST\r\n");
        request(server.address(), "OPTIONS /size", &headers, "").0
    };
    assert_eq!([preflight("https://friend.test"), preflight("https://other.test")], [204, 405]);
}

#[test]
fn a_server_that_is_stopping_answers_the_requests_that_it_has_begun() {
    let begun = Arc::new(Semaphore::new(0));
    let begin = begun.clone();
    let slow = on_get(async move |State(handle): State<Handle>| {
        begin.add_permits(1);
        handle.draining().await;
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        "done"
    });
    let server = serve(Server::new().routes(Router::new().route("/slow", slow)), Options::ephemeral());
    let address = server.address();
    let asking = std::thread::spawn(move || get(address, "/slow"));
    eventually(|| begun.available_permits() == 1);
    server.stop().unwrap();
    assert_eq!(asking.join().unwrap(), (200, "done".into()));
}
