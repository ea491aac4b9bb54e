-- One row for each write that changed a replica count. docs/scaling-record.md explains the states.
CREATE TABLE scaling_records (
    id                TEXT PRIMARY KEY NOT NULL,
    server            TEXT NOT NULL,
    time              TEXT NOT NULL,    -- RFC 3339, UTC
    user              TEXT NOT NULL,
    command           TEXT NOT NULL,
    kind              TEXT NOT NULL,
    namespace         TEXT NOT NULL,
    name              TEXT NOT NULL,
    uid               TEXT NOT NULL,
    cluster           TEXT,             -- the Kafka that the nodes belong to
    component         TEXT NOT NULL,
    previous_replicas INTEGER NOT NULL,
    replicas          INTEGER NOT NULL,
    previous_node_ids TEXT NOT NULL,    -- JSON
    node_ids          TEXT NOT NULL,    -- JSON
    storage_before    TEXT,             -- JSON
    storage_after     TEXT,             -- JSON
    generation        INTEGER NOT NULL, -- the generation that the write produced
    state             TEXT NOT NULL,
    outcome           TEXT,
    undoes            TEXT              -- the id of the record that this one takes back
) STRICT;

CREATE INDEX scaling_records_by_server ON scaling_records (server, namespace);
