package engine

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/ent/wait"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
)

const sweepBatch = 500

// sweep mends what a crash, an outage or the clock leaves behind. Every server
// does it, and doing any of it twice is harmless.
func (e *Engine) sweep(ctx context.Context) {
	failing := false
	for round := 0; clock.Sleep(ctx, e.LeaseTTL/16) == nil; round++ {
		chores := []func(context.Context) error{e.expireLeases, e.requeueOrphans, e.expireWaits}
		if round%4 == 0 {
			chores = append(chores, e.requeueStrays, e.claimForgotten)
		}
		bounded, cancel := context.WithTimeout(ctx, e.LeaseTTL)
		var err error
		for _, chore := range chores {
			err = errors.Join(err, chore(bounded))
		}
		cancel()
		if !failing {
			e.report("sweep", err)
		}
		failing = err != nil
	}
}

// expireLeases also ends the connections of a silent server, which may be frozen while it holds locks.
func (e *Engine) expireLeases(ctx context.Context) error {
	if !e.lease.steady() {
		return nil
	}
	_, err := e.DB.Pool.Exec(ctx, `
		SELECT pg_terminate_backend(pid) FROM leases JOIN pg_stat_activity ON application_name = process
		WHERE expires_at < clock_timestamp() AND process <> $1 AND usename = current_user`, e.DB.ProcessID)
	if err != nil {
		return err
	}
	_, err = e.DB.Pool.Exec(ctx, `DELETE FROM leases WHERE expires_at < clock_timestamp()`)
	return err
}

func (e *Engine) requeueOrphans(ctx context.Context) error {
	return e.requeue(ctx, `NOT EXISTS (SELECT FROM leases WHERE leases.id = runs.owner)`, func(string) bool { return true })
}

// requeueStrays finds runs that are this server's in the database alone, as after a claim whose answer was lost.
func (e *Engine) requeueStrays(ctx context.Context) error {
	return e.requeue(ctx, `owner = $1`, func(runID string) bool {
		e.mu.RLock()
		defer e.mu.RUnlock()
		return e.active[runID] == nil && e.claiming[runID] == 0
	}, e.lease.id())
}

// requeue takes running runs from their owner. The new epoch fences whatever that owner still writes.
func (e *Engine) requeue(ctx context.Context, condition string, chosen func(runID string) bool, arguments ...any) error {
	rows, _ := e.DB.Pool.Query(ctx, `SELECT id, epoch FROM runs WHERE status = 'RUNNING' AND `+condition, arguments...)
	var (
		runID  string
		epoch  int
		ids    []string
		epochs []int
	)
	_, err := pgx.ForEachRow(rows, []any{&runID, &epoch}, func() error {
		if chosen(runID) {
			ids, epochs = append(ids, runID), append(epochs, epoch)
		}
		return nil
	})
	for ; err == nil && len(ids) > 0; ids, epochs = ids[min(len(ids), sweepBatch):], epochs[min(len(ids), sweepBatch):] {
		count := min(len(ids), sweepBatch)
		err = e.DB.Tx(ctx, func(tx *store.Tx) error { return disown(ctx, tx, ids[:count], epochs[:count]) })
	}
	return err
}

func disown(ctx context.Context, tx *store.Tx, ids []string, epochs []int) error {
	for i, runID := range ids {
		result, err := tx.SQL.ExecContext(ctx, `
			UPDATE runs SET status = 'QUEUED', owner = NULL, epoch = epoch + 1
			WHERE id = (SELECT id FROM runs WHERE id = $1 AND epoch = $2 AND status = 'RUNNING' FOR NO KEY UPDATE SKIP LOCKED)`, runID, epochs[i])
		if err != nil {
			return err
		}
		if changed, _ := result.RowsAffected(); changed == 1 { // pgx always knows the count
			if err := enqueue(ctx, tx, runID); err != nil {
				return err
			}
		}
	}
	return nil
}

// claimForgotten starts queued runs whose job died with a server.
func (e *Engine) claimForgotten(ctx context.Context) error {
	room := min(cap(e.slots)-len(e.slots), sweepBatch)
	rows, _ := e.DB.Pool.Query(ctx, `SELECT id FROM runs WHERE `+claimable+` ORDER BY id LIMIT $1`, room)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, runID := range ids {
		if err == nil && ctx.Err() == nil && e.reserve(nil) {
			err = e.claim(runID, e.release)
		}
	}
	return err
}

func (e *Engine) expireWaits(ctx context.Context) error {
	due, err := e.DB.Ent.Wait.Query().Where(wait.StatusEQ(wait.StatusPending), wait.ExpiresAtLT(time.Now())).
		Order(wait.ByExpiresAt()).Limit(sweepBatch).All(tenancy.All(ctx))
	for _, w := range due {
		ctx := tenancy.With(ctx, w.TenantID)
		err := e.DB.Tx(ctx, func(tx *store.Tx) error { return settle(ctx, tx, w, Decision{status: wait.StatusTimedOut}) })
		if err != nil && !fault.Is(err, fault.Conflict) {
			return err
		}
	}
	return err
}
