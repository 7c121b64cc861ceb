-- +goose Up

-- IDs compare bytewise, which is both their order in time and the fastest.
-- Every reference between a tenant's rows includes the tenant.

CREATE TABLE installation (
    single    boolean PRIMARY KEY DEFAULT true CHECK (single),
    key_check bytea NOT NULL -- sealed with the master key, to recognise a wrong one
);

CREATE TABLE tenants (
    id             text COLLATE "C" PRIMARY KEY,
    name           text NOT NULL UNIQUE,
    time_zone      text NOT NULL DEFAULT 'UTC',
    private_ranges jsonb NOT NULL DEFAULT '[]',
    created_at     timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE accounts (
    id            text COLLATE "C" PRIMARY KEY,
    email         text NOT NULL UNIQUE,
    password_hash text NOT NULL DEFAULT '',
    operator      boolean NOT NULL DEFAULT false,
    created_at    timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE members (
    id         text COLLATE "C" PRIMARY KEY,
    tenant_id  text COLLATE "C" NOT NULL REFERENCES tenants,
    account_id text COLLATE "C" NOT NULL REFERENCES accounts,
    role       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (tenant_id, account_id)
);
CREATE INDEX ON members (account_id);

CREATE TABLE sign_ins (
    id         text COLLATE "C" PRIMARY KEY,
    kind       text NOT NULL,
    token_hash text COLLATE "C" NOT NULL UNIQUE,
    account_id text COLLATE "C" NOT NULL,
    tenant_id  text COLLATE "C" NOT NULL,
    expires_at timestamptz NOT NULL,
    FOREIGN KEY (tenant_id, account_id) REFERENCES members (tenant_id, account_id) ON DELETE CASCADE
);
CREATE INDEX ON sign_ins (account_id);

CREATE TABLE sign_in_attempts (
    subject   text COLLATE "C" PRIMARY KEY, -- a hash of what is being throttled
    attempts  integer NOT NULL,
    resets_at timestamptz NOT NULL
);

CREATE TABLE applications (
    id         text COLLATE "C" PRIMARY KEY,
    tenant_id  text COLLATE "C" NOT NULL REFERENCES tenants,
    name       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (tenant_id, id),
    UNIQUE (tenant_id, name)
);

CREATE TABLE api_keys (
    id             text COLLATE "C" PRIMARY KEY,
    tenant_id      text COLLATE "C" NOT NULL,
    application_id text COLLATE "C" NOT NULL,
    account_id     text COLLATE "C",
    hash           text COLLATE "C" NOT NULL UNIQUE,
    hint           text NOT NULL,
    role           text NOT NULL,
    created_at     timestamptz NOT NULL DEFAULT now(),
    revoked_at     timestamptz,
    FOREIGN KEY (tenant_id, application_id) REFERENCES applications (tenant_id, id),
    FOREIGN KEY (tenant_id, account_id) REFERENCES members (tenant_id, account_id) ON DELETE CASCADE
);
CREATE INDEX ON api_keys (tenant_id, application_id);

CREATE TABLE secrets (
    id           text COLLATE "C" PRIMARY KEY,
    tenant_id    text COLLATE "C" NOT NULL REFERENCES tenants,
    name         text NOT NULL,
    sealed       bytea NOT NULL,
    destinations jsonb NOT NULL DEFAULT '[]',
    created_at   timestamptz NOT NULL DEFAULT now(),
    updated_at   timestamptz NOT NULL DEFAULT now(),
    UNIQUE (tenant_id, name)
);

CREATE TABLE audit_entries (
    id         text COLLATE "C" PRIMARY KEY,
    tenant_id  text COLLATE "C" NOT NULL REFERENCES tenants,
    actor      text NOT NULL,
    actor_id   text COLLATE "C" NOT NULL DEFAULT '',
    action     text NOT NULL,
    subject    text NOT NULL,
    detail     json,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON audit_entries (tenant_id, id);

-- +goose StatementBegin
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END
$$;
-- +goose StatementEnd

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_entries
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

CREATE TABLE definitions (
    id         text COLLATE "C" PRIMARY KEY,
    tenant_id  text COLLATE "C" NOT NULL REFERENCES tenants,
    kind       text NOT NULL,
    name       text NOT NULL,
    live       json,
    archived   boolean NOT NULL DEFAULT false,
    updated_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (tenant_id, id),
    UNIQUE (tenant_id, kind, name)
);

CREATE TABLE versions (
    id            text COLLATE "C" PRIMARY KEY,
    tenant_id     text COLLATE "C" NOT NULL,
    definition_id text COLLATE "C" NOT NULL,
    number        integer NOT NULL,
    hash          text NOT NULL,
    content       json NOT NULL,
    author        text NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    UNIQUE (tenant_id, id),
    UNIQUE (definition_id, number),
    FOREIGN KEY (tenant_id, definition_id) REFERENCES definitions (tenant_id, id)
);

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON versions
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

CREATE TABLE channels (
    id            text COLLATE "C" PRIMARY KEY,
    tenant_id     text COLLATE "C" NOT NULL,
    definition_id text COLLATE "C" NOT NULL,
    name          text NOT NULL CHECK (name IN ('dev', 'test', 'prod')),
    version_id    text COLLATE "C" NOT NULL,
    UNIQUE (definition_id, name),
    FOREIGN KEY (tenant_id, definition_id) REFERENCES definitions (tenant_id, id),
    FOREIGN KEY (tenant_id, version_id) REFERENCES versions (tenant_id, id)
);

CREATE TABLE conversations (
    id              text COLLATE "C" PRIMARY KEY,
    tenant_id       text COLLATE "C" NOT NULL,
    application_id  text COLLATE "C" NOT NULL,
    end_user        text NOT NULL DEFAULT '',
    key             text NOT NULL,
    summary         text NOT NULL DEFAULT '',
    summary_through text COLLATE "C" NOT NULL DEFAULT '',
    created_at      timestamptz NOT NULL DEFAULT now(),
    UNIQUE (tenant_id, application_id, end_user, key),
    FOREIGN KEY (tenant_id, application_id) REFERENCES applications (tenant_id, id)
);
CREATE INDEX ON conversations (tenant_id, id);

-- Every index and foreign key here slows each run down, so versions and
-- conversations have none: the engine finds both within the tenant.
CREATE TABLE runs (
    id               text COLLATE "C" PRIMARY KEY,
    tenant_id        text COLLATE "C" NOT NULL,
    application_id   text COLLATE "C" NOT NULL,
    agent            text COLLATE "C" NOT NULL,
    version_id       text COLLATE "C" NOT NULL,
    channel          text NOT NULL DEFAULT '',
    pins             json,
    end_user         text NOT NULL DEFAULT '',
    claims           json,
    conversation_id  text COLLATE "C",
    idempotency_key  text COLLATE "C",
    interactive      boolean NOT NULL DEFAULT true,
    origin           text NOT NULL DEFAULT 'API',
    replay_of_id     text COLLATE "C",
    replay           json,
    status           text NOT NULL,
    input            json,
    output           json,
    failure          json,
    created_at       timestamptz NOT NULL DEFAULT now(),
    ended_at         timestamptz,
    input_tokens     bigint NOT NULL DEFAULT 0,
    output_tokens    bigint NOT NULL DEFAULT 0,
    cost             double precision NOT NULL DEFAULT 0,
    owner            text COLLATE "C",
    epoch            integer NOT NULL DEFAULT 0,
    cancel_requested boolean NOT NULL DEFAULT false,
    worked_ms        bigint NOT NULL DEFAULT 0,
    UNIQUE (tenant_id, id),
    FOREIGN KEY (tenant_id, application_id) REFERENCES applications (tenant_id, id)
);
CREATE INDEX runs_by_agent ON runs (tenant_id, agent, id, version_id); -- a search by version reads the index alone
CREATE UNIQUE INDEX runs_by_idempotency_key ON runs (application_id, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX runs_by_conversation ON runs (conversation_id, id) WHERE conversation_id IS NOT NULL;
CREATE INDEX runs_active ON runs (conversation_id, id) WHERE status IN ('QUEUED', 'RUNNING');

CREATE TABLE journal (
    run_id    text COLLATE "C" NOT NULL,
    seq       integer NOT NULL,
    tenant_id text COLLATE "C" NOT NULL,
    entry     json NOT NULL,
    PRIMARY KEY (run_id, seq)
);

CREATE TABLE leases (
    id         text COLLATE "C" PRIMARY KEY,
    process    text NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE waits (
    id         text COLLATE "C" PRIMARY KEY,
    tenant_id  text COLLATE "C" NOT NULL,
    run_id     text COLLATE "C" NOT NULL,
    span_id    text COLLATE "C" NOT NULL UNIQUE,
    kind       text NOT NULL,
    message    text NOT NULL DEFAULT '',
    detail     json,
    roles      jsonb NOT NULL DEFAULT '[]',
    status     text NOT NULL DEFAULT 'PENDING',
    expires_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now(),
    decided_at timestamptz,
    decided_by text NOT NULL DEFAULT '',
    comment    text NOT NULL DEFAULT '',
    answer     json,
    start_key text NOT NULL DEFAULT '',
    FOREIGN KEY (tenant_id, run_id) REFERENCES runs (tenant_id, id) ON DELETE CASCADE
);
CREATE INDEX ON waits (run_id);
CREATE INDEX ON waits (expires_at) WHERE status = 'PENDING';
CREATE INDEX ON waits (tenant_id, status, id);

CREATE TABLE calls (
    id             text COLLATE "C" PRIMARY KEY,
    tenant_id      text COLLATE "C" NOT NULL,
    run_id         text COLLATE "C" NOT NULL,
    application_id text COLLATE "C" NOT NULL,
    agent          text COLLATE "C" NOT NULL,
    end_user       text NOT NULL DEFAULT '',
    kind           text COLLATE "C" NOT NULL,
    name           text COLLATE "C" NOT NULL,
    outcome        text NOT NULL,
    started_at     timestamptz NOT NULL,
    duration_ms    double precision NOT NULL,
    first_token_ms double precision NOT NULL DEFAULT 0,
    input_tokens   bigint NOT NULL DEFAULT 0,
    output_tokens  bigint NOT NULL DEFAULT 0,
    cost           double precision NOT NULL DEFAULT 0
);
CREATE INDEX ON calls (tenant_id, kind, name, started_at);
CREATE INDEX ON calls (tenant_id, started_at);

CREATE TABLE tool_grants (
    id          text COLLATE "C" PRIMARY KEY,
    tenant_id   text COLLATE "C" NOT NULL REFERENCES tenants,
    consumer_id text COLLATE "C" NOT NULL REFERENCES tenants,
    namespace   text NOT NULL,
    status      text NOT NULL DEFAULT 'REQUESTED',
    created_at  timestamptz NOT NULL DEFAULT now(),
    decided_at  timestamptz,
    decided_by  text NOT NULL DEFAULT '',
    UNIQUE (tenant_id, consumer_id, namespace)
);
CREATE INDEX ON tool_grants (consumer_id);
