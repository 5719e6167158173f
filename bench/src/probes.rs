//! Real, decoding clients among the load. They time commands, and at the end one is checked against the server's state.

use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tickwire::client::internals::WorldInternals;
use tickwire::client::{Connection, Event, Join};
use tickwire::prelude::*;
use tickwire_arcade::cells::{Action, Cell, Cells, Pellet, Viewer};
use tickwire_protocol::{Has, Kind};
use tickwire_room::host::{Blueprint, Restore};

use crate::field::{FieldGame, MARKED, Order, VIEW, Walker};
use crate::process::Process;
use crate::workload::{GAME, Host, System, Workload, colyseus_script};

const COUNT: u32 = 4;
const ROOM: &str = "room-0";
/// Not a whole number of ticks, so that commands fall all through the tick.
const INTERVAL: Duration = Duration::from_millis(103);

#[derive(Default, Deserialize)]
pub struct Findings {
    /// From a command to the update that showed it. One still unanswered counts with its time so far.
    pub delays_ms: Vec<f64>,
    /// How the client's world differed from the server's, if it did.
    pub mismatch: Option<String>,
}

pub trait Probes {
    fn poll(&mut self) -> Result<()> {
        Ok(())
    }
    fn start_timing(&mut self) -> Result<()> {
        Ok(())
    }
    /// It may stop the server.
    fn finish(&mut self, _server: &mut Process, _data: &Path) -> Result<Findings> {
        Ok(Findings::default())
    }
}

/// Returns the probes, their number, and the room that they are in.
pub fn join(host: Host, address: SocketAddr) -> Result<(Box<dyn Probes>, u32, String)> {
    let probes: Box<dyn Probes> = match (host.system, host.workload) {
        (System::Floor(_), _) => return Ok((Box::new(()), 0, String::new())),
        (System::Colyseus, _) => {
            let mut node = Process::spawn(
                colyseus_script("node", "probes.js").args([address.to_string(), COUNT.to_string()]),
            )?;
            let room = node.read_line()?;
            return Ok((Box::new(node), COUNT, room));
        }
        (_, Workload::Cells { .. }) => Box::new(Clients::<Cells>::open(address)),
        (_, Workload::Matches) => Box::new(Clients::<FieldGame<false>>::open(address)),
        (_, Workload::SendRate) => Box::new(Clients::<FieldGame<true, true>>::open(address)),
        _ => Box::new(Clients::<FieldGame<true>>::open(address)),
    };
    Ok((probes, COUNT, ROOM.to_owned()))
}

/// The floor has no state to check.
impl Probes for () {}

/// Colyseus's own clients, in Node.
impl Probes for Process {
    fn start_timing(&mut self) -> Result<()> {
        self.write_line("start")
    }

    fn finish(&mut self, _: &mut Process, _: &Path) -> Result<Findings> {
        self.write_line("stop")?;
        Ok(serde_json::from_str(&self.read_line()?)?)
    }
}

/// A game in which a player can flip something that they then see.
trait Probed: Game {
    fn flip(on: bool) -> Self::Command;
    fn is_on(client: &Connection<Self>) -> Option<bool>;
    fn audit(client: &Connection<Self>, player: PlayerId, room: &Room<Self>) -> Result<()>;
}

impl<const GRID: bool, const SEND_RATE: bool> Probed for FieldGame<GRID, SEND_RATE> {
    fn flip(on: bool) -> Order {
        Order::Mark(MARKED + 1 + u8::from(on))
    }

    fn is_on(client: &Connection<Self>) -> Option<bool> {
        Some(client.latest(client.avatar_id::<Walker>()?)?.hp == MARKED + 2)
    }

    fn audit(client: &Connection<Self>, player: PlayerId, room: &Room<Self>) -> Result<()> {
        let centre = room.avatar::<Walker>(player).context("the probe has no walker")?.at;
        let due = |walker: &Walker| !GRID || (walker.at - centre).abs().cmple(VIEW / 2.0).all();
        audit_kind(client, room, due, |held, real| {
            let turned = Vec2::from_angle(held.heading).angle_to(Vec2::from_angle(real.heading)).abs();
            held.at.abs_diff_eq(real.at, 0.006)
                && turned < 0.013
                && (held.hp, &held.name) == (real.hp, &real.name)
        })
    }
}

impl Probed for Cells {
    fn flip(upright: bool) -> Action {
        Action::Orient { upright }
    }

    fn is_on(client: &Connection<Self>) -> Option<bool> {
        client.latest(client.avatar_id::<Viewer>()?).map(|viewer| viewer.width < viewer.height)
    }

    fn audit(client: &Connection<Self>, player: PlayerId, room: &Room<Self>) -> Result<()> {
        let followed = room.avatar::<Viewer>(player).context("the probe has no view")?.following;
        // With one cell, the view is centred on it. This is the square that is in view either way up.
        let own: Vec<Vec2> =
            room.all::<Cell>().filter(|cell| cell.contestant == followed).map(|cell| cell.at).collect();
        let due = |at: Vec2| matches!(own[..], [centre] if (at - centre).abs().max_element() < 500.0);
        audit_kind(
            client,
            room,
            |pellet: &Pellet| due(pellet.at),
            |held, real| held.at.abs_diff_eq(real.at, 1.01),
        )?;
        audit_kind(
            client,
            room,
            |cell: &Cell| due(cell.at),
            |held, real| {
                held.at.abs_diff_eq(real.at, 0.26)
                    && (held.radius - real.radius).abs() < 0.06
                    && held.name == real.name
            },
        )
    }
}

/// The client must hold all that is `due`, and everything that it holds must be the `same` as on the server.
fn audit_kind<G: Game + Has<K>, K: Kind>(
    client: &Connection<G>,
    room: &Room<G>,
    due: impl Fn(&K) -> bool,
    same: impl Fn(&K, &K) -> bool,
) -> Result<()> {
    // As of the last frame: an entity that has left the view is drawn a little longer, where it last was.
    let of_kind = client.latest_entities().filter(|entity| entity.kind() == K::NAME);
    let held: Vec<Id<K>> = of_kind.map(|entity| entity.id().of()).collect();
    let missing = room.each::<K>().filter(|(id, real)| due(real) && !held.contains(id)).count();
    let agrees =
        |id: Id<K>| client.latest(id).zip(room.get(id)).is_some_and(|(held, real)| same(&held, real));
    let wrong = held.iter().filter(|&&id| !agrees(id)).count();
    ensure!(
        missing + wrong == 0,
        "of `{}`, {missing} are missing and {wrong} of {} differ",
        K::NAME,
        held.len()
    );
    Ok(())
}

struct Probe<G: Game> {
    client: Connection<G>,
    on: bool,
    sent: Option<Instant>,
    next: Instant,
}

struct Clients<G: Game> {
    probes: Vec<Probe<G>>,
    delays_ms: Vec<f64>,
}

impl<G: Probed> Clients<G> {
    fn open(address: SocketAddr) -> Self {
        let open = |number| {
            let client = Connection::open(&format!("ws://{address}/ws"), Join::new(GAME).room(ROOM));
            Probe { client, on: false, sent: None, next: Instant::now() + INTERVAL / COUNT * number }
        };
        Self { probes: (0..COUNT).map(open).collect(), delays_ms: Vec::new() }
    }
}

impl<G: Probed> Probes for Clients<G> {
    fn poll(&mut self) -> Result<()> {
        for Probe { client, on, sent, next } in &mut self.probes {
            client.poll();
            while let Some(event) = client.poll_event() {
                if let Event::Closed(close) = event {
                    bail!("a probe was closed: {close}");
                }
            }
            let Some(shown) = G::is_on(client) else { continue };
            self.delays_ms
                .extend(sent.take_if(|_| shown == *on).map(|sent| sent.elapsed().as_secs_f64() * 1e3));
            if Instant::now() >= *next {
                *next = (*next + INTERVAL).max(Instant::now());
                if sent.is_none() {
                    (*on, *sent) = (!shown, Some(Instant::now()));
                    client.send(G::flip(*on))?;
                    client.poll();
                }
            }
        }
        Ok(())
    }

    fn start_timing(&mut self) -> Result<()> {
        self.delays_ms.clear();
        Ok(())
    }

    /// A server that is asked to stop saves each room after its last frame, so the client and the checkpoint must agree.
    fn finish(&mut self, server: &mut Process, data: &Path) -> Result<Findings> {
        let waiting =
            self.probes.iter().filter_map(|probe| probe.sent).map(|sent| sent.elapsed().as_secs_f64() * 1e3);
        let delays_ms = self.delays_ms.drain(..).chain(waiting).collect();
        server.terminate()?;
        let store = rusqlite::Connection::open(data.join("rooms.sqlite"))?;
        let saved: Vec<u8> =
            store.query_row("SELECT checkpoint FROM rooms WHERE id = ?", [ROOM], |row| row.get(0))?;
        let machine = Blueprint::new(GAME, G::blank).load(&saved, Restore { epoch: 0, crashed: false })?;
        let (_, room) = machine.game::<G>().context("the checkpoint is of another game")?;
        // A room that stopped between two frames is ahead of all its clients.
        if !room.now().0.is_multiple_of(G::settings().send_every.into()) {
            return Ok(Findings { delays_ms, mismatch: None });
        }
        let (client, started) = (&mut self.probes[0].client, Instant::now());
        while client.tick() < room.now() && started.elapsed() < Duration::from_secs(2) {
            client.poll();
            client.events();
            std::thread::sleep(Duration::from_millis(1));
        }
        let audit = G::audit(client, client.player().context("the probe has no seat")?, room);
        Ok(Findings { delays_ms, mismatch: audit.err().map(|error| error.to_string()) })
    }
}
