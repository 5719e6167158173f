//! A game with a little of everything and almost no rules, which tests steer with `edit`.

use std::collections::{BTreeMap, BTreeSet};

pub use tickwire::prelude::*;
pub use tickwire::testkit::*;

#[derive(Replicate, Debug, Clone, Default, PartialEq)]
pub struct Unit {
    #[net(position, rewind, step = 0.01)]
    pub at: Vec2,
    #[net(extent)]
    pub radius: f32,
    #[net(angle)]
    pub facing: f32,
    #[net(snap)]
    pub gauge: f32,
    pub health: u32,
    pub name: String,
    pub target: Option<Id<Unit>>,
    pub items: Vec<u16>,
    pub tags: BTreeSet<u8>,
    pub stock: BTreeMap<String, i32>,
    pub pose: Animator<Pose>,
    pub flinch: Trigger,
    #[net(team_only)]
    pub plan: String,
    #[net(team_only, step = 0.1)]
    pub aim: Vec2,
    #[net(owner_only)]
    pub secret: String,
    #[net(server_only)]
    pub velocity: Vec2,
    #[net(server_only)]
    pub diary: String,
}

#[derive(Data, Debug, Clone, Copy, Default, PartialEq)]
pub enum Pose {
    #[default]
    Idle,
    Run,
}

/// Its owner predicts it.
#[derive(Replicate, Debug, Clone, Default, PartialEq)]
pub struct Runner {
    #[net(position, predicted, step = 0.1)]
    pub at: Vec2,
    #[net(predicted, angle)]
    pub facing: f32,
    #[net(predicted, owner_only)]
    pub steps: u32,
}

/// Its owner moves it.
#[derive(Replicate, Debug, Clone, Default, PartialEq)]
pub struct Drone {
    #[net(position, owner_writes)]
    pub place: Transform3,
    #[net(owner_writes)]
    pub pose: Animator<Pose>,
    #[net(owner_writes)]
    pub flash: Trigger,
    pub fuel: u32,
}

#[derive(Replicate, Debug, Clone, Default, PartialEq)]
pub struct Board {
    pub round: u32,
    pub scores: BTreeMap<PlayerId, u32>,
}

#[derive(Data, Debug, Clone, Copy, Default, PartialEq)]
pub struct Stick {
    #[net(min = -1, max = 1, step = 0.01)]
    pub push: Vec2,
}

#[derive(Data, Debug, Clone, PartialEq)]
pub enum Order {
    /// Is logged, and comes back as a call.
    Count(u32),
    Say(#[net(limit = 100_000)] String),
    Shoot {
        target: Id<Unit>,
        at: Vec2,
    },
    Panic,
}

#[derive(Data, Debug, Clone, PartialEq)]
pub enum Question {
    Double(u32),
    Forbidden,
    /// Is answered only when the test does it.
    Ponder,
}

#[derive(Data, Debug, Clone, PartialEq)]
pub enum News {
    Count(u32),
    Text(String),
    About(Id<Unit>),
}

#[derive(Data, Default)]
pub struct Sandbox {
    /// The hooks that have run.
    pub log: Vec<String>,
    pub counts: Vec<u32>,
    /// The ruled entities that each player sees.
    pub revealed: BTreeMap<PlayerId, BTreeSet<EntityId>>,
    pub tickets: Vec<Ticket>,
    /// How far each shot was from its target, as the shooter saw it.
    pub misses: Vec<f32>,
}

/// App state that the event [`SCRIPT`] runs, for a test that needs rules of its own.
pub struct Script(pub fn(&mut Sandbox, &mut Room<Sandbox>));
pub const SCRIPT: &str = "run the script";

pub const RUN_SPEED: f32 = 7.3;
pub const DRONE_SPEED: f32 = 20.0;
pub const DRONE_CEILING: f32 = 5.0;

pub fn run(runner: &mut Runner, stick: &Stick, delta: f32) {
    runner.at += stick.push * RUN_SPEED * delta;
    runner.steps += 1;
    if stick.push != Vec2::ZERO {
        runner.facing = stick.push.to_angle();
    }
}

#[game]
impl Game for Sandbox {
    type Kinds = (Unit, Runner, Drone);
    type State = Board;
    type Options = String;
    type Input = Stick;
    type Command = Order;
    type EntityCommand = u32;
    type Request = Question;
    type Reply = u32;
    type Call = News;
    type Event = String;

    fn settings() -> Settings {
        Settings { spectators: 64, ..Settings::default() }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, name: String) {
        self.log.push(format!("join {player}"));
        match name.as_str() {
            "banned" => room.kick(player, "you are banned"),
            "panic" => panic!("as the test asked"),
            "packer" => {
                let unit = room.spawn(Unit::default()).avatar_of(player).id();
                room[unit].items.push(7);
            }
            _ => {}
        }
    }

    fn leave(&mut self, _: &mut Room<Self>, player: PlayerId) {
        self.log.push(format!("leave {player}"));
    }

    fn connection(&mut self, _: &mut Room<Self>, player: PlayerId, connected: bool) {
        self.log.push(format!("{} {player}", if connected { "back" } else { "away" }));
    }

    fn ready(&mut self, room: &mut Room<Self>, player: PlayerId) {
        if !room.scene().is_empty() {
            self.log.push(format!("ready {player} for {}", room.scene()));
        }
    }

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, stick: Stick) {
        let delta = room.delta();
        room.owned::<Runner>(player).into_iter().for_each(|id| run(&mut room[id], &stick, delta));
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, order: Order) {
        match order {
            Order::Count(count) => {
                self.counts.push(count);
                room.call(To::One(player), News::Count(count));
            }
            Order::Say(text) => room.call(To::All, News::Text(text)),
            Order::Shoot { target, at } => {
                self.misses.extend(room.position_seen_by(player, target).map(|seen| seen.distance(at)));
            }
            Order::Panic => panic!("as the test asked"),
        }
    }

    fn entity_command(&mut self, room: &mut Room<Self>, _: PlayerId, entity: EntityId, health: u32) {
        room.get_mut(entity.of::<Unit>()).into_iter().for_each(|unit| unit.health = health);
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, question: Question) {
        match question {
            Question::Double(number) => room.reply(ticket, Ok(number.wrapping_mul(2))),
            Question::Forbidden => room.reply(ticket, Err("no".to_owned())),
            Question::Ponder => self.tickets.push(ticket),
        }
    }

    fn check_write(&mut self, _: &Room<Self>, mut write: Write<'_>) -> bool {
        let reach = write.elapsed * DRONE_SPEED;
        write.get::<Drone>().is_some_and(|(current, proposed)| {
            proposed.place.at.y = proposed.place.at.y.min(DRONE_CEILING);
            current.place.at.distance(proposed.place.at) <= reach
        })
    }

    fn event(&mut self, room: &mut Room<Self>, event: String) {
        if event == SCRIPT { room.app::<Script>().0(self, room) } else { self.log.push(event) }
    }

    fn notice(&mut self, room: &mut Room<Self>, notice: Notice<String>) {
        let name = |entity: EntityId| room.get(entity.of::<Unit>()).map_or("-", |unit| &unit.name);
        let what = match notice.what {
            What::Published(event) => event,
            What::Entered(entity) => format!("{} entered", name(entity)),
            What::Left(entity) => format!("{} left", name(entity)),
        };
        self.log.push(format!("{} hears {}: {what}", name(notice.to), notice.topic));
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        let moving: Vec<_> =
            room.each::<Unit>().filter(|(_, unit)| unit.velocity != Vec2::ZERO).map(|(id, _)| id).collect();
        for id in moving {
            let unit = &mut room[id];
            unit.at += unit.velocity;
        }
    }

    fn sees(&self, _: &Room<Self>, viewer: PlayerId, entity: EntityId) -> bool {
        self.revealed.get(&viewer).is_some_and(|revealed| revealed.contains(&entity))
    }

    fn close(&mut self, _: &mut Room<Self>) {
        self.log.push("close".to_owned());
    }
}

pub type Test = TestRoom<Sandbox>;

/// Every test that starts from here also checks, on each tick, that every client holds what it should.
pub fn builder() -> Builder<Sandbox> {
    TestRoom::builder(Sandbox::default).check_every_tick()
}

pub fn sandbox() -> Test {
    builder().build()
}

/// With interest cells of 10 units.
pub fn gridded() -> Test {
    builder().settings(|settings| settings.grid = Some(10.0)).build()
}

pub fn far() -> Link {
    Link::new(millis(150), millis(30))
}

pub fn unit_at(x: f32, y: f32) -> Unit {
    Unit { at: Vec2::new(x, y), ..Unit::default() }
}

pub fn named(name: &str) -> Unit {
    Unit { name: name.to_owned(), ..Unit::default() }
}

pub trait Shortcuts {
    /// Joins players, and drops the events of their joining.
    fn players<const N: usize>(&mut self) -> [PlayerId; N];
    fn spawn(&mut self, unit: Unit) -> Id<Unit>;
    fn change(&mut self, id: Id<Unit>, change: impl FnOnce(&mut Unit));
    /// Gives a player a view 40 units wide.
    fn look_at(&mut self, player: PlayerId, x: f32, y: f32);
    /// Takes a client's events, a word or two for each.
    fn story(&mut self, player: PlayerId) -> Vec<String>;
    fn logged(&self, entry: &str) -> usize;
    fn close_code(&self, player: PlayerId) -> Option<CloseCode>;
    /// Whether the text is anywhere in the bytes that the client has received.
    fn leaked(&self, player: PlayerId, text: &str) -> bool;
}

impl Shortcuts for Test {
    fn players<const N: usize>(&mut self) -> [PlayerId; N] {
        let players = [(); N].map(|()| self.join(String::new()));
        players.iter().for_each(|&player| drop(self[player].events()));
        players
    }

    fn spawn(&mut self, unit: Unit) -> Id<Unit> {
        self.edit(|_, room| room.spawn(unit).id())
    }

    fn change(&mut self, id: Id<Unit>, change: impl FnOnce(&mut Unit)) {
        self.edit(|_, room| change(&mut room[id]));
    }

    fn look_at(&mut self, player: PlayerId, x: f32, y: f32) {
        self.edit(|_, room| room.set_view(player, View::at(Vec2::new(x, y), Vec2::splat(40.0))));
    }

    fn story(&mut self, player: PlayerId) -> Vec<String> {
        self[player].events().iter().map(summary).collect()
    }

    fn logged(&self, entry: &str) -> usize {
        self.game().log.iter().filter(|line| *line == entry).count()
    }

    fn close_code(&self, player: PlayerId) -> Option<CloseCode> {
        if let Status::Closed(close) = self[player].status() { Some(close.code) } else { None }
    }

    fn leaked(&self, player: PlayerId, text: &str) -> bool {
        self.received(player).concat().windows(text.len()).any(|window| window == text.as_bytes())
    }
}

pub fn summary(event: &Event<Sandbox>) -> String {
    match event {
        Event::Joined { resumed, .. } => if *resumed { "resumed" } else { "joined" }.to_owned(),
        Event::Added(_) => "added".to_owned(),
        Event::Authority { held, .. } => format!("authority {held}"),
        Event::Changed(change) => format!("changed {}", change.field),
        Event::Call { .. } => "call".to_owned(),
        Event::Reply { result, .. } => format!("reply {result:?}"),
        Event::Removed { reason, .. } => format!("{reason:?}").to_lowercase(),
        Event::Scene(name) => format!("scene {name}").trim().to_owned(),
        Event::Closed(close) => format!("closed {}", close.code.name()),
        other => format!("{other:?}").to_lowercase(),
    }
}
