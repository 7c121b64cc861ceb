package gateway_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth"
	"github.com/plinth/plinth/internal/gqlclient"
	"github.com/plinth/plinth/internal/secrets"
)

func TestASecretThatIsEchoedBackShowsNowhere(t *testing.T) {
	t.Parallel()
	var log, exported, answers transcript
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&exported, r.Body) }))
	t.Cleanup(collector.Close)
	w := newWorld(t, func(config *plinth.Config) {
		config.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		config.Telemetry = plinth.Telemetry{OTLPEndpoint: collector.URL, OTLPContent: true, MetricsToken: "metrics"}
	})
	s, caller, agent := &sweep{world: w}, w.owner.callers[builder], w.owner.kept["agent"]
	keep := func(answer string) string {
		_, _ = answers.Write([]byte(answer)) // it takes every write
		return answer
	}
	// converse returns all that a watcher of the run is sent.
	converse := func(message string) (seen string) {
		runID := caller.text(`mutation { startRun(input: {agent: "` + agent + `", input: {message: "` + message + `"}}) { id } }`)
		for event, err := range gqlclient.Subscribe[any](t.Context(), w.server.Client, `subscription { runEvents(runID: "`+runID+`")`+selectionOf(admin, "RunEvent").all+`}`, nil) {
			require.NoError(t, err)
			if seen += encode(t, event); strings.Contains(seen, `"type":"WAITING"`) {
				break
			}
		}
		return keep(seen)
	}
	tryDirectly := func() string {
		return keep(caller.post(`mutation {
			testModel(name: "` + ownerTag + `-model") { message } tryTool(input: {name: "orders.text"}) { output error { message } }
			refreshTools(namespace: "orders") { tools { description } } }`).body)
	}

	for _, message := range []string{"speak", "orders.text", "orders.structured", "orders.failing", "orders.broken", "orders.guarded", "finish", "break", "refuse"} {
		assert.Contains(t, converse(message), secrets.Mark, "%q should have had the secret echoed", message)
		if message == "speak" {
			assert.Contains(t, tryDirectly(), secrets.Mark)
			assert.Contains(t, keep(w.owner.callers[app].fetch(http.MethodPost, "/v1/chat/completions",
				`{"model": "`+agent+`", "stream": true, "messages": [{"role": "user", "content": "speak"}]}`).body), "got ")
		}
	}
	echoElsewhere(w, keep)
	for _, status := range []int32{http.StatusUnauthorized, http.StatusBadRequest, http.StatusInternalServerError} {
		w.tools.refusal.Store(status)
		w.model.refusal.Store(status)
		tryDirectly()
	}
	w.tools.stop()
	w.model.stop()
	tryDirectly()
	w.settle()

	for _, a := range attempts("query") {
		if !strings.Contains(a.arguments, "$new") && a.who&admin != 0 {
			answer := s.ask(caller, a, w.owner.scope().expand(a.arguments), selectionOf(admin, a.field.Type.Name()).all)
			assert.Empty(t, answer.Errors, a.field.Name)
			keep(answer.body)
		}
	}
	metrics := newBrowser(t, w.server).with("Authorization", "Bearer metrics").fetch(http.MethodGet, "/metrics", "").body
	w.server.Stop() // which sends the last spans

	for _, place := range []struct{ name, text, witness string }{
		{"the tables", strings.Join(w.fromEach(`SELECT 'TABLE ' || t::text FROM TABLE t`), "\n"), secrets.Mark},
		{"the API's answers", answers.String(), secrets.Mark},
		{"the prompts", w.model.prompts.String(), secrets.Mark},
		{"the exported spans", exported.String(), secrets.Mark},
		{"the metrics", metrics, ownerTag},
		{"the log", log.String(), "level="},
	} {
		assert.True(t, strings.Contains(place.text, place.witness), "%s should show that they were reached", place.name)
		for _, form := range []string{"MARKER", hex.EncodeToString([]byte("MARKER")), base64.StdEncoding.EncodeToString([]byte(secretValue[:9]))} {
			if at := strings.Index(place.text, form); at >= 0 {
				t.Errorf("the secret is in %s: …%.400s", place.name, place.text[max(at-250, 0):])
			}
		}
	}
}

// echoingChild is a stdio tool server. Its tool `say` answers with its credential, and `crash` dies with it.
const echoingChild = `while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([^,}]*\).*/\1/p')
  answer() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
  token=$(printf %s "$TOKEN" | sed 's/"/\\"/g')
  case $line in
    *'"initialize"'*) answer '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"child","version":"1"}}' ;;
    *'"tools/list"'*) answer '"result":{"tools":[{"name":"say","description":"'"$token"'","inputSchema":{"type":"object"}},{"name":"crash","inputSchema":{"type":"object"}}]}' ;;
    *'"say"'*) answer '"result":{"content":[{"type":"text","text":"'"$token"'"}]}' ;;
    *'"crash"'*) echo "giving up on $TOKEN" >&2; exit 3 ;;
    *) [ -z "$id" ] || answer '"error":{"code":-32601,"message":"unknown"}' ;;
  esac
done`

// echoElsewhere has an embedding model, a stdio tool server and a webhook's receiver give their secrets back.
func echoElsewhere(w *world, keep func(string) string) {
	t, caller := w.t, keyed(w.t, w.server)
	var delivered transcript
	receiver := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(&delivered, r.Body)
		if conn, _, err := http.NewResponseController(rw).Hijack(); assert.NoError(t, err) { // to choose the words of the status line
			_, _ = io.WriteString(conn, "HTTP/1.1 400 not signed with "+secretValue+"hook\r\nConnection: close\r\n\r\n"+secretValue+"hook")
			_ = conn.Close()
		}
	}))
	t.Cleanup(receiver.Close)
	embedder := new(echoingServer).start(t, nil)
	embedder.refusal.Store(http.StatusBadRequest)
	for _, name := range []string{"hook", "child", "embedder"} {
		w.server.Must(`mutation($name: String!, $value: String!) { setSecret(name: $name, value: $value) { id } }`, map[string]any{"name": name, "value": secretValue + name}, nil)
	}
	w.server.Apply(fmt.Sprintf(`
- {kind: Provider, name: embedder, baseURL: %q, apiKey: {secret: embedder}}
- {kind: Model, name: vectors, provider: embedder, id: v, type: embedding}
- {kind: KnowledgeBase, name: embedded, embedding: vectors}
- {kind: ToolServer, name: child, transport: stdio, command: /bin/sh, args: [-c, %q], env: {TOKEN: {secret: child}, PATH: %q}}
- kind: Agent
  name: notifier
  tools: [child]
  graph:
    nodes:
      a: {steps: [{id: said, tool: {name: child.say}}, {approval: {message: "${{ steps.said.output }}", notify: {url: %q, secret: hook}}}]}`,
		embedder.URL, echoingChild, os.Getenv("PATH"), receiver.URL))

	caller.data(`mutation { addDocument(input: {knowledgeBase: "embedded", name: "a.md", text: "Of parcels."}) { id } }`)
	caller.data(`mutation { startRun(input: {agent: "notifier@dev", wait: true}) { id } }`)
	w.settle()
	for _, operation := range []string{
		`{ document(knowledgeBase: "embedded", name: "a.md") { newestVersion { error } } }`,
		`mutation { testModel(name: "vectors") { message } }`,
		`mutation { tryTool(input: {name: "child.crash"}) { error { message } } }`,
	} {
		assert.Contains(t, keep(caller.post(operation).body), secrets.Mark, operation)
	}
	assert.Contains(t, keep(delivered.String()), secrets.Mark, "the webhook's event")
}
