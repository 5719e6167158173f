//! The rooms' part of a transaction.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::Duration;

use tokio_postgres::Row;

use super::pool::{Failure, Outcome, Pipeline};
use super::text::{escape, unescape};
use crate::store::sending::Sent;
use crate::store::{Change, RoomKey, RoomWrite, WriteOutcome, json, milliseconds, signed};

/// A room that has no row, and is older than the last that was taken from this node, was taken too and has ended.
const MAKE_ROWS: &str = "
    INSERT INTO rooms (game, id, epoch, forget_at)
    SELECT game, id, coalesce((SELECT epoch FROM replaced WHERE node = $3), 0), now_ms() + $4
    FROM unnest($1::text[], $2::text[]) AS wanted (game, id)
    WHERE NOT EXISTS (SELECT FROM rooms WHERE (rooms.game, rooms.id) = (wanted.game, wanted.id))
    ORDER BY game, id ON CONFLICT DO NOTHING";
const LOCK: &str = "
    SELECT game, id, epoch, ended, saved_in, saved_at, base, checkpoint IS NOT NULL
    FROM unnest($1::text[], $2::text[]) AS wanted (game, id) JOIN rooms USING (game, id)
    ORDER BY game, id FOR UPDATE OF rooms";
const SET_ASIDE: &str = "
    INSERT INTO unloadable SELECT game, id, epoch, checkpoint || increment
    FROM unnest($1::text[], $2::text[]) AS wanted (game, id) JOIN rooms USING (game, id)
    WHERE checkpoint IS NOT NULL ON CONFLICT DO NOTHING";
/// A write that ends ownership raises the epoch, which refuses this owner's writes that are still on their way. Any other
/// says that the room is running, whatever a replica that fell behind remembers. A world that is released with no checkpoint
/// cannot be loaded, and is not due again until someone asks for it.
const UPDATE: &str = "
    UPDATE rooms SET
        owner = CASE WHEN NOT ends THEN $13 END,
        epoch = new.epoch + ends::integer,
        ended = CASE WHEN ends THEN new.epoch ELSE ended END,
        is_final = ends AND is_stored AND (saves OR is_final),
        is_persistent = CASE WHEN is_stored THEN persistent ELSE is_persistent AND NOT ends END,
        saved_in = CASE WHEN saves THEN new.epoch WHEN is_stored THEN saved_in END,
        saved_at = CASE WHEN saves THEN sequence WHEN is_stored THEN saved_at END,
        expires = CASE WHEN saves THEN now_ms() + lifetime WHEN is_stored THEN expires END,
        due = CASE WHEN unfinished THEN now_ms() WHEN saves THEN now_ms() + lifetime
            WHEN is_stored AND NOT (ends AND persistent) THEN due END,
        forget_at = CASE WHEN NOT is_stored THEN now_ms() + $14 END,
        base = CASE WHEN saves THEN new.base WHEN is_stored THEN rooms.base END,
        checkpoint = CASE WHEN is_stored THEN coalesce(whole, checkpoint) END,
        increment = CASE WHEN saves THEN new.increment WHEN is_stored THEN rooms.increment ELSE '' END
    FROM (
        SELECT *, increment IS NOT NULL AS saves FROM unnest(
            $1::text[], $2::text[], $3::bigint[], $4::bigint[], $5::boolean[], $6::boolean[], $7::boolean[], $8::boolean[],
            $9::bigint[], $10::text[], $11::bytea[], $12::bytea[]
        ) AS new (game, id, epoch, sequence, ends, persistent, is_stored, unfinished, lifetime, base, whole, increment)
    ) AS new
    WHERE (rooms.game, rooms.id) = (new.game, new.id)";
const UNLIST: &str = "
    DELETE FROM listings USING unnest($1::text[], $2::text[]) AS gone (game, id)
    WHERE (listings.game, listings.id) = (gone.game, gone.id)";
const LIST: &str = "
    INSERT INTO listings SELECT game, id, term, rank, $6, listing
    FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::text[]) AS new (game, id, term, rank, listing)
    ON CONFLICT DO NOTHING";

/// Rooms, as two columns.
#[derive(Default)]
pub(super) struct Keys<'a> {
    games: Vec<Cow<'a, str>>,
    ids: Vec<Cow<'a, str>>,
}

impl<'a> Keys<'a> {
    pub fn of(writes: impl Iterator<Item = &'a RoomWrite>) -> Self {
        let mut keys = Self::default();
        writes.for_each(|write| keys.push(&write.key));
        keys
    }

    fn push(&mut self, key: &'a RoomKey) {
        self.games.push(escape(&key.game));
        self.ids.push(escape(&key.id));
    }

    fn any(&self) -> bool {
        !self.ids.is_empty()
    }

    pub fn lock<'b>(
        &'b self,
        pipeline: &mut Pipeline<'b>,
        node: &'b String,
        tombstone: &'b i64,
    ) -> Option<usize> {
        pipeline.add(self.any(), MAKE_ROWS, &[&self.games, &self.ids, node, tombstone]);
        pipeline.add(self.any(), LOCK, &[&self.games, &self.ids])
    }
}

/// The columns of [`UPDATE`].
#[derive(Default)]
struct Updates<'a> {
    keys: Keys<'a>,
    epochs: Vec<i64>,
    sequences: Vec<i64>,
    ends: Vec<bool>,
    persistent: Vec<bool>,
    is_stored: Vec<bool>,
    unfinished: Vec<bool>,
    lifetimes: Vec<Option<i64>>,
    bases: Vec<Option<String>>,
    wholes: Vec<Option<&'a [u8]>>,
    increments: Vec<Option<&'a [u8]>>,
}

/// The columns of [`LIST`].
#[derive(Default)]
struct Listings<'a> {
    keys: Keys<'a>,
    terms: Vec<String>,
    ranks: Vec<i64>,
    bodies: Vec<Option<String>>,
}

/// The rows as they were locked, and the changes to them. A room is changed at most once.
pub(super) struct LockedRooms<'a> {
    locked: HashMap<RoomKey, &'a Row>,
    node: &'a str,
    expiry: Duration,
    set_aside: Keys<'a>,
    updates: Updates<'a>,
    unlisted: Keys<'a>,
    listed: Listings<'a>,
}

impl<'a> LockedRooms<'a> {
    pub fn new(rows: &'a [Row], node: &'a str, expiry: Duration) -> Self {
        let locked =
            rows.iter().map(|row| (RoomKey { game: unescape(row.get(0)), id: unescape(row.get(1)) }, row));
        let (set_aside, updates, unlisted, listed) = Default::default();
        Self { locked: locked.collect(), node, expiry, set_aside, updates, unlisted, listed }
    }

    /// The answer to a write that is not to be made.
    pub fn foregone(&self, &Sent { write, with_whole }: &Sent<'_>) -> Outcome<Option<Option<WriteOutcome>>> {
        // A tombstone can be swept away just before it is locked.
        let row = self.locked.get(&write.key).ok_or(Failure::Raced)?;
        let [current, ended, saved_in, saved_at] =
            [2, 3, 4, 5].map(|column| row.get::<_, Option<i64>>(column));
        let (epoch, sequence) = (Some(signed(write.epoch)), Some(signed(write.sequence)));
        // Those that are stored already had their answer lost, and have been made again or overtaken.
        Ok(if write.change.ends_ownership() && ended == epoch {
            Some(Some(WriteOutcome::Stored))
        } else if current > epoch {
            Some(Some(WriteOutcome::Superseded))
        } else if matches!(write.change, Change::Checkpoint(_)) && saved_in == epoch && saved_at >= sequence {
            Some(Some(WriteOutcome::Stored))
        } else {
            (!with_whole && row.get::<_, Option<String>>(6) != write.base()).then_some(None)
        })
    }

    pub fn change(&mut self, &Sent { write, with_whole }: &Sent<'a>) {
        let (RoomWrite { key, change, .. }, updates) = (write, &mut self.updates);
        let (saved, was_stored) = (change.saved(), self.locked[key].get(7));
        updates.keys.push(key);
        updates.epochs.push(signed(write.epoch));
        updates.sequences.push(signed(write.sequence));
        updates.ends.push(change.ends_ownership());
        updates.persistent.push(write.persistent);
        updates
            .is_stored
            .push(saved.is_some() || (was_stored && !matches!(change, Change::Remove | Change::SetAside)));
        updates.unfinished.push(saved.is_some_and(|saved| saved.unfinished));
        let expiring = saved.filter(|_| !write.persistent);
        updates.lifetimes.push(expiring.map(|saved| signed(milliseconds(self.expiry + saved.margin))));
        updates.bases.push(write.base());
        updates.wholes.push(saved.filter(|_| with_whole).map(|saved| &*saved.bytes));
        updates
            .increments
            .push(saved.map(|saved| saved.increment.as_ref().map_or(&[][..], |increment| &increment.bytes)));

        if matches!(change, Change::SetAside) {
            self.set_aside.push(key);
        }
        if change.ends_ownership() || matches!(change, Change::List(_)) {
            self.unlisted.push(key);
        }
        if let Change::List(Some(listed)) = change {
            let terms = listed.terms.iter().map(|term| (term.to_string(), None));
            for (term, body) in terms.chain([(String::new(), Some(json(listed)))]) {
                self.listed.keys.push(key);
                self.listed.terms.push(term);
                self.listed.ranks.push(listed.rank().into());
                self.listed.bodies.push(body);
            }
        }
    }

    pub fn store<'b>(&'b self, pipeline: &mut Pipeline<'b>, tombstone: &'b i64) {
        let Self { node, set_aside, updates, unlisted, listed, .. } = self;
        let Updates {
            keys,
            epochs,
            sequences,
            ends,
            persistent,
            is_stored,
            unfinished,
            lifetimes,
            bases,
            wholes,
            increments,
        } = updates;
        pipeline.add(set_aside.any(), SET_ASIDE, &[&set_aside.games, &set_aside.ids]);
        pipeline.add(
            keys.any(),
            UPDATE,
            &[
                &keys.games,
                &keys.ids,
                epochs,
                sequences,
                ends,
                persistent,
                is_stored,
                unfinished,
                lifetimes,
                bases,
                wholes,
                increments,
                node,
                tombstone,
            ],
        );
        pipeline.add(unlisted.any(), UNLIST, &[&unlisted.games, &unlisted.ids]);
        let Listings { keys, terms, ranks, bodies } = listed;
        pipeline.add(keys.any(), LIST, &[&keys.games, &keys.ids, terms, ranks, bodies, node]);
    }
}
