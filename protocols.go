package plinth

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/graph"
	"github.com/plinth/plinth/internal/gateway"
	"github.com/plinth/plinth/internal/mcpapi"
	"github.com/plinth/plinth/internal/openaiapi"
)

// otherProtocols lets OpenAI's and MCP's clients call agents.
func otherProtocols(api *graph.Resolver, log *slog.Logger) map[string]gateway.API {
	offered := func(ctx context.Context, channel string) ([]*engine.Release, error) {
		return api.Catalog.Offered(ctx, api.Engine, channel)
	}
	openAI := openaiapi.New(api.Engine, offered, log)
	mcp := &mcpapi.API{Engine: api.Engine, Knowledge: api.Knowledge, Offered: offered, Log: log}
	return map[string]gateway.API{
		"/v1/": openAI, "/mcp": mcp, "/mcp/{$}": mcp,
		"/chat/completions": openAI, // which says that the base URL lacks /v1
	}
}

// files serves runs' attachments and knowledge bases' documents.
func files(api *graph.Resolver) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, engine.AttachmentsPath) {
			api.Engine.ServeAttachment(w, r)
			return
		}
		api.Knowledge.ServeFile(w, r)
	}
}
