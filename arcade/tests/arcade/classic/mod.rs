mod balls;
mod brawl;
mod parsing;
mod unity;

use std::net::{SocketAddr, TcpStream};
use std::time::Instant;

use tickwire::client::{Connection, Join};
use tickwire::prelude::*;
use tickwire::{Handle, Options, Running};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

const PATIENCE: Duration = Duration::from_secs(90);

/// A real server with one gateway, both on free ports.
struct Gateway {
    address: SocketAddr,
    _runtime: Runtime,
    server: Running,
}

impl Gateway {
    fn start<Serving: Future<Output = ()> + Send + 'static>(
        serve: impl FnOnce(TcpListener, Handle) -> Serving,
    ) -> Self {
        let server = tickwire_arcade::server().start(Options::ephemeral()).unwrap();
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(serve(listener, Handle::clone(&server)));
        Self { address, _runtime: runtime, server }
    }

    fn dial(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// A player who comes in over a WebSocket, as a page does.
    fn modern<G: Game>(&self, game: &str, options: &G::Options) -> Connection<G> {
        let mut room =
            Connection::open(&self.server.socket_url(), Join::new(game).room("classic").options(options));
        watch(&mut room, |room| room.is_complete());
        room
    }
}

#[track_caller]
fn wait(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(15));
    }
}

#[track_caller]
fn watch<G: Game>(room: &mut Connection<G>, mut condition: impl FnMut(&Connection<G>) -> bool) {
    wait(|| {
        room.poll();
        while room.poll_event().is_some() {}
        condition(room)
    });
}

#[test]
fn a_gateway_whose_port_is_taken_stops_the_server_with_the_cause_and_the_cure() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    for option in ["--classic-brawl", "--classic-balls"] {
        let mut arcade = std::process::Command::new(env!("CARGO_BIN_EXE_tickwire-arcade"));
        let output = arcade
            .args(["--listen", "127.0.0.1:0", "--data", ":memory:", option, &address])
            .output()
            .unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && message.contains(&address) && message.contains(option),
            "{message}"
        );
    }
}
