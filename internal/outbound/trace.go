package outbound

import (
	"context"
	"net/http"
)

// traceHeader is W3C's name for a request's place in a trace.
const traceHeader = "Traceparent"

type traceKey struct{}

// WithTraceParent gives the calls under ctx a place in a trace.
func WithTraceParent(ctx context.Context, header string) context.Context {
	return context.WithValue(ctx, traceKey{}, header)
}

// PassTrace adds that place to a request's header, unless a definition has set its own.
func PassTrace(ctx context.Context, header http.Header) {
	if parent, traced := ctx.Value(traceKey{}).(string); traced && header.Get(traceHeader) == "" {
		header.Set(traceHeader, parent)
	}
}
