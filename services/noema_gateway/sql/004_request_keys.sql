-- Idempotency-Keys whose request, or whose answer, the log does not hold.
CREATE TABLE request_keys (
    id text PRIMARY KEY,
    fingerprint text NOT NULL,
    note json NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE INDEX ON request_keys (expires_at);
