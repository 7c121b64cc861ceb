package release

import (
	"context"
	"encoding/json"
	"time"

	"github.com/riverqueue/river"

	"github.com/plinth/plinth/ent/rollout"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
	"github.com/plinth/plinth/release/canary"
)

const (
	analysisQueue = "rollouts"
	// A rollout is analysed every busyAnalysis while it has runs to score, and otherwise every idleAnalysis.
	busyAnalysis = 400 * time.Millisecond
	idleAnalysis = 5 * time.Second
	// hurriedAnalysis is the least time between the analyses that one server's failing runs bring forward.
	hurriedAnalysis = 20 * time.Millisecond
)

// analysisJob scores a rollout's new runs, and acts on the verdict. All that it knows is in the
// rollout's row, under lock: so a job that is lost or done twice changes no decision.
type analysisJob struct {
	Tenant  string `json:"tenant"`
	Rollout string `json:"rollout"`
}

func (analysisJob) Kind() string { return "analyse_rollout" }

func (job analysisJob) enqueue(ctx context.Context, tx *store.Tx) error {
	return tx.Enqueue(ctx, job, &river.InsertOpts{Queue: analysisQueue, MaxAttempts: 1})
}

// AddWorkers registers the analysis, and its queue.
func (rs *Rollouts) AddWorkers(workers *river.Workers, queues map[string]river.QueueConfig) {
	queues[analysisQueue] = river.QueueConfig{MaxWorkers: 4}
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[analysisJob]) error {
		rs.warn(ctx, "analyse a rollout", rs.analyse(tenancy.With(ctx, job.Args.Tenant), job.Args.Rollout))
		return nil // the next job tries again
	}))
}

func (rs *Rollouts) warn(ctx context.Context, doing string, err error) {
	if err != nil && ctx.Err() == nil {
		rs.pipeline.log.Warn("cannot "+doing, "error", err)
	}
}

// schedule runs on every server, and sleeps while no rollout is open.
func (rs *Rollouts) schedule(ctx context.Context) {
	for due := time.After(0); ; {
		select {
		case <-ctx.Done():
			return
		case job := <-rs.failing:
			rs.warn(ctx, "queue a rollout's analysis", rs.db.Tx(ctx, func(tx *store.Tx) error { return job.enqueue(ctx, tx) }))
			_ = clock.Sleep(ctx, hurriedAnalysis) // the loop sees an ended context
			continue
		case <-rs.changed:
		case <-due:
		}
		open, err := rs.db.Ent.Rollout.Query().Where(rollout.EndedAtIsNil()).Exist(tenancy.All(ctx))
		if open {
			err = rs.db.Tx(ctx, func(tx *store.Tx) error { return enqueueDueAnalyses(ctx, tx) })
		}
		switch rs.warn(ctx, "queue the analyses of rollouts", err); {
		case err != nil:
			due = time.After(idleAnalysis)
		case open:
			due = time.After(busyAnalysis / 2)
		default:
			due = nil
		}
	}
}

func enqueueDueAnalyses(ctx context.Context, tx *store.Tx) error {
	var jobs []analysisJob
	err := queryJSON(ctx, tx, &jobs, `
		WITH due AS (
			UPDATE rollouts SET offered_at = now() WHERE id IN (
				SELECT id FROM rollouts r WHERE ended_at IS NULL AND offered_at < now() - $1::interval
				AND (offered_at < now() - $2::interval OR EXISTS (SELECT FROM runs WHERE rollout_id = r.id AND `+unscored+`))
				FOR NO KEY UPDATE SKIP LOCKED)
			RETURNING tenant_id AS tenant, id AS rollout)
		SELECT json_agg(due) FROM due`, busyAnalysis, idleAnalysis)
	for _, job := range jobs {
		if err := job.enqueue(ctx, tx); err != nil {
			return err
		}
	}
	return err
}

// queryJSON decodes a query's one JSON value, and leaves out alone if that is null.
func queryJSON(ctx context.Context, tx *store.Tx, out any, query string, arguments ...any) error {
	var data []byte
	if err := tx.SQL.QueryRowContext(ctx, query, arguments...).Scan(&data); err != nil || data == nil {
		return err
	}
	return json.Unmarshal(data, out)
}

func (rs *Rollouts) analyse(ctx context.Context, id string) (err error) {
	var r *Rollout
	for more := true; more; {
		if err := rs.db.Tx(ctx, func(tx *store.Tx) error {
			if r, err = rs.lock(ctx, tx, id); err != nil || r.EndedAt != nil {
				more = false
				return err
			}
			if more, err = r.score(ctx, tx); err != nil || more || !r.isDue(canary.Advance) {
				return err
			}
			return r.advance(ctx, tx)
		}); err != nil {
			return err
		}
	}
	// These two need the tenant's lock, and so a transaction of their own, in which another job may have come first.
	switch {
	case r.isDue(canary.RollBack):
		return rs.pipeline.locked(ctx, func(tx *store.Tx, _ view) error {
			if r, err = rs.lock(ctx, tx, id); err != nil || !r.isDue(canary.RollBack) {
				return err
			}
			verdict := r.Analysis.Judge(time.Now())
			return rs.withdraw(ctx, tx, r, RolloutEvent{Text: r.Analysis.Explain(verdict), Metric: &verdict.Metric})
		})
	case r.isDue(canary.Promote):
		_, err := rs.promote(ctx, r, "Every stage had its sample and its time. ", func(r *Rollout) error {
			if !r.isDue(canary.Promote) {
				return fault.New(fault.Conflict, "the rollout has changed")
			}
			return nil
		})
		if !fault.Is(err, fault.Conflict) {
			return err
		}
	}
	return nil
}

// isDue holds back all but a rollback while the rollout is paused.
func (r *Rollout) isDue(step canary.Step) bool {
	allowed := r.Status == rollout.StatusRunning || r.Status == rollout.StatusPaused && step == canary.RollBack
	return allowed && r.Analysis.Judge(time.Now()).Step == step
}
