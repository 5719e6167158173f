//! Recording rooms, replaying them from the command line, and watching them.

use std::path::{Path, PathBuf};

use fastwebsockets::OpCode;
use tally::first::{Counter, Tally};
use tempfile::TempDir;
use tickwire::client::{Connection, Join};

use crate::rig::*;

fn files(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn recording_node(arguments: &[&str]) -> (Node, TempDir) {
    let folder = TempDir::new().unwrap();
    let own = ["--record", folder.path().to_str().unwrap(), "--admin-token", "T"];
    (Node::start(&[&own, arguments].concat()), folder)
}

/// Whether `replay` succeeds, and what it says.
fn replay(file: &Path, build: &str) -> (bool, String) {
    let mut process = Process::spawn(tally(&["replay"]).arg(file).env("TALLY_BUILD", build));
    (process.wait().success(), process.output())
}

/// A server that has recorded a player who added 7, and the recording's name.
fn after_a_match() -> (Node, TempDir, String) {
    let (mut node, folder) = recording_node(&[]);
    join(node.address, "a").add(7);
    node.restart();
    let name = files(folder.path())[0].file_stem().unwrap().to_str().unwrap().to_owned();
    (node, folder, name)
}

#[test]
fn one_recording_follows_a_room_through_a_deploy_and_a_rollback_and_replays_without_its_effects() {
    let (ledger, folder) = (Ledger::new(), TempDir::new().unwrap());
    let mut node = Node::run(ledger.tally(&["--record"]).arg(folder.path()), reserve_port());
    let [mut ann, mut bo] = ["a"; 2].map(|room| join(node.address, room));
    bo.add(7);
    bo.order(Order::Bank { milliseconds: 0 });
    bo.order(Order::Shout { text: "hello".into() });
    until([&mut ann, &mut bo], |[ann, _]| ann.heard.len() == 2);
    node.restart();
    until([&mut ann, &mut bo], |players| players.iter().all(|player| player.has_resumed()));
    bo.add(1);
    ann.order(Order::Panic);
    until([&mut ann, &mut bo], |[_, bo]| bo.welcomes.len() == 3 && bo.has_resumed());
    bo.add(1);
    node.stop();

    let (lines, mut files) = (ledger.lines(), files(folder.path()));
    files.retain(|file| !file.to_string_lossy().contains("-panic-"));
    let [file] = &files[..] else { panic!("{files:?}") };
    let mut process = Process::spawn(ledger.tally(&["replay"]).arg(file));
    assert!(process.wait().success());
    assert!(
        process.output().contains("as it did when it was recorded")
            && process.output().contains("in 3 runs.")
    );
    assert!(!process.output().contains("Note:"));
    assert_eq!(ledger.lines(), lines);
}

#[test]
fn a_recording_follows_its_room_to_another_node() {
    let (redis, folder) = (Redis::start(), TempDir::new().unwrap());
    let url = redis.option().1;
    let start = || Node::start(&["--redis", url, "--record", folder.path().to_str().unwrap()]);
    let mut first = start();
    let seat = Socket::open(first.address).hello(json!({ "room": "a" })).welcome();
    let mut second = start();
    first.stop();
    eventually(|| {
        matches!(Socket::open(second.address).resume(&seat).answer(), tickwire_protocol::Control::Welcome(_))
    });
    join(second.address, "a").add(3);
    second.stop();
    let [file] = &files(folder.path())[..] else { panic!("there is not one recording") };
    let (is_exact, said) = replay(file, "first");
    assert!(is_exact && said.contains("in 2 runs."), "{said}");
}

#[test]
fn with_no_option_a_panic_alone_is_written_and_the_log_gives_the_command_that_repeats_it() {
    let mut node = Node::start(&[]);
    let mut ann = join(node.address, "a");
    ann.add(7);
    ann.order(Order::Panic);
    until([&mut ann], |_| node.output().contains("to replay the panic"));
    node.stop();
    let [file] = &files(&node.data.path().join("recordings"))[..] else {
        panic!("there is not one recording")
    };
    assert!(node.output().contains(&format!(
        "run: {} replay {}",
        env!("CARGO_BIN_EXE_tally-server"),
        file.display()
    )));
    let (is_exact, said) = replay(file, "first");
    assert!(is_exact && said.contains("as it did when it was recorded: \"as ordered\""), "{said}");
}

#[test]
fn replay_fails_for_a_damaged_file_and_another_build_and_not_for_a_truncated_one() {
    let (_node, folder, _) = after_a_match();
    let (file, copy) = (files(folder.path()).remove(0), folder.path().join("copy"));
    let (is_exact, said) = replay(&file, "next");
    assert!(!is_exact && said.contains("from another build"), "{said}");
    let bytes = std::fs::read(&file).unwrap();
    for (more, is_playable, words) in
        [(&bytes[..20], true, "truncated"), (b"something else", false, "damaged")]
    {
        std::fs::write(&copy, [&bytes, more].concat()).unwrap();
        let (is_exact, said) = replay(&copy, "first");
        assert!(is_exact == is_playable && said.contains(words), "{said}");
    }
    assert!(refusal(tally(&["replay"]).arg(folder.path().join("absent"))).contains("cannot replay"));
    assert!(refusal(tally(&["--data", ":memory:", "--record"]).arg(file)).contains("change --record"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_stops_the_recording_and_not_the_match() {
    let (node, folder) = recording_node(&[]);
    let mut ann = join(node.address, "a");
    until([&mut ann], |_| !files(folder.path()).is_empty());
    let (file, link) = (files(folder.path()).remove(0), folder.path().join("link"));
    std::os::unix::fs::symlink("/dev/full", &link).unwrap();
    std::fs::rename(link, file).unwrap();
    until([&mut ann], |_| node.output().contains("the room's recording has stopped; its match goes on"));
    ann.add(7);
    ann.checkpoint();
    assert_eq!(ann.welcomes, [false]);
}

#[test]
fn only_an_admin_or_the_holder_of_a_pass_watches_a_recording_that_is_not_shared() {
    let (node, _folder, name) = after_a_match();
    let (room, listed) = (format!("~replay-{name}"), admin(node.address, "recordings", None).1);
    let entry = &listed["recordings"][0];
    assert_eq!([&entry["name"], &entry["game"], &entry["room"]], [&name, "tally", "a"]);
    assert_eq!(get(node.address, "/admin/api/recordings").0, 401);
    let ask = |hello| Socket::open(node.address).hello(hello);
    for hello in [
        json!({ "room": room }),
        json!({ "room": room, "reservation": "0".repeat(32) }),
        json!({ "room": "~replay-tally-0000000000000000", "reservation": entry["pass"] }),
        json!({ "room": "~replay-..", "auth": "T" }),
    ] {
        assert_eq!(ask(hello).closed().code, CloseCode::NotFound);
    }
    assert_eq!(ask(json!({ "room": room, "reservation": entry["pass"] })).welcome().room, room);

    let join = Join::new("tally").room(room).auth("T");
    let mut viewer = Player::over(Connection::<Tally>::open(&format!("ws://{}/ws", node.address), join));
    viewer.order(Order::Add { amount: 100 });
    let mut totals = Vec::new();
    until([&mut viewer], |[viewer]| {
        totals.extend(viewer.avatar::<Counter>().map(|counter| counter.total));
        viewer.closed.is_some()
    });
    assert_eq!((totals.iter().max(), viewer.closed.unwrap().code), (Some(&7), CloseCode::RoomClosed));
}

#[test]
fn a_viewer_who_sends_a_bad_wish_is_told_so() {
    let (node, _folder, name) = after_a_match();
    let hello =
        |wish| json!({ "room": format!("~replay-{name}"), "auth": "T", "options": { "replay": wish } });
    let refused = Socket::open(node.address).hello(hello(json!({ "position": -1 }))).closed();
    assert_eq!(refused.code, CloseCode::BadMessage);
    let mut socket = Socket::open(node.address).hello(hello(json!({ "position": u64::MAX, "speed": 1e300 })));
    while !socket.frame().1.starts_with(&[0, 9]) {}
    socket.send(true, OpCode::Binary, b"\0\0\0{ \"speed\": \"fast\" }");
    let close =
        std::iter::repeat_with(|| socket.frame()).find(|(opcode, _)| *opcode == OpCode::Close).unwrap();
    assert_eq!(close.1[..2], CloseCode::BadMessage.number().to_be_bytes());
}
