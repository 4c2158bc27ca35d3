-- One run. Times are milliseconds since 1970, and JSON columns hold the types of src/model/.
-- Rows are only ever added. Of several about one thing, the last holds.

CREATE TABLE run (workflow TEXT NOT NULL, started_at INTEGER NOT NULL, input TEXT NOT NULL) STRICT;

-- From 1; each resume adds one. The owner is the host's session that launched it.
CREATE TABLE attempts (attempt INTEGER PRIMARY KEY, owner TEXT, meta TEXT) STRICT;

CREATE TABLE launches (id INTEGER PRIMARY KEY, launch TEXT NOT NULL) STRICT;

CREATE TABLE endings (
    attempt INTEGER PRIMARY KEY,
    state TEXT NOT NULL,
    ended_at INTEGER,
    error TEXT,
    output TEXT
) STRICT;

CREATE TABLE call_versions (
    id INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    call TEXT NOT NULL,
    UNIQUE (id, revision)
) STRICT;
CREATE INDEX call_versions_by_revision ON call_versions (revision);
CREATE VIEW calls AS SELECT * FROM call_versions v
    WHERE revision = (SELECT max(revision) FROM call_versions WHERE id = v.id);

-- A value is JSON in which each long string is replaced by its id in `texts`.
CREATE TABLE call_values (
    id INTEGER NOT NULL,
    part TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    value TEXT NOT NULL
) STRICT;
CREATE INDEX call_values_by_call ON call_values (id, part);

CREATE TABLE texts (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, text TEXT NOT NULL) STRICT;

CREATE TABLE facts (id INTEGER PRIMARY KEY, fact TEXT NOT NULL) STRICT;

CREATE TABLE logs (id INTEGER PRIMARY KEY, attempt INTEGER NOT NULL, entry TEXT NOT NULL) STRICT;

-- The last two tables are no part of the history. They show how the run stands, and are overwritten.

-- One row. The revision grows with every commit, so that a reader can ask for what changed.
CREATE TABLE progress (revision INTEGER NOT NULL, updated_at INTEGER NOT NULL, totals TEXT NOT NULL) STRICT;

-- The tool that a running agent is using, and the end of its text so far.
CREATE TABLE streaming (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, tool TEXT, text TEXT) STRICT;
