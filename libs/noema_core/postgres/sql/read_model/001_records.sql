-- `json` keeps the order of keys, so a loaded record equals the one that was folded.
CREATE TABLE records (
    mind text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    seq bigint NOT NULL,
    at timestamptz NOT NULL,
    live boolean NOT NULL,
    key text COLLATE "C",
    body json NOT NULL,
    PRIMARY KEY (mind, kind, id)
);
CREATE INDEX records_in_order ON records (mind, kind, seq);
CREATE INDEX records_live ON records (mind, kind) WHERE live;
CREATE INDEX records_by_key ON records (mind, kind, key) WHERE key IS NOT NULL;

CREATE TABLE minds (
    mind text COLLATE "C" PRIMARY KEY,
    wake_at timestamptz,
    fault text
);

CREATE TABLE cursor (
    position bigint NOT NULL,
    holder text NOT NULL
);
INSERT INTO cursor VALUES (0, '');
