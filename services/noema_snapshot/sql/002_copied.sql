-- How far the second copy has come. Without this, one that has lost its last commits would look
-- like one that has yet to take them.
CREATE TABLE copied (through bigint NOT NULL);
REVOKE INSERT, DELETE ON copied FROM noema_snapshot;
INSERT INTO copied SELECT coalesce(max(seq), 0) FROM commits;

CREATE FUNCTION note_copied() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE copied SET through = greatest(through, (SELECT max(seq) FROM commits));
    RETURN NULL;
END
$$;

CREATE TRIGGER copy_grows AFTER INSERT ON commits
    FOR EACH STATEMENT EXECUTE FUNCTION note_copied();
