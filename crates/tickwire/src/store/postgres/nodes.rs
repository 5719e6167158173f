//! Leases and claims. Each call is one round trip, so a node that stalls holds no lock.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::pool::Parameters;
use super::text::escape;
use super::{BULK_DEADLINE, PostgresStore, signed};
use crate::store::ownership::{Handed, Handover, MISSING_FOR, NodeLease, Registry, Standing, VANISHED_FOR};
use crate::store::{
    Membership, NodeRecord, Result, RoomKey, StoredCheckpoint, TOMBSTONE, json, milliseconds, parse_all,
};

/// Whether no node has renewed its lease, or left, within half of one. `$1` is the length of a lease.
macro_rules! nobody_was_heard {
    () => {
        "(left_until <= now_ms() AND NOT EXISTS (SELECT FROM nodes WHERE lease_ends >= now_ms() + $1::bigint / 2))"
    };
}

const BEGIN_HEALING: &str =
    concat!("UPDATE cluster SET healing_until = now_ms() + $1 WHERE ", nobody_was_heard!());
const RENEW: &str = "
    WITH renewed AS (
        INSERT INTO nodes VALUES ($1, $2, now_ms() + $3)
        ON CONFLICT (id) DO UPDATE SET record = $2, lease_ends = excluded.lease_ends, missing_since = NULL)
    SELECT FROM nodes WHERE id = $1 AND lease_ends > now_ms()";
const NOTE_MISSING: &str = "
    UPDATE nodes SET missing_since = now_ms() WHERE id IN (
        SELECT id FROM nodes WHERE lease_ends <= now_ms() AND missing_since IS NULL FOR UPDATE SKIP LOCKED)";
const NOTE_CUT_OFF: &str = "
    INSERT INTO nodes SELECT id, record, 0, now_ms() FROM unnest($1::text[], $2::text[]) AS node (id, record) ORDER BY id
    ON CONFLICT (id) DO UPDATE SET missing_since = now_ms() WHERE nodes.lease_ends <= now_ms()";
const MEMBERS: &str = "SELECT record, lease_ends > now_ms() FROM nodes";

/// Ends the transactions of nodes that have stalled or been cut off in the middle of one, whose locks would keep others from
/// taking their rooms.
const END_STALLED: &str = "
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN nodes ON application_name = 'tickwire ' || nodes.id
    WHERE usename = current_user AND pid <> pg_backend_pid() AND xact_start < statement_timestamp()
        - interval '1 millisecond' * CASE WHEN lease_ends <= now_ms() THEN $1::bigint ELSE $2::bigint END";
/// Each part is bounded, and waits for no lock.
const SWEEP: &str = "
    WITH tombstones AS (
        DELETE FROM rooms WHERE (game, id) IN (
            SELECT game, id FROM rooms WHERE forget_at < now_ms() AND checkpoint IS NULL LIMIT 500 FOR UPDATE SKIP LOCKED)
    ), ghosts AS (
        DELETE FROM listings WHERE (game, id, term) IN (
            SELECT game, listings.id, term FROM nodes JOIN listings ON node = nodes.id WHERE lease_ends <= now_ms()
            LIMIT 5000 FOR UPDATE OF listings SKIP LOCKED)
    ), silent AS (
        DELETE FROM nodes WHERE id IN (SELECT id FROM nodes WHERE missing_since < now_ms() - $1 FOR UPDATE SKIP LOCKED)
    ), old_logs AS (
        DELETE FROM logs WHERE name IN (SELECT name FROM logs WHERE expires < now_ms() LIMIT 50 FOR UPDATE SKIP LOCKED)
    ), old_receipts AS (
        DELETE FROM receipts WHERE ctid = ANY (ARRAY(SELECT ctid FROM receipts WHERE written < now_ms() - $2 FOR UPDATE SKIP LOCKED))
    )
    DELETE FROM replaced WHERE node IN (SELECT node FROM replaced WHERE epoch < now_ms() - $2 FOR UPDATE SKIP LOCKED)";
const LEAVE: &str = "
    WITH node AS (DELETE FROM nodes WHERE id = $1), listed AS (DELETE FROM listings WHERE node = $1)
    UPDATE cluster SET left_until = now_ms() + $2";

const LOOK: &str = concat!(
    "SELECT now_ms(), owner, coalesce(epoch, 0), checkpoint IS NOT NULL,
        EXISTS (SELECT FROM nodes WHERE id = $4 AND lease_ends > now_ms()),
        holder.lease_ends - now_ms(), holder.record, candidate.lease_ends - now_ms(), candidate.record,
        healing_until > now_ms() OR ",
    nobody_was_heard!(),
    ", CASE WHEN $6 AND (owner = $4 OR (holder.lease_ends > now_ms()) IS NOT TRUE) THEN checkpoint || increment END
    FROM cluster
    LEFT JOIN rooms ON game = $2 AND rooms.id = $3
    LEFT JOIN nodes AS holder ON holder.id = owner
    LEFT JOIN nodes AS candidate ON candidate.id = $5"
);
const MAKE_ROW: &str =
    "INSERT INTO rooms (game, id, forget_at) VALUES ($1, $2, now_ms() + $3) ON CONFLICT DO NOTHING";
/// Those who count a game's persistent rooms take turns.
const AWAIT_TURN: &str = "SELECT pg_advisory_xact_lock(hashtext(current_schema()), hashtext($1)) WHERE $2";
const HAND_OVER: &str = "
    WITH before AS (
        SELECT is_final AS was_final, is_persistent AS was_counted,
            (owner, epoch, checkpoint IS NOT NULL) IS NOT DISTINCT FROM ($3::text, $4::bigint, $5::boolean)
            AND EXISTS (SELECT FROM nodes WHERE id = $6 AND lease_ends > now_ms())
            AND NOT EXISTS (SELECT FROM nodes WHERE id = $7 AND lease_ends > now_ms()) AS is_as_seen
        FROM rooms WHERE game = $1 AND id = $2 FOR UPDATE
    ), taken AS (
        UPDATE rooms SET owner = $8, epoch = $9, is_final = is_final AND $8 <> $6,
            is_persistent = is_persistent OR $10::bigint IS NOT NULL,
            forget_at = CASE WHEN NOT $5 THEN now_ms() + $11 END
        FROM before WHERE game = $1 AND id = $2 AND is_as_seen AND CASE WHEN $10::bigint IS NULL OR was_counted THEN true
            ELSE (SELECT count(*) FROM rooms WHERE game = $1 AND is_persistent) < $10 END
        RETURNING true AS is_taken, CASE WHEN $8 = $6 THEN checkpoint || increment END AS bytes, expires < now_ms() AS expired
    ), noted AS (
        INSERT INTO replaced SELECT $7, $9 FROM taken WHERE $7 IS NOT NULL
        ON CONFLICT (node) DO UPDATE SET epoch = greatest(replaced.epoch, $9)
    )
    SELECT is_as_seen, is_taken IS TRUE, bytes, was_final, expired IS TRUE FROM before LEFT JOIN taken ON true";

impl PostgresStore {
    pub(super) async fn renew(&self, node: &NodeRecord, cut_off: &[NodeRecord]) -> Result<Membership> {
        let (lease, record) = (signed(milliseconds(self.lease)), json(node));
        let (ids, records): (Vec<_>, Vec<_>) = cut_off.iter().map(|node| (&node.id, json(node))).unzip();
        let statements: [(_, Parameters<'_>); _] = [
            (BEGIN_HEALING, &[&lease]),
            (RENEW, &[&self.node, &record, &lease]),
            (NOTE_MISSING, &[]),
            (NOTE_CUT_OFF, &[&ids, &records]),
            (MEMBERS, &[]),
        ];
        let rows = self.pulse.run(&statements).await?;
        self.tidy();
        let members = |has_lease: bool| {
            parse_all(
                rows[4]
                    .iter()
                    .filter(|row| row.get::<_, bool>(1) == has_lease)
                    .map(|row| row.get::<_, &str>(0)),
            )
        };
        Ok(Membership { nodes: members(true), missing: members(false), lapsed: rows[1].is_empty() })
    }

    /// Does what Redis does by expiry, away from the heartbeat.
    fn tidy(&self) {
        let times = [self.lease / 2, BULK_DEADLINE, MISSING_FOR, VANISHED_FOR];
        let ([stalled, abandoned, missing, vanished], chores) =
            (times.map(milliseconds).map(signed), Arc::clone(&self.chores));
        tokio::spawn(async move {
            let statements: [(_, Parameters<'_>); _] =
                [(SWEEP, &[&missing, &vanished]), (END_STALLED, &[&stalled, &abandoned])];
            if let Err(error) = chores.run(&statements).await {
                tracing::debug!("the store was not tidied: {error}");
            }
        });
    }

    pub(super) async fn give_up_lease(&self) {
        // If this fails, the lease runs out by itself.
        let _ = self.pulse.query(LEAVE, &[&self.node, &signed(milliseconds(self.lease / 2))]).await;
    }
}

#[async_trait]
impl Registry for PostgresStore {
    fn node(&self) -> (&str, Duration) {
        (&self.node, self.lease)
    }

    async fn look(&self, key: &RoomKey, candidate: Option<&str>, with_checkpoint: bool) -> Result<Standing> {
        let (lease, game, id) = (signed(milliseconds(self.lease)), escape(&key.game), escape(&key.id));
        let rows =
            self.control.query(LOOK, &[&lease, &game, &id, &self.node, &candidate, &with_checkpoint]).await?;
        let row = self.only(&rows)?;
        let lease = |column: usize| {
            let left = row.get::<_, Option<i64>>(column).filter(|&left| left > 0)?;
            Some(NodeLease { left: left.cast_unsigned(), node: row.get(column + 1) })
        };
        Ok(Standing {
            now: row.get::<_, i64>(0).cast_unsigned(),
            owner: row.get(1),
            epoch: row.get::<_, i64>(2).max(0).cast_unsigned(),
            is_stored: row.get(3),
            has_own_lease: row.get(4),
            owners_lease: lease(5),
            owner_is_remembered: row.get::<_, Option<&str>>(6).is_some(),
            candidates_lease: lease(7),
            is_healing: row.get(9),
            checkpoint: row.get(10),
        })
    }

    async fn hand_over(
        &self,
        Handover { key, seen, from, to, epoch, quota }: Handover<'_>,
    ) -> Result<Handed> {
        let (game, id, tombstone) = (escape(&key.game), escape(&key.id), signed(milliseconds(TOMBSTONE)));
        let (old_epoch, epoch, quota) = (signed(seen.epoch), signed(epoch), quota.map(signed));
        let statements: [(_, Parameters<'_>); _] = [
            ("BEGIN", &[]),
            (AWAIT_TURN, &[&game, &quota.is_some()]),
            (MAKE_ROW, &[&game, &id, &tombstone]),
            (
                HAND_OVER,
                &[
                    &game,
                    &id,
                    &seen.owner,
                    &old_epoch,
                    &seen.is_stored,
                    &self.node,
                    &from,
                    &to,
                    &epoch,
                    &quota,
                    &tombstone,
                ],
            ),
            ("COMMIT", &[]),
        ];
        let rows = self.control.run(&statements).await?;
        Ok(match rows[3].first().filter(|row| row.get(0)) {
            None => Handed::Changed,
            Some(row) if !row.get::<_, bool>(1) => Handed::OverQuota,
            Some(row) => {
                let checkpoint =
                    |bytes| StoredCheckpoint { bytes, is_final: row.get(3), expired: row.get(4) };
                Handed::Over(row.get::<_, Option<Vec<u8>>>(2).map(checkpoint))
            }
        })
    }
}
