//! Servers inside the test's own process, for tests that need a `Handle`.

use std::net::SocketAddr;

use tickwire::{Options, Running, Server};

use super::{PATIENCE, SharedStore, Value, bearing, eventually};

/// Those who bring a [`jwt`](super::jwt) are signed in, the rest are guests, and the admin token is `T`.
pub fn signing_in() -> Options {
    let (jwt_secret, admin_token) = (Some("secret".into()), Some("T".into()));
    Options { jwt_secret, admin_token, allow_guests: true, ..Options::ephemeral() }
}

/// The dashboard's API of such a server: a GET, or with a body a POST.
pub fn admin(address: SocketAddr, path: &str, body: Option<Value>) -> (u16, Value) {
    let (method, body) = body.map_or(("GET", String::new()), |body| ("POST", body.to_string()));
    let (status, answer) = bearing(address, &format!("{method} /admin/api/{path}"), "T", &body);
    (status, serde_json::from_str(&answer).unwrap_or_default())
}

pub fn embed(store: &dyn SharedStore, server: Server) -> Running {
    embed_through(store, store.address(), server)
}

/// A node that reaches the store at `address`.
pub fn embed_through(store: &dyn SharedStore, address: SocketAddr, server: Server) -> Running {
    let url = store.option().1.replace(&store.address().to_string(), &address.to_string());
    let node = server.start(store.choose(url, Options { lease: PATIENCE, ..signing_in() })).unwrap();
    store.skip_healing();
    node
}

/// Two nodes that know of each other.
pub fn embed_pair(store: &dyn SharedStore, server: impl Fn() -> Server) -> [Running; 2] {
    let nodes = [(); 2].map(|()| embed(store, server()));
    eventually(|| admin(nodes[0].address(), "nodes", None).1.as_array().unwrap().len() == 2);
    nodes
}
