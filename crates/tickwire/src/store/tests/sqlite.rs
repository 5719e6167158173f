//! What can go wrong with a file.

use super::records::{put, put_due, score, with_increment};
use super::*;

#[tokio::test]
async fn values_of_the_wrong_type_in_sqlite_come_out_as_a_checkpoint() {
    let mut fixture = Fixture::sqlite(EXPIRY);
    fixture.put_away("a", saved(b"one")).await;
    let spoil = "UPDATE rooms SET epoch = 'soon', is_final = 'yes', expires = -1.5, checkpoint = 7";
    fixture.database().execute(spoil, []).unwrap();
    fixture.reopen().unwrap();
    assert_eq!(fixture.open("a").await.1.unwrap().bytes, b"7");
}

#[tokio::test]
async fn while_sqlite_cannot_be_written_all_else_works_and_the_writes_can_be_repeated() {
    let fixture = Fixture::sqlite(EXPIRY);
    fixture.put_away("stored", saved(b"one")).await;
    fixture.put_away("ended", saved(b"two")).await;
    let other_program = fixture.database();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();

    let ((stored, checkpoint), ended) = (fixture.open("stored").await, fixture.open("ended").await.0);
    assert_eq!(checkpoint.unwrap().bytes, b"one");
    let writes =
        [write("stored", stored, Change::Checkpoint(saved(b"new"))), write("ended", ended, Change::Remove)];
    assert!(matches!(
        fixture.write(writes.clone()).await[..],
        [WriteOutcome::Failed(_), WriteOutcome::Hidden(_)]
    ));
    assert!(fixture.open("ended").await.1.is_none() && fixture.open("new").await.1.is_none());
    assert_eq!(fixture.write([write("stored", stored, Change::List(None))]).await, [WriteOutcome::Stored]);
    fixture.store.heartbeat(&record("a"), &[]).await.unwrap();

    drop(other_program);
    assert_eq!(fixture.write(writes).await, [WriteOutcome::Stored, WriteOutcome::Stored]);
}

#[tokio::test]
async fn a_room_whose_last_write_has_ops_does_not_seem_to_have_ended_until_they_are_stored() {
    let fixture = Fixture::sqlite(EXPIRY);
    fixture.put_away("a", saved(b"one")).await;
    let last = RoomWrite {
        ops: vec![put_due("ann", None)],
        ..write("a", fixture.open("a").await.0, Change::Remove)
    };
    let other_program = fixture.database();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(matches!(fixture.write([last.clone()]).await[..], [WriteOutcome::Failed(_)]));
    assert!(fixture.checkpoint("a").await.is_some() && fixture.store.commit(Vec::new()).await.is_err());
    drop(other_program);
    assert_eq!(fixture.write([last]).await, [WriteOutcome::Stored]);
    assert!(fixture.checkpoint("a").await.is_none() && fixture.hero("ann").await.is_some());
}

#[tokio::test]
async fn a_file_of_version_1_gains_the_new_tables_and_one_of_a_newer_version_is_refused() {
    let mut fixture = Fixture::sqlite(EXPIRY);
    fixture.put_away("a", saved(b"one")).await;
    fixture.close();
    let version_1 = "DROP TABLE records; DROP TABLE scores; DROP TABLE increments; PRAGMA user_version = 1";
    fixture.database().execute_batch(version_1).unwrap();
    fixture.reopen().unwrap();
    assert!(fixture.commit([put_due("ann", None)]).await && fixture.checkpoint("a").await.unwrap() == b"one");
    assert_eq!(fixture.database().pragma_query_value(None, "user_version", |row| row.get(0)), Ok(2));
    fixture.database().pragma_update(None, "user_version", 3).unwrap();
    assert!(fixture.reopen().unwrap_err().0.contains("newer Tickwire"));
}

/// A store with 300 heroes, a score, and a room with an increment, of which `damage` has blanked the pages that it picks.
async fn damaged(damage: impl Fn(&[u8]) -> bool) -> (Fixture, Result<()>) {
    let mut fixture = Fixture::sqlite(EXPIRY);
    let heroes =
        (0..300).map(|id| put(&format!("user-{id:03}"), Expect::Absent, "s", &format!("\"gold {id:0200}\"")));
    fixture.store.commit(heroes.chain([score("b", "ann", 7, ScoreRule::Sum)]).collect()).await.unwrap();
    fixture.put_away("a", with_increment(1, b"whole", b"+increment")).await;
    fixture.close();
    let path = fixture.folder.path().join("rooms.sqlite");
    let mut pages = std::fs::read(&path).unwrap();
    pages.chunks_mut(4096).filter(|page| damage(page)).for_each(|page| page.fill(0));
    std::fs::write(&path, pages).unwrap();
    let opened = fixture.reopen();
    (fixture, opened)
}

fn has(page: &[u8], text: &str) -> bool {
    page.windows(text.len()).any(|part| part == text.as_bytes())
}

const TABLE_LEAF: u8 = 13;

#[tokio::test]
async fn a_record_on_a_damaged_page_is_marked_as_lost_and_the_others_are_kept() {
    let (fixture, opened) = damaged(|page| page[0] == TABLE_LEAF && has(page, "user-150")).await;
    opened.unwrap();
    let heroes = fixture.store.scan("hero", "", 999).await.unwrap();
    let lost = heroes.iter().filter(|hero| hero.stamp == "lost" && hero.value.contains("damaged")).count();
    assert!(heroes.len() == 300 && heroes[150].stamp == "lost" && lost < 30);
    assert_eq!(heroes.iter().filter(|hero| hero.value.contains("gold")).count(), 300 - lost);
    assert_eq!(
        (fixture.total("ann").await, fixture.checkpoint("a").await.unwrap()),
        (7, b"whole+increment".into())
    );
}

#[tokio::test]
async fn damage_to_the_index_costs_nothing_and_damage_that_hides_who_was_lost_is_refused() {
    let (fixture, opened) = damaged(|page| page[0] != TABLE_LEAF && has(page, "user-150")).await;
    opened.unwrap();
    assert_eq!(
        fixture.store.scan("hero", "", 999).await.unwrap().iter().filter(|hero| hero.stamp == "s").count(),
        300
    );
    assert!(
        damaged(|page| has(page, "user-150")).await.1.unwrap_err().0.contains("restore it from a backup")
    );
}

#[tokio::test]
async fn a_room_whose_increment_was_lost_does_not_go_back_to_before_it() {
    let (fixture, opened) = damaged(|page| has(page, "+increment")).await;
    opened.unwrap();
    assert_eq!(fixture.checkpoint("a").await.unwrap(), b"");
    assert_eq!(
        fixture.database().query_row("SELECT checkpoint FROM unloadable", [], |row| row.get(0)),
        Ok(b"whole".to_vec())
    );
}
