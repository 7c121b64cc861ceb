package telemetry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/internal/fault"
)

const (
	parentHeader = "traceparent"
	// queuedSpans bounds the memory that a slow collector costs. Spans beyond it are dropped; runs never wait.
	queuedSpans = 32_768
)

// WithParent makes the runs that a request starts part of its trace, if it names a valid one.
func WithParent(r *http.Request) *http.Request {
	header := r.Header.Get(parentHeader)
	if header == "" {
		return r
	}
	valid := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(underParent(header), valid)
	return r.WithContext(engine.WithTraceParent(r.Context(), valid[parentHeader]))
}

// ParentOf gives the header that puts a call beneath an exported span. Where none are exported, the caller's stands.
func (t *Telemetry) ParentOf(callers, spanID string) string {
	if t.traces == nil {
		return callers
	}
	beneath := trace.SpanContextFromContext(underParent(callers)).WithSpanID(exportedID(spanID))
	header := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(trace.ContextWithSpanContext(context.Background(), beneath), header)
	return header[parentHeader]
}

func underParent(header string) context.Context {
	return propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{parentHeader: header})
}

func newTraces(ctx context.Context, endpoint string, log *slog.Logger) (*sdktrace.TracerProvider, error) {
	address, err := url.Parse(endpoint)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fault.New(fault.Invalid, "the OTLP endpoint must be an http or https URL, such as http://127.0.0.1:4318")
	}
	if !strings.HasSuffix(address.Path, "/v1/traces") {
		address = address.JoinPath("/v1/traces")
	}
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(address.String()))
	if err != nil {
		return nil, fmt.Errorf("set up the OTLP exporter: %w", err)
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "plinth")), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("read OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	return sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(loggedExporter{exporter, log}, sdktrace.WithMaxQueueSize(queuedSpans)),
		sdktrace.WithResource(service), sdktrace.WithIDGenerator(derivedIDs{}),
	), nil
}

// loggedExporter reports to the server's log, and not to OpenTelemetry's global handler.
type loggedExporter struct {
	sdktrace.SpanExporter
	log *slog.Logger
}

func (e loggedExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if err := e.SpanExporter.ExportSpans(ctx, spans); err != nil {
		e.log.Warn("cannot export spans", "count", len(spans), "error", err)
	}
	return nil
}

// derivedIDs hashes Plinth's own, so that a run's trace can be found from its ID.
type derivedIDs struct{}

type spanKey struct{}

func (derivedIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	span := ctx.Value(spanKey{}).(*engine.Span)
	ofRun := sha256.Sum256([]byte(span.RunID))
	return trace.TraceID(ofRun[:]), exportedID(span.ID)
}

func exportedID(spanID string) trace.SpanID {
	sum := sha256.Sum256([]byte(spanID))
	return trace.SpanID(sum[:])
}

func (d derivedIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, spanID := d.NewIDs(ctx)
	return spanID
}

// export queues a run's whole trace, with the times that the journal has.
func (t *Telemetry) export(ended *engine.Ended) {
	tracer, tenant := t.traces.Tracer("plinth"), t.tenantName(ended.Run.TenantID)
	parents := map[string]trace.SpanContext{}
	for _, span := range ended.Spans(false) {
		var ctx context.Context
		if span.ParentID == nil {
			ctx = underParent(ended.TraceParent())
		} else {
			ctx = trace.ContextWithSpanContext(context.Background(), parents[*span.ParentID])
		}
		shown := describe(ended.Run, span, t.config.OTLPContent)
		_, exported := tracer.Start(context.WithValue(ctx, spanKey{}, span), shown.name, trace.WithTimestamp(span.StartedAt),
			trace.WithSpanKind(shown.kind), trace.WithAttributes(shown.attributes...), trace.WithAttributes(attribute.String("plinth.tenant", tenant)))
		parents[span.ID] = exported.SpanContext()
		if span.Status == engine.SpanFailed {
			exported.SetStatus(codes.Error, shown.failure)
		}
		end := ended.Run.EndedAt
		if span.EndedAt != nil {
			end = span.EndedAt
		}
		exported.End(trace.WithTimestamp(*end))
	}
}
