package release

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/rollout"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/internal/bus"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
	"github.com/plinth/plinth/spec"
)

const rolloutWatchInterval = 250 * time.Millisecond

// Rollouts splits production's traffic for canaries, and judges them. It implements engine.Splitter.
type Rollouts struct {
	pipeline *Pipeline
	db       *store.DB
	// open has each tenant's rollouts by agent. Their totals are stale, but not their shares.
	open *bus.Cache[map[string]*Rollout]
	// changed wakes the scheduler, and failing names a rollout whose canary has just failed a run.
	changed chan struct{}
	failing chan analysisJob

	stop       context.CancelFunc
	scheduling sync.WaitGroup
}

// NewRollouts makes Rollouts, which queues analyses until it is closed.
func NewRollouts(pipeline *Pipeline) *Rollouts {
	rs := &Rollouts{pipeline: pipeline, db: pipeline.db, changed: make(chan struct{}, 1), failing: make(chan analysisJob, 1)}
	rs.open = bus.NewCache(rs.db.Bus, Topic, rs.loadOpen)
	rs.db.Bus.Subscribe(Topic, func(string) { trySend(rs.changed, struct{}{}) })
	rs.db.Bus.OnReconnect(func() { trySend(rs.changed, struct{}{}) })
	pipeline.rollouts = rs
	ctx, stop := context.WithCancel(context.Background())
	rs.stop = stop
	rs.scheduling.Go(func() { rs.schedule(ctx) })
	return rs
}

// Close stops the background work.
func (rs *Rollouts) Close() {
	rs.stop()
	rs.scheduling.Wait()
}

func trySend[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func (rs *Rollouts) loadOpen(ctx context.Context, tenantID string) (map[string]*Rollout, error) {
	open, err := rs.readOpen(tenancy.With(ctx, tenantID), rs.db.Ent)
	byAgent := map[string]*Rollout{}
	for _, r := range open {
		for _, agent := range r.Agents {
			byAgent[agent] = r
		}
	}
	return byAgent, err
}

// Assign implements engine.Splitter.
func (rs *Rollouts) Assign(ctx context.Context, row *ent.Run, conversation string) (*engine.Release, error) {
	if row.Channel != Prod {
		return nil, nil
	}
	open, err := rs.open.Get(ctx, row.TenantID)
	r := open[row.Agent]
	if r == nil || err != nil {
		return nil, err
	}
	unit, share := r.Policy().StickyBy.Unit(r.ID, row.ID, row.User, conversation), r.Share()
	row.RolloutID, row.Arm, row.Share, row.Unit = &r.ID, new(entrun.ArmBaseline), &share, new(int64(unit))
	if !unit.InCanary(share) {
		return nil, nil
	}
	*row.Arm = entrun.ArmCanary
	return rs.pipeline.Overlaid(ctx, row.TenantID, row.Agent, r.Versions)
}

// Ended implements engine.Splitter. Under heavy traffic, waiting for the next regular analysis would cost many users.
func (rs *Rollouts) Ended(row *ent.Run) {
	if row.Status == entrun.StatusFailed && *row.Arm == entrun.ArmCanary {
		trySend(rs.failing, analysisJob{row.TenantID, *row.RolloutID})
	}
}

func (rs *Rollouts) decode(rows ...*ent.Rollout) ([]*Rollout, error) {
	decoded := make([]*Rollout, len(rows))
	for i, row := range rows {
		decoded[i] = &Rollout{Rollout: row, db: rs.db}
		if err := json.Unmarshal(row.State, &decoded[i].rolloutState); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}

func (rs *Rollouts) all(ctx context.Context, query *ent.RolloutQuery) ([]*Rollout, error) {
	rows, err := query.All(ctx)
	if err != nil {
		return nil, err
	}
	return rs.decode(rows...)
}

func (rs *Rollouts) readOpen(ctx context.Context, client *ent.Client) ([]*Rollout, error) {
	return rs.all(ctx, client.Rollout.Query().Where(rollout.EndedAtIsNil()))
}

func (rs *Rollouts) read(ctx context.Context, client *ent.Client, id string) (*Rollout, error) {
	row, err := byID(ctx, "rollout", id, client.Rollout.Get)
	if err != nil {
		return nil, err
	}
	decoded, err := rs.decode(row)
	if err != nil {
		return nil, err
	}
	return decoded[0], nil
}

// lock gives one transaction at a time a rollout. The tenant's lock, if needed too, is taken first.
func (rs *Rollouts) lock(ctx context.Context, tx *store.Tx, id string) (*Rollout, error) {
	tenantID, _ := tenancy.From(ctx)
	if err := tx.Lock(ctx, "rollout/"+tenantID+"/"+jsonx.Clean(id)); err != nil {
		return nil, err
	}
	return rs.read(ctx, tx.Ent, id)
}

// Get reads a rollout.
func (rs *Rollouts) Get(ctx context.Context, id string) (*Rollout, error) {
	if err := mayRead(ctx); err != nil {
		return nil, err
	}
	return rs.read(ctx, rs.db.Ent, id)
}

// RolloutFilter selects rollouts. What is empty matches all.
type RolloutFilter struct {
	Statuses []rollout.Status
	// Subject matches a version of the review, or an agent whose traffic is split.
	Subject, ReviewID string
}

// List gives rollouts, newest first.
func (rs *Rollouts) List(ctx context.Context, filter RolloutFilter, page Page) ([]*Rollout, error) {
	selection, err := page.selection(ctx)
	if err != nil {
		return nil, err
	}
	query := rs.db.Ent.Rollout.Query().Where(selection).Limit(page.First)
	if len(filter.Statuses) > 0 {
		query.Where(rollout.StatusIn(filter.Statuses...))
	}
	if filter.ReviewID != "" {
		query.Where(rollout.ReviewID(jsonx.Clean(filter.ReviewID)))
	}
	if filter.Subject != "" {
		key, _, err := parseSubject(filter.Subject)
		if err != nil {
			return nil, err
		}
		match := listing(rollout.FieldSubjects, key.String())
		if key.Kind == spec.KindAgent {
			match = rollout.Or(match, listing(rollout.FieldAgents, key.Name))
		}
		query.Where(match)
	}
	return rs.all(ctx, query)
}

// Watch sends the rollout now and whenever it has changed, until it ends. It reads one row, however many runs there are.
func (rs *Rollouts) Watch(ctx context.Context, id string) (<-chan *Rollout, error) {
	latest, err := rs.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	changes := make(chan *Rollout)
	go func() {
		defer close(changes)
		for revision, explanation := -1, ""; ; {
			if latest.Revision != revision || latest.Explanation() != explanation {
				revision, explanation = latest.Revision, latest.Explanation()
				select {
				case changes <- latest:
				case <-ctx.Done():
				}
			}
			if latest.EndedAt != nil || clock.Sleep(ctx, rolloutWatchInterval) != nil {
				return
			}
			// The stream outlasts a database outage.
			if fresh, err := rs.read(ctx, rs.db.Ent, id); err == nil {
				latest = fresh
			}
		}
	}()
	return changes, nil
}
