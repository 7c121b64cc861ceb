package e2e

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/scripted"
)

const chatDefinitions = `
kind: Provider
name: vendor
protocol: openai
baseURL: %s
apiKey: {secret: vendor-key}
---
kind: Model
name: chat
provider: vendor
id: chat-1
---
kind: Agent
name: chat
model: chat
`

const orderDefinitions = `
kind: Agent
name: order
graph:
  nodes:
    order:
      steps:
        - id: size
          ask: {message: Which size?}
        - id: price
          code:
            input: {size: "${{ steps.size.output }}", count: "${{ input.count }}"}
            js: 'if (input.size !== "large") throw new Error("sold out"); return input.count * 3'
        - approval: {message: "Pay ${{ steps.price.output }}?"}
        - set: {total: "${{ steps.price.output }}", id: "${{ input.id }}"}
`

func applyChat(sh shell, script func(scripted.Request) scripted.Reply) {
	sh.t.Helper()
	vendor := httptest.NewServer(scripted.New(script))
	sh.t.Cleanup(func() {
		vendor.CloseClientConnections()
		vendor.Close()
	})
	sh.piping("\uFEFFthe-vendors-key\r\n").ok("secret", "set", "vendor-key") // as Notepad saves it
	sh.apply(fmt.Sprintf(chatDefinitions, vendor.URL))
}

func TestRunStreamsTheAnswer(t *testing.T) {
	t.Parallel()
	sh, _ := serveShared(t)
	goOn := make(chan struct{})
	applyChat(sh, func(request scripted.Request) scripted.Reply {
		if request.Header.Get("Authorization") != "Bearer the-vendors-key" {
			return scripted.Reply{Status: 401}
		}
		return scripted.Reply{Text: "So far ", Hold: goOn, Rest: fmt.Sprintf("%d messages.\x1b[2J", len(request.Messages))}
	})

	streaming := sh.start("run", "chat@dev", "hello", "--conversation", "c")
	streaming.expect(`^So far $`)
	close(goOn)
	require.Zero(t, streaming.wait())
	require.Equal(t, "So far 1 messages.[2J\n", streaming.stdout.String())
	require.Contains(t, sh.ok("run", "chat@dev", "again", "--conversation", "c"), "3 messages")
	require.Contains(t, sh.run("run", "chat", "hello").stderr.String(), "@dev")
}

func TestRunAttachesImagesAndTheShellCompletesNames(t *testing.T) {
	t.Parallel()
	sh, _ := serveShared(t)
	applyChat(sh, func(request scripted.Request) scripted.Reply {
		return scripted.Reply{Text: strings.Join(request.Messages[0].Images, " ")}
	})
	sh.apply(`{kind: Model, name: chat, provider: vendor, id: chat-1, capabilities: [vision]}`)
	folder := t.TempDir()
	attach := func(name, content string) string {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
		return "--attach=" + filepath.Join(folder, name)
	}
	require.Equal(t, "data:image/gif;base64,R0lGODlh data:image/gif;base64,R0lGODdh\n",
		sh.ok("run", "chat@dev", "Look", "--user", "ada", attach("收据, 1.GIF", "GIF89a"), attach("b.gif", "GIF87a")))
	require.Contains(t, sh.run("run", "chat@dev", attach("notes.txt", "text")).stderr.String(), "notes.txt: an image must be PNG")

	require.Equal(t, "chat\n:4\n", sh.ok("__complete", "run", ""))
	require.Equal(t, "Model/chat\n:4\n", sh.ok("__complete", "review", "submit", "Mo"))
}

func TestRunOutlivesItsServer(t *testing.T) {
	t.Parallel()
	sh := sharedShell(t)
	server, url := sh.serve("--drain-timeout", "200ms")
	var calls atomic.Int32
	applyChat(sh, func(scripted.Request) scripted.Reply {
		if calls.Add(1) == 1 {
			return scripted.Reply{Text: "A first try ", Hold: make(chan struct{})}
		}
		return scripted.Reply{Text: "The answer."}
	})

	streaming := sh.start("run", "chat@dev", "hello")
	streaming.expect(`A first try`)
	server.signal(syscall.SIGTERM)
	server.wait()
	sh.serve("--listen", strings.TrimPrefix(url, "http://"))
	require.Zero(t, streaming.wait())
	require.Equal(t, "A first try \nThe answer.\n", streaming.stdout.String())
	require.Contains(t, streaming.stderr.String(), "starts again")
}

func TestSteeringAndReplayingRuns(t *testing.T) {
	t.Parallel()
	sh, _ := serveShared(t)
	sh.apply(orderDefinitions)
	const input = `{"count": 2, "id": 12345678901234567890123}`
	order := func() string { return decode[run](sh.piping(input), "run", "order@dev", "--input", "-").ID }

	asked := sh.ok("run", "order@dev", "--input", input, "--user", "ann")
	id := decode[[]run](sh, "runs", "list", "--user", "ann", "--status", "waiting")[0].ID
	require.Equal(t, fmt.Sprintf("%[1]s is waiting for an answer: Which size?\nGo on with:\n  plinth runs answer %[1]s TEXT\n", id), asked)
	require.Contains(t, sh.ok("runs", "answer", id, "large"), "Pay 6?\nGo on with:\n  plinth runs approve "+id)
	require.Equal(t, `{"id":12345678901234567890123,"total":6}`+"\n", sh.ok("runs", "approve", id, "--comment", "fine"))
	require.Equal(t, 1, sh.run("runs", "reject", id).wait(), "it is decided")
	require.Regexp(t, `(?s)SUCCEEDED.*agent order.*└─ node order.*├─ ask size.*├─ code price +SUCCEEDED`, sh.ok("runs", "show", id))

	require.Regexp(t, `^Original \(\w+\):\n6\n\nReplayed \(run_\w+\):\n15\n$`,
		sh.ok("runs", "replay", id, "--step", "price", "--edit", `{"input": {"size": "large", "count": 5}}`))
	require.Contains(t, sh.ok("runs", "replay", id, "--from", "price"), `"total":6`)
	require.Equal(t, "WAITING", decode[run](sh, "runs", "replay", id, "--from", "price", "--live").Status)

	failed := sh.run("runs", "answer", order(), "small", "--json")
	var result run
	require.Equal(t, 1, failed.wait())
	require.NoError(t, json.Unmarshal([]byte(failed.stdout.String()), &result))
	require.Equal(t, []string{"FAILED", "CODE_ERROR"}, []string{result.Status, result.Error.Code})

	require.Equal(t, "CANCELED", decode[run](sh, "runs", "cancel", order()).Status)
	require.Len(t, decode[[]run](sh, "runs", "list", "--limit", "0"), 6)
}

func TestSettlingALostCall(t *testing.T) {
	t.Parallel()
	sh := sharedShell(t)
	server, _ := sh.serve("--drain-timeout", "200ms")
	ledger := newLedger(t)
	sh.apply(ledger.definitions)
	id := decode[run](sh, "run", "pay@dev", "--detach", "--input", `{"payment": "p", "holdAt": "charge"}`).ID
	eventually(t, "the call is sent", func() bool { return ledger.count(charge, "p") == 1 })
	server.stop()

	sh.serve()
	eventually(t, "the run waits", func() bool { return strings.Contains(sh.ok("runs", "show", id), "plinth runs settle "+id) })
	require.Equal(t, "p\n", sh.ok("runs", "settle", id, "happened", "--result", `"done"`))
	require.Equal(t, 1, ledger.count(charge, "p"))
}

func TestTenantsMembersAndKeys(t *testing.T) {
	t.Parallel()
	operator, url := serveShared(t)
	type created struct{ ID, Name, Key, Link string }
	as := func(key string) shell { return newShell(t).with("PLINTH_URL="+url, "PLINTH_API_KEY="+key) }

	tenant := decode[created](operator, "tenant", "create", "acme")
	require.Equal(t, "acme", tenant.Name)
	require.Contains(t, operator.ok("tenant", "list"), tenant.ID)
	admin := as(tenant.Key)
	require.Contains(t, admin.run("tenant", "create", "other", "--json").stdout.String(), `"code": "FORBIDDEN"`)

	require.Contains(t, decode[created](admin, "member", "add", "ann@example.com", "--role", "reviewer").Link, url+"/")
	admin.ok("member", "role", "ann@example.com", "viewer")
	require.Regexp(t, `ann@example.com +viewer`, admin.ok("member", "list"))
	require.NotContains(t, operator.ok("member", "list"), "ann@")
	require.Contains(t, admin.ok("member", "link", "ann@example.com"), "token=")
	admin.ok("member", "remove", "ann@example.com")
	require.Equal(t, "[]\n", admin.ok("member", "list", "--json"))

	admin.piping("not-to-be-shown").ok("secret", "set", "token", "--destination", "https://api.example.com/v1")
	require.Regexp(t, `^NAME.*\ntoken +1 +https://api.example.com +[-\d :]+\n$`, admin.ok("secret", "list"))
	admin.ok("secret", "delete", "token")
	require.NotContains(t, admin.ok("secret", "list"), "token")

	admin.apply("{kind: Agent, name: echo, graph: {nodes: {echo: {steps: [{set: '${{ input.message }}'}]}}}}")
	key := decode[created](admin, "key", "create", "shop", "--role", "app")
	shop := as(key.Key)
	require.Contains(t, shop.run("run", "echo@dev", "你好").stderr.String(), "plinth key channels shop dev")
	admin.ok("key", "channels", "shop", "dev")
	echoed := decode[run](shop, "run", "echo@dev", "你好")
	require.JSONEq(t, `"你好"`, string(echoed.Output))
	require.Empty(t, decode[run](shop, "runs", "show", echoed.ID).Spans)
	require.Contains(t, operator.run("runs", "show", echoed.ID, "--json").stdout.String(), `"code": "NOT_FOUND"`)
	require.Regexp(t, key.ID+` +shop +app`, admin.ok("key", "list"))
	admin.ok("key", "revoke", key.ID)
	require.Contains(t, shop.run("runs", "list", "--json").stdout.String(), `"code": "UNAUTHENTICATED"`)
}

func TestAFullServerQueuesRuns(t *testing.T) {
	t.Parallel()
	sh := sharedShell(t)
	sh.with("PLINTH_MAX_ACTIVE_RUNS=1").serve()
	ledger := newLedger(t)
	sh.apply(ledger.definitions)
	sh.ok("run", "pay@dev", "--detach", "--input", `{"payment": "first", "holdAt": "look"}`)

	second := sh.start("run", "pay@dev", "--input", `{"payment": "second"}`)
	eventually(t, "the second run is queued", func() bool { return len(decode[[]run](sh, "runs", "list", "--status", "queued")) == 1 })
	require.Zero(t, ledger.count(look, "second"))
	ledger.releaseAll()
	require.Zero(t, second.wait())
	require.Equal(t, "second\n", second.stdout.String())
}

func TestShowReadsAllOfALongTrace(t *testing.T) {
	t.Parallel()
	sh, _ := serveShared(t)
	sh.apply("{kind: Agent, name: count, graph: {nodes: {count: {repeat: {until: 'index == 599', max: 600}, steps: [{set: '${{ index }}'}]}}}}")
	id := decode[run](sh, "run", "count@dev").ID
	require.Equal(t, 600, strings.Count(sh.ok("runs", "show", id), "└─ set"))
}
