package openaiapi_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/internal/openaiapi"
	"github.com/plinth/plinth/spec"
	"github.com/plinth/plinth/tools"
)

type onlyRelease struct{ *engine.Release }

func (r onlyRelease) Resolve(context.Context, string, string) (*engine.Release, error) {
	return r.Release, nil
}

func (r onlyRelease) Pinned(context.Context, string, json.RawMessage) (*engine.Release, error) {
	return r.Release, nil
}

// serveSlowAgent serves one agent, which works until it is sent its result. The rest of /v1 is tested with the gateway.
func serveSlowAgent(t *testing.T, results <-chan error) (url string) {
	t.Helper()
	db := dbtest.New(t)
	caller, registry := access.From(dbtest.Tenant(t, db)), tools.New(tools.Config{DB: db})
	t.Cleanup(registry.Close)
	flow := &spec.Flow{Nodes: map[string]*spec.Node{"work": {Steps: []*spec.Step{{Code: &spec.CodeStep{Go: "work"}}}}}}
	agents := map[string]*spec.Agent{"slow": {Meta: spec.Meta{Name: "slow"}, Graph: spec.GraphRef{Inline: flow}}}
	runs := engine.New(engine.Config{
		DB: db, Tools: registry,
		Resolver:  onlyRelease{&engine.Release{Agent: "slow", Pins: json.RawMessage(`{}`), Definitions: &spec.Set{Agents: agents}}},
		Functions: map[string]engine.Function{"work": func(context.Context, any) (any, error) { return "Done.", <-results }},
	})
	require.NoError(t, runs.Open(t.Context()))
	t.Cleanup(func() { runs.Drain(t.Context()) })

	api := openaiapi.New(runs, nil, slog.New(slog.NewTextHandler(t.Output(), nil)))
	api.KeepAlive = 10 * time.Millisecond
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		api.ServeHTTP(w, r.WithContext(access.With(r.Context(), caller)))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestASilentStreamIsKeptAliveAndStillTellsHowItEnded(t *testing.T) {
	t.Parallel()
	const comment = ": keep-alive\n\n"
	results := make(chan error, 1)
	url := serveSlowAgent(t, results)
	for want, c := range map[string]struct {
		format string
		result error
	}{
		`^data: {"error":{.*"code":"INVALID_OUTPUT".*}}\n\n$`:                                                        {format: "json_object"},
		`^data: .*"role":"assistant","content":"Done.".*\n\ndata: .*"finish_reason":"stop".*\n\ndata: \[DONE\]\n\n$`: {format: "text"},
		`^data: {"error":{"message":".*out of stock","type":"server_error".*"run_id":"run_\w+"}}\n\n$`:               {"text", errors.New("out of stock")},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/chat/completions",
			strings.NewReader(`{"model": "slow", "stream": true, "response_format": {"type": "`+c.format+`"}, "messages": [{"role": "user", "content": "Go"}]}`))
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		body := bufio.NewReader(response.Body)
		whileSilent, err := body.Peek(2 * len(comment))
		results <- c.result
		require.NoError(t, err)
		require.Equal(t, comment+comment, string(whileSilent))
		require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))

		all, err := io.ReadAll(body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		require.Regexp(t, want, strings.ReplaceAll(string(all), comment, ""))
	}
}
