use std::sync::Arc;

use tickwire_room::host::{AppState, Blueprint, Recording, Replay};

use super::*;
use crate::convergence::{cap_views, disturb, meddle, seeds};
use crate::secrecy::Auditor;

/// Meddles, and keeps all that a game can learn of its players' connections.
fn restless(game: &mut Sandbox, room: &mut Room<Sandbox>) {
    let mut rng = Rng::new(room.rng().range(0..u64::MAX));
    (0..3).for_each(|_| meddle(game, room, &mut rng));
    cap_views(room, &mut rng);
    let unit = rng.pick(&room.ids::<Unit>()).copied();
    for player in room.players() {
        let seen = unit.and_then(|unit| room.position_seen_by(player, unit)).unwrap_or_default();
        let contact = u32::from(room.is_resuming(player)) + 2 * u32::from(room.is_connected(player));
        let score = room.state_mut().scores.entry(player).or_default();
        *score = score.wrapping_mul(31).wrapping_add(seen.x.to_bits() ^ contact);
    }
    if rng.chance(0.05) {
        room.work(async { "worked".to_owned() }, "interrupted".to_owned());
    }
}

fn settings(seed: u64) -> Settings {
    Settings { grid: Some(10.0), persistent: true, send_every: 1 + seed as u32 % 3, ..Sandbox::settings() }
}

fn disturbed(seed: u64, ticks: u32) -> Test {
    let mut test = scripted(restless).seed(seed).link(far()).settings(|own| *own = settings(seed)).build();
    start_script(&mut test);
    test.players::<3>();
    let (mut rng, mut checkpoint, mut auditor) = (Rng::new(seed), test.save(), Auditor::new(Some(10.0)));
    for _ in 0..ticks {
        disturb(&mut test, &mut rng, &mut checkpoint, &mut auditor);
        test.run_ticks(1);
    }
    test
}

#[test]
fn any_run_of_changes_and_faults_replays_exactly() {
    for seed in seeds(6) {
        println!("seed {seed}");
        disturbed(seed, 250).assert_replays();
    }
}

#[test]
fn a_replay_that_seeks_to_a_state_in_the_middle_of_play_goes_on_exactly() {
    for seed in seeds(3) {
        let (blueprint, mut app) =
            (Blueprint::with_settings("test", settings(seed), Sandbox::default), AppState::default());
        app.add(Script(restless));
        blueprint.set_app(&app);
        let mut test = disturbed(seed, 60);
        test.join(String::new());
        test.run_ticks(50);
        for _ in 0..3 {
            test.run_ticks(17);
            let recording = Arc::new(Recording::read(test.recording()).unwrap());
            let mut replay = Replay::open(&blueprint, recording.clone(), false).unwrap();
            replay.approach(recording.length()).unwrap();
            while replay.position() < recording.length() {
                replay.advance_unseen().unwrap();
            }
            assert_eq!(replay.machine().stats().joins, 0, "seed {seed}: it started before the last join");
            let (game, room) = replay.machine().game::<Sandbox>().unwrap();
            assert_eq!((&game.log, room.state()), (&test.game().log, test.room().state()), "seed {seed}");
            assert!(room.all::<Unit>().eq(test.room().all::<Unit>()), "seed {seed}");
        }
    }
}

#[derive(Data, Default)]
struct Quiz {
    answers: Vec<(Tick, u32)>,
}

#[game]
impl Game for Quiz {
    type Command = u32;
    type Event = u32;

    fn command(&mut self, room: &mut Room<Self>, _: PlayerId, answer: u32) {
        room.after(seconds(1.0), answer);
    }

    fn event(&mut self, room: &mut Room<Self>, answer: u32) {
        self.answers.push((room.now(), answer));
    }
}

#[test]
fn a_room_that_sleeps_replays_exactly() {
    let mut test = TestServer::new(Server::new().game::<Quiz>("quiz")).record();
    let ann = test.join::<Quiz>("ann", Join::new("quiz").room("a"));
    for answer in 0..3 {
        test[ann].send(answer).unwrap();
        test.run(seconds(7.0));
    }
    test.assert_replays();
    let mut replay = TestRoom::builder(Quiz::default).replay(test.recordings().remove(0)).unwrap();
    replay.run_to_end();
    assert!(replay.game().answers.len() == 3 && replay.game().answers == test.room::<Quiz>("a").0.answers);
}
