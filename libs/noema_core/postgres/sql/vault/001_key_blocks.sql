-- 256 keys of 32 bytes each. A key is destroyed by overwriting it with zeros.
CREATE TABLE key_blocks (
    id text PRIMARY KEY,
    keys bytea NOT NULL,
    made_at timestamptz NOT NULL DEFAULT now()
);
ALTER TABLE key_blocks ALTER COLUMN keys SET STORAGE EXTERNAL;
