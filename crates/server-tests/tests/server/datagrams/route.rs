use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::rig::Link;

/// One player's way to a server, for TCP and UDP alike.
pub struct Route {
    pub address: SocketAddr,
    pub tcp: Link,
    state: Arc<State>,
}

struct State {
    near: UdpSocket,
    server: SocketAddr,
    /// What the server takes for the player's socket.
    far: Mutex<Arc<UdpSocket>>,
    player: Mutex<Option<SocketAddr>>,
    is_blocked: AtomicBool,
    is_gone: AtomicBool,
    sent_up: Mutex<Vec<Vec<u8>>>,
}

/// Reads give up now and then, so that threads see what has changed.
pub fn udp_socket(address: impl std::net::ToSocketAddrs) -> std::io::Result<UdpSocket> {
    let socket = UdpSocket::bind(address)?;
    socket.set_read_timeout(Some(Duration::from_millis(50)))?;
    Ok(socket)
}

impl Route {
    pub fn to(server: SocketAddr) -> Self {
        let with_udp = |tcp: Link| Some((udp_socket(tcp.address).ok()?, tcp));
        let (near, tcp) = std::iter::repeat_with(|| Link::to(server)).find_map(with_udp).unwrap();
        let state = Arc::new(State {
            near,
            server,
            far: Mutex::new(Arc::new(udp_socket("127.0.0.1:0").unwrap())),
            player: Mutex::default(),
            is_blocked: false.into(),
            is_gone: false.into(),
            sent_up: Mutex::default(),
        });
        for carry in [State::carry_up, State::carry_down] {
            let state = state.clone();
            thread::spawn(move || {
                while !state.is_gone.load(SeqCst) {
                    carry(&state, &mut [0; 2048]);
                }
            });
        }
        Self { address: tcp.address, tcp, state }
    }

    pub fn block_udp(&self, is_blocked: bool) {
        self.state.is_blocked.store(is_blocked, SeqCst);
    }

    /// The player's packets come from another address, and their TCP connection dies without a word.
    pub fn change_network(&self) {
        self.tcp.cut();
        *self.state.far.lock().unwrap() = Arc::new(udp_socket("127.0.0.1:0").unwrap());
    }

    pub fn sent_up(&self) -> Vec<Vec<u8>> {
        self.state.sent_up.lock().unwrap().clone()
    }
}

impl Drop for Route {
    fn drop(&mut self) {
        self.state.is_gone.store(true, SeqCst);
    }
}

impl State {
    fn carry_up(&self, space: &mut [u8]) {
        if let (Ok((length, player)), false) = (self.near.recv_from(space), self.is_blocked.load(SeqCst)) {
            *self.player.lock().unwrap() = Some(player);
            let _ = self.far.lock().unwrap().send_to(&space[..length], self.server);
            self.sent_up.lock().unwrap().push(space[..length].to_vec());
        }
    }

    fn carry_down(&self, space: &mut [u8]) {
        let far = self.far.lock().unwrap().clone();
        if let (Ok(length), false, Some(player)) =
            (far.recv(space), self.is_blocked.load(SeqCst), *self.player.lock().unwrap())
        {
            let _ = self.near.send_to(&space[..length], player);
        }
    }
}
