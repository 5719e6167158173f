//! Towns whose players are dealt into parties, and the raids that those are matched into.

use std::collections::BTreeMap;

use tickwire::prelude::*;

pub const TOWN: &str = "town";
pub const TICK: Duration = Settings::hertz(30);
pub const RAID_TIME: Duration = Duration::from_secs(5);

/// Everyone is always moving, so that a room sends a frame in every tick.
#[derive(Replicate)]
pub struct Walker {
    #[net(position, step = 0.01)]
    at: Vec2,
    #[net(server_only)]
    velocity: Vec2,
    name: String,
}

fn spawn<G: Game + tickwire_protocol::Has<Walker>>(room: &mut Room<G>, player: PlayerId) {
    let walker =
        Walker { at: Vec2::ZERO, velocity: room.rng().direction() / 6.0, name: format!("{:8}", player.0) };
    room.spawn(walker).avatar_of(player);
}

fn walk<G: Game + tickwire_protocol::Has<Walker>>(room: &mut Room<G>) {
    room.all_mut::<Walker>().for_each(|walker| walker.at += walker.velocity);
}

#[derive(Data, Default)]
pub struct Hero {
    gold: u64,
    raids: u32,
}

#[derive(Data)]
pub struct Wanted {
    pub map: u8,
    pub rating: f32,
}

#[derive(Data, Default)]
pub struct Town {
    /// Those who have loaded the town and have no party yet.
    idle: Vec<PlayerId>,
}

#[game]
impl Game for Town {
    type Kinds = (Walker,);
    type Profile = Hero;
    type Arrival = u64;

    fn settings() -> Settings {
        Settings { tick: TICK, persistent: true, ..Settings::default() }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _: ()) {
        if let Some((loot, hero)) = room.take_arrival(player).zip(room.profile_mut(player)) {
            hero.gold += loot;
        }
        spawn(room, player);
    }

    fn unclaimed(loot: u64, hero: &mut Hero) {
        hero.gold += loot;
    }

    fn ready(&mut self, _: &mut Room<Self>, player: PlayerId) {
        self.idle.push(player);
    }

    fn leave(&mut self, _: &mut Room<Self>, player: PlayerId) {
        self.idle.retain(|&idle| idle != player);
    }

    fn dequeued(&mut self, _: &mut Room<Self>, party: Vec<PlayerId>) {
        self.idle.extend(party);
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        walk(room);
        // A pause between dealings lets enough gather for the larger parties.
        while room.now().0.is_multiple_of(15) && !self.idle.is_empty() {
            let size = room.rng().range(1..=4u32) as usize;
            let party = self.idle.split_off(self.idle.len().saturating_sub(size));
            let wanted = Wanted { map: room.rng().range(0..2), rating: room.rng().range(1400.0..1600.0) };
            room.enqueue::<Raid>(&party, wanted).expect("idle players are seated and in no queue");
        }
    }

    fn matched(&mut self, room: &mut Room<Self>, found: Matched) {
        let raid = found.destination::<Raid>().expect("towns queue only for raids");
        for &player in found.players() {
            room.transfer::<Raid>(player, &raid, room.id().to_owned());
        }
    }
}

#[derive(Data, Default)]
pub struct Raid {
    homes: BTreeMap<PlayerId, String>,
}

#[game]
impl Game for Raid {
    type Kinds = (Walker,);
    type Profile = Hero;
    type Wanted = Wanted;
    type Params = u8;
    /// The player's town.
    type Arrival = String;
    type Event = PlayerId;

    fn settings() -> Settings {
        Settings {
            tick: TICK,
            capacity: 8,
            made_by_clients: false,
            empty_timeout: TICK,
            ..Settings::default()
        }
    }

    fn matchmake(waiting: &Waiting<Self>) -> Vec<Match<Self>> {
        waiting.group(Grouping::default(), |wanted| (wanted.map, wanted.rating.into()))
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _: ()) {
        self.homes.extend(room.take_arrival(player).map(|home| (player, home)));
        room.profile_mut(player).into_iter().for_each(|hero| hero.raids += 1);
        room.after(RAID_TIME, player);
        spawn(room, player);
    }

    fn unclaimed(_: String, _: &mut Hero) {}

    fn event(&mut self, room: &mut Room<Self>, player: PlayerId) {
        if let Some(home) = self.homes.remove(&player) {
            room.transfer::<Town>(player, home, 10);
        }
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        walk(room);
    }
}

pub fn serve() -> ExitCode {
    Server::new().game::<Town>(TOWN).game::<Raid>("raid").run()
}
