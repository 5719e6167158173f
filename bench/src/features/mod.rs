//! What each of a room's features costs, without the kernel's share, at a usual size and at ten times that.

mod rig;
mod yard;

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Map, Value, json};
use tickwire::prelude::*;
use tickwire_protocol::Form;
use tickwire_room::host::Restore;

use self::rig::{Cost, Rig};
use self::yard::{Feature, Yard};
use crate::field::{FieldGame, Order};
use crate::reports::{judge, middle_of};
use crate::workload::Workload;

/// What is counted, how many, and how to measure that many.
type Case = (&'static str, u32, fn(u32) -> Result<Cost>);

const CASES: [Case; 16] = [
    ("players of `crowd`", 2000, |players| crowd(players)?.steady()),
    ("players, plain", 500, |players| tick(Feature::None, players)),
    ("players under a per-viewer rule", 500, |players| tick(Feature::Rules, players)),
    ("players with team and owner fields", 500, |players| tick(Feature::PrivateFields, players)),
    ("players in one spot", 500, |players| tick(Feature::OneSpot, players)),
    ("players in one spot, who each see 100", 500, |players| tick(Feature::Capped, players)),
    ("players with an input every tick", 500, |players| tick(Feature::Inputs, players)),
    ("players with a rewound shot every tick", 500, |players| tick(Feature::Rewind, players)),
    ("players with 3D transforms", 500, |players| tick(Feature::Transforms, players)),
    ("spawns and despawns a second, 500 players", 10_000, |rate| tick(Feature::Churn(rate / 30), 500)),
    ("broadcast calls a tick, 500 players", 10, |calls| tick(Feature::Calls(calls), 500)),
    ("list entries, one changed a tick", 10_000, |entries| tick(Feature::List(entries), 8)),
    ("map entries, one changed a tick", 10_000, |entries| tick(Feature::Map(entries), 8)),
    ("entities in view, a whole join", 50_000, join),
    ("entities, a save", 50_000, |entities| Ok(save_and_load(entities)?.0)),
    ("entities, a load", 50_000, |entities| Ok(save_and_load(entities)?.1)),
];

pub fn run() -> Result<Value> {
    eprintln!("\nfeatures: time for a tick or for the whole job, and bytes for each client or for the job");
    let mut figures = Map::new();
    for (name, size, measure) in CASES {
        let (usual, large) = (measure(size)?, measure(size * 10)?);
        let [usual_ms, large_ms] = [&usual, &large].map(|cost| cost.time.as_secs_f64() * 1e3);
        println!(
            "{size:>6} {name:<44} {usual_ms:7.3} ms {:8} B    at ten times: {large_ms:7.2} ms",
            usual.bytes
        );
        figures.insert(
            name.to_owned(),
            json!({ "size": size, "ms": usual_ms, "bytes": usual.bytes, "ms_at_ten_times": large_ms }),
        );
    }
    let figure = |case: &str, name: &str| figures[case][name].as_f64().unwrap_or(f64::NAN);
    judge("`crowd` with 20,000 players, ms a tick", figure(CASES[0].0, "ms_at_ten_times"), '≤', 20.0);
    judge(
        "a join with 50,000 entities in view, kB",
        figure("entities in view, a whole join", "bytes") / 1e3,
        '≤',
        450.0,
    );
    for players in [500, 5000] {
        let ratio =
            || Ok(tick(Feature::Rules, players)?.time.div_duration_f64(tick(Feature::None, players)?.time));
        let (ratio, spread) = middle_of(5, ratio, |&ratio| ratio)?;
        judge(&format!("a per-viewer rule ÷ a plain player, at {players}"), ratio, '≤', 5.0);
        figures.insert(format!("rule_at_{players}"), json!({ "ratio": ratio, "spread": spread }));
    }
    figures.insert("crowd_bytes".to_owned(), bytes_by_cause()?);
    Ok(figures.into())
}

fn crowd(players: u32) -> Result<Rig> {
    let mut rig = Rig::new(FieldGame::<true> { field: Workload::Crowd.field(players) }, players)?;
    for turn in -8..=8 {
        Order::Turn(turn).encode(Form::Wire, rig.commands.push_mut(Vec::new()));
    }
    Ok(rig)
}

/// What a player of `crowd` is sent in a second, in a room of 500.
fn bytes_by_cause() -> Result<Value> {
    let (mut rig, seconds) = (crowd(500)?, 10);
    rig.steady()?;
    let before = rig.machine.inspect().traffic();
    (0..seconds * 30).try_for_each(|_| rig.tick().map(drop))?;
    let rows = rig.machine.inspect().traffic().into_iter().zip(before);
    let rates = rows.map(|(after, before)| (after.field, (after.bytes - before.bytes) / (500 * seconds)));
    let rates: Value = rates.filter(|&(_, bytes)| bytes > 0).collect();
    println!("a player's bytes a second in `crowd`, without WebSocket's: {rates}");
    Ok(rates)
}

fn tick(feature: Feature, players: u32) -> Result<Cost> {
    let mut rig = Rig::new(Yard::new(feature, players), players)?;
    if matches!(feature, Feature::Inputs | Feature::Rewind) {
        Vec2::ONE.encode(Form::Wire, rig.input.insert(Vec::new()));
    }
    rig.steady()
}

/// A world that fits in one view.
fn scenery(entities: u32) -> Result<Rig> {
    let mut rig = Rig::new(Yard::new(Feature::Scenery(entities), 1), 1)?;
    rig.tick()?;
    Ok(rig)
}

fn join(entities: u32) -> Result<Cost> {
    let (mut rig, mut total) = (scenery(entities)?, Cost { time: Duration::ZERO, bytes: 0 });
    let all_live = |rig: &Rig| rig.machine.inspect().players().iter().all(|player| player.live);
    while !all_live(&rig) {
        rig.tick()?;
    }
    rig.join();
    while !all_live(&rig) {
        let cost = rig.tick()?;
        (total.time, total.bytes) = (total.time + cost.time, total.bytes + cost.bytes);
    }
    Ok(total)
}

fn save_and_load(entities: u32) -> Result<(Cost, Cost)> {
    let (rig, started) = (scenery(entities)?, Instant::now());
    let saved = rig.machine.save()?;
    let save = Cost { time: started.elapsed(), bytes: saved.len() };
    let _loaded = rig.blueprint.load(&saved, Restore { epoch: 1, crashed: false })?;
    Ok((save, Cost { time: started.elapsed() - save.time, ..save }))
}
