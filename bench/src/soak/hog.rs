//! One public address that makes private Cells rooms and hangs up.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tickwire_protocol::{Control, Hello};
use tungstenite::protocol::{Role, WebSocket};

use super::tally::Tally;

/// The nodes believe this of the soak, as they would of a proxy. Nothing is sent to it.
const ADDRESS: &str = "203.0.113.7";
const TRIES: u32 = 320;
const PAUSE: Duration = Duration::from_micros(62_500);
/// Each of three nodes lets an address have 32 waiting seats, and learns of a few more too late.
const MOST_ROOMS: u64 = 3 * 36;
/// For a seat to expire and its room to close.
const CLEARING: Duration = Duration::from_secs(38);

/// Returns when its rooms have gone, so that they are in no sample of the cluster's memory.
pub fn make_rooms(url: &str, tally: &Tally) -> Result<u64> {
    let (started, mut made) = (Instant::now(), 0);
    for tried in 1..=TRIES {
        let hello = Hello { private: true, options: json!({ "name": "Hog" }), ..Hello::new("cells") };
        made += u64::from(ask(url, hello)?);
        sleep((started + PAUSE * tried) - Instant::now());
    }
    tally.count("rooms made by one address", made);
    tally.count("rooms refused to that address", u64::from(TRIES) - made);
    if made > MOST_ROOMS {
        tally.fault("one address made too many rooms", made);
    }
    sleep(CLEARING);
    Ok(made)
}

/// Returns whether the hello was given a seat.
fn ask(url: &str, hello: Hello) -> Result<bool> {
    let (host, path) = url.trim_start_matches("ws://").split_once('/').context("a URL has no path")?;
    let (mut stream, mut head) = (TcpStream::connect(host)?, Vec::new());
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    let upgrade = "Connection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13";
    let key = "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
    let request = format!(
        "GET /{path} HTTP/1.1\r\nHost: {host}\r\n{upgrade}\r\n{key}\r\nX-Forwarded-For: {ADDRESS}\r\n\r\n"
    );
    stream.write_all(request.as_bytes())?;
    while !head.ends_with(b"\r\n\r\n") {
        ensure!((&stream).take(1).read_to_end(&mut head)? == 1, "a node hung up on a handshake");
    }
    let mut socket = WebSocket::from_raw_socket(stream, Role::Client, None);
    socket.send(serde_json::to_vec(&hello)?.into())?;
    loop {
        match Control::decode(&socket.read()?.into_data())? {
            Some(Control::Welcome(_)) => return Ok(true),
            Some(Control::Close(close)) if close.code.is_temporary() => return Ok(false),
            Some(Control::Redirect { url, room }) => {
                return ask(&url, Hello { room: Some(room), redirected: true, ..hello });
            }
            Some(Control::Waiting { .. } | Control::Guest { .. }) => {}
            answer => bail!("a new room was answered with {answer:?}"),
        }
    }
}
