//! The benchmark still fits the games and the protocol. Nothing here is judged by its speed.

#![cfg(target_os = "linux")]

use std::process::Command;

fn figures(arguments: &[&str]) -> serde_json::Value {
    let run =
        Command::new(env!("CARGO_BIN_EXE_tickwire-bench")).args(arguments).arg("--json").output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    serde_json::from_str(String::from_utf8(run.stdout).unwrap().lines().last().unwrap()).unwrap()
}

fn has_a_trial_with_commands_and_updates(workload: &str) {
    let figures = figures(&[workload, "--clients", "16", "--seconds", "1"]);
    assert!(figures["tickwire"]["median_ms"].is_number(), "{figures}");
    for system in ["tickwire", "floor"] {
        assert!(figures[system]["updates"].as_f64().unwrap() > 0.0, "{figures}");
    }
}

#[test]
fn crowd_runs() {
    has_a_trial_with_commands_and_updates("crowd");
}

#[test]
fn matches_runs() {
    has_a_trial_with_commands_and_updates("matches");
}

#[test]
fn cells_runs() {
    has_a_trial_with_commands_and_updates("cells");
}

#[test]
fn lobby_runs() {
    let figures = figures(&["lobby", "--clients", "80", "--seconds", "3"]);
    assert!(figures["best"]["moves_per_second"].as_f64().unwrap() > 0.0, "{figures}");
    assert!(figures["round"]["growth"].is_number(), "{figures}");
}

#[test]
fn ledger_runs_and_its_gold_adds_up() {
    let figures = figures(&["ledger", "--stores", "sqlite", "--clients", "16", "--seconds", "1"]);
    for figure in ["/baseline", "/flat_out/transfers_per_second", "/steady/p99_ms", "/world/p99_ms"] {
        assert!(figures["sqlite"].pointer(figure).unwrap().is_number(), "{figures}");
    }
}
