//! Cuts a client's stream into messages. Reads mean nothing: messages arrive glued together and split
//! apart, with and without a last comma, so one ends where the next name starts, or at a pause.

use std::io;

use tickwire::prelude::Vec2;

use super::numbers;

/// A message longer than this costs the connection.
pub const MAX_MESSAGE: usize = 4096;
const MAX_ID: usize = 64;
/// Clients never send the last two, but they still end the message before them.
const NAMES: [&[u8]; 7] = [b"Enter|", b"List|", b"Move|", b"Attack|", b"Hit|", b"Leave|", b"Die|"];

/// Positions are on the ground, and a yaw is in degrees.
#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    Enter { id: String, at: Vec2, yaw: f32 },
    List,
    Move { to: Vec2 },
    Attack { yaw: Option<f32> },
    Hit { victim: String },
}

#[derive(Default)]
pub struct Parser {
    /// The last message so far, which may not be whole.
    pending: Vec<u8>,
}

impl Parser {
    /// Takes more of the stream, and gives the messages that it completes. Bad ones are left out.
    pub fn push(&mut self, bytes: &[u8]) -> io::Result<Vec<Message>> {
        let mut messages = Vec::new();
        for &byte in bytes {
            self.pending.push(byte);
            if let Some(name) = NAMES.iter().find(|name| self.pending.ends_with(name)) {
                messages.extend(parse(self.pending.drain(..self.pending.len() - name.len()).as_slice()));
            }
            if self.pending.len() > MAX_MESSAGE {
                return Err(io::Error::other(format!("it sent a message of over {MAX_MESSAGE} bytes")));
            }
        }
        Ok(messages)
    }

    /// The client fell silent. Gives the last message if it is whole; one that is short may yet go on.
    pub fn pause(&mut self) -> Vec<Message> {
        let starts_a_name =
            |at: &usize| NAMES.iter().any(|name| name[..name.len() - 1].starts_with(&self.pending[*at..]));
        let end = (0..self.pending.len()).find(starts_a_name).unwrap_or(self.pending.len());
        let message = parse(&self.pending[..end]);
        if message.is_some() || !NAMES.iter().any(|name| self.pending.starts_with(name)) {
            self.pending.drain(..end);
        }
        message.into_iter().collect()
    }
}

fn parse(bytes: &[u8]) -> Option<Message> {
    // Some locales write a true minus sign.
    let text = String::from_utf8_lossy(bytes).replace('\u{2212}', "-");
    let (name, rest) = text.split_once('|')?;
    let body = rest.split('|').find(|piece| !piece.is_empty()).unwrap_or_default();
    let fields: Vec<_> = body.split(',').map(str::trim).collect();
    let (&sender, fields) = fields.split_first()?;
    match name {
        "List" => Some(Message::List),
        _ if sender.is_empty() || sender.len() > MAX_ID => None,
        "Enter" => numbers::start(fields).map(|(at, yaw)| Message::Enter { id: sender.into(), at, yaw }),
        "Move" => numbers::destination(fields).map(|to| Message::Move { to }),
        "Attack" if fields.iter().all(|field| field.is_empty()) => Some(Message::Attack { yaw: None }),
        "Attack" => numbers::angle(fields).map(|yaw| Message::Attack { yaw: Some(yaw) }),
        "Hit" => fields.first().filter(|id| !id.is_empty()).map(|&id| Message::Hit { victim: id.into() }),
        _ => None,
    }
}
