//! Brawl: click to walk, swing a sword or draw a bow, and score the most kills in the round.

mod bot;
mod bow;
mod classic;
mod fighters;
mod kinds;
mod maps;
mod rounds;
mod rules;
mod sight;
mod sparring;
mod sword;
mod tactics;
mod walking;

pub use bot::Brawler;
pub use classic::CLASSIC_ROOM;
pub use kinds::*;
pub use maps::map;
pub use rules::*;
use tickwire::Board;
use tickwire::prelude::*;
pub use walking::walk;

use crate::chat::{self, Chat, Join, Say};

/// Each player's kills this week.
pub const BOARD: Board = Board::sum("brawl").weekly().keep(4);

#[derive(Data, Default)]
pub struct Brawl {
    /// What a new room starts with. The rules in force are in its [`Arena`], where clients read them too.
    rules: Rules,
    /// The last tick at which no player was alone.
    alone_since: Tick,
}

#[derive(Data, Clone, Copy)]
pub enum Event {
    GraveSinks { grave: Id<Grave> },
    PickupReturns { pickup: Id<Pickup> },
    ClassicRises { fighter: Id<Fighter> },
}

impl Brawl {
    pub fn new(rules: Rules) -> Self {
        Self { rules, ..Self::default() }
    }
}

#[game]
impl Game for Brawl {
    type Kinds = (Fighter, Arrow, Grave, Door, Pickup, Chat);
    type State = Arena;
    type Options = Entry;
    type Input = Stride;
    type Command = Order;
    type EntityCommand = Loose;
    type Request = Say;
    type Call = News;
    type Event = Event;

    fn create(&mut self, room: &mut Room<Self>) {
        room.set_capacity(self.rules.capacity as _);
        room.state_mut().rules = self.rules;
        if room.id() == CLASSIC_ROOM {
            room.state_mut().rules = self.rules.classic();
            room.set_private(true);
        }
        if room.state().rules.rounds.is_some() {
            room.record();
        }
        rounds::begin(room);
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, entry: Entry) {
        if entry.classic.is_some() && room.id() != CLASSIC_ROOM {
            return room.kick(player, "Classic clients play only in the room named classic.");
        }
        let options = Join { name: entry.name, browser: entry.browser };
        let name = chat::join_among(room, player, options, &sparring::bot_names(room));
        let fighter = fighters::enlist(room, name);
        room.entity(fighter).avatar_of(player);
        if let Some(start) = entry.classic {
            classic::enter(room, fighter, start);
        }
    }

    fn connection(&mut self, room: &mut Room<Self>, player: PlayerId, connected: bool) {
        chat::connection(room, player, connected);
    }

    fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {
        chat::leave(room, player);
        if let Some(fighter) = room.avatar_id::<Fighter>(player) {
            fighters::discharge(room, fighter);
        }
    }

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, stride: Stride) {
        let Some(fighter) = room.avatar_id::<Fighter>(player) else { return };
        if matches!(room[fighter].driver, Driver::Inputs) {
            walking::step(room, fighter, stride);
        }
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, order: Order) {
        let Some(fighter) = room.avatar_id::<Fighter>(player) else { return };
        match (order, room[fighter].driver) {
            (Order::Swing, Driver::Inputs) => sword::swing(room, fighter),
            (Order::Draw, Driver::Inputs) => bow::reach_for(room, fighter),
            (Order::Respawn, Driver::Inputs) if !room[fighter].is_alive() => fighters::respawn(room, fighter),
            (Order::VoteMap, _) => rounds::vote(room, player),
            (Order::Classic { claim }, Driver::Claims { .. }) => classic::hear(room, fighter, claim),
            _ => {}
        }
    }

    fn entity_command(&mut self, room: &mut Room<Self>, _archer: PlayerId, arrow: EntityId, loose: Loose) {
        bow::loose(room, arrow.of(), loose.aim);
    }

    fn check_write(&mut self, room: &Room<Self>, mut write: Write<'_>) -> bool {
        let Some((current, proposed)) = write.get::<Arrow>() else { return false };
        proposed.draw = proposed.draw.min(bow::fullest_draw(room, current));
        true
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, say: Say) {
        chat::say(room, ticket, say);
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        self.keep_company(room);
        for fighter in room.ids::<Fighter>() {
            match room[fighter].driver {
                Driver::Inputs => fighters::shelter(room, fighter),
                Driver::Bot { mind } => sparring::drive(room, fighter, mind),
                Driver::Claims { .. } => classic::drive(room, fighter),
            }
            bow::hold(room, fighter);
        }
        bow::fly_arrows(room);
        maps::hand_out_pickups(room);
        fighters::animate(room);
        rounds::keep_time(room);
    }

    fn event(&mut self, room: &mut Room<Self>, event: Event) {
        match event {
            Event::GraveSinks { grave } => _ = room.despawn(grave),
            Event::PickupReturns { pickup } => maps::restock(room, pickup),
            Event::ClassicRises { fighter } => classic::rise(room, fighter),
        }
    }

    fn notice(&mut self, room: &mut Room<Self>, notice: Notice<Event>) {
        maps::work_door(room, notice.to.of(), &notice.topic);
    }

    fn sees(&self, room: &Room<Self>, viewer: PlayerId, entity: EntityId) -> bool {
        let fighter = room.get(entity.of::<Fighter>()).map(|fighter| fighter.at);
        let target = fighter.or_else(|| Some(room.get(entity.of::<Arrow>())?.at));
        let eye = room.avatar::<Fighter>(viewer);
        eye.zip(target).is_some_and(|(eye, target)| sight::reaches(room, eye.at, target))
    }
}

fn seconds(seconds: f32) -> Duration {
    Duration::from_secs_f32(seconds)
}

fn from_now(room: &Room<Brawl>, wait: f32) -> Tick {
    room.now() + room.ticks(seconds(wait))
}
