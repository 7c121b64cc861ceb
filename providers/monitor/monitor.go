// Package monitor shows how a tenant's models are doing, and records their switches.
package monitor

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/auditentry"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/providers"
)

const maxSwitches = 1000

// Monitor answers for the tenant of the caller.
type Monitor struct {
	DB      *store.DB
	Catalog providers.Catalog
	Router  *providers.Router
}

// Switches returns the newest moves to a backup.
func (m *Monitor) Switches(ctx context.Context, first int) ([]*Switch, error) {
	if err := access.Require(ctx, "trace", "read"); err != nil {
		return nil, err
	}
	if first < 1 || first > maxSwitches {
		return nil, fault.New(fault.Invalid, "first must be from 1 to %d", maxSwitches)
	}
	entries, err := m.DB.Ent.AuditEntry.Query().Where(auditentry.Action(switchAction)).Order(ent.Desc(auditentry.FieldID)).Limit(first).All(ctx)
	if err != nil {
		return nil, err
	}
	switches := make([]*Switch, len(entries))
	for i, entry := range entries {
		switches[i] = &Switch{At: entry.CreatedAt}
		if err := json.Unmarshal(entry.Detail, switches[i]); err != nil {
			return nil, err
		}
	}
	return switches, nil
}

// TestResult is the outcome of a connection test.
type TestResult struct {
	OK            bool
	DurationMs    float64
	ResponseModel string
	Code, Message string
}

// Test calls a model once. That costs money, so it needs the right to start runs.
func (m *Monitor) Test(ctx context.Context, name string) (*TestResult, error) {
	if err := cmp.Or(access.Require(ctx, "endpoint", "read"), access.Require(ctx, "run", "start")); err != nil {
		return nil, err
	}
	began := time.Now()
	result, err := m.Router.Check(ctx, access.From(ctx).TenantID, name)
	if err != nil {
		return nil, err
	}
	failure := cmp.Or(result.Err, &fault.Error{})
	return &TestResult{
		OK: result.Err == nil, DurationMs: clock.Milliseconds(time.Since(began)), ResponseModel: result.ResponseModel,
		Code: failure.Code, Message: failure.Message,
	}, nil
}
