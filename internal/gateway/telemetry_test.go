package gateway_test

import (
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/plinth/plinth"
	"github.com/plinth/plinth/internal/servertest"
)

const everyKind = `---
{kind: KnowledgeBase, name: help}
---
kind: Agent
name: all
model: large
knowledge: [help]
graph:
  nodes:
    work:
      steps:
        - tool: {name: knowledge.search, args: {query: "${{ input.message }}"}}
        - approval: {message: "May I?"}
        - llm: {prompt: "${{ input.message }}"}
`

const callersTrace, callersSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"

// exported gives, by name, the spans that a collector gets of a run which waits for a person, and of one that fails.
func exported(t *testing.T, withContent bool) map[string]*otlp.Span {
	var mu sync.Mutex
	spans := map[string]*otlp.Span{}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request collector.ExportTraceServiceRequest
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		assert.Equal(t, "/v1/traces", r.URL.Path)
		assert.NoError(t, proto.Unmarshal(body, &request))
		mu.Lock()
		defer mu.Unlock()
		for _, span := range request.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
			name := span.GetName()
			for spans[name] != nil {
				name += " again"
			}
			spans[name] = span
		}
	}))
	defer receiver.Close()
	server := servertest.Start(t, func(config *plinth.Config) {
		config.Telemetry = plinth.Telemetry{OTLPEndpoint: receiver.URL, OTLPContent: withContent}
	})
	server.Apply(newVendor(t, nil).definitions() + everyKind)
	traced := keyed(t, server).with("traceparent", "00-"+callersTrace+"-"+callersSpan+"-01")
	run := runIDs.FindString(traced.data(startMutation("all", `wait: true, conversation: "c"`)))
	require.Equal(t, "SUCCEEDED", keyed(t, server).text(`mutation { approve(id: "`+run+`", wait: true) { run { status } } }`))
	traced.with("traceparent", "nonsense").data(startMutation("broken", "wait: true"))
	server.Stop()
	mu.Lock()
	defer mu.Unlock()
	return spans
}

func TestTheCallersTraceReachesModelsAndTools(t *testing.T) {
	t.Parallel()
	var spans transcript
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&spans, r.Body) }))
	defer receiver.Close()
	const callers = "00-" + callersTrace + "-" + callersSpan + "-01"
	for _, endpoint := range []string{"", receiver.URL} {
		w := newBareWorld(t, func(config *plinth.Config) { config.Telemetry.OTLPEndpoint = endpoint })
		w.server.Apply(fmt.Sprintf(`
- {kind: Provider, name: vendor, baseURL: %q}
- {kind: Model, name: large, provider: vendor, id: large-1}
- {kind: ToolServer, name: orders, url: %q}
- {kind: Agent, name: both, model: large, tools: [orders], graph: {nodes: {a: {steps: [{tool: {name: orders.text}}, {llm: {prompt: hi}}]}}}}`, w.model.URL, w.tools.URL))
		require.Contains(t, keyed(t, w.server).with("traceparent", callers).data(startMutation("both", "wait: true")), "SUCCEEDED")
		require.Equal(t, "SUCCEEDED", awaitRun(t, w.server, "both", "").Status)
		w.server.Stop() // which sends the spans

		for _, header := range []string{w.model.traceParents.String(), w.tools.traceParents.String()} {
			require.Regexp(t, "^00-"+callersTrace+`-\w{16}-01$`, header, "one request of the traced run has it, and none of the other")
			require.Equal(t, endpoint == "", header == callers)
			parent, err := hex.DecodeString(header[36:52])
			require.NoError(t, err)
			require.Equal(t, endpoint != "", strings.Contains(spans.String(), string(parent)), "the parent is an exported span")
		}
	}
}

func attributesOf(span *otlp.Span) map[string]string {
	values := map[string]string{}
	for _, attribute := range span.GetAttributes() {
		values[attribute.GetKey()] = attribute.GetValue().GetStringValue()
		if number := attribute.GetValue().GetIntValue(); number != 0 {
			values[attribute.GetKey()] = fmt.Sprint(number)
		}
	}
	return values
}

func TestTracesJoinTheCallersAndHoldNoContent(t *testing.T) {
	t.Parallel()
	spans := exported(t, false)
	kinds, ids := map[string]bool{}, map[string]bool{callersSpan: true}
	for _, span := range spans {
		ids[hex.EncodeToString(span.GetSpanId())] = true
		require.NotRegexp(t, "confidential|answer of", span.String())
	}
	for name, span := range spans {
		if hex.EncodeToString(span.GetTraceId()) == callersTrace {
			kinds[attributesOf(span)["plinth.span.kind"]] = true
			require.True(t, ids[hex.EncodeToString(span.GetParentSpanId())], name)
			require.LessOrEqual(t, span.GetStartTimeUnixNano(), span.GetEndTimeUnixNano(), name)
		}
	}
	require.Equal(t, map[string]bool{"FLOW": true, "MODEL": true, "TOOL": true, "RETRIEVAL": true, "HUMAN": true}, kinds)
	require.Equal(t, callersSpan, hex.EncodeToString(spans["invoke_agent all"].GetParentSpanId()))
	require.Subset(t, attributesOf(spans["chat large-1"]), map[string]string{
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "vendor", "gen_ai.request.model": "large-1",
		"gen_ai.usage.input_tokens": "10", "gen_ai.usage.output_tokens": "1000", "plinth.tenant": "default",
	})
	require.Equal(t, "knowledge.search", attributesOf(spans["execute_tool knowledge.search"])["gen_ai.tool.name"])
	require.Equal(t, "help", attributesOf(spans["retrieval help"])["gen_ai.data_source.id"])

	broken := spans["invoke_agent broken"]
	require.Empty(t, broken.GetParentSpanId())
	require.Equal(t, otlp.Status_STATUS_CODE_ERROR, broken.GetStatus().GetCode())
	require.Equal(t, "OUT_OF_STOCK", attributesOf(broken)["error.type"])
}

func TestTracesHoldContentIfAsked(t *testing.T) {
	t.Parallel()
	spans := exported(t, true)
	chat := attributesOf(spans["chat large-1"])
	require.Contains(t, chat["gen_ai.input.messages"], `{"content":"confidential","type":"text"}`)
	require.JSONEq(t, `[{"role": "assistant", "parts": [{"type": "text", "content": "answer of large-1"}], "finish_reason": "stop"}]`, chat["gen_ai.output.messages"])
	require.Contains(t, attributesOf(spans["execute_tool knowledge.search"])["gen_ai.tool.call.arguments"], "confidential")
}

func TestMetricsNeedTheirTokenAndLogsNameTheRun(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, log.Close()) })
	server := servertest.Start(t, func(config *plinth.Config) {
		config.Telemetry.MetricsToken, config.Logger = "scraper", slog.New(slog.NewJSONHandler(log, nil))
	})
	server.Apply(newVendor(t, nil).definitions())
	awaitRun(t, server, "chat", "")
	awaitRun(t, server, "careful", "")
	broken := awaitRun(t, server, "broken", "")

	status, _, _ := fetch(t, server.URL+"/metrics", server.Key)
	require.Equal(t, http.StatusUnauthorized, status)
	status, _, _ = fetch(t, servertest.Start(t, smallPool(server.DatabaseURL)).URL+"/metrics", "")
	require.Equal(t, http.StatusNotFound, status, "they are off without a token")
	_, _, metrics := fetch(t, server.URL+"/metrics", "scraper")
	parser := expfmt.NewTextParser(model.UTF8Validation)
	_, err = parser.TextToMetricFamilies(strings.NewReader(metrics))
	require.NoError(t, err)
	for _, line := range []string{
		`plinth_runs_total{agent="broken",status="FAILED",tenant="default"} 1`,
		`plinth_calls_total{kind="MODEL",name="large",status="SUCCEEDED",tenant="default"} 1`,
		`plinth_tokens_total{direction="output",name="large",tenant="default"} 1000`,
		`plinth_cost_total{name="large",tenant="default"} 1`,
		`plinth_unfinished_runs{status="WAITING"} 1`,
	} {
		require.Contains(t, metrics, line+"\n")
	}

	logged, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	require.Regexp(t, `"run":"`+broken.ID+`".*"agent":"broken","status":"FAILED","code":"OUT_OF_STOCK"`, string(logged))
	require.NotContains(t, string(logged), "confidential")
}
