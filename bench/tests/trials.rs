//! The benchmark still fits the games and the protocol. Nothing here is judged by its speed.

#![cfg(target_os = "linux")]

use std::process::Command;

fn has_a_trial_with_commands_and_updates(workload: &str) {
    let arguments = [workload, "--clients", "16", "--seconds", "1", "--json"];
    let run = Command::new(env!("CARGO_BIN_EXE_tickwire-bench")).args(arguments).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    let output = String::from_utf8(run.stdout).unwrap();
    let figures: serde_json::Value = serde_json::from_str(output.lines().last().unwrap()).unwrap();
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
