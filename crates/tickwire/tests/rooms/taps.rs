//! Inputs that are held for less than a tick.

use tickwire::prelude::*;
use tickwire::testkit::*;

#[derive(Data, Default)]
struct Pad {
    aim: f32,
    jump: bool,
}

#[derive(Data, Default)]
struct Gym {
    jumps: u32,
    aims: Vec<f32>,
}

#[game]
impl Game for Gym {
    type Input = Pad;

    fn input(&mut self, _: &mut Room<Self>, _: PlayerId, pad: Pad) {
        self.jumps += u32::from(pad.jump);
        self.aims.push(pad.aim);
    }
}

#[test]
fn a_press_of_one_frame_is_sent_once_wherever_it_falls_in_a_tick() {
    let mut test = TestRoom::<Gym>::new();
    let ann = test.join(());
    for frame in 0..70u8 {
        test[ann].set_input(Pad { aim: frame.into(), jump: frame % 7 == 3 }).unwrap();
        test.run_frame();
    }
    test[ann].set_input(Pad { aim: 0.0, jump: true }).unwrap();
    test[ann].clear_input();
    test.settle();
    assert_eq!(test.game().jumps, 11);
}

#[test]
fn a_number_that_is_replaced_within_a_tick_is_not_sent() {
    let mut test = TestRoom::<Gym>::new();
    let ann = test.join(());
    for aim in [1.0, 2.0, 3.0] {
        test[ann].set_input(Pad { aim, jump: false }).unwrap();
    }
    test.run_until(|test| !test.game().aims.is_empty());
    assert_eq!(test.game().aims[0], 3.0);
}
