package gateway

import (
	"cmp"
	"compress/gzip"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/plinth/plinth/internal/batch"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/limits"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
)

const (
	defaultMaxRequests = 20_000
	maxSubscriptions   = 100
)

var errOverloaded = fault.New(fault.Unavailable, "the server has too many requests under way; try again")

// count holds an HTTP request to its caller's rate, before its body is read.
func (g *Gateway) count(ctx context.Context) error {
	err := g.config.Limits.Admit(ctx, 1)
	if fault.Is(err, fault.RateLimited) {
		g.config.Telemetry.Refused(ctx, fault.RateLimited)
	}
	return err
}

// admission holds each operation, on any transport, to the limits on size, rate and load.
type admission struct {
	config   Config
	underWay atomic.Int64
}

func (*admission) ExtensionName() string                   { return "Admission" }
func (*admission) Validate(graphql.ExecutableSchema) error { return nil }

// enter is followed by leave, even if it fails.
func (a *admission) enter() error {
	if a.underWay.Add(1) > int64(cmp.Or(a.config.MaxRequests, defaultMaxRequests)) {
		return errOverloaded
	}
	return nil
}

func (a *admission) leave() { a.underWay.Add(-1) }

// socketKey holds a WebSocket's count of subscriptions.
type socketKey struct{}

func withSocket(ctx context.Context) context.Context {
	return context.WithValue(ctx, socketKey{}, new(atomic.Int64))
}

func (a *admission) InterceptOperation(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
	if err := a.admit(ctx, graphql.GetOperationContext(ctx)); err != nil {
		return graphql.OneShot(a.refusal(ctx, err))
	}
	return next(ctx)
}

func (a *admission) admit(ctx context.Context, operation *graphql.OperationContext) error {
	size := (&estimator{variables: operation.Variables}).selections(operation.Operation.SelectionSet)
	if err := size.check(); err != nil {
		return err
	}
	requests := max(size.fields, 1)
	subscriptions, onSocket := ctx.Value(socketKey{}).(*atomic.Int64)
	if !onSocket {
		requests-- // Gateway.count has counted one
	}
	if err := a.config.Limits.Admit(ctx, requests); err != nil {
		return err
	}
	if reply, ok := ctx.Value(replyKey{}).(*reply); ok {
		reply.partlyDone = size.fields > 1 && operation.Operation.Operation == ast.Mutation
	}
	if onSocket && operation.Operation.Operation == ast.Subscription {
		if subscriptions.Add(1) > maxSubscriptions {
			subscriptions.Add(-1)
			return fault.New(fault.LimitExceeded, "a connection carries at most %d subscriptions", maxSubscriptions)
		}
		context.AfterFunc(ctx, func() { subscriptions.Add(-1) })
	}
	return nil
}

func (a *admission) InterceptResponse(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
	if !graphql.HasOperationContext(ctx) {
		return next(ctx)
	}
	operation := graphql.GetOperationContext(ctx)
	// A stream asks once more for an operation that it has had the answer to.
	if operation.Operation == nil || operation.Operation.Operation == ast.Subscription || operation.Stats.GetExtension(a.ExtensionName()) != nil {
		return next(ctx)
	}
	operation.Stats.SetExtension(a.ExtensionName(), true)
	if len(graphql.GetErrors(ctx)) > 0 {
		return next(ctx)
	}
	defer a.leave()
	if err := a.enter(); err != nil {
		return a.refusal(ctx, err)
	}
	if operation.Operation.Operation == ast.Query {
		done, err := a.config.Limits.Read(ctx)
		if err != nil {
			return a.refusal(ctx, err)
		}
		defer done()
		ctx = batch.With(ctx)
	}
	return a.observe(ctx, operation, next)
}

func (a *admission) observe(ctx context.Context, operation *graphql.OperationContext, next graphql.ResponseHandler) *graphql.Response {
	began, kind := time.Now(), string(operation.Operation.Operation)
	if a.config.Logger.Enabled(ctx, slog.LevelDebug) {
		var statements atomic.Int64
		ctx = store.CountStatements(ctx, &statements)
		defer func() {
			a.config.Logger.Debug("answered a "+kind, "name", operation.Operation.Name, "tenant", tenancy.ScopeOf(ctx).TenantID,
				"took", time.Since(began), "statements", statements.Load())
		}()
	}
	response := next(ctx)
	a.config.Telemetry.Answered(kind, time.Since(began), response != nil && len(response.Errors) > 0)
	return response
}

func (a *admission) refusal(ctx context.Context, err error) *graphql.Response {
	shown := coded(cmp.Or(fault.As(err), errNoDatabase))
	a.config.Telemetry.Refused(ctx, cmp.Or(fault.As(err), errNoDatabase).Code)
	if reply, ok := ctx.Value(replyKey{}).(*reply); ok && shown.Extensions["code"] == fault.Unavailable {
		reply.status, reply.retryAfter = http.StatusServiceUnavailable, 1
	}
	noteRefusal(ctx, err, shown)
	return &graphql.Response{Errors: gqlerror.List{shown}}
}

// noteRefusal tells a throttled client when to try again, in the error and, if nothing else was done, in HTTP.
func noteRefusal(ctx context.Context, err error, shown *gqlerror.Error) {
	seconds, throttled := limits.RetryAfter(err)
	if !throttled {
		return
	}
	shown.Extensions = map[string]any{"code": fault.RateLimited, "retryAfter": seconds}
	if reply, ok := ctx.Value(replyKey{}).(*reply); ok && !reply.partlyDone {
		reply.status, reply.retryAfter = http.StatusTooManyRequests, seconds
	}
}

// reply lets an operation choose the status that gqlgen would send as 200.
type reply struct {
	http.ResponseWriter
	status, retryAfter int
	// partlyDone is set where other mutations may have taken effect, so that a retry of the whole would repeat them.
	partlyDone bool
	// toConsole spares the sign-in page a 401, on which a browser logs an error and forgets a proxy's password.
	toConsole bool
	// takesGzip is set until the header is sent, if the console asks and can unpack.
	takesGzip bool
}

// compressedFrom is the size of an answer, such as a long trace, that is worth packing for a browser's connection.
const compressedFrom = 64 << 10

type replyKey struct{}

func (r *reply) WriteHeader(status int) {
	if r.status == http.StatusUnauthorized {
		r.Header().Set("WWW-Authenticate", "Bearer")
	} else if r.status != 0 {
		r.Header().Set("Retry-After", strconv.Itoa(r.retryAfter))
	}
	r.ResponseWriter.WriteHeader(cmp.Or(r.status, status))
	r.status, r.takesGzip = 0, false
}

func (r *reply) Write(data []byte) (int, error) {
	if r.status != 0 {
		r.WriteHeader(r.status)
	}
	if !r.takesGzip || len(data) < compressedFrom {
		return r.ResponseWriter.Write(data)
	}
	// gqlgen writes an answer in one piece.
	r.Header().Set("Content-Encoding", "gzip")
	packer, _ := gzip.NewWriterLevel(r.ResponseWriter, gzip.BestSpeed) // the level is valid
	written, err := packer.Write(data)
	return written, cmp.Or(err, packer.Close())
}
