use tickwire::prelude::*;

const FIELD: Vec2 = Vec2::splat(600.0);
/// Units a second.
const SPEED: f32 = 220.0;
/// How near a runner must come to a coin.
const REACH: f32 = 28.0;

#[derive(Replicate)]
pub struct Runner {
    #[net(position, predicted, step = 0.1)]
    at: Vec2,
    score: u32,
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
}

/// The page predicts with a copy of this, in `web/main.ts`.
fn step(runner: &mut Runner, controls: &Controls, seconds: f32) {
    let stride = controls.direction.clamp_length_max(1.0) * SPEED * seconds;
    runner.at = (runner.at + stride).clamp(Vec2::ZERO, FIELD);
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

    fn create(&mut self, room: &mut Room<Self>) {
        for _ in 0..8 {
            drop_coin(room);
        }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _options: ()) {
        let runner = Runner { at: FIELD / 2.0, score: 0 };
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
