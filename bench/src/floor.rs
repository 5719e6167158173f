//! The kernel's price: a server with no game, which writes each client one message a tick and reads what they send.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{Data, OpCode};

/// Serves messages of about `bytes`, frame header included. It wakes once a tick, which is the cheapest that it can be.
pub fn serve(bytes: usize, period: Duration) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0".parse()?)?;
    println!("The floor is serving http://{}", listener.local_addr()?);
    let header = FrameHeader { opcode: OpCode::Data(Data::Binary), ..FrameHeader::default() };
    let payload = bytes.saturating_sub(header.len(bytes as u64));
    let mut message = Vec::new();
    header.format(payload as u64, &mut message)?;
    message.resize(message.len() + payload, 0);

    let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(32_768));
    let (mut clients, mut buffer) = (Vec::<TcpStream>::new(), [0; 4096]);
    let mut due = Instant::now();
    loop {
        due = (due + period).max(Instant::now() - 3 * period);
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        while let Ok((mut client, _)) = listener.accept() {
            client.set_nodelay(true)?;
            poll.registry().register(&mut client, Token(clients.len()), Interest::READABLE)?;
            clients.push(client);
        }
        poll.poll(&mut events, Some(Duration::ZERO))?;
        // A failure shows as missing updates on the load's side.
        for event in &events {
            let _ = clients[event.token().0].read(&mut buffer);
        }
        for client in &mut clients {
            let _ = client.write(&message);
        }
    }
}
