package engine

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/ent"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/ent/wait"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
)

// topicInbox names a run that has a decision, an answer or a cancel to read.
const topicInbox = "run.inbox"

// inbox is what the owner knows of its run's waits.
type inbox struct {
	mu sync.Mutex
	// waits are by span ID.
	waits map[string]*ent.Wait
	news  chan struct{}
}

// signal returns a channel that closes at the next decision.
func (b *inbox) signal() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.news == nil {
		b.news = make(chan struct{})
	}
	return b.news
}

func (b *inbox) get(spanID string) *ent.Wait {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.waits[spanID]
}

// put notes waits as read from the database, and reports whether any was newly decided.
func (b *inbox) put(waits ...*ent.Wait) (decided bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waits == nil {
		b.waits = map[string]*ent.Wait{}
	}
	for _, w := range waits {
		if known := b.waits[w.SpanID]; known == nil || known.Status == wait.StatusPending {
			b.waits[w.SpanID], decided = w, decided || w.Status != wait.StatusPending
		}
	}
	if decided && b.news != nil {
		close(b.news)
		b.news = nil
	}
	return decided
}

// collect reads the run's inbox, and reports whether the run has something to act on.
func (r *run) collect(ctx context.Context, tx *store.Tx, canceled bool) (bool, error) {
	waits, err := tx.Ent.Wait.Query().Where(wait.RunID(r.ID)).All(ctx)
	if canceled {
		r.stop(errCanceled)
	}
	return r.inbox.put(waits...) || canceled, err
}

func (r *run) readInbox() {
	_ = r.transact(func(ctx context.Context, tx *store.Tx, canceled bool) error { // it fails only by dropping the run
		_, err := r.collect(ctx, tx, canceled)
		return err
	})
}

// readInboxes makes up for notices that were lost with the connection.
func (e *Engine) readInboxes() {
	rows, _ := e.DB.Pool.Query(e.alive, `
		SELECT id FROM runs WHERE status = 'RUNNING' AND owner = $1
		AND (cancel_requested OR EXISTS (SELECT FROM waits WHERE run_id = runs.id))`, e.lease.id())
	ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
	e.report("read inboxes", err)
	for _, id := range ids {
		if r := e.local(id); r != nil {
			r.readInbox()
		}
	}
}

// park leaves the run WAITING with no owner, unless its inbox, read under the
// run's row lock, has something new.
func (r *run) park() bool {
	news := r.inbox.signal()
	if r.commit(r.ctx) != nil {
		return false
	}
	r.mu.Lock()
	row := r.snapshot(entrun.StatusWaiting)
	r.mu.Unlock()
	parked := false
	err := r.transact(func(ctx context.Context, tx *store.Tx, canceled bool) error {
		act, err := r.collect(ctx, tx, canceled)
		if parked = !act && !closed(news); err != nil || !parked {
			return err
		}
		err = tx.Ent.Run.UpdateOneID(r.ID).SetStatus(row.Status).ClearOwner().AddEpoch(1).SetWorkedMs(row.WorkedMs).
			SetInputTokens(row.InputTokens).SetOutputTokens(row.OutputTokens).SetCost(row.Cost).Exec(ctx)
		if err != nil {
			return err
		}
		return r.appendStatus(ctx, tx, &entry{Run: row.Status})
	})
	if err != nil || !parked {
		return false
	}
	r.result = row
	return true
}

// transact does work under the run's row lock, if the run is still this
// server's. It sits out a database outage, and drops the run if it cannot succeed.
func (r *run) transact(work func(ctx context.Context, tx *store.Tx, canceled bool) error) error {
	ctx := tenancy.With(r.engine.alive, r.TenantID)
	for {
		err := r.engine.DB.Tx(ctx, func(tx *store.Tx) error {
			var canceled bool
			err := tx.SQL.QueryRowContext(ctx, `SELECT cancel_requested FROM runs WHERE id = $1 AND epoch = $2 FOR NO KEY UPDATE`, r.ID, r.Epoch).Scan(&canceled)
			if errors.Is(err, sql.ErrNoRows) {
				return errDropped
			}
			if err != nil {
				return err
			}
			return work(ctx, tx, canceled)
		})
		switch {
		case err == nil:
			return nil
		case refused(err):
			r.drop(err)
			return errDropped
		case errors.Is(err, errDropped) || closed(r.gone) || clock.Sleep(ctx, outagePause) != nil:
			r.drop(errDropped)
			return errDropped
		}
		r.engine.Log.Debug("trying a run's transaction again", "run", r.ID, "error", err)
	}
}
