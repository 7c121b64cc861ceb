package engine

import (
	"context"
	"log/slog"
	"slices"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/outbound"
)

// Ended is a run whose end is stored.
type Ended struct {
	Run   *ent.Run
	Error *fault.Error
	run   *run
}

type traceParentKey struct{}

// WithTraceParent makes the runs that start under ctx part of a caller's trace.
func WithTraceParent(ctx context.Context, header string) context.Context {
	return context.WithValue(ctx, traceParentKey{}, header)
}

// TraceParent is the W3C header that the run's caller sent, or "".
func (e *Ended) TraceParent() string { return e.run.traceParent() }

func (r *run) traceParent() string {
	if r.ReplayOfID != nil { // it was given what the original was
		return ""
	}
	return r.given.TraceParent
}

// traced passes the caller's trace on to what a span calls.
func (r *run) traced(ctx context.Context, s *span) context.Context {
	header := r.traceParent()
	if header == "" {
		return ctx
	}
	if r.engine.TraceParentOf != nil {
		header = r.engine.TraceParentOf(header, spanID(r.ID, s.N))
	}
	return outbound.WithTraceParent(ctx, header)
}

// Spans gives the whole trace, parents before children, or only its calls: the spans that are not FLOW.
func (e *Ended) Spans(onlyCalls bool) []*Span {
	r := e.run
	r.mu.Lock()
	defer r.mu.Unlock()
	all := []*span{r.root}
	for _, latest := range r.spans {
		// An earlier attempt under the same parent has lost its place to the next.
		for s := latest; s != nil && s.parent == latest.parent; s = s.prior {
			all = append(all, s)
		}
	}
	all = slices.DeleteFunc(all, func(s *span) bool { return onlyCalls && s.Kind == "" })
	slices.SortFunc(all, func(a, b *span) int { return a.N - b.N })
	spans := make([]*Span, len(all))
	for i, s := range all {
		spans[i] = s.public(r.ID)
	}
	return spans
}

func (r *run) announce(final *ent.Run) {
	level, code := slog.LevelDebug, ""
	if r.root.Error != nil {
		level, code = slog.LevelInfo, r.root.Error.Code
	}
	if log := r.engine.Log; log.Enabled(r.ctx, level) {
		log.Log(r.ctx, level, "a run ended", "run", r.ID, "tenant", r.TenantID, "agent", r.Agent, "status", final.Status, "code", code,
			"took", final.EndedAt.Sub(final.CreatedAt), "tokens", final.InputTokens+final.OutputTokens)
	}
	for _, observe := range r.engine.Observers {
		observe(&Ended{final, r.root.Error, r})
	}
}
