use tickwire::prelude::*;

const FIELD: Vec2 = Vec2::splat(600.0);
/// Units a second.
const SPEED: f32 = 220.0;
/// How near a runner must come to a coin.
const REACH: f32 = 28.0;
const ROUND: Duration = Duration::from_secs(30);

#[derive(Replicate)]
pub struct Runner {
    #[net(position, predicted, step = 0.1)]
    at: Vec2,
    score: u32,
    hue: u16,
    /// From 0 to 1. It rises during a sprint, and falls once the key is let go.
    #[net(predicted, owner_only)]
    fatigue: f32,
}

#[derive(Replicate)]
pub struct Coin {
    #[net(position, step = 1.0)]
    at: Vec2,
}

/// What a player is holding down. One arrives each tick.
#[derive(Data, Default)]
pub struct Controls {
    #[net(min = -1, max = 1, step = 0.01)]
    direction: Vec2,
    sprint: bool,
}

/// The page predicts with a copy of this, in `web/main.ts`.
fn step(runner: &mut Runner, controls: &Controls, seconds: f32) {
    let effort = if controls.sprint { 0.7 } else { -0.4 };
    runner.fatigue = (runner.fatigue + effort * seconds).clamp(0.0, 1.0);
    let speed = if controls.sprint && runner.fatigue < 1.0 { 2.0 * SPEED } else { SPEED };
    let stride = controls.direction.clamp_length_max(1.0) * speed * seconds;
    runner.at = (runner.at + stride).clamp(Vec2::ZERO, FIELD);
}

#[derive(Replicate, Default)]
pub struct Round {
    ends: Tick,
}

#[derive(Data, Clone)]
pub struct TimeUp;

#[derive(Data, Debug, PartialEq)]
pub enum News {
    Won { score: u32 },
    Lost { best: u32 },
}

fn start_round(room: &mut Room<Coins>) {
    room.state_mut().ends = room.now() + room.ticks(ROUND);
    room.after(ROUND, TimeUp);
}

fn drop_coin(room: &mut Room<Coins>) {
    let at = room.rng().point(Vec2::ZERO, FIELD);
    room.spawn(Coin { at });
}

#[derive(Data, Default)]
pub struct Coins;

#[game]
impl Game for Coins {
    type Kinds = (Runner, Coin);
    type Input = Controls;
    type State = Round;
    type Event = TimeUp;
    type Call = News;

    fn event(&mut self, room: &mut Room<Self>, _: TimeUp) {
        let best = room.all::<Runner>().map(|runner| runner.score).max().unwrap_or(0);
        for player in room.players() {
            let Some(runner) = room.avatar_mut::<Runner>(player) else { continue };
            let score = std::mem::take(&mut runner.score);
            room.call(To::One(player), if score == best { News::Won { score } } else { News::Lost { best } });
        }
        start_round(room);
    }

    fn create(&mut self, room: &mut Room<Self>) {
        start_round(room);
        for _ in 0..8 {
            drop_coin(room);
        }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _options: ()) {
        let runner = Runner { at: FIELD / 2.0, score: 0, hue: room.rng().range(0..360), fatigue: 0.0 };
        room.spawn(runner).avatar_of(player);
    }

    fn input(&mut self, room: &mut Room<Self>, player: PlayerId, controls: Controls) {
        let seconds = room.delta();
        if let Some(runner) = room.avatar_mut::<Runner>(player) {
            step(runner, &controls, seconds);
        }
    }

    fn tick(&mut self, room: &mut Room<Self>) {
        for runner in room.ids::<Runner>() {
            for coin in room.near::<Coin>(room[runner].at, REACH) {
                room.despawn(coin);
                room[runner].score += 1;
                drop_coin(room);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tickwire::testkit::*;

    use super::*;

    #[test]
    fn the_best_score_wins_the_round_even_over_a_cut_connection() {
        let mut test = TestRoom::builder(|| Coins).link(Link::new(millis(150), millis(30))).build();
        let (ann, bob) = (test.join(()), test.join(()));
        test.edit(|_, room| room.avatar_mut::<Runner>(ann).unwrap().score = 50);

        test.run(ROUND - seconds(2.0));
        test.cut_for(bob, seconds(3.0));
        test.run(seconds(10.0));

        assert_eq!(test.calls(ann), [News::Won { score: 50 }]);
        assert_eq!(test.calls(bob), [News::Lost { best: 50 }]);
    }

    #[test]
    fn everyone_sees_a_runner_take_a_coin() {
        let mut test = TestRoom::<Coins>::new();
        let (ann, bob) = (test.join(()), test.join(()));
        let runner = test.room().avatar_id::<Runner>(ann).unwrap();
        let coin = test.edit(|_, room| room.spawn(Coin { at: Vec2::new(400.0, 300.0) }).id());

        let mut controls = Controls::default();
        controls.direction.x = 1.0;
        test[ann].set_input(controls).unwrap();
        test.run(seconds(1.0));

        assert!(test[bob].get(coin).is_none());
        assert!(test[bob].get(runner).unwrap().score > 0);
    }
}
