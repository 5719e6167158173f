//! What the clients cost: decoding and drawing in each language, the bots, and the arcade's pages.

use std::env::current_exe;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use crate::process::{Process, cpu_time};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const BOTS: u32 = 2000;

/// The parts need different tools, so one that cannot run says why and the others go on.
pub fn run() -> Result<Value> {
    let arcade = current_exe()?.with_file_name("tickwire-arcade");
    let arcade = arcade.to_str().context("the target folder's path is not UTF-8")?;
    let parts: [(&str, &dyn Fn() -> Result<Value>); 5] = [
        ("rust", &|| rows(&mut Command::new(current_exe()?.with_file_name("rust-client")))),
        ("typescript", &|| {
            rows(Command::new("npm").args(["--silent", "--prefix", "bench/decoder", "start", "--", "--json"]))
        }),
        ("csharp", &|| rows(Command::new("clients/csharp/test").args(["bench", "--json"]))),
        ("bots", &|| bots(arcade)),
        ("pages", &|| rows(Command::new("node").args(["bench/frames.js", arcade, "--json"]))),
    ];
    let mut figures = Map::new();
    for (name, measure) in parts {
        let result = measure().unwrap_or_else(|error| json!({ "not_measured": format!("{error:#}") }));
        for row in result.as_array().map_or(std::slice::from_ref(&result), Vec::as_slice) {
            let cells = row.as_object().into_iter().flatten().map(|(key, value)| format!("{key} {value}"));
            println!("{name:<11}{}", cells.collect::<Vec<_>>().join(", "));
        }
        figures.insert(name.to_owned(), result);
    }
    Ok(figures.into())
}

/// Runs a program whose last line is JSON.
fn rows(command: &mut Command) -> Result<Value> {
    let output = command.current_dir(ROOT).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(serde_json::from_str(String::from_utf8(output.stdout)?.lines().last().unwrap_or_default())?)
}

/// The share of one core that `bots` takes to play Balls, in full rooms.
fn bots(arcade: &str) -> Result<Value> {
    let serve = ["serve", "--listen", "127.0.0.1:0", "--data", ":memory:"];
    let (_server, address) = Process::serve(Command::new(arcade).args(serve))?;
    let load = format!(
        "bots --url ws://{address}/ws --game balls --count {BOTS} --seconds 8 --transport websocket --json"
    );
    let mut bots = Process::spawn(Command::new(arcade).args(load.split(' ')).stderr(Stdio::null()))?;
    sleep(Duration::from_secs(4));
    let (started, before) = (Instant::now(), cpu_time(bots.id())?);
    sleep(Duration::from_secs(4));
    let share = cpu_time(bots.id())?.saturating_sub(before).div_duration_f64(started.elapsed());
    let report: Value = loop {
        if let Ok(report) = serde_json::from_str(&bots.read_line()?) {
            break report;
        }
    };
    Ok(json!({
        "bots": BOTS,
        "joined": report["joined"],
        "lost": report["lost"],
        "updates_per_second": report["updates_per_second"],
        "cpu_percent": (share * 100.0).round(),
    }))
}
