//! What can go wrong with Redis.

use super::records::{put, put_due, score};
use super::*;

#[tokio::test]
async fn a_full_redis_refuses_new_rooms_and_nothing_else() {
    let fixture = Fixture::redis(Duration::ZERO).await;
    fixture.put_away("a", saved(b"one")).await;
    fixture.ask(&["CONFIG", "SET", "maxmemory", "1"]);
    let store = &*fixture.store;
    assert!(matches!(store.claim(claim_request(&key("new"), "a", &[])).await, Ok((Claim::Full, _))));
    store.check().await.unwrap();
    store.heartbeat(&record("a"), &[]).await.unwrap();
    assert_eq!(store.due("game").await.unwrap(), ["a"]);
    assert!(store.peek(&key("a"), &[]).await.unwrap().is_some());
    let epoch = fixture.open("a").await.0;
    let changes = [
        Change::List(Some(ListedRoom::default())),
        Change::Checkpoint(saved(b"two")),
        Change::SetAside,
        Change::Remove,
    ];
    assert_eq!(
        fixture.write(changes.map(|change| write("a", epoch, change))).await,
        vec![WriteOutcome::Stored; 4]
    );
    assert!(store.listings("game", &[], 0, 10).await.unwrap().rooms.is_empty());
    let log = store.read_log("log", &LogVersion::default()).await.unwrap();
    assert!(store.append_log("log", &log.version, &LogVersion::anew(), "line".into()).await.unwrap());
    store.publish(Vec::new()).await.unwrap();
}

#[tokio::test]
async fn a_redis_that_does_not_answer_fails_each_operation_in_time() {
    let fixture = Fixture::redis(EXPIRY).await;
    let (store, room, version) =
        (fixture.other_node("b", Duration::from_millis(200)), key("a"), LogVersion::default());
    fixture.ask(&["CLIENT", "PAUSE", "60000"]);
    let failed = [
        store.heartbeat(&record("b"), &[]).await.is_err(),
        store.claim(claim_request(&room, "b", &[])).await.is_err(),
        store.peek(&room, &[]).await.is_err(),
        store.due("game").await.is_err(),
        store.write(Arc::new([write("a", 1, Change::Remove)])).await.is_err(),
        store.listings("game", &[], 0, 1).await.is_err(),
        store.read_log("log", &version).await.is_err(),
        store.append_log("log", &version, &version, String::new()).await.is_err(),
        store.publish(Vec::new()).await.is_err(),
    ];
    assert_eq!(failed, [true; 9]);
    store.leave().await.unwrap();
}

#[tokio::test]
async fn a_room_that_version_1_left_in_redis_opens_and_can_no_longer_be_evicted() {
    let fixture = Fixture::redis(EXPIRY).await;
    fixture.ask(&["HSET", "t:room:game/a", "epoch", "5", "checkpoint", "one", "final", "1"]);
    fixture.ask(&["EXPIRE", "t:room:game/a", "900"]);
    let checkpoint = fixture.open("a").await.1.unwrap();
    assert!(checkpoint.bytes == b"one" && checkpoint.is_final && !checkpoint.expired);
    fixture.ask(&["CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", "1"]);
    assert!(fixture.store.peek(&key("a"), &[]).await.unwrap().is_some());
}

#[tokio::test]
async fn a_key_of_the_wrong_type_fails_a_write_before_any_of_it_is_applied() {
    let fixture = Fixture::redis(EXPIRY).await;
    let epoch = fixture.open("a").await.0;
    for spoilt in ["t:values:hero", "t:dues:hero", "t:names:b", "t:boards", "t:due:game", "t:persistent:game"]
    {
        fixture.ask(&["SET", spoilt, "text"]);
        let ops = vec![score("b", "ann", 1, ScoreRule::Sum), put("ann", Expect::Absent, "", "0")];
        let outcome =
            fixture.write([RoomWrite { ops, ..write("a", epoch, Change::Checkpoint(saved(b"one"))) }]).await;
        assert!(
            matches!(&outcome[0], WriteOutcome::Failed(error) if error.0.contains(spoilt)),
            "{outcome:?}"
        );
        fixture.ask(&["DEL", spoilt]);
        assert_eq!(
            (fixture.hero("ann").await, fixture.total("ann").await, fixture.checkpoint("a").await),
            (None, 0, None)
        );
    }
}

#[tokio::test]
async fn no_record_score_or_receipt_can_be_evicted() {
    let fixture = Fixture::redis(EXPIRY).await;
    let ops = vec![put_due("ann", Some(Duration::ZERO)), score("b", "ann", 1, ScoreRule::Sum)];
    fixture
        .write([RoomWrite {
            ops,
            ..write("a", fixture.open("a").await.0, Change::Checkpoint(saved(b"one")))
        }])
        .await;
    let keys = fixture.answer::<Vec<String>>(&["KEYS", "*"]).len();
    fixture.ask(&["CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", "1"]);
    assert!(fixture.commit([put("ann", Expect::Anything, "s", "1")]).await);
    assert_eq!(fixture.hero("ann").await.unwrap(), "s 1");
    // Only the set of due records has gone, since it is empty.
    assert_eq!(fixture.answer::<Vec<String>>(&["KEYS", "*"]).len(), keys - 1);
}
