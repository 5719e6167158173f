//! Nodes that stop, die or stall, and a Redis that does.

use tally::first::Counter;

use crate::rig::*;

/// Has the player add 7, and waits until that is in the room's checkpoint.
fn add_seven_for_good(store: &dyn SharedStore, room: &str, player: &mut Player) {
    player.add(7);
    player.order(Order::Hoard { bytes: 50_000 });
    until([player], |_| store.checkpoint_size(room) > 50_000);
}

#[test]
fn a_stopping_node_hands_its_rooms_over_even_those_with_nobody_connected() {
    on_each_store(|store| {
        let mut old = store.node();
        let absentee = Socket::open(old.address).hello(json!({ "room": "idle" })).welcome();
        Socket::open(old.address).hello(json!({ "room": "a" })).welcome();
        let new = store.node();
        let mut ann = join(new.address, "a");
        let avatar = ann.avatar_id::<Counter>();
        ann.add(7);
        old.stop();
        until([&mut ann], |[ann]| ann.has_resumed() && new.rooms().len() == 2);
        assert_eq!((ann.sum(), ann.avatar_id::<Counter>()), (7, avatar));
        assert_eq!(Socket::open(new.address).resume(&absentee).welcome().timeline, absentee.timeline);
    });
}

#[test]
fn the_last_node_leaves_its_rooms_for_its_successor() {
    let redis = Redis::start();
    let mut node = redis.node();
    let mut ann = join(node.address, "a");
    ann.add(7);
    node.stop();
    assert!(redis.ask::<Option<f64>>(&["ZSCORE", "tickwire:due:tally", "a"]).is_some());
    node.revive();
    until([&mut ann], |[ann]| ann.has_resumed() && ann.sum() == 7);
}

#[test]
fn a_stopping_relay_tells_its_players_to_resume() {
    let redis = Redis::start();
    let owner = redis.node();
    Socket::open(owner.address).hello(json!({ "room": "a" })).welcome();
    let mut relay = redis.node();
    let mut socket = Socket::open(relay.address).hello(json!({ "room": "a" }));
    let seat = socket.welcome();
    relay.stop();
    assert_eq!(socket.closed().code, CloseCode::Moving);
    assert_eq!(Socket::open(owner.address).resume(&seat).welcome().epoch, seat.epoch);
}

#[test]
fn a_relayed_player_resumes_when_the_rooms_node_dies_or_freezes() {
    for signal in ["KILL", "STOP"] {
        on_each_store_with_short_leases(|store| {
            let doomed = store.node();
            Socket::open(doomed.address).hello(json!({ "room": "a" })).welcome();
            let relay = store.node();
            let mut ann = join(relay.address, "a");
            add_seven_for_good(store, "a", &mut ann);
            doomed.signal(signal);
            until([&mut ann], |[ann]| ann.has_resumed() && ann.sum() == 7);
            assert!(store.is_on("a", &relay));
        });
    }
}

#[test]
fn a_relay_dials_again_after_its_link_has_closed() {
    let redis = Redis::start();
    let owner = redis.node();
    let mut ann = join(owner.address, "a");
    let relay = redis.node_with(reserve_port(), &["--log-level", "debug"]);
    let seat = Socket::open(relay.address).hello(json!({ "room": "a" })).welcome();
    until([&mut ann], |_| relay.output().contains("a relay link ended"));
    assert_eq!(Socket::open(relay.address).resume(&seat).welcome().player, seat.player);
}

#[test]
fn when_a_node_dies_its_rooms_are_unlisted_and_go_on_elsewhere_for_whoever_comes_back() {
    on_each_store_with_short_leases(|store| {
        let mut doomed = store.public_node();
        for room in ["a", "ghost"] {
            Socket::open(doomed.address).hello(json!({ "room": room })).welcome();
        }
        let survivor = store.public_node();
        let mut ann = join(survivor.address, "a");
        add_seven_for_good(store, "a", &mut ann);
        doomed.kill();
        until([&mut ann], |[ann]| ann.has_resumed() && ann.sum() == 7);
        assert!(store.is_on("a", &survivor));
        until([&mut ann], |_| {
            survivor.population() == (1, 1) && survivor.rooms().iter().map(|room| &room["id"]).eq(["a"])
        });
        assert_eq!(Socket::open(survivor.address).hello(json!({})).welcome().room, "a");
    });
}

#[test]
fn a_stalled_node_has_its_writes_refused_and_stops_the_room_that_it_lost() {
    on_each_store_with_short_leases(|store| {
        let sleeper = store.node();
        let mut ann = join(sleeper.address, "a");
        add_seven_for_good(store, "a", &mut ann);
        let other = store.node();
        sleeper.signal("STOP");
        let mut bo = join(other.address, "a");
        bo.add(100);
        let epoch: u64 = store.epoch("a");

        sleeper.signal("CONT");
        sleeper.says("another node has taken this room over");
        until([&mut ann, &mut bo], |[ann, bo]| ann.has_resumed() && ann.sum() == 107 && bo.sum() == 107);
        assert!(store.is_on("a", &other) && store.epoch("a") == epoch);
    });
}

#[test]
fn a_room_asked_of_a_node_that_then_stalls_is_made_only_once() {
    let redis = Redis::with_short_leases();
    let busy = redis.node();
    for room in ["x", "y", "z"] {
        Socket::open(busy.address).hello(json!({ "room": room })).welcome();
    }
    // Waiting for the node's next heartbeat leaves the most time for it to be chosen after it stalls.
    let idle = redis.node();
    busy.says("found a sibling");
    let lease = || redis.ask::<Vec<String>>(&["ZRANGE", "tickwire:leases", "0", "-1", "WITHSCORES"]);
    let before = lease();
    eventually(|| lease() != before);
    idle.signal("STOP");
    let mut ann = join(busy.address, "a");
    ann.add(7);

    idle.signal("CONT");
    let mut bo = join(idle.address, "a");
    assert_eq!((bo.sum(), bo.count::<Counter>()), (7, 2));
    until([&mut ann, &mut bo], |_| idle.population() == (2, 4));
    assert!(redis.is_on("a", &busy));
}

#[test]
fn matches_go_on_while_redis_is_down_and_stay_put_when_it_comes_back_empty() {
    let mut redis = Redis::with_short_leases();
    let owner = redis.node();
    let mut ann = join(owner.address, "a");
    let other = redis.node();
    let epoch: u64 = redis.field("a", "epoch");

    redis.process.kill();
    other.says("running matches go on");
    owner.says("running matches go on");
    ann.add(7);
    let mut bo = join(other.address, "a");
    assert_eq!(bo.sum(), 7);
    assert_eq!(Socket::open(owner.address).hello(json!({})).welcome().room, "a");
    assert_eq!(
        Socket::open(owner.address).hello(json!({ "room": "b" })).closed().code,
        CloseCode::Unavailable
    );
    assert_eq!([get(owner.address, "/healthz").0, get(owner.address, "/readyz").0], [200, 200]);

    // The owner is the slower to come back, and a player asks the other node for its room meanwhile.
    owner.signal("STOP");
    redis.revive();
    other.says("the store is back");
    let mut cy = Socket::open(other.address).hello(json!({ "room": "a" }));
    std::thread::sleep(std::time::Duration::from_millis(100));
    owner.signal("CONT");
    assert_eq!(cy.welcome().epoch, epoch);

    until([&mut ann, &mut bo], |_| {
        other.rooms().len() == 1 && redis.field::<Option<Vec<u8>>>("a", "checkpoint").is_some()
    });
    let mut di = join(other.address, "b");
    assert!(redis.is_on("b", &other));
    ann.order(Order::Shout { text: "back".into() });
    until([&mut ann, &mut di], |[_, di]| di.heard == ["back"]);
}

#[test]
fn a_node_told_to_stop_while_redis_is_down_plays_on_until_it_can_store_its_rooms() {
    let mut redis = Redis::with_short_leases();
    let mut node = redis.node();
    let mut ann = join(node.address, "a");
    redis.process.kill();
    node.signal("TERM");
    node.says("stopping");
    ann.add(7);
    redis.revive();
    assert!(node.wait().success());
    node.revive();
    until([&mut ann], |[ann]| ann.has_resumed() && ann.sum() == 7);
}

#[test]
fn a_checkpoint_in_redis_that_cannot_be_loaded_is_kept() {
    let redis = Redis::start();
    let node = redis.node();
    redis.ask::<()>(&["HSET", "tickwire:room:tally/a", "checkpoint", "damaged"]);
    add_seven_for_good(&redis, "a", &mut join(node.address, "a"));
    node.says("cannot load the checkpoint");
    assert_eq!(redis.ask::<Vec<String>>(&["HVALS", "tickwire:unloadable"]), ["damaged"]);
}
