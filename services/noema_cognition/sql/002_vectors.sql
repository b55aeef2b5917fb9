-- A cache: a mind's memories are embedded in order, from its last row here.
CREATE TABLE vectors (
    mind text COLLATE "C" NOT NULL,
    -- The model's name and a digest of its weights.
    model text COLLATE "C" NOT NULL,
    seq bigint NOT NULL,
    id text COLLATE "C" NOT NULL,
    -- Of unit length, as little-endian 16-bit floats.
    vector bytea NOT NULL,
    PRIMARY KEY (mind, model, seq, id)
);
