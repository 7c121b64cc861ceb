// Package retention removes what is older than a tenant keeps, once its usage has been summed.
package retention

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
	"github.com/plinth/plinth/internal/usage"
)

const (
	every       = 5 * time.Minute
	pingTimeout = 10 * time.Second
	// batchSize bounds each transaction, and so the locks and the log that it takes.
	batchSize = 200
)

// Each statement removes one batch of a tenant's rows.
const (
	// runsSQL spares what an unfinished run still reads: its conversation's turns, and the run that it replays.
	// A call's ID begins with its run's, so the primary key finds them.
	runsSQL = `
WITH old AS (
	SELECT id FROM runs WHERE tenant_id = @tenant AND id < @lastRun AND ended_at < @before AND status IN ('SUCCEEDED', 'FAILED', 'CANCELED')
		AND id < (SELECT 'run_' || usage_mark FROM installation) AND NOT EXISTS (SELECT FROM unsummed_runs WHERE run_id = runs.id)
		AND NOT EXISTS (SELECT FROM runs turn WHERE turn.conversation_id = runs.conversation_id AND turn.ended_at IS NULL)
		AND id NOT IN (
			SELECT replay_of_id FROM runs WHERE tenant_id = @tenant AND replay_of_id IS NOT NULL AND (status IN ('QUEUED', 'RUNNING') OR status = 'WAITING'))
	ORDER BY id LIMIT @batch FOR UPDATE SKIP LOCKED
), entries AS (
	DELETE FROM journal WHERE run_id = ANY(ARRAY(SELECT id FROM old))
), spans AS (
	DELETE FROM calls WHERE id = ANY(ARRAY(
		SELECT unnest(ARRAY(SELECT id FROM calls WHERE id > 'spn' || substr(old.id, 4) AND id < 'spn' || substr(old.id, 4) || '~')) FROM old))
)
DELETE FROM runs WHERE id = ANY(ARRAY(SELECT id FROM old))`

	// looseCallsSQL removes the calls that belong to no run: those that tried a tool and, once they are summed, a judge's.
	looseCallsSQL = `
DELETE FROM calls WHERE id = ANY(ARRAY(
	SELECT id FROM calls WHERE tenant_id = @tenant AND started_at < @before AND run_id = ''
		AND (kind <> 'MODEL' OR id < (SELECT 'spn_' || usage_mark FROM installation))
	LIMIT @batch FOR UPDATE SKIP LOCKED))`

	conversationsSQL = `
DELETE FROM conversations WHERE id = ANY(ARRAY(
	SELECT id FROM conversations c WHERE tenant_id = @tenant AND created_at < @before AND NOT EXISTS (SELECT FROM runs WHERE conversation_id = c.id)
	LIMIT @batch FOR UPDATE SKIP LOCKED))`

	// attachmentsSQL spares an end user's files while that user has a run that has not ended.
	attachmentsSQL = `
DELETE FROM attachments WHERE id = ANY(ARRAY(
	SELECT id FROM attachments WHERE tenant_id = @tenant AND coalesce(used_at, created_at) < @before AND (application_id, end_user) NOT IN (
		SELECT application_id, end_user FROM runs WHERE tenant_id = @tenant AND (status IN ('QUEUED', 'RUNNING') OR status = 'WAITING'))
	LIMIT @batch FOR UPDATE SKIP LOCKED))`

	// suitesSQL removes a backtest as soon as one of its real runs is gone, since it holds their text.
	// A gate stays with its review, and any other suite while an alert of it is open.
	suitesSQL = `
DELETE FROM suites WHERE id = ANY(ARRAY(
	SELECT id FROM suites s WHERE tenant_id = @tenant AND ended_at IS NOT NULL AND CASE purpose
		WHEN 'GATE' THEN false
		WHEN 'BACKTEST' THEN EXISTS (SELECT FROM case_results c WHERE suite_id = s.id AND NOT EXISTS (SELECT FROM runs WHERE id = c.name COLLATE "C"))
		ELSE ended_at < @before AND id NOT IN (SELECT suite_id FROM alerts WHERE tenant_id = @tenant AND dismissed_at IS NULL) END
	LIMIT @batch FOR UPDATE SKIP LOCKED))`
)

// Start sums usage and applies every tenant's retention now and then, until stop is called. Servers that do so at once share the work.
func Start(db *store.DB, log *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for reachedBefore := false; ctx.Err() == nil; {
			// After an outage, servers have yet to store the runs that began in it. A sum now would pass them by.
			reached := reachable(ctx, db)
			if reached && reachedBefore {
				if err := usage.Sum(ctx, db); err != nil && ctx.Err() == nil {
					log.Warn("cannot sum usage", "error", err)
				}
			}
			reachedBefore = reached
			if err := sweep(ctx, db); err != nil && ctx.Err() == nil {
				log.Warn("cannot apply retention", "error", err)
			}
			select {
			case <-time.After(every):
			case <-ctx.Done():
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

func reachable(ctx context.Context, db *store.DB) bool {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return db.Pool.Ping(ctx) == nil
}

func sweep(ctx context.Context, db *store.DB) error {
	rows, _ := db.Pool.Query(ctx, `SELECT tenant_id FROM tenant_policies WHERE retention_days > 0`)
	tenants, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, tenantID := range tenants {
		_, failure := apply(tenancy.With(ctx, tenantID), db, tenantID)
		err = errors.Join(err, failure)
	}
	_, failure := db.Pool.Exec(ctx, `DELETE FROM allowances WHERE expires_at < now() - interval '1 hour'`)
	return errors.Join(err, failure)
}

// Apply does at once, for the named tenant or with "" the caller's, what Start would. It counts the runs that it removed.
func Apply(ctx context.Context, db *store.DB, tenant string) (int, error) {
	ctx, tenantID, err := access.Enter(ctx, db.Ent, tenant, access.Limit, access.Write)
	if err != nil {
		return 0, err
	}
	if err := usage.Sum(ctx, db); err != nil {
		return 0, err
	}
	removed, err := apply(ctx, db, tenantID)
	if err != nil {
		return removed, err
	}
	return removed, db.Tx(ctx, func(tx *store.Tx) error {
		return audit.Record(ctx, tx, "retention.apply", "Tenant/"+tenantID, map[string]any{"runs": removed})
	})
}

func apply(ctx context.Context, db *store.DB, tenantID string) (runs int, err error) {
	runs, err = removeAll(ctx, db, tenantID, runsSQL)
	for _, statement := range []string{looseCallsSQL, conversationsSQL, attachmentsSQL, suitesSQL} {
		if err == nil {
			_, err = removeAll(ctx, db, tenantID, statement)
		}
	}
	return runs, err
}

// removeAll reads the setting before each batch, so that correcting a mistake stops the loss at once.
func removeAll(ctx context.Context, db *store.DB, tenantID, statement string) (removed int, err error) {
	for {
		var before time.Time
		err := db.Pool.QueryRow(ctx, `SELECT now() - make_interval(days => retention_days) FROM tenant_policies WHERE tenant_id = $1 AND retention_days > 0`,
			tenantID).Scan(&before)
		if errors.Is(err, pgx.ErrNoRows) {
			return removed, nil
		}
		if err != nil {
			return removed, err
		}
		result, err := db.Pool.Exec(ctx, statement, pgx.NamedArgs{"tenant": tenantID, "before": before, "lastRun": id.At("run", before), "batch": batchSize})
		if removed += int(result.RowsAffected()); err != nil || result.RowsAffected() < batchSize {
			return removed, err
		}
	}
}
