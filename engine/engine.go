package engine

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/limits"
	"github.com/plinth/plinth/internal/script"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/providers"
	"github.com/plinth/plinth/tools"
)

// DefaultMaxActiveRuns is how many runs a server works on before it queues more.
const DefaultMaxActiveRuns = 10_000

// Function is a team's own code, which a `code` step names with `go`. It may
// run again after a crash, so side effects belong in tools.
type Function func(ctx context.Context, input any) (any, error)

// Config has the parts that runs use.
type Config struct {
	DB        *store.DB
	Resolver  Resolver
	Models    *providers.Router
	Tools     *tools.Registry
	Scripts   *script.Pool
	Functions map[string]Function
	Limits    *limits.Service
	Log       *slog.Logger
	// Splitter may be nil where there are no rollouts.
	Splitter Splitter
	// Observers hear of each run that ends here, before its caller does. They must not block.
	Observers []func(*Ended)
	// TraceParentOf turns a caller's W3C header into the one that a span's calls carry. With nil they carry the caller's.
	TraceParentOf func(callers, spanID string) string
	// ContextStrategies are by the name that an agent gives.
	ContextStrategies map[string]ContextStrategy
	// BeforeRun may refuse a request to start a run.
	BeforeRun []func(context.Context, *ent.Run) error
	// MaxActiveRuns defaults to DefaultMaxActiveRuns.
	MaxActiveRuns int
	// LeaseTTL is how long a silent server keeps its runs. It defaults to 6 s, which leaves
	// a busy cluster time to have them going again within 10.
	LeaseTTL time.Duration
}

// Engine runs agents on this server, beside any number of others on the same database.
type Engine struct {
	Config
	writer *writer
	lease  *lease
	feed   *feed

	// slots has an element for each run that is active or being claimed.
	slots chan struct{}
	// effects is held for reading across each call that must not be repeated.
	effects sync.RWMutex

	mu       sync.RWMutex
	active   map[string]*run
	claiming map[string]int
	draining bool
	runs     sync.WaitGroup

	// alive lasts until the engine has drained.
	alive      context.Context
	shutDown   context.CancelFunc
	background sync.WaitGroup
}

// New makes an engine, which takes runs once it is open.
func New(config Config) *Engine {
	config.Log = cmp.Or(config.Log, slog.Default())
	config.LeaseTTL = cmp.Or(config.LeaseTTL, 6*time.Second)
	e := &Engine{
		Config: config, slots: make(chan struct{}, cmp.Or(config.MaxActiveRuns, DefaultMaxActiveRuns)),
		active: map[string]*run{}, claiming: map[string]int{},
	}
	e.alive, e.shutDown = context.WithCancel(context.Background())
	e.writer = &writer{engine: e, wake: make(chan struct{}, 1)}
	e.lease = &lease{engine: e}
	e.feed = newFeed(e)
	e.DB.Bus.Subscribe(topicInbox, func(runID string) {
		if r := e.local(runID); r != nil {
			go r.readInbox()
		}
	})
	e.DB.Bus.OnReconnect(func() { go e.readInboxes() })
	return e
}

// Open takes this server's lease and starts its background work.
func (e *Engine) Open(ctx context.Context) error {
	if err := e.lease.take(ctx); err != nil {
		return err
	}
	for _, serve := range []func(context.Context){e.writer.serve, e.lease.serve, e.sweep, e.feed.serve} {
		e.background.Go(func() { serve(e.alive) })
	}
	return nil
}

// Drain takes no more runs, and gives the active ones until halfway to ctx's
// deadline to end. The rest of the time is for calls that must not be repeated.
// Whatever is left then goes to the other servers, or to the next start.
func (e *Engine) Drain(ctx context.Context) {
	e.mu.Lock()
	e.draining = true
	e.mu.Unlock()

	patience := ctx
	if deadline, bounded := ctx.Deadline(); bounded {
		var cancel context.CancelFunc
		patience, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	waitFor(patience, e.runs.Wait)
	dropped := make(chan struct{})
	waitFor(ctx, func() {
		e.effects.Lock()
		go func() {
			defer e.effects.Unlock()
			<-dropped
		}()
	})
	for _, r := range e.activeRuns() {
		r.drop(errDropped)
	}
	close(dropped)
	e.shutDown()
	e.background.Wait()
	e.lease.surrender(context.WithoutCancel(ctx))
}

func waitFor(ctx context.Context, wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		wait()
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// reserve takes a slot for a run. It waits for one until patience ends, or not at all if that is nil.
func (e *Engine) reserve(patience <-chan struct{}) bool {
	select {
	case e.slots <- struct{}{}:
	default:
		if patience == nil {
			return false
		}
		select {
		case e.slots <- struct{}{}:
		case <-patience:
			return false
		}
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.draining {
		<-e.slots
		return false
	}
	e.runs.Add(1)
	return true
}

func (e *Engine) release() {
	<-e.slots
	e.runs.Done()
}

func (e *Engine) local(runID string) *run {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.active[runID]
}

func (e *Engine) activeRuns() []*run {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return slices.Collect(maps.Values(e.active))
}

// launch works on a run in a goroutine of its own, and calls done when the run has left.
func (e *Engine) launch(r *run, work, done func()) {
	e.mu.Lock()
	if stale := e.active[r.ID]; stale != nil {
		stale.drop(errDropped)
	}
	e.active[r.ID] = r
	e.mu.Unlock()

	go func() {
		work()
		r.places.Release()
		r.noteSize()
		r.stop(errDropped)
		e.mu.Lock()
		if e.active[r.ID] == r {
			delete(e.active, r.ID)
		}
		e.mu.Unlock()
		done()
		close(r.gone)
		e.feed.left(r)
		if r.RolloutID != nil && r.result != nil {
			e.Splitter.Ended(r.result)
		}
		if r.ConversationID != nil && r.result != nil {
			e.startNextTurn(*r.ConversationID)
		}
	}()
}
