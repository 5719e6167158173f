//! The raid: a room that only the server makes, in which up to four heroes gather loot and try to get out with it.

mod combat;
mod kinds;
mod loot;
mod monsters;
mod physics;
mod raiders;

pub use kinds::*;
use tickwire::Board;
use tickwire::prelude::*;

use self::physics::Physics;
use super::Kit;
use crate::hero::Hero;
use crate::ledger::{self, Cause, Entry};
use crate::maps::{Dungeon, Maps};

pub const RAIDERS: usize = 4;
pub const LENGTH: Duration = Duration::from_secs(240);
/// The worth of all that each player has carried out this week.
pub const HAULS: Board = Board::sum("hauls").weekly();

#[derive(Data, Default)]
pub struct Raid {
    #[net(unsaved)]
    physics: Physics,
}

#[derive(Data, Clone)]
pub enum Event {
    Collapse,
    /// A fallen raider has lain long enough.
    CarryHome(PlayerId),
    Explode(Id<Prop>),
}

#[game]
impl Game for Raid {
    type Kinds = (Raider, Monster, Prop, Chest, Loot, Bolt);
    type State = Delve;
    type Input = Controls;
    type Command = Action;
    type Call = Sight;
    type Event = Event;
    type Wanted = Dungeon;
    type Params = Dungeon;
    type Profile = Hero;
    type Arrival = Kit;
    type Effect = Entry;

    fn settings() -> Settings {
        Settings { capacity: RAIDERS as u32, made_by_clients: false, ..Settings::default() }
    }

    /// Parties that want the same dungeon are put together, and none waits long for company.
    fn matchmake(waiting: &Waiting<Self>) -> Vec<Match<Self>> {
        let rule = Grouping { at_least: 1, patience: Duration::from_secs(3), ..Grouping::default() };
        waiting.group(rule, |&dungeon| (dungeon, 0.0))
    }

    fn create(&mut self, room: &mut Room<Self>) {
        let (maps, dungeon) = (room.app::<Maps>(), *room.params());
        let map = maps.dungeon(dungeon);
        *room.state_mut() = Delve { dungeon, collapses_at: room.now() + room.ticks(LENGTH) };
        room.after(LENGTH, Event::Collapse);
        for (tile, breed) in [(b's', Breed::Slime), (b'k', Breed::Skeleton), (b'B', Breed::Golem)] {
            map.places(tile).for_each(|at| monsters::spawn(room, breed, at));
        }
        for (tile, explosive) in [(b'o', false), (b'!', true)] {
            for at in map.places(tile) {
                room.spawn(Prop { body: Body::resting(at), explosive, lit: false });
            }
        }
        for at in map.places(b'C') {
            room.spawn(Chest { at, open: false });
        }
        self.physics = Physics::new(map, room.delta());
    }

    fn loaded(&mut self, room: &mut Room<Self>, _why: Loaded) {
        self.physics = Physics::new(room.app::<Maps>().dungeon(*room.params()), room.delta());
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _options: ()) {
        match room.take_arrival(player) {
            Some(kit) => raiders::spawn(room, player, kit),
            None => room.kick(player, "Raids start from town."),
        }
    }

    /// The hero never reached the raid, so they keep their pack.
    fn unclaimed(kit: Kit, hero: &mut Hero) {
        hero.pack.extend(kit.items);
    }

    /// One who escaped has nothing left to drop. One who deserts loses what they carried.
    fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {
        if let Some(id) = room.avatar_id(player) {
            loot::spill(room, id);
        }
    }

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, controls: Controls) {
        let Some(id) = room.avatar_id::<Raider>(player).filter(|&id| room[id].is_alive()) else { return };
        let at = room.app::<Maps>().dungeon(*room.params()).walk(room[id].at, controls.heading, room.delta());
        (room[id].at, room[id].aim) = (at, controls.aim);
        if controls.shoot {
            combat::shoot(room, id);
        }
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, action: Action) {
        let Some(id) = room.avatar_id::<Raider>(player).filter(|&id| room[id].is_alive()) else { return };
        match action {
            Action::Drink => raiders::drink(room, id),
            Action::Drop { item } => loot::discard(room, id, &item),
        }
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        let maps = room.app::<Maps>();
        let map = maps.dungeon(*room.params());
        monsters::hunt(room, map);
        self.physics.step(room);
        combat::fly(room, &self.physics);
        loot::gather(room);
        raiders::escape(room, map);
    }

    fn event(&mut self, room: &mut Room<Self>, event: Event) {
        match event {
            Event::Collapse => room.ids().into_iter().for_each(|id| raiders::wound(room, id, u16::MAX)),
            Event::CarryHome(player) => raiders::send_home(room, player),
            Event::Explode(keg) => combat::explode(room, keg),
        }
    }

    fn close(&mut self, room: &mut Room<Self>) {
        for id in room.ids::<Loot>() {
            ledger::destroy(room, room[id].item.clone(), Cause::LeftBehind);
        }
    }
}
