// Package mcpclient speaks to one MCP server, over any transport and protocol
// revision. mcp-go carries the messages and negotiates; lists and calls are
// written and read here, since its typed forms round large numbers.
package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
)

// The transports other than streamable HTTP, which is the default.
const (
	SSE   = "sse"
	Stdio = "stdio"
)

const (
	maxMessageBytes = 16 << 20
	noticeTimeout   = 5 * time.Second
	minListenPause  = time.Second
	maxListenPause  = time.Minute
)

var (
	identity = mcp.Implementation{Name: "plinth", Version: "1"}
	// The library's log lines quote URLs, which may hold credentials.
	silent = slog.New(slog.DiscardHandler)
)

// Target says where a server is, with its secrets filled in.
type Target struct {
	Transport string
	URL       string
	Header    http.Header
	HTTP      *http.Client
	Command   string
	Args      []string
	Env       []string
	// Listen asks the server to say when its tools change; see ListChanged.
	Listen bool
}

// Session is an open connection, safe for concurrent use.
type Session struct {
	client  *client.Client
	child   *child // nil unless the transport is stdio
	meta    map[string]any
	life    context.Context
	end     context.CancelCauseFunc
	changed chan struct{}
	lastID  atomic.Int64
	closing sync.Once
}

// Open connects and negotiates. ctx bounds only that, not the session.
func Open(ctx context.Context, target Target) (*Session, error) {
	s := &Session{changed: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancelCause(context.Background())
	connection, err := s.connect(target)
	if err != nil {
		s.end(err)
		return nil, s.explain(ctx, err)
	}
	s.client = client.NewClient(connection)
	if err := s.handshake(ctx, target); err != nil {
		failure := s.explain(ctx, err)
		s.Close()
		return nil, failure
	}
	return s, nil
}

func (s *Session) connect(target Target) (transport.Interface, error) {
	switch target.Transport {
	case Stdio:
		var err error
		if s.child, err = startChild(target, s.end); err != nil {
			return nil, err
		}
		return s.child, nil
	case SSE:
		return s.connectSSE(target)
	default:
		return connectStreamable(target)
	}
}

func (s *Session) handshake(ctx context.Context, target Target) error {
	defer context.AfterFunc(ctx, func() { s.end(ctx.Err()) })()
	s.client.OnNotification(func(notification mcp.JSONRPCNotification) {
		if notification.Method == mcp.MethodNotificationToolsListChanged {
			s.noteChange()
		}
	})
	if err := s.client.Start(s.life); err != nil {
		return err
	}
	server, err := s.negotiate(target.Transport)
	if err != nil {
		return err
	}
	if mcp.IsModernProtocol(s.Protocol()) {
		s.meta = map[string]any{
			mcp.MetaKeyProtocolVersion:    s.Protocol(),
			mcp.MetaKeyClientCapabilities: map[string]any{},
			mcp.MetaKeyClientInfo:         map[string]any{"name": identity.Name, "version": identity.Version},
		}
		if tools := server.Capabilities.Tools; target.Listen && tools != nil && tools.ListChanged {
			go s.subscribe()
		}
	}
	return nil
}

func (s *Session) negotiate(over string) (*mcp.InitializeResult, error) {
	request := mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: identity}}
	if over != SSE {
		server, err := s.client.Initialize(s.life, request)
		// The library falls back when a server has never heard of the newest revision, but not when it declines it.
		if _, unreachable := errors.AsType[*transport.Error](err); err == nil || unreachable {
			return server, err
		}
	}
	request.Params.ProtocolVersion = mcp.LATEST_LEGACY_PROTOCOL_VERSION
	return s.client.Initialize(s.life, request)
}

// subscribe keeps a subscription open; older revisions notify without one.
func (s *Session) subscribe() {
	for pause := minListenPause; ; pause = min(2*pause, maxListenPause) {
		_ = s.client.Listen(s.life, mcp.SubscriptionFilter{ToolsListChanged: true}) // tried again, whatever ended it
		if clock.Sleep(s.life, pause) != nil {
			return
		}
		s.noteChange() // a notification may have been missed
	}
}

func (s *Session) noteChange() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// ListChanged receives when the server's tools may have changed.
func (s *Session) ListChanged() <-chan struct{} { return s.changed }

// Done is closed once the session is closed or its connection is lost.
func (s *Session) Done() <-chan struct{} { return s.life.Done() }

// Alive reports whether the session can still send.
func (s *Session) Alive() bool { return s.life.Err() == nil }

// Protocol is the revision that was agreed.
func (s *Session) Protocol() string { return s.client.ProtocolVersion() }

// Close ends the session, and a child with everything that it started.
func (s *Session) Close() {
	s.closing.Do(func() {
		s.end(transport.ErrTransportClosed)
		_ = s.client.Close() // a server that misses the goodbye expires the session itself
	})
}

func (s *Session) modern() bool { return s.meta != nil }

// send makes one request and returns its result.
func (s *Session) send(ctx context.Context, method mcp.MCPMethod, params json.RawMessage, header http.Header) (json.RawMessage, error) {
	if ctx.Err() != nil {
		return nil, Interrupted(ctx)
	}
	if !s.Alive() {
		return nil, ErrExpired
	}
	if s.modern() {
		for name, value := range mcp.StandardHeaders(s.Protocol(), method, params) {
			header.Set(name, value)
		}
	}
	// A string cannot collide with the numbers that the library's own requests use.
	id := mcp.NewRequestId("p" + strconv.FormatInt(s.lastID.Add(1), 10))
	progress := new(delivery)
	response, err := s.client.GetTransport().SendRequest(withDelivery(ctx, progress),
		transport.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: id, Method: string(method), Params: params, Header: header})
	switch {
	case err == nil && response.Error == nil:
		return response.Result, nil
	case err == nil:
		return nil, fault.New(CodeError, "%s", jsonx.Clean(response.Error.Message))
	case !progress.mayHaveArrived() && expired(err):
		return nil, ErrExpired
	}
	failure := s.explain(ctx, err)
	failure.OutcomeUnknown = progress.mayHaveArrived()
	if failure.OutcomeUnknown && ctx.Err() != nil {
		go s.cancel(id)
	}
	return nil, failure
}

// cancel tells the server to stop. In the newest revision, dropping an HTTP request says that.
func (s *Session) cancel(id mcp.RequestId) {
	if s.modern() && s.child == nil {
		return
	}
	ctx, cancel := context.WithTimeout(s.life, noticeTimeout)
	defer cancel()
	_ = s.client.GetTransport().SendNotification(ctx, mcp.JSONRPCNotification{ // only a courtesy
		JSONRPC: mcp.JSONRPC_VERSION,
		Notification: mcp.Notification{
			Method: string(mcp.MethodNotificationCancelled),
			Params: mcp.NotificationParams{AdditionalFields: map[string]any{"requestId": id}},
		},
	})
}
