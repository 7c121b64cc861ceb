package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/dbtest"
)

const keptAgents = `
{kind: KnowledgeBase, name: help}
---
kind: Agent
name: careful
graph: {nodes: {check: {steps: [{approval: {message: "May I?"}}, {set: done}]}}}
---
kind: Agent
name: broken
graph: {nodes: {stop: {steps: [{fail: {code: OUT_OF_STOCK, message: "none left"}}]}}}
---
{kind: Provider, name: vendor, baseURL: "http://127.0.0.1:1", apiKey: {secret: KEY}}
---
{kind: Model, name: large, provider: vendor, id: large-1, limits: {rpm: 100}}
`

func TestAnOperatorsDayEndsInABackupThatRestores(t *testing.T) {
	t.Parallel()
	before, files := newShell(t), t.TempDir()
	archive, document := filepath.Join(files, "plinth.backup"), filepath.Join(files, "returns.md")
	refuses := func(s shell, reason string, args ...string) {
		t.Helper()
		p := s.run(args...)
		require.Equal(t, 1, p.wait())
		require.Contains(t, p.stdout.String()+p.stderr.String(), reason)
	}
	refuses(before, "start `plinth serve`", "doctor")
	refuses(before, "there is no database", "backup", archive)

	server, _ := before.serve("--log-format", "json")
	before.piping("sk-kept-secret").ok("secret", "set", "KEY")
	before.apply(keptAgents)
	require.NoError(t, os.WriteFile(document, []byte("Goods may be returned within thirty days."), 0o600))
	before.ok("knowledge", "add", "help", document)
	waiting := decode[struct{ ID string }](before, "run", "careful@dev", "hi", "--detach").ID
	refuses(before, "OUT_OF_STOCK", "run", "broken@dev", "hi")
	require.Eventually(t, func() bool {
		return decode[struct{ Status string }](before, "runs", "show", waiting).Status == "WAITING"
	}, patience, pollEvery)

	before.ok("tenant", "create", "acme")
	require.Regexp(t, `cost +all +all +0 +2.5 a day +operator`, before.ok("limits", "set", "cost", "2.5", "--period", "day", "--tenant", "acme"))
	before.ok("limits", "remove", decode[struct{ ID string }](before, "limits", "set", "concurrent-runs", "9").ID)
	require.Regexp(t, `large +chat .* 25% +25 `, before.ok("models", "share", "large", "acme", "--percent", "25"))
	require.Contains(t, before.ok("models", "own-providers", "acme", "forbid"), "may not")
	require.Contains(t, before.ok("retention", "set", "30"), "30 days")
	require.Contains(t, before.ok("retention", "apply"), "removed: 0")
	require.Regexp(t, `broken +1 +1 `, before.ok("usage", "--by", "day,agent"))
	require.Len(t, decode[[]any](before, "runs", "list", "--error", "OUT_OF_STOCK", "--version", "1", "--since", "1h"), 1)
	require.Regexp(t, `(?s)master key +ok.*pgvector +ok.*servers at work: 1`, before.ok("doctor"))
	refuses(before.with("PLINTH_MASTER_KEY="+masterKey), "the master key is not the one", "doctor")

	views := [][]string{
		{"runs", "list"}, {"runs", "show", waiting}, {"export"}, {"secret", "list"}, {"key", "list"}, {"audit", "list"},
		{"limits", "list", "--tenant", "acme"}, {"models", "shared", "--tenant", "acme"}, {"retention", "show"},
	}
	var seen []string
	for _, view := range views {
		seen = append(seen, before.ok(append(view, "--json")...))
	}
	require.Contains(t, before.ok("backup", archive), filepath.Join(before.data, "master.key"))
	refuses(before, "exists already", "backup", archive)
	refuses(before, "has tables already", "restore", archive)
	require.NoError(t, server.command.Process.Signal(syscall.SIGTERM))
	require.Zero(t, server.wait())
	require.Contains(t, server.stderr.String(), `"code":"OUT_OF_STOCK"`)

	kept := func(name string) string {
		key, err := os.ReadFile(filepath.Join(before.data, name))
		require.NoError(t, err)
		return string(key)
	}
	after := newShell(t)
	refuses(after, "there is no master key", "restore", archive)
	after = after.with("PLINTH_MASTER_KEY="+kept("master.key"), "PLINTH_API_KEY="+kept("bootstrap.key"))
	refuses(after, "was not made by", "restore", document)
	after.ok("restore", archive)
	after.serve()
	for i, view := range views {
		require.JSONEq(t, seen[i], after.ok(append(view, "--json")...), view)
	}
	require.Contains(t, after.ok("knowledge", "search", "help", "returned"), "thirty days")
	after.ok("runs", "approve", waiting)
	require.Eventually(t, func() bool {
		return decode[struct{ Status string }](after, "runs", "show", waiting).Status == "SUCCEEDED"
	}, patience, pollEvery)
	after.ok("models", "unshare", "large", "acme")
}

func TestABackupMovesAnInstallationToAnotherDatabase(t *testing.T) {
	t.Parallel()
	before, archive := sharedShell(t), filepath.Join(t.TempDir(), "plinth.backup")
	before.serve()
	before.piping("sk-kept-secret").ok("secret", "set", "KEY")
	before.apply(keptAgents)
	before.ok("run", "careful@dev", "hi")
	before.ok("tenant", "create", "acme")
	require.Contains(t, before.ok("tenant", "disable", "acme"), "acme is disabled")
	misspelt := before.run("key", "create", "shop", "--agent", "carful")
	require.Zero(t, misspelt.wait())
	require.Contains(t, misspelt.stderr.String(), `no agent "carful"`)
	leaked := strings.TrimSpace(misspelt.stdout.String())
	require.Regexp(t, `^key_\w+ is revoked`, before.ok("key", "revoke", leaked))
	before.ok("application", "disable", "shop")
	require.Contains(t, before.ok("backup", archive), "PLINTH_MASTER_KEY")

	after := newShell(t).with("PLINTH_MASTER_KEY="+masterKey, "PLINTH_API_KEY="+operatorKey)
	address := dbtest.EmptyURL(t) + "&pool_max_conns=6" // a setting that pg_restore does not know
	whole, err := os.ReadFile(archive)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(archive+".cut", whole[:len(whole)/2], 0o600))
	require.Equal(t, 1, after.run("restore", archive+".cut", "--database-url", address).wait())
	after.ok("restore", archive, "--database-url", address)
	after.serve("--database-url", address)
	for _, view := range []string{"runs", "secret", "key", "audit", "tenant", "application"} {
		require.JSONEq(t, before.ok(view, "list", "--json"), after.ok(view, "list", "--json"), view)
	}
	require.Regexp(t, `shop +disabled`, after.ok("application", "list"))
	require.Contains(t, after.ok("runs", "approve", decode[[]struct{ ID string }](after, "runs", "list")[0].ID), "done")
}
