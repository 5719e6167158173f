use std::net::SocketAddr;
use std::process::Command;

use tickwire::Options;

use super::{Link, Node, Postgres, Redis, Value, reserve_port, tally};

/// It never runs out by accident on a busy machine.
pub const LONG_LEASE: &str = "60s";
/// For tests that wait for a lease to end.
pub const SHORT_LEASE: &str = "2500ms";

/// The store of a cluster, and the nodes that use it.
pub trait SharedStore {
    /// The end of the name of the variable that chooses it, and its URL.
    fn option(&self) -> (&str, &str);
    fn address(&self) -> SocketAddr;
    /// Gives a node whatever else it needs.
    fn configure(&self, command: &mut Command);
    /// The same for a node in the test's own process, which reaches it at `url`.
    fn choose(&self, url: String, options: Options) -> Options;
    /// The record of the node that owns a room.
    fn owner(&self, room: &str) -> Option<Value>;
    fn epoch(&self, room: &str) -> u64;
    fn checkpoint_size(&self, room: &str) -> usize;
    /// A new cluster waits one lease in case it is an old one whose store came back empty.
    fn skip_healing(&self);

    fn is_on(&self, room: &str, node: &Node) -> bool {
        self.owner(room).is_some_and(|owner| owner["address"] == node.address.to_string())
    }

    /// A node that others relay to.
    fn node(&self) -> Node {
        self.node_with(reserve_port(), &[])
    }

    /// A node that others redirect to.
    fn public_node(&self) -> Node {
        let port = reserve_port();
        self.node_with(port, &["--public-url", &format!("http://127.0.0.1:{port}")])
    }

    fn node_with(&self, port: u16, arguments: &[&str]) -> Node {
        self.run(&mut tally(arguments), port)
    }

    /// A node whose way to the store can be cut.
    fn node_over_link(&self) -> (Node, Link) {
        let (link, (name, url)) = (Link::to(self.address()), self.option());
        let url = url.replace(&self.address().to_string(), &link.address.to_string());
        (self.node_with(reserve_port(), &[&format!("--{}", name.to_lowercase()), &url]), link)
    }

    fn run(&self, command: &mut Command, port: u16) -> Node {
        let (name, url) = self.option();
        self.configure(command.env(format!("TICKWIRE_{name}"), url));
        let node = Node::run(command, port);
        self.skip_healing();
        node
    }
}

/// Runs `check` on Redis and on Postgres, at the same time.
pub fn on_each_store(check: impl Fn(&dyn SharedStore) + Sync) {
    side_by_side(&Redis::start(), LONG_LEASE, check);
}

pub fn on_each_store_with_short_leases(check: impl Fn(&dyn SharedStore) + Sync) {
    side_by_side(&Redis::with_short_leases(), SHORT_LEASE, check);
}

fn side_by_side(redis: &Redis, lease: &'static str, check: impl Fn(&dyn SharedStore) + Sync) {
    std::thread::scope(|scope| {
        let postgres = std::thread::Builder::new().name("on Postgres".into());
        postgres.spawn_scoped(scope, || check(&Postgres::schema(lease))).unwrap();
        check(redis);
    });
}
