//! A client as fragile as the Unity tutorial's. It panics wherever that one would throw.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};

use super::*;

#[derive(Debug, Default)]
pub struct Avatar {
    pub goal: Vec2,
    pub yaw: f32,
    pub attacks: u32,
}

pub struct Unity {
    stream: TcpStream,
    pub id: String,
    pub others: BTreeMap<String, Avatar>,
    pub deaths: Vec<String>,
    pub lists: u32,
    pub was_reset: bool,
}

/// A German client reads `1.5` as 15, and a French one throws.
fn number(text: &str) -> f32 {
    assert!(!text.contains('.'), "{text} depends on the locale");
    text.parse().unwrap()
}

impl Unity {
    pub fn connect(gateway: &Gateway) -> Self {
        let stream = gateway.dial();
        stream.set_nonblocking(true).unwrap();
        let id = stream.local_addr().unwrap().to_string();
        Self { stream, id, others: BTreeMap::new(), deaths: Vec::new(), lists: 0, was_reset: false }
    }

    pub fn enter(gateway: &Gateway, x: i32, z: i32) -> Self {
        let mut client = Self::connect(gateway);
        client.send(&format!("Enter|ME,{x},0,{z},0,List|"));
        client
    }

    pub fn send(&mut self, text: &str) {
        self.stream.write_all(text.replace("ME", &self.id).as_bytes()).unwrap();
    }

    /// Handles what has arrived, taking each read of up to 1,024 bytes for one message.
    pub fn frame(&mut self) -> &Self {
        let mut buffer = [0; 1024];
        while !self.was_reset {
            match self.stream.read(&mut buffer) {
                Ok(0) => panic!("an orderly close makes the client spin"),
                Ok(length) => self.handle(str::from_utf8(&buffer[..length]).unwrap()),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(_) => self.was_reset = true,
            }
        }
        self
    }

    fn handle(&mut self, message: &str) {
        let pieces: Vec<_> = message.split('|').collect();
        let fields: Vec<_> = pieces[1].split(',').collect();
        match pieces[0] {
            "Enter" => self.add(&fields),
            "List" => {
                self.lists += 1;
                assert_eq!(fields.len() % 6, 1, "{message}");
                for entry in fields.chunks_exact(6) {
                    entry[5].parse::<i32>().unwrap();
                    self.add(entry);
                }
            }
            "Move" => {
                self.others.get_mut(fields[0]).unwrap().goal = Vec2::new(number(fields[1]), number(fields[3]))
            }
            "Attack" => {
                let avatar = self.others.get_mut(fields[0]).unwrap();
                (avatar.yaw, avatar.attacks) = (number(fields[1]), avatar.attacks + 1);
            }
            "Leave" => drop(self.others.remove(fields[0]).unwrap()),
            "Die" => self.deaths.push(pieces[1].into()),
            _ => panic!("unknown message {message}"),
        }
    }

    fn add(&mut self, fields: &[&str]) {
        let avatar = Avatar {
            goal: Vec2::new(number(fields[1]), number(fields[3])),
            yaw: number(fields[4]),
            attacks: 0,
        };
        assert!(self.others.insert(fields[0].into(), avatar).is_none(), "{} came twice", fields[0]);
    }

    /// Waits until it knows exactly one other player, and gives that id.
    pub fn rival(&mut self) -> String {
        wait(|| self.frame().others.len() == 1);
        self.others.keys().next().unwrap().clone()
    }

    pub fn sees_a_move_to(&mut self, x: f32, z: f32) -> bool {
        self.frame().others.values().any(|other| other.goal.distance(Vec2::new(x, z)) < 0.02)
    }
}
