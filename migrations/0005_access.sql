-- +goose Up

ALTER TABLE api_keys
    ADD agents     jsonb NOT NULL DEFAULT '[]',
    ADD expires_at timestamptz;

ALTER TABLE tenants ADD disabled boolean NOT NULL DEFAULT false;
ALTER TABLE applications ADD disabled boolean NOT NULL DEFAULT false;

ALTER TABLE accounts
    ADD subject text UNIQUE, -- the issuer and subject of its single sign-on
    ADD groups  jsonb NOT NULL DEFAULT '[]';

ALTER TABLE members
    ADD from_groups   boolean NOT NULL DEFAULT false,
    ADD invited_until timestamptz,
    ADD signed_in_at  timestamptz;

ALTER TABLE secrets
    ADD version    integer NOT NULL DEFAULT 1,
    ADD rotated_at timestamptz;

ALTER TABLE installation ADD rotated_at timestamptz;

CREATE TABLE group_roles (
    id        text COLLATE "C" PRIMARY KEY,
    tenant_id text COLLATE "C" NOT NULL REFERENCES tenants,
    name      text NOT NULL,
    role      text NOT NULL,
    UNIQUE (name, tenant_id)
);

-- The master keys that each server was started with, so that a rotation locks none out.
CREATE TABLE master_key_holders (
    process      text PRIMARY KEY,
    fingerprints text[] NOT NULL,
    since        timestamptz NOT NULL DEFAULT now()
);
