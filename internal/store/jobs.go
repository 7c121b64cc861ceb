package store

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
)

// StartJobs works the queues until the returned client is stopped.
func (db *DB) StartJobs(ctx context.Context, workers *river.Workers, queues map[string]river.QueueConfig, log *slog.Logger) (*river.Client[pgx.Tx], error) {
	client, err := river.NewClient(riverpgxv5.New(db.Pool), &river.Config{
		ID:      db.ProcessID, // ties a job to its server's connections
		Workers: workers, Queues: queues, Logger: slog.New(warningsOnly{log.Handler()}),
		// A notice of a new job can be swallowed by the cooldown, so the poll must be short too.
		FetchCooldown: river.FetchCooldownMin, FetchPollInterval: 200 * time.Millisecond,
		CompletedJobRetentionPeriod: time.Hour,
	})
	if err != nil {
		return nil, err
	}
	return client, client.Start(context.WithoutCancel(ctx))
}

// warningsOnly keeps River's routine reports out of the log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

// RescueJobs frees the queues' jobs whose servers have no connection left. River has no
// heartbeat, and would wait an hour. A server's connections bear its River client's name.
func (db *DB) RescueJobs(ctx context.Context, queues ...string) error {
	_, err := db.Pool.Exec(ctx, `
		UPDATE river_job SET state = 'available', scheduled_at = now() WHERE state = 'running' AND queue = ANY ($1)
		AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = attempted_by[cardinality(attempted_by)])`, queues)
	return err
}
