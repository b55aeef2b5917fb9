-- A cursor for each partition. `replica` has its lease, and `holder` is that replica's claim,
-- without which no row is written. The other partitions' rows start as copies of the first.
ALTER TABLE cursor
    ADD COLUMN partition integer PRIMARY KEY DEFAULT 0,
    ADD COLUMN replica text NOT NULL DEFAULT '';

CREATE TABLE replicas (
    id text COLLATE "C" PRIMARY KEY,
    renewed_at timestamptz NOT NULL
);
