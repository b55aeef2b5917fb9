-- Written in one transaction with the keys that it destroys.
CREATE TABLE ledger (
    redaction_id text NOT NULL,
    round integer NOT NULL,
    entry json NOT NULL,
    PRIMARY KEY (redaction_id, round)
);
REVOKE INSERT ON ledger FROM noema_perception, noema_cognition, noema_volition, noema_policy,
    noema_executor, noema_gateway;
GRANT UPDATE (keys) ON key_blocks TO noema_snapshot;
