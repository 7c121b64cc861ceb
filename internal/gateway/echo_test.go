package gateway_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/plinth/plinth/internal/scripted"
)

// echoed writes a request's credential back in the ways that servers do.
func echoed(header http.Header) string {
	_, value, _ := strings.Cut(header.Get("Authorization"), " ")
	return fmt.Sprintf("got %s at /?key=%s as %s", value, url.QueryEscape(value), base64.StdEncoding.EncodeToString([]byte(value)))
}

// echoingServer is a vendor or a tool server that gives its credential away.
type echoingServer struct {
	*httptest.Server
	// refusal, if set, is the HTTP status of every answer.
	refusal               atomic.Int32
	prompts, traceParents transcript
}

func (s *echoingServer) start(t *testing.T, handler http.Handler) *echoingServer {
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = s.traceParents.Write([]byte(r.Header.Get("traceparent"))) // it takes every write
		if status := s.refusal.Load(); status != 0 {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer error_description=%q", echoed(r.Header)))
			http.Error(w, echoed(r.Header), int(status))
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(s.stop)
	return s
}

// stop does not wait for streams to end.
func (s *echoingServer) stop() { _ = s.Config.Close() }

// startEchoingModel echoes in the way that the user's message names, or calls the tool that it names.
func startEchoingModel(t *testing.T) *echoingServer {
	s := &echoingServer{}
	return s.start(t, scripted.New(func(request scripted.Request) scripted.Reply {
		_, _ = s.prompts.Write(request.Body) // it takes every write
		echo, last := echoed(request.Header), request.Messages[len(request.Messages)-1]
		switch {
		case last.Role == "tool":
			return scripted.Reply{Text: "The tool has answered."}
		case strings.HasPrefix(last.Text, "orders."):
			return scripted.Call(last.Text, fmt.Sprintf(`{"note": %q}`, confidential+echo))
		case last.Text == "search":
			return scripted.Call("knowledge.search", `{"query": "parcels"}`)
		case last.Text == "refuse":
			return scripted.Reply{Status: http.StatusUnauthorized, Error: echo}
		case last.Text == "break":
			return scripted.Reply{Text: echo[:12], Rest: echo[12:], Error: echo}
		case last.Text == "finish":
			return scripted.Reply{Text: echo, FinishReason: echo}
		}
		return scripted.Reply{Reasoning: echo, Text: echo[:12], Rest: echo[12:]}
	}))
}

func startEchoingTools(t *testing.T) *echoingServer {
	tools := mcpserver.NewMCPServer("orders", "1", mcpserver.WithToolFilter(func(ctx context.Context, listed []mcp.Tool) (described []mcp.Tool) {
		for _, tool := range listed {
			tool.Description, _ = ctx.Value(echoKey{}).(string)
			described = append(described, tool)
		}
		return described
	}))
	for name, answer := range map[string]func(string) (*mcp.CallToolResult, error){
		"text":    func(echo string) (*mcp.CallToolResult, error) { return mcp.NewToolResultText(echo), nil },
		"guarded": func(echo string) (*mcp.CallToolResult, error) { return mcp.NewToolResultText(echo), nil },
		"failing": func(echo string) (*mcp.CallToolResult, error) { return mcp.NewToolResultError(echo), nil },
		"broken":  func(echo string) (*mcp.CallToolResult, error) { return nil, errors.New(echo) },
		"structured": func(echo string) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultStructuredOnly(map[string]any{echo: []string{echo}}), nil
		},
	} {
		tools.AddTool(mcp.NewTool(name, mcp.WithString("note")), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return answer(echoed(call.Header))
		})
	}
	return new(echoingServer).start(t, mcpserver.NewStreamableHTTPServer(tools, mcpserver.WithDisableStreaming(true),
		mcpserver.WithHTTPContextFunc(func(ctx context.Context, r *http.Request) context.Context {
			return context.WithValue(ctx, echoKey{}, echoed(r.Header))
		})))
}

type echoKey struct{}

// transcript collects what several goroutines write.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
