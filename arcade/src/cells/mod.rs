//! Cells: steer with the pointer, eat pellets and smaller players, and grow the largest.

mod bot;
mod contestant;
mod eating;
mod instinct;
mod kinds;
mod motion;
mod ranking;
mod rules;
mod splitting;
mod talk;
mod viewing;

use std::collections::{BTreeMap, VecDeque};

use tickwire::Board;
use tickwire::prelude::*;

use crate::chat::{self, Chat, Join, Line, Say};
pub use bot::Grazer;
use contestant::Contestant;
pub use kinds::*;
pub use rules::Rules;

/// The greatest mass that each player has reached this week.
pub const BOARD: Board = Board::highest("cells").weekly().keep(4);

#[derive(Data, Default)]
pub struct Cells {
    rules: Rules,
    contestants: BTreeMap<Number, Contestant>,
    /// The contestant that each player steers.
    numbers: BTreeMap<PlayerId, Number>,
    last_number: Number,
    /// Oldest first. Some have been eaten since.
    blobs: VecDeque<Id<Blob>>,
}

#[derive(Data, Clone)]
pub enum Event {
    /// Time to rank the contestants, and to see who is idle and whether bots are needed.
    Census,
    Announced(Line),
}

impl Cells {
    pub fn new(rules: Rules) -> Self {
        Self { rules, ..Self::default() }
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    fn contestant_of(&mut self, player: PlayerId) -> Option<&mut Contestant> {
        self.contestants.get_mut(self.numbers.get(&player)?)
    }

    fn remove_idlers(&self, room: &mut Room<Self>) {
        let limit = Duration::from_secs_f32(self.rules.idle_limit);
        for &player in self.numbers.keys() {
            if room.idle_time(player) >= limit {
                room.kick(player, "You were idle for too long.");
            }
        }
    }
}

#[game]
impl Game for Cells {
    type Kinds = (Cell, Pellet, Blob, Virus, Viewer, Chat);
    type State = Arena;
    type Options = Join;
    type Command = Action;
    type Request = Say;
    type Event = Event;

    fn settings() -> Settings {
        Settings { tick: Settings::hertz(25), grid: Some(384.0), spectators: 64, ..Settings::default() }
    }

    fn create(&mut self, room: &mut Room<Self>) {
        let rules = &self.rules;
        let has_teams = room.metadata("mode") == Some("teams");
        room.set_metadata("mode", if has_teams { "teams" } else { "free" });
        room.set_capacity(rules.capacity);
        *room.state_mut() = Arena {
            side: rules.side as u32,
            unit_radius: rules.unit_radius,
            pellet_radius: rules.radius(rules.pellet_mass),
            blob_radius: rules.radius(rules.blob_mass),
            teams: if has_teams { contestant::teams() } else { Vec::new() },
            ..Arena::default()
        };
        room.subscribe(talk::EVERYWHERE);
        room.every(Duration::from_secs_f32(rules.ranking_period), Event::Census);
        eating::scatter_pellets(room, rules, rules.pellets);
        eating::replenish_viruses(room, rules);
        self.keep_quorum(room, self.rules.bot_head_start);
        self.rank(room);
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, options: Join) {
        let name = chat::join_among(room, player, options, &self.bot_names());
        let mut following = 0;
        if !room.is_spectator(player) {
            eating::scatter_pellets(room, &self.rules, self.rules.pellets_per_join);
            following = self.enrol(room, Some(player), name, self.rules.start_mass);
            self.numbers.insert(player, following);
        }
        let viewer =
            Viewer { following, rank: 0, width: 0, height: 0, fate: None, posture: Posture::default() };
        room.spawn(viewer).avatar_of(player).visible_to(Visibility::Owner);
    }

    fn connection(&mut self, room: &mut Room<Self>, player: PlayerId, connected: bool) {
        chat::connection(room, player, connected);
        // An aim holds until the next, and would carry the cells on with nobody steering.
        if let Some(contestant) = self.contestant_of(player) {
            contestant.aim = Vec2::ZERO;
        }
    }

    fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {
        chat::leave(room, player);
        if let Some(number) = self.numbers.remove(&player) {
            self.dismiss(room, number);
        }
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, action: Action) {
        match (action, self.contestant_of(player)) {
            (Action::Aim { offset }, Some(contestant)) => contestant.aim = offset,
            (Action::Split, Some(contestant)) => contestant.splits = true,
            (Action::Eject, Some(contestant)) => contestant.ejects = true,
            (Action::Respawn, Some(_)) => self.respawn(room, player),
            (Action::FollowNext, None) => viewing::follow_next(room, player),
            (Action::Orient { upright }, _) => viewing::orient(room, player, upright),
            _ => {}
        }
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, say: Say) {
        talk::hear(room, ticket, say);
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        for contestant in self.contestants.values_mut().filter(|contestant| contestant.is_alive()) {
            contestant.measure(room);
            if let Some(player) = contestant.player {
                contestant.shelter = contestant.shelter.next(room, player);
            }
        }
        self.think(room);
        self.split_and_eject(room);
        self.move_all(room);
        self.eat(room);
        self.frame_views(room);
    }

    fn event(&mut self, room: &mut Room<Self>, _census: Event) {
        self.contestants.values_mut().for_each(|contestant| contestant.post_mass(room));
        self.remove_idlers(room);
        self.keep_quorum(room, self.rules.start_mass);
        self.rank(room);
    }

    fn notice(&mut self, room: &mut Room<Self>, notice: Notice<Event>) {
        if let What::Published(Event::Announced(line)) = notice.what {
            chat::post(room, line);
        }
    }
}
