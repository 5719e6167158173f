//! Steps of every shape, and the Rust client's requests, for `webassembly.test.js` to call.

#![cfg(target_family = "wasm")]

use std::collections::BTreeMap;

use tickwire::client::{BoardQuery, Fetch, FetchError, Leaderboard};
use tickwire::prelude::*;

#[derive(Data, Clone, Copy)]
enum Order {
    Wait,
    Fire { bolts: u8 },
    Recurse,
    Connect,
}

#[derive(Replicate)]
struct Ship {
    #[net(predicted, step = 0.5)]
    place: Transform3,
    #[net(predicted, min = 0, max = 10)]
    fuel: f64,
    #[net(predicted, limit = 2)]
    cargo: BTreeMap<String, u64>,
    #[net(predicted)]
    last: Option<Order>,
    #[net(server_only)]
    secret: u32,
}

#[derive(Replicate)]
struct Bolt {
    #[net(step = 1.0)]
    range: f32,
}

#[derive(Replicate)]
struct Flash;

#[step]
fn obey(ship: &mut Ship, order: Order, seconds: f32) -> (Vec<Bolt>, Option<Flash>) {
    ship.place.at.x += seconds;
    ship.fuel += f64::from(ship.secret) + 0.1;
    ship.cargo.values_mut().for_each(|count| *count += 1);
    ship.last = Some(order);
    match order {
        Order::Wait => (Vec::new(), None),
        Order::Fire { bolts } => {
            ((0..bolts).map(|bolt| Bolt { range: f32::from(bolt) + 0.25 }).collect(), Some(Flash))
        }
        Order::Connect => {
            drop(Leaderboard::fetch("/ws", "best", &BoardQuery::default()));
            (Vec::new(), None)
        }
        Order::Recurse => {
            let deeper = obey(ship, std::hint::black_box(order), seconds);
            (std::hint::black_box(deeper).0, None)
        }
    }
}

#[step]
fn weigh(ship: &mut Ship, _: &Order, _: f32, weights: &[u32]) {
    ship.fuel = weights.iter().copied().map(f64::from).sum();
}

#[step(prepare = |text: String| text.len())]
fn label(ship: &mut Ship, _: &Order, _: f32, length: &mut usize) {
    ship.fuel = *length as f64;
}

/// 0 until the server has answered, 1 once it has refused, and 2 for any other answer.
#[expect(unsafe_code, reason = "the test calls it")]
#[unsafe(no_mangle)]
extern "C" fn fetch_missing_board() -> u32 {
    thread_local! {
        static BOARD: std::cell::RefCell<Fetch<Leaderboard>> = Leaderboard::fetch("/ws", "nö", &BoardQuery::default()).into();
    }
    match BOARD.with_borrow_mut(Fetch::take) {
        None => 0,
        Some(Err(FetchError::Refused(_))) => 1,
        Some(_) => 2,
    }
}
