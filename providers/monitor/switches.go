package monitor

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
	"github.com/plinth/plinth/providers"
)

const (
	switchAction = "model.switch"
	flushEvery   = time.Second
	flushTimeout = 10 * time.Second
	batchSize    = 500
	// maxPending bounds memory while the database is away: past it, like switches share an entry.
	maxPending = 10_000
)

// Switch is an audit entry of a move to a backup.
type Switch struct {
	At             time.Time
	Route          string
	From, To       string
	Reason         string
	Message, RunID string
	SpentMs        float64
	Count          int
}

type likeness struct{ tenant, route, from, to, reason string }

// SwitchLog writes switches to the audit log in the background, so that no run waits for it.
type SwitchLog struct {
	db     *store.DB
	logger *slog.Logger
	// flushing is held for a whole flush, so that Close waits for one under way.
	flushing sync.Mutex

	mutex   sync.Mutex
	pending map[string][]*Switch // by tenant
	newest  map[likeness]*Switch
	timer   *time.Timer
	closed  bool
}

// NewSwitchLog makes a SwitchLog. Close it after the last run and before the database.
func NewSwitchLog(db *store.DB, logger *slog.Logger) *SwitchLog {
	return &SwitchLog{db: db, logger: logger, pending: map[string][]*Switch{}, newest: map[likeness]*Switch{}}
}

// Record is the Router's OnSwitch. During an outage every call passes an open
// breaker, so those switches are counted and not listed one by one.
func (l *SwitchLog) Record(s providers.Switch) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	like := likeness{s.Tenant, s.Route, s.From, s.To, s.Reason}
	if entry := l.newest[like]; entry != nil && (s.Reason == providers.CodeBreakerOpen || len(l.pending[s.Tenant]) >= maxPending) {
		entry.Count++
		return
	}
	l.newest[like] = &Switch{
		Route: s.Route, From: s.From, To: s.To, Reason: s.Reason, Message: s.Message, RunID: s.RunID, SpentMs: clock.Milliseconds(s.Spent), Count: 1,
	}
	l.pending[s.Tenant] = append(l.pending[s.Tenant], l.newest[like])
	l.schedule()
}

func (l *SwitchLog) schedule() {
	if l.timer != nil || l.closed {
		return
	}
	l.timer = time.AfterFunc(flushEvery, l.flush)
}

// Close writes what is still pending.
func (l *SwitchLog) Close() {
	l.mutex.Lock()
	l.closed = true
	l.mutex.Unlock()
	l.flush()
}

func (l *SwitchLog) flush() {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	for tenant, entries := range l.take() {
		for len(entries) > 0 {
			batch := entries[:min(len(entries), batchSize)]
			if err := l.write(tenancy.With(ctx, tenant), batch); err != nil {
				l.logger.Warn("model switches could not be written to the audit log", "entries", len(entries), "error", err)
				l.putBack(tenant, entries)
				break
			}
			entries = entries[len(batch):]
		}
	}
}

func (l *SwitchLog) take() map[string][]*Switch {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.timer != nil {
		l.timer.Stop()
	}
	taken := l.pending
	l.pending, l.newest, l.timer = map[string][]*Switch{}, map[likeness]*Switch{}, nil
	return taken
}

func (l *SwitchLog) putBack(tenant string, entries []*Switch) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, entry := range entries {
		l.newest[likeness{tenant, entry.Route, entry.From, entry.To, entry.Reason}] = entry
	}
	l.pending[tenant] = append(entries, l.pending[tenant]...)
	l.schedule()
}

func (l *SwitchLog) write(ctx context.Context, entries []*Switch) error {
	return l.db.Tx(ctx, func(tx *store.Tx) error {
		for _, s := range entries {
			detail := map[string]any{
				"route": s.Route, "from": s.From, "to": s.To, "reason": s.Reason, "message": s.Message,
				"runID": s.RunID, "spentMs": s.SpentMs, "count": s.Count,
			}
			if err := audit.Record(ctx, tx, switchAction, "Model/"+s.From, detail); err != nil {
				return err
			}
		}
		return nil
	})
}
