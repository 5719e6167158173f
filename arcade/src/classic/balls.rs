//! The Java tutorial's protocol. The client sends a byte for each key press. The server sends frames: a
//! length byte, then `tag#x#y#colour:` for each ball. Each frame repaints the client's whole window.

use std::convert::Infallible;
use std::io;

use tickwire::Handle;
use tickwire::client::Connection;
use tickwire::prelude::*;
use tokio::net::TcpListener;
use tokio::time::{MissedTickBehavior, interval};

use super::Wire;
use crate::balls::{Ball, Balls, FIELD, Steer};
use crate::chat::Join;

/// The client draws discs this wide, from their top left corner.
const DISC: f32 = 60.0;
/// Key presses taken in a tick. The rest wait in the socket.
const KEYS_PER_TICK: usize = 32;

/// Seats each client that connects to `listener`.
pub async fn serve(listener: TcpListener, server: Handle) {
    super::accept_all(listener, |wire| {
        let mut room = super::seat(&server, "balls", &Join::named("Java player"));
        async move {
            let Err(cause) = relay(wire, &mut room).await;
            tracing::info!(%cause, "a classic Balls client left");
            super::vacate(room).await;
        }
    })
    .await;
}

async fn relay(mut wire: Wire, room: &mut Connection<Balls>) -> io::Result<Infallible> {
    let mut ticks = interval(Balls::settings().tick);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        ticks.tick().await;
        super::poll(room)?;
        // Keys pressed before there is a ball wait in the socket.
        let Some(own) = room.avatar::<Ball>() else { continue };
        wire.write(|| Some(frame(own.at, room.all::<Ball>().map(|ball| (ball.at, ball.hue)))))?;
        for steer in steers(wire.read(&mut [0; KEYS_PER_TICK])?) {
            room.send(steer).map_err(io::Error::other)?;
        }
    }
}

/// What these key presses ask for, less the repeats of a key that is held down.
pub fn steers(keys: &[u8]) -> Vec<Steer> {
    let steer = |key: &u8| match key {
        1 => Steer::Up,
        2 => Steer::Down,
        3 => Steer::Left,
        4 => Steer::Right,
        _ => Steer::Stop,
    };
    let mut steers: Vec<_> = keys.iter().map(steer).collect();
    steers.dedup();
    steers
}

/// A frame with as many balls as fit, from the nearest to `viewer` outwards. A ball is its centre and its hue.
pub fn frame(viewer: Vec2, balls: impl Iterator<Item = (Vec2, u16)>) -> Vec<u8> {
    let mut balls: Vec<_> = balls.collect();
    balls.sort_by(|(a, _), (b, _)| a.distance_squared(viewer).total_cmp(&b.distance_squared(viewer)));
    let mut body = String::new();
    for (at, hue) in balls {
        let corner = (at - DISC / 2.0).clamp(Vec2::ZERO, Vec2::splat(FIELD - DISC)).round();
        // The client never reads the tag, so an empty one leaves room for more balls.
        let entry = format!("#{}#{}#{}:", corner.x as u32, corner.y as u32, colour(hue));
        if body.len() + entry.len() > usize::from(u8::MAX) {
            break;
        }
        body += &entry;
    }
    // A length of zero would kill the client.
    let body = if body.is_empty() { ":" } else { &body };
    [&[body.len() as u8], body.as_bytes()].concat()
}

/// A hue in degrees as 24-bit RGB, in the shade that the page uses.
fn colour(hue: u16) -> u32 {
    let channel = |offset: f32| {
        let sector = (offset + f32::from(hue) / 30.0) % 12.0;
        (163.0 - 83.0 * (sector - 3.0).min(9.0 - sector).clamp(-1.0, 1.0)) as u8
    };
    u32::from_be_bytes([0, channel(0.0), channel(8.0), channel(4.0)])
}
