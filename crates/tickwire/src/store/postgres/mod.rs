//! The store of a cluster, in Postgres. `schema.sql` has the tables.
//!
//! A commit that holds a checkpoint, a record or a score waits for the disk. Leases, claims, listings and logs do not: a
//! crash that loses the last of those loses nothing that their nodes do not say again.

mod archive;
mod nodes;
mod ops;
mod pool;
mod records;
mod rooms;
mod setup;
mod text;
mod topics;
mod transaction;
mod url;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio_postgres::Row;

use self::pool::{Endpoint, Failure, Pool, Purpose, Session};
use self::text::{escape, key, unescape};
use self::transaction::{Item, Writer};
use super::group_commit::GroupCommit;
use super::sending::{Recipient, Sender, Sent};
use super::{
    BULK_DEADLINE, Change, Claim, ClaimRequest, DUE_AGAIN, DUE_AT_ONCE, ListingPage, LogTail, LogVersion,
    Membership, NodeRecord, OwnNode, Result, RoomKey, RoomWrite, Store, Takeover, Term, WriteOutcome,
    local_ip_towards, milliseconds, ownership, parse_all, signed,
};

const DUE: &str = "
    UPDATE rooms SET due = now_ms() + $4 WHERE game = $1 AND id = ANY (ARRAY(
        SELECT id FROM rooms WHERE game = $1 AND due <= now_ms() AND checkpoint IS NOT NULL
            AND NOT EXISTS (SELECT FROM nodes WHERE nodes.id = owner AND owner <> $2 AND lease_ends > now_ms())
        ORDER BY due LIMIT $3 FOR UPDATE SKIP LOCKED))
    RETURNING id";
/// A term that a thousand rooms have is common enough not to count further.
const LISTINGS: &str = "
    SELECT (SELECT listing FROM listings WHERE (game, id, term) = ($1, page.id, '')) FROM (
        SELECT id, rank FROM listings WHERE game = $1 AND term = coalesce((
            SELECT wanted FROM unnest($2::text[]) WITH ORDINALITY AS terms (wanted, number)
            ORDER BY (SELECT count(*) FROM (SELECT FROM listings WHERE game = $1 AND term = wanted LIMIT 1000) AS few), number
            LIMIT 1), '')
        AND node = ANY (ARRAY(SELECT id FROM nodes WHERE lease_ends > now_ms())) IS TRUE
        ORDER BY rank, id OFFSET $3 LIMIT $4) AS page
    ORDER BY rank, id";
const READ_LOG: &str = "
    SELECT now_ms(), coalesce(edition, ''), coalesce(length, 0), ARRAY(
        SELECT line FROM log_lines WHERE name = $1 AND edition = logs.edition
        AND number > CASE WHEN logs.edition = $2 THEN $3::bigint ELSE 0 END ORDER BY number)
    FROM (SELECT) AS always LEFT JOIN logs ON name = $1";
/// A log that nobody adds to goes after a minute.
const APPEND_LOG: &str = "
    WITH begun AS (
        INSERT INTO logs SELECT $1, $4, $5, now_ms() + 60000 WHERE $3::bigint = 0 ON CONFLICT DO NOTHING RETURNING name
    ), extended AS (
        UPDATE logs SET edition = $4, length = $5, expires = now_ms() + 60000
        WHERE name = $1 AND edition = $2 AND length = $3 RETURNING name
    ), older AS (
        DELETE FROM log_lines WHERE name = $1 AND edition = $2 AND $2 <> $4 AND EXISTS (TABLE extended)
    )
    INSERT INTO log_lines SELECT name, $4, $5, $6 FROM (TABLE begun UNION ALL TABLE extended) AS log RETURNING name";

pub(super) struct PostgresStore {
    endpoint: Arc<Endpoint>,
    /// Heartbeats, which double as the subscription's keep-alive.
    pulse: Arc<Pool>,
    /// Claims, listings, logs and topics.
    control: Arc<Pool>,
    /// Checkpoints, records and scores, which may be large and must not hold up the others.
    bulk: Arc<Pool>,
    chores: Arc<Pool>,
    writer: Arc<Writer>,
    sender: Sender,
    commits: GroupCommit,
    node: String,
    lease: Duration,
}

impl PostgresStore {
    /// Connects on first use.
    pub fn new(
        url: &str,
        schema: &str,
        OwnNode { node, lease, expiry, subscriber }: OwnNode,
    ) -> Result<Self> {
        setup::check_schema(schema)?;
        let (mut config, tls) = url::parse(url)?;
        // Other nodes find this one's transactions by the name.
        config.application_name(format!("tickwire {node}"));
        let endpoint = Arc::new(Endpoint { config, tls, schema: schema.to_owned() });
        let fleeting =
            |connections, deadline| Purpose { connections, deadline, is_durable: false, subscriber: None };
        let pool = |purpose| Pool::new(&endpoint, purpose);
        let bulk = pool(Purpose { is_durable: true, ..fleeting(4, BULK_DEADLINE) });
        let writer = Arc::new(Writer::new(endpoint.clone(), node.clone(), expiry));
        let shared = (writer.clone(), bulk.clone());
        let commits = GroupCommit::start(move |group| {
            let (writer, bulk) = shared.clone();
            async move { writer.commit(&bulk, &group).await }
        });
        Ok(Self {
            pulse: pool(Purpose { subscriber: Some(subscriber), ..fleeting(1, lease / 2) }),
            // No longer than a lease, within which no other node can have taken a claimed room.
            control: pool(fleeting(3, lease * 3 / 4)),
            chores: pool(fleeting(1, lease.min(BULK_DEADLINE))),
            bulk,
            endpoint,
            writer,
            sender: Sender::default(),
            commits,
            node,
            lease,
        })
    }

    /// The row of a statement that gives one unless the tables have been tampered with.
    fn only<'a>(&self, rows: &'a [Row]) -> Result<&'a Row> {
        rows.first().ok_or_else(|| {
            self.endpoint.error(Failure::Other("the table `cluster` has lost its row".to_owned()))
        })
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn check(&self) -> Result<()> {
        let schema = &self.endpoint.schema;
        let prepare =
            |mut session: Session| async move { Ok((setup::prepare(&mut session, schema).await?, session)) };
        match self.bulk.attempt(prepare).await {
            Ok(None) => self.pulse.warm_up().await.map_err(|failure| self.endpoint.error(failure)),
            Ok(Some(fault)) => Err(self.endpoint.error(Failure::Other(fault))),
            Err(failure) => Err(self.endpoint.error(setup::explain(failure, schema))),
        }
    }

    fn local_ip(&self) -> Option<IpAddr> {
        self.endpoint.address().and_then(|(host, port)| local_ip_towards(host, port))
    }

    async fn heartbeat(&self, node: &NodeRecord, cut_off: &[NodeRecord]) -> Result<Membership> {
        self.renew(node, cut_off).await
    }

    async fn leave(&self) -> Result<()> {
        self.give_up_lease().await;
        Ok(())
    }

    async fn claim(&self, request: ClaimRequest<'_>) -> Result<(Claim, Option<Takeover>)> {
        ownership::claim(self, request).await
    }

    async fn peek(&self, key: &RoomKey, cleared: &[String]) -> Result<Option<Vec<u8>>> {
        ownership::peek(self, key, cleared).await
    }

    async fn due(&self, game: &str) -> Result<Vec<String>> {
        let (count, again) = (signed(DUE_AT_ONCE), signed(milliseconds(DUE_AGAIN)));
        let rows = self.control.query(DUE, &[&escape(game), &self.node, &count, &again]).await?;
        Ok(rows.iter().map(|row| unescape(row.get(0))).collect())
    }

    async fn write(&self, writes: Arc<[RoomWrite]>) -> Result<Vec<WriteOutcome>> {
        self.sender.send(self, &writes).await
    }

    async fn listings(&self, game: &str, terms: &[Term], offset: usize, count: usize) -> Result<ListingPage> {
        let terms: Vec<String> = terms.iter().map(Term::to_string).collect();
        let rows =
            self.control.query(LISTINGS, &[&escape(game), &terms, &signed(offset), &signed(count)]).await?;
        let rooms = parse_all(rows.iter().filter_map(|row| row.get::<_, Option<&str>>(0)));
        Ok(ListingPage { next: (rows.len() == count).then_some(offset + count), rooms })
    }

    async fn read_log(&self, name: &str, known: &LogVersion) -> Result<LogTail> {
        let rows = self.control.query(READ_LOG, &[&key(name), &known.edition, &signed(known.lines)]).await?;
        let row = self.only(&rows)?;
        let version = LogVersion { edition: row.get(1), lines: row.get::<_, i64>(2).try_into().unwrap_or(0) };
        let lines = row.get::<_, Vec<&str>>(3).into_iter().map(unescape).collect();
        Ok(LogTail { lines, version, now: row.get::<_, i64>(0).cast_unsigned() })
    }

    async fn append_log(&self, name: &str, from: &LogVersion, to: &LogVersion, line: String) -> Result<bool> {
        let (name, old_length, length, line) =
            (key(name), signed(from.lines), signed(to.lines), escape(&line));
        let added = self
            .control
            .query(APPEND_LOG, &[&name, &from.edition, &old_length, &to.edition, &length, &line])
            .await?;
        Ok(!added.is_empty())
    }

    async fn publish(&self, message: Vec<u8>) -> Result<()> {
        let notify = "SELECT pg_notify($1, part) FROM unnest($2::text[]) AS part";
        self.control.query(notify, &[&self.endpoint.schema, &topics::split(&message)]).await.map(drop)
    }
}

#[async_trait]
impl Recipient for PostgresStore {
    async fn receive(&self, writes: &[Sent<'_>], settled: &[u64]) -> Result<Vec<Option<WriteOutcome>>> {
        let only_lists = writes
            .iter()
            .all(|Sent { write, .. }| matches!(write.change, Change::List(_)) && write.ops.is_empty());
        let items: Vec<Item<'_>> =
            writes.iter().map(|sent| Item { room: Some(sent), ops: &sent.write.ops }).collect();
        self.writer.write(if only_lists { &self.control } else { &self.bulk }, &items, settled).await
    }
}
