package engine

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/jsonx"
)

const (
	// topicWatch asks a run's owner to relay it, and topicRelay carries what it relays.
	topicWatch = "run.watch"
	topicRelay = "run.relay"

	relayInterval = 25 * time.Millisecond
	// relayChunk keeps a notice under PostgreSQL's 8,000 bytes, even if JSON escapes every byte.
	relayChunk = 1200
	firstPoll  = 50 * time.Millisecond
	lastPoll   = 5 * time.Second
)

// feed tells watchers that a run has moved. It carries no events: each watcher
// reads the journal and the reply at its own pace, so none can slow a run.
type feed struct {
	engine *Engine
	tails  tails
	// due wakes the goroutine that sends notices.
	due chan struct{}

	mu      sync.RWMutex
	watched map[string]*watchedRun
	// relays are this server's runs that another server watches.
	relays map[*run]*relay
}

type watchedRun struct {
	watchers map[*watcher]struct{}
	// span and text are the reply in progress, as its owner has relayed it.
	span int
	text strings.Builder
}

// relay is how much of a run its watchers on other servers have been told.
type relay struct {
	span, sent    int
	rows, claimed bool
}

type notice struct {
	Run string `json:"run"`
	// Rows says that the journal has grown, and Claimed that the run has a new owner.
	Rows    bool   `json:"rows,omitzero"`
	Claimed bool   `json:"claimed,omitzero"`
	Span    int    `json:"span,omitzero"`
	Offset  int    `json:"offset,omitzero"`
	Text    string `json:"text,omitzero"`
}

type watcher struct {
	feed  *feed
	runID string
	wake  chan struct{}
	// rows is set when the journal has grown, and unheard when the owner may not know of this watcher.
	rows, unheard atomic.Bool
	poll          time.Duration
}

func newFeed(e *Engine) *feed {
	f := &feed{engine: e, due: make(chan struct{}, 1), watched: map[string]*watchedRun{}, relays: map[*run]*relay{}}
	f.tails.subscribe(e)
	e.DB.Bus.Subscribe(topicRelay, f.receive)
	e.DB.Bus.Subscribe(topicWatch, func(runID string) {
		if r := e.local(runID); r != nil {
			f.startRelay(r, false)
		}
	})
	e.DB.Bus.OnReconnect(func() {
		f.mu.RLock()
		defer f.mu.RUnlock()
		for _, run := range f.watched {
			run.wake(true, true)
		}
	})
	return f
}

func (f *feed) watch(runID string) *watcher {
	w := &watcher{feed: f, runID: runID, wake: make(chan struct{}, 1)}
	w.unheard.Store(true)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watched[runID] == nil {
		f.watched[runID] = &watchedRun{watchers: map[*watcher]struct{}{}}
	}
	f.watched[runID].watchers[w] = struct{}{}
	return w
}

func (w *watcher) close() {
	w.feed.mu.Lock()
	defer w.feed.mu.Unlock()
	run := w.feed.watched[w.runID]
	if delete(run.watchers, w); len(run.watchers) == 0 {
		delete(w.feed.watched, w.runID)
	}
}

// next waits until the run may have moved, and reports whether its journal may have.
func (w *watcher) next(ctx context.Context) (rows bool, err error) {
	e := w.feed.engine
	var poll <-chan time.Time
	if e.local(w.runID) == nil {
		if w.unheard.Swap(false) {
			w.poll = 0
			w.unheard.Store(e.DB.Bus.Publish(ctx, topicWatch, w.runID) != nil)
		}
		// The run may move before its owner hears of this watcher, so look again, soon at first.
		w.poll = min(max(2*w.poll, firstPoll), lastPoll)
		poll = time.After(w.poll)
	}
	select {
	case <-w.wake:
		return w.rows.Swap(false), nil
	case <-poll:
		return true, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// text is the reply in progress, and the number of the span that writes it.
func (w *watcher) text() (span int, text string) {
	if r := w.feed.engine.local(w.runID); r != nil {
		return r.reply.current()
	}
	w.feed.mu.RLock()
	defer w.feed.mu.RUnlock()
	run := w.feed.watched[w.runID]
	return run.span, run.text.String()
}

func (run *watchedRun) wake(rows, unheard bool) {
	if run == nil {
		return
	}
	for w := range run.watchers {
		w.rows.CompareAndSwap(false, rows)
		w.unheard.CompareAndSwap(false, unheard)
		nudge(w.wake)
	}
}

// moved wakes a local run's watchers, here and on other servers.
func (f *feed) moved(r *run, rows bool) {
	f.mu.RLock()
	f.watched[r.ID].wake(rows, false)
	relayed := f.relays[r]
	f.mu.RUnlock()
	if relayed != nil {
		f.mu.Lock()
		relayed.rows = relayed.rows || rows
		f.mu.Unlock()
		nudge(f.due)
	}
}

// committed is told of the rows after one seq and through another.
func (f *feed) committed(r *run, after, through int) {
	f.moved(r, true)
	if f.tails.note(r, after, through) {
		nudge(f.due)
	}
}

func (f *feed) left(r *run) { f.moved(r, true) }

// claimed has watchers on other servers make themselves known to the new owner.
func (f *feed) claimed(r *run) { f.startRelay(r, true) }

// startRelay sends the reply from its start, since a new watcher has none of it.
func (f *feed) startRelay(r *run, claimed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.relays[r] = &relay{rows: true, claimed: claimed}
	nudge(f.due)
}

// serve sends notices, gathering those of each interval.
func (f *feed) serve(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-f.due:
		case <-ctx.Done():
		}
		for _, n := range f.notices() {
			f.engine.report("relay a run", f.engine.DB.Bus.Publish(ctx, topicRelay, jsonx.Text(n)))
		}
		f.tails.publish(ctx, f.engine)
		_ = clock.Sleep(ctx, relayInterval) // the loop sees an ended context
	}
}

func (f *feed) notices() (due []notice) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for r, state := range f.relays {
		gone := closed(r.gone)
		if state.rows || gone {
			due = append(due, notice{Run: r.ID, Rows: true, Claimed: state.claimed})
		}
		// A claim is only announced. Relaying starts if someone answers it.
		if state.rows = false; gone || state.claimed {
			delete(f.relays, r)
			continue
		}
		span, text := r.reply.current()
		if span != state.span {
			state.span, state.sent = span, 0
		}
		for state.sent < len(text) {
			chunk := head(text[state.sent:], relayChunk)
			due = append(due, notice{Run: r.ID, Span: span, Offset: state.sent, Text: chunk})
			state.sent += len(chunk)
		}
	}
	return due
}

func (f *feed) receive(payload string) {
	var n notice
	if jsonx.Unmarshal([]byte(payload), &n) != nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	run := f.watched[n.Run]
	if run == nil {
		return
	}
	if n.Span != 0 && n.Span != run.span {
		run.span = n.Span
		run.text.Reset()
	}
	known := run.text.Len() - n.Offset
	if known >= 0 && known < len(n.Text) {
		run.text.WriteString(n.Text[known:])
	}
	run.wake(n.Rows, n.Claimed || known < 0)
}
