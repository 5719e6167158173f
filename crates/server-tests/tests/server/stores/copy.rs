//! Data that moves between stores, and data that the first version left in them.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::rig::*;

fn persistent() -> Command {
    let mut command = tally(&[]);
    command.env("TALLY_PERSISTENT", "1");
    command
}

fn copy(arguments: &[&str]) -> String {
    let mut process = Process::spawn(tally(&["copy"]).args(arguments));
    assert!(process.wait().success(), "{}", process.output());
    process.output()
}

#[test]
fn a_game_moves_from_sqlite_to_redis_to_postgres_and_its_player_keeps_their_seat() {
    let (redis, postgres) = (Redis::start(), Postgres::schema("60s"));
    let mut node = Node::run(&mut persistent(), reserve_port());
    let (port, data) = (node.address.port(), node.data.path().display().to_string());
    let mut ann = join(node.address, "a");
    ann.add(7);
    let to_redis = ["--from", &data, "--to", &redis.url];
    assert!(refusal(tally(&["copy"]).args(to_redis)).contains("another server is using"));
    node.stop();
    assert!(
        copy(&to_redis).contains("Copied, and read back (rooms: 1,")
            && copy(&to_redis).contains("Nothing to do")
    );

    let mut node = redis.run(&mut persistent(), port);
    until([&mut ann], |[ann]| ann.has_resumed() && ann.sum() == 7);
    ann.add(1);
    let to_postgres = ["--from", &redis.url, "--to", postgres.url(), "--to-prefix", &postgres.schema];
    assert!(refusal(tally(&["copy"]).args(to_postgres)).contains("--from is in use"));
    node.stop();
    assert!(refusal(tally(&["copy"]).args(to_redis)).contains("--replace"));
    copy(&to_postgres);

    let mut node = postgres.run(&mut persistent(), port);
    until([&mut ann], |[ann]| ann.welcomes.len() == 3 && ann.sum() == 8);
    node.stop();
    postgres.sql("INSERT INTO records VALUES ('copy', 'unfinished', '', NULL, 'null')");
    assert!(refusal(&mut node.command).contains("run `copy` again"));
}

#[test]
fn a_source_that_does_not_exist_is_not_made() {
    let folder = tempfile::tempdir().unwrap();
    let [from, to] = ["from", "to"].map(|name| folder.path().join(name).display().to_string());
    assert!(refusal(&mut tally(&["copy", "--from", &from, "--to", &to])).contains("there is no"));
    assert!(
        refusal(&mut tally(&["copy", "--from", "mysql://a:secret@b", "--to", &to]))
            .contains("another kind of URL")
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

fn version_1(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1").join(name)
}

/// The checkpoint is the one in version 1's SQLite file, under the keys that version 1 gave a released room in Redis.
#[test]
fn data_that_version_1_left_in_redis_opens_and_can_be_copied() {
    let (redis, folder) = (Redis::start(), tempfile::tempdir().unwrap());
    let file = folder.path().join("old.sqlite");
    std::fs::copy(version_1("rooms.sqlite"), &file).unwrap();
    let read = |row: &rusqlite::Row<'_>| <(u64, Vec<u8>)>::try_from(row);
    let (epoch, checkpoint) = rusqlite::Connection::open(file)
        .unwrap()
        .query_row("SELECT epoch, checkpoint FROM rooms", [], read)
        .unwrap();
    let mut commands = redis::pipe();
    for key in ["tickwire:room:tally/first", "tickwire:room:other/match"] {
        commands.hset(key, "epoch", epoch + 1).hset(key, "checkpoint", &checkpoint).hset(key, "final", 1);
    }
    commands.zadd("tickwire:persistent:tally", "first", "+inf").pexpire("tickwire:room:other/match", 900_000);
    commands.hset("tickwire:unloadable", "tickwire:room:tally/bad@5", "damaged");
    commands.exec(&mut redis::Client::open(redis.url.as_str()).unwrap()).unwrap();

    let mut copied = Node::run(&mut persistent(), reserve_port());
    copied.stop();
    let arguments = ["--from", &redis.url, "--to", copied.data.path().to_str().unwrap(), "--replace"];
    assert!(copy(&arguments).contains("rooms: 2, set aside: 1"));
    let expiring =
        copied.database().query_row("SELECT id FROM rooms WHERE expires NOT NULL", [], |row| row.get(0));
    assert_eq!(expiring, Ok("match".to_owned()));
    copied.revive();

    let token = std::fs::read_to_string(version_1("token")).unwrap();
    for node in [redis.run(&mut persistent(), reserve_port()), copied] {
        let resume = json!({ "room": "first", "resume": { "token": token.trim() } });
        assert_eq!(Socket::open(node.address).hello(resume).welcome().commands_applied, 1);
        assert_eq!(join(node.address, "first").sum(), 41);
    }
    assert_eq!(redis.ask::<u32>(&["GET", "tickwire:layout"]), 2);
}
