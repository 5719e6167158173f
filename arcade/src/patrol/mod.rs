//! Patrol: slip through the keep's nine areas, and score a point for each guard that you shake off.

mod action;
mod bot;
mod guards;
mod kinds;
mod rules;
mod sneaking;

use std::sync::LazyLock;

pub use action::Action;
pub use bot::Prowler;
pub use guards::centre_of;
pub use kinds::*;
pub use rules::Rules;
pub use sneaking::sneak;
use tickwire::Board;
use tickwire::prelude::*;

use crate::chat::{self, Chat, Join, Say};
use crate::level::{Level, ahead};
use crate::presence;

/// The map. Its objects are the areas, in the order of their numbers.
pub static KEEP: LazyLock<Level> = LazyLock::new(|| Level::parse(include_str!("../../web/levels/keep.json")));

/// The most guards that each player has shaken off in one round this week.
pub const BOARD: Board = Board::highest("patrol").weekly().keep(4);

/// The topic on which guards tell how a chase ended.
const OUTCOMES: &str = "outcomes";
/// The run carries on this many ticks after a step, so that a late input does not interrupt it.
const RUN_ON: u64 = 3;

#[derive(Data, Default)]
pub struct Patrol {
    /// What a new room starts with. The rules in force are in its [`Heist`], where clients read them too.
    rules: Rules,
}

#[derive(Data, Clone, Copy)]
pub enum Event {
    ShookOff { thief: Id<Thief> },
    Caught { thief: Id<Thief> },
}

impl Patrol {
    pub fn new(rules: Rules) -> Self {
        Self { rules }
    }
}

#[game]
impl Game for Patrol {
    type Kinds = (Thief, Guard, Chat);
    type State = Heist;
    type Options = Join;
    type Input = Sneak;
    type Command = Restart;
    type Request = Say;
    type Event = Event;

    fn settings() -> Settings {
        Settings { spectators: 64, ..Settings::default() }
    }

    fn create(&mut self, room: &mut Room<Self>) {
        room.set_capacity(self.rules.capacity as _);
        room.state_mut().rules = self.rules;
        room.subscribe(OUTCOMES);
        guards::post(room);
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, options: Join) {
        let name = chat::join(room, player, options);
        if room.is_spectator(player) {
            return;
        }
        if room.state().over {
            restart(room);
        }
        let is_free = |outfit: &u8| room.all::<Thief>().all(|thief| thief.outfit != *outfit);
        let outfit = (0..u8::MAX).find(is_free).unwrap_or_default();
        room.spawn(fresh_thief(name, outfit)).avatar_of(player);
    }

    fn connection(&mut self, room: &mut Room<Self>, player: PlayerId, connected: bool) {
        chat::connection(room, player, connected);
    }

    fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {
        chat::leave(room, player);
    }

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, input: Sneak) {
        let (rules, delta, now) = (room.state().rules, room.delta(), room.now());
        let Some(thief) = room.avatar_mut::<Thief>(player) else { return };
        sneak(thief, &input, &rules, delta);
        if input.heading != Vec2::ZERO {
            thief.running_until = now + RUN_ON;
        }
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, _: Restart) {
        if !room.is_spectator(player) && (room.state().over || presence::awaited(room) == [player]) {
            restart(room);
        }
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, say: Say) {
        chat::say(room, ticket, say);
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        keep_resuming_thieves_safe(room);
        for guard in room.ids::<Guard>() {
            guards::advance(room, guard);
        }
        let now = room.now();
        for thief in room.all_mut::<Thief>() {
            thief.pose.play(pose_of(thief, now), now);
        }
        room.state_mut().over = is_over(room);
    }

    fn notice(&mut self, room: &mut Room<Self>, notice: Notice<Event>) {
        match notice.what {
            What::Entered(thief) => guards::thief_entered(room, notice.to.of(), thief.of()),
            What::Left(thief) => guards::thief_left(room, notice.to.of(), thief.of()),
            What::Published(Event::ShookOff { thief }) => award_point(room, thief),
            What::Published(Event::Caught { thief }) => room[thief].out = true,
        }
    }
}

fn award_point(room: &mut Room<Patrol>, id: Id<Thief>) {
    let Some(thief) = room.get_mut(id) else { return };
    thief.score += 1;
    let score = thief.score;
    room.state_mut().best = score.max(room.state().best);
    if let Some(player) = room.owner(id) {
        room.score(BOARD, player, score.into());
    }
}

/// Thieves start in a ring round the centre, facing the camera.
fn fresh_thief(name: String, outfit: u8) -> Thief {
    let spot = ahead(f32::from(outfit) * 1.6) * 1.2;
    Thief { at: Vec3::new(spot.x, 0.0, spot.y), name, outfit, ..Thief::default() }
}

fn keep_resuming_thieves_safe(room: &mut Room<Patrol>) {
    let until = room.now() + room.ticks(Duration::from_secs_f32(room.state().rules.head_start));
    for id in room.ids::<Thief>() {
        if room.owner(id).is_some_and(|player| room.is_resuming(player)) {
            room[id].safe_until = until;
        }
    }
}

/// Someone has been caught, and nobody who is worth waiting for is still in play.
fn is_over(room: &Room<Patrol>) -> bool {
    let is_in_play = |player: PlayerId| room.avatar::<Thief>(player).is_some_and(|thief| !thief.out);
    room.all::<Thief>().any(|thief| thief.out) && !presence::awaited(room).into_iter().any(is_in_play)
}

fn restart(room: &mut Room<Patrol>) {
    for id in room.ids::<Thief>() {
        room[id] = fresh_thief(room[id].name.clone(), room[id].outfit);
        room.entity(id).teleported();
    }
    for guard in room.ids::<Guard>() {
        guards::reset(room, guard);
    }
    room.state_mut().over = false;
}

fn pose_of(thief: &Thief, now: Tick) -> Pose {
    if thief.out {
        Pose::Dead
    } else if thief.rise != 0.0 {
        Pose::Jump
    } else if now < thief.running_until {
        Pose::Run
    } else {
        Pose::Idle
    }
}
