//! Makes the tables, and tells a Postgres that cannot be trusted with a game from one that can.

use super::pool::{Failure, Outcome, Session};
use crate::store::StoreError;

/// The stores' layouts share their numbers, and this one began with 2.
const LAYOUT: i32 = 2;
const OLDEST_VERSION: i32 = 13_00_00;

/// Gives what is wrong with this Postgres, if anything is.
pub(super) async fn prepare(session: &mut Session, schema: &str) -> Outcome<Option<String>> {
    let facts = "SELECT current_setting('server_version_num')::integer, current_setting('server_version'),
        current_setting('server_encoding'), current_setting('fsync') = 'on', current_schema() IS NOT NULL,
        to_regclass('cluster') IS NOT NULL";
    // Nodes that start together make the tables once.
    session.script(&format!("SELECT pg_advisory_lock(hashtext('tickwire {schema}'))")).await?;
    let facts = session.query(facts, &[]).await?.remove(0);
    let (version, encoding): (&str, &str) = (facts.try_get(1)?, facts.try_get(2)?);
    if facts.try_get::<_, i32>(0)? < OLDEST_VERSION {
        return Ok(Some(format!("it is version {version}; Tickwire needs Postgres 13 or later")));
    }
    if encoding != "UTF8" {
        return Ok(Some(format!("the database's encoding is {encoding}; create one with ENCODING 'UTF8'")));
    }
    if !facts.try_get::<_, bool>(3)? {
        tracing::warn!("Postgres has fsync off, so a power cut can lose what it has stored");
    }
    if !facts.try_get::<_, bool>(5)? {
        // A role may own its schema and still have no right to create one.
        let create = if facts.try_get(4)? { String::new() } else { format!("CREATE SCHEMA \"{schema}\";") };
        let tables = include_str!("schema.sql");
        session.script(&format!("{create} {tables} INSERT INTO cluster (layout) VALUES ({LAYOUT})")).await?;
    }
    let layout = session.query("SELECT coalesce(max(layout), 0) FROM cluster", &[]).await?.remove(0);
    session.script("SELECT pg_advisory_unlock_all()").await?;
    let newer = "it was written by a newer Tickwire; upgrade, or choose another --postgres-schema";
    Ok((layout.try_get::<_, i32>(0)? > LAYOUT).then(|| newer.to_owned()))
}

/// Adds the cure to an error at the start.
pub(super) fn explain(failure: Failure, schema: &str) -> Failure {
    let (Failure::Refused(cause) | Failure::Other(cause)) = &failure else { return failure };
    let says = |words: &str| cause.to_lowercase().contains(words);
    let cure = if says("certificate") {
        "to trust a certificate of your own, add sslrootcert=FILE to the URL".to_owned()
    } else if says("not support tls") {
        "turn on its `ssl` setting, or write sslmode=disable in the URL".to_owned()
    } else if says("password") || says("pg_hba") {
        "correct the user and password in --postgres, or let them in through pg_hba.conf".to_owned()
    } else if says("not allow writes") {
        "it is a replica; give --postgres the primary's address".to_owned()
    } else if says("permission denied") {
        format!("have an administrator run CREATE SCHEMA \"{schema}\" AUTHORIZATION and this user's name")
    } else if says("database") && says("does not exist") {
        "create it, or correct --postgres".to_owned()
    } else if says("already exists") || says("does not exist") {
        format!("the schema {schema} holds another program's tables; choose another --postgres-schema")
    } else {
        "start it, or correct --postgres".to_owned()
    };
    Failure::Other(format!("{cause}; {cure}"))
}

/// The name goes into statements, and names the channel.
pub(super) fn check_schema(name: &str) -> Result<(), StoreError> {
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    match is_plain && (1..=63).contains(&name.len()) && !name.starts_with("pg_") {
        true => Ok(()),
        false => Err(StoreError(
            "--postgres-schema must be 1 to 63 of a-z, 0-9 and _, and not start with pg_".to_owned(),
        )),
    }
}
