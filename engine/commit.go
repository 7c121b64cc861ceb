package engine

import (
	"context"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/jsonx"
)

// flushEvery bounds the rows that a long stretch of pure steps holds back.
const flushEvery = 512

// parcel is what one run has for the writer. It grows until the writer takes it.
type parcel struct {
	run *run
	// rows are encoded entries, the last of which has lastSeq.
	rows    [][]byte
	lastSeq int
	calls   []call
	// create has the row of a run that is not stored yet, and end that of one that has ended.
	create, end *ent.Run
	taken       bool

	done chan struct{}
	err  error
}

// call is a finished span for the search index.
type call struct {
	entry
	firstToken time.Duration
}

// queue notes that a span's present state is due a row.
func (r *run) queue(s *span) {
	if !s.queued {
		s.queued, r.queued = true, append(r.queued, s)
	}
	if len(r.queued) >= flushEvery {
		r.flushLocked(nil)
	}
}

// flush hands the queued rows to the writer, and does not wait.
func (r *run) flush() *parcel {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.flushLocked(nil)
}

// noteSize moves the program's usual size a quarter of the way to this run's.
func (r *run) noteSize() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.program != nil {
		usual := r.program.usualRows.Load()
		r.program.usualRows.Store(usual + (int64(r.seq)-usual)/4)
	}
}

// flushResults flushes if a span that watchers have seen begin has ended.
func (r *run) flushResults() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hasResults {
		r.flushLocked(nil)
	}
}

// commit waits until all that the run has done is durable. It comes before every
// call to the outside, so one commit holds the last result and the next intent.
func (r *run) commit(ctx context.Context) error {
	sent := r.flush()
	select {
	case <-sent.done:
	case <-ctx.Done():
	}
	// The writer ends the context of a run that is canceled, or no longer this server's.
	return context.Cause(ctx)
}

func (r *run) flushLocked(end *ent.Run) *parcel {
	if len(r.queued) == 0 && end == nil && r.parcel != nil {
		return r.parcel
	}
	rows := make([][]byte, 0, len(r.queued)+1)
	var calls []call
	for _, s := range r.queued {
		row := s.entry
		if s.written {
			row.Input = nil
		}
		rows = append(rows, row.encode())
		if s.Kind != "" && s.finished() {
			calls = append(calls, call{row, s.firstToken})
		}
		s.written, s.queued = true, false
	}
	if end != nil {
		rows = append(rows, (&entry{Run: end.Status}).encode())
	}
	r.queued, r.hasResults = r.queued[:0], false
	r.seq += len(rows)

	r.engine.writer.send(r, func(p *parcel) {
		p.rows, p.calls, p.lastSeq = append(p.rows, rows...), append(p.calls, calls...), r.seq
		if !r.stored {
			p.create, r.stored = new(*r.Run), true
		}
		if p.end = end; end != nil && p.create != nil {
			p.create = end
		}
	})
	return r.parcel
}

func (e *entry) encode() []byte {
	encoded, _ := jsonx.Marshal(e) // every part is plain data, or was encoded before
	return encoded
}
