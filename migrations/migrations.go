// Package migrations holds the database schema as versioned SQL.
package migrations

import (
	"context"
	"embed"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// Files are the migrations, in the order of their numbers.
//
//go:embed *.sql
var Files embed.FS

const (
	versionTable = "schema_versions"
	lockPoll     = 50 * time.Millisecond
)

// Apply brings Plinth's and River's tables up to date. Servers that start
// together take turns.
func Apply(ctx context.Context, pool *pgxpool.Pool) error {
	// Closing this connection releases the lock, whatever happens.
	holder, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer func() { _ = holder.Close(context.WithoutCancel(ctx)) }()
	if err := lock(ctx, holder); err != nil {
		return fmt.Errorf("wait for another server's migration: %w", err)
	}
	if err := Check(ctx, pool); err != nil {
		return err
	}
	if _, err := pool.Exec(ctx, `CREATE EXTENSION IF NOT EXISTS vector`); err != nil {
		return fmt.Errorf("the database needs pgvector: install it on its host, and have a superuser run CREATE EXTENSION vector in it: %w", err)
	}
	if err := applyOwn(ctx, pool); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	if err := applyRiver(ctx, pool); err != nil {
		return fmt.Errorf("migrate the job queue: %w", err)
	}
	return nil
}

// Check refuses a database that a newer Plinth has migrated. It writes nothing.
func Check(ctx context.Context, pool *pgxpool.Pool) error {
	var migrated bool
	if err := pool.QueryRow(ctx, `SELECT to_regclass($1) IS NOT NULL`, versionTable).Scan(&migrated); err != nil || !migrated {
		return err
	}
	var found int
	if err := pool.QueryRow(ctx, `SELECT coalesce(max(version_id), 0) FROM `+versionTable).Scan(&found); err != nil {
		return err
	}
	known, err := Files.ReadDir(".")
	if err != nil {
		return err
	}
	newest, err := goose.NumericComponent(known[len(known)-1].Name())
	if err == nil && int64(found) > newest {
		return fmt.Errorf("the database has schema version %d, but this Plinth knows only up to %d: run a newer Plinth", found, newest)
	}
	return err
}

// lock polls, because a blocked statement would deadlock with CREATE INDEX CONCURRENTLY.
func lock(ctx context.Context, conn *pgx.Conn) error {
	for {
		var held bool
		if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(hashtext($1))`, versionTable).Scan(&held); err != nil || held {
			return err
		}
		time.Sleep(lockPoll)
	}
}

func applyOwn(ctx context.Context, pool *pgxpool.Pool) error {
	db := stdlib.OpenDBFromPool(pool)
	defer func() { _ = db.Close() }()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, Files, goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

func applyRiver(ctx context.Context, pool *pgxpool.Pool) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), nil)
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}
