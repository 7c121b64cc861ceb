package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// oddAgents have schemas and a name that MCP does not take as they are.
const oddAgents = `
- kind: Agent
  name: continue_run
  graph:
    inputSchema: {properties: {anything: true}}
    nodes: {say: {steps: [{set: "${{ input }}"}]}}
- kind: Agent
  name: numbers
  graph:
    inputSchema: {type: array, items: {$ref: "#/$defs/n"}, $defs: {n: {type: integer}}}
    nodes: {say: {steps: [{set: "${{ input }}"}]}}
`

func TestOfficialOpenAIAndMCPClientsDriveTheDemo(t *testing.T) {
	t.Parallel()
	sh := sharedShell(t)
	_, link, _ := startDemo(sh)
	url, key := "http://"+link.Host, decode[struct{ Key string }](sh, "key", "create", "clients", "--role", "developer").Key
	eventually(t, "the policies are searchable", func() bool {
		found := sh.ok("knowledge", "search", "policies", "item")
		return strings.Contains(found, "warranty.md") && strings.Contains(found, "returns.md")
	})
	followTheManualsSuggestions(sh)
	sh.apply(oddAgents)

	for _, args := range [][]string{{"openai.js"}, {"mcp.js", url, key}} {
		command := exec.Command("node", args...)
		command.Env = append(os.Environ(), "OPENAI_BASE_URL="+url+"/v1", "OPENAI_API_KEY="+key)
		client := launch(t, command)
		require.Zero(t, client.wait(), args[0])
		traced := decode[run](sh, "runs", "show", strings.TrimSpace(client.stdout.String()))
		require.Contains(t, string(traced.Output), trackingNumber)
		require.NotEmpty(t, traced.Spans)
	}
}

func followTheManualsSuggestions(sh shell) {
	root, err := filepath.Abs("..")
	require.NoError(sh.t, err)
	require.Contains(sh.t, sh.ok("run", "support@dev", "How long is the warranty?"), "two years")
	require.Contains(sh.t, sh.ok("run", "support@dev", "What did I pay?", "--attach", root+"/docs/images/trace.png"), "Your image has reached me")
	sh.piping("a key").ok("secret", "set", "openai-key")
	sh.ok("diff", "-f", root+"/examples/parallel")
}
