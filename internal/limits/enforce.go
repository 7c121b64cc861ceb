package limits

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
)

// CodeBudget fails a call that a budget has no room for.
const CodeBudget = "BUDGET_EXCEEDED"

const (
	// consoleRPM is the least that people get, apart from the keys' requests, so that a flood cannot lock its cure out.
	consoleRPM = 600
	// refusalPause keeps a client that ignores Retry-After from spinning.
	refusalPause = 50 * time.Millisecond
)

// throttled is a refusal that HTTP answers with 429.
type throttled struct {
	cause *fault.Error
	after time.Duration
}

func (t throttled) Error() string { return t.cause.Message }
func (t throttled) Unwrap() error { return t.cause }

// RetryAfter tells whether err refuses a request for coming too fast, and for how many seconds.
func RetryAfter(err error) (seconds int, ok bool) {
	refused, ok := errors.AsType[throttled](err)
	return max(int(math.Ceil(refused.after.Seconds())), 1), ok
}

func throttle(ctx context.Context, after time.Duration, format string, args ...any) error {
	_ = sleep(ctx, refusalPause, nil) // the refusal stands either way
	return throttled{fault.New(fault.RateLimited, format, args...), after}
}

// Holds are what one piece of work took of several quotas.
type Holds []Hold

// Release gives all of it back.
func (holds Holds) Release() {
	for _, hold := range holds {
		hold.Settle(0)
	}
}

// Admit counts requests of the caller against its RPM limits, and paces a tenant that crowds out others.
func (s *Service) Admit(ctx context.Context, requests int) error {
	caller := access.From(ctx)
	if s == nil || caller == nil || requests == 0 {
		return nil
	}
	// Pacing comes first, since a flood of refusals crowds others too.
	if err := s.fairness.pace(ctx, caller.TenantID, requests); err != nil {
		return err
	}
	atConsole := caller.KeyID == "" && caller.AccountID != ""
	_, err := s.takeNow(ctx, caller.TenantID, caller.ApplicationID, RPM, requests, atConsole)
	return err
}

// StartRun takes a new run's place among the concurrent ones, or refuses it.
func (s *Service) StartRun(ctx context.Context, tenantID, applicationID string) (Holds, error) {
	return s.takeNow(ctx, tenantID, applicationID, ConcurrentRuns, 1, false)
}

func (s *Service) takeNow(ctx context.Context, tenantID, applicationID string, kind Kind, count int, atConsole bool) (holds Holds, err error) {
	tenant, err := s.of(ctx, tenantID)
	if err != nil {
		return nil, err
	}
	for _, limit := range tenant.limits {
		if limit.Kind != kind || !limit.covers(applicationID) {
			continue
		}
		quota := limit.quota(tenant.zone)
		if atConsole {
			quota.Name, quota.Size = quota.Name+"/console", max(quota.Size, consoleRPM)
		}
		if float64(count) > quota.Size {
			holds.Release()
			return nil, fault.New(fault.LimitExceeded, "the operation alone is over %s", limit)
		}
		hold, err := s.pool.Try(ctx, quota, float64(count))
		if err != nil {
			holds.Release()
			if refusal, refused := errors.AsType[*Refusal](err); refused {
				return nil, throttle(ctx, refusal.RetryAfter, "%s is reached", limit)
			}
			return nil, err
		}
		holds = append(holds, hold)
	}
	return holds, nil
}

// ResumeRun waits for a place for a run that was accepted earlier. It fails only if ctx ends.
func (s *Service) ResumeRun(ctx context.Context, tenantID, applicationID string) (Holds, error) {
	for {
		holds, err := s.StartRun(ctx, tenantID, applicationID)
		if err == nil {
			return holds, nil
		}
		if err := sleep(ctx, refusalPause, nil); err != nil {
			return nil, err
		}
	}
}

// Spend is the size of a call to a model.
type Spend struct {
	Tokens int
	Cost   float64
}

func (s Spend) of(kind Kind) float64 {
	if kind == Tokens {
		return float64(s.Tokens)
	}
	return s.Cost
}

type applicationKey struct{}

// OnBehalfOf names the application whose budgets pay for the calls under ctx. Without it, the caller's do.
func OnBehalfOf(ctx context.Context, applicationID string) context.Context {
	return context.WithValue(ctx, applicationKey{}, applicationID)
}

func payer(ctx context.Context) string {
	applicationID, named := ctx.Value(applicationKey{}).(string)
	if caller := access.From(ctx); !named && caller != nil {
		return caller.ApplicationID
	}
	return applicationID
}

// Reservation is what a call has set aside in each budget.
type Reservation struct {
	holds Holds
	kinds []Kind
}

// Settle swaps what was set aside for what the call used.
func (r Reservation) Settle(used Spend) {
	for i, hold := range r.holds {
		hold.Settle(used.of(r.kinds[i]))
	}
}

// Reserve sets the most that a call can use aside in every budget that covers it, or in none.
func (s *Service) Reserve(ctx context.Context, tenantID, model string, most Spend) (reserved Reservation, err error) {
	tenant, err := s.patientlyOf(ctx, tenantID)
	if err != nil {
		return reserved, err
	}
	for _, limit := range tenant.limits {
		if !limit.Kind.isBudget() || !limit.covers(payer(ctx)) || limit.Model != "" && limit.Model != model {
			continue
		}
		quota := limit.quota(tenant.zone)
		hold, err := s.pool.Acquire(ctx, quota, most.of(limit.Kind), 0)
		if err != nil {
			reserved.holds.Release()
			if _, refused := errors.AsType[*Refusal](err); refused {
				err = fault.New(CodeBudget, "%s has no room for a call of up to %.6g; it starts anew at %s",
					limit, most.of(limit.Kind), quota.Until.Format(time.RFC3339))
			}
			return Reservation{}, err
		}
		reserved.holds, reserved.kinds = append(reserved.holds, hold), append(reserved.kinds, limit.Kind)
	}
	return reserved, nil
}

const storedSQL = `SELECT coalesce(sum(octet_length(data)), 0)::float8 FROM knowledge_files WHERE tenant_id = $1`

// CheckStorage refuses a file that would take the tenant past its storage. The file must be stored within tx.
func CheckStorage(ctx context.Context, tx *store.Tx, tenantID string, bytes int) error {
	limit := Limit{Kind: StorageBytes}
	err := tx.SQL.QueryRowContext(ctx, `SELECT coalesce(min(amount), 0) FROM (SELECT amount FROM limits WHERE tenant_id = $1 AND kind = $2 FOR NO KEY UPDATE) l`,
		tenantID, string(StorageBytes)).Scan(&limit.Amount)
	if err != nil || limit.Amount == 0 {
		return err
	}
	if err := tx.SQL.QueryRowContext(ctx, storedSQL, tenantID).Scan(&limit.Used); err != nil || limit.Used+float64(bytes) <= limit.Amount {
		return err
	}
	return fault.New(fault.LimitExceeded, "%d more bytes do not fit in %s, of which %.0f are used", bytes, &limit, limit.Used)
}
