CREATE TABLE commits (
    mind text COLLATE "C" NOT NULL,
    seq bigint NOT NULL UNIQUE,
    subject text NOT NULL,
    attempt text,
    data bytea NOT NULL,
    hash bytea NOT NULL,
    PRIMARY KEY (mind, seq)
);
REVOKE UPDATE, DELETE ON commits FROM noema_snapshot;

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the stored history cannot be changed (% refused)', TG_OP;
END
$$;

CREATE TRIGGER history_is_immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON commits
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
-- Also in a session that has set session_replication_role.
ALTER TABLE commits ENABLE ALWAYS TRIGGER history_is_immutable;
