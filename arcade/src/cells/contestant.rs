//! Those who steer cells, players and server bots alike: how they come in, start a life and end it.

use tickwire::prelude::*;

use super::{BOARD, Cell, Cells, Fate, Figures, Number, Rules, Team, Viewer, Virus};
use crate::presence::Shelter;

/// Red, green and blue.
const TEAM_HUES: [u8; 3] = [252, 96, 150];
/// Spots tried for a clear one, before the last is taken as it is.
const SPAWN_TRIES: usize = 24;

#[derive(Data, Default)]
pub(super) struct Contestant {
    /// `None` for a server bot.
    pub player: Option<PlayerId>,
    pub name: String,
    pub hue: u8,
    pub team: Option<u8>,
    /// Empty while dead.
    pub cells: Vec<Id<Cell>>,
    /// The middle of its cells, their total mass and the sum of their radii, as this tick began.
    pub centre: Vec2,
    pub mass: f32,
    pub span: f32,
    /// Where it steers for, from `centre`.
    pub aim: Vec2,
    /// What it asked for since the last tick. Asking many times in a tick does it once.
    pub splits: bool,
    pub ejects: bool,
    pub born: Tick,
    pub figures: Figures,
    /// Its place by mass at the last census, from 1. It is 0 until the first of a life.
    pub rank: u32,
    pub shelter: Shelter,
    /// The mass that it must pass in this life to have news for the week's board.
    pub posted_mass: u32,
}

pub(super) fn teams() -> Vec<Team> {
    TEAM_HUES.map(|hue| Team { hue, mass: 0 }).into()
}

impl Contestant {
    pub fn is_alive(&self) -> bool {
        !self.cells.is_empty()
    }

    pub fn add_cell(&mut self, room: &mut Room<Cells>, cell: Cell) {
        let spawned = room.spawn(cell);
        self.cells.push(match self.player {
            Some(player) => spawned.owned_by(player).id(),
            None => spawned.id(),
        });
    }

    pub fn measure(&mut self, room: &Room<Cells>) {
        let (mut moment, mut mass, mut span) = (Vec2::ZERO, 0.0, 0.0);
        for &id in &self.cells {
            let cell = &room[id];
            moment += cell.at * cell.mass;
            mass += cell.mass;
            span += cell.radius;
        }
        (self.centre, self.mass, self.span) = (moment / mass, mass, span);
        self.figures.top_mass = self.figures.top_mass.max(mass.round() as u32);
    }

    /// Puts a player's greatest mass on the week's board, if it has risen. Server bots have no place there.
    pub fn post_mass(&mut self, room: &mut Room<Cells>) {
        if let Some(player) = self.player.filter(|_| self.figures.top_mass > self.posted_mass) {
            self.posted_mass = self.figures.top_mass;
            room.score(BOARD, player, self.posted_mass.into());
        }
    }

    /// Tells a player whose last cell is gone how it ended, and turns their view to the eater.
    pub fn die(&mut self, room: &mut Room<Cells>, eater: &Cell) {
        self.post_mass(room);
        let seconds = (room.now().since(self.born) as f32 * room.delta()) as u32;
        if let Some(viewer) = self.player.and_then(|player| room.avatar_mut::<Viewer>(player)) {
            viewer.fate = Some(Fate { eaten_by: eater.name.clone(), seconds, figures: self.figures.clone() });
            viewer.following = eater.contestant;
        }
    }

    fn start_life(&mut self, room: &mut Room<Cells>, rules: &Rules, number: Number, mass: f32) {
        let radius = rules.radius(mass);
        let cell = Cell {
            at: clear_spot(room, rules, radius),
            radius,
            contestant: number,
            name: self.name.clone(),
            hue: self.hue,
            protected: mass <= rules.start_mass,
            mass,
            team: self.team,
            launch: Vec2::ZERO,
            merges_at: room.now(),
        };
        (self.born, self.figures, self.aim, self.rank) = (room.now(), Figures::default(), Vec2::ZERO, 0);
        self.add_cell(room, cell);
        self.measure(room);
        self.posted_mass = self.figures.top_mass;
    }
}

impl Cells {
    pub(super) fn enrol(
        &mut self,
        room: &mut Room<Self>,
        player: Option<PlayerId>,
        name: String,
        mass: f32,
    ) -> Number {
        let members = |team: &u8| self.contestants.values().filter(|other| other.team == Some(*team)).count();
        let team = (0..room.state().teams.len() as u8).min_by_key(members);
        let hue = match team {
            Some(team) => TEAM_HUES[usize::from(team)],
            None => room.rng().range(0..256) as u8,
        };
        let mut contestant = Contestant { player, name, hue, team, ..Contestant::default() };
        self.last_number += 1;
        contestant.start_life(room, &self.rules, self.last_number, mass);
        self.contestants.insert(self.last_number, contestant);
        self.last_number
    }

    pub(super) fn dismiss(&mut self, room: &mut Room<Self>, number: Number) {
        let Some(mut contestant) = self.contestants.remove(&number) else { return };
        contestant.post_mass(room);
        for cell in contestant.cells {
            room.despawn(cell);
        }
    }

    pub(super) fn respawn(&mut self, room: &mut Room<Self>, player: PlayerId) {
        let Some(&number) = self.numbers.get(&player) else { return };
        let Some(contestant) = self.contestants.get_mut(&number).filter(|it| !it.is_alive()) else { return };
        contestant.start_life(room, &self.rules, number, self.rules.start_mass);
        if let Some(viewer) = room.avatar_mut::<Viewer>(player) {
            (viewer.following, viewer.fate) = (number, None);
        }
    }
}

/// A place for something of this radius, away from cells and viruses.
pub(super) fn clear_spot(room: &mut Room<Cells>, rules: &Rules, radius: f32) -> Vec2 {
    let clearance = radius + rules.spawn_clearance;
    let mut spot = Vec2::ZERO;
    for _ in 0..SPAWN_TRIES {
        spot = rules.anywhere(room.rng(), radius);
        if room.near::<Cell>(spot, clearance).is_empty() && room.near::<Virus>(spot, clearance).is_empty() {
            break;
        }
    }
    spot
}
