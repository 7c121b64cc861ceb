package gateway_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/servertest"
	"github.com/plinth/plinth/internal/wirename"
)

type mcpCaller struct {
	t *testing.T
	*mcpclient.Client
}

func connectMCP(t *testing.T, server *servertest.Server, query string) mcpCaller {
	t.Helper()
	client, err := mcpclient.NewStreamableHttpClient(server.URL+"/mcp"+query, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + server.Key}))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	require.NoError(t, client.Start(t.Context()))
	_, err = client.Initialize(t.Context(), mcp.InitializeRequest{})
	require.NoError(t, err)
	return mcpCaller{t, client}
}

func (c mcpCaller) names() (names []string) {
	c.t.Helper()
	listed, err := c.ListTools(c.t.Context(), mcp.ListToolsRequest{})
	require.NoError(c.t, err)
	for _, tool := range listed.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// call gives the result's text, marked if it is an error, and its run.
func (c mcpCaller) call(name, arguments string) (text, runID string) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}})
	require.NoError(c.t, err)
	facts, _ := result.StructuredContent.(map[string]any)
	runID, _ = facts["runID"].(string)
	return map[bool]string{true: "error "}[result.IsError] + result.Content[0].(mcp.TextContent).Text, runID
}

func TestMCPServesTheCallersAgents(t *testing.T) {
	t.Parallel()
	server := newShopfront(t, parrot)
	caller, chinese := connectMCP(t, server, "?channel=dev&user=ada"), wirename.Of("客服")
	require.ElementsMatch(t, []string{"clerk", "routed", "plain", "returns", "refunds", chinese, "continue_run"}, caller.names())
	require.Empty(t, connectMCP(t, server, "").names(), "nothing is in production")
	require.Equal(t, http.StatusUnauthorized, keyed(t, server.As("wrong")).fetch("POST", "/mcp", "{}").status)
	require.Len(t, connectMCP(t, server, "/?channel=dev").names(), 7, "with a slash at the end")
	require.Equal(t, http.StatusNotFound, keyed(t, server).fetch("GET", "/.well-known/oauth-protected-resource", "").status)

	text, _ := caller.call(chinese, `{"message": "hi", "n": 9007199254740993}`)
	require.Equal(t, `{"claims":{},"input":{"message":"hi","n":9007199254740993},"user":"ada"}`, text)
	text, _ = caller.call("refunds", `{"amount": "five"}`)
	require.Regexp(t, "^error INVALID_INPUT: .*amount", text)

	text, runID := caller.call("returns", `{"message": "It broke."}`)
	require.Contains(t, text, "Which order?")
	text, _ = caller.call("continue_run", `{"runID": "`+runID+`", "answer": "A1"}`)
	require.Contains(t, text, "Are you sure?")

	text, runID = caller.call("refunds", `{"amount": 5}`)
	require.Contains(t, text, "Waiting for approval: Pay 5?")
	text, _ = caller.call("continue_run", `{"runID": "`+runID+`", "answer": "yes"}`)
	require.Contains(t, text, "error CONFLICT", "an answer is no approval")
	keyed(t, server).data(`mutation { approve(id: "` + runID + `") { id } }`)
	text, _ = caller.call("continue_run", `{"runID": "`+runID+`"}`)
	require.Equal(t, "paid", text)

	other := server.NewTenant("other")
	other.Apply(`{kind: Agent, name: own, graph: {nodes: {say: {steps: [{set: hi}]}}}}`)
	stranger := connectMCP(t, other, "?channel=dev")
	require.ElementsMatch(t, []string{"own", "continue_run"}, stranger.names())
	text, _ = stranger.call("continue_run", `{"runID": "`+runID+`"}`)
	require.Contains(t, text, "error NOT_FOUND")
}

func TestMCPSearchesKnowledgeForThoseWhoMayReadIt(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	server.Apply(`{kind: KnowledgeBase, name: policies}`)
	keyed(t, server).data(`mutation { addDocument(input: {knowledgeBase: "policies", name: "warranty.md", text: "The warranty lasts two years."}) { id } }`)
	viewer := connectMCP(t, server.NewKey("editor", "VIEWER"), "")
	require.Equal(t, []string{"knowledge_search"}, viewer.names())
	require.Empty(t, connectMCP(t, server.NewKey("shop", "APP"), "").names())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if text, _ := viewer.call("knowledge_search", `{"query": "warranty"}`); text != `{"degraded":[],"passages":[]}` || time.Now().After(deadline) {
			require.Contains(t, text, "lasts two years")
			break
		}
	}
}
