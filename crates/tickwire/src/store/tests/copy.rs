//! Copying one store to another.

use super::records::{put, put_due, score, with_increment};
use super::*;

/// Gives a store some of everything, and leaves it.
async fn fill(fixture: &Fixture) {
    fixture.put_away("waiting/@1", with_increment(1, b"\0whole", b"+increment")).await;
    fixture.put_away("unfinished", Saved { unfinished: true, ..saved(b"two") }).await;
    let world = RoomWrite::new(
        key("world"),
        fixture.open("world").await.0,
        true,
        Change::Checkpoint(saved(b"three")),
    );
    fixture.put_away("bad@2", saved(b"damaged")).await;
    fixture.write([world, write("bad@2", fixture.open("bad@2").await.0, Change::SetAside)]).await;
    let heroes =
        (0..1100).map(|id| put(&format!("{id}\0"), Expect::Absent, &format!("s{id}"), &format!("[{id}]")));
    let others = [
        put_due("now", Some(Duration::ZERO)),
        put_due("later", Some(EXPIRY)),
        score("b", "ann", -7, ScoreRule::Sum),
    ];
    fixture.store.commit(heroes.chain(others).collect()).await.unwrap();
    fixture.store.leave().await.unwrap();
}

#[tokio::test]
async fn everything_survives_a_journey_through_every_store() {
    let (mut stores, mut last) = (Fixture::all(EXPIRY).await, Fixture::sqlite(EXPIRY));
    fill(&stores[0]).await;
    for next in 1..stores.len() {
        stores[next].store.leave().await.unwrap();
        assert!(matches!(
            copy(&*stores[next - 1].store, &*stores[next].store, false).await,
            Ok(Copied::Now(_))
        ));
    }
    let Ok(Copied::Now(contents)) = copy(&*stores[stores.len() - 1].store, &*last.store, false).await else {
        panic!()
    };
    assert_eq!(contents.to_string(), "rooms: 3, set aside: 1, records: 1102, scores: 1");
    assert_eq!(copy(&*stores[0].store, &*last.store, false).await, Ok(Copied::Before(contents)));

    last.reopen().unwrap();
    stores[0] = last;
    for fixture in stores {
        let store = &*fixture.store;
        ensure_whole(store).await.unwrap();
        store.heartbeat(&record("a"), &[]).await.unwrap();
        assert_eq!(store.due("game").await.unwrap(), ["unfinished"]);
        let [waiting, world] =
            [fixture.open("waiting/@1").await.1.unwrap(), fixture.open("world").await.1.unwrap()];
        assert!(
            waiting.bytes == b"\0whole+increment"
                && waiting.is_final
                && world.bytes == b"three"
                && !world.is_final
        );
        let room = key("another");
        let another = store.claim(ClaimRequest { quota: Some(1), ..claim_request(&room, "a", &[]) }).await;
        assert!(matches!(another, Ok((Claim::OverQuota, _))));
        assert_eq!((fixture.hero("7\0").await.unwrap(), fixture.total("ann").await), ("s7 [7]".into(), -7));
        let due = store.take_due("hero", 9, EXPIRY).await.unwrap();
        let wait = store.waits("hero", vec!["later".into()]).await.unwrap()[0].unwrap();
        assert!(due.len() == 1 && due[0].id == "now" && (EXPIRY / 2..=EXPIRY).contains(&wait));
    }
}

#[tokio::test]
async fn a_target_with_other_data_is_left_alone_unless_it_is_to_be_replaced() {
    let source = Fixture::sqlite(EXPIRY);
    source.put_away("only", saved(b"one")).await;
    for target in Fixture::all(EXPIRY).await {
        fill(&target).await;
        let refusal = copy(&*source.store, &*target.store, false).await.unwrap_err().0;
        assert!(refusal.contains("records: 1102") && refusal.contains("--replace"), "{refusal}");
        assert!(matches!(copy(&*target.store, &*target.store, true).await, Ok(Copied::Before(_))));
        assert!(
            copy(&*Fixture::sqlite(EXPIRY).store, &*target.store, true)
                .await
                .unwrap_err()
                .0
                .contains("holds nothing")
        );
        assert_eq!(target.store.count("hero").await.unwrap(), 1102);

        copy(&*source.store, &*target.store, true).await.unwrap();
        assert_eq!(
            target.store.room_entries().await.unwrap(),
            [RoomEntry { key: key("only"), set_aside_in: None }]
        );
        assert!(
            target.store.collections().await.unwrap().is_empty()
                && target.store.boards().await.unwrap().is_empty()
        );
    }
}

#[tokio::test]
async fn a_store_that_has_a_live_node_is_neither_read_nor_written() {
    let still = Fixture::sqlite(EXPIRY);
    fill(&still).await;
    for live in Fixture::shared(EXPIRY).await {
        assert!(copy(&*live.store, &*still.store, true).await.unwrap_err().0.contains("--from is in use"));
        assert!(copy(&*still.store, &*live.store, true).await.unwrap_err().0.contains("--to is in use"));
        assert!(live.store.collections().await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn a_copy_of_a_source_that_changed_cannot_be_used_until_it_is_made_again() {
    let (source, target) = (Fixture::sqlite(EXPIRY), Fixture::sqlite(EXPIRY));
    fill(&source).await;
    let meddle = async {
        while ensure_whole(&*target.store).await.is_ok() {}
        source.database().execute("UPDATE scores SET value = 8", []).unwrap();
    };
    let (outcome, ()) = tokio::join!(copy(&*source.store, &*target.store, false), meddle);
    assert!(outcome.unwrap_err().0.contains("--from changed"));
    assert!(ensure_whole(&*target.store).await.is_err());
    assert!(copy(&*target.store, &*source.store, true).await.unwrap_err().0.contains("did not finish"));

    copy(&*source.store, &*target.store, false).await.unwrap();
    assert!(ensure_whole(&*target.store).await.is_ok() && target.total("ann").await == 8);
}
