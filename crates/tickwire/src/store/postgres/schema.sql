-- Times are milliseconds of Unix time on this server's clock. Text is escaped as `text.rs` says.

CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql STABLE
    AS 'SELECT floor(extract(epoch FROM statement_timestamp()) * 1000)::bigint';

-- One row. Until `left_until` a node that has left counts as heard, and until `healing_until` no room changes hands.
CREATE TABLE cluster (
    layout integer NOT NULL,
    left_until bigint NOT NULL DEFAULT 0,
    healing_until bigint NOT NULL DEFAULT 0
);

CREATE TABLE nodes (
    id text PRIMARY KEY,
    record text NOT NULL,
    lease_ends bigint NOT NULL,
    -- When a node whose lease has run out was last known of.
    missing_since bigint
);

-- The epoch at which a room was last taken from each node.
CREATE TABLE replaced (
    node text PRIMARY KEY,
    epoch bigint NOT NULL
);

-- The writes of one transaction whose ops were applied, and whose answers their node may not have had.
CREATE TABLE receipts (
    node text NOT NULL,
    sequences bigint[] NOT NULL,
    written bigint NOT NULL
);

CREATE TABLE rooms (
    game text COLLATE "C",
    id text COLLATE "C",
    owner text,
    epoch bigint NOT NULL DEFAULT 0,
    -- The last epoch that was released or removed.
    ended bigint,
    -- The epoch and sequence of the write that brought the checkpoint.
    saved_in bigint,
    saved_at bigint,
    is_final boolean NOT NULL DEFAULT false,
    -- Whether it counts against its game's quota.
    is_persistent boolean NOT NULL DEFAULT false,
    expires bigint,
    -- When it must be loaded if it has no owner.
    due bigint,
    -- When a row with no checkpoint goes.
    forget_at bigint,
    base text,
    checkpoint bytea,
    increment bytea NOT NULL DEFAULT '',
    PRIMARY KEY (game, id)
) WITH (fillfactor = 70);
-- To compress a large world would take longer than to write it.
ALTER TABLE rooms ALTER checkpoint SET STORAGE EXTERNAL, ALTER increment SET STORAGE EXTERNAL;
CREATE INDEX ON rooms (game, due) WHERE due IS NOT NULL;
CREATE INDEX ON rooms (forget_at) WHERE forget_at IS NOT NULL;
CREATE INDEX ON rooms (game) WHERE is_persistent;

CREATE TABLE unloadable (
    game text COLLATE "C",
    id text COLLATE "C",
    epoch bigint,
    checkpoint bytea NOT NULL,
    PRIMARY KEY (game, id, epoch)
);

-- A public room has a row for each of its terms, and one with the empty term, which alone has its listing.
CREATE TABLE listings (
    game text COLLATE "C",
    id text COLLATE "C",
    term text COLLATE "C",
    rank bigint NOT NULL,
    node text NOT NULL,
    listing text,
    PRIMARY KEY (game, id, term)
);
CREATE INDEX ON listings (game, term, rank, id);
CREATE INDEX ON listings (node);

CREATE TABLE logs (
    name text PRIMARY KEY,
    edition text NOT NULL,
    length bigint NOT NULL,
    expires bigint NOT NULL
);

CREATE TABLE log_lines (
    name text REFERENCES logs ON DELETE CASCADE,
    edition text,
    number bigint,
    line text NOT NULL,
    PRIMARY KEY (name, edition, number)
);

-- `json` keeps a value's text as it is, which `jsonb` does not.
CREATE TABLE records (
    collection text COLLATE "C",
    id text COLLATE "C",
    stamp text NOT NULL,
    due bigint,
    value json NOT NULL,
    long_id text,
    PRIMARY KEY (collection, id)
) WITH (fillfactor = 70);
CREATE INDEX ON records (collection, due) WHERE due IS NOT NULL;

CREATE TABLE scores (
    board text COLLATE "C",
    user_id text COLLATE "C",
    name text NOT NULL,
    value bigint NOT NULL,
    long_id text,
    PRIMARY KEY (user_id, board)
);
CREATE INDEX ON scores (board, value, user_id);
