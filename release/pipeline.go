package release

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqljson"
	"github.com/riverqueue/river"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/providers"
)

const (
	caseQueue     = "cases"
	parallelCases = 8
	sweepInterval = 5 * time.Second
	maxPageSize   = 1000
)

// Pipeline takes versions to production, through tests and a review, and back.
type Pipeline struct {
	*Catalog

	// rollouts is set by NewRollouts.
	rollouts *Rollouts
	engine   *engine.Engine
	models   *providers.Router
	log      *slog.Logger
	// watchers maps a channel that wakes a watcher to the ID of its suite.
	watchers sync.Map
	stop     context.CancelFunc
	sweeping sync.WaitGroup
}

// NewPipeline makes a Pipeline, which starts schedules until it is closed.
func NewPipeline(catalog *Catalog, runs *engine.Engine, models *providers.Router, log *slog.Logger) *Pipeline {
	p := &Pipeline{Catalog: catalog, engine: runs, models: models, log: log}
	p.db.Bus.Subscribe(suiteTopic, p.wake)
	p.db.Bus.OnReconnect(func() { p.wake("") })
	ctx, stop := context.WithCancel(context.Background())
	p.stop = stop
	p.sweeping.Go(func() { p.sweep(ctx) })
	return p
}

// Close stops the background work.
func (p *Pipeline) Close() {
	p.stop()
	p.sweeping.Wait()
}

// Queues are those that AddWorkers' workers read.
func Queues() map[string]river.QueueConfig {
	return map[string]river.QueueConfig{caseQueue: {MaxWorkers: parallelCases}}
}

// AddWorkers registers the job that runs a case.
func (p *Pipeline) AddWorkers(workers *river.Workers) {
	river.AddWorker(workers, &caseWorker{Pipeline: p})
}

// sweep runs on every server, and doing any of it twice is harmless.
func (p *Pipeline) sweep(ctx context.Context) {
	for clock.Sleep(ctx, sweepInterval) == nil {
		if err := errors.Join(p.db.RescueJobs(ctx, caseQueue), p.runDueSchedules(ctx)); err != nil && ctx.Err() == nil {
			p.log.Warn("cannot tend suites and schedules", "error", err)
		}
	}
}

// write is change for a caller who may write the object, with a view of production.
func (p *Pipeline) write(ctx context.Context, object string, do func(*store.Tx, view) error) error {
	if err := access.Require(ctx, object, access.Write); err != nil {
		return err
	}
	return p.locked(ctx, do)
}

func (p *Pipeline) locked(ctx context.Context, do func(*store.Tx, view) error) error {
	return p.change(ctx, func(tx *store.Tx, stored records) error { return do(tx, p.view(tx.Ent, stored)) })
}

func mayRead(ctx context.Context) error { return access.Require(ctx, access.Definition, access.Read) }

// Page asks for the newest entries, or those older than the one with the ID After.
type Page struct {
	First int
	After string
}

// selection checks that the caller may read the page, and gives its condition and order.
func (page Page) selection(ctx context.Context) (func(*sql.Selector), error) {
	if page.First < 0 || page.First > maxPageSize {
		return nil, fault.New(fault.Invalid, "first is between 0 and %d", maxPageSize)
	}
	return func(s *sql.Selector) {
		if s.OrderBy(sql.Desc(s.C("id"))); page.After != "" {
			s.Where(sql.LT(s.C("id"), jsonx.Clean(page.After)))
		}
	}, mayRead(ctx)
}

// listing selects the rows whose list in a column has the text.
func listing(column, text string) func(*sql.Selector) {
	return func(s *sql.Selector) { s.Where(sqljson.ValueContains(s.C(column), jsonx.Clean(text))) }
}

// byID reads a row, and names the thing in the error if there is none.
func byID[T any](ctx context.Context, noun, id string, get func(context.Context, string) (*T, error)) (*T, error) {
	row, err := get(ctx, jsonx.Clean(id))
	if ent.IsNotFound(err) {
		return nil, fault.New(fault.NotFound, "there is no %s %.100q", noun, id)
	}
	return row, err
}
