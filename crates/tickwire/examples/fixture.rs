//! A server for the TypeScript and C# clients' tests. Its one game uses every feature, and does what it is told.
//!
//! `cargo run -p tickwire --example fixture -- serve --listen 127.0.0.1:0 --data :memory:`

use std::collections::{BTreeMap, BTreeSet};

use tickwire::prelude::*;

/// Units a second at full input.
const SPEED: f32 = 5.0;

/// Each player's avatar.
#[derive(Replicate, Default)]
struct Hero {
    #[net(position, predicted, rewind, step = 0.01)]
    at: Vec2,
    name: String,
    health: u8,
    #[net(owner_only)]
    secret: u32,
    #[net(team_only)]
    plan: String,
    pose: Animator<Pose>,
    swing: Trigger,
}

/// Moved by the server, at a steady velocity.
#[derive(Replicate, Default)]
struct Drone {
    #[net(position, rewind, step = 0.01)]
    at: Vec2,
    #[net(angle)]
    heading: f32,
    #[net(server_only)]
    velocity: Vec2,
}

/// Moved and animated by its owner. The server keeps its x at or below 10.
#[derive(Replicate, Default)]
struct Kite {
    #[net(owner_writes)]
    transform: Transform3,
    #[net(owner_writes)]
    flight: Animator<Flight>,
    #[net(owner_writes)]
    flap: Trigger,
}

/// A scene object, placed as `door-1` in every scene.
#[derive(Replicate, Default)]
struct Door {
    open: bool,
}

/// A kind whose names are keywords in the clients' languages.
#[derive(Replicate, Default)]
#[expect(non_camel_case_types)]
struct class {
    event: u8,
    default: bool,
    r#in: Option<Id<Door>>,
}

#[derive(Data, Debug, Default, Clone, Copy, PartialEq)]
enum Pose {
    #[default]
    Idle,
    Wave,
}

#[derive(Data, Default, Clone, Copy, PartialEq)]
enum Flight {
    #[default]
    Glide,
    Dive,
}

/// A value of every type.
#[derive(Data, Default, Clone)]
struct Sampler {
    flag: bool,
    #[net(min = 0, max = 9)]
    digit: u8,
    signed: i32,
    big: u64,
    big_signed: i64,
    float: f32,
    double: f64,
    #[net(step = 0.25)]
    quarters: f32,
    #[net(angle = 8)]
    angle: f32,
    rotation: Quat,
    #[net(limit = 16)]
    text: String,
    maybe: Option<Vec3>,
    pair: (u8, String),
    list: Vec<Option<u32>>,
    set: BTreeSet<String>,
    map: BTreeMap<u32, Vec<Pose>>,
}

#[derive(Replicate, Default)]
struct Board {
    /// Every `Count`, in the order applied.
    counted: Vec<u32>,
    sampler: Sampler,
}

#[derive(Data, Default)]
struct Entry {
    /// "refused" is kicked during the join.
    name: String,
    team: u8,
}

#[derive(Data)]
struct Walk {
    #[net(min = -1, max = 1, step = 0.01)]
    direction: Vec2,
}

#[derive(Data)]
enum Order {
    /// Appends to the board, and answers the sender with `Counted`.
    Count(u32),
    /// Calls everyone with `Said`.
    Say {
        text: String,
    },
    Store(Sampler),
    SpawnDrones {
        count: u32,
        at: Vec2,
        velocity: Vec2,
    },
    /// Spawns a kite that the sender owns.
    SpawnKite {
        stays: bool,
    },
    /// Gives the sender another avatar.
    SpawnHero,
    SpawnKeywords,
    Give {
        kite: Id<Kite>,
        to: Option<PlayerId>,
    },
    /// Calls `Boom` on the entity, and despawns it in the same tick.
    Explode {
        entity: EntityId,
    },
    /// Calls `Poked` on the entity.
    Poke {
        entity: EntityId,
        whom: Whom,
    },
    /// Moves the sender's hero, which its client cannot have predicted.
    Shove {
        to: Vec2,
        teleport: bool,
    },
    /// Takes 25 health from the sender's hero, changes its secret, plays `Wave` and fires `swing`.
    Hurt,
    JoinTeam(u8),
    /// Hides the sender's hero from all but its team.
    Hide(bool),
    Look {
        at: Vec2,
    },
    ChangeScene {
        name: String,
    },
    Kick {
        reason: String,
    },
    Close,
    Default,
    /// Hides the sender's hero from players whose own is 10 units away or more.
    Sneak,
}

#[derive(Data)]
enum Whom {
    Observers,
    Owner,
    Others,
}

/// Answered with the call `Tugged` on the entity.
#[derive(Data)]
struct Tug {
    strength: u8,
}

#[derive(Data)]
enum Question {
    Echo(Sampler),
    /// Refused with "no".
    Refuse,
    /// Never answered.
    Ignore,
    /// Where the drone was on the sender's screen.
    Seen(Id<Drone>),
    Identity,
}

#[derive(Data)]
enum Answer {
    Echo(Sampler),
    Seen(Option<Vec2>),
    Identity { user: String },
}

#[derive(Data)]
enum News {
    Greeted {
        name: String,
    },
    Counted(u32),
    Said {
        text: String,
    },
    Boom,
    Poked,
    Tugged {
        strength: u8,
    },
    /// A hero came into, or went out of, the square from (20, -5) to (30, 5).
    Zone {
        hero: EntityId,
        inside: bool,
    },
}

#[derive(Data, Default)]
struct Fixture;

impl Fixture {
    fn furnish(room: &mut Room<Self>) {
        room.spawn(Door::default()).placed_as("door-1");
        room.zone::<Hero>("square", Shape::rect(Vec2::new(20.0, -5.0), Vec2::new(30.0, 5.0)));
    }

    fn spawn_hero(room: &mut Room<Self>, player: PlayerId, name: String) {
        let hero = Hero { name, health: 100, secret: 42, plan: "flank".into(), ..Hero::default() };
        room.spawn(hero).avatar_of(player).carried_over();
    }

    fn order_hero(room: &mut Room<Self>, id: Id<Hero>, order: Order) {
        match order {
            Order::Shove { to, teleport } => {
                room[id].at = to;
                if teleport {
                    room.entity(id).teleported();
                }
            }
            Order::Hurt => {
                let now = room.now();
                let hero = &mut room[id];
                hero.health = hero.health.saturating_sub(25);
                hero.secret += 1;
                hero.pose.play(Pose::Wave, now);
                hero.swing.fire();
            }
            Order::Hide(hidden) => {
                room.entity(id).visible_to(if hidden { Visibility::Team } else { Visibility::Everyone });
            }
            Order::Sneak => _ = room.entity(id).visible_to(Visibility::Ruled),
            _ => {}
        }
    }
}

#[game]
impl Game for Fixture {
    type Kinds = (Hero, Drone, Kite, Door, class);
    type State = Board;
    type Options = Entry;
    type Input = Walk;
    type Command = Order;
    type EntityCommand = Tug;
    type Request = Question;
    type Reply = Answer;
    type Call = News;

    fn settings() -> Settings {
        Settings { capacity: 4, spectators: 64, grid: Some(40.0), ..Settings::default() }
    }

    fn create(&mut self, room: &mut Room<Self>) {
        room.subscribe("square");
        Self::furnish(room);
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, Entry { name, team }: Entry) {
        if name == "refused" {
            return room.kick(player, "not you");
        }
        room.set_team(player, Some(team));
        room.set_view(player, View::at(Vec2::ZERO, Vec2::splat(200.0)));
        room.call(To::One(player), News::Greeted { name: name.clone() });
        if !room.is_spectator(player) {
            Self::spawn_hero(room, player, name);
        }
    }

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, walk: Walk) {
        let seconds = room.delta();
        if let Some(hero) = room.avatar_mut::<Hero>(player) {
            hero.at += walk.direction * SPEED * seconds;
        }
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, order: Order) {
        match order {
            Order::Count(number) => {
                room.state_mut().counted.push(number);
                room.call(To::One(player), News::Counted(number));
            }
            Order::Say { text } => room.call(To::All, News::Said { text }),
            Order::Store(sampler) => room.state_mut().sampler = sampler,
            Order::SpawnDrones { count, at, velocity } => {
                for _ in 0..count.min(20_000) {
                    room.spawn(Drone { at, velocity, heading: 0.0 });
                }
            }
            Order::SpawnKite { stays } => {
                let kite = room.spawn(Kite::default()).owned_by(player).id();
                if stays {
                    room.entity(kite).stays();
                }
            }
            Order::SpawnHero => Self::spawn_hero(room, player, "twin".into()),
            Order::SpawnKeywords => {
                let door = room.placed::<Door>("door-1");
                room.spawn(class { event: 7, default: true, r#in: door });
            }
            Order::Give { kite, to: Some(to) } => _ = room.entity(kite).owned_by(to),
            Order::Give { kite, to: None } => _ = room.entity(kite).unowned(),
            Order::Explode { entity } => {
                room.call_on(entity, Audience::Observers, News::Boom);
                room.despawn(entity);
            }
            Order::Poke { entity, whom } => {
                let audience = match whom {
                    Whom::Observers => Audience::Observers,
                    Whom::Owner => Audience::Owner,
                    Whom::Others => Audience::Others,
                };
                room.call_on(entity, audience, News::Poked);
            }
            Order::JoinTeam(team) => room.set_team(player, Some(team)),
            Order::Look { at } => room.set_view(player, View::at(at, Vec2::splat(200.0))),
            Order::ChangeScene { name } => {
                room.change_scene(&name);
                Self::furnish(room);
            }
            Order::Kick { reason } => room.kick(player, &reason),
            Order::Close => room.close("closing time"),
            order => {
                if let Some(hero) = room.avatar_id::<Hero>(player) {
                    Self::order_hero(room, hero, order);
                }
            }
        }
    }

    fn entity_command(&mut self, room: &mut Room<Self>, _: PlayerId, entity: EntityId, tug: Tug) {
        room.call_on(entity, Audience::Observers, News::Tugged { strength: tug.strength });
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, question: Question) {
        let player = ticket.player();
        let answer = match question {
            Question::Echo(sampler) => Ok(Answer::Echo(sampler)),
            Question::Refuse => Err("no".to_owned()),
            Question::Ignore => return,
            Question::Seen(drone) => Ok(Answer::Seen(room.position_seen_by(player, drone))),
            Question::Identity => Ok(Answer::Identity {
                user: room.identity(player).map(|who| who.user.clone()).unwrap_or_default(),
            }),
        };
        room.reply(ticket, answer);
    }

    fn notice(&mut self, room: &mut Room<Self>, notice: Notice<()>) {
        if let What::Entered(hero) | What::Left(hero) = notice.what {
            room.call(To::All, News::Zone { hero, inside: matches!(notice.what, What::Entered(_)) });
        }
    }

    fn sees(&self, room: &Room<Self>, viewer: PlayerId, entity: EntityId) -> bool {
        let heroes = room.avatar::<Hero>(viewer).zip(room.get(entity.of::<Hero>()));
        heroes.is_some_and(|(own, other)| own.at.distance(other.at) < 10.0)
    }

    fn check_write(&mut self, _: &Room<Self>, mut write: Write<'_>) -> bool {
        if let Some((_, proposed)) = write.get::<Kite>() {
            proposed.transform.at.x = proposed.transform.at.x.min(10.0);
        }
        true
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        let seconds = room.delta();
        for drone in room.all_mut::<Drone>() {
            drone.at += drone.velocity * seconds;
            drone.heading += drone.velocity.length() * seconds;
        }
    }
}

/// Any token but "forged" is taken as the user's name.
async fn authenticate(login: Login) -> Result<Identity, String> {
    match login.token {
        Some(token) if token == "forged" => Err("that token is forged".to_owned()),
        token => {
            Ok(Identity { guest: token.is_none(), user: token.unwrap_or_default(), ..Identity::default() })
        }
    }
}

fn main() -> ExitCode {
    Server::new().game::<Fixture>("fixture").auth(authenticate).run()
}
