-- Fills a new journal with the run whose key in the attached database `old` is ?1.
INSERT INTO run SELECT workflow, started_at, coalesce(input, 'null')
    FROM old.runs LEFT JOIN old.run_values ON run = id WHERE id = ?1;
INSERT INTO attempts SELECT attempt, owner, meta
    FROM old.runs LEFT JOIN old.run_values ON run = id WHERE id = ?1;
INSERT INTO launches SELECT 1, launch FROM old.runs WHERE id = ?1;
INSERT INTO endings SELECT attempt, state, ended_at, error, output
    FROM old.runs JOIN old.run_values ON run = id WHERE id = ?1 AND state != 'running';
INSERT INTO progress SELECT revision, updated_at, totals FROM old.runs WHERE id = ?1;
INSERT INTO call_versions SELECT id, revision, kind, state, call FROM old.calls WHERE run = ?1;
INSERT INTO call_values SELECT id, part, (SELECT attempt FROM old.runs WHERE id = ?1), value
    FROM old.call_values WHERE run = ?1;
INSERT INTO logs SELECT id, attempt, entry FROM old.logs WHERE run = ?1;
