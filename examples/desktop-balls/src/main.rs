//! Balls in a desktop window. A host runs the server and its own player in one process, and the rest of the program cannot
//! tell that player from one who joined over the network.

mod canvas;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use minifb::{Key, KeyRepeat, Window, WindowOptions};
use tickwire::clap::{self, Parser, Subcommand};
use tickwire::client::{Connection, Event, Join, Status};
use tickwire::{Options, Running};
use tickwire_arcade::balls::{Ball, Balls, RADIUS, Steer};
use tickwire_arcade::chat;

use crate::canvas::{Canvas, SIDE, WHITE, colour};

/// Balls in a window. Arrow keys steer, and any other key stops.
#[derive(Parser)]
struct Arguments {
    /// The name that others see
    #[arg(long, global = true, default_value = "Desktop")]
    name: String,
    #[command(subcommand)]
    role: Role,
}

#[derive(Subcommand)]
enum Role {
    /// Run the game and play in it
    Host {
        /// Use 0.0.0.0:3000 to let other machines in
        #[arg(long, default_value = "127.0.0.1:3000")]
        listen: SocketAddr,
    },
    /// Play in someone else's game
    Join {
        #[arg(default_value = "ws://127.0.0.1:3000/ws")]
        url: String,
    },
}

fn main() -> ExitCode {
    let Err(error) = run(Arguments::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let (_server, room) = enter(arguments)?;
    play(room)
}

/// Starts to join. A host also gets its server, which runs until it is dropped.
fn enter(
    Arguments { name, role }: Arguments,
) -> Result<(Option<Running>, Connection<Balls>), Box<dyn Error>> {
    let join = Join::new("balls").options(&chat::Join::named(name));
    match role {
        Role::Host { listen } => {
            let server = tickwire_arcade::server().start(Options { listen, ..Options::ephemeral() })?;
            println!("Others can join {} or open {}/balls", server.socket_url(), server.url());
            let room = server.join(join);
            Ok((Some(server), room))
        }
        Role::Join { url } => Ok((None, Connection::open(&url, join))),
    }
}

fn play(mut room: Connection<Balls>) -> Result<(), Box<dyn Error>> {
    let mut window = Window::new("Balls", SIDE, SIDE, WindowOptions::default())?;
    window.set_target_fps(60);
    let mut canvas = Canvas::default();
    while window.is_open() && !window.is_key_down(Key::Escape) {
        for key in window.get_keys_pressed(KeyRepeat::No) {
            // Before the player has joined there is nothing to steer.
            room.send(steer_for(key)).ok();
        }
        room.poll();
        while let Some(event) = room.poll_event() {
            match event {
                Event::Closed(close) => return Err(close.into()),
                Event::Reconnecting => window.set_title("Balls (reconnecting)"),
                _ if room.is_complete() => {
                    window.set_title(&format!("Balls ({} playing)", room.count::<Ball>()))
                }
                _ => {}
            }
        }
        canvas.fade();
        for (id, ball) in room.each::<Ball>() {
            canvas.disc(ball.at, RADIUS, colour(ball.hue));
            if room.is_local_avatar(id) {
                canvas.disc(ball.at, RADIUS / 4.0, WHITE);
            }
        }
        window.update_with_buffer(canvas.pixels(), SIDE, SIDE)?;
    }
    leave(room);
    Ok(())
}

fn steer_for(key: Key) -> Steer {
    match key {
        Key::Up => Steer::Up,
        Key::Down => Steer::Down,
        Key::Left => Steer::Left,
        Key::Right => Steer::Right,
        _ => Steer::Stop,
    }
}

/// Takes the ball away at once, where a dropped connection would leave it waiting for its player.
fn leave(mut room: Connection<Balls>) {
    let started = Instant::now();
    room.leave();
    while *room.status() == Status::Connected && started.elapsed() < Duration::from_secs(1) {
        room.poll();
        std::thread::sleep(Duration::from_millis(5));
    }
}
