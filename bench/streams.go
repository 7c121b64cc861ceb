package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plinth/plinth/internal/gqlclient"
)

const (
	streamCount = 5000
	// streamTime is long enough for the server's heap to reach its full size and be collected.
	streamTime = time.Minute
)

// ticker is a model that sends a token a second until it is stopped. Each token is the time at which it was sent.
type ticker struct {
	stopped atomic.Bool
	tokens  atomic.Int64
}

func (t *ticker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // errors mean that the caller has gone, which the count of tokens shows
	w.Header().Set("Content-Type", "text/event-stream")
	for ; !t.stopped.Load() && r.Context().Err() == nil; time.Sleep(time.Second) {
		_, _ = fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{"content":"%d "}}]}`+"\n\n", time.Now().UnixMicro())
		_ = http.NewResponseController(w).Flush()
		t.tokens.Add(1)
	}
	_, _ = io.WriteString(w, `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
}

// audience has one subscriber for each run, on a connection of its own.
type audience struct {
	timing   atomic.Bool
	received atomic.Int64
	mu       sync.Mutex
	delays   []time.Duration
}

func (a *audience) follow(ctx context.Context, p *plinth, runID string, began func()) error {
	type event struct{ RunEvents struct{ Text, Status string } }
	for e, err := range gqlclient.Subscribe[event](ctx, p.client, `subscription($id: ID!) { runEvents(runID: $id) { text status } }`, map[string]any{"id": runID}) {
		if err != nil {
			return err
		}
		for token := range strings.FieldsSeq(e.RunEvents.Text) {
			began()
			sent, _ := strconv.ParseInt(token, 10, 64)
			if a.received.Add(1); a.timing.Load() {
				delay := time.Since(time.UnixMicro(sent))
				a.mu.Lock()
				a.delays = append(a.delays, delay)
				a.mu.Unlock()
			}
		}
		if e.RunEvents.Status == "SUCCEEDED" {
			return nil
		}
	}
	return fmt.Errorf("%s did not succeed", runID)
}

func measureStreams(l *lab) error {
	model := &ticker{}
	listening := httptest.NewServer(model)
	defer listening.Close()
	defer model.stopped.Store(true)
	return l.withDatabase(func(url string) error {
		p, err := l.startWith(url, fmt.Sprintf(`
- {kind: Provider, name: ticking, protocol: openai, baseURL: "%s", scripted: true}
- {kind: Model, name: slow, provider: ticking, id: slow, limits: {rpm: 100000000}}
- {kind: Agent, name: talk, model: slow}`, listening.URL))
		if err != nil {
			return err
		}
		defer p.close()
		var a audience
		subscribers, ctx := errgroup.WithContext(l.ctx)
		err = repeat(ctx, streamCount, func(starting context.Context, _ int) error {
			request := message("talk", "go on")
			delete(request, "wait")
			result, err := p.start(starting, request)
			if err != nil {
				return err
			}
			first, began := context.WithCancel(ctx)
			defer began()
			subscribers.Go(func() error { return a.follow(ctx, p, result.ID, began) })
			<-first.Done()
			return nil
		})
		if err != nil {
			return err
		}
		var memory megabytes
		// A collection in this process would delay the stand-in and the subscribers, and count against the server.
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
		a.timing.Store(true)
		for end := time.Now().Add(streamTime); time.Now().Before(end); time.Sleep(time.Second) {
			memory = max(memory, p.memory())
		}
		a.timing.Store(false)
		model.stopped.Store(true)
		if err := subscribers.Wait(); err != nil {
			return err
		}
		if sent, received := model.tokens.Load(), a.received.Load(); sent != received {
			return fmt.Errorf("%d tokens were sent, and %d received", sent, received)
		}
		l.row("streaming runs\tmemory\ttokens timed\tp50 from model to client\tp99\tlongest")
		l.row("%d\t%s\t%d\t%s\t%s\t%s", streamCount, memory, len(a.delays), ms(percentile(a.delays, 50)), ms(percentile(a.delays, 99)), ms(slices.Max(a.delays)))
		return nil
	})
}
