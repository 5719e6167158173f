//! Gateways for the TCP clients of two well-known tutorials. Each connection becomes an ordinary
//! in-process client in the room named `classic`, so every rule stays in the game.

pub mod balls;
pub mod brawl;
mod wire;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tickwire::client::{Connection, Event, Join};
use tickwire::prelude::Game;
use tickwire::{Handle, TaskResult, clap};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use wire::Wire;

use crate::brawl::CLASSIC_ROOM;

/// Each gateway resets any connection past this many.
pub const MAX_CONNECTIONS: usize = 256;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct Gateways {
    /// Seat clients of the Unity tutorial in Brawl's `classic` room. They dial port 8888
    #[arg(long, value_name = "ADDR")]
    pub classic_brawl: Option<SocketAddr>,
    /// Do not pad that gateway's messages to 1,024 bytes, for a client that was changed to split them itself
    #[arg(long)]
    pub classic_brawl_unpadded: bool,
    /// Seat clients of the Java tutorial in Balls' `classic` room. They dial port 8888
    #[arg(long, value_name = "ADDR")]
    pub classic_balls: Option<SocketAddr>,
}

impl Gateways {
    /// Opens the gateways that were asked for.
    pub async fn open(self, server: Handle) -> TaskResult {
        if let Some(address) = self.classic_brawl {
            let listener = listen("--classic-brawl", address).await?;
            tokio::spawn(brawl::serve(listener, server.clone(), !self.classic_brawl_unpadded));
        }
        if let Some(address) = self.classic_balls {
            tokio::spawn(balls::serve(listen("--classic-balls", address).await?, server));
        }
        Ok(())
    }
}

async fn listen(option: &str, address: SocketAddr) -> Result<TcpListener, String> {
    let refusal = |error| format!("cannot listen on {address}: {error}. Give {option} another address.");
    let listener = TcpListener::bind(address).await.map_err(refusal)?;
    tracing::info!("{option} is listening on {}", listener.local_addr().map_err(refusal)?);
    Ok(listener)
}

/// Runs `attend` for each connection, in a task of its own.
async fn accept_all<Attending>(listener: TcpListener, attend: impl Fn(Wire) -> Attending)
where
    Attending: Future<Output = ()> + Send + 'static,
{
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        match listener.accept().await.and_then(|(stream, _)| Wire::new(stream)) {
            Ok(wire) => {
                let Ok(place) = places.clone().try_acquire_owned() else {
                    tracing::warn!("refused a classic client: the gateway has {MAX_CONNECTIONS} connections");
                    continue;
                };
                let attending = attend(wire);
                tokio::spawn(async move {
                    attending.await;
                    drop(place);
                });
            }
            Err(error) => {
                tracing::warn!(%error, "could not accept a classic client");
                // Running out of file descriptors would otherwise make this a busy loop.
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

fn seat<G: Game>(server: &Handle, game: &str, options: &G::Options) -> Connection<G> {
    server.join(Join::new(game).room(CLASSIC_ROOM).options(options))
}

/// Brings the client up to date. An error is the reason that it is no longer in the room.
fn poll<G: Game>(room: &mut Connection<G>) -> std::io::Result<()> {
    room.poll();
    while let Some(event) = room.poll_event() {
        if let Event::Closed(close) = event {
            return Err(std::io::Error::other(close.reason));
        }
    }
    Ok(())
}

/// Gives up the seat, which would otherwise wait for a client that has no way to resume.
async fn vacate<G: Game>(room: Connection<G>) {
    let leaving = async {
        // Hanging up in the middle of a join would leave a seat behind.
        if let Ok(room) = room.joined().await {
            room.close().await;
        }
    };
    timeout(Duration::from_secs(10), leaving).await.ok();
}
