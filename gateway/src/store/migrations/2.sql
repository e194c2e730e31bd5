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
