// Package gateway is the server's HTTP front: GraphQL over POST, SSE and
// WebSocket, health checks and the console.
package gateway

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/limits"
	"github.com/plinth/plinth/internal/sso"
	"github.com/plinth/plinth/internal/telemetry"
)

const (
	maxBodyBytes = 16 << 20
	// A stranger can only sign in, which takes little.
	maxAnonymousBodyBytes = 4 << 10
	maxQueryTokens        = 10_000

	keepAliveInterval = 15 * time.Second
	readyTimeout      = 2 * time.Second
)

// Config is what a Gateway serves.
type Config struct {
	Schema graphql.ExecutableSchema
	// Reads names the object whose read permission a "Type" or "Type.field" needs.
	Reads   map[string]string
	Access  *access.Service
	Console http.Handler
	// Files answers authenticated requests below /files/.
	Files http.Handler
	// APIs are the other protocols, by their patterns in an http.ServeMux.
	APIs map[string]API
	// Origins are the other sites whose pages may call.
	Origins Origins
	// SSO is nil without single sign-on.
	SSO *sso.Provider
	// Ready fails while the server cannot work.
	Ready  func(context.Context) error
	Logger *slog.Logger

	Limits    *limits.Service
	Telemetry *telemetry.Telemetry
	// MaxRequests bounds the operations under way, other than subscriptions.
	MaxRequests int
}

// Gateway is an http.Handler.
type Gateway struct {
	config      Config
	graphql     *handler.Server
	admission   *admission
	others      *http.ServeMux
	crossOrigin *http.CrossOriginProtection

	validities validities
	draining   atomic.Bool
	closing    context.Context
	endStreams context.CancelFunc
	sockets    sync.WaitGroup
}

// New makes a Gateway.
func New(config Config) *Gateway {
	g := &Gateway{config: config, graphql: handler.New(config.Schema), others: http.NewServeMux(), crossOrigin: http.NewCrossOriginProtection()}
	g.validities.watches = map[credentials]*validity{}
	g.closing, g.endStreams = context.WithCancel(context.Background())

	g.graphql.AddTransport(g.websocket())
	g.graphql.AddTransport(transport.SSE{KeepAlivePingInterval: keepAliveInterval})
	g.graphql.AddTransport(transport.POST{})
	g.graphql.AddTransport(transport.MultipartForm{MaxUploadSize: maxUploadBytes})
	g.graphql.SetQueryCache(newQueryCache())
	g.graphql.SetParserTokenLimit(maxQueryTokens)
	g.graphql.SetValidationRulesFn(validationRules)
	g.graphql.SetErrorPresenter(g.present)
	g.graphql.SetRecoverFunc(recovered)
	g.graphql.Use(extension.Introspection{})
	g.graphql.Use(newGuard(config.Reads))
	g.admission = &admission{config: config}
	g.graphql.Use(g.admission)

	g.others.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, "ok") })
	g.others.HandleFunc("GET /readyz", g.serveReady)
	g.others.HandleFunc("GET /metrics", config.Telemetry.ServeMetrics)
	g.others.HandleFunc("GET /files/{id}", g.serveFile)
	for pattern, api := range config.APIs {
		g.others.Handle(pattern, g.keyed(api))
	}
	g.routeSSO()
	g.others.Handle("/.well-known/", http.NotFoundHandler()) // MCP clients would take the console's page for OAuth metadata
	g.others.Handle("/", config.Console)
	return g
}

// Drain makes /readyz fail, so that load balancers send work elsewhere.
func (g *Gateway) Drain() { g.draining.Store(true) }

// EndStreams ends subscriptions, which would hold up a shutdown for ever.
func (g *Gateway) EndStreams() { g.endStreams() }

// Wait returns when the WebSockets, which http.Server does not track, have closed.
func (g *Gateway) Wait() { g.sockets.Wait() }

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = telemetry.WithParent(r)
	switch {
	case g.config.Origins.admit(w, r):
		w.WriteHeader(http.StatusNoContent)
	case r.URL.Path != "/graphql":
		g.others.ServeHTTP(w, r)
	case r.Header.Get("Upgrade") != "":
		g.serveWebsocket(w, r)
	case r.Method != http.MethodPost || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") && !isUpload(r):
		refuse(w, http.StatusBadRequest, fault.New(fault.Invalid, "send GraphQL by POST with Content-Type: application/json, or open a WebSocket"))
	case g.crossOrigin.Check(r) != nil:
		refuse(w, http.StatusForbidden, errCrossOrigin)
	default:
		g.servePost(w, r)
	}
}

func (g *Gateway) servePost(w http.ResponseWriter, r *http.Request) {
	ctx, credentials := r.Context(), credentialsOf(r)
	if credentials.key == "" {
		ctx = context.WithValue(ctx, browserKey{}, &Browser{writer: w, request: r})
	}
	limit, streaming := int64(maxBodyBytes), strings.Contains(r.Header.Get("Accept"), "text/event-stream")
	caller, err := g.authenticate(ctx, credentials)
	switch {
	case err == nil:
		if ctx = access.With(ctx, caller); isUpload(r) && access.Require(ctx, access.Knowledge, access.Write) == nil {
			limit = maxUploadBytes
		}
	case !fault.Is(err, fault.Unauthenticated):
		g.config.Logger.Error("cannot check credentials", "error", err)
		refuse(w, http.StatusServiceUnavailable, errNoDatabase)
		return
	case credentials.key != "" || streaming || r.ContentLength > maxAnonymousBodyBytes:
		refuse(w, http.StatusUnauthorized, fault.As(err))
		return
	default:
		limit = maxAnonymousBodyBytes
	}
	if r.ContentLength > limit {
		refuse(w, http.StatusRequestEntityTooLarge, fault.New(fault.LimitExceeded, "the request has %d bytes; the limit is %d", r.ContentLength, limit))
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	if err := g.count(ctx); err != nil {
		status, public := Refusal(w.Header(), g.config.Logger, err)
		refuse(w, status, public)
		return
	}

	if streaming {
		g.serveSSE(w, r.WithContext(g.whileValid(ctx, credentials)))
		return
	}
	reply := &reply{ResponseWriter: w, toConsole: r.Header.Get("Sec-Fetch-Site") == "same-origin"}
	reply.takesGzip = reply.toConsole && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip")
	g.graphql.ServeHTTP(reply, r.WithContext(context.WithValue(ctx, replyKey{}, reply)))
}

func (g *Gateway) serveReady(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	switch {
	case g.draining.Load():
		answer(w, http.StatusServiceUnavailable, "shutting down")
	case g.config.Ready(ctx) != nil:
		answer(w, http.StatusServiceUnavailable, errNoDatabase.Message)
	default:
		answer(w, http.StatusOK, "ok")
	}
}

func answer(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write([]byte(text + "\n"))
}
