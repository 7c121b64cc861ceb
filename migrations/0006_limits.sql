-- +goose Up

CREATE TABLE limits (
    id             text COLLATE "C" PRIMARY KEY,
    tenant_id      text COLLATE "C" NOT NULL REFERENCES tenants,
    kind           text NOT NULL,
    application_id text COLLATE "C",
    model          text NOT NULL,
    period         text NOT NULL,
    amount         double precision NOT NULL CHECK (amount > 0),
    locked         boolean NOT NULL, -- an operator set it
    FOREIGN KEY (tenant_id, application_id) REFERENCES applications (tenant_id, id) ON DELETE CASCADE
);
CREATE UNIQUE INDEX ON limits (tenant_id, kind, coalesce(application_id, ''), model, period);

-- What the servers have drawn against a quota. A row counts until it expires:
-- it is one second of a rate, one period of a budget, or one server's slots.
CREATE TABLE allowances (
    tenant_id  text COLLATE "C" NOT NULL REFERENCES tenants,
    name       text COLLATE "C" NOT NULL,
    part       text COLLATE "C" NOT NULL,
    amount     double precision NOT NULL,
    used       double precision NOT NULL, -- the amount, less what servers hold in reserve
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, name, part)
) WITH (fillfactor = 50);

CREATE TABLE tenant_policies (
    tenant_id      text COLLATE "C" PRIMARY KEY REFERENCES tenants,
    retention_days integer NOT NULL DEFAULT 0,
    own_providers  boolean NOT NULL DEFAULT true
);

CREATE TABLE model_shares (
    tenant_id   text COLLATE "C" NOT NULL REFERENCES tenants,
    consumer_id text COLLATE "C" NOT NULL REFERENCES tenants,
    name        text NOT NULL,
    model       json NOT NULL, -- the owner's Model when it was shared
    percent     integer NOT NULL CHECK (percent BETWEEN 1 AND 100),
    PRIMARY KEY (consumer_id, name)
);

-- For search. They are partial, so that the usual run pays for few of them.
CREATE INDEX runs_by_user ON runs (tenant_id, end_user, id) WHERE end_user <> '';
CREATE INDEX runs_by_rare_status ON runs (tenant_id, status, id) WHERE status IN ('WAITING', 'FAILED', 'CANCELED');
CREATE INDEX calls_failed ON calls (tenant_id, started_at) WHERE outcome <> 'ok';
CREATE INDEX runs_by_rare_origin ON runs (tenant_id, origin, id) WHERE origin <> 'API';
CREATE INDEX calls_by_user ON calls (tenant_id, end_user, started_at) WHERE end_user <> '';
CREATE INDEX calls_by_tool ON calls (tenant_id, name, run_id) WHERE kind = 'TOOL';
-- So that the planner knows a rarely used tool for what it is.
ALTER TABLE calls ALTER COLUMN name SET STATISTICS 300;

-- Usage, summed in the background so that it is quick to read and outlasts retention.
-- A run is in the sums, with its calls, if its ID is before the mark and it is not in unsummed_runs.
ALTER TABLE installation ADD usage_mark text COLLATE "C" NOT NULL DEFAULT ''; -- has no prefix

CREATE TABLE unsummed_runs (
    run_id    text COLLATE "C" PRIMARY KEY, -- it had not ended when the mark passed it
    tenant_id text COLLATE "C" NOT NULL REFERENCES tenants
);

-- A tenant that has had a time zone whose days begin within an hour is summed by the quarter from then on.
CREATE TABLE usage_quarters (
    tenant_id text COLLATE "C" PRIMARY KEY REFERENCES tenants,
    since     timestamptz NOT NULL
);

CREATE TABLE usage_sums (
    tenant_id      text COLLATE "C" NOT NULL,
    of_calls       boolean NOT NULL,     -- or else of runs, which have no model
    at             timestamptz NOT NULL, -- the start of an hour, or of a quarter
    application_id text COLLATE "C" NOT NULL,
    agent          text COLLATE "C" NOT NULL,
    model          text COLLATE "C" NOT NULL,
    count          bigint NOT NULL,
    errors         bigint NOT NULL,
    input_tokens   bigint NOT NULL,
    output_tokens  bigint NOT NULL,
    cost           double precision NOT NULL,
    times          bytea NOT NULL,       -- a histogram
    PRIMARY KEY (tenant_id, of_calls, at, application_id, agent, model),
    FOREIGN KEY (tenant_id, application_id) REFERENCES applications (tenant_id, id)
);
