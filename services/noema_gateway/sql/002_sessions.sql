-- The console's sessions and one-time links. A row is of no use without the secret that names it.
CREATE TABLE sessions (
    hash bytea PRIMARY KEY,
    kind text NOT NULL,
    sealed bytea NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE INDEX ON sessions (expires_at);
