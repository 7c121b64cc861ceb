// Package mcpapi serves the caller's agents, and search of its knowledge bases, as MCP tools.
package mcpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/internal/buildinfo"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/gateway"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/knowledge"
	"github.com/plinth/plinth/release"
)

// API implements gateway.API. It keeps no sessions, so any server can take any request.
type API struct {
	Engine    *engine.Engine
	Knowledge *knowledge.Service
	// Offered lists the agents that the caller may start on a channel.
	Offered func(ctx context.Context, channel string) ([]*engine.Release, error)
	Log     *slog.Logger
}

// Refuse implements gateway.API.
func (a *API) Refuse(w http.ResponseWriter, err error) {
	status, public := gateway.Refusal(w.Header(), a.Log, err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(mcp.NewJSONRPCError(mcp.NewRequestId(nil), mcp.INVALID_REQUEST, public.Message, public)) // the client has gone
}

// ServeHTTP gives each request a server of its own, since the tools depend on who asks.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	channel, user := cmp.Or(r.URL.Query().Get("channel"), release.Prod), r.URL.Query().Get("user")
	if !slices.Contains([]string{release.Prod, release.Test, release.Dev}, channel) {
		a.Refuse(w, fault.New(fault.Invalid, "channel must be prod, test or dev"))
		return
	}
	tools, err := a.tools(r.Context(), channel, user)
	if err != nil {
		a.Refuse(w, err)
		return
	}
	own := server.NewMCPServer("plinth", buildinfo.Read().Version, server.WithToolCapabilities(false), server.WithRecovery())
	own.AddTools(tools...)
	// The key, which no page has by rebinding a name, stands in for the check of the host.
	server.NewStreamableHTTPServer(own, server.WithStateLess(true), server.WithDisableStreaming(true), server.WithDisableLocalhostProtection(true)).ServeHTTP(w, r)
}

func (a *API) tools(ctx context.Context, channel, user string) (tools []server.ServerTool, err error) {
	agents, err := a.Offered(ctx, channel)
	if err != nil && !fault.Is(err, fault.Forbidden) {
		return nil, err
	}
	for _, agent := range agents {
		tools = append(tools, a.agentTool(agent, channel, user))
	}
	if len(agents) > 0 {
		tools = append(tools, a.continueTool())
	}
	bases, err := a.Knowledge.Bases(ctx)
	if err != nil && !fault.Is(err, fault.Forbidden) {
		return nil, err
	}
	if len(bases) > 0 {
		tools = append(tools, a.searchTool(bases))
	}
	return tools, nil
}

type object = map[string]any

// tool gives a failure to the calling model as a result, which it can act on.
func (a *API) tool(name, description string, schema object, call func(context.Context, json.RawMessage) (*mcp.CallToolResult, error)) server.ServerTool {
	return server.ServerTool{
		Tool: mcp.NewToolWithRawSchema(name, description, json.RawMessage(jsonx.Text(schema))),
		Handler: func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result, err := call(ctx, json.RawMessage(cmp.Or(string(request.Params.RawArguments), "{}")))
			if err != nil {
				public := gateway.Public(a.Log, err)
				return mcp.NewToolResultError(public.Code + ": " + public.Message), nil
			}
			return result, nil
		},
	}
}

func readArguments(arguments json.RawMessage, into any) error {
	if err := jsonx.Unmarshal(arguments, into); err != nil {
		return fault.New(fault.Invalid, "the arguments do not fit the tool's schema: %.300s", err.Error())
	}
	return nil
}
