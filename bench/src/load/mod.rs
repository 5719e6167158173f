//! The load generator: thousands of clients on one thread, which count what they get without decoding it.

mod dial;
mod player;
mod teller;

use std::io::{Cursor, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};

pub use self::dial::upgrade_request;
use self::player::Player;
pub use self::teller::{Pace, Teller};
use crate::workload::Host;

const COMMAND_INTERVAL: Duration = Duration::from_millis(100);
/// The generator polls and never waits on a socket, so that a server's write does not also pay for waking it.
const NAP: Duration = Duration::from_millis(1);

#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    /// WebSocket frame headers included.
    pub bytes: u64,
    pub updates: u64,
}

struct Client {
    stream: TcpStream,
    /// The start of a frame that has not all arrived.
    partial: Vec<u8>,
    player: Player,
}

pub struct Load {
    host: Host,
    poll: Poll,
    events: Events,
    clients: Vec<Client>,
    arriving: mpsc::Receiver<Result<std::net::TcpStream>>,
    buffer: Vec<u8>,
    /// Commands go round the clients in turn, evenly through each interval.
    round: (Instant, usize),
    pub seated: u32,
    pub counts: Counts,
}

impl Load {
    /// Starts connecting all but the `probes` clients, who are already in `first_room`.
    pub fn start(host: Host, address: SocketAddr, first_room: String, probes: u32) -> Result<Self> {
        Ok(Self {
            host,
            poll: Poll::new()?,
            events: Events::with_capacity(4096),
            clients: Vec::new(),
            arriving: dial::all(host, address, first_room, probes),
            buffer: vec![0; 1 << 20],
            round: (Instant::now(), 0),
            seated: 0,
            counts: Counts::default(),
        })
    }

    /// Those of the clients that play `ledger`.
    pub fn tellers(&mut self) -> impl Iterator<Item = &mut Teller> {
        self.clients.iter_mut().filter_map(|client| client.player.teller.as_mut())
    }

    /// Reads what has come, sends the commands that are due, and naps.
    pub fn turn(&mut self) -> Result<()> {
        for stream in self.arriving.try_iter() {
            let stream = stream?;
            stream.set_nonblocking(true)?;
            let mut stream = TcpStream::from_std(stream);
            self.poll.registry().register(&mut stream, Token(self.clients.len()), Interest::READABLE)?;
            let player = Player::new(self.host, self.clients.len() as u64);
            self.clients.push(Client { stream, partial: Vec::new(), player });
        }
        self.poll.poll(&mut self.events, Some(Duration::ZERO))?;
        for event in &self.events {
            let client = &mut self.clients[event.token().0];
            let was_seated = client.player.is_seated();
            client.read(&mut self.buffer, &mut self.counts)?;
            self.seated += u32::from(client.player.is_seated() && !was_seated);
        }
        let (started, next) = &mut self.round;
        let share = started.elapsed().div_duration_f64(COMMAND_INTERVAL).min(1.0);
        let due = (share * self.clients.len() as f64) as usize;
        for client in self.clients[*next..due.max(*next)]
            .iter_mut()
            .filter(|client| client.player.is_seated() && !client.player.is_idle())
        {
            send(&mut client.stream, OpCode::Data(Data::Binary), client.player.command())?;
        }
        *next = due.max(*next);
        if share == 1.0 {
            self.round = ((*started + COMMAND_INTERVAL).max(Instant::now() - COMMAND_INTERVAL), 0);
        }
        std::thread::sleep(NAP);
        Ok(())
    }
}

impl Client {
    fn read(&mut self, buffer: &mut [u8], counts: &mut Counts) -> Result<()> {
        loop {
            let kept = self.partial.len();
            buffer[..kept].copy_from_slice(&self.partial);
            let length = match self.stream.read(&mut buffer[kept..]) {
                Ok(0) => bail!("the server closed a connection"),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                read => read?,
            };
            counts.bytes += length as u64;
            let mut rest = &buffer[..kept + length];
            while let Some((opcode, payload)) = take_frame(&mut rest)? {
                match opcode {
                    OpCode::Control(Control::Ping) => {
                        send(&mut self.stream, OpCode::Control(Control::Pong), payload)?
                    }
                    OpCode::Control(_) => bail!("the server closed a connection"),
                    OpCode::Data(_) => {
                        if let Some(answer) = self.player.hear(payload, counts)? {
                            send(&mut self.stream, OpCode::Data(Data::Binary), answer)?;
                        }
                    }
                }
            }
            self.partial.clear();
            self.partial.extend_from_slice(rest);
            if kept + length < buffer.len() {
                return Ok(());
            }
        }
    }
}

/// Takes the first frame's opcode and payload, if it is all there.
pub fn take_frame<'a>(bytes: &mut &'a [u8]) -> Result<Option<(OpCode, &'a [u8])>> {
    let mut cursor = Cursor::new(*bytes);
    Ok(FrameHeader::parse(&mut cursor)?.and_then(|(header, length)| {
        let (payload, after) = bytes[cursor.position() as usize..].split_at_checked(length as usize)?;
        *bytes = after;
        Some((header.opcode, payload))
    }))
}

pub fn send(stream: &mut impl Write, opcode: OpCode, payload: &[u8]) -> Result<()> {
    const MASK: [u8; 4] = [0x3a, 0x91, 0x5c, 0xe7];
    let mut frame = Vec::with_capacity(payload.len() + 8);
    FrameHeader { opcode, mask: Some(MASK), ..FrameHeader::default() }
        .format(payload.len() as u64, &mut frame)?;
    frame.extend(payload.iter().zip(MASK.iter().cycle()).map(|(byte, mask)| byte ^ mask));
    Ok(stream.write_all(&frame)?)
}
