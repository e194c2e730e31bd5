-- One row. Every change to plugins or apps moves `revision` on by compare-and-set.
CREATE TABLE catalog (revision BIGINT NOT NULL);
INSERT INTO catalog VALUES (0);

-- A package never changes, so an open run keeps the commands that it started with.
CREATE TABLE packages (
    digest TEXT PRIMARY KEY,
    head TEXT NOT NULL,
    commands BIGINT NOT NULL
);
CREATE TABLE package_files (
    package TEXT NOT NULL,
    path TEXT NOT NULL,
    content {bytes} NOT NULL,
    PRIMARY KEY (package, path)
);
CREATE TABLE commands (
    package TEXT NOT NULL,
    name TEXT NOT NULL,
    summary TEXT NOT NULL,
    risk TEXT NOT NULL,
    hidden BIGINT NOT NULL,
    position BIGINT NOT NULL,
    -- For search: the rest of its text, and its required arguments.
    about TEXT NOT NULL,
    needs TEXT NOT NULL,
    source TEXT NOT NULL,
    PRIMARY KEY (package, name)
);
CREATE TABLE plugins (
    name TEXT PRIMARY KEY,
    package TEXT NOT NULL
);

-- Outlives the plugins that named it. `lowest` and `highest` bound a risk that depends on the call.
CREATE TABLE apis (
    system TEXT NOT NULL,
    api TEXT NOT NULL,
    method TEXT NOT NULL,
    effect TEXT NOT NULL,
    lowest TEXT NOT NULL,
    highest TEXT NOT NULL,
    rule TEXT NOT NULL,
    PRIMARY KEY (system, api)
);
CREATE INDEX apis_by_risk ON apis (system, method, highest);

CREATE TABLE apps (
    name TEXT PRIMARY KEY,
    owner TEXT,
    record TEXT NOT NULL
);
CREATE INDEX apps_by_owner ON apps (owner);
CREATE TABLE app_repos (
    repo TEXT NOT NULL,
    app TEXT NOT NULL,
    PRIMARY KEY (repo, app)
);
CREATE INDEX app_repos_by_app ON app_repos (app);
CREATE TABLE app_bindings (
    id TEXT NOT NULL,
    binding TEXT NOT NULL,
    app TEXT NOT NULL,
    PRIMARY KEY (id, binding, app)
);
CREATE INDEX app_bindings_by_app ON app_bindings (app);
CREATE TABLE app_groups (
    name TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    trace TEXT NOT NULL,
    -- The write's fingerprint, while this run stands in the way of the same write.
    claim TEXT,
    app TEXT,
    package TEXT,
    created_at BIGINT NOT NULL,
    ended_at BIGINT,
    -- While it awaits confirmation.
    expires_at BIGINT,
    blocks_repeat BIGINT NOT NULL,
    -- Set to NULL, which the column refuses, by an update that has lost a race.
    version BIGINT NOT NULL,
    -- Its place in the caller's change feed.
    seq BIGINT NOT NULL,
    holder TEXT,
    lease_until BIGINT NOT NULL,
    -- The last need for a person that the caller was told of. NULL until any answer reaches them.
    told BIGINT,
    record TEXT NOT NULL,
    -- Arguments, requests and replies: encrypted, and erased in time.
    sealed {bytes}
);
CREATE UNIQUE INDEX runs_by_claim ON runs (claim) WHERE claim IS NOT NULL;
CREATE UNIQUE INDEX runs_by_trace ON runs (trace, caller);
CREATE INDEX runs_by_seq ON runs (caller, seq);
CREATE INDEX runs_by_age ON runs (caller, created_at);
CREATE INDEX runs_open ON runs (caller) WHERE ended_at IS NULL;
CREATE TABLE run_keys (
    caller TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    run TEXT NOT NULL,
    PRIMARY KEY (caller, idempotency_key)
);
-- Runs for which a browser has been opened.
CREATE TABLE run_prompts (run TEXT PRIMARY KEY);
-- One heartbeat renews all the leases of a replica.
CREATE TABLE replicas (
    id TEXT PRIMARY KEY,
    alive_until BIGINT NOT NULL
);

CREATE TABLE audit (
    id {serial},
    at BIGINT NOT NULL,
    caller TEXT NOT NULL,
    trace TEXT NOT NULL,
    command TEXT NOT NULL,
    run TEXT,
    -- A read of Enact's own records.
    routine BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX audit_by_run ON audit (run) WHERE run IS NOT NULL;

CREATE TABLE people (
    name TEXT PRIMARY KEY,
    record TEXT NOT NULL,
    password TEXT
);
-- Tokens, browser sessions and sign-in links, by their hash. One kind never passes for another.
CREATE TABLE credentials (
    hash TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    person TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE TABLE spent_links (
    hash TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
