-- What this service held for a mind at a snapshot's position. With no checksum, it is being made.
CREATE TABLE archives (
    mind text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    attempt text NOT NULL,
    records bigint,
    checksum text,
    parts integer,
    PRIMARY KEY (mind, position)
);

CREATE TABLE archive_parts (
    mind text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    part integer NOT NULL,
    lines text NOT NULL,
    PRIMARY KEY (mind, position, part),
    FOREIGN KEY (mind, position) REFERENCES archives ON DELETE CASCADE
);
