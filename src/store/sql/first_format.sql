-- The store of release 0.1.0: one database for all of a project's runs.

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id TEXT NOT NULL UNIQUE,
    workflow TEXT NOT NULL,
    state TEXT NOT NULL,
    -- From 1; each resume adds one.
    attempt INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    ended_at INTEGER,
    -- Grows with every commit, so that a reader can ask for what changed.
    revision INTEGER NOT NULL DEFAULT 0,
    -- The host session that launched it, and the last attempt whose end that host has announced.
    owner TEXT,
    announced_attempt INTEGER NOT NULL DEFAULT 0,
    launch TEXT NOT NULL,
    totals TEXT NOT NULL,
    error TEXT
) STRICT;
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX runs_unfinished ON runs (state) WHERE state = 'running';
CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;

-- Large values stand apart, so that listings never read past them.
CREATE TABLE run_values (
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    input TEXT NOT NULL,
    meta TEXT,
    output TEXT
) STRICT;

-- One row each time a call is made live. Reusing it adds no row.
CREATE TABLE calls (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    id INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    call TEXT NOT NULL,
    PRIMARY KEY (run, id)
) STRICT;
CREATE INDEX calls_by_revision ON calls (run, revision);

CREATE TABLE call_values (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    id INTEGER NOT NULL,
    -- 'request': the fields of its key. 'result': what the script is handed.
    -- 'answer': a person's reply to a question, written by another process.
    part TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (run, id, part)
) STRICT;

CREATE TABLE logs (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    attempt INTEGER NOT NULL,
    entry TEXT NOT NULL
) STRICT;
CREATE INDEX logs_by_run ON logs (run, id);
