//! The Rust client in a browser. `web/rust/main.ts` stands in for an engine: it calls `frame`, and draws.

#![cfg(target_family = "wasm")]
#![expect(unsafe_code, reason = "an engine would declare these imports and exports")]

use std::cell::RefCell;

use maze::{Controls, LEVEL, Maze, Runner, Spark, fly, run};
use tickwire::client::{Connection, Join};
use tickwire::prelude::*;

#[link(wasm_import_module = "page")]
unsafe extern "C" {
    #[link_name = "drawRunner"]
    safe fn draw_runner(x: f32, y: f32, mine: bool);
    #[link_name = "drawSpark"]
    safe fn draw_spark(x: f32, y: f32);
    #[link_name = "showStats"]
    safe fn show_stats(datagrams: bool, corrections: u32, resumes: u32);
}

thread_local! {
    static ROOM: RefCell<Connection<Maze>> = {
        let mut room = Connection::open("/ws", Join::new("maze"));
        room.predict::<Runner>(|runner, controls, world| {
            if let Some(spark) = run(runner, controls, world.delta(), &LEVEL) {
                world.spawn(spark);
            }
        });
        room.predict::<Spark>(|spark, _, world| fly(spark, (), world.delta(), &LEVEL));
        RefCell::new(room)
    };
}

#[unsafe(no_mangle)]
extern "C" fn frame(x: f32, y: f32, fire: u32) {
    ROOM.with_borrow_mut(|room| {
        // Before the player has joined there is nothing to steer.
        room.set_input(Controls { direction: Vec2::new(x, y), fire: fire != 0 }).ok();
        room.poll();
        while room.poll_event().is_some() {}
        for (id, runner) in room.each::<Runner>() {
            draw_runner(runner.at.x, runner.at.y, room.is_local_avatar(id));
        }
        for (_, spark) in room.each::<Spark>() {
            draw_spark(spark.at.x, spark.at.y);
        }
        let stats = room.stats();
        show_stats(room.transport() == "datagram", stats.corrections as u32, stats.resumes as u32);
    });
}
