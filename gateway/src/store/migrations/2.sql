-- Facts about the database itself: its key's fingerprint, where its audit chain starts, whether it may be served.
CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- The published version that is usable outside production only. It is also `package` until one is promoted.
ALTER TABLE plugins ADD COLUMN trial TEXT;
-- A published version never changes, and is never removed.
CREATE TABLE versions (
    plugin TEXT NOT NULL,
    version TEXT NOT NULL,
    package TEXT NOT NULL,
    systems TEXT NOT NULL,
    published_by TEXT NOT NULL,
    published_at BIGINT NOT NULL,
    promoted_at BIGINT,
    PRIMARY KEY (plugin, version)
);
-- Set by `plugin risk`. `lowest` and `highest` are then its value, and `rule` is still what the manifest says.
ALTER TABLE apis ADD COLUMN recalibrated BIGINT NOT NULL DEFAULT 0;

-- The identity provider's issuer and subject, and when it last let the person in.
ALTER TABLE people ADD COLUMN subject TEXT;
ALTER TABLE people ADD COLUMN vouched_at BIGINT NOT NULL DEFAULT 0;
CREATE UNIQUE INDEX people_by_subject ON people (subject) WHERE subject IS NOT NULL;
ALTER TABLE credentials ADD COLUMN id TEXT NOT NULL DEFAULT '';
UPDATE credentials SET id = substr(kind, 1, 1) || '_' || substr(hash, 1, 12);
-- For a session: when the person last proved who they are.
ALTER TABLE credentials ADD COLUMN created_at BIGINT NOT NULL DEFAULT 0;
-- The token that a grant was made with, and ends with.
ALTER TABLE credentials ADD COLUMN parent TEXT;
ALTER TABLE credentials ADD COLUMN calls BIGINT NOT NULL DEFAULT 0;
ALTER TABLE credentials ADD COLUMN record TEXT NOT NULL DEFAULT '{}';
CREATE INDEX credentials_by_id ON credentials (id);
CREATE INDEX credentials_by_person ON credentials (person, kind);
CREATE TABLE passkeys (
    id TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    record TEXT NOT NULL
);
-- Recent password attempts that did not succeed.
CREATE TABLE attempts (
    person TEXT NOT NULL,
    at BIGINT NOT NULL
);
CREATE INDEX attempts_by_person ON attempts (person, at);
-- Users' own credentials for systems.
CREATE TABLE connections (
    person TEXT NOT NULL,
    account TEXT NOT NULL,
    given_at BIGINT NOT NULL,
    sealed {bytes} NOT NULL,
    PRIMARY KEY (person, account)
);

CREATE INDEX runs_by_time ON runs (created_at);
-- With PostgreSQL, uploaded files are here, where every replica finds them.
CREATE TABLE upload_blocks (
    upload TEXT NOT NULL,
    position BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    sealed {bytes} NOT NULL,
    PRIMARY KEY (upload, position)
);
CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    channel TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- NULL once it is sent or dropped.
    next_at BIGINT,
    attempts BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX outbox_due ON outbox (channel, next_at) WHERE next_at IS NOT NULL;

-- Each seal covers the audit rows with after_id < id <= last_id, and the seal before it.
CREATE TABLE audit_seals (
    after_id BIGINT PRIMARY KEY,
    last_id BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    digest TEXT NOT NULL
);

-- The stages that have succeeded, by case.
CREATE TABLE stages (
    command TEXT NOT NULL,
    env TEXT NOT NULL,
    case_digest TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (command, env, case_digest)
);

CREATE TABLE traces (
    id TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    skill TEXT NOT NULL,
    command TEXT NOT NULL,
    conversation TEXT NOT NULL,
    outcome TEXT NOT NULL,
    at BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX traces_by_time ON traces (at);
CREATE INDEX traces_by_caller ON traces (caller, at);
CREATE INDEX traces_by_skill ON traces (skill, at);
CREATE INDEX traces_by_conversation ON traces (conversation, at);
CREATE INDEX traces_by_outcome ON traces (outcome, at);

-- Sums of traces for an hour or a day: everyone's, a user's or a skill's, by one dimension at a time.
CREATE TABLE tallies (
    whose TEXT NOT NULL,
    span BIGINT NOT NULL,
    dimension TEXT NOT NULL,
    start BIGINT NOT NULL,
    name TEXT NOT NULL,
    calls BIGINT NOT NULL,
    errors BIGINT NOT NULL,
    micros BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    request_errors BIGINT NOT NULL,
    request_micros BIGINT NOT NULL,
    shows BIGINT NOT NULL,
    PRIMARY KEY (whose, span, dimension, start, name)
);

CREATE TABLE notes (
    id TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    command TEXT NOT NULL,
    error TEXT NOT NULL,
    problem TEXT NOT NULL,
    fix TEXT NOT NULL,
    at BIGINT NOT NULL,
    topic TEXT NOT NULL
);
CREATE INDEX notes_by_failure ON notes (command, error, at);
CREATE INDEX notes_by_caller ON notes (caller, at);
CREATE INDEX notes_by_topic ON notes (topic);
CREATE TABLE note_hits (topic TEXT NOT NULL, caller TEXT NOT NULL, at BIGINT NOT NULL);
CREATE INDEX note_hits_by_topic ON note_hits (topic, caller, at);

-- Its id is its notes' topic, so that a topic opens one.
CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    plugin TEXT NOT NULL,
    command TEXT NOT NULL,
    error TEXT NOT NULL,
    state TEXT NOT NULL,
    lesson TEXT NOT NULL,
    opened_at BIGINT NOT NULL,
    version TEXT,
    done_at BIGINT
);
