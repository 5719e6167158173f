//! What can go wrong with Postgres, and what plain SQL sees in it.

use std::process::Stdio;

use tokio::io::AsyncWriteExt;

use super::records::{put, put_due};
use super::*;

impl Fixture {
    async fn await_sql(&self, text: &str, expected: &str) {
        let started = std::time::Instant::now();
        while self.sql(text).await != expected {
            assert!(started.elapsed() < LEASE, "{text} never gave {expected}");
            self.store.heartbeat(&record("a"), &[]).await.unwrap();
        }
    }
}

#[tokio::test]
async fn plain_sql_can_look_into_every_value_whatever_a_user_has_put_in_one() {
    let fixture = Fixture::postgres(EXPIRY).await;
    let heroes = [("ann", r#"{"name":"a\u0000","gold":5}"#), ("bo", r#"{"name":"b","gold":7}"#)];
    fixture.commit(heroes.map(|(id, value)| put(id, Expect::Absent, "", value))).await;
    assert_eq!(fixture.sql("SELECT sum((value->>'gold')::bigint) FROM records").await, "12");
}

#[tokio::test]
async fn a_commit_that_postgres_refuses_fails_no_other_in_its_group() {
    let fixture = Fixture::postgres(EXPIRY).await;
    let commit = |id, value| fixture.store.commit(vec![put(id, Expect::Absent, "", value)]);
    let outcomes = tokio::join!(commit("ann", "1"), commit("bo", "no JSON"), commit("cy", "3"));
    assert!(matches!(outcomes, (Ok(true), Err(_), Ok(true))), "{outcomes:?}");
}

#[tokio::test]
async fn commits_wait_for_the_disk_though_the_connection_is_set_up_not_to() {
    let fixture = Fixture::postgres(EXPIRY).await;
    let Location::Postgres { url, schema } = &fixture.location else { unreachable!() };
    let careless = Location::Postgres {
        url: format!("{url}?options=-c%20synchronous_commit%3Doff"),
        schema: schema.clone(),
    };
    fixture.sql("ALTER TABLE records ADD CHECK (current_setting('synchronous_commit') = 'on')").await;
    fixture.sql("ALTER TABLE rooms ADD CHECK (checkpoint IS NULL OR current_setting('synchronous_commit') = 'on')").await;
    let store = careless.visit().await.unwrap();
    assert!(store.commit(vec![put_due("ann", None)]).await.unwrap());
    assert_eq!(
        store.write(Arc::new([write("a", 1, Change::Checkpoint(saved(b"one")))])).await.unwrap(),
        [WriteOutcome::Stored]
    );
}

#[tokio::test]
async fn the_locks_of_a_node_that_stalled_in_a_transaction_go_with_its_lease() {
    let fixture = Fixture::postgres(EXPIRY).await;
    fixture.put_away("a", saved(b"one")).await;
    fixture.other_node("stalled", LEASE).heartbeat(&record("stalled"), &[]).await.unwrap();
    let mut stalled =
        fixture.psql().env("PGAPPNAME", "tickwire stalled").stdin(Stdio::piped()).spawn().unwrap();
    stalled.stdin.as_mut().unwrap().write_all(b"BEGIN; UPDATE rooms SET epoch = 0;\n").await.unwrap();
    let free_rooms = "SELECT count(*) FROM (SELECT FROM rooms FOR UPDATE SKIP LOCKED) AS free";
    fixture.await_sql(free_rooms, "0").await;

    let impatient = fixture.other_node("b", Duration::from_secs(1));
    assert!(impatient.write(Arc::new([write("a", 1, Change::List(None))])).await.is_err());
    fixture.end_lease("stalled").await;
    let started = std::time::Instant::now();
    while fixture.sql(free_rooms).await == "0" {
        assert!(started.elapsed() < LEASE / 3, "the lock is still held");
        let _ = impatient.heartbeat(&record("b"), &[]).await;
    }
}

#[tokio::test]
async fn what_redis_would_let_expire_is_swept_away_and_nothing_else() {
    let fixture = Fixture::postgres(EXPIRY).await;
    fixture.put_away("stored", saved(b"one")).await;
    fixture.write([write("ended", 1, Change::Remove)]).await;
    let (gone, listed) = (fixture.other_node("gone", LEASE), Change::List(Some(ListedRoom::default())));
    gone.heartbeat(&record("gone"), &[]).await.unwrap();
    gone.write(Arc::new([RoomWrite { ops: vec![put_due("ann", None)], ..write("listed", 1, listed) }]))
        .await
        .unwrap();
    gone.append_log("log", &LogVersion::default(), &LogVersion::anew(), "line".into()).await.unwrap();
    let tables = ["rooms", "nodes", "listings", "log_lines", "receipts", "records"];
    let counts =
        format!("SELECT {}", tables.map(|table| format!("(SELECT count(*) FROM {table})")).join(", "));
    assert_eq!(fixture.sql(&counts).await, "3|2|1|1|1|1");
    let age = "UPDATE rooms SET forget_at = forget_at - 1e9; UPDATE logs SET expires = 1; UPDATE receipts SET written = 1;
        UPDATE nodes SET lease_ends = 1, missing_since = 1 WHERE id = 'gone'";
    fixture.sql(age).await;
    fixture.await_sql(&counts, "1|1|0|0|0|1").await;
}

#[tokio::test]
async fn a_connection_that_takes_longer_to_make_than_a_heartbeat_may_is_still_made() {
    let fixture = Fixture::postgres(EXPIRY).await;
    let Location::Postgres { url, schema } = &fixture.location else { unreachable!() };
    let (mut url, proxy) =
        (url::Url::parse(url).unwrap(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let port = url.port().unwrap();
    url.set_port(Some(proxy.local_addr().unwrap().port())).unwrap();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = proxy.accept().await {
            tokio::spawn(async move {
                tokio::time::sleep(Duration::from_secs(2)).await;
                let mut server = tokio::net::TcpStream::connect(("127.0.0.1", port)).await?;
                tokio::io::copy_bidirectional(&mut client, &mut server).await
            });
        }
    });
    let slow = Location::Postgres { url: url.into(), schema: schema.clone() };
    let (node, started) =
        (slow.open(member("b", Duration::from_secs(3), EXPIRY)).unwrap(), std::time::Instant::now());
    assert!(node.heartbeat(&record("b"), &[]).await.is_err());
    while node.heartbeat(&record("b"), &[]).await.is_err() {
        assert!(started.elapsed() < LEASE, "it never connected");
    }
}
