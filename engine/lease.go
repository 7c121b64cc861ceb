package engine

import (
	"context"
	"sync"
	"time"

	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/id"
)

// lease is this server's claim to be alive. Its runs are its own for as long as
// the row exists; a sweeper deletes the row once it has expired, and a deleted
// lease is never renewed.
type lease struct {
	engine *Engine

	mu      sync.Mutex
	current string
	// safeUntil is the earliest time at which a sweeper could delete the row.
	safeUntil time.Time
	// steadySince is when the present stretch of renewals with no failure or pause began.
	steadySince time.Time
}

func (l *lease) id() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

func (l *lease) take(ctx context.Context) error {
	fresh, asked := id.New("lease"), time.Now()
	_, err := l.engine.DB.Pool.Exec(ctx, `INSERT INTO leases (id, process, expires_at) VALUES ($1, $2, clock_timestamp() + $3::interval)`,
		fresh, l.engine.DB.ProcessID, l.engine.LeaseTTL)
	if err == nil {
		l.extend(fresh, asked)
	}
	return err
}

func (l *lease) extend(current string, asked time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.steadySince.IsZero() || time.Until(l.safeUntil) < l.engine.LeaseTTL/2 {
		l.steadySince = time.Now()
	}
	l.current, l.safeUntil = current, asked.Add(l.engine.LeaseTTL)
}

func (l *lease) serve(ctx context.Context) {
	for pause := l.engine.LeaseTTL / 4; clock.Sleep(ctx, pause) == nil; {
		pause = l.engine.LeaseTTL / 4
		if err := l.renew(ctx); err != nil {
			l.engine.Log.Debug("cannot renew the server's lease", "error", err)
			pause = outagePause
		}
	}
}

func (l *lease) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, l.engine.LeaseTTL/2)
	defer cancel()
	held, asked := l.id(), time.Now()
	result, err := l.engine.DB.Pool.Exec(ctx, `UPDATE leases SET expires_at = clock_timestamp() + $2::interval WHERE id = $1`, held, l.engine.LeaseTTL)
	if err != nil {
		return err
	}
	if result.RowsAffected() == 1 {
		l.extend(held, asked)
		return nil
	}
	l.engine.Log.Warn("this server's lease ran out, so other servers have its runs")
	err = l.take(ctx)
	for _, r := range l.engine.activeRuns() {
		if *r.Owner == held {
			r.drop(errDropped)
		}
	}
	return err
}

// steady reports that this server has reached the database for long enough that
// every other living server has had the chance to renew: the grace after an outage.
func (l *lease) steady() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.steadySince) > l.engine.LeaseTTL/2 && time.Until(l.safeUntil) > l.engine.LeaseTTL/2
}

// confirm returns once the owner's lease is certain to hold. A server that was
// frozen after its last commit learns here that the run has gone.
func (l *lease) confirm(ctx context.Context, owner string) error {
	for {
		l.mu.Lock()
		current, safe := l.current, time.Now().Before(l.safeUntil)
		l.mu.Unlock()
		if current != owner {
			return errDropped
		}
		if safe {
			return nil
		}
		if err := clock.Sleep(ctx, outagePause); err != nil {
			return err
		}
	}
}

// surrender hands this server's runs on at once, without the wait for its lease to expire.
func (l *lease) surrender(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, err := l.engine.DB.Pool.Exec(ctx, `DELETE FROM leases WHERE id = $1`, l.id())
	if err == nil {
		err = l.engine.requeueOrphans(ctx)
	}
	if err != nil {
		l.engine.Log.Warn("cannot hand this server's runs on; they move when its lease expires", "error", err)
	}
}
