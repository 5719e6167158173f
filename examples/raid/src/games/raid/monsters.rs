//! Monsters run at the nearest raider that they can see, and bite.

use tickwire::prelude::*;

use super::{Body, Breed, Monster, Raid, Raider, loot, raiders};
use crate::maps::{TileMap, WALKER_RADIUS};

const SIGHT: f32 = 6.5;
const BITE_EVERY: Duration = Duration::from_millis(800);

struct Nature {
    health: f32,
    speed: f32,
    bite: u16,
    radius: f32,
    /// The chance that it leaves loot, and that loot's luck.
    loot: (f64, u8),
}

impl Breed {
    fn nature(self) -> Nature {
        match self {
            Self::Slime => Nature { health: 28.0, speed: 2.8, bite: 8, radius: 0.36, loot: (0.25, 1) },
            Self::Skeleton => Nature { health: 48.0, speed: 4.6, bite: 13, radius: 0.36, loot: (0.5, 1) },
            Self::Golem => Nature { health: 260.0, speed: 2.9, bite: 32, radius: 0.7, loot: (1.0, 12) },
        }
    }

    pub(super) fn radius(self) -> f32 {
        self.nature().radius
    }
}

pub fn spawn(room: &mut Room<Raid>, breed: Breed, at: Vec2) {
    room.spawn(Monster {
        body: Body::resting(at),
        breed,
        health: 1.0,
        goal: None,
        bites_at: Tick::default(),
    });
}

pub fn hunt(room: &mut Room<Raid>, map: &TileMap) {
    let prey: Vec<(Id<Raider>, Vec2)> =
        raiders::exposed(room).into_iter().map(|id| (id, room[id].at)).collect();
    let (now, next_bite) = (room.now(), room.now() + room.ticks(BITE_EVERY));
    for id in room.ids::<Monster>() {
        let monster = &mut room[id];
        let (at, nature) = (monster.body.at, monster.breed.nature());
        let seen = prey.iter().filter(|(_, there)| at.distance(*there) < SIGHT && map.is_clear(at, *there));
        let nearest = seen.min_by(|a, b| at.distance(a.1).total_cmp(&at.distance(b.1))).copied();
        monster.goal =
            nearest.map(|(_, there)| there).or(monster.goal).filter(|goal| at.distance(*goal) > 0.5);
        if let Some(goal) = monster.goal {
            // It turns by degrees, so that a blow or a blast still throws it.
            let wanted = (goal - at).normalize_or_zero() * nature.speed;
            monster.body.velocity = monster.body.velocity.lerp(wanted, 0.3);
        }
        if let Some((raider, there)) = nearest
            && at.distance(there) < nature.radius + WALKER_RADIUS + 0.2
            && now >= monster.bites_at
        {
            monster.bites_at = next_bite;
            raiders::wound(room, raider, nature.bite);
        }
    }
}

/// A monster that lives goes to look at where the blow came from.
pub fn wound(room: &mut Room<Raid>, id: Id<Monster>, damage: u16, from: Vec2) {
    let monster = &mut room[id];
    let (at, nature) = (monster.body.at, monster.breed.nature());
    monster.health -= f32::from(damage) / nature.health;
    monster.goal = Some(from);
    monster.body.velocity +=
        (at - from).normalize_or_zero() * f32::from(damage).min(60.0) * 10.0 / nature.health;
    if monster.health < 0.001 {
        room.despawn(id);
        let (chance, luck) = nature.loot;
        if room.rng().chance(chance) {
            loot::reveal(room, at, luck);
        }
    }
}
