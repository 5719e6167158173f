//! A maze in which the server, the page and the Rust client all move runners and their sparks with the same functions.

mod level;

use std::sync::LazyLock;

pub use level::Level;
use tickwire::prelude::*;

pub static LEVEL: LazyLock<Level> = LazyLock::new(|| Level::parse(include_str!("../web/level.txt").into()));

const RADIUS: f32 = 0.35;
/// Squares a second.
const TOP_SPEED: f32 = 6.0;
/// The share of the way to the wanted velocity that a second would bring, at the starting rate.
const GRIP: f32 = 9.0;
const SPARK_SPEED: f32 = 11.0;
const SPARK_SECONDS: f32 = 2.0;
const RELOAD_TICKS: u8 = 10;

#[derive(Replicate)]
pub struct Runner {
    #[net(position, predicted, step = 0.01)]
    pub at: Vec2,
    #[net(predicted, owner_only)]
    velocity: Vec2,
    #[net(predicted, owner_only)]
    reload: u8,
}

#[derive(Replicate)]
pub struct Spark {
    #[net(position, predicted, step = 0.01)]
    pub at: Vec2,
    #[net(predicted, owner_only)]
    velocity: Vec2,
    #[net(server_only)]
    age: f32,
}

#[derive(Data, Default)]
pub struct Controls {
    #[net(min = -1, max = 1, step = 0.01)]
    pub direction: Vec2,
    pub fire: bool,
}

#[step(prepare = Level::parse)]
pub fn run(runner: &mut Runner, controls: &Controls, seconds: f32, level: &Level) -> Option<Spark> {
    let wanted = controls.direction.clamp_length_max(1.0) * TOP_SPEED;
    runner.velocity += (wanted - runner.velocity) * GRIP * seconds;
    runner.at += runner.velocity * seconds;
    level.collide(&mut runner.at, &mut runner.velocity, RADIUS);

    runner.reload = runner.reload.saturating_sub(1);
    (controls.fire && runner.reload == 0).then(|| {
        runner.reload = RELOAD_TICKS;
        Spark { at: runner.at, velocity: runner.velocity.normalize_or(Vec2::X) * SPARK_SPEED, age: 0.0 }
    })
}

/// A spark takes no input, and bounces off walls.
#[step(prepare = Level::parse)]
pub fn fly(spark: &mut Spark, _input: (), seconds: f32, level: &Level) {
    for axis in [Vec2::X, Vec2::Y] {
        let motion = spark.velocity * axis;
        if level.is_wall(spark.at + motion * seconds) {
            spark.velocity -= 2.0 * motion;
        } else {
            spark.at += motion * seconds;
        }
    }
}

#[derive(Data, Default)]
pub struct Maze;

#[game]
impl Game for Maze {
    type Kinds = (Runner, Spark);
    type Input = Controls;

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _options: ()) {
        room.spawn(Runner { at: Vec2::splat(2.5), velocity: Vec2::ZERO, reload: 0 }).avatar_of(player);
    }

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, controls: Controls) {
        let seconds = room.delta();
        let spark = room.avatar_mut(player).and_then(|runner| run(runner, &controls, seconds, &LEVEL));
        if let Some(spark) = spark {
            room.spawn(spark).predicted_by(player);
        }
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        let seconds = room.delta();
        let mut spent = Vec::new();
        for (id, spark) in room.each_mut::<Spark>() {
            fly(spark, (), seconds, &LEVEL);
            spark.age += seconds;
            if spark.age > SPARK_SECONDS {
                spent.push(id);
            }
        }
        for id in spent {
            room.despawn(id);
        }
    }
}

/// Compiles the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/webassembly.md")]
struct Manual;
