package limits

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/plinth/plinth/internal/access"
)

const (
	// A tenant crowds others once it sent this many requests within about two seconds,
	// and crowdingFactor times as many as some other tenant.
	crowdingLoad   = 64
	crowdingFactor = 2
	// pacedPerCore is the requests a second that such a tenant keeps.
	pacedPerCore = 200
	maxPaceWait  = 2 * time.Second
	// rowsPerRequest is how many rows of the journal count as one more request.
	rowsPerRequest = 20

	// readsPerTenant leaves database connections for the other tenants.
	readsPerTenant = 6
	// maxReadTurn keeps reads that wait for a model from holding up the rest.
	maxReadTurn = time.Second
)

// fairness shares out one server. It holds no tenant back while that tenant is alone, or among equals.
type fairness struct {
	mu      sync.Mutex
	tenants map[string]*load
	reads   sync.Map // tenant's ID → chan struct{}
}

// load counts a tenant's requests in the present second and the one before.
type load struct {
	second            int64
	current, previous int
	pacer             *rate.Limiter
}

func newFairness() *fairness { return &fairness{tenants: map[string]*load{}} }

func (l *load) at(second int64) int {
	switch second - l.second {
	case 0:
	case 1:
		l.previous, l.current = l.current, 0
	default:
		l.previous, l.current = 0, 0
	}
	l.second = second
	return l.current + l.previous
}

// pace spaces out the requests of a tenant that crowds others.
func (f *fairness) pace(ctx context.Context, tenantID string, requests int) error {
	switch wait, admitted := f.arrive(tenantID, requests); {
	case !admitted:
		return throttle(ctx, maxPaceWait, "the tenant is sending more than its share of this server")
	case wait > 0:
		return sleep(ctx, wait, nil)
	}
	return nil
}

// PaceRun holds back a tenant whose runs are large, though its requests are few.
func (s *Service) PaceRun(ctx context.Context, tenantID string, expectedRows int) error {
	if s == nil || expectedRows < rowsPerRequest {
		return nil
	}
	return s.fairness.pace(ctx, tenantID, min(expectedRows/rowsPerRequest, pacedPerCore))
}

func (f *fairness) arrive(tenantID string, requests int) (wait time.Duration, admitted bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now, own := time.Now(), f.tenants[tenantID]
	if own == nil {
		own = &load{pacer: rate.NewLimiter(rate.Limit(pacedPerCore*runtime.GOMAXPROCS(0)), 1)}
		f.tenants[tenantID] = own
	}
	crowds := f.crowds(own.at(now.Unix()), now.Unix())
	own.current += requests
	if !crowds {
		return 0, true
	}
	if backlog := -own.pacer.TokensAt(now) / float64(own.pacer.Limit()); backlog > maxPaceWait.Seconds() {
		return 0, false
	}
	for range requests {
		wait = own.pacer.ReserveN(now, 1).DelayFrom(now)
	}
	return wait, true
}

func (f *fairness) crowds(requests int, second int64) bool {
	if requests < crowdingLoad {
		return false
	}
	for tenantID, other := range f.tenants {
		switch theirs := other.at(second); {
		case theirs == 0:
			delete(f.tenants, tenantID)
		case theirs*crowdingFactor <= requests:
			return true
		}
	}
	return false
}

// Read waits until the caller's tenant has few enough queries under way, and returns how to end this one.
func (s *Service) Read(ctx context.Context) (done func(), err error) {
	caller := access.From(ctx)
	if s == nil || caller == nil {
		return func() {}, nil
	}
	found, ok := s.fairness.reads.Load(caller.TenantID)
	if !ok {
		found, _ = s.fairness.reads.LoadOrStore(caller.TenantID, make(chan struct{}, readsPerTenant))
	}
	turns := found.(chan struct{})
	select {
	case turns <- struct{}{}:
	case <-time.After(2 * maxPaceWait):
		return nil, throttle(ctx, maxPaceWait, "the tenant has too many queries under way on this server")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	overdue := time.AfterFunc(maxReadTurn, func() { <-turns })
	return func() {
		if overdue.Stop() {
			<-turns
		}
	}, nil
}
