use tickwire::prelude::*;

/// Every number in Brawl. Distances are in world units, angles in radians and times in seconds.
#[derive(Data, Clone, Copy, Debug)]
pub struct Rules {
    pub capacity: u32,
    /// Fighters start within this of the centre on each axis.
    pub start_range: f32,
    pub speed: f32,
    /// The speed of a fighter who looks one way and walks another, as an archer does.
    pub wary_speed: f32,
    pub turn_rate: f32,

    pub health: u8,
    pub damage: u8,
    pub swing_time: f32,
    /// From the attacker's centre to the victim's.
    pub reach: f32,
    pub sweep: Sweep,
    pub bow: Option<Bow>,
    /// How far a fighter sees. Without it there is no fog.
    pub sight: Option<f32>,

    /// A door is open while a fighter is this near.
    pub door_range: f32,
    pub pickup_heals: u8,
    pub pickup_returns_after: f32,
    pub grave_lasts: f32,
    /// A classic fighter cannot ask to respawn, so it does after this long.
    pub classic_respawn_after: f32,

    /// Without rounds, one fight goes on for ever on one map.
    pub rounds: Option<Rounds>,
    /// This many bots join a player who has been alone for `sparring_after`, and leave when company comes.
    pub sparring_bots: u8,
    pub sparring_after: f32,
}

/// The ground that a swing covers.
#[derive(Data, Clone, Copy, Debug)]
pub enum Sweep {
    /// Everyone within `spread` of straight ahead.
    Arc { spread: f32 },
    /// The first fighter within `spread` of the line straight ahead.
    Line { spread: f32 },
}

#[derive(Data, Clone, Copy, Debug)]
pub struct Bow {
    /// From slack to fully drawn.
    pub draw_time: f32,
    /// An arrow drawn less than this share falls from the string.
    pub least_draw: f32,
    /// At full draw. Speed and range are less for a weaker one.
    pub speed: f32,
    pub range: f32,
    /// An arrow hits a fighter whose centre it passes this near.
    pub spread: f32,
    /// From one shot until the archer can draw or swing again.
    pub recovery: f32,
}

#[derive(Data, Clone, Copy, Debug)]
pub struct Rounds {
    pub kills_to_win: u32,
    pub length: f32,
    pub intermission: f32,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            capacity: 32,
            start_range: 6.0,
            speed: 4.5,
            wary_speed: 2.2,
            turn_rate: 16.0,
            health: 100,
            damage: 25,
            swing_time: 1.0,
            reach: 2.4,
            sweep: Sweep::Arc { spread: 1.15 },
            bow: Some(Bow {
                draw_time: 0.9,
                least_draw: 0.35,
                speed: 26.0,
                range: 18.0,
                spread: 0.6,
                recovery: 0.6,
            }),
            sight: Some(14.0),
            door_range: 3.0,
            pickup_heals: 50,
            pickup_returns_after: 15.0,
            grave_lasts: 30.0,
            classic_respawn_after: 3.0,
            rounds: Some(Rounds { kills_to_win: 10, length: 180.0, intermission: 5.0 }),
            sparring_bots: 2,
            sparring_after: 5.0,
        }
    }
}

impl Rules {
    /// These rules, changed to what the Unity tutorial's client assumes.
    pub fn classic(self) -> Self {
        Self {
            speed: 1.2,
            wary_speed: 1.2,
            reach: 20.0,
            sweep: Sweep::Line { spread: 0.6 },
            bow: None,
            sight: None,
            rounds: None,
            sparring_bots: 0,
            ..self
        }
    }
}
