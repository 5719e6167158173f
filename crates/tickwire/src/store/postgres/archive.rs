//! Rooms as they lie in Postgres.

use std::time::Duration;

use async_trait::async_trait;
use tokio_postgres::Row;

use super::PostgresStore;
use super::text::{escape, key, unescape};
use crate::store::{Archive, Result, RoomEntry, RoomKey, StoredRoom, signed};

fn unsigned(row: &Row, column: usize) -> Option<u64> {
    row.get::<_, Option<i64>>(column).map(|number| number.max(0).cast_unsigned())
}

#[async_trait]
impl Archive for PostgresStore {
    async fn live_nodes(&self) -> Result<u64> {
        Ok(self.number("SELECT count(*) FROM nodes WHERE lease_ends > now_ms()", &[]).await?.unwrap_or(0))
    }

    async fn room_entries(&self) -> Result<Vec<RoomEntry>> {
        let select = "SELECT game, id, NULL FROM rooms WHERE checkpoint IS NOT NULL UNION ALL SELECT game, id, epoch FROM unloadable";
        let entry = |row: &Row| RoomEntry {
            key: RoomKey { game: unescape(row.get(0)), id: unescape(row.get(1)) },
            set_aside_in: unsigned(row, 2),
        };
        Ok(self.bulk.query(select, &[]).await?.iter().map(entry).collect())
    }

    async fn export_room(&self, RoomEntry { key, set_aside_in }: &RoomEntry) -> Result<Option<StoredRoom>> {
        let select = "
            SELECT epoch, checkpoint || increment, is_final, expires, due IS NOT NULL AND (due < expires) IS NOT FALSE
            FROM rooms WHERE game = $1 AND id = $2 AND $3::bigint IS NULL AND checkpoint IS NOT NULL
            UNION ALL SELECT epoch, checkpoint, false, NULL, false FROM unloadable WHERE game = $1 AND id = $2 AND epoch = $3";
        let rows = self
            .bulk
            .query(select, &[&escape(&key.game), &escape(&key.id), &set_aside_in.map(signed)])
            .await?;
        Ok(rows.first().map(|row| StoredRoom {
            epoch: unsigned(row, 0).unwrap_or(0),
            bytes: row.get(1),
            is_final: row.get(2),
            expires: unsigned(row, 3),
            unfinished: row.get(4),
        }))
    }

    async fn import_rooms(&self, rooms: Vec<(RoomEntry, StoredRoom)>) -> Result<()> {
        let insert = "
            WITH new AS (
                SELECT * FROM unnest($1::text[], $2::text[], $3::boolean[], $4::bigint[], $5::bytea[], $6::boolean[], $7::bigint[], $8::boolean[])
                AS new (game, id, is_set_aside, epoch, bytes, is_final, expires, unfinished)
            ), set_aside AS (INSERT INTO unloadable SELECT game, id, epoch, bytes FROM new WHERE is_set_aside)
            INSERT INTO rooms (game, id, epoch, checkpoint, is_final, expires, is_persistent, due)
            SELECT game, id, epoch, bytes, is_final, expires, expires IS NULL, CASE WHEN unfinished THEN now_ms() ELSE expires END
            FROM new WHERE NOT is_set_aside";
        let entries =
            rooms.iter().map(|(it, _)| (escape(&it.key.game), escape(&it.key.id), it.set_aside_in.is_some()));
        let (games, ids, set_aside): (Vec<_>, Vec<_>, Vec<_>) = entries.collect();
        let contents = rooms
            .iter()
            .map(|(_, it)| (signed(it.epoch), &it.bytes, it.is_final, it.expires.map(signed), it.unfinished));
        let (epochs, bytes, finals, expiries, unfinished): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            contents.collect();
        self.bulk
            .query(insert, &[&games, &ids, &set_aside, &epochs, &bytes, &finals, &expiries, &unfinished])
            .await
            .map(drop)
    }

    async fn clear_rooms(&self) -> Result<()> {
        self.bulk.query("TRUNCATE rooms, unloadable, listings", &[]).await.map(drop)
    }

    async fn waits(&self, collection: &str, ids: Vec<String>) -> Result<Vec<Option<Duration>>> {
        let select = "
            SELECT (SELECT due - now_ms() FROM records WHERE collection = $1 AND id = wanted)
            FROM unnest($2::text[]) WITH ORDINALITY AS ids (wanted, number) ORDER BY number";
        let ids: Vec<_> = ids.iter().map(|id| key(id)).collect();
        let rows = self.bulk.query(select, &[&escape(collection), &ids]).await?;
        Ok(rows.iter().map(|row| unsigned(row, 0).map(Duration::from_millis)).collect())
    }
}
