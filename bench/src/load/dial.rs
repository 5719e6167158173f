//! Opens the load's connections, up to the point where the server speaks.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tickwire_protocol::Hello;
use tungstenite::protocol::frame::coding::{Data, OpCode};

use crate::workload::{GAME, Host, System};

/// A busy server answers each request a tick or two late, so many must be in flight.
const DIALLERS: u32 = 16;

pub(super) fn all(
    host: Host,
    address: SocketAddr,
    first_room: String,
    probes: u32,
) -> mpsc::Receiver<Result<TcpStream>> {
    let size = host.workload.room_size(host.clients);
    let rooms: Arc<[OnceLock<String>]> = (0..host.clients.div_ceil(size)).map(|_| OnceLock::new()).collect();
    rooms[0].get_or_init(|| first_room);
    let (next, (sender, receiver)) = (Arc::new(AtomicU32::new(probes)), mpsc::channel());
    for _ in 0..DIALLERS {
        let (rooms, next, sender) = (rooms.clone(), next.clone(), sender.clone());
        thread::spawn(move || {
            let clients = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for client in clients.take_while(|&client| client < host.clients) {
                let room = &rooms[(client / size) as usize];
                let stream = match host.system {
                    System::Tickwire => {
                        tickwire(address, room.get_or_init(|| format!("room-{}", client / size)))
                    }
                    System::Colyseus => colyseus(address, room, client % size == 0),
                    System::Floor(_) => connect(address),
                };
                if sender.send(stream).is_err() {
                    return;
                }
            }
        });
    }
    receiver
}

fn connect(address: SocketAddr) -> Result<TcpStream> {
    let stream = TcpStream::connect(address)?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

pub fn upgrade_request(address: SocketAddr, path: &str) -> String {
    format!(
        "GET {path} HTTP/1.1\r\nHost: {address}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGlja3dpcmUtYmVuY2hlcw==\r\n\r\n"
    )
}

fn upgrade(address: SocketAddr, path: &str) -> Result<TcpStream> {
    let mut stream = connect(address)?;
    stream.write_all(upgrade_request(address, path).as_bytes())?;
    // Peeking leaves the first frames, which may come in the same segment, for the load's own loop.
    let mut head = [0; 1024];
    let peeked = stream.peek(&mut head)?;
    let end = head[..peeked]
        .windows(4)
        .position(|window| window == b"\r\n\r\n")
        .context("no answer to the upgrade")?;
    ensure!(head.starts_with(b"HTTP/1.1 101"), "refused: {}", String::from_utf8_lossy(&head[..end]));
    stream.read_exact(&mut head[..end + 4])?;
    Ok(stream)
}

fn tickwire(address: SocketAddr, room: &str) -> Result<TcpStream> {
    let mut stream = upgrade(address, "/ws")?;
    let hello = serde_json::to_vec(&Hello { room: Some(room.to_owned()), ..Hello::new(GAME) })?;
    super::send(&mut stream, OpCode::Data(Data::Binary), &hello)?;
    Ok(stream)
}

/// The first client of a room creates it, and the others wait for its id.
fn colyseus(address: SocketAddr, room: &OnceLock<String>, is_first: bool) -> Result<TcpStream> {
    let action = if is_first { "create/field".to_owned() } else { format!("joinById/{}", room.wait()) };
    let (mut http, mut answer) = (connect(address)?, String::new());
    let headers = format!("Host: {address}\r\nContent-Type: application/json\r\nContent-Length: 2");
    http.write_all(format!("POST /matchmake/{action} HTTP/1.0\r\n{headers}\r\n\r\n{{}}").as_bytes())?;
    http.read_to_string(&mut answer)?;
    let seat: Value = serde_json::from_str(answer.split_once("\r\n\r\n").unwrap_or_default().1)?;
    let text = |key: &str| seat[key].as_str().with_context(|| format!("no seat: {seat}"));
    let (process, id, session) = (text("processId")?, text("roomId")?, text("sessionId")?);
    room.get_or_init(|| id.to_owned());
    upgrade(address, &format!("/{process}/{id}?sessionId={session}"))
}
