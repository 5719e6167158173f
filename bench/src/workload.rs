//! What is run, and on which server.

use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tickwire::prelude::*;
use tickwire_arcade::cells::{Cells, Rules};

use crate::bank;
use crate::field::{Field, FieldGame, MATCH_PLAYERS};
use crate::redis::free_address;

/// The name that every benchmark server hosts its game under.
pub const GAME: &str = "bench";
/// A second game on the idle workload's server, whose tick takes most of its period.
pub const HEAVY_GAME: &str = "heavy";
/// Holds a [`Host`] as JSON, and makes this program a server.
pub const HOST_VARIABLE: &str = "BENCH_HOST";
const COLYSEUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/colyseus");

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Workload {
    Crowd,
    /// `Crowd` on four workers, so that its sockets are on three and its rules on the first.
    Wide,
    /// `Crowd` at 60 ticks and 20 frames a second.
    SendRate,
    Jitter,
    Matches,
    /// A room for each client, in which nothing happens. `ticks` is whether the game has a `tick` hook.
    Idle {
        ticks: bool,
    },
    Sparse {
        entities: u32,
    },
    /// With `aged`, clients also split and eject, and the room runs for three minutes before it is measured.
    Cells {
        aged: bool,
    },
    /// Rooms of 8, or with `entities` one world for everyone.
    Ledger {
        entities: u32,
    },
}

impl Workload {
    /// The time between two updates.
    pub fn period(self) -> Duration {
        Settings::hertz(match self {
            Self::SendRate => 20,
            Self::Cells { .. } => 25,
            _ => 30,
        })
    }

    pub fn room_size(self, clients: u32) -> u32 {
        match self {
            Self::Matches => MATCH_PLAYERS,
            Self::Idle { .. } => 1,
            Self::Ledger { entities: 0 } => bank::BRANCH_PLAYERS,
            _ => clients,
        }
    }

    pub fn warm_up(self) -> Duration {
        Duration::from_secs(if self == (Self::Cells { aged: true }) { 180 } else { 3 })
    }

    pub fn field(self, clients: u32) -> Field {
        let props = if let Self::Sparse { entities } = self { entities } else { 0 };
        match self {
            Self::Matches => Field::of_one_match(),
            _ => Field { players: clients, drones: 0, props, jitters: self == Self::Jitter },
        }
    }
}

/// A game whose rooms can sleep.
#[derive(Data, Default)]
struct Quiet;

#[game]
impl Game for Quiet {}

/// A game in which nothing happens, but whose tick takes this long.
#[derive(Data, Default)]
struct Busy(Duration);

#[game]
impl Game for Busy {
    fn tick(&mut self, _: &mut Room<Self>) {
        let started = (!self.0.is_zero()).then(Instant::now);
        while started.is_some_and(|started| started.elapsed() < self.0) {}
    }
}

/// The world that other Agar.io servers are measured on: 700 pellets, however many players come.
pub fn cells(clients: u32) -> Cells {
    Cells::new(Rules {
        capacity: clients,
        pellets: 700,
        max_pellets: 700,
        pellets_per_join: 0,
        // The probes time a turn of their view.
        view_turn_pause: 0.0,
        ..Rules::default()
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum System {
    Tickwire,
    Colyseus,
    /// Writing messages of this many bytes.
    Floor(usize),
}

impl System {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tickwire => "tickwire",
            Self::Colyseus => "colyseus",
            Self::Floor(_) => "floor",
        }
    }
}

/// One server under one load.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Host {
    pub system: System,
    pub workload: Workload,
    pub clients: u32,
}

impl Host {
    /// The command that starts the server, with its checkpoints in `data`.
    pub fn command(self, data: &std::path::Path) -> anyhow::Result<Command> {
        if self.system == System::Colyseus {
            let mut bun = colyseus_script(&format!("{COLYSEUS}/node_modules/.bin/bun"), "server.js");
            bun.arg(format!("{:?}", self.workload).to_lowercase());
            bun.args([self.clients, free_address()?.port().into()].map(|number| number.to_string()));
            return Ok(bun);
        }
        let mut this = self.program()?;
        this.args(["serve", "--listen", "127.0.0.1:0", "--data"]).arg(data);
        this.args((self.workload == Workload::Wide).then_some("--workers=4"));
        Ok(this)
    }

    /// This program, as the workload's game binary.
    pub fn program(self) -> anyhow::Result<Command> {
        let mut this = Command::new(std::env::current_exe()?);
        this.env(HOST_VARIABLE, serde_json::to_string(&self)?).env("TICKWIRE_LOG_LEVEL", "error");
        // The peers and the floor have only TCP, so datagrams are measured by themselves.
        this.env("TICKWIRE_NO_UDP", "true");
        Ok(this)
    }

    /// The server for `ledger`.
    pub fn bank(self) -> Server {
        let entities = if let Workload::Ledger { entities } = self.workload { entities } else { 0 };
        bank::server(GAME, self.workload.room_size(self.clients), entities)
    }

    /// Runs the server in this process.
    pub fn serve(self) -> anyhow::Result<ExitCode> {
        let (field, server) = (self.workload.field(self.clients), Server::new());
        Ok(match (self.system, self.workload) {
            (System::Floor(bytes), _) => {
                crate::floor::serve(bytes, self.workload.period()).map(|()| ExitCode::SUCCESS)?
            }
            (_, Workload::Idle { ticks: false }) => server.game::<Quiet>(GAME).run(),
            (_, Workload::Idle { ticks: true }) => {
                let heavy = move || Busy(self.workload.period().mul_f64(0.7));
                server.game::<Busy>(GAME).game_with(HEAVY_GAME, heavy).run()
            }
            (_, Workload::Cells { .. }) => server.game_with(GAME, move || cells(self.clients)).run(),
            (_, Workload::Ledger { .. }) => self.bank().run(),
            (_, Workload::Matches) => {
                server.game_with(GAME, move || FieldGame::<false> { field: field.clone() }).run()
            }
            (_, Workload::SendRate) => {
                server.game_with(GAME, move || FieldGame::<true, true> { field: field.clone() }).run()
            }
            _ => server.game_with(GAME, move || FieldGame::<true> { field: field.clone() }).run(),
        })
    }
}

pub fn colyseus_script(runtime: &str, name: &str) -> Command {
    let mut command = Command::new(runtime);
    command.arg(format!("{COLYSEUS}/{name}")).env("NODE_ENV", "production");
    command
}
