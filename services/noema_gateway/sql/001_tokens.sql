-- The log knows a caller by `id` alone, so the name can be erased.
CREATE TABLE callers (
    name text PRIMARY KEY,
    id text NOT NULL UNIQUE
);

CREATE TABLE tokens (
    id text PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    name text NOT NULL REFERENCES callers,
    role text NOT NULL,
    -- NULL means every mind.
    minds text[],
    relay boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    revoked_at timestamptz
);
