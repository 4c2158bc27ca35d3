PRAGMA journal_mode = WAL;
PRAGMA foreign_keys = OFF;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE call_values (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    id INTEGER NOT NULL,
    -- 'request': the fields of its key. 'result': what the script is handed.
    -- 'answer': a person's reply to a question, written by another process.
    part TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (run, id, part)
) STRICT;
INSERT INTO "call_values" VALUES(1,1,'request','{"prompt":"about owls"}');
INSERT INTO "call_values" VALUES(1,1,'result','{"id":1,"name":"agent-1","ok":true,"output":"echo: about owls","outputChars":16,"code":0,"killed":false,"elapsedMs":9,"queuedMs":0,"artifactPath":"/project/.pi/workflows/runs/2027-01-02T07-29-18-224Z-old-2855020b/agents/0001-agent-1.md","usage":{"input":10,"output":5,"cacheRead":0,"cacheWrite":0,"cost":0.001,"turns":1,"toolCalls":0,"toolErrors":0,"autoRetries":0,"peakInput":10,"peakTotal":15},"model":"stand-in/default","isolatedEnv":false}');
INSERT INTO "call_values" VALUES(1,2,'request','{"command":"touch ran; echo once"}');
INSERT INTO "call_values" VALUES(1,2,'result','{"ok":true,"code":0,"killed":false,"elapsedMs":7,"stdout":"once\n","stderr":""}');
INSERT INTO "call_values" VALUES(1,3,'request','{"prompt":"second[[fail-until mended]]"}');
INSERT INTO "call_values" VALUES(1,3,'result','{"id":2,"name":"agent-2","ok":false,"error":"agent program failed: exit code 1: the stand-in was told to fail","output":"","outputChars":0,"code":1,"killed":false,"outputEmpty":true,"elapsedMs":8,"queuedMs":0,"artifactPath":"/project/.pi/workflows/runs/2027-01-02T07-29-18-224Z-old-2855020b/agents/0002-agent-2.md","usage":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"cost":null,"turns":0,"toolCalls":0,"toolErrors":0,"autoRetries":0,"peakInput":0,"peakTotal":0},"isolatedEnv":false}');
CREATE TABLE calls (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    id INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    call TEXT NOT NULL,
    PRIMARY KEY (run, id)
) STRICT;
INSERT INTO "calls" VALUES(1,1,3,'agent','completed','{"id":1,"kind":"agent","state":"completed","label":"agent-1","phase":"Gather","node":4,"line":2,"attempt":1,"askedIn":1,"createdAt":1798874958241,"startedAt":1798874958248,"endedAt":1798874958251,"retried":false,"inherited":false,"agent":{"id":1,"backend":"pi","model":"stand-in/default","configuration":{"model":"stand-in/default","isolatedEnv":false},"usage":{"input":10,"output":5,"cacheRead":0,"cacheWrite":0,"cost":0.001,"turns":1,"toolCalls":0,"toolErrors":0,"autoRetries":0,"peakInput":10,"peakTotal":15},"exitCode":0,"emptyOutput":false},"journal":{"key":"b30412eba0ed7a67b0e1d9d8bfc68aab15f14a1a650b3a29900a1cab9d379c43","branch":"","slot":1,"delivered":[1,2],"edited":false,"mayHaveEditedIn":0,"idle":false,"unattended":false,"brokeBranch":false}}');
INSERT INTO "calls" VALUES(1,2,4,'bash','completed','{"id":2,"kind":"bash","state":"completed","label":"touch ran; echo once","phase":"Gather","node":6,"line":3,"attempt":1,"askedIn":1,"createdAt":1798874958254,"startedAt":1798874958254,"endedAt":1798874958262,"retried":false,"inherited":false,"journal":{"key":"458c6cc2d1d94a9dac6b5537821b40b4033ad00f1175f47db15b5628574e667c","branch":"","slot":2,"delivered":[1,4],"edited":true,"mayHaveEditedIn":1,"idle":false,"unattended":false,"brokeBranch":false}}');
INSERT INTO "calls" VALUES(1,3,5,'agent','failed','{"id":3,"kind":"agent","state":"failed","label":"agent-2","phase":"Gather","node":10,"line":5,"attempt":1,"askedIn":1,"createdAt":1798874958264,"startedAt":1798874958265,"endedAt":1798874958272,"error":"agent program failed: exit code 1: the stand-in was told to fail","retried":false,"inherited":false,"agent":{"id":2,"backend":"pi","configuration":{"isolatedEnv":false},"usage":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"cost":null,"turns":0,"toolCalls":0,"toolErrors":0,"autoRetries":0,"peakInput":0,"peakTotal":0},"exitCode":1,"emptyOutput":false},"journal":{"key":"87bff66a407c873ce796d659dfa65dcd323f609bcdbe7274219f2ce2aba9d3d2","branch":"","slot":3,"delivered":[1,6],"edited":false,"mayHaveEditedIn":0,"idle":false,"unattended":false,"brokeBranch":false}}');
CREATE TABLE logs (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    attempt INTEGER NOT NULL,
    entry TEXT NOT NULL
) STRICT;
INSERT INTO "logs" VALUES(1,1,1,'{"time":1798874958241,"kind":"phase","message":"Gather","details":null,"workflow":null,"node":2}');
INSERT INTO "logs" VALUES(2,1,1,'{"time":1798874958264,"kind":"script","message":"gathered","details":{"first":"echo: about owls"},"workflow":null,"node":8}');
CREATE TABLE run_values (
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    input TEXT NOT NULL,
    meta TEXT,
    output TEXT
) STRICT;
INSERT INTO "run_values" VALUES(1,'{"topic":"owls"}',NULL,'"echo: about owls, , once"');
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
INSERT INTO "runs" VALUES(1,'2027-01-02T07-29-18-224Z-old-2855020b','old','completed',1,1798874958224,1798874958279,1798874958279,5,NULL,0,'{"scope":"project","file":"/project/.pi/workflows/old.js","projectDir":"/project","codeHash":"2b1b95eaa43b6a93ea6e78644c774ab0ae580cb4b6c7259f46f0bbf14d10c446","background":false,"limits":{"concurrency":4,"maxAgents":64,"timeoutMs":3600000,"agentTimeoutMs":600000,"syncTimeoutMs":5000},"backend":"pi","model":null,"effort":null,"seed":15112343828434143134,"clockStart":1798874958224,"timeZone":"UTC","forkedFrom":null}','{"elapsedMs":39,"agentCount":2,"peakParallelAgents":1,"spend":{"tokens":15,"knownCost":0.001,"unpricedCalls":0},"cachedCalls":0,"agentsAsked":2,"agentsEnded":2,"parallelAgents":0,"waitingItems":0,"commands":1,"artifacts":0,"waitingQuestions":0,"integrity":{"failedAgents":1,"emptyOutputAgents":0,"outputTruncatedAgents":0,"stdoutTruncatedAgents":0,"timedOutAgents":0,"schemaFailedAgents":0,"skippedAgents":0,"failedBranches":0},"phase":"Gather"}',NULL);
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX runs_unfinished ON runs (state) WHERE state = 'running';
CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;
CREATE INDEX calls_by_revision ON calls (run, revision);
CREATE INDEX logs_by_run ON logs (run, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',1);
COMMIT;
