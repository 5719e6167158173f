//! The game behind `crowd`, `jitter`, `matches` and `sparse`: walkers that bounce around a square.

use std::f32::consts::TAU;

use tickwire::prelude::*;

pub const VIEW: Vec2 = Vec2::splat(100.0);
pub const MATCH_PLAYERS: u32 = 8;
const MATCH_DRONES: u32 = 32;
const SPEED: f32 = 5.0;
const PROPS_MOVED_PER_TICK: u32 = 200;
/// Health above this is a probe's mark, which the game leaves alone.
pub const MARKED: u8 = 100;

#[derive(Replicate)]
pub struct Walker {
    #[net(position, step = 0.01)]
    pub at: Vec2,
    #[net(angle = 8)]
    pub heading: f32,
    pub hp: u8,
    pub name: String,
    #[net(server_only)]
    velocity: Vec2,
    /// The heading in 256ths of a turn.
    #[net(server_only)]
    bearing: u8,
}

impl Walker {
    fn random(rng: &mut Rng, side: f32) -> Self {
        let name = (0..8).map(|_| char::from(rng.range(b'a'..=b'z'))).collect();
        let at = rng.point(Vec2::ZERO, Vec2::splat(side));
        let mut walker = Self { at, heading: 0.0, hp: MARKED, name, velocity: Vec2::ZERO, bearing: 0 };
        walker.face(rng.range(0..=255), SPEED);
        walker
    }

    fn face(&mut self, bearing: u8, speed: f32) {
        self.bearing = bearing;
        self.heading = f32::from(bearing) * (TAU / 256.0);
        self.velocity = Vec2::from_angle(self.heading) * speed;
    }

    fn turn(&mut self, amount: i8) {
        self.face(self.bearing.wrapping_add_signed(amount), SPEED);
    }

    fn walk(&mut self, seconds: f32, side: f32) {
        self.at += self.velocity * seconds;
        if !(0.0..=side).contains(&self.at.x) {
            self.face(128u8.wrapping_sub(self.bearing), SPEED);
        }
        if !(0.0..=side).contains(&self.at.y) {
            self.face(self.bearing.wrapping_neg(), SPEED);
        }
        self.at = self.at.clamp(Vec2::ZERO, Vec2::splat(side));
    }
}

/// Scenery that rarely changes.
#[derive(Replicate)]
pub struct Prop {
    #[net(position, step = 0.01)]
    at: Vec2,
    hp: u8,
}

#[derive(Data)]
pub enum Order {
    Turn(#[net(min = -8, max = 8)] i8),
    /// Sets the sender's health, so that it can time the update that shows it.
    Mark(u8),
}

#[derive(Data, Default, Clone)]
pub struct Field {
    pub players: u32,
    pub drones: u32,
    pub props: u32,
    pub jitters: bool,
}

impl Field {
    pub fn of_one_match() -> Self {
        Self { players: MATCH_PLAYERS, drones: MATCH_DRONES, ..Self::default() }
    }

    fn side(&self) -> f32 {
        10.0 * ((self.players + self.drones + self.props) as f32).sqrt()
    }
}

/// `GRID` is whether players see only the box around them. With `SEND_RATE` there are 60 ticks and 20 frames a second.
#[derive(Data, Clone)]
pub struct FieldGame<const GRID: bool, const SEND_RATE: bool = false> {
    pub field: Field,
}

#[game]
impl<const GRID: bool, const SEND_RATE: bool> Game for FieldGame<GRID, SEND_RATE> {
    type Kinds = (Walker, Prop);
    type Command = Order;

    fn settings() -> Settings {
        let (tick, send_every) = if SEND_RATE { (Settings::hertz(60), 3) } else { (Settings::hertz(30), 1) };
        Settings { tick, send_every, grid: GRID.then_some(VIEW.x / 5.0), ..Settings::default() }
    }

    fn create(&mut self, room: &mut Room<Self>) {
        let side = self.field.side();
        room.set_capacity(self.field.players);
        for _ in 0..self.field.drones {
            let drone = Walker::random(room.rng(), side);
            room.spawn(drone);
        }
        for _ in 0..self.field.props {
            let at = room.rng().point(Vec2::ZERO, Vec2::splat(side));
            room.spawn(Prop { at, hp: MARKED });
        }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, (): ()) {
        let walker = Walker::random(room.rng(), self.field.side());
        let id = room.spawn(walker).avatar_of(player).id();
        if GRID {
            room.set_view(player, View::around(id, VIEW));
        }
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, order: Order) {
        let Some(walker) = room.avatar_mut::<Walker>(player) else { return };
        match order {
            Order::Turn(amount) => walker.turn(amount),
            Order::Mark(mark) => walker.hp = mark,
        }
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        let (field, now, seconds) = (&self.field, room.now().0, room.delta());
        let (side, mut rng) = (field.side(), Rng::new(room.rng().range(0..u64::MAX)));
        // The drones were spawned first, and nobody leaves.
        for (index, walker) in (0u64..).zip(room.all_mut::<Walker>()) {
            if field.jitters {
                walker.face(rng.range(0..=255), rng.range(0.0..20.0));
            }
            if index < field.drones.into() && (now + index).is_multiple_of(3) {
                walker.turn(rng.range(-8..=8));
            }
            walker.walk(seconds, side);
            if (now + index).is_multiple_of(if SEND_RATE { 600 } else { 300 }) && walker.hp <= MARKED {
                walker.hp = (walker.hp + 1) % MARKED;
            }
        }
        for _ in 0..PROPS_MOVED_PER_TICK.min(field.props) {
            let chosen = room.each::<Prop>().nth(rng.range(0..field.props as usize)).map(|(id, _)| id);
            if let Some(prop) = chosen.and_then(|id| room.get_mut(id)) {
                prop.at += rng.direction() * SPEED * seconds;
            }
        }
    }
}
