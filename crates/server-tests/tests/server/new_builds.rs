//! A build that would lose lasting data does not start, and `check` says so beforehand.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use tally::vaults::first::Vault;
use tickwire::Close;
use tickwire::client::{Connection, Event, Join};

use crate::rig::*;

fn first_build() -> Command {
    let mut command = tally(&[]);
    command.env("VAULT_BUILD", "first").env("TICKWIRE_JWT_SECRET", "secret");
    command
}

fn on_all_stores(check: impl Fn(&mut Node) + Sync) {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            on_each_store_with_short_leases(|store| check(&mut store.run(&mut first_build(), reserve_port())))
        });
        check(&mut Node::run(&mut first_build(), reserve_port()));
    });
}

/// Joins the room `main` and makes one request. Gives the user's gold and the room's, or why the seat ended.
fn ask(node: &Node, user: &str, request: Option<u16>) -> Result<(u64, u64), Close> {
    ask_in("vault", node, user, request)
}

fn ask_in(game: &str, node: &Node, user: &str, request: Option<u16>) -> Result<(u64, u64), Close> {
    let join = Join::new(game).room("main").auth(jwt(user));
    let (mut client, mut answer) =
        (Connection::<Vault>::open(&format!("ws://{}/ws", node.address), join), None);
    let mut request = Some(request);
    eventually(|| {
        client.poll();
        while let Some(event) = client.poll_event() {
            match event {
                Event::Joined { .. } => {
                    request.take().into_iter().for_each(|it| _ = client.request(it).unwrap())
                }
                Event::Reply { result: Ok(gold), .. } => answer = Some(Ok(gold)),
                Event::Transferred(transfer) => answer = Some(Err(transfer.to_close())),
                Event::Closed(close) => answer = Some(Err(close)),
                _ => {}
            }
        }
        answer.is_some()
    });
    answer.unwrap()
}

#[track_caller]
fn deposit(node: &Node, user: &str, gold: u16) -> (u64, u64) {
    ask(node, user, Some(gold)).unwrap()
}

/// Runs another build with the node's settings until it exits. Gives whether it succeeded, and its output.
#[track_caller]
fn run(node: &Node, build: &str, command: &str) -> (bool, String) {
    let settings = node.command.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let mut program = tally(&[command]);
    program.envs(settings).env("VAULT_BUILD", build).env("TICKWIRE_LISTEN", "127.0.0.1:0");
    let mut process = Process::spawn(&mut program);
    (process.wait().success(), process.output())
}

#[track_caller]
fn assert_fails_saying((succeeded, output): (bool, String), parts: &[&str]) {
    assert!(!succeeded && parts.iter().all(|part| output.contains(part)), "{output}");
}

fn deploy(node: &mut Node, build: &str) {
    if !node.has_ended() {
        node.stop();
    }
    node.command.env("VAULT_BUILD", build);
    node.revive();
}

#[test]
fn a_build_that_would_lose_data_is_refused_with_the_field_and_the_cure_on_each_store() {
    on_all_stores(|node| {
        assert_eq!(deposit(node, "ann", 5), (5, 5));
        assert_eq!(ask(node, "bob", None).unwrap_err().code, CloseCode::Transferred);
        let losses = [
            r#"title: this build has no such field"#,
            r#"#[net(dropped = "title")] on `Hero`"#,
            r#"game.moat: this build has no such field"#,
            r#"#[net(dropped = "moat")] on `Vault`"#,
            "`Gold` effects",
            r#"arrivals at "vault""#,
            r#"such as "bob": gold: "#,
        ];
        assert_fails_saying(run(node, "forgetful", "check"), &losses);
        let (is_clear, report) = run(node, "deliberate", "check");
        assert!(is_clear && report.contains("rooms of \"vault\": 1 of 1 can be read"), "{report}");

        node.stop();
        assert_fails_saying(run(node, "forgetful", "serve"), &losses);
        deploy(node, "deliberate");
        assert_eq!(deposit(node, "ann", 1), (6, 6));
    });
}

#[test]
fn check_fails_a_build_that_would_refuse_a_stored_profile_as_too_large() {
    let node = Node::run(&mut first_build(), reserve_port());
    deposit(&node, "ann", 5);
    assert_fails_saying(
        run(&node, "cramped", "check"),
        &[r#"such as "ann""#, "`profile_bytes`, which is 24"],
    );
}

#[test]
fn a_step_runs_once_for_each_value_and_an_older_build_cannot_undo_it() {
    let mut node = Node::run(&mut first_build(), reserve_port());
    deposit(&node, "ann", 5);
    deposit(&node, "bob", 2);
    deploy(&mut node, "pence");
    assert_eq!(deposit(&node, "ann", 1), (501, 701));
    node.kill();
    assert_fails_saying(
        run(&node, "first", "serve"),
        &["`Hero` profiles", "rooms of", "a newer build stored it"],
    );
    deploy(&mut node, "pence");
    assert_eq!([deposit(&node, "ann", 1), deposit(&node, "bob", 1)], [(502, 702), (201, 703)]);
}

#[test]
fn in_a_rolling_deploy_the_older_build_keeps_what_the_newer_wrote() {
    let redis = Redis::start();
    let mut old = redis.run(&mut first_build(), reserve_port());
    // Only the newer node serves this game, so its room runs there.
    let new = redis.run(first_build().env("VAULT_BUILD", "annex"), reserve_port());
    assert_eq!(ask_in("annex", &new, "ann", Some(5)), Ok((5, 5)));
    assert_eq!(ask(&old, "ann", Some(1)).unwrap_err().code, CloseCode::BadProfile);
    old.says("lives: this build has no such field");
    old.stop();
    assert_fails_saying(run(&old, "first", "serve"), &["lives: this build has no such field"]);
    assert_eq!(ask_in("annex", &new, "ann", Some(1)), Ok((6, 6)));
}

#[test]
fn a_narrower_type_is_refused_only_once_a_value_does_not_fit() {
    let mut node = Node::run(&mut first_build(), reserve_port());
    deposit(&node, "ann", 60_000);
    deploy(&mut node, "narrower");
    deploy(&mut node, "first");
    deposit(&node, "ann", 60_000);
    node.stop();
    assert_fails_saying(
        run(&node, "narrower", "serve"),
        &["\"ann\": gold: 120000 does not fit in u16", "#[net(migrate)]"],
    );
}

#[test]
fn dropped_must_stay_while_an_old_profile_has_the_field() {
    let mut node = Node::run(&mut first_build(), reserve_port());
    deposit(&node, "ann", 1);
    deploy(&mut node, "deliberate");
    deposit(&node, "bob", 1);
    node.stop();
    let (_, refusal) = run(&node, "forgetful", "serve");
    assert!(refusal.contains("\"ann\": title: ") && !refusal.contains("moat"), "{refusal}");
}

#[test]
fn a_renamed_profile_type_is_refused_until_the_source_says_what_to_do() {
    let mut node = Node::run(&mut first_build(), reserve_port());
    deposit(&node, "ann", 5);
    node.stop();
    for command in ["serve", "check"] {
        assert_fails_saying(
            run(&node, "renamed", command),
            &[r#"stored_as = "Hero""#, r#"dropped = "Hero""#],
        );
    }
    deploy(&mut node, "kept");
    assert_eq!(deposit(&node, "ann", 1), (6, 6));
    deploy(&mut node, "afresh");
    assert_eq!(deposit(&node, "ann", 1), (1, 7));
}

#[test]
fn a_game_with_persistent_rooms_cannot_just_stop_being_persistent() {
    let mut node = Node::run(tally(&[]).env("TALLY_PERSISTENT", "1"), reserve_port());
    join(node.address, "a").checkpoint();
    node.stop();
    let mut process = Process::spawn(node.command.env_remove("TALLY_PERSISTENT"));
    assert_fails_saying((process.wait().success(), process.output()), &[r#"dropped = "persistent""#]);
}

#[test]
fn two_types_cannot_be_stored_under_one_name() {
    let refusal =
        refusal(tally(&["--data", ":memory:", "--listen", "127.0.0.1:0"]).env("VAULT_BUILD", "twins"));
    assert!(
        ["first::Hero`", "wider::Hero`", "stored_as"].iter().all(|part| refusal.contains(part)),
        "{refusal}"
    );
}

#[test]
fn damage_and_panics_fail_the_check_but_keep_no_build_from_starting() {
    let mut node = Node::run(&mut first_build(), reserve_port());
    deposit(&node, "ann", 5);
    deposit(&node, "bob", 5);
    node.stop();
    assert_fails_saying(run(&node, "cursed", "check"), &["game code panicked", "would start"]);
    node.database().execute(r#"UPDATE records SET value = '{"gold": "lots"}' WHERE id = 'bob'"#, []).unwrap();
    assert_fails_saying(
        run(&node, "narrower", "check"),
        &["1 of 2 can be read", "\"bob\": gold: found a string", "would start"],
    );
    deploy(&mut node, "narrower");
    assert_eq!(ask(&node, "bob", Some(1)).unwrap_err().code, CloseCode::BadProfile);
    assert_eq!(deposit(&node, "ann", 1), (6, 11));
}

fn files(directory: &Path) -> BTreeMap<OsString, Vec<u8>> {
    let entries = directory.read_dir().unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), std::fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn a_room_from_before_schemas_were_recorded_is_judged_and_its_store_stays_fit_for_the_old_version() {
    let data = tempfile::tempdir().unwrap();
    let database = data.path().join("rooms.sqlite");
    std::fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/version-1/rooms.sqlite"), &database).unwrap();
    let before = files(data.path());
    let run = |build: &str, command: &str| {
        let mut program =
            tally(&[command, "--listen", "127.0.0.1:0", "--data", data.path().to_str().unwrap()]);
        let mut process = Process::spawn(program.env("TALLY_PERSISTENT", "1").env("TALLY_BUILD", build));
        (process.wait().success(), process.output())
    };
    assert!(run("first", "check").0);
    assert_fails_saying(run("next", "check"), &[r#"dropped = "retired""#]);
    assert!(files(data.path()) == before);
    assert_fails_saying(run("next", "serve"), &[r#"dropped = "retired""#]);
    assert!(std::fs::read(&database).unwrap() == before[database.file_name().unwrap()]);
}

#[test]
fn neither_a_check_nor_a_refusal_writes_to_a_redis_of_the_older_layout() {
    let redis = Redis::start();
    let mut node = redis.run(&mut first_build(), reserve_port());
    deposit(&node, "ann", 5);
    node.stop();
    redis.ask::<()>(&["DEL", "tickwire:layout"]);
    let changes = || {
        let info: String = redis.ask(&["INFO", "persistence"]);
        info.lines().find(|line| line.starts_with("rdb_changes_since_last_save:")).unwrap().to_owned()
    };
    let before = changes();
    let (is_clear, report) = run(&node, "pence", "check");
    assert!(is_clear, "{report}");
    assert_fails_saying(run(&node, "forgetful", "serve"), &["title: "]);
    assert_eq!(changes(), before);
}

#[test]
fn checking_a_directory_with_no_store_makes_none() {
    let data = tempfile::tempdir().unwrap();
    assert!(
        refusal(&mut tally(&["check", "--data", data.path().to_str().unwrap()])).contains("there is no ")
    );
    assert!(files(data.path()).is_empty());
}

#[test]
fn stored_json_means_the_same_after_postgres_has_made_it_jsonb() {
    use tickwire_protocol::json::{from_stored, to_stored};

    type Awkward = (Vec<f64>, Vec<f32>, (u64, i64), BTreeMap<String, u8>);
    let value: Awkward = (
        vec![1e300, 5e-324, -0.0, f64::NAN, 1.2345678901234567e18, 0.1 + 0.2],
        vec![f32::MAX, 3e10, 7.038531e-26, f32::NEG_INFINITY],
        (u64::MAX, i64::MIN),
        [("a\0b".to_owned(), 1), ("z".to_owned(), 2)].into(),
    );
    let respelt = Postgres::schema("60s").sql(&format!("SELECT '{}'::jsonb", to_stored(&value)));
    assert_eq!(format!("{:?}", from_stored::<Awkward>(&respelt).unwrap()), format!("{value:?}"));
}
