use tickwire::prelude::*;

/// Every number in Cells. Distances are in world units and times in seconds.
#[derive(Data, Clone, Debug)]
pub struct Rules {
    /// The side of the square world.
    pub side: f32,
    /// Seats for players.
    pub capacity: u32,
    /// Server bots join until there are this many contestants, and leave as players come.
    pub quorum: u32,
    /// The bots in a new room weigh up to this, so that the first player finds a game under way.
    pub bot_head_start: f32,
    /// Each bot sheds what it gains past a limit of its own, up to this, so that a player can reach the top.
    pub bot_appetite: f32,
    /// A player who sends nothing for this long is removed.
    pub idle_limit: f32,

    pub start_mass: f32,
    /// The most that one cell can weigh.
    pub max_mass: f32,
    /// The radius at mass 1. It grows with the square root of mass.
    pub unit_radius: f32,
    /// Units a second at `start_mass`.
    pub start_speed: f32,
    /// Speed falls with mass to this power.
    pub slowdown: f32,
    /// The share of its mass that a cell loses each second, down to `start_mass`.
    pub decay: f32,
    /// A new cell starts this far from any cell or virus, if there is such a spot.
    pub spawn_clearance: f32,

    /// A hunter must weigh this many times its prey.
    pub eat_ratio: f32,
    /// The prey's centre must be this share of its own radius inside the hunter.
    pub eat_depth: f32,

    pub pellet_mass: f32,
    /// Pellets in a new room. Each one eaten is replaced.
    pub pellets: u32,
    pub pellets_per_join: u32,
    pub max_pellets: u32,

    /// The least mass that can split.
    pub split_mass: f32,
    pub max_cells: u32,
    /// How far a split half, a blob or a new virus is thrown.
    pub launch_distance: f32,
    /// A thrown thing covers 63% of what is left of its way in this time.
    pub launch_time: f32,
    pub merge_after: f32,

    /// The least mass that can eject.
    pub eject_mass: f32,
    pub eject_cost: f32,
    pub blob_mass: f32,
    /// An uneaten blob vanishes once this many newer ones have been thrown.
    pub max_blobs: u32,

    /// Viruses in a new room, and the least that there ever are.
    pub viruses: u32,
    pub max_viruses: u32,
    pub virus_mass: f32,
    /// This many blobs make a virus shoot a new one.
    pub virus_feeds: u8,

    /// What a new player sees.
    pub view: Vec2,
    /// The view widens once the radii of a player's cells add up to this...
    pub view_radius: f32,
    /// ...with their sum to this power.
    pub view_growth: f32,
    /// The least time between turns of a view. A page that turned it on every tick would see both ways.
    pub view_turn_pause: f32,
    /// Places on the leaderboard.
    pub leaders: u32,
    /// The time between updates of the leaderboard.
    pub ranking_period: f32,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            side: 14_142.0,
            capacity: 500,
            quorum: 80,
            bot_head_start: 400.0,
            bot_appetite: 1_200.0,
            idle_limit: 300.0,
            start_mass: 10.0,
            max_mass: 22_500.0,
            unit_radius: 10.0,
            start_speed: 480.0,
            slowdown: 0.219,
            decay: 0.001,
            spawn_clearance: 250.0,
            eat_ratio: 1.3,
            eat_depth: 1.0 / 3.0,
            pellet_mass: 1.0,
            pellets: 5_000,
            pellets_per_join: 30,
            max_pellets: 10_000,
            split_mass: 36.0,
            max_cells: 16,
            launch_distance: 780.0,
            launch_time: 0.3,
            merge_after: 30.0,
            eject_mass: 36.0,
            eject_cost: 18.0,
            blob_mass: 14.0,
            max_blobs: 2_000,
            viruses: 50,
            max_viruses: 100,
            virus_mass: 100.0,
            virus_feeds: 7,
            view: Vec2::new(1920.0, 1080.0),
            view_radius: 64.0,
            view_growth: 0.4,
            view_turn_pause: 2.0,
            leaders: 10,
            ranking_period: 1.0,
        }
    }
}

impl Rules {
    pub fn radius(&self, mass: f32) -> f32 {
        self.unit_radius * mass.sqrt()
    }

    /// Units a second.
    pub fn speed(&self, mass: f32) -> f32 {
        self.start_speed * (mass / self.start_mass).powf(-self.slowdown)
    }

    pub(super) fn outweighs(&self, hunter: f32, prey: f32) -> bool {
        hunter >= prey * self.eat_ratio
    }

    /// How near a prey's centre must be to the centre of a hunter with this radius.
    pub(super) fn reach(&self, radius: f32, prey_mass: f32) -> f32 {
        radius - self.radius(prey_mass) * self.eat_depth
    }

    /// Keeps a thing within the walls. It may sink half its radius into one, so that corners hide nothing.
    pub(super) fn confine(&self, at: Vec2, radius: f32) -> Vec2 {
        let margin = radius.min(self.side) / 2.0;
        at.clamp(Vec2::splat(margin), Vec2::splat(self.side - margin))
    }

    pub(super) fn anywhere(&self, rng: &mut Rng, margin: f32) -> Vec2 {
        rng.point(Vec2::splat(margin), Vec2::splat(self.side - margin))
    }
}
