CREATE TABLE fleets (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    head_seq INTEGER NOT NULL DEFAULT 0,
    head_chain BLOB NOT NULL DEFAULT x''
);

CREATE TABLE entries (
    fleet INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    kind TEXT NOT NULL,
    agent TEXT,
    key TEXT,
    task TEXT,
    notable INTEGER NOT NULL,
    body TEXT NOT NULL,
    chain BLOB NOT NULL,
    PRIMARY KEY (fleet, seq)
) WITHOUT ROWID;

CREATE UNIQUE INDEX entries_by_key ON entries (fleet, key) WHERE key IS NOT NULL;
CREATE INDEX entries_by_task ON entries (fleet, task, seq) WHERE task IS NOT NULL;
CREATE INDEX entries_by_agent ON entries (fleet, agent, seq);
CREATE INDEX notable_entries ON entries (fleet, seq) WHERE notable;
CREATE INDEX notable_entries_by_agent ON entries (fleet, agent, seq) WHERE notable;

CREATE TABLE snapshots (
    fleet INTEGER PRIMARY KEY,
    seq INTEGER NOT NULL,
    stamp TEXT NOT NULL,
    body BLOB NOT NULL
);

CREATE TABLE records (
    fleet INTEGER NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (fleet, kind, key)
) WITHOUT ROWID;
