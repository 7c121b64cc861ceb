package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/plinth/plinth/internal/clock"
)

const (
	maxBatchBytes = 16 << 20
	batchTimeout  = 30 * time.Second
	outagePause   = 100 * time.Millisecond
)

// writer commits the rows of all this server's runs, one round trip at a time.
// What arrives during a round trip shares the next one.
type writer struct {
	engine *Engine
	conn   *pgx.Conn
	wake   chan struct{}

	mu      sync.Mutex
	parcels []*parcel
	closed  bool
}

// send lets fill add to the run's parcel. The caller holds the run's lock.
func (w *writer) send(r *run, fill func(*parcel)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if r.parcel == nil || r.parcel.taken {
		r.parcel = &parcel{run: r, done: make(chan struct{})}
		if w.closed {
			r.parcel.taken = true
			w.deliver(r.parcel, errDropped)
			return
		}
		w.parcels = append(w.parcels, r.parcel)
	}
	fill(r.parcel)
	nudge(w.wake)
}

func (w *writer) take() []*parcel {
	w.mu.Lock()
	defer w.mu.Unlock()
	count, size := 0, 0
	for ; count < len(w.parcels) && (size < maxBatchBytes || w.closed); count++ {
		w.parcels[count].taken = true
		for _, row := range w.parcels[count].rows {
			size += len(row)
		}
	}
	taken := w.parcels[:count]
	w.parcels = slices.Clone(w.parcels[count:])
	return taken
}

func (w *writer) serve(ctx context.Context) {
	for ctx.Err() == nil {
		if parcels := w.take(); len(parcels) > 0 {
			w.write(ctx, parcels)
			continue
		}
		select {
		case <-w.wake:
		case <-ctx.Done():
		}
	}
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	for _, p := range w.take() {
		w.deliver(p, errDropped)
	}
	w.disconnect()
}

// write commits parcels, and sits out a database outage.
func (w *writer) write(ctx context.Context, parcels []*parcel) {
	for again := false; ; again = true {
		// Rows after a gap must never be stored.
		parcels = slices.DeleteFunc(parcels, func(p *parcel) bool {
			gone := p.run.dropped.Load() || ctx.Err() != nil
			if gone {
				w.deliver(p, errDropped)
			}
			return gone
		})
		if len(parcels) == 0 {
			return
		}
		cancelRequested, err := w.exchange(ctx, parcels, again)
		switch {
		case err == nil:
			for _, p := range parcels {
				w.confirm(p, cancelRequested)
			}
			return
		case refused(err) && len(parcels) == 1:
			w.deliver(parcels[0], err)
			return
		case refused(err):
			// A bad row fails its own run only.
			w.write(ctx, parcels[:len(parcels)/2])
			w.write(ctx, parcels[len(parcels)/2:])
			return
		}
		if !again && ctx.Err() == nil {
			w.engine.Log.Warn("cannot write the journal; runs pause until the database answers", "error", err)
		}
		w.disconnect()
		_ = clock.Sleep(ctx, outagePause) // the loop sees an ended context
	}
}

func (w *writer) confirm(p *parcel, cancelRequested map[string]bool) {
	canceled, held := cancelRequested[p.run.ID]
	if !held {
		w.deliver(p, errDropped)
		return
	}
	if canceled {
		p.run.stop(errCanceled)
	}
	w.engine.feed.committed(p.run, p.lastSeq-len(p.rows), p.lastSeq)
	w.deliver(p, nil)
}

func (w *writer) deliver(p *parcel, err error) {
	if p.err = err; err != nil {
		p.run.drop(err)
	}
	p.rows, p.calls = nil, nil
	close(p.done)
}

// refused tells an error in the data from one that passes.
func refused(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{"22", "23", "54"}, failure.Code[:2])
}

func (w *writer) exchange(ctx context.Context, parcels []*parcel, again bool) (map[string]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	if w.conn == nil {
		conn, err := pgx.ConnectConfig(ctx, w.engine.DB.Pool.Config().ConnConfig)
		if err != nil {
			return nil, err
		}
		w.conn = conn
		// One plan serves for good, and one made while the tables are small would scan them.
		if _, err := conn.Exec(ctx, `SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off`); err != nil {
			return nil, err
		}
	}
	return writeBatch(ctx, w.conn, parcels, again)
}

func (w *writer) disconnect() {
	if w.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = w.conn.Close(ctx) // it is given up either way
		w.conn = nil
	}
}

// nudge wakes the reader of a channel with room for one, without blocking.
func nudge(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
