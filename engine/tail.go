package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/jsonx"
)

const (
	// topicTailWanted names a tenant whose spans someone follows, and topicTail carries where the new ones are.
	topicTailWanted = "tail.wanted"
	topicTail       = "tail.rows"

	tailRenewal = 2 * time.Second
	// tailBacklog is how many commits a follower may fall behind before its stream ends.
	tailBacklog   = 4096
	tailPerNotice = 16
)

// tails serves the live tail. It costs nothing while no one follows a tenant.
type tails struct {
	mu        sync.Mutex
	wanted    map[string]time.Time
	unsent    []rowRange
	followers map[*follower]struct{}
}

type rowRange struct {
	Tenant  string `json:"tenant"`
	Agent   string `json:"agent"`
	Run     string `json:"run"`
	After   int    `json:"after"`
	Through int    `json:"through"`
}

type follower struct {
	tenant, agent string
	ranges        chan rowRange
	// end closes the stream. It is how a follower learns that it would miss spans.
	end context.CancelFunc
}

func (t *tails) subscribe(e *Engine) {
	t.wanted, t.followers = map[string]time.Time{}, map[*follower]struct{}{}
	e.DB.Bus.Subscribe(topicTailWanted, func(tenant string) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.wanted[tenant] = time.Now().Add(3 * tailRenewal)
	})
	e.DB.Bus.Subscribe(topicTail, t.receive)
	e.DB.Bus.OnReconnect(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for f := range t.followers {
			f.end()
		}
	})
}

// note reports whether someone wants to hear of the rows.
func (t *tails) note(r *run, after, through int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	until, wanted := t.wanted[r.TenantID]
	if wanted && time.Now().After(until) {
		delete(t.wanted, r.TenantID)
		return false
	}
	if wanted {
		t.unsent = append(t.unsent, rowRange{r.TenantID, r.Agent, r.ID, after, through})
	}
	return wanted
}

func (t *tails) publish(ctx context.Context, e *Engine) {
	t.mu.Lock()
	unsent := t.unsent
	t.unsent = nil
	t.mu.Unlock()
	for ranges := range slices.Chunk(unsent, tailPerNotice) {
		e.report("relay the live tail", e.DB.Bus.Publish(ctx, topicTail, jsonx.Text(ranges)))
	}
}

func (t *tails) receive(payload string) {
	var ranges []rowRange
	if jsonx.Unmarshal([]byte(payload), &ranges) != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for f := range t.followers {
		for _, rows := range ranges {
			if rows.Tenant != f.tenant || f.agent != "" && rows.Agent != f.agent {
				continue
			}
			select {
			case f.ranges <- rows:
			default:
				f.end()
			}
		}
	}
}

// Tail streams the tenant's spans as they begin and end, on every server, until ctx ends or it would miss some.
func (e *Engine) Tail(ctx context.Context, agent string) (<-chan *Span, error) {
	if err := access.Require(ctx, access.Trace, access.Read); err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(ctx)
	f, t := &follower{tenant: access.From(ctx).TenantID, agent: agent, ranges: make(chan rowRange, tailBacklog), end: end}, &e.feed.tails
	t.mu.Lock()
	t.followers[f] = struct{}{}
	t.mu.Unlock()
	announce := func() { e.report("ask for the live tail", e.DB.Bus.Publish(e.alive, topicTailWanted, f.tenant)) }
	announce()

	spans := make(chan *Span)
	go func() {
		defer close(spans)
		renewal := time.NewTicker(tailRenewal)
		defer renewal.Stop()
		for ctx.Err() == nil {
			select {
			case first := <-f.ranges:
				if err := e.sendRanges(ctx, f, first, spans); err != nil && ctx.Err() == nil {
					e.report("read the live tail", err)
					end()
				}
			case <-renewal.C:
				announce()
			case <-ctx.Done():
			}
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.followers, f)
	}()
	return spans, nil
}

// sendRanges reads the first range, and those that are waiting behind it, in one query.
func (e *Engine) sendRanges(ctx context.Context, f *follower, first rowRange, out chan<- *Span) error {
	runs, afters, throughs := []string{first.Run}, []int{first.After}, []int{first.Through}
	for len(f.ranges) > 0 && len(runs) < 64 {
		next := <-f.ranges
		runs, afters, throughs = append(runs, next.Run), append(afters, next.After), append(throughs, next.Through)
	}
	rows, _ := e.DB.Pool.Query(ctx, `
		SELECT r.id, j.entry FROM unnest($2::text[], $3::int[], $4::int[]) WITH ORDINALITY r(id, after, through, position),
		LATERAL (SELECT seq, entry FROM journal WHERE run_id = r.id AND tenant_id = $1 AND seq > r.after AND seq <= r.through OFFSET 0) j
		ORDER BY r.position, j.seq`, f.tenant, runs, afters, throughs)
	var (
		runID string
		data  []byte
		spans []*Span
	)
	_, err := pgx.ForEachRow(rows, []any{&runID, &data}, func() error {
		row, err := decodeEntry(data, 0)
		if err == nil && row.Run == "" {
			spans = append(spans, row.public(runID))
		}
		return err
	})
	for _, s := range spans {
		if !send(ctx, out, s) {
			break
		}
	}
	return err
}

func send[T any](ctx context.Context, out chan<- T, value T) bool {
	select {
	case out <- value:
		return true
	case <-ctx.Done():
		return false
	}
}
