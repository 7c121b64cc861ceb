package tools

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/tools/mcpclient"
)

const (
	// sharedSlot holds the session that runs share; any other slot is a run's ID.
	sharedSlot = ""

	maxRunSessions = 64
	sweepInterval  = 30 * time.Second
	sharedIdleLife = time.Hour
	runIdleLife    = 15 * time.Minute
)

// request says which session is wanted.
type request struct {
	slot   string
	header http.Header // for every request of a run's own session
	// listing is set when the caller is about to list the tools itself.
	listing bool
}

// connection is a session from the moment it is asked for. Its link's lock guards the counts.
type connection struct {
	slot     string
	endpoint *endpoint
	revealed []string

	ready   chan struct{} // closed once session or err is set
	session *mcpclient.Session
	err     error
	close   context.CancelFunc

	users    int
	lastUsed time.Time
}

func (c *connection) opened() bool {
	select {
	case <-c.ready:
		return true
	default:
		return false
	}
}

func (c *connection) starting() bool { return !c.opened() && c.endpoint.Transport == mcpclient.Stdio }

func (c *connection) dead() bool { return c.opened() && (c.err != nil || !c.session.Alive()) }

func (c *connection) wait(ctx context.Context) error {
	select {
	case <-c.ready:
		return c.err
	case <-ctx.Done():
		return mcpclient.Interrupted(ctx)
	}
}

// acquire gives the slot's connection, replacing one that died, or whose settings or secrets changed.
func (l *link) acquire(ctx context.Context, e *endpoint, wanted request) (*connection, error) {
	revealed, err := l.registry.reveal(ctx, e)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.connections[wanted.slot]
	if c == nil || c.dead() || c.endpoint.identity != e.identity || !slices.Equal(c.revealed, revealed) {
		l.retire(c)
		if l.registry.life.Err() != nil {
			return nil, fault.New(CodeUnavailable, "the server is shutting down")
		}
		if wanted.slot != sharedSlot && len(l.connections) >= maxRunSessions {
			return nil, fault.New(CodeRateLimited, "%d runs already have a session of their own", maxRunSessions)
		}
		life, cancel := context.WithCancel(l.registry.life)
		c = &connection{slot: wanted.slot, endpoint: e, revealed: revealed, ready: make(chan struct{}), close: cancel}
		l.connections[wanted.slot] = c
		l.registry.background.Go(func() { l.serve(life, c, wanted) })
	}
	c.users++
	return c, nil
}

// serve owns a session from its opening to its end. Callers only wait for it,
// so one that gives up takes nothing from the others.
func (l *link) serve(life context.Context, c *connection, wanted request) {
	defer c.close()
	target := c.endpoint.target(c.revealed)
	maps.Copy(target.Header, wanted.header)
	target.HTTP = l.registry.config.Outbound.Client(c.endpoint.owner)
	target.Listen = c.slot == sharedSlot

	opening, cancel := context.WithTimeout(life, c.endpoint.setupTimeout())
	c.session, c.err = mcpclient.Open(opening, target)
	cancel()
	close(c.ready)
	if c.err == nil {
		defer c.session.Close()
		l.watch(life, c, wanted)
	}
}

func (l *link) release(c *connection, expired bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.users--
	c.lastUsed = time.Now()
	if c.opened() && c.err == nil {
		l.protocol = c.session.Protocol()
	}
	if expired || l.connections[c.slot] != c {
		l.retire(c)
	}
}

// retire takes a connection out of use; calls under way finish on it. The lock is held.
func (l *link) retire(c *connection) {
	if c == nil {
		return
	}
	if l.connections[c.slot] == c {
		delete(l.connections, c.slot)
	}
	if c.users == 0 {
		c.close()
	}
}

func (l *link) retireSlot(slot string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retire(l.connections[slot])
}

func (l *link) retireWhere(unwanted func(*connection) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.connections {
		if unwanted(c) {
			l.retire(c)
		}
	}
}

// sweep closes sessions that are idle, or that no definition or grant stands behind any more.
func (r *Registry) sweep() {
	for clock.Sleep(r.life, sweepInterval) == nil {
		for _, found := range r.links.Range {
			found.(*link).sweep(time.Now())
		}
	}
}

func (l *link) sweep(now time.Time) {
	_, current, err := l.registry.reach(l.registry.life, l.tenant, l.namespace)
	l.retireWhere(func(c *connection) bool {
		life := runIdleLife
		switch {
		case fault.Is(err, fault.Forbidden) || err == nil && c.endpoint.identity != current.identity:
			life = sweepInterval // long enough for the apply that opened it to commit
		case c.slot == sharedSlot:
			life = sharedIdleLife
		}
		return c.users == 0 && (c.dead() || now.Sub(c.lastUsed) > life)
	})
}
