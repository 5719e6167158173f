//! A payment service that calls the game's webhook, and repeats itself.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ring::hmac;

use crate::soak::tally::Tally;

const PAUSE: Duration = Duration::from_millis(200);
const TIMEOUT: Duration = Duration::from_secs(3);
const GIVE_UP_AFTER: Duration = Duration::from_secs(90);

/// The id of the item that was granted.
fn post(node: &SocketAddr, key: &hmac::Key, body: &str) -> Result<String> {
    let mut socket = TcpStream::connect_timeout(node, TIMEOUT)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    let (signature, length) = (hex::encode(hmac::sign(key, body.as_bytes())), body.len());
    let head =
        format!("Host: {node}\r\nConnection: close\r\nX-Signature: {signature}\r\nContent-Length: {length}");
    socket.write_all(format!("POST /webhooks/gift HTTP/1.1\r\n{head}\r\n\r\n{body}").as_bytes())?;
    let mut answer = String::new();
    socket.read_to_string(&mut answer)?;
    ensure!(answer.starts_with("HTTP/1.1 200"), "{answer:?}");
    Ok(answer.split_once("\r\n\r\n").context("the answer has no body")?.1.to_owned())
}

/// Gives to each user in turn, and returns the items' ids. Each order goes to node after node until two have taken it.
pub fn give(
    nodes: &[SocketAddr],
    secret: &str,
    users: &[String],
    is_over: &AtomicBool,
    tally: &Tally,
) -> Vec<String> {
    let (key, mut given) = (hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), Vec::new());
    for (order, user) in users.iter().cycle().enumerate().take_while(|_| !is_over.load(Relaxed)) {
        let body = serde_json::json!({ "order": format!("order-{order}"), "user": user, "item": "Emerald" });
        let (started, mut answers) = (Instant::now(), Vec::new());
        for node in nodes.iter().cycle().skip(order % nodes.len()) {
            sleep(PAUSE);
            match post(node, &key, &body.to_string()) {
                Ok(id) => answers.push(id),
                Err(error) if started.elapsed() > GIVE_UP_AFTER => {
                    tally.fault("a gift was never taken", format!("{body}: {error}"));
                    break;
                }
                Err(_) => tally.count("webhook calls that failed and were made again", 1),
            }
            if answers.len() == 2 {
                break;
            }
        }
        given.extend(answers.pop());
    }
    given
}
