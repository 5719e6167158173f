//! A player who follows every transfer, and times each. It decodes nothing but control messages.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tickwire_protocol::packet::{Acknowledgement, Item};
use tickwire_protocol::{Control, Hello, Reader, Tick, Transfer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc::UnboundedSender;
use tungstenite::protocol::frame::coding::{self, Data, OpCode};

use super::games::{TICK, TOWN};
use crate::load::{send, take_frame, upgrade_request};

const ACKNOWLEDGE_EVERY: Duration = Duration::from_millis(100);
/// A frame with a walker's whole state is longer than this, and one with no state is shorter.
const EMPTY_FRAME: usize = 12;

/// The two ends of a change of rooms.
pub enum Move {
    Left(Instant),
    Arrived { left: Instant, arrived: Instant },
}

/// Plays until something goes wrong.
pub async fn travel(address: SocketAddr, town: u32, moves: UnboundedSender<Move>) -> Result<()> {
    let (mut hello, mut left) = (Hello { room: Some(format!("town-{town}")), ..Hello::new(TOWN) }, None);
    loop {
        let mut stay = Stay::default();
        let arrived =
            |arrived| left.into_iter().for_each(|left| drop(moves.send(Move::Arrived { left, arrived })));
        let Transfer { game, room, reservation } = stay.run(address, &hello, arrived).await?;
        let last_frame = stay.last_frame().context("a room sent its player on before their first frame")?;
        drop(moves.send(Move::Left(last_frame)));
        left = Some(last_frame);
        let guest = stay.guest.or(hello.guest);
        hello = Hello { room: Some(room), reservation: Some(reservation), guest, ..Hello::new(game) };
    }
}

/// One connection to one room.
#[derive(Default)]
struct Stay {
    guest: Option<String>,
    tick: Tick,
    /// When the last two frames came, from the first that had the room's state.
    frames: [Option<Instant>; 2],
    acknowledged: Option<Instant>,
    out: Vec<u8>,
}

impl Stay {
    /// A room holds its last frame back until the departure is stored. That wait is part of the move, so the frame counts from
    /// when it was due.
    fn last_frame(&self) -> Option<Instant> {
        let [before, last] = self.frames;
        last.map(|last| before.map_or(last, |before| last.min(before + TICK)))
    }

    async fn run(
        &mut self,
        address: SocketAddr,
        hello: &Hello,
        arrived: impl Fn(Instant),
    ) -> Result<Transfer> {
        let (mut stream, mut unread) = open(address).await?;
        self.send(&serde_json::to_vec(hello)?)?;
        loop {
            let (mut rest, now) = (&unread[..], Instant::now());
            while let Some((opcode, message)) = take_frame(&mut rest)? {
                match opcode {
                    OpCode::Control(coding::Control::Ping) => {
                        send(&mut self.out, OpCode::Control(coding::Control::Pong), message)?;
                    }
                    OpCode::Control(_) => bail!("the server closed a connection"),
                    OpCode::Data(_) => match Control::decode(message)? {
                        Some(Control::Close(close)) => return Transfer::from_close(&close).context(close),
                        Some(control) => self.obey(control)?,
                        None => self.note_frame(message, now, &arrived)?,
                    },
                }
            }
            unread.drain(..unread.len() - rest.len());
            // The room may just have closed the connection, and then its reason is still to be read.
            let _ = stream.write_all(&self.out).await;
            self.out.clear();
            unread.reserve(4096);
            ensure!(stream.read_buf(&mut unread).await? > 0, "the server closed a connection");
        }
    }

    fn obey(&mut self, control: Control) -> Result<()> {
        match control {
            Control::Guest { token } => self.guest = Some(token),
            Control::Welcome(welcome) => {
                self.tick = welcome.tick;
                let mut packet = self.packet();
                Item::Ready { scene: welcome.scene }.write(&mut packet);
                self.send(&packet)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn note_frame(&mut self, frame: &[u8], now: Instant, arrived: impl Fn(Instant)) -> Result<()> {
        self.tick = self.tick + Reader::new(frame).uint()?;
        match self.frames[1] {
            None if frame.len() <= EMPTY_FRAME => return Ok(()),
            None => arrived(now),
            Some(_) => {}
        }
        self.frames = [self.frames[1], Some(now)];
        if self.acknowledged.is_none_or(|last| now - last >= ACKNOWLEDGE_EVERY) {
            self.acknowledged = Some(now);
            self.send(&self.packet())?;
        }
        Ok(())
    }

    fn packet(&self) -> Vec<u8> {
        let mut packet = Vec::new();
        Acknowledgement { tick: self.tick, calls: 0 }.write(&mut packet);
        packet
    }

    fn send(&mut self, message: &[u8]) -> Result<()> {
        send(&mut self.out, OpCode::Data(Data::Binary), message)
    }
}

/// A WebSocket, and a buffer for it. The server says nothing more before the hello.
async fn open(address: SocketAddr) -> Result<(TcpStream, Vec<u8>)> {
    let (mut stream, mut head) = (TcpStream::connect(address).await?, Vec::with_capacity(4096));
    stream.set_nodelay(true)?;
    stream.write_all(upgrade_request(address, "/ws").as_bytes()).await?;
    while !head.ends_with(b"\r\n\r\n") {
        ensure!(stream.read_buf(&mut head).await? > 0, "no answer to the upgrade");
    }
    ensure!(head.starts_with(b"HTTP/1.1 101"), "refused: {}", String::from_utf8_lossy(&head));
    head.clear();
    Ok((stream, head))
}
