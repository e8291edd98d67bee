CREATE TABLE fairmark_format (version integer NOT NULL);
INSERT INTO fairmark_format VALUES (0);

-- Text is compared by its bytes, which is quickest, and which no update of the system's locales can change.
CREATE TABLE fairmark_fleets (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    head_seq bigint NOT NULL DEFAULT 0,
    head_chain bytea NOT NULL DEFAULT ''
);

-- A body is text and not jsonb, because the chain covers its very bytes.
CREATE TABLE fairmark_entries (
    fleet integer NOT NULL,
    seq bigint NOT NULL,
    kind text COLLATE "C" NOT NULL,
    agent text COLLATE "C",
    key text COLLATE "C",
    task text COLLATE "C",
    notable boolean NOT NULL,
    body text COLLATE "C" NOT NULL,
    chain bytea NOT NULL,
    PRIMARY KEY (fleet, seq)
);

CREATE UNIQUE INDEX fairmark_entries_by_key ON fairmark_entries (key, fleet) WHERE key IS NOT NULL;
CREATE INDEX fairmark_entries_by_task ON fairmark_entries (fleet, task, seq) WHERE task IS NOT NULL;
CREATE INDEX fairmark_entries_by_agent ON fairmark_entries (fleet, agent, seq);
CREATE INDEX fairmark_notable_entries ON fairmark_entries (fleet, seq) WHERE notable;
CREATE INDEX fairmark_notable_entries_by_agent ON fairmark_entries (fleet, agent, seq) WHERE notable;

CREATE TABLE fairmark_snapshots (
    fleet integer PRIMARY KEY,
    seq bigint NOT NULL,
    stamp text NOT NULL,
    body bytea NOT NULL
);
-- Compressing a snapshot would take longer than writing it, and the fleet's writers would be waiting.
ALTER TABLE fairmark_snapshots ALTER body SET STORAGE EXTERNAL;

CREATE TABLE fairmark_records (
    fleet integer NOT NULL,
    kind text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (fleet, kind, key)
);
