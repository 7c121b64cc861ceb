package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// The ledger's tools, in the order in which the agent `pay` calls them.
const (
	look   = "look"   // readOnly
	charge = "charge" // must never be repeated
	notify = "notify" // idempotent
)

// cut counts a payment's lost connections beside its calls.
const cut = "cut"

type connKey struct{}

const payDefinitions = `
kind: ToolServer
name: ledger
transport: http
url: %s
policy: {timeout: 5m, rpm: 1000000}
tools:
  look: {readOnly: true}
  charge: {approval: false}
  notify: {idempotent: true}
---
kind: Agent
name: pay
tools: [ledger]
graph:
  nodes:
    pay:
      steps:
        - tool: {name: ledger.look, args: "${{ input }}"}
        - tool: {name: ledger.charge, args: "${{ input }}"}
        - tool: {name: ledger.notify, args: "${{ input }}"}
        - set: "${{ input.payment }}"
`

// payment is the input of `pay`. Its first call to the tool named in HoldAt hangs until
// released, that to the one in FailAt fails, and that to the one in CutAt takes effect and loses its connection.
type payment struct {
	Payment string `json:"payment"`
	HoldAt  string `json:"holdAt"`
	FailAt  string `json:"failAt"`
	CutAt   string `json:"cutAt"`
	Padding string `json:"padding"`
}

// ledger is an MCP server outside every Plinth process, which counts the calls that reach it.
type ledger struct {
	*httptest.Server
	definitions string
	release     map[string]func()

	mu    sync.Mutex
	calls map[[2]string]int
}

func newLedger(t *testing.T) *ledger {
	t.Helper()
	l := &ledger{calls: map[[2]string]int{}, release: map[string]func(){}}
	tools := server.NewMCPServer("ledger", "1")
	for _, name := range []string{look, charge, notify} {
		released := make(chan struct{})
		l.release[name] = sync.OnceFunc(func() { close(released) })
		tool := mcp.NewTool(name, mcp.WithString("payment"), mcp.WithString("holdAt"), mcp.WithString("failAt"), mcp.WithString("cutAt"), mcp.WithString("padding"))
		tools.AddTool(tool, mcp.NewTypedToolHandler(func(ctx context.Context, _ mcp.CallToolRequest, p payment) (*mcp.CallToolResult, error) {
			switch first := l.add(name, p.Payment, 1) == 1; {
			case first && p.HoldAt == name:
				<-released
			case first && p.FailAt == name:
				return mcp.NewToolResultError("the ledger is busy"), nil
			case first && p.CutAt == name:
				l.add(cut, p.Payment, 1)
				return mcp.NewToolResultText("done"), ctx.Value(connKey{}).(net.Conn).Close()
			}
			return mcp.NewToolResultText("done"), nil
		}))
	}
	l.Server = httptest.NewUnstartedServer(server.NewStreamableHTTPServer(tools, server.WithStateLess(true)))
	l.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	l.Start()
	t.Cleanup(func() {
		l.releaseAll()
		l.CloseClientConnections()
		l.Close()
	})
	l.definitions = fmt.Sprintf(payDefinitions, l.URL)
	return l
}

func (l *ledger) add(tool, payment string, calls int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls[[2]string{tool, payment}] += calls
	return l.calls[[2]string{tool, payment}]
}

func (l *ledger) count(tool, payment string) int { return l.add(tool, payment, 0) }

func (l *ledger) releaseAll() {
	for _, release := range l.release {
		release()
	}
}
